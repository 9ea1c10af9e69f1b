import {
  asBuffer,
  type BytesColumn,
  type Column,
  type FixedColumn,
  int64s,
  strideOf,
} from '../../../columns/column.ts';
import { copyBytes } from '../../../columns/slack.ts';
import { floorDivide } from '../../../core/calendar.ts';
import { type DataType, scaleOf, type Value } from '../../../core/types.ts';

/**
 * Paimon's BinaryRow: NULL bits, a slot of 8 bytes for each field, then a tail for what does not fit its slot.
 * Buckets are hashes of these bytes, so they must be Java's to the last bit.
 */

/** Manifests hold keys, partitions and statistics as the number of fields and then the row, here in hexadecimal. */
export type StoredRow = string;

/** Row i is `bytes[starts[i]]` up to `bytes[starts[i + 1]]`. Every start is a multiple of 8. */
export interface BinaryRows {
  bytes: Uint8Array;
  starts: Int32Array;
}

const SLOT = 8;
const COUNT_SIZE = 4;
const WIDE_DECIMAL_SIZE = 16;
const INLINE_MARK = 0x80;
/** The first byte of the header is the row's kind. */
const FIRST_NULL_BIT = 8;

const headerSize = (fieldCount: number): number => Math.floor((fieldCount + 63 + FIRST_NULL_BIT) / 64) * 8;
const isFineTimestamp = (type: DataType): boolean => type.kind === 'timestamp' && type.precision > 3;

/** The tail that every value of a type has. Java reserves it for NULL too. */
function fixedTailSize(type: DataType): number {
  if (isFineTimestamp(type)) return 8;
  return strideOf(type) === 4 ? WIDE_DECIMAL_SIZE : 0;
}

function tailSize({ offsets, nulls }: BytesColumn, row: number): number {
  const size = offsets[row + 1] - offsets[row];
  return size < SLOT || nulls?.[row] ? 0 : (size + 7) & ~7;
}

/** The columns have scalar types, or are all NULL. */
export function encodeRows(columns: readonly Column[], length: number): BinaryRows {
  const header = headerSize(columns.length);
  const fixedSize = header + columns.length * SLOT;
  const leastSize = columns.reduce((size, { type }) => size + fixedTailSize(type), fixedSize);
  const starts = new Int32Array(length + 1).fill(leastSize, 1);
  for (const column of columns) {
    if (column.layout === 'bytes') for (let row = 0; row < length; row++) starts[row + 1] += tailSize(column, row);
  }
  for (let row = 0; row < length; row++) starts[row + 1] += starts[row];

  const bytes = new Uint8Array(starts[length]);
  const target = { bytes, view: new DataView(bytes.buffer), starts, tails: new Int32Array(length).fill(fixedSize) };
  columns.forEach((column, field) => {
    const { nulls } = column;
    const bit = field + FIRST_NULL_BIT;
    if (nulls) for (let row = 0; row < length; row++) bytes[starts[row] + (bit >> 3)] |= nulls[row] << (bit & 7);
    const slot = header + field * SLOT;
    if (column.layout === 'bytes') writeBytes(target, slot, column);
    else if (column.layout === 'fixed') (fixedTailSize(column.type) ? writeTailed : writeInline)(target, slot, column);
  });
  return { bytes, starts };
}

interface RowBuffer extends BinaryRows {
  view: DataView;
  /** Where each row's next tail goes, from the row's start. */
  tails: Int32Array;
}

function writeInline({ view, starts }: RowBuffer, slot: number, { type, words, nulls, length }: FixedColumn): void {
  const stride = strideOf(type);
  const mask = type.kind === 'tinyint' ? 0xff : type.kind === 'smallint' ? 0xffff : -1;
  for (let word = 0; word < stride; word++) {
    for (let row = 0; row < length; row++) {
      if (!nulls?.[row]) view.setInt32(starts[row] + slot + word * 4, words[row * stride + word] & mask, true);
    }
  }
}

