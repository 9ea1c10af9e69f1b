// These are the types of `lakemerge`, as they ship. types/check.ts holds the implementation to them.
import type { RecordBatch, Table, Vector } from 'apache-arrow';

// Lakes, tables and datasets

/**
 * Opens a warehouse, which is a folder or `s3://bucket/prefix`. Its first table creates it. With the option `stack`
 * the warehouse may be `undefined`, since a stack knows its own.
 */
export function openLake(warehouse: string | undefined, options?: LakeOptions): Promise<Lake>;

export interface LakeOptions {
  /** How many tasks run at once on this machine. The default is the number of cores. */
  workers?: number;
  /** The DynamoDB table that orders the commits of a warehouse at `s3://`. Only the first write needs it. */
  ledger?: string;
  /** The path of a module whose exports assignments may call. */
  functions?: string;
  /** Iceberg catalogs by name, whose tables are then `NAME.namespace.table`. */
  catalogs?: Record<string, string | CatalogOptions>;
  /** The name of a deployed stack, which then runs every job, in its own warehouse. */
  stack?: string;
}

/** An Iceberg catalog. All but its location and its warehouse are for a REST catalog. */
export interface CatalogOptions {
  /** A folder on disk or at `s3://`, `glue`, the ARN of an S3 table bucket, or the URL of a REST catalog. */
  location: string;
  /** What a REST catalog calls the warehouse. For Glue, the folder for new tables whose database has none. */
  warehouse?: string;
  /** A bearer token. */
  token?: string;
  /** OAuth2 client credentials, as `ID:SECRET`. */
  credential?: string;
  /** Where they are exchanged for a token. The default is the catalog's own `v1/oauth/tokens`. */
  oauth2ServerUri?: string;
  /** The OAuth2 scope. The default is `catalog`. */
  scope?: string;
  /** Signs requests with SigV4 for this service. The URLs of Glue and S3 Tables imply it, and their region. */
  signingName?: string;
  signingRegion?: string;
}

/** A warehouse, and the means to run jobs on it. A lake holds nothing that must be closed. */
export interface Lake {
  /** `name` is `database.table`, or `catalog.namespace.table` for an Iceberg table. */
  table(name: string): LakeTable;
  /** `path` is a folder of Parquet files, on disk or at `s3://`. The folder is no part of the warehouse. */
  folder(path: string, options?: FolderOptions): LakeFolder;
  /** Lists the tables of the warehouse and of the catalogs that you attached, or else of one catalog. */
  tables(options?: { catalog?: string }): Promise<TableSummary[]>;
  /** Makes a dataset of any source, and reads nothing yet. */
  read(source: Source): Dataset;
  /** Runs a job spec. */
  run(spec: JobSpec, options?: RunOptions): Promise<JobResult>;
  /** Runs one statement. A query gives a dataset, which `sql<Dataset>(…)` tells TypeScript. */
  sql<Result extends JobResult | Dataset = JobResult>(statement: string, options?: SqlOptions): Promise<Result>;
  /** Plans a job, and changes nothing. */
  explain(spec: JobSpec, options?: RunHooks): Promise<Explanation>;
  /** Starts a job on the stack. The call resolves once local input is uploaded, and does not wait for the job. */
  submit(spec: JobSpec, options?: Omit<RunOptions, 'onProgress'>): Promise<SubmittedJob>;
  /** Finds a job on the stack, whoever started it. */
  job(id: string): SubmittedJob;
  /** Lists the stack's jobs, newest first. The default limit is 20. */
  jobs(options?: JobFilter & { limit?: number }): Promise<JobSummary[]>;
}

/** Tables and folders share the verbs that change rows. Each verb is one job, which applies in full or not at all. */
export interface LakeTarget {
  /** Inserts the source's rows, and creates a missing target. */
  write(source: Source, options?: WriteOptions): Promise<JobResult>;
  /** Updates the rows whose key the source has, and inserts the rest. It creates a missing target. */
  upsert(source: Source, options?: UpsertOptions): Promise<JobResult>;
  /** Applies a strategy, or clauses as in SQL's MERGE. */
  merge(source: Source, options: MergeOptions): Promise<JobResult>;
  /** Sets columns in the rows for which `where` holds, or else in every row. */
  update(set: Assignments, options?: Options<Filter>): Promise<JobResult>;
  /** Deletes the rows for which `where` holds. With `{}` it deletes every row. */
  delete(options: Options<Filter>): Promise<JobResult>;
}

