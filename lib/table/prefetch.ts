import { type Batch, batchBytes } from '../columns/column.ts';
import { sum } from '../core/collections.ts';
import { MiB } from '../core/units.ts';
import { locate } from '../job/location.ts';
import type { JobRun } from '../job/run.ts';
import type { TaskContext } from '../job/task.ts';
import type { ParsedSource } from '../spec/source.ts';
import type { Spec } from '../spec/spec.ts';
import type { Scan, Split } from './relation.ts';

/** These guesses let slow things start early. A wrong one costs some work, and changes no result. */

const MAX_FILES_AHEAD = 8;
/** The share of a task's memory that the splits which it reads at once may weigh, where it has other rows to hold. */
const AHEAD_SHARE = 1 / 16;
/** From these sizes on, a job nearly always has a stage of several tasks. */
const MANY_FILE_BYTES = 2 * MiB;
/** A merge into a folder rewrites every file that it touches, so a smaller source makes as much work. */
const MANY_FOLDER_BYTES = MiB / 2;
const MANY_QUERY_BYTES = 64 * MiB;
const MANY_ROWS = 2_000_000;

/** Fetches the source's files while the job opens its table. A job on a folder does not, as it may replace them. */
export function fetchSourceAhead(run: JobRun): void {
  const { spec } = run.job;
  if (!('source' in spec && 'files' in spec.source && 'target' in spec && typeof spec.target === 'string')) return;
  for (const path of spec.source.files.slice(0, MAX_FILES_AHEAD)) {
    try {
      run.fetchAhead(locate(run.job, path));
    } catch {
      // The job refuses the path in its turn.
    }
  }
}

/**
 * The rows of some splits, in order. While one is read, the next light ones fetch their first batches, since each of
 * them mostly waits for storage. A split is taken to weigh at least as much as the largest batch so far.
 */
export async function* readAhead<Content, Rows extends Batch>(
  { limits }: Pick<TaskContext, 'limits'>,
  { splits, isNarrow }: { splits: readonly Split<Content>[] } & Pick<Scan, 'isNarrow'>,
  read: (content: Content) => AsyncIterable<Rows>,
): AsyncGenerator<Rows> {
  const budget = limits.memory * (isNarrow ? 1 : AHEAD_SHARE);
  const started: AsyncIterableIterator<Rows>[] = [];
  let largest = 0;
  const fit = (some: readonly Split[]): boolean => sum(some, ({ bytes }) => Math.max(bytes, largest)) <= budget;
  try {
    for (const current of splits.keys()) {
      const end = Math.min(current + MAX_FILES_AHEAD, splits.length);
      for (let next = current + started.length; next < end; next++) {
        if (next > current && !fit(splits.slice(current, next + 1))) break;
        started.push(begin(read(splits[next].content)));
      }
      for await (const batch of started.shift() as AsyncIterable<Rows>) {
        largest = Math.max(largest, batchBytes(batch));
        yield batch;
      }
    }
  } finally {
    await Promise.allSettled(started.map((rows) => rows.return?.()));
  }
}

/** Asks for the first item at once. A failure waits for whoever takes that item. */
function begin<Item>(items: AsyncIterable<Item>): AsyncIterableIterator<Item> {
  const iterator = items[Symbol.asyncIterator]();
  const pending = [iterator.next()];
  pending[0].catch(() => undefined);
  return {
    next: () => pending.pop() ?? iterator.next(),
    return: iterator.return?.bind(iterator),
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/** Has the runner get ready for tasks, if the job is about to go through files that are large together. */
export function expectFiles(run: JobRun, files: readonly { size: number }[]): void {
  const { spec } = run.job;
  const bytes = sum(files, (file) => file.size);
  // Most queries of large files sum them up or join them.
  const isLargeQuery = spec.op === 'read' && 'query' in spec.source && bytes >= MANY_QUERY_BYTES;
  const rewritesFiles = spec.op === 'merge' && typeof spec.target !== 'string';
  const many = rewritesFiles ? MANY_FOLDER_BYTES : MANY_FILE_BYTES;
  if (isLargeQuery || (writesRows(spec) && bytes >= many)) expectTasks(run);
}

/** Has the runner get ready for tasks, if the job is about to read a large table that no condition prunes. */
export function expectTable(run: JobRun, rows: number): void {
  if (rows >= MANY_ROWS && writesRows(run.job.spec) && !isFiltered(run.job.spec)) expectTasks(run);
}

function expectTasks({ job, environment }: JobRun): void {
  if (job.mode !== 'explain') environment.expectTasks?.();
}

function writesRows(spec: Spec): boolean {
  return 'target' in spec || (spec.op === 'read' && spec.out !== undefined);
}

function isFiltered(part: Spec | ParsedSource): boolean {
  if ('where' in part && part.where !== undefined) return true;
  if ('source' in part) return isFiltered(part.source);
  return 'join' in part && (isFiltered(part.join.left) || isFiltered(part.join.right));
}
