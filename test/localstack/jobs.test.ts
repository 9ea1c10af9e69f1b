/** Whole jobs, through the deployed state machine and the built bundles. */
import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { openLake } from 'lakemerge';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { sum } from '../../lib/core/collections.ts';
import { startPython } from '../interop/peers/index.ts';
import { givenTable, idsUpTo, newName, rowsOf, SCHEMA } from '../runners/contract.ts';
import { deployment, executionOf, files, lake, listing, locationOf, store } from './stack.ts';

const folder = await mkdtemp(join(tmpdir(), 'lakemerge-stack-'));
afterAll(() => rm(folder, { recursive: true, force: true }));

/** By the task function's own log. */
async function countLambdaTasks(id) {
  const log = await readFile(join(process.env.LAKEMERGE_LOCALSTACK_LOGS, 'localstack.log'), 'utf8');
  return log.split('\n').filter((line) => line.includes('"task ended"') && line.includes(id)).length;
}

async function readWithPython(table) {
  for (const name of await listing(locationOf(table))) {
    const path = join(folder, 'copy', table.name.replace('.', '.db/'), name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, await store.read(`${locationOf(table)}/${name}`));
  }
  const python = await startPython();
  onTestFinished(() => python.close());
  return (await python.read(join(folder, 'copy'), table.name)).sort((a, b) => a.id - b.id);
}

test('an upsert and a bucket join over 16 buckets give the rows that they give locally', async () => {
  const local = await openLake(join(folder, 'warehouse'));
  const [orders, scores] = [newName(), newName()];
  const csv = `id,n,note\n${idsUpTo(400, 301)
    .map((id) => `${id},${-id},é${id}\n`)
    .join('')}`;
  await writeFile(join(folder, 'changes.csv'), csv);
  await store.write(`${files}/changes.csv`, Buffer.from(csv));
  for (const each of [local, lake]) {
    await each.table(orders).create({ schema: SCHEMA, primaryKey: 'id', buckets: 16 });
    await each.table(orders).write(idsUpTo(500).map((id) => ({ id, n: id, note: 'old' })));
    await each.table(scores).create({ schema: 'id INT, tags ARRAY<STRING>', primaryKey: 'id', buckets: 16 });
    await each.table(scores).write(idsUpTo(300).map((id) => ({ id: 3 * id, tags: ['a', `${id}`] })));
  }

  const upsert = (path) => ({ op: 'merge', target: orders, source: { files: path }, strategy: 'upsert', tasks: 16 });
  const merging = await lake.submit(upsert(`${files}/changes.csv`));
  const { stats: _, ...counts } = await local.run(upsert(join(folder, 'changes.csv')));
  expect(await merging.result()).toMatchObject({ ...counts, updated: 200, inserted: 200 });
  expect(await countLambdaTasks(merging.id)).toBeGreaterThanOrEqual(16);
  const { tasks, putRequests, gbSeconds } = (await merging.result()).stats;
  expect(putRequests).toBeGreaterThan(2 * tasks);
  expect(gbSeconds).toBeGreaterThan(0);
  const expected = await rowsOf(local, orders);
  expect(await rowsOf(lake, orders)).toEqual(expected);
  expect(await readWithPython(lake.table(orders))).toEqual(expected);

  const [source, out] = [{ join: { left: orders, right: scores, on: 'id', how: 'outer' } }, `${files}/${randomUUID()}`];
  const joining = await lake.submit({ op: 'read', source, out, tasks: 16 });
  expect((await joining.result()).stats).toMatchObject({ via: 'bucket', bytesShuffled: 0 });
  expect(await countLambdaTasks(joining.id)).toBeGreaterThanOrEqual(16);
  expect(JSON.stringify(await rowsOf(lake, { files: out }))).toBe(JSON.stringify(await rowsOf(local, source)));
});

