import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { toValues } from '../../lib/columns/values.ts';
import { scaleOf } from '../../lib/core/types.ts';
import { evaluate } from '../../lib/expr/index.ts';
import { columnOf, constant, NO_COLUMNS, Sample } from './harness.ts';

test.each([
  ['1 + 2 * 3 - 4', '3', 'INT'],
  ['7 / 2', '3.5', 'DOUBLE'],
  ['-7 DIV 2', '-3', 'INT'],
  ['7.5 // 2', '3', 'DECIMAL(1, 0)'],
  ['-7 % 3', '-1', 'INT'],
  ['7.5 % -2', '1.5', 'DECIMAL(2, 1)'],
  ['0.1 + 0.2', '0.3', 'DECIMAL(2, 1)'],
  ['1.50 * 2', '3.00', 'DECIMAL(5, 2)'],
  ['2.0 / 3', '0.666667', 'DECIMAL(7, 6)'],
  ['-2.0 / 3', '-0.666667', 'DECIMAL(7, 6)'],
  ['9007199254740993 + 2', '9007199254740995', 'BIGINT'],
  ['-9223372036854775808', '-9223372036854775808', 'BIGINT'],
  ['1e0 + 1', '2', 'DOUBLE'],
  ['1.5::FLOAT * 1.1', '1.6500001', 'FLOAT'],
  ["'Infinity'::DOUBLE + 1", 'Infinity', 'DOUBLE'],
  ['-(0e0)', '-0.0', 'DOUBLE'],
  ["'2' * 3", '6', 'INT'],
  ['NULL + 1', null, 'INT'],
  ['NULL % 0', null, 'INT'],
])('%s is %s, a %s', (text, value, type) => {
  expect([constant(text), NO_COLUMNS.type(text)]).toEqual([value, type]);
});

test.each([
  ['2147483647 + 1', '2147483647 + 1 overflows INT; CAST an operand to a wider type'],
  ['9223372036854775807 * 2', 'overflows BIGINT'],
  ['(-9223372036854775808) DIV -1', 'overflows BIGINT'],
  ['-(-2147483647 - 1)', 'negating -2147483648 overflows INT'],
  ['100::TINYINT + 100::TINYINT', 'overflows TINYINT'],
  [`${'9'.repeat(38)} + 1`, 'overflows DECIMAL(38, 0)'],
  ['1e308 * 10', 'overflows DOUBLE'],
  ['1 / 0', '1 / 0 is a division by zero'],
  ['1.5 / 0.0', '1.5 / 0.0 is a division by zero'],
  ['1 % 0', 'division by zero'],
  ['0e0 / 0', 'division by zero'],
  ['0.1::DECIMAL(38,20) * 0.1::DECIMAL(38,20)', 'over 38 digits after the point'],
  ['TRUE + 1', '+ does not apply to BOOLEAN and INT'],
  ["'a' + 1", '"a" is not a valid INT'],
])('%s is refused', (text, message) => {
  expect(() => NO_COLUMNS.value(text)).toThrow(message);
});

test('an error names the innermost expression, its values and its row', () => {
  const sample = columnOf('INT', 1, 2 ** 31 - 1);
  const message = 'in "x * 2": 2147483647 * 2 overflows INT; CAST an operand to a wider type';
  expect(() => sample.run('abs(x * 2) + 1')).toThrow(expect.objectContaining({ kind: 'invalid', row: 1, message }));
});

test('adding text suggests ||', () => {
  expect(() => columnOf('STRING').value('x + x')).toThrow('use || to join text');
});

describe('rows that do not reach an operation', () => {
  const sample = columnOf('INT', 0, 5, null);
  test.each([
    ['CASE WHEN x = 0 THEN -1 ELSE 10 % x END', ['-1', '0', null]],
    ['CASE WHEN x = 0 THEN 1 WHEN 10 / x > 1 THEN 2 END', ['1', '2', null]],
    ['CASE WHEN x > 9 THEN 1 % 0 ELSE x END', ['0', '5', null]],
    ['if(x <> 0, 10 DIV x, 0)', ['0', '2', '0']],
    ['x <> 0 AND 10 / x > 1', ['false', 'true', null]],
    ['x = 0 OR 10 / x > 9', ['true', 'false', null]],
    ['coalesce(x, 10 DIV x, 7)', ['0', '5', '7']],
    ['10 DIV nullif(x, 0)', [null, '2', null]],
    ['CASE WHEN x > 0 THEN ln(x) > 1 END', [null, 'true', null]],
  ])('raise nothing in %s', (text, values) => {
    expect(sample.run(text)).toEqual(values);
  });

  test('raise nothing in a filter', () => {
    expect(sample.where('x <> 0 AND 10 / x > 1')).toEqual([1]);
  });

  test('leave the others to raise', () => {
    expect(() => sample.run('CASE WHEN x < 9 THEN 1 % x END')).toThrow('division by zero');
  });
});