/** A table, which need not exist yet. */
export interface LakeTable extends LakeTarget {
  readonly name: string;
  read(options?: TableSelection): Dataset;
  create(options: Options<CreateFields<Source>>): Promise<JobResult>;
  /** Applies change events, in whatever order they come. It creates a missing table. */
  apply(source: Source, options: ApplyOptions): Promise<JobResult>;
  /** Changes columns or options, and rewrites no data. */
  alter(options: Options<AlterFields>): Promise<JobResult>;
  /** Joins small files, sorted runs and column files. */
  compact(options?: Options<CompactFields>): Promise<JobResult>;
  /** Deletes old snapshots, and the files that nothing needs. */
  expire(options?: Options<ExpireFields>): Promise<JobResult>;
  /** Brings back the rows of an earlier snapshot, as a new one. */
  rollback(options: Options<TimeTravel>): Promise<JobResult>;
  /** Names a snapshot, by default the newest. It can then be read and rolled back to, whatever expires. */
  tag(name: string, options?: Options<TagFields>): Promise<JobResult>;
  /** Deletes a tag. A later `expire` deletes the files that only the tag kept. */
  untag(name: string, options?: Options<{ ifExists?: boolean }>): Promise<JobResult>;
  /** Lists the table's tags in the order of their names. */
  tags(options?: Options): Promise<TagEntry[]>;
  /** Restores the table's missing snapshots and schemas from the ledger. */
  repair(options?: Options): Promise<JobResult>;
  /** Deletes a Paimon table with all of its files. Of an Iceberg table it removes the catalog's entry. */
  drop(options?: Options<DropFields>): Promise<JobResult>;
  describe(options?: Options<TimeTravel>): Promise<Description>;
  /** Lists the table's snapshots, newest first. */
  history(options?: Options<{ limit?: number }>): Promise<HistoryEntry[]>;
}

/** A folder of Parquet files, which need not exist yet. */
export interface LakeFolder extends LakeTarget {
  readonly path: string;
  read(options?: Selection): Dataset;
  /** Joins the small files of each partition. */
  compact(options?: Options<Pick<CompactFields, 'full'>>): Promise<JobResult>;
}

/** Rows that have not been read yet. Each use reads them anew, as they are then. */
export interface Dataset extends AsyncIterable<RecordBatch> {
  /** Keeps these columns, in this order. */
  select(...columns: Names[]): Dataset;
  /** Keeps the rows for which a SQL condition holds. */
  where(condition: string): Dataset;
  /** Keeps at most this many rows. */
  limit(count: number): Dataset;
  /** `columns` and `where` apply to the result of the join. */
  join(right: Source, options: JoinOptions & Selection): Dataset;
  [Symbol.asyncIterator](): AsyncGenerator<RecordBatch>;
  /** Streams the rows as plain objects, and reads no further than the consumer has come. */
  rows<Shape = Row>(options?: ReadOptions): AsyncGenerator<Shape>;
  /** Reads all rows into memory, as plain objects. */
  toArray<Shape = Row>(options?: ReadOptions): Promise<Shape[]>;
  /** Counts the rows. */
  count(options?: ReadOptions): Promise<number>;
  /** Gives the names and types of the columns. */
  schema(options?: ReadOptions): Promise<ColumnSchema[]>;
  /** Streams the rows as Arrow data, and reads no further than the consumer has come. */
  batches(options?: ReadOptions): AsyncGenerator<RecordBatch>;
  /** Reads all rows into memory, as Arrow data. */
  toTable(options?: ReadOptions): Promise<Table>;
  /** Writes the rows as Parquet files into an empty folder, with all workers. */
  writeParquet(out: string, options?: Options): Promise<JobResult>;
  /** Plans the read, and reads no rows. */
  explain(options?: ExecutionFields & RunHooks): Promise<Explanation>;
}

/**
 * A row of plain values, which `write`, `upsert` and `merge` take back unchanged. A BIGINT is a `bigint`, a DECIMAL is
 * text such as `'12.50'`, a date or a time is ISO text, BYTES are a `Uint8Array`, and a ROW or a MAP is an object.
 */
export type Row = Record<string, unknown>;

export interface ColumnSchema {
  name: string;
  /** The type as a schema spells it, such as `DECIMAL(9, 2)`. */
  type: string;
}

