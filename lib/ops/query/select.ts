import { positionIn } from '../../core/collections.ts';
import { invalid, quote } from '../../core/errors.ts';
import { findName, findNamesakes, requireName } from '../../core/names.ts';
import { BIGINT } from '../../core/types.ts';
import { unify } from '../../expr/coerce.ts';
import type { ExprOf } from '../../expr/expr.ts';
import { checkConstants } from '../../expr/fold.ts';
import { columnExpr, dottedNamesIn, type Expr, formatExpression, nodesOf, type Syntax } from '../../expr/index.ts';
import {
  type FormOf,
  formsIn,
  hasPrefix,
  isForm,
  type Query,
  type Select,
  type SelectItem,
  subqueriesIn,
  type Union,
  writtenConjuncts,
} from '../../spec/query/syntax.ts';
import type { Relation } from '../../table/relation.ts';
import { aggregated, distinctRowsOf } from './aggregate.ts';
import { planFrom, scopeOver } from './from.ts';
import type { QueryContext } from './index.ts';
import { sorted, withRowNumber } from './order.ts';
import { columnValues, identityOf, limited, listed, placeIn, projected, united } from './relations.ts';
import { bindValue, findColumn, type NamedColumn, type QueryScope, withForm } from './scope.ts';
import { filterScope, withSubqueries } from './subquery.ts';

/** Each use of an alias repeats its expression, so a chain of them could double the tree at each step. */
const MAX_REPEATED_NODES = 1000;
const SELECT_ALL: Select = { kind: 'select', distinct: false, items: [{ star: [], except: [] }], groupBy: [] };

/** A column of a SELECT's result. */
interface Output {
  name: string;
  value: Syntax;
}

/** Turns a query into a tree of relations. It reads no rows, except those of subqueries that stand for one value. */
export async function planQuery(context: QueryContext, query: Query): Promise<Relation> {
  const { body } = query;
  if (body.kind === 'select') return planSelect(context, await planFrom(context, body.from), body, query);
  let rows: Relation;
  if (body.kind === 'values') rows = await planValues(context, body.rows);
  else rows = await (body.kind === 'union' ? planUnion(context, body) : planQuery(context, body.query));
  return planSelect(context, scopeOver(rows, { prefixes: [] }), SELECT_ALL, query);
}

export function renamed(relation: Relation, names: readonly string[]): Relation {
  return { ...relation, fields: relation.fields.map((field, position) => ({ ...field, name: names[position] })) };
}

async function planValues(context: QueryContext, rows: readonly Syntax[][]): Promise<Relation> {
  const [first] = rows;
  if (rows.some((row) => row.length !== first.length)) throw invalid('the rows of VALUES differ in length');
  if (rows.some((row) => row.some((value) => subqueriesIn(value).length > 0))) {
    const inputs = rows.map((row): Query => {
      const items = row.map((value, i) => ({ value, alias: `col${i + 1}` }));
      return { body: { ...SELECT_ALL, items }, orderBy: [] };
    });
    return planUnion(context, { kind: 'union', distinct: false, inputs });
  }
  const scope = { relation: listed([], 1), columns: [] };
  const columns = first.map((_, i) =>
    unify(
      rows.map((row) => bindValue(scope, row[i], context.now)),
      `column ${i + 1} of VALUES`,
    ),
  );
  // A constant that is no literal by now has failed, and this raises its error.
  for (const value of columns.flat()) checkConstants(value);
  return listed(columns as ExprOf<'literal'>[][], rows.length);
}

async function planUnion(context: QueryContext, { inputs, distinct }: Union): Promise<Relation> {
  const relations: Relation[] = [];
  for (const input of inputs) relations.push(await planQuery(context, input));
  const names = relations[0].fields.map(({ name }) => name);
  const odd = relations.find(({ fields }) => fields.length !== names.length);
  if (odd) throw invalid(`one side of a UNION has ${names.length} columns, and another has ${odd.fields.length}`);
  const own = relations.map(columnValues);
  const columns = names.map((name, i) =>
    unify(
      own.map((values) => values[i]),
      `the column ${quote(name)} of a UNION`,
    ),
  );
  const all = united(
    relations.map((relation, input) =>
      projected(
        relation,
        columns.map((values) => values[input]),
      ),
    ),
  );
  return renamed(distinct ? distinctRowsOf(context, all) : all, names);
}

