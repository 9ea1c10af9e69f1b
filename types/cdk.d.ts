// These are the types of `lakemerge/cdk`, as they ship. types/check.ts holds the implementation to them.
import type { Duration, Size } from 'aws-cdk-lib';
import type { IAuthorizer, RestApi } from 'aws-cdk-lib/aws-apigateway';
import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import type { IGrantable, IPrincipal } from 'aws-cdk-lib/aws-iam';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { FilesSource, JobSpec, QuerySource, SourceSpec } from './index.js';

/** A warehouse on S3, and the state machine that runs jobs on it. */
export class LakeMerge extends Construct implements IGrantable {
  constructor(scope: Construct, id: string, props?: LakeMergeProps);
  readonly bucket: IBucket;
  /** The warehouse's location, as `s3://bucket/prefix`. */
  readonly warehouse: string;
  readonly ledger: ITable;
  readonly stateMachine: IStateMachine;
  /** The roles of the state machine and of every function, for a grant such as `key.grantEncryptDecrypt(engine)`. */
  readonly grantPrincipal: IPrincipal;
  /** The alarms notify nobody until they are given actions. */
  readonly alarms: readonly Alarm[];
  /** Lets jobs name the files in a folder, or in the whole bucket, as a source. */
  allowRead(bucket: IBucket, prefix?: string): void;
  /** Lets jobs also write there, as their target or their `out`. */
  allowWrite(bucket: IBucket, prefix?: string): void;
  /** Lets the stack keep the Iceberg views of tables registered in this Glue database, and create the database. */
  allowGlue(database: string): void;
  /** Lets jobs name the Iceberg tables of a catalog, as `NAME.namespace.table`. The built-in upkeep leaves them alone. */
  addCatalog(name: string, props: CatalogProps | string): void;
  /** Lets a principal run, follow and cancel jobs with the CLI or the library, and read the warehouse. */
  grantRun(grantee: IGrantable): void;
  /** Applies each file that arrives in a folder of a bucket, once. */
  onArrival(id: string, props: ArrivalProps): Arrival;
  /** Runs a job on a schedule, once for each firing and never two at a time. */
  schedule(id: string, props: ScheduleProps): Rule;
  /** Adds a REST API, which by default takes only requests that IAM allows. */
  addApi(props?: ApiProps): HttpApi;
}

export interface LakeMergeProps {
  /** The bucket that holds the warehouse. The default is a new one, whose `files/` jobs may also read and write. */
  bucket?: IBucket;
  /** The warehouse's folder in the bucket. The default is `warehouse/`. */
  prefix?: string;
  /** The table that already orders the commits of an existing warehouse. The default is a new one. */
  ledger?: ITable;
  /** The path of a JavaScript or TypeScript module whose exports assignments may call. Bundling it needs esbuild. */
  functions?: string;
  /** A function's memory in megabytes, from 512 to 10,240. Each 1,769 bring a core. The default is 2,048. */
  memorySize?: number;
  /** The disk that a task may spill to. The default is 4 GiB. */
  ephemeralStorageSize?: Size;
  /** A task that takes longer is split. The default is 15 minutes. */
  timeout?: Duration;
  /** How many tasks of one job run at once. The default is 100. */
  maxConcurrency?: number;
  /**
   * Adds a bucket policy under which engines that do not write conditionally cannot commit. They can still read.
   * It is on by default unless `bucket` is given.
   */
  forbidOtherWriters?: boolean;
  /** When every table is compacted, expired and settled. `false` turns all three off. */
  upkeep?: UpkeepProps | false;
}

/** Each job of upkeep takes another schedule, or `false` to turn it off. */
export type UpkeepProps = Partial<Record<'compact' | 'expire' | 'settle', Schedule | false>>;

export interface ScheduleProps {
  /** The schedule's times are in UTC. */
  schedule: Schedule;
  /** The job's text may name the time of the firing, as in `{{date-1d}}`. */
  job: JobSpec;
  /** The default is true. */
  enabled?: boolean;
}

export interface CatalogProps {
  /**
   * `glue`, the ARN of an S3 table bucket, the URL of a REST catalog, or a folder at `s3://`.
   * Without it, the catalog is the folder that `bucket` and `prefix` name.
   */
  location?: string;
  /** The only namespaces, or Glue databases, that jobs may name. Glue needs them. */
  namespaces?: readonly string[];
  /** Where the tables' files lie. A table bucket needs none, nor does a REST catalog that vends credentials. */
  bucket?: IBucket;
  /** A folder of that bucket. The default is all of it. */
  prefix?: string;
  /** Lets jobs read the tables, and not change them. */
  readOnly?: boolean;
  /** What a REST catalog calls the warehouse. */
  warehouse?: string;
  /** For a REST catalog: JSON with a bearer `token`, or with OAuth2's `credential` as `ID:SECRET`. */
  secret?: ISecret;
  oauth2ServerUri?: string;
  scope?: string;
}

export interface ArrivalProps {
  bucket: IBucket;
  /** The folder to watch. The default is the whole bucket. */
  prefix?: string;
  /** Takes only the files whose names end so, such as `.csv`. */
  suffix?: string;
  /** Files wait until this one, such as `_SUCCESS`, appears in their folder, and are then applied in one commit. */
  marker?: string;
  /** The folders below the prefix that name a file's table. `*` stands for any text. The default is `{database}/{table}`. */
  path?: string;
  /** Where the job's `on` does not suit a table that the path names, this gives the columns of its key. */
  keys?: Readonly<Record<string, string | readonly string[]>>;
  /** Without a job, a file under `PREFIX/DATABASE/TABLE/` is upserted into that table, or written to it. */
  job?: ArrivalJob<'write'> | ArrivalJob<'merge'> | ArrivalJob<'apply'>;
  /** How long files may wait for others, from 1 second to 5 minutes. The default is 10 seconds. */
  window?: Duration;
}

/** The files that arrive are the job's source, so `source` only says how to read them. */
export type ArrivalJob<Op> = Omit<Extract<JobSpec, { op: Op }>, 'source' | 'target' | 'token'> & {
  /** A table's name may hold `{database}` and `{table}` from the rule's path. The default is `{database}.{table}`. */
  target?: Extract<JobSpec, { op: 'write' }>['target'];
  source?: Omit<FilesSource, 'files'> | ArrivalQuery;
};

/** A query that reads the files under the name `arrived`. */
export interface ArrivalQuery extends Omit<QuerySource, 'sources'> {
  sources?: Readonly<Record<string, SourceSpec | Omit<FilesSource, 'files'>>>;
}

/** A rule that applies each file that arrives in a folder, once. */
export interface Arrival extends Construct {
  /** The events of files wait in this queue, which the rules with the same window share. */
  readonly queue: IQueue;
  /** Lets a principal use `lakemerge arrivals` on this rule. That includes all that `grantRun` allows. */
  grantOperate(grantee: IGrantable): void;
}

export interface ApiProps {
  /** Takes the place of IAM authorisation. */
  authorizer?: IAuthorizer;
  /** How many requests a second the API takes, from all callers together. The default is 20. */
  rateLimit?: number;
  /** How many requests the API takes at once. The default is twice the rate. */
  burstLimit?: number;
}

/** A REST API through which callers run jobs and look at tables. */
export interface HttpApi extends Construct {
  readonly restApi: RestApi;
  /** The URL ends in a slash. */
  readonly url: string;
  /** Lets a principal make every request, and so read and change every table. */
  grantInvoke(grantee: IGrantable): void;
}
