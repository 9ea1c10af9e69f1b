import { createHash } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { range, sum } from '../../lib/core/collections.ts';
import { duckDbFiles } from '../support/duckdb-files.ts';
import { EVOLUTION, inAnyOrder, testLake } from '../support/lake.ts';

const { writtenByDuckdb, query, saved } = await duckDbFiles();

const ROWS = 120_000;
const keyOf = (n: number): string => createHash('md5').update(String(n)).digest('hex');
const rowOf = (n: number, amount = n) => [keyOf(n), amount, n % 7 === 0 ? null : keyOf(-n), [n % 3]];
const SELECT = `SELECT md5(range::STRING) AS id, range::INT AS n, if(n % 7 = 0, NULL, md5((-n)::STRING)) AS text, [n % 3] AS list FROM range(${ROWS})`;
const SCHEMA = 'id STRING NOT NULL, n INT, text STRING, list ARRAY<INT>';
const quoted = (numbers: number[]): string => numbers.map((n) => `'${keyOf(n)}'`).join();
const [sorted, unsorted] = [await writtenByDuckdb(`${SELECT} ORDER BY id`), await writtenByDuckdb(SELECT)];

type Target = string | { folder: string };

async function loaded(target: Target, layout: object, file: Uint8Array) {
  const lake = testLake();
  await lake.file('rows.parquet', file);
  if (typeof target === 'string') await lake.run({ op: 'create', table: target, schema: SCHEMA, ...layout });
  await lake.run({ op: 'write', target, source: { files: ['rows.parquet'] } });
  const dataFiles = async () =>
    (await lake.store.list('/')).filter(({ location }) => /(?<!rows|deletes)\.parquet$/.test(location));
  const source = typeof target === 'string' ? { table: target } : target;
  const upsert = (numbers: number[]) => {
    const rows = numbers.map((n) => ({ id: keyOf(n), n: -1 }));
    return lake.run({ op: 'merge', target, source: { rows }, on: ['id'], strategy: 'upsert' });
  };
  /** The rows, and the bytes that a task reads for them. */
  let outputs = 0;
  const find = async (where: string) => {
    const { stats } = await lake.run({ op: 'read', source: { ...source, where }, out: `/out/${outputs++}/` });
    return { rows: await lake.rows({ ...source, where }), bytes: stats.bytesRead };
  };
  return { lake, upsert, find, dataFiles, size: sum(await dataFiles(), ({ size }) => size) };
}

describe.each<[string, Target, object]>([
  ['a table with a primary key', 'db.t', { primaryKey: ['id'], buckets: 2 }],
  ['an append table', 'db.t', { options: { 'deletion-vectors.enabled': 'true' } }],
  ['a table that tracks rows', 'db.t', { options: { 'row-tracking.enabled': 'true' } }],
  ['a data-evolution table', 'db.t', { options: EVOLUTION }],
  ['an Iceberg table', 'ice.db.t', {}],
  ['a folder', { folder: 'folder/' }, {}],
])('in %s with sorted random keys', (name, target, layout) => {
  let table: Awaited<ReturnType<typeof loaded>>;
  beforeAll(async () => {
    table = await loaded(target, layout, sorted);
  });

  test('a filter on the key reads only the pages of its rows', async () => {
    const { rows, bytes } = await table.find(`id IN (${quoted([7, 90_001, ROWS + 1])})`);
    expect(rows).toEqual(inAnyOrder([rowOf(7), rowOf(90_001)]));
    expect(bytes).toBeLessThan(table.size / 5);
  });

  test('a range of keys has all of its rows', async () => {
    const where = `id BETWEEN 'a1' AND 'a9' AND text IS NULL OR id LIKE '07%'`;
    const expected = await query(`SELECT n FROM ${saved(sorted)} WHERE ${where} ORDER BY id`);
    expect((await table.find(where)).rows).toEqual(expected.map(([n]) => rowOf(n as number)));
  });

  test('an upsert and a delete find their rows among some pages', async () => {
    const { stats, ...counts } = await table.upsert([5, 60_000, ROWS + 1]);
    expect(counts).toMatchObject({ updated: 2, inserted: 1 });
    // The others rewrite a file or a column.
    if (/primary key|Iceberg/.test(name)) expect(stats.bytesRead).toBeLessThan(table.size / 6);
    expect(await table.lake.run({ op: 'delete', target, where: `id IN (${quoted([6, 60_000])})` })).toMatchObject({
      deleted: 2,
    });
    const { rows, bytes } = await table.find(`id IN (${quoted([4, 5, 6, 60_000])})`);
    expect(rows).toEqual(inAnyOrder([rowOf(4), rowOf(5, -1)]));
    expect(bytes).toBeLessThan(table.size / 4);
    expect((await table.find('n < 0')).rows.map(([id]) => id).sort()).toEqual([5, ROWS + 1].map(keyOf).sort());
  });
});

