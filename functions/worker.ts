import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { attachCatalogs } from '../lib/aws/catalogs/attach.ts';
import { systemClock } from '../lib/core/clock.ts';
import { lazily } from '../lib/core/collections.ts';
import { invalid, messageOf, unsupported } from '../lib/core/errors.ts';
import { GiB, MiB } from '../lib/core/units.ts';
import type { Environment } from '../lib/job/job.ts';
import type { StackSettings } from '../lib/runners/stack/deployment.ts';
import { JobTable } from '../lib/runners/stack/job-table.ts';
import { confine } from '../lib/runners/stack/scope.ts';
import { machineOf } from '../lib/runners/stack/sizing.ts';
import type { Worker } from '../lib/runners/stack/worker.ts';
import type { Metastore } from '../lib/storage/catalogs.ts';
import { parseDocument } from '../lib/storage/documents.ts';
import type { Ledger } from '../lib/storage/ledger.ts';
import { RoutingStore } from '../lib/storage/routing-store.ts';
import type { Store } from '../lib/storage/store.ts';

/** Provisioned concurrency starts a process long before its first invocation. */
let isWarm = process.env.AWS_LAMBDA_INITIALIZATION_TYPE === 'provisioned-concurrency';

/** The worker that the function's environment variables describe. */
export function createWorker(
  openLedger: (store: Store, settings: StackSettings) => Promise<Ledger>,
  glue?: { registry: Environment['registry']; openMetastore(): Promise<Metastore> },
): Worker {
  const { env } = process;
  const settings = parseDocument<StackSettings>(env.LAKEMERGE_SETTINGS ?? '', 1, 'LAKEMERGE_SETTINGS');
  const s3 = lazily<Store>(async () => new (await import('../lib/aws/s3/store.ts')).S3Store());
  const store = confine(new RoutingStore(s3), settings);
  const environment = {
    store,
    ledger: lazily(() => openLedger(store, settings)),
    registry: glue?.registry,
    catalogs: attachCatalogs(settings.catalogs, glue?.openMetastore),
    clock: systemClock,
    machine: machineOf(memorySize(), Number(env.LAKEMERGE_DISK_BYTES)),
    functions: lazily(() => loadFunctions(env.LAKEMERGE_FUNCTIONS)),
  };
  const threadEntry = resolve(import.meta.dirname, 'thread.mjs');
  return { settings, environment, jobs: new JobTable(settings.jobTable), threadEntry };
}

/** The ledger of a function that runs only tasks. */
export function noLedger(): Promise<Ledger> {
  return Promise.reject(unsupported('a task cannot commit'));
}

/** The worker for the invocation that has just begun. */
export async function beginInvocation(worker: Worker, own?: Pick<Environment, 'isLate'>): Promise<Worker> {
  // A cold start is billed too, so the first invocation counts from the start of the process.
  const start = isWarm ? performance.now() : 0;
  isWarm = true;
  const gbSeconds = (): number => ((memorySize() / GiB) * (performance.now() - start)) / 1000;
  // The disk outlives an invocation, even one that was killed while it spilled.
  await rm(worker.environment.machine.tempFolder, { recursive: true, force: true });
  return { ...worker, environment: { ...worker.environment, ...own, gbSeconds } };
}

function memorySize(): number {
  return Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) * MiB;
}

async function loadFunctions(file: string | undefined): Promise<Record<string, unknown>> {
  if (!file) return {};
  try {
    return await import(pathToFileURL(resolve(process.env.LAMBDA_TASK_ROOT ?? '', file)).href);
  } catch (error) {
    throw invalid(`cannot load the stack's functions: ${messageOf(error)}`);
  }
}
