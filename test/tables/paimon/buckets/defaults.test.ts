import { expect, test } from 'vitest';
import { range } from '../../../../lib/core/collections.ts';
import { testLake } from '../../../support/lake.ts';

const SCHEMA = 'id INT, p INT';
const PARTITIONED = { primaryKey: ['p', 'id'], partitionBy: 'p' };
const ROWS = range(1000).map((id) => [id, id % 10]);

test.each([
  [{ primaryKey: 'id' }, 8, 8],
  [PARTITIONED, 1, 10],
  [{ options: { 'primary-key': 'p,id', partition: 'p' } }, 1, 10],
  [{ ...PARTITIONED, buckets: 2 }, 2, 20],
  [{ ...PARTITIONED, bucketKey: 'id' }, 8, 80],
])('a table created with %j has %i buckets, and a load makes %i files', async (layout, buckets, files) => {
  const lake = testLake();
  await lake.given('db.t', SCHEMA, layout, ROWS);
  expect((await lake.run({ op: 'describe', table: 'db.t' })).description).toMatchObject({ buckets, files });
});

test('large tables of one bucket are joined by buckets only on request', async () => {
  const lake = testLake({ inlineBytes: 1000 });
  for (const table of ['db.l', 'db.r']) await lake.given(table, SCHEMA, PARTITIONED, ROWS);
  const joined = (via) => lake.read({ join: { left: 'db.l', right: 'db.r', on: ['p', 'id'], via } });
  const [chosen, required] = [await joined('auto'), await joined('bucket')];
  expect([chosen.values.length, required.values.length, required.stats.via]).toEqual([1000, 1000, 'bucket']);
  expect(chosen.stats.via).not.toBe('bucket');
});
