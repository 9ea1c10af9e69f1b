import { readFileSync, statSync } from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { decodeFooter, encodeFooter, footerSize } from '../../../lib/files/parquet/metadata.ts';
import { Dice, seeds } from '../../support/dice.ts';
import { inAnyOrder } from '../../support/lake.ts';
import { counted, onDisk, upsert, write } from './disk.ts';

const duckdb = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
const query = async (sql) => inAnyOrder((await duckdb.runAndReadAll(sql)).getRowsJson());
const copy = (select, path, options = '') => duckdb.run(`COPY (${select}) TO '${path}' (FORMAT parquet ${options})`);
const scan = (folder, options = '') => `read_parquet('${folder}**/*.parquet', union_by_name = true ${options})`;

test.each(seeds(6))('random merges give what DuckDB gives, seed %i', async (seed) => {
  const dice = new Dice(seed);
  const { lake, folder, root } = onDisk({ inlineBytes: dice.pick([undefined, 0]) });
  const rows = (count, salt) =>
    `SELECT i::INT AS id, nullif(hash(i, ${salt}) % 7, 0)::INT AS n, 'v' || hash(${salt}, i) % 5 AS v,
       ['a b', 'x/y=é', NULL][1 + (hash(i, ${dice.pick([0, salt])}) % 3)::INT] AS p
     FROM range(9000) r(i) WHERE hash(i, ${salt}, ${seed}) % 9000 < ${count}`;
  const layout = dice.pick([', PARTITION_BY p', ', PARTITION_BY p, WRITE_PARTITION_COLUMNS', ', PER_THREAD_OUTPUT']);
  await duckdb.run(`CREATE OR REPLACE TABLE t AS ${rows(7000, 0)}`);
  await copy('FROM t', folder, `${layout}, ROW_GROUP_SIZE 2048, COMPRESSION ${dice.pick(['snappy', 'zstd'])}`);
  for (let round = 1; round <= 3; round++) {
    const source = `${root}/source-${round}.parquet`;
    await copy(rows(dice.pick([3, 300, 6000]), round), source);
    const all = 'UPDATE SET n = s.n, v = s.v, p = s.p';
    const [clauses, sql] = dice.pick<[object, string]>([
      [{ strategy: 'upsert' }, `WHEN MATCHED THEN ${all} WHEN NOT MATCHED THEN INSERT`],
      [{ strategy: 'insert' }, 'WHEN NOT MATCHED THEN INSERT'],
      [
        { whenMatched: [{ condition: 's.n > t.n', delete: true }, { update: { n: 't.n + s.n' } }] },
        'WHEN MATCHED AND s.n > t.n THEN DELETE WHEN MATCHED THEN UPDATE SET n = t.n + s.n',
      ],
      [
        { whenMatched: [{ update: '*' }], whenNotMatchedBySource: [{ condition: "t.p = 'a b'", delete: true }] },
        `WHEN MATCHED THEN ${all} WHEN NOT MATCHED BY SOURCE AND t.p = 'a b' THEN DELETE`,
      ],
    ]);
    const limits = dice.pick([{}, { memory: '64KiB' }, { tasks: 3, algorithm: 'sort-merge' }]);
    const job = { op: 'merge', target: folder, source: { files: source }, on: 'id', allowEmptySource: true };
    const result = await lake.run({ ...job, ...clauses, ...limits });
    await duckdb.run(`MERGE INTO t USING '${source}' s ON t.id = s.id ${sql}`);
    const digest = (from) => query(`SELECT count(*)::INT, sum(hash(id, n, v, p::VARCHAR)) FROM ${from}`);
    expect(await digest(scan(folder))).toEqual(await digest('t'));
    expect(result.targetCountAfter).toBe((await digest('t'))[0][0]);
  }
  const where = dice.pick(['p IS NULL AND id < 900', "p = 'x/y=é' AND n = 3", 'id > 8500']);
  expect(await lake.rows({ folder, where })).toEqual(await query(`FROM t WHERE ${where}`));
});

