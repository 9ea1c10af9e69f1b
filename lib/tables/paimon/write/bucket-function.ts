import { type Batch, type Column, strideOf, wordsOf } from '../../../columns/column.ts';
import { valueReader } from '../../../columns/values.ts';
import { murmurFinish, murmurMix } from '../../../core/murmur.ts';
import { encodeRows } from '../metadata/binary-row.ts';
import type { TableLayout } from '../metadata/layout.ts';

const SEED = 42;
/** Past 56 fields, a row's header is longer than eight bytes. */
const MAX_PLAIN_COLUMNS = 56;

/** Each row's bucket, as Java Paimon assigns it. `keys` has the columns of the bucket key. */
export function bucketsOf(
  keys: Batch,
  { buckets, bucketFunction }: Pick<TableLayout, 'buckets' | 'bucketFunction'>,
): Int32Array {
  if (buckets <= 1) return new Int32Array(keys.length);
  if (bucketFunction === 'mod') {
    const read = valueReader(keys.columns[0]);
    const count = BigInt(buckets);
    return Int32Array.from({ length: keys.length }, (_, row) =>
      Number(((BigInt((read(row) ?? 0) as number | bigint) % count) + count) % count),
    );
  }
  return remainders(hashKeys(keys), buckets);
}

function remainders(hashes: Int32Array, divisor: number): Int32Array {
  for (let row = 0; row < hashes.length; row++) hashes[row] = Math.abs(hashes[row]) % divisor;
  return hashes;
}

/** Murmur3, 32-bit, over each key's BinaryRow. */
export function hashKeys({ columns, length }: Batch): Int32Array {
  const hashes = new Int32Array(length);
  if (columns.length > MAX_PLAIN_COLUMNS || !columns.every(isPlainInteger)) {
    const { bytes, starts } = encodeRows(columns, length);
    return hashRows(new Int32Array(bytes.buffer), starts, hashes);
  }
  // Such a row is a header of two zero words, and then two words for each column, so it need not be built.
  hashes.fill(murmurMix(murmurMix(SEED, 0), 0));
  for (const column of columns) mixSlots(hashes, wordsOf(column), strideOf(column.type));
  return finishAll(hashes, 8 * (columns.length + 1));
}

function isPlainInteger({ type, nulls }: Column): boolean {
  return !nulls && (type.kind === 'int' || type.kind === 'bigint' || type.kind === 'date');
}

function hashRows(words: Int32Array, starts: Int32Array, hashes: Int32Array): Int32Array {
  for (let row = 0; row < hashes.length; row++) {
    let hash = SEED;
    for (let i = starts[row] >> 2, end = starts[row + 1] >> 2; i < end; i++) hash = murmurMix(hash, words[i]);
    hashes[row] = murmurFinish(hash, starts[row + 1] - starts[row]);
  }
  return hashes;
}

function mixSlots(hashes: Int32Array, words: Int32Array, stride: number): void {
  const last = stride - 1;
  const mask = -last | 0;
  for (let row = 0; row < hashes.length; row++) {
    hashes[row] = murmurMix(murmurMix(hashes[row], words[row << last]), words[(row << last) | last] & mask);
  }
}

function finishAll(hashes: Int32Array, size: number): Int32Array {
  for (let row = 0; row < hashes.length; row++) hashes[row] = murmurFinish(hashes[row], size);
  return hashes;
}
