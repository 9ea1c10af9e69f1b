import { describe, expect, test, vi } from 'vitest';
import { systemClock } from '../../lib/core/clock.ts';
import { digest } from '../../lib/core/digest.ts';
import { stepLocation } from '../../lib/job/location.ts';
import { MAX_LOSSES } from '../../lib/job/priority.ts';
import { keepRenewed, LEASE_MILLIS, markLocation, writeMark } from '../../lib/job/priority-marks.ts';
import { advance, runTask } from '../../lib/ops/index.ts';
import { parseSpec } from '../../lib/spec/spec.ts';
import { MemoryStore } from '../../lib/storage/memory-store.ts';
import { replacedObject } from '../../lib/storage/store.ts';
import { testLake } from '../support/lake.ts';

const MARKS = `/warehouse/_lakemerge/priority/${digest('db.t')}`;
const OLDER = markLocation(MARKS, { id: 'older', startedAt: 0 });
const bump = (target = 'db.t') => ({ op: 'update', target, set: { n: 'n + 1' } });

/** A lake with one row, whose time passes only in its jobs' pauses. `onPause` runs in each. */
async function givenRow(table = 'db.t', layout = {}) {
  const clock = {
    ...systemClock,
    time: 1e12,
    slept: 0,
    onPause: async () => undefined,
    now: () => clock.time,
    async sleep(millis) {
      clock.time += Math.round(millis);
      clock.slept += millis;
      await clock.onPause();
    },
  };
  const lake = testLake({ store: new MemoryStore(clock), clock });
  await lake.given(table, 'id INT, n INT', layout, [[1, 0]]);
  return { lake, clock, store: lake.store };
}

/** A job as a state machine has it. */
function stackJob(spec, startedAt) {
  const places = { warehouse: '/warehouse', scratch: '/scratch/job' };
  const sizes = { workers: 2, inlineBytes: 0, repeatable: true };
  return {
    version: 1,
    id: 'job',
    spec: parseSpec(spec),
    fingerprint: 'job',
    mode: 'run',
    startedAt,
    ...places,
    ...sizes,
  };
}

async function drive(environment, job, beforeTasks = async () => undefined) {
  for (let step = 0; ; step++) {
    const { ending, stage } = await advance(environment, job, step);
    if (ending) return ending.value;
    await beforeTasks(stage);
    for (const task of stage.tasks) await runTask(environment, task);
  }
}

describe('the mark of an older job', () => {
  test('holds a commit up for as long as it is renewed', async () => {
    const { lake, clock, store } = await givenRow();
    await writeMark(lake.environment, OLDER);
    clock.onPause = async () => {
      expect(await lake.rows('db.t')).toEqual([[1, 0]]);
      await (clock.slept < 3 * LEASE_MILLIS ? writeMark(lake.environment, OLDER) : store.delete([OLDER]));
    };
    await lake.run(bump());
    expect(clock.slept).toBeGreaterThanOrEqual(3 * LEASE_MILLIS);
    expect(await lake.rows('db.t')).toEqual([[1, 1]]);
  });

  test.each([
    ['just now', 0, LEASE_MILLIS],
    ['on a machine whose clock is a day ahead', -86_400_000, LEASE_MILLIS],
    ['a minute ago', 60_000, 0],
  ])('that died %s is deleted within a lease', async (_, ago, wait) => {
    const { lake, clock, store } = await givenRow();
    await writeMark(lake.environment, OLDER);
    clock.time += ago;
    await lake.run(bump());
    expect(clock.slept).toBeGreaterThanOrEqual(wait);
    expect(clock.slept).toBeLessThanOrEqual(wait * 1.1);
    expect(await store.list(MARKS)).toEqual([]);
  });

  test('does not keep a job from being cancelled', async () => {
    const { lake, clock } = await givenRow();
    const controller = new AbortController();
    await writeMark(lake.environment, OLDER);
    clock.onPause = async () => controller.abort(new Error('enough'));
    await expect(lake.run(bump(), { signal: controller.signal })).rejects.toThrow('enough');
    expect(await lake.rows('db.t')).toEqual([[1, 0]]);
  });

  test('makes a late invocation end its step, and the next one commits the same files', async () => {
    const { lake, clock, store } = await givenRow();
    await writeMark(lake.environment, OLDER);
    const stages = [];
    const environment = { ...lake.environment, isLate: () => clock.slept > 0 };
    const result = await drive(environment, stackJob(bump(), clock.time), async ({ tasks }) => {
      stages.push(tasks.length);
      if (tasks.length === 0) await store.delete([OLDER]);
    });
    expect([stages, result.updated]).toEqual([[1, 0], 1]);
    expect(await lake.rows('db.t')).toEqual([[1, 1]]);
  });
});

