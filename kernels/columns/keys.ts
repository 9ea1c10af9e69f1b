import { viewAs, Words } from '../memory';

/**
 * The usual key is one or two integers of up to 64 bits, with no NULL. Its columns are `major` and `minor`. A key of one
 * integer has a `minor` of no rows and the stride 0.
 */

/** The type of a `minor` that is not there. */
type Absent = u8;

function minorAt<Minor>(minor: Words, row: i32): i64 {
  return sizeof<Minor>() === sizeof<Absent>() ? 0 : i64(viewAs<Minor>(minor)[row]);
}

function majorAt<Major>(major: Words, row: i32): i64 {
  return i64(viewAs<Major>(major)[row]);
}

/** It does not branch, since keys follow no pattern. */
function isLess(major: i64, minor: i64, otherMajor: i64, otherMinor: i64): bool {
  return (i32(major < otherMajor) | (i32(major === otherMajor) & i32(minor < otherMinor))) !== 0;
}

/** Whether each key is greater than the one before it, or else, unless `strictly` is set, equal to it. */
export function keysAscend(major: Words, minor: Words, majorStride: i32, minorStride: i32, strictly: bool): bool {
  return majorStride === 1
    ? ascendWith<i32>(major, minor, minorStride, strictly)
    : ascendWith<i64>(major, minor, minorStride, strictly);
}

function ascendWith<Major>(major: Words, minor: Words, minorStride: i32, strictly: bool): bool {
  if (minorStride === 0) return ascend<Major, Absent>(major, minor, strictly);
  return minorStride === 1 ? ascend<Major, i32>(major, minor, strictly) : ascend<Major, i64>(major, minor, strictly);
}

function ascend<Major, Minor>(major: Words, minor: Words, strictly: bool): bool {
  // To ascend strictly, the earlier key must be less. Otherwise the later one must not be.
  const first = i32(!strictly);
  for (let a = first, b = 1 - first, end = viewAs<Major>(major).length - first; b < end; a++, b++) {
    const less = isLess(
      majorAt<Major>(major, a),
      minorAt<Minor>(minor, a),
      majorAt<Major>(major, b),
      minorAt<Minor>(minor, b),
    );
    if (less !== strictly) return false;
  }
  return true;
}

/**
 * Finds sought keys among one or more rows that ascend strictly, and are numbered from `firstRow`. A key that no row has
 * gives the complement of the row that it would come before if `placesGaps` is set, and otherwise -1. The result is false
 * unless the sought keys ascend too.
 */
export function mergeKeys(
  major: Words,
  minor: Words,
  soughtMajor: Words,
  soughtMinor: Words,
  majorStride: i32,
  minorStride: i32,
  firstRow: i32,
  placesGaps: bool,
  places: Words,
): bool {
  if (!keysAscend(soughtMajor, soughtMinor, majorStride, minorStride, false)) return false;
  if (majorStride === 1) mergeWith<i32>(major, minor, soughtMajor, soughtMinor, minorStride, places);
  else mergeWith<i64>(major, minor, soughtMajor, soughtMinor, minorStride, places);
  renumber(places, firstRow, placesGaps);
  return true;
}

function mergeWith<Major>(
  major: Words,
  minor: Words,
  soughtMajor: Words,
  soughtMinor: Words,
  minorStride: i32,
  places: Words,
): void {
  if (minorStride === 0) merge<Major, Absent>(major, minor, soughtMajor, soughtMinor, places);
  else if (minorStride === 1) merge<Major, i32>(major, minor, soughtMajor, soughtMinor, places);
  else merge<Major, i64>(major, minor, soughtMajor, soughtMinor, places);
}

function merge<Major, Minor>(major: Words, minor: Words, soughtMajor: Words, soughtMinor: Words, places: Words): void {
  const rowCount = viewAs<Major>(major).length;
  const keyCount = places.length;
  let key = 0;
  for (let row = 0; row < rowCount; row++) {
    const rowMajor = majorAt<Major>(major, row);
    const rowMinor = minorAt<Minor>(minor, row);
    for (; key < keyCount; key++) {
      const keyMajor = majorAt<Major>(soughtMajor, key);
      const keyMinor = minorAt<Minor>(soughtMinor, key);
      if (isLess(rowMajor, rowMinor, keyMajor, keyMinor)) break;
      places[key] = row ^ -i32(((rowMajor ^ keyMajor) | (rowMinor ^ keyMinor)) !== 0);
    }
  }
  for (; key < keyCount; key++) places[key] = ~rowCount;
}

function renumber(places: Words, firstRow: i32, placesGaps: bool): void {
  const vectors = viewAs<v128>(places);
  for (let i = 0, end = (places.length + 3) >> 2; i < end; i++) {
    const gaps = i32x4.shr_s(vectors[i], 31);
    const rows = i32x4.add(v128.xor(vectors[i], gaps), i32x4.splat(firstRow));
    vectors[i] = placesGaps ? v128.xor(rows, gaps) : v128.or(rows, gaps);
  }
}
