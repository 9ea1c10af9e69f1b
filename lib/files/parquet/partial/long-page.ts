import { pipeline, Readable, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { asBuffer, viewOf } from '../../../columns/column.ts';
import { MiB } from '../../../core/units.ts';
import { ChunkReader, type Chunks } from '../../text/bytes/chunks.ts';
import { countOf, type Depth } from '../flat/nesting.ts';
import type { PageHeader } from '../flat/page-header.ts';
import { Codec, Encoding, Physical, type SchemaElement } from '../metadata.ts';
import { type PageEntries, pageEntries, plainSize } from './open-page.ts';
import { streamSnappy } from './unsnappy.ts';

/** DuckDB lets a page grow to 100 MB. Such a page is decompressed as a stream, and handed on as many short ones. */

const LONG_PAGE_BYTES = 4 * MiB;
const PART_BYTES = MiB;
const STREAMED_CODECS: readonly number[] = [Codec.none, Codec.snappy, Codec.gzip, Codec.zstd];

/** A page with a checksum is not streamed, since its first rows would be given before it is known to be sound. */
export function isLongPage(
  { data, crc, uncompressedSize }: PageHeader,
  codec: number,
  element: SchemaElement,
): boolean {
  const isPlain = data?.encoding === Encoding.plain && element.type !== Physical.boolean;
  const hasUsualLevels = data?.definitionEncoding === Encoding.rle && data.repetitionEncoding === Encoding.rle;
  const isStreamable = isPlain && hasUsualLevels && crc === undefined && STREAMED_CODECS.includes(codec);
  return isStreamable && uncompressedSize > LONG_PAGE_BYTES;
}

/** Gives the entries of a long page in parts, none of them empty. `stored` streams the page's body. */
export async function* partsOfLongPage(
  stored: () => Chunks,
  { data, uncompressedSize }: PageHeader,
  codec: number,
  depth: Depth,
  element: SchemaElement,
): AsyncGenerator<PageEntries> {
  const reader = new ChunkReader(decompressed(stored, codec, uncompressedSize));
  let left = uncompressedSize;
  const take = (size: number): Promise<Buffer> => {
    if (size > left) throw new Error('a page ends too soon');
    left -= size;
    return reader.take(size);
  };
  const levels = async (greatest: number): Promise<Uint8Array> =>
    take(greatest > 0 ? (await take(4)).readUInt32LE() : 0);
  const repetitions = await levels(depth.repetition);
  const definitions = await levels(depth.definition);
  const count = data?.valueCount ?? 0;
  let values: Uint8Array = new Uint8Array();
  const all = pageEntries(
    { isDictionary: false, count, encoding: Encoding.plain, repetitions, definitions, values },
    depth,
  );

  for (let start = 0; start < count; ) {
    // A value that is longer than a part doubles what is held until it is whole.
    values = Buffer.concat([values, await take(Math.min(Math.max(PART_BYTES, values.length), left))]);
    const whole = wholeValues(values, plainSize(element));
    const end = all.definitions
      ? endOfValues(all.definitions, depth.definition, start, whole.count)
      : Math.min(start + whole.count, count);
    if (end === start && left === 0) throw new Error('a page ends too soon');
    if (end === start) continue;
    const own = all.definitions?.subarray(start, end);
    yield {
      count: end - start,
      present: own ? countOf(own, depth.definition) : end - start,
      encoding: Encoding.plain,
      definitions: own,
      repetitions: all.repetitions?.subarray(start, end),
      values: values.subarray(0, whole.size),
    };
    values = values.subarray(whole.size);
    start = end;
  }
}

async function* decompressed(stored: () => Chunks, codec: number, size: number): Chunks {
  const options = { chunkSize: PART_BYTES / 4 };
  const through = (transform: Transform): Transform =>
    pipeline(Readable.from(stored(), { highWaterMark: 1 }), transform, () => undefined);
  const { createZstdDecompress } = zlib as { createZstdDecompress?: (options: object) => Transform };
  if (codec === Codec.none) yield* stored();
  else if (codec === Codec.snappy) for await (const bytes of streamSnappy(stored, size)) yield asBuffer(bytes);
  else if (codec === Codec.gzip) yield* through(zlib.createGunzip(options));
  else if (createZstdDecompress) yield* through(createZstdDecompress(options));
  else yield* (await import('../../text/bytes/zstd.ts')).unzstd(stored(), 'a page');
}

/** Counts and measures the plain values that some bytes hold in full. Values without a `size` begin with their own. */
function wholeValues(bytes: Uint8Array, size: number | undefined): { count: number; size: number } {
  if (size !== undefined) return { count: Math.floor(bytes.length / size), size: bytes.length - (bytes.length % size) };
  const view = viewOf(bytes);
  let count = 0;
  let end = 0;
  for (; end + 4 <= bytes.length && end + 4 + view.getUint32(end, true) <= bytes.length; count++) {
    end += 4 + view.getUint32(end, true);
  }
  return { count, size: end };
}

/** Finds the first entry from `start` on that needs a value beyond the next `count`. */
function endOfValues(definitions: Int32Array, defined: number, start: number, count: number): number {
  let end = start;
  for (let left = count; end < definitions.length; end++) if (definitions[end] === defined && left-- === 0) break;
  return end;
}