/** Applies the clauses in SQL's order: WHERE, GROUP BY, HAVING, windows, QUALIFY, DISTINCT, ORDER BY and LIMIT. */
async function planSelect(
  context: QueryContext,
  from: QueryScope,
  select: Select,
  { orderBy, limit, offset }: Query,
): Promise<Relation> {
  const outputs: Output[] = [];
  const expand = (syntax: Syntax): Syntax => withAliasesExpanded(syntax, from.columns, outputs);
  for (const output of select.items.flatMap((item) => outputsOf(from.columns, item))) {
    const value = expand(output.value);
    if (nodesOf(value).length > nodesOf(output.value).length + MAX_REPEATED_NODES) {
      throw invalid(`${quote(output.name)} is too large once its aliases are written out; compute them in a subquery`);
    }
    outputs.push({ ...output, value });
  }
  const shown = outputs.map(({ value }) => value);
  const keys =
    select.groupBy === 'all'
      ? shown.filter((value) => formsIn(value, 'aggregate', 'window').length === 0 && readsColumns(value))
      : select.groupBy.map((value) => outputAt(value, outputs, 'GROUP BY') ?? expand(value));
  const expandGrouped = (syntax: Syntax): Syntax => withAggregatesExpanded(expand(syntax), keys, outputs);
  const having = writtenConjuncts(select.having).map(expandGrouped);
  const qualify = writtenConjuncts(select.qualify).map(expandGrouped);
  const sortedBy = orderBy.map(
    ({ value }) => outputAt(value, outputs, 'ORDER BY') ?? outputNamed(value, outputs) ?? expandGrouped(value),
  );
  const later = [...shown, ...qualify, ...sortedBy];
  const aggregates = [...later, ...having].flatMap((value) => formsIn(value, 'aggregate'));

  let scope = await filterScope(context, from, writtenConjuncts(select.where));
  if (keys.length + aggregates.length > 0) scope = await groupScope(context, scope, keys, aggregates);
  else if (having.length > 0) throw invalid('HAVING needs GROUP BY or an aggregate; use WHERE');
  scope = await filterScope(context, scope, having);
  for (const window of later.flatMap((value) => formsIn(value, 'window')))
    scope = await numberScope(context, scope, window);
  scope = await filterScope(context, scope, qualify);
  scope = await withSubqueries(context, scope, [...shown, ...sortedBy]);

  const values = shown.map((value) => bindValue(scope, value, context.now));
  const places = sortedBy.map((value) => placeIn(values, bindValue(scope, value, context.now)));
  if (select.distinct && values.length > shown.length)
    throw invalid('with DISTINCT, ORDER BY takes only selected columns');
  let rows = select.distinct ? distinctRowsOf(context, scope.relation, values) : projected(scope.relation, values);
  const terms = orderBy.map((term, i) => ({ ...term, value: columnValues(rows)[places[i]] }));
  if (terms.length > 0) rows = sorted(context, rows, terms, limit === undefined ? undefined : limit + (offset ?? 0));
  if (limit !== undefined || offset) rows = limited(rows, limit, offset);
  return renamed(
    projected(rows, columnValues(rows).slice(0, shown.length)),
    outputs.map(({ name }) => name),
  );
}

function outputsOf(columns: readonly NamedColumn[], item: SelectItem): Output[] {
  if ('value' in item) {
    const { value, alias } = item;
    const found = value.kind === 'name' ? findColumn(columns, value.path) : undefined;
    return [{ name: alias ?? found?.fields.at(-1) ?? found?.column.name ?? formatExpression(value), value }];
  }
  const { star, except } = item;
  const isMeant = ({ prefixes, hidden, needsPrefix }: NamedColumn): boolean =>
    !hidden &&
    (star.length === 0
      ? !needsPrefix
      : prefixes.some((own) => own.length === star.length && hasPrefix([...star, '*'], own)));
  const outputs = columns.flatMap((column, index): Output[] => {
    const value: FormOf<'column'> = { kind: 'extension', form: 'column', index, args: [], text: column.name };
    return isMeant(column) ? [{ name: column.name, value }] : [];
  });
  const label = [...star, '*'].join('.');
  for (const name of except) requireName(name, [...new Set(outputs.map((output) => output.name))], label);
  const kept = outputs.filter(({ name }) => findName(name, except) < 0);
  if (kept.length === 0) throw invalid(`${label} stands for no columns`);
  return kept;
}

