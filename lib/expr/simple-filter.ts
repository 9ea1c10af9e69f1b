import { type Column, strideOf, wordsOf } from '../columns/column.ts';
import { compose, everyRow } from '../columns/positions.ts';
import { take } from '../columns/take.ts';
import { groupBy } from '../core/collections.ts';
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

/** The simple filters that some conditions begin with. They may run in any order, and hide no error of the others. */
export function leadingFilters(conditions: readonly Expr[]): SimpleFilter[] {
  const firstOther = conditions.findIndex((condition) => !isSimpleFilter(condition));
  return conditions.slice(0, firstOther < 0 ? undefined : firstOther).filter(isSimpleFilter);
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

/**
 * Finds the rows that pass, and reads each filtered column only for those that are left by then. `columns` has those
 * columns at their positions, for the rows that pass, and gaps where the caller still has to read.
 */
export async function readFiltered(
  filters: readonly SimpleFilter[],
  rowCount: number,
  readColumn: (position: number, rows: Int32Array) => Promise<Column>,
): Promise<{ rows: Int32Array; columns: Column[] }> {
  let rows = everyRow(rowCount);
  let columns: Column[] = [];
  for (const [position, own] of groupBy(filters, ({ args }) => args[0].position)) {
    columns[position] = await readColumn(position, rows);
    const passing = applySimpleFilters(own, columns, everyRow(rows.length));
    if (passing.length === rows.length) continue;
    columns = columns.map((column) => take(column, passing));
    rows = compose(rows, passing);
  }
  return { rows, columns };
}
