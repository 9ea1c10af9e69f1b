import type { Environment, TaskPointer } from '../../job/job.ts';
import { lambdaCores } from './cores.ts';
import type { StackSettings, StepInput } from './deployment.ts';
import { hasEnded, type JobRecord } from './job-record.ts';
import type { JobTable } from './job-table.ts';

const WATCH_MILLIS = 2000;
/** All tasks of a job read one item, and DynamoDB serves an item 3,000 times a second at most. */
const LOOKS_PER_SECOND = 500;

/** What a function of the stack works with. */
export interface Worker {
  settings: StackSettings;
  environment: Environment;
  jobs: JobTable;
  /** The file that a further thread of the function starts with. */
  threadEntry?: string;
}

/** One item of the state machine's Map. `step` is the one that follows the task's stage. */
export interface TaskInput extends StepInput {
  pointer: TaskPointer;
}

/** Runs a task, unless nobody will look at its result. Returns whether it ran. */
export async function workOnTask(worker: Worker, { job, step, pointer }: TaskInput): Promise<boolean> {
  const { settings, jobs } = worker;
  const isPointless = (record: JobRecord): boolean => hasEnded(record) || record.step !== step || !!record.doomed;
  // On a cold start the code loads while the table answers.
  const [record, { runAnyTask }] = await Promise.all([jobs.get(job), import('../../ops/tasks.ts')]);
  if (isPointless(record)) return false;
  const millis = Math.max(WATCH_MILLIS, (1000 * settings.workers) / LOOKS_PER_SECOND);
  const { doomed } = await watching(worker, job, isPointless, (own) => runAnyTask(own, pointer), millis);
  // The result is stored, and the count only shows progress.
  await jobs.countTask(job, step, doomed).catch(() => undefined);
  return true;
}

/** Gives `work` an environment with the function's cores, whose signal is set soon after the job's record says to stop. */
export async function watching<T>(
  worker: Worker,
  id: string,
  shouldStop: (record: JobRecord) => boolean,
  work: (environment: Environment) => Promise<T>,
  millis = WATCH_MILLIS,
): Promise<T> {
  const controller = new AbortController();
  const { signal } = controller;
  const cores = lambdaCores(worker, signal);
  const look = async (): Promise<void> => {
    if (shouldStop(await worker.jobs.get(id))) controller.abort();
  };
  const timer = setInterval(() => look().catch(() => undefined), millis);
  try {
    return await work({ ...worker.environment, signal, cores });
  } finally {
    clearInterval(timer);
    await cores?.close();
  }
}
