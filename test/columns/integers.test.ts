/** The kernels that have a path of their own for small integers, on both sides of where that path ends. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { extremesOf } from '../../lib/columns/bounds.ts';
import { KeyIndex } from '../../lib/columns/key-index.ts';
import { findSorted, keysAscend } from '../../lib/columns/locate.ts';
import { sortByKey } from '../../lib/columns/sort.ts';
import { toValues } from '../../lib/columns/values.ts';
import { range } from '../../lib/core/collections.ts';
import { parseFields } from '../../lib/core/type-syntax.ts';
import { SortedIndex } from '../../lib/ops/join/kernel/sorted-index.ts';
import { batchOf, seeded } from '../support/arbitraries.ts';
import { compareRows, compareValues } from './order.ts';

const BITS = { INT: 32, BIGINT: 64, 'DECIMAL(38,0)': 120 };
const EDGES = [0, 0, 0, 0, 20, 30, 31, 32, 53, 63, 64, 96].flatMap((bits) =>
  bits === 0 ? [0n, 8n, 8n] : [2n ** BigInt(bits), -(2n ** BigInt(bits))],
);

const column = fc
  .tuple(
    fc.constantFrom(...(Object.keys(BITS) as (keyof typeof BITS)[])),
    fc.array(fc.constantFrom(...EDGES), { minLength: 1, maxLength: 2 }),
  )
  .map(([type, edges]) => ({
    type,
    value: fc
      .tuple(fc.constantFrom(...edges), fc.bigInt(-3n, 3n))
      .map(([edge, step]) => BigInt.asIntN(BITS[type], edge + step))
      .map((value) => (type === 'INT' ? Number(value) : value)),
  }));

const keys = fc.array(column, { minLength: 1, maxLength: 2 }).chain((columns) => {
  const rows = fc.array(fc.tuple(...columns.map(({ value }) => value)), { minLength: 1, maxLength: 40, size: 'max' });
  const fields = parseFields(columns.map(({ type }, i) => `c${i} ${type}`).join());
  return fc.record({ fields: fc.constant(fields), rows, others: rows });
});

test('extremes and order are those of the values', () => {
  const property = fc.property(keys, ({ fields, rows }) => {
    const batch = batchOf(fields, rows);
    const values = rows.map(([value]) => value).sort(compareValues);
    expect(toValues(extremesOf(batch.columns[0]))).toEqual([values[0], values.at(-1)]);
    expect([...sortByKey(batch)]).toEqual(range(rows.length).sort((a, b) => compareRows(rows[a], rows[b])));
  });
  fc.assert(property, seeded(600));
});

test('sorted keys of any size are located as their values are', () => {
  const property = fc.property(keys, ({ fields, rows, others }) => {
    const sorted = rows.toSorted(compareRows);
    const stored = sorted.filter((row, i) => i === 0 || compareRows(sorted[i - 1], row) < 0);
    const sought = others.toSorted(compareRows);
    const expected = sought.map((key) => {
      const before = stored.filter((row) => compareRows(row, key) < 0).length;
      return stored.some((row) => compareRows(row, key) === 0) ? before : ~before;
    });
    expect([...findSorted(batchOf(fields, sought), batchOf(fields, stored))]).toEqual(expected);
  });
  fc.assert(property, seeded(400));
});

test.each(['INT', 'BIGINT'])('one repeated or lower %s key anywhere ends an ascent', (type) => {
  const fields = parseFields(`a ${type}, b ${type}`);
  const keyOf = (n: number) => [Math.floor(n / 3), (n + 300) % 3].map((part) => (type === 'INT' ? part : BigInt(part)));
  const rows = range(100).map((row) => keyOf(row - 50));
  expect(keysAscend(batchOf(fields, rows))).toBe(true);
  for (const [row, back] of range(99).flatMap((row) => [
    [row + 1, 1],
    [row + 1, 2],
  ])) {
    const broken = batchOf(fields, rows.with(row, keyOf(row - 50 - back)));
    expect(keysAscend(broken)).toBe(false);
    const found = new KeyIndex(batchOf(fields, rows).columns, 100).find(broken.columns, 100);
    expect([...found]).toEqual(range(100).with(row, Math.max(row - back, -1)));
  }
});

test('both indexes find the first equal row, whether or not the rows come sorted', () => {
  const property = fc.property(keys, fc.boolean(), fc.boolean(), ({ fields, ...sides }, ...sorted) => {
    const [rows, others] = [sides.rows, sides.others].map((each, i) => (sorted[i] ? each.toSorted(compareRows) : each));
    const indexed = batchOf(fields, rows);
    const expected = others.map((other) => rows.findIndex((row) => compareRows(row, other) === 0));
    for (const index of [new SortedIndex(indexed), new KeyIndex(indexed.columns, indexed.length)]) {
      expect([...index.find(batchOf(fields, others).columns, others.length)]).toEqual(expected);
    }
  });
  fc.assert(property, seeded(600));
});

test('a key is located at its row, or before the first greater one', () => {
  const numbers = (maxLength: number) => fc.array(fc.nat(300), { maxLength, size: 'max' });
  const property = fc.property(numbers(20), numbers(200), (wanted, stored) => {
    const [keys, rows] = [wanted, [...new Set(stored)]].map((each) => each.toSorted((a, b) => a - b));
    const [left, right] = [keys, rows].map((each) =>
      batchOf(
        parseFields('n INT'),
        each.map((n) => [n]),
      ),
    );
    const expected = keys.map((key) =>
      rows.includes(key) ? rows.indexOf(key) : ~rows.filter((row) => row < key).length,
    );
    expect([...findSorted(left, right)]).toEqual(expected);
  });
  fc.assert(property, seeded(200));
});
