import { expect, test, vi } from 'vitest';
import { range, sum } from '../../../lib/core/collections.ts';
import { testLake } from '../../support/lake.ts';
import { counted, upsert, write } from './disk.ts';

/** A folder of `count` files, in which file N has the ids from 10N, and whose names have this extension. */
async function manyFiles(count, extension = '.parquet', options = {}) {
  const lake = testLake(options);
  const rows = range(2 * count).map((i) => ({ id: 5 * i, name: `n${1000 + i}`, p: i >> 1 }));
  const { insertedFiles } = await lake.run(write({ folder: 'parts', partitionBy: 'p' }, rows));
  for (const path of insertedFiles) await lake.store.move(path, `/data/t/${/p=(\d+)/.exec(path)[1]}${extension}`);
  return lake;
}

test.each([
  ['an insert', upsert('t/', [{ id: -1, name: 'new' }])],
  ['an update', upsert('t/', [{ id: 55, name: 'changed' }])],
  ['a delete by text', { op: 'delete', target: 't/', where: "NAME = 'n1011'" }],
  ['a read', { op: 'read', source: { folder: 't', where: 'id = 55' }, out: 'out/' }],
])('%s takes one more GET for each further file', async (_, job) => {
  for (const extension of ['.parquet', '']) {
    const gets = async (count) => (await (await manyFiles(count, extension)).run(job)).stats.getRequests;
    expect((await gets(30)) - (await gets(10))).toBe(20);
  }
});

test('files are pruned by bounds that tasks have kept, in the type of the whole folder', async () => {
  const lake = await manyFiles(10, '.parquet', { inlineBytes: 0 });
  await lake.run(write('narrow/', [{ id: 1000 }, { id: null }], { schema: 'id SMALLINT' }));
  await lake.store.move(
    (await lake.store.list('/data/narrow', { shallow: true }))[0].location,
    '/data/t/narrow.parquet',
  );
  for (const [where, files, rows] of [
    ['id BETWEEN 15 AND 20', 2, 2],
    ['id > 999', 1, 1],
    ['id IS NULL', 1, 1],
    ['name IS NULL', 1, 2],
    ["name >= 'n1018'", 1, 2],
  ]) {
    const source = { folder: 't', where };
    expect(await lake.explain({ op: 'read', source }), where).toContain(`: ${files} files of`);
    expect(await lake.rows(source), where).toHaveLength(rows);
  }
});

test('a receipt does not grow with the folder, and a repeat still lists the preserved files', async () => {
  const job = upsert('t/', [{ id: 5, name: 'changed' }], { token: 'once' });
  const sizes = [];
  for (const count of [10, 40]) {
    const lake = await manyFiles(count, '');
    await lake.file('t/notes', 'not Parquet');
    const { stats: _, ...first } = await lake.run(job);
    expect(counted(first)).toMatchObject({ rewritten: 1, preserved: count - 1 });
    expect(await lake.run(job)).toMatchObject({ ...first, replayed: true });
    sizes.push(sum(await lake.store.list('/data/t/_lakemerge'), ({ size }) => size));
  }
  expect(sizes[1]).toBe(sizes[0]);
});

/** Adds finished turns and receipts to the journal of a folder that has had one commit. */
async function withHistory(lake, turns) {
  await lake.run(write('t/', [{ id: 0 }]));
  for (const turn of range(turns + 1).slice(2)) {
    await lake.file(`t/_lakemerge/turns/_${turn}`, '');
    await lake.file(`t/_lakemerge/tokens/_${turn}`, '{}');
  }
}

test('a job lists no more of a long journal than its last hundred turns', async () => {
  const lake = testLake();
  await withHistory(lake, 1199);
  await lake.run(upsert('t/', [{ id: 1 }]));
  const list = vi.spyOn(lake.store, 'list');
  await lake.run(upsert('t/', [{ id: 2 }]));
  const listings = await Promise.all(list.mock.results.map(({ value }) => value));
  expect(listings.flat().length).toBeLessThan(30);
  expect(await lake.store.stat('/data/t/_lakemerge/turns/_1201')).toBeDefined();
});

test.each([50, 150, 199, 200, 250, 1050])(
  'a job follows turn %i, though the only mark is that of 100',
  async (turns) => {
    const lake = testLake();
    await withHistory(lake, turns);
    await lake.file('t/_lakemerge/hundreds/_1', '');
    const list = vi.spyOn(lake.store, 'list');
    await lake.run(upsert('t/', [{ id: 1 }]));
    expect(list.mock.calls.length).toBeLessThan(10);
    expect(await lake.store.list('/data/t/_lakemerge/turns')).toHaveLength(turns + 1);
    expect(await lake.store.stat(`/data/t/_lakemerge/turns/_${turns + 1}`)).toBeDefined();
  },
);