test.each(['uncompressed', 'snappy', 'gzip', 'brotli', 'zstd', 'lz4'])('types and %s are kept', async (codec) => {
  const { lake, folder, place, root } = onDisk();
  const select = (i) => `SELECT id::INT AS id, (${i})::UTINYINT AS u8, (4294967290 + ${i})::UINTEGER AS u32,
    (18446744073709551600 + ${i})::UBIGINT AS u64, (-${i})::SMALLINT AS small, (-${i} / 4)::DECIMAL(30, 2) AS wide,
    md5((${i})::VARCHAR)::UUID AS uuid, TIME '01:02:03.004' + to_seconds(${i}) AS clock, to_json([${i}]) AS json,
    [{'a': ${i}}, NULL] AS list, MAP {'k': ${i}} AS map, make_timestamp_ns(${i}) AS nanos FROM range(4) r(id)`;
  await copy(`${select('id')} WHERE id < 3`, place('a.parquet'), `, COMPRESSION ${codec}`);
  await copy(`${select('(id + 1)')} WHERE id IN (1, 3)`, `${root}/source.parquet`);
  const described = () =>
    query(`SELECT DISTINCT name, type, duckdb_type FROM parquet_schema('${folder}*.parquet') WHERE type NOT NULL`);
  const codecs = () =>
    query(
      `SELECT DISTINCT compression FROM parquet_metadata('${folder}*.parquet') WHERE path_in_schema IN ('id', 'small', 'json')`,
    );
  const before = [await described(), await codecs()];
  await lake.run({ ...upsert(folder, []), source: { files: `${root}/source.parquet` } });
  await lake.run({ op: 'delete', target: folder, where: 'id = 0' });
  expect([await described(), await codecs()]).toEqual(before);
  expect(await query(`FROM ${scan(folder)}`)).toEqual(await query(`${select('(id + id % 2)')} WHERE id > 0`));
  expect(await query(`SELECT id FROM ${scan(folder)} WHERE u32 > 4294967293 AND wide < -0.75`)).toEqual([[3]]);
  for (const set of [{ u8: 256 }, { u32: -1 }, { u64: -1 }, { uuid: "'x'" }]) {
    await expect(lake.run({ op: 'update', target: folder, set })).rejects.toThrow(`column "${Object.keys(set)}"`);
  }
});

test('chunks whose values stay are copied byte for byte', async () => {
  const { lake, folder, place } = onDisk();
  await copy(
    "SELECT i AS id, i % 9 AS n, 'v' || i AS v FROM range(4096) r(i)",
    place('a.parquet'),
    ', ROW_GROUP_SIZE 2048',
  );
  const chunks = async () => {
    const start = 'least(dictionary_page_offset, data_page_offset)::INT';
    const found = await query(
      `SELECT row_group_id || path_in_schema, ${start}, total_compressed_size::INT FROM parquet_metadata('${folder}a.parquet')`,
    );
    return found.map(([name, at, size]) => [name, readFileSync(`${folder}a.parquet`).toString('hex', at, at + size)]);
  };
  const before = await chunks();
  await lake.run(upsert(folder, [{ id: 4000, n: 4000 % 9, v: 'new' }]));
  expect((await chunks()).filter(([, bytes], i) => bytes !== before[i][1]).map(([name]) => name)).toEqual(['1v']);

  const second = await chunks();
  await lake.run(
    upsert(
      folder,
      [7, 3000].map((id) => ({ id, n: id === 7 ? 8 : id % 9, v: `w${id}` })),
    ),
  );
  const changed = (await chunks()).filter(([, bytes], i) => bytes !== second[i][1]);
  expect(changed.map(([name]) => name)).toEqual(['0n', '0v', '1v']);
  expect(await query(`SELECT concat(id, n, v) FROM ${scan(folder)} WHERE v LIKE 'w%'`)).toEqual([
    ['30003w3000'],
    ['78w7'],
  ]);
});

