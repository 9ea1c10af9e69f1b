import { callKernel, fitsKernel, Room } from '../core/kernels.ts';
import { isFloating } from '../core/types.ts';
import { type Column, columnBytes, countNulls, fixedColumn, floats, strideOf } from './column.ts';
import { presentComparator } from './compare.ts';
import { concat } from './concat.ts';
import { usedBytes } from './slice.ts';
import { take } from './take.ts';
import { fromValues } from './values.ts';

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
  if (column.layout === 'fixed' && !isFloating(column.type)) {
    const stride = strideOf(column.type);
    const extremes = Room.forWords(2 * stride);
    const isFound = callKernel('findExtremes', column.words, stride, column.nulls, extremes);
    if (isFound) return fixedColumn(column.type, extremes.copyOfWords());
  }
  const first = column.nulls ? column.nulls.indexOf(0) : 0;
  const rows = Int32Array.of(first, first);
  if (column.layout === 'bytes' && first >= 0 && fitsKernel(columnBytes(column) + column.length)) {
    const found = Room.holding(rows);
    callKernel('findExtremeBytes', column.offsets, usedBytes(column), column.nulls, found);
    rows.set(found.words());
  } else findExtremes(column, rows);
  return take(column, rows);
}

/** Moves the two `rows` from the first value on to the least and the greatest. */
function findExtremes(column: Column, rows: Int32Array): void {
  const { nulls, length } = column;
  const compare = presentComparator(column, column);
  for (let row = 0; row < length; row++) {
    if (nulls?.[row]) continue;
    if (compare(row, rows[1]) > 0) rows[1] = row;
    else if (compare(row, rows[0]) < 0) rows[0] = row;
  }
}
