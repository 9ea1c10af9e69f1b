import { fitsKernel } from '../core/kernels.ts';
import {
  type BytesColumn,
  bytesColumn,
  type Column,
  checkSpan,
  columnBytes,
  fixedColumn,
  strideOf,
  viewOf,
  wordsOf,
} from './column.ts';
import { concat, sharedDictionary, shiftOffsets } from './concat.ts';
import { lookUp } from './dictionary.ts';
import { numberRows } from './positions.ts';
import { bytesWithSlack, copySpan } from './slack.ts';
import { allRows, take } from './take.ts';

/** A column with `values` in place of some ascending rows. */
export function patch(column: Column, rows: Int32Array, values: Column): Column {
  if (column.layout === 'list' || column.layout === 'struct') return patchByTaking(column, rows, values);
  const shared = sharedDictionary([column, values]);
  if (shared) {
    const indexes = shared.indexes[0].slice();
    scatterWords(shared.indexes[1], rows, indexes, 1, 0);
    return lookUp(shared.entries, indexes);
  }
  if (column.layout === 'bytes' && areSmall(column, values)) return patchByTaking(column, rows, values);
  const nulls = patchNulls(column, rows, values);
  if (column.layout === 'bytes') return { ...patchBytes(column, rows, values as BytesColumn), nulls };
  const words = column.words.slice();
  const stride = strideOf(column.type);
  for (let word = 0; word < stride; word++) scatterWords(wordsOf(values), rows, words, stride, word);
  return fixedColumn(column.type, words, nulls);
}

function patchByTaking(column: Column, rows: Int32Array, values: Column): Column {
  const sources = allRows(column.length);
  numberRows(sources, rows, column.length);
  return take(concat([column, values]), sources);
}

/** Whether the kernel of `take` can do the work, which makes up for the further copy. */
function areSmall(column: Column, values: Column): boolean {
  return fitsKernel(3 * (columnBytes(column) + columnBytes(values)));
}

function patchNulls(column: Column, rows: Int32Array, values: Column): Uint8Array | undefined {
  if (!column.nulls && !values.nulls) return undefined;
  const nulls = new Uint8Array(column.length);
  if (column.nulls) nulls.set(column.nulls);
  for (let i = 0; i < rows.length; i++) nulls[rows[i]] = values.nulls?.[i] ?? 0;
  return nulls;
}

function scatterWords(source: Int32Array, rows: Int32Array, words: Int32Array, stride: number, word: number): void {
  for (let i = 0; i < rows.length; i++) words[rows[i] * stride + word] = source[i * stride + word];
}

function patchBytes(column: BytesColumn, rows: Int32Array, values: BytesColumn): BytesColumn {
  const { length, offsets: old } = column;
  const size = old[length] - old[0] + values.offsets[rows.length] - values.offsets[0] - sizeOfRows(old, rows);
  checkSpan(size);
  const patched = bytesColumn(column.type, new Int32Array(length + 1), bytesWithSlack(size));
  const [kept, given, target] = [column, values, patched].map(({ bytes }) => viewOf(bytes));
  copyStretches(kept, old, given, values.offsets, rows, target, patched.offsets);
  return patched;
}

function sizeOfRows(offsets: Int32Array, rows: Int32Array): number {
  let size = 0;
  for (let i = 0; i < rows.length; i++) size += offsets[rows[i] + 1] - offsets[rows[i]];
  return size;
}

/** Copies a stretch of old rows and one new row in turn. */
function copyStretches(
  kept: DataView,
  keptOffsets: Int32Array,
  given: DataView,
  givenOffsets: Int32Array,
  rows: Int32Array,
  target: DataView,
  offsets: Int32Array,
): void {
  for (let i = 0, start = 0; i <= rows.length; i++) {
    const end = i < rows.length ? rows[i] : offsets.length - 1;
    copySpan(kept, keptOffsets[start], target, offsets[start], keptOffsets[end] - keptOffsets[start]);
    shiftOffsets(keptOffsets, start, end, offsets, start);
    if (i === rows.length) return;
    const size = givenOffsets[i + 1] - givenOffsets[i];
    copySpan(given, givenOffsets[i], target, offsets[end], size);
    offsets[end + 1] = offsets[end] + size;
    start = end + 1;
  }
}
