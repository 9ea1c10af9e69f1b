import { SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import type { JobFilter } from 'lakemerge';
import { Connection } from '../../aws/connection.ts';
import { awsErrorName, explainingFailure } from '../../aws/failures.ts';
import type { Clock } from '../../core/clock.ts';
import { asLakeError, errorFromJson, invalid, LakeError, messageOf, quote } from '../../core/errors.ts';
import type { Ending } from '../../job/advance.ts';
import type { Environment, Job } from '../../job/job.ts';
import type { JobRequest, RunHooks } from '../../job/runner.ts';
import { isRecord } from '../../spec/json.ts';
import type { Spec } from '../../spec/spec.ts';
import { pathsOf } from '../../spec/visit.ts';
import { createDocument, readDocument } from '../../storage/documents.ts';
import type { Store } from '../../storage/store.ts';
import type { JobValue } from '../../table/result.ts';
import { type Deployment, filesOf, type StepInput } from './deployment.ts';
import { listJobs } from './job-list.ts';
import { boundError, hasEnded, type JobRecord, type JobSummary, loadEnding, type StackStatus } from './job-record.ts';
import { JobTable, summaryOf } from './job-table.ts';
import { checkScope } from './scope.ts';
import { inlineBytesOf } from './sizing.ts';

const FIRST_POLL_MILLIS = 100;
const MAX_POLL_MILLIS = 1000;
/** A job's id must do as the name of an execution and of a folder. */
const JOB_ID = /^[\w-]{1,80}$/;

/** Starts and follows the jobs of a deployed stack. It needs no local disk, so a Lambda may use it too. */
export class StackJobs {
  readonly deployment: Deployment;
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #table: JobTable;
  readonly #states = new Connection((settings) => new SFNClient(settings));

  constructor(deployment: Deployment, { store, clock }: Pick<Environment, 'store' | 'clock'>) {
    this.deployment = deployment;
    this.#store = store;
    this.#clock = clock;
    this.#table = new JobTable(deployment.jobTable, { clock });
  }

  /** One id is one job. A repeated call finishes what an earlier one left undone, and starts nothing else. */
  async start({ id, spec, fingerprint, fileTokens, originals, mode }: JobRequest): Promise<void> {
    const { warehouse, workers, cores } = this.deployment;
    const files = filesOf(this.deployment, checkedId(id));
    checkScope(this.deployment, id, spec);
    const inlineBytes = inlineBytesOf(spec, cores);
    const settings = { warehouse, scratch: files.scratch, workers, inlineBytes, repeatable: true };
    const startedAt = this.#clock.now();
    const job: Job = { version: 1, id, spec, fingerprint, fileTokens, originals, mode, startedAt, ...settings };
    const stored = await createDocument(this.#store, files.job, job, { scratch: true });
    if (stored.fingerprint !== fingerprint || stored.mode !== mode) throw takenId(id);
    const summary = { id, op: spec.op, target: targetOf(spec), mode, submittedAt: stored.startedAt };
    const created = await this.#table.create({ ...summary, fingerprint });
    if (created.submittedAt !== stored.startedAt && (created.fingerprint !== fingerprint || created.mode !== mode)) {
      // The record is that of an earlier job whose files are gone, so its success says nothing of this one.
      await this.#store.delete([files.job]);
      throw created.fingerprint ? takenId(id) : expiredId(id);
    }
    if (created.state !== 'queued') return;
    try {
      await this.#startExecution(id);
    } catch (thrown) {
      // The execution may have started all the same. Once the record says failed, it commits nothing.
      const error = asLakeError(thrown);
      const record = await this.#table.stop(id, { state: 'failed', error: boundError(error) }).catch((cause) => {
        throw lostTrack(id, cause);
      });
      if (record.error?.message === boundError(error).message) throw error;
    }
  }

  async status(id: string): Promise<StackStatus> {
    return this.#statusOf(await this.#table.get(checkedId(id)));
  }

  list(limit: number, filter: JobFilter = {}): Promise<JobSummary[]> {
    return listJobs(this.#table, limit, filter);
  }

  /** The files and folders that a job reads, by the names that they had before any was copied. */
  async inputsOf(id: string): Promise<string[] | undefined> {
    const job = await readDocument<Job>(this.#store, filesOf(this.deployment, checkedId(id)).job, 1);
    const paths = job && pathsOf(job.spec).filter(([, role]) => role !== 'output');
    return paths?.map(([path]) => job?.originals?.[path] ?? path);
  }

  /** The state is `cancelled` afterwards, unless the job had ended or its commit had begun. */
  async cancel(id: string): Promise<StackStatus> {
    return this.#statusOf(await this.#table.stop(checkedId(id), { state: 'cancelled' }));
  }

  /** Rejects with the job's error. The signal cancels the job. */
  async wait(id: string, { signal, onProgress }: RunHooks): Promise<Ending<JobValue>> {
    let status = await this.status(id).catch((error) => {
      throw error.kind === 'unavailable' ? lostTrack(id, error) : error;
    });
    for (let pause = FIRST_POLL_MILLIS; !hasEnded(status); pause = Math.min(pause * 1.25, MAX_POLL_MILLIS)) {
      if (status.progress) onProgress?.(status.progress);
      await this.#clock.sleep(pause);
      status = await (signal?.aborted ? this.cancel(id) : this.status(id)).catch((error) => {
        throw lostTrack(id, error);
      });
    }
    if (status.ending) return status.ending;
    if (status.error) throw errorFromJson(status.error);
    signal?.throwIfAborted();
    throw new LakeError('unavailable', `the job ${id} was cancelled, and committed nothing`);
  }

  async #statusOf(record: JobRecord): Promise<StackStatus> {
    const { id, state, stage, tasks = 0, tasksDone = 0, error } = record;
    const inStage = stage !== undefined && tasks > 0 && !hasEnded(record);
    return {
      ...summaryOf(record),
      progress: inStage ? { stage, tasksDone: Math.min(tasksDone, tasks), tasks } : undefined,
      ending: state === 'succeeded' ? await loadEnding(this.#store, filesOf(this.deployment, id), record) : undefined,
      error,
    };
  }

  #startExecution(id: string): Promise<void> {
    const input: StepInput = { job: id, step: 0 };
    const request = { stateMachineArn: this.deployment.stateMachine, name: id, input: JSON.stringify(input) };
    return explainingFailure({ action: 'start the job', permissions: 'states:StartExecution' }, async () => {
      try {
        await this.#states.send(StartExecutionCommand, request);
      } catch (error) {
        if (awsErrorName(error) !== 'ExecutionAlreadyExists') throw error;
        // Only an execution that has ended refuses a repeat. Its name stays taken for 90 days, long after its record.
        throw expiredId(id);
      }
    });
  }
}

function checkedId(id: string): string {
  if (JOB_ID.test(id)) return id;
  throw invalid(`${quote(id)} is not the id of a job`);
}

function takenId(id: string): LakeError {
  return invalid(`another job has the id ${id}`);
}

function expiredId(id: string): LakeError {
  return new LakeError('conflict', `the id ${id} is that of a job that has expired; use another`);
}

function targetOf(spec: Spec): string | undefined {
  const { table, target, out } = spec as Record<string, unknown>;
  const name = table ?? (isRecord(target) ? target.folder : target) ?? out;
  return typeof name === 'string' ? name.slice(0, 1024).toWellFormed() : undefined;
}

/** The job goes on without its caller, so this is no `unavailable`, which promises that nothing was committed. */
function lostTrack(id: string, cause: unknown): LakeError {
  const message = `the job ${id} may be running (${messageOf(cause)}); \`lakemerge status ${id}\` tells how it ends`;
  return new LakeError('unknown-outcome', message, { cause });
}
