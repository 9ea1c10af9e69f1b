import type { Scratch } from '../../../columns/scratch.ts';
import { callKernel, Room } from '../../../core/kernels.ts';

/** Reads and writes DELTA_BINARY_PACKED, for integers of one or two words. */

/** The header of a page and a last block, which is padded, take no more than this. */
const OVERHEAD_BYTES = 4096;

/** `rest` is what follows the last miniblock. */
export function decodeDeltas(page: Uint8Array, stride: number, count: number): { words: Int32Array; rest: Uint8Array } {
  const words = Room.forWords(count * stride);
  const size = callKernel('decodeDeltas', page, stride, words);
  return { words: words.copyOfWords(), rest: page.subarray(size) };
}

/** The result is undefined where there are no values, or where they jump too far for deltas to pay. */
export function encodeDeltas(words: Int32Array, stride: number, scratch: Scratch): Uint8Array | undefined {
  const page = new Room(OVERHEAD_BYTES + words.byteLength / stride);
  const size = words.length > 0 ? callKernel('encodeDeltas', words, stride, page) : 0;
  return size > 0 ? scratch.copyOf(page.bytes(size)) : undefined;
}

/** Encodes `first`, and then `rest` `count - 1` times. Both are small and not negative. */
export function encodeFirstAndRest(first: number, rest: number, count: number): Uint8Array {
  // A block of 512 steps of 0 takes five bytes.
  const page = new Room(OVERHEAD_BYTES + Math.ceil(count / 64));
  return page.copyOfBytes(callKernel('encodeFirstAndRest', first, rest, count, page));
}
