import { take } from './cursor';

/** Parquet packs numbers from the lowest bit up, in groups of eight. A group takes as many bytes as a number has bits. */

/** A number of up to this many bits lies within one word, at whichever bit of a byte it begins. */
const NARROW_BITS = 25;
/**
 * For each narrow width, and each half of a group, two vectors: the bytes that make up the words of its four numbers, and
 * the factors that move those numbers to bit 7, since WebAssembly cannot shift each lane by its own amount.
 */
const LAYOUTS = memory.data((NARROW_BITS + 1) * 64, 16);
for (let width = 0; width <= NARROW_BITS; width++) {
  for (let number = 0; number < 8; number++) {
    const half = number >> 2;
    const byte = ((number * width) >> 3) - half * (width >> 1);
    const lane = LAYOUTS + 64 * width + 32 * half + 4 * (number & 3);
    store<u32>(lane, 0x03020100 + 0x01010101 * byte);
    store<u32>(lane, 128 >> ((number * width) & 7), 16);
  }
}

export function bitWidth(greatest: u32): i32 {
  return 32 - clz(greatest);
}

export function packedSize(count: u64, width: i32): u64 {
  return (count * u64(width) + 7) >> 3;
}

/** The number of up to 64 bits that begins at a bit. `mask` has as many bits as the number. */
export function numberAt(from: usize, bit: u64, mask: u64): u64 {
  const at = from + usize(bit >> 3);
  const low = load<u64>(at) >> (bit & 7);
  return (mask >> 57 === 0 ? low : low | ((load<u64>(at, 8) << 1) << (63 - (bit & 7)))) & mask;
}

export function maskOf(width: i32): u64 {
  return width === 64 ? u64.MAX_VALUE : (u64(1) << width) - 1;
}

/** Unpacks numbers of up to 32 bits as words. It may overwrite seven words after them. */
export function unpack(from: usize, width: i32, to: usize, count: i32): void {
  if (width > NARROW_BITS) {
    for (let i = 0; i < count; i++) store<u32>(to + 4 * i, u32(numberAt(from, u64(i) * u64(width), maskOf(width))));
    return;
  }
  const layout = LAYOUTS + 64 * width;
  const mask = i32x4.splat(i32(maskOf(width)));
  for (let source = from, target = to, end = to + 4 * count; target < end; source += width, target += 32) {
    v128.store(target, unpackHalf(source, layout, mask));
    v128.store(target, unpackHalf(source + (width >> 1), layout + 32, mask), 16);
  }
}

function unpackHalf(from: usize, layout: usize, mask: v128): v128 {
  const words = i8x16.swizzle(v128.load(from), v128.load(layout));
  return v128.and(i32x4.shr_u(i32x4.mul(words, v128.load(layout, 16)), 7), mask);
}

/** Writes how far `count` words lie above `least`, in `width` bits each, and pads to the room of `paddedCount` numbers. */
export function writePacked(from: usize, count: i32, least: i32, width: i32, paddedCount: i32): void {
  const size = usize(packedSize(paddedCount, width));
  const start = take(size);
  let to = start;
  let held: u64 = 0;
  let used = 0;
  for (let at = from, end = from + 4 * count; at < end; at += 4) {
    held |= u64(u32(load<i32>(at) - least)) << used;
    used += width;
    store<u64>(to, held);
    to += used >> 3;
    held >>= used & 56;
    used &= 7;
  }
  if (used > 0) to++;
  if (to < start + size) memory.fill(to, 0, start + size - to);
}
