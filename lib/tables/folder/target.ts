import { range, sum } from '../../core/collections.ts';
import { hasKind, invalid, quote, unlessKind } from '../../core/errors.ts';
import { checkDistinct, namesOf, requireName } from '../../core/names.ts';
import { parseFields } from '../../core/type-syntax.ts';
import { type Field, nullable, withMilliTimes } from '../../core/types.ts';
import { widensTo } from '../../core/widening.ts';
import { locate } from '../../job/location.ts';
import type { JobRun } from '../../job/run.ts';
import type { FolderTargetSpec } from '../../spec/source.ts';
import { below } from '../../storage/store.ts';
import { fileTokensOf, idempotencyKeyWithFiles } from '../../table/file-tokens.ts';
import type { Sources } from '../../table/format.ts';
import { idempotencyKeyOf } from '../../table/idempotency.ts';
import { checkEmptyOverwrite, checkHasPartitions } from '../../table/overwrite.ts';
import { checkPartitionField, partitionPath } from '../../table/paths/hive-partitions.ts';
import { type Outcome, outcomeOf } from '../../table/result.ts';
import { type Attempt, CONFLICTED, type TargetFinder } from '../../table/retry.ts';
import { checkRowCounts } from '../../table/row-count-check.ts';
import type { Access, Change, FoundTarget, NewColumn, Stored, Target, TargetSplits } from '../../table/target.ts';
import { withAlignedFiles } from './align-files.ts';
import { type Before, planChange } from './change.ts';
import {
  checkPartitionedBy,
  describeFolder,
  type Folder,
  partitionFields,
  partitionNames,
  rowsIn,
  type SurveyedFile,
  samplesOf,
} from './folder.ts';
import { compactionOf, withJoinedFiles } from './join-files.ts';
import { type FolderState, Journal } from './journal.ts';
import { checkHidesNoRows, checkOverwrite } from './overwrite.ts';
import { checkLetterCase } from './places.ts';
import { settlePartitionTypes } from './settle-types.ts';
import { folderSplitOf, listFolder, planFolderSplits, surveyFolder, warnOfOtherRows } from './source.ts';
import { rewrittenStyleOf, styleOf } from './style.ts';
import { parquetAmong } from './survey.ts';
import { marksFolderOf } from './turns.ts';
import { stageEmptyFile } from './write.ts';
import type { FolderFiles, FolderPlan } from './writer.ts';

/** A folder as a job found it. */
interface Found extends FolderState {
  label: string;
  files: SurveyedFile[];
  spentTokens: readonly string[];
  /** Whether the job overwrites the folder with rows that it reads from it. */
  rewritesItself: boolean;
}

export function folderFinder(run: JobRun, spec: FolderTargetSpec, sources: Sources): TargetFinder {
  return {
    find: () => findFolder(run, spec, sources),
    // Reading a file that another job has replaced is a conflict.
    isLostRace: async (error) => hasKind(error, 'conflict'),
  };
}

async function findFolder(run: JobRun, target: FolderTargetSpec, sources: Sources): Promise<FoundTarget> {
  const { folder: label, partitionBy } = target;
  const { spec } = run.job;
  const location = locate(run.job, label);
  const { state, replay, spent } = await run.remember('open the target folder', async () => {
    const listed = await listFolder(run, location);
    return {
      state: listed,
      replay: await findReplay(run, location, listed),
      spent: await new Journal(run.context.store, location).spent(fileTokensOf(run.job)),
    };
  });
  run.priority.enter({ label, folder: marksFolderOf(state.turn) });

  const files = replay ? [] : await surveyFolder(run, location, state.entries);
  const listed = { label, location, entries: state.entries, files };
  if (!replay) {
    await checkHidesNoRows(run, listed);
    warnOfOtherRows(run, location, state.entries, files);
  }
  const mode = spec.op === 'write' ? (spec.mode ?? 'append') : 'append';
  const rewritesItself = spec.op === 'write' && mode !== 'append' && (await checkOverwrite(run, spec, listed));
  const found: Found = { ...state, label, files, spentTokens: spent, rewritesItself };

  const declared = 'schema' in spec && spec.schema !== undefined ? parseFields(spec.schema) : [];
  const describe = async (): Promise<Folder> => {
    const guessed = describeFolder(location, files, declared);
    const settled = await settlePartitionTypes({ run, sources, spent }, label, guessed);
    return settled.length > 0 ? describeFolder(location, files, declared, settled) : guessed;
  };
  // An overwrite is also the way out for a folder whose files disagree.
  const replaced =
    mode === 'overwrite' && declared.length === 0 ? await describe().catch(unlessKind('invalid')) : undefined;
  const existing = files.length > 0 && mode !== 'overwrite' ? await describe() : undefined;
  if (existing) checkPartitionedBy(label, existing.schema, partitionBy);
  return {
    label,
    fields: existing?.schema.fields,
    replaced: replaced?.schema.fields.map(({ name, type }) => ({ name, type: nullable(type) })),
    primaryKey: [],
    replay,
    spentTokens: spent,
    canWiden:
      existing &&
      ((column, from, to) => widensTo(from, to) && !namesOf(partitionFields(existing.schema)).includes(column)),
    provisional: existing && provisionalColumns(existing),
    async shape(brought, _, changed = []) {
      const added = brought.map((column) => ({ ...column, type: withMilliTimes(column.type) }));
      if (existing) return new FolderTarget(run, found, withColumns(label, existing, added, changed), added, changed);
      const folder = newFolder(label, location, added, partitionBy ?? partitionNames(location, files));
      return new FolderTarget(run, found, folder, added);
    },
  };
}

