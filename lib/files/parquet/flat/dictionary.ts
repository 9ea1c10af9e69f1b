import { type Column, strideOf, wordsOf } from '../../../columns/column.ts';
import { dictionaryOf } from '../../../columns/dictionary.ts';
import { Scratch } from '../../../columns/scratch.ts';
import { viewWithSlack } from '../../../columns/slack.ts';
import { usedBytes, zeroBasedOffsets } from '../../../columns/slice.ts';
import { isInteger } from '../../../core/types.ts';
import { MiB } from '../../../core/units.ts';

/** A dictionary pays where each entry stands for at least this many values. */
const MIN_REPEATS = 4;
/** The search gives up once it has this many entries more than the values so far can pay for. */
const CREDIT = 1024;
/** Beyond this many entries, deltas of integers are about as small, and cheaper. */
const MAX_INTEGER_ENTRIES = 1024;
const MAX_ENTRIES = 32_768;
const MAX_BYTES = MiB;
/** Values below this, such as codes, quantities and dates, index the hash table directly. */
const SMALL_VALUES = 2 ** 15;
const MULTIPLIER = 0x9e3779b1 | 0;

export interface Entries {
  /** The row in which each entry first appears. */
  firstRows: Int32Array;
  indexes: Int32Array;
}

/** Entries are told apart by their bits. Each slot holds an index plus one, or 0 while it is free. */
interface Table extends Entries {
  slots: Int32Array;
}

const scratch = new Scratch();

/** Builds a dictionary of non-NULL physical values, if they repeat enough. Its indexes last until the next call. */
export function buildDictionary(values: Column): Entries | undefined {
  const limit = isInteger(values.type) ? MAX_INTEGER_ENTRIES : MAX_ENTRIES;
  const capacity = Math.min(limit, Math.floor(values.length / MIN_REPEATS));
  if (values.type.kind === 'boolean' || capacity === 0) return undefined;
  const table = {
    firstRows: new Int32Array(capacity),
    indexes: scratch.words(values.length),
    slots: new Int32Array(2 ** (33 - Math.clz32(capacity))),
  };
  const count = index(values, table);
  return count > 0 ? { firstRows: table.firstRows.subarray(0, count), indexes: table.indexes } : undefined;
}

function index(values: Column, table: Table): number {
  const indexes = dictionaryOf(values)?.indexes;
  if (values.layout === 'bytes' && !indexes) {
    return indexBytes(viewWithSlack(usedBytes(values)), zeroBasedOffsets(values), table);
  }
  const words = indexes ?? wordsOf(values);
  const stride = indexes ? 1 : strideOf(values.type);
  return indexSmall(words, stride, table) ?? indexWords(words, stride, table);
}

const smallSlots = new Int32Array(SMALL_VALUES);

/** Does what `indexWords` does, with no hashing. The result is undefined where a value is not small. */
function indexSmall(words: Int32Array, stride: number, { firstRows, indexes }: Table): number | undefined {
  const slots = smallSlots.fill(0);
  const highMask = (1 - stride) | 0;
  let count = 0;
  for (let row = 0, at = 0, end = indexes.length; row < end; row++, at = (at + stride) | 0) {
    const value = words[at];
    if (((value & -slots.length) | (words[at + stride - 1] & highMask)) !== 0) return undefined;
    let entry = slots[value];
    if (entry === 0) {
      if (count === firstRows.length || (count - CREDIT) * MIN_REPEATS > row) return 0;
      firstRows[count] = row;
      entry = slots[value] = ++count;
    }
    indexes[row] = entry - 1;
  }
  return count;
}

/** Fills the table, and returns the number of entries, or 0 where they are too many. */
function indexWords(words: Int32Array, stride: number, { firstRows, indexes, slots }: Table): number {
  const mask = slots.length - 1;
  const shift = Math.clz32(mask);
  const entries = new Int32Array(2 * firstRows.length + 2);
  let count = 0;
  for (let row = 0, at = 0; row < indexes.length; row++, at += stride) {
    const low = words[at];
    const high = words[at + stride - 1];
    let slot = Math.imul(low + (high << 7) + (high >>> 11), MULTIPLIER) >>> shift;
    let entry = 0;
    do {
      slot = (slot + 1) & mask;
      entry = slots[slot];
    } while (((entries[entry << 1] ^ low) | (entries[(entry << 1) | 1] ^ high)) !== 0 && entry !== 0);
    if (entry === 0) {
      if (count === firstRows.length || (count - CREDIT) * MIN_REPEATS > row) return 0;
      firstRows[count] = row;
      entry = slots[slot] = ++count;
      entries[2 * entry] = low;
      entries[2 * entry + 1] = high;
    }
    indexes[row] = entry - 1;
  }
  return count;
}

function indexBytes(view: DataView, offsets: Int32Array, { firstRows, indexes, slots }: Table): number {
  const mask = slots.length - 1;
  const shift = Math.clz32(mask);
  let count = 0;
  let room = MAX_BYTES;
  for (let row = 0; row < indexes.length; row++) {
    const start = offsets[row];
    const size = offsets[row + 1] - start;
    let slot = hashBytes(view, start, size) >>> shift;
    let entry = 0;
    do {
      slot = (slot + 1) & mask;
      entry = slots[slot];
    } while (entry !== 0 && !holdsBytes(view, offsets, firstRows[entry - 1], start, size));
    if (entry === 0) {
      room -= size;
      if (count === firstRows.length || (count - CREDIT) * MIN_REPEATS > row || room < 0) return 0;
      firstRows[count] = row;
      entry = slots[slot] = ++count;
    }
    indexes[row] = entry - 1;
  }
  return count;
}

function hashBytes(view: DataView, start: number, size: number): number {
  let hash = size;
  for (let i = 0; i < size; i += 4) {
    hash = Math.imul(hash ^ (hash >>> 15) ^ lowBytes(view.getInt32(start + i, true), size - i), MULTIPLIER);
  }
  return hash;
}

function holdsBytes(view: DataView, offsets: Int32Array, row: number, start: number, size: number): boolean {
  const own = offsets[row];
  let difference = (offsets[row + 1] - own) ^ size;
  for (let i = 0; i < size && difference === 0; i += 4) {
    difference = lowBytes(view.getInt32(own + i, true) ^ view.getInt32(start + i, true), size - i);
  }
  return difference === 0;
}

/** Drops what lies beyond the last `count` bytes of a value, of which there is at least one. */
function lowBytes(word: number, count: number): number {
  return word & (-1 >>> (Math.max(4 - count, 0) << 3));
}
