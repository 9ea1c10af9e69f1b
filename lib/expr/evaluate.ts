import { RowError } from '../columns/cast.ts';
import {
  type Batch,
  type Column,
  eitherNull,
  fixedColumn,
  pick,
  type StructColumn,
  wordsOf,
} from '../columns/column.ts';
import { concat } from '../columns/concat.ts';
import { groupRows, KeyIndex } from '../columns/key-index.ts';
import { compose, everyRow, rowsHolding, rowsOtherThan, setRows } from '../columns/positions.ts';
import { rowsByGroup } from '../columns/sort.ts';
import { respell } from '../columns/spelling.ts';
import { rowsWhere, selectRows, take } from '../columns/take.ts';
import { memoized, range } from '../core/collections.ts';
import { quote } from '../core/errors.ts';
import { BOOLEAN } from '../core/types.ts';
import { castColumn, convertForStoring } from './convert.ts';
import { conjunctsOf, type Expr, type ExprOf } from './expr.ts';
import { FUNCTIONS } from './functions/index.ts';
import { encodedToColumn, listColumns, literalColumn } from './literal.ts';
import { copyOf, expand, type Mask, type Rows, spread, withNullsOf } from './operand.ts';
import { compareColumns } from './order.ts';
import { applySimpleFilters, leadingFilters } from './simple-filter.ts';

const valueIndex = memoized(
  ({ values, args }: ExprOf<'in'>) => new KeyIndex([encodedToColumn(values, args[0].type)], values.length),
);
const rowIndexes = memoized((_: ExprOf<'inRows'>) => new Map<string, KeyIndex>());

/** A `RowError` that already names its expression. */
export class ExpressionError extends RowError {}

/** The expression's value for each row. A row that has none, as after an overflow, is a `RowError`. */
export function evaluate(expr: Expr, batch: Batch): Column {
  return expand(operandOf(expr, batch, undefined), batch.length);
}

/** The rows for which a condition is TRUE, in ascending order. Rows in `skip` neither match nor raise errors. */
export function matchingRows(condition: Expr, batch: Batch, skip?: Mask): Int32Array {
  const conjuncts = conjunctsOf(condition);
  const filters = leadingFilters(conjuncts);
  const others = conjuncts.slice(filters.length);
  if (filters.length === 0) return rowsHolding(failures(others, batch, skip), 0);
  const rows = applySimpleFilters(filters, batch.columns, skip ? rowsHolding(skip, 0) : everyRow(batch.length));
  if (others.length === 0) return rows;
  const dropped = new Uint8Array(batch.length).fill(1);
  setRows(dropped, rows, 0);
  return rowsHolding(failures(others, batch, dropped), 0);
}

/** Evaluates an operand. A literal stays one row long. Rows in `skip` raise no errors, and have any value. */
function operandOf(expr: Expr, batch: Batch, skip: Mask): Column {
  try {
    return compute(expr, batch, skip);
  } catch (error) {
    if (!expr.text || !(error instanceof RowError) || error instanceof ExpressionError) throw error;
    throw new ExpressionError(error.row, `in ${quote(expr.text)}: ${error.message}`);
  }
}

function compute(expr: Expr, batch: Batch, skip: Mask): Column {
  switch (expr.op) {
    case 'column':
      return batch.columns[expr.position];
    case 'literal':
      return literalColumn(expr);
    case 'and':
    case 'or':
      return connect(expr.args, Number(expr.op === 'or'), batch, skip);
    case 'case':
    case 'coalesce':
      return choose(expr, batch, skip);
  }
  const { length } = batch;
  const operands = expr.args.map((arg) => operandOf(arg, batch, skip));
  const wanted: Rows = { length, nulls: skip };
  if (expr.op === 'call') {
    const { kernel, takesNulls } = FUNCTIONS[expr.name];
    return kernel(operands, expr.type, takesNulls ? wanted : withNullsOf(operands, wanted));
  }
  if (expr.op === 'compare') {
    return compareColumns(operands[0], operands[1], expr.outcomes, withNullsOf(operands, wanted));
  }
  if (expr.op === 'inRows') return findRows(expr, { length, columns: operands.map((own) => expand(own, length)) });
  const column = expand(operands[0], length);
  switch (expr.op) {
    case 'not':
      return fixedColumn(BOOLEAN, negated(wordsOf(column)), column.nulls);
    case 'isNull':
      return fixedColumn(BOOLEAN, column.nulls ? new Int32Array(column.nulls) : new Int32Array(length));
    case 'in': {
      const found = valueIndex(expr).find([column], length);
      for (let row = 0; row < length; row++) found[row] = ~found[row] >>> 31;
      return fixedColumn(BOOLEAN, found, column.nulls);
    }
    case 'field': {
      const child = (column as StructColumn).children[expr.index];
      return { ...child, nulls: eitherNull(child.nulls, column.nulls) };
    }
    case 'assign':
      return respell(convertForStoring(column, expr.type, skip), expr.type, skip);
    default:
      return castColumn(column, expr.type, skip, expr.op === 'tryCast');
  }
}

