// TPC-H's Q1 beside DuckDB, and the memory of a GROUP BY with many keys. Run it after a build:
//
//   node bench/query.js [FOLDER]
//
// FOLDER holds lineitem as Parquet files. By default it is that of the main benchmark at scale 1.
import { deepStrictEqual } from 'node:assert';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { makeData } from './data.js';
import { quoted, withDuckDb } from './duckdb.js';
import { CLI } from './lakemerge.js';
import { measure, requireGnuTime } from './measure.js';
import { median } from './report/results.js';

const KEYS = 20_000_000;

/** DuckDB in a process of its own, so that both tools pay for their start. It prints JSON Lines. */
const DUCKDB = [
  process.execPath,
  '--input-type=module',
  '--eval',
  `import { text } from 'node:stream/consumers';
   import { withDuckDb } from ${JSON.stringify(new URL('duckdb.js', import.meta.url))};
   const sql = await text(process.stdin);
   for (const row of await withDuckDb((query) => query(sql))) console.log(JSON.stringify(row));`,
];

const pricingSummary = (lineitem) => `
  SELECT l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty, sum(l_extendedprice) AS sum_base_price,
    sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price,
    sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge,
    avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc, count(*) AS count_order
  FROM ${quoted(join(lineitem, '*.parquet'))} WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY
  GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus`;

const manyKeys = (file) => `
  SELECT count(*) AS keys, sum(n) AS n, max(total) AS top
  FROM (SELECT id, count(*) AS n, sum(amount) AS total FROM ${quoted(file)} GROUP BY id)`;

/** The rows as text. The tools may differ in the last bits of an average. */
function rowsIn(stdout) {
  const spell = ([name, value]) => (name.startsWith('avg') ? value.toPrecision(12) : String(value));
  const lines = stdout.trim().split('\n');
  return lines.map((line) => Object.entries(JSON.parse(line)).map(spell));
}

/** The tools take turns, and each figure is the median of its runs. */
async function compare(name, sql, { flags = [], runs }, folder) {
  const job = JSON.stringify({ op: 'read', source: { query: sql } });
  const samples = { lakemerge: [], DuckDB: [] };
  for (let run = 0; run < runs; run++) {
    const ours = await measure({ command: [...CLI, ...flags], input: job }, folder);
    const theirs = await measure({ command: DUCKDB, input: sql }, folder);
    deepStrictEqual(rowsIn(ours.stdout), rowsIn(theirs.stdout));
    samples.lakemerge.push(ours.sample);
    samples.DuckDB.push(theirs.sample);
  }
  return Object.entries(samples).map(([tool, own]) => ({
    query: name,
    tool,
    seconds: median(own.map(({ wall }) => wall)),
    cpuSeconds: median(own.map(({ cpu }) => cpu)),
    peakMb: median(own.map(({ peakMb }) => peakMb)),
  }));
}

requireGnuTime();
const lineitem = process.argv[2] ?? join(await makeData({ workloads: [] }), 'lineitem');
const root = await mkdtemp(join(tmpdir(), 'lakemerge-query-'));
try {
  const folder = join(root, 'work');
  const file = join(root, 'keys.parquet');
  await mkdir(folder);
  // Multiplying by a prime shuffles the keys.
  const rows = `SELECT range * 7368787 % ${KEYS} AS id, range % 1000 AS amount FROM range(${KEYS})`;
  await withDuckDb((query) => query(`COPY (${rows}) TO ${quoted(file)}`));
  console.table([
    ...(await compare('Q1', pricingSummary(resolve(lineitem)), { runs: 5 }, folder)),
    ...(await compare('20 million keys', manyKeys(file), { flags: ['--workers', '1'], runs: 1 }, folder)),
  ]);
} finally {
  await rm(root, { recursive: true });
}
