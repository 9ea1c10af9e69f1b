import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { range } from '../../../lib/core/collections.ts';
import { LakeError } from '../../../lib/core/errors.ts';
import { Scanner } from '../../../lib/files/text/scanner.ts';
import { load, type Setup } from './load.ts';

const SCHEMA = 'n INT, big BIGINT NOT NULL, price DECIMAL(20,2), day DATE, x DOUBLE, ok BOOLEAN, v VARCHAR(12)';
const NAMES = ['n', 'big', 'price', 'day', 'x', 'ok', 'v'];
const usualRow = (i: number): string[] => [
  `${i}`,
  `-${i + 1}00000000`,
  `${i}.5`,
  `"2024-02-${10 + (i % 20)}"`,
  `0.${i}1`,
  'true',
  `"é${i}"`,
];

/** What may take the place of any value. Each is good for some column in one of the formats, or nearly so. */
const ODD_VALUES = [
  ...[
    '',
    ' ',
    '""',
    '\\N',
    '"\\N"',
    'NA',
    'null',
    'nul',
    'false',
    'fals',
    'NaN',
    '0',
    '-0',
    '-',
    '01',
    '1.',
    '.5',
    '1e2',
    '1e',
    ' 7',
  ],
  ...['2147483647', '2147483648', '-2147483648', '9223372036854775807', '9223372036854775808', '1.234', '"1,234.5"'],
  ...[
    '"2023-02-29"',
    '2024-02-29',
    '"0000-01-01"',
    '"2024-13-01"',
    '"14.03.2026"',
    '"1234567890123"',
    '[1]',
    '{"a":1}',
  ],
  ...[
    '"a,b"',
    '"a""b"',
    'a"b',
    '"a" ',
    '"a"b',
    '"a',
    '"a\nb"',
    '"a\tb"',
    'a\0',
    '1,2',
    '1\r',
    '"\\u00e9\\n"',
    '"\\u00g9"',
    '"\\ud83d"',
    '"a\\"',
    'a\\,b',
  ],
];

const tables = fc
  .array(fc.tuple(fc.nat(59), fc.nat(NAMES.length - 1), fc.constantFrom(...ODD_VALUES)), { maxLength: 3 })
  .map((changes) => {
    const rows = range(60).map(usualRow);
    for (const [row, column, value] of changes) rows[row][column] = value;
    return rows;
  });
const setups = fc.record({
  schema: fc.constantFrom(SCHEMA, SCHEMA, undefined),
  chunkBytes: fc.option(fc.integer({ min: 500, max: 2000 }), { nil: undefined }),
  partBytes: fc.constantFrom(undefined, 2000),
});

/** Puts one more line among the others. */
const withLine = (lines: string[], [at, line]: [number, string | undefined]): string[] =>
  line === undefined ? lines : lines.toSpliced(at, 0, line);
const extraLines = (...lines: string[]) =>
  fc.tuple(fc.nat(60), fc.option(fc.constantFrom(...lines), { nil: undefined, freq: 2 }));

let gridRows = 0;

async function expectSameAsSingly(content: string, setup: Setup): Promise<void> {
  const outcome = () =>
    load(content, setup).catch((error) => {
      if (error instanceof LakeError) return error.toJSON();
      throw error;
    });
  const { nextGrid } = Scanner.prototype;
  const spy = vi.spyOn(Scanner.prototype, 'nextGrid').mockReturnValue(undefined);
  const singly = await outcome();
  spy.mockImplementation(function (this: Scanner, ...args) {
    const grid = nextGrid.apply(this, args);
    gridRows += grid?.rows ?? 0;
    return grid;
  });
  const inGrids = await outcome();
  spy.mockRestore();
  expect(inGrids).toEqual(singly);
}

describe('rows that are read in grids', () => {
  const RUNS = 400;
  afterEach(() => {
    expect(gridRows).toBeGreaterThan(20 * RUNS);
    gridRows = 0;
  });

  it('give the values and refusals of CSV that single rows give', async () => {
    const options = fc.constantFrom({}, {}, { null: ['7', 'true'] }, { escape: '\\' }, { dateFormat: 'YYYY-DD-MM' });
    const extras = extraLines('', ',,,,,,', ' , ,,,,,', NAMES.join(), '1,2');
    const ends = fc.constantFrom('\n', '\r\n');
    const property = fc.asyncProperty(
      tables,
      setups,
      options,
      extras,
      ends,
      fc.boolean(),
      (rows, setup, csv, extra, end, isEnded) => {
        const lines = [NAMES.join(), ...withLine(rows.map(String), extra), ...(isEnded ? [''] : [])];
        return expectSameAsSingly(lines.join(end), { ...setup, csv });
      },
    );
    await fc.assert(property, { seed: 1, numRuns: RUNS });
  });

  it('give the surveys, values and refusals of JSON that single rows give', async () => {
    const extras = extraLines('', '{}', '{"big":1}', '{"BIG":1,"new":2}', '{"big":1,"big":2}', ']', 'null');
    const layouts = fc.constantFrom(
      ['', '\n', '', ''],
      ['', '\r\n', ' ', ''],
      ['[', ',', '', ']'],
      ['[\n', ',\n', '\n  ', '\n]'],
    );
    const property = fc.asyncProperty(
      tables,
      setups,
      extras,
      layouts,
      (rows, setup, extra, [open, between, space, close]) => {
        const objects = rows.map((row) => `{${row.map((value, i) => `${space}"${NAMES[i]}":${value}`)}${space}}`);
        return expectSameAsSingly(open + withLine(objects, extra).join(between) + close, { ...setup, keys: ['big'] });
      },
    );
    await fc.assert(property, { seed: 1, numRuns: RUNS });
  });
});