describe.each<[string, Target]>([
  ['an append table', 'db.t'],
  ['an Iceberg table', 'ice.db.t'],
  ['a folder', { folder: 'folder/' }],
])('in %s with unsorted random keys', (_, target) => {
  test('a Bloom filter spares new keys the search, and outlives a rewrite', async () => {
    const { lake, upsert, find, size, dataFiles } = await loaded(target, {}, unsorted);
    expect(await upsert([3])).toMatchObject({ updated: 1 });
    for (const { location } of await dataFiles()) {
      const file = saved(await lake.store.read(location));
      const [[id]] = await query(`SELECT max(id) FROM ${file}`);
      expect(await query(`SELECT count(*) FROM ${file} WHERE id = '${id}'`)).toEqual([[1n]]);
    }
    const { stats, inserted } = await upsert(range(20).map((n) => ROWS + n));
    expect(inserted).toBe(20);
    expect(stats.bytesRead).toBeLessThan(size / 8);
    expect((await find(`id = '${keyOf(8)}'`)).rows).toEqual([rowOf(8)]);
  });
});

test("a filter asks the Bloom filters of DuckDB's files", async () => {
  const lake = testLake();
  const select = `SELECT range // 4 * 2 AS even, md5(even::STRING) AS text, md5(range::STRING) AS other FROM range(40000)`;
  const file = await writtenByDuckdb(select, ', DICTIONARY_SIZE_LIMIT 20000');
  await lake.file('rows.parquet', file);
  const read = (where: string, out: string) =>
    lake.run({ op: 'read', source: { files: ['rows.parquet'], where }, out });
  for (const [i, where] of ['even = 501', `text IN (${quoted([501, 503])})`].entries()) {
    const { sourceCount, stats } = await read(where, `absent-${i}/`);
    expect(sourceCount).toBe(0);
    expect(stats.bytesRead).toBeLessThan(file.length / 5);
  }
  expect(await read(`even IN (500, 501) AND text = '${keyOf(500)}'`, 'present/')).toMatchObject({ sourceCount: 4 });
});

