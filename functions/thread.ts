/** A further thread of a function that has several cores. */
import { runAnyTask } from '../lib/ops/tasks.ts';
import { answerTasks } from '../lib/runners/local/threads.ts';
import { createWorker, noLedger } from './worker.ts';

answerTasks((_, signal) => {
  const environment = { ...createWorker(noLedger).environment, signal };
  return (pointer) => runAnyTask(environment, pointer);
});
