import zlib from 'node:zlib';
import { snappyCompress } from 'hyparquet-writer/src/snappy.js';
import { bytesOf } from '../../../columns/column.ts';
import { concatArrays } from '../../../columns/concat.ts';
import { collectYoungArrays } from '../../../core/garbage.ts';
import { unsnappy } from '../../snappy.ts';
import { Codec } from '../metadata.ts';

/** This level is Paimon's default. */
const ZSTD_LEVEL = 1;
const ZSTD_LEVEL_PARAMETER = 100;
const ZSTD_MAGIC = [0x28, 0xb5, 0x2f, 0xfd];
/** This flag of a zstd frame says that its next byte is the size of its content. */
const SINGLE_SEGMENT = 0x20;
/** A page this short hardly shrinks, and is not worth setting zstd up for. A small job writes many. */
const MAX_RAW_BYTES = 128;
/** Brotli's default quality is a hundred times slower than this one. */
const BROTLI_QUALITY = 4;

export interface Zstd {
  compress(bytes: Uint8Array): Uint8Array;
  decompress(bytes: Uint8Array, size: number): Uint8Array;
}

type ZlibCall = (bytes: Uint8Array, options: object) => Buffer;

const DECOMPRESSORS = new Map<number, (bytes: Uint8Array, size: number) => Uint8Array>([
  [Codec.none, (bytes) => bytes],
  [Codec.snappy, unsnappy],
  [Codec.gzip, (bytes, size) => zlib.gunzipSync(bytes, exactly(size))],
  [Codec.brotli, (bytes, size) => zlib.brotliDecompressSync(bytes, exactly(size))],
  [Codec.zstd, (bytes, size) => zstd.decompress(bytes, size)],
]);

const COMPRESSORS = new Map<number, (bytes: Uint8Array) => Uint8Array>([
  [Codec.none, (bytes) => bytes],
  [Codec.snappy, snappyCompress],
  [Codec.gzip, (bytes) => zlib.gzipSync(bytes)],
  [
    Codec.brotli,
    (bytes) => zlib.brotliCompressSync(bytes, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: BROTLI_QUALITY } }),
  ],
  [Codec.zstd, (bytes) => (bytes.length <= MAX_RAW_BYTES ? rawFrame(bytes) : zstd.compress(bytes))],
]);

let zstd: Zstd;
let loading: Promise<void> | undefined;

/** A caller awaits this before it compresses or decompresses a page with zstd. */
export function loadZstd(): Promise<void> {
  loading ??= (async () => {
    zstd = nativeZstd() ?? (await (await import('./wasm-zstd.ts')).loadWasmZstd(ZSTD_LEVEL));
  })();
  return loading;
}

export function canDecompress(codec: number): boolean {
  return DECOMPRESSORS.has(codec);
}

export function decompress(codec: number, bytes: Uint8Array, size: number): Uint8Array {
  collectYoungArrays();
  const result = size === 0 ? new Uint8Array(0) : DECOMPRESSORS.get(codec)?.(bytes, size);
  if (result?.length !== size) throw new Error(`a page of ${size} bytes unpacks to ${result?.length}`);
  return bytesOf(result);
}

export function canCompress(codec: number): boolean {
  return COMPRESSORS.has(codec);
}

export function compress(bytes: Uint8Array, codec: number = Codec.zstd): Uint8Array {
  collectYoungArrays();
  return COMPRESSORS.get(codec)?.(bytes) as Uint8Array;
}

/** A zstd frame of one raw block, which zstd itself writes for up to 255 bytes that it cannot compress. */
function rawFrame(bytes: Uint8Array): Uint8Array {
  const lastRawBlock = (bytes.length << 3) | 1;
  const header = Uint8Array.of(...ZSTD_MAGIC, SINGLE_SEGMENT, bytes.length, lastRawBlock, lastRawBlock >> 8, 0);
  return concatArrays(Uint8Array, [header, bytes]);
}

/** One chunk for the whole result spares zlib a copy. */
function exactly(size: number): zlib.ZlibOptions {
  return { maxOutputLength: size, chunkSize: size + zlib.constants.Z_MIN_CHUNK };
}

/** Node has zstd from 22.15 on. */
function nativeZstd(): Zstd | undefined {
  const { zstdCompressSync, zstdDecompressSync } = zlib as unknown as Record<string, ZlibCall | undefined>;
  if (!zstdCompressSync || !zstdDecompressSync) return undefined;
  const params = { [ZSTD_LEVEL_PARAMETER]: ZSTD_LEVEL };
  return {
    compress: (bytes) =>
      zstdCompressSync(bytes, { params, chunkSize: bytes.length + 1024, pledgedSrcSize: bytes.length }),
    decompress: (bytes, size) => zstdDecompressSync(bytes, exactly(size)),
  };
}
