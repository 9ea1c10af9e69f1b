/** Another engine knows nothing of the change index. It drops the links to it, expires snapshots and rolls back. */
import { describe, expect, test } from 'vitest';
import { storeLocation } from '../../../lib/tables/iceberg/catalog/location.ts';
import { encodeMetadata } from '../../../lib/tables/iceberg/catalog/metadata-file.ts';
import { formatSnapshot, parseSnapshot } from '../../../lib/tables/paimon/metadata/snapshot.ts';
import { testLake } from '../../support/lake.ts';
import { filesOf, icebergTable } from '../../tables/iceberg/foreign.ts';

const CHANGES = { orderBy: 'seq', deleteWhen: 'v IS NULL' };
const FOLDER = '/warehouse/db.db/t/snapshot';
const STREAM_TIME = Date.UTC(2024, 0, 1);

async function paimon(options = {}) {
  const lake = testLake();
  const { store } = lake;
  await lake.given('db.t', 'id INT, v STRING', { options });
  const latest = async () => Number(Buffer.from(await store.read(`${FOLDER}/LATEST`)));
  const read = async (id) => parseSnapshot(Buffer.from(await store.read(`${FOLDER}/snapshot-${id}`)).toString());
  const keep = async (isKept, hint, id) => {
    const ids = (await store.list(FOLDER)).flatMap(({ location }) => /snapshot-(\d+)$/.exec(location)?.[1] ?? []);
    await store.delete(ids.filter((each) => !isKept(Number(each))).map((each) => `${FOLDER}/snapshot-${each}`));
    await store.write(`${FOLDER}/${hint}`, Buffer.from(String(id)));
  };
  /** It publishes the last snapshot again under the next id, with no properties. */
  const compact = async (fields = {}) => {
    const { properties: _, id, timeMillis, ...last } = await read(await latest());
    const next = {
      ...last,
      commitUser: 'other',
      commitKind: 'COMPACT',
      ...fields,
      id: id + 1,
      timeMillis: timeMillis + 1,
    };
    await store.write(`${FOLDER}/snapshot-${id + 1}`, Buffer.from(formatSnapshot(next)));
    await store.write(`${FOLDER}/LATEST`, Buffer.from(String(id + 1)));
  };
  return {
    lake,
    name: 'db.t',
    compact,
    expire: async () => latest().then((id) => keep((each) => each === id, 'EARLIEST', id)),
    rollBackTo: (id) => keep((each) => each <= id, 'LATEST', id),
    /** Java's other rollback commits an earlier snapshot again, and deletes none. */
    restore: async (id) => compact({ watermark: undefined, ...(await read(id)), commitKind: 'OVERWRITE' }),
    latest,
    watermark: async () => (await read(await latest())).watermark,
  };
}

async function streamed(options = {}) {
  const table = await paimon(options);
  await table.lake.run({ op: 'write', target: table.name, source: { rows: [{ id: 1, v: 'old' }] } });
  await table.compact({ watermark: STREAM_TIME });
  return table;
}

async function iceberg(options = {}) {
  const table = await icebergTable('id INT, v STRING', options);
  const { store } = table.lake;
  return {
    ...table,
    async deleteOldMetadata() {
      const log = (await table.metadata())['metadata-log'];
      await store.delete(log.map((entry) => storeLocation(entry['metadata-file'])));
    },
    /** It also takes the expired parent's id out of the snapshot that remains. */
    async expireAsPyiceberg() {
      await table.expire();
      const { metadata, metadataLocation } = await table.load();
      const snapshots = metadata.snapshots.map(({ 'parent-snapshot-id': _, ...snapshot }) => snapshot);
      await store.write(metadataLocation, encodeMetadata({ ...metadata, snapshots }).bytes);
    },
  };
}

async function withFirstChanges(table) {
  const { lake, name } = table;
  const apply = (...changes) => {
    const rows = changes.map(([id, v, seq]) => ({ id, v, seq }));
    return lake.run({ op: 'apply', target: name, on: 'id', source: { rows }, changes: CHANGES });
  };
  const { snapshot: first } = await apply([1, 'a', 10], [2, null, 10]);
  return {
    table,
    apply,
    first,
    admin: (op, options) => lake.run({ op, table: name, ...options }),
    rows: () => lake.rows(name),
    write: (mode, ...rows) => lake.run({ op: 'write', target: name, mode, source: { rows } }),
  };
}

