import { type Batch, type Column, eitherNull, fixedColumn, strideOf, wordsOf } from '../../columns/column.ts';
import { presentComparator } from '../../columns/compare.ts';
import { take } from '../../columns/take.ts';
import { valueAt } from '../../columns/values.ts';
import { invalid } from '../../core/errors.ts';
import { callKernel, Room } from '../../core/kernels.ts';
import { BIGINT, type DataType, isFloating, MAX_DECIMAL_PRECISION, rangeOf } from '../../core/types.ts';
import { evaluate } from '../../expr/index.ts';
import { doublesOf } from '../../expr/operand.ts';
import { findGroups } from './groups.ts';
import { type Sum, smallSums } from './small-sums.ts';

/** A sum whose highest word is smaller than this has at most 38 digits. */
const SAFE_HIGH_WORD = Math.floor(1e38 / 2 ** 96) - 1;

/**
 * One column of an aggregation's state. Each passes over NULL, and the states of two sets of rows merge into that of
 * both. `count` counts the rows in which none of `columns` is NULL. `least` and
 * `greatest` give `column` from the row that has the extreme value of `by`.
 */
export type Measure = { type: DataType } & (
  | { fn: 'count'; columns: number[] }
  | ({ fn: 'sum' } & Sum)
  | { fn: 'least' | 'greatest'; column: number; by: number }
);

/** Gives a row for each value of the leading `keyCount` columns, in order of first appearance: those, then the measures. */
export function aggregateBatch(batch: Batch, keyCount: number, measures: readonly Measure[]): Batch {
  const keys = batch.columns.slice(0, keyCount);
  const { groups, firstRows } = findGroups(keys, batch.length);
  const { length } = firstRows;
  let sizes: Int32Array | undefined;
  const countsOf = (nulls: Uint8Array | undefined): Int32Array => {
    if (nulls) return countRows(groups, nulls, length);
    sizes ??= countRows(groups, undefined, length);
    return sizes;
  };
  const small = smallSums(
    batch,
    measures.filter((measure) => measure.fn === 'sum'),
    groups,
    length,
  );
  const states = measures.map((measure): Column => {
    if (measure.fn === 'count') {
      const masks = measure.columns.map((position) => batch.columns[position].nulls);
      return countColumn(countsOf(masks.reduce(eitherNull, undefined)));
    }
    if (measure.fn !== 'sum') {
      const rows = extremeRows(groups, length, batch.columns[measure.by], measure.fn === 'least' ? -1 : 1);
      return { ...take(batch.columns[measure.column], rows), type: measure.type };
    }
    const totals = small.get(measure);
    if (totals) return totals;
    const column = evaluate(measure.value, batch);
    const nulls = column.nulls && Uint8Array.from(countsOf(column.nulls), (count) => Number(count === 0));
    const sums = isFloating(measure.type)
      ? addDoubles(groups, doublesOf(column), column.nulls, new Float64Array(length))
      : exactSums(groups, length, column, measure.type);
    return fixedColumn(measure.type, sums, nulls);
  });
  return { length, columns: [...keys.map((key) => take(key, firstRows)), ...states] };
}

function countRows(groups: Int32Array, nulls: Uint8Array | undefined, length: number): Int32Array {
  const counts = Room.forWords(length);
  callKernel('countGroups', groups, nulls, counts);
  return counts.copyOfWords();
}

function countColumn(counts: Int32Array): Column {
  const words = new Int32Array(2 * counts.length);
  for (let group = 0; group < counts.length; group++) words[2 * group] = counts[group];
  return fixedColumn(BIGINT, words);
}

/** For each group, the first row with its extreme value, or -1 where it has only NULL. */
function extremeRows(groups: Int32Array, length: number, by: Column, sign: number): Int32Array {
  const best = new Int32Array(length).fill(-1);
  const compare = presentComparator(by, by);
  const { nulls } = by;
  for (let row = 0; row < groups.length; row++) {
    if (nulls !== undefined && nulls[row] === 1) continue;
    const held = best[groups[row]];
    if (held < 0 || sign * compare(row, held) > 0) best[groups[row]] = row;
  }
  return best;
}

function addDoubles(
  groups: Int32Array,
  values: Float64Array,
  nulls: Uint8Array | undefined,
  sums: Float64Array,
): Float64Array {
  for (let row = 0; row < groups.length; row++)
    if (nulls === undefined || nulls[row] === 0) sums[groups[row]] += values[row];
  return sums;
}

/** Adds up each 32-bit word of the stored integers on its own. Doubles hold those sums exactly for 2^21 rows of a group. */
function exactSums(groups: Int32Array, length: number, column: Column, type: DataType): Int32Array {
  const from = strideOf(column.type);
  const to = strideOf(type);
  const words = new Int32Array(length * to);
  const room = new Room(length * from * Float64Array.BYTES_PER_ELEMENT);
  callKernel('addWords', groups, wordsOf(column), from, column.nulls, room);
  const sums = new Float64Array(room.copyOfWords().buffer);
  const carries = new Float64Array(length);
  for (let word = 0; word < to; word++) {
    if (word < from) addEach(sums.subarray(word), from, carries);
    if (word === 3) checkDigits(carries, words, type);
    writeLowWords(carries, words.subarray(word), to);
  }
  return words;
}

function addEach(numbers: Float64Array, stride: number, sums: Float64Array): void {
  for (let group = 0; group < sums.length; group++) sums[group] += numbers[group * stride];
}

/** Moves the low 32 bits of each sum into `words`, and leaves what carries over. */
function writeLowWords(sums: Float64Array, words: Int32Array, stride: number): void {
  for (let group = 0; group < sums.length; group++) {
    words[group * stride] = sums[group];
    sums[group] = Math.floor(sums[group] * 2 ** -32);
  }
}

/** Refuses a sum of over 38 digits, given its highest word apart from the three others. */
function checkDigits(highWords: Float64Array, words: Int32Array, type: DataType): void {
  const [min, max] = rangeOf(type);
  for (let group = 0; group < highWords.length; group++) {
    if (Math.abs(highWords[group]) < SAFE_HIGH_WORD) continue;
    const total = (BigInt(highWords[group]) << 96n) + (valueAt(fixedColumn(type, words), group) as bigint);
    if (total < min || total > max) {
      throw invalid(`a sum has more than ${MAX_DECIMAL_PRECISION} digits; cast its argument to DOUBLE`);
    }
  }
}
