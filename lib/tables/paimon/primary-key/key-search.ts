import type { Bounds } from '../../../columns/bounds.ts';
import type { Batch } from '../../../columns/column.ts';
import { type Comparator, comparator, firstWhere } from '../../../columns/compare.ts';
import { findSorted } from '../../../columns/locate.ts';
import { everyRow } from '../../../columns/positions.ts';
import { sliceBatch } from '../../../columns/slice.ts';
import { range } from '../../../core/collections.ts';
import type { Field } from '../../../core/types.ts';
import { KiB } from '../../../core/units.ts';
import { inSegments } from '../../../files/parquet/indexes/narrow.ts';
import type { ParquetReader } from '../../../files/parquet/reader.ts';
import type { Selection } from '../../../files/parquet/selection.ts';
import type { DataFileReader } from '../read/file-reader.ts';

/** These functions find ascending keys, none of which is repeated, among the records of one file. */

/** A row group's page index is asked only if it stores at least this many bytes of keys for each key that is sought. */
const MIN_BYTES_PER_KEY = 16 * KiB;

/** The keys from position `start` up to `end`. */
type KeyInterval = [start: number, end: number];

/** Keys, by their number, and the rows that have them. */
export interface Matches {
  keys: Int32Array;
  rows: Int32Array;
}

/** Gives the keys within the range of one of `count` files. `toRanges` compares keys with the files' `keyRanges`. */
export function keysInFile({ length }: Batch, toRanges: Comparator, file: number, count: number): KeyInterval {
  const start = firstWhere(0, length, (key) => toRanges(key, file) >= 0);
  return [start, firstWhere(0, length, (key) => toRanges(key, count + file) > 0)];
}

/** Gives the row groups of a file that may have some of the keys, each with the keys that its bounds admit. */
export function rowGroupsWithKeys(
  reader: DataFileReader,
  keyFields: readonly Field[],
  keys: Batch,
  inFile: KeyInterval,
): { rowGroup: number; interval: KeyInterval }[] {
  const admitted = keysAdmitted(reader, keyFields, keys, inFile, reader.parquet);
  return range(reader.parquet.rowGroups.length)
    .map((rowGroup) => ({ rowGroup, interval: admitted(rowGroup) }))
    .filter(({ interval }) => isFilled(interval));
}

/** Gives the batches of a file that may have some of the keys, narrowed to the pages that may, each with those keys. */
export async function batchesWithKeys(
  reader: DataFileReader,
  keyFields: readonly Field[],
  keys: Batch,
  inFile: KeyInterval,
  otherFields: readonly Field[],
): Promise<{ selection: Selection; interval: KeyInterval }[]> {
  const { parquet } = reader;
  const positions = reader.positionsOf(keyFields);
  const groups = rowGroupsWithKeys(reader, keyFields, keys, inFile);
  const numbers = groups.map(({ rowGroup }) => rowGroup);
  const areFew = (rowGroup: number, [start, end]: KeyInterval): boolean =>
    (end - start) * MIN_BYTES_PER_KEY <= parquet.storedBytes(rowGroup, positions);
  const [batches, ...segments] = await Promise.all([
    reader.batches([...keyFields, ...otherFields], numbers),
    ...groups.map(({ rowGroup, interval }) =>
      areFew(rowGroup, interval) ? parquet.indexes.segments(rowGroup, positions) : undefined,
    ),
  ]);
  return groups.flatMap(({ rowGroup, interval }, i) => {
    const own = batches.filter(({ start }) => parquet.rowGroupAt(start) === rowGroup);
    const pages = segments[i];
    if (!pages) return own.map((selection) => ({ selection, interval }));
    const admitted = keysAdmitted(reader, keyFields, keys, interval, pages);
    const kept = range(pages.starts.length - 1).map((segment) => isFilled(admitted(segment)));
    return own
      .flatMap((batch) => inSegments(batch, parquet.rowGroups[rowGroup].start, pages.starts, kept) ?? [])
      .map((selection) => ({ selection, interval }));
  });
}

function isFilled([start, end]: KeyInterval): boolean {
  return start < end;
}

/** Makes the function that gives the keys which the bounds of one of some parts of a file admit. */
function keysAdmitted(
  reader: DataFileReader,
  keyFields: readonly Field[],
  keys: Batch,
  [start, end]: KeyInterval,
  parts: Pick<ParquetReader, 'bounds'>,
): (part: number) => KeyInterval {
  const bounds = keyFields.map((field) => reader.bounds(field, parts));
  const unusable = bounds.findIndex((each) => !each || each.min.nulls?.includes(1) || each.max.nulls?.includes(1));
  const known = (unusable < 0 ? bounds : bounds.slice(0, unusable)) as Bounds[];
  const leading = keys.columns.slice(0, known.length);
  // No key lies below the row of its columns' least values, nor above that of their greatest.
  const minima = known.map(({ min }) => min);
  const maxima = known.map(({ max }) => max);
  const toMin = comparator(leading, minima);
  const toMax = comparator(leading, maxima);
  return (part) => [
    firstWhere(start, end, (key) => toMin(key, part) >= 0),
    firstWhere(start, end, (key) => toMax(key, part) > 0),
  ];
}

/** Pairs ascending keys with equal ascending rows. */
export function matchSorted(sought: Batch, [start, end]: KeyInterval, stored: Batch): Matches {
  const keys = everyRow(end).slice(start);
  const rows = findSorted(sliceBatch(sought, start, end), stored);
  const count = keepFound(keys, rows);
  return { keys: keys.subarray(0, count), rows: rows.subarray(0, count) };
}

/** Leaves out the matches whose rows are marked. */
export function unmarked({ keys, rows }: Matches, marked: Uint8Array): Matches {
  return { keys: keys.filter((_, i) => !marked[rows[i]]), rows: rows.filter((row) => !marked[row]) };
}

function keepFound(keys: Int32Array, places: Int32Array): number {
  let count = 0;
  for (let i = 0; i < keys.length; i++) {
    if (places[i] < 0) continue;
    keys[count] = keys[i];
    places[count++] = places[i];
  }
  return count;
}
