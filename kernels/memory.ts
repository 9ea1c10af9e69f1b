/**
 * Kernels get their arrays from `lib/core/kernels.ts`, and allocate nothing. Indexing is not checked. Each array has 32
 * bytes of slack behind it, which a loop that works on whole vectors may read or overwrite. It has 16 bytes of header
 * before it, which a kernel may overwrite once it no longer asks for the array's length.
 */

export type Bytes = StaticArray<u8>;
/** Row positions, indexes or offsets, or else fixed-width values of `stride` words each. */
export type Words = StaticArray<i32>;
export type Longs = StaticArray<i64>;

/** Up to this many bytes, a loop beats the call that `memory.copy` makes. */
const SHORT_COPY = 256;

export function addressOf<T>(array: StaticArray<T>): usize {
  return changetype<usize>(array);
}

/** The same memory as an array of wider or narrower items. */
export function viewAs<T>(words: Words): StaticArray<T> {
  return changetype<StaticArray<T>>(words);
}

/** Copies between two arrays, and may overwrite up to 16 bytes after the copy. So a target is filled in order. */
export function copyLoosely(from: usize, to: usize, size: i32): void {
  if (size > SHORT_COPY) memory.copy(to, from, size);
  else for (let i = 0; i < size; i += 16) v128.store(to + i, v128.load(from + i));
}

/** Whether a row is NULL. A mask of no rows says that none is. */
export function isNull(nulls: Bytes, row: i32): bool {
  return nulls.length !== 0 && nulls[row] !== 0;
}
