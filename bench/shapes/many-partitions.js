import { deepStrictEqual } from 'node:assert';
import { readdir } from 'node:fs/promises';

export const about = 'a load of N partitions of 100 rows into a new table with default buckets';
export const n = 300;

export async function run(n, { sql, lakemerge }) {
  await sql(`COPY (SELECT range AS id, id % ${n} AS part, id * 7 AS amount FROM range(${100 * n})) TO 'rows.parquet'`);
  const schema = 'id BIGINT, part BIGINT, amount BIGINT';
  await lakemerge({ op: 'create', table: 'db.t', schema, primaryKey: ['part', 'id'], partitionBy: ['part'] });

  const load = await lakemerge(['write', 'db.t', 'rows.parquet']);
  const read = await lakemerge({ op: 'read', source: 'db.t', out: 'out/' });

  const summary = (files) => sql(`SELECT count(*), sum(hash(id, part, amount)) FROM '${files}'`);
  deepStrictEqual(await summary('out/*.parquet'), await summary('rows.parquet'));
  const entries = await readdir('warehouse', { recursive: true, withFileTypes: true });
  return { files: entries.filter((entry) => entry.isFile()).length, 'load, CPU s': load.cpu, 'read, CPU s': read.cpu };
}
