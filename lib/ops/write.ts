import type { Batch } from '../columns/column.ts';
import { sum } from '../core/collections.ts';
import { invalid, quote } from '../core/errors.ts';
import { bindNames, fieldNamed, findName, namesOf, requireName } from '../core/names.ts';
import { isNested, nullable, TINYINT } from '../core/types.ts';
import { columnExpr, type Expr } from '../expr/index.ts';
import type { JobRun } from '../job/run.ts';
import { relay, relayTask } from '../job/shuffle/relay.ts';
import { inboxesOf, type ShuffleLayout, type ShuffleRun } from '../job/shuffle/runs.ts';
import { Scatter, type ScatterPlan } from '../job/shuffle/scatter.ts';
import type { TaskContext, TaskKind } from '../job/task.ts';
import type { SpecOf } from '../spec/spec.ts';
import { normalizeKeys, type UpsertRules } from '../table/keyed.ts';
import { plainFields, type Relation, type Scan, type Split, visibleColumns } from '../table/relation.ts';
import { addCounts, type Outcome } from '../table/result.ts';
import type { Attempt } from '../table/retry.ts';
import type { FoundTarget, Stored, Target, TargetPlan } from '../table/target.ts';
import { warnOfGuessedTypes } from '../table/warnings.ts';
import { type Changes, redeclaredColumns, withChanges, withEvolvedColumns } from './changed-columns.ts';
import { setAsideBadRows } from './input/bad-rows.ts';
import { overSplits, readSplits } from './input/index.ts';
import { withInferred } from './input/retype.ts';
import { insertRuns } from './insert.ts';
import { type Load, load } from './load.ts';
import { assignColumn, orWhereAbsent, type Projection, project, retractsRow } from './project.ts';
import { addedFields, declaredFields } from './schema-evolution.ts';
import { missingTarget, requestedPartitioning, writerOf } from './target.ts';

const REPLACES = { append: undefined, overwrite: 'all', 'overwrite-partitions': 'partitions' } as const;

interface WritePlan {
  reader: Scan['reader'];
  /** The write computes one of these for each column of the target. */
  columns: Projection[];
  plan: TargetPlan;
  /** Set for a table with a primary key. */
  primaryKey?: number[];
}

/** Writes without a shuffle, to a target whose rows all go to one place and in any order. */
export const copyTask: TaskKind<WritePlan & { destination: string }, Split, { stored: Stored; rows: number }> = {
  name: 'copy rows',
  ...overSplits,
  async run(context, shared, splits) {
    const { batches, counter } = readRows(context, shared, splits);
    const stored = await (await writerOf(shared.plan)).insert(context, shared.plan, shared.destination, batches);
    return [{ stored, rows: counter.rows }];
  },
};

type RoutePlan = WritePlan & { layout: ShuffleLayout };

async function routing({ plan, layout, primaryKey }: RoutePlan, context: TaskContext): Promise<ScatterPlan> {
  const writer = await writerOf(plan);
  return { layout, route: await writer.router(context, plan), reduce: primaryKey && writer.keyed?.combiner(plan) };
}

export const relayRowsTask = relayTask('relay rows', routing);

export const routeTask: TaskKind<RoutePlan, Split, { runs: ShuffleRun[]; rows: number }> = {
  name: 'route rows',
  explains: 'if-small',
  ...overSplits,
  async run(context, shared, splits) {
    const { batches, counter } = readRows(context, shared, splits);
    const runs = await Scatter.all(context, await routing(shared, context), batches);
    return [{ runs, rows: counter.rows }];
  },
};

export function write(run: JobRun, spec: SpecOf<'write'>): Promise<Outcome> {
  return load(run, spec, false, async (attempt) => {
    const { found } = attempt;
    checkExpected(found, spec.expect);
    const describe = (changes: Changes, inferred: readonly string[] = []): Promise<Relation> => {
      const fields = withChanges(declaredFields(found, spec.schema), changes);
      const known = found.replaced ?? plainFields(fields, visibleColumns({ fields }));
      // A row that says it is a delete needs only its key.
      const needed = found.upsertRules?.rowKind
        ? known.map(({ name, type }) => ({ name, type: nullable(type) }))
        : known;
      return attempt.describe(withInferred(needed, inferred), {
        keys: requestedPartitioning(spec.target),
        named: spec.clusterBy,
      });
    };
    const redeclared = await redeclaredColumns(attempt);
    const changes = await withEvolvedColumns(attempt, redeclared, (inferred) => describe(redeclared, inferred));
    const source = await describe(changes);
    if (REPLACES[spec.mode ?? 'append']) checkHasColumns(source, found.label);
    const brought = source.fields.filter(({ hidden }) => !hidden);
    const added = addedFields(found, declaredFields(found, spec.schema), brought, spec.evolveSchema);
    warnOfGuessedTypes(run, found.label, source, added);
    const target = await found.shape(added, [], changes.changed);
    if (spec.mode === 'overwrite-partitions') checkHasPartitionColumns(source, target);
    return writeInto(attempt, spec, { ...source, reads: [...source.reads, ...changes.reads] }, target);
  });
}

function checkExpected(found: FoundTarget, expect: SpecOf<'write'>['expect']): void {
  const exists = found.fields !== undefined || Boolean(found.replaced?.length);
  if (expect === 'new' && exists) throw invalid(`${found.label} already exists`);
  if (expect === 'existing' && !exists) throw missingTarget(found);
}

/** JSON such as `{}` is most often an empty reply, and would leave the target with nothing but a row of NULLs. */
function checkHasColumns(source: Relation, label: string): void {
  if (source.isEmptyWithoutSchema || source.fields.some(({ hidden, fromPath }) => !hidden && !fromPath)) return;
  throw invalid(`${source.label} has no columns, so it cannot overwrite ${label}`);
}