test('range and shuffle joins give the same rows as a loop', async () => {
  const [left, right] = [lake.table(newName()), lake.table(newName())];
  for (const from of [1, 101]) {
    await left.write(
      idsUpTo(100, from).map((id) => ({ id, a: `a${id}` })),
      { clusterBy: 'id', schema: 'id INT, a STRING' },
    );
    await right.write(
      idsUpTo(50, from).map((id) => ({ id, b: `b${id}` })),
      { clusterBy: 'id', schema: 'id INT, b STRING' },
    );
  }
  const expected = idsUpTo(200).map((id) => ({ id, a: `a${id}`, b: (id - 1) % 100 < 50 ? `b${id}` : null }));
  const joined = (via) => ({ join: { left: left.name, right: right.name, on: 'id', how: 'left', via } });

  const out = `${files}/${randomUUID()}`;
  expect((await lake.read(joined('range')).writeParquet(out, { tasks: 2 })).stats.via).toBe('range');
  expect(await rowsOf(lake, { files: out })).toEqual(expected);
  // This caller reads the shuffle that the stack left for it.
  expect(await rowsOf(lake, joined('shuffle'), { tasks: 2 })).toEqual(expected);
});

test('a small job ends in its first Lambda, and leaves only its spec', async () => {
  const path = join(folder, 'small.jsonl');
  await writeFile(path, '{"id": 1}\n');
  const job = await lake.submit({ op: 'write', target: newName(), source: { files: path } });
  expect(await executionOf(job.id)).toMatchObject({ status: 'SUCCEEDED', entered: ['Advance', 'Next', 'Ended'] });
  expect(await job.status()).toMatchObject({ state: 'succeeded', result: { snapshot: 1, inserted: 1 } });
  expect(await listing(`${deployment.warehouse}/_lakemerge/jobs/${job.id}`)).toEqual(['job.json']);
});

test('ten executions at once on one row all land', async () => {
  const { table } = await givenTable(lake, 1, { buckets: 16 });
  const clauses = { whenMatched: [{ update: { n: 't.n + s.n' } }], whenNotMatched: [{ insert: { id: 's.id' } }] };
  const sources = idsUpTo(10, 2).map((id) => [1, id].map((key) => ({ id: key, n: id })));
  const results = await Promise.all(sources.map((source) => table.merge(source, clauses)));
  expect(new Set(results.map(({ snapshot }) => snapshot)).size).toBe(10);
  const rows = await rowsOf(lake, table.name);
  expect(rows.map(({ id }) => id)).toEqual(idsUpTo(11));
  expect(rows[0].n).toBe(sum(idsUpTo(11), (id) => id));
});

test('a job whose task is killed once succeeds', async () => {
  const marker = `${files}/${randomUUID()}`;
  const { table, rows } = await givenTable(lake, 20, { note: marker.replace('s3://', '') });
  const result = await table.update({ n: { fn: 'dieOnce', columns: ['n', 'note'] } }, { tasks: 2 });
  expect(await store.stat(marker)).toBeDefined();
  expect(result).toMatchObject({ snapshot: 2, updated: 20 });
  expect(await rowsOf(lake, table.name)).toEqual(rows.map((row) => ({ ...row, n: 2 * row.n })));
});

test('a job whose task always dies commits nothing, and leaves no file in the table', async () => {
  const { table } = await givenTable(lake, 20, { buckets: 2 });
  const before = await listing(locationOf(table));
  const job = await lake.submit({
    op: 'update',
    target: table.name,
    set: { n: { fn: 'alwaysDie', columns: 'n' } },
    tasks: 2,
  });
  const error = { kind: 'unavailable', message: expect.stringContaining('kept failing') };
  await expect(job.result()).rejects.toMatchObject(error);
  expect((await executionOf(job.id)).status).toBe('FAILED');
  expect(await job.status()).toMatchObject({ state: 'failed', error });
  expect(await listing(locationOf(table))).toEqual(before);
});
