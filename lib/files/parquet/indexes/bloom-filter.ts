import xxhash from 'xxhash-wasm';
import { bytesOf, type Column, strideOf, viewOf, wordsOf } from '../../../columns/column.ts';
import { concatArrays } from '../../../columns/concat.ts';
import { lazily } from '../../../core/collections.ts';
import { decodeStruct, encodeStruct, type StructLayout } from '../thrift.ts';

/** Parquet's split-block Bloom filter: a value's hash picks a block of eight words, and one bit in each of them. */

export const BLOCK_BYTES = 32;
/** With at least this many, under 1% of absent values pass. A full row group of ours has 16, and passes 0.1%. */
const MIN_BITS_PER_VALUE = 12;
const SALTS = Int32Array.of(
  0x47b6137b,
  0x44974d91,
  0x8824ad5b,
  0xa2b7289d,
  0x705495c7,
  0x2df1424b,
  0x9efc4947,
  0x5c6bfb31,
);
const HEADER: StructLayout = {
  size: 1,
  algorithm: [2, { block: 1 }],
  hash: [3, { xxhash: 1 }],
  compression: [4, { none: 1 }],
};

interface Header {
  size: number;
  algorithm?: { block?: object };
  hash?: { xxhash?: object };
  compression?: { none?: object };
}

const loadXxhash = lazily(xxhash);

/** Hashes each physical value that is not NULL to two words, of which the low one comes first. */
export async function bloomHashes(physical: Column): Promise<Uint32Array> {
  const { h64Raw } = await loadXxhash();
  const hashes = new BigUint64Array(physical.length);
  const count = fillHashes(physical, h64Raw, hashes);
  return new Uint32Array(hashes.buffer, 0, 2 * count);
}

function fillHashes(column: Column, hash: (bytes: Uint8Array) => bigint, hashes: BigUint64Array): number {
  const bytes = column.layout === 'bytes' ? column.bytes : bytesOf(wordsOf(column));
  const size = 4 * strideOf(column.type);
  const offsets = column.layout === 'bytes' ? column.offsets : undefined;
  let count = 0;
  for (let row = 0; row < column.length; row++) {
    if (column.nulls?.[row]) continue;
    const value = offsets
      ? bytes.subarray(offsets[row], offsets[row + 1])
      : bytes.subarray(row * size, (row + 1) * size);
    hashes[count++] = hash(value);
  }
  return count;
}

/** Builds a filter with its header. Its size is a power of two, which Arrow's reader insists on. */
export function encodeBloomFilter(hashes: Uint32Array): Uint8Array {
  const size = 2 ** Math.ceil(Math.log2(Math.max((MIN_BITS_PER_VALUE * hashes.length) / 16, BLOCK_BYTES)));
  const words = new Int32Array(size / 4);
  setBits(hashes, words);
  const header: Header = { size, algorithm: { block: {} }, hash: { xxhash: {} }, compression: { none: {} } };
  return concatArrays(Uint8Array, [encodeStruct(header, HEADER), bytesOf(words)]);
}

function setBits(hashes: Uint32Array, words: Int32Array): void {
  for (let value = 0; 2 * value < hashes.length; value++) {
    const first = 8 * blockOf(hashes, value, words.length / 8);
    for (let i = 0; i < 8; i++) words[first + i] |= 1 << (Math.imul(hashes[2 * value], SALTS[i]) >>> 27);
  }
}

/** Finds where the blocks of a filter begin and how many it has, if it is of the one kind that the format defines. */
export function decodeBloomHeader(bytes: Uint8Array): { start: number; blocks: number } | undefined {
  const [{ size, algorithm, hash, compression }, start] = decodeStruct<Header>(bytes, 0, HEADER);
  const isKnown = algorithm?.block && hash?.xxhash && compression?.none && size > 0 && size % BLOCK_BYTES === 0;
  return isKnown ? { start, blocks: size / BLOCK_BYTES } : undefined;
}

/** Scales the high word of a value's hash to the number of blocks. Halves keep the product exact. */
export function blockOf(hashes: Uint32Array, value: number, blocks: number): number {
  const high = hashes[2 * value + 1];
  return Math.floor(((high >>> 16) * blocks + Math.floor(((high & 0xffff) * blocks) / 0x10000)) / 0x10000);
}

/** Whether a value may be in the filter that has this block for it. */
export function blockAdmits(block: Uint8Array, hashes: Uint32Array, value: number): boolean {
  const view = viewOf(block);
  return SALTS.every((salt, i) => (view.getInt32(4 * i, true) >>> (Math.imul(hashes[2 * value], salt) >>> 27)) & 1);
}
