import type { Batch, Column } from '../../../columns/column.ts';
import { type Comparator, comparator, firstWhere } from '../../../columns/compare.ts';
import { findSorted } from '../../../columns/locate.ts';
import { keysAscend, ordinalsOf } from '../../../columns/ordinals.ts';
import { everyRow } from '../../../columns/positions.ts';
import { sortByKey } from '../../../columns/sort.ts';
import { takeBatch } from '../../../columns/take.ts';
import { callKernel, Room } from '../../../core/kernels.ts';
import type { Index } from './pairs.ts';

/** Where more indexed keys than this lie between two sought ones on average, galloping beats a merge. */
const MAX_GAP = 32;

/** Keys in sorted order. It finds other keys by sorting those too and merging the two orders. */
export class SortedIndex implements Index {
  readonly next: Int32Array;
  /** The first row of each key, in key order. */
  readonly #heads: Int32Array;
  /** The keys of those rows. */
  readonly #keys: readonly Column[];
  readonly #ordinals: BigInt64Array | undefined;

  constructor(keys: Batch) {
    this.next = new Int32Array(keys.length).fill(-1);
    this.#heads = keysAscend(keys)
      ? everyRow(keys.length)
      : chainRepeats(sortByKey(keys), comparator(keys.columns), this.next);
    this.#keys = takeBatch(keys, this.#heads).columns;
    this.#ordinals = ordinalsOf(this.#keys);
  }

  find(keys: readonly Column[], length: number): Int32Array {
    const ordinals = this.#ordinals && ordinalsOf(keys);
    const merged = this.#ordinals && ordinals && mergeOrdinals(this.#ordinals, this.#heads, ordinals);
    if (merged) return merged;
    const found = new Int32Array(length);
    const order = sortByKey({ length, columns: keys });
    noteHeads(order, findSorted(order, this.#heads.length, comparator(keys, this.#keys)), this.#heads, found);
    return found;
  }
}

/** Merges two lists of keys. The result is undefined unless `keys` ascend too, and lie close enough to each other. */
function mergeOrdinals(indexed: BigInt64Array, heads: Int32Array, keys: BigInt64Array): Int32Array | undefined {
  const start = firstWhere(0, indexed.length, (head) => indexed[head] >= keys[0]);
  const end = firstWhere(start, indexed.length, (head) => indexed[head] > keys[keys.length - 1]);
  if (end - start > MAX_GAP * keys.length) return undefined;
  const found = Room.forWords(keys.length);
  const ascends = callKernel('mergeOrdinals', indexed.subarray(start, end), heads.subarray(start, end), keys, found);
  return ascends ? found.copyOfWords() : undefined;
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
