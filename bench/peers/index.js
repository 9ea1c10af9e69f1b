// The peers, and how each is driven through its module in this folder.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { digestOf, ROOT } from '../cache.js';
import { isolated, run } from '../process.js';
import { FILTERED, JOINED, KEY, LINEITEM, NET, ROUNDS, WORKLOADS } from '../workloads.js';
import { installPython, requirementsOf } from './python.js';
import { sparkOn, sparkVersion } from './spark.js';

/**
 * `library` is a Python peer's name on PyPI. The first of its `modules` is called, and imports the others.
 * A peer that `listens` on a port gets a network of its own.
 */
export const PEERS = {
  lance: { label: 'Lance', library: 'pylance', environment: 'peers', modules: ['with_lance'] },
  'delta-rs': { label: 'delta-rs', library: 'deltalake', environment: 'peers', modules: ['with_delta'] },
  duckdb: { label: 'DuckDB', library: 'duckdb', environment: 'peers', modules: ['with_duckdb'] },
  'duckdb-iceberg': {
    label: 'DuckDB on Iceberg',
    library: 'duckdb',
    environment: 'iceberg',
    modules: ['with_duckdb_iceberg', 'rest_catalog', 'with_iceberg', 'with_duckdb'],
    listens: true,
  },
  pyiceberg: { label: 'PyIceberg', library: 'pyiceberg', environment: 'peers', modules: ['with_iceberg'] },
  fsspeckit: { label: 'fsspeckit', library: 'fsspeckit', environment: 'peers', modules: ['with_fsspeckit'] },
  'fsspeckit-duckdb': {
    label: 'fsspeckit on DuckDB',
    library: 'fsspeckit',
    environment: 'peers',
    modules: ['with_fsspeckit'],
  },
  pypaimon: { label: 'pypaimon', library: 'pypaimon', environment: 'paimon', modules: ['with_paimon'] },
  'pypaimon-ray': {
    label: 'pypaimon on Ray',
    library: 'pypaimon',
    environment: 'paimon',
    modules: ['with_ray', 'with_paimon'],
    listens: true,
  },
  spark: { label: 'Spark (cold)', library: 'spark' },
  'spark-warm': { label: 'Spark (warm)', library: 'spark' },
};

/** The peers that can do each workload. Those in `more` run only on request. */
export const FIELD = {
  upsert: { usual: ['lance', 'delta-rs', 'spark', 'spark-warm'], more: ['duckdb', 'pypaimon'] },
  'small-upsert': { usual: ['lance', 'delta-rs'], more: ['pypaimon', 'pyiceberg'] },
  'json-upsert': { usual: ['lance'], more: ['delta-rs'] },
  'iceberg-upsert': { usual: ['lance', 'duckdb-iceberg', 'spark', 'spark-warm'], more: ['delta-rs'] },
  'csv-load': { usual: ['duckdb'], more: [] },
  'column-merge': { usual: ['lance'], more: ['delta-rs', 'duckdb', 'pypaimon-ray'] },
  backfill: { usual: ['lance', 'delta-rs'], more: ['duckdb'] },
  'bucket-join': { usual: ['duckdb', 'pypaimon-ray'], more: [] },
  'range-join': { usual: ['duckdb', 'pypaimon-ray'], more: [] },
  'folder-upsert': { usual: ['delta-rs', 'fsspeckit'], more: ['fsspeckit-duckdb'] },
  'read-after-upserts': { usual: ['lance'], more: ['delta-rs', 'pypaimon'] },
};

export function versionOf(peer) {
  const { library, environment } = PEERS[peer];
  if (library === 'spark') return sparkVersion();
  return readFileSync(requirementsOf(environment), 'utf8').match(new RegExp(`^${library}\\b.*==(\\S+)`, 'm'))[1];
}

/** Only pypaimon has buckets and kinds of table, so the other peers share one table among most workloads. */
function tablesOf(peer, layout) {
  const distinct = PEERS[peer].library === 'pypaimon' || layout === 'upserted' || layout === 'widened';
  return `${peer}-${distinct ? layout : 'plain'}`;
}

/** @returns {Promise<import('../trial.js').Contender>} */
export async function peerOn(peer, workload, data, cache) {
  const { library, environment, modules, listens } = PEERS[peer];
  if (library === 'spark') return sparkOn(peer, workload, data, cache);
  const { action, layout, changes, text } = WORKLOADS[workload];
  const fileOf = (name) => join(data, `${name}.parquet`);
  const sourceOf = (module) => join(ROOT, `bench/peers/${module}.py`);
  const job = JSON.stringify({
    peer,
    action,
    layout,
    data,
    changes: changes && fileOf(changes),
    text: text ? join(data, text) : null,
    types: LINEITEM,
    rounds: layout === 'upserted' ? ROUNDS.map(fileOf) : [],
    key: KEY,
    net: NET,
    ...JOINED,
    ...FILTERED,
    cores: availableParallelism(),
  });
  const python = join(await installPython(environment, cache), 'python');
  const commandOf = (phase, ...flags) => {
    const command = [python, '-B', ...flags, sourceOf('main'), modules[0], phase, job];
    // Ray reports usage unless it is told not to.
    return listens ? isolated(['env', 'RAY_USAGE_STATS_ENABLED=0', ...command]) : command;
  };
  return {
    name: peer,
    tables: tablesOf(peer, layout),
    version: await digestOf([requirementsOf(environment), ...[...modules, 'files'].map(sourceOf)]),
    prepare: (cwd) => run(commandOf('prepare'), { cwd }),
    // Ray is timed warm, so its start does not count.
    job: { command: peer === 'pypaimon-ray' ? commandOf('run') : commandOf('run', '-X', 'importtime') },
    export: (cwd) => run(commandOf('export'), { cwd }),
  };
}
