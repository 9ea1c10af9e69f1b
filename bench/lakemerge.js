import { cp, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { digestOf, ROOT } from './cache.js';
import { checkCounts } from './check.js';
import { run } from './process.js';
import { CATALOG, specsOf, WORKLOADS } from './workloads.js';

export const DIST = join(ROOT, 'dist');
export const PROGRAM = [process.execPath, join(DIST, 'lakemerge.cjs')];
export const CLI = [
  ...PROGRAM,
  'run',
  '-',
  '--json',
  '--warehouse',
  'warehouse',
  '--catalog',
  `${CATALOG.name}=${CATALOG.folder}`,
];

export const submit = (spec, cwd) => run(CLI, { cwd, input: JSON.stringify(spec) });
export const exportTable = (source, cwd) => submit({ op: 'read', source, out: 'out/' }, cwd);

/**
 * The built CLI, with its default options. Each build loads its own tables.
 *
 * @returns {Promise<import('./trial.js').Contender>}
 */
export async function lakemergeOn(workload, data, buckets) {
  const { layout } = WORKLOADS[workload];
  const { setup, job } = specsOf(workload, { data, buckets });
  const bundles = (await readdir(DIST)).filter((name) => /\.c?js$/.test(name)).map((name) => join(DIST, name));
  return {
    name: 'lakemerge',
    tables: `lakemerge-${layout}${buckets ?? ''}`,
    version: await digestOf([...bundles, join(ROOT, 'bench/workloads.js')]),
    async prepare(cwd) {
      if (layout === 'folder') await cp(join(data, 'lineitem'), join(cwd, job.target.folder), { recursive: true });
      for (const spec of setup) await submit(spec, cwd);
    },
    job: { command: CLI, input: JSON.stringify(job) },
    checkOutput: (stdout) => checkCounts(workload, data, JSON.parse(stdout)),
    export: (cwd) => exportTable(job.target, cwd),
  };
}
