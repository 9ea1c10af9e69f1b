import type { Column } from '../columns/column.ts';
import type { DataType } from '../core/types.ts';
import { type Encoded, EQUAL, type Expr } from './expr.ts';
import { encodedToColumn } from './literal.ts';

interface Listed {
  type: DataType;
  values: Encoded[];
}

/**
 * Lists values of which a column has one wherever a condition is TRUE, if it names at most `limit` of them. For a
 * float, a row may also have the other zero.
 */
export function requiredValues(condition: Expr, position: number, limit: number): Column | undefined {
  const listed = listValues(condition, position);
  return listed && listed.values.length <= limit ? encodedToColumn(listed.values, listed.type) : undefined;
}

function listValues(expr: Expr, position: number): Listed | undefined {
  if (expr.op === 'and') {
    const lists = expr.args.flatMap((arg) => listValues(arg, position) ?? []);
    return lists.sort((a, b) => a.values.length - b.values.length)[0];
  }
  if (expr.op === 'or') {
    const lists = expr.args.flatMap((arg) => listValues(arg, position) ?? []);
    if (lists.length < expr.args.length || lists.length === 0) return undefined;
    return { type: lists[0].type, values: [...new Set(lists.flatMap(({ values }) => values))] };
  }
  if (expr.op !== 'in' && expr.op !== 'compare') return undefined;
  const [value, other] = expr.args;
  if (value.op !== 'column' || value.position !== position) return undefined;
  if (expr.op === 'in') return { type: value.type, values: expr.values };
  const isEquality = expr.outcomes === EQUAL && other.op === 'literal' && other.value !== null;
  return isEquality ? { type: value.type, values: [other.value] } : undefined;
}
