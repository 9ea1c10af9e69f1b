import { deepStrictEqual } from 'node:assert';

export const about = 'an upsert of one row into a folder of N files';
export const n = 500;

export async function run(n, { sql, lakemerge, usage }) {
  const rows = `SELECT range AS id, 'old' AS name, id // 10 AS part FROM range(${10 * n})`;
  await sql(`COPY (${rows}) TO 't' (FORMAT parquet, PARTITION_BY part)`);

  const source = { rows: [{ id: 42, name: 'new', part: 4 }] };
  const job = await lakemerge({ op: 'merge', target: 't/', source, on: 'id', strategy: 'upsert' });

  deepStrictEqual(await sql(`SELECT count(*) AS n, list(id) FILTER (name = 'new') AS ids FROM 't/part=*/*.parquet'`), [
    { n: String(10 * n), ids: ['42'] },
  ]);
  return { ...usage(job), GETs: job.result.stats.getRequests };
}
