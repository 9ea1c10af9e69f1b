import { addressOf, Bytes, copyLoosely } from '../memory';
import { bytesPassed, openPage, readLittleEndian, readVarint, take } from './cursor';

/** A Snappy block is its plain size as a varint, and then literals and copies, each behind a tag. */

const LITERAL = 0;
const SHORT_COPY = 1;
/** A literal's tag holds a length up to this one. Higher numbers say how many bytes of length follow. */
const TAG_LENGTH: u64 = 60;
/** No three bytes stand for more than 64. */
const MAX_RATIO = 22;

export function snappySize(head: Bytes, blockSize: i32): f64 {
  openPage(head);
  const size = readVarint();
  if (size > MAX_RATIO * u64(blockSize)) throw new Error('a Snappy block claims more than it can hold');
  return f64(size);
}

export function decompressSnappy(block: Bytes, output: Bytes): void {
  openPage(block);
  readVarint();
  const start = addressOf(output);
  const end = start + output.length;
  let to = start;
  while (bytesPassed() < block.length) {
    const tag = u64(load<u8>(take(1)));
    const kind = tag & 3;
    let length = (tag >> 2) + 1;
    let from: usize;
    if (kind === LITERAL) {
      if (length > TAG_LENGTH) length = readLittleEndian(length - TAG_LENGTH) + 1;
      from = take(length);
    } else {
      if (kind === SHORT_COPY) length = 4 + ((tag >> 2) & 7);
      const offset = kind === SHORT_COPY ? ((tag >> 5) << 8) | readLittleEndian(1) : readLittleEndian(2 * kind - 2);
      if (offset - 1 >= u64(to - start)) throw new Error('a Snappy block copies from before its start');
      from = to - usize(offset);
    }
    if (length > u64(end - to)) throw new Error('a Snappy block is longer than it says');
    // A copy from close behind repeats its own output.
    if (to - from < 16) for (let i: usize = 0; i < usize(length); i++) store<u8>(to + i, load<u8>(from + i));
    else copyLoosely(from, to, i32(length));
    to += usize(length);
  }
  if (to < end) throw new Error('a Snappy block is shorter than it says');
}
