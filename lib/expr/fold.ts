import { RowError } from '../columns/cast.ts';
import { valueAt } from '../columns/values.ts';
import { memoized, sum } from '../core/collections.ts';
import { invalid } from '../core/errors.ts';
import { evaluate } from './evaluate.ts';
import type { Expr, Operation } from './expr.ts';
import { literalExpr } from './literal.ts';

/** BETWEEN and its like repeat their operand, so nesting them could double the tree at each level. */
const MAX_NODES = 1_000_000;
const ONE_ROW = { length: 1, columns: [] };

const sizeOf: (expr: Expr) => number = memoized((expr: Expr) => 1 + ('args' in expr ? sum(expr.args, sizeOf) : 0));

/** Finishes a node: one of literals becomes a literal. One that fails is kept, since a guard may spare every row. */
export function fold(expr: Operation): Expr {
  if (sizeOf(expr) > MAX_NODES) throw invalid('an expression is too large; split it into several jobs or clauses');
  if (expr.args.some((arg) => arg.op !== 'literal')) return expr;
  try {
    return literalExpr(valueAt(evaluate(expr, ONE_ROW), 0), expr.type);
  } catch (error) {
    if (error instanceof RowError) return expr;
    throw error;
  }
}

/** Raises the error of a constant that no guard protects, since every row would raise it. */
export function checkConstants(expr: Expr): void {
  if (!('args' in expr)) return;
  if (expr.args.every((arg) => arg.op === 'literal')) evaluate(expr, ONE_ROW);
  const guards = ['and', 'or', 'case', 'coalesce'].includes(expr.op);
  (guards ? expr.args.slice(0, 1) : expr.args).forEach(checkConstants);
}
