import { deepStrictEqual } from 'node:assert';

export const about = 'one Parquet row group of N rows, which takes 120 bytes for each';
export const n = 400_000;

export async function run(n, { sql, lakemerge, usage }) {
  const text = `md5(id::STRING) || md5((-id)::STRING) || md5((id + 0.5)::STRING) || left(md5((id + 0.25)::STRING), 12)`;
  await sql(`COPY (SELECT range AS id, ${text} AS text FROM range(${n})) TO 'rows.parquet' (ROW_GROUP_SIZE ${2 * n})`);

  const job = await lakemerge({ op: 'read', source: { files: ['rows.parquet'] }, out: 'out/' });
  const first = await lakemerge(['read', 'rows.parquet', '--limit', '1']);

  const digest = (files) => sql(`SELECT count(*), sum(hash(id, text)) FROM '${files}'`);
  deepStrictEqual(await digest('out/*.parquet'), await digest('rows.parquet'));
  deepStrictEqual(first.rows[0].text, (await sql(`SELECT text FROM 'rows.parquet' LIMIT 1`))[0].text);
  return { ...usage(job), 'first row: CPU, s': first.cpu, 'first row: peak memory, MB': first.peakMb };
}
