/** A subquery becomes a join, or a literal if it is one value that no outer row bears on. */
import { valueAt } from '../../columns/values.ts';
import { invalid, quote } from '../../core/errors.ts';
import { BIGINT, BOOLEAN } from '../../core/types.ts';
import { call } from '../../expr/calls.ts';
import { EQUAL, type ExprOf, GREATER } from '../../expr/expr.ts';
import {
  columnExpr,
  dottedNamesIn,
  type Expr,
  isNull,
  literalExpr,
  remapColumns,
  type Syntax,
} from '../../expr/index.ts';
import { NULL } from '../../expr/literal.ts';
import { caseOf } from '../../expr/operators.ts';
import { compare, not, or } from '../../expr/predicates.ts';
import type { TaskKind } from '../../job/task.ts';
import { formsIn, isForm, type Select, type Subquery, writtenConjuncts } from '../../spec/query/syntax.ts';
import type { Scan, Split } from '../../table/relation.ts';
import { type Both, type JoinSources, SIDES } from '../join/plan.ts';
import { type AggregateCall, aggregated } from './aggregate.ts';
import type { QueryContext } from './index.ts';
import { joined, keysAndFilters, marked } from './join.ts';
import { checked, columnValues, filtered, shifted } from './relations.ts';
import { bindCondition, bindValue, findColumn, type QueryScope, shiftedColumns, withForm } from './scope.ts';

const TRUE = literalExpr(true, BOOLEAN);
const FALSE = literalExpr(false, BOOLEAN);

/** A subquery's rows before its correlation. */
interface Inner {
  scope: QueryScope;
  /** The conditions that read outer columns, by position in the outer relation's columns and then the inner's. */
  correlation: Expr[];
  /** What it selects, which is nothing for a correlated `*`. */
  items: Syntax[];
}

/** Gives the first two values of a scan of one column, which is enough to tell that a subquery has too many. */
export function firstValuesTask(sources: JoinSources): TaskKind<Pick<Scan, 'reader'>, Split, Expr> {
  return {
    name: 'read a subquery',
    explains: 'if-small',
    weigh: (split) => split.bytes,
    divide: (split, { reader }) => sources.divide(reader, split),
    async run(context, { reader }, splits) {
      const values: Expr[] = [];
      for await (const { columns, length } of sources.read(context, reader, splits)) {
        for (let row = 0; row < Math.min(length, 2); row++)
          values.push(literalExpr(valueAt(columns[0], row), columns[0].type));
        if (values.length > 1) break;
      }
      return values;
    },
  };
}

/** Keeps the rows for which all conditions hold. One that is IN or EXISTS as a whole needs only a semi or anti join. */
export async function filterScope(
  context: QueryContext,
  given: QueryScope,
  conditions: readonly Syntax[],
): Promise<QueryScope> {
  let scope = given;
  for (const condition of conditions) {
    const negated = condition.kind === 'not' && isForm(condition.args[0], 'exists') ? condition.args[0] : undefined;
    const test = isForm(condition, 'exists', 'in') ? condition : negated;
    scope = await withSubqueries(context, scope, test ? test.args : [condition]);
    if (!test) {
      scope = { ...scope, relation: filtered(scope.relation, [bindCondition(scope, condition, context.now)]) };
      continue;
    }
    const inner = await planInner(context, scope, test);
    const sides = { left: scope.relation, right: inner.scope.relation };
    const equalities = test.form === 'in' ? soughtPairs(context, scope, test, inner).map(isEqual) : [];
    const rows = joined(context, negated ? 'left_anti' : 'left_semi', sides, [...inner.correlation, ...equalities]);
    scope = { ...scope, relation: rows };
  }
  return scope;
}

/** A scope in which the subqueries of some expressions have values. Its relation keeps its rows, and gains columns. */
export async function withSubqueries(
  context: QueryContext,
  given: QueryScope,
  expressions: readonly Syntax[],
): Promise<QueryScope> {
  let scope = given;
  for (const subquery of expressions.flatMap((syntax) => openSubqueries(given, syntax))) {
    if (scope.forms?.has(subquery.text)) continue;
    const inner = await planInner(context, scope, subquery);
    if (subquery.form !== 'scalar') scope = withTest(context, scope, subquery, inner);
    else if (inner.correlation.length > 0) scope = withCorrelatedValue(context, scope, subquery, inner);
    else scope = await withConstant(context, scope, subquery, inner);
  }
  return scope;
}

