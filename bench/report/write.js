// npm run bench:report [-- RESULTS]: writes the figures of the README and of docs/performance.md, and their chart.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ROOT } from '../cache.js';
import { chartOf } from './chart.js';
import { readResults } from './results.js';
import { conditionsOf, headlineTable, resultsTable, withReport } from './tables.js';
import { WORKLOADS } from '../workloads.js';

async function report(file) {
  const results = await readResults(file);
  const missing = Object.keys(WORKLOADS).filter((name) => !results.workloads[name]);
  if (missing.length > 0) throw new Error(`${file} lacks ${missing.join(', ')}.`);
  if (results.scale !== 1) throw new Error(`The pages describe scale 1, and ${file} has scale ${results.scale}.`);

  const image = (path) => `![Wall time of lakemerge and its peers on each workload](${path})`;
  const pages = {
    'README.md': [headlineTable(results.workloads), image('docs/benchmarks.svg')],
    'docs/performance.md': [image('benchmarks.svg'), resultsTable(results.workloads), conditionsOf(results)],
  };
  for (const [page, blocks] of Object.entries(pages)) {
    const path = join(ROOT, page);
    await writeFile(path, withReport(await readFile(path, 'utf8'), blocks.join('\n\n')));
  }
  await writeFile(join(ROOT, 'docs/benchmarks.svg'), chartOf(results));
}

await report(process.argv[2] ?? join(ROOT, 'bench/results/scale-1.json')).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
