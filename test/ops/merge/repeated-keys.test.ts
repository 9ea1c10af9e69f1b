import { tmpdir } from 'node:os';
import { describe, expect, test } from 'vitest';
import { range } from '../../../lib/core/collections.ts';
import { testLake } from '../../support/lake.ts';
import { csv, givenTable } from './support.ts';

/** The pairs of this many rows on each side could not be held, nor gone through. */
const ROWS = 100_000;
const rowsOf = (count, line) => `id,n\n${range(count).map(line).join('\n')}`;

async function given(kind, count, line) {
  const t = await givenTable(kind, { schema: 'id INT, n INT' });
  await t.run({ op: 'write', source: await csv(t, rowsOf(count, line), 'stored.csv') });
  return t;
}

describe.each([
  ['broadcast', undefined],
  ['shuffle', '1MiB'],
])('one key on both sides, by %s', (via, memory) => {
  test.each([undefined, 's.n >= t.n'])('a second row that acts is refused at once, on %s', async (condition) => {
    const t = await given('append', ROWS, (i) => `7,${i}`);
    const source = await csv(
      t,
      rowsOf(ROWS, (i) => `7,${i}`),
    );
    const job = { whenMatched: [{ condition, update: '*' }], memory };
    await t.refuses(() => t.merge(source, job), /two source rows act on the row of db.t with id = 7/);
  });

  test('rows that cannot act make no pairs, and their target rows count as matched', async () => {
    const t = await given('append', ROWS + 2, (i) => `${i < ROWS ? 7 : 8},${i}`);
    const source = await csv(
      t,
      rowsOf(ROWS + 1, (i) => `${i < ROWS ? 7 : 9},${i}`),
    );
    const result = await t.merge(source, {
      whenMatched: [{ condition: 't.n % 4 = 0 AND s.n = 70000', update: { n: '-s.n' } }],
      whenNotMatched: [{ insert: '*' }],
      whenNotMatchedBySource: [{ delete: true }],
      memory,
    });
    expect(result).toMatchObject({
      updated: ROWS / 4,
      unchanged: 0.75 * ROWS,
      deleted: 2,
      inserted: 1,
      stats: { via },
    });
    expect(result.stats.bytesShuffled).toBeLessThan(16 * ROWS);
    expect((await t.lake.read({ table: 'db.t', where: 'n = -70000' })).values).toHaveLength(ROWS / 4);
  });

  test('a condition on both sides picks one source row for each target row', async () => {
    const t = await given('append', 900, (i) => `${i % 3},${i}`);
    const source = await csv(
      t,
      rowsOf(ROWS, (i) => `${i < 1200 ? i % 2 : i},${i}`),
    );
    const whenMatched = [{ condition: 's.n = t.n + 6', update: { n: '-s.n' } }];
    const result = await t.merge(source, { whenMatched, memory });
    const acts = (i) => i % 3 === i % 2;
    expect(result).toMatchObject({ updated: 300, unchanged: 300, stats: { via } });
    await t.holds(range(900).map((i) => [i % 3, acts(i) ? -i - 6 : i]));
  });
});

test('a condition on the target guards one on the source', async () => {
  const t = await given('append', 2, (i) => `7,${i}`);
  const source = [0, 1].map((n) => ({ id: 7, n }));
  const result = await t.merge(source, { whenMatched: [{ condition: 't.n < s.n AND 1 DIV s.n = 1', delete: true }] });
  expect(result).toMatchObject({ deleted: 1, unchanged: 1 });
});

test('the rows of one primary key may span many batches', async () => {
  const t = await given('primary-key', 3, (i) => `${i},0`);
  const source = await csv(
    t,
    rowsOf(ROWS, (i) => `${i % 2},${i}`),
  );
  const merge = (condition) => t.merge(source, { whenMatched: [{ condition, update: '*' }], memory: '1MiB' });
  await t.refuses(() => merge('s.n IN (1, 99999)'), /two source rows act on the row of db.t with id = 1/);
  expect(await merge('s.n = 50001')).toMatchObject({ updated: 1, unchanged: 1, stats: { via: 'bucket' } });
  await t.holds([
    [0, 0],
    [1, 50001],
    [2, 0],
  ]);
});

test.each(['hash', 'sort-merge'])(
  'keys that repeat across the runs of a broadcast act once, by %s',
  async (algorithm) => {
    const lake = testLake({ inlineBytes: 0, machine: { tempFolder: tmpdir(), shuffle: { listedRuns: 0, groups: 2 } } });
    await lake.given('db.t', 'id INT, n INT', {}, [
      [null, -1],
      [2, -1],
      [4, -1],
    ]);
    const keys = [
      [4, 3, '', 1],
      [3, 2, ''],
      [5, 2, 3],
    ];
    for (const [n, own] of keys.entries())
      await lake.file(`${n}.csv`, `id,n\n${own.map((id) => `${id},${n}\n`).join('')}`);
    const result = await lake.run({
      op: 'merge',
      target: 'db.t',
      source: { files: ['*.csv'] },
      on: 'id',
      whenMatched: [{ update: '*' }],
      whenNotMatched: [{ insert: '*' }],
      duplicates: 'last',
      nullKeys: 'distinct',
      algorithm,
      tasks: 3,
    });
    expect(result).toMatchObject({
      sourceCount: 10,
      duplicates: 3,
      updated: 2,
      inserted: 5,
      stats: { via: 'broadcast' },
    });
    const rows = await lake.rows('db.t');
    expect(rows.map(String)).toEqual(['1,0', '2,2', '3,2', '4,0', '5,2', ',-1', ',0', ',1']);
  },
);
