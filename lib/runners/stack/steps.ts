import { parseLocation } from '../../aws/s3/connection.ts';
import { mapConcurrently } from '../../core/collections.ts';
import { asLakeError, type ErrorJson, hasKind, isTransient, LakeError } from '../../core/errors.ts';
import { type Advance, type Ending, statsOf } from '../../job/advance.ts';
import type { Environment, Job, Stage } from '../../job/job.ts';
import { addRequests } from '../../job/meter.ts';
import { noUsage } from '../../job/resources.ts';
import { UnusableJournal } from '../../job/run.ts';
import { failTask } from '../../job/stage.ts';
import { advance } from '../../ops/index.ts';
import { parseDocument } from '../../storage/documents.ts';
import { below, type Store } from '../../storage/store.ts';
import { type JobValue, outcomeOf } from '../../table/result.ts';
import { commitGate } from './commit-gate.ts';
import { filesOf, removeWorkingFiles, type StepInput, stackRequests } from './deployment.ts';
import { errorOf, type StateError } from './failure.ts';
import { boundError, hasEnded, type JobRecord, storeEnding } from './job-record.ts';
import { checkScope } from './scope.ts';
import { type TaskInput, type Worker, watching } from './worker.ts';

/** An execution dies at 25,000 events of history. A step takes about 15, and 3 more for each retry. */
export const MAX_STEPS = 1000;
const CONCURRENT_WRITES = 64;

/** The input of the state machine's Map: the key of a JSON array of `TaskInput`, and the step to take after them. */
export interface StageOutput extends StepInput {
  /** A checkpoint has no tasks, and passes the Map by. */
  tasks?: string;
}

export interface Ended {
  record: JobRecord;
  /** The ending is here only where this call made the job a success. */
  ending?: Ending<JobValue>;
  /** Whether the job had failed or succeeded before this call, so that its end has been reported. */
  wasReported?: boolean;
}

/** What the state machine asks of the function that plans and commits. */
export type StepEvent =
  | StepInput
  /** The function that ran this task failed, or could not be called. */
  | (TaskInput & { taskFailure: StateError })
  /** The Map failed, so some of its tasks may never have been started. */
  | (StageOutput & { stageFailure: StateError })
  | { job: string; failure: StateError };

/** It gives undefined for the failure of one task, after which its stage goes on. */
export async function handleEvent(worker: Worker, event: StepEvent): Promise<StageOutput | Ended | undefined> {
  if ('failure' in event) return giveUp(worker, event.job, errorOf(event.failure));
  if ('taskFailure' in event) {
    await failTasks(worker, event, async () => [event], errorOf(event.taskFailure));
    return undefined;
  }
  if ('stageFailure' in event) {
    await failTasks(worker, event, () => readStage(worker, event), errorOf(event.stageFailure));
  }
  return takeStep(worker, event);
}

/** Records why tasks of the stage under way left no result, so that they are not taken for too large and split. */
async function failTasks(
  { jobs, environment }: Worker,
  { job, step }: StepInput,
  findTasks: () => Promise<TaskInput[]>,
  error: ErrorJson,
): Promise<void> {
  const record = await jobs.get(job);
  if (hasEnded(record) || record.step !== step) return;
  const bounded = boundError(error);
  await mapConcurrently(await findTasks(), CONCURRENT_WRITES, ({ pointer }) => failTask(environment, pointer, bounded));
  if (!isTransient(error)) await jobs.countTask(job, step, true);
}

/** Takes one step of a job. It rejects only where another attempt could end differently. */
export async function takeStep(worker: Worker, { job: id, step }: StepInput): Promise<StageOutput | Ended> {
  const { jobs, environment } = worker;
  const [record, job] = await Promise.all([jobs.begin(id), readJob(worker, id)]);
  if (hasEnded(record)) return tidyUp(worker, job, record);
  let next: Advance<JobValue>;
  try {
    if (step === 0) checkScope(worker.settings, id, job.spec);
    next = await watching(worker, id, hasEnded, (own) => advance(gated(worker, job, own), job, step));
  } catch (thrown) {
    const error = asLakeError(thrown);
    const isFinal = error.denied || thrown instanceof UnusableJournal;
    const isRetryable = !isFinal && hasKind(error, 'unavailable', 'unknown-outcome');
    if (isRetryable && !hasEnded(await jobs.get(id))) throw error;
    return fail(worker, job, error);
  }
  if ('ending' in next) {
    addRequests(next.ending.stats, stackRequests(step));
    return succeed(worker, job, next.ending);
  }
  if (step + 1 === MAX_STEPS) {
    return fail(worker, job, new LakeError('unsupported', `the job needs over ${MAX_STEPS} stages; split it`));
  }
  const output = await publishStage(environment.store, job, step + 1, next.stage);
  await jobs.enterStage(id, output.step, next.stage.name, next.stage.tasks.length);
  return output;
}