/** A job on the stack, which goes on whether or not this process does. */
export interface SubmittedJob {
  readonly id: string;
  status(): Promise<JobStatus>;
  /** Waits for the job's end, and rejects with its error. The signal cancels the job. */
  result(options?: RunHooks): Promise<JobResult>;
  /** The state that comes back is `cancelled`, unless the job had ended or its commit had begun. */
  cancel(): Promise<JobStatus>;
}

// Options of the verbs

export interface RunHooks {
  /** Stops the job, which then commits nothing and rejects with the signal's reason, unless its commit had begun. */
  signal?: AbortSignal;
  /** A job that is small enough to run inline reports no progress. */
  onProgress?(progress: JobProgress): void;
}

export interface RunOptions extends RunHooks {
  /** Gives the counts, and changes nothing. */
  dryRun?: boolean;
}

/** A verb takes fields of its own, those that every job has, and the options of a run. */
export type Options<Fields = unknown> = Fields & ExecutionFields & RunOptions;
export type WriteOptions = Options<WriteFields>;
export type UpsertOptions = Options<UpsertFields>;
export type MergeOptions = Options<MergeFields<Assignment>>;
export type ApplyOptions = Options<ApplyFields>;
export type SqlOptions = Omit<UpsertOptions, 'on' | 'nullKeys' | 'schema'> & { params?: SqlParams };

export interface ReadOptions extends ExecutionFields, RunHooks {
  /** Gets each warning of the job, before the first row. The default is `process.emitWarning`. */
  onWarning?(warning: string): void;
}

export interface FolderOptions {
  /** The partition columns of a new folder. Those of an existing folder are found from its paths. */
  partitionBy?: Names;
}

// Sources

/** A verb takes a table or its name, a folder, a path or glob, an array of rows, Arrow data, a dataset, or a source of a job spec. */
export type Source = SourceSpec | readonly object[] | ArrowSource | Dataset | LakeTable | LakeFolder;

export type ArrowSource =
  { batches: readonly RecordBatch[] } | RecordBatch | Iterable<RecordBatch> | AsyncIterable<RecordBatch>;

/** In a job spec a string names a table, or a folder if it ends in a slash. */
export type SourceSpec = string | TableSource | FolderSource | FilesSource | RowsSource | JoinSource | QuerySource;

/** One name, or a list of them. */
export type Names = string | readonly string[];

export interface Filter {
  /** A SQL condition. To take every row leave it out, since `undefined` is refused. */
  where?: string;
}

export interface Selection extends Filter {
  columns?: Names;
}

/** Either field picks an earlier snapshot of a table. */
export interface TimeTravel {
  /** A snapshot's id, or the name of a tag. An Iceberg table also takes the name of a branch. */
  snapshot?: SnapshotId;
  /** A timestamp, in UTC unless it has a zone, or a duration such as `2h` for that long ago. */
  asOf?: string;
}

export interface TagFields extends TimeTravel {
  /** How long the tag lives before `expire` deletes it, such as `7d`. By default it stays. */
  retain?: string;
}

/** A Paimon snapshot's id is a number. An Iceberg snapshot's id is text, since it may pass 2^53. */
export type SnapshotId = number | string;

export interface TableSelection extends Selection, TimeTravel {
  /**
   * Gives the net changes from this snapshot or tag to the one that is read, with a column `_change_type`.
   * 0 stands for the empty table before the first snapshot.
   */
  since?: SnapshotId;
}

export interface TableSource extends TableSelection {
  table: string;
}

export interface FolderSource extends Selection, FolderOptions {
  folder: string;
}

export interface FilesSource extends Selection {
  /** Paths, folders and globs, on disk or at `s3://`. */
  files: Names;
  /** By default the content tells the format. */
  format?: 'parquet' | 'arrow' | 'csv' | 'tsv' | 'jsonl' | 'json';
  csv?: CsvOptions;
  /** The source's own columns and types, such as `id INT, at BIGINT`. The files' other columns are left out. */
  schema?: string;
  /** Up to `max` rows that cannot be read or converted go to the Parquet folder `out`, and the rest go ahead. */
  badRows?: { max: number; out: string };
  /** What an upsert does with a key that a JSON row lacks: it keeps the stored value, or stores NULL. */
  absent?: 'keep' | 'null';
}

