import { firstWhere } from '../../../columns/compare.ts';
import { concatArrays } from '../../../columns/concat.ts';
import { countedFrom } from '../../../columns/positions.ts';
import { sum } from '../../../core/collections.ts';
import { MiB } from '../../../core/units.ts';
import type { ByteRange } from '../../../storage/store.ts';
import { type Chunk, chunkStart, detachChunk, type FetchRanges } from '../chunk.ts';
import { loadZstd } from '../flat/compression.ts';
import type { PageLocation } from '../indexes/page-index.ts';
import { type ChunkMetadata, Codec } from '../metadata.ts';

/** Rows within this many of each other most likely share a page. */
const BLOCK_BITS = 10;
/** Larger pages are left to a cursor, which keeps each for the rows that are asked for next. */
const MAX_BYTES = 8 * MiB;

/** The dictionary and some data pages of a scalar column's chunk, which together are a chunk of fewer rows. */
export interface SomePages {
  chunk: Chunk;
  rowCount: number;
  /** The wanted rows, among the rows of these pages. */
  rows: Int32Array;
}

/** Whether some ascending rows of a row group may leave most of its pages out. */
export function areSparse(rows: Int32Array, rowCount: number): boolean {
  let blocks = 0;
  for (let i = 0; i < rows.length; i++) if (i === 0 || rows[i] >> BLOCK_BITS !== rows[i - 1] >> BLOCK_BITS) blocks++;
  return 2 * (blocks << BLOCK_BITS) <= rowCount;
}

/**
 * Fetches the pages that hold some ascending rows, unless that is all of their chunk's. The last page ends at
 * `totalRows`, against which the pages were checked. The chunk's own count of values is unchecked.
 */
export async function readSomePages(
  fetch: FetchRanges,
  metadata: ChunkMetadata,
  totalRows: number,
  pages: readonly PageLocation[],
  rows: Int32Array,
): Promise<SomePages | undefined> {
  const ranges: ByteRange[] = [{ start: chunkStart(metadata), end: pages[0].offset }];
  const renumbered: Int32Array[] = [];
  let rowCount = 0;
  let done = 0;
  for (const [i, { offset, size, firstRow }] of pages.entries()) {
    const endRow = pages[i + 1]?.firstRow ?? totalRows;
    const end = firstWhere(done, rows.length, (each) => rows[each] >= endRow);
    if (end === done) continue;
    const last = ranges[ranges.length - 1];
    if (last.end === offset) last.end += size;
    else ranges.push({ start: offset, end: offset + size });
    renumbered.push(countedFrom(firstRow - rowCount, rows.subarray(done, end)));
    rowCount += endRow - firstRow;
    done = end;
  }
  if (rowCount === totalRows || sum(ranges, ({ start, end }) => end - start) > MAX_BYTES) return undefined;
  const [parts] = await Promise.all([
    fetch(ranges.filter(({ start, end }) => start < end)),
    metadata.codec === Codec.zstd && loadZstd(),
  ]);
  const chunk = detachChunk(metadata, concatArrays(Uint8Array, parts));
  return { chunk, rowCount, rows: concatArrays(Int32Array, renumbered) };
}
