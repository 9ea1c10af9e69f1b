import { tableFromArrays, tableToIPC } from 'apache-arrow';
import { expect, test } from 'vitest';
import { namesOf } from '../../../lib/core/names.ts';
import { testLake } from '../../support/lake.ts';

async function lakeWith(files) {
  const lake = testLake();
  for (const [name, content] of Object.entries(files)) await lake.file(name, content);
  return lake;
}

test.each([
  ['in/*.csv', [1, 2]],
  ['in/**/*.csv', [1, 2, 3]],
  ['in', [1, 2, 3]],
  ['in/[b].csv', [2]],
  ['odd[1].csv', [4]],
  [
    ['in/b.csv', 'in/*.csv'],
    [2, 1],
  ],
])('%j names files in order, each once, and no markers', async (files, ids) => {
  const lake = await lakeWith({
    'in/a.csv': 'id\n1\n',
    'in/b.csv': 'id\n2\n',
    'in/sub/c.csv': 'id\n3\n',
    'in/_SUCCESS': 'done',
    'in/.a.csv': 'id\n9\n',
    'odd[1].csv': 'id\n4\n',
  });
  expect((await lake.read({ files })).values.flat()).toEqual(ids.map(BigInt));
});

test.each([
  ['gone.csv', 'not-found', 'there is no file "gone.csv"'],
  ['ice.shop.orders', 'not-found', 'there is no file "ice.shop.orders"; if it is a table, attach its catalog'],
  ['*.json', 'not-found', 'no file matches "*.json"'],
  ['https://example.invalid/a.csv', 'invalid', 'neither a local path nor at s3://'],
  ['hive', 'invalid', '"day" in the path hive/day=1/a.csv is not read as a column'],
  ['empty.parquet', 'corrupt', 'empty.parquet'],
])('%s is refused', async (files, kind, message) => {
  const lake = await lakeWith({ 'hive/day=1/a.csv': 'id\n1\n', 'empty.parquet': '' });
  await expect(lake.read({ files })).rejects.toMatchObject({ kind, message: expect.stringContaining(message) });
});

test('formats go by content, and files are united by column name', async () => {
  const lake = await lakeWith({
    a: tableToIPC(tableFromArrays({ id: Int32Array.of(1), s: ['x'] }), 'file'),
    b: 'S,id\n007,2\n',
  });
  await lake.run({ op: 'read', source: { rows: [{ id: 3, more: true }] }, out: 'c' });
  expect(await lake.rows({ files: ['a', 'b', 'c'] })).toEqual([
    [1, 'x', null],
    [2, '007', null],
    [3, null, true],
  ]);
  expect(await lake.rows({ files: ['a', 'b', 'c'], columns: 's', where: 'id < 3 AND more IS NULL' })).toEqual([
    ['007'],
    ['x'],
  ]);
  const merge = { op: 'merge', target: 'db.t', source: { files: ['a', 'c'] } };
  await lake.given('db.t', 'id BIGINT, s STRING, more BOOLEAN');
  const lacksS = /^c\/.* lacks the column "s"/;
  await expect(lake.run({ ...merge, on: 's', strategy: 'upsert' })).rejects.toThrow(lacksS);
  await expect(lake.run({ ...merge, on: 'id', whenMatched: [{ update: '*' }] })).rejects.toThrow(lacksS);
});

test('typed files that disagree are refused', async () => {
  const lake = testLake();
  await lake.run({ op: 'read', source: { rows: [{ id: 1 }] }, out: 'a' });
  await lake.run({ op: 'read', source: { rows: [{ id: true }] }, out: 'b' });
  await expect(lake.read({ files: ['a', 'b'] })).rejects.toThrow(/"id" is BIGINT in a\/.* and BOOLEAN in b\//);
});

test('a column of nothing but NULL fits any condition', async () => {
  expect(await testLake().rows({ rows: [{ id: 1, gone: null }], where: 'gone = TRUE OR gone > 5 OR id = 1' })).toEqual([
    [1, null],
  ]);
});

test('an export needs an empty folder, and keeps its columns when it has no rows', async () => {
  const lake = testLake();
  const job = { op: 'read', source: { rows: [{ id: 1 }], where: 'id = 2' }, out: 'out/' };
  expect(await lake.run(job)).toMatchObject({
    sourceCount: 0,
    insertedFiles: [expect.stringMatching(/^\/data\/out\/part-/)],
  });
  expect(namesOf((await lake.read({ files: 'out' })).fields)).toEqual(['id']);
  await expect(lake.run(job)).rejects.toThrow('"out/" is not an empty folder');
});

test("a row that the condition drops need not meet the target's NOT NULL", async () => {
  const lake = testLake();
  await lake.given('db.t', 'id INT NOT NULL, v STRING', { primaryKey: 'id' });
  await lake.file('dirty.csv', 'id,v\n1,a\n,b\n');
  for (const job of [{ op: 'write' }, { op: 'merge', strategy: 'upsert' }]) {
    const load = (where) => lake.run({ ...job, target: 'db.t', source: { files: 'dirty.csv', where } });
    await load('id IS NOT NULL');
    await expect(load("v = 'b'")).rejects.toMatchObject({
      kind: 'invalid',
      message: expect.stringMatching(/dirty.csv.*"id"/),
    });
  }
  expect(await lake.rows('db.t')).toEqual([[1, 'a']]);
});

test.each(['constructor', 'toString', 'isLosslessNumber'])('a column may be named %s', async (name) => {
  const lake = testLake();
  const upsert = (rows) => lake.run({ op: 'merge', target: 'db.t', source: { rows }, on: 'id', strategy: 'upsert' });
  await upsert([{ id: 1, [name]: 1 }, { id: 2 }]);
  await lake.run({ op: 'update', target: 'db.t', set: { id: 'id', [name]: 5 }, where: 'id = 1' });
  expect(await lake.rows('db.t')).toEqual([
    [1, 5],
    [2, null],
  ]);
});
