import { MiB } from '../../core/units.ts';
import type { Upload } from '../../storage/store.ts';
import { writeParts } from '../../storage/write-parts.ts';
import { type Chunk, placeChunks } from './chunk.ts';
import {
  type ColumnIndex,
  encodeColumnIndex,
  encodeOffsetIndex,
  locatePages,
  type PageLocation,
} from './indexes/page-index.ts';
import { encodeFooter, MAGIC, type PlacedChunk, type Property, type RowGroup, type SchemaElement } from './metadata.ts';
import { withRoot } from './write-schema.ts';

const SEND_BYTES = 4 * MiB;

interface PageIndex {
  chunk: PlacedChunk;
  pages: PageLocation[] | undefined;
  columnIndex: ColumnIndex | undefined;
}

/** Puts a file together from chunks, whether new or copied from another file. It holds few of them at a time. */
export class ChunkWriter {
  size: number = MAGIC.length;
  rowCount = 0;
  readonly #upload: Upload;
  readonly #schema: readonly SchemaElement[][];
  readonly #rowGroups: RowGroup[] = [];
  readonly #pageIndexes: PageIndex[] = [];
  readonly #unsent: Uint8Array[] = [MAGIC];
  #sent = 0;

  /** `schema` has each column's elements. */
  constructor(upload: Upload, schema: readonly SchemaElement[][]) {
    this.#upload = upload;
    this.#schema = schema;
  }

  /** Asks for the chunks of one column after the other. */
  async writeRowGroup(rowCount: number, chunksOf: (column: number) => Promise<Chunk[]>): Promise<void> {
    const start = this.size;
    const written: (Omit<Chunk, 'bytes'> & Pick<PageIndex, 'pages'>)[] = [];
    for (const column of this.#schema.keys()) {
      for (const chunk of await chunksOf(column)) {
        const { bytes, ...described } = chunk;
        const pages = locatePages(chunk, rowCount)?.map((page) => ({ ...page, offset: this.size + page.offset }));
        written.push({ ...described, pages });
        this.#append(bytes);
      }
      if (this.size - this.#sent >= SEND_BYTES) await this.#send();
    }
    const rowGroup = placeChunks(written, rowCount, start);
    for (const [leaf, { pages, columnIndex, bloomFilter }] of written.entries()) {
      const chunk = rowGroup.chunks[leaf];
      const fits = columnIndex?.nullPages.length === pages?.length;
      this.#pageIndexes.push({ chunk, pages, columnIndex: fits ? columnIndex : undefined });
      if (bloomFilter) [chunk.metadata.bloomFilterOffset, chunk.metadata.bloomFilterLength] = this.#append(bloomFilter);
    }
    this.#rowGroups.push(rowGroup);
    this.rowCount += rowCount;
  }

  async finish(properties?: Property[]): Promise<void> {
    this.#appendPageIndexes();
    this.#append(encodeFooter(withRoot(this.#schema), this.#rowGroups, properties));
    await this.#send();
    await this.#upload.finish();
  }

  abort(): Promise<void> {
    return this.#upload.abort();
  }

  /** Some readers fail on a file in which only some chunks have an offset index, so all get one or none does. */
  #appendPageIndexes(): void {
    const indexes = this.#pageIndexes;
    if (!indexes.every(({ pages }) => pages) || indexes.every(({ pages }) => pages?.length === 1)) return;
    for (const { chunk, columnIndex } of indexes) {
      if (columnIndex)
        [chunk.columnIndexOffset, chunk.columnIndexLength] = this.#append(encodeColumnIndex(columnIndex));
    }
    for (const { chunk, pages = [] } of indexes) {
      [chunk.offsetIndexOffset, chunk.offsetIndexLength] = this.#append(encodeOffsetIndex(pages));
    }
  }

  #append(bytes: Uint8Array): [offset: number, length: number] {
    this.#unsent.push(bytes);
    this.size += bytes.length;
    return [this.size - bytes.length, bytes.length];
  }

  #send(): Promise<void> {
    this.#sent = this.size;
    return writeParts(this.#upload, this.#unsent.splice(0));
  }
}
