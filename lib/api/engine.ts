import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import type { Explanation, LakeOptions, RunOptions } from 'lakemerge';
import type { Batch } from '../columns/column.ts';
import { digest } from '../core/digest.ts';
import { invalid } from '../core/errors.ts';
import { withoutUndefined } from '../core/options.ts';
import type { Field } from '../core/types.ts';
import type { Ending } from '../job/advance.ts';
import type { Environment, Job } from '../job/job.ts';
import { locate } from '../job/location.ts';
import type { JobRequest, RunHooks, Runner } from '../job/runner.ts';
import { type TaskSetting, taskContext, withTableStores } from '../job/task.ts';
import { readSplits } from '../ops/input/index.ts';
import { type LocalOptions, LocalRunner } from '../runners/local/runner.ts';
import type { Deployment } from '../runners/stack/deployment.ts';
import type { StackRunner } from '../runners/stack/runner.ts';
import { canonicalSpec, parseSpec } from '../spec/spec.ts';
import { tablesOf } from '../spec/visit.ts';
import { type JobResult, type JobValue, resultOf } from '../table/result.ts';
import { resolveCatalogs } from './catalogs.ts';
import { localEnvironment, type Settings } from './environment.ts';
import { LiveValues } from './live-values.ts';
import { checkType, stoppingOnThrow } from './options.ts';

/** The result of a read, which is computed as it is consumed. */
export interface RowStream {
  fields: Field[];
  batches: AsyncIterable<Batch>;
  warnings: string[];
  /** Frees the job's scratch space. */
  close(): Promise<void>;
}

/** The library and the CLI share this engine, which checks a spec, picks a runner, and cleans up afterwards. */
export class Engine {
  readonly settings: Settings;
  readonly environment: Environment;
  readonly #directory = process.cwd();
  readonly #workers: number;
  readonly #deployment: Deployment | undefined;
  #stack: StackRunner | undefined;

