import { BIGINT } from '../core/types.ts';
import { type Batch, type Column, eitherNull, fixedColumn, isWordInteger, strideOf, wordsOf } from './column.ts';
import { type Comparator, comparator } from './compare.ts';
import { hashRows, hashWords } from './hash.ts';
import { isUsualKey, keysAscend, mergeKeys } from './locate.ts';

const NONE = -1;

/**
 * Finds keys among some rows. NULL is a key like any other; callers that follow SQL leave it out. Both sides often come
 * sorted, and then they are merged, and no hash table is built.
 */
export class KeyIndex {
  /** For each row, the next row with the same key, or -1. */
  readonly next: Int32Array;
  readonly #keys: Batch;
  readonly #isSorted: boolean;
  #table: HashTable | undefined;

  constructor(columns: readonly Column[], length: number) {
    this.#keys = { length, columns };
    this.#isSorted = isUsualKey(this.#keys) && keysAscend(this.#keys);
    this.#table = this.#isSorted ? undefined : new HashTable(columns, length);
    this.next = this.#table?.next ?? new Int32Array(length).fill(NONE);
  }

  /** For each of other rows, the first indexed row with its key, or -1. */
  find(columns: readonly Column[], length: number): Int32Array {
    const merged = this.#isSorted ? mergeKeys({ length, columns }, this.#keys, false) : undefined;
    if (merged) return merged;
    this.#table ??= new HashTable(this.#keys.columns, this.#keys.length);
    return this.#table.find(columns, length);
  }
}

class HashTable {
  readonly next: Int32Array;
  readonly #keys: readonly Column[];
  /** The table uses open addressing. A slot is two words: a key's hash, then its first row or -1. */
  readonly #slots: Int32Array;
  /** How many rows come before the first that repeats a key. */
  readonly #leading: number;

  constructor(columns: readonly Column[], length: number) {
    const packed = packPair(columns);
    const keys = packed && !packed.nulls ? [packed] : columns;
    const slots = new Int32Array(2 ** Math.ceil(Math.log2(Math.max(length, 4) * 1.5) + 1)).fill(NONE);
    const next = new Int32Array(length);
    this.#leading = insert(slots, hashRows(keys, length), comparator(keys), next);
    this.#keys = keys;
    this.#slots = slots;
    this.next = next;
  }

