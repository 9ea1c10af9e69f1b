import { addressOf, Bytes } from '../memory';

/** The place in the one page that a kernel reads or writes. Reading past the end of the page throws. */

let start: usize = 0;
let position: usize = 0;
let end: usize = 0;

export function openPage(page: Bytes): void {
  openBytes(addressOf(page), page.length);
}

export function openBytes(from: usize, size: i32): void {
  start = position = from;
  end = start + size;
}

export function bytesPassed(): i32 {
  return i32(position - start);
}

/** Passes over some bytes, and returns their address. */
export function take(size: u64): usize {
  if (size > u64(end - position)) throw new Error('a page ends too soon');
  position += usize(size);
  return position - usize(size);
}

/** Passes over padding, which some writers leave out at the end of a page. */
export function skipPadding(size: u64): void {
  position += usize(min(size, u64(end - position)));
}

/** Reads a number of up to four bytes. */
export function readLittleEndian(size: u64): u64 {
  return load<u64>(take(size)) & ((u64(1) << (8 * size)) - 1);
}

export function readVarint(): u64 {
  let value: u64 = 0;
  for (let shift: u64 = 0; shift < 64; shift += 7) {
    const byte = u64(load<u8>(take(1)));
    value |= (byte & 127) << shift;
    if (byte < 128) return value;
  }
  throw new Error('a page has a number of over 64 bits');
}

export function readZigzag(): i64 {
  const value = readVarint();
  return i64(value >> 1) ^ -i64(value & 1);
}

export function writeByte(value: u32): void {
  store<u8>(take(1), value);
}

export function writeVarint(value: u64): void {
  let rest = value;
  for (; rest >= 128; rest >>= 7) writeByte(u32(rest) | 128);
  writeByte(u32(rest));
}

export function writeZigzag(value: i64): void {
  writeVarint(u64((value << 1) ^ (value >> 63)));
}
