import { hasKind } from '../../core/errors.ts';
import { MiB } from '../../core/units.ts';
import type { Ending } from '../../job/advance.ts';
import type { Environment, Job } from '../../job/job.ts';
import type { JobRequest, RunHooks, Runner } from '../../job/runner.ts';
import { tempFolderOf } from '../../job/task.ts';
import { advance, runTask } from '../../ops/index.ts';
import { deleteAbandonedTempFolders, jobTempFolder } from '../../storage/abandoned.ts';
import { DiskStore } from '../../storage/disk-store.ts';
import type { JobValue } from '../../table/result.ts';
import { runStage } from './stage.ts';
import type { TaskPool } from './threads.ts';

/** For less work than this, starting a thread costs more than it saves. */
const INLINE_BYTES = 16 * MiB;

export interface LocalOptions {
  warehouse: string;
  /** How many tasks run at once. The calling thread runs one of them. */
  workers: number;
  /** Starts threads once a job expects a stage with several tasks. Without it, the calling thread runs them all. */
  startPool?(size: number, signal: AbortSignal | undefined): Promise<TaskPool>;
  inlineBytes?: number;
}

/** Runs jobs on this machine. A small one never leaves the calling thread. */
export class LocalRunner implements Runner<JobValue> {
  readonly #environment: Environment;
  readonly #options: LocalOptions;

  constructor(environment: Environment, options: LocalOptions) {
    this.#environment = environment;
    this.#options = options;
  }

  async run(request: JobRequest, hooks: RunHooks): Promise<Ending<JobValue>> {
    const { signal } = hooks;
    const { warehouse, workers, startPool, inlineBytes = INLINE_BYTES } = this.#options;
    let pool: Promise<TaskPool> | undefined;
    const expectTasks = (): void => {
      if (workers > 1) pool ??= startPool?.(workers - 1, signal);
      // The first stage reports a failure.
      pool?.catch(() => undefined);
    };
    const environment = { ...this.#environment, signal, expectTasks };
    const scratch = this.#scratchOf(request.id);
    const startedAt = environment.clock.now();
    const job: Job = { version: 1, ...request, startedAt, warehouse, scratch, workers, inlineBytes, repeatable: false };
    if (job.spec.op === 'expire' && job.mode === 'run')
      await deleteAbandonedTempFolders(environment.machine.tempFolder);
    try {
      for (let step = 0; ; step++) {
        const next = await advance(environment, job, step);
        if ('ending' in next) return next.ending;
        if (next.stage.tasks.length > 1) expectTasks();
        // A job that is large enough for tasks is the kind that needs the space.
        if (step === 0) await deleteAbandonedTempFolders(environment.machine.tempFolder);
        await runStage((pointer) => runTask(environment, pointer), await pool, next.stage, hooks);
      }
    } catch (error) {
      throw signal?.aborted && !hasKind(error, 'unknown-outcome') ? signal.reason : error;
    } finally {
      await (await pool?.catch(() => undefined))?.close();
    }
  }

  async release(jobId: string): Promise<void> {
    await Promise.allSettled([
      this.#environment.store.deleteFolder(this.#scratchOf(jobId)),
      new DiskStore().deleteFolder(tempFolderOf(this.#environment, jobId)),
    ]);
  }

  #scratchOf(jobId: string): string {
    return jobTempFolder(this.#environment.machine.tempFolder, 'job', jobId);
  }
}
