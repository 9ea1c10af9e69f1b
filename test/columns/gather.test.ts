import { expect, test } from 'vitest';
import { patch } from '../../lib/columns/patch.ts';
import { slice } from '../../lib/columns/slice.ts';
import { take } from '../../lib/columns/take.ts';
import { fromValues, toValues } from '../../lib/columns/values.ts';
import { range } from '../../lib/core/collections.ts';
import { parseType } from '../../lib/core/type-syntax.ts';

const LENGTH = 2000;
const VALUES = {
  INT: (row) => -row,
  BIGINT: (row) => BigInt(-row) << 40n,
  'DECIMAL(30,0)': (row) => BigInt(-row) << 70n,
  STRING: (row) => 'é'.repeat(row % 150) + row,
};
const CASES = Object.keys(VALUES).flatMap((type) => [3, 3000].map((count) => [count, type] as const));

test.each(CASES)('%i rows are taken from a slice of %s, with gaps', (count, type) => {
  const values = range(LENGTH + 3).map((row) => (row % 7 === 0 ? null : VALUES[type](row)));
  const column = slice(fromValues(parseType(type), values), 3, values.length);
  const rows = range(count).map((i) => (i % 5 === 1 ? -1 : LENGTH - 1 - ((i * 811) % LENGTH)));
  expect(toValues(take(column, Int32Array.from(rows)))).toEqual(rows.map((row) => (row < 0 ? null : values[row + 3])));
});

test.each([10, 2 ** 20])('texts of %i bytes are patched', (size) => {
  const [old, given] = [[...'abcdefghi'], [...'XY']].map((letters) =>
    letters.map((letter, i) => letter.repeat(size + i)),
  );
  const [column, values] = [old, [null, ...given]].map((texts) => fromValues(parseType('STRING'), texts));
  const expected = old.with(0, null).with(4, given[0]).with(8, given[1]);
  const patched = toValues(patch(column, Int32Array.of(0, 4, 8), values));
  expect(patched.map((text, row) => text === expected[row])).toEqual(old.map(() => true));
});
