import { invalid, quote } from '../../core/errors.ts';
import { findName, namesOf } from '../../core/names.ts';
import type { JobRun } from '../../job/run.ts';
import type { AnyTaskKind } from '../../job/task.ts';
import type { SpecOf } from '../../spec/spec.ts';
import type { Relation, RelationField } from '../../table/relation.ts';
import type { JobCounts, Outcome } from '../../table/result.ts';
import type { Attempt } from '../../table/retry.ts';
import type { Change, Target } from '../../table/target.ts';
import { warnOfGuessedTypes } from '../../table/warnings.ts';
import { redeclaredColumns } from '../changed-columns.ts';
import { type Load, load } from '../load.ts';
import { addedFields, declaredFields } from '../schema-evolution.ts';
import { changeTarget, missingTarget } from '../target.ts';
import { broadcastTask, unmatchedTask } from './broadcast-match.ts';
import { goesByKey, mergeBucketTask, mergeByKey } from './by-key.ts';
import { editInPlace, editTask, mergeByScan } from './by-scan.ts';
import { Compiler, type KeyPair, pairKeys } from './compile.ts';
import {
  inputsOfColumn,
  isExpression,
  type MergeSource,
  storedOrder,
  withComputedColumns,
  withPresenceColumns,
} from './computed.ts';
import { describeMergeSource } from './describe.ts';
import { findFunction } from './functions/call.ts';
import { hasClause, type Program, remapClause } from './program.ts';
import { recordsTask, relayChangesTask } from './rerouted-rows.ts';
import { assignmentsOf, hasStar, parseRule, type Rule, type Rules, rulesOf, takesAllColumns } from './rules.ts';
import { locateTask, pairTask, relayKeysTask, relayMatchesTask, visitTask } from './shuffle-match.ts';
import { prepareTask, relaySourceTask } from './source.ts';

export const MERGE_TASKS: readonly AnyTaskKind[] = [
  prepareTask,
  mergeBucketTask,
  broadcastTask,
  unmatchedTask,
  locateTask,
  pairTask,
  visitTask,
  editTask,
  recordsTask,
  relaySourceTask,
  relayKeysTask,
  relayMatchesTask,
  relayChangesTask,
];

/** A merge that has passed every check that needs no rows. */
export interface Merge {
  run: JobRun;
  load: Load;
  rules: Rules;
  source: MergeSource;
  target: Target;
  keys: KeyPair[];
  program: Program;
  /** Set where the source was worked out from changes. The commit takes their index, and these counts of them. */
  applies?: Pick<Change, 'changeIndex'> & { counts: Partial<JobCounts> };
}

/**
 * Runs a MERGE. `planMerge` checks it against the target and types its clauses. Then rows are matched in one of three
 * ways, each of which ends in the commit. After a lost race, `load` starts again from the new target.
 */
export function merge(run: JobRun, spec: SpecOf<'merge'>): Promise<Outcome> {
  const hasSql =
    spec.strategy === undefined || [...(spec.orderBy ?? []), ...Object.values(spec.on ?? [])].some(isExpression);
  return load(run, spec, hasSql, async (attempt) => {
    const planned = await planMerge(attempt, spec);
    return isSelfMerge(spec, planned) ? mergeWithItself(planned) : matchAndCommit(planned, spec.allowEmptySource);
  });
}

export function matchAndCommit(planned: Merge, allowEmptySource: boolean | undefined): Promise<Attempt> {
  const { keyed } = planned.target;
  return keyed && goesByKey(planned, keyed) ? mergeByKey(planned, keyed) : mergeByScan(planned, allowEmptySource);
}

/** UPDATE and DELETE are merges with one clause and no source. */
export async function modify(run: JobRun, spec: SpecOf<'update' | 'delete'>): Promise<Outcome> {
  const clause = parseRule('matched', spec.where, spec.op === 'update' ? spec.set : undefined);
  if (clause.set && Object.keys(clause.set).length === 0) throw invalid('the update sets no column');
  await checkFunctions(run, [clause]);
  return changeTarget(run, spec.target, async (found) => {
    if (!found.fields) throw missingTarget(found);
    const target = await found.shape([], []);
    const compiler = new Compiler(target, undefined, [], { keepsLacked: false, now: run.job.startedAt });
    return editInPlace(run, target, await compiler.compile([clause]));
  });
}

async function planMerge(load: Load, spec: SpecOf<'merge'>): Promise<Merge> {
  const { run, found } = load;
  if (!found.fields && spec.strategy !== 'upsert' && spec.strategy !== 'insert') throw missingTarget(found);
  const declared = declaredFields(found, spec.schema);
  const redeclared = await redeclaredColumns(load);
  const rules = rulesOf(spec, found, declared);
  const { clauses, on, orderBy, isStrategy } = rules;
  await checkFunctions(run, clauses);

  const { source: described, changes } = await describeMergeSource(load, rules, declared, redeclared);
  // A strategy's order over the target's columns is computed from the values as they will be stored.
  const ownOrder = orderBy.filter(
    (sql) =>
      !described.isEmptyWithoutSchema && !(isStrategy && storedOrder(sql, { label: found.label, fields: declared })),
  );
  const reads = [...described.reads, ...changes.reads];
  const keepsLacked = isStrategy || spec.evolveSchema === true;
  const computed = withComputedColumns({ ...described, reads }, [...on.map(([, name]) => name), ...ownOrder]);
  const source = keepsLacked && (!isStrategy || spec.strategy === 'insert') ? withPresenceColumns(computed) : computed;
  const brought = takesAllColumns(rules, spec.evolveSchema) ? broughtFields(rules, source, declared) : [];
  const mayAdd = spec.evolveSchema || declared.length === 0;
  const stored = mayAdd ? brought : withoutOrderAndKeyInputs(rules, source, brought, declared);
  const added = addedFields(found, declared, stored, spec.evolveSchema);
  const target = await found.shape(
    added,
    on.map(([name]) => name),
    changes.changed,
  );
  const keys = pairKeys(on, target, source, run.job.startedAt);
  checkMissingColumns(source, keys, rules, target, keepsLacked);
  warnOfGuessedTypes(run, found.label, source, added);

  // A source with nothing in it has no columns to check the clauses against, and no rows for them to act on.
  const usable = source.isEmptyWithoutSchema ? clauses.filter(({ when }) => when === 'bySource') : clauses;
  const program = await new Compiler(target, source, keys, { keepsLacked, now: run.job.startedAt }).compile(usable);
  return {
    run,
    load,
    rules: source.isEmptyWithoutSchema ? { ...rules, orderBy: [] } : rules,
    source,
    target,
    keys,
    program,
  };
}