test('a job commits where it may not list the marks', async () => {
  const { lake, store } = await givenRow();
  const list = store.list.bind(store);
  store.list = (folder, options) => (folder === MARKS ? Promise.reject(new Error('denied')) : list(folder, options));
  expect((await lake.run(bump())).updated).toBe(1);
});

test('a mark is renewed until its term ends', async () => {
  vi.useFakeTimers();
  try {
    const clock = { now: () => Date.now() };
    const [store, until] = [new MemoryStore(clock), Date.now() + 60_000];
    const stop = keepRenewed({ store, clock }, { location: OLDER, until });
    await vi.advanceTimersByTimeAsync(600_000);
    await stop();
    expect((await store.stat(OLDER)).modified).toBe(until);
  } finally {
    vi.useRealTimers();
  }
});

describe.each([
  ['a primary-key table', 'db.t', { primaryKey: 'id', buckets: 1 }],
  ['an append table', 'db.t', {}],
  ['an Iceberg table', 'ice.db.t', {}],
])('a job that loses once on %s', (_, table, layout) => {
  const dataFiles = async (store) => (await store.list('/')).filter(({ location }) => location.endsWith('.parquet'));

  test('has its tasks renew its mark, and leaves no more files than if it had come second', async () => {
    const { lake, clock, store } = await givenRow(table, layout);
    const job = stackJob(bump(table), clock.time - 60_000);
    const marks = async () => (await store.list('/')).filter(({ location }) => location.includes('priority'));
    const ages = [];
    const environment = { ...lake.environment };
    let hasLost = false;
    for (let step = 0, next = {}; !next.ending; step++) {
      next = await advance(environment, job, step);
      if (!hasLost) await lake.run(bump(table));
      hasLost = true;
      clock.time += 5000;
      for (const task of next.stage?.tasks ?? []) await runTask(environment, task);
      ages.push(...(await marks()).map(({ modified }) => clock.time - modified));
    }
    expect([...new Set(ages)]).toEqual([0]);
    expect(await marks()).toEqual([]);
    expect(await lake.rows(table)).toEqual([[1, 2]]);

    const calm = await givenRow(table, layout);
    await calm.lake.run(bump(table));
    await calm.lake.run(bump(table));
    expect(await dataFiles(store)).toHaveLength((await dataFiles(calm.store)).length);
  });
});

