import { invalid, type LakeError, quote, unlessKind } from '../core/errors.ts';
import { fieldNamed, findName, namesOf } from '../core/names.ts';
import { formatType, parseType, typeName } from '../core/type-syntax.ts';
import { type DataType, DOUBLE, type Field, isNested, nullable, STRING } from '../core/types.ts';
import { columnExpr, isNull, not } from '../expr/index.ts';
import type { JobRun } from '../job/run.ts';
import type { TaskKind } from '../job/task.ts';
import type { TargetSpec } from '../spec/source.ts';
import type { Relation, RelationField, Scan, Split } from '../table/relation.ts';
import { addCounts, type Outcome } from '../table/result.ts';
import type { ChangedColumn } from '../table/target.ts';
import { describeSource, type FitTask, fitValues, overSplits, readSplits } from './input/index.ts';
import type { Load } from './load.ts';
import { schemaFields } from './schema-evolution.ts';
import { changeTarget } from './target.ts';

/** The columns of a target whose types a job changes. */
export interface Changes {
  changed: ChangedColumn[];
  /** What showed that a column is empty, which must still be so at the commit. */
  reads: Relation['reads'];
}

/** Describes a job's source as it is with the target's types, except that some columns are inferred. */
type Describe = (inferred: readonly string[]) => Promise<Relation>;

/** A job, and the target that it has found. */
type Site = Pick<Load, 'run' | 'found'> & { spec: { target: TargetSpec; schema?: string } };

/** Finds the columns that `schema` gives another type, which only a STRING column that holds nothing but NULL can take. */
export async function redeclaredColumns(site: Site): Promise<Changes> {
  const { label, fields = [] } = site.found;
  const changes: Changes = { changed: [], reads: [] };
  for (const { name, type } of schemaFields(site.found, site.spec.schema)) {
    const existing = fieldNamed(name, fields);
    if (!existing || formatType(nullable(existing.type)) === formatType(nullable(type))) continue;
    const reads = await readsIfEmpty(site, existing);
    if (!reads)
      throw invalid(
        `the schema makes ${quote(name)} ${typeName(type)}, but in ${label} it is ${typeName(existing.type)}`,
      );
    changes.changed.push({ name: existing.name, type: nullable(type), isEmpty: true });
    changes.reads.push(...reads);
  }
  return changes;
}

/**
 * Does an `alter` that gives other types to STRING columns which hold only NULL, or else throws the `refusal` of the
 * table's format. It commits as a write does, since the columns must still be empty then.
 */
export function retypeEmptyColumns(run: JobRun, table: string, schema: string, refusal: LakeError): Promise<Outcome> {
  return changeTarget(run, table, async (found) => {
    const wanted = schemaFields(found, schema);
    const changes = await redeclaredColumns({ run, found, spec: { target: table, schema } }).catch(
      unlessKind('invalid'),
    );
    if (changes?.changed.length !== wanted.length || wanted.some(({ type }) => type.notNull)) throw refusal;
    const target = await found.shape([], [], changes.changed);
    return target.commit({ stored: [], counts: addCounts(), reads: changes.reads });
  });
}

/** Adds the changes of `evolveSchema`, for a job that stores the source's columns under their own names. */
export async function withEvolvedColumns(
  load: Load,
  declared: Changes,
  describe: Describe,
  fitTask?: FitTask,
): Promise<Changes> {
  const { found, spec } = load;
  if (!spec.evolveSchema || !found.fields) return declared;
  const fixed = namesOf(schemaFields(found, spec.schema));
  const open = found.fields.filter(({ name, hidden }) => !hidden && findName(name, fixed) < 0);
  const provisional = open.filter(({ name }) => found.provisional?.includes(name));
  const others = open.filter((field) => !provisional.includes(field));
  const settled = await settleProvisional(load, provisional, describe);
  const widened = await widenColumns(load, others, describe, fitTask);
  return {
    changed: [...declared.changed, ...settled.changed, ...widened],
    reads: [...declared.reads, ...settled.reads],
  };
}

/** The target's fields once the changes are made. */
export function withChanges(fields: readonly RelationField[], { changed }: Changes): RelationField[] {
  return fields.map((field) => ({
    ...field,
    type: changed.find(({ name }) => name === field.name)?.type ?? field.type,
  }));
}