describe('a filter on the bucket key', () => {
  const rows = range(200).map((n) => [n % 20, `k${n}`, n]);
  const filesRead = async (lake: ReturnType<typeof testLake>, where: string) =>
    Number(/(\d+) files of/.exec(await lake.explain({ op: 'read', source: { table: 'db.t', where } }))?.[1]);

  test.each([
    [`a = 3 AND b = 'k103'`, [103], 1],
    [`b IN ('k103', 'k23') AND a = 3 AND n > 50`, [103], 2],
    [`(a = 3 AND b = 'k103') OR (a = 4 AND b = 'k104')`, [103, 104], 4],
    [`b = 'k103'`, [103], 8],
    [`a = 3 AND b = 'k103' OR n = 104`, [103, 104], 8],
    [`NOT (a <> 3 OR b <> 'k103')`, [103], 8],
  ])('%s reads the buckets of its keys', async (where, found, most) => {
    const lake = testLake();
    await lake.given(
      'db.t',
      'a BIGINT NOT NULL, b STRING NOT NULL, n INT',
      { primaryKey: ['a', 'b'], buckets: 8 },
      rows,
    );
    expect(await lake.rows({ table: 'db.t', where })).toEqual(found.map((n) => rows[n]));
    expect(await filesRead(lake, where)).toBeLessThanOrEqual(most);
  });

  test.each([
    ['TINYINT', (n: number) => n - 10, (value) => value],
    ['DECIMAL(20, 2)', (n: number) => `${n}.50`, (value) => value],
    ['DATE', (n: number) => `2026-01-${n + 10}`, (value) => `DATE '${value}'`],
    ['TIMESTAMP(6)', (n: number) => `2026-01-01 00:00:${n + 10}.000001`, (value) => `TIMESTAMP '${value}'`],
    ['CHAR(5)', (n: number) => `c${n}`, (value) => `'${value} '`],
    ['VARCHAR(30)', (n: number) => `a long key, number ${n}`, (value) => `'${value}'`],
  ])('of type %s finds every key', async (type, valueAt, literal) => {
    const lake = testLake();
    const own = range(12).map((n) => [valueAt(n), n]);
    await lake.given('db.t', `k ${type} NOT NULL, n INT`, { primaryKey: ['k'], buckets: 5 }, own);
    for (const [value, n] of own) {
      expect(await lake.rows({ table: 'db.t', where: `k = ${literal(value)}`, columns: ['n'] })).toEqual([[n]]);
    }
  });
});

test('a filter that rules out the page of a newer record does not bring back the older one', async () => {
  const { lake, find } = await loaded('db.t', { primaryKey: ['id'], buckets: 1 }, sorted);
  await lake.file(
    'newer.parquet',
    await writtenByDuckdb(`SELECT * REPLACE (-n AS n) FROM (${SELECT}) WHERE n % 8 = 1`),
  );
  await lake.run({ op: 'write', target: 'db.t', source: { files: ['newer.parquet'] } });
  expect((await find('n IN (8, 9, -17)')).rows).toEqual(inAnyOrder([rowOf(8), rowOf(17, -17)]));
  expect((await find(`id IN (${quoted([8, 9])}) AND n > 0`)).rows).toEqual([rowOf(8)]);
});

describe('after another writer changed the schema, a filter on the bucket key', () => {
  const keys = range(12).map((n) => -1 - n);
  const rowsIn = (part: number) => keys.map((k) => ({ k, part, n: 0 }));

  async function changed(before: string, after: string) {
    const lake = testLake();
    await lake.given('db.t', 'k INT, part BIGINT, n BIGINT', { bucketKey: ['k'], buckets: 3, partitionBy: ['part'] });
    await lake.run({ op: 'write', target: 'db.t', source: { rows: rowsIn(0) } });
    const folder = '/warehouse/db.db/t/schema';
    const schema = JSON.parse(Buffer.from((await lake.store.read(`${folder}/schema-0`)) ?? []).toString());
    const next = JSON.stringify({ ...schema, id: 1 }).replace(before, after);
    await lake.store.write(`${folder}/schema-1`, Buffer.from(next));
    await lake.run({ op: 'write', target: 'db.t', source: { rows: rowsIn(1) } });
    await lake.run({ op: 'update', target: 'db.t', set: { n: '1' }, where: 'k <= 0' });
    return lake;
  }

  test.each([
    ['the old number of buckets', '"bucket":"3"', '"bucket":"5"'],
    ['the old type of the key', '"INT"', '"BIGINT"'],
  ])('finds rewritten rows that were placed by %s', async (_, before, after) => {
    const lake = await changed(before, after);
    for (const k of keys) expect(await lake.rows({ table: 'db.t', where: `k = ${k}` })).toHaveLength(2);
  });
});

const DAYS = ['2026-01-01', '2026-01-05', '2026-01-09'];

