import {
  type BytesColumn,
  bytesColumn,
  bytesOf,
  type Column,
  fixedColumn,
  strideOf,
  wordsOf,
} from '../../../columns/column.ts';
import type { Scratch } from '../../../columns/scratch.ts';
import { usedBytes } from '../../../columns/slice.ts';
import { callKernel, Room } from '../../../core/kernels.ts';
import { BYTES } from '../../../core/types.ts';
import { Physical, type SchemaElement } from '../metadata.ts';
import { equalSized, fixedSize, physicalType } from '../physical.ts';

/** This file reads and writes the PLAIN encoding of physical values, none of them NULL. */

const LENGTH_SIZE = 4;

export function decodePlain(bytes: Uint8Array, element: SchemaElement, count: number): Column {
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
  const bytes = new Room(page.length - leading(page, count * LENGTH_SIZE).length);
  const offsets = Room.forWords(count + 1);
  callKernel('removeLengths', page, offsets, bytes);
  return bytesColumn(BYTES, offsets.copyOfWords(), bytes.copyOfBytes());
}

function encodeBytes(column: BytesColumn, scratch: Scratch): Uint8Array {
  const bytes = usedBytes(column);
  const page = new Room(bytes.length + column.length * LENGTH_SIZE);
  callKernel('insertLengths', column.offsets, bytes, page);
  return scratch.copyOf(page.bytes());
}
