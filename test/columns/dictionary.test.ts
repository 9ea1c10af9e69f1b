import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeBlock, encodeBlock } from '../../lib/columns/block.ts';
import { cast } from '../../lib/columns/cast.ts';
import { batchBytes, columnBytes } from '../../lib/columns/column.ts';
import { concat } from '../../lib/columns/concat.ts';
import { canKeep, lookUp } from '../../lib/columns/dictionary.ts';
import { patch } from '../../lib/columns/patch.ts';
import { slice } from '../../lib/columns/slice.ts';
import { constant, selectRows, take } from '../../lib/columns/take.ts';
import { fromValues, toValues } from '../../lib/columns/values.ts';
import { range } from '../../lib/core/collections.ts';
import { BIGINT, notNull, STRING } from '../../lib/core/types.ts';
import { areIdentical } from '../../lib/files/parquet/identical.ts';
import { findGroups } from '../../lib/ops/query/groups.ts';

const WORDS = ['', 'a', 'é', 'AIR', 'DELIVER IN PERSON', 'x'.repeat(300)];

/** A column, which most often has a dictionary, and the values that it must give. */
const columns = fc
  .record({
    entries: fc.shuffledSubarray(WORDS, { minLength: 1 }),
    picks: fc.array(fc.integer({ min: -1, max: 20 }), { maxLength: 150, size: 'max' }),
    hasNulls: fc.boolean(),
  })
  .map(({ entries, picks, hasNulls }) => {
    const indexes = picks.map((pick) => (pick < 0 && hasNulls ? -1 : Math.abs(pick) % entries.length));
    return {
      column: lookUp(fromValues(STRING, entries), Int32Array.from(indexes)),
      values: indexes.map((index) => entries[index] ?? null),
    };
  });

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 300 });

function expectValues(column, values) {
  expect(columnBytes(column)).toBe(columnBytes(fromValues(STRING, values)));
  expect(toValues(column)).toEqual(values);
}

test('columns with different dictionaries, or none, are joined', () => {
  check(fc.array(columns, { minLength: 1, maxLength: 5 }), (parts) => {
    const joined = concat(parts.map(({ column }) => column));
    expect(canKeep(joined.dictionary?.entries ?? fromValues(STRING, ['']))).toBe(true);
    expectValues(
      joined,
      parts.flatMap(({ values }) => values),
    );
  });
});

test('rows are taken, filtered, sliced and patched', () => {
  check(columns, columns, fc.array(fc.integer({ min: -1, max: 150 }), { size: 'large' }), (own, other, picks) => {
    const { column, values } = own;
    const rows = picks.filter((row) => row < values.length);
    expectValues(
      take(column, Int32Array.from(rows)),
      rows.map((row) => values[row] ?? null),
    );
    const kept = range(values.length).filter((row) => row !== rows[0]);
    expectValues(
      selectRows({ length: values.length, columns: [column] }, Int32Array.from(kept)).columns[0],
      kept.map((row) => values[row]),
    );
    expectValues(slice(column, values.length >> 2, values.length), values.slice(values.length >> 2));
    const patched = range(values.length)
      .filter((row) => rows.includes(row))
      .slice(0, other.values.length);
    expectValues(
      patch(column, Int32Array.from(patched), slice(other.column, 0, patched.length)),
      values.map((value, row) => (patched.includes(row) ? other.values[patched.indexOf(row)] : value)),
    );
  });
});

test('a block keeps the values, and is never much smaller than they are', () => {
  check(columns, fc.nat(20), ({ column, values }, width) => {
    const numbers = range(width).map(() => constant(BIGINT, 1n, values.length));
    const batch = { length: values.length, columns: [column, ...numbers] };
    const block = encodeBlock(batch);
    expect(block.length * 1.5).toBeGreaterThanOrEqual(batchBytes(batch));
    expectValues(decodeBlock(block, [STRING, ...numbers.map(() => BIGINT)]).columns[0], values);
  });
});

test('rows are grouped and compared by their values', () => {
  check(columns, columns, (a, b) => {
    const length = Math.min(a.values.length, b.values.length);
    const keys = [a, b].map(({ column }) => slice(column, 0, length));
    const texts = range(length).map((row) => JSON.stringify([a.values[row], b.values[row]]));
    const distinct = [...new Set(texts)];
    expect([...findGroups(keys, length).groups]).toEqual(texts.map((text) => distinct.indexOf(text)));
    expect(areIdentical(keys[0], keys[1])).toBe(range(length).every((row) => a.values[row] === b.values[row]));
  });
});

test('long texts with a dictionary are compared with plain ones up to their last row', () => {
  const entries = ['a', 'b', 'c'].map((letter) => letter.repeat(4096));
  const indexes = Int32Array.from(range(1001), (row) => (row % 4) - 1);
  const column = lookUp(fromValues(STRING, entries), indexes);
  const values = Array.from(indexes, (index) => entries[index] ?? null);
  expect(areIdentical(column, fromValues(STRING, values))).toBe(true);
  for (const row of [0, 499, 500, 1000]) {
    expect(areIdentical(column, fromValues(STRING, values.with(row, 'd'.repeat(4096))))).toBe(false);
  }
});

test('the dictionary outlasts a cast, a join with a few plain rows, and a block', () => {
  const flags = concat([cast(constant(STRING, 'A', 100), notNull(STRING)), fromValues(STRING, ['B'])]);
  const [column] = decodeBlock(encodeBlock({ length: 101, columns: [flags] }), [STRING]).columns;
  expect(toValues(column.dictionary.entries)).toEqual(['A', 'B']);
});

test('a copy with other parts has no stale dictionary', () => {
  const copy = { ...constant(STRING, 'A', 4), nulls: Uint8Array.of(0, 1, 0, 0) };
  expect(toValues(take(copy, Int32Array.of(1, 0, 1, 0)))).toEqual([null, 'A', null, 'A']);
});

test("a file's dictionary that repeats an entry is not kept", () => {
  expect(canKeep(fromValues(STRING, ['a', 'b', 'a']))).toBe(false);
});
