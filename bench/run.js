// npm run bench [-- --help]: times lakemerge and its peers. docs/performance.md has the method.
import { existsSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CommanderError } from 'commander';
import { ROOT } from './cache.js';
import { makeData } from './data.js';
import { lakemergeOn } from './lakemerge.js';
import { measure, requireGnuTime } from './measure.js';
import { parseOptions } from './options.js';
import { peerOn, versionOf } from './peers/index.js';
import { continuing, emptyResults, readResults, secondsOf, writeResults } from './report/results.js';
import { resultsTable } from './report/tables.js';
import { preparedTables, trial, workFolderOf } from './trial.js';

const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

async function contendersOf({ workload, peers }, { data, cache, buckets, lakemerge }) {
  const contenders = lakemerge ? [await lakemergeOn(workload, data, buckets)] : [];
  for (const peer of peers) contenders.push(await peerOn(peer, workload, data, cache));
  return contenders;
}

/** The tools take turns, so that a slow minute of the machine falls on all of them. */
async function compete(workload, contenders, { data, cache, runs }) {
  const date = new Date().toISOString().slice(0, 10);
  const tools = {};
  for (let run = 1; run <= runs; run++) {
    for (const contender of contenders) {
      const { name } = contender;
      const isOurs = name === 'lakemerge';
      const sample = await trial(contender, { workload, data, cache, measure, check: isOurs || run === 1 });
      const about = isOurs ? { version, node: process.versions.node } : { version: versionOf(name) };
      tools[name] ??= { ...about, date, samples: [] };
      tools[name].samples.push(sample);
      console.error(`${workload}, run ${run} of ${runs}: ${name} ${secondsOf(sample.wall)}`);
    }
  }
  return tools;
}

async function prepare(options) {
  for (const entry of options.plan) {
    for (const contender of await contendersOf(entry, options)) {
      console.error(`${entry.workload}: preparing ${contender.name}`);
      await preparedTables(contender, options);
    }
  }
}

async function benchmark(options, results) {
  const shown = {};
  for (const entry of options.plan) {
    const { workload } = entry;
    const contenders = await contendersOf(entry, options);
    if (contenders.length === 0) continue;
    shown[workload] = { ...results.workloads[workload], ...(await compete(workload, contenders, options)) };
    await writeResults(options.out, { ...results, workloads: { ...results.workloads, ...shown } });
  }
  console.log(`\n${resultsTable(shown)}\n\nThe results agree with DuckDB's. The samples are in ${options.out}.`);
}

try {
  const options = parseOptions(process.argv.slice(2));
  requireGnuTime();
  const empty = emptyResults(options);
  const results = options.update && existsSync(options.out) ? continuing(await readResults(options.out), empty) : empty;
  console.error(`TPC-H at scale ${options.scale}, in ${options.cache}`);
  const data = await makeData(options);
  await (options.prepare ? prepare({ ...options, data }) : benchmark({ ...options, data }, results));
  await rm(workFolderOf(options.cache), { recursive: true, force: true });
} catch (error) {
  if (!(error instanceof CommanderError)) console.error(error.message);
  process.exitCode = error.exitCode ?? 1;
}