export interface CsvOptions {
  /** Whether the first row names the columns. */
  header?: boolean;
  /** How many lines to pass over at the top of the file. */
  skip?: number;
  /** The names of the file's columns, in order. */
  columns?: Names;
  delimiter?: string;
  /** The mark around a field, by default `"`. With empty text, a quote is an ordinary character. */
  quote?: string;
  /** The mark, usually a backslash, that makes a quote, a delimiter or a line end after it a part of the value. */
  escape?: string;
  /** The decimal mark. */
  decimal?: '.' | ',';
  /** The texts that stand for NULL. */
  null?: Names;
  /** The form of the dates, such as `DD/MM/YYYY` or `%d.%m.%Y`. */
  dateFormat?: string;
  /** Such as `windows-1252`. The default is UTF-8, and a byte-order mark overrules both. */
  encoding?: string;
  /** How the values of a BYTES column are spelt. */
  bytes?: 'base64' | 'hex';
}

export interface RowsSource extends Selection {
  rows: readonly object[];
  /** The rows' own columns and types, such as `id INT, at BIGINT`. Their other keys are left out. */
  schema?: string;
  /** What an upsert does with a key that a row lacks: it keeps the stored value, or stores NULL. */
  absent?: 'keep' | 'null';
}

export interface JoinSource extends Selection {
  join: JoinOptions & { left: SourceSpec; right: SourceSpec };
}

/** A list fills `?` or `$1`, and an object fills `:name` or `$name`. */
export type SqlParams = readonly unknown[] | Readonly<Record<string, unknown>>;

export interface QuerySource extends Selection {
  /** A SELECT, as in docs/sql.md. */
  query: string;
  params?: SqlParams;
  /** The query reads each of these by its name, besides the tables and paths that it names itself. */
  sources?: Readonly<Record<string, SourceSpec>>;
  /** Renames the result's columns in order. `target` takes the names of the target's. */
  columnNames?: 'target' | readonly string[];
}

export interface JoinOptions {
  /** The key, where both sides name it alike. Otherwise give `leftOn` and `rightOn`. */
  on?: Names;
  leftOn?: Names;
  rightOn?: Names;
  /** The default is `inner`. */
  how?: 'inner' | 'left' | 'right' | 'outer' | 'left_semi' | 'left_anti' | 'right_semi' | 'right_anti';
  /** How the work is split. The default is `auto`. */
  via?: 'auto' | Via;
  /** The most ranges that a range join cuts. */
  numRanges?: number;
  /** These tell apart the other columns that both sides have. The default is `['', '_right']`. */
  suffixes?: readonly [string, string];
}

export type Via = 'bucket' | 'range' | 'broadcast' | 'shuffle';
export type Algorithm = 'hash' | 'sort-merge';

// Assignments

/** A column's new value. A string is a SQL expression, so text is `lit('Ann')`. */
export type Assignment<Fn = string | ColumnFunction | RowFunction<never>> =
  string | number | bigint | boolean | null | { literal: unknown } | { fn: Fn; columns: Names; perRow?: boolean };

export type Assignments<Value = Assignment> = Readonly<Record<string, Value>>;

/** Gets one row with the declared columns, and `_ROW_ID` where the table has it. It returns a value, or a promise. */
export type RowFunction<Given = Row> = (row: Given) => unknown;

/** Gets the declared columns, and `_ROW_ID` where the table has it. It returns one value for each row. */
export type ColumnFunction = (rows: Table) => ColumnValues | Promise<ColumnValues>;
export type ColumnValues = Vector | ArrayLike<unknown>;

/** Names a column of the source, whatever characters its name has. */
export function sourceCol(name: string): string;
/** Names a column of the target, whatever characters its name has. */
export function targetCol(name: string): string;
/** Takes a value as it is, even where it is text that looks like an expression. */
export function lit(value: unknown): Assignment;
/**
 * Computes a value from some columns. The function may run more than once for a row, so it must be deterministic and
 * have no effects. A closure runs in this thread. A name is an export of the lake's `functions`, and runs in any task.
 */
export function rowFn<Given = Row>(columns: Names, compute: string | RowFunction<Given>): Assignment;
/** As `rowFn`, for many rows at a time in Arrow's forms, in which the DECIMAL 12.50 is 1250. */
export function fn(columns: Names, compute: string | ColumnFunction): Assignment;

// Job specs

