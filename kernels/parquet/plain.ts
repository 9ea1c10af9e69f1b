import { addressOf, Bytes, copyLoosely, Words } from '../memory';

/** In the PLAIN encoding, each value of bytes has its length in front, and a decimal is big-endian. */

const LENGTH_SIZE = 4;

/** `bytes` is as long as the page less its lengths. */
export function removeLengths(page: Bytes, offsets: Words, bytes: Bytes): void {
  offsets[0] = 0;
  for (let row = 1, from = addressOf(page), to = 0; row < offsets.length; row++) {
    const size = load<i32>(from);
    if (u32(size) > u32(bytes.length - to)) throw new Error('a value is longer than its page');
    copyLoosely(from + LENGTH_SIZE, addressOf(bytes) + to, size);
    from += LENGTH_SIZE + size;
    to += size;
    offsets[row] = to;
  }
}

/** `bytes` begins with the first value, whatever the first offset is. */
export function insertLengths(offsets: Words, bytes: Bytes, page: Bytes): void {
  for (let row = 1, from = addressOf(bytes), to = addressOf(page); row < offsets.length; row++) {
    const size = offsets[row] - offsets[row - 1];
    store<i32>(to, size);
    copyLoosely(from, to + LENGTH_SIZE, size);
    from += size;
    to += LENGTH_SIZE + size;
  }
}

/** Writes the last `size` bytes of each 128-bit value, from the highest. A size over 16 repeats the sign. */
export function writeBigEndian(words: Words, size: i32, bytes: Bytes): void {
  const kept = min(size, 16);
  const order = i8x16.sub(i8x16.splat(i8(kept - 1)), i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  for (let from = addressOf(words), to = addressOf(bytes), end = to + bytes.length; to < end; from += 16, to += size) {
    if (size > kept) memory.fill(to, u8(load<i8>(from, 15) >> 7), size - kept);
    v128.store(to + size - kept, i8x16.swizzle(v128.load(from), order));
  }
}
