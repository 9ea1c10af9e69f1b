import { deepStrictEqual } from 'node:assert';

export const about = '40,000 JSON rows whose objects each have one of N different keys';
export const n = 250;

const ROWS = 40_000;

export async function run(n, { sql, lakemerge, usage }) {
  const rows = `SELECT range AS id, MAP { 'key' || id % ${n}: id } AS attributes FROM range(${ROWS})`;
  await sql(`COPY (${rows}) TO 'rows.json'`);

  const job = await lakemerge({ op: 'write', target: 'db.t', source: { files: ['rows.json'] } });

  await lakemerge({ op: 'read', source: { table: 'db.t' }, out: 'out/' });
  const asText = (source) => sql(`SELECT id, attributes::STRING FROM ${source} ORDER BY id`);
  deepStrictEqual(await asText(`'out/*.parquet'`), await asText(`(${rows})`));
  return usage(job);
}
