import { bytesColumn, type Column, checkSpan, fixedColumn, floats } from '../columns/column.ts';
import { formatScalar, shortestFloat } from '../core/format-scalar.ts';
import { misfit, parseScalar } from '../core/parse-scalar.ts';
import { type DataType, isFloating, isInteger, scaleOf, type Value } from '../core/types.ts';
import {
  bigintReader,
  bigPowerOfTen,
  DIVIDE,
  divideBigints,
  exactColumn,
  powerOfTen,
  type Rounding,
  roundNumeral,
  safeNumbers,
} from './exact.ts';
import { type Rows, refuse, textReader } from './operand.ts';

const WOULD_ROUND = 'it would be rounded; use round() or CAST';
const OUT_OF_RANGE = 'it is out of range';
/** Doubles tell apart all decimals of up to 15 digits, and hold the powers of ten up to 1e22. */
const DISTINCT_BELOW = 1e15;
const MAX_EXACT_POWER = 22;
const MAX_INTEGER_CHARACTERS = '-9223372036854775808'.length;
const MINUS = 0x2d;
const ZERO = 0x30;

/** Converts between numeric types. Without `mayRound`, only a fraction that becomes a float may lose digits. */
export function convertNumber(column: Column, to: DataType, rows: Rows, mayRound: boolean): Column {
  if (isFloating(to)) return toFloating(column, to, rows, mayRound);
  if (isFloating(column.type)) return floatingToExact(column, to, rows, mayRound);
  return rescaleDecimal(column, to, rows, scaleOf(to), mayRound ? 'round' : undefined);
}

/** Keeps `digits` digits after the point of exact numbers or timestamps. With no `rounding`, none may be lost. */
export function rescaleDecimal(column: Column, to: DataType, rows: Rows, digits: number, rounding?: Rounding): Column {
  const kept = Math.min(digits, scaleOf(column.type));
  const dropped = scaleOf(column.type) - kept;
  const added = scaleOf(to) - kept;
  const divisor = powerOfTen(dropped);
  const factor = powerOfTen(added);
  const numbers = safeNumbers(column, dropped > 0 ? 1 : factor);
  const divide = rounding ? DIVIDE[rounding] : divideEvenly;
  if (dropped > 0) for (let row = 0; row < numbers.length; row++) numbers[row] = divide(numbers[row], divisor) * factor;
  const read = bigintReader(column);
  const text = textReader(column);
  const bigDivisor = bigPowerOfTen(dropped);
  const bigFactor = bigPowerOfTen(added);
  return exactColumn(to, numbers, rows, {
    compute(row) {
      const value = read(row);
      if (!rounding && value % bigDivisor !== 0n) throw misfit(text(row), to, WOULD_ROUND);
      return divideBigints(value, bigDivisor, rounding ?? 'trunc') * bigFactor;
    },
    overflow: (row) => misfit(text(row), to, OUT_OF_RANGE),
  });
}

function divideEvenly(a: number, b: number): number {
  return Number.isInteger(a / b) ? a / b : Number.NaN;
}

/** The whole number nearest to a product that carries rounding error, or NaN if that error could decide it. */
export function surelyNearest(product: number): number {
  const nearest = Math.round(product);
  return 0.5 - Math.abs(product - nearest) > Math.abs(product) / DISTINCT_BELOW ? nearest : Number.NaN;
}

/** A float stands for its shortest spelling, so that 0.1 is a DECIMAL(2,1). A whole one is that very integer. */
function floatingToExact(column: Column, to: DataType, rows: Rows, mayRound: boolean): Column {
  const values = floats(column);
  const scale = scaleOf(to);
  const factor = powerOfTen(scale);
  const numbers = new Float64Array(rows.length).fill(Number.NaN);
  if (isInteger(to) || (column.type.kind === 'double' && scale <= MAX_EXACT_POWER)) {
    for (let row = 0; row < rows.length; row++) {
      const nearest = surelyNearest(values[row] * factor);
      if (mayRound || nearest / factor === values[row]) numbers[row] = nearest;
    }
  }
  const text = textReader(column);
  return exactColumn(to, numbers, rows, {
    compute(row) {
      if (isInteger(to) && Number.isInteger(values[row])) return BigInt(values[row]);
      const numeral = text(row);
      const value = roundNumeral(numeral, scale);
      if (value === undefined) throw misfit(numeral, to);
      if (mayRound || roundNumeral(numeral, scale, 'floor') === roundNumeral(numeral, scale, 'ceil')) return value;
      throw misfit(numeral, to, WOULD_ROUND);
    },
    overflow: (row) => misfit(text(row), to, OUT_OF_RANGE),
  });
}

