import { RowError } from '../../columns/cast.ts';
import { type Column, fixedColumn } from '../../columns/column.ts';
import { invalid, type LakeError } from '../../core/errors.ts';
import { typeName } from '../../core/type-syntax.ts';
import { BIGINT, type DataType, isFloating, isInteger, MAX_DECIMAL_PRECISION, scaleOf } from '../../core/types.ts';
import { commonType, integerDigits } from '../../core/widening.ts';
import { bigintReader, bigPowerOfTen, DIVIDE, divideBigints, exactColumn, powerOfTen, safeNumbers } from '../exact.ts';
import type { Expr } from '../expr.ts';
import { Formula, isFormulaOperator } from '../formula.ts';
import { doublesOf, type Rows, spread, textReader } from '../operand.ts';
import type { Functions, SqlFunction } from './signature.ts';

export type Operator = '+' | '-' | '*' | '/' | '%' | 'div';

const MIN_QUOTIENT_SCALE = 6;

const ON_BIGINTS: Record<Operator, (a: bigint, b: bigint) => bigint> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => divideBigints(a, b, 'round'),
  '%': (a, b) => a % b,
  div: (a, b) => a / b,
};

/** Both operands are exact, or both have one floating type. */
export const ARITHMETIC: Functions = Object.fromEntries(
  (Object.keys(ON_BIGINTS) as Operator[]).map((operator): [string, SqlFunction] => [
    operator,
    {
      parameters: ['number', 'number'],
      result: ([left, right]) => resultType(operator, left, right),
      kernel: (operands, type, rows) => (isFloating(type) ? onFloats : onExact)(operator, operands, type, rows),
    },
  ]),
);

export function decimalType(wholeDigits: number, scale: number): DataType {
  return { kind: 'decimal', precision: Math.max(1, Math.min(wholeDigits + scale, MAX_DECIMAL_PRECISION)), scale };
}

/** Result types follow Spark's rules, except that only a quotient gives up digits after the point to fit 38. */
function resultType(operator: Operator, left: Expr, right: Expr): DataType {
  if (left.type.kind !== 'decimal' && right.type.kind !== 'decimal') {
    const common = commonType(left.type, right.type) as DataType;
    // A product or a quotient is how a user changes the unit of a duration, so it is a plain number.
    return common.kind === 'bigint' && operator !== '+' && operator !== '-' ? BIGINT : common;
  }
  const whole = wholeDigits(left);
  const otherWhole = wholeDigits(right);
  const scale = scaleOf(left.type);
  const otherScale = scaleOf(right.type);
  switch (operator) {
    case '*':
      if (scale + otherScale > MAX_DECIMAL_PRECISION) {
        const product = `${typeName(left.type)} * ${typeName(right.type)}`;
        throw invalid(`${product} has over ${MAX_DECIMAL_PRECISION} digits after the point; round one side first`);
      }
      return decimalType(whole + otherWhole + 1, scale + otherScale);
    case '/': {
      const wanted = scale + otherWhole + otherScale + 1;
      const room = MAX_DECIMAL_PRECISION - whole - otherScale;
      return decimalType(whole + otherScale, Math.max(MIN_QUOTIENT_SCALE, Math.min(wanted, room)));
    }
    case '%':
      return decimalType(Math.min(whole, otherWhole), Math.max(scale, otherScale));
    case 'div':
      return decimalType(whole + otherScale, 0);
    default:
      return decimalType(Math.max(whole, otherWhole) + 1, Math.max(scale, otherScale));
  }
}

/** An integer literal counts only its own digits, so that `price * 2` stays narrow. */
function wholeDigits(expr: Expr): number {
  const own = expr.op === 'literal' && isInteger(expr.type) && typeof expr.value === 'string' && expr.value;
  return own ? own.replace('-', '').length : integerDigits(expr.type);
}

/** The powers of ten by which to multiply the stored operands, so that the outcome has the result's scale. */
function shiftsOf(operator: Operator, left: DataType, right: DataType, result: DataType): [number, number] {
  if (operator === '*') return [0, 0];
  const gap = scaleOf(right) - scaleOf(left) + (operator === '/' ? scaleOf(result) : 0);
  return [Math.max(gap, 0), Math.max(-gap, 0)];
}

