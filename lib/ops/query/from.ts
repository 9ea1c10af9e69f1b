import { invalid, quote } from '../../core/errors.ts';
import { call } from '../../expr/calls.ts';
import { EQUAL } from '../../expr/expr.ts';
import type { Expr } from '../../expr/index.ts';
import { dottedNamesIn } from '../../expr/index.ts';
import { compare } from '../../expr/predicates.ts';
import { type From, type FromItem, type JoinClause, type Subquery, subqueriesIn } from '../../spec/query/syntax.ts';
import { type Relation, visibleColumns } from '../../table/relation.ts';
import { KEEPS, keepsAny } from '../join/kernel/side.ts';
import { type Both, both, other, SIDES, type SideName } from '../join/plan.ts';
import type { QueryContext } from './index.ts';
import { joined } from './join.ts';
import { columnValues, listed, shifted } from './relations.ts';
import { bindCondition, findColumn, type NamedColumn, type QueryScope, shiftedColumns } from './scope.ts';
import { withSubqueries } from './subquery.ts';

/** A SELECT without FROM has one row of no columns. */
export async function planFrom(context: QueryContext, from: From | undefined): Promise<QueryScope> {
  if (!from) return { relation: listed([], 1), columns: [] };
  if ('how' in from) return planJoin(context, from);
  return scopeOver('query' in from ? await context.plan(from.query) : await context.open(from.source), from);
}

export function scopeOver(
  relation: Relation,
  { prefixes, columns: names = [] }: Pick<FromItem, 'prefixes' | 'columns'>,
): QueryScope {
  const visible = visibleColumns(relation);
  if (names.length > visible.length) {
    throw invalid(`${quote(prefixes[0][0])} has ${visible.length} columns, and is given ${names.length} names`);
  }
  const values = columnValues(relation);
  const columns = relation.fields.map(({ name, hidden }, position) => ({
    name: names[visible.indexOf(position)] ?? name,
    prefixes,
    value: values[position],
    hidden,
  }));
  return { relation, columns };
}

async function planJoin(context: QueryContext, { how, on, using = [], ...from }: JoinClause): Promise<QueryScope> {
  const scopes = { left: await planFrom(context, from.left), right: await planFrom(context, from.right) };
  for (const subquery of on ? subqueriesIn(on) : []) {
    const side = sideReadBy(subquery, scopes);
    scopes[side] = await withSubqueries(context, scopes[side], [subquery]);
  }
  const width = scopes.left.relation.fields.length;
  const columns = { left: scopes.left.columns, right: shiftedColumns(scopes.right.columns, width) };
  const forms = new Map(scopes.left.forms);
  for (const [text, value] of scopes.right.forms ?? []) forms.set(text, shifted(value, width));
  const all = [...columns.left, ...columns.right];
  const keys = using.map((name) =>
    both((side) => {
      const found = findColumn(columns[side], [name]);
      if (!found) throw invalid(`the ${side} side of a join has no column ${quote(name)}, which USING names`);
      return found.column as NamedColumn & { value: Expr };
    }),
  );
  const conditions = on
    ? [bindCondition({ ...scopes.left, columns: all, forms }, on, context.now)]
    : keys.map(({ left, right }) => compare(left.value, EQUAL, right.value));
  const relation = joined(
    context,
    how,
    both((side) => scopes[side].relation),
    conditions,
  );
  const alone = SIDES.find((side) => !keepsAny(KEEPS[how][other(side)]));
  if (alone) return { relation, columns: scopes[alone].columns };

  const shared = keys.map(({ left, right }): NamedColumn => {
    const value =
      how === 'outer' ? call('coalesce', [left.value, right.value]) : (how === 'right' ? right : left).value;
    return { name: left.name, prefixes: [], value };
  });
  const isKey = (column: NamedColumn): boolean => keys.some(({ left, right }) => column === left || column === right);
  return {
    relation,
    columns: [...shared, ...all.map((column) => (isKey(column) ? { ...column, needsPrefix: true } : column))],
  };
}

/** A subquery in ON is computed for the rows of one side, before the join. */
function sideReadBy({ args, query: { body }, text }: Subquery, scopes: Both<QueryScope>): SideName {
  // A bare name in its WHERE is most likely one of its own columns.
  const inner =
    body.kind === 'select' && body.where ? dottedNamesIn(body.where).filter(({ length }) => length > 1) : [];
  const sidesOf = (paths: readonly string[][]): SideName[] =>
    SIDES.filter((side) => paths.some((path) => findColumn(scopes[side].columns, path)));
  const sought = sidesOf(args.flatMap(dottedNamesIn));
  if (sought.length > 1) throw invalid(`${quote(text)} reads both sides of a join; move it to WHERE`);
  return sought[0] ?? sidesOf(inner)[0] ?? 'left';
}
