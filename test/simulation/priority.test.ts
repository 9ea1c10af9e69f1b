import { describe, expect, test } from 'vitest';
import { range } from '../../lib/core/collections.ts';
import { attachCatalog } from './iceberg-catalogs.ts';
import { directLake, isInDoubt, runJob, runLocally } from './jobs.ts';
import { type Simulation, simulate, WAREHOUSE } from './simulation.ts';

const WRITERS = 3;
/** The writers stop here, so that a job which starves fails its test and does not hang it. */
const MAX_ROUNDS = 12;
const TARGETS = {
  'a primary-key table': { target: 'db.t', layout: { primaryKey: 'id', buckets: 2 } },
  'an append table': { target: 'db.t', layout: {} },
  'an Iceberg table': { target: 'ice.db.t', layout: {} },
  'a folder': { target: { folder: 'rows/' } },
};

async function given(simulation: Simulation, { target, layout }) {
  attachCatalog(simulation, 'folder');
  const lake = directLake(simulation);
  const schema = 'id INT, small INT, big INT';
  const rows = range(4).map((id) => ({ id, small: 0, big: 0 }));
  if (layout) await lake.run({ op: 'create', table: target, schema, ...layout });
  await lake.run({ op: 'write', target, schema, source: { rows } });
  return lake;
}

/** One job changes every row, while writers keep changing one until it has ended. Each of their jobs is younger. */
async function crowd(simulation: Simulation, kind: string) {
  const { target, layout } = TARGETS[kind];
  const lake = await given(simulation, TARGETS[kind]);
  const start = layout ? simulation.dice.pick([runJob, runLocally]) : runLocally;
  let hasEnded = false;
  const big = start(simulation, 'big', { op: 'update', target, set: { big: 'big + 1' }, tasks: 2 }).finally(() => {
    hasEnded = true;
  });
  const small = [];
  const keepWriting = async (writer: number) => {
    for (let round = 0; round < MAX_ROUNDS && !hasEnded; round++) {
      const spec = { op: 'update', target, set: { small: 'small + 1' }, where: 'id = 0' };
      small.push(await runLocally(simulation, `small${writer}.${round}`, spec));
    }
  };
  const [ending] = await simulation.run([big, ...range(WRITERS).map(keepWriting)]);
  return { lake, big: ending, small, rows: await lake.rows(target) };
}

const countOf = (endings, holds) => endings.filter(holds).length;

describe.each(Object.keys(TARGETS))('on %s', (kind) => {
  test('a job lands while small writers go on, and so do they', () =>
    simulate({ schedules: 3, maxFaultRate: 0 }, async (simulation) => {
      const { lake, big, small, rows } = await crowd(simulation, kind);
      expect([big, ...small].filter(({ value }) => !value)).toEqual([]);
      expect(rows).toEqual(range(4).map((id) => [id, id === 0 ? small.length : 0, 1]));
      expect(small.length).toBeLessThan((WRITERS * MAX_ROUNDS) / 2);
      expect((await lake.store.list('/')).filter(({ location }) => location.includes('priority'))).toEqual([]);
    }));

  test('jobs that crash or stall with priority hold up nobody for good, and no update is lost', () =>
    simulate({ schedules: 4, maxFaultRate: 0.01 }, async (simulation) => {
      const { big, small, rows } = await crowd(simulation, kind);
      expect([big, ...small].filter((ending) => !ending.value && !isInDoubt(ending))).toEqual([]);
      const landed = countOf(small, ({ value }) => value);
      expect(rows[0][1]).toBeGreaterThanOrEqual(landed);
      expect(rows[0][1]).toBeLessThanOrEqual(small.length);
      expect(big.value ? [[1]] : [[0], [1]]).toContainEqual([...new Set(rows.map((row) => row[2]))]);
    }));
});

test.each([
  ['a primary-key table', 2],
  ['an append table', 1],
  ['an Iceberg table', 1],
])('ten jobs of a state machine on one row of %s all land, with a few attempts each', (kind, tasksPerAttempt) =>
  simulate({ schedules: 1, maxFaultRate: 0 }, async (simulation) => {
    const { target } = TARGETS[kind];
    const lake = await given(simulation, TARGETS[kind]);
    const spec = { op: 'update', target, set: { small: 'small + 1' }, where: 'id = 0', tasks: 1 };
    const endings = await simulation.run(range(10).map((i) => runJob(simulation, `job${i}`, spec)));
    expect((await lake.rows(target))[0]).toEqual([0, 10, 0]);
    // With no order among them, each that lands makes all the others start again, which is up to 55 attempts.
    const tasks = simulation.trace.filter((line) => /task \d+\.0: create .*-result-/.test(line));
    expect(endings.filter(({ value }) => value)).toHaveLength(10);
    expect(tasks.length / tasksPerAttempt).toBeLessThanOrEqual(25);
    expect(await lake.store.list(`${WAREHOUSE}/_lakemerge/priority`)).toEqual([]);
  }),
);