test.each<[string, unknown[], string, unknown[]]>([
  ['STRING', ['a  ', 'm  ', 'z  '], 'CHAR(4)', ['a', 'm', 'z']],
  ['CHAR(4)', ['a', 'm', 'z'], 'STRING', ['a ', 'm ', 'z ']],
  ['STRING', ['a', '\ufeffm', 'z'], 'STRING', ['a', '\ufeffm', 'z']],
  ['INT', [1, 5, 9], 'DECIMAL(12, 2)', ['1.00', '5.00', '5.50', '9.00']],
  ['INT', [-1, 5, 9], 'BIGINT', [-1, 5, 9, 2 ** 40]],
  ['DATE', DAYS, 'TIMESTAMP(6)', DAYS.map((day) => `${day} 00:00:00`)],
])('a small merge into %s keys %j finds them all by the listed %s', async (own, keys, other, sourceKeys) => {
  const layouts: [string, object][] = [
    ['db.t', { bucketKey: ['k'], buckets: 7 }],
    ['db.t', { primaryKey: ['n'], buckets: 3 }],
  ];
  // Iceberg has no CHAR.
  if (!own.startsWith('CHAR')) layouts.push(['ice.db.t', { partitionBy: ['k'] }]);
  for (const [target, layout] of layouts) {
    const lake = testLake();
    const rows = [...keys, null].map((key, n) => [key, n]);
    const sourceRows = [...sourceKeys, null].map((key) => [key]);
    await lake.given(target, `k ${own}, n INT NOT NULL`, layout, rows);
    await lake.given('db.s', `k ${other}`, {}, sourceRows);
    const merge = { op: 'merge', target, source: { table: 'db.s' }, on: ['k'], nullKeys: 'equal' };
    expect(await lake.run({ ...merge, whenMatched: [{ delete: true }] })).toMatchObject({ deleted: 4 });
  }
});

describe('a row group that unfolds to more than a task should hold', () => {
  const select = `SELECT range::INT AS id, repeat(md5((id % 10)::STRING), 128) AS text FROM range(36000)`;

  test('is read in shares, each row once and in order', async () => {
    const lake = testLake({ inlineBytes: 0 });
    await lake.file('in/rows.parquet', await writtenByDuckdb(select));
    for (const [i, source] of [{ files: ['in/rows.parquet'] }, { folder: 'in/' }].entries()) {
      const { insertedFiles } = await lake.run({
        op: 'read',
        source: { ...source, where: 'id % 1000 = 0' },
        out: `${i}/`,
      });
      expect(insertedFiles).toHaveLength(2);
      const { values } = await lake.read({ folder: `${i}/` });
      expect(values).toEqual(range(36).map((n) => [1000 * n, keyOf(0).repeat(128)]));
    }
  });

  test.each(['db.t', 'ice.db.t'])('counts with its decoded size in a plan that reads %s', async (table) => {
    const lake = testLake();
    await lake.file('rows.parquet', await writtenByDuckdb(select));
    await lake.run({ op: 'write', target: table, source: { files: ['rows.parquet'] } });
    const { scan } = await lake.run({ op: 'read', source: { table } });
    expect(sum(scan.splits, ({ bytes }) => bytes) / (36_000 * 4096)).toBeCloseTo(1, 1);
  });

  test('is divided when its file is rewritten', async () => {
    const lake = testLake();
    await lake.file('in/rows.parquet', await writtenByDuckdb(select));
    const source = { rows: [{ id: 20_000, text: 'new' }] };
    await lake.run({ op: 'merge', target: { folder: 'in/' }, source, on: ['id'], strategy: 'upsert' });
    const file = saved(await lake.store.read('/data/in/rows.parquet'));
    expect(await query(`SELECT count(DISTINCT row_group_id) FROM parquet_metadata(${file})`)).toEqual([[6n]]);
    expect(await query(`SELECT count(*) FROM ${file}`)).toEqual([[36_000n]]);
    expect(await query(`FROM ${file} EXCEPT (${select})`)).toEqual([[20_000, 'new']]);
  });
});
