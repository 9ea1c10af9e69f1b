import { deepStrictEqual } from 'node:assert';

export const about = 'a filter of N values with IN, over 500,000 rows';
export const n = 1000;

export async function run(n, { sql, lakemerge, usage }) {
  await sql(`COPY (SELECT range AS id, md5(id::STRING) AS text FROM range(500000)) TO 'rows.parquet'`);
  await lakemerge(['write', 'db.t', 'rows.parquet']);

  const where = `id IN (${Array.from({ length: n }, (_, i) => i * 47)})`;
  const job = await lakemerge({ op: 'read', source: { table: 'db.t', where }, out: 'out/' });

  deepStrictEqual(
    await sql(`FROM 'out/*.parquet' ORDER BY id`),
    await sql(`FROM 'rows.parquet' WHERE ${where} ORDER BY id`),
  );
  return { ...usage(job), 'read, MB': job.result.stats.bytesRead / 1e6 };
}
