import type { Bounds } from '../../../columns/bounds.ts';
import type { Column } from '../../../columns/column.ts';
import { firstWhere } from '../../../columns/compare.ts';
import { take } from '../../../columns/take.ts';
import { range } from '../../../core/collections.ts';
import { decoding, unlessInvalid } from '../../../core/errors.ts';
import { isNested } from '../../../core/types.ts';
import type { ByteRange } from '../../../storage/store.ts';
import type { Chunk, FetchRanges } from '../chunk.ts';
import { isIndex } from '../footer-columns.ts';
import { type Footer, Physical, type PlacedChunk } from '../metadata.ts';
import { toPhysical } from '../physical.ts';
import { type FileColumn, foreignType } from '../read-schema.ts';
import { boundsFrom, hasBounds } from '../statistics.ts';
import { BLOCK_BYTES, blockAdmits, blockOf, bloomHashes, decodeBloomHeader } from './bloom-filter.ts';
import {
  type ColumnIndex,
  decodeColumnIndex,
  decodeOffsetIndex,
  type PageLocation,
  pageStatistics,
} from './page-index.ts';

/** No writer's header of a Bloom filter is longer. */
const BLOOM_HEADER_BYTES = 32;
/** For more values, one request for the whole filter costs less than one for each block. */
const MAX_BLOCK_READS = 8;

/** A row group cut wherever a page of one of some columns begins. */
export interface Segments {
  /** The first row of each segment, and then the number of rows. */
  starts: number[];
  /** A column's bounds in each segment, which are those of the page or else the chunk that it lies in. */
  bounds(position: number): Bounds | undefined;
}

export type ChunkIndexes = Pick<Chunk, 'firstRows' | 'columnIndex' | 'bloomFilter'>;

interface PageIndex {
  pages: PageLocation[];
  columnIndex?: ColumnIndex;
}

/** The page indexes and Bloom filters of a file. Those that are asked for at one time are fetched together. */
export class FileIndexes {
  readonly #file: { location: string; size: number };
  readonly #footer: Footer;
  readonly #columns: readonly FileColumn[];
  readonly #fetch: FetchRanges;
  readonly #locations = new Map<PlacedChunk, Promise<PageLocation[] | undefined>>();
  #waiting: { ranges: ByteRange[]; fetched: Promise<Uint8Array[]> } | undefined;

  constructor(
    fetch: FetchRanges,
    file: { location: string; size: number },
    footer: Footer,
    columns: readonly FileColumn[],
  ) {
    this.#fetch = fetch;
    this.#file = file;
    this.#footer = footer;
    this.#columns = columns;
  }

