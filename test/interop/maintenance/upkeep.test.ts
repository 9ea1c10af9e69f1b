/** Java Paimon reads, and goes on working with, tables after each kind of upkeep. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { range } from '../../../lib/core/collections.ts';
import { DiskStore } from '../../../lib/storage/disk-store.ts';
import { EVOLUTION, inAnyOrder, testLake } from '../../support/lake.ts';
import { KINDS, LAYOUTS } from '../../tables/paimon/maintenance/support.ts';
import { startJava } from '../peers/index.ts';

const java = await startJava();
const warehouse = mkdtempSync(join(tmpdir(), 'upkeep-'));
const lake = testLake({ store: new DiskStore(), warehouse });
const ALL = { keep: 1, olderThan: '0s' };

afterAll(async () => {
  await java.close();
  rmSync(warehouse, { recursive: true });
});

function verbsOf(table: string) {
  return {
    on: (op, options) => lake.run({ op, table, ...options }),
    change: (op, options) => lake.run({ op, target: table, ...options }),
    upsert: (...rows) => lake.run({ op: 'merge', target: table, source: { rows }, on: 'id', strategy: 'upsert' }),
    /** The rows that both read. */
    async agreed(columns?: string[]) {
      const ours = await lake.rows({ table, columns });
      const theirs = await java.read(warehouse, table, { columns });
      const names = columns ?? (await lake.read(table)).fields.map(({ name }) => name);
      expect(inAnyOrder(theirs.map((row) => names.map((name) => row[name])))).toEqual(ours);
      return ours;
    },
  };
}

test.each(KINDS)('%s: alter', async (kind) => {
  const table = `alter.${kind}`;
  const { on, change, agreed } = verbsOf(table);
  const schema = 'id INT, a INT, f FLOAT, d DECIMAL(5,2), n INT, t TIMESTAMP(3), s VARCHAR(3), l ARRAY<INT>, x STRING';
  await lake.given(table, schema, LAYOUTS[kind], [[1, 7, 1.5, '1.25', 3, '2026-01-02T03:04:05.678', 'abc', [1], 'x']]);
  await change('update', { set: { a: 'a + 1', x: "'y'" } });
  await on('alter', {
    widenColumns: 'a BIGINT, f DOUBLE, d DECIMAL(24,4), n DECIMAL(12,2), t TIMESTAMP(6), s STRING, l ARRAY<BIGINT>',
  });
  await agreed();
  await on('alter', {
    dropColumns: 'x',
    renameColumns: { id: 'key', a: 's', s: 'a' },
    addColumns: 'x STRING',
    setOptions: { 'target-file-size': '64 mb' },
  });
  await change('write', { source: { rows: [{ key: 2, s: 2 ** 40, x: 'new' }] } });
  const rows = await agreed();
  expect(rows[0]).toEqual([1, 8, 1.5, '1.2500', '3.00', '2026-01-02T03:04:05.678000', 'abc', [1], null]);
  expect(
    await java.read(warehouse, table, {
      filter: [
        ['key', '=', 1],
        ['s', '=', 8],
      ],
    }),
  ).toHaveLength(1);
  await java.compact(warehouse, table);
  expect(await agreed()).toEqual(rows);
});

test.each(KINDS)('%s: compaction, rollback and expiry', async (kind) => {
  const table = `upkeep.${kind}`;
  const { on, change, upsert, agreed } = verbsOf(table);
  const read = () => agreed(kind === 'evolution' ? ['_ROW_ID', 'id', 'v'] : undefined);
  await lake.given(
    table,
    'id INT, v INT',
    LAYOUTS[kind],
    range(6).map((id) => [id, 0]),
  );
  const { snapshot } = await change('delete', { where: 'id = 2' });
  const early = await read();
  for (const v of range(7)) await upsert({ id: 1, v }, { id: 10 + v, v });
  await change('delete', { where: 'id IN (3, 12)' });
  const late = await read();
  const full = await on('compact', { full: true });
  expect(await read()).toEqual(late);
  await on('rollback', { snapshot });
  expect(await read()).toEqual(early);
  await on('rollback', { snapshot: full.snapshot });
  expect(await read()).toEqual(late);
  await on('rollback', { snapshot });
  // Java's expiry must spare the files that were removed and have come back.
  await java.write(warehouse, table, [{ id: 99, v: 0 }]);
  await java.expire(warehouse, table, 1);
  const rows = await read();
  expect(rows).toHaveLength(early.length + 1);
  await java.compact(warehouse, table);
  await on('expire', ALL);
  expect(await agreed(['id', 'v'])).toEqual(inAnyOrder(rows.map((row) => row.slice(-2))));
});