/** A provisional column takes the type of its first values. One that has been given text meanwhile stays STRING for good. */
async function settleProvisional(load: Load, columns: readonly Field[], describe: Describe): Promise<Changes> {
  const changes: Changes = { changed: [], reads: [] };
  const { fields } = columns.length > 0 ? await describe(namesOf(columns)) : { fields: [] };
  for (const column of columns) {
    const given = fieldNamed(column.name, fields);
    if (!given || given.alwaysNull || (given.lackedBy !== undefined && given.type.kind === 'string')) continue;
    const reads = given.type.kind === 'string' ? undefined : await readsIfEmpty(load, column);
    const type = nullable(parseType(formatType(given.type)));
    changes.changed.push(reads ? { name: column.name, type, isEmpty: true } : { name: column.name, type: STRING });
    changes.reads.push(...(reads ?? []));
  }
  return changes;
}

/** A column grows only as far as the source's values need, since a file's wider type is most often its writer's default. */
async function widenColumns(
  load: Load,
  columns: readonly Field[],
  describe: Describe,
  fitTask?: FitTask,
): Promise<ChangedColumn[]> {
  // JSON has no MAP of its own, so the keys of one would be inferred as fields.
  const checked = load.misfits ? columns.filter(({ type }) => type.kind !== 'map' && typeName(type) !== 'STRING') : [];
  const source = await describe(namesOf(checked));
  const positionOf = ({ name }: Field): number => findName(name, source.fields);
  const given = columns.filter((column) => positionOf(column) >= 0);
  const read = load.misfits ? given : [];
  const fits =
    read.length > 0
      ? await fitValues(
          load.run,
          source,
          read.map(positionOf),
          read.map(({ type }) => type),
          fitTask,
        )
      : [];
  return given.flatMap((column, i) => {
    const { name, type } = column;
    const own = source.fields[positionOf(column)];
    // A DOUBLE never fails to fit a FLOAT, but it is rounded.
    const isRounded = type.kind === 'float' && own.type.kind === 'double' && !own.evidence;
    const wanted = isRounded ? { ...DOUBLE, notNull: type.notNull } : (fits?.[i]?.holding ?? type);
    const allowed = limitWidening(type, wanted, (from, to) => load.found.canWiden?.(name, from, to) ?? false);
    return typeName(allowed) === typeName(type) ? [] : [{ name, type: allowed }];
  });
}

/** The wanted type, with the present one in each place where the target's format cannot widen it. */
function limitWidening(from: DataType, to: DataType, canWiden: (from: DataType, to: DataType) => boolean): DataType {
  if (from.kind === 'array' && to.kind === 'array')
    return { ...from, element: limitWidening(from.element, to.element, canWiden) };
  if (from.kind === 'map' && to.kind === 'map')
    return { ...from, value: limitWidening(from.value, to.value, canWiden) };
  if (from.kind !== 'row' || to.kind !== 'row') return !isNested(from) && canWiden(from, to) ? to : from;
  const kept = from.fields.map((field, i) => ({
    ...field,
    type: limitWidening(field.type, to.fields[i].type, canWiden),
  }));
  return { ...from, fields: [...kept, ...to.fields.slice(kept.length)] };
}

/** If a STRING column of the target holds only NULL and may change, gives what was read to find that out. */
async function readsIfEmpty({ run, spec, found }: Site, { name, type }: Field): Promise<Relation['reads'] | undefined> {
  if (formatType(type) !== 'STRING' || !found.canWiden?.(name, type, type)) return undefined;
  const target = await describeSource(run, typeof spec.target === 'string' ? { table: spec.target } : spec.target);
  const column = findName(name, target.fields);
  // Another job may have dropped the column, or given it a type, since the target was found.
  if (column < 0) return target.reads;
  const { reader, splits } = await target.scan([column], not(isNull(columnExpr(column, target.fields[column].type))));
  return (await run.stage(hasRowsTask, { reader }, splits)).includes(true) ? undefined : target.reads;
}

export const hasRowsTask: TaskKind<Pick<Scan, 'reader'>, Split, boolean> = {
  name: 'look for a value',
  explains: 'if-small',
  ...overSplits,
  async run(context, { reader }, splits) {
    for await (const _ of readSplits(context, reader, splits)) return [true];
    return [false];
  },
};
