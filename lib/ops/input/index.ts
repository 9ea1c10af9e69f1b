import type { Bounds } from '../../columns/bounds.ts';
import { groupRows } from '../../columns/key-index.ts';
import { valueAt } from '../../columns/values.ts';
import { hasKind, invalid } from '../../core/errors.ts';
import { formatScalar } from '../../core/format-scalar.ts';
import { checkDistinct, namesOf, requireName } from '../../core/names.ts';
import { type DataType, nullable } from '../../core/types.ts';
import { allOf, compileCondition, type Expr, parseExpression, remapColumns, type Syntax } from '../../expr/index.ts';
import type { JobRun } from '../../job/run.ts';
import type { TaskContext, TaskKind } from '../../job/task.ts';
import type { ParsedSource } from '../../spec/source.ts';
import type { Store } from '../../storage/store.ts';
import type { Sources } from '../../table/format.ts';
import { readAhead } from '../../table/prefetch.ts';
import type {
  KnownFields,
  Relation,
  RelationField,
  Scan,
  SourceBatch,
  SourceKind,
  SourceUse,
  Split,
} from '../../table/relation.ts';
import { formatOf, loadedFormat, loadFormat } from '../../tables/index.ts';
import { joinsOver } from '../join/index.ts';
import type { JoinSources } from '../join/plan.ts';
import { queriesOver } from '../query/index.ts';
import { computeBatch, isComputeStep } from '../query/reader.ts';
import { describeSince, sinceSource } from '../since/index.ts';
import { checkColumnsReadable, describeFiles, describeRows } from './files.ts';
import { combineFits, type Fit, fitOf } from './fit-values.ts';
import { filesSource } from './read-files.ts';
import { type Retyping, retypeColumns, sourceNamesIn } from './retype.ts';
import { shuffledSource } from './shuffled.ts';

const anySource: JoinSources = {
  describe: describeSource,
  read: readSplits,
  divide: divideSplit,
  distinctTexts,
  footerBounds: readFooterBounds,
};
export const joins = joinsOver(anySource);
export const queries = queriesOver(anySource);

/** What a table format may do with a job's source. */
export const sources: Sources = { describe: describeSource, distinctTexts };

export async function describeSource(
  run: JobRun,
  source: ParsedSource,
  known: KnownFields = [],
  use: SourceUse = {},
): Promise<Relation> {
  if ('absent' in source && source.absent === 'keep' && !use.takesPartialRows) {
    throw invalid('absent: "keep" is for the source of an upsert or an update by strategy; here a missing key is NULL');
  }
  // A row that the condition drops need not meet a target's NOT NULL.
  const expected =
    source.where === undefined ? known : known.map((field) => ({ ...field, type: nullable(field.type) }));
  const condition = source.where === undefined ? undefined : parseExpression(source.where);
  const describe = (types: KnownFields): Promise<Relation> =>
    describeWhole(run, source, types, {
      ...use,
      mentions: (source.columns ?? use.mentions)?.concat(condition ? sourceNamesIn(condition) : []),
      named: [...(use.named ?? []), ...(source.columns ?? [])],
    });
  const relation = await describe(expected);
  const { label, fields } = relation;
  const checkValues = use.misfits && valueChecker(run);
  const own =
    condition && (await compileWhere(source, condition, { relation, known: expected, describe, checkValues }));
  const positions = source.columns?.map((name) => requireName(name, fields, label));
  const selected = positions?.map((position) => ({ ...fields[position], hidden: false })) ?? fields;
  checkDistinct(namesOf(selected));
  if (use.mentions === undefined && !use.joinKeys) checkColumnsReadable(selected);
  const inner = (position: number): number => positions?.[position] ?? position;
  return {
    ...relation,
    fields: selected,
    scan(columns, where, probed, checks) {
      const conditions = [own, where && remapColumns(where, inner)].filter((each): each is Expr => each !== undefined);
      return relation.scan(columns.map(inner), allOf(conditions), probed?.map(inner), checks);
    },
  };
}

/** Files can give their condition a column in another type than they give the job, which gets only the rows that pass. */
async function compileWhere(
  source: ParsedSource,
  sql: Syntax,
  retyping: Omit<Retyping, 'expressions' | 'pinned'>,
): Promise<Expr> {
  const { label, fields } = retyping.relation;
  const compile = (seen: readonly RelationField[]): Expr => compileCondition(sql, [{ label, fields: seen }]);
  const isText = 'files' in source || 'rows' in source;
  const retyped = isText
    ? await retypeColumns({ ...retyping, expressions: [{ sql, compile }], pinned: [] })
    : undefined;
  return compile(retyped?.fields ?? fields);
}

async function describeWhole(run: JobRun, source: ParsedSource, known: KnownFields, use: SourceUse): Promise<Relation> {
  if ('table' in source && source.since !== undefined)
    return describeSince(anySource, run, { ...source, since: source.since });
  if ('table' in source || 'folder' in source)
    return (await formatOf(source)).open(run, source, { known, use, sources });
  if ('query' in source) return queries.describe(run, source, known, use);
  if ('join' in source) return joins.describe(run, source.join, known, use);
  return 'rows' in source ? describeRows(run, source, known, use) : describeFiles(run, source, known, use);
}