function writeBytes({ bytes, view, starts, tails }: RowBuffer, slot: number, column: BytesColumn): void {
  const { offsets, nulls } = column;
  for (let row = 0; row < column.length; row++) {
    if (nulls?.[row]) continue;
    const at = starts[row] + slot;
    const size = offsets[row + 1] - offsets[row];
    if (size < SLOT) bytes[at + SLOT - 1] = INLINE_MARK | size;
    else {
      view.setInt32(at, size, true);
      view.setInt32(at + 4, tails[row], true);
    }
    copyBytes(column.bytes, offsets[row], bytes, size < SLOT ? at : starts[row] + tails[row], size);
    tails[row] += tailSize(column, row);
  }
}

function writeTailed({ view, starts, tails }: RowBuffer, slot: number, column: FixedColumn): void {
  const write = isFineTimestamp(column.type) ? timestampWriter(view, column) : decimalWriter(view, column);
  const size = fixedTailSize(column.type);
  for (let row = 0; row < column.length; row++) {
    if (!column.nulls?.[row]) view.setInt32(starts[row] + slot, write(row, starts[row] + tails[row]), true);
    view.setInt32(starts[row] + slot + 4, tails[row], true);
    tails[row] += size;
  }
}

/** The tail gets the milliseconds, and the slot the nanoseconds within the last one. */
function timestampWriter(view: DataView, column: FixedColumn): (row: number, at: number) => number {
  const ticks = int64s(column);
  const perMilli = 10n ** BigInt(scaleOf(column.type) - 3);
  const nanosPerTick = 10 ** (9 - scaleOf(column.type));
  return (row, at) => {
    const millis = floorDivide(ticks[row], perMilli);
    view.setBigInt64(at, millis, true);
    return Number(ticks[row] - millis * perMilli) * nanosPerTick;
  };
}

/** The tail gets the shortest big-endian two's complement, and the slot its size. */
function decimalWriter(view: DataView, { words }: FixedColumn): (row: number, at: number) => number {
  const source = new Int8Array(words.buffer, words.byteOffset, words.byteLength);
  return (row, at) => {
    const first = row * WIDE_DECIMAL_SIZE;
    let size = WIDE_DECIMAL_SIZE;
    while (size > 1 && source[first + size - 1] === source[first + size - 2] >> 7) size--;
    for (let i = 0; i < size; i++) view.setInt8(at + i, source[first + size - 1 - i]);
    return size;
  };
}

/** The stored form of the one row in the columns. */
export function storeRow(columns: readonly Column[]): StoredRow {
  const count = columns.length.toString(16).padStart(COUNT_SIZE * 2, '0');
  return count + asBuffer(encodeRows(columns, 1).bytes).toString('hex');
}

export const EMPTY_ROW: StoredRow = storeRow([]);

export function readStoredRow(stored: StoredRow, types: readonly DataType[]): Value[] {
  return types.map((type, field) => readStoredField(stored, field, type));
}

/** A field that the row does not have is NULL: statistics may be empty. */
export function readStoredField(stored: StoredRow, field: number, type: DataType): Value {
  const whole = Buffer.from(stored, 'hex');
  const fieldCount = whole.readInt32BE(0);
  const row = whole.subarray(COUNT_SIZE);
  const bit = field + FIRST_NULL_BIT;
  if (field >= fieldCount || row[bit >> 3] & (1 << (bit & 7))) return null;
  const slot = headerSize(fieldCount) + field * SLOT;
  const low = row.readInt32LE(slot);
  const high = row.readInt32LE(slot + 4);
  switch (type.kind) {
    case 'boolean':
      return row[slot] !== 0;
    case 'tinyint':
      return row.readInt8(slot);
    case 'smallint':
      return row.readInt16LE(slot);
    case 'float':
      return row.readFloatLE(slot);
    case 'double':
      return row.readDoubleLE(slot);
    case 'string':
    case 'binary': {
      const inline = row[slot + SLOT - 1] & INLINE_MARK;
      const bytes = inline ? row.subarray(slot, slot + (row[slot + SLOT - 1] & 7)) : row.subarray(high, high + low);
      return type.kind === 'string' ? bytes.toString() : new Uint8Array(bytes);
    }
  }
  if (isFineTimestamp(type)) {
    return floorDivide(row.readBigInt64LE(high) * 1_000_000n + BigInt(low), 10n ** BigInt(9 - scaleOf(type)));
  }
  if (strideOf(type) === 4) return BigInt.asIntN(low * 8, BigInt(`0x0${row.toString('hex', high, high + low)}`));
  return strideOf(type) === 2 ? row.readBigInt64LE(slot) : low;
}