/** A job as plain data, which the library, the CLI, the HTTP API and the construct all take. */
export type JobSpec =
  | Job<'write', { target: TargetSpec; source: SourceSpec } & WriteFields>
  | Job<'merge', { target: TargetSpec; source: SourceSpec } & MergeFields<Assignment<string>>>
  | Job<'apply', { target: string; source: SourceSpec } & ApplyFields>
  | Job<'update', { target: TargetSpec; set: Assignments<Assignment<string>> } & Filter>
  | Job<'delete', { target: TargetSpec } & Filter>
  | Job<'read', ReadFields>
  | Job<'create', { table: string } & CreateFields<SourceSpec>>
  | Job<'alter', { table: string } & AlterFields>
  | Job<'compact', AnyTable & CompactFields>
  | Job<'expire', AnyTable & ExpireFields>
  | Job<'rollback', { table: string } & TimeTravel>
  | Job<'tag', { table: string; name: string } & TagFields>
  | Job<'untag', { table: string; name: string; ifExists?: boolean }>
  | Job<'tags', { table: string }>
  | Job<'drop', { table: string } & DropFields>
  | Job<'repair', { table: string }>
  | Job<'describe', { table: string } & TimeTravel>
  | Job<'history', { table: string; limit?: number }>
  | Job<'settle'>
  | Job<'tables', { catalog?: string }>;

export type Job<Op extends string, Fields = unknown> = { op: Op } & Fields & ExecutionFields;

/** A string names a table, or a folder if it ends in a slash. */
export type TargetSpec = string | ({ folder: string } & FolderOptions);

/** These fields decide how a job runs, and never what it does. A size is in bytes, or is text such as `256MiB`. */
export interface ExecutionFields {
  /** An idempotency token: the job is applied once, however often it is run. */
  token?: string;
  /** How a task matches rows. The default is `auto`. */
  algorithm?: 'auto' | Algorithm;
  /** The most rows that a task's hash table may hold. */
  maxHashRows?: number;
  /** The largest size that a task's hash table may have. */
  maxHashBytes?: number | string;
  /** The size of one task's memory pool. */
  memory?: number | string;
  /** The most that a task may spill to disk. */
  maxTempBytes?: number | string;
  /** Fans out to this many tasks, however small the job is. */
  tasks?: number;
}

export interface ReadFields {
  source: SourceSpec;
  /** An empty folder, in which tasks write the rows as Parquet. */
  out?: string;
}

export interface SchemaFields {
  /** The columns of a new target, or columns to add to an existing one, such as `id BIGINT, name STRING`. */
  schema?: string;
  /** Adds the source's columns that the target lacks. */
  evolveSchema?: boolean;
}

export interface WriteFields extends SchemaFields {
  /** What becomes of existing rows. The default is `append`. */
  mode?: 'append' | 'overwrite' | 'overwrite-partitions';
  /** Fails the job unless the target is `new` or `existing`. By default it may be either. */
  expect?: 'new' | 'existing';
  /** Sorts the rows by these columns, into files whose ranges do not overlap. */
  clusterBy?: Names;
  /** Lets an overwrite go ahead when the source has no rows. */
  allowEmptySource?: boolean;
}

export interface UpsertFields extends SchemaFields {
  /** Key columns, or for each target column its source column. The default is the primary key. */
  on?: Names | Record<string, string>;
  /** What to do with source rows that repeat a key. The default is `last` with a strategy, and else `error`. */
  duplicates?: 'error' | 'first' | 'last';
  /** Of one key's source rows, the greatest by these columns is kept, and on a tie the later. */
  orderBy?: Names;
  /** Whether NULL matches NULL in a key. The default is `equal` with a strategy, and else `distinct`. */
  nullKeys?: 'equal' | 'distinct';
  /** Lets a by-source delete go ahead when the source has no rows. */
  allowEmptySource?: boolean;
}

/** A merge has a strategy or clauses. Of each list of clauses, the first whose condition holds applies. */
export interface MergeFields<Value> extends UpsertFields {
  strategy?: 'upsert' | 'insert' | 'update';
  whenMatched?: readonly Clause<{ update: '*' | Assignments<Value> } | { delete: true }>[];
  /** A list in `insert` has a SQL expression for each column of the target, in order. */
  whenNotMatched?: readonly Clause<{ insert: '*' | Assignments<Value> | readonly string[] }>[];
  whenNotMatchedBySource?: readonly Clause<{ update: Assignments<Value> } | { delete: true }>[];
}

/** A condition is SQL, in which `s` is the source and `t` is the target. */
export type Clause<Action> = { condition?: string } & Action;

