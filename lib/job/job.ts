import type { Clock } from '../core/clock.ts';
import type { Spec } from '../spec/spec.ts';
import type { AttachedCatalogs, Registry } from '../storage/catalogs.ts';
import type { BeginCommit, Ledger } from '../storage/ledger.ts';
import type { ByteRange, Store } from '../storage/store.ts';
import type { Machine } from './resources.ts';

/** A spec, with all that its runner decided. It is plain JSON. */
export interface Job {
  version: 1;
  id: string;
  spec: Spec;
  /** Tells a repeat of this job from another under the same token. */
  fingerprint: string;
  /**
   * A token for each path in the `files` of a `write`, `merge` or `apply`. The commit records them, and the job leaves
   * out the files whose tokens the target already has. Such a job needs a token of its own, or is repeatable.
   */
  fileTokens?: Record<string, string>;
  /** Where the job reads copies of a user's files or folders, what the user calls each. */
  originals?: Record<string, string>;
  /** A dry run stores and commits nothing. An explanation stops before the heavy work. */
  mode: 'run' | 'dry-run' | 'explain';
  /** Milliseconds since 1970. It is what `now()` gives throughout the job. */
  startedAt: number;
  warehouse: string;
  /** A folder of this job alone, for its journal and shuffles. */
  scratch: string;
  /** What relative paths in the spec start from. Without it they are refused. */
  directory?: string;
  /** How many tasks can run at once. */
  workers: number;
  /** A stage with less work than this runs inside `advance`. */
  inlineBytes: number;
  /**
   * Whether the runner may call `advance` twice for one step, as after a timeout. Such a job commits under its id when
   * it has no token, and leaves the files of a failure to expiry, since another attempt may have committed them.
   */
  repeatable: boolean;
}

/** What differs between the places where jobs run. */
export interface Environment {
  store: Store;
  /** Only a job that commits asks for it. */
  ledger(): Promise<Ledger>;
  /**
   * Every table format calls this just before the request that commits, whether that goes to the ledger, a store or a
   * catalog, and sends the request only if it resolves. It rejects with `CommitWithheld` if the job was cancelled;
   * otherwise the job can no longer be. `receipt` says where the ledger will show that the commit landed, if it will.
   */
  beginCommit?: BeginCommit;
  /** Where the Iceberg views of tables on S3 are registered. */
  registry?(): Promise<Registry>;
  catalogs?: AttachedCatalogs;
  clock: Clock;
  machine: Machine;
  /** What this invocation has used so far, where the job runs on Lambda. */
  gbSeconds?(): number;
  /** Whether this invocation has used so much of its time that further work should wait for the next step. */
  isLate?(): boolean;
  /** Once this is set, work stops at its next read or write of rows. */
  signal?: { readonly aborted: boolean };
  /** Tells the runner that tasks are likely to come, so that it can get ready while the job plans. */
  expectTasks?(): void;
  /** A runner that gives each task a machine of its own says here what more than one core can do for it. */
  cores?: Cores;
  /** The functions that assignments may name. */
  functions(): Promise<Readonly<Record<string, unknown>>>;
}

export interface Cores {
  count: number;
  /** Runs tasks side by side on this machine. One that fails may leave no result. */
  run(tasks: TaskPointer[]): Promise<void>;
}

/** Points at a task's input and at the place for its result. It is small, whatever the task. */
export interface TaskPointer {
  version: 1;
  stage: string;
  /** The parts of the stage's object: what all tasks share, then this task's items. */
  ranges: [ByteRange, ByteRange];
  result: string;
}

/** Tasks that may run in any order, at once, and more than once. A checkpoint is a stage that has none. */
export interface Stage {
  name: string;
  tasks: TaskPointer[];
}
