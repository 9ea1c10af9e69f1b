import { deepStrictEqual } from 'node:assert';

export const about = '100 UUID keys upserted into N rows, and one such key upserted and filtered for';
export const n = 300_000;

export async function run(n, { sql, lakemerge }) {
  const rows = (amount, where) =>
    `SELECT md5(range::STRING)::UUID::STRING AS id, ${amount} AS amount FROM range(${n}) WHERE ${where}`;
  await sql(`COPY (${rows('range', 'true')}) TO 'rows.parquet'`);
  await sql(`COPY (${rows('-range', `range % ${Math.ceil(n / 100)} = 7`)}) TO 'hundred.parquet'`);
  await sql(`COPY (${rows('-range', 'range = 8')}) TO 'one.parquet'`);
  await lakemerge({ op: 'create', table: 'db.t', schema: 'id STRING NOT NULL, amount BIGINT', primaryKey: ['id'] });
  const load = await lakemerge(['write', 'db.t', 'rows.parquet']);
  const upsert = (file) =>
    lakemerge({ op: 'merge', target: 'db.t', source: { files: [file] }, on: ['id'], strategy: 'upsert' });

  const [hundred, one] = [await upsert('hundred.parquet'), await upsert('one.parquet')];
  const [{ id }] = await sql(`FROM 'one.parquet'`);
  const filter = await lakemerge({ op: 'read', source: { table: 'db.t', where: `id = '${id}'` }, out: 'out/' });

  deepStrictEqual([hundred.result.updated, one.result.updated], [100, 1]);
  deepStrictEqual(await sql(`FROM 'out/*.parquet'`), await sql(`FROM 'one.parquet'`));
  const read = ({ result }) => result.stats.bytesRead / 1e6;
  return {
    'table, MB': load.result.stats.bytesWritten / 1e6,
    '100 keys read, MB': read(hundred),
    'one key reads, MB': read(one),
    'the filter reads, MB': read(filter),
  };
}
