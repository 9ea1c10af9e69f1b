import { afterEach, describe, expect, test, vi } from 'vitest';
import { rowsOf } from '../../lib/columns/values.ts';
import { systemClock } from '../../lib/core/clock.ts';
import { range } from '../../lib/core/collections.ts';
import { compileCondition } from '../../lib/expr/index.ts';
import { noUsage } from '../../lib/job/resources.ts';
import { JobRun } from '../../lib/job/run.ts';
import { administer } from '../../lib/ops/admin.ts';
import { sources } from '../../lib/ops/input/index.ts';
import { parseSpec } from '../../lib/spec/spec.ts';
import { FORMAT_NAMES, loadFormat } from '../../lib/tables/index.ts';
import { EVOLUTION, inAnyOrder, testLake } from '../support/lake.ts';

/**
 * What every table format must do, with each layout that it has. A layout names its table, and has the options of the
 * `create` job that makes it. One without `create` is made by a first write to `firstTarget`.
 */
const LAYOUTS = {
  paimon: {
    append: { table: 'db.t', create: {} },
    bucketed: { table: 'db.t', create: { bucketKey: 'id', buckets: 3 } },
    'primary-key': { table: 'db.t', create: { primaryKey: ['id', 'day'], buckets: 2 } },
    'data-evolution': { table: 'db.t', create: { options: EVOLUTION } },
  },
  iceberg: {
    'version 2': { table: 'ice.db.t', create: { options: { 'format-version': '2' } } },
    'version 3': { table: 'ice.db.t', create: { options: { 'format-version': '3' } } },
  },
  folder: {
    partitioned: { table: 's3://bucket/t/', firstTarget: { folder: 's3://bucket/t/', partitionBy: 'day' } },
  },
};

const ADMIN_OPS = 'create alter compact expire rollback drop repair describe history'.split(' ');
const SCHEMA = 'id INT, n INT, day STRING';
const ROWS = [
  [1, 10, 'mon'],
  [2, 20, 'mon'],
  [3, 30, 'tue'],
];
const clock = { ...systemClock, sleep: async () => undefined };
const from = (...rows) => ({ rows: rows.map(([id, n, day]) => ({ id, n, day })) });
const write = (...rows) => ({ op: 'write', source: from(...rows) });
const MERGE = {
  ...{ op: 'merge', source: from([1, 1, 'mon'], [2, 0, 'mon'], [4, 40, 'wed']), on: ['id', 'day'] },
  whenMatched: [{ condition: 's.n = 0', delete: true }, { update: { n: 't.n + s.n' } }],
  whenNotMatched: [{ insert: '*' }],
};
const MERGED = [[1, 11, 'mon'], ROWS[2], [4, 40, 'wed']];
const MERGE_COUNTS = { updated: 1, deleted: 1, inserted: 1, targetCountBefore: 3, targetCountAfter: 3 };

afterEach(() => vi.restoreAllMocks());

test('every table format is held to the contract', () => {
  const covered = Object.keys(LAYOUTS).filter((name) => Object.keys(LAYOUTS[name]).length > 0);
  expect(covered.sort()).toEqual(FORMAT_NAMES.toSorted());
});

/** A table of the layout that has `ROWS`. With `inlineBytes: 0`, every plan reaches its tasks as JSON. */
async function given({ table, create, firstTarget = table }, inlineBytes?) {
  const lake = testLake({ inlineBytes, clock });
  if (create) await lake.run({ op: 'create', table, schema: SCHEMA, partitionBy: 'day', ...create });
  await lake.run({ ...write(...ROWS), target: firstTarget, schema: SCHEMA });
  return {
    lake,
    run: (job, hooks?) => lake.run({ target: table, ...job }, hooks),
    files: async () => [...(await lake.store.list('/')), ...(await lake.store.list('s3://bucket'))],
    holds: async (expected) => expect(await lake.rows(table)).toEqual(inAnyOrder(expected)),
  };
}

/** A job whose stages run in place, so that a test can call a format as an operation does. */
function runOf({ environment, warehouse }, spec) {
  const places = { warehouse, scratch: '/scratch/contract', directory: '/data' };
  const job = { id: 'contract', spec: parseSpec(spec), mode: 'run', workers: 1, inlineBytes: Infinity, ...places };
  return new JobRun(environment, job, { entries: [], usage: noUsage(), uploads: [] });
}

/** JSON may drop the fields that are undefined, and nothing else. */
function expectPlainJson(value) {
  expect(JSON.parse(JSON.stringify(value))).toEqual(value);
}

