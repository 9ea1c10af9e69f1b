import { addressOf, Bytes, viewAs, Words } from '../memory';
import { MIN_REPEATS } from '../shared';

/**
 * Each kernel gives every row the index of its value in `indexes`, and every entry the row in which it first appears in
 * `firstRows`. It returns the number of entries, or 0 where they are too many to pay. `slots` is a hash table whose size
 * is a power of two; a slot holds an index plus one, or 0 while it is free. Values are told apart by their bits.
 */

/** The search gives up once it has this many entries more than the values so far can pay for. */
const CREDIT = 1024;
const MAX_ENTRY_BYTES = 1 << 20;
const MULTIPLIER: u64 = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;

export function indexWords(words: Words, stride: i32, slots: Words, firstRows: Words, indexes: Words): i32 {
  if (stride === 1) return indexNumbers(words, slots, firstRows, indexes);
  return indexNumbers(viewAs<i64>(words), slots, firstRows, indexes);
}

function indexNumbers<T>(values: StaticArray<T>, slots: Words, firstRows: Words, indexes: Words): i32 {
  const mask = clear(slots);
  const shift = clz(u64(mask));
  let count = 0;
  for (let row = 0, end = values.length; row < end; row++) {
    const value = values[row];
    let slot = i32((u64(value) * MULTIPLIER) >> shift);
    while (slots[slot] !== 0 && values[firstRows[slots[slot] - 1]] !== value) slot = (slot + 1) & mask;
    if (slots[slot] === 0) {
      if (isFull(firstRows, count, row)) return 0;
      firstRows[count++] = row;
      slots[slot] = count;
    }
    indexes[row] = slots[slot] - 1;
  }
  return count;
}

/** `bytes` begins with the first value, whatever the first offset is. */
export function indexBytes(offsets: Words, bytes: Bytes, slots: Words, firstRows: Words, indexes: Words): i32 {
  const mask = clear(slots);
  const shift = clz(u64(mask));
  const base = addressOf(bytes) - offsets[0];
  let count = 0;
  let room = MAX_ENTRY_BYTES;
  for (let row = 0, end = indexes.length; row < end; row++) {
    const value = base + offsets[row];
    const size = offsets[row + 1] - offsets[row];
    let slot = i32(hashBytes(value, size) >> shift);
    for (; slots[slot] !== 0; slot = (slot + 1) & mask) {
      const first = firstRows[slots[slot] - 1];
      if (offsets[first + 1] - offsets[first] === size && areEqual(base + offsets[first], value, size)) break;
    }
    if (slots[slot] === 0) {
      room -= size;
      if (isFull(firstRows, count, row) || room < 0) return 0;
      firstRows[count++] = row;
      slots[slot] = count;
    }
    indexes[row] = slots[slot] - 1;
  }
  return count;
}

/** Frees every slot, and returns the mask of a slot's number. */
function clear(slots: Words): i32 {
  memory.fill(addressOf(slots), 0, 4 * slots.length);
  return slots.length - 1;
}

function isFull(firstRows: Words, count: i32, row: i32): bool {
  return count === firstRows.length || (count - CREDIT) * MIN_REPEATS > row;
}

function hashBytes(value: usize, size: i32): u64 {
  let hash = u64(size);
  for (let i = 0; i < size; i += 8)
    hash = (hash ^ (hash >> 29) ^ lowBytes(load<u64>(value + i), size - i)) * MULTIPLIER;
  return hash;
}

function areEqual(a: usize, b: usize, size: i32): bool {
  for (let i = 0; i < size; i += 8) if (lowBytes(load<u64>(a + i) ^ load<u64>(b + i), size - i) !== 0) return false;
  return true;
}

/** Drops what lies beyond the last `count` bytes of a value, of which there is at least one. */
function lowBytes(bytes: u64, count: i32): u64 {
  return bytes & (u64.MAX_VALUE >> (8 * max(8 - count, 0)));
}
