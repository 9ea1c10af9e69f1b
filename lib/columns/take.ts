import type { DataType, Value } from '../core/types.ts';
import {
  type Batch,
  bytesColumn,
  type Column,
  checkSpan,
  fixedColumn,
  listColumn,
  mapColumns,
  strideOf,
} from './column.ts';
import { shiftOffsets } from './concat.ts';
import { dictionaryOf, lookUp } from './dictionary.ts';
import { gatherBytes, gatherWords } from './gather.ts';
import { compose, everyRow, isEveryRow } from './positions.ts';
import { bytesWithSlack } from './slack.ts';
import { fromValues } from './values.ts';

/** From this many consecutive rows on average, copying them together beats gathering each. */
const LONG_STRETCH = 512;

/** Gathers rows by position. A position of -1 gives NULL. */
export function take(column: Column, rows: Int32Array): Column {
  return isEveryRow(rows, column.length) ? column : gather(column, rows, rows.includes(-1));
}

export function takeBatch(batch: Batch, rows: Int32Array): Batch {
  if (isEveryRow(rows, batch.length)) return batch;
  const gaps = rows.includes(-1);
  return { length: rows.length, columns: mapColumns(batch, (column) => gather(column, rows, gaps)) };
}

/** Keeps the given rows, which ascend. Keeping all of them costs nothing. */
export function selectRows(batch: Batch, rows: Int32Array): Batch {
  if (rows.length === batch.length) return batch;
  const stretches = longStretches(rows);
  if (!stretches) return takeBatch(batch, rows);
  return { length: rows.length, columns: mapColumns(batch, (column) => copyStretches(column, rows, stretches)) };
}

/** The start and the end of each stretch of consecutive rows, unless those are short. */
function longStretches(rows: Int32Array): number[] | undefined {
  const most = 2 * Math.floor(rows.length / LONG_STRETCH);
  const stretches = [rows[0]];
  for (let i = 1; i < rows.length && stretches.length < most; i++) {
    if (rows[i] !== rows[i - 1] + 1) stretches.push(rows[i - 1] + 1, rows[i]);
  }
  stretches.push(rows[rows.length - 1] + 1);
  return stretches.length <= most ? stretches : undefined;
}

function copyStretches(column: Column, rows: Int32Array, stretches: readonly number[]): Column {
  if (column.layout !== 'fixed' && column.layout !== 'bytes') return gather(column, rows, false);
  const dictionary = dictionaryOf(column);
  if (dictionary) {
    const indexes = copyRanges(dictionary.indexes, stretches, 1, new Int32Array(rows.length));
    return lookUp(dictionary.entries, indexes, column.nulls !== undefined);
  }
  const nulls = column.nulls && copyRanges(column.nulls, stretches, 1, new Uint8Array(rows.length));
  if (column.layout === 'fixed') {
    const stride = strideOf(column.type);
    const words = copyRanges(column.words, stretches, stride, new Int32Array(rows.length * stride));
    return fixedColumn(column.type, words, nulls);
  }
  const offsets = new Int32Array(rows.length + 1);
  for (let i = 0, first = 0; i < stretches.length; first += stretches[i + 1] - stretches[i], i += 2) {
    shiftOffsets(column.offsets, stretches[i], stretches[i + 1], offsets, first);
  }
  const ranges = stretches.map((row) => column.offsets[row]);
  const bytes = copyRanges(column.bytes, ranges, 1, bytesWithSlack(offsets[rows.length]));
  return bytesColumn(column.type, offsets, bytes, nulls);
}

function copyRanges<Items extends Uint8Array | Int32Array>(
  source: Items,
  ranges: readonly number[],
  stride: number,
  target: Items,
): Items {
  for (let i = 0, to = 0; i < ranges.length; i += 2) {
    const range = source.subarray(ranges[i] * stride, ranges[i + 1] * stride);
    target.set(range, to);
    to += range.length;
  }
  return target;
}

/** The positions below `length` that pass a test, in ascending order. */
export function rowsWhere(length: number, test: (row: number) => boolean): Int32Array {
  const rows = new Int32Array(length);
  let count = 0;
  for (let row = 0; row < length; row++) if (test(row)) rows[count++] = row;
  return rows.subarray(0, count);
}

/** The positions below `length`, in an array that the caller may change, unlike that of `everyRow`. */
export function allRows(length: number): Int32Array {
  return everyRow(length).slice();
}

export function constant(type: DataType, value: Value, length: number): Column {
  const entry = fromValues(type, [value]);
  const rows = new Int32Array(length);
  return entry.layout === 'bytes' && value !== null ? lookUp(entry, rows) : take(entry, rows);
}

function gather(column: Column, rows: Int32Array, gaps: boolean): Column {
  const dictionary = dictionaryOf(column);
  if (dictionary)
    return lookUp(dictionary.entries, compose(dictionary.indexes, rows), gaps || column.nulls !== undefined);
  const nulls = gaps || column.nulls ? gatherNulls(column.nulls, rows) : undefined;
  switch (column.layout) {
    case 'fixed':
      return fixedColumn(column.type, gatherWords(column.words, strideOf(column.type), rows, 0), nulls);
    case 'bytes':
      return gatherBytes(column, rows, nulls);
    case 'list': {
      const starts = new Int32Array(rows.length);
      const offsets = new Int32Array(rows.length + 1);
      checkSpan(gatherSpans(column.offsets, rows, starts, offsets));
      return listColumn(column.type, offsets, gather(column.items, itemRows(starts, offsets), false), nulls);
    }
    case 'struct':
      return { ...column, length: rows.length, nulls, children: column.children.map((c) => gather(c, rows, gaps)) };
  }
}

function gatherNulls(source: Uint8Array | undefined, rows: Int32Array): Uint8Array {
  const nulls = new Uint8Array(rows.length);
  for (let i = 0; i < rows.length; i++) nulls[i] = rows[i] < 0 ? 1 : source ? source[rows[i]] : 0;
  return nulls;
}

/** Fills in where each row starts in the source and in the result, and returns the size of the result. */
function gatherSpans(source: Int32Array, rows: Int32Array, starts: Int32Array, offsets: Int32Array): number {
  let end = 0;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    if (row >= 0) {
      starts[i] = source[row];
      end += source[row + 1] - source[row];
    }
    offsets[i + 1] = end;
  }
  return end;
}

function itemRows(starts: Int32Array, offsets: Int32Array): Int32Array {
  const items = new Int32Array(offsets[starts.length]);
  for (let i = 0; i < starts.length; i++) {
    for (let to = offsets[i]; to < offsets[i + 1]; to++) items[to] = starts[i] + to - offsets[i];
  }
  return items;
}
