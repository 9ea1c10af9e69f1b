import { cast, checkUtf8, mapValues, resize } from '../../columns/cast.ts';
import {
  type BytesColumn,
  bytesColumn,
  type Column,
  type FixedColumn,
  fixedColumn,
  int64s,
  strideOf,
  viewOf,
} from '../../columns/column.ts';
import { withType } from '../../columns/dictionary.ts';
import { bytesWithSlack } from '../../columns/slack.ts';
import { usedBytes } from '../../columns/slice.ts';
import { valueAt } from '../../columns/values.ts';
import { floorDivide, SECONDS_PER_DAY } from '../../core/calendar.ts';
import { invalid, quote, unsupported } from '../../core/errors.ts';
import { callKernel, Room } from '../../core/kernels.ts';
import {
  BIGINT,
  BOOLEAN,
  BYTES,
  type DataType,
  DOUBLE,
  INT,
  MAX_DECIMAL_PRECISION,
  rangeOf,
  scaleOf,
  type Value,
} from '../../core/types.ts';
import { timesOfDay } from '../times.ts';
import { fromHybrid, toHybrid } from './calendar.ts';
import { fromHalfFloats, toHalfFloats } from './half-floats.ts';
import { Physical, type SchemaElement } from './metadata.ts';
import { isUnsigned, unitDigits } from './read-schema.ts';
import { leafElement } from './write-schema.ts';

/**
 * Both codecs see only Parquet's physical types: integers, floats and bytes. This file gives those their meaning,
 * so that it is the same whichever codec ran.
 */

const INT96_SIZE = 12;
export const MAX_DECIMAL_SIZE = 16;
const WIDEST_DECIMAL: DataType = { kind: 'decimal', precision: MAX_DECIMAL_PRECISION, scale: 0 };
const JULIAN_DAY_OF_1970 = 2_440_588;

export function physicalType({ type }: Pick<SchemaElement, 'type'>): DataType {
  switch (type) {
    case Physical.boolean:
      return BOOLEAN;
    case Physical.int32:
      return INT;
    case Physical.int64:
      return BIGINT;
    case Physical.float:
      return { kind: 'float' };
    case Physical.double:
      return DOUBLE;
    default:
      return BYTES;
  }
}

/** Gives the size of every value, for the physical types that are bytes with no length in front. */
export function fixedSize({ type, typeLength }: Omit<SchemaElement, 'name'>): number | undefined {
  if (type === Physical.int96) return INT96_SIZE;
  return type === Physical.fixed ? typeLength : undefined;
}

export function fromPhysical(column: Column, element: SchemaElement, type: DataType): Column {
  if (column.layout === 'bytes') {
    if (type.kind === 'decimal') return decimalsFromBytes(column, type);
    if (type.kind === 'timestamp') return fromHybrid(mapValues(column, type, int96Reader(type)), element);
    if (element.logical?.uuid) return mapValues(column, type, formatUuid);
    if (element.logical?.float16) return fromHalfFloats(column, type);
    return type.kind === 'string' ? checkUtf8({ ...column, type }) : cast(column, type);
  }
  if (type.kind === 'string' || (type.kind === 'time' && !type.micros && element.type === Physical.int64)) {
    return timesOfDay(column, unitDigits(element), type);
  }
  return fromHybrid(resize(column as FixedColumn, type, !isUnsigned(element)), element);
}

/** This is the inverse of `fromPhysical`. Another writer's element may hold less than the type does. */
export function toPhysical(column: Column, element: Omit<SchemaElement, 'name'> = leafElement(column.type)): Column {
  const type = physicalType(element);
  const size = fixedSize(element);
  if (element.logical?.uuid) return mapValues(column, type, parseUuid);
  if (element.logical?.float16) return toHalfFloats(column);
  if (column.layout !== 'fixed') return size ? checkSize(column as BytesColumn, size) : withType(column, type);
  if (element.hybrid) return toPhysical(toHybrid(column, element), { ...element, hybrid: undefined });
  if (element.type === Physical.int96) return toInt96(column);
  if (type === BYTES) return decimalsToBytes(column, size ?? MAX_DECIMAL_SIZE);
  if (column.type.kind === 'time' && !column.type.micros && type === BIGINT) {
    const ticksPerMilli = 10n ** BigInt(unitDigits(element) - 3);
    return mapValues(column, type, (millis) => BigInt(millis as number) * ticksPerMilli);
  }
  return resize(isUnsigned(element) ? checkUnsigned(column) : column, type, true);
}

function checkSize(column: BytesColumn, size: number): Column {
  const { offsets, nulls, length } = column;
  for (let row = 0; row < length; row++) {
    const own = offsets[row + 1] - offsets[row];
    if (own !== size && !nulls?.[row]) throw invalid(`its values have exactly ${size} bytes, and one has ${own}`);
  }
  return { ...column, type: BYTES };
}

/** An unsigned integer is read as the type of twice its width, so the upper half must be zero. */
function checkUnsigned(column: FixedColumn): FixedColumn {
  const { words, nulls, length, type } = column;
  const stride = strideOf(type);
  const shift = stride > 1 ? 0 : type.kind === 'smallint' ? 8 : 16;
  for (let row = 0; row < length; row++) {
    for (let word = stride >> 1; word < stride; word++) {
      if (words[row * stride + word] >> shift === 0 || nulls?.[row]) continue;
      throw invalid(
        `it holds unsigned integers of ${shift || stride * 16} bits, and ${valueAt(column, row)} is not one`,
      );
    }
  }
  return column;
}

