import { isAscii, isUtf8 } from 'node:buffer';
import { invalid, LakeError, quote } from '../core/errors.ts';
import { formatScalar } from '../core/format-scalar.ts';
import { bindNames, namesOf } from '../core/names.ts';
import { misfit, parseScalar } from '../core/parse-scalar.ts';
import { typeName } from '../core/type-syntax.ts';
import {
  type DataType,
  durationShift,
  isExactNumber,
  isFloating,
  isInteger,
  isNested,
  isNumeric,
  itemType,
  rangeOf,
  scaleOf,
  type TypeOf,
  type Value,
} from '../core/types.ts';
import { widensTo } from '../core/widening.ts';
import {
  type BytesColumn,
  type Column,
  eitherNull,
  type FixedColumn,
  fixedColumn,
  type ListColumn,
  listColumn,
  type StructColumn,
  strideOf,
  structColumn,
} from './column.ts';
import { firstWhere } from './compare.ts';
import { withType } from './dictionary.ts';
import { rescaleSafeIntegers } from './rescale.ts';
import { usedBytes, usedItems, zeroBasedOffsets } from './slice.ts';
import { constant } from './take.ts';
import { fromValues, valueReader } from './values.ts';

/** A value that cannot be what it was asked to be. The caller knows which file and column the row belongs to. */
export class RowError extends LakeError {
  readonly row: number;

  constructor(row: number, message: string) {
    super('invalid', message);
    this.row = row;
  }
}

/**
 * Gives a column another type, without changing any value: one that does not fit is a `RowError`, and so is a NULL
 * where the type forbids it. Only fractions that become floats may round. The fields of a ROW bind by name.
 * `hidden` marks the rows that lie under a NULL parent.
 */
export function cast(column: Column, to: DataType, hidden?: Uint8Array): Column {
  if (to.notNull && column.nulls?.includes(1)) {
    const row = column.nulls.findIndex((isNull, i) => isNull === 1 && !hidden?.[i]);
    if (row >= 0) throw new RowError(row, 'NULL is not allowed');
  }
  if (column.type === to && !isNested(to)) return column;
  if (column.layout === 'list' && column.type.kind === to.kind) return castList(column, to as TypeOf<'array' | 'map'>);
  if (column.layout === 'struct' && to.kind === 'row') return castStruct(column, to, hidden);
  if (column.length === 0 || column.nulls?.includes(0) === false) return constant(to, null, column.length);
  if (isNested(column.type) || isNested(to)) throw invalid(`${typeName(column.type)} cannot become ${typeName(to)}`);
  return widen(column, to) ?? convert({ ...column, nulls: eitherNull(column.nulls, hidden) }, to);
}

function castList(column: ListColumn, to: TypeOf<'array' | 'map'>): Column {
  const offsets = zeroBasedOffsets(column);
  try {
    return listColumn(to, offsets, cast(usedItems(column), itemType(to)), column.nulls);
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
    const row = firstWhere(0, column.length, (i) => offsets[i + 1] > error.row);
    throw new RowError(row, error.message);
  }
}

function castStruct(column: StructColumn, to: TypeOf<'row'>, hidden: Uint8Array | undefined): Column {
  const names = namesOf((column.type as TypeOf<'row'>).fields);
  const positions = bindNames(namesOf(to.fields), names);
  const extra = names.find((_, position) => !positions.includes(position));
  if (extra !== undefined) throw invalid(`${typeName(to)} has no field ${quote(extra)}`);
  const children = to.fields.map(({ type }, i) => {
    const child = positions[i] < 0 ? constant(type, null, column.length) : column.children[positions[i]];
    return cast(child, type, eitherNull(column.nulls, hidden));
  });
  return structColumn(to, children, column.nulls);
}

/** Does the casts that need no look at the values, as they keep the bits or only extend the sign. */
function widen(column: Column, to: DataType): Column | undefined {
  const from = column.type;
  const sameZone = from.kind === 'timestamp' && to.kind === 'timestamp' ? { ...from, zoned: to.zoned } : from;
  if (!widensTo(sameZone, to) || scaleOf(from) !== scaleOf(to)) return undefined;
  if (column.layout !== 'fixed') return withType(column, to);
  return isFloating(to) && from.kind !== to.kind ? undefined : resize(column, to, true);
}

/** Gives stored integers the width of a type that is known to hold them. */
export function resize(column: FixedColumn, to: DataType, signed: boolean): FixedColumn {
  const before = strideOf(column.type);
  const after = strideOf(to);
  if (before === after) return { ...column, type: to };
  const source = column.words;
  const words = new Int32Array(column.length * after);
  for (let word = 0; word < (signed ? after : Math.min(before, after)); word++) {
    const [from, shift] = word < before ? [word, 0] : [before - 1, 31];
    copyWord(source.subarray(from), before, words.subarray(word), after, shift);
  }
  return fixedColumn(to, words, column.nulls);
}