export interface ApplyFields extends SchemaFields {
  /** The format of the change files, or how plain rows are to be read as changes. */
  changes: ChangeFormat['format'] | ChangeFormat | PlainRows;
  /** The key's columns. The default is the key of the changes applied so far, or else the primary key. */
  on?: Names;
  /** Keeps every version of a key, with `valid_from` and `valid_to`. */
  history?: boolean;
}

export type ChangeFormat = DebeziumChanges | DmsChanges | DynamoDbChanges;

export interface DebeziumChanges {
  format: 'debezium';
  /** What orders the events: their place in the database's log, which is the default, or the time of their commit. */
  order?: 'log' | 'time';
  /** Applies only the events of these tables, each named `table` or `schema.table`. */
  tables?: Names;
  /** Whether a snapshot of PostgreSQL comes before or after the changes that may have been open when it was taken. */
  snapshotComes?: 'first' | 'last';
  /** How events without a schema spell a decimal, for files that could be read in either way. */
  decimals?: 'base64' | 'string';
  /** By column, what the times of events without a schema count. The default follows the column's precision. */
  timeUnits?: Readonly<Record<string, 'ms' | 'us' | 'ns'>>;
  /** The connector's `unavailable.value.placeholder`, if that is not the default. */
  unchanged?: string;
}

export interface DmsChanges {
  format: 'dms';
  /** The endpoint's `TimestampColumnName`, if it has one. */
  timestampColumn?: string;
  /** A column that the task fills with `$AR_H_CHANGE_SEQ`. It orders the changes. */
  sequenceColumn?: string;
  /** The endpoint's `IncludeOpForFullLoad`, for CSV files that do not show it. */
  loadHasOp?: boolean;
}

export interface DynamoDbChanges {
  format: 'dynamodb';
  /** The time of a full export whose data files come without their manifest. */
  exportTime?: string;
  /** Takes incremental exports between which another is missing. */
  allowGaps?: boolean;
}

/** Each row of the source is a change. */
export interface PlainRows {
  /** Columns or SQL, by which a key's later change is the greater. */
  orderBy: Names;
  /** A condition that holds for the rows which are deletes. */
  deleteWhen?: string;
  /** Text that stands for a value which the change left as it was. */
  unchanged?: string;
}

export interface CreateFields<Like> {
  /** Columns with Paimon's types, such as `id BIGINT NOT NULL, price DECIMAL(9,2)`. */
  schema?: string;
  /** In place of a schema, the table gets the columns of this source. */
  like?: Like;
  primaryKey?: Names;
  partitionBy?: Names;
  /** The default is 8 where there is a primary key or a bucket key, but 1 for a partitioned table with no bucket key. */
  buckets?: number;
  /** The columns that choose a row's bucket. The default is the primary key. */
  bucketKey?: Names;
  /** The options of the table's format. */
  options?: Record<string, string | number | boolean>;
  /** Keeps a read-only Iceberg view of a Paimon table current. */
  iceberg?: boolean;
}

export interface AlterFields {
  /** Columns with their types, as in a schema. */
  addColumns?: string;
  /** Gives the new name for each old one. */
  renameColumns?: Record<string, string>;
  dropColumns?: Names;
  /** Columns with their new types, as in a schema. */
  widenColumns?: string;
  /** Null resets an option. */
  setOptions?: Record<string, string | number | boolean | null>;
  /** Turns a Paimon table's Iceberg view on or off. */
  iceberg?: boolean;
}

export interface AnyTable {
  /** Without a table, the job covers every table of the warehouse. `compact` also takes a folder, which ends in `/`. */
  table?: string;
}

export interface CompactFields {
  /** Compacts all that can be, and not only what has passed a threshold. */
  full?: boolean;
  /** Also drops the delete records that keep late rows out, of `apply` and of a table with `sequence.field`. */
  purgeDeletes?: boolean;
  /** Rewrites the table into this many fixed buckets. */
  buckets?: number;
}

export interface DropFields {
  ifExists?: boolean;
  /** Also deletes the files of an Iceberg table. Those of a Paimon table always go with it. */
  purge?: true;
}

export interface ExpireFields {
  /** This many of the newest snapshots stay, whatever their age. The default is 10. */
  keep?: number;
  /** A snapshot goes only once it was superseded this long ago. The default is `1h`, for Iceberg `5d`, or none with `keep`. */
  olderThan?: string;
}

// Results

