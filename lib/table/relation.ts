import type { SnapshotId } from 'lakemerge';
import type { Bounds } from '../columns/bounds.ts';
import { type Batch, strideOf } from '../columns/column.ts';
import { range, sum } from '../core/collections.ts';
import type { ErrorJson, RowPlace } from '../core/errors.ts';
import { unlessKind } from '../core/errors.ts';
import { typeName } from '../core/type-syntax.ts';
import { type DataType, type Field, isNested } from '../core/types.ts';
import { MiB } from '../core/units.ts';
import type { Expr, ScopeField } from '../expr/index.ts';
import type { ParquetReader } from '../files/parquet/reader.ts';
import type { Share } from '../files/parquet/selection.ts';
import type { Evidence, Sample } from '../files/text/evidence.ts';
import type { KnownField } from '../files/text/survey.ts';
import type { TaskContext } from '../job/task.ts';
import type { Store } from '../storage/store.ts';

/** Files are cut into splits of about this size, which tasks read side by side. */
export const SPLIT_BYTES = 16 * MiB;
const MIN_DIVIDED_BYTES = 8 * SPLIT_BYTES;
/** The bytes that a string or a nested value is taken to have, where only the number of rows is known. */
const VARIABLE_WIDTH = 24;
/** That guess is good enough for values of up to this size. */
export const LONG_VALUE_BYTES = 64;
const MIN_SAMPLED_ROWS = 20_000;

export type RelationField = ScopeField & {
  /** A hidden column, such as `_ROW_ID`, is there only for those who name it. */
  hidden?: boolean;
  /** What the values showed, where the type was inferred from text. */
  evidence?: Evidence[];
  /** The value that made a column of numbers or dates STRING, if one did. */
  stray?: Sample;
  /** For a column that is STRING because its values or its files are mixed, the type of the numbers or dates in it. */
  typeWithoutStrays?: DataType;
  /** The error for a job that reads the column. Its `type` then means nothing. */
  unreadable?: ErrorJson;
  /** A file of the source that lacks the column, and not just its values. */
  lackedBy?: string;
  /** A JSON file of the source, or its `rows`, in which only some rows have the key. */
  sparseIn?: string;
  /** Whether the path of some file stands in for the column, though the job does not name the column. */
  fromPath?: boolean;
  /** Set for a column of CSV, in which `""` may be how a writer that quotes every cell spells a missing value. */
  mayQuoteNull?: boolean;
  /** Whether the column is only assumed, and always NULL, since its side of a join is empty and names no columns. */
  isEmptyWithoutSchema?: boolean;
};

/** Whether a row of files or of `rows` has a column. An `ambiguous` one is a JSON key that may stand for NULL. */
export const Presence = { given: 0, absent: 1, ambiguous: 2, inPath: 3 } as const;

/** A source whose columns are known. It is valid within one run of an operation. */
export interface Relation {
  /** The source's name in messages. */
  label: string;
  fields: RelationField[];
  /** The tables that it reads as they are now. A job that changes one of them must still find it so at its commit. */
  reads: { incarnation: string; snapshot: SnapshotId | null }[];
  /** Whether the source is empty and names no columns, so that its fields are merely the known ones. */
  isEmptyWithoutSchema?: boolean;
  /** Only a source that is one table has metadata, which says more than a scan does. */
  metadata?: ScanMetadata;
  /** Whether its description rests on the heads of text files. It is true only if a whole scan then succeeds. */
  isSpeculative?: boolean;
  /** Whether `scan` takes `probed` columns. */
  probes?: boolean;
  /**
   * Plans a read of some columns of the rows for which a condition holds. For each `probed` column, a further TINYINT
   * column has each row's `Presence`. All go by position in `fields`.
   */
  scan(columns: number[], where?: Expr, probed?: number[], checks?: RowChecks): Promise<Scan>;
}

/** What a job will compute from the columns of a scan. A source with `badRows` sets aside the rows for which that fails. */
export interface RowChecks {
  always: Computed[];
  /** What may become of a row. It is bad if some of these can apply to it, and each that can apply fails. */
  actions: { condition?: Expr; values: Computed[] }[];
}

/** A computed column, with the name under which its errors are reported. */
export interface Computed {
  name: string;
  value: Expr;
}

/** The rows that a source leaves out as bad. They lie in the job's scratch space until they go to the folder `out`. */
export interface BadRows {
  out: string;
  count: number;
  files: string[];
}

/** What a join can learn about a scan of a table without reading its files. */
export interface ScanMetadata {
  /**
   * For each split, the bounds of the scan's first column in each of its files. A split or a file has none where the
   * metadata does not say. Call it inside `remember`.
   */
  fileBounds(scan: Scan): Promise<(Bounds | undefined)[][]>;
  /** How the scan's rows are hashed into buckets, or the reason why equal keys may not share one. */
  distribution(scan: Scan): Distribution | string;
}

export interface Distribution {
  buckets: number;
  /** Tables with one function put equal keys into buckets whose numbers have the same remainder. */
  bucketFunction: string;
  /** The columns of the bucket key. `scanned` has the positions at which the scan reads each. */
  key: (Field & { scanned: number[] })[];
  /** For each split of the scan, its bucket. */
  bucketOfSplit: number[];
  /** Text that is equal for two tables if they pad their CHAR keys alike. It is undefined where one table is mixed. */
  padding(): Promise<string | undefined>;
}

/** The columns that a source's text and JSON values take their types from, where the names bind. */
export type KnownFields = readonly KnownField[];

