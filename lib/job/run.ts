import { sum } from '../core/collections.ts';
import { asLakeError, type ErrorJson, errorFromJson, hasKind, LakeError, messageOf } from '../core/errors.ts';
import { formatSize } from '../core/units.ts';
import { tablesOf } from '../spec/visit.ts';
import { CrashGuard } from './crash-guard.ts';
import { HeldStore } from './held-store.ts';
import type { Environment, Job } from './job.ts';
import { isStep } from './location.ts';
import type { MeteredStore } from './metered-store.ts';
import { ITEMS_PER_TASK, LIGHT_BYTES, packTasks } from './packing.ts';
import { Priority } from './priority.ts';
import type { PriorityMark } from './priority-marks.ts';
import { RELEASE } from './release.ts';
import { addUsage, type Usage, type Via } from './resources.ts';
import { assignTasks, type FinishedTask, type PendingTask, readResults, reviewTasks, type StageTask } from './stage.ts';
import { Postponement, Suspension } from './suspension.ts';
import { type StageHeader, type TaskContext, type TaskKind, type TaskSetting, taskContext } from './task.ts';

/** How far a job has come. */
export interface Progress {
  /** What each call of `remember` or `stage` gave and warned of, in order. A stage's label is its name. */
  entries: { label: string; value?: unknown; error?: ErrorJson; warnings: string[] }[];
  /** The stage that was handed to the runner. */
  pending?: { name: string; tasks: StageTask[] };
  usage: Usage;
  /** Data files that no commit names yet. */
  uploads: string[];
  priority?: PriorityMark;
}

/** One step of a job's plan, in a sentence for people. A step that matches rows also says how it splits the work. */
export interface PlanNote {
  sentence: string;
  via?: Via;
}

/**
 * A job cannot go on from its journal, however often it tries. Only its runner knows whether the job has committed, so
 * the message gives no advice.
 */
export class UnusableJournal extends LakeError {
  constructor(message: string) {
    super('unavailable', message);
  }
}

/**
 * What an operation sees of its job.
 *
 * An operation is an ordinary async function, which runs again from its start after every stage that goes to the
 * runner. So it does all of its I/O inside `remember` and `stage`, one call at a time and never one within another.
 * Calls that have run before return what they returned then. Each has a label, and a replay whose labels differ from
 * the journal's ends the job.
 */
export class JobRun {
  readonly job: Job;
  readonly environment: Environment;
  readonly context: TaskContext;
  readonly priority: Priority;

  /** The plan so far, as `note` has recorded it. */
  readonly plan: PlanNote[] = [];
  readonly warnings: string[] = [];
  readonly #store: MeteredStore;
  readonly #held: HeldStore;
  readonly #setting: TaskSetting;
  readonly #entries: Progress['entries'];
  /** How many of the entries earlier steps recorded. */
  readonly #earlier: number;
  /** The labels of the calls that earlier steps made, with that of the stage for which they waited. */
  readonly #labels: string[];
  /** A replay's departure from the journal stays on record, so that an operation which catches it gets no further. */
  #divergence: UnusableJournal | undefined;
  #pending: Progress['pending'];
  /** The uncommitted data files of earlier steps and of tasks. */
  #inherited: string[];
  #next = 0;
  /** It belongs to the part that `isolate` is running. */
  #guard: CrashGuard | undefined;
  /** Whether an earlier attempt at this step died in such a part. */
  #hasCrashed = false;

