import { isFloating } from '../core/types.ts';
import { type Column, countNulls, fixedColumn, floats, strideOf, wordsOf } from './column.ts';
import { type Comparator, presentComparator } from './compare.ts';
import { concat } from './concat.ts';
import { take } from './take.ts';
import { fromValues } from './values.ts';

const NO_NULLS = new Uint8Array();

/**
 * What is known of one column in each of several files or row groups. No value lies outside its bounds, but
 * the bounds need not be values themselves. A NULL bound or an undefined count is unknown.
 */
export interface Bounds {
  min: Column;
  max: Column;
  nullCounts: readonly (number | undefined)[];
  rowCounts: readonly number[];
}

/** The least and greatest value and the number of NULLs among the columns that it has seen. */
export class RunningBounds {
  nullCount = 0;
  #extremes: Column | undefined;

  /** `distinct` may give fewer values with the same extremes, to save time. */
  add(column: Column, distinct: Column = column): this {
    const nullCount = countNulls(column);
    this.nullCount += nullCount;
    const scalar = column.layout === 'fixed' || column.layout === 'bytes';
    if (scalar && nullCount < column.length) this.#widen(extremesOf(distinct));
    return this;
  }

  merge(other: RunningBounds): void {
    this.nullCount += other.nullCount;
    if (other.#extremes) this.#widen(other.#extremes);
  }

  /**
   * The least value, then the greatest, in a form that no reader mistakes. There are none for a nested type, where
   * all is NULL, or where there is a NaN, since readers disagree on its order. Zero gets both signs for that reason.
   */
  storable(): Column | undefined {
    if (!this.#extremes || !isFloating(this.#extremes.type)) return this.#extremes;
    const [min, max] = floats(this.#extremes);
    return Number.isNaN(max) ? undefined : fromValues(this.#extremes.type, [min === 0 ? -0 : min, max + 0]);
  }

  #widen(extremes: Column): void {
    this.#extremes = this.#extremes ? extremesOf(concat([this.#extremes, extremes])) : extremes;
  }
}

/** The least value, then the greatest, of a scalar column that has any. */
export function extremesOf(column: Column): Column {
  const small = smallExtremes(column);
  if (small) return small;
  const first = column.nulls ? column.nulls.indexOf(0) : 0;
  const rows = Int32Array.of(first, first);
  const nulls = column.nulls ?? NO_NULLS;
  if (column.layout === 'bytes')
    findExtremeBytes(column.bytes, column.offsets, nulls, presentComparator(column, column), rows);
  else if (isFloating(column.type) || !findExtremeIntegers(wordsOf(column), strideOf(column.type), nulls, rows))
    findExtremes(column, rows);
  return take(column, rows);
}

/** A fast path for integers of which none is NULL or negative, and all fit one word. Others give undefined. */
function smallExtremes(column: Column): Column | undefined {
  if (column.layout !== 'fixed' || column.nulls || isFloating(column.type)) return undefined;
  const { words, type } = column;
  const stride = strideOf(column.type);
  if (words[0] < 0 || (stride > 1 && words[1] !== 0)) return undefined;
  const range = Int32Array.of(words[0], words[0]);
  const neighbours = scanLowWords(words, stride, range);
  if (range[0] < 0 || (stride > 1 && neighbours !== 0) || (stride > 2 && topBits(words) !== 0)) return undefined;
  const extremes = new Int32Array(2 * stride);
  [extremes[0], extremes[stride]] = range;
  return fixedColumn(type, extremes);
}

/** Widens `range` to the low words, and returns the bits that are set in any word next to one. */
function scanLowWords(words: Int32Array, stride: number, range: Int32Array): number {
  const second = Math.min(stride - 1, 1);
  let least = range[0];
  let greatest = range[1];
  let bits = 0;
  for (let at = 0, end = words.length; at < end; at = (at + stride) | 0) {
    const low = words[at];
    bits |= words[at | second];
    if (low < least) range[0] = least = low;
    if (low > greatest) range[1] = greatest = low;
  }
  return bits;
}

/** The bits that are set in the two highest words of any 128-bit value. */
function topBits(words: Int32Array): number {
  let bits = 0;
  for (let at = 2, end = words.length; at < end; at = (at + 4) | 0) bits |= words[at] | words[at | 1];
  return bits;
}

/** Each `findExtreme…` function moves the two `rows` from the first value on to the least and the greatest. */
function findExtremes(column: Column, rows: Int32Array): void {
  const { nulls, length } = column;
  const compare = presentComparator(column, column);
  for (let row = 0; row < length; row++) {
    if (nulls?.[row]) continue;
    if (compare(row, rows[1]) > 0) rows[1] = row;
    else if (compare(row, rows[0]) < 0) rows[0] = row;
  }
}

/** This gives up, and returns false, at a value that needs over 64 bits. */
function findExtremeIntegers(words: Int32Array, stride: number, nulls: Uint8Array, rows: Int32Array): boolean {
  const second = stride === 1 ? 0 : 1;
  let minHigh = 0x7fffffff;
  let minLow = minHigh;
  let maxHigh = 1 << 31;
  let maxLow = maxHigh;
  for (let row = 0, at = 0; at < words.length; row++, at = (at + stride) | 0) {
    if (row < nulls.length && nulls[row] === 1) continue;
    const high = words[at + second];
    const low = words[at] ^ (1 << 31);
    if (stride === 4 && (words[at + 2] !== high >> 31 || words[at + 3] !== high >> 31)) return false;
    if (high > maxHigh || (high === maxHigh && low > maxLow)) {
      maxHigh = high;
      maxLow = low;
      rows[1] = row;
    }
    if (high < minHigh || (high === minHigh && low < minLow)) {
      minHigh = high;
      minLow = low;
      rows[0] = row;
    }
  }
  return true;
}

/** Most values begin with a byte between those of the extremes, and need no comparison. */
function findExtremeBytes(
  bytes: Uint8Array,
  offsets: Int32Array,
  nulls: Uint8Array,
  compare: Comparator,
  rows: Int32Array,
): void {
  let minLead = 256;
  let maxLead = -1;
  for (let row = 0; row < offsets.length - 1; row++) {
    if (row < nulls.length && nulls[row] === 1) continue;
    const lead = offsets[row] < offsets[row + 1] ? bytes[offsets[row]] : -1;
    if (lead >= maxLead && compare(row, rows[1]) >= 0) {
      maxLead = lead;
      rows[1] = row;
    }
    if (lead <= minLead && compare(row, rows[0]) <= 0) {
      minLead = lead;
      rows[0] = row;
    }
  }
}