/** The names by which a job may read columns besides the known ones. It is undefined where it may read any. */
export type Mentions = readonly string[] | undefined;

/** What a job does with its source, as far as that decides the source's columns and their types. */
export interface SourceUse {
  mentions?: Mentions;
  /** The columns that identify or place a row. Inference keeps their values apart, and a path may give them. */
  keys?: readonly string[];
  /** For a side of a join, the keys of whatever uses the join. Inference keeps their values apart too. */
  outerKeys?: readonly string[];
  /** The columns that a join compares. They get the type of their values, and the join keeps them apart itself. */
  joinKeys?: readonly string[];
  /** Other columns that the job names, and that a path may therefore give. */
  named?: readonly string[];
  /** Whether a row may lack a column, and then keeps the stored value. */
  takesPartialRows?: boolean;
  /** Set for a side of a join whose result takes partial rows, though the join itself can only fill in NULL. */
  feedsPartialRows?: boolean;
  /** Set once values have not fitted their types, to the columns that were named in those errors. */
  misfits?: readonly string[];
  /** Allows a relation that `isSpeculative`. */
  speculates?: boolean;
}

export function allKeys({ keys = [], outerKeys = [] }: SourceUse): string[] {
  return [...new Set([...keys, ...outerKeys])];
}

/** A planned read, as plain JSON. */
export interface Scan<Reader extends { kind: string } = { kind: string }, Content = unknown> {
  fields: Field[];
  /** What is the same for all splits. */
  reader: Reader;
  /** The splits come in the order of the rows. */
  splits: Split<Content>[];
  /** Set where the scan wants so few rows that it needs no tasks, and may give all of `memory` to reading ahead. */
  isNarrow?: true;
  /** One for each source that has the option `badRows`. */
  badRows?: BadRows[];
}

/** The reader of a scan whose condition can be narrowed after planning. It skips row groups by that condition. */
export interface PruningReader {
  /** `files`, or the name of a table format. */
  kind: string;
  prunes: true;
  columns: number[];
  where?: Expr;
}

/** Rows that can be read on their own. */
export interface Split<Content = unknown> {
  /** An estimate of the memory that the rows take. */
  bytes: number;
  content: Content;
}

export interface SourceBatch extends Batch {
  /** Where a row came from, for a message. */
  origin?(row: number): RowPlace;
}

/** The tasks' side of one kind of source. */
export interface SourceKind<Reader, Content> {
  read(context: TaskContext, reader: Reader, content: Content): AsyncIterable<SourceBatch>;
  /** Smaller splits with the same rows in the same order, or the split alone. */
  divide?(reader: Reader, split: Split<Content>): Split<Content>[];
  /** For a `PruningReader`: the bounds of the scan's first column in the row groups of each file of a split. */
  footerBounds?(store: Store, reader: Reader, content: Content): Promise<(Bounds | undefined)[]>;
}

export function visibleColumns({ fields }: { fields: readonly RelationField[] }): number[] {
  return range(fields.length).filter((position) => !fields[position].hidden);
}

/** Some fields with only their names and types, since ids and flags belong to where a field came from. */
export function plainFields(fields: readonly Field[], positions: readonly number[]): Field[] {
  return positions.map((position) => ({ name: fields[position].name, type: fields[position].type }));
}

/** The memory that rows take. `storedBytes` corrects the guess where their values are large. */
export function estimateBytes(fields: readonly Field[], rows: number, storedBytes = 0): number {
  const width = (field: Field): number => (hasVariableWidth(field) ? VARIABLE_WIDTH : 4 * strideOf(field.type));
  return Math.ceil(Math.max(rows * Math.max(sum(fields, width), 1), storedBytes));
}

/**
 * Estimates the bytes that the long values of some fields take in each of a table's rows. Its manifests give only stored
 * sizes, which hide texts that repeat, so `sample` opens one of its files if it has enough rows for that to matter.
 */
export async function longValueBytes(
  fields: readonly Field[],
  rows: number,
  sample: () => Promise<Pick<ParquetReader, 'columns' | 'widths'>>,
): Promise<number> {
  const variable = fields.filter(hasVariableWidth).map(({ name }) => name);
  if (rows < MIN_SAMPLED_ROWS || variable.length === 0) return 0;
  // The job may never need this file, and reports its fault if it does.
  const file = await sample().catch(unlessKind('corrupt', 'unsupported'));
  if (!file) return 0;
  const widths = (await file.widths()).filter((_, position) => variable.includes(file.columns[position].name));
  return sum(widths, (width) => (width > LONG_VALUE_BYTES ? width : 0));
}

function hasVariableWidth({ type }: Field): boolean {
  return isNested(type) || type.kind === 'string' || type.kind === 'binary';
}

/** Halves the split of one row group if that is large, or else keeps it. Each half passes over the pages before it. */
export function divideRowGroup<Content extends { within?: Share }>(split: Split<Content>): Split<Content>[] {
  const { bytes, content } = split;
  if (bytes < MIN_DIVIDED_BYTES) return [split];
  const { index, count } = content.within ?? { index: 0, count: 1 };
  return [0, 1].map((half) => ({
    bytes: Math.ceil(bytes / 2),
    content: { ...content, within: { index: 2 * index + half, count: 2 * count } },
  }));
}

/** Whether a bucket function gives equal values of these two types the same hash. */
export function hashAlike(a: DataType, b: DataType): boolean {
  return a.kind === 'string' || a.kind === 'binary' ? a.kind === b.kind : typeName(a) === typeName(b);
}
