import { addressOf, Bytes, isNull, Longs, viewAs, Words } from '../memory';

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
  for (let row = 0, end = words.length / stride; row < end; row++) {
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

/**
 * Gives a key of one or two integers as one number for each row, in the key's order. It returns false where one of two
 * needs more than a word. A key of one integer has a `second` of no rows.
 */
export function makeOrdinals(first: Words, firstStride: i32, second: Words, secondStride: i32, ordinals: Longs): bool {
  const isPair = second.length !== 0;
  let misfits: i64 = 0;
  for (let row = 0, end = ordinals.length; row < end; row++) {
    let ordinal = integerAt(first, firstStride, row);
    if (isPair) {
      const minor = integerAt(second, secondStride, row);
      misfits |= (ordinal ^ i64(i32(ordinal))) | (minor ^ i64(i32(minor)));
      ordinal = (ordinal << 32) + (minor - i32.MIN_VALUE);
    }
    ordinals[row] = ordinal;
  }
  return misfits === 0;
}

export function ascendsStrictly(ordinals: Longs): bool {
  for (let row = 1, end = ordinals.length; row < end; row++) if (ordinals[row] <= ordinals[row - 1]) return false;
  return true;
}

/**
 * Finds keys among ordinals that ascend strictly, and gives each the matching one of `rows`, or -1. It returns false at
 * a key that is less than the one before.
 */
export function mergeOrdinals(ordinals: Longs, rows: Words, keys: Longs, found: Words): bool {
  const count = ordinals.length;
  for (let i = 0, place = 0, previous = i64.MIN_VALUE, end = keys.length; i < end; i++) {
    const key = keys[i];
    if (key < previous) return false;
    previous = key;
    while (place < count && ordinals[place] < key) place++;
    found[i] = place < count && ordinals[place] === key ? rows[place] : -1;
  }
  return true;
}
