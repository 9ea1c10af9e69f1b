import { expect, test, vi } from 'vitest';
import { behind, VirtualNetwork } from '../../bench/slow-storage.js';
import { range } from '../../lib/core/collections.ts';
import { MemoryStore } from '../../lib/storage/memory-store.ts';
import { testLake } from '../support/lake.ts';

const rowsFrom = (first: number, count: number) => Array.from({ length: count }, (_, i) => [first + i, i]);
const source = { files: ['changes.csv'] };
const upsert = { op: 'merge', target: 'db.t', source, on: 'id', strategy: 'upsert' };

/** Runs a job on a table of eight buckets, and gives the requests of each tick up to its result. */
async function ticksOf(job: object) {
  const direct = testLake();
  await direct.given('db.t', 'id INT, v INT', { primaryKey: 'id', buckets: 8 }, rowsFrom(0, 200));
  await direct.file('changes.csv', ['id,v', ...rowsFrom(150, 100)].join('\n'));
  const network = new VirtualNetwork(() => vi.dynamicImportSettled());
  const { store, ledger } = behind(network, { store: direct.store, ledger: await direct.environment.ledger() });
  const slow = testLake({ store, ledger: async () => ledger });
  const result = await network.run(() => slow.run(job));
  const ticks = network.ticks.filter(([label]) => !label.startsWith('deleteFolder'));
  return { result, ticks, rows: await direct.rows('db.t') };
}

test('the virtual clock counts requests in a row, and not those side by side', async () => {
  const network = new VirtualNetwork();
  const { store } = behind(network, { store: new MemoryStore(), ledger: {} });
  const chain = async (...names) => {
    for (const name of names) await store.stat(name);
  };
  await network.run(() => Promise.all([chain('a', 'b', 'c'), chain('d')]));
  expect(network.ticks).toEqual([['stat a', 'stat d'], ['stat b'], ['stat c']]);
});

test.each([
  ['a small merge', upsert, 14],
  ['a small merge with a token', { ...upsert, token: 'once' }, 18],
  ['a small write', { op: 'write', target: 'db.t', source }, 13],
])('%s waits for few round trips', async (_, job, expected) => {
  const { result, ticks, rows } = await ticksOf(job);
  expect([result.snapshot, rows.length]).toEqual([2, 250]);
  expect(ticks.length, ticks.map((labels) => labels.join(', ')).join('\n')).toBe(expected);
});

test('a small merge fetches its source once, and stores no shuffle', async () => {
  const labels = (await ticksOf(upsert)).ticks.flat();
  expect(labels.filter((label) => label.includes('changes.csv'))).toHaveLength(2);
  expect(labels.filter((label) => label.includes('lakemerge-job-'))).toEqual([]);
});

test('a commit reads the table after the ledger, and claims after its manifests are stored', async () => {
  const { ticks } = await ticksOf(upsert);
  const last = (pattern: RegExp) => ticks.findLastIndex((labels) => labels.some((label) => pattern.test(label)));
  const steps = [/^lastTurn/, /^read .*LATEST/, /^write .*manifest/, /^claim/, /^create .*snapshot-2/, /^settle/];
  const order = steps.map(last);
  expect(order.every((tick, i) => tick > (order[i - 1] ?? -1))).toBe(true);
});

/** Reads 8,000 rows, which are too many for a job without tasks. */
async function readOf(table: string, layout: object | undefined, where: string, columns?: string) {
  const direct = testLake();
  const rows = Array.from({ length: 8000 }, (_, id) => ({ id, key: `k${(id % 36).toString(36)}${id}`, v: 'x' }));
  if (layout) await direct.run({ op: 'create', table, schema: 'id BIGINT, key STRING, v STRING', ...layout });
  await direct.run({ op: 'write', target: table, source: { rows } });
  const network = new VirtualNetwork(() => vi.dynamicImportSettled());
  const { store } = behind(network, { store: direct.store, ledger: {} });
  const query = columns && { query: `SELECT ${columns} FROM ${table} WHERE ${where}` };
  const job = { op: 'read', source: query ?? { [layout ? 'table' : 'folder']: table, where }, out: 'out/' };
  const result = await network.run(() => testLake({ store, inlineBytes: 100_000 }).run(job));
  return { result, ticks: network.ticks.filter(([label]) => !label.startsWith('deleteFolder')) };
}

test.each([
  ['db.t', { primaryKey: 'id' }, 'id < 100', 100],
  ['db.t', { primaryKey: 'id' }, 'v IS NOT NULL AND id BETWEEN 4000 AND 4099', 100],
  ['db.t', { primaryKey: 'key' }, "key >= 'kz'", 222],
  ['db.t', {}, 'id >= 7900', 100],
  ['ice.db.t', { partitionBy: 'bucket(8, id)' }, 'id < 100', 100],
  ['t/', undefined, 'id < 100', 100],
])('a narrow read of %s %j where %s waits for under 12 round trips', async (table, layout, where, count) => {
  const { result, ticks } = await readOf(table, layout, where);
  expect([result.sourceCount, result.stats.tasks <= 2]).toEqual([count, true]);
  expect(ticks.length, ticks.map((labels) => labels.join(', ')).join('\n')).toBeLessThan(12);
});

test.each(['*', 'id + 1 AS next, upper(v) AS v'])('so does a narrow SELECT of %s', async (columns) => {
  const { result, ticks } = await readOf('db.t', { primaryKey: 'id' }, 'id < 100', columns);
  expect([result.sourceCount, result.stats.tasks <= 2]).toEqual([100, true]);
  expect(ticks.length, ticks.map((labels) => labels.join(', ')).join('\n')).toBeLessThan(12);
});

test('a LIMIT over computed columns reads no further file than it needs', async () => {
  const lake = testLake();
  for (const id of range(6)) await lake.run({ op: 'write', target: 't/', source: { rows: [{ id }] } });
  const requestsOf = async (limit: number) => {
    const source = { query: `SELECT id + 1 AS next FROM 't/*.parquet' LIMIT ${limit}` };
    return (await lake.run({ op: 'read', source, out: `out-${limit}/` })).stats.getRequests;
  };
  expect((await requestsOf(6)) - (await requestsOf(1))).toBe(5);
});

test('a read that wants most rows still goes to tasks', async () => {
  const { result } = await readOf('db.t', { primaryKey: 'id' }, 'id >= 100');
  expect([result.sourceCount, result.stats.tasks]).toEqual([7900, 8]);
});
