import { createHash } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { Catalog } from '../../../lib/tables/paimon/catalog.ts';
import { givenTable, KINDS, PEOPLE } from './support.ts';

const [ROWS, NOISE_BYTES] = [100, 12_288];
/** What the column `noise` takes at the least, since it cannot be compressed. */
const WIDE_BYTES = ROWS * NOISE_BYTES;
const noise = (id) => createHash('shake256', { outputLength: NOISE_BYTES }).update(String(id)).digest('base64');

function wideTable(kind, type = 'STRING') {
  const rows = Array.from({ length: ROWS }, (_, id) => [id, 0, noise(id)]);
  return givenTable(kind, {
    schema: `id INT, n INT, noise ${type}`,
    rows,
    options: { 'parquet.block.row.count.limit': 5 },
  });
}

const liveFiles = async ({ lake }) =>
  (await (await new Catalog(lake.store, lake.warehouse).open('db.t')).liveFiles()).map(({ file }) => file);

/** The data files that some work reads. */
async function filesRead({ lake }, work) {
  const spies = ['read', 'readRanges'].map((name) => vi.spyOn(lake.store, name));
  await work();
  const locations = spies.flatMap((spy) => spy.mock.calls.map(([location]) => location));
  vi.restoreAllMocks();
  return [...new Set(locations)].filter((location) => /\.(parquet|blob)$/.test(location));
}

describe('a data-evolution table', () => {
  test('has only the touched column read and written', async () => {
    const t = await wideTable('evolution');
    const { stats } = await t.upsert([0, ROWS - 1].map((id) => ({ id, n: 1 })));
    expect(stats.bytesRead + stats.bytesWritten).toBeLessThan(WIDE_BYTES / 5);
    expect((await liveFiles(t)).map((file) => file.writeColumns).slice(1)).toEqual([['n']]);
  });

  test('has only the row ranges with a change written', async () => {
    const t = await givenTable('evolution', PEOPLE);
    await t.upsert([{ id: 9 }]);
    await t.run({ op: 'update', set: { age: 1 }, where: 'id + 0 = 9' });
    expect((await liveFiles(t)).slice(2)).toMatchObject([{ firstRowId: 3, rowCount: 1, writeColumns: ['age'] }]);
  });

  test('gets no data file for a delete', async () => {
    const t = await givenTable('evolution', PEOPLE);
    await t.run({ op: 'delete', where: 'id = 2' });
    expect(await liveFiles(t)).toHaveLength(1);
  });

  test('has no BLOB read unless it is used', async () => {
    const t = await wideTable('evolution', 'BLOB');
    const read = await filesRead(t, async () => {
      await t.upsert([{ id: 7, n: 1 }]);
      await t.run({ op: 'delete', where: 'n = 1' });
    });
    expect(new Set(read.map((location) => location.split('.').at(-1)))).toEqual(new Set(['parquet']));
  });
});

describe('a primary-key table', () => {
  test('has no old value read that an upsert replaces', async () => {
    const t = await wideTable('primary-key');
    const { stats } = await t.upsert(Array.from({ length: ROWS }, (_, id) => ({ id, n: 1, noise: 'x' })));
    expect(stats.bytesRead).toBeLessThan(WIDE_BYTES / 4);
  });

  test('has old values read only from the row groups that change', async () => {
    const t = await wideTable('primary-key');
    const results = [
      await t.upsert([{ id: 7, n: 1 }]),
      await t.run({ op: 'update', set: { n: 2 }, where: 'id + 0 = 80' }),
    ];
    for (const { stats } of results) expect(stats.bytesRead + stats.bytesWritten).toBeLessThan(WIDE_BYTES / 4);
  });
});

describe('an append table', () => {
  test('has only keys read from a file in which nothing matches', async () => {
    const t = await wideTable('append');
    const { stats } = await t.upsert([-1, ROWS].map((id) => ({ id })));
    expect(stats.bytesRead + stats.bytesWritten).toBeLessThan(WIDE_BYTES / 5);
  });

  test('has only the row groups read that a condition can hold in', async () => {
    const t = await wideTable('append');
    const bytesRead = async (where) => (await t.run({ op: 'delete', where })).stats.bytesRead;
    expect(await bytesRead("id = 7 AND noise LIKE '%!'")).toBeLessThan(WIDE_BYTES / 5);
    expect(await bytesRead("noise LIKE '%!'")).toBeGreaterThan(WIDE_BYTES);
  });
});

describe.each(KINDS)('on a %s table', (kind) => {
  const partitioned = { ...PEOPLE, key: ['id', 'name'], partitionBy: 'name' };
  const job = {
    op: 'merge',
    target: 'db.t',
    on: ['id', 'name'],
    strategy: 'upsert',
    source: {
      rows: [
        { id: 2, name: 'bo', age: 1 },
        { id: 9, name: 'bo', age: 1 },
      ],
    },
  };

  test('a partition that the source cannot reach is not read', async () => {
    const t = await givenTable(kind, partitioned);
    const read = await filesRead(t, () => t.run(job));
    expect(read.map((location) => /name=(\w+)/.exec(location)[1])).toEqual(['bo']);
  });

  test.each([undefined, 0])(
    'a dry run gives the counts, and uses up no token (inlineBytes %s)',
    async (inlineBytes) => {
      const t = await givenTable(kind, partitioned, { inlineBytes });
      const before = await t.files();
      const counts = { updated: 1, inserted: 1, targetCountAfter: 4, replayed: false };
      expect(await t.run({ ...job, token: 'k' }, { dryRun: true })).toMatchObject({ ...counts, snapshot: null });
      expect(await t.files()).toEqual(before);
      expect(await t.run({ ...job, token: 'k' })).toMatchObject({ ...counts, snapshot: 2 });
    },
  );

  test('a dry run of a delete stores nothing', async () => {
    const t = await givenTable(kind, PEOPLE);
    const before = await t.files();
    expect(await t.run({ op: 'delete', where: 'id = 2' }, { dryRun: true })).toMatchObject({ deleted: 1 });
    expect(await t.files()).toEqual(before);
  });

  test('an explanation says how rows are matched and what is pruned, and changes nothing', async () => {
    const t = await givenTable(kind, partitioned);
    const before = await t.files();
    expect(await t.lake.explain(job)).toMatch(
      kind === 'primary-key' ? /to the buckets/ : /broadcast.*after pruning 2/s,
    );
    expect(await t.lake.explain({ op: 'delete', target: 'db.t', where: "name = 'bo'" })).toMatch(
      /1 files.*after pruning 2/,
    );
    expect(await t.files()).toEqual(before);
  });
});

test('a merge compares the values of its columns a number of times that is linear in them', async () => {
  const names = Array.from({ length: 400 }, (_, i) => `c${i}`);
  const t = await givenTable('primary-key', { schema: `id INT, ${names.map((name) => `${name} INT`)}` });
  const stringify = vi.spyOn(JSON, 'stringify');
  await t.upsert([{ id: 1, ...Object.fromEntries(names.map((name, i) => [name, i])) }]);
  const calls = stringify.mock.calls.length;
  stringify.mockRestore();
  expect(calls).toBeLessThan(30 * names.length);
  await t.holds([[1, ...names.keys()]]);
});
