import { crc32 } from 'node:zlib';
import { concatArrays, fillWith } from '../../../columns/concat.ts';
import { Scratch } from '../../../columns/scratch.ts';
import { sum } from '../../../core/collections.ts';
import type { Chunk } from '../chunk.ts';
import { type ChunkMetadata, Codec, Encoding } from '../metadata.ts';
import { compress } from './compression.ts';
import { encodePageHeader, type PageHeader, PageType } from './page-header.ts';

/** Holds a whole page before it is compressed. */
const pageScratch = new Scratch();

/** Compresses encoded pages, and puts them together as a chunk. */
export class ChunkBuilder {
  readonly #parts: Uint8Array[] = [];
  readonly #metadata: ChunkMetadata;

  /** `valueBytes` adds up the lengths of the values, where they are bytes of any length. */
  constructor(type: number, valueCount: number, codec: number, valueBytes?: number) {
    const sizes = { uncompressedSize: 0, compressedSize: 0, dataPageOffset: 0 };
    this.#metadata = { type, encodings: [Encoding.rle], path: [], codec, valueCount, ...sizes };
    if (valueBytes !== undefined) this.#metadata.sizeStatistics = { valueBytes };
  }

  addDictionary(valueCount: number, body: Uint8Array): void {
    this.#add(
      { type: PageType.dictionary, dictionary: { valueCount, encoding: Encoding.plain } },
      Encoding.plain,
      body,
    );
    this.#metadata.dictionaryPageOffset = 0;
    this.#metadata.dataPageOffset = this.#metadata.compressedSize;
  }

  addData(valueCount: number, encoding: number, parts: readonly Uint8Array[]): void {
    const data = { valueCount, encoding, definitionEncoding: Encoding.rle, repetitionEncoding: Encoding.rle };
    const size = sum(parts, (part) => part.length);
    this.#add(
      { type: PageType.data, data },
      encoding,
      parts.length === 1 ? parts[0] : fillWith(pageScratch.bytes(size), parts),
    );
  }

  finish(): Chunk {
    return { metadata: this.#metadata, bytes: concatArrays(Uint8Array, this.#parts) };
  }

  #add(kind: Pick<PageHeader, 'type' | 'data' | 'dictionary'>, encoding: number, body: Uint8Array): void {
    const { codec } = this.#metadata;
    const packed = codec === Codec.none ? new Uint8Array(body) : compress(body, codec);
    const sizes = { uncompressedSize: body.length, compressedSize: packed.length };
    const header = encodePageHeader({ ...kind, ...sizes, crc: crc32(packed) | 0 });
    this.#parts.push(header, packed);
    this.#metadata.uncompressedSize += header.length + body.length;
    this.#metadata.compressedSize += header.length + packed.length;
    if (!this.#metadata.encodings.includes(encoding)) this.#metadata.encodings.push(encoding);
  }
}
