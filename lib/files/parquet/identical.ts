import { asBits, asBuffer, type Column, columnBytes } from '../../columns/column.ts';
import { comparator } from '../../columns/compare.ts';
import { sharedDictionary } from '../../columns/concat.ts';
import { dictionaryOf } from '../../columns/dictionary.ts';
import { slice, usedBytes, zeroBasedOffsets } from '../../columns/slice.ts';
import { MiB } from '../../core/units.ts';

/** A column with a dictionary is expanded in pieces of at most this size to be compared with a plain one. */
const PIECE_BYTES = MiB;

/** Whether two scalar columns of one type and length would be stored alike: -0.0 is not 0.0 here. */
export function areIdentical(a: Column, b: Column): boolean {
  if (a.layout === 'fixed' && b.layout === 'fixed' && !a.nulls && !b.nulls) {
    return asBuffer(a.words).equals(asBuffer(b.words));
  }
  const shared = sharedDictionary([a, b]);
  if (shared) return asBuffer(shared.indexes[0]).equals(asBuffer(shared.indexes[1]));
  if (a.length > 1 && [a, b].some((column) => dictionaryOf(column) && columnBytes(column) > PIECE_BYTES)) {
    const agreeIn = (start: number, end: number): boolean => areIdentical(slice(a, start, end), slice(b, start, end));
    return agreeIn(0, a.length >> 1) && agreeIn(a.length >> 1, a.length);
  }
  if (a.layout === 'bytes' && b.layout === 'bytes' && !a.nulls && !b.nulls) {
    const [sizes, others] = [a, b].map((column) => asBuffer(zeroBasedOffsets(column)));
    return sizes.equals(others) && asBuffer(usedBytes(a)).equals(usedBytes(b));
  }
  const compare = comparator([asBits(a)], [asBits(b)]);
  for (let row = 0; row < a.length; row++) if (compare(row, row) !== 0) return false;
  return true;
}
