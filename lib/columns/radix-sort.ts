import { callKernel, Room } from '../core/kernels.ts';
import { isFloating } from '../core/types.ts';
import { type BytesColumn, type Column, type FixedColumn, strideOf } from './column.ts';
import { type Comparator, comparator, normalizeKey } from './compare.ts';
import { gatherWords } from './gather.ts';

/**
 * A key is a sequence of signed 32-bit digits that order as `comparator` does: for each column whether it is present,
 * then its words from the highest, or its bytes three at a time. Rows are sorted by one digit, and only those that
 * tie go on to the next.
 */

/** Up to this many tied rows are cheaper to compare than to count. */
const FEW_ROWS = 16;
const DIGIT_BYTES = 3;
/** The bits of a digit beside its sign. */
const DIGIT_BITS = 31;
/** The digit that tells NULL from a value. A column's own digits count from 0. */
const PRESENCE = -1;

/** Positions `start` up to `end`, whose rows agree before this digit of this column. */
interface Tie {
  start: number;
  end: number;
  column: number;
  depth: number;
}

/** Sorts row positions in place. The sort is stable. */
export function radixSort(keys: readonly Column[], rows: Int32Array): Int32Array {
  const columns = keys.map(normalizeKey);
  const compare = comparator(keys);
  const digits = new Int32Array(rows.length);
  const ties: Tie[] = [{ start: 0, end: rows.length, column: 0, depth: PRESENCE }];
  for (let tie = ties.pop(); tie; tie = ties.pop()) {
    const column = columns[tie.column];
    const { start, end } = tie;
    const depth = column.nulls ? tie.depth : Math.max(tie.depth, 0);
    const tied = rows.subarray(start, end);
    const tiedDigits = digits.subarray(start, end);
    if (depth === PRESENCE) readPresence(column.nulls as Uint8Array, tied, tiedDigits);
    else if (column.layout === 'bytes') readBytes(column, depth, tied, tiedDigits);
    else readWord(column as FixedColumn, depth, tied, tiedDigits);
    sortByDigit(tied, tiedDigits);

    const bounds = settleSmallTies(tied, tiedDigits, compare);
    for (let i = 0; i < bounds.length; i += 2) {
      const place = { start: start + bounds[i], end: start + bounds[i + 1] };
      if (continues(column, depth, digits[place.start])) ties.push({ ...place, column: tie.column, depth: depth + 1 });
      else if (tie.column + 1 < columns.length) ties.push({ ...place, column: tie.column + 1, depth: PRESENCE });
    }
  }
  return rows;
}

/** Sorts as `radixSort` does, in one go. It gives undefined unless the bits in which the keys differ fit one digit. */
export function sortPacked(keys: readonly Column[], rows: Int32Array): Int32Array | undefined {
  if (keys.some(({ layout, nulls, type }) => layout !== 'fixed' || nulls?.includes(1) || isFloating(type)))
    return undefined;
  const packed = new Int32Array(rows.length);
  let room = DIGIT_BITS;
  for (const { type, words } of keys as FixedColumn[]) {
    const digits = Room.holding(packed);
    room -= callKernel('appendVaryingBits', digits, gatherWords(words, strideOf(type), rows, 0), strideOf(type), room);
    if (room < 0) return undefined;
    packed.set(digits.words());
  }
  sortByDigit(rows, packed);
  return rows;
}

function continues(column: Column, depth: number, digit: number): boolean {
  if (depth === PRESENCE) return digit === 1;
  return column.layout === 'bytes' ? (digit & 7) > DIGIT_BYTES : depth + 1 < strideOf(column.type);
}

function readPresence(nulls: Uint8Array, rows: Int32Array, digits: Int32Array): void {
  for (let i = 0; i < rows.length; i++) digits[i] = 1 - nulls[rows[i]];
}

function readWord({ type, words }: FixedColumn, depth: number, rows: Int32Array, digits: Int32Array): void {
  const stride = strideOf(type);
  const word = stride - 1 - depth;
  // Only the highest word has a sign. A negative float grows as its other bits shrink.
  const bias = depth === 0 ? 0 : 1 << 31;
  const negate = isFloating(type) ? 0x7fffffff | bias : 0;
  readDigits(words, stride, word, bias, negate, rows, digits);
}

function readDigits(
  words: Int32Array,
  stride: number,
  word: number,
  bias: number,
  negate: number,
  rows: Int32Array,
  digits: Int32Array,
): void {
  for (let i = 0; i < rows.length; i++) {
    const at = Math.imul(rows[i], stride);
    digits[i] = words[at | word] ^ bias ^ ((words[at | (stride - 1)] >> 31) & negate);
  }
}

/** A digit of text is three bytes, padded with zeros, and then how many are left, so the shorter value comes first. */
function readBytes({ bytes, offsets }: BytesColumn, depth: number, rows: Int32Array, digits: Int32Array): void {
  for (let i = 0; i < rows.length; i++) {
    const at = offsets[rows[i]] + depth * DIGIT_BYTES;
    const left = Math.min(offsets[rows[i] + 1] - at, DIGIT_BYTES + 1);
    const high = (left > 0 ? bytes[at] << 19 : 0) | (left > 1 ? bytes[at + 1] << 11 : 0);
    digits[i] = high | (left > 2 ? bytes[at + 2] << 3 : 0) | left;
  }
}

function sortByDigit(rows: Int32Array, digits: Int32Array): void {
  const [sortedRows, sortedDigits] = [rows, digits].map(Room.holding);
  callKernel('sortByDigit', sortedRows, sortedDigits, Room.forWords(4 * rows.length));
  rows.set(sortedRows.words());
  digits.set(sortedDigits.words());
}

/** Sorts each short run of equal digits by the whole key, and gives the start and end of each long one. */
function settleSmallTies(rows: Int32Array, digits: Int32Array, compare: Comparator): number[] {
  const bounds: number[] = [];
  for (let start = 0, end = 1; start < rows.length; start = end++) {
    while (end < rows.length && digits[end] === digits[start]) end++;
    if (end - start > FEW_ROWS) bounds.push(start, end);
    else if (end - start > 1) insertionSort(rows, start, end, compare);
  }
  return bounds;
}

function insertionSort(rows: Int32Array, start: number, end: number, compare: Comparator): void {
  for (let i = start + 1; i < end; i++) {
    const row = rows[i];
    let to = i;
    for (; to > start && compare(rows[to - 1], row) > 0; to--) rows[to] = rows[to - 1];
    rows[to] = row;
  }
}