/** Leaves out the columns that the target lacks and that only order the rows or give their keys. */
function withoutOrderAndKeyInputs(
  { on, orderBy }: Rules,
  source: MergeSource,
  brought: readonly RelationField[],
  declared: readonly RelationField[],
): RelationField[] {
  const inputs = [...on.map(([, name]) => name), ...orderBy]
    .map((name) => findName(name, source.fields))
    .flatMap((position) => (position < 0 ? [] : inputsOfColumn(source, position)))
    .map((position) => source.fields[position].name);
  const isKey = (name: string): boolean => on.some(([own]) => own === name);
  return brought.filter(({ name }) => isKey(name) || !inputs.includes(name) || findName(name, declared) >= 0);
}

/**
 * Files are united by filling in NULL, which as a key or through `*` would do what no file does alone. A strategy keeps
 * the stored value in place of such a NULL, but only where the source can still tell it from a real one.
 */
function checkMissingColumns(
  source: Relation,
  keys: readonly KeyPair[],
  rules: Rules,
  target: Target,
  keepsLacked: boolean,
): void {
  const updates = hasClause(rules, 'matched');
  const clears = keepsLacked ? updates && hasStar(rules) && !source.probes : hasStar(rules);
  for (const [position, { name, lackedBy, sparseIn }] of source.fields.entries()) {
    const isKey = keys.some((pair) => pair.source === position);
    const isCleared = clears && findName(name, target.fields) >= 0;
    if (lackedBy !== undefined && (isKey || isCleared)) {
      throw invalid(
        `${lackedBy} lacks the column ${quote(name)}, which other files have; merge such files in separate jobs`,
      );
    }
    if (sparseIn !== undefined && isCleared && rules.isStrategy && !isKey) {
      throw invalid(
        `only some rows of ${sparseIn} have the key ${quote(name)}, and a join makes it NULL in the others; ` +
          'set that source\'s "absent" to "null" to store those NULLs',
      );
    }
  }
}

async function checkFunctions(run: JobRun, clauses: readonly Rule[]): Promise<void> {
  for (const [, value] of clauses.flatMap(assignmentsOf)) if ('fn' in value) await findFunction(run.context, value.fn);
}

/** Lists the source's columns under the names that they would have in the target. */
function broughtFields({ on }: Rules, source: MergeSource, declared: readonly RelationField[]): RelationField[] {
  const names = namesOf(source.fields);
  const hidden = namesOf(declared.filter((field) => field.hidden));
  // A key that the target computes has no column to fill.
  const stored = on.filter(([name]) => findName(name, declared) >= 0 || !isExpression(name) || declared.length === 0);
  const keyPositions = stored.map(([, sourceName]) => findName(sourceName, names));
  const computedKeys = stored.filter((_, i) => source.fields[keyPositions[i]]?.computed).map(([name]) => name);
  return source.fields.flatMap((field, position) => {
    const [name] = stored[keyPositions.indexOf(position)] ?? [field.name];
    if (field.computed) return keyPositions.includes(position) ? { ...field, name } : [];
    if (field.hidden || findName(name, [...hidden, ...computedKeys]) >= 0) return [];
    if (findName(name, [field.name]) === 0) return field;
    const rival = findName(name, names);
    if (rival >= 0 && !keyPositions.includes(rival)) {
      throw invalid(
        `the source's ${quote(field.name)} and ${quote(names[rival])} would both fill ${quote(name)}; leave one out with "columns"`,
      );
    }
    return { ...field, name };
  });
}

function isSelfMerge({ source, target }: SpecOf<'merge'>, { keys, target: { fields }, source: read }: Merge): boolean {
  const whole =
    'table' in source &&
    source.table === target &&
    Object.values(source).filter((value) => value !== undefined).length === 1;
  const [{ target: own, source: other }] = keys;
  return (
    whole &&
    keys.length === 1 &&
    !keys[0].computed &&
    fields[own].hidden === true &&
    own === other &&
    fields.length === read.fields.length
  );
}

/** A table is merged with itself by row id. Each row matches itself and nothing else, so no source is read. */
async function mergeWithItself({ run, target, program }: Merge): Promise<Attempt> {
  const { fields, key } = program;
  const clauses = program.clauses
    .filter(({ when }) => when === 'matched')
    .map((clause) => remapClause(clause, (position) => position % fields.length));
  const rows = (await target.countRows()) ?? 0;
  return editInPlace(run, target, { ...program, clauses, key: { ...key, source: key.target } }, ({ matched }) => ({
    sourceCount: rows,
    unchanged: rows - matched,
  }));
}