test('files whose columns differ keep their own types for as long as the values fit', async () => {
  const { lake, folder, place } = onDisk();
  await copy(
    'SELECT i::INT AS id, 0::SMALLINT AS n FROM range(4096) r(i)',
    place('a.parquet'),
    ', ROW_GROUP_SIZE 2048',
  );
  await copy("SELECT 'x' AS more, 5000::BIGINT AS ID, 0::BIGINT AS n", place('b.parquet'));
  const typesOfA = async () =>
    (await query(`SELECT column_name || ' ' || column_type FROM (DESCRIBE '${folder}a.parquet')`)).flat();
  await lake.run(upsert(folder, [{ id: 1, n: 1 }]));
  expect(await typesOfA()).toEqual(['id INTEGER', 'n SMALLINT']);
  const changes = [
    { id: 2, n: 2, more: 'y' },
    { id: 4000, n: 2 ** 40, more: null },
  ];
  expect(counted(await lake.run(upsert(folder, changes)))).toMatchObject({ updated: 2, rewritten: 1, added: 1 });
  expect(await typesOfA()).toEqual(['id INTEGER', 'more VARCHAR', 'n SMALLINT']);
  expect(await query(`SELECT count(*), sum(n), count(more) FROM ${scan(folder)}`)).toEqual([
    ['4097', String(2 ** 40 + 3), '2'],
  ]);
  await copy("SELECT 'text' AS n", place('c.parquet'));
  await expect(lake.rows(folder)).rejects.toThrow(/"n" is STRING in .*c\.parquet/);
});

test('markers, checksums and files with no extension or no rows are taken as their writers mean them', async () => {
  const { lake, folder, place, paths } = onDisk();
  await copy('SELECT 1 AS id, 0 AS n', place('m=01/20260101_0001_abc'));
  await copy('SELECT 2 AS id, 0 AS n', place('m=02/a.parquet'));
  await copy('SELECT 0 AS id, 0 AS n WHERE false', place('empty.parquet'));
  await copy('SELECT 9 AS id, 0 AS n', place('_temporary/0/m=01/a.parquet'));
  const others = ['README.md', '_SUCCESS', 'm=01_$folder$', 'm=02/.a.parquet.crc', 'notes.csv'];
  for (const path of [...others, 'm=01/.20260101_0001_abc.crc']) place(path, 'text');
  expect((await lake.rows(folder)).map(String)).toEqual(['1,0,01', '2,0,02']);
  const { mode } = statSync(`${folder}m=01/20260101_0001_abc`);

  const result = await lake.run(
    upsert(
      folder,
      [1, 3].map((id) => ({ id, n: 5, m: 1 })),
      { schema: 'm INT' },
    ),
  );
  expect(result.warnings).toEqual([expect.stringContaining('notes.csv')]);
  const data = ['empty.parquet', 'm=01/20260101_0001_abc', 'm=01/part', 'm=02/a.parquet'];
  expect(paths()).toEqual([...others, ...data, '_temporary/0/m=01/a.parquet'].sort());
  expect(statSync(`${folder}m=01/20260101_0001_abc`).mode).toBe(mode);

  await lake.run(write(folder, [{ id: 7, m: 3 }], { mode: 'overwrite' }));
  expect(paths()).toEqual([
    'README.md',
    '_SUCCESS',
    '_temporary/0/m=01/a.parquet',
    'm=01_$folder$',
    'm=3/part',
    'notes.csv',
  ]);
});

test('an overwrite does not take a plain subfolder for its own, and a cut file is an error', async () => {
  const { lake, folder, place } = onDisk();
  await copy('SELECT 1 AS id', place('other/a.parquet'));
  await expect(lake.run(write(folder, [{ id: 2 }], { mode: 'overwrite' }))).rejects.toThrow('other/a.parquet');
  expect(await lake.rows(folder)).toEqual([[1]]);
  place('cut.parquet', readFileSync(`${folder}other/a.parquet`).subarray(0, 40));
  await expect(lake.rows(folder)).rejects.toMatchObject({
    kind: 'corrupt',
    message: expect.stringContaining('cut.parquet'),
  });
});

