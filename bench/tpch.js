// Two ways to write TPC-H's `lineitem/` and `orders/` into a folder, as Parquet files in the order of their keys.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { quoted, withDuckDb } from './duckdb.js';
import { installPython } from './peers/python.js';
import { run } from './process.js';
import { LINEITEM, ORDERS } from './workloads.js';

const FILES = { lineitem: 24, orders: 10 };

export async function generateTpch(folder, scale, cache) {
  const program = join(await installPython('tpchgen', cache), 'tpchgen-cli');
  for (const [table, files] of Object.entries(FILES)) {
    await run([program, 'parquet', '-s', `${scale}`, '-T', table, `--parts=${files}`, '-c', 'ZSTD(1)', '-o', folder]);
  }
}

/** Values of a column, in TPC-H's ranges. `n` numbers the order, and `dice` is a hash of the row and the column. */
function imitationOf(column, type) {
  if (column.endsWith('_orderkey')) return 'n * 4 + 1';
  if (column === 'l_linenumber') return 'line';
  const dice = `(hash(n, line, '${column}') % 1000003)::INT`;
  if (column === 'l_quantity') return `1 + ${dice} % 50`;
  if (column === 'l_discount' || column === 'l_tax') return `${dice} % 11 * 0.01`;
  if (column.endsWith('_comment')) return `left(md5(${dice}::STRING), 10 + ${dice} % 23)`;
  if (type === 'STRING') return `chr(65 + ${dice} % 4)`;
  if (type === 'DATE') return `DATE '1992-01-01' + ${dice} % 2500`;
  return type.startsWith('DECIMAL') ? `${dice} * 0.07` : `${dice} % 200000`;
}

/** TPC-H's columns, row counts and files, from Node alone. It is for tests: the values compress differently. */
export async function imitateTpch(folder, scale) {
  const orders = Math.round(1_500_000 * scale);
  const tables = { lineitem: [LINEITEM, 'line <= 1 + hash(n) % 7'], orders: [ORDERS, 'line = 1'] };
  await withDuckDb(async (query) => {
    for (const [table, [columns, lines]] of Object.entries(tables)) {
      const values = Object.entries(columns).map(([name, type]) => `(${imitationOf(name, type)})::${type} AS ${name}`);
      await query(`CREATE TABLE ${table} AS SELECT n * ${FILES[table]} // ${orders} + 1 AS part, ${values}
        FROM range(${orders}) o(n), range(1, 8) l(line) WHERE ${lines} ORDER BY n, line`);
      await mkdir(join(folder, table), { recursive: true });
      for (let part = 1; part <= FILES[table]; part++) {
        const file = quoted(join(folder, table, `${table}.${part}.parquet`));
        await query(`COPY (SELECT * EXCLUDE part FROM ${table} WHERE part = ${part}) TO ${file} (COMPRESSION zstd)`);
      }
    }
  });
}
