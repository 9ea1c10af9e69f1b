import { readFileSync } from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import * as arrow from 'apache-arrow';
import { expect, test } from 'vitest';
import { decodeFooter, Physical, propertyText } from '../../../lib/files/parquet/metadata.ts';
import { arrowSchema, fileWith } from '../../files/parquet/footers.ts';
import { testLake } from '../../support/lake.ts';
import { onDisk, upsert, write } from './disk.ts';

const fixture = (name) => readFileSync(new URL(`../../files/parquet/pyarrow/${name}.parquet`, import.meta.url));
const refusal = (kind, text) => ({ kind, message: expect.stringContaining(text) });

async function lakeWith(...files) {
  const lake = testLake({ inlineBytes: 0 });
  for (const [i, file] of files.entries()) await lake.file(`f/${i}.parquet`, await file);
  const footersOf = ({ rewrittenFiles, insertedFiles }) =>
    Promise.all([...rewrittenFiles, ...insertedFiles].map(async (path) => decodeFooter(await lake.store.read(path))));
  return { lake, footersOf };
}

test('INT96 is kept in rewritten and in new files', async () => {
  const { lake, footersOf } = await lakeWith(fixture('spark'));
  const at = '1969-12-31T23:59:59.999999';
  const result = await lake.run(
    upsert(
      'f/',
      [-50, 7].map((id) => ({ id, at })),
    ),
  );
  const types = (await footersOf(result)).map(({ schema }) => schema.find(({ name }) => name === 'at').type);
  expect(types).toEqual([Physical.int96, Physical.int96]);
  expect(await lake.rows({ folder: 'f', columns: ['at'], where: 'id IN (-50, 7)' })).toEqual([[at], [at]]);
});

const ARROW_FIELDS = {
  id: new arrow.Int32(),
  size: new arrow.Dictionary(new arrow.Utf8(), new arrow.Uint8(), 0, true),
  at: new arrow.TimestampMillisecond('Europe/Paris'),
  pair: new arrow.FixedSizeList(2, new arrow.Field('item', new arrow.Int32(), true)),
};
const ENUM = { _PL_ENUM_VALUES2: '1;s3;m;l' };
const arrowFile = (id) =>
  fileWith(
    arrowSchema(ARROW_FIELDS, { size: ENUM }),
    'id INT, size STRING, at TIMESTAMP(3) WITH LOCAL TIME ZONE, pair ARRAY<INT>',
    [[id, 's', 0n, [1, 2]]],
  );

test("every file gets an added column, and Arrow's schema with it", async () => {
  const { lake, footersOf } = await lakeWith(arrowFile(1), arrowFile(2));
  const rows = [1, 3].map((id) => ({ id, size: 'm;l', pair: [3, 4], added: [true] }));
  const footers = await footersOf(await lake.run(upsert('f/', rows, { evolveSchema: true })));
  expect(footers).toHaveLength(3);
  for (const { properties } of footers) {
    const { fields } = arrow.tableFromIPC(Buffer.from(propertyText(properties, 'ARROW:schema'), 'base64')).schema;
    expect(fields.map(({ type }) => String(type))).toEqual([...Object.values(ARROW_FIELDS).map(String), 'List<Bool>']);
    expect(Object.fromEntries(fields[1].metadata)).toEqual(ENUM);
  }
});

test.each([[[]], [['size']]])("a folder that overwrites itself by %j keeps Arrow's schema", async (partitionBy) => {
  const { lake, footersOf } = await lakeWith(arrowFile(1), arrowFile(2));
  const result = await lake.run({ op: 'write', target: { folder: 'f', partitionBy }, source: 'f/', mode: 'overwrite' });
  const [{ properties }] = await footersOf(result);
  const { fields } = arrow.tableFromIPC(Buffer.from(propertyText(properties, 'ARROW:schema'), 'base64')).schema;
  const stored = Object.entries(ARROW_FIELDS).filter(([name]) => !partitionBy.includes(name));
  expect(fields.map(({ name, type }) => `${name} ${type}`)).toEqual(stored.map(([name, type]) => `${name} ${type}`));
});

