import zlib from 'node:zlib';
import { snappyCompress } from 'hyparquet-writer/src/snappy.js';
import { bytesOf } from '../../../columns/column.ts';
import { collectYoungArrays } from '../../../core/garbage.ts';
import { unsnappy } from '../../snappy.ts';
import { rawContent, rawFrame } from '../../zstd-layout.ts';
import { Codec } from '../metadata.ts';

/** This level is Paimon's default. */
const ZSTD_LEVEL = 1;
const ZSTD_LEVEL_PARAMETER = 100;
/** A page this short hardly shrinks, and is not worth setting zstd up for. A small job writes many. */
const MAX_RAW_BYTES = 128;
/** Brotli's default quality is a hundred times slower than this one. */
const BROTLI_QUALITY = 4;

export interface Zstd {
  compress(bytes: Uint8Array): Uint8Array;
  decompress(bytes: Uint8Array, size: number): Uint8Array;
}

type ZlibCall = (bytes: Uint8Array, options: object) => unknown;

const DECOMPRESSORS = new Map<number, (bytes: Uint8Array, size: number) => Uint8Array>([
  [Codec.none, (bytes) => bytes],
  [Codec.snappy, unsnappy],
  [Codec.gzip, (bytes, size) => callZlib(zlib.gunzipSync, bytes, exactly(size))],
  [Codec.brotli, (bytes, size) => callZlib(zlib.brotliDecompressSync, bytes, exactly(size))],
  // Packed indexes often do not shrink, and setting zstd up would cost more than decoding them.
  [Codec.zstd, (bytes, size) => rawContent(bytes) ?? zstd.decompress(bytes, size)],
]);

const COMPRESSORS = new Map<number, (bytes: Uint8Array) => Uint8Array>([
  [Codec.none, (bytes) => bytes],
  [Codec.snappy, snappyCompress],
  [Codec.gzip, (bytes) => callZlib(zlib.gzipSync, bytes, {})],
  [
    Codec.brotli,
    (bytes) =>
      callZlib(zlib.brotliCompressSync, bytes, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: BROTLI_QUALITY } }),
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

/**
 * Each call makes a stream, which only a full collection frees and which refers to its output. With that reference
 * cleared, a page dies young like any other array. On a Node that names the field otherwise, this only saves nothing.
 */
function callZlib(call: ZlibCall, bytes: Uint8Array, options: object): Buffer {
  const { buffer, engine } = call(bytes, { ...options, info: true }) as { buffer: Buffer; engine: object };
  Reflect.set(engine, '_outBuffer', undefined);
  return buffer;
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
      callZlib(zstdCompressSync, bytes, { params, chunkSize: bytes.length + 1024, pledgedSrcSize: bytes.length }),
    decompress: (bytes, size) => callZlib(zstdDecompressSync, bytes, exactly(size)),
  };
}
