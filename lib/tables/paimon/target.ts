import { isDeepStrictEqual } from 'node:util';
import { sum } from '../../core/collections.ts';
import { digest } from '../../core/digest.ts';
import { literalExpr } from '../../expr/index.ts';
import type { JobRun } from '../../job/run.ts';
import type { IndexOfSnapshot } from '../../table/change-index.ts';
import { idempotencyKeyWithFiles, unspentTokens } from '../../table/file-tokens.ts';
import { checkEmptyOverwrite, checkHasPartitions } from '../../table/overwrite.ts';
import type { RelationField } from '../../table/relation.ts';
import { type Outcome, outcomeOf } from '../../table/result.ts';
import { type Attempt, CONFLICTED, type Committed } from '../../table/retry.ts';
import { checkRowCounts } from '../../table/row-count-check.ts';
import type { Access, Change, Target, TargetSplits } from '../../table/target.ts';
import { type BucketCounts, findBucketCounts, withBucketCounts } from './buckets/counts.ts';
import { bucketModeOf } from './buckets/mode.ts';
import type { PlannedTable, SnapshotChange } from './commit/commit.ts';
import { commitToTable, type Stale, spentOnTable, type TableCommitted } from './commit/job-commit.ts';
import { checkWritable, refusal } from './features.ts';
import { checkView } from './iceberg-view/option.ts';
import { catalogOf } from './job-catalog.ts';
import { EMPTY_ROW } from './metadata/binary-row.ts';
import { changeIndexFolder, changeIndexOf } from './metadata/change-index.ts';
import { hasDataEvolution, hasDeletionVectors, layoutOf } from './metadata/layout.ts';
import type { ManifestEntry } from './metadata/manifest.ts';
import { rolledBackSince } from './metadata/provenance.ts';
import type { TableSchema } from './metadata/schema.ts';
import { KeyedTable } from './primary-key/keyed-table.ts';
import { hasPendingFiles, liftsAtCommit } from './primary-key/levels.ts';
import { type CharKeys, spelledFields } from './primary-key/spellings.ts';
import { countRows, countRowsIn } from './read/row-count.ts';
import { byPlace, planScan, type SnapshotScan, splitVersion } from './read/scan.ts';
import { relationFields, scanTable, type TableVersion, versionOf } from './source.ts';
import type { Table } from './table.ts';
import { defaultsOf } from './write/defaults.ts';
import { placeKey } from './write/partition-bucket.ts';
import { liveVectors } from './write/vectors.ts';
import type { TableFiles, TablePlan } from './write/writer.ts';

/** What a job brings to a table, besides rows. */
export interface TargetSetup {
  /** The table as the job found it is undefined where the job creates it. */
  found?: TableVersion;
  /** A new schema is published with the commit. */
  newSchema?: TableSchema;
  /** A job that creates the table with rows sets this to what `Catalog.lastDrop` gave. */
  lastDrop?: string | null;
  chars?: CharKeys;
  /** A job sets this where some partitions may have another number of buckets than the table. */
  bucketCounts?: BucketCounts;
  spentTokens?: readonly string[];
}

/** A Paimon table that a job changes. */
export class TableTarget implements Target {
  readonly label: string;
  readonly fields: RelationField[];
  readonly partitioningColumns: number[];
  readonly defaults: Target['defaults'];
  readonly soleDestination: string | undefined;
  readonly whyNoDelete: string | undefined;
  readonly keyed: KeyedTable | undefined;
  readonly indexFolder: string;
  readonly plan: TablePlan;
  /** The snapshot that the job read, under the schema that it writes. */
  readonly version: TableVersion;
  readonly #run: JobRun;
  readonly #planned: PlannedTable;
  readonly #spentTokens: readonly string[];
  readonly #spellings: CharKeys['spellings'];
  #readSet: { access: Access; digest: string } | undefined;

