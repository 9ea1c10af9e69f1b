/** The stack's function never waits for a job. Here a job runs only when a test says so, and the clock stands still. */
import { describe, expect, test, vi } from 'vitest';
import { LakeError } from '../../../lib/core/errors.ts';
import { HOUR } from '../../../lib/core/units.ts';
import { Dispatcher } from '../../../lib/triggers/arrival/dispatcher.ts';
import { MAX_BATCH_FILES } from '../../../lib/triggers/arrival/rule.ts';
import { testInbox } from './support.ts';

const MINUTE = 60_000;
const ARRIVALS = 's3://lake/warehouse/_lakemerge/arrivals';
const APPEND = { op: 'write', target: 'db.t' };
const UPSERT = { op: 'merge', target: 'db.t', on: 'id', strategy: 'upsert' };
const outage = new LakeError('unavailable', 'storage is down');
const denial = new LakeError('unavailable', 'no permission', { denied: true });
const row = (id, n) => `id,n\n${id},${n}\n`;

async function given(settings) {
  const t = testInbox(settings);
  await t.lake.given('db.t', 'id INT, n INT');
  return {
    ...t,
    rows: async () => (await t.lake.rows('db.t')).map(String),
    async tick(millis = 5 * MINUTE, changes?) {
      t.pass(millis);
      const found = await t.reception(changes).tick();
      await t.finishJobs();
      return found;
    },
  };
}

test('a job that takes hours has no rival, and the files behind it wait with their lag shown', async () => {
  const t = await given({ job: UPSERT });
  const first = await t.put('a.csv', row(1, 1));
  expect(await t.reception().receive([first])).toEqual(new Set());
  const second = await t.put('b.csv', row(1, 2));
  const stalled = [];
  for (let i = 0; i < 8; i++) {
    t.pass(16 * MINUTE);
    await t.reception().receive([first, second]);
    stalled.push((await t.reception().tick()).stalled);
  }
  expect([t.requests.length, stalled.at(0), stalled.at(-1)]).toEqual([1, 0, 1]);
  const waiting = { target: 'db.t', waiting: 2, lag: 128 * MINUTE + 1000, job: t.requests[0].id };
  expect(await t.dispatcher.progress()).toEqual([waiting]);
  await t.finishJobs();
  expect([t.requests.length, await t.rows()]).toEqual([2, ['1,2']]);
  expect(await t.dispatcher.progress()).toMatchObject([{ waiting: 0, lag: 0, lastFile: 's3://drops/in/b.csv' }]);
});

test('two batches at once have one job at a time, and leave no copies of the one that lost', async () => {
  const t = await given({ job: UPSERT, crowded: true });
  const notices = [await t.put('a.csv', row(1, 1)), await t.put('b.csv', row(1, 2))];
  await Promise.all(notices.toReversed().map((notice) => t.reception().receive([notice])));
  expect(t.running()).toHaveLength(1);
  const copies = await t.lake.store.list('s3://lake/warehouse/_lakemerge/jobs');
  expect(copies.filter(({ location }) => !location.includes(t.running()[0]))).toEqual([]);
  await t.finishJobs();
  expect([await t.rows(), t.errors]).toEqual([['1,2'], []]);
});

test('a tick goes on where the end of a job was never told', async () => {
  const t = await given({ job: UPSERT });
  for (const n of [1, 2]) await t.reception().receive([await t.put(`${n}.csv`, row(1, n))]);
  await t.jobs.wait(t.running()[0]);
  await t.tick();
  expect(await t.rows()).toEqual(['1,2']);
});

