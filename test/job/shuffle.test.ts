import fc from 'fast-check';
import { expect, test } from 'vitest';
import { batchBytes } from '../../lib/columns/column.ts';
import { rowsOf } from '../../lib/columns/values.ts';
import { systemClock } from '../../lib/core/clock.ts';
import { collect, range } from '../../lib/core/collections.ts';
import { parseFields } from '../../lib/core/type-syntax.ts';
import { divideInbox, keySpan } from '../../lib/job/shuffle/divide.ts';
import { gather } from '../../lib/job/shuffle/gather.ts';
import { inboxesOf, runBytes, runRows } from '../../lib/job/shuffle/runs.ts';
import { routeByHash, Scatter } from '../../lib/job/shuffle/scatter.ts';
import { taskContext } from '../../lib/job/task.ts';
import { batchOf, seeded } from '../support/arbitraries.ts';
import { Dice } from '../support/dice.ts';
import { testLake } from '../support/lake.ts';

const fields = parseFields('key INT, serial INT, text STRING');
const types = fields.map(({ type }) => type);

const scenario = fc.record({
  producers: fc.array(fc.array(fc.array(fc.nat(30), { maxLength: 40 }), { maxLength: 4 }), { maxLength: 4 }),
  layout: fc.constantFrom({ types }, { types, key: [0] }, { types, key: [0], wholeKeys: true }),
  memory: fc.constantFrom(200, 2000, 2 ** 20),
  partitions: fc.integer({ min: 1, max: 3 }),
  pieces: fc.integer({ min: 1, max: 4 }),
  listedRuns: fc.constantFrom(0, 50_000),
});

test('every row arrives once and in order, however the shuffle is cut', async () => {
  await fc.assert(
    fc.asyncProperty(scenario, async ({ producers, layout, memory, partitions, pieces, listedRuns }) => {
      const { environment } = testLake({ machine: { tempFolder: '/t', shuffle: { listedRuns, groups: 64 } } });
      const context = taskContext(environment, {
        id: 'j',
        mode: 'run',
        scratch: '/s',
        limits: { memory, stageTasks: 1 },
      });
      const route = ({ columns, length }) => routeByHash([columns[0]], length, partitions);
      const [sent, runs, received] = [[], [], []];
      for (const batches of producers) {
        const produce = async (send) => {
          for (const keys of batches) {
            const rows = keys.map((key, i) => [key, sent.length + i, 'x'.repeat(key)]);
            sent.push(...rows);
            await send(batchOf(fields, rows));
          }
        };
        runs.push(...(await Scatter.using(context, { layout, route }, produce)));
      }
      for (const inbox of inboxesOf(runs)) {
        const batches = [];
        for (const piece of divideInbox(layout, inbox, pieces).flatMap((each) => divideInbox(layout, each, 2))) {
          batches.push(...(await collect(gather(context, { layout }, piece))).map((batch) => [...rowsOf(batch)]));
        }
        const rows = batches.flat();
        const order = (a, b) => (layout.key ? a[0] - b[0] || (layout.wholeKeys ? a[1] - b[1] : 0) : a[1] - b[1]);
        expect(rows).toEqual(rows.toSorted(order));
        const keysOfBatches = batches.flatMap((batch) => [...new Set(batch.map(([key]) => key))]);
        if (layout.wholeKeys) expect(new Set(keysOfBatches).size).toBe(keysOfBatches.length);
        received.push(...rows);
      }
      expect(received.sort((a, b) => a[1] - b[1])).toEqual(sent);
    }),
    seeded(300),
  );
});

