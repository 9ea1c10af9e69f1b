import type {
  AlterFields,
  ApplyOptions,
  Assignments,
  CompactFields,
  CreateFields,
  Description,
  ExpireFields,
  Filter,
  FolderOptions,
  HistoryEntry,
  JobResult,
  MergeOptions,
  Options,
  Selection,
  Source,
  TableSelection,
  TagEntry,
  TagFields,
  TimeTravel,
  UpsertOptions,
  WriteOptions,
} from 'lakemerge';
import { invalid } from '../core/errors.ts';
import { optionsIn } from '../core/options.ts';
import type { Given } from '../spec/spec.ts';
import { Dataset, SELECTION, specOf, TableOrFolder } from './dataset.ts';
import type { Engine } from './engine.ts';
import { type Call, jobOf, optionsFor } from './options.ts';

/** The verbs that change rows. Each is one job, and applies in full or not at all. */
export abstract class LakeTarget extends TableOrFolder {
  protected readonly engine: Engine;
  readonly #target: unknown;

  constructor(engine: Engine, target: unknown) {
    super();
    this.engine = engine;
    this.#target = target;
  }

  async write(source: Source, options?: WriteOptions, ...extra: never[]): Promise<JobResult> {
    return this.#change({ op: 'write', source: specOf(source, this.engine) }, { verb: 'write', options, extra });
  }

  async upsert(source: Source, options?: UpsertOptions, ...extra: never[]): Promise<JobResult> {
    const job: Given = { op: 'merge', source: specOf(source, this.engine), target: this.#target, strategy: 'upsert' };
    const known = optionsFor(job).filter((name) => !name.startsWith('when'));
    const { strategy = 'upsert', ...others } = optionsIn<MergeOptions>('upsert', options, [...known, 'strategy']);
    if (strategy !== 'upsert') throw invalid('upsert has no other strategy; give "strategy" to merge');
    return this.#change(job, { verb: 'upsert', options: others, extra });
  }

  async merge(source: Source, options: MergeOptions, ...extra: never[]): Promise<JobResult> {
    return this.#change({ op: 'merge', source: specOf(source, this.engine) }, { verb: 'merge', options, extra });
  }

  update(set: Assignments, options?: Options<Filter>, ...extra: never[]): Promise<JobResult> {
    return this.#change({ op: 'update', set }, { verb: 'update', options, extra });
  }

  async delete(options: Options<Filter>, ...extra: never[]): Promise<JobResult> {
    if (!options) throw invalid('delete takes { where: CONDITION }, or {} for every row');
    return this.#change({ op: 'delete' }, { verb: 'delete', options, extra });
  }

  async #change(job: Given, call: Call): Promise<JobResult> {
    return this.engine.run(...jobOf({ ...job, target: this.#target }, call));
  }
}

/** A table, which need not exist yet. */
export class LakeTable extends LakeTarget {
  readonly name: string;

  constructor(engine: Engine, name: string) {
    super(engine, name);
    this.name = name;
  }

  async create(options: Options<CreateFields<Source>>, ...extra: never[]): Promise<JobResult> {
    const { like, ...others } = optionsIn('create', options, optionsFor({ op: 'create', table: this.name }));
    const job: Given = { op: 'create', like: like && specOf(like, this.engine), table: this.name };
    return this.engine.run(...jobOf(job, { verb: 'create', options: others, extra }));
  }

  async apply(source: Source, options: ApplyOptions, ...extra: never[]): Promise<JobResult> {
    const job: Given = { op: 'apply', source: specOf(source, this.engine), target: this.name };
    return this.engine.run(...jobOf(job, { verb: 'apply', options, extra }));
  }

  alter(options: Options<AlterFields>, ...extra: never[]): Promise<JobResult> {
    return this.#administer('alter', options, extra);
  }

  compact(options?: Options<CompactFields>, ...extra: never[]): Promise<JobResult> {
    return this.#administer('compact', options, extra);
  }

  expire(options?: Options<ExpireFields>, ...extra: never[]): Promise<JobResult> {
    return this.#administer('expire', options, extra);
  }

  rollback(options: Options<TimeTravel>, ...extra: never[]): Promise<JobResult> {
    return this.#administer('rollback', options, extra);
  }

  tag(name: string, options?: Options<TagFields>, ...extra: never[]): Promise<JobResult> {
    return this.#onTag('tag', name, options, extra);
  }

  untag(name: string, options?: Options<{ ifExists?: boolean }>, ...extra: never[]): Promise<JobResult> {
    return this.#onTag('untag', name, options, extra);
  }

  async tags(options?: Options, ...extra: never[]): Promise<TagEntry[]> {
    return (await this.#administer('tags', options, extra)).tags as TagEntry[];
  }

  repair(options?: Options, ...extra: never[]): Promise<JobResult> {
    return this.#administer('repair', options, extra);
  }

  drop(options?: Options<{ ifExists?: boolean }>, ...extra: never[]): Promise<JobResult> {
    return this.#administer('drop', options, extra);
  }

  async describe(options?: Options<TimeTravel>, ...extra: never[]): Promise<Description> {
    return (await this.#administer('describe', options, extra)).description as Description;
  }

  async history(options?: Options<{ limit?: number }>, ...extra: never[]): Promise<HistoryEntry[]> {
    return (await this.#administer('history', options, extra)).history as HistoryEntry[];
  }

  read(options?: TableSelection, ...extra: never[]): Dataset {
    const selection = optionsIn('read', options, [...SELECTION, 'snapshot', 'asOf', 'since'], extra);
    return new Dataset(this.engine, { ...selection, table: this.name });
  }

  async #administer(op: Given['op'], options: object | undefined, extra: readonly unknown[]): Promise<JobResult> {
    return this.engine.run(...jobOf({ op, table: this.name }, { verb: op, options, extra }));
  }

  async #onTag(op: 'tag' | 'untag', name: string, options: object | undefined, extra: never[]): Promise<JobResult> {
    return this.engine.run(...jobOf({ op, table: this.name, name }, { verb: op, options, extra }));
  }
}

/** A folder of Parquet files, which need not exist yet. */
export class LakeFolder extends LakeTarget {
  readonly path: string;

  constructor(engine: Engine, path: string, options: FolderOptions) {
    super(engine, { ...options, folder: path });
    this.path = path;
  }

  async compact(options?: Options<Pick<CompactFields, 'full'>>, ...extra: never[]): Promise<JobResult> {
    const table = this.path.endsWith('/') ? this.path : `${this.path}/`;
    return this.engine.run(...jobOf({ op: 'compact', table }, { verb: 'compact', options, extra }));
  }

  read(options?: Selection, ...extra: never[]): Dataset {
    return new Dataset(this.engine, { ...optionsIn('read', options, SELECTION, extra), folder: this.path });
  }
}