function onExact(operator: Operator, [left, right]: Column[], type: DataType, rows: Rows): Column {
  if (isFormulaOperator(operator)) {
    const formula = new Formula(rows.length);
    const words = formula.values(formula.apply(operator, formula.load(left), formula.load(right), type));
    if (words) return fixedColumn(type, words, rows.nulls);
  }
  const shifts = shiftsOf(operator, left.type, right.type, type);
  const a = safeNumbers(left, powerOfTen(shifts[0]));
  const b = safeNumbers(right, powerOfTen(shifts[1]));
  const results = a.length === rows.length ? a : new Float64Array(rows.length);
  const i = spread(left);
  const j = spread(right);
  if (operator === '/') for (let row = 0; row < rows.length; row++) results[row] = DIVIDE.round(a[row & i], b[row & j]);
  else if (operator === '%') remainders(a, i, b, j, results);
  else LOOPS[operator](a, i, b, j, results);
  const readLeft = bigintReader(left);
  const readRight = bigintReader(right);
  const [leftFactor, rightFactor] = shifts.map(bigPowerOfTen);
  const failure = (row: number): LakeError => failureAt(operator, left, right, type, row);
  return exactColumn(type, results, rows, {
    compute(row) {
      const second = readRight(row);
      if (second === 0n && divides(operator)) throw failure(row);
      return ON_BIGINTS[operator](readLeft(row) * leftFactor, second * rightFactor);
    },
    overflow: failure,
  });
}

/** NaN and Infinity pass through, but finite operands never make one. */
function onFloats(operator: Operator, [left, right]: Column[], type: DataType, rows: Rows): Column {
  const a = doublesOf(left);
  const b = doublesOf(right);
  const i = spread(left);
  const j = spread(right);
  const doubles = new Float64Array(rows.length);
  LOOPS[operator](a, i, b, j, doubles);
  const results = type.kind === 'float' ? new Float32Array(doubles) : doubles;
  for (let row = 0; row < rows.length; row++) {
    if (Number.isFinite(results[row]) || rows.nulls?.[row]) continue;
    if ((Number.isFinite(a[row & i]) && Number.isFinite(b[row & j])) || (b[row & j] === 0 && divides(operator))) {
      throw new RowError(row, failureAt(operator, left, right, type, row).message);
    }
  }
  return fixedColumn(type, results, rows.nulls);
}

function divides(operator: Operator): boolean {
  return operator === '/' || operator === '%' || operator === 'div';
}

function failureAt(operator: Operator, left: Column, right: Column, type: DataType, row: number): LakeError {
  const second = textReader(right)(row);
  const values = `${textReader(left)(row)} ${operator.toUpperCase()} ${second}`;
  if (divides(operator) && Number(second) === 0) {
    return invalid(`${values} is a division by zero; guard it with CASE or nullif(divisor, 0)`);
  }
  return invalid(`${values} overflows ${typeName(type)}; CAST an operand to a wider type`);
}

type Loop = (a: Float64Array, i: number, b: Float64Array, j: number, results: Float64Array) => void;

/** On safe integers this loop is several times faster than `%`. */
const remainders: Loop = (a, i, b, j, results) => {
  for (let row = 0; row < results.length; row++) {
    results[row] = a[row & i] - Math.trunc(a[row & i] / b[row & j]) * b[row & j];
  }
};

/** Each operator has a loop of its own, since one loop around a callback would box every double. */
const LOOPS: Record<Operator, Loop> = {
  '+'(a, i, b, j, results) {
    for (let row = 0; row < results.length; row++) results[row] = a[row & i] + b[row & j];
  },
  '-'(a, i, b, j, results) {
    for (let row = 0; row < results.length; row++) results[row] = a[row & i] - b[row & j];
  },
  '*'(a, i, b, j, results) {
    for (let row = 0; row < results.length; row++) results[row] = a[row & i] * b[row & j];
  },
  '/'(a, i, b, j, results) {
    for (let row = 0; row < results.length; row++) results[row] = a[row & i] / b[row & j];
  },
  '%'(a, i, b, j, results) {
    for (let row = 0; row < results.length; row++) results[row] = a[row & i] % b[row & j];
  },
  div(a, i, b, j, results) {
    for (let row = 0; row < results.length; row++) results[row] = Math.trunc(a[row & i] / b[row & j]);
  },
};