/** Only `apply` is refused, no file of the index goes, and an overwrite is the way out. */
async function expectRefusal({ table, apply, admin, rows, write }) {
  const refusal = { kind: 'invalid', message: expect.stringMatching(/rolled back.*overwrite/) };
  const indexFiles = async () => (await table.lake.store.list('/')).filter(({ location }) => /-changes/.test(location));
  const before = await indexFiles();
  await expect(apply([1, 'b', 20])).rejects.toMatchObject(refusal);
  await write('append', { id: 9, v: 'z' });
  await admin('expire', { keep: 1, olderThan: '0s' });
  expect((await admin('describe', {})).description.changes).toBeUndefined();
  expect(await indexFiles()).toEqual(before);
  await expect(apply([1, 'b', 20])).rejects.toMatchObject(refusal);
  await write('overwrite', { id: 1, v: 'a' });
  await apply([1, 'b', 20]);
  expect(await rows()).toEqual([[1, 'b']]);
}

const ENGINES = {
  Paimon: paimon,
  "Paimon with a stream's watermark": streamed,
  Iceberg: iceberg,
  'Iceberg 1': () => iceberg({ version: 1 }),
};

describe.each(Object.keys(ENGINES))('the change index of a table of %s', (kind) => {
  const setUp = async () => withFirstChanges(await ENGINES[kind]());

  test("outlasts another engine's compactions and expiry, and then ours", async () => {
    const { table, apply, admin, rows } = await setUp();
    await table.compact();
    await table.compact();
    await table.expire();
    expect(await apply([1, 'late', 5], [2, 'late', 5])).toMatchObject({ stale: 2 });
    await table.compact();
    await admin('expire', { keep: 1, olderThan: '0s' });
    expect(await apply([1, 'late', 5], [2, 'late', 5])).toMatchObject({ stale: 2 });
    expect(await rows()).toEqual([[1, 'a']]);
  });

  test("follows another engine's rollback", async () => {
    const { table, apply, first, rows } = await setUp();
    await apply([1, 'bad', 90]);
    await table.rollBackTo(first);
    await table.compact();
    await table.compact();
    await apply([1, 'b', 20], [2, 'late', 5]);
    await table.compact();
    await table.expire();
    await apply([1, 'c', 30], [1, 'late', 15]);
    expect(await rows()).toEqual([[1, 'c']]);
  });

  test("follows our rollback to another engine's snapshot, whose parent has expired", async () => {
    const { table, apply, admin, rows } = await setUp();
    await table.compact();
    await table.expire();
    const { snapshot } = (await admin('describe', {})).description;
    await apply([1, 'bad', 90]);
    await admin('rollback', { snapshot });
    await table.compact();
    await table.expire();
    await apply([1, 'b', 20], [2, 'late', 5]);
    expect(await rows()).toEqual([[1, 'b']]);
  });

  test.each([1, 2, 3])('follows a rollback whose snapshot has expired under %i compactions', async (count) => {
    const { table, apply, first, rows } = await setUp();
    await apply([1, 'b', 20], [3, 'c', 20]);
    await table.rollBackTo(first);
    for (let i = 0; i < count; i++) await table.compact();
    await table.expire();
    expect(await apply([1, 'b', 20], [3, 'c', 20], [2, 'late', 5])).toMatchObject({ stale: 1 });
    expect(await rows()).toEqual([
      [1, 'b'],
      [3, 'c'],
    ]);
  });

  test('follows such a rollback through our own writes and expiry', async () => {
    const { table, apply, admin, first, write } = await setUp();
    await apply([1, 'b', 20]);
    await table.rollBackTo(first);
    await table.compact();
    await table.compact();
    await admin('expire', { keep: 1, olderThan: '0s' });
    await write('append', { id: 9, v: 'z' });
    await admin('expire', { keep: 1, olderThan: '0s' });
    expect(await apply([1, 'b', 20], [2, 'late', 5])).toMatchObject({ updated: 1, stale: 1 });
  });
});