  constructor(run: JobRun, name: string, setup: TargetSetup) {
    const {
      found,
      newSchema,
      lastDrop,
      bucketCounts,
      chars = { spellings: undefined, on: [] },
      spentTokens = [],
    } = setup;
    const info = found
      ? { ...found.info, schema: newSchema ?? found.info.schema }
      : catalogOf(run).draft(name, newSchema as TableSchema).info;
    const { schema } = info;
    checkWritable(name, schema);
    if (newSchema) checkView(name, schema);
    this.#spentTokens = spentTokens;
    const { partition, key, bucketKey, buckets } = layoutOf(schema);
    checkHasPartitions(run.job.spec, name, partition);
    const { spec } = run.job;
    if (spec.op === 'write' && spec.mode === 'overwrite-partitions' && bucketModeOf(schema) === 'cross-partition') {
      throw refusal('overwrite partitions of', name, 'a primary key that lacks a partition column');
    }
    this.label = name;
    this.fields = spelledFields(run, schema, relationFields(schema), chars);
    this.defaults = defaultsOf(schema).map((value, i) =>
      value === null ? undefined : literalExpr(value, this.fields[i].type),
    );
    this.#spellings = chars.spellings;
    const hasBuckets = buckets > 1 || Object.keys(bucketCounts ?? {}).length > 0;
    this.partitioningColumns = [...new Set([...partition, ...key, ...(hasBuckets ? bucketKey : [])])];
    this.soleDestination =
      this.partitioningColumns.length === 0 ? placeKey({ partition: EMPTY_ROW, bucket: 0 }) : undefined;
    this.whyNoDelete =
      hasDataEvolution(schema) && !hasDeletionVectors(schema)
        ? `${name} is a data-evolution table without the option deletion-vectors.enabled=true`
        : undefined;
    this.indexFolder = changeIndexFolder(info.location);
    this.plan = { format: 'paimon', info, bucketCounts };
    this.version = { info, snapshot: found?.snapshot ?? null };
    this.#run = run;
    this.#planned = { ...info, newSchema: newSchema !== undefined, lastDrop };
    this.keyed = key.length > 0 ? new KeyedTable(run, this) : undefined;
  }

  countRows(): Promise<number | null> {
    return this.#run.remember('count the rows', async () => countRows(await this.#open(this.version.snapshot)));
  }

