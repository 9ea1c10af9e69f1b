import { resize } from '../../columns/cast.ts';
import { type Batch, type Column, fixedColumn } from '../../columns/column.ts';
import { BIGINT, type DataType, isExactNumber } from '../../core/types.ts';
import type { ExprOf } from '../../expr/expr.ts';
import { Formula, type FormulaOperator, isFormulaOperator, type Term } from '../../expr/formula.ts';
import { columnsOf, type Expr } from '../../expr/index.ts';
import { literalColumn } from '../../expr/literal.ts';

/**
 * Most sums are of prices and quantities, or of their products. Those are added up as they are computed, in 64 bits,
 * although their types may have 128.
 */

export interface Sum {
  type: DataType;
  value: Expr;
}

/** Whether an expression only adds, subtracts and multiplies exact columns and numbers. It is NULL just where a column is. */
export function isFormula(expr: Expr): boolean {
  if (!isExactNumber(expr.type)) return false;
  if (expr.op === 'literal') return expr.value !== null;
  return expr.op === 'column' || (expr.op === 'call' && isFormulaOperator(expr.name) && expr.args.every(isFormula));
}

/** Gives the totals of each group for those sums that are formulas with no NULL, or for none if one is too large. */
export function smallSums(
  batch: Batch,
  sums: readonly Sum[],
  groups: Int32Array,
  groupCount: number,
): Map<Sum, Column> {
  const hasNulls = (position: number): boolean => batch.columns[position].nulls?.includes(1) ?? false;
  const own = sums.filter(({ value }) => isFormula(value) && !columnsOf(value).some(hasNulls));
  if (own.length === 0) return new Map();
  const formula = new Formula(batch.length);
  const termOf = (expr: Expr): Term => {
    if (expr.op === 'column') return formula.load(batch.columns[expr.position]);
    if (expr.op === 'literal') return formula.load(literalColumn(expr));
    const { name, args, type } = expr as ExprOf<'call'>;
    return formula.apply(name as FormulaOperator, termOf(args[0]), termOf(args[1]), type);
  };
  const totals =
    formula.sums(
      own.map(({ value }) => termOf(value)),
      groups,
      groupCount,
    ) ?? [];
  return new Map(totals.map((words, i) => [own[i], resize(fixedColumn(BIGINT, words), own[i].type, true)]));
}
