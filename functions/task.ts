import { asLakeError } from '../lib/core/errors.ts';
import { asLambdaError } from '../lib/runners/stack/failure.ts';
import { type TaskInput, workOnTask } from '../lib/runners/stack/worker.ts';
import { beginInvocation, createWorker, noLedger } from './worker.ts';

const worker = createWorker(noLedger);

/** The Map gathers what its children return into one payload, so they return nothing. */
export async function handler(input: TaskInput): Promise<Record<string, never>> {
  const start = Date.now();
  const ran = await workOnTask(await beginInvocation(worker), input).catch((error) => {
    throw asLambdaError(asLakeError(error));
  });
  const { job, step, pointer } = input;
  log(ran ? 'task ended' : 'task skipped', { job, step, result: pointer.result, millis: Date.now() - start });
  return {};
}

/** A line like those of the other handlers. Their logger would lengthen every task's cold start. */
function log(message: string, fields: object): void {
  const timestamp = new Date().toISOString();
  const service = process.env.POWERTOOLS_SERVICE_NAME;
  process.stdout.write(`${JSON.stringify({ level: 'INFO', message, timestamp, service, ...fields })}\n`);
}
