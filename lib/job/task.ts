import type { Clock } from '../core/clock.ts';
import { mapConcurrently } from '../core/collections.ts';
import { asLakeError, decoding, type ErrorJson, isTransient, LakeError } from '../core/errors.ts';
import { isCatalogTableName, parseCatalogTableName } from '../spec/table-name.ts';
import { jobTempFolder } from '../storage/abandoned.ts';
import { createDocument } from '../storage/documents.ts';
import { RoutingStore } from '../storage/routing-store.ts';
import { isOnS3, type Store } from '../storage/store.ts';
import type { Environment, Job, TaskPointer } from './job.ts';
import { Meter } from './meter.ts';
import { MeteredStore } from './metered-store.ts';
import { keepRenewed, type PriorityMark } from './priority-marks.ts';
import { RELEASE } from './release.ts';
import { type Limits, limitsOf, noUsage, type RequestedLimits, type Usage } from './resources.ts';

const MAX_ITEMS_AT_ONCE = 8;
/** The share of a task's pool that items may weigh together. Each also needs buffers, which its weight leaves out. */
const LIGHT_SHARE = 1 / 16;

/** All that a task's code may touch. */
export interface TaskContext {
  store: Store;
  clock: Clock;
  scratch: string;
  limits: Limits;
  usage: Usage;
  functions: Environment['functions'];
}

/**
 * One kind of work. A stage is a list of items, and a task takes some consecutive ones. Items may be split and
 * regrouped, so all that holds of the outputs is that they come in the order of the items.
 * What is shared, the items and the outputs are plain JSON.
 */
export interface TaskKind<Shared, Item, Output> {
  name: string;
  /** Does the work. It names each file that it writes with a fresh uuid, since another attempt may be running. */
  run(context: TaskContext, shared: Shared, items: Item[]): Promise<Output[]>;
  /** Estimates the bytes of rows that the item moves through memory. */
  weigh(item: Item): number;
  /** Smaller items that do the same work together, or the item alone. */
  divide?(item: Item, shared: Shared): Item[];
  /** More tasks even out the load, and fewer repeat less of the set-up. The default is 4. */
  tasksPerWorker?: number;
  /** Whether an explanation runs it: always, since nothing can be planned without it, or only where it is small. */
  explains?: 'always' | 'if-small';
}

/** Only a kind that can weigh its items is divided among threads. */
export type AnyTaskKind = Pick<TaskKind<never, never, unknown>, 'name' | 'run'> & { weigh?(item: never): number };

/** What the tasks of a stage know of their job. */
export interface TaskSetting extends Pick<Job, 'id' | 'mode' | 'scratch'> {
  limits: RequestedLimits;
  /** The tables that the job names, whose catalogs may vend the credentials for their files. */
  tables?: string[];
  /** Tasks renew the job's mark, since no step runs meanwhile. */
  priority?: PriorityMark;
}

export interface StageHeader {
  version: 2;
  release: string;
  kind: string;
  setting: TaskSetting;
  shared: unknown;
  /** Some of the tasks have failed before, perhaps for lack of memory, so none is divided among threads. */
  isRepeat?: boolean;
}

export type TaskResult = { version: 1; attempt: string } & (
  | { outputs: unknown[]; usage: Usage; uploads: string[] }
  | { error: ErrorJson }
  /** `advance` found no result, and closed the place so that a stalled attempt cannot fill it. */
  | { lost: true }
);

export function taskContext(environment: Environment, setting: TaskSetting): TaskContext & { store: MeteredStore } {
  const { clock, machine, functions } = environment;
  const usage = noUsage();
  const store = new MeteredStore(environment, setting, usage);
  const limits = limitsOf(setting.limits, machine, tempFolderOf(environment, setting.id));
  return { store, clock, scratch: setting.scratch, limits, usage, functions };
}

export function tempFolderOf({ machine }: Environment, jobId: string): string {
  return jobTempFolder(machine.tempFolder, 'spill', jobId);
}

/**
 * The `run` of a kind whose items have nothing to do with each other. Given a way to weigh them, it takes light ones
 * several at a time, since those mostly wait for storage.
 */
