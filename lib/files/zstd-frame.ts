import { decompress } from 'fzstd';
import { xxhash64 } from 'hyparquet/src/xxhash.js';
import { asBuffer } from '../columns/column.ts';
import { readFrameHeader } from './zstd-layout.ts';

/** Decompresses one zstd frame of unknown size, as Avro and Arrow store them, and verifies its checksum if it has one. */
export function decompressZstdFrame(frame: Uint8Array): Uint8Array {
  const content = decompress(frame);
  if (!readFrameHeader(frame).hasChecksum) return content;
  const checksum = asBuffer(frame).readUInt32LE(frame.length - 4);
  if (Number(BigInt.asUintN(32, xxhash64(content))) !== checksum) throw new Error('a block fails its checksum');
  return content;
}
