import type { Batch } from '../../../columns/column.ts';
import { type Comparator, comparator } from '../../../columns/compare.ts';
import { keysAscend } from '../../../columns/locate.ts';
import { takeBatch } from '../../../columns/take.ts';
import type { Field } from '../../../core/types.ts';
import type { Found, KeyLookup } from './lookup.ts';

/** As `KeyLookup.find`, for ascending keys that may repeat. */
export async function findKeys(lookup: KeyLookup, keys: Batch, fields: readonly Field[]): Promise<Found> {
  if (keysAscend(keys)) return lookup.find(keys, fields);
  const firsts = new Int32Array(keys.length);
  const groups = new Int32Array(keys.length);
  const count = numberKeys(comparator(keys.columns), firsts, groups);
  const { exists, values } = await lookup.find(takeBatch(keys, firsts.subarray(0, count)), fields);
  return { exists: Uint8Array.from(groups, (group) => exists[group]), values: takeBatch(values, groups) };
}

/** Fills in the first row of each key and the key of each row, and counts the keys. */
function numberKeys(compare: Comparator, firsts: Int32Array, groups: Int32Array): number {
  let count = 0;
  for (let row = 0; row < groups.length; row++) {
    if (row === 0 || compare(row - 1, row) !== 0) firsts[count++] = row;
    groups[row] = count - 1;
  }
  return count;
}
