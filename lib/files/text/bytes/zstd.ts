import { Decompress } from 'fzstd';
import xxhash from 'xxhash-wasm';
import { asBuffer } from '../../../columns/column.ts';
import { lazily } from '../../../core/collections.ts';
import { unsupported } from '../../../core/errors.ts';
import { GiB, MiB } from '../../../core/units.ts';
import {
  BLOCK_HEADER_BYTES,
  beginsFrame,
  FRAME_START_BYTES,
  type FrameHeader,
  frameHeaderSize,
  MAX_BLOCK_BYTES,
  readBlockHeader,
  readFrameHeader,
} from '../../zstd-layout.ts';
import { MAX_ZSTD_WINDOW } from '../limits.ts';
import { ChunkReader, type Chunks } from './chunks.ts';

const SKIPPABLE_MAGIC = 0x184d2a5;
/** fzstd moves its whole window after each block, so tiny blocks in a window over the usual size would take hours. */
const USUAL_WINDOW = 8 * MiB;
const FREE_MOVED_BYTES = 4 * GiB;
const MAX_MOVED_PER_BYTE = 8192;

const loadXxhash = lazily(xxhash);

/**
 * Decompresses any number of zstd frames (RFC 8878) as a stream, which of the decoders for Node 20 only fzstd can. It
 * checks neither sizes nor checksums, and expands all that it is given at once, so it gets one block at a time.
 */
export async function* unzstd(chunks: Chunks, name: string): Chunks {
  const reader = new ChunkReader(chunks);
  let credit = FREE_MOVED_BYTES;
  while ((await reader.peek(1)).length > 0) {
    const magic = await reader.take(4);
    if (magic.readUInt32LE() >>> 4 === SKIPPABLE_MAGIC) {
      let left = (await reader.take(4)).readUInt32LE();
      while (left > 0) left -= (await reader.take(Math.min(left, MiB))).length;
      continue;
    }
    if (!beginsFrame(magic)) throw new Error('something other than zstd follows a frame');
    const start = Buffer.concat([magic, await reader.take(1)]);
    const headerBytes = Buffer.concat([start, await reader.take(frameHeaderSize(start) - FRAME_START_BYTES)]);
    const header = readFrameHeader(headerBytes);
    if (header.needsDictionary) throw new Error('it needs a zstd dictionary');
    if (header.windowSize > MAX_ZSTD_WINDOW) {
      throw unsupported(`${name} needs a zstd window over ${MAX_ZSTD_WINDOW / MiB} MiB; compress it without --long`, {
        file: name,
      });
    }
    for await (const block of readBlocks(reader, header, headerBytes)) {
      if (header.windowSize > USUAL_WINDOW) credit += MAX_MOVED_PER_BYTE * block.length - header.windowSize;
      if (credit < 0)
        throw unsupported(`${name} has tiny blocks in a large zstd window; compress it without --long`, { file: name });
      yield block;
    }
  }
}

async function* readBlocks(reader: ChunkReader, header: FrameHeader, headerBytes: Buffer): Chunks {
  const decoded: Buffer[] = [];
  const decoder = new Decompress((bytes) => decoded.push(asBuffer(bytes)));
  const hash = header.hasChecksum ? (await loadXxhash()).create64() : undefined;
  let unsent = headerBytes;
  let size = 0;
  for (let last = false; !last; ) {
    const blockHeader = await reader.take(BLOCK_HEADER_BYTES);
    const { isLast, kind, size: blockSize } = readBlockHeader(blockHeader);
    last = isLast;
    if (blockSize > MAX_BLOCK_BYTES) throw new Error('a zstd block is too large');
    const block = await reader.take(kind === 'run' ? 1 : blockSize);
    const checksum = await reader.take(last && hash ? 4 : 0);
    decoder.push(Buffer.concat([unsent, blockHeader, block, checksum]), last);
    unsent = Buffer.alloc(0);
    for (const bytes of decoded) {
      hash?.update(bytes);
      size += bytes.length;
    }
    if (last && size !== (header.contentSize ?? size)) throw new Error('a zstd frame is not of its stated size');
    if (last && hash && Number(BigInt.asUintN(32, hash.digest())) !== checksum.readUInt32LE()) {
      throw new Error('incorrect zstd checksum');
    }
    yield* decoded.splice(0);
  }
}