/** A folder of Parquet files that a job changes. */
class FolderTarget implements Target {
  readonly label: string;
  readonly fields: Field[];
  readonly partitioningColumns: number[];
  readonly soleDestination: string | undefined;
  readonly plan: FolderPlan;
  readonly #run: JobRun;
  readonly #found: Found;
  readonly #folder: Folder;

  /** The `added` columns are the last. Every file is rewritten for one whose type has `changed`, so that all agree. */
  constructor(run: JobRun, found: Found, folder: Folder, added: readonly NewColumn[], changed: readonly Field[] = []) {
    const { schema, files } = folder;
    checkHasPartitions(run.job.spec, found.label, schema.partition);
    this.#run = run;
    this.#found = found;
    this.#folder = folder;
    this.label = found.label;
    this.fields = schema.fields;
    this.partitioningColumns = schema.partition;
    this.soleDestination = schema.partition.length === 0 ? '' : undefined;
    const gained = files.length > 0 ? range(schema.fields.length).slice(schema.fields.length - added.length) : [];
    const provisional = namesOf(added.filter((column) => column.provisional));
    const style = found.rewritesItself
      ? rewrittenStyleOf(schema, found.files)
      : styleOf(schema, samplesOf(files), samplesOf(found.files));
    const widened = [
      ...new Set([
        ...style.widened,
        ...changed.filter(({ type }) => type.kind !== 'string').map(({ name }) => namesOf(schema.fields).indexOf(name)),
      ]),
    ];
    this.plan = {
      format: 'folder',
      ...schema,
      ...style,
      widened,
      added: gained,
      provisional: provisional.length > 0 ? provisional : undefined,
    };
  }

