import { RowError } from '../columns/cast.ts';
import { type Column, checkSpan, eitherNull, floats } from '../columns/column.ts';
import { take } from '../columns/take.ts';
import { fromValues, valueReader } from '../columns/values.ts';
import { LakeError } from '../core/errors.ts';
import { formatText } from '../core/format-json.ts';
import type { DataType, Value } from '../core/types.ts';

/** One byte per row, 1 for a row to leave out. Undefined leaves out none. */
export type Mask = Uint8Array | undefined;

/**
 * The rows of an operation's result. A kernel computes nothing, and so raises nothing, for those in `nulls`.
 * Each of its operands is a column of `length` rows, or of one row that stands for all of them.
 */
export interface Rows {
  length: number;
  nulls: Mask;
  /** TRY_CAST sets this. A row that fails is then added to `nulls`, which must be the operation's own array. */
  lenient?: boolean;
}

/** Throws a kernel's error for a row, or makes the row NULL where the operation is lenient. */
export function refuse({ nulls, lenient }: Rows, row: number, error: unknown): void {
  if (!(error instanceof LakeError)) throw error;
  if (!lenient || !nulls) throw new RowError(row, error.message);
  nulls[row] = 1;
}

export function copyOf(mask: Mask, length: number): Uint8Array {
  return mask ? new Uint8Array(mask) : new Uint8Array(length);
}

/** `row & spread(operand)` is the operand's own row, so that one loop serves columns and constants. */
export function spread(operand: Column): number {
  return operand.length === 1 ? 0 : -1;
}

export function expand(operand: Column, length: number): Column {
  return operand.length === length ? operand : take(operand, new Int32Array(length));
}

/** A FLOAT or DOUBLE operand's values, not to be changed. */
export function doublesOf(column: Column): Float64Array {
  const values = floats(column);
  return values instanceof Float64Array ? values : new Float64Array(values);
}

/** Adds the rows in which any operand is NULL. */
export function withNullsOf(operands: readonly Column[], { length, nulls }: Rows): Rows {
  for (const operand of operands) {
    if (operand.length === length) nulls = eitherNull(nulls, operand.nulls);
    else if (operand.nulls?.[0]) return { length, nulls: new Uint8Array(length).fill(1) };
  }
  return { length, nulls };
}

/** The general kernel, a value at a time. What `map` refuses becomes a `RowError`. */
export function mapRows(
  operands: readonly Column[],
  type: DataType,
  rows: Rows,
  map: (values: Value[]) => Value,
): Column {
  const readers = operands.map(operandReader);
  const results = new Array<Value>(rows.length);
  const values = new Array<Value>(operands.length);
  let characters = 0;
  for (let row = 0; row < rows.length; row++) {
    results[row] = null;
    if (rows.nulls?.[row]) continue;
    for (let i = 0; i < readers.length; i++) values[i] = readers[i](row);
    try {
      results[row] = map(values);
    } catch (error) {
      refuse(rows, row, error);
    }
    const result = results[row];
    if (typeof result === 'string') characters += result.length;
    // A character takes up to three bytes for each of its UTF-16 units.
    checkSpan(3 * characters);
  }
  return fromValues(type, results);
}

export function operandReader(operand: Column): (row: number) => Value {
  const read = valueReader(operand);
  if (operand.length !== 1) return read;
  const value = read(0);
  return () => value;
}

/** An operand's values as messages spell them. */
export function textReader(operand: Column): (row: number) => string {
  const read = operandReader(operand);
  return (row) => formatText(read(row), operand.type);
}