  /** With a `deployment`, jobs run on that stack, and `warehouse` must be the stack's. */
  constructor(warehouse: string, options: Omit<LakeOptions, 'stack'> = {}, deployment?: Deployment) {
    const { workers = availableParallelism(), ledger, functions } = options;
    checkType('ledger', ledger, 'string');
    checkType('functions', functions, 'string');
    const [local] = Object.keys(withoutUndefined(options));
    if (deployment && local) throw invalid(`a stack has its ${local} from its deployment; leave that option out`);
    if (!Number.isInteger(workers) || workers < 1) throw invalid(`workers must be a positive integer, not ${workers}`);
    const location = locate({ directory: this.#directory }, warehouse);
    const catalogs = deployment ? deployment.catalogs : resolveCatalogs(options.catalogs, this.#directory);
    this.settings = { warehouse: location, ledger, functions: functions && resolve(functions), catalogs };
    this.environment = localEnvironment(this.settings);
    this.#workers = workers;
    this.#deployment = deployment;
  }

  /** The names of the catalogs that jobs can reach. */
  get catalogs(): string[] {
    return [...(this.environment.catalogs?.keys() ?? [])];
  }

  async stack(): Promise<StackRunner> {
    if (!this.#deployment) throw invalid('this needs a deployed stack; name one with --stack, or the option "stack"');
    const { StackRunner } = await import('../runners/stack/runner.ts');
    this.#stack ??= new StackRunner(this.#deployment, this.environment);
    return this.#stack;
  }

  /** Starts a job on the stack, and returns its id. */
  async submit(given: unknown, { dryRun, signal }: Omit<RunOptions, 'onProgress'> = {}): Promise<string> {
    const stack = await this.stack();
    const id = this.environment.clock.uuid();
    const live = new LiveValues(this.environment, id, signal);
    try {
      const request = await this.#requestFor(given, id, dryRun ? 'dry-run' : 'run', live);
      if (request.spec.op === 'read' && request.spec.out === undefined) {
        throw invalid('a read that is submitted has nobody to give its rows to; give it a folder as "out"');
      }
      await stack.submit(request, signal);
      return id;
    } catch (error) {
      throw live.failure(error);
    } finally {
      await live.release();
    }
  }

  async run(spec: unknown, options: RunOptions = {}): Promise<JobResult> {
    const ending = await this.#execute(spec, options.dryRun ? 'dry-run' : 'run', options);
    await ending.close();
    if (ending.value?.scan)
      throw invalid('a read without "out" gives rows and no result; use read, or give it a folder');
    return resultOf(ending);
  }

  async explain(spec: unknown, hooks: RunHooks = {}): Promise<Explanation> {
    const { notes, stats, live, close } = await this.#execute(spec, 'explain', hooks);
    await close();
    return { plan: notes.map((note) => live.relabel(note)), stats: { via: stats.via } };
  }

  /** Takes a `read` without `out`. The caller closes the stream. */
  async read(spec: unknown, hooks: RunHooks = {}): Promise<RowStream> {
    const { value, warnings, setting, live, close } = await this.#execute(spec, 'run', hooks);
    const { fields, reader, splits, isNarrow } = (value as Required<JobValue>).scan;
    const environment = withTableStores({ ...this.environment, signal: hooks.signal }, setting, setting.id);
    const context = taskContext(environment, setting);
    async function* batches(): AsyncGenerator<Batch> {
      try {
        yield* readSplits(context, reader, splits, isNarrow);
      } catch (error) {
        throw hooks.signal?.aborted ? hooks.signal.reason : live.failure(error);
      }
    }
    // A query with very many sorted runs merges some of them in this thread's scratch space.
    const closeAll = async (): Promise<void> => {
      if (context.usage.bytesShuffled > 0) await environment.store.deleteFolder(setting.scratch).catch(() => undefined);
      await close();
    };
    return { fields, batches: batches(), warnings, close: closeAll };
  }

  async #execute(given: unknown, mode: Job['mode'], options: RunHooks): Promise<Executed> {
    const hooks = stoppingOnThrow(options);
    hooks.signal?.throwIfAborted();
    const id = this.environment.clock.uuid();
    const live = new LiveValues(this.environment, id, hooks.signal);
    let runner: Runner<JobValue> | undefined;
    const close = async (): Promise<void> => void (await Promise.all([live.release(), runner?.release(id)]));
    try {
      const request = await this.#requestFor(given, id, mode, live);
      runner = this.#deployment ? await this.stack() : this.#runnerFor(live);
      const ending = await runner.run(request, hooks);
      const setting = { id, mode, scratch: live.folder, limits: request.spec, tables: tablesOf(request.spec) };
      return { ...ending, setting, live, close };
    } catch (error) {
      await close();
      throw live.failure(error);
    }
  }

  async #requestFor(given: unknown, id: string, mode: Job['mode'], live: LiveValues): Promise<JobRequest> {
    const spec = parseSpec(await live.replaceIn(given));
    if (this.#deployment && Object.keys(live.closures).length > 0) {
      throw invalid("a closure cannot run on the stack; export it from the stack's functions, and give its name");
    }
    return { id, spec, fingerprint: digest(live.identify(canonicalSpec(spec))), mode, directory: this.#directory };
  }

  /** A job with a closure runs in this thread alone, since a closure cannot leave it. */
  #runnerFor({ closures }: LiveValues): Runner<JobValue> {
    const { settings, environment } = this;
    const { warehouse } = settings;
    if (Object.keys(closures).length > 0) {
      const functions: Environment['functions'] = async () => ({ ...(await environment.functions()), ...closures });
      return new LocalRunner({ ...environment, functions }, { warehouse, workers: 1 });
    }
    const startPool: LocalOptions['startPool'] = async (size, signal) => {
      const { startThreads } = await import('../runners/local/threads.ts');
      return startThreads(createRequire(import.meta.url).resolve('#worker'), settings, size, signal);
    };
    return new LocalRunner(environment, { warehouse, workers: this.#workers, startPool });
  }
}

interface Executed extends Ending<JobValue> {
  /** This thread reads the job's rows with this setting. */
  setting: TaskSetting;
  live: LiveValues;
  close(): Promise<void>;
}
