import { deepStrictEqual } from 'node:assert';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';

export const about = 'N upserts of a new row, each with a token, into one folder, which is compacted once near the end';
export const n = 100;

/** The figures are means over the last so many upserts, which follow the compaction. */
const MEASURED = 20;

export async function run(n, { sql, openLake }) {
  const folder = (await openLake()).folder('t/');
  const costs = [];
  for (let id = 0; id < n; id++) {
    if (id === n - MEASURED) await folder.compact();
    const start = process.cpuUsage();
    const { stats } = await folder.upsert([{ id, name: `row ${id}` }], { on: 'id', token: `upsert ${id}` });
    const { user, system } = process.cpuUsage(start);
    costs.push({ millis: (user + system) / 1000, requests: stats.requests });
  }

  deepStrictEqual(
    await sql(`SELECT id, name FROM 't/*.parquet' ORDER BY id`),
    await sql(`SELECT range AS id, 'row ' || range AS name FROM range(${n})`),
  );
  const mean = (values) => values.reduce((total, value) => total + value, 0) / values.length;
  const receipts = await readdir('t/_lakemerge/tokens');
  const sizes = await Promise.all(receipts.map(async (name) => (await stat(join('t/_lakemerge/tokens', name))).size));
  return {
    'an upsert before it, CPU ms': mean(costs.slice(-2 * MEASURED, -MEASURED).map(({ millis }) => millis)),
    'an upsert, CPU ms': mean(costs.slice(-MEASURED).map(({ millis }) => millis)),
    'an upsert, requests': mean(costs.slice(-MEASURED).map(({ requests }) => requests)),
    'a receipt, bytes': mean(sizes),
  };
}
