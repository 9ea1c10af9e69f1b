import { addressOf, Longs, Words } from '../memory';
import { ADD, BLOCK_ROWS, CONSTANT, LOAD, MULTIPLY, STEP_WORDS, STORE, SUBTRACT } from '../shared';
import { fitsLong, integerAt, setInteger } from './integers';

const FEW_GROUPS = 16;
/** These are zeros between uses. */
const PARTIAL_SUMS = memory.data(FEW_GROUPS * 4 * 8, 16);

/**
 * Runs the steps of a formula on 64-bit integers, a block of rows at a time, so that their values stay in the cache. It
 * returns false once the values of a step may be too large. `blocks` has room for a block of each step, and `results`
 * begins as zeros if there are sums. `sizes` gets for each step an n such that no value's magnitude is over 2^n.
 */
export function runFormula(
  steps: Words,
  columns: Words,
  groups: Words,
  groupCount: i32,
  rowCount: i32,
  blocks: Longs,
  sizes: Words,
  results: Words,
): bool {
  for (let start = 0; start < rowCount; start += BLOCK_ROWS) {
    const count = min(BLOCK_ROWS, rowCount - start);
    for (let step = 0; step < sizes.length; step++) {
      const kind = steps[STEP_WORDS * step];
      const a = steps[STEP_WORDS * step + 1];
      const b = steps[STEP_WORDS * step + 2];
      const own = blockOf(blocks, step);
      if (kind === LOAD) sizes[step] = loadValues(addressOf(columns) + 4 * (a + b * start), b, count, own);
      else if (kind === CONSTANT) {
        if (start === 0) sizes[step] = repeat((i64(b) << 32) | i64(u32(a)), count, own);
      } else if (kind === MULTIPLY) {
        multiply(blockOf(blocks, a), blockOf(blocks, b), count, own);
        sizes[step] = sizes[a] + sizes[b];
      } else if (kind === ADD || kind === SUBTRACT) {
        add(blockOf(blocks, a), blockOf(blocks, b), kind === SUBTRACT, count, own);
        sizes[step] = max(sizes[a], sizes[b]) + 1;
      } else {
        if (kind === STORE) storeValues(blockOf(blocks, a), count, b, itemsAt<i32>(addressOf(results) + 4 * b * start));
        else
          addUp(
            blockOf(blocks, a),
            itemsAt<i32>(addressOf(groups) + 4 * start),
            count,
            itemsAt<i64>(addressOf(results) + 8 * b),
            groupCount,
          );
        sizes[step] = sizes[a];
      }
      if (sizes[step] > steps[STEP_WORDS * step + 3]) return false;
    }
  }
  return true;
}

/** A part of an array, which has no length of its own. */
function itemsAt<T>(address: usize): StaticArray<T> {
  return changetype<StaticArray<T>>(address);
}

function blockOf(blocks: Longs, step: i32): Longs {
  return itemsAt<i64>(addressOf(blocks) + 8 * BLOCK_ROWS * step);
}

/** The least n for which a value lies between -(2^n) and 2^n - 1. */
function sizeOf(value: i64): i32 {
  return 64 - i32(clz(value ^ (value >> 63)));
}

/** Returns the size of the largest value, or 64 for one that needs more. */
function loadValues(from: usize, stride: i32, count: i32, block: Longs): i32 {
  if (stride === 2) memory.copy(addressOf(block), from, 8 * count);
  else {
    const words = itemsAt<i32>(from);
    for (let row = 0; row < count; row++) {
      block[row] = integerAt(words, stride, row);
      if (!fitsLong(words, stride, row, block[row])) return 64;
    }
  }
  if (count & 1) block[count] = 0;
  let lanes = i64x2.splat(0);
  for (let at = addressOf(block), end = at + 8 * count; at < end; at += 16) {
    const pair = v128.load(at);
    // This marks each bit that differs from the one below it. The highest of those lies just above a value's own.
    lanes = v128.or(lanes, v128.xor(pair, i64x2.shl(pair, 1)));
  }
  return 63 - i32(clz(i64x2.extract_lane(lanes, 0) | i64x2.extract_lane(lanes, 1) | 1));
}

function repeat(value: i64, count: i32, block: Longs): i32 {
  for (let row = 0; row < count; row++) block[row] = value;
  return sizeOf(value);
}

function multiply(a: Longs, b: Longs, count: i32, block: Longs): void {
  for (let row = 0; row < count; row++) block[row] = a[row] * b[row];
}

function add(a: Longs, b: Longs, negates: bool, count: i32, block: Longs): void {
  const sign = i64x2.splat(negates ? -1 : 0);
  for (let at = 0; at < 8 * count; at += 16) {
    const term = i64x2.sub(v128.xor(v128.load(addressOf(b) + at), sign), sign);
    v128.store(addressOf(block) + at, i64x2.add(v128.load(addressOf(a) + at), term));
  }
}

function storeValues(block: Longs, count: i32, stride: i32, results: Words): void {
  if (stride === 2) memory.copy(addressOf(results), addressOf(block), 8 * count);
  else for (let row = 0; row < count; row++) setInteger(results, stride, row, block[row]);
}

function addUp(block: Longs, groups: Words, count: i32, sums: Longs, groupCount: i32): void {
  const dealt = groupCount <= FEW_GROUPS ? count & ~3 : 0;
  if (dealt > 0) addUpInTurns(block, groups, dealt, sums, groupCount);
  for (let row = dealt; row < count; row++) sums[groups[row]] += block[row];
}

/** An addition must wait for the one before it to the same sum. So each group has four sums, which take turns. */
function addUpInTurns(block: Longs, groups: Words, count: i32, sums: Longs, groupCount: i32): void {
  const parts = itemsAt<i64>(PARTIAL_SUMS);
  for (let row = 0; row < count; row += 4) {
    parts[4 * groups[row]] += block[row];
    parts[4 * groups[row + 1] + 1] += block[row + 1];
    parts[4 * groups[row + 2] + 2] += block[row + 2];
    parts[4 * groups[row + 3] + 3] += block[row + 3];
  }
  for (let part = 0; part < 4 * groupCount; part++) {
    sums[part >> 2] += parts[part];
    parts[part] = 0;
  }
}