test('the part of a batch that failed for a while is not overtaken', async () => {
  const t = await given({ job: { ...UPSERT, strategy: 'insert', duplicates: 'first' }, crowded: true });
  const notices = [await t.put('a.csv', row(1, 1)), await t.put('b.csv', row(1, 2))];
  const failing = vi.spyOn(t.jobs, 'run');
  for (let i = 0; i < 3; i++) failing.mockRejectedValueOnce(outage);
  await t.reception().receive(notices);
  await t.finishJobs();
  await t.tick();
  await t.reception().receive([await t.put('c.csv', row(1, 3))]);
  await t.finishJobs();
  expect([t.requests.length, await t.rows()]).toEqual([3, []]);
  expect(await t.dispatcher.progress()).toMatchObject([{ waiting: 3, error: { message: 'storage is down' } }]);
  await t.tick();
  expect([await t.rows(), await t.dispatcher.setAside.list()]).toEqual([['1,1'], []]);
});

test('a file that keeps crashing its job is set aside within the hour, and the others go on', async () => {
  const t = await given({ job: APPEND });
  const notices = [await t.put('a.csv', row(1, 1)), await t.put('b.huge', row(2, 2)), await t.put('c.csv', row(3, 3))];
  const { run } = t.jobs;
  t.jobs.run = (job) => (job.spec.source.files.join().includes('.huge') ? Promise.reject(outage) : run(job));
  await t.reception().receive(notices);
  await t.finishJobs();
  for (let i = 0; i < 11; i++) await t.tick();
  expect(await t.rows()).toEqual(['1,1', '3,3']);
  expect(await t.dispatcher.setAside.list()).toMatchObject([
    { file: { location: 's3://drops/in/b.huge' }, error: { kind: 'unavailable' } },
  ]);
  t.jobs.run = run;
  expect(await t.retry()).toEqual({ applied: 1 });
});

test("one table's bad file and another's long job hold up no other table, and few jobs run at once", async () => {
  const t = testInbox({ job: { op: 'merge', on: 'id', strategy: 'upsert' } });
  const notices = [await t.put('db/bad/a.csv', 'PAR1\0\0\0\0')];
  for (let i = 0; i < 6; i++) notices.push(await t.put(`db/t${i}/a.csv`, row(1, i)));
  await t.reception({ slots: 2 }).receive(notices);
  const [slow] = t.running();
  for (let id = t.running()[1]; id; id = t.running().find((each) => each !== slow)) {
    expect(t.running()).toHaveLength(2);
    await t.jobs.wait(id);
    await t.reception({ slots: 2 }).jobEnded(id);
  }
  expect(t.settled).toHaveLength(6);
  await t.finishJobs();
  expect(t.settled.map(({ status }) => status).sort()).toEqual([...Array(6).fill('applied'), 'set-aside']);
});

test('ticks apply the uploads that had no event, but none from before the deployment or that was discarded', async () => {
  const t = await given({ job: APPEND, versioned: true });
  await t.put('before.csv', row(0, 0), encodeURI, -MINUTE);
  await t.put('a.csv', row(1, 1), encodeURI, 2 * MINUTE);
  await t.put('a.csv', row(2, 2));
  await t.put('bad.csv', row('x', 0));
  expect([await t.tick(), await t.rows()]).toEqual([{ missed: 3, stalled: 0 }, ['1,1', '2,2']]);
  await t.dispatcher.setAside.remove((await t.dispatcher.setAside.list()).map(({ file }) => file));
  expect([(await t.tick()).missed, await t.dispatcher.setAside.list()]).toEqual([0, []]);

  await t.tick(2 * HOUR);
  await t.put('c.csv', row(3, 3));
  expect([(await t.tick()).missed, (await t.tick(HOUR)).missed]).toEqual([0, 1]);
  expect(await t.rows()).toEqual(['1,1', '2,2', '3,3']);
});

test('after an upgrade, the first tick applies the files whose events went with the old queue', async () => {
  const t = await given({ job: APPEND });
  await t.put('before-the-rule.csv', row(0, 0), encodeURI, -MINUTE);
  await t.receive([await t.put('applied.csv', row(1, 1), encodeURI, 2 * MINUTE)]);
  await t.put('queued.csv', row(2, 2));
  // Release 0.2.0 left only the tokens.
  await t.lake.store.deleteFolder(ARRIVALS);
  await t.tick(5 * MINUTE, { deployedAt: t.pass(MINUTE) });
  expect(await t.rows()).toEqual(['1,1', '2,2']);
});

