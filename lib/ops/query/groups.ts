import type { Column } from '../../columns/column.ts';
import { type Comparator, comparator } from '../../columns/compare.ts';
import { dictionaryOf } from '../../columns/dictionary.ts';
import { hashRows } from '../../columns/hash.ts';
import { Scratch } from '../../columns/scratch.ts';
import { callKernel, Room } from '../../core/kernels.ts';

const MAX_COMBINATIONS = 2 ** 18;

const slotScratch = new Scratch();
const rowScratch = new Scratch();

export interface RowGroups {
  /** Each row's group. Groups are numbered in order of first appearance. */
  groups: Int32Array;
  firstRows: Int32Array;
}

/** Groups rows with equal keys in one pass. Unlike a `KeyIndex`, it keeps nothing to look keys up by afterwards. */
export function findGroups(keys: readonly Column[], length: number): RowGroups {
  if (keys.length === 0) return { groups: new Int32Array(length), firstRows: new Int32Array(Math.min(length, 1)) };
  const coded = groupByIndexes(keys, length);
  if (coded) return coded;
  const groups = hashRows(keys, length);
  const firstRows = rowScratch.words(length);
  const slots = slotScratch.words(2 ** Math.ceil(Math.log2(Math.max(length, 4) * 1.5) + 1)).fill(0);
  const count = numberGroups(groups, slots, firstRows, comparator(keys));
  return { groups, firstRows: firstRows.slice(0, count) };
}

/**
 * Replaces each row's hash with its group, and returns the number of groups. A slot is two words: a hash, and then its
 * group plus one.
 */
function numberGroups(hashes: Int32Array, slots: Int32Array, firstRows: Int32Array, compare: Comparator): number {
  const mask = slots.length - 2;
  const shift = Math.clz32(mask);
  let count = 0;
  for (let row = 0; row < hashes.length; row++) {
    const hash = hashes[row];
    let slot = (Math.imul(hash, 0x9e3779b1) >>> shift) & mask;
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
      if (slots[slot] === hash && compare(firstRows[slots[slot + 1] - 1], row) === 0) break;
    }
    if (slots[slot + 1] === 0) {
      firstRows[count++] = row;
      slots[slot] = hash;
      slots[slot + 1] = count;
    }
    hashes[row] = slots[slot + 1] - 1;
  }
  return count;
}

/** Flags and codes are common keys. Where all keys have small dictionaries, their indexes lead straight to a group. */
function groupByIndexes(keys: readonly Column[], length: number): RowGroups | undefined {
  const dictionaries = keys.flatMap((key) => dictionaryOf(key) ?? []);
  const combinations = dictionaries.reduce((product, { entries }) => product * (entries.length + 1), 1);
  if (dictionaries.length < keys.length || combinations > MAX_COMBINATIONS) return undefined;
  const groups = rowScratch.words(length).fill(0);
  for (const { entries, indexes } of dictionaries) {
    const codes = Room.holding(groups);
    callKernel('appendIndexes', codes, indexes, entries.length + 1);
    groups.set(codes.words());
  }
  const [codes, firstRows] = [Room.holding(groups), Room.forWords(Math.min(combinations, length))];
  const count = callKernel('numberCodes', codes, Room.forWords(combinations), firstRows);
  return { groups: codes.copyOfWords(), firstRows: firstRows.copyOfWords(count) };
}