test("a compaction keeps Arrow's schema", async () => {
  const { lake, footersOf } = await lakeWith(arrowFile(1), arrowFile(2));
  const before = await lake.rows('f/');
  const { insertedFiles } = await lake.run({ op: 'compact', table: 'f/', full: true });
  const [{ properties }] = await footersOf({ rewrittenFiles: [], insertedFiles });
  const { fields } = arrow.tableFromIPC(Buffer.from(propertyText(properties, 'ARROW:schema'), 'base64')).schema;
  expect(fields.map(({ type }) => String(type))).toEqual(Object.values(ARROW_FIELDS).map(String));
  expect(Object.fromEntries(fields[1].metadata)).toEqual(ENUM);
  expect(await lake.rows('f/')).toEqual(before);
});

test('a compaction keeps INT96', async () => {
  const { lake, footersOf } = await lakeWith(fixture('spark'), fixture('spark'));
  const before = await lake.rows('f/');
  const { insertedFiles } = await lake.run({ op: 'compact', table: 'f/', full: true });
  const [{ schema }] = await footersOf({ rewrittenFiles: [], insertedFiles });
  expect(schema.map(({ type }) => type)).toContain(Physical.int96);
  expect(await lake.rows('f/')).toEqual(before);
});

test.each([1, 2])("a value that Arrow's schema rules out is refused for the id %i", async (id) => {
  const { lake } = await lakeWith(arrowFile(1));
  await expect(lake.run(upsert('f/', [{ id, size: 'l' }]))).rejects.toMatchObject(refusal('invalid', 'Enum'));
  await expect(lake.run(upsert('f/', [{ id, pair: [1] }]))).rejects.toMatchObject(refusal('invalid', 'fixed-size'));
});

test('an embedded schema that cannot be parsed does not stand in the way', async () => {
  const { lake } = await lakeWith(fileWith({ 'ARROW:schema': 'AAAA', pandas: '{"range"' }, 'id INT', [[1]]));
  await lake.run(
    upsert(
      'f/',
      [
        { id: 1, v: 'a' },
        { id: 2, v: 'b' },
      ],
      { evolveSchema: true },
    ),
  );
  expect(await lake.rows('f/')).toEqual([
    [1, 'a'],
    [2, 'b'],
  ]);
});

const ranged = (name, start, stop, step) =>
  fileWith(
    {
      pandas: `{"index_columns": [{"kind": "range", "name": ${name}, "start": ${start}, "stop": ${stop}, "step": ${step}}], "columns": []}`,
    },
    'v STRING',
    [['a'], ['b'], ['c']],
    2,
  );

test('a named range is a column, which a rewrite stores', async () => {
  const top = 2n ** 60n;
  const { lake, footersOf } = await lakeWith(ranged('"id"', top, top - 5n, -2));
  expect(await lake.rows({ files: ['f/0.parquet'], where: `id < ${top - 2n}` })).toEqual([['c', top - 4n]]);
  const [{ properties }] = await footersOf(await lake.run({ op: 'delete', target: 'f/', where: "v = 'a'" }));
  expect(await lake.rows('f/')).toEqual([
    ['b', top - 2n],
    ['c', top - 4n],
  ]);
  expect(JSON.parse(propertyText(properties, 'pandas')).index_columns).toEqual(['id']);
});

test.each([
  ['null', 3],
  ['"id"', 9],
])('a range named %s of %i rows is no column of three rows', async (name, stop) => {
  const { lake } = await lakeWith(ranged(name, 0, stop, 1));
  await lake.run(write('f/', [{ v: 'd' }]));
  expect(await lake.rows('f/')).toEqual([['a'], ['b'], ['c'], ['d']]);
});

test('an encrypted column is neither read nor rewritten, and gets no plain rows beside it', async () => {
  const { lake } = await lakeWith(fixture('encrypted-column'));
  expect(await lake.rows({ folder: 'f', columns: ['id'] })).toEqual([[1], [2]]);
  const jobs = [
    () => lake.rows('f/'),
    () => lake.run({ op: 'update', target: 'f/', set: { id: 'id + 1' } }),
    () => lake.run(write('f/', [{ id: 3, secret: 'z' }])),
  ];
  for (const job of jobs) await expect(job()).rejects.toMatchObject(refusal('unsupported', 'encrypted'));
});

