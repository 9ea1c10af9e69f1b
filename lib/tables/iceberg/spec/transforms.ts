import { mapValues } from '../../../columns/cast.ts';
import { type Column, fixedColumn, wordsOf } from '../../../columns/column.ts';
import { murmurOfBytes, murmurOfLongs } from '../../../columns/murmur.ts';
import { constant } from '../../../columns/take.ts';
import { civilFromDays, floorDivide, SECONDS_PER_DAY } from '../../../core/calendar.ts';
import {
  BIGINT,
  BYTES,
  DATE,
  type DataType,
  INT,
  isNested,
  isUuid,
  nullable,
  scaleOf,
  type Value,
} from '../../../core/types.ts';
import { icebergBound } from './values.ts';

/** What derives a partition value from a column's value. NULL gives NULL. */
export type Transform =
  { name: 'identity' | 'void' | 'year' | 'month' | 'day' | 'hour' } | { name: 'bucket' | 'truncate'; width: number };

const SECONDS_PER_HOUR = 3600;

/** Gives undefined for a transform that we do not know. */
export function parseTransform(text: string): Transform | undefined {
  const name = text.toLowerCase();
  if (/^(identity|void|year|month|day|hour)$/.test(name)) return { name } as Transform;
  const match = /^(bucket|truncate)\[([1-9]\d*)\]$/.exec(name);
  return match ? ({ name: match[1], width: Number(match[2]) } as Transform) : undefined;
}

export function canTransform({ name }: Transform, type: DataType): boolean {
  if (isNested(type)) return false;
  switch (name) {
    case 'identity':
    case 'void':
      return true;
    case 'bucket':
      return !['boolean', 'float', 'double'].includes(type.kind);
    case 'truncate':
      return ['int', 'bigint', 'decimal', 'string', 'binary'].includes(type.kind) && !isUuid(type);
    default:
      return type.kind === 'timestamp' || (type.kind === 'date' && name !== 'hour');
  }
}

export function transformedType({ name }: Transform, source: DataType): DataType {
  if (name === 'identity' || name === 'void') return nullable(source);
  if (name === 'truncate') return source.kind === 'binary' ? BYTES : nullable(source);
  return name === 'day' ? DATE : INT;
}

export function applyTransform(transform: Transform, column: Column): Column {
  const source = column.type;
  const type = transformedType(transform, source);
  switch (transform.name) {
    case 'identity':
      return { ...column, type };
    case 'void':
      return constant(type, null, column.length);
    case 'bucket':
      return fixedColumn(type, remainders(hashValues(column), transform.width), column.nulls);
    case 'truncate':
      return mapValues(column, type, (value) => truncate(value, transform.width, source));
    default:
      return fixedColumn(type, countUnits(transform.name, column), column.nulls);
  }
}

function remainders(hashes: Int32Array, divisor: number): Int32Array {
  for (let row = 0; row < hashes.length; row++) hashes[row] = (hashes[row] & 0x7fffffff) % divisor;
  return hashes;
}

/** Murmur3 with the seed 0. Integers, dates and times all hash as 64 bits, and nanoseconds as microseconds. */
export function hashValues(column: Column): Int32Array {
  const { type } = column;
  if (type.kind === 'decimal' || isUuid(type)) {
    return hashValues(mapValues(column, BYTES, (value) => icebergBound(value as bigint | string, type)));
  }
  if (type.kind === 'timestamp' && type.precision > 6) {
    return hashValues(mapValues(column, BIGINT, (nanos) => floorDivide(nanos as bigint, 1000n)));
  }
  return column.layout === 'bytes' ? murmurOfBytes(column, 0) : murmurOfLongs([column], 0, 'sign');
}

/** An integer next to its type's minimum wraps around when it is stored, as it does in Java. */
function truncate(value: Value, width: number, { kind }: DataType): Value {
  if (kind === 'string') return [...(value as string).slice(0, 2 * width)].slice(0, width).join('');
  if (kind === 'binary') return (value as Uint8Array).subarray(0, width);
  if (kind === 'int') return Math.floor((value as number) / width) * width;
  return floorDivide(value as bigint, BigInt(width)) * BigInt(width);
}

/** The whole years, months, days or hours since 1970, rounded down. */
function countUnits(unit: 'year' | 'month' | 'day' | 'hour', column: Column): Int32Array {
  const seconds = unit === 'hour' ? SECONDS_PER_HOUR : SECONDS_PER_DAY;
  const ticksPerUnit = BigInt(seconds) * 10n ** BigInt(scaleOf(column.type));
  const isDate = column.type.kind === 'date';
  const whole = isDate ? column : mapValues(column, INT, (ticks) => Number(floorDivide(ticks as bigint, ticksPerUnit)));
  if (unit === 'day' || unit === 'hour') return wordsOf(whole);
  return wordsOf(whole).map((days) => {
    const { year, month } = civilFromDays(days);
    return unit === 'year' ? year - 1970 : 12 * (year - 1970) + month - 1;
  });
}
