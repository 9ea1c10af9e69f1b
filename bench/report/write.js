// npm run bench:report [-- RESULTS...]: writes the figures of the README and of docs/performance.md, and their chart.
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ROOT } from '../cache.js';
import { WORKLOADS } from '../workloads.js';
import { chartOf } from './chart.js';
import { readResults } from './results.js';
import { conditionsOf, headlineTable, resultsTable, withReport } from './tables.js';

/** The first file has every workload at scale 1. Each further one adds a table of its own scale. */
async function report([file, ...further]) {
  const results = await readResults(file);
  const names = Object.keys(WORKLOADS);
  const missing = names.filter((name) => !results.workloads[name]?.lakemerge);
  if (missing.length > 0) throw new Error(`${file} lacks ${missing.join(', ')}.`);
  if (results.scale !== 1) throw new Error(`The pages describe scale 1, and ${file} has scale ${results.scale}.`);
  results.workloads = Object.fromEntries(names.map((name) => [name, results.workloads[name]]));
  const larger = await Promise.all(further.map(readResults));

  const image = (path) => `![Wall time of lakemerge and its peers on each workload](${path})`;
  const pages = {
    'README.md': [headlineTable(results.workloads), image('docs/benchmarks.svg')],
    'docs/performance.md': [
      image('benchmarks.svg'),
      resultsTable(results.workloads),
      conditionsOf(results),
      ...larger.flatMap(({ scale, workloads }) => [`At scale ${scale}:`, resultsTable(workloads)]),
    ],
  };
  for (const [page, blocks] of Object.entries(pages)) {
    const path = join(ROOT, page);
    await writeFile(path, withReport(await readFile(path, 'utf8'), blocks.join('\n\n')));
  }
  await writeFile(join(ROOT, 'docs/benchmarks.svg'), chartOf(results));
}

const recorded = [1, 10].map((scale) => join(ROOT, `bench/results/scale-${scale}.json`)).filter(existsSync);
await report(process.argv.length > 2 ? process.argv.slice(2) : recorded).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