/** The subqueries that still need a value. Those in an aggregate or in a key of GROUP BY have had theirs. */
function openSubqueries(scope: QueryScope, syntax: Syntax): Subquery[] {
  const isKnown = (syntax.kind === 'extension' && scope.forms?.has(syntax.text)) || scope.groupedValue?.(syntax);
  if (isKnown || !('args' in syntax)) return [];
  const inner = syntax.args.flatMap((arg) => openSubqueries(scope, arg));
  return isForm(syntax, 'scalar', 'exists', 'in') ? [...inner, syntax] : inner;
}

async function planInner(context: QueryContext, outer: QueryScope, subquery: Subquery): Promise<Inner> {
  const { body } = subquery.query;
  const conditions = body.kind === 'select' ? writtenConjuncts(body.where) : [];
  const mayBeOuter = (path: string[]): boolean =>
    outer.columns.some(({ name }) => path.some((part) => part.toLowerCase() === name.toLowerCase()));
  if (body.kind === 'select' && conditions.flatMap(dottedNamesIn).some(mayBeOuter)) {
    const from = await context.planFrom(body.from);
    const isOuter = (path: string[]): boolean => !findColumn(from.columns, path) && !!findColumn(outer.columns, path);
    const correlated = conditions.filter((condition) => dottedNamesIn(condition).some(isOuter));
    if (correlated.length > 0) {
      const items = correlatedItems(subquery, body);
      const scope = await filterScope(
        context,
        from,
        conditions.filter((condition) => !correlated.includes(condition)),
      );
      const pairs = {
        relation: scope.relation,
        columns: shiftedColumns(scope.columns, outer.relation.fields.length),
        outer: outer.columns,
      };
      return { scope, items, correlation: correlated.map((condition) => bindCondition(pairs, condition, context.now)) };
    }
  }
  const relation = await context.plan(subquery.query);
  const columns = columnValues(relation).map((value, i) => ({ name: `${i}`, prefixes: [], value }));
  return {
    scope: { relation, columns },
    correlation: [],
    items: columns.map(({ name }) => ({ kind: 'name', path: [name] })),
  };
}

/** Refuses a correlated subquery whose clauses would have to run once for each outer row. */
function correlatedItems({ form, query, text }: Subquery, select: Select): Syntax[] {
  const values = select.items.flatMap((item) => ('value' in item ? [item.value] : []));
  const clauses = {
    'GROUP BY': select.groupBy.length > 0,
    HAVING: select.having,
    row_number: select.qualify ?? values.some((value) => formsIn(value, 'window').length > 0),
    LIMIT: query.offset ?? (query.limit !== undefined && (form !== 'exists' || query.limit === 0)),
    DISTINCT: select.distinct && form === 'scalar',
    'an aggregate': form !== 'scalar' && values.some((value) => formsIn(value, 'aggregate').length > 0),
  };
  const [clause] = Object.entries(clauses).find(([, present]) => present) ?? [];
  if (clause)
    throw invalid(`the correlated subquery ${quote(text)} cannot have ${clause}; join with a subquery in FROM`);
  return select.items.length === values.length ? values : [];
}

function itemsOf({ text, args }: Subquery, { items }: Inner): Syntax[] {
  if (items.length === Math.max(args.length, 1)) return items;
  throw invalid(`the subquery ${quote(text)} must select ${args.length > 1 ? `${args.length} columns` : 'one column'}`);
}

/** Each value that IN seeks, and the inner row's. */
function soughtPairs({ now }: QueryContext, outer: QueryScope, subquery: Subquery, inner: Inner): Both<Expr>[] {
  return itemsOf(subquery, inner).map((item, i) => ({
    left: bindValue(outer, subquery.args[i], now),
    right: shifted(bindValue(inner.scope, item, now), outer.relation.fields.length),
  }));
}

function isEqual({ left, right }: Both<Expr>): Expr {
  return compare(left, EQUAL, right);
}

