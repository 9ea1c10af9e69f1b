// One Lambda invocation, on a local disk: a step or a task of a job that has the stack's sizes. `cost.js` bundles it.
import { readFileSync } from 'node:fs';
import { localEnvironment } from '../lib/api/environment.ts';
import { GiB, MiB } from '../lib/core/units.ts';
import { addRequests } from '../lib/job/meter.ts';
import { advance, runTask } from '../lib/ops/index.ts';
import { stackRequests } from '../lib/runners/stack/deployment.ts';
import { DEFAULT_SIZES, inlineBytesOf, machineOf } from '../lib/runners/stack/sizing.ts';
import { parseSpec } from '../lib/spec/spec.ts';
import { CATALOG } from './workloads.js';

const { memoryMb, diskGb, workers } = DEFAULT_SIZES;
const { spec, folder, startedAt, step, pointer } = JSON.parse(readFileSync(0, 'utf8'));
const places = { directory: folder, warehouse: `${folder}/warehouse`, scratch: `${folder}/scratch` };
const ledgerCalls = { reads: 0, writes: 0 };

function counting(ledger) {
  const kinds = { lastTurn: 'reads', receipt: 'reads', claim: 'writes', settle: 'writes', record: 'writes' };
  const counted = ([method, kind]) => [
    method,
    (...args) => {
      ledgerCalls[kind]++;
      return ledger[method](...args);
    },
  ];
  return Object.fromEntries(Object.entries(kinds).map(counted));
}

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

const local = localEnvironment({
  ...places,
  catalogs: { [CATALOG.name]: { location: `${folder}/${CATALOG.folder}` } },
});
const environment = {
  ...local,
  ledger: async () => counting(await local.ledger()),
  machine: { ...machineOf(memoryMb * MiB, diskGb * GiB), tempFolder: folder },
  isLate: () => false,
};

async function takeStep() {
  const sizes = { workers, inlineBytes: inlineBytesOf(parseSpec(spec)), repeatable: true };
  const identity = { version: 1, id: 'cost', fingerprint: 'cost', mode: 'run', startedAt };
  const next = await advance(environment, { ...identity, spec: parseSpec(spec), ...places, ...sizes }, step);
  if (next.ending) addRequests(next.ending.stats, stackRequests(step));
  return next;
}

const reply = await (pointer ? runTask(environment, pointer) : takeStep());
console.log(JSON.stringify({ ...reply, ledgerCalls, cpuSeconds: cpuSeconds(), gigabytes: memoryMb / 1024 }));
