import { BATCH_ROWS, type Column, eitherNull } from '../../../columns/column.ts';
import { everyRow } from '../../../columns/positions.ts';
import { chunksOfRows } from './gather.ts';
import type { KernelJoin } from './side.ts';

/** Row positions of equal number on each side, with -1 where a side lacks the row. */
export interface Pairs {
  probe: Int32Array;
  build: Int32Array;
}

/** The keys of the build side's rows, ready to be looked up. NULL is a key like any other. */
export interface Index {
  /** For each row, the next row with the same key, or -1. */
  readonly next: Int32Array;
  /** For each of other rows, the first indexed row with its key, or -1. */
  find(keys: readonly Column[], length: number): Int32Array;
}

/** Turns look-ups in an index into the pairs that a join type calls for, a batch at a time. */
export class Matcher {
  readonly #join: KernelJoin;
  readonly #index: Index;
  /** For each build row, whether a probe row has had its key. */
  readonly #matched: Uint8Array;
  readonly #hasUniqueKeys: boolean;

  constructor(join: KernelJoin, index: Index) {
    this.#join = join;
    this.#index = index;
    this.#matched = new Uint8Array(index.next.length);
    this.#hasUniqueKeys = endsAtOnce(index.next);
  }

  /** For each probe row, the first build row that it matches, or -1. */
  match(keys: readonly Column[], length: number): Int32Array {
    const found = this.#index.find(keys, length);
    const nulls = this.#join.nullsEqual ? undefined : keys.map((key) => key.nulls).reduce(eitherNull);
    if (nulls) for (let row = 0; row < length; row++) if (nulls[row]) found[row] = -1;
    const { probe, build } = this.#join;
    if (build.keeps.unmatched || !probe.keeps.matched) markChains(found, this.#index.next, this.#matched);
    return found;
  }

  /** The part of the result that has these probe rows, in their order. */
  *pairs(found: Int32Array): Generator<Pairs> {
    const { probe, build } = this.#join;
    if (probe.keeps.matched && build.keeps.matched) {
      if (this.#hasUniqueKeys && (probe.keeps.unmatched || !found.includes(-1))) {
        if (found.length > 0) yield { probe: everyRow(found.length), build: found };
        return;
      }
      const chains = new Chains(found, this.#index.next, probe.keeps.unmatched);
      for (let pairs = chains.advance(); pairs.probe.length > 0; pairs = chains.advance()) yield pairs;
      return;
    }
    const kept = new Int32Array(found.length);
    let count = 0;
    for (let row = 0; row < found.length; row++) {
      if (found[row] < 0 ? probe.keeps.unmatched : probe.keeps.matched) kept[count++] = row;
    }
    for (const rows of chunksOfRows(kept.subarray(0, count))) yield { probe: rows, build: noRows(rows.length) };
  }

  /** The build rows that are in the result by themselves. Only known once every probe row is matched. */
  *rest(): Generator<Pairs> {
    const { probe, build } = this.#join;
    const alone = build.keeps.matched && !probe.keeps.matched;
    if (!alone && !build.keeps.unmatched) return;
    const kept = new Int32Array(this.#matched.length);
    let count = 0;
    for (let row = 0; row < kept.length; row++) if (this.#matched[row] === Number(alone)) kept[count++] = row;
    for (const rows of chunksOfRows(kept.subarray(0, count))) yield { probe: noRows(rows.length), build: rows };
  }
}

export function noRows(length: number): Int32Array {
  return new Int32Array(length).fill(-1);
}

/** Whether no key repeats. */
export function endsAtOnce(next: Int32Array): boolean {
  for (let row = 0; row < next.length; row++) if (next[row] >= 0) return false;
  return true;
}

/** Marks every build row that a probe row has found. */
export function markChains(found: Int32Array, next: Int32Array, matched: Uint8Array): void {
  for (let i = 0; i < found.length; i++) {
    for (let row = found[i]; row >= 0 && !matched[row]; row = next[row]) matched[row] = 1;
  }
}

/** A walk along each probe row's chain of build rows, which can pause within a chain. */
export class Chains {
  readonly #found: Int32Array;
  readonly #next: Int32Array;
  readonly #keepUnmatched: boolean;
  #row = 0;
  #link: number;
  /** The first batch has room for one match of each row, which is most often enough. */
  #capacity: number;

  constructor(found: Int32Array, next: Int32Array, keepUnmatched: boolean) {
    this.#found = found;
    this.#next = next;
    this.#keepUnmatched = keepUnmatched;
    this.#link = found[0];
    this.#capacity = Math.min(found.length, BATCH_ROWS);
  }

  /** The next pairs, or none at the end. */
  advance(): Pairs {
    const found = this.#found;
    const next = this.#next;
    const keepUnmatched = this.#keepUnmatched;
    const capacity = this.#row < found.length ? this.#capacity : 0;
    const probe = new Int32Array(capacity);
    const build = new Int32Array(capacity);
    let row = this.#row;
    let link = this.#link;
    let count = 0;
    while (count < capacity) {
      if (link >= 0 || keepUnmatched) {
        probe[count] = row;
        build[count++] = link;
      }
      if (link >= 0) link = next[link];
      if (link >= 0) continue;
      if (++row === found.length) break;
      link = found[row];
    }
    this.#row = row;
    this.#link = link;
    this.#capacity = BATCH_ROWS;
    return { probe: probe.subarray(0, count), build: build.subarray(0, count) };
  }
}
