import { type BytesColumn, strideOf } from '../../../columns/column.ts';
import { sum } from '../../../core/collections.ts';
import { decoding, type ErrorPlace } from '../../../core/errors.ts';
import { BYTES, type DataType, isNested } from '../../../core/types.ts';
import { KiB, MiB } from '../../../core/units.ts';
import { chunkStart, type FetchRanges } from '../chunk.ts';
import { loadZstd } from '../flat/compression.ts';
import { canDecodeFlat } from '../flat/decode.ts';
import { decodeLevels } from '../flat/hybrid.ts';
import { countOf, type Depth, leavesOf } from '../flat/nesting.ts';
import { ValueDecoder } from '../flat/values.ts';
import { type ChunkMetadata, Codec, Encoding, Physical, type RowGroup } from '../metadata.ts';
import type { FileColumn } from '../read-schema.ts';
import { StoredPages } from './stored-pages.ts';

/** A dictionary is looked at only if its chunk might unfold to more than this. */
const HARMLESS_BYTES = 8 * MiB;
/** A value of a nested column also has two levels while it is decoded. */
const LEVEL_BYTES = 8;
const UUID_LENGTH = 36;

/**
 * `bound` looks at every dictionary that could make a chunk large, as a reader must to keep within its memory. `likely`
 * takes a dictionary's entries to be about equally frequent, which spares a plan most requests.
 */
export type Caution = 'bound' | 'likely';

/**
 * Estimates the memory that a column takes in each of some row groups. A footer tells that, except for text that is
 * stored in a dictionary by a writer that leaves out size statistics. Then the chunk that may be largest is measured.
 */
export async function decodedSizes(
  fetch: FetchRanges,
  file: string,
  column: FileColumn,
  rowGroups: readonly RowGroup[],
  caution: Caution,
): Promise<number[]> {
  const leaves = leavesOf(column.type).slice(0, column.leafCount);
  const sizes = await Promise.all(
    leaves.map(async ({ type, depth }, leaf) => {
      const chunks = rowGroups.map((group) => group.chunks[column.firstLeaf + leaf].metadata);
      const risk = (chunk: ChunkMetadata): number => (column.unreadable ? 0 : mostUnfolded(chunk, type, caution));
      const worst = chunks.reduce((a, b) => (risk(b) > risk(a) ? b : a), chunks[0]);
      const isRisky = worst !== undefined && risk(worst) > HARMLESS_BYTES;
      const width = isRisky ? await measureWidth(fetch, worst, depth, { file, column: column.name }) : 0;
      const levels = isNested(column.type) ? LEVEL_BYTES : 0;
      return chunks.map(
        (chunk) =>
          chunk.valueCount * levels + statedSize(chunk, type) + Math.min(chunk.valueCount * width, risk(chunk)),
      );
    }),
  );
  return rowGroups.map((_, group) => Math.ceil(sum(sizes, (own) => own[group])));
}

const isBytes = ({ kind }: DataType): boolean => kind === 'string' || kind === 'binary';

/** The size of a chunk's values, without the repeats of its dictionary's entries if the footer does not count those. */
function statedSize(chunk: ChunkMetadata, type: DataType): number {
  const { valueCount, uncompressedSize, sizeStatistics, statistics, encodings } = chunk;
  if (!isBytes(type)) return valueCount * 4 * strideOf(type);
  if (sizeStatistics?.valueBytes !== undefined) return valueCount * 4 + sizeStatistics.valueBytes;
  // Values that have one size, or that store a shared prefix once, are about as long as their bounds.
  const isLikeBounds = chunk.type !== Physical.bytes || encodings.includes(Encoding.deltaBytes);
  const width = isLikeBounds ? Math.max(statistics?.min?.length ?? 0, statistics?.max?.length ?? 0, UUID_LENGTH) : 0;
  return valueCount * 4 + Math.max(uncompressedSize, valueCount * width);
}

/** The most that the repeats of a dictionary's entries can add to the size that the footer states. */
function mostUnfolded(chunk: ChunkMetadata, type: DataType, caution: Caution): number {
  const { valueCount, uncompressedSize, compressedSize, dataPageOffset, encodings } = chunk;
  const hasDictionary = encodings.includes(Encoding.rleDictionary) || encodings.includes(Encoding.plainDictionary);
  const isUnstated = isBytes(type) && chunk.type === Physical.bytes && chunk.sizeStatistics?.valueBytes === undefined;
  if (!isUnstated || !hasDictionary || valueCount === 0 || !canDecodeFlat(chunk)) return 0;
  // Some writers give the dictionary's offset as that of the data.
  const storedIndexes = dataPageOffset > chunkStart(chunk) ? chunkStart(chunk) + compressedSize - dataPageOffset : 0;
  const dictionary = Math.max(uncompressedSize - storedIndexes, 0) + KiB / 16;
  // An index of n bits tells 2^n entries apart. Two bits are put down to levels and headers, and many more to plain pages.
  const bits = (8 * storedIndexes) / valueCount;
  const entries = chunk.statistics?.distinctCount ?? (bits < 24 ? 2 ** (bits - 2) : 1);
  return (valueCount * dictionary) / (caution === 'likely' ? Math.max(entries, 1) : 1);
}

/** Finds the bytes that a chunk's dictionary adds for each entry. It reads the indexes only if lengths vary much. */
async function measureWidth(
  fetch: FetchRanges,
  chunk: ChunkMetadata,
  depth: Depth,
  place: ErrorPlace,
): Promise<number> {
  if (chunk.codec === Codec.zstd) await loadZstd();
  const pages = new StoredPages(fetch, chunk, place);
  pages.ahead = Math.max(chunk.dataPageOffset - pages.start, 0);
  let header = await pages.header(pages.start);
  if (!header.dictionary) return 0;
  const decoder = new ValueDecoder({ name: '', type: Physical.bytes }, BYTES);
  const first = await pages.page(header, depth);
  decoding(place, () => decoder.setDictionary(first));
  const { offsets, length } = decoder.dictionary as BytesColumn;
  const lengths = offsets.subarray(1).map((end, entry) => end - offsets[entry]);
  const mean = (offsets[length] - offsets[0]) / (length || 1);
  const longest = lengths.reduce((a, b) => Math.max(a, b), 0);
  const mayBeLarge = longest * chunk.valueCount > HARMLESS_BYTES;
  // Where plain pages follow, the stated size has their values already.
  const isMostlyPlain = chunk.uncompressedSize >= mean * chunk.valueCount;
  if (!mayBeLarge || longest <= 2 * mean) return isMostlyPlain ? 0 : mean;

  let bytes = 0;
  pages.ahead = MiB;
  while (header.end < pages.end) {
    header = await pages.header(header.end);
    const { encoding } = header.data ?? header.dataV2 ?? {};
    // No writer goes back to its dictionary.
    if (encoding !== Encoding.rleDictionary && encoding !== Encoding.plainDictionary) break;
    const page = await pages.page(header, depth);
    bytes += decoding(place, () => {
      const present = countOf(decodeLevels(page.definitions, depth.definition, page.count), depth.definition);
      return present > 0 ? sumAt(lengths, decoder.indexes(page, present) as Int32Array) : 0;
    });
  }
  return bytes / chunk.valueCount;
}

function sumAt(numbers: Int32Array, indexes: Int32Array): number {
  let total = 0;
  for (let i = 0; i < indexes.length; i++) total += numbers[indexes[i]];
  return total;
}
