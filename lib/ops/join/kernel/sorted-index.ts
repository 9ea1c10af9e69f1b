import type { Batch, Column } from '../../../columns/column.ts';
import { type Comparator, comparator } from '../../../columns/compare.ts';
import { findSorted, keysAscend, mergeKeys } from '../../../columns/locate.ts';
import { compose, everyRow } from '../../../columns/positions.ts';
import { sortByKey } from '../../../columns/sort.ts';
import { takeBatch } from '../../../columns/take.ts';
import type { Index } from './pairs.ts';

/** Keys in sorted order. It finds other keys by sorting those too and merging the two orders. */
export class SortedIndex implements Index {
  readonly next: Int32Array;
  /** The first row of each key, in key order. */
  readonly #heads: Int32Array;
  /** The keys of those rows. */
  readonly #keys: Batch;

  constructor(keys: Batch) {
    this.next = new Int32Array(keys.length).fill(-1);
    this.#heads = keysAscend(keys)
      ? everyRow(keys.length)
      : chainRepeats(sortByKey(keys), comparator(keys.columns), this.next);
    this.#keys = takeBatch(keys, this.#heads);
  }

  find(columns: readonly Column[], length: number): Int32Array {
    const keys = { length, columns };
    // Keys often come sorted, and those that do not show it within a few rows.
    const merged = mergeKeys(keys, this.#keys, false);
    if (merged) return compose(this.#heads, merged);
    const found = new Int32Array(length);
    const order = sortByKey(keys);
    noteHeads(order, findSorted(takeBatch(keys, order), this.#keys), this.#heads, found);
    return found;
  }
}

/** Links each sorted row to the next with its key, and keeps the first of each key. */
function chainRepeats(order: Int32Array, compare: Comparator, next: Int32Array): Int32Array {
  let count = 0;
  for (let i = 0, previous = -1; i < order.length; i++) {
    const row = order[i];
    if (previous >= 0 && compare(previous, row) === 0) next[previous] = row;
    else order[count++] = row;
    previous = row;
  }
  return order.subarray(0, count);
}

function noteHeads(rows: Int32Array, places: Int32Array, heads: Int32Array, found: Int32Array): void {
  for (let i = 0; i < places.length; i++) found[rows[i]] = places[i] < 0 ? -1 : heads[places[i]];
}