  find(columns: readonly Column[], length: number): Int32Array {
    // A pair that packs to NULL matches nothing, since the index is packed only if it has none.
    const keys = columns.length > this.#keys.length ? [packPair(columns) as Column] : columns;
    const indexed = plainWords(this.#keys);
    const probed = plainWords(keys);
    const found = indexed && probed ? new Int32Array(length) : hashRows(keys, length);
    if (indexed && probed) probeWords(this.#slots, found, indexed, probed, strideOf(keys[0].type) - 1, this.#leading);
    else probe(this.#slots, found, comparator(this.#keys, keys));
    return found;
  }
}

/** Inserts the rows backwards, so that each chain ascends. It returns the first row that repeats a key, or the length. */
function insert(slots: Int32Array, hashes: Int32Array, compare: Comparator, next: Int32Array): number {
  let leading = hashes.length;
  for (let row = hashes.length - 1; row >= 0; row--) {
    const hash = hashes[row];
    const slot = slotOf(slots, hash, row, compare);
    const later = slots[slot + 1];
    if (later !== NONE && later < leading) leading = later;
    next[row] = later;
    slots[slot] = hash;
    slots[slot + 1] = row;
  }
  return leading;
}

/** Replaces each hash with the row that it finds. */
function probe(slots: Int32Array, hashes: Int32Array, compare: Comparator): void {
  for (let row = 0; row < hashes.length; row++) hashes[row] = slots[slotOf(slots, hashes[row], row, compare) + 1];
}

/** The slot that has a row's key, or else the free one where it belongs. */
function slotOf(slots: Int32Array, hash: number, row: number, compare: Comparator): number {
  const mask = slots.length - 2;
  let slot = (hash - 2) | 0;
  do slot = (slot + 2) & mask;
  while (slots[slot | 1] !== NONE && (slots[slot] !== hash || compare(slots[slot | 1], row) !== 0));
  return slot;
}

/** The words of the usual key: one column of integers of up to 64 bits, with no NULL. */
function plainWords(keys: readonly Column[]): Int32Array | undefined {
  const [key] = keys;
  return keys.length === 1 && isWordInteger(key) && !key.nulls?.includes(1) ? wordsOf(key) : undefined;
}

/**
 * `high` is how far the high word lies after the low one. Both sides often come in the same order. So a key that
 * repeats the one before is not looked up again, nor is one that the row after the last match has. Only the rows below
 * `leading` are taken so, as each of them is the first with its key.
 */
function probeWords(
  slots: Int32Array,
  found: Int32Array,
  indexed: Int32Array,
  probed: Int32Array,
  high: number,
  leading: number,
): void {
  for (let row = 0, lower = 0, upper = 0, match = NONE, guess = 0; row < found.length; row++) {
    const nextLower = probed[row << high];
    const nextUpper = probed[(row << high) | high];
    if (nextLower !== lower || nextUpper !== upper || row === 0) {
      lower = nextLower;
      upper = nextUpper;
      const guessed = guess < leading && indexed[guess << high] === lower && indexed[(guess << high) | high] === upper;
      match = guessed ? guess : rowOfWords(slots, indexed, high, lower, upper);
      if (match !== NONE) guess = match + 1;
    }
    found[row] = match;
  }
}

function rowOfWords(slots: Int32Array, indexed: Int32Array, high: number, lower: number, upper: number): number {
  const mask = slots.length - 2;
  const hash = hashWords(lower, upper);
  for (let slot = hash & mask; ; slot = (slot + 2) & mask) {
    const row = slots[slot | 1];
    if (row === NONE) return row;
    if (slots[slot] === hash && indexed[row << high] === lower && indexed[(row << high) | high] === upper) return row;
  }
}

export interface Groups {
  /** Each row's group. Groups are numbered in order of first appearance. */
  groups: Int32Array;
  firstRows: number[];
}

export function groupRows(keys: readonly Column[], length: number): Groups {
  if (keys.length === 0) return { groups: new Int32Array(length), firstRows: length > 0 ? [0] : [] };
  const { next } = new KeyIndex(keys, length);
  const groups = new Int32Array(length).fill(NONE);
  const firstRows: number[] = [];
  for (let row = 0; row < length; row++) {
    if (groups[row] === NONE) groups[row] = firstRows.push(row) - 1;
    if (next[row] !== NONE) groups[next[row]] = groups[row];
  }
  return { groups, firstRows };
}

/**
 * A key of two integers as one BIGINT, which is equal where they are. It is NULL where either is, or needs more than a
 * word. Any other key gives undefined.
 */
function packPair(keys: readonly Column[]): Column | undefined {
  if (keys.length !== 2 || !keys.every(isWordInteger)) return undefined;
  const [{ length }] = keys;
  const words = new Int32Array(2 * length);
  const misfits = new Uint8Array(length);
  for (const [half, key] of keys.entries()) copyLowWords(wordsOf(key), strideOf(key.type) - 1, words, half, misfits);
  const nulls = keys.map((key) => key.nulls).reduce(eitherNull, misfits);
  return fixedColumn(BIGINT, words, nulls?.includes(1) ? nulls : undefined);
}

/** `high` is how far the high word lies after the low one. */
function copyLowWords(source: Int32Array, high: number, words: Int32Array, half: number, misfits: Uint8Array): void {
  for (let row = 0, end = misfits.length; row < end; row++) {
    const low = source[row << high];
    words[(row << 1) | half] = low;
    if (source[(row << high) | high] !== low >> (31 * high)) misfits[row] = 1;
  }
}