describe('the change index of a Paimon table', () => {
  test('follows a rollback that is a commit of its own', async () => {
    const { table, apply, first } = await withFirstChanges(await paimon());
    await apply([1, 'b', 20]);
    await table.restore(first);
    await table.compact();
    expect(await apply([1, 'b', 20], [2, 'late', 5])).toMatchObject({ updated: 1, stale: 1 });
  });

  test.each(['ours', 'theirs'])('follows such a rollback to a snapshot of %s, under a stream', async (whose) => {
    const { table, apply } = await withFirstChanges(await paimon());
    if (whose === 'theirs') await table.compact({ watermark: STREAM_TIME });
    const earlier = await table.latest();
    await apply([1, 'b', 20]);
    await table.restore(earlier);
    for (let second = 1; second <= 40; second++) await table.compact({ watermark: STREAM_TIME + 1000 * second });
    expect(await apply([1, 'b', 20], [2, 'late', 5])).toMatchObject({ updated: 1, stale: 1 });
  });

  test('passes by the snapshots that such a rollback has undone, where the watermark matches no marker', async () => {
    const { table, apply } = await withFirstChanges(await paimon());
    await table.compact({ watermark: STREAM_TIME });
    const earlier = await table.latest();
    await apply([1, 'b', 20]);
    await table.restore(earlier);
    expect(await apply([1, 'b', 20], [2, 'late', 5])).toMatchObject({ updated: 1, stale: 1 });
  });

  test('is not taken for rows that were restored from before the first changes', async () => {
    const table = await paimon();
    await table.lake.run({ op: 'write', target: table.name, source: { rows: [{ id: 1, v: 'old' }] } });
    const given = await withFirstChanges(table);
    await table.restore(1);
    await expectRefusal(given);
  });

  test.each([undefined, STREAM_TIME])(
    'needs its snapshot once a writer has set the watermark %s',
    async (watermark) => {
      const given = await withFirstChanges(await paimon());
      await given.table.compact({ watermark });
      expect(await given.apply([2, 'late', 5])).toMatchObject({ stale: 1, snapshot: null });
      await given.table.expire();
      await expectRefusal(given);
    },
  );

  test('gives a table without a watermark one in the year 1, which Java can print', async () => {
    const { table } = await withFirstChanges(await paimon());
    expect(new Date(await table.watermark()).toISOString()).toMatch(/^0001-/);
  });

  test("adds a millisecond to a stream's watermark", async () => {
    const { table } = await withFirstChanges(await streamed());
    expect(await table.watermark()).toBe(STREAM_TIME + 1);
  });

  test.each(['tag.automatic-creation', 'metastore.tag-to-partition.preview'])(
    'leaves the watermark alone under %s=watermark, and takes it for no proof',
    async (option) => {
      const options = { [option]: 'watermark' };
      const plain = await withFirstChanges(await paimon(options));
      expect(await plain.table.watermark()).toBeUndefined();

      const { table, apply, first } = await withFirstChanges(await streamed(options));
      await table.compact();
      expect(await apply([1, 'b', 20], [2, 'late', 5])).toMatchObject({ updated: 1, stale: 1 });
      expect(await table.watermark()).toBe(STREAM_TIME);
      await table.rollBackTo(first);
      for (let i = 0; i < 3; i++) await table.compact();
      await table.expire();
      await expect(apply([1, 'b', 20])).rejects.toThrow(/rolled back/);
    },
  );
});

describe('the change index of an Iceberg table', () => {
  test("outlasts pyiceberg's expiry", async () => {
    const { table, apply } = await withFirstChanges(await iceberg());
    await table.compact();
    await table.expireAsPyiceberg();
    expect(await apply([2, 'late', 5])).toMatchObject({ stale: 1 });
  });

  test('is found by the files that remain, where the old metadata is gone too', async () => {
    const { table, apply } = await withFirstChanges(await iceberg());
    await table.commit({ added: [], operation: 'replace' });
    await table.commit({ added: [], operation: 'replace' });
    await table.expire();
    await table.deleteOldMetadata();
    expect(await apply([2, 'late', 5])).toMatchObject({ stale: 1 });
  });

  test('is not guessed where nothing shows whether the table was rolled back', async () => {
    const given = await withFirstChanges(await iceberg());
    const { table, apply, first } = given;
    await apply([1, 'b', 20]);
    await table.rollBackTo(first);
    await table.compact();
    await table.compact();
    await table.expire();
    await table.deleteOldMetadata();
    await expectRefusal(given);
  });

  test("lies outside the table's folder, in which other engines remove orphans", async () => {
    const { table, apply } = await withFirstChanges(await iceberg());
    const { store } = table.lake;
    const named = new Set((await filesOf(table)).map(storeLocation));
    const listed = (await store.list(storeLocation((await table.metadata()).location))).map(({ location }) => location);
    await store.delete(listed.filter((location) => !named.has(location) && !location.includes('/metadata/')));
    expect(await apply([2, 'late', 5])).toMatchObject({ stale: 1 });
  });
});