export function eachItem<Shared, Item, Output>(
  run: (context: TaskContext, shared: Shared, item: Item) => Promise<Output>,
  weigh: (item: Item) => number = () => Infinity,
): TaskKind<Shared, Item, Output>['run'] {
  return (context, shared, items) => {
    const heaviest = items.reduce((most, item) => Math.max(most, weigh(item)), 1);
    const fitting = Math.floor((context.limits.memory * LIGHT_SHARE) / heaviest);
    return mapConcurrently(items, Math.min(Math.max(fitting, 1), MAX_ITEMS_AT_ONCE), (item) =>
      run(context, shared, item),
    );
  };
}

/**
 * Runs a task and records its result or its error, unless another attempt has. It returns whether the job is doomed,
 * so that a runner need not start the rest. It rejects only if it could not record anything.
 */
export async function executeTask(
  kinds: readonly AnyTaskKind[],
  unmetered: Environment,
  pointer: TaskPointer,
): Promise<{ doomed: boolean }> {
  const meter = new Meter(unmetered);
  const { store, clock } = meter.environment;
  const [head, items] = (await store.readRanges(pointer.stage, pointer.ranges)).map((b) => new TextDecoder().decode(b));
  const header = decoding(pointer.stage, () => JSON.parse(head) as StageHeader);
  const environment = meter.measure(withTableStores(unmetered, header.setting, pointer.stage));
  const attempt = clock.uuid();
  let uploads: string[] = [];
  let result: TaskResult;
  const stopRenewing = header.setting.priority && keepRenewed(environment, header.setting.priority);
  try {
    const kind = kindOf(header, kinds);
    const context = taskContext(environment, header.setting);
    uploads = context.store.uploads;
    const { weigh } = kind;
    const outputs =
      environment.cores && weigh
        ? await (await import('./cores.ts')).runOnCores(
            environment,
            context,
            header,
            { ...kind, weigh },
            JSON.parse(items),
          )
        : await kind.run(context, header.shared as never, JSON.parse(items));
    meter.addTo(context.usage, { recorded: true });
    result = { version: 1, attempt, outputs, usage: { ...context.usage, tasks: 1 }, uploads };
  } catch (error) {
    result = { version: 1, attempt, error: asLakeError(error).toJSON() };
  }
  await stopRenewing?.();
  const stored = await createDocument(store, pointer.result, result, { scratch: true });
  // What cannot be deleted is merely an orphan.
  if (stored.attempt !== attempt || 'error' in stored) await environment.store.delete(uploads).catch(() => undefined);
  return { doomed: 'error' in stored && !isTransient(stored.error) };
}

/** While a stack is upgraded, its functions may be of two releases for a moment. So the refusal is transient. */
function kindOf({ release, kind }: StageHeader, kinds: readonly AnyTaskKind[]): AnyTaskKind {
  const known = release === RELEASE && kinds.find(({ name }) => name === kind);
  if (known) return known;
  throw new LakeError('unavailable', `another release of lakemerge than ${RELEASE} planned the task "${kind}"`);
}

/**
 * The environment of one step or stage of a job, in which the files of the job's tables are reached with the
 * credentials that their catalogs vend. Each thread and function asks for its own, so none passes through the job.
 */
export function withTableStores(
  environment: Environment,
  { tables = [], scratch }: { tables?: readonly string[]; scratch: string },
  occasion: string,
): Environment {
  const vendors = tables
    .filter(isCatalogTableName)
    .map(parseCatalogTableName)
    .flatMap((table) => {
      const catalog = environment.catalogs?.get(table.catalog);
      return catalog?.kind === 'rest' ? [{ table, connect: catalog.connect }] : [];
    });
  if (vendors.length === 0) return environment;
  const store = new RoutingStore(async (location) => {
    if (!isOnS3(location) || location.startsWith(scratch)) return environment.store;
    for (const { table, connect } of vendors) {
      const own = await (await connect()).storeOf(table, location, occasion);
      if (own) return own;
    }
    return environment.store;
  });
  return { ...environment, store };
}
