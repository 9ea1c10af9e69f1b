import { type Expr, literalExpr } from '../../expr/index.ts';
import type { JobRun } from '../../job/run.ts';
import { idempotencyKeyWithFiles } from '../../table/file-tokens.ts';
import { checkHasPartitions } from '../../table/overwrite.ts';
import type { RelationField } from '../../table/relation.ts';
import { type Attempt, CONFLICTED } from '../../table/retry.ts';
import { checkRowCounts } from '../../table/row-count-check.ts';
import type { Access, Change, Target, TargetSplits } from '../../table/target.ts';
import { changeIndexOf, newIndexFolder } from './commit/change-index.ts';
import {
  type CommitEnd,
  commitSnapshot,
  type PlannedCommit,
  resumeAt,
  TABLE_CHANGED,
  withSchema,
} from './commit/commit.ts';
import { propose } from './commit/propose.ts';
import { relocate } from './commit/relocate.ts';
import { type ReadSet, validate } from './commit/validate.ts';
import { isCompactionDue } from './maintenance/automatic.ts';
import type { IcebergVersion } from './read/manifests.ts';
import { countLiveRows } from './read/row-count.ts';
import { incarnationOf, planVersion, relationFieldsOf, scanOf, versionAt } from './source.ts';
import {
  currentSchema,
  currentSnapshot,
  defaultSpec,
  type IcebergSchema,
  type SnapshotId,
  type TableMetadata,
} from './spec/metadata.ts';
import { defaultOf, fieldOf, findField } from './spec/schema.ts';
import type { FileChanges } from './write/edit.ts';
import { checkCanWrite, writePlanOf } from './write/plan.ts';
import { destinationOf } from './write/route.ts';
import { weighedByChange } from './write/weigh.ts';
import type { IcebergPlan } from './write/writer.ts';

/** What a job brings to a table, besides rows. */
export interface IcebergSetup {
  /** As the job found it, or as the catalog staged it. */
  found: IcebergVersion;
  isNew: boolean;
  newSchema?: IcebergSchema;
  spentTokens: readonly string[];
}

/** Other writers have compacted files that the job read, up to this version. */
interface Compacted {
  version: IcebergVersion;
  compactions: SnapshotId[];
}

type Conflict = Compacted | typeof TABLE_CHANGED.conflict;

interface Committing {
  ended: CommitEnd<Conflict>;
  /** Whether the job goes on to compact the table. */
  compacts?: boolean;
}

/** An Iceberg table that a job changes. */
export class IcebergTarget implements Target {
  readonly label: string;
  readonly fields: RelationField[];
  readonly partitioningColumns: number[];
  readonly soleDestination: string | undefined;
  readonly defaults: (Expr | undefined)[];
  readonly carriesRowIds: boolean;
  readonly indexFolder: string;
  readonly plan: IcebergPlan;
  readonly #run: JobRun;
  /** The snapshot that the job read, under the schema that it writes. */
  readonly #version: IcebergVersion;
  readonly #planned: PlannedCommit;
  #readSet: ReadSet | undefined;

  constructor(run: JobRun, { found, isNew, newSchema, spentTokens }: IcebergSetup) {
    const { name } = found;
    const { spec } = run.job;
    const metadata = withSchema(found.metadata, newSchema);
    checkCanWrite(name, metadata);
    const plan = writePlanOf(metadata, spec.op);
    const edits = spec.op !== 'write';
    this.label = name;
    this.fields = relationFieldsOf(metadata);
    this.defaults = currentSchema(metadata).fields.map((column) => {
      const value = defaultOf(column, 'write-default');
      return value === null ? undefined : literalExpr(value, fieldOf(column).type);
    });
    // An edit leaves rows in the spec of their file, so a change to the columns of any spec moves them.
    this.partitioningColumns = sourceColumns(metadata, edits ? metadata['partition-specs'] : [defaultSpec(metadata)]);
    checkHasPartitions(spec, name, this.partitioningColumns);
    this.soleDestination =
      this.partitioningColumns.length === 0 ? destinationOf(plan.partitionFields.map(() => null)) : undefined;
    this.carriesRowIds = edits && metadata['format-version'] >= 3 && this.partitioningColumns.length > 0;
    this.indexFolder = newIndexFolder(run, this.label, metadata);
    this.plan = { ...plan, carriesRowIds: this.carriesRowIds };
    this.#run = run;
    this.#version = { ...found, metadata };
    const idempotencyKey = idempotencyKeyWithFiles(run, spentTokens);
    this.#planned = { name, metadata: found.metadata, isNew, newSchema, idempotencyKey };
  }

