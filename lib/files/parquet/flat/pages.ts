import { crc32 } from 'node:zlib';
import { asBuffer } from '../../../columns/column.ts';
import { unsupported } from '../../../core/errors.ts';
import { MiB } from '../../../core/units.ts';
import type { Chunk } from '../chunk.ts';
import { Codec, Encoding } from '../metadata.ts';
import { decompress } from './compression.ts';
import type { Depth } from './nesting.ts';
import { decodePageHeader, type PageHeader } from './page-header.ts';

/** A page that claims more than this must be borne out by the footer, before memory is set aside for it. */
const PLAUSIBLE_PAGE_BYTES = 16 * MiB;
const NO_LEVELS = new Uint8Array();

export interface Page {
  isDictionary: boolean;
  /** This counts entries, of which NULLs and empty lists have no value. */
  count: number;
  encoding: number;
  repetitions: Uint8Array;
  definitions: Uint8Array;
  values: Uint8Array;
}

/** Gives a chunk's pages, checked and decompressed. The data pages have exactly `entries` entries between them. */
export function* pagesOf(chunk: Chunk, depth: Depth, entries: number): Generator<Page> {
  for (let offset = 0, seen = 0; seen < entries; ) {
    const { header, body, end } = storedPage(chunk, offset);
    offset = end;
    const page = openPage(header, body, chunk.metadata.codec, depth);
    if (!page.isDictionary) seen += page.count;
    if (!(page.count >= 0 && seen <= entries)) throw new Error('its pages have more values than the footer says');
    if (page.count > 0) yield page;
  }
}

/** Gives the page that a chunk with a dictionary begins with. */
export function firstPage(chunk: Chunk): Page {
  const { header, body } = storedPage(chunk, 0);
  if (!header.dictionary) throw new Error('its dictionary is not where the footer says');
  return openPage(header, body, chunk.metadata.codec, { definition: 0, repetition: 0 });
}

/** Opens the page that some of a chunk's bytes begin with. */
export function pageAt(chunk: Chunk, depth: Depth): Page {
  const { header, body } = storedPage(chunk, 0);
  return openPage(header, body, chunk.metadata.codec, depth);
}

/** Verifies the sizes and checksums of a chunk's pages, for a decoder that does not. */
export function checkPages(chunk: Chunk): void {
  for (let offset = 0, seen = 0; seen < chunk.metadata.valueCount; ) {
    const { header, end } = storedPage(chunk, offset);
    offset = end;
    seen += (header.data ?? header.dataV2)?.valueCount ?? 0;
  }
}

function storedPage({ bytes, metadata }: Chunk, offset: number): { header: PageHeader; body: Uint8Array; end: number } {
  const [header, start] = decodePageHeader(bytes, offset);
  const end = start + header.compressedSize;
  const most = Math.max(metadata.uncompressedSize, PLAUSIBLE_PAGE_BYTES);
  if (!(end >= start && end <= bytes.length && header.uncompressedSize <= most)) {
    throw new Error('a page is longer than its column');
  }
  const body = bytes.subarray(start, end);
  if (header.crc !== undefined && (crc32(body) | 0) !== header.crc) throw new Error('a page fails its checksum');
  return { header, body, end };
}

function openPage(header: PageHeader, body: Uint8Array, codec: number, depth: Depth): Page {
  if (header.dataV2) {
    const { valueCount: count, encoding, repetitionSize, definitionSize, compressed = true } = header.dataV2;
    const start = repetitionSize + definitionSize;
    if (!(repetitionSize >= 0 && definitionSize >= 0)) throw new Error('a page has levels of an impossible size');
    const values = decompress(compressed ? codec : Codec.none, body.subarray(start), header.uncompressedSize - start);
    const repetitions = body.subarray(0, repetitionSize);
    const definitions = body.subarray(repetitionSize, start);
    return { isDictionary: false, count, encoding, repetitions, definitions, values };
  }
  const { data, dictionary } = header;
  const kind = data ?? dictionary;
  if (!kind) throw new Error(`a page has the unknown type ${header.type}`);
  let values = decompress(codec, body, header.uncompressedSize);
  const takeLevels = (greatest: number, encoding: number | undefined): Uint8Array => {
    if (!data || greatest === 0) return NO_LEVELS;
    if (encoding === Encoding.bitPacked) throw unsupported('its levels are in the obsolete BIT_PACKED encoding');
    const end = 4 + asBuffer(values).readUInt32LE(0);
    const levels = values.subarray(4, end);
    values = values.subarray(end);
    return levels;
  };
  const repetitions = takeLevels(depth.repetition, data?.repetitionEncoding);
  const definitions = takeLevels(depth.definition, data?.definitionEncoding);
  return { isDictionary: !data, count: kind.valueCount, encoding: kind.encoding, repetitions, definitions, values };
}
