import { asBuffer } from '../../../columns/column.ts';
import { concatArrays } from '../../../columns/concat.ts';
import { decoding, type ErrorPlace } from '../../../core/errors.ts';
import { KiB, MiB } from '../../../core/units.ts';
import { chunkStart, type FetchRanges } from '../chunk.ts';
import type { Depth } from '../flat/nesting.ts';
import { decodePageHeader, type PageHeader } from '../flat/page-header.ts';
import { type Page, pageAt } from '../flat/pages.ts';
import type { ChunkMetadata } from '../metadata.ts';

/** A header is longer only where its statistics hold long values. */
const HEADER_GUESS = KiB;
const BODY_REQUEST_BYTES = 2 * MiB;
/** The page after a header may turn out to be a long one, which is streamed from its start. */
const HEADER_AHEAD = MiB;
const MAX_HEADER_BYTES = 16 * MiB;

export interface LocatedHeader extends PageHeader {
  /** The page lies from `start` up to `end` of the file, with its header. */
  start: number;
  end: number;
}

/** Fetches the pages of a chunk one after the other, and holds only the bytes that it has read ahead. */
export class StoredPages {
  readonly codec: number;
  readonly start: number;
  readonly end: number;
  /** A request fetches this many bytes more than it must. */
  ahead = 0;
  readonly #fetch: FetchRanges;
  readonly #metadata: ChunkMetadata;
  readonly #place: ErrorPlace;
  #held: Uint8Array = new Uint8Array();
  #heldStart = 0;

  constructor(fetch: FetchRanges, metadata: ChunkMetadata, place: ErrorPlace) {
    this.#fetch = fetch;
    this.#metadata = metadata;
    this.#place = place;
    this.codec = metadata.codec;
    this.start = chunkStart(metadata);
    this.end = this.start + metadata.compressedSize;
  }

  async header(start: number): Promise<LocatedHeader> {
    for (let length = HEADER_GUESS; ; length *= 16) {
      const bytes = await this.#bytes(start, Math.min(start + length, this.end), Math.min(this.ahead, HEADER_AHEAD));
      try {
        return decoding(this.#place, () => {
          const [header, size] = decodePageHeader(bytes, 0);
          const end = start + size + header.compressedSize;
          if (!(end >= start + size && end <= this.end)) throw new Error('a page is longer than its column');
          return { ...header, start, end };
        });
      } catch (error) {
        if (start + length >= this.end || bytes.length > MAX_HEADER_BYTES) throw error;
      }
    }
  }

  /** Gives a page checked and decompressed. */
  async page({ start, end }: LocatedHeader, depth: Depth): Promise<Page> {
    const bytes = await this.#bytes(start, end, this.ahead);
    // What was read ahead must not keep a long page in memory.
    if (2 * bytes.length > this.#held.length) this.#hold(end, this.#held.slice(end - this.#heldStart));
    return decoding(this.#place, () => pageAt({ metadata: this.#metadata, bytes }, depth));
  }

  /** Streams a page's body as it is stored. */
  async *body({ end, compressedSize }: LocatedHeader): AsyncGenerator<Buffer> {
    for (let start = end - compressedSize; start < end; start += BODY_REQUEST_BYTES) {
      const [bytes] = await this.#fetch([{ start, end: Math.min(start + BODY_REQUEST_BYTES, end) }]);
      yield asBuffer(bytes);
    }
  }

  async #bytes(start: number, end: number, ahead: number): Promise<Uint8Array> {
    const kept = start < this.#heldStart ? new Uint8Array() : this.#held.subarray(start - this.#heldStart);
    if (kept.length >= end - start) return kept.subarray(0, end - start);
    // Fetching the beginning of a long page again is cheaper than copying the rest.
    const reused = 8 * kept.length < end - start ? 0 : kept.length;
    const [more] = await this.#fetch([{ start: start + reused, end: Math.min(end + ahead, this.end) }]);
    this.#hold(start, reused > 0 ? concatArrays(Uint8Array, [kept, more]) : more);
    return this.#held.subarray(0, end - start);
  }

  #hold(start: number, bytes: Uint8Array): void {
    this.#held = bytes;
    this.#heldStart = start;
  }
}