describe.each([
  ['a whole round of upserts', MAX_BATCH_FILES - 1, { job: UPSERT }],
  ['an upsert with a marker', 1, { job: UPSERT, marker: '_SUCCESS' }],
])('%s that release 0.2.0 missed', (_, missed, settings) => {
  async function afterUpgrade() {
    const t = await given(settings);
    const load = async (n) => {
      const notice = await t.put(`${1000 - n}/a.csv`, row(1, n));
      return settings.marker ? t.put(`${1000 - n}/_SUCCESS`, '') : notice;
    };
    await t.receive([await load(0)]);
    for (let n = 1; n <= missed; n++) await load(n);
    const last = await load(999);
    // The release applied only what had an event, and left only the tokens.
    await t.lake.store.deleteFolder(ARRIVALS);
    await new Dispatcher(t.dispatcher.rule, { ...t.services, deployedAt: t.pass(MINUTE) }).receive([last]);
    await t.lake.store.deleteFolder(ARRIVALS);
    return t;
  }

  test('leaves the last upload in force after the first sweep', async () => {
    const t = await afterUpgrade();
    await t.tick(5 * MINUTE, { deployedAt: t.pass(MINUTE) });
    expect([await t.rows(), t.errors]).toEqual([['1,999'], []]);
  });

  test('does so after a catch-up that could not ask the target at first', async () => {
    const t = await afterUpgrade();
    const dispatcher = new Dispatcher(t.dispatcher.rule, { ...t.services, deployedAt: t.pass(MINUTE) });
    vi.spyOn(dispatcher.setAside, 'lookUp').mockRejectedValueOnce(outage);
    await dispatcher.catchUp();
    expect(await t.rows()).toEqual(['1,999']);
  });
});

test('a sweep that is cut short has given tickets to the oldest uploads, whatever their names', async () => {
  const t = await given({ job: { ...UPSERT, strategy: 'insert' }, crowded: true });
  for (let n = 0; n < 40; n++) await t.put(`${99 - n}.csv`, row(1, n));
  const list = t.landing.list;
  t.landing.list = async (...bounds) => (await list(...bounds))?.toReversed();
  const write = t.lake.store.write.bind(t.lake.store);
  let left = 20;
  vi.spyOn(t.lake.store, 'write').mockImplementation((location, ...rest) =>
    location.includes('/waiting/') && left-- === 0 ? Promise.reject(outage) : write(location, ...rest),
  );
  await t.tick();
  await t.tick();
  expect([await t.rows(), t.errors]).toEqual([['1,0'], [outage]]);
});

test('an upload that a newly versioned bucket denies having is waited for', async () => {
  const t = await given({ job: APPEND, versioned: true });
  const notice = { ...(await t.put('a.csv', row(1, 1))), isFirstTry: true };
  vi.spyOn(t.landing, 'find').mockResolvedValueOnce(undefined);
  vi.spyOn(t.landing, 'copy').mockResolvedValueOnce(false);
  expect(await t.reception().receive([notice])).toEqual(new Set([notice]));
  await t.reception().receive([{ ...notice, isFirstTry: false }]);
  await t.tick();
  expect([await t.rows(), t.settled.map(({ status }) => status)]).toEqual([['1,1'], ['applied']]);
});

test('the file of a dead-lettered event is listed with its error, and can be retried', async () => {
  const t = await given({ job: APPEND });
  const notice = await t.put('a.csv', row(1, 1));
  const denied = vi.spyOn(t.landing, 'find').mockRejectedValue(outage);
  expect((await t.reception().receive([notice])).size).toBe(1);
  expect((await t.reception().receive([{ ...notice, isLastTry: true }])).size).toBe(0);
  expect(await t.dispatcher.setAside.list()).toMatchObject([
    { file: { location: 's3://drops/in/a.csv' }, error: { message: 'storage is down' } },
  ]);
  denied.mockRestore();
  expect([await t.retry(), await t.rows()]).toEqual([{ applied: 1 }, ['1,1']]);
});

