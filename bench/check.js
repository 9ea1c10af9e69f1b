// DuckDB works out each workload's result from the plain files, and every tool's result is compared with that.
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quoted, withDuckDb } from './duckdb.js';
import { FILTERED, JOINED, KEY, LINEITEM, NET, ORDERS, ROUNDS, WORKLOADS } from './workloads.js';

const TYPES = { ...LINEITEM, ...ORDERS, [NET.column]: NET.type };

function columnsOf(action) {
  if (action === 'join') return [...JOINED.left, ...JOINED.right.slice(1)];
  if (action === 'scan') return FILTERED.columns;
  return [...Object.keys(LINEITEM), ...(action === 'backfill' ? [NET.column] : [])];
}

/** The number of rows and a sum of their hashes, which depends on every value and not on the rows' order. */
async function digestRows(query, action, select) {
  const values = columnsOf(action).map((column) => `${column}::${TYPES[column]}`);
  const [digest] = await query(`SELECT count(*) AS rows, sum(hash(hash(${values}))) AS hash FROM (${select})`);
  return digest;
}

/** A workload's result as SQL, and the SQL of the counts that its job must report. */
function referenceOf({ action, changes }, data) {
  const file = (name) => quoted(join(data, `${name}.parquet`));
  const lineitem = `FROM ${file('lineitem/*')}`;
  const upsert = (table, name) => `FROM (${table}) ANTI JOIN ${file(name)} USING (${KEY}) UNION ALL FROM ${file(name)}`;
  const matching = (kind) => `FROM ${file(changes)} ${kind} JOIN (${lineitem}) USING (${KEY})`;
  return {
    upsert: { rows: upsert(lineitem, changes), counts: { updated: matching('SEMI'), inserted: matching('ANTI') } },
    load: { rows: `FROM ${file(changes)}`, counts: { inserted: `FROM ${file(changes)}` } },
    patch: {
      rows: `SELECT t.* REPLACE (ifnull(s.l_discount, t.l_discount) AS l_discount)
        ${lineitem} t LEFT JOIN ${file(changes)} s USING (${KEY})`,
      counts: { updated: matching('SEMI') },
    },
    backfill: { rows: `SELECT *, ${NET.expression} AS ${NET.column} ${lineitem}`, counts: { updated: lineitem } },
    join: { rows: `${lineitem} JOIN ${file('orders/*')} ON l_orderkey = o_orderkey`, counts: {} },
    scan: { rows: `FROM (${ROUNDS.reduce(upsert, lineitem)}) WHERE ${FILTERED.where}`, counts: {} },
  }[action];
}

const answersFileOf = (data) => join(data, 'answers.json');

async function readAnswers(data) {
  return existsSync(answersFileOf(data)) ? JSON.parse(await readFile(answersFileOf(data), 'utf8')) : {};
}

/** Works out a workload's answer, unless the data has it already. */
export async function addAnswer(name, data, query) {
  const answers = await readAnswers(data);
  if (answers[name]) return;
  const reference = referenceOf(WORKLOADS[name], data);
  const counts = {};
  for (const [count, select] of Object.entries(reference.counts)) {
    counts[count] = Number((await query(`SELECT count(*) AS n FROM (${select})`))[0].n);
  }
  answers[name] = { ...(await digestRows(query, WORKLOADS[name].action, reference.rows)), counts };
  await writeFile(answersFileOf(data), JSON.stringify(answers, null, 2));
}

const answerOf = async (name, data) => (await readAnswers(data))[name];

/** Throws unless the Parquet files under `folder` hold exactly the workload's result. */
export async function checkRows(name, data, folder) {
  // pypaimon's bucket join needs one name for the keys of both tables.
  const files = `SELECT * RENAME (orderkey AS l_orderkey)
    FROM read_parquet(${quoted(join(folder, '**/*.parquet'))}, union_by_name = true)`;
  const found = await withDuckDb((query) => digestRows(query, WORKLOADS[name].action, files));
  const { rows, hash } = await answerOf(name, data);
  if (found.rows !== rows) throw new Error(`the result has ${found.rows} rows, and DuckDB's has ${rows}`);
  if (found.hash !== hash) throw new Error(`the result's ${rows} rows have other values than DuckDB's`);
}

/** Throws unless a lakemerge job's result has the right numbers of updated and inserted rows. */
export async function checkCounts(name, data, result) {
  for (const [count, rows] of Object.entries((await answerOf(name, data)).counts)) {
    if (result[count] !== rows) throw new Error(`the job reports ${result[count]} rows ${count}, and DuckDB ${rows}`);
  }
}
