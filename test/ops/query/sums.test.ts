/** Sums and products on both sides of where 64 bits end, against BigInt. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toValues } from '../../../lib/columns/values.ts';
import { range } from '../../../lib/core/collections.ts';
import { parseFields, parseType } from '../../../lib/core/type-syntax.ts';
import { BIGINT } from '../../../lib/core/types.ts';
import { columnExpr, evaluate, literalExpr } from '../../../lib/expr/index.ts';
import { arithmetic } from '../../../lib/expr/operators.ts';
import { aggregateBatch } from '../../../lib/ops/query/measures.ts';
import { batchOf, seeded } from '../../support/arbitraries.ts';

const FIELDS = parseFields('k INT, price DECIMAL(20,2), rate DECIMAL(15,3)');
const [, PRICE, RATE] = FIELDS.map(({ type }, position) => columnExpr(position, type));
const NET = arithmetic('*', PRICE, arithmetic('-', literalExpr(1n, parseType('DECIMAL(1,0)')), RATE));
const ROWS = 1100;

const near = (bits: number[]) =>
  fc.constantFrom(...bits).chain((size) => {
    const edge = 2n ** BigInt(size);
    return fc.array(fc.constantFrom(edge, edge - 1n, -edge, -edge - 1n, 0n, 7n), { minLength: 1, maxLength: 3 });
  });

test('products and their sums are exact, whether or not they fit 64 bits', () => {
  const gap = fc.option(fc.nat(ROWS - 1), { freq: 2 });
  const property = fc.property(
    near([8, 31, 40, 50, 52, 62, 63, 64]),
    near([3, 11, 22, 31]),
    gap,
    (prices, rates, empty) => {
      const rows = range(ROWS).map((row) => [
        row % 2,
        row === empty ? null : prices[row % prices.length],
        rates[(row >> 2) % rates.length],
      ]);
      const nets = rows.map(([, price, rate]) => (price === null ? null : price * (1000n - rate)));
      const batch = batchOf(FIELDS, rows);
      expect(toValues(evaluate(NET, batch))).toEqual(nets);

      const { columns } = aggregateBatch(batch, 1, [
        { fn: 'sum', type: parseType('DECIMAL(38,5)'), value: NET },
        { fn: 'sum', type: parseType('DECIMAL(38,3)'), value: RATE },
        { fn: 'count', type: BIGINT, columns: [1, 2] },
      ]);
      const totals = (values) =>
        [0, 1].map((key) => values.reduce((sum, n, row) => (row % 2 === key ? sum + (n ?? 0n) : sum), 0n));
      const expected = [nets, rows.map(([, , rate]) => rate), nets.map((net) => BigInt(net !== null))].map(totals);
      expect(columns.slice(1).map(toValues)).toEqual(expected);
    },
  );
  fc.assert(property, seeded(200));
});

test.each([1, 3, 16, 17])('each of %i groups gets its own rows, whatever the number of rows', (groupCount) => {
  for (const rowCount of [1, 3, 4, 511, 514, 1027]) {
    const rows = range(rowCount).map((row) => [row % groupCount, BigInt(row * row - 900), 1n]);
    const { columns } = aggregateBatch(batchOf(FIELDS, rows), 1, [
      { fn: 'sum', type: parseType('DECIMAL(38,2)'), value: PRICE },
      { fn: 'sum', type: parseType('DECIMAL(38,3)'), value: RATE },
    ]);
    const totals = (column: number) =>
      range(Math.min(groupCount, rowCount)).map((key) =>
        rows.reduce((sum, row) => (row[0] === key ? sum + row[column] : sum), 0n),
      );
    expect(columns.slice(1).map(toValues)).toEqual([totals(1), totals(2)]);
  }
});

test('a product that overflows its own type fails, although its sum would fit', () => {
  const fields = parseFields('n INT');
  const square = arithmetic('*', columnExpr(0, fields[0].type), columnExpr(0, fields[0].type));
  const sumOf = (n: number) =>
    aggregateBatch(batchOf(fields, [[1], [n]]), 0, [{ fn: 'sum', type: parseType('DECIMAL(38,0)'), value: square }]);
  expect(toValues(sumOf(46_340).columns[0])).toEqual([46_340n ** 2n + 1n]);
  expect(() => sumOf(46_341)).toThrow('46341 * 46341 overflows INT');
});