/** Makes a column of values of one size that lie end to end. */
export function equalSized(bytes: Uint8Array, size: number, count: number, nulls?: Uint8Array): BytesColumn {
  return bytesColumn(BYTES, multiples(size, count + 1), bytes, nulls);
}

let lastMultiples = new Int32Array(2);

/** The result is cached, since the next page usually wants the same. A page's two extremes do not evict it. */
function multiples(step: number, count: number): Int32Array {
  if (lastMultiples[1] === step && lastMultiples.length >= count) return lastMultiples.subarray(0, count);
  const numbers = countInSteps(new Int32Array(count), step);
  if (count > 3) lastMultiples = numbers;
  return numbers;
}

function countInSteps<Numbers extends Int32Array>(numbers: Numbers, step: number): Numbers {
  for (let i = 0; i < numbers.length; i++) numbers[i] = i * step;
  return numbers;
}

function decimalsFromBytes({ bytes, offsets, length, nulls }: BytesColumn, type: DataType): Column {
  const words = new Int32Array(length * strideOf(type));
  readBigEndian(viewOf(bytes), offsets, words, strideOf(type));
  return fixedColumn(type, words, nulls);
}

/** Big-endian two's complement of any length becomes `stride` little-endian words. */
function readBigEndian(view: DataView, offsets: Int32Array, words: Int32Array, stride: number): void {
  for (let row = 0; row < offsets.length - 1; row++) {
    const start = offsets[row];
    const sign = start < offsets[row + 1] ? view.getInt8(start) >> 7 : 0;
    for (let word = 0, end = offsets[row + 1]; word < stride; word++, end -= 4) {
      let value = sign;
      if (end - start >= 4) value = view.getInt32(end - 4);
      else for (let at = start; at < end; at++) value = (value << 8) | view.getUint8(at);
      words[row * stride + word] = value;
    }
  }
}

/** Keeps the last `size` bytes of each value in big-endian two's complement. */
export function decimalsToBytes(column: FixedColumn, size: number): BytesColumn {
  const { words, length, nulls } = resize(column, WIDEST_DECIMAL, true);
  const bytes = new Room(length * size);
  callKernel('writeBigEndian', words, size, bytes);
  return equalSized(bytes.copyOfBytes(), size, length, nulls);
}

/** INT96 is the nanoseconds of the day, then the Julian day. */
function int96Reader(type: DataType): (value: Value) => bigint {
  const nanosPerTick = 10n ** BigInt(9 - scaleOf(type));
  const [min, max] = rangeOf(type);
  return (value) => {
    const view = new DataView((value as Uint8Array).buffer);
    const seconds = (view.getInt32(8, true) - JULIAN_DAY_OF_1970) * SECONDS_PER_DAY;
    const nanos = BigInt(seconds) * 1_000_000_000n + view.getBigInt64(0, true);
    if (nanos % nanosPerTick !== 0n)
      throw invalid(
        'a timestamp has nanoseconds; load it into a TIMESTAMP(9) column, or give it that type in the source\'s "schema"',
      );
    const ticks = floorDivide(nanos, nanosPerTick);
    if (ticks < min || ticks > max) throw unsupported('a timestamp in nanoseconds must be from 1677 to 2262');
    return ticks;
  };
}

function toInt96(column: FixedColumn): BytesColumn {
  const { type, length, nulls } = column;
  const nanosPerTick = 10n ** BigInt(9 - scaleOf(type));
  const ticksPerDay = BigInt(SECONDS_PER_DAY) * 10n ** BigInt(scaleOf(type));
  const ticks = int64s(column);
  const bytes = bytesWithSlack(length * INT96_SIZE);
  const view = viewOf(bytes);
  for (let row = 0; row < length; row++) {
    const day = floorDivide(ticks[row], ticksPerDay);
    view.setBigInt64(row * INT96_SIZE, (ticks[row] - day * ticksPerDay) * nanosPerTick, true);
    view.setInt32(row * INT96_SIZE + 8, Number(day) + JULIAN_DAY_OF_1970, true);
  }
  return equalSized(bytes, INT96_SIZE, length, nulls);
}

export function formatUuid(value: Value): string {
  return Buffer.from(value as Uint8Array)
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Takes only the spelling that is read back, since with any other a key would not find itself again. */
function parseUuid(value: Value): Uint8Array {
  const text = value as string;
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(text)) return Buffer.from(text.replaceAll('-', ''), 'hex');
  throw invalid(`it holds UUIDs in lower case with hyphens, and ${quote(text)} is not one`);
}

/** Gives one value in the plain encoding without a length, as statistics hold it. */
export function boundBytes(physical: Column): Uint8Array {
  if (physical.layout === 'bytes') return usedBytes(physical);
  const { words } = physical as FixedColumn;
  return new Uint8Array(words.buffer, words.byteOffset, physical.type.kind === 'boolean' ? 1 : words.byteLength);
}
