import { addressOf, Bytes, copyLoosely, viewAs, Words } from '../memory';

/** Gathers values by row position. A position of -1 gives `gap` in each word, and none may be lower. */
export function gatherWords(source: Words, stride: i32, rows: Words, gap: i32, target: Words): void {
  // A loop needs no branch for -1 once the gap lies before the first value.
  v128.store(addressOf(source) - 16, i32x4.splat(gap));
  if (stride === 1) gatherValues(source, rows, target);
  else if (stride === 2) gatherValues(viewAs<i64>(source), rows, viewAs<i64>(target));
  else gatherValues(viewAs<v128>(source), rows, viewAs<v128>(target));
}

function gatherValues<T>(source: StaticArray<T>, rows: Words, target: StaticArray<T>): void {
  for (let i = 0, end = rows.length; i < end; i++) target[i] = source[rows[i]];
}

/** The sizes of some rows, added up. */
export function addSizes(offsets: Words, rows: Words): f64 {
  let size: i64 = 0;
  for (let i = 0, end = rows.length; i < end; i++) {
    const row = rows[i];
    if (row >= 0) size += offsets[row + 1] - offsets[row];
  }
  return f64(size);
}

/** `bytes` begins with the first value, whatever the first offset is. */
export function gatherBytes(offsets: Words, bytes: Bytes, rows: Words, targetOffsets: Words, target: Bytes): void {
  const base = addressOf(bytes) - offsets[0];
  targetOffsets[0] = 0;
  for (let i = 0, to = 0, end = rows.length; i < end; i++) {
    const row = rows[i];
    if (row >= 0) {
      const size = offsets[row + 1] - offsets[row];
      copyLoosely(base + offsets[row], addressOf(target) + to, size);
      to += size;
    }
    targetOffsets[i + 1] = to;
  }
}
