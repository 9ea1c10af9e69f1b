// npm run bench [-- --help]: times lakemerge and its peers. docs/performance.md has the method.
import { readFileSync } from 'node:fs';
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

/** The tools take turns, so that a slow minute of the machine falls on all of them. */
async function compete({ workload, peers }, { data, cache, runs, buckets }) {
  const ours = await lakemergeOn(workload, data, buckets);
  const contenders = [ours];
  const tools = { lakemerge: { version, samples: [] } };
  for (const peer of peers) {
    contenders.push(await peerOn(peer, workload, data, cache));
    tools[peer] = { version: versionOf(peer), samples: [] };
  }
  for (let run = 1; run <= runs; run++) {
    for (const contender of contenders) {
      const sample = await trial(contender, { workload, data, cache, measure, check: contender === ours || run === 1 });
      tools[contender.name].samples.push(sample);
      console.error(`${workload}, run ${run} of ${runs}: ${contender.name} ${secondsOf(sample.wall)}`);
    }
  }
  return { date: new Date().toISOString().slice(0, 10), tools };
}

async function preparePeers({ plan, cache }, data) {
  for (const { workload, peers } of plan) {
    for (const peer of peers) {
      console.error(`${workload}: preparing ${peer}`);
      await preparedTables(await peerOn(peer, workload, data, cache), { data, cache });
    }
  }
}

async function benchmark(options, results, data) {
  const measured = {};
  for (const entry of options.plan) {
    measured[entry.workload] = await compete(entry, { ...options, data });
    await writeResults(options.out, { ...results, workloads: { ...results.workloads, ...measured } });
  }
  console.log(`\n${resultsTable(measured)}\n\nThe results agree with DuckDB's. The samples are in ${options.out}.`);
}

try {
  const options = parseOptions(process.argv.slice(2));
  requireGnuTime();
  const empty = emptyResults(options);
  const results = options.update ? continuing(await readResults(options.out), empty) : empty;
  console.error(`TPC-H at scale ${options.scale}, in ${options.cache}`);
  const data = await makeData(options);
  await (options.prepare ? preparePeers(options, data) : benchmark(options, results, data));
  await rm(workFolderOf(options.cache), { recursive: true, force: true });
} catch (error) {
  if (!(error instanceof CommanderError)) console.error(error.message);
  process.exitCode = error.exitCode ?? 1;
}
