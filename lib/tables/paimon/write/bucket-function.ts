import { type Batch, type Column, fixedColumn } from '../../../columns/column.ts';
import { murmurOfBytes, murmurOfLongs } from '../../../columns/murmur.ts';
import { valueReader } from '../../../columns/values.ts';
import { INT } from '../../../core/types.ts';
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
  if (columns.length > MAX_PLAIN_COLUMNS || !columns.every(isPlainInteger)) {
    const { bytes, starts } = encodeRows(columns, length);
    return murmurOfBytes({ offsets: starts, bytes }, SEED);
  }
  // Such a row is a header of eight zero bytes, and then eight bytes for each column, so it need not be built.
  return murmurOfLongs([fixedColumn(INT, new Int32Array(length)), ...columns], SEED, 'zeros');
}

function isPlainInteger({ type, nulls }: Column): boolean {
  return !nulls && (type.kind === 'int' || type.kind === 'bigint' || type.kind === 'date');
}
