import { concatArrays } from '../columns/concat.ts';
import { KiB } from '../core/units.ts';

/** The headers of zstd's frames and blocks (RFC 8878), and frames that hold their content uncompressed. */

const MAGIC = [0x28, 0xb5, 0x2f, 0xfd];
/** These are bits of the descriptor, which is the byte after the magic number. */
const SINGLE_SEGMENT = 0x20;
const RESERVED = 0x08;
const CHECKSUM = 0x04;
const BLOCK_KINDS = ['raw', 'run', 'compressed', 'reserved'] as const;

/** The magic number and the descriptor, which says how long the rest of the header is. */
export const FRAME_START_BYTES = MAGIC.length + 1;
export const BLOCK_HEADER_BYTES = 3;
export const MAX_BLOCK_BYTES = 128 * KiB;

export interface FrameHeader {
  windowSize: number;
  contentSize: number | undefined;
  /** Whether the low word of the content's XXH64 ends the frame. */
  hasChecksum: boolean;
  needsDictionary: boolean;
}

export interface BlockHeader {
  isLast: boolean;
  /** A run stores one byte, which it repeats `size` times. */
  kind: (typeof BLOCK_KINDS)[number];
  size: number;
}

export function beginsFrame(bytes: Uint8Array): boolean {
  return MAGIC.every((byte, i) => bytes[i] === byte);
}

export function frameHeaderSize(frameStart: Uint8Array): number {
  return fieldStarts(frameStart).end;
}

export function readFrameHeader(frame: Uint8Array): FrameHeader {
  const { dictionary, size, end } = fieldStarts(frame);
  const stated = littleEndian(frame.subarray(size, end)) + (end - size === 2 ? 256 : 0);
  const window = frame[FRAME_START_BYTES];
  return {
    windowSize: descriptorOf(frame) & SINGLE_SEGMENT ? stated : 2 ** (10 + (window >> 3)) * (1 + (window & 7) / 8),
    contentSize: end > size ? stated : undefined,
    hasChecksum: (descriptorOf(frame) & CHECKSUM) !== 0,
    needsDictionary: littleEndian(frame.subarray(dictionary, size)) !== 0,
  };
}

export function readBlockHeader(block: Uint8Array): BlockHeader {
  const bits = block[0] | (block[1] << 8) | (block[2] << 16);
  return { isLast: (bits & 1) === 1, kind: BLOCK_KINDS[(bits >> 1) & 3], size: bits >> 3 };
}

/** A frame of one raw block, for up to 255 bytes. zstd itself writes the same for those that it cannot compress. */
export function rawFrame(content: Uint8Array): Uint8Array {
  const lastRawBlock = (content.length << 3) | 1;
  const header = Uint8Array.of(...MAGIC, SINGLE_SEGMENT, content.length, lastRawBlock, lastRawBlock >> 8, 0);
  return concatArrays(Uint8Array, [header, content]);
}

/** A view of a frame's content, if the frame is sound and has nothing but one raw block. */
export function rawContent(frame: Uint8Array): Uint8Array | undefined {
  const block = frame.subarray(frameHeaderSize(frame));
  const { isLast, kind, size } = readBlockHeader(block);
  if (!isLast || kind !== 'raw' || BLOCK_HEADER_BYTES + size !== block.length) return undefined;
  if (!beginsFrame(frame) || descriptorOf(frame) & RESERVED) return undefined;
  const { contentSize = size, hasChecksum, needsDictionary } = readFrameHeader(frame);
  return contentSize === size && !hasChecksum && !needsDictionary ? block.subarray(BLOCK_HEADER_BYTES) : undefined;
}

function descriptorOf(frame: Uint8Array): number {
  return frame[MAGIC.length];
}

/** Where a header has its dictionary's id and its content's size, and where it ends. Either field may be empty. */
function fieldStarts(frame: Uint8Array): { dictionary: number; size: number; end: number } {
  const descriptor = descriptorOf(frame);
  const singleSegment = descriptor & SINGLE_SEGMENT ? 1 : 0;
  const dictionary = FRAME_START_BYTES + 1 - singleSegment;
  const size = dictionary + [0, 1, 2, 4][descriptor & 3];
  return { dictionary, size, end: size + [singleSegment, 2, 4, 8][descriptor >> 6] };
}

function littleEndian(bytes: Uint8Array): number {
  return bytes.reduceRight((total, byte) => total * 256 + byte, 0);
}
