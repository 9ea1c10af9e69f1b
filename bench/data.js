// The workloads' input: TPC-H's two largest tables, the change files, and DuckDB's answers.
import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { cached, DEFAULT_CACHE } from './cache.js';
import { addAnswer } from './check.js';
import { quoted, withDuckDb } from './duckdb.js';
import { generateTpch, imitateTpch } from './tpch.js';
import { KEY, ROUNDS, WORKLOADS } from './workloads.js';

/** Raise it when the files or the answers change, so that caches are made again. */
export const DATA_VERSION = '1';

/** How many rows each upsert's file updates and inserts. They are drawn from the `newest` share of the order keys. */
export function upsertSizes(rows) {
  const share = (parts, whole) => Math.floor((rows * parts) / whole);
  return {
    changes: { updates: share(45, 1000), inserts: share(5, 1000), newest: 1 },
    small: { updates: 500, inserts: 500, newest: 0.01 },
    recent: { updates: share(9, 1000), inserts: share(1, 1000), newest: 0.12 },
    ...Object.fromEntries(ROUNDS.map((name) => [name, { updates: share(1, 110), inserts: share(1, 1100), newest: 1 }])),
  };
}

/** The SQL of a change file's rows. */
async function rowsOf(name, folder, query) {
  const lineitem = quoted(join(folder, 'lineitem/*.parquet'));
  const [{ rows, lastKey }] = await query(`SELECT count(*)::INT AS rows, max(l_orderkey) AS lastKey FROM ${lineitem}`);
  if (name === 'quarter') return `FROM ${lineitem} WHERE l_orderkey <= ${Math.floor(lastKey / 4)}`;

  // A hash ranks the rows, so the same ones are drawn on any machine and with any number of threads.
  const draw = (count, newest) =>
    query(`CREATE OR REPLACE TABLE drawn AS SELECT *, hash(${KEY}, '${name}1') AS lot FROM ${lineitem}
      WHERE l_orderkey > ${lastKey * (1 - newest)} ORDER BY lot LIMIT ${count}`);
  const shuffled = (select) => `FROM (${select}) ORDER BY hash(${KEY})`;

  if (name === 'discounts') {
    await draw(Math.floor(rows / 10), 1);
    return shuffled(`SELECT ${KEY}, (l_discount + 0.01)::DECIMAL(15,2) AS l_discount FROM drawn`);
  }
  const { updates, inserts, newest } = upsertSizes(rows)[name];
  await draw(updates, newest);
  const updated = `SELECT * EXCLUDE lot
    REPLACE ((l_quantity + 1)::DECIMAL(15,2) AS l_quantity, l_comment || '!' AS l_comment) FROM drawn`;
  const inserted = `SELECT * EXCLUDE lot
    REPLACE (l_orderkey + ${lastKey} AS l_orderkey) FROM drawn ORDER BY lot LIMIT ${inserts}`;
  return shuffled(`(${updated}) UNION ALL (${inserted})`);
}

/** Writes those of a workload's change files that the folder lacks. */
async function addChanges({ layout, changes, text }, folder, query) {
  const save = async (name, select, options) => {
    if (existsSync(join(folder, name))) return;
    const unfinished = join(folder, `unfinished-${name}`);
    await query(`COPY (${await select()}) TO ${quoted(unfinished)} (${options})`);
    await rename(unfinished, join(folder, name));
  };
  for (const name of layout === 'upserted' ? ROUNDS : [changes].filter(Boolean)) {
    await save(`${name}.parquet`, () => rowsOf(name, folder, query), 'COMPRESSION zstd');
  }
  if (!text) return;
  const format = text.endsWith('.csv') ? 'csv' : 'json';
  await save(text, () => `FROM ${quoted(join(folder, `${changes}.parquet`))}`, `FORMAT ${format}`);
}

/**
 * Returns a folder of the cache with `lineitem/`, `orders/`, and the change files and answers of `workloads`, each made
 * on first use. Real TPC-H needs Python to fetch its generator. With `imitate`, Node alone makes tables of its shape.
 */
export async function makeData(options = {}) {
  const { scale = 1, cache = DEFAULT_CACHE, imitate = false, workloads = Object.keys(WORKLOADS) } = options;
  const folder = join(cache, 'data', `${imitate ? 'imitation' : 'tpch'}-${scale}`);
  await cached(folder, DATA_VERSION, () => (imitate ? imitateTpch(folder, scale) : generateTpch(folder, scale, cache)));
  await withDuckDb(async (query) => {
    for (const name of workloads) {
      await addChanges(WORKLOADS[name], folder, query);
      await addAnswer(name, folder, query);
    }
  });
  return folder;
}
