/**
 * What do small jobs cost where each request takes as long as one to S3? docs/performance.md has the method.
 * Usage: npm run bench:latency -- [--delay MILLISECONDS] [--scale N] [--runs N] [--trace]
 */
import { randomUUID } from 'node:crypto';
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { localEnvironment } from '../lib/api/environment.ts';
import { lazily } from '../lib/core/collections.ts';
import { LocalRunner } from '../lib/runners/local/runner.ts';
import { parseSpec } from '../lib/spec/spec.ts';
import { recordedLedger } from '../lib/storage/warehouse.ts';
import { makeData } from './data.js';
import { behind, timedNetwork, VirtualNetwork } from './slow-storage.js';
import { specsOf } from './workloads.js';

const { values: flags } = parseArgs({
  options: {
    delay: { type: 'string', default: '30' },
    scale: { type: 'string', default: '0.1' },
    runs: { type: 'string', default: '5' },
    trace: { type: 'boolean', default: false },
  },
});
const [delay, scale, runs] = ['delay', 'scale', 'runs'].map((name) => {
  if (!(Number(flags[name]) > 0)) throw new Error(`--${name} must be a positive number, not "${flags[name]}"`);
  return Number(flags[name]);
});

const folder = await mkdtemp(join(tmpdir(), 'lakemerge-latency-'));
const [loaded, work] = [join(folder, 'loaded'), join(folder, 'work')];

/** Runs a job in this thread, up to its result. With a network, its sources and its scratch space are remote too. */
async function runJob(directory, spec, network) {
  const warehouse = join(directory, 'warehouse');
  const environment = localEnvironment({ warehouse });
  environment.machine.tempFolder = directory;
  if (network) {
    const { store, ledger } = behind(network, { store: environment.store, ledger: await environment.ledger() });
    // As on S3, the warehouse is asked which ledger guards it.
    Object.assign(environment, { store, ledger: lazily(() => recordedLedger(store, warehouse).then(() => ledger)) });
  }
  const request = { id: randomUUID(), spec: parseSpec(spec), fingerprint: '', mode: 'run', directory };
  return new LocalRunner(environment, { warehouse, workers: 1 }).run(request, {});
}

async function freshCopy() {
  await rm(work, { recursive: true, force: true });
  await cp(loaded, work, { recursive: true });
}

async function medianMillis(spec, makeNetwork) {
  const times = [];
  while (times.length < runs) {
    await freshCopy();
    const start = performance.now();
    await runJob(work, spec, makeNetwork());
    times.push(performance.now() - start);
  }
  return Math.round(times.sort((a, b) => a - b)[times.length >> 1]);
}

async function measure(name, spec) {
  const local = await medianMillis(spec, () => undefined);
  const delayed = await medianMillis(spec, () => timedNetwork(delay));
  await freshCopy();
  const network = new VirtualNetwork();
  await network.run(() => runJob(work, spec, network));
  if (flags.trace) {
    console.log(name);
    for (const [tick, labels] of network.ticks.entries()) {
      for (const label of labels) console.log(String(tick + 1).padStart(4), label.replace(`${work}/`, ''));
    }
  }
  return {
    requests: network.ticks.flat().length,
    'round trips': network.ticks.length,
    [`ms at ${delay} ms`]: delayed,
    'ms with no delay': local,
  };
}

try {
  const { setup, job: merge } = specsOf('small-upsert', {
    data: await makeData({ scale, imitate: true, workloads: ['small-upsert'] }),
  });
  for (const spec of setup) await runJob(loaded, spec);
  const { target, source } = merge;
  const read = (where) => ({ op: 'read', source: { table: target, where }, out: 'out/' });
  const jobs = {
    merge,
    'merge with a token': { ...merge, token: 'once' },
    write: { op: 'write', target, source },
    'read one key': read('l_orderkey = 1 AND l_linenumber = 1'),
    'read a key range': read('l_orderkey <= 100'),
  };
  const figures = {};
  for (const [name, spec] of Object.entries(jobs)) figures[name] = await measure(name, spec);
  console.table(figures);
} finally {
  await rm(folder, { recursive: true });
}