test('a batch of one row or of none works like any other', () => {
  expect(columnOf('INT', 4).run('CASE WHEN x > 9 THEN 0 ELSE x + 1 END')).toEqual(['5']);
  expect(columnOf('INT', 4).run('coalesce(x + 1, 0)')).toEqual(['5']);
  expect(columnOf('INT').run("CASE WHEN x > 9 THEN 'a' ELSE 1 - x || 'b' END")).toEqual([]);
});

test('decimals agree with BigInt on both sides of 2^31 and 2^53', () => {
  const units = fc
    .tuple(
      fc.constantFrom(0n, 10n ** 4n, 94906266n, 2n ** 22n, 2n ** 31n, 2n ** 32n, 2n ** 53n, 10n ** 17n),
      fc.bigInt(-3n, 3n),
      fc.constantFrom(1n, -1n),
    )
    .map(([base, offset, sign]) => sign * base + offset);
  const pairs = fc.array(fc.tuple(units, units.filter(Boolean)), { minLength: 1, maxLength: 3 });
  const magnitude = (value: bigint): bigint => (value < 0n ? -value : value);
  const property = fc.property(pairs, (rows) => {
    const sample = new Sample('a DECIMAL(18,2), b DECIMAL(18,3)', rows);
    const stored = (text: string) => toValues(evaluate(sample.value(text), sample.batch)) as bigint[];
    expect(stored('a + b')).toEqual(rows.map(([a, b]) => a * 10n + b));
    expect(stored('a - b')).toEqual(rows.map(([a, b]) => a * 10n - b));
    expect(stored('a * b')).toEqual(rows.map(([a, b]) => a * b));
    expect(stored('a % b')).toEqual(rows.map(([a, b]) => (a * 10n) % b));
    expect(stored('a DIV b')).toEqual(rows.map(([a, b]) => (a * 10n) / b));
    const factor = 10n ** BigInt(scaleOf(sample.value('a / b').type) + 1);
    stored('a / b').forEach((quotient, row) => {
      const [a, b] = rows[row];
      expect(2n * magnitude(quotient * b - a * factor)).toBeLessThanOrEqual(magnitude(b));
    });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([0n, 1n, 2n ** 30n - 1n, 2n ** 30n, 2n ** 31n - 1n, 2n ** 31n, 2n ** 32n, 2n ** 64n])(
  'sums with a constant and wide products are exact around %s',
  (size) => {
    const values = [size, -size, -1n - size, null];
    const expected = (compute) => values.map((x) => (x === null ? null : String(compute(x))));
    const wide = columnOf('DECIMAL(25,0)', ...values);
    expect(wide.run('x * 1073741823::BIGINT')).toEqual(expected((x) => x * 1073741823n));
    if (size >= 2n ** 63n) return;
    const narrow = columnOf('BIGINT', ...values);
    expect(narrow.run('1073741823 - x')).toEqual(expected((x) => 1073741823n - x));
    expect(narrow.run('x - 1073741823')).toEqual(expected((x) => x - 1073741823n));
    expect(narrow.run('x + 1073741824')).toEqual(expected((x) => x + 1073741824n));
  },
);

test.each([0n, 95n, 2n ** 15n - 1n, 2n ** 15n])('products with the rate %s are exact', (rate) => {
  const values = [0n, 1n, 65_535n, 65_536n, 1_234_567_891n, 2n ** 31n - 1n];
  for (const type of ['BIGINT', 'DECIMAL(25,0)']) {
    expect(columnOf(type, ...values).run(`x * ${rate}::BIGINT`)).toEqual(values.map((x) => String(x * rate)));
  }
});
