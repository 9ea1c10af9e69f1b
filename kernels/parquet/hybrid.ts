import { addressOf, Bytes, Words } from '../memory';
import { packedSize, unpack, writePacked } from './bits';
import {
  bytesPassed,
  openPage,
  readLittleEndian,
  readVarint,
  skipPadding,
  take,
  writeByte,
  writeVarint,
} from './cursor';

/** Parquet's hybrid of repeated and bit-packed runs holds levels and dictionary indexes. */

/** Fills `values`, and says whether all are below `limit`. */
export function decodeHybrid(page: Bytes, width: i32, limit: u32, values: Words): bool {
  openPage(page);
  return readRuns(width, limit, addressOf(values), values.length);
}

/** Reads `count` numbers from the open page, and says whether all are below `limit`. */
export function readRuns(width: i32, limit: u32, values: usize, count: i32): bool {
  if (width > 32) throw new Error('a page has indexes of over 32 bits');
  for (let filled = 0; filled < count; ) {
    const header = readVarint();
    if (header > u64(u32.MAX_VALUE)) throw new Error('a page has a run of an impossible length');
    const isPacked = (header & 1) !== 0;
    const length = isPacked ? (header >> 1) * 8 : header >> 1;
    const used = i32(min(length, u64(count - filled)));
    const to = values + 4 * filled;
    if (isPacked) {
      unpack(take(packedSize(used, width)), width, to, used);
      skipPadding(packedSize(length, width) - packedSize(used, width));
    } else repeat(readRepeated(width), to, used);
    filled += used;
  }
  return count === 0 || greatestOf(values, count) < limit;
}

export function repeatsOnly(page: Bytes, value: i32, count: i32): bool {
  openPage(page);
  const header = readVarint();
  return (header & 1) === 0 && header >> 1 >= u64(count) && readRepeated(8) === value;
}

/** Unpacks booleans in the PLAIN encoding, which has one run with no header. */
export function decodeBits(page: Bytes, values: Words): void {
  openPage(page);
  unpack(take(packedSize(values.length, 1)), 1, addressOf(values), values.length);
}

function readRepeated(width: i32): i32 {
  return i32(readLittleEndian(packedSize(1, width)));
}

function repeat(value: i32, to: usize, count: i32): void {
  for (let at = to, end = to + 4 * count; at < end; at += 16) v128.store(at, i32x4.splat(value));
}

function greatestOf(values: usize, count: i32): u32 {
  const end = values + 4 * count;
  v128.store(end, i32x4.splat(0));
  let lanes = i32x4.splat(0);
  for (let at = values; at < end; at += 16) lanes = i32x4.max_u(lanes, v128.load(at));
  const low = max<u32>(i32x4.extract_lane(lanes, 0), i32x4.extract_lane(lanes, 1));
  return max(low, max<u32>(i32x4.extract_lane(lanes, 2), i32x4.extract_lane(lanes, 3)));
}

/** Writes one run, since the compression that follows finds the shorter repeats. It returns the size of the page. */
export function encodeHybrid(values: Words, width: i32, page: Bytes): i32 {
  if (allEqual(values)) return encodeRepeat(values.length > 0 ? values[0] : 0, width, values.length, page);
  const groups = (values.length + 7) >> 3;
  openPage(page);
  writeVarint(2 * groups + 1);
  writePacked(addressOf(values), values.length, 0, width, 8 * groups);
  return bytesPassed();
}

export function encodeRepeat(value: i32, width: i32, count: i32, page: Bytes): i32 {
  openPage(page);
  writeVarint(2 * u64(count));
  for (let shift = 0; shift < width; shift += 8) writeByte(value >>> shift);
  return bytesPassed();
}

export function encodeBits(values: Words, page: Bytes): void {
  openPage(page);
  writePacked(addressOf(values), values.length, 0, 1, values.length);
}

function allEqual(values: Words): bool {
  for (let i = 1; i < values.length; i++) if (values[i] !== values[0]) return false;
  return true;
}
