import { type Column, int64s } from '../../../columns/column.ts';
import { presentComparator } from '../../../columns/compare.ts';
import { range } from '../../../core/collections.ts';
import { KiB } from '../../../core/units.ts';
import type { Chunk } from '../chunk.ts';
import type { SchemaElement } from '../metadata.ts';
import { toPhysical } from '../physical.ts';
import { bloomHashes, encodeBloomFilter } from './bloom-filter.ts';

/**
 * Keys such as UUIDs are a large part of their files, and lie all over their range, so the bounds of a row group do
 * little for a lookup. Small pages help where they are sorted, and a Bloom filter where they are not. A folder and an
 * Iceberg table need not name a key, so it is told by a sample of its values. A wrong guess costs only some bytes.
 */

export const SMALL_PAGE_BYTES = 64 * KiB;
/** A smaller row group costs little to read whole. */
const MIN_ROWS = 4096;
const SAMPLES = 32;
/** Integers that lie closer together are stored in so few bytes that large pages of them are cheap. */
const WIDE_GAP = 2n ** 24n;
const KEY_BYTES = { least: 8, most: 256 };
const ID_BYTES = { least: 16, most: 64 };

/** How a chunk is laid out for lookups. */
export interface ChunkAids {
  /** The size of its pages, where it is not the usual one. */
  pageBytes?: number;
  hasBloomFilter?: boolean;
}

/** Chooses the aids for each column of a row group. Whoever finds a key reads its row, so small pages are for all. */
export function lookupAidsFor(columns: readonly Column[]): ChunkAids[] {
  const isLarge = columns[0]?.length >= MIN_ROWS;
  if (isLarge && columns.some(isSortedKey)) return columns.map(() => ({ pageBytes: SMALL_PAGE_BYTES }));
  const filtered = isLarge ? columns.findIndex(isRandomId) : -1;
  return columns.map((_, position) => ({ hasBloomFilter: position === filtered }));
}

export async function withBloomFilter(chunk: Chunk, column: Column, element: SchemaElement): Promise<Chunk> {
  return { ...chunk, bloomFilter: encodeBloomFilter(await bloomHashes(toPhysical(column, element))) };
}

/** Rows that have a value, as does the row after each. A column with many NULLs gives none. */
function sampleOf({ length, nulls }: Column): number[] {
  const rows = range(SAMPLES).map((i) => Math.floor((i * (length - 1)) / SAMPLES));
  const present = rows.filter((row) => !nulls?.[row] && !nulls?.[row + 1]);
  return 2 * present.length > SAMPLES ? present : [];
}

/** A later column of a key starts over now and then, so a few rows may be out of order. */
function isSortedKey(column: Column): boolean {
  let risesFar: (row: number) => boolean;
  if (column.layout === 'bytes' && !column.dictionary) {
    const width = (column.offsets[column.length] - column.offsets[0]) / column.length;
    if (width < KEY_BYTES.least || width > KEY_BYTES.most) return false;
    const compare = presentComparator(column, column);
    risesFar = (row) => compare(row, row + 1) < 0;
  } else if (column.type.kind === 'bigint') {
    const values = int64s(column);
    risesFar = (row) => values[row + 1] - values[row] >= WIDE_GAP;
  } else return false;
  return sampleOf(column).filter(risesFar).length >= SAMPLES - 2;
}

/** Generated ids have one length, and do not repeat. */
function isRandomId(column: Column): boolean {
  if (column.layout !== 'bytes' || column.dictionary) return false;
  const { offsets, bytes } = column;
  const rows = sampleOf(column).flatMap((row) => [row, row + 1]);
  const size = offsets[rows[0] + 1] - offsets[rows[0]];
  const hasSize = (row: number): boolean => offsets[row + 1] - offsets[row] === size;
  if (!(size >= ID_BYTES.least && size <= ID_BYTES.most && rows.every(hasSize))) return false;
  return new Set(rows.map((row) => bytes.subarray(offsets[row], offsets[row + 1]).join())).size === rows.length;
}
