import { sum } from '../core/collections.ts';
import { collectYoungArrays } from '../core/garbage.ts';
import { type DataType, itemType } from '../core/types.ts';
import {
  type Batch,
  type BytesColumn,
  batchBytes,
  bytesColumn,
  bytesOf,
  type Column,
  fixedColumn,
  listColumn,
  structColumn,
  valueBytes,
} from './column.ts';
import { lookUp } from './dictionary.ts';
import { usedBytes, usedItems, zeroBasedOffsets } from './slice.ts';

/** Every buffer starts on a multiple of this, so that decoding can view it in place. */
const ALIGNMENT = 8;
const NO_BYTES = new Uint8Array();

/** Tasks judge the memory that rows need by the size of their blocks, so dictionaries may shrink a block only so much. */
const MAX_SHRINKING = 1.5;

const padded = (size: number): number => Math.ceil(size / ALIGNMENT) * ALIGNMENT;

/**
 * A batch as its raw buffers, for rows that live no longer than their job. The reader must know the types.
 * A block is a row count, a buffer count, each buffer's size, and then the buffers, depth first.
 */
export function encodeBlock(batch: Batch): Uint8Array {
  collectYoungArrays();
  const { length, columns } = batch;
  const compact = columns.flatMap((column) => buffersOf(column, true));
  const fits = sum(compact, (buffer) => buffer.length) * MAX_SHRINKING >= batchBytes(batch);
  const buffers = fits ? compact : columns.flatMap((column) => buffersOf(column, false));
  const parts = [bytesOf(Int32Array.from([length, buffers.length, ...buffers.map((b) => b.length)])), ...buffers];
  const block = new Uint8Array(sum(parts, (part) => padded(part.length)));
  let offset = 0;
  for (const part of parts) {
    block.set(part, offset);
    offset += padded(part.length);
  }
  return block;
}

/** The columns share the block's memory. */
export function decodeBlock(bytes: Uint8Array, types: readonly DataType[]): Batch {
  collectYoungArrays();
  const block = bytes.byteOffset % ALIGNMENT === 0 ? bytes : new Uint8Array(bytes);
  const [length, count] = new Int32Array(block.buffer, block.byteOffset, 2);
  const sizes = new Int32Array(block.buffer, block.byteOffset + 8, count);
  let index = 0;
  let offset = padded(8 + sizes.byteLength);
  const nextBytes = (): Uint8Array => {
    const buffer = block.subarray(offset, offset + sizes[index++]);
    offset += padded(buffer.length);
    return buffer;
  };
  const nextWords = (): Int32Array => {
    const { buffer, byteOffset, byteLength } = nextBytes();
    return new Int32Array(buffer, byteOffset, byteLength / 4);
  };
  const nextColumn = (type: DataType): Column => {
    const mask = nextBytes();
    const nulls = mask.length > 0 ? mask : undefined;
    switch (type.kind) {
      case 'string':
      case 'binary': {
        const values = bytesColumn(type, nextWords(), nextBytes(), nulls);
        const indexes = nextWords();
        return indexes.length > 0 ? lookUp(values, indexes) : values;
      }
      case 'array':
      case 'map':
        return listColumn(type, nextWords(), nextColumn(itemType(type)), nulls);
      case 'row': {
        const children = type.fields.map((field) => nextColumn(field.type));
        return structColumn(type, children, nulls);
      }
      default:
        return fixedColumn(type, nextWords(), nulls);
    }
  };
  return { length, columns: types.map(nextColumn) };
}

function buffersOf(column: Column, keepsDictionary: boolean): Uint8Array[] {
  const nulls = column.nulls?.includes(1) ? column.nulls : NO_BYTES;
  switch (column.layout) {
    case 'fixed':
      return [nulls, bytesOf(column.words)];
    case 'bytes': {
      const { dictionary } = column;
      // Entries that these rows do not use must not outweigh those that they do.
      return keepsDictionary && dictionary && valueBytes(dictionary.entries) <= valueBytes(column)
        ? [NO_BYTES, ...valueBuffers(dictionary.entries), bytesOf(dictionary.indexes)]
        : [nulls, ...valueBuffers(column), NO_BYTES];
    }
    case 'list':
      return [nulls, bytesOf(zeroBasedOffsets(column)), ...buffersOf(usedItems(column), keepsDictionary)];
    case 'struct':
      return [nulls, ...column.children.flatMap((child) => buffersOf(child, keepsDictionary))];
  }
}

function valueBuffers(column: BytesColumn): Uint8Array[] {
  return [bytesOf(zeroBasedOffsets(column)), usedBytes(column)];
}
