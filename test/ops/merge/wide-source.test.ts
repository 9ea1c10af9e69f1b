import { expect, test, vi } from 'vitest';
import { range } from '../../../lib/core/collections.ts';
import { Clauses } from '../../../lib/ops/merge/clauses.ts';
import { duckDbFiles } from '../../support/duckdb-files.ts';
import { EVOLUTION, inAnyOrder, testLake } from '../../support/lake.ts';

const { writtenByDuckdb } = await duckDbFiles();

const ROWS = 6000;
const narrow = await writtenByDuckdb(`SELECT range::INT AS id, 'old' AS text FROM range(${ROWS})`);
const wide = await writtenByDuckdb(
  `SELECT range::INT AS id, rpad(id::STRING, 4000, 'x') AS text FROM range(${ROWS + 10}) WHERE id % 7 > 0`,
);

test.each([
  ['a table that is rewritten', 'db.t', {}, '32MiB'],
  ['a table with deletion vectors', 'db.t', { options: { 'deletion-vectors.enabled': 'true' } }, '256MiB'],
  ['a data-evolution table', 'db.t', { options: EVOLUTION }, '32MiB'],
  ['an Iceberg table', 'ice.db.t', {}, '32MiB'],
  ['a folder', 't/', undefined, '256MiB'],
])('%s meets wide source rows a few thousand at a time', async (_, target, layout, memory) => {
  const lake = testLake();
  await lake.file('narrow.parquet', narrow);
  await lake.file('wide.parquet', wide);
  if (layout) await lake.run({ op: 'create', table: target, schema: 'id INT, text STRING', ...layout });
  await lake.run({ op: 'write', target, source: { files: ['narrow.parquet'] } });

  const choose = vi.spyOn(Clauses.prototype, 'choose');
  const source = { files: ['wide.parquet'] };
  await lake.run({ op: 'merge', target, source, on: ['id'], strategy: 'upsert', memory });

  expect(Math.max(...choose.mock.calls.map(([rows]) => rows.length))).toBeLessThan(4200);
  choose.mockRestore();
  const expected = range(ROWS + 10)
    .filter((id) => id < ROWS || id % 7 > 0)
    .map((id) => (id % 7 > 0 ? [id, String(id).padEnd(5, 'x'), 4000] : [id, 'old', 3]));
  const from = layout ? target : `'${target}'`;
  const query = `SELECT id, substr(text, 1, 5) AS head, length(text) AS size FROM ${from}`;
  expect(await lake.rows({ query })).toEqual(inAnyOrder(expected));
});
