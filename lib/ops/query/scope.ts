import { invalid, quote } from '../../core/errors.ts';
import { findNamesakes, suggest } from '../../core/names.ts';
import { CLOCK_NAMES, compileValue, rowField } from '../../expr/bind.ts';
import type { Expr, Syntax } from '../../expr/index.ts';
import { asCondition } from '../../expr/predicates.ts';
import { hasPrefix, isForm, type QueryForm } from '../../spec/query/syntax.ts';
import type { Relation } from '../../table/relation.ts';
import { shifted } from './relations.ts';

/** A column that the expressions of a SELECT may name. */
export interface NamedColumn {
  name: string;
  /** What may come before the name. */
  prefixes: string[][];
  /** The value is missing after a GROUP BY that does not have the column. */
  value?: Expr;
  /** `*` leaves it out, as it does `_ROW_ID`. */
  hidden?: boolean;
  /** One side's key in a join with USING. Its bare name means the column that both sides share. */
  needsPrefix?: boolean;
}

/** The rows of a SELECT at one step, and what its expressions mean there. */
export interface QueryScope {
  relation: Relation;
  columns: NamedColumn[];
  /** The values of the aggregates, windows and subqueries that the relation has, by their text. */
  forms?: ReadonlyMap<string, Expr>;
  /** After a GROUP BY, this finds the expressions that the rows are grouped by. */
  groupedValue?(syntax: Syntax): Expr | undefined;
  /** The columns of the query around a subquery. A name means one of them only if it is none of `columns`. */
  outer?: NamedColumn[];
}

const MISPLACED_SUBQUERY = 'a correlated subquery cannot hold it in its own list of columns or its correlation';
const MISPLACED: Record<QueryForm['form'], string> = {
  aggregate: 'an aggregate belongs in SELECT, HAVING, QUALIFY or ORDER BY, and not inside another',
  window: 'row_number belongs in SELECT, QUALIFY or ORDER BY',
  scalar: MISPLACED_SUBQUERY,
  exists: MISPLACED_SUBQUERY,
  in: MISPLACED_SUBQUERY,
  column: 'name the column',
};

export function shiftedColumns(columns: readonly NamedColumn[], by: number): NamedColumn[] {
  return columns.map((column) => ({ ...column, value: column.value && shifted(column.value, by) }));
}

export function withForm(scope: QueryScope, { text }: QueryForm, value: Expr, relation = scope.relation): QueryScope {
  return { ...scope, relation, forms: new Map([...(scope.forms ?? []), [text, value]]) };
}

/** The column that a dotted name begins with, and the names of the ROW fields that follow it. */
export function findColumn(
  columns: readonly NamedColumn[],
  path: readonly string[],
): { column: NamedColumn; fields: string[] } | undefined {
  for (let length = path.length - 1; length >= 0; length--) {
    const fits = ({ prefixes, needsPrefix }: NamedColumn): boolean =>
      length === 0 ? !needsPrefix : prefixes.some((prefix) => prefix.length === length && hasPrefix(path, prefix));
    const mayHaveFields = ({ value }: NamedColumn): boolean =>
      length === path.length - 1 || !value || value.type.kind === 'row';
    const alike = findNamesakes(path[length], columns)
      .map((position) => columns[position])
      .filter((column) => fits(column) && mayHaveFields(column));
    const visible = alike.some(({ hidden }) => !hidden) ? alike.filter(({ hidden }) => !hidden) : alike;
    const exact = visible.filter(({ name }) => name === path[length]);
    // Case tells apart the columns of one relation, and not those of two.
    const found = exact.length > 0 && visible.every(({ prefixes }) => prefixes === exact[0].prefixes) ? exact : visible;
    if (found.length > 1)
      throw invalid(`the column ${quote(path.join('.'))} is ambiguous; put its relation's alias before it`);
    if (found.length === 1) return { column: found[0], fields: path.slice(length + 1) };
  }
  return undefined;
}

export function bindValue(scope: QueryScope, syntax: Syntax, now: number): Expr {
  return compileValue(syntax, [], undefined, { now, resolve: (node) => resolve(scope, node) });
}

export function bindCondition(scope: QueryScope, syntax: Syntax, now: number): Expr {
  return asCondition(bindValue(scope, syntax, now), 'a condition');
}

function resolve(scope: QueryScope, syntax: Syntax): Expr | undefined {
  const grouped = scope.groupedValue?.(syntax);
  if (grouped) return grouped;
  if (isForm(syntax, 'column')) return groupedColumn(scope.columns[syntax.index]);
  if (syntax.kind === 'extension') {
    const value = scope.forms?.get(syntax.text);
    if (value) return value;
    throw invalid(`${quote(syntax.text)} cannot be used here: ${MISPLACED[(syntax as QueryForm).form]}`);
  }
  if (syntax.kind !== 'name') return undefined;
  const { path } = syntax;
  const found = findColumn(scope.columns, path) ?? findColumn(scope.outer ?? [], path);
  if (found) return found.fields.reduce(rowField, groupedColumn(found.column));
  if (CLOCK_NAMES.includes(path.join('.').toLowerCase())) return undefined;
  const names = [...new Set(scope.columns.map(({ name }) => name))];
  const isElsewhere =
    path.length > 1 && !scope.columns.some(({ prefixes }) => prefixes.some((own) => hasPrefix(path, own)));
  const remedy = isElsewhere
    ? `${quote(path[0])} is no alias here, and only the WHERE of a plain subquery sees the query around it`
    : suggest(path[path.length - 1], names);
  throw invalid(`there is no column ${quote(path.join('.'))}; ${remedy}`);
}

function groupedColumn({ name, value }: NamedColumn): Expr {
  if (value) return value;
  throw invalid(`the column ${quote(name)} must be in GROUP BY, or inside an aggregate`);
}