/** The rows of some splits of a scan, in order. No batch is empty. */
export async function* readSplits(
  context: TaskContext,
  reader: Scan['reader'],
  splits: readonly Split[],
  isNarrow?: Scan['isNarrow'],
): AsyncGenerator<SourceBatch> {
  if (isNarrow && isComputeStep(reader)) {
    // Only the stored rows are read ahead, since what is computed from them may be far larger.
    for await (const batch of readSplits(context, reader.input, splits, isNarrow)) {
      const computed = computeBatch(reader, batch);
      if (computed.length > 0) yield computed;
    }
    return;
  }
  const kind = await kindOf(reader);
  const read = (content: unknown): AsyncIterable<SourceBatch> => kind.read(context, reader, content);
  // The split of a join or a query may use all of the task's memory, whatever its rows weigh.
  const parts =
    'prunes' in reader ? [readAhead(context, { splits, isNarrow }, read)] : splits.map(({ content }) => read(content));
  for (const part of parts) for await (const batch of part) if (batch.length > 0) yield batch;
}

export async function readFooterBounds(
  store: Store,
  reader: Scan['reader'],
  content: unknown,
): Promise<(Bounds | undefined)[]> {
  return (await kindOf(reader)).footerBounds?.(store, reader, content) ?? [];
}

export function divideSplit(reader: Scan['reader'], split: Split): Split[] {
  const kind = ownKind(reader) ?? loadedFormat(reader.kind).reader;
  return kind.divide?.(reader, split) ?? [split];
}

/** The `weigh` and `divide` of a task that reads splits of a scan. */
export const overSplits = {
  weigh: (split: Split): number => split.bytes,
  divide: (split: Split, { reader }: Pick<Scan, 'reader'>): Split[] => divideSplit(reader, split),
};

function distinctTexts(run: JobRun, { reader, splits }: Scan): Promise<string[]> {
  return run.stage(distinctTextsTask, { reader }, splits);
}

/** Gives the distinct values of a scan of one column as text, without NULL. Two tasks may give the same value. */
export const distinctTextsTask: TaskKind<Pick<Scan, 'reader'>, Split, string> = {
  name: 'read distinct values',
  explains: 'if-small',
  ...overSplits,
  async run(context, { reader }, splits) {
    const texts = new Set<string>();
    for await (const { columns, length } of readSplits(context, reader, splits)) {
      for (const row of groupRows(columns, length).firstRows) {
        const value = valueAt(columns[0], row);
        if (value !== null) texts.add(formatScalar(value, columns[0].type));
      }
    }
    return [...texts];
  },
};

/** Reads some columns, and says how each relates to a type. It gives undefined where they cannot even be read. */
export async function fitValues(
  run: JobRun,
  relation: Relation,
  columns: number[],
  types: DataType[],
  task = fitValuesTask,
): Promise<Fit[] | undefined> {
  try {
    const { reader, splits } = await relation.scan(columns);
    return (await run.stage(task, { reader, types }, splits)).reduce(combineEach, fitsOfNothing(types));
  } catch (error) {
    // The job meets the same error, and reports it.
    if (hasKind(error, 'invalid', 'unsupported')) return undefined;
    throw error;
  }
}

export function valueChecker(run: JobRun): Retyping['checkValues'] {
  return async (...args) => (await fitValues(run, ...args))?.map(({ fits }) => fits) ?? [];
}

export type FitTask = TaskKind<Pick<Scan, 'reader'> & { types: DataType[] }, Split, Fit[]>;

export const fitValuesTask = fitTaskOver('check values against types', readSplits);

export function fitTaskOver(name: string, read: typeof readSplits): FitTask {
  return {
    name,
    explains: 'if-small',
    ...overSplits,
    async run(context, { reader, types }, splits) {
      let fits = fitsOfNothing(types);
      for await (const { columns } of read(context, reader, splits)) {
        fits = combineEach(
          fits,
          types.map((type, i) => fitOf(columns[i], type)),
        );
      }
      return [fits];
    },
  };
}

function fitsOfNothing(types: readonly DataType[]): Fit[] {
  return types.map((holding) => ({ fits: true, holding }));
}

function combineEach(earlier: readonly Fit[], later: readonly Fit[]): Fit[] {
  return earlier.map((fit, i) => combineFits(fit, later[i]));
}

type AnySourceKind = SourceKind<unknown, unknown>;

async function kindOf(reader: Scan['reader']): Promise<AnySourceKind> {
  return ownKind(reader) ?? (await loadFormat(reader.kind)).reader;
}

/** Input files, shuffled rows, joins and queries are read here. Any other kind of reader is named after its table format. */
function ownKind({ kind }: Scan['reader']): AnySourceKind | undefined {
  const kinds: Record<string, AnySourceKind> = {
    files: filesSource,
    shuffled: shuffledSource,
    join: joins,
    query: queries,
    since: sinceSource,
  };
  return kinds[kind];
}
