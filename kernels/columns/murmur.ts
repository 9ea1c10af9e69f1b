import { addressOf, Bytes, viewAs, Words } from '../memory';

/** Murmur3 for x86 with 32 bits. */

function scramble(word: u32): u32 {
  return rotl<u32>(word * 0xcc9e2d51, 15) * 0x1b873593;
}

function mix(hash: u32, word: u32): u32 {
  return rotl<u32>(hash ^ scramble(word), 13) * 5 + 0xe6546b64;
}

function finish(mixed: u32, size: u32): u32 {
  let hash = mixed ^ size;
  hash = (hash ^ (hash >>> 16)) * 0x85ebca6b;
  hash = (hash ^ (hash >>> 13)) * 0xc2b2ae35;
  return hash ^ (hash >>> 16);
}

/** Hashes each row's bytes. `bytes` begins with the first value, whatever the first offset is. */
export function murmurBytes(offsets: Words, bytes: Bytes, seed: i32, hashes: Words): void {
  let at = addressOf(bytes);
  for (let row = 0; row < hashes.length; row++) {
    const size = offsets[row + 1] - offsets[row];
    let hash: u32 = seed;
    for (const end = at + (size & ~3); at < end; at += 4) hash = mix(hash, load<u32>(at));
    const tail = load<u32>(at) & ((1 << (8 * (size & 3))) - 1);
    hashes[row] = finish(hash ^ scramble(tail), size);
    at += size & 3;
  }
}

/** Mixes each row's integer into its hash as eight bytes. A value of one word is padded with its sign or with zeros. */
export function murmurMixLongs(words: Words, stride: i32, padsWithSign: bool, hashes: Words): void {
  const mask: i64 = padsWithSign ? -1 : 0xffffffff;
  for (let row = 0; row < hashes.length; row++) {
    const value = stride === 2 ? viewAs<i64>(words)[row] : i64(words[row]) & mask;
    hashes[row] = mix(mix(hashes[row], u32(value)), u32(value >>> 32));
  }
}

/** Ends hashes into each of which `size` bytes have been mixed. */
export function murmurFinish(size: i32, hashes: Words): void {
  for (let row = 0; row < hashes.length; row++) hashes[row] = finish(hashes[row], size);
}