export interface JobResult {
  /** The snapshot that the job committed. It is null where nothing changed, and for folders. */
  snapshot: SnapshotId | null;
  /** Whether an earlier job with the same token did the work. The counts are then that job's. */
  replayed: boolean;
  /** Source rows that were read. */
  sourceCount: number;
  /** Source rows that were dropped for a repeated key. */
  duplicates: number;
  /** Matched target rows that a clause acted on. */
  matched: number;
  updated: number;
  deleted: number;
  inserted: number;
  /** Matched target rows for which no clause fired. */
  unchanged: number;
  /** Source rows that were set aside, and are not in `sourceCount`. Only a job with `badRows` has it. */
  rejected?: number;
  /** Changes that lost to a newer one which the table had already. Only `apply` has it. */
  stale?: number;
  /** The target's counts are null only where a merge-on-read table would need a full scan. */
  targetCountBefore: number | null;
  targetCountAfter: number | null;
  /** These three list the files of a folder. For a table they are empty. */
  rewrittenFiles: string[];
  insertedFiles: string[];
  preservedFiles: string[];
  stats: JobStats;
  /** What did not stop the job but is worth a look, such as a guess about the input or a compaction that failed. */
  warnings: string[];
  /** `compact`, `expire` and `drop` give an entry for each table. */
  upkeep?: Upkeep[];
  /** Where `compact` or `expire` went through every table, those that it failed on. The warnings say why. */
  skipped?: string[];
  /** `settle` gives the tables whose last commit it finished. */
  settled?: string[];
  /** `repair` gives the snapshots that it wrote again. */
  restored?: number[];
  /** `repair` gives the schemas that it wrote again. */
  restoredSchemas?: number[];
  /** The op `tables` gives this. */
  tables?: TableSummary[];
  /** The op `describe` gives this. */
  description?: Description;
  /** The op `history` gives this, newest first. */
  history?: HistoryEntry[];
  /** The op `tags` gives this. */
  tags?: TagEntry[];
}

export interface JobStats {
  /** How the work was split. It is null for a job that matched no rows, as is `algorithm`. */
  via: Via | null;
  algorithm: Algorithm | null;
  tasks: number;
  bytesRead: number;
  bytesWritten: number;
  bytesShuffled: number;
  bytesSpilled: number;
  /** All the requests that the work takes on S3. Those not priced as a GET or a PUT are free. */
  requests: number;
  getRequests: number;
  putRequests: number;
  /** Lambda's memory times its duration. It is 0 off the stack. */
  gbSeconds: number;
}

export interface Explanation {
  /** What the job would do, in sentences for people. Their wording may change. */
  plan: string[];
  stats: Pick<JobStats, 'via'>;
}

/** How far the current stage of a job has come. */
export interface JobProgress {
  stage: string;
  tasksDone: number;
  tasks: number;
}

/** What a compaction, an expiry or a drop did to one table, or would do in a dry run. */
export interface Upkeep {
  table: string;
  /** The snapshot that a compaction committed. */
  snapshot: SnapshotId | null;
  snapshotsExpired: number;
  /** An expiry sets this where it took partitions out of a table under `partition.expiration-time`. */
  partitionsExpired?: number;
  /** A compaction takes files out of the table, and the others take them out of storage. */
  filesRemoved: number;
  bytesRemoved: number;
  /** A dry run cannot know what is added, and gives 0. */
  filesAdded: number;
  bytesAdded: number;
  /** A drop sets this where it removed an Iceberg table from its catalog, and left the files. */
  filesKept?: true;
}

export type TableKind = 'primary-key' | 'data-evolution' | 'append' | 'iceberg';

export interface TableSummary {
  name: string;
  /** The kind is null where the table cannot be opened. */
  kind: TableKind | null;
  snapshot: SnapshotId | null;
  /** The time of that snapshot, in ISO 8601. */
  committedAt: string | null;
}

export interface Description extends TableSummary {
  kind: TableKind;
  location: string;
  columns: ColumnSchema[];
  primaryKey: string[];
  partitionBy: string[];
  /** A table without fixed buckets has null. */
  buckets: number | null;
  bucketKey: string[];
  options: Record<string, string>;
  /** The count is null where only a full scan could tell. */
  rows: number | null;
  files: number;
  bytes: number;
  partitions: number;
  /** The bytes of the fullest bucket, over all partitions, divided by those of the average one. */
  bucketSkew: number | null;
  /** The most sorted runs in any bucket of a primary-key table. */
  sortedRuns: number | null;
  /** Why lakemerge cannot write to the table, if it cannot. */
  unwritable: string | null;
  /** A table without an Iceberg view has null. */
  iceberg: ViewStatus | null;
  /** Only a table that `apply` has changed has this. */
  changes?: AppliedChanges;
}