function toFloating(column: Column, to: DataType, rows: Rows, mayRound: boolean): Column {
  const from = column.type;
  const doubles = isFloating(from) ? new Float64Array(floats(column)) : exactToDoubles(column, rows);
  const results = to.kind === 'float' ? new Float32Array(doubles) : doubles;
  const text = textReader(column);
  // Below this a float holds every whole number.
  const dense = to.kind === 'float' ? 2 ** 24 : 2 ** 53;
  for (let row = 0; row < rows.length; row++) {
    const result = results[row];
    if (Math.abs(result) < dense && (result !== 0 || doubles[row] === 0)) continue;
    if (rows.nulls?.[row] || !Number.isFinite(doubles[row])) continue;
    if (!Number.isFinite(result)) refuse(rows, row, misfit(text(row), to, OUT_OF_RANGE));
    else if (!mayRound && (result === 0 || !keepsWholePart(text(row), result, doubles[row], from, to))) {
      refuse(rows, row, misfit(text(row), to, WOULD_ROUND));
    }
  }
  return fixedColumn(to, results, rows.nulls);
}

/** A large float must be the whole part of the number that it was made from, or, like 1e20, be spelled as it is. */
function keepsWholePart(numeral: string, result: number, double: number, from: DataType, to: DataType): boolean {
  if (isFloating(from)) return result === Math.trunc(double) || shortestFloat(result) === double;
  const whole = roundNumeral(numeral, 0, 'trunc');
  return whole === BigInt(result) || (!isInteger(from) && whole === roundNumeral(formatScalar(result, to), 0));
}

function exactToDoubles(column: Column, { nulls }: Rows): Float64Array {
  const scale = scaleOf(column.type);
  const divisor = scale <= MAX_EXACT_POWER ? powerOfTen(scale) : Number.NaN;
  const numbers = safeNumbers(column);
  const text = textReader(column);
  for (let row = 0; row < numbers.length; row++) {
    numbers[row] /= divisor;
    if (Number.isNaN(numbers[row]) && !nulls?.[row]) numbers[row] = Number(text(row));
  }
  return numbers;
}

/** Spells integers as text, as in `'user-' || id`, without making a string for each. */
export function spellIntegers(column: Column, to: DataType, { length, nulls }: Rows): Column {
  const numbers = safeNumbers(column);
  const text = textReader(column);
  const offsets = new Int32Array(length + 1);
  checkSpan(length * MAX_INTEGER_CHARACTERS);
  const bytes = Buffer.allocUnsafeSlow(length * MAX_INTEGER_CHARACTERS);
  let end = 0;
  for (let row = 0; row < length; row++) {
    const value = numbers[row];
    if (!nulls?.[row]) end = Number.isNaN(value) ? end + bytes.write(text(row), end) : writeInteger(value, bytes, end);
    offsets[row + 1] = end;
  }
  return bytesColumn(to, offsets, new Uint8Array(bytes.subarray(0, end)), nulls);
}

/** Writes an integer's digits, and returns where they end. */
function writeInteger(value: number, bytes: Uint8Array, start: number): number {
  let rest = Math.abs(value);
  let end = start + 1 + Number(value < 0);
  for (let limit = 10; limit <= rest; limit *= 10) end++;
  bytes[start] = MINUS;
  for (let at = end - 1; at >= start + Number(value < 0); at--) {
    const tens = Math.floor(rest / 10);
    bytes[at] = ZERO + (rest - tens * 10);
    rest = tens;
  }
  return end;
}

/** Reads text as an exact number, rounding the digits that the type lacks. */
export function parseRounded(text: string, to: DataType): Value {
  const scale = scaleOf(to);
  const value = roundNumeral(text.trim(), scale);
  if (value === undefined) throw misfit(text, to);
  return parseScalar(formatScalar(value, { kind: 'decimal', precision: 38, scale }), to);
}
