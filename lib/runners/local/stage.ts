import type { Stage } from '../../job/job.ts';
import type { RunHooks } from '../../job/runner.ts';
import { closeQueue, queueOf, type RunTask, workThrough } from './queue.ts';
import type { TaskPool } from './threads.ts';

/** The calling thread takes tasks too, and does not wait for a thread that is still starting. */
export async function runStage(
  runTask: RunTask,
  pool: TaskPool | undefined,
  { name, tasks }: Stage,
  hooks: RunHooks,
): Promise<void> {
  const queue = queueOf(tasks);
  let tasksDone = 0;
  let wake: (() => void) | undefined;
  const report = (): void => hooks.onProgress?.({ stage: name, tasksDone, tasks: tasks.length });
  const failures: unknown[] = [];
  const onTaskEnd = (): void => {
    tasksDone++;
    wake?.();
    try {
      report();
    } catch (error) {
      failures.push(error);
    }
  };
  report();
  if (tasks.length > 1) pool?.join(queue, onTaskEnd);
  await workThrough(queue, runTask, hooks.signal, onTaskEnd);
  for (const taken = closeQueue(queue); tasksDone < taken; ) {
    await new Promise<void>((resolve) => {
      wake = resolve;
    });
  }
  if (failures.length > 0) throw failures[0];
}