test('a consumer merges many runs a few at a time', async () => {
  const { environment, store } = testLake();
  const context = taskContext(environment, { id: 'j', mode: 'run', scratch: '/s', limits: { memory: 2000 } });
  const plan = { layout: { types, key: [0], wholeKeys: true }, route: ({ length }) => routeByHash([], length, 1) };
  const sent = range(100).map((serial) => [0, 1, 2].map((key) => [key, serial, 'text']));
  const runs = [];
  for (const rows of sent) runs.push(...(await Scatter.using(context, plan, (send) => send(batchOf(fields, rows)))));
  const readRanges = store.readRanges.bind(store);
  let [reading, most] = [0, 0];
  store.readRanges = (...request) => {
    most = Math.max(most, ++reading);
    return readRanges(...request).finally(() => reading--);
  };
  const batches = await collect(gather(context, plan, { destination: '0', runs }));
  expect(batches.flatMap((batch) => [...rowsOf(batch)])).toEqual(sent.flat().sort((a, b) => a[0] - b[0]));
  expect(most).toBeLessThanOrEqual(20);
});

test('a producer of many runs reports a summary, by which its inbox is still cut evenly', async () => {
  const dice = new Dice(1);
  const clock = { ...systemClock, random: () => dice.random() };
  const { environment } = testLake({ clock, machine: { tempFolder: '/t', shuffle: { listedRuns: 1, groups: 64 } } });
  const context = taskContext(environment, {
    id: 'j',
    mode: 'run',
    scratch: '/s',
    limits: { memory: 800, stageTasks: 1 },
  });
  const plan = { layout: { types, key: [0] }, route: ({ length }) => routeByHash([], length, 1) };
  const runs = [];
  for (const producer of range(20)) {
    const produce = async (send) => {
      for (const batch of range(5)) {
        const rows = range(20).map((i) => [100 * i + 5 * producer + batch, 0, 'text']);
        await send(batchOf(fields, rows));
      }
    };
    runs.push(...(await Scatter.using(context, plan, produce)));
  }
  const [inbox] = inboxesOf(runs);
  expect([runs.length, runRows(runs), [...rowsOf(keySpan(plan.layout, inbox))]]).toEqual([20, 2000, [[0], [1999]]]);
  const pieces = divideInbox(plan.layout, inbox, 4);
  expect(pieces).toHaveLength(4);
  for (const piece of pieces) {
    const rows = (await collect(gather(context, plan, piece))).flatMap((batch) => [...rowsOf(batch)]);
    expect(rows.length).toBeLessThan(1000);
    expect(runBytes(piece.runs)).toBeLessThan(runBytes(runs) * 0.7);
  }
});

test('a consumer fetches short unsorted runs several at a time', async () => {
  const { environment, store } = testLake();
  const context = taskContext(environment, { id: 'j', mode: 'run', scratch: '/s', limits: {} });
  const plan = { layout: { types }, route: ({ length }) => routeByHash([], length, 1) };
  const sent = range(40).map((serial) => [0, serial, 'text']);
  const runs = [];
  for (const row of sent) runs.push(...(await Scatter.using(context, plan, (send) => send(batchOf(fields, [row])))));
  const readRanges = store.readRanges.bind(store);
  let [reading, most] = [0, 0];
  store.readRanges = (...request) => {
    most = Math.max(most, ++reading);
    return readRanges(...request).finally(() => reading--);
  };
  const batches = await collect(gather(context, plan, { destination: '0', runs }));
  expect([batches.flatMap((batch) => [...rowsOf(batch)]), most]).toEqual([sent, 16]);
});

test('long rows reach their consumer in small batches', async () => {
  const memory = 2 ** 25;
  const context = taskContext(testLake().environment, { id: 'j', mode: 'run', scratch: '/s', limits: { memory } });
  const plan = { layout: { types, key: [0] }, route: ({ length }) => routeByHash([], length, 1) };
  const sent = range(3).map((run) => range(400).map((i) => [400 * run + i, run, String(i).padEnd(4096)]));
  const runs = [];
  for (const rows of sent) runs.push(...(await Scatter.using(context, plan, (send) => send(batchOf(fields, rows)))));
  const batches = await collect(gather(context, plan, inboxesOf(runs)[0]));
  expect(batches.flatMap((batch) => [...rowsOf(batch)])).toEqual(sent.flat());
  expect(Math.max(...batches.map(batchBytes))).toBeLessThan(memory / 32);
});
