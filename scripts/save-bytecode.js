// Runs the usual jobs once, and saves the bytecode that they made V8 compile. lib/cli/load-bundle.ts loads it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { BYTECODE_PATH, loadBundle } from '../dist/load-bundle.cjs';

const { bundle, script } = loadBundle();
const runProgram = await bundle.loadProgram();
const folder = mkdtempSync(join(tmpdir(), 'lakemerge-build-'));
const at = (name) => join(folder, name);

const schema = 'id BIGINT, line INT, kind STRING, note STRING, price DECIMAL(15,2), day DATE';
// Enough rows, and of enough kinds, for each encoding and each sort.
const rows = Array.from({ length: 3000 }, (_, n) => ({
  id: (n * 37) % 1000,
  line: Math.floor(n / 1000),
  kind: 'abc'[n % 3],
  note: `note ${n}`,
  price: (n * 7919) % 100_000,
  day: `2026-01-${10 + (n % 20)}`,
}));
const on = ['id', 'line'];
const all = { files: [at('all/*.parquet')] };
const some = { files: [at('some')] };
const evolution = { 'row-tracking.enabled': 'true', 'data-evolution.enabled': 'true' };
const upsert = { op: 'merge', source: some, on, strategy: 'upsert' };
const joined = (table, via) => ({
  join: { left: { table, columns: ['id', 'price'] }, right: { table, columns: ['id', 'day'] }, on: ['id'], via },
});
const where = "day >= DATE '2026-01-12' AND price < 50000";
const query = `SELECT kind, count(*) AS n, sum(price * (1 - price)) AS net, avg(price) AS mean
  FROM '${all.files[0].replaceAll("'", "''")}' WHERE day < DATE '2026-01-29' GROUP BY kind ORDER BY kind`;
/** These run in place, and then as tasks. */
const usual = [
  ...['db.keyed', 'db.columns', 'ice.db.rows', at('folder/')].map((target) => ({ ...upsert, target })),
  { ...upsert, target: 'db.keyed', source: { files: [at('rows.json.gz')] } },
  { op: 'write', target: 'db.loaded', source: { files: [at('rows.csv')] } },
  { op: 'merge', target: 'db.columns', source: some, on, whenMatched: [{ update: { price: 's.price + 1' } }] },
  { op: 'update', target: 'db.columns', set: { net: 'price * price' } },
  { op: 'read', source: { table: 'db.keyed', columns: ['price'], where } },
  { op: 'read', source: { query } },
  { op: 'read', source: joined('db.bucketed', 'bucket') },
  { op: 'read', source: joined('db.clustered', 'range') },
];
const jobs = [
  { op: 'create', table: 'db.keyed', schema, primaryKey: on, buckets: 2 },
  { op: 'create', table: 'db.columns', schema, options: evolution },
  { op: 'create', table: 'db.bucketed', schema, bucketKey: ['id'], buckets: 2 },
  ...['db.loaded', 'ice.db.rows'].map((table) => ({ op: 'create', table, schema })),
  { op: 'write', target: 'db.keyed', source: { rows } },
  { op: 'read', source: 'db.keyed', out: at('all') },
  { op: 'update', target: 'db.keyed', set: { price: 'price + 1' }, where },
  { op: 'read', source: { table: 'db.keyed', where: 'id > 800' }, out: at('some') },
  ...['db.columns', 'db.bucketed', 'ice.db.rows', at('folder/')].map((target) => ({
    op: 'write',
    target,
    source: all,
  })),
  { op: 'write', target: 'db.clustered', source: all, clusterBy: ['id'] },
  { op: 'alter', table: 'db.columns', addColumns: 'net DECIMAL(31,4)' },
  ...[...usual, ...usual.map((job) => ({ ...job, tasks: 2 }))].map((job, n) =>
    job.op === 'read' ? { ...job, out: at(`out-${n}`) } : job,
  ),
];

try {
  writeFileSync(at('rows.json.gz'), gzipSync(rows.map((row) => JSON.stringify(row)).join('\n')));
  writeFileSync(at('rows.csv'), [Object.keys(rows[0]), ...rows.map(Object.values)].join('\n'));
  for (const [n, job] of jobs.entries()) {
    writeFileSync(at('job.json'), JSON.stringify(job));
    const args = [
      'run',
      at('job.json'),
      '--warehouse',
      at('warehouse'),
      '--catalog',
      `ice=${at('catalog')}`,
      '--workers',
      '1',
      ...(n % 2 ? ['--json'] : []),
    ];
    if ((await runProgram(args)) !== 0) throw new Error(`the build's ${job.op} job failed`);
  }
  writeFileSync(BYTECODE_PATH, script.createCachedData());
} finally {
  rmSync(folder, { recursive: true });
}