/** Rows that lack a partition column would all go to the partition of NULL, and replace what earlier loads put there. */
function checkHasPartitionColumns(source: Relation, { label, fields, partitioningColumns }: Target): void {
  for (const { name } of partitioningColumns.map((column) => fields[column])) {
    const given = fieldNamed(name, source.fields);
    if (given && given.lackedBy === undefined) continue;
    throw invalid(
      `${given?.lackedBy ?? source.label} has the column ${quote(name)} neither in its rows nor in its path, ` +
        `so overwrite-partitions cannot tell where in ${label} those rows belong`,
    );
  }
}

/** The source's columns that only some of its files have, where the rows of the others get the target's default. */
function defaultedColumns(source: Relation, { fields, defaults }: Target): number[] {
  return visibleColumns(source).filter((column) => {
    const { name, lackedBy } = source.fields[column];
    return source.probes && lackedBy !== undefined && defaults?.[findName(name, fields)];
  });
}

/** What fills each column of the target, from the source's visible columns and the `Presence` of the `probed` ones. */
function columnsFor(source: Relation, target: Target, probed: number[], rowKind: UpsertRules['rowKind']): Projection[] {
  const fields = plainFields(target.fields, visibleColumns(target));
  const given = plainFields(source.fields, visibleColumns(source));
  const positions = bindNames(namesOf(fields), namesOf(given));
  const visible = visibleColumns(source);
  const probes = positions.map((position) => probed.indexOf(visible[position]));
  const values = fields.map((field, i): Expr => {
    const fallback = target.defaults?.[i];
    if (fallback && positions[i] < 0) return fallback;
    const value = assignColumn(field, given, positions[i]);
    return fallback && probes[i] >= 0
      ? orWhereAbsent(value, columnExpr(given.length + probes[i], TINYINT), fallback)
      : value;
  });
  const kind = values[namesOf(fields).indexOf(rowKind?.column ?? '')] as Expr | undefined;
  return fields.map(({ name, type }, i) => {
    if (!kind || !type.notNull || target.keyed?.primaryKey.includes(i)) return { name, value: values[i] };
    const optional = assignColumn({ name, type: nullable(type) }, given, positions[i]);
    return { name, value: { op: 'case', type, args: [retractsRow(kind), optional, values[i]] } };
  });
}

async function writeInto(attempt: Load, spec: SpecOf<'write'>, source: Relation, target: Target): Promise<Attempt> {
  const { run, found } = attempt;
  const { plan, keyed, soleDestination: destination } = target;
  const fields = plainFields(target.fields, visibleColumns(target));
  const clusterKey = clusterKeyOf(spec, target);
  const probed = defaultedColumns(source, target);
  const columns = columnsFor(source, target, probed, found.upsertRules?.rowKind);
  const scan = await attempt.scan(source, visibleColumns(source), probed, { always: columns, actions: [] });
  const shared = { reader: scan.reader, columns, plan, primaryKey: keyed?.primaryKey };
  const change = { reads: source.reads, replaces: REPLACES[spec.mode ?? 'append'] };

  if (destination !== undefined && !clusterKey) {
    const outputs = await run.stage(copyTask, { ...shared, destination }, scan.splits);
    const rows = sum(outputs, (output) => output.rows);
    const counts = { ...addCounts({ sourceCount: rows, inserted: rows }), ...(await setAsideBadRows(run, scan)) };
    return target.commit({ ...change, counts, stored: outputs.map(({ stored }) => stored) });
  }
  const layout = keyed?.recordLayout ?? { types: fields.map((field) => field.type), key: clusterKey };
  const outputs = await run.stage(routeTask, { ...shared, layout }, scan.splits);
  const sent = outputs.flatMap((output) => output.runs);
  const sourceCount = sum(outputs, (output) => output.rows);
  const runs = await relay(run, relayRowsTask, { ...shared, layout }, sent);
  const rejected = await setAsideBadRows(run, scan);
  if (keyed) {
    return keyed.append(inboxesOf(runs), {
      ...change,
      counts: ({ inserted, deleted }) => ({
        ...addCounts({ sourceCount, inserted, deleted, duplicates: sourceCount - inserted - deleted }),
        ...rejected,
      }),
    });
  }
  const stored = await insertRuns(run, target, layout, runs);
  const counts = { ...addCounts({ sourceCount, inserted: sourceCount }), ...rejected };
  return target.commit({ ...change, stored, counts });
}

function clusterKeyOf({ clusterBy }: SpecOf<'write'>, target: Target): number[] | undefined {
  if (!clusterBy?.length) return undefined;
  if (target.keyed) throw invalid(`${target.label} is sorted by its primary key, so it takes no clusterBy`);
  const fields = plainFields(target.fields, visibleColumns(target));
  return clusterBy.map((name) => {
    const position = requireName(name, fields, target.label);
    if (isNested(fields[position].type)) throw invalid(`clusterBy cannot sort by the nested column ${quote(name)}`);
    return position;
  });
}

function readRows(
  context: TaskContext,
  { reader, columns, plan, primaryKey }: WritePlan,
  splits: readonly Split[],
): { batches: AsyncIterable<Batch>; counter: { rows: number } } {
  const counter = { rows: 0 };
  async function* batches(): AsyncGenerator<Batch> {
    const { keyed } = await writerOf(plan);
    for await (const batch of readSplits(context, reader, splits)) {
      counter.rows += batch.length;
      const rows = project(columns, batch);
      yield keyed && primaryKey ? keyed.toRecords(plan, normalizeKeys(rows, primaryKey)) : rows;
    }
  }
  return { batches: batches(), counter };
}
