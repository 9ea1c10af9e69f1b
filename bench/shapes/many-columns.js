import { deepStrictEqual } from 'node:assert';

export const about = 'an upsert of 2 rows into a table of N columns';
export const n = 400;

export async function run(n, { sql, lakemerge, usage }) {
  const columns = Array.from({ length: n - 1 }, (_, i) => `(${i} + id * first)::INT AS c${i}`);
  const rowsFrom = (first) =>
    `SELECT id, ${columns} FROM (SELECT range + ${first} AS id, ${first} AS first FROM range(2))`;
  await sql(`COPY (${rowsFrom(1)}) TO 'old.parquet'; COPY (${rowsFrom(2)}) TO 'new.parquet'`);
  const upsert = (file) => ({ op: 'merge', target: 'db.t', source: { files: [file] }, on: ['id'], strategy: 'upsert' });
  await lakemerge(upsert('old.parquet'));

  const job = await lakemerge(upsert('new.parquet'));

  const read = await lakemerge({ op: 'read', source: 'db.t', out: 'out/' });
  deepStrictEqual(
    await sql(`FROM 'out/*.parquet' ORDER BY id`),
    await sql(`FROM 'old.parquet' WHERE id = 1 UNION ALL FROM 'new.parquet' ORDER BY id`),
  );
  return { ...usage(job), 'read, CPU s': read.cpu };
}
