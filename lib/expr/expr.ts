import { positionIn } from '../core/collections.ts';
import { BOOLEAN, type DataType } from '../core/types.ts';

/** A value as plain JSON; see `literalExpr`. */
export type Encoded = null | boolean | string | Encoded[];

/** The outcomes of ordering two values. A comparison is the set of those that make it TRUE. */
export const LESS = 1;
export const EQUAL = 2;
export const GREATER = 4;
export const ANY_ORDER = LESS | EQUAL | GREATER;

/** A typed expression as plain JSON, so that it can travel between tasks. */
export type Expr = {
  type: DataType;
  /** How the node was written, for the errors of its rows. */
  text?: string;
} & (
  | { op: 'column'; position: number }
  | { op: 'literal'; value: Encoded }
  | { op: 'and' | 'or' | 'not' | 'isNull'; args: Expr[] }
  /** `case` has each WHEN and its THEN, then ELSE. */
  | { op: 'case' | 'coalesce'; args: Expr[] }
  /** `assign` never changes a value, while `cast` may round it. `tryCast` gives NULL where `cast` fails. */
  | { op: 'assign' | 'cast' | 'tryCast'; args: Expr[] }
  /** A literal comes second, in the type of the other side. */
  | { op: 'compare'; outcomes: number; args: Expr[] }
  /** `values` are not NULL, and have the type of the one argument. */
  | { op: 'in'; values: Encoded[]; args: Expr[] }
  /** This is IN for several arguments at once. It has a list for each, and the lists' items at one index are a row. */
  | { op: 'inRows'; lists: Encoded[][]; args: Expr[] }
  | { op: 'field'; index: number; args: Expr[] }
  | { op: 'call'; name: string; args: Expr[] }
);
export type ExprOf<Op extends Expr['op']> = Expr & { op: Op };
export type Operation = Extract<Expr, { args: Expr[] }>;

export function columnExpr(position: number, type: DataType): Expr {
  return { op: 'column', type, position };
}

/** Whether an expression strips trailing spaces, as every comparison with a CHAR does to its operands. */
export function isTrimming(expr: Expr): expr is ExprOf<'call'> & { name: 'rtrim' } {
  return expr.op === 'call' && expr.name === 'rtrim' && expr.args.length === 1;
}

/** The distinct positions of the columns that an expression reads, in ascending order. */
export function columnsOf(expr: Expr): number[] {
  const positions = new Set<number>();
  const visit = (node: Expr): void => {
    if (node.op === 'column') positions.add(node.position);
    else if (node.op !== 'literal') node.args.forEach(visit);
  };
  visit(expr);
  return [...positions].sort((a, b) => a - b);
}

export function remapColumns(expr: Expr, position: (old: number) => number): Expr {
  return replaceColumns(expr, (column) => ({ ...column, position: position(column.position) }));
}

/** Rewrites an expression for a batch that has only these columns. */
export function overColumns(columns: readonly number[], expr: Expr): Expr {
  return remapColumns(expr, (position) => positionIn(columns, position));
}

/** Puts an expression in the place of each column. */
export function replaceColumns(expr: Expr, replace: (column: ExprOf<'column'>) => Expr): Expr {
  if (expr.op === 'literal') return expr;
  return expr.op === 'column' ? replace(expr) : { ...expr, args: expr.args.map((arg) => replaceColumns(arg, replace)) };
}

/** The conditions that must all hold, in their written order: an earlier one may guard a later one from an error. */
export function conjunctsOf(condition: Expr | undefined): Expr[] {
  if (!condition) return [];
  return condition.op === 'and' ? condition.args.flatMap(conjunctsOf) : [condition];
}

export function allOf(conditions: readonly Expr[]): Expr | undefined {
  return connect('and', conditions);
}

export function anyOf(conditions: readonly Expr[]): Expr | undefined {
  return connect('or', conditions);
}

function connect(op: 'and' | 'or', conditions: readonly Expr[]): Expr | undefined {
  const args = conditions.flatMap((condition) => (condition.op === op ? condition.args : [condition]));
  return args.length > 1 ? { op, type: BOOLEAN, args } : args[0];
}
