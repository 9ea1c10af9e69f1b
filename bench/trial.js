import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { cached, emptyFolder } from './cache.js';
import { checkRows } from './check.js';
import { DATA_VERSION } from './data.js';

/**
 * One tool on one workload. Its functions work in the folder that they are given.
 *
 * @typedef {object} Contender
 * @property {string} name
 * @property {string} tables Names what `prepare` loads. Contenders with the same name share it.
 * @property {string} version Changes when the tables must be loaded again.
 * @property {(folder: string) => Promise<unknown>} prepare
 * @property {{ command: string[], input?: string }} job What is timed.
 * @property {(stdout: string) => Promise<void>} [checkOutput]
 * @property {(folder: string) => Promise<unknown>} export Writes the table to `out/`, where the job wrote none.
 */

/** Every tool loads and runs in this one folder, because an Iceberg table records its absolute path. */
export const workFolderOf = (cache) => join(cache, 'work');

/** Loads a contender's tables unless the cache has them, and returns their folder. */
export function preparedTables(contender, { data, cache }) {
  const folder = join(cache, 'tables', basename(data), contender.tables);
  return cached(folder, `${contender.version} ${DATA_VERSION} ${cache}`, async () => {
    const work = workFolderOf(cache);
    await emptyFolder(work);
    await contender.prepare(work);
    await cp(work, folder, { recursive: true });
  });
}

/** Has `measure` run the job on a fresh copy of the tables, and returns its sample unless the result is wrong. */
export async function trial(contender, { workload, data, cache, measure, check = true }) {
  const work = workFolderOf(cache);
  try {
    const tables = await preparedTables(contender, { data, cache });
    await emptyFolder(work);
    await cp(tables, work, { recursive: true });
    const { stdout, sample } = await measure(contender.job, work);
    if (check) {
      await contender.checkOutput?.(stdout);
      if (!existsSync(join(work, 'out'))) await contender.export(work);
      await checkRows(workload, data, join(work, 'out'));
    }
    return sample;
  } catch (cause) {
    throw new Error(`${workload}, ${contender.name}: ${cause.message}`, { cause });
  }
}
