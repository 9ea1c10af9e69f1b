import { asBuffer } from '../../../columns/column.ts';
import { corrupt, hasKind, LakeError, messageOf, unsupported } from '../../../core/errors.ts';
import { MiB } from '../../../core/units.ts';
import { isOnS3, type Store } from '../../../storage/store.ts';
import { type FileKind, fileKindOf, MAGIC_BYTES } from '../../magic.ts';
import { CHUNK_BYTES, DISK_CHUNK_BYTES, HEAD_BYTES } from '../limits.ts';
import type { TextPart } from '../survey.ts';
import { ChunkReader, type Chunks } from './chunks.ts';
import { decompressWithinLimit } from './expansion.ts';
import { gunzip } from './gzip.ts';
import { unzstd } from './zstd.ts';

export interface TextFile {
  location: string;
  size: number;
  /** Messages call the file by this name. */
  name: string;
  /** One read takes at most this many bytes, in place of the default. */
  chunkBytes?: number;
}

const DECOMPRESSORS: Partial<Record<FileKind, (file: TextFile) => (chunks: Chunks) => Chunks>> = {
  gzip: (file) => (chunks) => gunzip(chunks, file.size),
  zstd: (file) => (chunks) => unzstd(chunks, file.name),
};
/** People give these kinds of file by mistake, so the refusal names them. */
const UNREADABLE: Partial<Record<FileKind, string>> = {
  zip: 'a zip archive or an Excel workbook',
  xls: 'an Excel workbook',
  bzip2: 'compressed with bzip2',
  xz: 'compressed with xz',
  lz4: 'compressed with LZ4',
  feather1: 'a Feather file of version 1',
  avro: 'an Avro file',
  orc: 'an ORC file',
  pdf: 'a PDF document',
  utf32: 'in UTF-32, and not in UTF-8',
};
/** After bad text, this much is decompressed in search of the checksum that would explain it. */
const DIAGNOSIS_BYTES = 64 * MiB;

/** A file's content, which can be streamed many times while its head is fetched once. */
export class Input {
  readonly name: string;
  readonly size: number;
  /** Where a part is given, only that part of the file is read. */
  readonly part: TextPart | undefined;
  readonly #store: Store;
  readonly #file: TextFile;
  #head: Promise<Buffer> | undefined;
  #compressed = false;

  constructor(store: Store, file: TextFile, part?: TextPart) {
    this.name = file.name;
    this.size = file.size;
    this.part = part;
    this.#store = store;
    this.#file = file;
  }

  /** The answer is known once `chunks` has given its first chunk. */
  get isCompressed(): boolean {
    return this.#compressed;
  }

  /** The content, decompressed. */
  chunks(): Chunks {
    return this.part ? this.#stored() : this.#whole();
  }

  async *#whole(): Chunks {
    const file = this.name;
    const reader = new ChunkReader(this.#stored());
    const kind = fileKindOf(await reader.peek(MAGIC_BYTES));
    const unreadable = kind && UNREADABLE[kind];
    if (unreadable)
      throw unsupported(`${file} is ${unreadable}; give CSV or JSON, plain or with gzip or zstd`, { file });
    const decompress = kind && DECOMPRESSORS[kind]?.(this.#file);
    this.#compressed = decompress !== undefined;
    try {
      yield* decompress ? decompressWithinLimit(reader.rest(), decompress, file) : reader.rest();
    } catch (error) {
      throw error instanceof LakeError ? error : corrupt(`${file} is damaged: ${messageOf(error)}`, error, { file });
    }
  }

  /** Rethrows an error, or its cause: a damaged stream gives garbled text well before it fails its checksum. */
  async rethrowWithCause(error: unknown): Promise<never> {
    if (!this.#compressed || !hasKind(error, 'invalid')) throw error;
    let size = 0;
    for await (const chunk of this.chunks()) {
      size += chunk.length;
      if (size > DIAGNOSIS_BYTES) break;
    }
    throw error;
  }

  /** Gives the bytes as they are stored. Past the head, it keeps one read ahead of the consumer. */
  async *#stored(): Chunks {
    const { location, chunkBytes = isOnS3(location) ? CHUNK_BYTES : DISK_CHUNK_BYTES } = this.#file;
    const { start: first, end } = this.part ?? { start: 0, end: this.size };
    if (first === end) return;
    const read = (start: number, length: number): Promise<Buffer> => this.read(start, Math.min(start + length, end));
    const headBytes = Math.min(HEAD_BYTES, chunkBytes);
    this.#head ??= read(first, headBytes);
    yield await this.#head;
    let ahead: Promise<Buffer> | undefined;
    for (let start = first + headBytes; start < end; start += chunkBytes) {
      const chunk = await (ahead ?? read(start, chunkBytes));
      ahead = start + chunkBytes < end ? read(start + chunkBytes, chunkBytes) : undefined;
      // Its failure is reported when it is awaited, and does not matter if it never is.
      ahead?.catch(() => undefined);
      yield chunk;
    }
  }

  /** Fetches some bytes as they are stored. */
  async read(start: number, end: number): Promise<Buffer> {
    const [bytes] = await this.#store.readRanges(this.#file.location, [{ start, end }]);
    return asBuffer(bytes);
  }
}