test('a column that had no NULL when DuckDB wrote it takes one', async () => {
  const { lake, folder, place } = onDisk();
  await copy('SELECT i::INT AS id, 1 AS n, [1] AS list FROM range(2) r(i)', place('a.parquet'));
  await lake.run(
    upsert(
      folder,
      [1, 2].map((id) => ({ id, n: null, list: [null] })),
    ),
  );
  expect(await query(`FROM ${scan(folder)}`)).toEqual([
    [0, 1, [1]],
    [1, null, [null]],
    [2, null, [null]],
  ]);
});

test("DuckDB's NULL folder is NULL, also after a rewrite", async () => {
  const { lake, folder, place } = onDisk();
  await copy('SELECT 1 AS id, 0 AS n', place('day=NULL/a.parquet'));
  await copy('SELECT 2 AS id, 0 AS n', place('day=2026-01-02/a.parquet'));
  await lake.run({ op: 'update', target: folder, set: { n: 1 }, where: 'day IS NULL' });
  expect(await lake.rows({ folder, where: "day IS NULL OR day > DATE '2026-01-01'" })).toEqual([
    [1, 1, null],
    [2, 0, '2026-01-02'],
  ]);
});

test('a column of a type that we lack stops only the jobs that need its values', async () => {
  const { lake, folder, place } = onDisk();
  await copy('SELECT 1 AS id, 0 AS n, INTERVAL 3 DAY AS span', place('a.parquet'));
  await lake.run(
    upsert(
      folder,
      [1, 2].map((id) => ({ id, n: 5 })),
    ),
  );
  expect(await query(`SELECT n, span::VARCHAR FROM ${scan(folder)}`)).toEqual([
    [5, '3 days'],
    [5, null],
  ]);
  expect(await lake.rows({ files: `${folder}a.parquet`, columns: 'n' })).toEqual([[5]]);
  await expect(lake.rows(folder)).rejects.toMatchObject({
    kind: 'unsupported',
    message: expect.stringContaining('INTERVAL'),
  });
});

test('copied chunks of floats get the count of NaNs that their writer left out', async () => {
  const { lake, folder, place } = onDisk();
  const select = `SELECT id::INT AS id, 0 AS n, nullif(id, 1)::DOUBLE AS plain, if(id = 2, 'NaN', '1')::FLOAT AS odd,
    ['NaN'::DOUBLE, id, NULL] AS list, {'x': nullif(id, 0)::DOUBLE} AS point FROM range(3) r(id)`;
  await copy(select, place('a.parquet'));
  // An older writer has no count, and gives bounds whether or not there is a NaN.
  const bytes = readFileSync(place('a.parquet'));
  const { schema, rowGroups } = decodeFooter(bytes);
  for (const { metadata } of rowGroups[0].chunks.slice(2)) {
    const one = new Uint8Array((metadata.path[0] === 'odd' ? Float32Array : Float64Array).of(1).buffer);
    const { min = one, max = one } = metadata.statistics;
    metadata.statistics = { min, max };
  }
  place('a.parquet', Buffer.concat([bytes.subarray(0, -footerSize(bytes)), encodeFooter(schema, rowGroups)]));
  await lake.run({ op: 'update', target: folder, set: { n: '1' }, where: 'id = 0' });
  const [[file]] = await query(`FROM glob('${folder}*.parquet')`);
  const [{ chunks }] = decodeFooter(readFileSync(file)).rowGroups;
  const floats = chunks.slice(2).map(({ metadata }) => metadata.statistics);
  expect(floats.map(({ nanCount, nullCount, max }) => [nanCount, nullCount, max !== undefined])).toEqual([
    [0, 1, true],
    [1, 0, false],
    [3, 3, false],
    [0, 1, true],
  ]);
  for (const where of ['isnan(odd)', 'plain > 1', 'point.x IS NULL', 'list[3] IS NULL']) {
    const ids = (from) => query(`SELECT id FROM ${from} WHERE ${where}`);
    expect(await ids(scan(folder))).toEqual(await ids(`(${select})`));
  }
});
