import { deepStrictEqual } from 'node:assert';

export const about = 'a filter of N key pairs joined by OR, over 500,000 rows';
export const n = 100;

export async function run(n, { sql, lakemerge, usage }) {
  await sql(
    `COPY (SELECT range AS id, range % 1000 AS a, 'k' || range // 1000 AS b FROM range(500000)) TO 'rows.parquet'`,
  );
  await lakemerge(['write', 'db.t', 'rows.parquet']);

  const ids = Array.from({ length: n }, (_, i) => Math.floor((i * 499_999) / n));
  const where = ids.map((id) => `(a = ${id % 1000} AND b = 'k${Math.floor(id / 1000)}')`).join(' OR ');
  const job = await lakemerge({ op: 'read', source: { table: 'db.t', where }, out: 'out/' });

  deepStrictEqual(
    await sql(`FROM 'out/*.parquet' ORDER BY id`),
    await sql(`FROM 'rows.parquet' WHERE id IN (${ids}) ORDER BY id`),
  );
  return usage(job);
}