/** Ends a job that the state machine can take no further. */
export async function giveUp(worker: Worker, id: string, error: ErrorJson): Promise<Ended> {
  const record = await worker.jobs.get(id);
  if (record.state === 'failed' || record.state === 'succeeded') return { record, wasReported: true };
  return fail(worker, await readJob(worker, id), error);
}

export async function publishStage(store: Store, job: Job, step: number, { tasks }: Stage): Promise<StageOutput> {
  if (tasks.length === 0) return { job: job.id, step };
  const location = taskListOf(job, step);
  const items = tasks.map((pointer): TaskInput => ({ job: job.id, step, pointer }));
  await store.write(location, Buffer.from(JSON.stringify(items)), { scratch: true });
  return { job: job.id, step, tasks: parseLocation(location).Key };
}

async function readStage({ settings, environment }: Worker, { job, step }: StepInput): Promise<TaskInput[]> {
  return JSON.parse(new TextDecoder().decode(await environment.store.read(taskListOf(filesOf(settings, job), step))));
}

function taskListOf({ scratch }: Pick<Job, 'scratch'>, step: number): string {
  return below(scratch, `tasks-${step}.json`);
}

async function readJob({ settings, environment }: Worker, id: string): Promise<Job> {
  const location = filesOf(settings, id).job;
  return parseDocument<Job>(new TextDecoder().decode(await environment.store.read(location)), 1, location);
}

function gated({ jobs }: Worker, job: Job, environment: Environment): Environment {
  return { ...environment, beginCommit: commitGate(jobs, job.id) };
}

async function succeed(worker: Worker, job: Job, ending: Ending<JobValue>): Promise<Ended> {
  const stored = await storeEnding(worker.environment.store, filesOf(worker.settings, job.id), ending);
  const record = await worker.jobs.succeed(job.id, stored);
  await tidyUp(worker, job, record);
  return { record, ending: record.state === 'succeeded' ? ending : undefined };
}

/** Ends a job after an error. Once its commit has begun, only a receipt in the ledger can show that it landed. */
async function fail(worker: Worker, job: Job, error: ErrorJson): Promise<Ended> {
  // This error is recorded only for a job that has not begun its commit, so only it may advise a plain repeat.
  const advice = error instanceof UnusableJournal ? '; nothing was committed, so run it again' : '';
  const early = { ...boundError(error), message: error.message + advice };
  const record = await worker.jobs.stop(job.id, { state: 'failed', error: boundError(early) });
  if (hasEnded(record)) return tidyUp(worker, job, record);
  const ledger = await worker.environment.ledger();
  // One table's receipt says nothing of the tables that were to follow it.
  const address = changesEveryTable(job) ? undefined : record.receipt;
  const receipt = address && (await ledger.receipt(address.table, address.token));
  if (receipt?.result && receipt.fingerprint === job.fingerprint) {
    const value = outcomeOf({ ...JSON.parse(receipt.result), replayed: receipt.job !== job.id });
    const warnings = [`the job failed after its commit, which stands: ${error.message}`];
    return succeed(worker, job, { value, stats: statsOf(noUsage()), notes: [], warnings });
  }
  const unclear: ErrorJson = {
    kind: 'unknown-outcome',
    message:
      `the job failed after its commit had begun (${error.message}); ` +
      'run it again with the same token, or check the table before you repeat a job that had none',
    denied: error.denied,
  };
  const isUnclear = error.kind === 'unavailable' || error.kind === 'internal';
  return { record: await worker.jobs.failCommit(job.id, boundError(isUnclear ? unclear : error)) };
}

function changesEveryTable({ spec }: Job): boolean {
  return (spec.op === 'compact' || spec.op === 'expire') && spec.table === undefined;
}

/** Deletes what a job that has ended no longer needs. Data files that cannot be deleted here are left to expiry. */
async function tidyUp(worker: Worker, job: Job, record: JobRecord): Promise<Ended> {
  const { spec, mode } = job;
  const succeeded = record.state === 'succeeded';
  const awaitsReader = succeeded && mode === 'run' && spec.op === 'read' && spec.out === undefined;
  if (awaitsReader || (record.committing && !succeeded)) return { record };
  if (!succeeded && record.step > 0) {
    // No attempt can commit any more, so a cancelled replay may delete the files of all of them.
    const environment = gated(worker, job, { ...worker.environment, signal: { aborted: true } });
    await advance(environment, { ...job, repeatable: false }, record.step).catch(() => undefined);
  }
  await removeWorkingFiles(worker.environment.store, filesOf(worker.settings, job.id));
  return { record };
}
