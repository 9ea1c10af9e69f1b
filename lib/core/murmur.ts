/** The steps of Murmur3 for x86 with 32 bits, by which table formats put rows into buckets. */

export function murmurScramble(word: number): number {
  return Math.imul(rotate(Math.imul(word, 0xcc9e2d51 | 0), 15), 0x1b873593);
}

export function murmurMix(hash: number, word: number): number {
  return (Math.imul(rotate(hash ^ murmurScramble(word), 13), 5) + (0xe6546b64 | 0)) | 0;
}

export function murmurFinish(mixed: number, size: number): number {
  let hash = mixed ^ size;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

function rotate(word: number, bits: number): number {
  return (word << bits) | (word >>> (32 - bits));
}
