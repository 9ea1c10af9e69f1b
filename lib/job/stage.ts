import { mapConcurrently } from '../core/collections.ts';
import { type ErrorJson, errorFromJson, isTransient, LakeError } from '../core/errors.ts';
import { createDocument, readDocument, readJsonPart } from '../storage/documents.ts';
import { type ByteRange, below } from '../storage/store.ts';
import type { Environment, TaskPointer } from './job.ts';
import { divideTask } from './packing.ts';
import type { StageHeader, TaskKind, TaskResult } from './task.ts';

const CONCURRENT_READS = 64;
const MAX_REPEATS = 2;
const MAX_DIVISIONS = 4;

/** A task that has yet to leave a result. */
export interface PendingTask<Item = unknown> {
  items: Item[];
  /** How often its items have been run again, and how often they were divided among smaller tasks. */
  repeats: number;
  divisions: number;
}

export type FinishedTask = Extract<TaskResult, { outputs: unknown[] }>;

/** A stage's task as the journal has it. The tasks cover the stage's items in order, which only its object holds. */
export type StageTask<Item = unknown> =
  FinishedTask | (Pick<PendingTask<Item>, 'repeats' | 'divisions'> & { pointer: TaskPointer });

/** Stores the input of each pending task, in one object, and gives each a pointer to its own. */
export async function assignTasks<Item>(
  { store, clock }: Environment,
  header: StageHeader,
  tasks: readonly (FinishedTask | PendingTask<Item>)[],
): Promise<StageTask<Item>[]> {
  const stage = below(header.setting.scratch, `stage-${clock.uuid()}`);
  const parts: Buffer[] = [];
  let size = 0;
  const append = (value: unknown): ByteRange => {
    const start = size;
    const bytes = Buffer.from(JSON.stringify(value));
    parts.push(bytes);
    size += bytes.length;
    return { start, end: size };
  };
  const limits = { ...header.setting.limits, stageTasks: tasks.length * (header.setting.limits?.stageTasks ?? 1) };
  const shared = append({ ...header, setting: { ...header.setting, limits } });
  const assigned = tasks.map((task, index): StageTask<Item> => {
    if ('outputs' in task) return task;
    const ranges: TaskPointer['ranges'] = [shared, append(task.items)];
    return {
      repeats: task.repeats,
      divisions: task.divisions,
      pointer: { version: 1, stage, ranges, result: `${stage}-result-${index}` },
    };
  });
  await store.write(stage, Buffer.concat(parts), { scratch: true });
  return assigned;
}

/** Gives a task that could not record its own result this error, unless it has a result by now. */
export async function failTask(
  { store, clock }: Environment,
  { result }: TaskPointer,
  error: ErrorJson,
): Promise<void> {
  await createDocument<TaskResult>(store, result, { version: 1, attempt: clock.uuid(), error }, { scratch: true });
}

/** Each task's result, or undefined where its task left none. */
export function readResults({ store }: Environment, tasks: readonly StageTask[]): Promise<(TaskResult | undefined)[]> {
  return mapConcurrently(tasks, CONCURRENT_READS, async (task) =>
    'outputs' in task ? task : readDocument<TaskResult>(store, task.pointer.result, 1),
  );
}

/**
 * What remains of a stage after its tasks ran. An error that would only repeat fails the job. A task that failed
 * otherwise runs again. One that left nothing has run out of time or memory, so it is divided; a runner that knows of
 * another reason calls `failTask` first.
 */
export async function reviewTasks<Shared, Item>(
  { store, clock }: Environment,
  kind: TaskKind<Shared, Item, unknown>,
  shared: Shared,
  tasks: readonly StageTask<Item>[],
  results: readonly (TaskResult | undefined)[],
): Promise<(FinishedTask | PendingTask<Item>)[]> {
  const failIfFinal = (result: TaskResult | undefined): void => {
    if (result && 'error' in result && !isTransient(result.error)) throw errorFromJson(result.error);
  };
  results.forEach(failIfFinal);
  const reviewed = await mapConcurrently(tasks, CONCURRENT_READS, async (task, index) => {
    if ('outputs' in task) return task;
    const tombstone: TaskResult = { version: 1, attempt: clock.uuid(), lost: true };
    const result =
      results[index] ?? (await createDocument<TaskResult>(store, task.pointer.result, tombstone, { scratch: true }));
    if ('outputs' in result) return result;
    failIfFinal(result);
    const { pointer, repeats, divisions } = task;
    const items = await readJsonPart<Item[]>(store, pointer.stage, pointer.ranges[1]);
    const smaller = 'lost' in result && divisions < MAX_DIVISIONS ? divideTask(kind, shared, items) : [];
    if (smaller.length > 1) return smaller.map((part) => ({ items: part, repeats, divisions: divisions + 1 }));
    if (repeats < MAX_REPEATS) return { items, repeats: repeats + 1, divisions };
    const reason = 'error' in result ? result.error.message : 'it crashed, or ran out of time or memory';
    throw new LakeError(
      'unavailable',
      `a task of the stage "${kind.name}" kept failing, so nothing was committed: ${reason}`,
    );
  });
  return reviewed.flat();
}