test('a file that a rollback moves down a level can be moved up again', async () => {
  const table = 'db.levels';
  const { on, agreed } = verbsOf(table);
  await lake.given(table, 'id INT', { primaryKey: 'id', buckets: 1 }, [[1]]);
  for (const compact of [
    () => on('compact', { full: true }),
    () => java.compact(warehouse, table),
    () => on('compact', { full: true }),
  ]) {
    await compact();
    expect(await agreed()).toEqual([[1]]);
    await on('rollback', { snapshot: 1 });
    expect(await agreed()).toEqual([[1]]);
  }
});

test('BLOBs keep their rows through compaction', async () => {
  const table = 'db.blobs';
  const { on, change, agreed } = verbsOf(table);
  await lake.given(table, 'id INT, v INT, b BLOB', { options: EVOLUTION }, [
    [1, 0, 'AQ=='],
    [2, 0, null],
    [3, 0, 'Ag=='],
  ]);
  await change('delete', { where: 'id = 2' });
  await change('update', { set: { v: '1' } });
  await on('compact', { full: true });
  expect(await agreed()).toEqual([
    [1, 1, 'AQ=='],
    [3, 1, 'Ag=='],
  ]);
  await change('write', { source: { rows: [{ id: 4, b: 'Aw==' }] } });
  await on('compact', { full: true });
  await on('expire', ALL);
  expect(await agreed()).toHaveLength(3);
});

test("Java's dynamic buckets become fixed ones, in which Java finds each key", async () => {
  const table = 'db.dynamic';
  const { on, upsert, agreed } = verbsOf(table);
  const options = { 'dynamic-bucket.target-row-num': '4' };
  await java.create(warehouse, table, {
    schema: 'p INT, id INT, v INT',
    primaryKey: ['p', 'id'],
    partitionBy: ['p'],
    options,
  });
  const rows = range(20).map((id) => ({ p: id % 2, id, v: id }));
  await java.write(warehouse, table, rows);
  await java.write(warehouse, table, [rows[0]], { kinds: ['-D'] });
  await upsert(rows[1]);
  for (const buckets of [3, 5]) {
    await on('compact', { buckets });
    expect(
      await java.lookup(
        warehouse,
        table,
        rows.map(({ p, id }) => ({ p, id })),
      ),
    ).toEqual([null, ...rows.slice(1)]);
  }
  await upsert({ p: 1, id: 1, v: -1 });
  await java.write(warehouse, table, [{ p: 0, id: 2, v: -2 }]);
  await on('expire', ALL);
  expect(await agreed()).toHaveLength(19);
  expect(await lake.store.list(`${warehouse}/db.db/dynamic/index`)).toEqual([]);
});

test.each([false, true])("apply follows Java's compaction and expiry, after a rollback: %s", async (rollsBack) => {
  const table = `replica.t${Number(rollsBack)}`;
  const { change, agreed } = verbsOf(table);
  const changes = { orderBy: 'seq', deleteWhen: 'v IS NULL' };
  const apply = (...rows) => change('apply', { source: { rows }, changes });
  await lake.given(table, 'id INT, v INT', { primaryKey: 'id', buckets: 1 });
  const { snapshot } = await apply({ id: 1, v: 1, seq: 10 }, { id: 2, v: null, seq: 10 });
  await apply({ id: 1, v: 2, seq: 20 });
  if (rollsBack) await java.rollback(warehouse, table, snapshot);
  await java.write(warehouse, table, [{ id: 3, v: 3 }]);
  await java.compact(warehouse, table);
  await java.expire(warehouse, table, 1);
  expect(await apply({ id: 1, v: 2, seq: 20 }, { id: 2, v: 0, seq: 5 })).toMatchObject({ updated: Number(rollsBack) });
  expect(await agreed()).toEqual([
    [1, 2],
    [3, 3],
  ]);
});