/** As in SQL, a row with a NULL is unknown if its other values are those of a listed row, and otherwise not listed. */
function findRows(lookup: ExprOf<'inRows'>, batch: Batch): Column {
  const { length, columns } = batch;
  const truths = new Int32Array(length);
  const masks = columns.flatMap(({ nulls }) => (nulls?.includes(1) ? fixedColumn(BOOLEAN, new Int32Array(nulls)) : []));
  const unknown = masks.length > 0 ? new Uint8Array(length) : undefined;
  const { groups, firstRows } = groupRows(masks, length);
  for (const rows of rowsByGroup(groups, firstRows.length)) {
    const present = range(columns.length).filter((i) => !columns[i].nulls?.[rows[0]]);
    const own = selectRows(pick(batch, present), rows);
    const found = present.length > 0 && rowIndexOf(lookup, present).find(own.columns, own.length);
    const listed = found ? compose(rows, rowsOtherThan(found, -1)) : rows;
    setRows(unknown && present.length < columns.length ? unknown : truths, listed, 1);
  }
  return fixedColumn(BOOLEAN, truths, unknown);
}

/** An index of the listed rows by some of their values. */
function rowIndexOf(lookup: ExprOf<'inRows'>, positions: readonly number[]): KeyIndex {
  const indexes = rowIndexes(lookup);
  const columns = positions.map((position) => listColumns(lookup)[position]);
  const index = indexes.get(positions.join()) ?? new KeyIndex(columns, columns[0].length);
  indexes.set(positions.join(), index);
  return index;
}

function negated(truths: Int32Array): Int32Array {
  const result = new Int32Array(truths.length);
  for (let row = 0; row < truths.length; row++) result[row] = truths[row] ^ 1;
  return result;
}

/** The rows that are skipped, or for which some conjunct is not TRUE. Here a NULL guards as a FALSE does. */
function failures(conjuncts: readonly Expr[], batch: Batch, skip: Mask): Uint8Array {
  const failed = copyOf(skip, batch.length);
  for (const conjunct of conjuncts) {
    const column = expand(operandOf(conjunct, batch, failed), batch.length);
    addRows(failed, column.nulls);
    addFalseRows(failed, wordsOf(column));
  }
  return failed;
}

function addRows(mask: Uint8Array, more: Mask): void {
  if (more && more !== mask) for (let row = 0; row < mask.length; row++) mask[row] |= more[row];
}

function addFalseRows(mask: Uint8Array, truths: Int32Array): void {
  for (let row = 0; row < mask.length; row++) mask[row] |= +(truths[row] === 0);
}

/** Evaluates AND, which a 0 decides, or OR, which a 1 does. Later conditions skip the rows that are decided. */
function connect(conditions: readonly Expr[], decisive: number, batch: Batch, skip: Mask): Column {
  const { length } = batch;
  const decided = copyOf(skip, length);
  let unknown: Mask;
  for (const condition of conditions) {
    const column = expand(operandOf(condition, batch, decided), length);
    const truths = wordsOf(column);
    const nulls = column.nulls;
    if (nulls) unknown ??= new Uint8Array(length);
    if (nulls && unknown) for (let row = 0; row < length; row++) unknown[row] |= nulls[row];
    for (let row = 0; row < length; row++) decided[row] |= +(truths[row] === decisive) & (nulls ? nulls[row] ^ 1 : 1);
  }
  if (unknown) for (let row = 0; row < length; row++) unknown[row] &= decided[row] ^ 1;
  const truths = new Int32Array(decided);
  return fixedColumn(BOOLEAN, decisive ? truths : negated(truths), unknown);
}

/** Evaluates CASE or COALESCE. Each branch is evaluated only for the rows that reach it. */
function choose({ op, args, type }: ExprOf<'case' | 'coalesce'>, batch: Batch, skip: Mask): Column {
  const { length } = batch;
  const taken = copyOf(skip, length);
  const sources = new Int32Array(length).fill(-1);
  const branches: Column[] = [];
  let count = 0;
  for (let i = 0; i < args.length; i++) {
    const last = i === args.length - 1;
    // A branch may keep its mask as its NULLs, so it never gets the one that is still to change.
    const others = op === 'case' && !last ? failures(conjunctsOf(args[i++]), batch, taken) : taken.slice();
    const branch = operandOf(args[i], batch, others);
    const step = spread(branch);
    const passed = op === 'coalesce' && !last ? branch.nulls : undefined;
    const rows = passed ? rowsWhere(length, (row) => !others[row] && !passed[row & step]) : rowsHolding(others, 0);
    const chosen = step ? take(branch, rows) : branch;
    for (let k = 0; k < rows.length; k++) {
      sources[rows[k]] = count + (k & step);
      taken[rows[k]] = 1;
    }
    branches.push(chosen);
    count += chosen.length;
    if (!taken.includes(0)) break;
  }
  return { ...take(concat(branches), sources), type };
}
