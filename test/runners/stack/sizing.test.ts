/** How a stack's jobs use their Lambdas: few of them, and all of their cores. The weights of the work are made up. */
import { describe, expect, test } from 'vitest';
import { range, sum } from '../../../lib/core/collections.ts';
import { GiB, MiB } from '../../../lib/core/units.ts';
import { advanceJob } from '../../../lib/job/advance.ts';
import { executeTask } from '../../../lib/job/task.ts';
import { narrowed } from '../../../lib/ops/narrow-scan.ts';
import { coresOf, inlineBytesOf, machineOf } from '../../../lib/runners/stack/sizing.ts';
import { parseSpec } from '../../../lib/spec/spec.ts';
import { testLake } from '../../support/lake.ts';

const UPDATE = { op: 'update', target: 'db.t', set: { n: '1' } };
const itemsOf = (count: number, mebibytes: number) => range(count).map((id) => ({ id, bytes: mebibytes * MiB }));

/** Runs one stage as a stack with functions of that size would. Each call of the kind's `run` is recorded in `calls`. */
function givenStack({ memoryMb = 2048, spec = UPDATE, isLate = false, during = async () => undefined } = {}) {
  const { store, environment: base } = testLake();
  const calls = [];
  const kind = {
    name: 'work',
    weigh: ({ bytes }) => bytes,
    async run(context, _, items) {
      calls.push({ bytes: sum(items, kind.weigh), ...context.limits });
      await during(context, items);
      const upload = context.store.upload(`/out/${context.clock.uuid()}`);
      await upload.write(new Uint8Array(items.length));
      await upload.finish();
      return items.map(({ id }) => id);
    },
  };
  const count = coresOf(memoryMb);
  const plain = { ...base, machine: machineOf(memoryMb * MiB, 4 * GiB), isLate: () => isLate };
  const run = async (tasks) => void (await Promise.all(tasks.map((task) => executeTask([kind], plain, task))));
  const environment = { ...plain, cores: count > 1 ? { count, run } : undefined };
  const parsed = parseSpec(spec);
  const sizes = { workers: 100, inlineBytes: inlineBytesOf(parsed, count), repeatable: true };
  const job = { version: 1, id: 'job', spec: parsed, mode: 'run', scratch: '/scratch', ...sizes };
  const step = (at, items, then = () => undefined) =>
    advanceJob((own) => own.stage(kind, null, items).finally(then), environment, job, at);

  async function finish(items, skip = () => false) {
    let lambdas = 0;
    for (let at = 0; ; at++) {
      const { ending, stage } = await step(at, items);
      if (ending) {
        expect(ending.value).toEqual(range(items.length));
        return { lambdas, stats: ending.stats };
      }
      for (const task of stage.tasks) if (!skip(lambdas++)) await executeTask([kind], environment, task);
    }
  }
  return { store, calls, step, finish };
}

describe('a stage', () => {
  test.each([
    ['of 400 MiB needs no further Lambda', 50, 8, 0],
    ['of 1 GiB goes to tasks of 128 MiB', 128, 8, 8],
    ['of 100 GiB fills every worker four times', 3200, 32, 400],
    ['of 5,000 small files goes to a task for each 250', 5000, 0.01, 20],
  ])('%s', async (_, count, mebibytes, lambdas) => {
    expect(await givenStack().finish(itemsOf(count, mebibytes))).toMatchObject({ lambdas });
  });

  test("that may call a user's function goes to small tasks", async () => {
    const spec = { ...UPDATE, set: { n: { fn: 'slow', columns: ['n'] } } };
    expect(await givenStack({ spec }).finish(itemsOf(50, 8))).toMatchObject({ lambdas: 50 });
  });

  test('goes to tasks where its invocation is late', async () => {
    expect(await givenStack({ isLate: true }).finish(itemsOf(50, 8))).toMatchObject({ lambdas: 4 });
  });

  test('that killed its invocation goes to small tasks', async () => {
    const { promise: death, resolve: die } = withResolvers();
    const stack = givenStack({ during: async () => (stack.calls.length === 1 ? new Promise(die) : undefined) });
    void stack.step(0, itemsOf(50, 8));
    await death;
    expect(await stack.finish(itemsOf(50, 8))).toMatchObject({ lambdas: 50 });
  });
});

test.each([
  [8, true],
  [400, undefined],
])('only a light read is narrow, and so runs with no guard against a crash (%i MiB)', async (mebibytes, isNarrow) => {
  const spec = parseSpec({ op: 'read', source: 'db.t' });
  const run = { job: { spec, inlineBytes: inlineBytesOf(spec) } };
  const scan = { fields: [], reader: { kind: 'folder', prunes: true }, splits: itemsOf(1, mebibytes) };
  expect((await narrowed(run, scan)).isNarrow).toBe(isNarrow);
});

describe('a function of 10,240 MB', () => {
  const memoryMb = 10_240;

  test.each([
    ['a stage that it runs itself', 120, 0],
    ['each task', 480, 8],
  ])('divides %s among six threads, which share its memory and its disk', async (_, count, expected) => {
    const { calls, finish } = givenStack({ memoryMb });
    const { lambdas, stats } = await finish(itemsOf(count, 8));
    const machines = Math.max(expected, 1);
    const { ceilings } = machineOf(memoryMb * MiB, 4 * GiB);
    expect([lambdas, calls.length]).toEqual([expected, 6 * machines]);
    expect(stats).toMatchObject({ tasks: machines, bytesWritten: count });
    expect(sum(calls, ({ maxHashBytes }) => maxHashBytes)).toBeLessThanOrEqual(machines * ceilings.memory);
    expect(sum(calls, ({ maxTempBytes }) => maxTempBytes)).toBeLessThanOrEqual(machines * ceilings.maxTempBytes);
  });

  test.each([
    ['1GiB', 3],
    ['2GiB', 1],
  ])('gives each thread a memory of %s if the job asks for it', async (memory, threads) => {
    const { calls, finish } = givenStack({ memoryMb, spec: { ...UPDATE, memory } });
    await finish(itemsOf(120, 8));
    expect(calls.map((call) => call.memory)).toEqual(range(threads).map(() => Number.parseInt(memory, 10) * GiB));
  });

  test('gives the whole disk to items that failed with a share of it', async () => {
    const during = async ({ limits }, items) => {
      if (items.some(({ id }) => id === 50) && limits.maxTempBytes < GiB) throw new Error('no space');
    };
    const { calls, store, finish } = givenStack({ memoryMb, during });
    await finish(itemsOf(120, 8));
    expect([calls.length, (await store.list('/out')).length]).toEqual([7, 6]);
  });

  test("deletes every thread's files where the job fails", async () => {
    const { store, step } = givenStack({ memoryMb });
    await expect(step(0, itemsOf(120, 8), () => Promise.reject(new Error('bad')))).rejects.toThrow('bad');
    expect(await store.list('/out')).toEqual([]);
  });

  test('runs the halves of a task that died on one thread each', async () => {
    const { calls, finish } = givenStack({ memoryMb });
    await finish(itemsOf(480, 8), (lambda) => lambda === 0);
    expect(calls.slice(7 * 6).map(({ bytes }) => bytes / MiB)).toEqual([240, 240]);
  });
});

function withResolvers() {
  let resolve: () => void;
  const promise = new Promise<void>((own) => {
    resolve = own;
  });
  return { promise, resolve };
}
