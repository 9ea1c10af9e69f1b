import { posix } from 'node:path';
import { isChar, TRIMMED_TEXT, withSpelling } from '../../core/char.ts';
import { sum } from '../../core/collections.ts';
import { corrupt, hasKind, invalid, quote } from '../../core/errors.ts';
import { findName, namesOf, requireName } from '../../core/names.ts';
import { type DataType, isNested, nullable } from '../../core/types.ts';
import type { JobRun } from '../../job/run.ts';
import { below } from '../../storage/store.ts';
import { type ChangeIndex, indexFileName, readChangeIndex, unknownIndex } from '../../table/change-index.ts';
import type { RelationField } from '../../table/relation.ts';
import type { FoundTarget, Target } from '../../table/target.ts';
import { VALID_FROM, VALID_TO } from './edits.ts';
import { type FoldPlan, foldRecords } from './fold.ts';
import { type RecordShape, storedShape, type TableColumn } from './records.ts';

/** A lookup opens each run, so with this many the newest are joined. */
const MAX_RUNS = 8;

export interface FoundIndex extends ChangeIndex {
  location: string;
}

export function findIndex(run: JobRun, found: FoundTarget): Promise<FoundIndex | undefined> {
  return run.remember('read the change index', async () => {
    const location = found.findChangeIndex ? await found.findChangeIndex() : null;
    if (location === undefined) throw unknownIndex(found.label);
    return location === null ? undefined : { ...(await readChangeIndex(run.context.store, location)), location };
  });
}

/** A clean-up of orphans may have taken the files of an index, since no manifest names them. */
export function explainLostIndex(error: unknown, label: string): never {
  if (!hasKind(error, 'not-found') || !/(lakemerge-changes|_lakemerge\/changes)\//.test(error.file ?? '')) throw error;
  throw corrupt(
    `${error.file} is missing, so ${label} cannot tell late changes from new ones; restore the file, or overwrite ` +
      'the table with a write, after which apply starts afresh',
    error,
  );
}

/** The names that the key's columns have now. */
export function keyNamesOf({ label, fields = [] }: FoundTarget, index: ChangeIndex): string[] {
  return index.key.map((id) => {
    const field = fields.find((each) => each.id === id);
    if (!field) throw invalid(`${label} has lost a column of the key by which its changes were applied`);
    return field.name;
  });
}

export function shapeOf({ label, fields: all }: Target, on: readonly string[], isHistory: boolean): RecordShape {
  const fields = all.filter(({ hidden }) => !hidden);
  const named = (name: string): RelationField => fields[requireName(name, namesOf(fields), label)];
  const columnOf = ({ name, id, type }: RelationField): TableColumn => ({ name, id: id as number, type: plain(type) });
  const key = on.map(named);
  const times = isHistory ? [VALID_FROM, VALID_TO].map(named) : [];
  const nested = [...key, ...times].find(({ type }) => isNested(type));
  if (nested) throw invalid(`apply cannot compare the nested column ${quote(nested.name)}`);
  const values = fields.filter((field) => ![...key, ...times].includes(field)).map(columnOf);
  return {
    key: key.map(columnOf).map((column) => (isChar(column.type) ? { ...column, type: TRIMMED_TEXT } : column)),
    values,
    valueIds: values.map(({ id }) => id),
    time: times[0] && plain(times[0].type),
  };
}

/** The merge pads a CHAR value as its column does, which may be otherwise for a later job. */
function plain(type: DataType): DataType {
  return nullable(withSpelling(type, 'trimmed'));
}

export function isValidity(name: string): boolean {
  return findName(name, [VALID_FROM, VALID_TO]) >= 0;
}

/** How tasks see an index, or the lack of one. */
export function foldPlanOf(target: Target, shape: RecordShape, index: FoundIndex | undefined): FoldPlan {
  return {
    label: target.label,
    shape,
    folder: index ? posix.dirname(index.location) : (target.indexFolder as string),
    generation: index?.generation ?? 0,
    runs: index?.runs ?? [],
    truncates: (index?.truncates ?? []).map((truncate) => ({ ...truncate, isStored: true })),
    purgedUpTo: index?.purgedUpTo,
    defaults: shape.values.map(
      ({ id }) => target.defaults?.[target.fields.findIndex((each) => each.id === id)] ?? null,
    ),
  };
}

/**
 * The runs of an index, of which the newest are joined if there are many. A run joins them unless it is larger than they
 * are together, so a record is written again only as often as its run can double.
 */
export async function joinRunsIfMany(run: JobRun, plan: FoldPlan): Promise<ChangeIndex['runs']> {
  if (plan.runs.length < MAX_RUNS || run.job.mode !== 'run') return plan.runs;
  const rows = plan.runs.map((files) => sum(files, (file) => file.rows));
  let first = rows.length - 2;
  while (first > 0 && rows[first - 1] <= sum(rows.slice(first), (count) => count)) first--;
  return [...plan.runs.slice(0, first), (await joinRuns(run, plan, first)).files];
}

/** Writes the runs from one on as a single run, without the events that newer ones among them have outdated. */
export function joinRuns(run: JobRun, plan: FoldPlan, first: number): ReturnType<typeof foldRecords> {
  const shape = storedShape(plan.shape);
  return foldRecords(run, { ...plan, shape, runs: [], purgedUpTo: undefined }, plan.runs.slice(first), []);
}

/** Writes the index that follows the plan's, and gives its location. Nothing names it until the commit. */
export function writeIndex(
  run: JobRun,
  { folder, generation }: FoldPlan,
  content: Omit<ChangeIndex, 'version' | 'generation'>,
): Promise<string> {
  const { key, history, ordering, newest, truncates, purgedUpTo, lastDelete } = content;
  const runs = content.runs.filter((files) => files.length > 0);
  const index: ChangeIndex = {
    version: 1,
    generation: generation + 1,
    key,
    history,
    ordering,
    newest,
    truncates,
    purgedUpTo,
    lastDelete,
    runs,
  };
  return run.remember('write the change index', async () => {
    const location = below(folder, indexFileName(index.generation, run.context.clock.uuid(), 'json'));
    const upload = run.context.store.upload(location);
    await upload.write(Buffer.from(JSON.stringify(index)));
    await upload.finish();
    return location;
  });
}