/** Runs `rival` just before the next commit to a table of the format, and collects how each attempt ends. */
function beforeNextCommit(format, rival) {
  const statuses = [];
  const { targetFinder } = format;
  const overtaken =
    (commit) =>
    async (...args) => {
      vi.restoreAllMocks();
      await rival();
      const attempt = await commit(...args);
      statuses.push(attempt.status);
      return attempt;
    };
  vi.spyOn(format, 'targetFinder').mockImplementationOnce((...args) => {
    const finder = targetFinder(...args);
    const find = async () => {
      const found = await finder.find();
      const shape = found.shape.bind(found);
      if (statuses.length > 0) return found;
      found.shape = async (...columns) => {
        const target = await shape(...columns);
        if (target.keyed) target.keyed.change = overtaken(target.keyed.change.bind(target.keyed));
        else target.commit = overtaken(target.commit.bind(target));
        return target;
      };
      return found;
    };
    return { ...finder, find };
  });
  return statuses;
}

const cases = Object.entries(LAYOUTS).flatMap(([name, own]) => Object.entries(own).map((each) => [name, ...each]));

describe.each(cases)('%s, %s', (name, _, layout) => {
  const { table } = layout;
  const targetSpec = parseSpec({ op: 'delete', target: table }).target;

  async function open(lake) {
    const format = await loadFormat(name);
    const run = runOf(lake, { op: 'read', source: table });
    const relation = await format.open(run, run.job.spec.source, { known: [], use: {}, sources });
    const read = async (reader, splits) => {
      const rows = [];
      for (const { content } of JSON.parse(JSON.stringify(splits))) {
        for await (const batch of format.reader.read(run.context, reader, content)) rows.push(...rowsOf(batch));
      }
      return rows;
    };
    return { format, relation, read };
  }

  test('a table that does not exist cannot be read or changed, and a write creates it', async () => {
    const lake = testLake();
    await expect(open(lake)).rejects.toMatchObject({ kind: 'not-found' });
    await expect(lake.run({ op: 'delete', target: table })).rejects.toMatchObject({ kind: 'not-found' });
    const result = await lake.run({ ...write(...ROWS), target: table });
    expect(result).toMatchObject({ inserted: 3, targetCountBefore: 0, targetCountAfter: 3 });
    expect(await lake.rows(table)).toEqual(ROWS);
  });

  test.each([
    ['true', ROWS],
    ["day = 'mon' AND n > 10", [ROWS[1]]],
    ['n + id = 33 OR n IS NULL', [ROWS[2]]],
    ['id > 3', []],
  ])('a scan gives the chosen columns of the rows where %s', async (condition, expected) => {
    const { relation, read } = await open((await given(layout)).lake);
    const visible = relation.fields.filter(({ hidden }) => !hidden);
    expect(visible.map(({ name, type }) => `${name} ${type.kind}`)).toEqual(['id int', 'n int', 'day string']);
    const scan = await relation.scan([2, 0], compileCondition(condition, [relation]));
    expect(scan.fields.map((field) => field.name)).toEqual(['day', 'id']);
    expect(scan.reader.kind).toBe(name);
    expectPlainJson(scan);
    expect(inAnyOrder(await read(scan.reader, scan.splits))).toEqual(expected.map(([id, , day]) => [day, id]));
  });

  test('a scan of no columns still counts the rows', async () => {
    const { relation, read } = await open((await given(layout)).lake);
    const { reader, splits } = await relation.scan([]);
    expect(await read(reader, splits)).toEqual([[], [], []]);
  });

  test('divided splits have the same rows in the same order', async () => {
    const t = await given(layout);
    for (const id of range(3)) await t.run(write([id + 10, 0, 'mon'], [id + 20, 0, 'tue']));
    await t.run(MERGE);
    const { format, relation, read } = await open(t.lake);
    const { reader, splits } = await relation.scan([0, 1, 2]);
    const divided = splits.flatMap((split) => format.reader.divide?.(reader, split) ?? [split]);
    expectPlainJson(divided);
    const whole = await read(reader, splits);
    expect(whole).toHaveLength(9);
    expect(await read(reader, divided)).toEqual(whole);
  });

  test('what tasks get of a target is plain JSON', async () => {
    const run = runOf((await given(layout)).lake, { op: 'delete', target: table });
    const found = await (await loadFormat(name)).targetFinder(run, targetSpec, sources).find();
    const target = await found.shape([], []);
    expect(target.plan.format).toBe(name);
    expect(await target.countRows()).toBe(3);
    expectPlainJson(target.plan);
    expectPlainJson(await target.planSplits({ scanned: [0], fetched: [], touched: [1] }));
  });

  describe.each([undefined, 0])('with inlineBytes %s', (inlineBytes) => {
    test('a write appends, or overwrites some partitions or all', async () => {
      const t = await given(layout, inlineBytes);
      expect(await t.run(write([4, 40, 'wed']))).toMatchObject({ inserted: 1, targetCountAfter: 4 });
      const result = await t.run({ ...write([5, 50, 'mon']), mode: 'overwrite-partitions' });
      expect(result).toMatchObject({ inserted: 1, deleted: 2, targetCountAfter: 3 });
      await t.holds([ROWS[2], [4, 40, 'wed'], [5, 50, 'mon']]);
      expect(await t.run({ ...write([6, 60, 'tue']), mode: 'overwrite' })).toMatchObject({ deleted: 3 });
      await t.holds([[6, 60, 'tue']]);
    });

    test('a merge, an update and a delete change their rows and no others', async () => {
      const t = await given(layout, inlineBytes);
      expect(await t.run(MERGE)).toMatchObject(MERGE_COUNTS);
      await t.holds(MERGED);
      expect(await t.run({ op: 'update', set: { n: 'n * 2' }, where: 'id > 1' })).toMatchObject({ updated: 2 });
      expect(await t.run({ op: 'delete', where: 'n = 60' })).toMatchObject({ deleted: 1, targetCountAfter: 2 });
      await t.holds([MERGED[0], [4, 80, 'wed']]);
    });

    test('a job adds a column only on request, and the old rows have NULL in it', async () => {
      const t = await given(layout, inlineBytes);
      const source = { rows: [{ id: 1, n: 0, day: 'mon', note: 'new' }] };
      const upsert = { op: 'merge', source, on: ['id', 'day'], strategy: 'upsert' };
      await expect(t.run(upsert)).rejects.toMatchObject({ kind: 'invalid' });
      await t.run({ ...upsert, evolveSchema: true });
      const selection = { ...parseSpec({ op: 'read', source: table }).source, columns: ['id', 'n', 'note'] };
      expect((await t.lake.rows(selection)).map(String)).toEqual(['1,0,new', '2,20,', '3,30,']);
    });

    test('a dry run gives the counts, and neither it nor a job that fails stores anything', async () => {
      const t = await given(layout, inlineBytes);
      const before = await t.files();
      expect(before.length).toBeGreaterThan(0);
      expect(await t.run({ ...MERGE, token: 'unused' }, { dryRun: true })).toMatchObject(MERGE_COUNTS);
      const overflow = t.run({ op: 'update', set: { n: 'n * 100000000' } });
      await expect(overflow).rejects.toMatchObject({ kind: 'invalid' });
      expect(await t.files()).toEqual(before);
      expect(await t.run({ ...MERGE, token: 'unused' })).toMatchObject({ replayed: false });
    });
  });

  test('a lost race is a value, and the job then builds on the winner', async () => {
    const t = await given(layout);
    const rival = () => t.run({ op: 'update', set: { n: 'n * 2' } });
    const statuses = beforeNextCommit(await loadFormat(name), rival);
    expect(await t.run(MERGE)).toMatchObject(MERGE_COUNTS);
    expect(statuses).toEqual(['conflicted']);
    await t.holds([[1, 21, 'mon'], [3, 60, 'tue'], MERGED[2]]);
  });

  test('a token replays its result, and no other job may use it', async () => {
    const t = await given(layout);
    const { stats: _, ...first } = await t.run({ ...MERGE, token: 'once' });
    expect(first).toMatchObject({ ...MERGE_COUNTS, replayed: false });
    expect(await t.run({ ...MERGE, token: 'once' })).toMatchObject({ ...first, replayed: true });
    await expect(t.run({ op: 'delete', token: 'once' })).rejects.toMatchObject({ kind: 'invalid' });
    await t.holds(MERGED);
  });

  test('a token is spent by a job that changes nothing', async () => {
    const t = await given(layout);
    const job = { op: 'delete', where: 'id = 9', token: 'idle' };
    expect(await t.run(job)).toMatchObject({ replayed: false, deleted: 0 });
    await t.run(write([9, 90, 'mon']));
    expect(await t.run(job)).toMatchObject({ replayed: true, deleted: 0 });
    await t.holds([...ROWS, [9, 90, 'mon']]);
  });

  test('a look-up outside any job finds the spent tokens, and whether rows replace others', async () => {
    const { lake, run } = await given(layout);
    await run({ ...MERGE, token: 'spent' });
    const warehouse = { ...lake.environment, location: lake.warehouse };
    const facts = await (await loadFormat(name)).lookUp(warehouse, targetSpec);
    expect(await facts.spentTokens(['unspent', 'spent'])).toEqual(['spent']);
    expect(await facts.replacesByKey()).toBe(layout.create?.primaryKey !== undefined);
  });

  test('an operation on the whole table is run by the format, or is unsupported', async () => {
    const format = await loadFormat(name);
    const run = runOf(testLake(), { op: 'tables' });
    for (const op of ADMIN_OPS) {
      const own = format.admin?.[op] && vi.spyOn(format.admin, op).mockResolvedValue('done');
      const ending = await administer(run, { op, table: targetSpec.folder ?? targetSpec }).catch((error) => error.kind);
      expect([op, ending]).toEqual([op, own ? 'done' : 'unsupported']);
    }
  });
});
