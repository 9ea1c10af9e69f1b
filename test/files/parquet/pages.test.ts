import { expect, test } from 'vitest';
import { fromValues, toValues } from '../../../lib/columns/values.ts';
import { range } from '../../../lib/core/collections.ts';
import { parseFields } from '../../../lib/core/type-syntax.ts';
import type { Value } from '../../../lib/core/types.ts';
import { loadZstd } from '../../../lib/files/parquet/flat/compression.ts';
import { decodeFlat, decodeScalars } from '../../../lib/files/parquet/flat/decode.ts';
import { encodeFlat } from '../../../lib/files/parquet/flat/encode.ts';
import { leavesOf } from '../../../lib/files/parquet/flat/nesting.ts';
import { pagesOf } from '../../../lib/files/parquet/flat/pages.ts';
import { ValueDecoder } from '../../../lib/files/parquet/flat/values.ts';
import { Codec, Encoding } from '../../../lib/files/parquet/metadata.ts';
import { schemaElements } from '../../../lib/files/parquet/write-schema.ts';
import { batchOf } from '../../support/arbitraries.ts';

const ROWS = 300_000;
const COLUMNS = {
  'text STRING NOT NULL': (row) => `row ${row}`,
  'repeats STRING': (row) => `kind ${(row * row) % 11}`,
  'steps BIGINT': (row) => (row % 9 === 0 ? null : BigInt((row * 7919) % 1_000_003)),
};

test.each(['none', 'snappy', 'zstd'])('no page overwrites another, with the codec %s', async (codec) => {
  await loadZstd();
  const fields = parseFields(Object.keys(COLUMNS).join());
  const rows = range(ROWS).map((row) => Object.values(COLUMNS).map((valueIn) => valueIn(row)));
  const { columns } = batchOf(fields, rows);
  const chunks = fields.map((field, i) => encodeFlat(columns[i], field, { codec: Codec[codec] }).chunk);
  const decoded = fields.map((field, i) =>
    decodeFlat({ ...field, elements: schemaElements(field) }, [chunks[i]], ROWS),
  );
  const firstWrongRows = decoded.map((column, i) => toValues(column).findIndex((value, row) => value !== rows[row][i]));
  expect(decoded.map(({ length }) => length)).toEqual([ROWS, ROWS, ROWS]);
  expect(firstWrongRows).toEqual([-1, -1, -1]);
});

test.each<[string, (n: number) => Value]>([
  ['INT', (n) => 5 - n * 7919],
  ['BIGINT NOT NULL', (n) => BigInt(n) * -(2n ** 40n)],
  ['DOUBLE', (n) => n / 7],
  ['STRING', (n) => `kind ${n}`],
])('pages of indexes give %s for all rows, and for any of them', (type, valueFor) => {
  const [field] = parseFields(`v ${type}`);
  const values = range(5003).map((row) => valueFor((row * row) % 101));
  const { chunk } = encodeFlat(fromValues(field.type, values), field, { codec: Codec.none, pageBytes: 512 });
  const pages = [...pagesOf(chunk, leavesOf(field.type)[0].depth, values.length)];
  expect(pages.filter(({ encoding }) => encoding === Encoding.rleDictionary).length).toBeGreaterThan(3);

  const column = { ...field, elements: schemaElements(field) };
  expect(toValues(decodeScalars(column, chunk, values.length))).toEqual(values);
  const edge = pages[1].count;
  const dense = range(values.length).filter((row) => row % 67 !== 3);
  for (const rows of [[0], [values.length - 1], [edge - 1], [edge], [edge - 1, edge, values.length - 2], dense]) {
    const decoded = decodeScalars(column, chunk, values.length, Int32Array.from(rows));
    expect(toValues(decoded)).toEqual(rows.map((row) => values[row]));
  }

  const lookUp = () => new ValueDecoder(column.elements[0], field.type).lookUpAll(pages[0], pages.slice(1));
  const last = pages[pages.length - 1].values;
  last.fill(0xff, last.length - 20);
  expect(lookUp).toThrow('an index lies outside its dictionary');
  last[0] = 33;
  expect(lookUp).toThrow('indexes of over 32 bits');
});