describe('a step that is repeated after its commit', () => {
  /** Each step that follows tasks dies as it is about to be recorded, or to end the job, and is then taken again. */
  async function driveTwice({ environment, store }, job, afterDeath = async () => undefined) {
    for (let step = 0; ; step++) {
      if (step > 0) {
        const { ending } = await advance(environment, job, step);
        await store.delete([stepLocation(job, step)]);
        await afterDeath(ending);
      }
      const { ending, stage } = await advance(environment, job, step);
      if (ending) return ending.value;
      for (const task of stage.tasks) await runTask(environment, task);
    }
  }

  test('keeps the files of a compaction that it committed without its token', async () => {
    const options = { 'changelog-producer': 'full-compaction', 'write-only': 'true' };
    const { lake, clock } = await givenRow('db.t', { primaryKey: 'id', buckets: 1, options });
    await lake.run(bump());
    await driveTwice(lake, stackJob({ op: 'compact', table: 'db.t', buckets: 2 }, clock.time));
    expect(await lake.rows({ table: 'db.t', snapshot: 3 })).toEqual([[1, 1]]);
    expect(await lake.rows('db.t')).toEqual([[1, 1]]);
  });

  test('keeps the files of a table that has given its name to another meanwhile', async () => {
    const { lake, clock, store } = await givenRow('ice.db.t');
    let hasRenamed = false;
    await driveTwice(lake, stackJob(bump('ice.db.t'), clock.time), async (ending) => {
      if (!ending || hasRenamed) return;
      hasRenamed = true;
      for (const { location } of await store.list('/catalog/db/t/metadata')) {
        if (!location.endsWith('.avro')) await store.move(location, location.replace('/db/t/', '/db/old/'));
      }
      await lake.given('ice.db.t', 'id INT, n INT', {}, [[1, 10]]);
    });
    expect([await lake.rows('ice.db.old'), await lake.rows('ice.db.t')]).toEqual([[[1, 1]], [[1, 11]]]);
  });
});

test('a dry run that keeps losing gives up too', async () => {
  const { lake, store } = await givenRow();
  await lake.run({ op: 'write', target: 'f/', source: { rows: [{ n: 1 }] } });
  let reads = 0;
  store.readRanges = async (location) => {
    if (++reads > MAX_LOSSES) throw new Error('it never gives up');
    throw replacedObject(location);
  };
  await expect(lake.run(bump('f/'), { dryRun: true })).rejects.toThrow(`other writers changed f/ ${MAX_LOSSES} times`);
});

test("a job on one machine deletes a lost attempt's shuffles before it starts again", async () => {
  const { lake, store } = await givenRow();
  const stepping = testLake({ store, inlineBytes: 0 });
  const shuffles = [];
  const upload = store.upload.bind(store);
  store.upload = (location, options) => {
    if (location.includes('/shuffle-')) shuffles.push(location);
    return upload(location, options);
  };
  const ledger = await stepping.environment.ledger();
  const lastTurn = ledger.lastTurn.bind(ledger);
  let lost: string[];
  let left: unknown[];
  ledger.lastTurn = async (table) => {
    if (lost) left = await Promise.all(lost.map((location) => store.stat(location)));
    else {
      lost = [...shuffles];
      await lake.run(bump());
    }
    return lastTurn(table);
  };
  await stepping.run({
    op: 'merge',
    target: 'db.t',
    source: { rows: [{ id: 1, n: 7 }] },
    on: 'id',
    strategy: 'upsert',
  });
  expect(lost.length).toBeGreaterThan(0);
  expect(left).toEqual(lost.map(() => undefined));
  expect(await lake.rows('db.t')).toEqual([[1, 7]]);
});

test('lost races and conflicts count towards one limit, and the job that gives up leaves no mark', async () => {
  const { lake, store } = await givenRow();
  const ledger = await lake.environment.ledger();
  let claims = 0;
  ledger.claim = async (_, claim) => {
    claims++;
    return { ...claim, uuid: 'a rival' };
  };
  const lastTurn = ledger.lastTurn.bind(ledger);
  const rival = testLake({ store, clock: { ...systemClock, now: () => 0 } });
  let looks = 0;
  ledger.lastTurn = async (table) => {
    if (++looks % 50 === 0) await rival.run(bump());
    return lastTurn(table);
  };
  const message = `other writers changed db.t ${MAX_LOSSES} times in a row; run the job again`;
  await expect(lake.run(bump())).rejects.toMatchObject({ kind: 'conflict', message });
  expect([looks, claims]).toEqual([MAX_LOSSES, MAX_LOSSES - 4]);
  expect(await store.list(MARKS)).toEqual([]);
});