  /** The data pages of a leaf, if the file has an offset index for it. */
  locations(rowGroup: number, leaf: number): Promise<PageLocation[] | undefined> {
    const { chunks, rowCount } = this.#footer.rowGroups[rowGroup];
    const chunk = chunks[leaf];
    const reading =
      this.#locations.get(chunk) ??
      this.#read(chunk.offsetIndexOffset, chunk.offsetIndexLength, (bytes) =>
        decodeOffsetIndex(bytes, chunk.metadata, rowCount),
      );
    this.#locations.set(chunk, reading);
    return reading;
  }

  /** Cuts a row group by those of some columns that have bounds for their pages, if any has. */
  async segments(rowGroup: number, positions: readonly number[]): Promise<Segments | undefined> {
    const group = this.#footer.rowGroups[rowGroup];
    const indexed = positions.filter((position) => {
      const column = this.#columns[position];
      return !isIndex(column) && hasBounds(column) && group.chunks[column.firstLeaf].columnIndexOffset !== undefined;
    });
    const indexes = await Promise.all(indexed.map((each) => this.#pageIndex(rowGroup, this.#columns[each].firstLeaf)));
    const firstRows = indexes.flatMap((index) => (index?.columnIndex ? index.pages.map((page) => page.firstRow) : []));
    const cuts = [...new Set(firstRows)].sort((a, b) => a - b);
    if (cuts.length < 2) return undefined;
    const bounds = (position: number): Bounds | undefined => {
      const column = this.#columns[position];
      if (isIndex(column)) return undefined;
      const index = indexes[indexed.indexOf(position)];
      const starts = index?.columnIndex ? index.pages.map((page) => page.firstRow) : [0];
      const rowCounts = starts.map((start, i) => (starts[i + 1] ?? group.rowCount) - start);
      const statistics = index?.columnIndex
        ? pageStatistics(index.columnIndex, rowCounts)
        : [group.chunks[column.firstLeaf].metadata.statistics ?? {}];
      const own = decoding(this.#file.location, () => boundsFrom(column, statistics, rowCounts));
      const pages = cuts.map((cut) => firstWhere(0, starts.length, (page) => starts[page] > cut) - 1);
      return (
        own && {
          min: take(own.min, Int32Array.from(pages)),
          max: take(own.max, Int32Array.from(pages)),
          nullCounts: pages.map((page) => own.nullCounts[page]),
          rowCounts: pages.map((page) => rowCounts[page]),
        }
      );
    };
    return { starts: [...cuts, group.rowCount], bounds };
  }

  hasBloomFilter(rowGroup: number, position: number): boolean {
    const column = this.#columns[position];
    if (!hashesAsStored(column)) return false;
    return this.#footer.rowGroups[rowGroup].chunks[column.firstLeaf].metadata.bloomFilterOffset !== undefined;
  }

  /** Hashes values of a column's type for its Bloom filters. The result is undefined if the column cannot store one. */
  async hash(position: number, values: Column): Promise<Uint32Array | undefined> {
    const physical = unlessInvalid(() => toPhysical(values, this.#columns[position].elements[0]));
    return physical && bloomHashes(physical);
  }

  /** False only if the Bloom filter of a column's chunk, which must have one, has none of the hashed values. */
  async mayHold(rowGroup: number, position: number, hashes: Uint32Array): Promise<boolean> {
    const chunk = this.#footer.rowGroups[rowGroup].chunks[this.#columns[position].firstLeaf];
    const { bloomFilterOffset: offset = 0, bloomFilterLength: length } = chunk.metadata;
    const values = range(hashes.length / 2);
    const isWhole = length !== undefined && values.length > MAX_BLOCK_READS;
    const head = await this.#read(offset, isWhole ? length : BLOOM_HEADER_BYTES, (bytes) => bytes);
    const header = head && decoding(this.#file.location, () => decodeBloomHeader(head));
    if (!head || !header) return true;
    const admitted = values.map(async (value) => {
      const start = header.start + BLOCK_BYTES * blockOf(hashes, value, header.blocks);
      const admits = (block: Uint8Array): boolean => blockAdmits(block, hashes, value);
      if (start + BLOCK_BYTES <= head.length) return admits(head.subarray(start));
      return (await this.#read(offset + start, BLOCK_BYTES, admits)) ?? true;
    });
    return (await Promise.all(admitted)).includes(true);
  }

  /** What a copy of each leaf's chunk in a row group takes into another file. */
  carried(rowGroup: number): Promise<ChunkIndexes[]> {
    return Promise.all(
      this.#columns.flatMap((column) =>
        range(column.leafCount).map((leaf) => this.#carried(rowGroup, column.firstLeaf + leaf, hasBounds(column))),
      ),
    );
  }

  async #carried(rowGroup: number, leaf: number, keepsBounds: boolean): Promise<ChunkIndexes> {
    const { bloomFilterOffset: offset, bloomFilterLength } = this.#footer.rowGroups[rowGroup].chunks[leaf].metadata;
    const readFilter = async (): Promise<Uint8Array | undefined> => {
      const header = bloomFilterLength ? undefined : await this.#read(offset, BLOOM_HEADER_BYTES, decodeBloomHeader);
      const length = header ? header.start + header.blocks * BLOCK_BYTES : bloomFilterLength;
      return this.#read(offset, length, (bytes) => bytes);
    };
    const [index, bloomFilter] = await Promise.all([this.#pageIndex(rowGroup, leaf), readFilter()]);
    const firstRows = index?.pages.map((page) => page.firstRow);
    return { firstRows, columnIndex: keepsBounds ? index?.columnIndex : undefined, bloomFilter };
  }

  async #pageIndex(rowGroup: number, leaf: number): Promise<PageIndex | undefined> {
    const { columnIndexOffset, columnIndexLength } = this.#footer.rowGroups[rowGroup].chunks[leaf];
    const isOrdered = this.#footer.columnOrders?.[leaf]?.byType !== undefined;
    const [pages, bytes] = await Promise.all([
      this.locations(rowGroup, leaf),
      isOrdered ? this.#read(columnIndexOffset, columnIndexLength, (own) => own) : undefined,
    ]);
    return (
      pages && {
        pages,
        columnIndex: bytes && decoding(this.#file.location, () => decodeColumnIndex(bytes, pages.length)),
      }
    );
  }

  /** An index that lies outside the file counts as none, since the rows can be read without it. */
  async #read<T>(start: unknown, length: unknown, decode: (bytes: Uint8Array) => T): Promise<T | undefined> {
    if (typeof start !== 'number' || typeof length !== 'number' || this.#footer.encryption) return undefined;
    if (!(start > 0 && length > 0 && start + length <= this.#file.size)) return undefined;
    this.#waiting ??= this.#gather();
    const { ranges, fetched } = this.#waiting;
    const number = ranges.push({ start, end: start + length }) - 1;
    const bytes = (await fetched)[number];
    return decoding(this.#file.location, () => decode(bytes));
  }

  /** Starts a request, which takes the ranges that are added before the calling code next waits. */
  #gather(): { ranges: ByteRange[]; fetched: Promise<Uint8Array[]> } {
    const ranges: ByteRange[] = [];
    const fetched = Promise.resolve().then(() => {
      this.#waiting = undefined;
      return this.#fetch(ranges);
    });
    return { ranges, fetched };
  }
}

/** Whether equal values of a column always have the same stored bytes, which are what a Bloom filter hashes. */
function hashesAsStored(column: FileColumn): boolean {
  const [element] = column.elements;
  const { type } = column;
  if (column.unreadable || isIndex(column) || isNested(type) || element.hybrid || foreignType(element)) return false;
  if (type.kind === 'string' || type.kind === 'binary')
    return element.type === Physical.bytes || element.type === Physical.fixed;
  const isInteger = element.type === Physical.int32 || element.type === Physical.int64;
  return isInteger && ['tinyint', 'smallint', 'int', 'bigint', 'date'].includes(type.kind);
}