test('a journal keeps two weeks, and goes on from its last entry', async () => {
  const t = await given({ job: UPSERT });
  for (const n of [1, 2]) await t.receive([await t.put(`${n}.csv`, row(1, n))]);
  await t.tick(15 * 24 * HOUR);
  const kept = await t.lake.store.list('s3://lake/warehouse/_lakemerge/arrivals/journals');
  expect(kept.map(({ location }) => location.split('/').at(-1))).toEqual(['000000000006.json', 'LAST']);
  await t.dispatcher.replay(['s3://drops/in/1.csv']);
  expect(await t.rows()).toEqual(['1,2']);
});

test.each([
  ['before', 0],
  ['during', -MINUTE],
])('a file whose event was queued %s an upgrade overrides no later one that the release applied', async (_, since) => {
  const t = await given({ job: UPSERT, versioned: true, crowded: true });
  await t.receive([await t.put('first.csv', row(0, 0), encodeURI, -3 * HOUR)]);
  await t.put('queued.csv', 'id,n\n1,1\n2,1\n', encodeURI, 4 * HOUR);
  await t.receive([await t.put('applied.csv', row(1, 2))]);
  await t.lake.store.deleteFolder('s3://lake/warehouse/_lakemerge/arrivals');
  await t.tick(5 * MINUTE, { deployedAt: t.pass(1000) + since });
  expect(await t.rows()).toEqual(['0,0', '1,2', '2,1']);
});

test('a load with a file that may not be read is set aside, and later loads go on', async () => {
  const t = await given({ job: UPSERT, marker: '_SUCCESS' });
  for (const [load, n] of Object.entries({ locked: 1, open: 2 })) {
    await t.put(`${load}/a.csv`, row(n, n));
    await t.put(`${load}/_SUCCESS`, '');
  }
  const { find } = t.landing;
  t.landing.find = (location, version) =>
    location.endsWith('locked/a.csv') ? Promise.reject(denial) : find(location, version);
  await t.tick();
  expect([await t.rows(), t.errors]).toEqual([['2,2'], []]);
  expect(await t.dispatcher.setAside.list()).toMatchObject([{ error: { message: denial.message } }]);
  t.landing.find = find;
  expect([await t.retry(), await t.rows()]).toEqual([{ applied: 1 }, ['1,1', '2,2']]);
});

test("a table that may not be read shows its error, and stops neither the others' progress nor their sweep", async () => {
  const t = await given({ job: { op: 'apply', on: 'id', changes: { orderBy: 'n' } } });
  await t.put('db/locked/before.csv', row(0, 0), encodeURI, -MINUTE);
  await t.put('db/locked/a.csv', row(1, 1), encodeURI, 2 * MINUTE);
  await t.put('db/open/a.csv', row(2, 2));
  const { store } = t.lake;
  for (const method of ['read', 'stat', 'list']) {
    const usual = store[method].bind(store);
    store[method] = (location, ...rest) =>
      location.includes('db.db/locked') ? Promise.reject(denial) : usual(location, ...rest);
  }
  await t.tick();
  expect(await t.dispatcher.progress()).toMatchObject([
    { target: 'db.locked', waiting: 1, error: { message: denial.message } },
    { target: 'db.open', waiting: 0, lastFile: 's3://drops/in/db/open/a.csv' },
  ]);
});

test('a folder that is too large to list in one call is not swept, and that is logged once an hour', async () => {
  const t = await given({ job: APPEND, objects: 1e7 });
  await t.put('a.csv', row(1, 1));
  expect([await t.tick(2 * HOUR), await t.tick()]).toMatchObject([{ missed: 0 }, { missed: 0 }]);
  expect(t.errors).toMatchObject([{ message: expect.stringContaining('arrivals catch-up') }]);
});
