import { isChar } from '../../core/char.ts';
import { range } from '../../core/collections.ts';
import { invalid } from '../../core/errors.ts';
import { typeName } from '../../core/type-syntax.ts';
import { BIGINT, isNested, nullable, STRING } from '../../core/types.ts';
import { apply } from '../../expr/apply.ts';
import { castTo } from '../../expr/coerce.ts';
import { columnExpr, type Expr } from '../../expr/index.ts';
import type { Direction } from '../../spec/query/syntax.ts';
import type { Relation, Scan } from '../../table/relation.ts';
import { bytesIn } from '../join/plan.ts';
import { type Exchange, partCount, runExchange } from './exchange.ts';
import type { QueryContext } from './index.ts';
import { inboxSplit, readerOf } from './reader.ts';
import { computedScan, derived, fieldsOfTypes, projected } from './relations.ts';
import { sortKeyTypes } from './sort-key.ts';

export type SortTerm = Direction & { value: Expr };

/** A value in a form in which it compares as in SQL: a CHAR without its trailing spaces, a nested value as text. */
export function groupingKey(value: Expr): Expr {
  if (isChar(value.type)) return apply('rtrim', [value]);
  return isNested(value.type) ? castTo(value, STRING) : value;
}

export function orderingKey(value: Expr, place: string): Expr {
  if (isNested(value.type)) throw invalid(`${typeName(value.type)} has no order, so ${place} does not apply to it`);
  return groupingKey(value);
}

/** The rows in order. With `top`, only so many of the first are sure to be there. */
export function sorted(context: QueryContext, input: Relation, terms: readonly SortTerm[], top?: number): Relation {
  const scan = (columns: number[]): Promise<Scan> => sortedScan(context, input, columns, { terms, top });
  return derived([input], input.fields, scan);
}

/** The input's columns, and then `row_number`. */
export function withRowNumber(
  context: QueryContext,
  input: Relation,
  partitionBy: Expr[],
  terms: readonly SortTerm[],
): Relation {
  const fields = [...input.fields, ...fieldsOfTypes([BIGINT])];
  return derived([input], fields, (columns) => sortedScan(context, input, columns, { terms, partitionBy }));
}

/** With `partitionBy`, the rows are numbered, and the position after the input's columns is that of their numbers. */
async function sortedScan(
  { sources, run }: QueryContext,
  input: Relation,
  columns: number[],
  { terms, partitionBy, top }: { terms: readonly SortTerm[]; partitionBy?: Expr[]; top?: number },
): Promise<Scan> {
  const hashed = (partitionBy ?? []).map(groupingKey);
  const ordered = terms.map(({ value }) => orderingKey(value, 'ORDER BY'));
  const carried = [...new Set(columns.filter((position) => position < input.fields.length))];
  const payload = carried.map((position) => columnExpr(position, nullable(input.fields[position].type)));
  const values = [...hashed, ...ordered, ...payload];
  const scan = await projected(input, values).scan(range(values.length));

  const keyTypes = [
    ...hashed.map(({ type }) => type),
    ...terms.flatMap((term, i) => sortKeyTypes(ordered[i].type, term)),
  ];
  const types = [...keyTypes, ...payload.map(({ type }) => type)];
  const exchange: Exchange = {
    layout: { types, key: range(keyTypes.length) },
    hashed: hashed.length,
    partitions: hashed.length > 0 ? partCount(run, bytesIn(scan.splits)) : 1,
    orders: terms.map(({ descending, nullsFirst }) => ({ descending, nullsFirst })),
    top,
  };
  run.note(partitionBy ? `Number the rows, in ${exchange.partitions} partitions.` : 'Sort the rows.');
  const inboxes = await runExchange(sources, run, scan, exchange, partitionBy !== undefined);
  const reader = readerOf({ step: 'gather', exchange, numberedBy: partitionBy?.length });
  const wanted = columns.map((position) => {
    const at = carried.indexOf(position);
    return at < 0 ? columnExpr(types.length, BIGINT) : columnExpr(keyTypes.length + at, payload[at].type);
  });
  return computedScan({ fields: [], reader, splits: inboxes.map(inboxSplit) }, wanted);
}