function copyWord(source: Int32Array, before: number, target: Int32Array, after: number, shift: number): void {
  for (let from = 0, to = 0; from < source.length; from += before, to += after) target[to] = source[from] >> shift;
}

/** Every STRING column holds UTF-8. Readers of other writers' files make sure of it here. */
export function checkUtf8(column: BytesColumn): BytesColumn {
  const { bytes, offsets, length, nulls } = column;
  // Valid bytes make valid values unless one of them begins in the middle of a character.
  const used = usedBytes(column);
  if (isAscii(used) || (isUtf8(used) && beginWhole(bytes, offsets))) return column;
  for (let row = 0; row < length; row++) {
    if (nulls?.[row] || isUtf8(bytes.subarray(offsets[row], offsets[row + 1]))) continue;
    throw new RowError(row, 'a string is not valid UTF-8');
  }
  return column;
}

function beginWhole(bytes: Uint8Array, offsets: Int32Array): boolean {
  for (let row = 1; row < offsets.length - 1; row++) if ((bytes[offsets[row]] & 0xc0) === 0x80) return false;
  return true;
}

function convert(column: Column, to: DataType): Column {
  if (durationShift(column.type, to) !== 0) return mapValues(column, to, durationConverter(column.type, to));
  const exact = isExactNumber(column.type) && isExactNumber(to);
  const rescaled = exact ? rescaleSafeIntegers(column as FixedColumn, to) : undefined;
  return rescaled ?? mapValues(column, to, converter(column.type, to));
}

/** Maps each value that is not NULL. What `map` refuses becomes a `RowError`. */
export function mapValues(column: Column, to: DataType, map: (value: Value) => Value): Column {
  const read = valueReader(column);
  const values = new Array<Value>(column.length);
  let row = 0;
  try {
    for (; row < column.length; row++) {
      const value = read(row);
      values[row] = value === null ? null : map(value);
    }
  } catch (error) {
    throw error instanceof LakeError ? new RowError(row, error.message) : error;
  }
  return fromValues(to, values);
}

/** Text is the general route between types. The other routes are faster, or mean something else. */
function converter(from: DataType, to: DataType): (value: Value) => Value {
  const throughText = (value: Value): Value => parseScalar(formatScalar(value, from), to);
  if ((isExactNumber(from) && isExactNumber(to)) || (from.kind === 'timestamp' && to.kind === 'timestamp')) {
    const rescale = rescaler(from, to);
    return (value) => rescale(BigInt(value as number | bigint)) ?? throughText(value);
  }
  if (isFloating(from) && to.kind === 'double') return (value) => value;
  if (isFloating(from) && isExactNumber(to)) {
    // The shortest spelling of a large whole float ends in zeros that are not its digits.
    return (value) => (Number.isInteger(value) ? parseScalar(String(BigInt(value as number)), to) : throughText(value));
  }
  if (isInteger(from) && isFloating(to)) {
    return (value) => {
      const number = throughText(value) as number;
      if (BigInt(number) !== BigInt(value as number | bigint)) throw misfit(String(value), to, 'it would be rounded');
      return number;
    };
  }
  if (from.kind === 'binary' && to.kind === 'string') {
    return (value) => {
      if (!isUtf8(value as Uint8Array)) throw misfit(formatScalar(value, from), to, 'these bytes are not UTF-8');
      return parseScalar(Buffer.from(value as Uint8Array).toString(), to);
    };
  }
  if (from.kind === 'string' && to.kind === 'binary') {
    return (value) => parseScalar(Buffer.from(value as string).toString('base64'), to);
  }
  if ((from.kind === 'binary') !== (to.kind === 'binary') || (from.kind === 'boolean' && isNumeric(to))) {
    throw invalid(`${typeName(from)} cannot become ${typeName(to)}`);
  }
  return throughText;
}

function durationConverter(from: DataType, to: DataType): (value: Value) => Value {
  const rescale = rescaler(from, to);
  return (value) => {
    const count = rescale(value as bigint);
    if (count === undefined) throw invalid(`${value} of ${typeName(from)} does not fit ${typeName(to)}`);
    return count;
  };
}

/** Moves a stored integer to another scale, and gives undefined where it does not fit. */
function rescaler(from: DataType, to: DataType): (value: bigint) => bigint | undefined {
  const shift = scaleOf(to) - scaleOf(from) + durationShift(from, to);
  const factor = 10n ** BigInt(Math.abs(shift));
  const step = to.kind === 'timestamp' ? 10n ** BigInt(scaleOf(to) - to.precision) : 1n;
  const [min, max] = rangeOf(to);
  return (value) => {
    if (shift < 0 && value % factor !== 0n) return undefined;
    const scaled = shift < 0 ? value / factor : value * factor;
    return scaled < min || scaled > max || scaled % step !== 0n ? undefined : scaled;
  };
}
