import { addressOf, Bytes, isNull, Longs, viewAs, Words } from '../memory';

/** Adds a digit to each row's code: its index in a dictionary plus one, which is 0 for NULL. */
export function appendIndexes(codes: Words, indexes: Words, radix: i32): void {
  const factor = i32x4.splat(radix);
  for (let at = 0, end = 4 * codes.length; at < end; at += 16) {
    const digits = i32x4.add(v128.load(addressOf(indexes) + at), i32x4.splat(1));
    v128.store(addressOf(codes) + at, i32x4.add(i32x4.mul(v128.load(addressOf(codes) + at), factor), digits));
  }
}

/** Replaces each row's code with its group, and returns the number of groups. `slots` has a word for each code. */
export function numberCodes(codes: Words, slots: Words, firstRows: Words): i32 {
  memory.fill(addressOf(slots), 0xff, 4 * slots.length);
  let count = 0;
  for (let row = 0, end = codes.length; row < end; row++) {
    const code = codes[row];
    if (slots[code] < 0) {
      firstRows[count] = row;
      slots[code] = count++;
    }
    codes[row] = slots[code];
  }
  return count;
}

/** Counts each group's rows that are not NULL. */
export function countGroups(groups: Words, nulls: Bytes, counts: Words): void {
  memory.fill(addressOf(counts), 0, 4 * counts.length);
  for (let row = 0, end = groups.length; row < end; row++) counts[groups[row]] += i32(!isNull(nulls, row));
}

/** Adds up each word of a group's integers on its own, so that nothing overflows. Only the highest word has a sign. */
export function addWords(groups: Words, words: Words, stride: i32, nulls: Bytes, sums: StaticArray<f64>): void {
  const totals = changetype<Longs>(sums);
  const pairs = changetype<StaticArray<v128>>(sums);
  const lowAndSigned = i64x2(u32.MAX_VALUE, -1);
  memory.fill(addressOf(sums), 0, 8 * sums.length);
  for (let row = 0, end = groups.length; row < end; row++) {
    if (isNull(nulls, row)) continue;
    const group = groups[row];
    if (stride === 2) {
      pairs[group] = i64x2.add(pairs[group], v128.and(v128.load32x2_s(addressOf(words) + 8 * row), lowAndSigned));
    } else if (stride === 4) {
      const value = viewAs<v128>(words)[row];
      pairs[2 * group] = i64x2.add(pairs[2 * group], i64x2.extend_low_i32x4_u(value));
      pairs[2 * group + 1] = i64x2.add(pairs[2 * group + 1], v128.and(i64x2.extend_high_i32x4_s(value), lowAndSigned));
    } else totals[group] += words[row];
  }
  for (let i = 0; i < sums.length; i++) sums[i] = f64(totals[i]);
}
