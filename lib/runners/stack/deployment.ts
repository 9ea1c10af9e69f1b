import type { CatalogSettings } from '../../aws/catalogs/settings.ts';
import type { Requests } from '../../job/meter.ts';
import { below, type Store } from '../../storage/store.ts';
import { ownLocation } from '../../storage/warehouse.ts';

/** What the stack's functions are told about it. */
export interface StackSettings {
  version: 1;
  /** The release of lakemerge that was deployed. */
  release: string;
  warehouse: string;
  /** The names of two DynamoDB tables. */
  ledger: string;
  jobTable: string;
  /** How many tasks of one job run at once. */
  workers: number;
  /** How many cores each function has, where that is more than one. */
  cores?: number;
  /** The folders at `s3://` that a spec may read from, and those that it may also write to. No slash ends them. */
  readable: string[];
  writable: string[];
  /** The Iceberg catalogs that a spec may name, by their names in lower case. */
  catalogs?: Record<string, StackCatalog>;
}

/** A catalog that the stack was given. It holds no secret, only the ARN of one. */
export interface StackCatalog extends Omit<CatalogSettings, 'token' | 'credential'> {
  readOnly?: boolean;
  /** The folder at `s3://` in which its tables' files may lie. A spec cannot name it as a path. */
  files?: string;
}

/** What it takes to start jobs. The stack publishes it as an output. */
export interface Deployment extends StackSettings {
  stateMachine: string;
  /** The Glue databases of `allowGlue`. Only the output has them, for `doctor`. */
  viewDatabases?: string[];
}

export function homeOf({ stateMachine }: Deployment): { region: string; account: string } {
  const [region, account] = stateMachine.split(':').slice(3);
  return { region, account };
}

/** The deployment output's JSON text starts with this key, whose value is the construct's id. */
export const OUTPUT_MARK = 'lakemergeEngine';
/** The job table's index by time. */
export const JOB_INDEX = 'by-time';
/** Conditions on a job's item, in which `#name` stands for the attribute `name`. */
export const IS_OPEN = 'attribute_exists(#id) AND attribute_not_exists(#endedAt)';
export const NOT_COMMITTING = `${IS_OPEN} AND attribute_not_exists(#committing)`;
/** How long a job's record and files are kept. */
export const JOB_DAYS = 14;

/** The state machine's input, and its state between stages. Its size does not depend on the job. */
export interface StepInput {
  job: string;
  step: number;
}

/** Where a job keeps its files. */
export interface JobFiles {
  job: string;
  /** An ending goes here only if it is too large for the job's record. */
  ending: string;
  /** Copies of the caller's local files. */
  input: string;
  scratch: string;
  /** The result of a read that has no folder of its own. It outlasts the scratch. */
  fragments: string;
}

/**
 * What the stack adds to the requests of a job with so many stages. The job is written once and read by each step,
 * each stage's list of tasks is written and read, and two folders are cleared at the end.
 */
export function stackRequests(stages: number): Requests {
  return { get: stages + 1 + stages, put: 1 + stages + 2, delete: Math.min(stages, 1) };
}

export function filesOf({ warehouse }: Pick<StackSettings, 'warehouse'>, jobId: string): JobFiles {
  const at = (name: string): string => below(ownLocation(warehouse, 'jobs'), jobId, name);
  return {
    job: at('job.json'),
    ending: at('ending.json'),
    input: at('input'),
    scratch: at('scratch'),
    fragments: at('fragments'),
  };
}

/** Deletes a job's copies and scratch. It never rejects, since the bucket's lifecycle rule takes what is left. */
export async function removeWorkingFiles(store: Store, { input, scratch }: JobFiles): Promise<void> {
  await Promise.allSettled([input, scratch].map((folder) => store.deleteFolder(folder)));
}