/** IN is TRUE with an equal value, and else NULL if a comparison is, which takes a NULL on either side. */
function withTest(context: QueryContext, outer: QueryScope, subquery: Subquery, inner: Inner): QueryScope {
  const width = outer.relation.fields.length;
  let { relation } = outer;
  const exists = (...conditions: Expr[]): Expr => {
    const gained = relation.fields.length - width;
    const moved = [...inner.correlation, ...conditions].map((condition) =>
      remapColumns(condition, (position) => (position < width ? position : position + gained)),
    );
    relation = marked(context, { left: relation, right: inner.scope.relation }, moved);
    return not(isNull(columnExpr(relation.fields.length - 1, BOOLEAN)));
  };
  if (subquery.form === 'exists') {
    const found = exists();
    return withForm(outer, subquery, found, relation);
  }
  const pairs = soughtPairs(context, outer, subquery, inner);
  const found = exists(...pairs.map(isEqual));
  // Two rows of values that differ somewhere are unequal, whatever NULLs they hold.
  const mayBeEqual = pairs.length > 1 ? pairs.map((pair) => call('coalesce', [isEqual(pair), TRUE])) : [];
  const unknown = SIDES.map((side) => exists(or(pairs.map((pair) => isNull(pair[side]))), ...mayBeEqual));
  return withForm(outer, subquery, caseOf([found, TRUE, or(unknown), NULL, FALSE]), relation);
}

/** The value is known before the outer query is planned, so a condition on it prunes files. */
async function withConstant(
  { sources, run }: QueryContext,
  outer: QueryScope,
  subquery: Subquery,
  inner: Inner,
): Promise<QueryScope> {
  itemsOf(subquery, inner);
  const { relation } = inner.scope;
  const { reader, splits, fields } = await relation.scan([0]);
  const values = await run.stage(firstValuesTask(sources), { reader }, splits);
  if (values.length > 1) throw invalid(tooManyRows(subquery));
  const literal = { ...(values[0] ?? NULL), type: fields[0].type } as ExprOf<'literal'>;
  // A text literal would take the type of whatever it meets, which the subquery's column does not.
  const value: Expr =
    literal.type.kind === 'string' && literal.value === null
      ? { op: 'coalesce', type: literal.type, args: [literal] }
      : literal;
  return withForm(outer, subquery, value, { ...outer.relation, reads: [...outer.relation.reads, ...relation.reads] });
}

/** The inner rows are grouped by their side of the equalities, and each outer row is joined with its group. */
function withCorrelatedValue(context: QueryContext, outer: QueryScope, subquery: Subquery, inner: Inner): QueryScope {
  const [item] = itemsOf(subquery, inner);
  const parts = keysAndFilters({ left: outer.relation, right: inner.scope.relation }, inner.correlation);
  if (!parts?.keys.length) throw invalid(`the subquery ${quote(subquery.text)} can be correlated only by equalities`);
  const bind = (syntax: Syntax): Expr => bindValue(inner.scope, syntax, context.now);
  const forms = formsIn(item, 'aggregate');
  const calls: AggregateCall[] =
    forms.length > 0
      ? forms.map(({ name, distinct, args }) => ({ name, distinct, args: args.map(bind) }))
      : [
          { name: 'max_by', distinct: false, args: [bind(item), TRUE] },
          { name: 'count', distinct: false, args: [] },
        ];
  const groups = aggregated(
    context,
    filtered(inner.scope.relation, parts.filters.right),
    parts.keys.map(({ right }) => right),
    calls,
  );
  const width = outer.relation.fields.length;
  const columns = groups.fields.map(({ type }, position) => columnExpr(width + position, type));
  const equalities = parts.keys.map(({ left }, i) => compare(left, EQUAL, columns[i]));
  const relation = joined(context, 'left', { left: outer.relation, right: groups }, [
    ...equalities,
    ...parts.filters.left,
  ]);
  const values = columns.slice(parts.keys.length);
  if (forms.length === 0) {
    const isMany = compare(values[1], GREATER, literalExpr(1n, BIGINT));
    return withForm(outer, subquery, values[0], checked(relation, isMany, tooManyRows(subquery)));
  }
  // An outer row with no group has counted no rows.
  const results = forms.map(({ name, text }, i): [string, Expr] => [
    text,
    name === 'count' ? call('coalesce', [values[i], literalExpr(0n, BIGINT)]) : values[i],
  ]);
  const ungrouped = inner.scope.columns.map((column) => ({ ...column, value: undefined }));
  const value = bindValue(
    { relation, columns: ungrouped, outer: outer.columns, forms: new Map(results) },
    item,
    context.now,
  );
  return withForm(outer, subquery, value, relation);
}

function tooManyRows({ text }: Subquery): string {
  return `the subquery ${quote(text)} stands for one value, and has more than one row`;
}
