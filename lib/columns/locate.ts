import { callKernel, fitsKernel, Room } from '../core/kernels.ts';
import { type Batch, batchBytes, isWordInteger, strideOf, wordsOf } from './column.ts';
import { type Comparator, comparator, firstWhere } from './compare.ts';

/** Keys that are out of order mostly show it within this many rows, and fewer are not worth a kernel. */
const FEW_ROWS = 32;
/** Where more rows than this lie between two sought keys on average, galloping beats a merge. */
const MAX_GAP = 128;

/**
 * Finds ascending keys among ascending rows of the same types. Each key gives a row that has it, or else the complement
 * (`~`) of the row that it would come before.
 */
export function findSorted(sought: Batch, among: Batch): Int32Array {
  const merged = mergeKeys(sought, among, true);
  return merged ?? gallopAll(sought.length, among.length, comparator(sought.columns, among.columns));
}

/**
 * Does what `findSorted` does for the usual keys, where they lie close together, and gives undefined for all others. It
 * also gives undefined if `sought` does not ascend. Unless `placesGaps` is set, a key that no row has gives -1.
 */
export function mergeKeys(sought: Batch, among: Batch, placesGaps: boolean): Int32Array | undefined {
  if (sought.length === 0 || among.length === 0 || !isUsualKey(sought) || !isUsualKey(among)) return undefined;
  if (!beginsInOrder(sought)) return undefined;
  const compare = comparator(sought.columns, among.columns);
  const start = firstWhere(0, among.length - 1, (row) => compare(0, row) <= 0);
  const end = firstWhere(start + 1, among.length, (row) => compare(sought.length - 1, row) < 0);
  if (end - start > MAX_GAP * sought.length) return undefined;
  const [majorStride, minorStride = 0] = among.columns.map(({ type }) => strideOf(type));
  const [major, minor] = among.columns.map((column) =>
    wordsOf(column).subarray(start * strideOf(column.type), end * strideOf(column.type)),
  );
  const [soughtMajor, soughtMinor] = sought.columns.map(wordsOf);
  const places = Room.forWords(sought.length);
  if (!fitsKernel(major.byteLength + (minor?.byteLength ?? 0) + batchBytes(sought) + places.byteLength))
    return undefined;
  const keys = [major, minor, soughtMajor, soughtMinor, majorStride, minorStride] as const;
  return callKernel('mergeKeys', ...keys, start, placesGaps, places) ? places.copyOfWords() : undefined;
}

/** Whether each key is greater than the one before it. */
export function keysAscend(keys: Batch): boolean {
  const { length, columns } = keys;
  const compare = comparator(columns);
  if (!ascendsStrictly(Math.min(length, FEW_ROWS), compare)) return false;
  if (length <= FEW_ROWS || !isUsualKey(keys) || !fitsKernel(batchBytes(keys))) return ascendsStrictly(length, compare);
  const [major, minor] = columns.map(wordsOf);
  const [majorStride, minorStride = 0] = columns.map(({ type }) => strideOf(type));
  return callKernel('keysAscend', major, minor, majorStride, minorStride, true) === 1;
}

/** Whether a key is one or two integers of up to 64 bits, with no NULL. */
export function isUsualKey({ columns }: Batch): boolean {
  return (
    columns.length > 0 && columns.length <= 2 && columns.every((key) => isWordInteger(key) && !key.nulls?.includes(1))
  );
}

function beginsInOrder({ columns, length }: Batch): boolean {
  const compare = comparator(columns);
  return ascendsStrictly(Math.min(length, FEW_ROWS), (a, b) => compare(a, b) || -1);
}

function ascendsStrictly(length: number, compare: Comparator): boolean {
  let row = 1;
  while (row < length && compare(row - 1, row) < 0) row++;
  return row >= length;
}

/** The next key may be one row on or millions. The loop compares in one place only, which keeps the JIT's work small. */
function gallopAll(keyCount: number, rowCount: number, compare: Comparator): Int32Array {
  const places = new Int32Array(keyCount);
  for (let key = 0, low = 0; key < keyCount; key++) {
    const place = gallop(key, low, rowCount, compare);
    places[key] = place;
    low = place ^ (place >> 31);
  }
  return places;
}

function gallop(key: number, start: number, end: number, compare: Comparator): number {
  let low = start;
  let high = end;
  for (let reach = 1; low < high; reach = Math.min(2 * reach + 1, high - low)) {
    const row = low + (reach >> 1);
    const order = compare(key, row);
    if (order === 0) return row;
    if (order > 0) low = row + 1;
    else high = row;
  }
  return ~low;
}
