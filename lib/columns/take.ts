import type { DataType, Value } from '../core/types.ts';
import {
  type Batch,
  bytesColumn,
  bytesOf,
  type Column,
  checkSpan,
  type FixedColumn,
  fixedColumn,
  listColumn,
  mapColumns,
  strideOf,
  viewOf,
} from './column.ts';
import { shiftOffsets } from './concat.ts';
import { dictionaryOf, lookUp } from './dictionary.ts';
import { compose, everyRow, isEveryRow } from './positions.ts';
import { bytesWithSlack, copyLoosely, hasSlack, viewWithSlack } from './slack.ts';
import { fromValues } from './values.ts';

/** Below this many bytes a loop beats the call into `TypedArray.set`. */
const SHORT_COPY = 64;
/** Up to this many bytes, a loop that copies whole words beats that call. */
const SHORT_WORD_COPY = 256;
/** From this many consecutive rows on average, copying them together beats gathering each. */
const LONG_STRETCH = 48;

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
      return fixedColumn(column.type, gatherWords(column, rows), nulls);
    case 'bytes':
    case 'list': {
      const starts = new Int32Array(rows.length);
      const offsets = new Int32Array(rows.length + 1);
      checkSpan(gatherSpans(column.offsets, rows, starts, offsets));
      if (column.layout === 'list') {
        return listColumn(column.type, offsets, gather(column.items, itemRows(starts, offsets), false), nulls);
      }
      const bytes = bytesWithSlack(offsets[rows.length]);
      if (hasSlack(column.bytes)) gatherLoosely(viewWithSlack(column.bytes), starts, viewWithSlack(bytes), offsets);
      else gatherBytes(viewOf(column.bytes), starts, viewOf(bytes), offsets);
      return bytesColumn(column.type, offsets, bytes, nulls);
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

function gatherWords({ type, words: source }: FixedColumn, rows: Int32Array): Int32Array {
  const stride = strideOf(type);
  const words = new Int32Array(rows.length * stride);
  if (stride === 1) gatherSingles(source, rows, words);
  else for (let half = 0; half < stride; half += 2) gatherPairs(source, rows, words, stride, half);
  return words;
}

// Each loop has a function to itself: code that follows a hot loop throws away what the JIT compiled for it.

function gatherSingles(source: Int32Array, rows: Int32Array, words: Int32Array): void {
  for (let i = 0, end = rows.length; i < end; i++) {
    const row = rows[i];
    if (row >= 0) words[i] = source[row];
  }
}

function gatherPairs(source: Int32Array, rows: Int32Array, words: Int32Array, stride: number, half: number): void {
  for (let i = 0, to = half, end = rows.length; i < end; i++, to = (to + stride) | 0) {
    const from = Math.imul(rows[i], stride) | half;
    if (from < 0) continue;
    words[to] = source[from];
    words[to | 1] = source[from | 1];
  }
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

function gatherBytes(source: DataView, starts: Int32Array, target: DataView, offsets: Int32Array): void {
  for (let i = 0; i < starts.length; i++) copySpan(source, starts[i], target, offsets[i], offsets[i + 1] - offsets[i]);
}

function gatherLoosely(source: DataView, starts: Int32Array, target: DataView, offsets: Int32Array): void {
  for (let i = 0, to = 0; i < starts.length; i++) {
    const end = offsets[i + 1];
    copyLoosely(source, starts[i], target, to, end - to);
    to = end;
  }
}

/** Copies bytes a word at a time. It beats `copyBytes` for callers that keep their views for many values. */
export function copySpan(source: DataView, from: number, target: DataView, to: number, size: number): void {
  let i = 0;
  if (size <= SHORT_WORD_COPY) {
    for (; i + 4 <= size; i += 4) target.setInt32(to + i, source.getInt32(from + i, true), true);
    for (; i < size; i++) target.setUint8(to + i, source.getUint8(from + i));
  } else bytesOf(target).set(bytesOf(source).subarray(from, from + size), to);
}

export function copyBytes(source: Uint8Array, from: number, target: Uint8Array, to: number, size: number): void {
  if (size > SHORT_COPY) target.set(source.subarray(from, from + size), to);
  else for (let i = 0; i < size; i++) target[to + i] = source[from + i];
}

function itemRows(starts: Int32Array, offsets: Int32Array): Int32Array {
  const items = new Int32Array(offsets[starts.length]);
  for (let i = 0; i < starts.length; i++) {
    for (let to = offsets[i]; to < offsets[i + 1]; to++) items[to] = starts[i] + to - offsets[i];
  }
  return items;
}
