import { addressOf, viewAs, Words } from '../memory';

const MAX_PASS_BITS = 11;
const COUNTS = memory.data(4 << MAX_PASS_BITS, 16);

/**
 * Sorts rows and their signed digits by those digits, and keeps the order of ties. It makes counting-sort passes from the
 * lowest bit up, over only the bits in which the digits differ. `spare` has four words for each row.
 */
export function sortByDigit(rows: Words, digits: Words, spare: Words): void {
  const count = rows.length;
  const varying = varyingBits(digits);
  if (varying === 0) return;
  const lowest = ctz(varying);
  const end = 32 - clz(varying);
  const passBits = min(32 - clz(count), MAX_PASS_BITS);
  const passes = (end - lowest + passBits - 1) / passBits;
  const bits = (end - lowest + passes - 1) / passes;
  const pairs = viewAs<u64>(spare);
  for (let i = 0; i < count; i++) pairs[i] = (u64(u32(rows[i])) << 32) | u64(u32(digits[i] ^ i32.MIN_VALUE));
  let from = addressOf(spare);
  let to = from + 8 * count;
  for (let shift = lowest; shift < end; shift += bits) {
    distribute(from, to, count, shift, (1 << bits) - 1);
    const sorted = to;
    to = from;
    from = sorted;
  }
  for (let i = 0; i < count; i++) {
    digits[i] = load<i32>(from + 8 * i) ^ i32.MIN_VALUE;
    rows[i] = load<i32>(from + 8 * i, 4);
  }
}

/** Moves pairs of a digit and a row, in the order of some bits of the digit. */
function distribute(from: usize, to: usize, count: i32, shift: i32, mask: i32): void {
  const end = from + 8 * count;
  memory.fill(COUNTS, 0, 4 * (mask + 1));
  for (let at = from; at < end; at += 8) advance(load<u32>(at), shift, mask);
  for (let slot = COUNTS, next = u32(to); slot <= COUNTS + 4 * mask; slot += 4) {
    const size = load<u32>(slot);
    store<u32>(slot, next);
    next += size;
  }
  for (let at = from; at < end; at += 8) store<u64>(advance(load<u32>(at), shift, mask), load<u64>(at));
}

/** Adds the size of a pair to a digit's counter, and returns what that held before. */
function advance(digit: u32, shift: i32, mask: i32): usize {
  const slot = COUNTS + 4 * ((digit >> shift) & mask);
  const before = load<u32>(slot);
  store<u32>(slot, before + 8);
  return before;
}

function varyingBits(digits: Words): i32 {
  let varying = 0;
  for (let i = 1, end = digits.length; i < end; i++) varying |= digits[i] ^ digits[0];
  return varying;
}

/**
 * Appends to each row's digit the bits in which the rows' integers differ, from their highest word down. It returns the
 * number of those bits, and stops once that is over `room`.
 */
export function appendVaryingBits(digits: Words, words: Words, stride: i32, room: i32): i32 {
  const count = digits.length;
  let bits = 0;
  for (let word = stride - 1; word >= 0; word--) {
    let varying = 0;
    for (let row = 0; row < count; row++) varying |= words[row * stride + word] ^ words[word];
    const width = 32 - clz(varying);
    bits += width;
    if (bits > room) break;
    if (width === 0) continue;
    const mask = (1 << width) - 1;
    for (let row = 0; row < count; row++) digits[row] = (digits[row] << width) | (words[row * stride + word] & mask);
  }
  return bits;
}
