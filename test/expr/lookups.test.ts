import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RunningBounds } from '../../lib/columns/bounds.ts';
import { sliceBatch } from '../../lib/columns/slice.ts';
import { range } from '../../lib/core/collections.ts';
import { type Expr, mayMatch } from '../../lib/expr/index.ts';
import { fill, orNull } from './generators.ts';
import { Sample } from './harness.ts';

const SCHEMA = 'a INT, b BIGINT, s STRING, c CHAR(2), f DOUBLE';
const nodesOf = (expr: Expr): number => ('args' in expr ? expr.args.reduce((n, arg) => n + nodesOf(arg), 1) : 1);
const repeat = (count, text, between = ' OR ') => range(count).map(text).join(between);

/** Whether statistics keep the part that has just these rows. */
function keeps(part: Sample, text: string): boolean {
  return mayMatch(part.condition(text), 1, (position) => {
    const column = part.batch.columns[position];
    const running = new RunningBounds().add(column);
    const extremes = running.storable();
    if (!extremes) return undefined;
    const [min, max] = [0, 1].map((row) => sliceBatch({ length: 2, columns: [extremes] }, row, row + 1).columns[0]);
    return { min, max, nullCounts: [running.nullCount], rowCounts: [column.length] };
  })[0];
}

test.each([
  ['pairs', repeat(1000, (i) => `(a = ${i} AND b = ${i})`)],
  ['rows in a list', `(a, s, b) IN (${repeat(1000, (i) => `(${i}, 'k${i}', ${i})`, ', ')})`],
  ['pairs in either order', repeat(1000, (i) => (i % 2 ? `a = ${i} AND b = 1` : `${i} = b AND a = 2`))],
  ['two columns in turn', repeat(1000, (i) => `${i % 2 ? 'a' : 'b'} = ${i}`)],
  ['pairs with NULL', repeat(1000, (i) => `a = ${i} AND ${['b = NULL', 'b IS NULL', `b = ${i}`][i % 3]}`)],
  ['computed values', repeat(1000, (i) => `lower(s) = 'k${i}' AND a + 1 = ${i}`)],
])('1,000 %s become a few look-ups', (_, text) => {
  expect(nodesOf(new Sample(SCHEMA, []).condition(text))).toBeLessThan(30);
});

test('a look-up is TRUE, FALSE or NULL where its alternatives are, and prunes as they do', () => {
  const small = fc.integer({ min: 0, max: 3 });
  const row = fc.tuple(
    orNull(small),
    orNull(small.map(BigInt)),
    orNull(fc.constantFrom('x', 'y', 'x ')),
    orNull(fc.constantFrom('x', 'y')),
    orNull(fc.constantFrom(0, -0, 1, Number.NaN)),
  );
  const literals = {
    n: fc.constantFrom('0', '1', '2', '3', '0', '1', '2', '3', '1.5', '99999999999', 'NULL'),
    s: fc.constantFrom("'x'", "'y'", "'x '"),
    f: fc.constantFrom('0', '1', "'NaN'::DOUBLE"),
  };
  const shapes = [
    ['a = $n AND b = $n', 'b = $n AND a = $n', 'a = $n AND b IS NULL'],
    ['a = $n AND s = $s AND b = $n'],
    ['c = $s AND f = $f'],
    ['a = $n AND a = $n'],
    ['a + 1 = $n AND lower(s) = $s AND b * 2 = $n'],
    ['a = $n AND s = $s AND b > 1', 'b = $n'],
  ];
  const lists = shapes.map((forms) =>
    fc.array(
      fill(forms, (name) => literals[name]),
      { minLength: 10, maxLength: 24 },
    ),
  );
  let dropped = 0;
  const property = fc.property(fc.array(row, { minLength: 1, maxLength: 9 }), fc.oneof(...lists), (rows, list) => {
    const sample = new Sample(SCHEMA, rows);
    const text = list.join(' OR ');
    const each = list.map((alternative) => sample.run(alternative));
    const expected = rows.map((_, i) => ['true', null, 'false'].find((truth) => each.some((own) => own[i] === truth)));
    expect(sample.run(text)).toEqual(expected);
    const part = new Sample(SCHEMA, rows.slice(0, 2));
    expect(keeps(part, text)).toBe(list.some((alternative) => keeps(part, alternative)));
    expect(keeps(part, `NOT (${text})`)).toBe(list.every((alternative) => keeps(part, `NOT (${alternative})`)));
    dropped += Number(!keeps(part, text));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect(dropped).toBeGreaterThan(20);
});

test('earlier conditions still guard one that can fail', () => {
  const sample = new Sample('a INT, b INT, s STRING', [
    [1, 1, '1'],
    [1, 2, 'text'],
  ]);
  expect(sample.where(repeat(10, (i) => `a = ${i} AND b = ${i} AND s::INT = ${i}`))).toEqual([0]);
  expect(sample.where("a = 5 OR s = 'text' OR s::INT = 1 OR a = 6 OR s::INT = 2")).toEqual([0, 1]);
  expect(sample.where('CASE WHEN b = 1 THEN s::INT = 7 OR a = 3 OR s::INT = 1 END')).toEqual([0]);
});
