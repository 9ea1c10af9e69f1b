import type { Batch } from '../columns/column.ts';
import { range } from '../core/collections.ts';
import type { DataType, Field } from '../core/types.ts';
import type { Expr } from '../expr/index.ts';
import type { Route } from '../job/shuffle/scatter.ts';
import type { TaskContext } from '../job/task.ts';
import type { IndexChange, IndexOfSnapshot } from './change-index.ts';
import type { KeyedKind, KeyedWriter, UpsertRules } from './keyed.ts';
import type { LazyRows } from './lazy-rows.ts';
import { type Relation, type RelationField, type Split, visibleColumns } from './relation.ts';
import type { JobCounts, Outcome } from './result.ts';
import type { Attempt } from './retry.ts';

/** A target as a job finds it, before the source has a say in its columns. */
export interface FoundTarget {
  /** The target's name in messages. */
  label: string;
  /** Tells a table from all others that have had its name. */
  incarnation?: string;
  /** The columns, with the hidden ones last. This is undefined where the target does not exist. */
  fields: RelationField[] | undefined;
  /** The columns that an overwrite replaces. They still give their types to the source's text. */
  replaced?: Field[];
  /** The type that a column gets for one that a spec declares, where the format has fewer types than we do. */
  storedType?(declared: Field): DataType;
  primaryKey: string[];
  upsertRules?: UpsertRules;
  /** The result of an earlier job with this job's token. */
  replay?: Outcome;
  /** What a job that repeats an earlier one still does, in case that one died after its commit. */
  afterReplay?(): Promise<void>;
  /** Those of the job's `fileTokens` that the target has already. */
  spentTokens: readonly string[];
  /** The target with more columns, or a new one with just those and keyed as given. Nothing changes until the commit. */
  shape(added: NewColumn[], primaryKey: string[], changed?: ChangedColumn[]): Promise<Target>;
  /** Whether a scalar type within a column may change to a wider one. With equal types: whether it may change at all. */
  canWiden?(column: string, from: DataType, to: DataType): boolean;
  /** The columns that were added as `provisional`, and have not been changed since. */
  provisional?: string[];
  /** Finds the table's `ChangeIndex`. Call it inside `remember`. A folder cannot have one. */
  findChangeIndex?(): Promise<IndexOfSnapshot>;
}

/** A `provisional` column is STRING only because its source had no value in it. */
export type NewColumn = Field & { provisional?: boolean };

/** The comment by which a table remembers that a column is provisional. It is stored, so it never changes. */
export const PROVISIONAL_COMMENT = 'lakemerge.provisional.v1: STRING until a value shows its type';

/**
 * A column's next type, in which scalars are wider and the ROW fields that have no id are new. A column that `isEmpty`
 * holds only NULL, and may take any type.
 */
export type ChangedColumn = Field & { isEmpty?: boolean };

/** The planner's side of a table or folder that a job changes. Columns are positions in `fields`. */
export interface Target {
  label: string;
  fields: RelationField[];
  /** The columns that decide where a row is stored. A change to one of them moves the row. */
  partitioningColumns: number[];
  /** Where all rows go, if there are no partitioning columns. */
  soleDestination?: string;
  /** For each column, the value that a new row gets where it leaves the column out, unless that is NULL. */
  defaults?: (Expr | undefined)[];
  /** Whether the first hidden column is a row id, which goes along with a row that moves. A new row has NULL there. */
  carriesRowIds?: boolean;
  /** Why no row can be deleted or moved, if that is so. */
  whyNoDelete?: string;
  /** Only a primary-key table has this. It takes all of its changes as records sorted by key. */
  keyed?: KeyedWriter;
  /** Where the files of a table's first `ChangeIndex` go. */
  indexFolder?: string;
  plan: TargetPlan;
  countRows(): Promise<number | null>;
  /** Plans an edit. What this finds is the job's read set: the commit requires that it would find the same again. */
  planSplits(access: Access): Promise<TargetSplits>;
  commit(change: Change): Promise<Attempt>;
}

/** The columns of a row that a merge sends to the writer of its partition. */
export function sentColumns(target: Pick<Target, 'fields' | 'carriesRowIds'>): number[] {
  return range(visibleColumns(target).length + Number(target.carriesRowIds ?? false));
}

/** What tasks know of a target, as plain JSON. */
export interface TargetPlan {
  /** The name of the target's format. */
  format: string;
}

/** What an edit does with the target's columns. */
export interface Access {
  /** These columns are read for every row. */
  scanned: number[];
  /** These columns are read for some rows. */
  fetched: number[];
  /** These columns are changed in place. */
  touched: number[];
  /** Rows for which this does not hold are of no interest, and may be passed over. */
  where?: Expr;
  /** Whether `where` may be evaluated for any row, and not just held against statistics. */
  filters?: boolean;
  /** The most rows to decide on at once, where the source's rows are wide. */
  maxRows?: number;
  /** About how many rows will change, where that is known. It only sizes tasks. */
  expectedChanges?: number;
}

/** The splits of a target that can be edited on their own, such as files. */
export interface TargetSplits<Reader = unknown, Content = unknown> {
  reader: Reader;
  splits: Split<Content>[];
}

/** What becomes of some rows. Positions ascend. */
export interface Edit {
  deleted: Int32Array;
  updated: Int32Array;
  /** The touched columns of the updated rows. */
  values: Batch;
}

/** Decides on the live rows of a split, batch by batch. The same split and access always give the same batches. */
export type Decide = (batch: LazyRows) => Promise<Edit | undefined>;

/** Files that a task has written. */
export interface Stored<Files = unknown> {
  files: Files;
  /** How many rows the target gains, counted from the files. It is null for a write that looked no key up. */
  rowDelta: number | null;
}

export interface Change {
  stored: Stored[];
  counts: JobCounts;
  reads: Relation['reads'];
  /** An overwrite also removes all other rows, or all others in the partitions that get files. */
  replaces?: 'all' | 'partitions';
  /** The commit requires the one index and leaves the other, in a snapshot of its own even if no row changes. */
  changeIndex?: IndexChange;
  /** The job has made its own commit already, so this one does not record its token. */
  isFollowUp?: boolean;
}

/** Says where rows belong. `at` gives the position of each partitioning column, where the rows are not whole ones. */
export type Router = (rows: Batch, at?: (column: number) => number) => Route[];

/** The tasks' side of one kind of target. */
export interface TargetKind<Plan, Reader, Content> {
  /** It is asynchronous, so that a format can first read what it routes by, such as an index of keys. */
  router(context: TaskContext, plan: Plan): Promise<Router>;
  /** Only a format whose targets can be `keyed` has this. */
  keyed?: KeyedKind<Plan>;
  insert(context: TaskContext, plan: Plan, destination: string, rows: AsyncIterable<Batch>): Promise<Stored>;
  /** Edits one split. It writes nothing, and returns undefined, unless `decide` asks for an edit. */
  edit(
    context: TaskContext,
    plan: Plan,
    split: { reader: Reader; content: Content; access: Access },
    decide: Decide,
  ): Promise<Stored | undefined>;
}
