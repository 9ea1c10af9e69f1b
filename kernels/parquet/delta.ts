import { Bytes, viewAs, Words } from '../memory';
import { bitWidth, maskOf, numberAt, packedSize, unpack, writePacked } from './bits';
import { bytesPassed, openPage, readVarint, readZigzag, skipPadding, take, writeVarint, writeZigzag } from './cursor';

/** Reads and writes DELTA_BINARY_PACKED, for integers of one or two words. */

const MINIBLOCKS = 4;
const MINIBLOCK_VALUES = 128;
const BLOCK_VALUES = MINIBLOCKS * MINIBLOCK_VALUES;
/** Steps within this limit never overflow, so every reader agrees on them, and they pack into 31 bits. */
const MAX_STEP: i64 = (1 << 30) - 1;
/** The steps of the block that is being read or written, as words. */
const STEPS = memory.data(4 * BLOCK_VALUES, 16);

/** Fills `words`, and returns the number of bytes that they took. */
export function decodeDeltas(page: Bytes, stride: i32, words: Words): i32 {
  openPage(page);
  if (stride === 1) readBlocks(words);
  else readBlocks(viewAs<i64>(words));
  return bytesPassed();
}

function readBlocks<T>(values: StaticArray<T>): void {
  const count = values.length;
  const blockValues = readVarint();
  const miniblocks = readVarint();
  const isSound = blockValues - 1 < u64(i32.MAX_VALUE) && miniblocks - 1 < blockValues;
  if (!isSound || blockValues % (8 * miniblocks) !== 0 || readVarint() !== u64(count)) {
    throw new Error('a page of deltas has a wrong header');
  }
  const miniblockValues = i32(blockValues / miniblocks);
  values[0] = readZigzag() as T;
  for (let row = 1; row < count; ) {
    const least = readZigzag();
    const widths = take(miniblocks);
    for (let block = 0; block < i32(miniblocks) && row < count; block++) {
      const width = i32(load<u8>(widths + block));
      if (width > 64) throw new Error('a page has deltas of over 64 bits');
      const used = min(miniblockValues, count - row);
      addSteps(take(packedSize(used, width)), width, least, values, row, row + used);
      skipPadding(packedSize(miniblockValues, width) - packedSize(used, width));
      row += used;
    }
  }
}

function addSteps<T>(from: usize, width: i32, least: i64, values: StaticArray<T>, start: i32, end: i32): void {
  let value = i64(values[start - 1]);
  if (width <= 32 && end - start <= BLOCK_VALUES) {
    unpack(from, width, STEPS, end - start);
    for (let row = start, at = STEPS; row < end; row++, at += 4) {
      value += least + i64(load<u32>(at));
      values[row] = value as T;
    }
  } else {
    for (let row = start, bit: u64 = 0; row < end; row++, bit += width) {
      value += least + numberAt(from, bit, maskOf(width));
      values[row] = value as T;
    }
  }
}

/** Writes one or more values, and returns the size of the page, or 0 where they jump too far for deltas to pay. */
export function encodeDeltas(words: Words, stride: i32, page: Bytes): i32 {
  openPage(page);
  const fits = stride === 1 ? writeBlocks(words) : writeBlocks(viewAs<i64>(words));
  return fits ? bytesPassed() : 0;
}

/** Writes `first`, and then `rest` `count - 1` times, without a loop over them. Both are small and not negative. */
export function encodeFirstAndRest(first: i32, rest: i32, count: i32, page: Bytes): i32 {
  openPage(page);
  writeHeader(count, first);
  memory.fill(STEPS, 0, 4 * BLOCK_VALUES);
  store<i32>(STEPS, rest - first);
  if (count > 1) writeBlock(min(BLOCK_VALUES, count - 1), min(rest - first, 0));
  // A block of steps of 0 is its least step and its widths, all 0.
  const zeros = (max(count - 2, 0) / BLOCK_VALUES) * (1 + MINIBLOCKS);
  memory.fill(take(zeros), 0, zeros);
  return bytesPassed();
}

function writeHeader(count: i32, first: i64): void {
  writeVarint(BLOCK_VALUES);
  writeVarint(MINIBLOCKS);
  writeVarint(count);
  writeZigzag(first);
}

function writeBlocks<T>(values: StaticArray<T>): bool {
  writeHeader(values.length, i64(values[0]));
  for (let row = 1; row < values.length; row += BLOCK_VALUES) {
    const count = min(BLOCK_VALUES, values.length - row);
    let previous = i64(values[row - 1]);
    let least = i32.MAX_VALUE;
    for (let i = 0; i < count; i++) {
      const value = i64(values[row + i]);
      const step = value - previous;
      // The step from the greatest value to the least only seems short.
      const wraps = ((value ^ previous) & (value ^ step)) < 0;
      if (u64(step + MAX_STEP) > u64(2 * MAX_STEP) || wraps) return false;
      store<i32>(STEPS + 4 * i, i32(step));
      least = min(least, i32(step));
      previous = value;
    }
    writeBlock(count, least);
  }
  return true;
}

function writeBlock(count: i32, least: i32): void {
  for (let i = count; i < BLOCK_VALUES; i++) store<i32>(STEPS + 4 * i, least);
  writeZigzag(least);
  const widths = take(MINIBLOCKS);
  for (let block = 0; block < MINIBLOCKS; block++) {
    const steps = STEPS + 4 * MINIBLOCK_VALUES * block;
    const width = bitWidth(bitsAbove(steps, least));
    store<u8>(widths + block, width);
    if (width > 0) writePacked(steps, MINIBLOCK_VALUES, least, width, MINIBLOCK_VALUES);
  }
}

/** The bits that are set in the distance from `least` to any step of a miniblock. */
function bitsAbove(steps: usize, least: i32): u32 {
  let lanes = i32x4.splat(0);
  for (let at = steps; at < steps + 4 * MINIBLOCK_VALUES; at += 16) {
    lanes = v128.or(lanes, i32x4.sub(v128.load(at), i32x4.splat(least)));
  }
  const halves = i64x2.extract_lane(lanes, 0) | i64x2.extract_lane(lanes, 1);
  return u32(halves | (halves >> 32));
}