/** How far a table has come in the changes of its source. */
export interface AppliedChanges {
  /** The greatest position so far, as its parts with slashes between them. */
  position: string;
  /** When the change at that position was made, in ISO 8601. It is null where changes have no time. */
  changedAt: string | null;
}

/** How far a Paimon table's Iceberg view has come. */
export interface ViewStatus {
  /** The newest metadata file, which Iceberg's readers open. It is null until one is published. */
  metadata: string | null;
  /** The table's snapshot that the view shows. */
  snapshot: SnapshotId | null;
  /** How many snapshots the view is behind. */
  lag: number;
  /** A view that lacks only a change of schema is not current either. */
  current: boolean;
  /** The view's name in Glue, and whether Glue points at `metadata`. A view that is not registered has null. */
  glue: { table: string; current: boolean } | null;
}

export interface HistoryEntry {
  snapshot: SnapshotId;
  committedAt: string;
  /** A job's `op`, or for another engine's snapshot the format's kind of commit in lower case. */
  operation: string;
  /** The counts are null where the writer did not record them. */
  inserted: number | null;
  updated: number | null;
  deleted: number | null;
  rows: number | null;
  /** The snapshot that a rollback went back to. */
  restored: SnapshotId | null;
}

export interface TagEntry {
  name: string;
  snapshot: SnapshotId;
  /** The time of that snapshot, in ISO 8601. */
  committedAt: string;
  /** From this time on, `expire` deletes the tag. A tag that stays has null. */
  expiresAt: string | null;
}

/** The last three states are final, except that a failure of unknown outcome may still turn out a success. */
export type JobState = 'queued' | 'running' | 'succeeded' | 'failed' | 'cancelled';

/** A job on the stack, as a list shows it. Times are milliseconds since 1970. */
export interface JobSummary {
  id: string;
  op: string;
  /** The table or folder that the job changes or writes. */
  target?: string;
  mode: 'run' | 'dry-run' | 'explain';
  state: JobState;
  submittedAt: number;
  endedAt?: number;
  /** A job has an error once it has failed. */
  error?: ErrorJson;
}

/** Narrows a list of jobs. */
export interface JobFilter {
  state?: JobState;
  /** The table or folder that they change or write. */
  target?: string;
}

export interface JobStatus extends JobSummary {
  /** A job has progress while a stage of tasks runs. */
  progress?: JobProgress;
  /** A job has a result once it has succeeded, unless it only explains. */
  result?: JobResult;
  /** The files and folders that the job reads, as its caller named them. Only `status` gives them. */
  files?: string[];
}

// Errors

/**
 * What went wrong, by what the caller does next.
 *
 * - `invalid`: correct the job or its input.
 * - `unsupported`: the table or job uses a feature that lakemerge lacks.
 * - `not-found`: correct the name of the table, snapshot or file.
 * - `conflict`: other writers kept winning; run the job again.
 * - `corrupt`: a file is damaged; replace it.
 * - `unavailable`: storage or a runner failed, and nothing was committed; run the job again.
 * - `unknown-outcome`: the commit may have landed; run the job again with the same token.
 * - `internal`: a bug in lakemerge, which another attempt would meet again; report it with its stack.
 */
export type ErrorKind =
  'invalid' | 'unsupported' | 'not-found' | 'conflict' | 'corrupt' | 'unavailable' | 'unknown-outcome' | 'internal';

/** Where in the data an error arose, as far as that is known. */
export interface ErrorPlace {
  /** The file's path, as the message has it. */
  file?: string;
  /** The line of a text file, from 1. */
  line?: number;
  /** The column's name. */
  column?: string;
}

export interface ErrorJson extends ErrorPlace {
  kind: ErrorKind;
  message: string;
  /** Where an `internal` error was first thrown. */
  stack?: string;
  /** This is set where a call lacked a permission, so that the job will fail again until that is granted. */
  denied?: true;
}

/** A job that fails rejects with this error, unless its signal stopped it. */
export class LakeError extends Error {
  constructor(kind: ErrorKind, message: string, options?: ErrorOptions & ErrorPlace & { denied?: boolean });
  readonly name: 'LakeError';
  readonly kind: ErrorKind;
  readonly file?: string;
  readonly line?: number;
  readonly column?: string;
  readonly denied?: true;
  toJSON(): ErrorJson;
}
