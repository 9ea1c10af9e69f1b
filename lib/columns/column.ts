import { sum } from '../core/collections.ts';
import { unsupported } from '../core/errors.ts';
import { callKernel } from '../core/kernels.ts';
import { BIGINT, type DataType, INT, isFloating, MAX_NARROW_PRECISION } from '../core/types.ts';

interface Common {
  readonly type: DataType;
  readonly length: number;
  /** One byte per row, 1 for NULL. Undefined means that no row is NULL. What lies under a NULL is unspecified. */
  readonly nulls: Uint8Array | undefined;
}

/** Each value is `strideOf(type)` little-endian 32-bit words, so that one loop serves every fixed-width type. */
export interface FixedColumn extends Common {
  readonly layout: 'fixed';
  readonly words: Int32Array;
}

/** STRING and BYTES. Row i is `bytes[offsets[i]]` up to `bytes[offsets[i + 1]]`; the first offset need not be 0. */
export interface BytesColumn extends Common {
  readonly layout: 'bytes';
  readonly offsets: Int32Array;
  readonly bytes: Uint8Array;
  /** Another form of the same values. Code that can work on it spares the column from being expanded. */
  readonly dictionary?: Dictionary;
}

/** The entries differ, and none is NULL. Each row has the index of its entry, or -1 for NULL. */
export interface Dictionary {
  readonly entries: BytesColumn;
  readonly indexes: Int32Array;
}

/** ARRAY and MAP, with offsets into `items` as for bytes. */
export interface ListColumn extends Common {
  readonly layout: 'list';
  readonly offsets: Int32Array;
  readonly items: Column;
}

export interface StructColumn extends Common {
  readonly layout: 'struct';
  readonly children: readonly Column[];
}

/** Immutable values in Arrow's buffer layout, except that NULL flags take a byte and small scalars a word. */
export type Column = FixedColumn | BytesColumn | ListColumn | StructColumn;

/** Columns of one length. Their names travel apart, as a list of fields in the same order. */
export interface Batch {
  readonly length: number;
  readonly columns: readonly Column[];
}

/** The most rows in a batch that an operator makes. */
export const BATCH_ROWS = 65_536;
const LONG_ROW_BYTES = 1024;

export function strideOf(type: DataType): 1 | 2 | 4 {
  if (type.kind === 'decimal') return type.precision > MAX_NARROW_PRECISION ? 4 : 2;
  if (type.kind === 'time') return type.micros ? 2 : 1;
  return type.kind === 'bigint' || type.kind === 'double' || type.kind === 'timestamp' ? 2 : 1;
}

/** Whether a column's values order as signed integers of one or two words. */
export function isWordInteger({ layout, type }: Column): boolean {
  return layout === 'fixed' && !isFloating(type) && strideOf(type) <= 2;
}

type Numbers = Int32Array | Float32Array | Float64Array | BigInt64Array;

/** Wraps an array that holds the type's stored form, without copying it. */
export function fixedColumn(type: DataType, values: Numbers, nulls?: Uint8Array): FixedColumn {
  const words = new Int32Array(values.buffer, values.byteOffset, values.byteLength / 4);
  return { layout: 'fixed', type, length: words.length / strideOf(type), nulls, words };
}

export function bytesColumn(type: DataType, offsets: Int32Array, bytes: Uint8Array, nulls?: Uint8Array): BytesColumn {
  return { layout: 'bytes', type, length: offsets.length - 1, nulls, offsets, bytes };
}

export function listColumn(type: DataType, offsets: Int32Array, items: Column, nulls?: Uint8Array): ListColumn {
  return { layout: 'list', type, length: offsets.length - 1, nulls, offsets, items };
}

export function structColumn(type: DataType, children: readonly Column[], nulls?: Uint8Array): StructColumn {
  return { layout: 'struct', type, length: children[0].length, nulls, children };
}

/** The words of a column whose type is known to be fixed-width. */
export function wordsOf(column: Column): Int32Array {
  return (column as FixedColumn).words;
}