  constructor(environment: Environment, job: Job, progress: Progress) {
    const { algorithm, maxHashRows, maxHashBytes, memory, maxTempBytes } = job.spec;
    const limits = { algorithm, maxHashRows, maxHashBytes, memory, maxTempBytes };
    this.#setting = { id: job.id, mode: job.mode, scratch: job.scratch, limits, tables: tablesOf(job.spec) };
    const context = taskContext(environment, this.#setting);
    addUsage(context.usage, progress.usage);
    this.#store = context.store;
    this.#held = new HeldStore(context.store);
    this.job = job;
    this.environment = environment;
    this.context = { ...context, store: this.#held };
    this.priority = new Priority(environment, job, progress.priority);

    this.#entries = progress.entries;
    this.#earlier = progress.entries.length;
    this.#pending = progress.pending;
    this.#inherited = progress.uploads;
    this.#labels = progress.entries.map(({ label }) => label);
    if (progress.pending) this.#labels.push(progress.pending.name);
  }

  /** What this call of `advance` has added to the journal. */
  get progress(): Progress {
    const uploads = [...this.#inherited, ...this.#store.uploads];
    const entries = this.#entries.slice(this.#earlier);
    return { entries, pending: this.#pending, usage: this.context.usage, uploads, priority: this.priority.mark };
  }

  /** Whether an earlier step went on from here, and so has done what is done here outside the journal. */
  get isReplaying(): boolean {
    return this.#next < this.#labels.length;
  }

  /** Computes a value once for the whole job. It must be plain JSON, and `label` tells this call from all others. */
  async remember<T>(label: string, compute: () => Promise<T>): Promise<T> {
    this.#expectCall(label);
    const index = this.#next++;
    if (index === this.#entries.length) await this.#record(label, compute);
    const { value, error, warnings } = this.#entries[index];
    if (index < this.#earlier) this.warnings.push(...warnings);
    if (error) throw errorFromJson(error);
    return value as T;
  }

  /** Throws unless an operation that has gone as far as it can made every call of the journal. */
  checkReplayed(): void {
    this.#expectCall(undefined);
  }

  /** Runs work that follows a commit, and so must not fail the job. Its failure becomes a warning. */
  async tolerate(what: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (error instanceof Suspension) throw error;
      this.warnings.push(`${what} failed, and a later job will try again: ${messageOf(error)}`);
    }
  }

  /** Does one kind of work on every item, and returns the outputs in the order of the items. */
  async stage<Shared, Item, Output>(
    kind: TaskKind<Shared, Item, Output>,
    shared: Shared,
    items: readonly Item[],
  ): Promise<Output[]> {
    if (items.length === 0) return [];
    const { mode, spec, inlineBytes } = this.job;
    const weight = sum(items, kind.weigh);
    const small = weight < inlineBytes && (spec.tasks === undefined || kind.explains === 'always');
    if (mode === 'explain' && kind.explains !== 'always') {
      const count = small ? 'no separate tasks' : `${packTasks(this.job, kind, shared, items).length} tasks`;
      this.note(`Stage "${kind.name}": about ${formatSize(weight)} of rows, in ${count}.`);
      if (!(small && kind.explains)) throw new Suspension();
    }
    return this.remember(kind.name, async () => {
      if (!small || this.#pending) return this.#distribute(kind, shared, items);
      if (weight >= LIGHT_BYTES && this.environment.isLate) return this.#runHeavy(kind, shared, items);
      this.context.usage.tasks++;
      return kind.run(this.context, shared, [...items]);
    });
  }

  /**
   * Runs one of a job's independent parts, such as the upkeep of one table among all. Its failure becomes a warning,
   * and where invocations have limits, so does the death of one. `what` must tell the part from all others.
   */
  isolate(what: string, work: () => Promise<void>): Promise<void> {
    return this.tolerate(what, async () => {
      await this.#checkpoint();
      const guard = this.environment.isLate && new CrashGuard(this.environment, this.job.scratch, what);
      this.#guard = guard;
      try {
        await work();
      } finally {
        this.#guard = undefined;
        if (guard?.isFatal) this.#hasCrashed = true;
        await guard?.leave();
      }
    });
  }

  /** Starts to fetch a small file that the job will read and will not change. A replay may not need it. */
  fetchAhead(location: string): void {
    if (this.#earlier === 0 && !this.#pending) this.#held.fetchAhead(location);
  }

  /** Stores the shuffles that are held in memory, for a job whose value points into its scratch space. */
  shareScratch(): Promise<void> {
    return this.#held.persist();
  }

  note(sentence: string, via?: Via): void {
    this.plan.push({ sentence, via });
  }

  /** Says that a commit names the files uploaded so far, or may. Call it inside `remember`. */
  keepUploads(): void {
    this.#inherited = [];
    this.#store.uploads.length = 0;
  }

  /** Deletes the files uploaded since the last commit, and returns those that another attempt may be committing. */
  async discardUploads(): Promise<string[]> {
    const spared = this.job.repeatable ? this.#inherited : [];
    const unneeded = [...(this.job.repeatable ? [] : this.#inherited), ...this.#store.uploads];
    this.keepUploads();
    // What cannot be deleted is merely an orphan.
    await this.environment.store.delete(unneeded).catch(() => undefined);
    return spared;
  }

  /** Deletes the shuffles and stages so far, for a job that starts over, unless a repeat of a step may still read them. */
  async discardScratch(): Promise<void> {
    if (this.job.repeatable) return;
    const { store } = this.environment;
    const files = await store.list(this.job.scratch).catch(() => []);
    const unneeded = files.map(({ location }) => location).filter((location) => !isStep(this.job, location));
    await store.delete(unneeded).catch(() => undefined);
  }

  /**
   * Ends the step here if its invocation is late, or if a crash has used up one of its attempts. The journal then holds
   * the work so far, so that the rest gets a whole invocation, and a repeat of that does not begin at the start.
   */
  #checkpoint(): Promise<void> {
    return this.remember('checkpoint', async () => {
      const isResumed = this.#pending !== undefined;
      if (!isResumed && (this.#hasCrashed || this.environment.isLate?.())) throw new Postponement();
    });
  }

  /** Throws where the journal has another call at this point. With no label, it must have none. */
  #expectCall(label: string | undefined): void {
    const recorded = this.#labels.at(this.#next);
    if (recorded !== undefined && recorded !== label) {
      this.#divergence ??= new UnusableJournal(`the job was begun by other code, which went on with "${recorded}"`);
    }
    if (this.#divergence) throw this.#divergence;
  }

  /** A failure is recorded too, or a replay that gets past it would give later calls the wrong entries. */
  async #record(label: string, compute: () => Promise<unknown>): Promise<void> {
    const earlierWarnings = this.warnings.length;
    const warnings = (): string[] => this.warnings.slice(earlierWarnings);
    try {
      if (!this.#pending) this.#store.checkCancelled();
      if (this.#guard) await this.#guard.enter();
      const value = await this.#attempt(label, compute);
      this.#pending = undefined;
      // The first run sees what a replay will see.
      this.#entries.push(JSON.parse(JSON.stringify({ label, value, warnings: warnings() })));
    } catch (error) {
      if (error instanceof Suspension) throw error;
      this.#entries.push({ label, error: asLakeError(error).toJSON(), warnings: warnings() });
      this.#pending = undefined;
      if (hasKind(error, 'unknown-outcome')) this.keepUploads();
      else await this.discardUploads();
      throw error;
    }
  }

  /** A postponed call is recorded as a stage with no tasks. */
  async #attempt(label: string, compute: () => Promise<unknown>): Promise<unknown> {
    try {
      return await compute();
    } catch (error) {
      if (!(error instanceof Postponement)) throw error;
      await this.#held.persist();
      this.#pending = { name: label, tasks: [] };
      throw error;
    }
  }

  /**
   * Runs a stage that this invocation should get through in seconds, and so spares it the start of further ones. Only
   * tasks can be divided when they die, so it goes to small tasks where time is short, or where an attempt has died in it.
   */
  async #runHeavy<Shared, Item, Output>(
    kind: TaskKind<Shared, Item, Output>,
    shared: Shared,
    items: readonly Item[],
  ): Promise<Output[]> {
    const { environment, job } = this;
    // A death inside `isolate` would cost the whole part.
    if (this.#guard || items.length > 4 * ITEMS_PER_TASK || environment.isLate?.()) {
      return this.#distribute(kind, shared, items);
    }
    const guard = new CrashGuard(environment, job.scratch, `call ${this.#next}`);
    if (!(await guard.tryToEnter())) return this.#distribute(kind, shared, items, { ...job, inlineBytes: LIGHT_BYTES });
    try {
      this.context.usage.tasks++;
      if (!environment.cores) return await kind.run(this.context, shared, [...items]);
      const [{ runOnCores }] = await Promise.all([import('./cores.ts'), this.#held.persist()]);
      const context = { ...this.context, store: this.#store };
      return await runOnCores(environment, context, this.#headerOf(kind.name, shared), kind, [...items]);
    } finally {
      await guard.leave();
    }
  }

  #headerOf(kind: string, shared: unknown): StageHeader {
    return { version: 2, release: RELEASE, kind, setting: { ...this.#setting, priority: this.priority.mark }, shared };
  }

  async #distribute<Shared, Item, Output>(
    kind: TaskKind<Shared, Item, Output>,
    shared: Shared,
    items: readonly Item[],
    sizes: Job = this.job,
  ): Promise<Output[]> {
    const isRepeat = this.#pending !== undefined || sizes !== this.job;
    const tasks = this.#pending
      ? await this.#review(kind, shared, this.#pending.tasks as StageTask<Item>[])
      : packTasks(sizes, kind, shared, items).map((own) => ({ items: own, repeats: 0, divisions: 0 }));
    if (tasks.every((task) => 'outputs' in task)) {
      for (const { usage } of tasks) addUsage(this.context.usage, usage);
      return tasks.flatMap(({ outputs }) => outputs as Output[]);
    }
    const header = { ...this.#headerOf(kind.name, shared), isRepeat };
    const [assigned] = await Promise.all([assignTasks(this.environment, header, tasks), this.#held.persist()]);
    this.#pending = { name: kind.name, tasks: assigned };
    throw new Suspension();
  }

  async #review<Shared, Item>(
    kind: TaskKind<Shared, Item, unknown>,
    shared: Shared,
    tasks: readonly StageTask<Item>[],
  ): Promise<(FinishedTask | PendingTask<Item>)[]> {
    const results = await readResults(this.environment, tasks);
    const uploads = results.flatMap((result) => (result && 'uploads' in result ? result.uploads : []));
    this.#inherited = [...new Set([...this.#inherited, ...uploads])];
    this.#store.checkCancelled();
    return reviewTasks(this.environment, kind, shared, tasks, results);
  }
}