test('an encrypted footer is refused by name', async () => {
  const { lake } = await lakeWith(fixture('encrypted-footer'));
  await expect(lake.rows({ files: ['f/0.parquet'] })).rejects.toMatchObject(refusal('unsupported', 'encrypted'));
});

test('the extent that GeoParquet states for a file is not carried to other rows', async () => {
  const column = { encoding: 'WKB', crs: null };
  const geo = (extent) => ({ version: '1.1.0', primary_column: 'g', columns: { g: { ...column, ...extent } } });
  const properties = { geo: JSON.stringify(geo({ geometry_types: ['Point'], bbox: [0, 0, 1, 1] })) };
  const { lake, footersOf } = await lakeWith(fileWith(properties, 'id INT, g BYTES', [[1, null]]));
  const footers = await footersOf(
    await lake.run(
      upsert(
        'f/',
        [1, 2].map((id) => ({ id, g: 'AQ==' })),
      ),
    ),
  );
  const open = geo({ geometry_types: [] });
  expect(footers.map((footer) => JSON.parse(propertyText(footer.properties, 'geo')))).toEqual([open, open]);
});

test('a compaction leaves the shapes of another coordinate system in their file', async () => {
  const fileIn = (code, id) => {
    const column = { encoding: 'WKB', crs: { id: { authority: 'EPSG', code } }, bbox: [0, 0, id, id] };
    return fileWith({ geo: JSON.stringify({ columns: { g: column } }) }, 'id INT, g BYTES', [[id, null]]);
  };
  const { lake } = await lakeWith(...[4326, 3857, 4326].map(fileIn));
  const { rewrittenFiles, preservedFiles } = await lake.run({ op: 'compact', table: 'f/', full: true });
  expect([rewrittenFiles.length, preservedFiles]).toEqual([2, ['/data/f/1.parquet']]);
});

test('DuckDB reads its own types from every file, and one that we do not know takes no rows', async () => {
  const duckdb = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
  const { lake, folder, place, root } = onDisk();
  const select = `SELECT 1 AS id, [1, NULL]::UTINYINT[] AS counts, [NULL, uuid()] AS keys, '{}'::JSON AS doc`;
  await duckdb.run(`COPY (${select}) TO '${place('z.parquet')}'`);
  const key = '00112233-4455-6677-8899-aabbccddeeff';
  await lake.run(
    upsert(
      folder,
      [1, 2].map((id) => ({ id, counts: [255], keys: [key], doc: '[1]' })),
    ),
  );
  const read = `SELECT typeof(counts), typeof(keys), typeof(doc), counts, keys, doc FROM '${folder}*.parquet'`;
  const row = ['UTINYINT[]', 'UUID[]', 'JSON', [255], [key], '[1]'];
  expect((await duckdb.runAndReadAll(read)).getRowsJson()).toEqual([row, row]);

  await duckdb.run(`COPY (SELECT 1 AS id, 1::VARIANT AS v) TO '${root}/variant' (FORMAT parquet, PER_THREAD_OUTPUT)`);
  await expect(lake.run(write(`${root}/variant/`, [{ id: 2 }]))).rejects.toMatchObject(refusal('unsupported', '"v"'));
});

test('the first value of a column with no type gives every file that type, except in a dry run', async () => {
  const { lake, footersOf } = await lakeWith(fixture('v2'), fixture('v2'));
  const job = upsert('f/', [{ id: 7, nothing: 'first' }]);
  expect((await lake.run(job, { dryRun: true })).rewrittenFiles).toHaveLength(2);
  const footers = await footersOf(await lake.run(job));
  expect(footers.map(({ schema }) => schema.at(-1).logical)).toEqual([{ string: {} }, { string: {} }, { string: {} }]);

  const { lake: other } = await lakeWith(fixture('v2'));
  await other.run(write('f/', [{ id: 7 }]));
  const update = { op: 'update', target: 'f/', set: { nothing: "CASE WHEN id = 7 THEN 'first' END" } };
  expect((await other.run(update, { dryRun: true })).updated).toBe(61);
  await other.run(update);
  expect(await other.rows({ folder: 'f', columns: ['id'], where: "nothing = 'first'" })).toEqual([[7]]);
});