  async planSplits(access: Access): Promise<TargetSplits> {
    const { reader, splits } = await scanTable(this.#run, this.version, accessed(access), access.where);
    const contents = splits.map((split) => split.content);
    this.#readSet = { access, digest: this.#digestOf({ schemas: reader.schemas, splits: contents }, access) };
    return { reader, splits };
  }

  commit(change: Change): Promise<Attempt> {
    return this.commitUnlessStale<never>(change, async () => undefined);
  }

  /** Commits as `commit` does, unless `findStale` reports work that no longer fits the newest snapshot. */
  async commitUnlessStale<Partly extends Stale<unknown>>(
    change: Change,
    findStale: (parent: Table) => Promise<Partly | undefined>,
  ): Promise<Attempt | Partly> {
    const run = this.#run;
    checkRowCounts(this.label, change);
    const ended = await commitToTable<Partly>(run, {
      planned: this.#planned,
      idempotencyKey: change.isFollowUp ? undefined : idempotencyKeyWithFiles(run, this.#spentTokens),
      dryRunParent: () => this.#open(this.version.snapshot),
      rebase: async (parent) => {
        if (run.job.mode !== 'run') return this.#rebase(parent, change);
        const conflict = (await this.#stillHolds(parent, change)) ? await findStale(parent) : CONFLICTED;
        return conflict ? { conflict } : this.#rebase(parent, change);
      },
    });
    return ended.status === 'committed' ? withCompaction(run, ended) : ended;
  }

  #open(snapshot: number | null): Promise<Table> {
    return catalogOf(this.#run).at(this.version.info, snapshot);
  }

  #changeIndexOf({ info, snapshot }: Table): Promise<IndexOfSnapshot> {
    return changeIndexOf(this.#run.context.store, info.location, snapshot);
  }

  /** The index that a change moves the table to, if it does. An overwrite leaves none of the rows that an index knows. */
  async #nextIndex(parent: Table, { changeIndex, replaces }: Change): Promise<string | null | undefined> {
    if (replaces === 'all') return (await this.#changeIndexOf(parent)) === null ? undefined : null;
    return changeIndex?.after === changeIndex?.before ? undefined : changeIndex?.after;
  }

  /** Whether the job would read the same from this snapshot as it did from its own. */
  async #stillHolds(parent: Table, { reads, changeIndex }: Change): Promise<boolean> {
    const { info, snapshot } = versionOf(parent);
    if (reads.some((read) => read.incarnation === info.incarnation && read.snapshot !== snapshot)) return false;
    if (changeIndex && changeIndex.before !== (await this.#changeIndexOf(parent))) return false;
    const tokens = unspentTokens(this.#run.job, this.#spentTokens);
    if ((await spentOnTable(this.#run.environment, info, tokens)).length > 0) return false;
    if (rolledBackSince(parent.snapshot, this.version.snapshot)) return false;
    // The job has not seen the rows of files that vectors keep hidden in level 0.
    if (hasDeletionVectors(info.schema) && (await hasPendingFiles(parent))) return false;
    if (snapshot === this.version.snapshot) return true;
    const { bucketCounts } = this.plan;
    if (bucketCounts && !isDeepStrictEqual(await findBucketCounts(parent), bucketCounts)) return false;
    if (!this.#readSet) return true;
    const { access, digest: seen } = this.#readSet;
    return this.#digestOf(await planScan(await this.#open(snapshot), access.where), access) === seen;
  }

  #digestOf({ schemas, splits }: Pick<SnapshotScan, 'schemas' | 'splits'>, access: Access): string {
    const versions = splits.map((split) => splitVersion(this.version.info.schema, schemas, split, accessed(access)));
    return digest(versions.sort().join('\n'));
  }

  async #rebase(parent: Table, change: Change): Promise<SnapshotChange<Outcome>> {
    const { stored, counts, replaces } = change;
    const files = stored.map((each) => each.files as TableFiles);
    const written = files.flatMap((each) => each.added);
    const added = withBucketCounts(written, this.plan.bucketCounts ?? {});
    const before = await countRows(parent);
    checkEmptyOverwrite(this.#run.job.spec, this.label, change, before);
    const rewritten = new Set(files.flatMap((each) => each.removed ?? []));
    const live = replaces || rewritten.size > 0 ? await parent.liveFiles() : [];
    const removed =
      replaces === 'partitions'
        ? this.#inPartitionsOf(added, live)
        : live.filter(({ file }) => replaces || rewritten.has(file.name));
    const kept = replaces ? await countKept(parent, live, removed) : before;
    const known = kept !== null && stored.every(({ rowDelta }) => rowDelta !== null);
    const after = known ? kept + sum(stored, ({ rowDelta }) => rowDelta ?? 0) : null;
    const deleted = replaces && before !== null && kept !== null ? before - kept : counts.deleted;
    return {
      added,
      removed,
      vectors: files.flatMap((each) => each.vectors ?? []),
      hashIndexes: files.flatMap((each) => each.hashIndexes ?? []),
      replaces,
      rowCount: after,
      changeIndex: await this.#nextIndex(parent, change),
      provenance: {
        operation: this.#run.job.spec.op,
        inserted: counts.inserted,
        updated: counts.updated,
        deleted,
        // The files of a commit that got in between have not been examined.
        spellings: parent.snapshotId === this.version.snapshot ? this.#spellings : undefined,
      },
      result: (snapshot) =>
        outcomeOf({ snapshot, ...counts, deleted, targetCountBefore: before, targetCountAfter: after }),
    };
  }

  #inPartitionsOf(added: readonly ManifestEntry[], live: readonly ManifestEntry[]): ManifestEntry[] {
    const partitions = new Set(added.map((entry) => entry.partition));
    const places = [...byPlace(this.version.info.schema, live).values()];
    return places.flatMap(({ partition, entries }) => (partitions.has(partition) ? entries : []));
  }
}

/** Puts the automatic compaction before the other work that follows a commit, so that the view shows its files. */
function withCompaction(run: JobRun, { table, ...committed }: TableCommitted): Committed {
  if (!table) return committed;
  const afterCommit = async (): Promise<void> => {
    await run.tolerate('the automatic compaction', async () => {
      const { name, schema } = table.info;
      if (liftsAtCommit(schema)) await (await import('./maintenance/compact/pending.ts')).liftPending(run, name);
      await (await import('./maintenance/compact/carry-out.ts')).compactIfDue(run, table);
    });
    await committed.afterCommit?.();
  };
  return { ...committed, afterCommit };
}

function accessed({ scanned, fetched, touched }: Access): number[] {
  return [...new Set([...scanned, ...fetched, ...touched])];
}

async function countKept(
  parent: Table,
  live: readonly ManifestEntry[],
  removed: readonly ManifestEntry[],
): Promise<number | null> {
  const gone = new Set(removed);
  const kept = live.filter((entry) => !gone.has(entry));
  return countRowsIn(parent.info.schema, kept, await liveVectors(parent));
}
