import { RunningBounds } from '../../../columns/bounds.ts';
import type { Column } from '../../../columns/column.ts';
import { slice } from '../../../columns/slice.ts';
import { isFloating, isNested, isUuid } from '../../../core/types.ts';
import { type Chunk, chunkStart } from '../chunk.ts';
import { decodePageHeader } from '../flat/page-header.ts';
import type { ChunkMetadata, SchemaElement, Statistics } from '../metadata.ts';
import { writeStatistics } from '../statistics.ts';
import { decodeStruct, encodeStruct, type StructLayout } from '../thrift.ts';

/**
 * Parquet's page index has two parts for each chunk. The offset index says where each data page lies and which row it
 * begins with, and the column index gives the bounds of each.
 */

export interface PageLocation {
  offset: number;
  /** The stored size, with the header. */
  size: number;
  firstRow: number;
}

/** Each list has an item for each data page. A page of only NULLs has empty bounds. */
export interface ColumnIndex {
  nullPages: boolean[];
  mins: Uint8Array[];
  maxes: Uint8Array[];
  order: number;
  nullCounts?: number[];
}

const OFFSET_INDEX: StructLayout = { pages: [1, { offset: [1, 'long'], size: 2, firstRow: [3, 'long'] }] };
const COLUMN_INDEX: StructLayout = { nullPages: 1, mins: 2, maxes: 3, order: 4, nullCounts: [5, 'long'] };
/** This claims nothing about how the bounds of successive pages compare. */
const UNORDERED = 0;
/** A chunk with longer bounds has no column index. */
const MAX_BOUND_BYTES = 256;
const NO_BOUND = new Uint8Array();

export function encodeOffsetIndex(pages: readonly PageLocation[]): Uint8Array {
  return encodeStruct({ pages }, OFFSET_INDEX);
}

export function encodeColumnIndex(index: ColumnIndex): Uint8Array {
  return encodeStruct(index, COLUMN_INDEX);
}

/** Gives an offset index only if its pages lie in order within their chunk, and divide the rows among them. */
export function decodeOffsetIndex(
  bytes: Uint8Array,
  chunk: ChunkMetadata,
  rowCount: number,
): PageLocation[] | undefined {
  const [{ pages }] = decodeStruct<{ pages?: PageLocation[] }>(bytes, 0, OFFSET_INDEX);
  if (!Array.isArray(pages) || pages[0]?.firstRow !== 0 || !(pages[0].offset >= chunkStart(chunk))) return undefined;
  const last = { offset: chunkStart(chunk) + chunk.compressedSize, firstRow: rowCount };
  const fits = pages.every(({ offset, size, firstRow }, i) => {
    const next = pages[i + 1] ?? last;
    return size > 0 && offset + size <= next.offset && firstRow < next.firstRow;
  });
  return fits ? pages : undefined;
}

export function decodeColumnIndex(bytes: Uint8Array, pageCount: number): ColumnIndex | undefined {
  const [index] = decodeStruct<ColumnIndex>(bytes, 0, COLUMN_INDEX);
  const lists = [index.nullPages, index.mins, index.maxes, index.nullCounts ?? index.mins];
  return lists.every((list) => Array.isArray(list) && list.length === pageCount) ? index : undefined;
}

/** The statistics of each page of a scalar column, which has `rowCounts` rows. */
export function pageStatistics({ nullPages, mins, maxes, nullCounts }: ColumnIndex, rowCounts: number[]): Statistics[] {
  return rowCounts.map((rows, page) => {
    const stated = nullCounts?.[page];
    // Some versions of parquet-java call a page without statistics a page of NULLs, with a count of -1.
    if (nullPages[page]) return stated === rows ? { nullCount: rows } : {};
    const isSound = stated !== undefined && stated >= 0 && stated < rows;
    return { min: mins[page], max: maxes[page], nullCount: isSound ? stated : undefined };
  });
}

/**
 * Finds the data pages of a chunk by their headers, with offsets that count from its start. The result is undefined
 * where the rows of its pages are not known, as in a copied chunk of lists.
 */
export function locatePages({ bytes, metadata, firstRows }: Chunk, rowCount: number): PageLocation[] | undefined {
  const pages: PageLocation[] = [];
  for (let offset = 0, entries = 0; entries < metadata.valueCount; ) {
    const [header, start] = decodePageHeader(bytes, offset);
    const count = (header.data ?? header.dataV2)?.valueCount ?? 0;
    const end = start + header.compressedSize;
    if (!(end >= start && end <= bytes.length && (count > 0 || (header.dictionary && offset === 0)))) return undefined;
    if (count > 0) pages.push({ offset, size: end - offset, firstRow: entries });
    entries += count;
    offset = end;
  }
  if (pages.length === 0) return undefined;
  if (metadata.valueCount === rowCount || pages.length === 1) return pages;
  return firstRows?.length === pages.length ? pages.map((page, i) => ({ ...page, firstRow: firstRows[i] })) : undefined;
}

/**
 * Gives a column's chunk its column index, and finds the column's bounds on the way. A chunk of one page needs none.
 * Readers disagree on NaN and on the order of UUIDs, so floats and UUIDs get none either. `distinct` may give fewer
 * values with the same extremes.
 */
export function withColumnIndex(
  chunk: Chunk,
  column: Column,
  distinct: Column | undefined,
  element?: SchemaElement,
): { chunk: Chunk; bounds: RunningBounds } {
  const { type, length } = column;
  const pages = isNested(type) || isFloating(type) || isUuid(type) ? undefined : locatePages(chunk, length);
  if (!pages || pages.length === 1) return { chunk, bounds: new RunningBounds().add(column, distinct) };
  const bounds = new RunningBounds();
  const index: Required<ColumnIndex> = { nullPages: [], mins: [], maxes: [], order: UNORDERED, nullCounts: [] };
  let isBounded = true;
  for (const [i, { firstRow }] of pages.entries()) {
    const page = slice(column, firstRow, pages[i + 1]?.firstRow ?? length);
    const own = new RunningBounds().add(page);
    const { min, max } = writeStatistics(page, own, element);
    const isNull = own.nullCount === page.length;
    bounds.merge(own);
    isBounded &&= isNull || Math.max(min?.length ?? Infinity, max?.length ?? Infinity) <= MAX_BOUND_BYTES;
    index.nullPages.push(isNull);
    index.mins.push(min ?? NO_BOUND);
    index.maxes.push(max ?? NO_BOUND);
    index.nullCounts.push(own.nullCount);
  }
  return { chunk: isBounded ? { ...chunk, columnIndex: index } : chunk, bounds };
}