export function int64s(column: Column): BigInt64Array {
  const { buffer, byteOffset, length } = wordsOf(column);
  return new BigInt64Array(buffer, byteOffset, length / 2);
}

export function floats(column: Column): Float32Array | Float64Array {
  const { buffer, byteOffset } = wordsOf(column);
  return new (column.type.kind === 'float' ? Float32Array : Float64Array)(
    buffer as ArrayBuffer,
    byteOffset,
    column.length,
  );
}

/** Floats as integers of the same bits, for grouping by stored value: -0.0 and 0.0 are one key but two values. */
export function asBits(column: Column): Column {
  return isFloating(column.type) ? { ...column, type: column.type.kind === 'float' ? INT : BIGINT } : column;
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function asBuffer(view: ArrayBufferView): Buffer {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}

export function countNulls({ nulls }: Column): number {
  let count = 0;
  if (nulls?.includes(1)) for (let i = 0; i < nulls.length; i++) count += nulls[i];
  return count;
}

/** The rows that are NULL in either mask. */
export function eitherNull(a: Uint8Array | undefined, b: Uint8Array | undefined): Uint8Array | undefined {
  if (!a || !b) return a ?? b;
  const nulls = new Uint8Array(a.length);
  for (let i = 0; i < nulls.length; i++) nulls[i] = a[i] | b[i];
  return nulls;
}

/** The memory that the rows take once they are expanded; an estimate for a slice of a list. */
export function columnBytes(column: Column): number {
  switch (column.layout) {
    case 'fixed':
      return column.words.byteLength;
    case 'struct':
      return sum(column.children, columnBytes);
    case 'bytes':
      return (column.length + 1) * Int32Array.BYTES_PER_ELEMENT + valueBytes(column);
    case 'list': {
      const span = column.offsets[column.length] - column.offsets[0];
      return column.offsets.byteLength + (span * columnBytes(column.items)) / (column.items.length || 1);
    }
  }
}

/** The lengths of the values, added up. */
export function valueBytes(column: BytesColumn): number {
  return column.dictionary ? expandedBytes(column.dictionary) : column.offsets[column.length] - column.offsets[0];
}

const expandedSizes = new WeakMap<Dictionary, number>();

function expandedBytes(dictionary: Dictionary): number {
  const size = expandedSizes.get(dictionary) ?? measureExpansion(dictionary);
  expandedSizes.set(dictionary, size);
  return size;
}

/** Flags and codes often have one size, so that their rows need only be counted. */
function measureExpansion({ entries: { offsets }, indexes }: Dictionary): number {
  const first = offsets[1] - offsets[0];
  const isEven = offsets.every((offset, entry) => offset === offsets[0] + entry * first);
  return isEven && !indexes.includes(-1) ? first * indexes.length : callKernel('addSizes', offsets, indexes);
}

/** Refuses a column that is too large for its 32-bit offsets, which would wrap in silence. */
export function checkSpan(span: number): void {
  if (span >= 2 ** 31) throw unsupported('one task would hold over 2 GiB of a single column; use more buckets');
}

/** Whether rows are so long that a batch of few megabytes is as fast as a larger one, whose copies fill a task. */
export function areLongRows(bytes: number, rowCount: number): boolean {
  return bytes > LONG_ROW_BYTES * rowCount;
}

export function batchBytes(batch: Batch): number {
  return sum(batch.columns, columnBytes);
}

export function pick(batch: Batch, positions: readonly number[]): Batch {
  return { length: batch.length, columns: positions.map((position) => batch.columns[position]) };
}

/** Maps a column that appears several times only once, so that later steps can still tell that it is the same. */
export function mapColumns({ columns }: Batch, map: (column: Column) => Column): Column[] {
  const mapped = new Map<Column, Column>();
  return columns.map((column) => {
    const result = mapped.get(column) ?? map(column);
    mapped.set(column, result);
    return result;
  });
}
