import { existsSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { systemClock } from '../../../lib/core/clock.ts';
import { range } from '../../../lib/core/collections.ts';
import { LakeError } from '../../../lib/core/errors.ts';
import { DRAFT_PREFIX } from '../../../lib/storage/disk-file.ts';
import { MemoryStore } from '../../../lib/storage/memory-store.ts';
import { RoutingStore } from '../../../lib/storage/routing-store.ts';
import { testLake } from '../../support/lake.ts';
import { onDisk, upsert, write } from './disk.ts';
import { foreignFiles } from './foreign.ts';

const row = (id, n, p) => ({ id, n, p });
const BEFORE = [row(1, 0, 'a'), row(2, 0, 'b'), row(3, 0, 'c')];
const AFTER = [row(1, 1, 'a'), row(2, 1, 'b'), row(3, 1, 'd'), row(4, 1, 'e')];
/** It rewrites two files, removes one and adds two, and would show if it were applied twice. */
const MERGE = {
  ...{ op: 'merge', target: 't/', source: { rows: AFTER }, on: 'id', token: 'once' },
  whenMatched: [{ update: { n: 't.n + 1', p: 's.p' } }],
  whenNotMatched: [{ insert: '*' }],
};
const ADD_TEN = { op: 'update', target: 't/', set: { n: 'n + 10' } };
const asRows = (rows, more = 0) => rows.map(({ id, n, p }) => [id, n + more, p]);
const clock = { ...systemClock, sleep: async () => undefined };

async function prepared() {
  const lake = testLake({ clock });
  await lake.run(write({ folder: 't', partitionBy: 'p' }, BEFORE));
  return lake;
}

/** A view of a store in which `around` makes each call on the folder, and is told its number. */
function watched(store, around) {
  let calls = 0;
  const guard = (place, call) => (String(place).startsWith('/data/t') ? around(calls++, call) : call());
  return new Proxy(store, {
    get: (_, method) =>
      store[method] &&
      ((place, ...rest) => {
        if (method !== 'upload') return guard(place, () => store[method](place, ...rest));
        const upload = store.upload(place, ...rest);
        return { ...upload, finish: () => guard(place, upload.finish) };
      }),
  });
}

/** Runs a scenario with each call in turn as the chosen one, until the job makes no more calls than that. */
async function atEachCall(scenario) {
  let chosen = 0;
  while (await scenario(chosen)) chosen++;
  expect(chosen).toBeGreaterThan(10);
}

test.each(['before', 'after'])('a merge killed %s any storage call is finished or undone', async (when) => {
  const seen = new Set();
  await atEachCall(async (chosen) => {
    const lake = await prepared();
    let killed = false;
    const store = watched(lake.store, async (number, call) => {
      if (number < chosen) return call();
      killed = true;
      if (number === chosen && when === 'after') await call();
      throw new LakeError('unavailable', 'killed');
    });
    const error = await testLake({ store, clock })
      .run(MERGE)
      .catch((thrown) => thrown);
    const rows = await lake.rows('t/');
    const landed = rows.length === AFTER.length;
    expect(rows).toEqual(asRows(landed ? AFTER : BEFORE));
    if (killed) expect(landed ? ['unknown-outcome'] : ['unavailable', 'unknown-outcome']).toContain(error.kind);
    if (killed) seen.add(landed);
    expect(await lake.run(MERGE)).toMatchObject({ replayed: landed, updated: 3, inserted: 1 });
    expect(await lake.rows('t/')).toEqual(asRows(AFTER));
    expect(await lake.store.list('/data/t/_lakemerge/staged')).toEqual([]);
    return killed;
  });
  expect(seen.size).toBe(2);
});

test('a merge that stalls at any call, while another job runs, ends in a serial order', async () => {
  await atEachCall(async (chosen) => {
    const lake = await prepared();
    let rival: Promise<{ updated: number }> | undefined;
    const store = watched(lake.store, async (number, call) => {
      if (number === chosen) rival = lake.run(ADD_TEN);
      await rival;
      return call();
    });
    expect(await testLake({ store, clock }).run(MERGE)).toMatchObject({ replayed: false, updated: 3, inserted: 1 });
    if (!rival) return false;
    const [fourth] = asRows(AFTER.slice(3), (await rival).updated === 4 ? 10 : 0);
    expect(await lake.rows('t/')).toEqual([...asRows(AFTER.slice(0, 3), 10), fourth]);
    return true;
  });
});

test('a read that a merge overlaps gives one state or a conflict', async () => {
  const seen = new Set();
  await atEachCall(async (chosen) => {
    const lake = await prepared();
    let rival: Promise<unknown> | undefined;
    const store = watched(lake.store, async (number, call) => {
      if (number === chosen) rival = lake.run(MERGE);
      await rival;
      return call();
    });
    const rows = await testLake({ store })
      .rows({ folder: 't', where: 'n < 9' })
      .catch(({ kind }) => kind);
    expect([asRows(BEFORE), asRows(AFTER), 'conflict']).toContainEqual(rows);
    seen.add(String(rows));
    return rival !== undefined;
  });
  expect(seen.size).toBe(3);
});

test('concurrent merges on a disk all land', async () => {
  const { lake, folder } = onDisk();
  const count = {
    ...{ op: 'merge', target: folder, source: { rows: [{ id: 1, n: 1 }] }, on: 'id' },
    whenMatched: [{ update: { n: 't.n + 1' } }],
    whenNotMatched: [{ insert: '*' }],
  };
  await Promise.all(range(3).map(() => lake.run(upsert(folder, [{ id: 2, n: 0 }]))));
  await Promise.all(range(6).map(() => lake.run(count)));
  expect((await lake.rows(folder)).map(String)).toEqual(['1,6', '2,0']);
});

test.each([
  ['of a later version', { version: 2 }, 'unsupported'],
  ['that leads out', { version: 1, pending: { moves: [], checksums: [], removals: ['a/../../x'] } }, 'corrupt'],
])('a journal %s is refused', async (_, record, kind) => {
  const lake = await prepared();
  await lake.file('t/_lakemerge/turns/_2', JSON.stringify(record));
  await expect(lake.rows('t/')).rejects.toMatchObject({ kind });
});

test('a reader that may not write refuses a half-applied folder', async () => {
  class NoMoves extends MemoryStore {
    override async move() {
      throw new LakeError('unavailable', 'access denied');
    }
  }
  const lake = testLake({ store: new NoMoves() });
  await expect(lake.run(write('t/', BEFORE))).rejects.toMatchObject({ kind: 'unknown-outcome' });
  await expect(lake.rows('t/')).rejects.toThrow(/half-applied.*access denied/);
});

test('a commit removes the unfinished files of a killed process', async () => {
  const { lake, folder, place } = onDisk();
  const draft = place(`_lakemerge/staged/${DRAFT_PREFIX}left`, 'PAR1');
  utimesSync(draft, 0, 0);
  await lake.run(write(folder, [{ id: 1 }]));
  expect(existsSync(draft)).toBe(false);
});

/** Runs a job that commits, and dies before it moves a file. */
async function dieAfterCommit(lake, job) {
  const move = () => Promise.reject(new LakeError('unavailable', 'killed'));
  const store = new Proxy(lake.store, { get: (own, method) => (method === 'move' ? move : own[method]?.bind(own)) });
  await expect(testLake({ store, clock }).run(job)).rejects.toMatchObject({ kind: 'unknown-outcome' });
}

test.each([
  ['t/', 't/p=a/'],
  ['t/p=a/', 't/'],
])('a change to %s whose job died is finished by a job on %s', async (first, second) => {
  const lake = testLake({ clock });
  await foreignFiles(lake, { 't/p=a/a.parquet': { id: 1, n: 0 } });
  const dying = { ...ADD_TEN, target: first, token: 'once' };
  await dieAfterCommit(lake, dying);
  await lake.run({ ...ADD_TEN, target: second });
  expect(await lake.run(dying)).toMatchObject({ replayed: true });
  expect(await lake.rows('t/')).toEqual([[1, 20, 'a']]);
});

test('a read lists the folder again if the journal of a partition finished a change after its listing', async () => {
  const lake = testLake({ clock });
  await foreignFiles(lake, { 't/p=a/a.parquet': { id: 1, n: 0 } });
  await dieAfterCommit(lake, write('t/p=a/', [{ id: 2, n: 0 }]));
  class FinishedMeanwhile extends RoutingStore {
    override async read(location) {
      if (location.includes('p=a/_lakemerge/turns')) await lake.rows('t/p=a/');
      return super.read(location);
    }
  }
  const reader = testLake({ store: new FinishedMeanwhile(() => lake.store), clock });
  expect((await reader.rows('t/')).map(([id]) => id).sort()).toEqual([1, 2]);
});

test('a job on a partition that stalls at any call loses no change to the whole folder', () =>
  atEachCall(async (chosen) => {
    const lake = await prepared();
    let stalled = false;
    const store = watched(lake.store, async (number, call) => {
      if (number !== chosen) return call();
      stalled = true;
      await lake.run(ADD_TEN);
      return call();
    });
    await testLake({ store, clock }).run({ ...ADD_TEN, target: 't/p=a/', token: 'once' });
    if (stalled) expect((await lake.rows('t/')).map(([, n]) => n)).toEqual([20, 10, 10]);
    return stalled;
  }));

test('jobs on different partitions do not make each other run again, and keep their own tokens', async () => {
  const lake = await prepared();
  const patient = testLake({ store: lake.store, clock: { ...clock, sleep: () => expect.unreachable() } });
  const jobs = ['a', 'b', 'c'].map((p) => ({ ...ADD_TEN, target: `t/p=${p}/`, token: 'daily' }));
  await Promise.all(jobs.map((job) => patient.run(job)));
  expect(await lake.run(jobs[1])).toMatchObject({ replayed: true });
  expect(await lake.rows('t/')).toEqual(asRows(BEFORE, 10));
});

test('a summary of the row groups goes with the first change, and any other file of its name stays', async () => {
  const lake = await prepared();
  await lake.file('t/_metadata', 'PAR1 and the footers');
  await lake.run({ ...ADD_TEN, where: 'id = 0', token: 'changes nothing' });
  expect(await lake.store.stat('/data/t/_metadata')).toBeDefined();
  await lake.run(ADD_TEN);
  expect(await lake.store.stat('/data/t/_metadata')).toBeUndefined();
  await lake.file('t/_metadata', 'a note');
  await lake.run(ADD_TEN);
  expect(await lake.store.stat('/data/t/_metadata')).toBeDefined();
});

test('a change to one partition removes the summaries that cover it, and no others', async () => {
  const lake = await prepared();
  const summaries = ['t/_metadata', 't/p=a/_metadata', 't/p=b/_metadata', 't/p=c/_metadata'];
  const left = async () => (await lake.store.list('/data/t')).filter(({ location }) => location.endsWith('_metadata'));
  for (const path of summaries) await lake.file(path, 'PAR1 and the footers');
  await lake.run({ ...ADD_TEN, target: 't/p=a/' });
  expect(await left()).toMatchObject(summaries.slice(2).map((path) => ({ location: `/data/${path}` })));
  await lake.run({ ...ADD_TEN, where: "p = 'b'" });
  expect(await left()).toMatchObject([{ location: '/data/t/p=c/_metadata' }]);
});

test('jobs without a token leave only empty files in the journal', async () => {
  const lake = await prepared();
  await lake.run(ADD_TEN);
  expect((await lake.store.list('/data/t/_lakemerge')).map(({ size }) => size)).toEqual([0, 0]);
});

test('a job whose reply was lost finds its own record, though another job finished its turn and took the next', async () => {
  const lake = await prepared();
  const create = async (location, bytes) => {
    const isFirst = await lake.store.create(location, bytes);
    if (!location.includes('/turns/')) return isFirst;
    await lake.run(ADD_TEN);
    return false;
  };
  const store = new Proxy(lake.store, {
    get: (own, method) => (method === 'create' ? create : own[method]?.bind(own)),
  });
  await testLake({ store, clock }).run(ADD_TEN);
  expect(await lake.rows('t/')).toEqual(asRows(BEFORE, 20));
  expect((await lake.store.list('/data/t/_lakemerge')).map(({ size }) => size)).toEqual([0, 0, 0]);
});
