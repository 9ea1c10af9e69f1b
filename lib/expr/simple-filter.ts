import { type Column, strideOf, wordsOf } from '../columns/column.ts';
import { callKernel, Room } from '../core/kernels.ts';
import { conjunctsOf, type Expr, type ExprOf } from './expr.ts';
import { literalColumn } from './literal.ts';
import { isCounted } from './order.ts';

/**
 * The commonest filter: an integer, narrow decimal, date or timestamp column against a literal of its type. It cannot
 * fail on any row, so it may also run on rows that no one will see.
 */
export type SimpleFilter = ExprOf<'compare'> & { args: [ExprOf<'column'>, ExprOf<'literal'>] };

export function isSimpleFilter(expr: Expr): expr is SimpleFilter {
  if (expr.op !== 'compare') return false;
  const [left, right] = expr.args;
  return left.op === 'column' && right.op === 'literal' && isCounted(left.type) && strideOf(left.type) < 4;
}

/** The simple filters that every row must pass for a condition to hold. */
export function simpleFiltersOf(condition: Expr | undefined): SimpleFilter[] {
  return conjunctsOf(condition).filter(isSimpleFilter);
}

/** Keeps those of some ascending rows that pass. Each filter sees only the rows that the one before has left. */
export function applySimpleFilters(
  filters: readonly SimpleFilter[],
  columns: readonly Column[],
  rows: Int32Array,
): Int32Array {
  return filters.reduce((left, { args: [{ position }, literal], outcomes }) => {
    const column = columns[position];
    const kept = Room.forWords(left.length);
    const value = wordsOf(literalColumn(literal));
    return kept.copyOfWords(callKernel('filterIntegers', wordsOf(column), column.nulls, value, outcomes, left, kept));
  }, rows);
}
