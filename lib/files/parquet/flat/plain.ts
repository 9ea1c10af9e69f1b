import {
  type BytesColumn,
  bytesColumn,
  bytesOf,
  type Column,
  fixedColumn,
  strideOf,
  viewOf,
  wordsOf,
} from '../../../columns/column.ts';
import type { Scratch } from '../../../columns/scratch.ts';
import { bytesWithSlack, copySpan } from '../../../columns/slack.ts';
import { usedBytes } from '../../../columns/slice.ts';
import { range } from '../../../core/collections.ts';
import { callKernel, fitsKernel, Room } from '../../../core/kernels.ts';
import { BYTES } from '../../../core/types.ts';
import { Physical, type SchemaElement } from '../metadata.ts';
import { equalSized, fixedSize, physicalType } from '../physical.ts';

/** This file reads and writes the PLAIN encoding of physical values, none of them NULL. */

const LENGTH_SIZE = 4;

export function decodePlain(bytes: Uint8Array, element: SchemaElement, count: number): Column {
  if (!(count >= 0)) throw new Error(`a page has ${count} values`);
  const type = physicalType(element);
  const size = fixedSize(element);
  if (size !== undefined) return equalSized(leading(bytes, size * count), size, count);
  if (element.type === Physical.bytes) return decodeBytes(bytes, count);
  if (element.type !== Physical.boolean) {
    // The copy aligns the words.
    return fixedColumn(type, new Int32Array(new Uint8Array(leading(bytes, count * strideOf(type) * 4)).buffer));
  }
  const words = Room.forWords(count);
  callKernel('decodeBits', bytes, words);
  return fixedColumn(type, words.copyOfWords());
}

export function encodePlain(column: Column, element: Omit<SchemaElement, 'name'>, scratch: Scratch): Uint8Array {
  if (column.layout === 'bytes')
    return element.type === Physical.bytes ? encodeBytes(column, scratch) : usedBytes(column);
  if (element.type !== Physical.boolean) return bytesOf(wordsOf(column));
  const page = new Room(Math.ceil(column.length / 8));
  callKernel('encodeBits', wordsOf(column), page);
  return page.copyOfBytes();
}

function leading(bytes: Uint8Array, size: number): Uint8Array {
  if (!(size <= bytes.length)) throw new Error('a page ends too soon');
  return bytes.subarray(0, size);
}

function decodeBytes(page: Uint8Array, count: number): Column {
  const capacity = page.length - leading(page, count * LENGTH_SIZE).length;
  if (!fitsKernel(2 * page.length)) return decodeLongPage(page, count, capacity);
  const [offsets, bytes] = [Room.forWords(count + 1), new Room(capacity)];
  callKernel('removeLengths', page, offsets, bytes);
  return bytesColumn(BYTES, offsets.copyOfWords(), bytes.copyOfBytes(offsets.words()[count]));
}

/** A kernel would need two further copies of the page. */
function decodeLongPage(page: Uint8Array, count: number, capacity: number): Column {
  const offsets = new Int32Array(count + 1);
  const bytes = bytesWithSlack(capacity);
  const [source, target] = [page, bytes].map(viewOf);
  for (let row = 0; row < count; row++) {
    const from = offsets[row] + row * LENGTH_SIZE;
    const size = source.getUint32(from, true);
    if (size > capacity - offsets[row]) throw new Error('a value is longer than its page');
    copySpan(source, from + LENGTH_SIZE, target, offsets[row], size);
    offsets[row + 1] = offsets[row] + size;
  }
  return bytesColumn(BYTES, offsets, bytes);
}

function encodeBytes(column: BytesColumn, scratch: Scratch): Uint8Array {
  const bytes = usedBytes(column);
  const page = new Room(bytes.length + column.length * LENGTH_SIZE);
  if (!fitsKernel(2 * page.byteLength)) return encodeLongPage(column);
  callKernel('insertLengths', column.offsets, bytes, page);
  return scratch.copyOf(page.bytes());
}

/** The pages that we write are this long only for the sake of a few long values. */
function encodeLongPage({ offsets, bytes, length }: BytesColumn): Uint8Array {
  const values = range(length).map((row) => bytes.subarray(offsets[row], offsets[row + 1]));
  return Buffer.concat(values.flatMap((value) => [bytesOf(Int32Array.of(value.length)), value]));
}
