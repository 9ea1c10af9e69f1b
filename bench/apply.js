// The benchmark's upsert, beside an apply of the same rows as changes. Run it after a build:
//
//   node bench/apply.js [RUNS] [DATA]
//
// Every row of the table has come by apply, so each change is held against a full index.
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeData } from './data.js';
import { quoted, withDuckDb } from './duckdb.js';
import { CLI, submit } from './lakemerge.js';
import { measure, requireGnuTime } from './measure.js';
import { median } from './report/results.js';
import { specsOf } from './workloads.js';

const runs = Number(process.argv[2] ?? 7);

requireGnuTime();
const data = process.argv[3] ?? (await makeData({ workloads: ['upsert'] }));
const { setup, job: upsert } = specsOf('upsert', { data });
const scratch = await mkdtemp(join(tmpdir(), 'bench-apply-'));
const [loaded, trial, changes] = ['loaded', 'trial', 'changes.parquet'].map((name) => join(scratch, name));
const applyOf = (source) => ({
  op: 'apply',
  target: upsert.target,
  source,
  changes: { orderBy: 'seq', deleteWhen: "op = 'D'" },
});

try {
  const numbered = `SELECT *, row_number() OVER () AS seq, 'U' AS op FROM ${quoted(upsert.source.files[0])}`;
  await withDuckDb((query) => query(`COPY (${numbered}) TO ${quoted(changes)} (COMPRESSION zstd)`));
  const [create, { source: rows }] = setup;
  const load = { query: "SELECT *, 0 AS seq, 'I' AS op FROM loaded", sources: { loaded: rows } };
  await submit(create, scratch);
  await submit(applyOf(load), scratch);
  await cp(join(scratch, 'warehouse'), join(loaded, 'warehouse'), { recursive: true });

  const jobs = { upsert, apply: applyOf({ files: [changes] }) };
  const samples = { upsert: [], apply: [] };
  for (let run = 0; run < runs; run++) {
    for (const [name, job] of Object.entries(jobs)) {
      await cp(loaded, trial, { recursive: true });
      const { stdout, sample } = await measure({ command: CLI, input: JSON.stringify(job) }, trial);
      const { updated, inserted } = JSON.parse(stdout);
      samples[name].push({ ...sample, rows: updated + inserted });
      await rm(trial, { recursive: true });
    }
  }
  for (const [name, own] of Object.entries(samples)) {
    const [wall, cpu, rows] = ['wall', 'cpu', 'rows'].map((figure) => median(own.map((sample) => sample[figure])));
    console.log(`${name}: ${rows} rows in ${wall.toFixed(2)} s, with ${cpu.toFixed(2)} s of CPU`);
  }
} finally {
  await rm(scratch, { recursive: true });
}
