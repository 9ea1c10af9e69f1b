import fc from 'fast-check';
import { expect, it } from 'vitest';
import { fixedColumn, strideOf } from '../../../lib/columns/column.ts';
import { valueAt } from '../../../lib/columns/values.ts';
import { parseScalar } from '../../../lib/core/parse-scalar.ts';
import { parseType } from '../../../lib/core/type-syntax.ts';
import { plainParser } from '../../../lib/files/text/plain-parsers.ts';

const NUMBERS = /^-?\d{0,21}(\.\d{0,4})?$/;
const DATES = /^[0-29]\d[09]\d-[01][0-4]-[0-3]\d$/;

it.each([
  ['TINYINT', /^-?\d{1,3}\.?$/],
  ['INT', /^-?(\d{1,10}|214748364\d)$/],
  ['BIGINT', NUMBERS],
  ['DECIMAL(5,2)', /^-?\d{0,4}(\.\d{0,3})?$/],
  ['DECIMAL(18,3)', NUMBERS],
  ['DECIMAL(38,10)', NUMBERS],
  ['DATE', DATES],
  ['TIMESTAMP(6)', /^[0-29]\d[09]\d-0[1-4]-[0-3]\d[T ][0-2]\d:\d\d:[0-6]\d(\.\d{1,7})?$/],
])('a plain %s is what the general parser makes of it', (name, spelling) => {
  const type = parseType(name);
  const parse = plainParser(type);
  const words = new Int32Array(strideOf(type));
  let taken = 0;
  for (const text of fc.sample(fc.stringMatching(spelling), { seed: 1, numRuns: 1500 })) {
    if (!parse(Buffer.from(text), 0, text.length, words, 0)) continue;
    expect(valueAt(fixedColumn(type, words), 0), text).toEqual(parseScalar(text, type));
    taken++;
  }
  expect(taken).toBeGreaterThan(200);
});
