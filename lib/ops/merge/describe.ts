import { fieldNamed, findName, namesOf } from '../../core/names.ts';
import { typeName } from '../../core/type-syntax.ts';
import type { DataType } from '../../core/types.ts';
import { compileCondition, compileValue, type Expr, type ScopeRelation, type Syntax } from '../../expr/index.ts';
import type { KnownFields, Relation, RelationField } from '../../table/relation.ts';
import { type Changes, withChanges, withEvolvedColumns } from '../changed-columns.ts';
import { valueChecker } from '../input/index.ts';
import { retypeColumns, type SourceExpression, sourceNamesIn, withInferred } from '../input/retype.ts';
import type { Load } from '../load.ts';
import { requestedPartitioning } from '../target.ts';
import { compileOver, isExpression } from './computed.ts';
import { assignmentsOf, copiedColumn, hasStar, knownFields, mentionsOf, type Rules, takesAllColumns } from './rules.ts';

/**
 * Describes a merge's source, and finds the columns of the target that have to change for it. `declared` has the target's
 * columns as they are before `redeclared`.
 */
export async function describeMergeSource(
  load: Load,
  rules: Rules,
  declared: readonly RelationField[],
  redeclared: Changes,
): Promise<{ source: Relation; changes: Changes }> {
  const { spec } = load;
  const takesAll = takesAllColumns(rules, spec.evolveSchema);
  const sourceKeys = rules.on.map(([, name]) => name);
  const namesIn = (texts: string[]): string[] => texts.filter(isExpression).flatMap(sourceNamesIn);
  const describe = (known: KnownFields): Promise<Relation> =>
    load.describe(known, {
      mentions: takesAll ? undefined : mentionsOf(rules),
      keys: [...sourceKeys, ...requestedPartitioning(spec.target)],
      named: [...rules.orderBy, ...namesIn([...rules.orderBy, ...sourceKeys])],
      outerKeys: namesIn(sourceKeys),
      takesPartialRows: rules.isStrategy,
    });
  const computed = await findComputedKeys(load, rules, () =>
    describe(knownFields(rules, withChanges(declared, redeclared), [])),
  );
  const knownAfter = (changes: Changes): KnownFields => knownFields(rules, withChanges(declared, changes), computed);
  const changes = takesAll
    ? await withEvolvedColumns(load, redeclared, (inferred) => describe(withInferred(knownAfter(redeclared), inferred)))
    : redeclared;

  const known = knownAfter(changes);
  const relation = await describe(known);
  const target = withChanges(declared, changes);
  const retyped = await retypeColumns({
    relation,
    known,
    expressions: expressionsOf(rules, relation, target, load.run.job.startedAt),
    pinned: pinnedColumns(rules, known),
    describe,
    checkValues: load.misfits && valueChecker(load.run),
  });
  return { source: retyped ? await describe(retyped.known) : relation, changes };
}

/** The source's sides of `on` that are expressions. Text such as `order-id` is a name if the source has such a column. */
async function findComputedKeys(
  { spec: { source } }: Load,
  { on }: Rules,
  describe: () => Promise<Relation>,
): Promise<string[]> {
  const candidates = on.map(([, name]) => name).filter(isExpression);
  // A file with no header would take the text for a column's name.
  const isUnnamed = 'files' in source && source.csv?.header === false && !source.csv.columns && !source.schema;
  const doubtful = candidates.filter((name) => !isUnnamed || on.some(([own]) => own === name));
  const names = doubtful.length > 0 ? namesOf((await describe()).fields) : [];
  return candidates.filter((name) => findName(name, names) < 0);
}

/** The SQL through which a merge computes something from its source. */
function expressionsOf(
  { on, orderBy, clauses }: Rules,
  { label, fields: given }: Relation,
  target: readonly RelationField[],
  now: number,
): SourceExpression[] {
  const typeOf = (name: string): DataType | undefined => fieldNamed(name, target)?.type;
  const computed = [...on, ...orderBy.map((sql) => ['', sql])]
    .filter(([, sql]) => findName(sql, given) < 0)
    .map(([name, sql]) => ({
      sql,
      compile: (fields: readonly RelationField[]) => compileOver(sql, { label, fields }, 's', typeOf(name)),
    }));
  const inClauses = clauses.flatMap((rule): SourceExpression[] => {
    const { when, condition } = rule;
    if (when === 'bySource') return [];
    const expression = (sql: Syntax, compile: (scope: ScopeRelation[]) => Expr): SourceExpression => ({
      sql,
      compile: (fields) =>
        compile([
          { alias: 's', label, fields },
          ...(when === 'matched' ? [{ alias: 't', label, fields: target }] : []),
        ]),
    });
    const values = assignmentsOf(rule).flatMap(([name, value]) =>
      'sql' in value && copiedColumn(value, when) === undefined
        ? expression(value.sql, (scope) => compileValue(value.sql, scope, typeOf(name), { now }))
        : [],
    );
    return condition === undefined
      ? values
      : [expression(condition, (scope) => compileCondition(condition, scope, { now })), ...values];
  });
  return [...computed, ...inClauses];
}

/** A key keeps its type, and so does text that is stored as it is, since inference could spell it anew. */
function pinnedColumns(rules: Rules, known: KnownFields): string[] {
  const copied = rules.clauses.flatMap((rule) =>
    assignmentsOf(rule).flatMap(([, value]) => copiedColumn(value, rule.when) ?? []),
  );
  const keys = rules.on.map(([name]) => name);
  const isStored = (name: string): boolean =>
    (hasStar(rules) && findName(name, keys) < 0) || findName(name, copied) >= 0;
  const texts = known.filter(({ name, type }) => typeName(type) === 'STRING' && isStored(name));
  return [...new Set([...rules.on.map(([, name]) => name), ...namesOf(texts)])];
}