  async countRows(): Promise<number> {
    return sum(this.#folder.files, rowsIn);
  }

  async planSplits({ scanned, touched, where }: Access): Promise<TargetSplits> {
    const splits = await planFolderSplits(this.#run, this.#folder, scanned.length, where);
    const weighed = { schema: this.#folder.schema, columns: [...new Set([...scanned, ...touched])] };
    return { reader: null, splits: splits.map(({ file, rowGroups }) => folderSplitOf(weighed, file, rowGroups)) };
  }

  async commit(given: Change): Promise<Attempt> {
    const before = { ...this.#found, folder: this.#folder };
    const joined = await withJoinedFiles(this.#run, this.plan, this.#folder, given);
    const change = await withAlignedFiles(this.#run, this.plan, before, joined);
    return this.#run.remember('commit to the folder', () => this.#apply(before, change));
  }

  async #apply(before: Found & Before, change: Change): Promise<Attempt> {
    const run = this.#run;
    const { store, clock } = run.context;
    const { turn, entries, files, spentTokens } = before;
    checkRowCounts(this.label, change);
    checkEmptyOverwrite(run.job.spec, this.label, change, sum(files, rowsIn));
    const uuid = clock.uuid();
    const idempotencyKey = idempotencyKeyWithFiles(run, spentTokens);
    const stored = [...change.stored, ...(await this.#placeholder(change))];
    const { result, moves, removals } = planChange(before, { ...change, stored }, uuid);
    if (run.job.spec.op === 'compact') result.upkeep = [compactionOf(this.label, files, change)];
    const hasWork = idempotencyKey !== undefined || moves.length + removals.length > 0;
    if (run.job.mode !== 'run' || !hasWork) return { status: 'committed', result };

    await checkLetterCase(store, this.plan.location, entries, moves);
    await run.priority.giveWay();
    const { preservedFiles: _, ...kept } = result;
    const proposal = { moves, removals, uuid, turn, read: files, idempotencyKey, result: kept };
    const hasWon = await new Journal(store, this.plan.location).commit(proposal, run.environment.beginCommit);
    if (!hasWon) return CONFLICTED;
    run.keepUploads();
    return { status: 'committed', result };
  }

  /** Stages an empty file where the folder would have no file, and so would lose its columns. */
  async #placeholder({ stored }: Change): Promise<Stored<FolderFiles>[]> {
    const hasFiles = this.#folder.files.length > 0 || stored.some(({ rowDelta }) => rowDelta !== 0);
    if (hasFiles) return [];
    const fields = partitionFields(this.plan);
    const nulls = fields.map(() => null);
    const partition = partitionPath(fields, nulls);
    return [{ files: { staged: [await stageEmptyFile(this.#run.context, this.plan)], partition }, rowDelta: 0 }];
  }
}

/** A receipt has no `preservedFiles`, which would make it grow with the folder. They are the folder's other files now. */
async function findReplay(run: JobRun, location: string, { entries }: FolderState): Promise<Outcome | undefined> {
  const { store } = run.context;
  const idempotencyKey = run.job.mode === 'run' ? idempotencyKeyOf(run) : undefined;
  const earlier = idempotencyKey && (await new Journal(store, location).replay<Partial<Outcome>>(idempotencyKey));
  if (!earlier) return undefined;
  const result = outcomeOf({ ...earlier.result, replayed: earlier.replayed });
  if (earlier.result.preservedFiles) return result;
  const changed = new Set([...result.rewrittenFiles, ...result.insertedFiles]);
  const others = entries.filter(({ path, isLink }) => !isLink && !changed.has(below(location, path)));
  const preserved = await parquetAmong(store, location, others);
  return { ...result, preservedFiles: preserved.map(({ path }) => below(location, path)) };
}

function newFolder(label: string, location: string, fields: Field[], partitionBy: readonly string[]): Folder {
  if (fields.length === 0) throw invalid(`${label} would have no columns; give it a schema`);
  checkDistinct(namesOf(fields));
  const owner = `the new content of ${label}, which partitionBy or its present paths partition,`;
  const schema = { location, fields, partition: partitionBy.map((name) => requireName(name, namesOf(fields), owner)) };
  checkDistinct(namesOf(partitionFields(schema)));
  partitionFields(schema).forEach(checkPartitionField);
  if (partitionBy.length === fields.length) throw invalid(`${label} needs a column that is not in partitionBy`);
  return { schema, files: [] };
}

/** The STRING columns that a file notes as provisional, or that have Arrow's null type in every file. */
function provisionalColumns({ schema, files }: Folder): string[] {
  const samples = samplesOf(files);
  const noted = samples.flatMap(({ provisional = [] }) => provisional);
  const columns = samples.flatMap((sample) => sample.columns);
  const isUntyped = (name: string): boolean => columns.every((column) => column.name !== name || column.untyped);
  const texts = schema.fields.filter(
    ({ type }, column) => type.kind === 'string' && !schema.partition.includes(column),
  );
  return namesOf(texts).filter((name) => noted.includes(name) || isUntyped(name));
}

function withColumns(label: string, folder: Folder, added: readonly Field[], changed: readonly Field[]): Folder {
  const required = added.find(({ type }) => type.notNull);
  if (required) throw invalid(`${quote(required.name)} cannot be NOT NULL, as the rows that ${label} has lack it`);
  const kept = folder.schema.fields.map((field) => changed.find(({ name }) => name === field.name) ?? field);
  const fields = [...kept, ...added].map(({ name, type }) => ({ name, type }));
  checkDistinct(namesOf(fields));
  return { ...folder, schema: { ...folder.schema, fields } };
}
