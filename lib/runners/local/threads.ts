import { type MessagePort, parentPort, Worker, workerData } from 'node:worker_threads';
import { range } from '../../core/collections.ts';
import { isV8Tuned, resumeTuning, suspendTuning, tuneV8 } from '../../core/v8-flags.ts';
import type { Environment } from '../../job/job.ts';
import { type RunTask, type TaskQueue, workThrough } from './queue.ts';

/** Other threads that run tasks. */
export interface TaskPool {
  /** Has the threads take tasks from a queue. `onTaskEnd` is called once for each that they take, however it ends. */
  join(queue: TaskQueue, onTaskEnd: () => void): void;
  close(): Promise<void>;
}

interface ThreadData<Settings> {
  settings: Settings;
  /** Shared memory, whose one word counts the threads that are starting. Only a process that tunes V8 has it. */
  starting: Int32Array | undefined;
  /** Shared memory, whose one word turns 1 when the job is cancelled. */
  cancelled: Int32Array;
  /** Shared memory, whose one word counts the tasks that the thread has taken. */
  taken: Int32Array;
}

/**
 * Threads for one job, whose `entry` calls `answerTasks`. One that dies fails its task, and is replaced.
 * Cancelling asks tasks to stop, so that they can remove their files.
 */
export function startThreads<Settings>(
  entry: string,
  settings: Settings,
  size: number,
  signal?: AbortSignal,
): TaskPool {
  const cancelled = sharedWord();
  const cancel = (): void => void Atomics.store(cancelled, 0, 1);
  signal?.addEventListener('abort', cancel);
  const starting = isV8Tuned() ? sharedWord() : undefined;
  const alive = new Set<Worker>();
  let stage: { queue: TaskQueue; onTaskEnd(): void } | undefined;
  const start = (): Worker => {
    const data: ThreadData<Settings> = { settings, starting, cancelled, taken: sharedWord() };
    if (starting) suspendTuning(starting);
    let ended = 0;
    // Flags such as --input-type are for the host's own entry. An error is followed by the exit.
    const worker = new Worker(entry, { workerData: data, execArgv: [] }).on('error', () => undefined);
    worker.on('message', () => {
      ended++;
      stage?.onTaskEnd();
    });
    worker.on('exit', () => {
      alive.delete(worker);
      if (!stage || Atomics.load(data.taken, 0) === ended) return;
      start().postMessage(stage.queue);
      stage.onTaskEnd();
    });
    alive.add(worker);
    return worker;
  };
  const fill = (): void => range(size - alive.size).forEach(start);
  fill();
  return {
    join(queue, onTaskEnd) {
      stage = { queue, onTaskEnd };
      fill();
      for (const worker of alive) worker.postMessage(queue);
    },
    async close() {
      stage = undefined;
      signal?.removeEventListener('abort', cancel);
      await Promise.all([...alive].map((worker) => worker.terminate()));
      // A thread that was still starting has left the flags lifted.
      if (starting) tuneV8();
    },
  };
}

/** Has a thread that `startThreads` started work through each queue that it is sent. */
export function answerTasks<Settings>(prepare: (settings: Settings, signal: Environment['signal']) => RunTask): void {
  const port = parentPort as MessagePort;
  const { settings, starting, cancelled, taken } = workerData as ThreadData<Settings>;
  if (starting) resumeTuning(starting);
  const signal = {
    get aborted(): boolean {
      return Atomics.load(cancelled, 0) === 1;
    },
  };
  const runTask = prepare(settings, signal);
  const counted: RunTask = (pointer) => {
    Atomics.add(taken, 0, 1);
    return runTask(pointer);
  };
  port.on('message', (queue: TaskQueue) => workThrough(queue, counted, signal, () => port.postMessage(null)));
}

function sharedWord(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
}
