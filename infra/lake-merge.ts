import { CfnOutput, Duration, Lazy, Size, Stack, Token } from 'aws-cdk-lib';
import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { Rule } from 'aws-cdk-lib/aws-events';
import { Grant, type IGrantable, type IPrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { ApiProps, ArrivalProps, CatalogProps, LakeMergeProps, ScheduleProps } from 'lakemerge/cdk';
import { refuseExtra } from '../lib/core/options.ts';
import { RELEASE } from '../lib/job/release.ts';
import { type Deployment, JOB_INDEX, OUTPUT_MARK, type StackSettings } from '../lib/runners/stack/deployment.ts';
import { coresOf, DEFAULT_SIZES } from '../lib/runners/stack/sizing.ts';
import { ownLocation } from '../lib/storage/warehouse.ts';
import { Arrival } from './arrival.ts';
import { ArrivalDesk } from './arrival-desk.ts';
import { GivenCatalog } from './catalogs.ts';
import { FUNCTIONS_FILE, handlerCode } from './code.ts';
import {
  type FolderAccess,
  folderOf,
  type GrantedFolder,
  grantFolder,
  grantGlue,
  grantItems,
  urlOf,
} from './grants.ts';
import { createHandler } from './handler.ts';
import type { Host } from './host.ts';
import { HttpApi } from './http-api.ts';
import { Monitoring } from './monitoring.ts';
import { checkProps, type PropRules, prefixIn } from './props.ts';
import { RoleGroup } from './roles.ts';
import { Schedules } from './schedules.ts';
import { createStateMachine } from './state-machine.ts';
import {
  addLifecycleRules,
  checkWarehouseBucket,
  createBucket,
  createJobTable,
  createLedger,
  forbidBlindCommits,
} from './storage.ts';

const PROPS: PropRules<LakeMergeProps> = {
  bucket: 'optional',
  prefix: 'optional',
  ledger: 'optional',
  functions: 'optional',
  memorySize: 'optional',
  ephemeralStorageSize: 'optional',
  timeout: 'optional',
  maxConcurrency: 'optional',
  forbidOtherWriters: 'flag',
  upkeep: 'optional',
};

const FILES = 'files';

/** A warehouse on S3, and the state machine that runs jobs on it. */
export class LakeMerge extends Construct implements IGrantable {
  readonly bucket: IBucket;
  /** As `s3://bucket/prefix`. */
  readonly warehouse: string;
  readonly ledger: ITable;
  readonly stateMachine: IStateMachine;
  readonly #roles = new RoleGroup(Stack.of(this).account);
  readonly #home: GrantedFolder;
  readonly #jobs: GrantedFolder;
  readonly #jobTable: ITable;
  readonly #advance: IFunction;
  readonly #workers: IFunction[];
  readonly #monitoring: Monitoring;
  readonly #host: Host;
  readonly #schedules: Schedules;
  /** An engine without arrival rules has none. */
  #desk: ArrivalDesk | undefined;
  readonly #allowed: Record<FolderAccess, GrantedFolder[]> = { read: [], write: [] };
  readonly #catalogs = new Map<string, GivenCatalog>();
  readonly #viewDatabases = new Set<string>();
  /** Who may look at tables, and in which catalog if not in all. */
  readonly #inspectors: { grantee: IGrantable; catalog?: string }[] = [];

  constructor(scope: Construct, id: string, props: LakeMergeProps = {}, ...extra: never[]) {
    super(scope, id);
    checkProps(this, props, PROPS, extra);
    const { memoryMb, diskGb, workers } = DEFAULT_SIZES;
    const { memorySize = memoryMb, ephemeralStorageSize = Size.gibibytes(diskGb), maxConcurrency = workers } = props;
    checkRange('memorySize', memorySize, 512, 10_240);
    checkRange('maxConcurrency', maxConcurrency, 1, 10_000);
    const stack = Stack.of(this);

    this.bucket = props.bucket ?? createBucket(this);
    checkWarehouseBucket(this, this.bucket);
    this.#home = folderOf(this.bucket, props.prefix ?? 'warehouse');
    const { prefix } = this.#home;
    if (prefix === '') throw new Error('the warehouse needs a prefix, such as "warehouse/"');
    this.#jobs = { bucket: this.bucket, prefix: ownLocation(prefix, 'jobs') };
    this.warehouse = urlOf(this.#home);
    this.ledger = props.ledger ?? createLedger(this);
    this.#jobTable = createJobTable(this);
    addLifecycleRules(this, this.bucket, prefix, props.bucket ? undefined : FILES);
    if (props.forbidOtherWriters ?? !props.bucket) forbidBlindCommits(this.bucket, prefix);

    const settings = (): StackSettings => ({
      version: 1,
      release: RELEASE,
      warehouse: this.warehouse,
      ledger: this.ledger.tableName,
      jobTable: this.#jobTable.tableName,
      workers: maxConcurrency,
      ...(coresOf(memorySize) > 1 && { cores: coresOf(memorySize) }),
      readable: this.#allowed.read.map(urlOf),
      writable: this.#allowed.write.map(urlOf),
      ...(this.#catalogs.size > 0 && {
        catalogs: Object.fromEntries([...this.#catalogs].map(([name, catalog]) => [name, catalog.settings])),
      }),
    });
    // Folders may be allowed after this constructor has returned.
    const lateJson = (value: () => object): string =>
      Lazy.uncachedString({ produce: () => stack.toJsonString(value()) });
    const service = `${stack.stackName}/${id}`;
    const shared = {
      code: handlerCode(props.functions),
      memorySize,
      ephemeralStorageSize,
      timeout: props.timeout ?? Duration.minutes(15),
      environment: {
        LAKEMERGE_SETTINGS: lateJson(settings),
        LAKEMERGE_DISK_BYTES: String(ephemeralStorageSize.toBytes()),
        POWERTOOLS_SERVICE_NAME: service,
        ...(props.functions && { LAKEMERGE_FUNCTIONS: FUNCTIONS_FILE }),
      },
    };
    const advance = createHandler(this, 'Advance', { ...shared, entry: 'advance', description: 'Plans and commits' });
    const task = createHandler(this, 'Task', { ...shared, entry: 'task', description: 'Runs one task' });
    this.#advance = advance;
    this.#workers = [advance, task];
    for (const worker of this.#workers) {
      grantFolder(worker, this.#home, 'write');
      grantItems(worker, this.#jobTable, 'GetItem', 'UpdateItem');
    }
    grantItems(advance, this.ledger, 'GetItem', 'PutItem', 'Query');
    if (!props.bucket) this.allowWrite(this.bucket, FILES);

    const stateMachine = createStateMachine(this, {
      advance,
      task,
      jobs: this.#jobs,
      jobTable: this.#jobTable,
      maxConcurrency,
    });
    this.stateMachine = stateMachine;
    for (const own of [advance, task, stateMachine]) this.#roles.add(own.grantPrincipal);
    this.#monitoring = new Monitoring(this, 'Monitoring', { service, stateMachine, advance, task });
    const deployment = (): Deployment => ({ ...settings(), stateMachine: stateMachine.stateMachineArn });
    const environment = { LAKEMERGE_DEPLOYMENT: lateJson(deployment), POWERTOOLS_SERVICE_NAME: service };
    this.#host = {
      code: shared.code,
      environment,
      monitoring: this.#monitoring,
      home: this.#home,
      ledger: this.ledger,
      deployment,
      writable: this.#allowed.write,
      grantJobs: (grantee) => this.#grantJobs(grantee),
      grantInspect: (grantee, catalog) => this.#grantInspect(grantee, catalog),
    };
    this.#schedules = new Schedules(this, 'Schedules', this.#host, props.upkeep);
    new CfnOutput(this, 'Deployment', {
      description: 'What --stack reads',
      value: lateJson(() => ({ [OUTPUT_MARK]: id, ...deployment(), viewDatabases: [...this.#viewDatabases] })),
    });
  }

  get grantPrincipal(): IPrincipal {
    return this.#roles;
  }

  /** They notify nobody until they are given actions. */
  get alarms(): readonly Alarm[] {
    return this.#monitoring.alarms;
  }

  allowRead(bucket: IBucket, ...rest: [prefix?: string]): void {
    this.#allow(folderOf(bucket, prefixIn(this, rest)), 'read');
  }

  allowWrite(bucket: IBucket, ...rest: [prefix?: string]): void {
    this.#allow(folderOf(bucket, prefixIn(this, rest)), 'write');
  }

  allowGlue(database: string, ...extra: never[]): void {
    refuseExtra('allowGlue', extra, 'call it once for each database');
    // Glue folds names to lower case, and IAM does not.
    const name = Token.isUnresolved(database) ? database : database.toLowerCase();
    this.#viewDatabases.add(name);
    grantGlue(this.#advance, Stack.of(this), name);
  }

  addCatalog(name: string, props: CatalogProps | string, ...extra: never[]): void {
    const key = String(name).toLowerCase();
    if (this.#catalogs.has(key)) throw new Error(`the catalog ${name} has been added already`);
    const catalog = new GivenCatalog(
      this,
      name,
      typeof props === 'string' ? { location: props } : (props ?? {}),
      extra,
    );
    this.#catalogs.set(key, catalog);
    for (const worker of this.#workers) catalog.grant(worker, worker === this.#advance ? 'commit' : 'task');
    for (const { grantee, catalog: wanted = key } of this.#inspectors) {
      if (wanted === key) catalog.grant(grantee, 'inspect');
    }
  }

  grantRun(grantee: IGrantable, ...extra: never[]): void {
    refuseExtra('grantRun', extra);
    Grant.addToPrincipal({
      grantee,
      actions: ['cloudformation:DescribeStacks'],
      resourceArns: [Stack.of(this).stackId],
    });
    this.#grantJobs(grantee);
  }

  onArrival(id: string, props: ArrivalProps, ...extra: never[]): Arrival {
    this.#desk ??= new ArrivalDesk(this, 'ArrivalDesk', this.#host);
    return new Arrival(this, id, { host: this.#host, desk: this.#desk }, props, extra);
  }

  schedule(id: string, props: ScheduleProps, ...extra: never[]): Rule {
    return this.#schedules.add(this, id, props, extra);
  }

  addApi(props: ApiProps = {}, ...extra: never[]): HttpApi {
    return new HttpApi(this, 'Api', this.#host, props, extra);
  }

  #grantJobs(grantee: IGrantable): void {
    const isOwn = Construct.isConstruct(grantee) && grantee.node.scopes.includes(this);
    if (isOwn) this.#roles.add(grantee.grantPrincipal);
    const grant = (action: string, arn: string): Grant =>
      Grant.addToPrincipal({ grantee, actions: [action], resourceArns: [arn] });
    grant('states:StartExecution', this.stateMachine.stateMachineArn);
    grant('dynamodb:Query', `${this.#jobTable.tableArn}/index/${JOB_INDEX}`);
    grantItems(grantee, this.#jobTable, 'GetItem', 'UpdateItem');
    grantFolder(grantee, this.#home, 'read');
    grantFolder(grantee, this.#jobs, 'write');
  }

  #grantInspect(grantee: IGrantable, wanted?: string): void {
    this.#inspectors.push({ grantee, catalog: wanted });
    for (const [name, catalog] of this.#catalogs) if ((wanted ?? name) === name) catalog.grant(grantee, 'inspect');
  }

  #allow(folder: GrantedFolder, access: FolderAccess): void {
    this.#allowed[access].push(folder);
    for (const worker of this.#workers) grantFolder(worker, folder, access);
  }
}

function checkRange(name: string, value: number, least: number, most: number): void {
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new Error(`${name} must be an integer from ${least} to ${most}, not ${value}`);
  }
}
