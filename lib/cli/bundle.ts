/** One bundle serves the CLI and worker threads, through these entries. Each initialises only its own modules. */

export { tuneV8 } from '../core/v8-flags.ts';

export async function loadProgram(): Promise<(args: readonly string[]) => Promise<number>> {
  return (await import('./program.ts')).runProgram;
}

export async function startWorker(): Promise<void> {
  (await import('../api/worker.ts')).serveTasks();
}
