import fc from 'fast-check';
import { expect, test } from 'vitest';
import { slice } from '../../lib/columns/slice.ts';
import { selectRows } from '../../lib/columns/take.ts';
import { fromValues, toValues } from '../../lib/columns/values.ts';
import { range } from '../../lib/core/collections.ts';
import { parseType } from '../../lib/core/type-syntax.ts';

const LENGTH = 6000;
const VALUES = {
  INT: (row) => row,
  'DECIMAL(30,0)': (row) => BigInt(-row) << 70n,
  STRING: (row) => 'é'.repeat(row % 5) + row,
  'ARRAY<INT>': (row) => range(row % 3),
};

test.each(Object.entries(VALUES))('a filter that drops few rows keeps the others of %s', (type, valueFor) => {
  const values = range(LENGTH + 3).map((row) => (row % 7 === 0 ? null : valueFor(row)));
  const column = slice(fromValues(parseType(type), values), 3, values.length);
  const check = (dropped) => {
    const rows = range(LENGTH).filter((row) => !dropped.includes(row));
    const { columns } = selectRows({ length: LENGTH, columns: [column] }, Int32Array.from(rows));
    expect(toValues(columns[0])).toEqual(rows.map((row) => values[row + 3]));
  };
  fc.assert(fc.property(fc.array(fc.nat(LENGTH - 1), { maxLength: 20, size: 'max' }), check), { seed: 1, numRuns: 15 });
});
