import { Bytes, viewAs, Words } from '../memory';

/** Kernels that list rows. Those that choose rows fill `kept` and return their number, and do not branch, since the rows follow no pattern. */

export function countUp(rows: Words): void {
  for (let row = 0, end = rows.length; row < end; row++) rows[row] = row;
}

/** The rows whose flag is `value`, or those whose flag differs from it. A flag takes a byte or a word. */
export function selectFlags(flags: Words, flagSize: i32, value: i32, differs: bool, kept: Words): i32 {
  return flagSize === 1 ? selectRows(viewAs<u8>(flags), value, differs, kept) : selectRows(flags, value, differs, kept);
}

function selectRows<T>(flags: StaticArray<T>, value: i32, differs: bool, kept: Words): i32 {
  let count = 0;
  for (let row = 0, end = flags.length; row < end; row++) {
    kept[count] = row;
    count += i32(i32(flags[row]) === value) ^ i32(differs);
  }
  return count;
}

/**
 * Those of some rows that are not NULL, and whose order against the one value of `literal` is among `outcomes`: bit 0 for
 * less, 1 for equal and 2 for greater. The integers take one or two words.
 */
export function filterIntegers(
  words: Words,
  nulls: Bytes,
  literal: Words,
  outcomes: i32,
  rows: Words,
  kept: Words,
): i32 {
  const count =
    literal.length === 1
      ? keepOutcomes(words, literal[0], outcomes, rows, kept)
      : keepOutcomes(viewAs<i64>(words), viewAs<i64>(literal)[0], outcomes, rows, kept);
  return nulls.length === 0 ? count : dropNulls(nulls, kept, count);
}

function keepOutcomes<T>(values: StaticArray<T>, literal: T, outcomes: i32, rows: Words, kept: Words): i32 {
  let count = 0;
  for (let i = 0, end = rows.length; i < end; i++) {
    const row = rows[i];
    const value = values[row];
    kept[count] = row;
    count += (outcomes >> (i32(value >= literal) + i32(value > literal))) & 1;
  }
  return count;
}

function dropNulls(nulls: Bytes, rows: Words, length: i32): i32 {
  let count = 0;
  for (let i = 0; i < length; i++) {
    const row = rows[i];
    rows[count] = row;
    count += i32(nulls[row] === 0);
  }
  return count;
}
