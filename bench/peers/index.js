// The peers, and how each is driven through its module in peers/.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { findIsolation } from '../../localstack/namespace.js';
import { digestOf, ROOT } from '../cache.js';
import { run } from '../process.js';
import { installPython, requirementsOf } from './python.js';
import { FILTERED, JOINED, KEY, NET, ROUNDS, WORKLOADS } from '../workloads.js';

/** `library` is the peer's name on PyPI. `modules` are in peers/: the first is called, and it imports the others. */
export const PEERS = {
  lance: { label: 'Lance', library: 'pylance', environment: 'peers', modules: ['with_lance'] },
  'delta-rs': { label: 'delta-rs', library: 'deltalake', environment: 'peers', modules: ['with_delta'] },
  duckdb: { label: 'DuckDB', library: 'duckdb', environment: 'peers', modules: ['with_duckdb'] },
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
  },
};

/** The peers that can do each workload. Those in `more` run only on request. */
export const FIELD = {
  upsert: { usual: ['lance', 'delta-rs'], more: ['duckdb', 'pypaimon'] },
  'small-upsert': { usual: ['lance', 'delta-rs'], more: ['pypaimon', 'pyiceberg'] },
  'column-merge': { usual: ['lance'], more: ['delta-rs', 'duckdb', 'pypaimon-ray'] },
  backfill: { usual: ['lance', 'delta-rs'], more: ['duckdb'] },
  'bucket-join': { usual: ['duckdb', 'pypaimon-ray'], more: [] },
  'range-join': { usual: ['duckdb', 'pypaimon-ray'], more: [] },
  'folder-upsert': { usual: ['delta-rs', 'fsspeckit'], more: ['fsspeckit-duckdb'] },
  'read-after-upserts': { usual: ['lance'], more: ['delta-rs', 'pypaimon'] },
};

export function versionOf(peer) {
  const { library, environment } = PEERS[peer];
  return readFileSync(requirementsOf(environment), 'utf8').match(new RegExp(`^${library}\\b.*==(\\S+)`, 'm'))[1];
}

/** Only pypaimon has buckets and kinds of table, so the other peers share one table among most workloads. */
function tablesOf(peer, layout) {
  const distinct = PEERS[peer].library === 'pypaimon' || layout === 'upserted' || layout === 'widened';
  return distinct ? layout : 'plain';
}

/** Ray listens on every interface, and reports usage unless it is told not to. */
function rayPrefix() {
  const isolation = findIsolation();
  if (!isolation) console.error('Cannot make a network namespace, so Ray listens on the network while it runs.');
  return [...(isolation ?? []), 'env', 'RAY_USAGE_STATS_ENABLED=0'];
}

/** @returns {Promise<import('../trial.js').Contender>} */
export async function peerOn(peer, workload, data, cache) {
  const { environment, modules } = PEERS[peer];
  const { action, layout, changes } = WORKLOADS[workload];
  const fileOf = (name) => join(data, `${name}.parquet`);
  const sourceOf = (module) => join(ROOT, `bench/peers/${module}.py`);
  const job = JSON.stringify({
    peer,
    action,
    layout,
    data,
    changes: changes && fileOf(changes),
    rounds: layout === 'upserted' ? ROUNDS.map(fileOf) : [],
    key: KEY,
    net: NET,
    ...JOINED,
    ...FILTERED,
    cores: availableParallelism(),
  });
  const python = join(await installPython(environment, cache), 'python');
  const prefix = peer === 'pypaimon-ray' ? rayPrefix() : [];
  const commandOf = (phase) => [...prefix, python, '-B', sourceOf('main'), modules[0], phase, job];
  return {
    name: peer,
    tables: tablesOf(peer, layout),
    version: await digestOf([requirementsOf(environment), ...[...modules, 'files'].map(sourceOf)]),
    prepare: (cwd) => run(commandOf('prepare'), { cwd }),
    job: { command: commandOf('run') },
    export: (cwd) => run(commandOf('export'), { cwd }),
  };
}
