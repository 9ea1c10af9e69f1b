import { callKernel, Room } from '../core/kernels.ts';
import { type BytesColumn, type Column, strideOf, wordsOf } from './column.ts';

/**
 * Murmur3 for x86 with 32 bits, by which table formats put rows into buckets. A NULL row gets the hash of whatever
 * value lies under it.
 */

export function murmurOfBytes({ offsets, bytes }: Pick<BytesColumn, 'offsets' | 'bytes'>, seed: number): Int32Array {
  const count = offsets.length - 1;
  const hashes = Room.forWords(count);
  callKernel('murmurBytes', offsets, bytes.subarray(offsets[0], offsets[count]), seed, hashes);
  return hashes.copyOfWords();
}

/** Hashes each row of one or more integer columns as eight bytes for each. `padding` fills those of a 32-bit value. */
export function murmurOfLongs(columns: readonly Column[], seed: number, padding: 'sign' | 'zeros'): Int32Array {
  const hashes = new Int32Array(columns[0].length).fill(seed);
  const room = Room.holding(hashes);
  for (const column of columns) {
    callKernel('murmurMixLongs', wordsOf(column), strideOf(column.type), padding === 'sign', room);
    hashes.set(room.words());
  }
  callKernel('murmurFinish', columns.length * BigInt64Array.BYTES_PER_ELEMENT, room);
  hashes.set(room.words());
  return hashes;
}
