// What a file of shapes/ works with. It exports `about` (one line), `n` (its size N) and `run(n, tools)`, which makes
// its data, runs its job, throws if the result is wrong, and returns its figures as `{ 'label, with unit': number }`.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { withDuckDb } from './duckdb.js';
import { DIST, PROGRAM } from './lakemerge.js';
import { timed } from './measure.js';

/**
 * Runs the built CLI with `--json`, on the warehouse `./warehouse`. Several runs may overlap.
 *
 * @param {object | string[]} job A job spec, or the words after `lakemerge`.
 * @param {{ flags?: string[], fails?: boolean }} options With `fails`, the job must fail, and `result.error` says why.
 * @returns Seconds in `wall` and `cpu`, `peakMb`, each printed line in `rows`, and the last line in `result`.
 */
async function lakemerge(job, { flags = [], fails = false } = {}) {
  const [words, input] = Array.isArray(job) ? [job, ''] : [['run', '-'], JSON.stringify(job)];
  const command = [...PROGRAM, ...words, ...flags, '--json', '--warehouse', 'warehouse'];
  const { stdout, ...usage } = await timed(command, { input, exitCode: fails ? 1 : 0 });
  const lines = stdout.split('\n').filter(Boolean);
  const rows = lines.map((line) => JSON.parse(line));
  return { ...usage, rows, result: rows.at(-1) };
}

/** Opens `./warehouse` with the built library, for the steps that are too many to start the CLI for each. */
async function openLake(options) {
  const library = await import(pathToFileURL(join(DIST, 'index.js')).href);
  return library.openLake(join(process.cwd(), 'warehouse'), options);
}

/** The usual figures of a run of the CLI. */
const usage = ({ cpu, peakMb }) => ({ 'CPU, s': cpu, 'peak memory, MB': peakMb });

/**
 * Runs a shape at one size. Meanwhile the current folder is an empty scratch `folder`, so that paths can be relative.
 * `sql` runs DuckDB's SQL and returns rows of JSON, in which a BIGINT is a string.
 */
export async function runShape(shape, n) {
  const home = process.cwd();
  const folder = await mkdtemp(join(tmpdir(), 'lakemerge-shape-'));
  process.chdir(folder);
  try {
    return await withDuckDb((sql) => shape.run(n, { folder, sql, lakemerge, openLake, usage }));
  } finally {
    process.chdir(home);
    await rm(folder, { recursive: true });
  }
}
