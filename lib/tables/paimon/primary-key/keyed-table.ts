import type { JobRun } from '../../../job/run.ts';
import type { Inbox, ShuffleLayout } from '../../../job/shuffle/runs.ts';
import type { BucketWork, KeyedChange, KeyedWriter } from '../../../table/keyed.ts';
import { addCounts } from '../../../table/result.ts';
import { type Attempt, CONFLICTED } from '../../../table/retry.ts';
import { bucketModeOf } from '../buckets/mode.ts';
import { locationsOf, type Stale } from '../commit/job-commit.ts';
import { catalogOf } from '../job-catalog.ts';
import { engineKind, mergeEngineOf, newestWins } from '../merge-engines/engine.ts';
import { layoutOf } from '../metadata/layout.ts';
import type { TableInfo } from '../table.ts';
import type { TableTarget } from '../target.ts';
import { type Finished, runBucketStages, type Work } from './bucket-stages.ts';
import { putLayout, putTask } from './put.ts';
import { reachOf, readSetOf } from './reach.ts';

/** The inboxes that are still to run, against one snapshot, and by destination those that are done. */
interface Progress {
  snapshot: number | null;
  todo: Inbox[];
  done: ReadonlyMap<string, Finished>;
  /** Whether the commit is known to be an OVERWRITE. */
  overwrites: boolean;
}

/** Stores and commits the records of a change to a primary-key table, bucket by bucket. */
export class KeyedTable implements KeyedWriter {
  readonly primaryKey: number[];
  readonly sortKey: number[];
  readonly recordLayout: ShuffleLayout;
  readonly info: TableInfo;
  readonly #run: JobRun;
  readonly #target: TableTarget;

  constructor(run: JobRun, target: TableTarget) {
    this.#run = run;
    this.#target = target;
    this.info = target.version.info;
    const { fields, primaryKeys } = this.info.schema;
    this.primaryKey = primaryKeys.map((name) => fields.findIndex((field) => field.name === name));
    this.sortKey = layoutOf(this.info.schema).key;
    this.recordLayout = putLayout(this.info.schema);
  }

  append(inboxes: Inbox[], summary: KeyedChange): Promise<Attempt> {
    const { schema } = this.info;
    const kind = engineKind(schema);
    const movesRows = kind === 'deduplicate' && bucketModeOf(schema) === 'cross-partition';
    const divisible = movesRows ? newestWins(mergeEngineOf(schema)) : kind !== 'first-row';
    const work = { kind: putTask, shared: {}, layout: this.recordLayout, inboxes, divisible, seesHiddenFiles: true };
    return this.#start(work, summary);
  }

  change<Shared>(work: BucketWork<Shared>, summary: KeyedChange): Promise<Attempt> {
    // The tasks store through `openBucket`, so their files are a table's.
    const kind = work.kind as Work<Shared>['kind'];
    return this.#start({ ...work, kind, divisible: newestWins(mergeEngineOf(this.info.schema)) }, summary);
  }

  #start<Shared>(work: Work<Shared>, summary: KeyedChange): Promise<Attempt> {
    const snapshot = summary.replaces ? null : this.#target.version.snapshot;
    return this.#attempt(work, summary, { snapshot, todo: work.inboxes, done: new Map(), overwrites: false });
  }

  /**
   * Runs the inboxes that are left, and commits the files of all. Where another commit changed the read set of an
   * inbox, only that one runs again.
   */
  async #attempt<Shared>(work: Work<Shared>, summary: KeyedChange, progress: Progress): Promise<Attempt> {
    const run = this.#run;
    const { info } = this;
    const { snapshot, todo, overwrites } = progress;
    const done = new Map(progress.done);
    for (const each of await runBucketStages(run, { info, snapshot }, { ...work, inboxes: todo, overwrites })) {
      done.set(each.destination, each);
    }
    const finished = [...done.values()];
    const inboxesOf = (some: readonly Finished[]): Inbox[] =>
      work.inboxes.filter((inbox) => some.some(({ destination }) => destination === inbox.destination));

    const unseen = deletesUnseenByStreams(finished);
    if (unseen.length > 0) {
      await run.remember('discard unseen files', () => this.#discard(unseen));
      return this.#attempt(work, summary, { snapshot, todo: inboxesOf(unseen), done, overwrites: true });
    }

    const outputs = finished.flatMap((each) => each.outputs);
    const counts = summary.counts(addCounts(...outputs.map((output) => output.counts)));
    const change = { ...summary, counts, stored: outputs.map(({ stored }) => stored) };
    const committed = await this.#target.commitUnlessStale<Stale<string[]>>(change, async (parent) => {
      if (summary.replaces || parent.snapshotId === this.#target.version.snapshot) return undefined;
      const parts = (await reachOf(parent, work))
        .filter((reach) => readSetOf(info.schema, reach) !== done.get(reach.inbox.destination)?.readSet)
        .map(({ inbox }) => inbox.destination);
      return parts.length > 0 ? { status: 'stale', parts } : undefined;
    });
    if (committed.status !== 'stale') return committed;

    const stale = finished.filter(({ destination }) => committed.parts.includes(destination));
    const resume = async (): Promise<Attempt> => {
      const newest = await run.remember('prepare a retry', async () => {
        await this.#discard(stale);
        return this.#newestSnapshot();
      });
      if (newest === undefined) return CONFLICTED;
      return this.#attempt(work, summary, { snapshot: newest, todo: inboxesOf(stale), done, overwrites });
    };
    return { status: 'conflicted', resume, wasted: run.job.repeatable ? this.#filesOf(stale) : [] };
  }

  /** Gives undefined where the table itself has changed, because it was altered, dropped or created again. */
  async #newestSnapshot(): Promise<number | undefined> {
    const table = await catalogOf(this.#run).find(this.info.name);
    const same = table?.info.incarnation === this.info.incarnation && table.info.schema.id === this.info.schema.id;
    return same ? table.snapshot?.id : undefined;
  }

  /** Another attempt of a repeatable job may be committing the files. */
  async #discard(wasted: readonly Finished[]): Promise<void> {
    if (!this.#run.job.repeatable) await this.#run.context.store.delete(this.#filesOf(wasted));
  }

  #filesOf(wasted: readonly Finished[]): string[] {
    const files = wasted.flatMap(({ outputs }) => outputs.map(({ stored }) => stored.files));
    const entries = files.flatMap(({ added }) => added);
    const indexes = files.flatMap(({ hashIndexes = [] }) => hashIndexes.map(({ location }) => location));
    return [...locationsOf(this.info, entries), ...indexes];
  }
}

/**
 * A stream that reads an OVERWRITE compares the removed files with the added ones, and drops the delete records of
 * both. So once any bucket has rewritten files, those that deleted by a delta must run again and rewrite theirs.
 */
function deletesUnseenByStreams(finished: readonly Finished[]): Finished[] {
  const rewrites = finished.some(({ outputs }) => outputs.some(({ stored }) => stored.files.removed?.length));
  return rewrites ? finished.filter(({ outputs }) => outputs.some(({ stored }) => stored.files.deletesByDelta)) : [];
}