  countRows(): Promise<number | null> {
    return this.#run.remember('count the Iceberg rows', () => countLiveRows(this.#run.context.store, this.#version));
  }

  async planSplits(access: Access): Promise<TargetSplits> {
    const { scanned, fetched, touched, where } = access;
    const version = this.#version;
    const plan = await planVersion(this.#run, version, where);
    this.#readSet = { version, where, plan };
    const { reader, splits } = scanOf(
      this.#run,
      version,
      plan,
      [...new Set([...scanned, ...fetched, ...touched])],
      where,
    );
    return {
      reader,
      splits: this.plan.deletes === 'copy-on-write' ? splits : weighedByChange(this.fields, access, splits),
    };
  }

  commit(change: Change): Promise<Attempt> {
    checkRowCounts(this.label, change);
    const stored = change.stored.map(({ files }) => files as FileChanges);
    const files = { added: stored.flatMap(({ added }) => added), edits: stored.flatMap(({ edits }) => edits) };
    return this.#commit(change, files, this.#readSet);
  }

  async #commit(change: Change, files: FileChanges, readSet: ReadSet | undefined): Promise<Attempt> {
    const run = this.#run;
    const { ended, compacts } = await run.remember('commit to the Iceberg table', async (): Promise<Committing> => {
      if (run.job.mode !== 'run') {
        return { ended: { result: (await propose(run, this.#version, change, files, readSet?.where)).result } };
      }
      let compacts = false;
      const planned = change.isFollowUp ? { ...this.#planned, idempotencyKey: undefined } : this.#planned;
      const ended = await commitSnapshot<Conflict>(run, planned, async (head) => {
        const { changeIndex } = change;
        if (changeIndex && changeIndex.before !== (await changeIndexOf(run.context.store, this.label, head)))
          return TABLE_CHANGED;
        compacts = files.added.length > 0 && isCompactionDue(head);
        const parent = versionAt(this.label, withSchema(head, this.#planned.newSchema), currentSnapshot(head));
        const compactions = readSet ? await validate(run.context.store, readSet, head) : [];
        if (!compactions || !isAsRead(change, parent)) return TABLE_CHANGED;
        if (compactions.length > 0 && files.edits.length > 0) return { conflict: { version: parent, compactions } };
        return propose(run, parent, change, files, readSet?.where);
      });
      return { ended, compacts };
    });
    const afterCommit = compacts ? () => compactAfterCommit(run, this.label) : undefined;
    if ('result' in ended) return { status: 'committed', ...ended, afterCommit };
    const { conflict } = ended;
    if (conflict === TABLE_CHANGED.conflict || !readSet) return CONFLICTED;
    return resumeAt(run, conflict.version, () => this.#followCompactions(change, files, readSet, conflict));
  }

  async #followCompactions(
    change: Change,
    files: FileChanges,
    before: ReadSet,
    { version, compactions }: Compacted,
  ): Promise<Attempt> {
    // Copy-on-write also took rows out of their files for which the job's condition does not hold.
    const where = this.plan.deletes === 'copy-on-write' ? undefined : before.where;
    const after = { version, where, plan: await planVersion(this.#run, version, where) };
    const relocated = await relocate(this.#run, this.plan, files, { before, after, compactions });
    return relocated ? this.#commit(change, relocated, after) : CONFLICTED;
  }
}

function compactAfterCommit(run: JobRun, name: string): Promise<void> {
  return run.tolerate('the automatic compaction', async () => {
    await (await import('./maintenance/carry-out.ts')).compactOwnFiles(run, name);
  });
}

/** The columns that the fields of some specs derive their values from. */
function sourceColumns(metadata: TableMetadata, specs: TableMetadata['partition-specs']): number[] {
  const fields = specs.flatMap((spec) => spec.fields).filter(({ transform }) => transform !== 'void');
  return [...new Set(fields.flatMap((field) => findField(currentSchema(metadata), field['source-id'])?.path[0] ?? []))];
}

/** Whether the table is still at the snapshot from which the job's source read it, if that read it. */
function isAsRead({ reads }: Change, { metadata, snapshot }: IcebergVersion): boolean {
  const id = snapshot?.['snapshot-id'] ?? null;
  return reads.every((read) => read.incarnation !== incarnationOf(metadata) || read.snapshot === id);
}
