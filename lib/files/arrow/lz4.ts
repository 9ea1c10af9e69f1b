import { xxHash32 } from 'js-xxhash';
import { asBuffer } from '../../columns/column.ts';
import { copyBytes } from '../../columns/slack.ts';

const MAGIC = 0x184d2204;
const Flag = { blockChecksum: 16, contentSize: 8, contentChecksum: 4 } as const;
const MIN_MATCH = 4;

/**
 * Unpacks one LZ4 frame, and verifies the checksums that it has. The first walk checks it and finds its size, so that
 * damage cannot claim memory or time. Arrow's reader does not pass on the size, which `@foxglove/wasm-lz4` would
 * need, and `lz4js` verifies no checksums.
 */
export function decompressLz4(bytes: Uint8Array): Uint8Array {
  const frame = asBuffer(bytes);
  if (frame.readUInt32LE(0) !== MAGIC) throw new Error('a buffer is no LZ4 frame');
  const flags = frame[4];
  const headerEnd = flags & Flag.contentSize ? 14 : 6;
  if (((xxHash32(frame.subarray(4, headerEnd)) >>> 8) & 255) !== frame[headerEnd]) {
    throw new Error('the header of an LZ4 frame fails its checksum');
  }
  const { size, end } = walkBlocks(frame, headerEnd + 1);
  if (flags & Flag.contentSize && frame.readBigUInt64LE(6) !== BigInt(size)) {
    throw new Error('an LZ4 frame does not have the size that its header says');
  }
  const output = new Uint8Array(size);
  walkBlocks(frame, headerEnd + 1, output);
  if (flags & Flag.contentChecksum && xxHash32(output) !== frame.readUInt32LE(end)) {
    throw new Error('an LZ4 frame fails its checksum');
  }
  return output;
}

/** Returns the size of the content, and where the blocks end in the frame. */
function walkBlocks(frame: Buffer, start: number, output?: Uint8Array): { size: number; end: number } {
  const checksumSize = frame[4] & Flag.blockChecksum ? 4 : 0;
  let written = 0;
  for (let at = start; ; ) {
    const header = frame.readInt32LE(at);
    if (header === 0) return { size: written, end: at + 4 };
    const end = at + 4 + (header & 0x7fffffff);
    const block = frame.subarray(at + 4, end);
    if (!output && checksumSize > 0 && xxHash32(block) !== frame.readUInt32LE(end)) {
      throw new Error('an LZ4 block fails its checksum');
    }
    const stored = header < 0;
    if (stored) output?.set(block, written);
    written = stored ? written + block.length : walkBlock(block, written, output);
    at = end + checksumSize;
  }
}

/** A block alternates literal bytes with matches, which repeat earlier output. Returns where its output ends. */
function walkBlock(block: Buffer, start: number, output?: Uint8Array): number {
  let at = 0;
  const readLength = (nibble: number): number => {
    let length = nibble;
    for (let more = nibble === 15; more; more = block[at++] === 255) length += block.readUInt8(at);
    return length;
  };
  for (let to = start; ; ) {
    const token = block.readUInt8(at++);
    const literals = readLength(token >> 4);
    if (output) copyBytes(block, at, output, to, literals);
    at += literals;
    to += literals;
    if (at === block.length) return to;
    const distance = block.readUInt16LE(at);
    at += 2;
    if (distance === 0 || distance > to) throw new Error('an LZ4 match lies outside its buffer');
    const end = to + readLength(token & 15) + MIN_MATCH;
    if (output) for (; to < end; to++) output[to] = output[to - distance];
    to = end;
  }
}
