import { type BytesColumn, bytesColumn, viewOf } from '../../../columns/column.ts';
import { copySpan } from '../../../columns/slack.ts';
import { usedBytes } from '../../../columns/slice.ts';
import { BYTES } from '../../../core/types.ts';
import { decodeDeltas, encodeFirstAndRest } from './delta.ts';

/** DELTA_LENGTH_BYTE_ARRAY has all the lengths, and then all the bytes. */
export function decodeDeltaLengths(page: Uint8Array, count: number): BytesColumn {
  const { words, rest } = decodeDeltas(page, 1, count);
  const offsets = offsetsOf(words);
  if (offsets[count] > rest.length) throw new Error('a page ends too soon');
  return bytesColumn(BYTES, offsets, rest.subarray(0, offsets[count]));
}

/** DELTA_BYTE_ARRAY says how much of each value is the start of the one before, and then has the rest of each. */
export function decodeDeltaBytes(page: Uint8Array, count: number): BytesColumn {
  const { words: shared, rest } = decodeDeltas(page, 1, count);
  const rests = decodeDeltaLengths(rest, count);
  const offsets = offsetsOf(wholeLengths(shared, rests.offsets));
  const bytes = new Uint8Array(offsets[count]);
  const source = viewOf(rests.bytes);
  const target = viewOf(bytes);
  for (let row = 0; row < count; row++) {
    const start = offsets[row] + shared[row];
    if (row > 0) copySpan(target, offsets[row - 1], target, offsets[row], shared[row]);
    copySpan(source, rests.offsets[row], target, start, offsets[row + 1] - start);
  }
  return bytesColumn(BYTES, offsets, bytes);
}

/** Writes DELTA_BYTE_ARRAY for one or more values of one size that all begin with `prefix`, given the rest of each. */
export function encodeSharedPrefix(prefix: Uint8Array, rests: BytesColumn): Uint8Array[] {
  const { length, offsets } = rests;
  const size = offsets[1] - offsets[0];
  const lengths = encodeFirstAndRest(prefix.length + size, size, length);
  return [encodeFirstAndRest(0, prefix.length, length), lengths, prefix, usedBytes(rests)];
}

function wholeLengths(shared: Int32Array, restOffsets: Int32Array): Int32Array {
  const lengths = new Int32Array(shared.length);
  for (let row = 0, previous = 0; row < shared.length; row++) {
    if (shared[row] < 0 || shared[row] > previous) throw new Error('a value shares more bytes than the last one has');
    previous = lengths[row] = shared[row] + restOffsets[row + 1] - restOffsets[row];
  }
  return lengths;
}

function offsetsOf(lengths: Int32Array): Int32Array {
  const offsets = new Int32Array(lengths.length + 1);
  for (let row = 0; row < lengths.length; row++) {
    offsets[row + 1] = offsets[row] + lengths[row];
    if (offsets[row + 1] < offsets[row]) throw new Error('a value has an impossible length');
  }
  return offsets;
}
