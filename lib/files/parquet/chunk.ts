import type { ByteRange } from '../../storage/store.ts';
import type { ColumnIndex } from './indexes/page-index.ts';
import type { ChunkMetadata, RowGroup, SchemaElement, Statistics } from './metadata.ts';
import { leafPaths } from './write-schema.ts';

/** One leaf column of one row group. The metadata's offsets count from the start of `bytes`. */
export interface Chunk {
  metadata: ChunkMetadata;
  bytes: Uint8Array;
  /** The row that each data page begins with, which the pages' headers do not tell for a list. */
  firstRows?: readonly number[];
  columnIndex?: ColumnIndex;
  /** The filter with its header, as it is stored. */
  bloomFilter?: Uint8Array;
}

/** Reads ranges of one file. */
export type FetchRanges = (ranges: readonly ByteRange[]) => Promise<Uint8Array[]>;

/** Finds where a chunk begins. Some writers give 0 for the offset of a page that the chunk does not have. */
export function chunkStart({ dataPageOffset, dictionaryPageOffset }: ChunkMetadata): number {
  return Math.min(dictionaryPageOffset || Infinity, dataPageOffset || (dictionaryPageOffset ? Infinity : 0));
}

/** Makes the offsets of a chunk that was read from a file count from its own start. */
export function detachChunk(metadata: ChunkMetadata, bytes: Uint8Array): Chunk {
  const dataPageOffset = Math.max(metadata.dataPageOffset - chunkStart(metadata), 0);
  const pages = { dataPageOffset, dictionaryPageOffset: dataPageOffset > 0 ? 0 : undefined };
  return { bytes, metadata: { ...metadata, ...pages, bloomFilterOffset: undefined, bloomFilterLength: undefined } };
}

/** Describes the row group whose chunks lie end to end in a file, from `start` on. */
export function placeChunks(chunks: readonly Pick<Chunk, 'metadata'>[], rowCount: number, start: number): RowGroup {
  const group: RowGroup = { chunks: [], byteSize: 0, rowCount };
  let fileOffset = start;
  for (const { metadata } of chunks) {
    const dataPageOffset = fileOffset + metadata.dataPageOffset;
    const dictionaryPageOffset = metadata.dictionaryPageOffset === undefined ? undefined : fileOffset;
    group.chunks.push({ fileOffset, metadata: { ...metadata, dataPageOffset, dictionaryPageOffset } });
    group.byteSize += metadata.uncompressedSize;
    fileOffset += metadata.compressedSize;
  }
  return group;
}

/** Gives the chunks of one column their paths in the schema, and a flat one its statistics. */
export function nameChunks(
  chunks: readonly Chunk[],
  elements: readonly SchemaElement[],
  statistics?: Statistics,
): Chunk[] {
  const paths = leafPaths(elements);
  return chunks.map((chunk, leaf) => ({
    ...chunk,
    metadata: { ...chunk.metadata, path: paths[leaf], statistics: statistics ?? chunk.metadata.statistics },
  }));
}
