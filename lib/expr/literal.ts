import type { Column } from '../columns/column.ts';
import { fromValues } from '../columns/values.ts';
import { memoized } from '../core/collections.ts';
import { invalid, quote } from '../core/errors.ts';
import { parseScalar } from '../core/parse-scalar.ts';
import {
  BIGINT,
  BYTES,
  DATE,
  type DataType,
  DOUBLE,
  INT,
  isMicroTime,
  itemType,
  MAX_DECIMAL_PRECISION,
  MICRO_TIME,
  type NestedType,
  STRING,
  type Value,
} from '../core/types.ts';
import type { Encoded, Expr, ExprOf } from './expr.ts';
import type { LiteralPrefix } from './syntax.ts';

export function literalExpr(value: Value, type: DataType): Expr {
  return { op: 'literal', type, value: encode(value) };
}

/** A bare NULL has no type of its own. Like a text literal, it passes for a STRING until its place gives it one. */
export const NULL = literalExpr(null, STRING);

export function isUntypedLiteral(expr: Expr): expr is ExprOf<'literal'> {
  return expr.op === 'literal' && expr.type.kind === 'string';
}

export function isNullLiteral(expr: Expr): boolean {
  return expr.op === 'literal' && expr.value === null;
}

export function literalValue({ value, type }: ExprOf<'literal'>): Value {
  return decode(value, type);
}

export function encodedToColumn(values: readonly Encoded[], type: DataType): Column {
  const decoded = values.map((value) => decode(value, type));
  return fromValues(type, decoded);
}

/** Numbers are spelled in their stored form, which keeps every digit, NaN and the sign of zero. */
function encode(value: Value): Encoded {
  if (value === null || typeof value === 'boolean') return value;
  if (Array.isArray(value)) return value.map(encode);
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  return Object.is(value, -0) ? '-0' : String(value);
}

function decode(value: Encoded, type: DataType): Value {
  if (Array.isArray(value)) return value.map((item, i) => decode(item, childType(type as NestedType, i)));
  if (typeof value !== 'string' || type.kind === 'string') return value;
  if (type.kind === 'binary') return Buffer.from(value, 'base64');
  return storesBigints(type) ? BigInt(value) : Number(value);
}

function childType(type: NestedType, index: number): DataType {
  return type.kind === 'row' ? type.fields[index].type : itemType(type);
}

function storesBigints(type: DataType): boolean {
  return type.kind === 'bigint' || type.kind === 'decimal' || type.kind === 'timestamp' || isMicroTime(type);
}

/** A stored integer as the kind of JavaScript value that its type uses. */
export function stored(value: bigint, type: DataType): Value {
  return storesBigints(type) ? value : Number(value);
}

/** An exponent makes a DOUBLE, and a point a DECIMAL. A whole number is an INT, else a BIGINT, else a DECIMAL. */
export function numberLiteral(text: string): Expr {
  const match = /^[+-]?(?=\.?\d)0*([1-9]\d*)?(?:\.(\d*))?$/.exec(text.trim());
  if (!match) return parsedLiteral(text, DOUBLE);
  const [, whole = '', fraction] = match;
  const scale = fraction?.length ?? 0;
  const precision = Math.max(whole.length + scale, 1);
  if (precision > MAX_DECIMAL_PRECISION) {
    throw invalid(`${quote(text)} has more than ${MAX_DECIMAL_PRECISION} digits; add e0 to make it a DOUBLE`);
  }
  if (fraction === undefined) {
    const value = BigInt(text);
    if (value === BigInt.asIntN(32, value)) return literalExpr(Number(value), INT);
    if (value === BigInt.asIntN(64, value)) return literalExpr(value, BIGINT);
  }
  return parsedLiteral(text, { kind: 'decimal', precision, scale });
}

export function prefixedLiteral(prefix: LiteralPrefix, text: string): Expr {
  switch (prefix) {
    case 'DATE':
      return parsedLiteral(text, DATE);
    case 'TIME':
      return parsedLiteral(text, /\.\d{3}0*[1-9]/.test(text) ? MICRO_TIME : { kind: 'time', precision: 3 });
    case 'X':
      if (text.length % 2 || /[^0-9a-f]/i.test(text)) throw invalid(`${quote(text)} is not pairs of hex digits`);
      return literalExpr(Buffer.from(text, 'hex'), BYTES);
    default: {
      const zoned = prefix === 'TIMESTAMP_LTZ' || /:[\d.]+ ?[-+zu]/i.test(text);
      return parsedLiteral(text, { kind: 'timestamp', precision: /\.\d{6}0*[1-9]/.test(text) ? 9 : 6, zoned });
    }
  }
}

export function parsedLiteral(text: string, type: DataType): Expr {
  return literalExpr(parseScalar(text, type), type);
}

/** The lists of a look-up of rows, as columns. */
export const listColumns: (lookup: ExprOf<'inRows'>) => Column[] = memoized(({ lists, args }) =>
  lists.map((values, i) => encodedToColumn(values, args[i].type)),
);

/** A literal as a column of one row. */
export const literalColumn: (literal: ExprOf<'literal'>) => Column = memoized(({ value, type }) =>
  encodedToColumn([value], type),
);
