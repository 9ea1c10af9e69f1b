import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openLake } from '../../../lib/api/index.ts';
import { range } from '../../../lib/core/collections.ts';
import { parseSpec } from '../../../lib/spec/spec.ts';
import { pathsOf, tablesOf } from '../../../lib/spec/visit.ts';
import { cliIn, tempFolder } from '../../support/cli.ts';
import { testLake } from '../../support/lake.ts';
import { counted, upsert, write } from './disk.ts';

const COMPACT = { op: 'compact', table: 't/' };
const PARTITIONED = { folder: 't', partitionBy: 'p' };

const dataFiles = async (lake) =>
  (await lake.store.list('/data/t')).map(({ location }) => location).filter((path) => !path.includes('/_lakemerge/'));

/** A folder with a file for each of these rows. */
async function fileForEach(rows, target = 't/', options = {}) {
  const lake = testLake(options);
  for (const row of rows) await lake.run(write(target, [row]));
  return lake;
}

const idRows = (count) => range(count).map((id) => ({ id }));

test.each([undefined, 0])(
  'compact joins the files of each partition that has enough (inline: %s)',
  async (inlineBytes) => {
    const rows = [...'aaaaabb'].map((p, id) => ({ id, p }));
    const lake = await fileForEach(rows, PARTITIONED, { inlineBytes });
    const before = await lake.rows('t/');
    const dry = await lake.run(COMPACT, { dryRun: true });
    expect(dry.upkeep).toMatchObject([{ table: 't/', filesRemoved: 5, filesAdded: 0 }]);
    expect(await dataFiles(lake)).toHaveLength(7);

    expect(counted(await lake.run(COMPACT))).toMatchObject({
      ...{ rewritten: 5, added: 1, preserved: 2, deleted: 0, inserted: 0, targetCountBefore: 7, targetCountAfter: 7 },
      upkeep: [{ filesRemoved: 5, filesAdded: 1, bytesRemoved: dry.upkeep[0].bytesRemoved }],
    });
    expect((await lake.run(COMPACT)).upkeep).toMatchObject([{ filesRemoved: 0 }]);
    expect((await lake.run({ ...COMPACT, full: true })).upkeep).toMatchObject([{ filesRemoved: 2, filesAdded: 1 }]);
    expect((await dataFiles(lake)).map((path) => path.split('/')[3])).toEqual(['p=a', 'p=b']);
    expect(await lake.rows('t/')).toEqual(before);
  },
);

test('compact keeps every column and the widest type, and a token makes it happen once', async () => {
  const lake = testLake();
  await lake.run(write('t/', [{ id: 1 }], { schema: 'id INT' }));
  await lake.run(write('t/', [{ id: 2 ** 40, v: 'x' }], { schema: 'id BIGINT, v STRING' }));
  const job = { ...COMPACT, full: true, token: 'once' };
  const { upkeep } = await lake.run(job);
  await lake.run(write('t/', [{ id: 3 }]));
  expect(await lake.run(job)).toMatchObject({ replayed: true, upkeep });
  expect(await dataFiles(lake)).toHaveLength(2);
  expect(await lake.rows('t/')).toEqual([
    [1, null],
    [2 ** 40, 'x'],
    [3, null],
  ]);
});

test('compact leaves backups and subfolders alone, and refuses two datasets', async () => {
  const lake = await fileForEach(idRows(2));
  const bytes = await lake.store.read((await dataFiles(lake))[0]);
  for (const path of ['a.bak', 'b.bak', 'old/a.parquet', 'old/b.parquet']) await lake.file(`t/${path}`, bytes);
  expect(counted(await lake.run({ ...COMPACT, full: true }))).toMatchObject({ rewritten: 2, preserved: 4 });

  const { insertedFiles } = await lake.run(write('other/', [{ name: 'x' }]));
  await lake.store.move(insertedFiles[0], '/data/t/names.parquet');
  await expect(lake.run(COMPACT)).rejects.toThrow('may not be one dataset');
});

test.each([
  [{ table: 'none/' }, 'the folder "none/" does not exist'],
  [{ buckets: 2 }, '"buckets" is for tables'],
  [{ purgeDeletes: true }, '"purgeDeletes" is for tables'],
  [{ op: 'drop' }, 'drop takes a table, and "t/" is a folder'],
])('%j is refused', async (fields, message) => {
  const lake = await fileForEach(idRows(1));
  await expect(lake.run({ ...COMPACT, ...fields })).rejects.toThrow(message);
});

test('the folder of a compaction is a path that the job writes to, which a stack must allow', () => {
  const spec = parseSpec({ op: 'compact', table: 's3://bucket/t/' });
  expect([pathsOf(spec), tablesOf(spec)]).toEqual([[['s3://bucket/t/', 'output']], []]);
});

test("a compaction that another job gets ahead of keeps that job's change", async () => {
  const lake = await fileForEach(idRows(5));
  const jobs = [COMPACT, { op: 'delete', target: 't/', where: 'id = 2' }, write('t/', [{ id: 9 }])];
  await Promise.all(jobs.map((job) => lake.run(job)));
  expect(await lake.rows('t/')).toEqual([[0], [1], [3], [4], [9]]);
});

test('an upsert joins no files, so a damaged one that it does not need fails only a compaction', async () => {
  const lake = await fileForEach(idRows(40));
  const [damaged] = await dataFiles(lake);
  await lake.store.write(damaged, (await lake.store.read(damaged)).fill(255, 4, 20));
  expect(counted(await lake.run(upsert('t/', [{ id: 40 }])))).toMatchObject({ inserted: 1, preserved: 40 });
  await expect(lake.run(COMPACT)).rejects.toMatchObject({ kind: 'corrupt' });
  expect(await dataFiles(lake)).toHaveLength(41);
});

test('the library and the command compact a folder', async () => {
  const root = tempFolder();
  const folder = (await openLake(join(root, 'warehouse'))).folder(join(root, 't'));
  for (const id of range(5)) await folder.write([{ id }]);
  expect((await folder.compact()).upkeep).toMatchObject([{ filesRemoved: 5, filesAdded: 1 }]);
  await folder.write([{ id: 5 }]);
  const { stdout } = await cliIn(root)(['compact', 't/', '--full']);
  expect(stdout).toMatch(/^t\/: compacted 2 files of .* into 1 of [^.]*B\.\n$/);
  expect(await folder.read().count()).toBe(6);
});