function readsColumns(syntax: Syntax): boolean {
  return dottedNamesIn(syntax).length > 0 || isForm(syntax, 'column');
}

/** A number in GROUP BY or ORDER BY is the place of a selected column. */
function outputAt(syntax: Syntax, outputs: readonly Output[], clause: string): Syntax | undefined {
  if (syntax.kind !== 'number') return undefined;
  const output = outputs[Number(syntax.text) - 1] as Output | undefined;
  if (!output) throw invalid(`${clause} ${syntax.text} is none of the ${outputs.length} selected columns`);
  return output.value;
}

function outputNamed(syntax: Syntax, outputs: readonly Output[]): Syntax | undefined {
  if (syntax.kind !== 'name' || syntax.path.length > 1) return undefined;
  return outputs[findName(syntax.path[0], outputs)]?.value;
}

/** Outside WHERE, a name that is no column of the input may be that of a column selected before. */
function withAliasesExpanded(syntax: Syntax, columns: readonly NamedColumn[], outputs: readonly Output[]): Syntax {
  if ('args' in syntax)
    return { ...syntax, args: syntax.args.map((arg) => withAliasesExpanded(arg, columns, outputs)) };
  const output = outputNamed(syntax, outputs);
  if (!output || syntax.kind !== 'name') return syntax;
  const [name] = syntax.path;
  const inputs = findNamesakes(name, columns).filter((position) => !columns[position].needsPrefix);
  return inputs.length === 1 ? syntax : output;
}

/** After `sum(n) AS n`, a bare `n` outside an aggregate is that sum, unless the rows are grouped by the column. */
function withAggregatesExpanded(syntax: Syntax, keys: readonly Syntax[], outputs: readonly Output[]): Syntax {
  if (isForm(syntax, 'aggregate')) return syntax;
  if ('args' in syntax)
    return { ...syntax, args: syntax.args.map((arg) => withAggregatesExpanded(arg, keys, outputs)) };
  const output = outputNamed(syntax, outputs);
  if (!output || syntax.kind !== 'name' || formsIn(output, 'aggregate').length === 0) return syntax;
  const keyNames = keys.flatMap((key) => (isForm(key, 'column') ? key.text : dottedNamesIn(key).flat()));
  return findName(syntax.path[0], keyNames) < 0 ? output : syntax;
}

async function groupScope(
  context: QueryContext,
  input: QueryScope,
  keys: readonly Syntax[],
  aggregates: readonly FormOf<'aggregate'>[],
): Promise<QueryScope> {
  const scope = await withSubqueries(context, input, [...keys, ...aggregates]);
  const bind = (syntax: Syntax): Expr => bindValue(scope, syntax, context.now);
  const keyValues = keys.map(bind);
  const calls = aggregates.map(({ name, distinct, args }) => ({ name, distinct, args: args.map(bind) }));
  const relation = aggregated(context, scope.relation, keyValues, calls);
  const results = columnValues(relation);
  const identities = keyValues.map(identityOf);
  const keyFor = (value: Expr): Expr | undefined => results[positionIn(identities, identityOf(value))];
  const isOfRows = (node: Syntax): boolean =>
    node.kind !== 'extension' || isForm(node, 'column') || !!scope.forms?.has(node.text);
  return {
    relation,
    columns: scope.columns.map((column) => ({ ...column, value: column.value && keyFor(column.value) })),
    forms: new Map(aggregates.map(({ text }, i) => [text, results[keys.length + i]])),
    groupedValue(syntax) {
      const mayBeKey = syntax.kind !== 'interval' && (readsColumns(syntax) || syntax.kind === 'extension');
      return mayBeKey && nodesOf(syntax).every(isOfRows) ? keyFor(bind(syntax)) : undefined;
    },
  };
}

async function numberScope(context: QueryContext, input: QueryScope, window: FormOf<'window'>): Promise<QueryScope> {
  if (input.forms?.has(window.text)) return input;
  const scope = await withSubqueries(context, input, window.args);
  const values = window.args.map((arg) => bindValue(scope, arg, context.now));
  const partitionBy = values.slice(0, values.length - window.orders.length);
  const terms = window.orders.map((order, i) => ({ ...order, value: values[partitionBy.length + i] }));
  const relation = withRowNumber(context, scope.relation, partitionBy, terms);
  return withForm(scope, window, columnExpr(scope.relation.fields.length, BIGINT), relation);
}
