import { addressOf, Bytes, isNull, viewAs, Words } from '../memory';

/** An integer of any stride, where it fits 64 bits. */
export function integerAt(words: Words, stride: i32, row: i32): i64 {
  return stride === 1 ? i64(words[row]) : load<i64>(addressOf(words) + 4 * stride * row);
}

/** Whether `integerAt` gave the whole of a value. */
export function fitsLong(words: Words, stride: i32, row: i32, value: i64): bool {
  return stride < 4 || viewAs<i64>(words)[2 * row + 1] === value >> 63;
}

export function setInteger(words: Words, stride: i32, row: i32, value: i64): void {
  if (stride === 1) words[row] = i32(value);
  else if (stride === 2) viewAs<i64>(words)[row] = value;
  else viewAs<v128>(words)[row] = i64x2(value, value >> 63);
}

/** Finds the least and the greatest of some integers. It gives up, and returns false, at one that needs over 64 bits. */
export function findExtremes(words: Words, stride: i32, nulls: Bytes, extremes: Words): bool {
  let least = i64.MAX_VALUE;
  let greatest = i64.MIN_VALUE;
  const rowCount = words.length / stride;
  let row = 0;
  if (nulls.length === 0 && stride < 4) {
    // Comparisons within a group of four need not wait for those of the group before.
    for (; row + 4 <= rowCount; row += 4) {
      const a = integerAt(words, stride, row);
      const b = integerAt(words, stride, row + 1);
      const c = integerAt(words, stride, row + 2);
      const d = integerAt(words, stride, row + 3);
      least = min(least, min(min(a, b), min(c, d)));
      greatest = max(greatest, max(max(a, b), max(c, d)));
    }
  }
  for (; row < rowCount; row++) {
    if (isNull(nulls, row)) continue;
    const value = integerAt(words, stride, row);
    if (!fitsLong(words, stride, row, value)) return false;
    least = min(least, value);
    greatest = max(greatest, value);
  }
  setInteger(extremes, stride, 0, least);
  setInteger(extremes, stride, 1, greatest);
  return true;
}
