import type { Cores } from '../../job/job.ts';
import { runStage } from '../local/stage.ts';
import type { TaskPool } from '../local/threads.ts';
import type { Worker } from './worker.ts';

/** The cores of one invocation, if it has several. Its threads start when they are first needed, and end with `close`. */
export function lambdaCores(
  { settings: { cores: count = 1 }, environment, threadEntry }: Worker,
  signal: AbortSignal,
): (Cores & { close(): Promise<void> }) | undefined {
  if (count === 1 || threadEntry === undefined) return undefined;
  // The invocation is billed once, by the task or the step that it runs.
  const own = { ...environment, signal, gbSeconds: undefined };
  let pool: TaskPool | undefined;
  return {
    count,
    async run(tasks) {
      const [{ startThreads }, { runAnyTask }] = await Promise.all([
        import('../local/threads.ts'),
        import('../../ops/tasks.ts'),
      ]);
      pool ??= startThreads(threadEntry, null, count - 1, signal);
      await runStage((pointer) => runAnyTask(own, pointer), pool, { name: 'threads', tasks }, { signal });
    },
    close: async () => pool?.close(),
  };
}
