import { expect, test } from 'vitest';
import { range } from '../../../../lib/core/collections.ts';
import { testLake } from '../../../support/lake.ts';

const SCHEMA = 'id BIGINT, a STRING, b STRING, c STRING';
const rowsOf = (ids: number[], text: string) => ids.map((id) => ({ id, a: text, b: text, c: text }));

/** The table's four files are too much for a job without tasks, and their keys alone are not. */
async function tasksOf(options: object, clauses: object) {
  const lake = testLake({ inlineBytes: 200_000 });
  await lake.run({ op: 'create', table: 'ice.db.t', schema: SCHEMA, options });
  for (const file of range(4)) {
    const rows = rowsOf(
      range(1000).map((row) => 4 * row + file),
      'old',
    );
    await lake.run({ op: 'write', target: 'ice.db.t', source: { rows } });
  }
  const source = { rows: rowsOf([4, 5, 6, 7, 3990], 'new') };
  const { updated, stats } = await lake.run({ op: 'merge', target: 'ice.db.t', source, on: 'id', ...clauses });
  expect(updated).toBe(5);
  return stats.tasks;
}

test('a merge that reads only keys and changes few rows needs fewer tasks than one that rewrites or reads all', async () => {
  const upsert = { strategy: 'upsert' };
  const light = await tasksOf({}, upsert);
  expect(light).toBeLessThan(await tasksOf({ 'write.merge.mode': 'copy-on-write' }, upsert));
  const reading = {
    whenMatched: [{ update: { a: 't.a || s.a', b: 't.b || s.b', c: 't.c || s.c' } }],
    whenNotMatched: [{ insert: '*' }],
  };
  expect(light).toBeLessThan(await tasksOf({}, reading));
});
