import type { Bounds } from '../../columns/bounds.ts';
import { areLongRows, type Batch, type Column } from '../../columns/column.ts';
import { firstWhere } from '../../columns/compare.ts';
import { compose, countedFrom } from '../../columns/positions.ts';
import { slice } from '../../columns/slice.ts';
import { take } from '../../columns/take.ts';
import { fromValues } from '../../columns/values.ts';
import { positionIn, sum } from '../../core/collections.ts';
import { decoding, unlessKind, unsupported } from '../../core/errors.ts';
import { isNested } from '../../core/types.ts';
import { KiB, MiB } from '../../core/units.ts';
import type { ByteRange, Store } from '../../storage/store.ts';
import { type NamedRange, namedRangeIn, PANDAS, rangeValues } from '../arrow/pandas.ts';
import { type Chunk, chunkStart, detachChunk, type FetchRanges } from './chunk.ts';
import { loadZstd } from './flat/compression.ts';
import { canDecodeFlat, decodeDictionary, decodeFlat, decodeScalars, decodeSome } from './flat/decode.ts';
import { indexColumn, isIndex, withEncryption, withProperties } from './footer-columns.ts';
import { areIdentical } from './identical.ts';
import { type ChunkIndexes, FileIndexes } from './indexes/file-indexes.ts';
import { Codec, decodeFooter, type Footer, footerSize, propertyText, WRITER } from './metadata.ts';
import { ColumnCursor } from './partial/cursor.ts';
import { type Caution, decodedSizes } from './partial/decoded-size.ts';
import { areSparse, readSomePages } from './partial/some-pages.ts';
import { type FileColumn, type Int96Precision, isLeaf, readSchema } from './read-schema.ts';
import { cutEvenly, type Selection, selectedCount, selectedFrom, selectedValues } from './selection.ts';
import { keptStatistics, lacksNanCount, readBounds, readExtremes, withNanCounts } from './statistics.ts';
import { rememberStoredForm } from './stored-form.ts';

/** Most footers fit in this many bytes, and a small file needs no second request at all. */
const TAIL_GUESS = 64 * KiB;

/** A row group whose columns take no more memory than this is decoded at once. Our own are all smaller. */
const WHOLE_BYTES = 32 * MiB;
/** A larger one is read in batches of this size. */
const BATCH_BYTES = 8 * MiB;
/** Long texts that repeat cost little to read, and much in each copy that a merge makes, so their batches are smaller. */
const UNFOLDING = { factor: 8, batchBytes: 4 * MiB };
/** A smaller chunk is fetched whole, rather than its offset index first. */
const MIN_INDEXED_BYTES = 64 * KiB;

/** Decodes a fetched column: its selected rows, or those at some ascending positions among them. */
export type FetchedColumn = (among?: Int32Array) => Promise<Column>;

export interface ReadOptions {
  int96?: (column: string) => Int96Precision;
  /**
   * Whether the chunks of a file that we wrote may go into new files as they are. That is not so in a folder, whose
   * files keep other writers' chunks, with encodings and bounds that a table's readers may not know.
   */
  reusable?: boolean;
  /** Leaves out what writers say in the footer's properties, as the readers of a table do, which has its own schema. */
  schemaOnly?: boolean;
  /** Gives the fields of a ROW their ids. */
  fieldIds?: boolean;
  /** Reads a TIME that counts microseconds as such. Otherwise it must be whole milliseconds. */
  microTimes?: boolean;
  /** The columns whose times keep all of their digits; see `preciseTimeType`. */
  preciseTimes?: (column: string) => boolean;
  /** Turns the path for flat columns off, to compare the two. */
  generalCodecOnly?: boolean;
}

/** A Parquet file whose footer has been read. It fetches only the chunks that are asked for. */
export class ParquetReader {
  readonly columns: readonly FileColumn[];
  /** The rows in each row group. */
  readonly rowCounts: readonly number[];
  /** The place of each row group among the file's rows. */
  readonly rowGroups: readonly Selection[];
  readonly footer: Footer;
  readonly indexes: FileIndexes;
  /** An index that pandas kept in the footer. It is the last of `columns` if it numbers exactly this file's rows. */
  readonly range: NamedRange | undefined;
  readonly #store: Store;
  readonly #file: { location: string; size: number };
  readonly #tail: Uint8Array;
  readonly #options: ReadOptions;
  /** Each column that is read page by page has a cursor, in the row group that it was last read in. */
  readonly #cursors = new Map<number, { rowGroup: number; read(start: number, end: number): Promise<Column> }>();

  static async open(
    store: Store,
    file: { location: string; size: number },
    options: ReadOptions = {},
  ): Promise<ParquetReader> {
    const { location, size } = file;
    const readTail = async (length: number): Promise<Uint8Array> =>
      (await store.readRanges(location, [{ start: Math.max(size - length, 0), end: size }]))[0];
    const guess = size > 0 ? await readTail(TAIL_GUESS) : new Uint8Array();
    const needed = decoding(location, () => footerSize(guess));
    const tail = needed > guess.length && needed <= size ? await readTail(needed) : guess;
    return decoding(location, () => new ParquetReader(store, file, tail, options));
  }

  private constructor(store: Store, file: { location: string; size: number }, tail: Uint8Array, options: ReadOptions) {
    this.#store = store;
    this.#file = file;
    this.#tail = tail;
    this.#options = options;
    this.footer = decodeFooter(tail);
    const stored = readSchema(this.footer.schema, options.int96 ?? (() => 6), options);
    this.rowCounts = this.footer.rowGroups.map((group) => group.rowCount);
    checkFooter(this.footer, stored, file.size);
    const properties = options.schemaOnly ? undefined : this.footer.properties;
    const range = namedRangeIn(propertyText(properties, PANDAS));
    this.range = stored.some(({ name }) => name === range?.name) ? undefined : range;
    const columns = withEncryption(properties ? withProperties(stored, properties) : stored, this.footer);
    this.columns = this.range?.length === this.footer.rowCount ? [...columns, indexColumn(this.range)] : columns;
    let end = 0;
    this.rowGroups = this.rowCounts.map((rows) => {
      end += rows;
      return { start: end - rows, end };
    });
    this.indexes = new FileIndexes(this.#fetch, file, this.footer, this.columns);
  }

  rowGroupAt(row: number): number {
    return firstWhere(0, this.rowGroups.length, (group) => this.rowGroups[group].end > row);
  }

  /** Estimates for each of some row groups the memory that each of some columns takes. */
  async decodedBytes(rowGroups: readonly number[], columns: readonly number[], caution: Caution): Promise<number[][]> {
    const groups = rowGroups.map((group) => this.footer.rowGroups[group]);
    const sizes = await Promise.all(
      columns.map((column) => decodedSizes(this.#fetch, this.#file.location, this.columns[column], groups, caution)),
    );
    return groups.map((_, group) => sizes.map((own) => own[group]));
  }

  /** Estimates for a plan the memory that each column takes for a row, in whole bytes. */
  async widths(): Promise<number[]> {
    const columns = [...this.columns.keys()];
    const sizes = await this.decodedBytes([...this.rowGroups.keys()], columns, 'likely');
    return columns.map((column) => Math.ceil(sum(sizes, (own) => own[column]) / (this.footer.rowCount || 1)));
  }

  /** Cuts the rows of some row groups into batches of some columns. An ordinary row group is one batch. */
  async batches(rowGroups: readonly number[], columns: readonly number[]): Promise<Selection[]> {
    const sizes = await this.decodedBytes(rowGroups, [...new Set(columns)], 'bound');
    return rowGroups.flatMap((group, i) => {
      // Even a batch of no columns gets positions and flags for its rows.
      const bytes = Math.max(
        sum(sizes[i], (size) => size),
        8 * this.rowCounts[group],
      );
      const rows = this.rowGroups[group];
      const unfolds =
        bytes > UNFOLDING.factor * this.footer.rowGroups[group].byteSize && areLongRows(bytes, selectedCount(rows));
      if (unfolds) return cutEvenly(rows, bytes / UNFOLDING.batchBytes);
      return cutEvenly(rows, bytes > WHOLE_BYTES ? bytes / BATCH_BYTES : 1);
    });
  }

  /** Gives the stored size of some columns in one row group. */
  storedBytes(rowGroup: number, columns: readonly number[]): number {
    return sum(
      columns.flatMap((column) => this.#ranges(rowGroup, column)),
      ({ start, end }) => end - start,
    );
  }

  bounds(column: number): Bounds | undefined {
    if (isIndex(this.columns[column])) return undefined;
    return decoding(this.#file.location, () => readBounds(this.columns[column], this.footer.rowGroups));
  }

  async read(rowGroup: number, columns: readonly number[]): Promise<Batch> {
    const chunks = await this.chunks(rowGroup, columns);
    const decoded: Column[] = [];
    for (const [i, column] of columns.entries()) decoded.push(await this.decode(rowGroup, column, chunks[i]));
    return { length: this.rowCounts[rowGroup], columns: decoded };
  }

  async readSelection(selection: Selection, columns: readonly number[]): Promise<Batch> {
    const decoded: Column[] = [];
    for (const decode of await this.fetchColumns(selection, columns)) decoded.push(await decode());
    return { length: selectedCount(selection), columns: decoded };
  }

  /**
   * Fetches some columns of a selection: the pages with its rows if those are few, or else the chunks of a whole row
   * group. A part of a row group is read page by page, which is cheapest where its parts are asked for in order.
   */
  async fetchColumns(selection: Selection, columns: readonly number[]): Promise<FetchedColumn[]> {
    if (selectedCount(selection) === 0)
      return columns.map((column) => async () => fromValues(this.columns[column].type, []));
    const rowGroup = this.rowGroupAt(selection.start);
    const { start, end } = this.rowGroups[rowGroup];
    const rows = (): Int32Array => selectedFrom(start, selection);
    const isSparse = selection.rows !== undefined && areSparse(selection.rows, selection.end - selection.start);
    const found = isSparse ? await Promise.all(columns.map((column) => this.#fromPages(rowGroup, column, rows()))) : [];
    const others = columns.filter((_, i) => !found[i]);
    const isWhole = selection.start === start && selection.end === end;
    const rest = isWhole
      ? (others.length > 0 ? await this.chunks(rowGroup, others) : []).map(
          (chunks, i): FetchedColumn =>
            (among) =>
              this.decodeRows(rowGroup, others[i], chunks, among ? compose(rows(), among) : rows()),
        )
      : await Promise.all(others.map((column) => this.#fromCursor(rowGroup, column, selection)));
    return columns.map((column, i) => found[i] ?? rest[positionIn(others, column)]);
  }

  /** Fetches only the pages with some rows, where the file has an offset index and that saves much. */
  async #fromPages(rowGroup: number, position: number, rows: Int32Array): Promise<FetchedColumn | undefined> {
    const column = this.columns[position];
    if (isNested(column.type)) return this.#fromRun(rowGroup, position, rows);
    const { metadata } = this.footer.rowGroups[rowGroup].chunks[column.firstLeaf];
    if (!canDecodeSome(column, { metadata }) || metadata.compressedSize < MIN_INDEXED_BYTES) return undefined;
    const locations = await this.indexes.locations(rowGroup, column.firstLeaf);
    const some = locations && (await readSomePages(this.#fetch, metadata, this.rowCounts[rowGroup], locations, rows));
    if (!some) return undefined;
    return async (among) => {
      const wanted = among ? compose(some.rows, among) : some.rows;
      if (wanted.length === 0) return fromValues(column.type, []);
      return this.#decoding(column, () => decodeScalars(column, some.chunk, some.rowCount, wanted));
    };
  }

  /** The leaves of a nested column have their own pages, so it is read from the first of some near rows to the last. */
  async #fromRun(rowGroup: number, position: number, rows: Int32Array): Promise<FetchedColumn | undefined> {
    const [first, end] = [rows[0], rows[rows.length - 1] + 1];
    const isWorthIt =
      4 * (end - first) <= this.rowCounts[rowGroup] && this.storedBytes(rowGroup, [position]) >= MIN_INDEXED_BYTES;
    if (!isWorthIt || !(await this.indexes.locations(rowGroup, this.columns[position].firstLeaf))) return undefined;
    const { start } = this.rowGroups[rowGroup];
    return this.#fromCursor(rowGroup, position, {
      start: start + first,
      end: start + end,
      rows: countedFrom(first, rows),
    });
  }

  async #fromCursor(rowGroup: number, position: number, selection: Selection): Promise<FetchedColumn> {
    const { start } = this.rowGroups[rowGroup];
    const known = this.#cursors.get(position);
    const cursor = known?.rowGroup === rowGroup ? known : { rowGroup, read: this.#openCursor(rowGroup, position) };
    this.#cursors.set(position, cursor);
    const column = selectedValues(await cursor.read(selection.start - start, selection.end - start), selection);
    return async (among) => (among ? take(column, among) : column);
  }

  #openCursor(rowGroup: number, position: number): (start: number, end: number) => Promise<Column> {
    const column = this.columns[position];
    const { range } = this;
    if (range && isIndex(column))
      return async (start, end) => rangeValues(range, this.rowGroups[rowGroup].start + start, end - start);
    const leaves = this.footer.rowGroups[rowGroup].chunks
      .slice(column.firstLeaf, column.firstLeaf + column.leafCount)
      .map(({ metadata }, i) => ({
        metadata,
        locations: () => this.indexes.locations(rowGroup, column.firstLeaf + i),
      }));
    if (column.unreadable || !leaves.every(({ metadata }) => canDecodeFlat(metadata))) {
      // The general codec takes only whole chunks.
      const whole = this.read(rowGroup, [position]);
      return async (start, end) => slice((await whole).columns[0], start, end);
    }
    const cursor = new ColumnCursor(this.#fetch, this.#file.location, column, leaves, this.rowCounts[rowGroup]);
    return (start, end) => cursor.read(start, end);
  }

  /** Fetches each column's chunks as they are stored. */
  async chunks(rowGroup: number, columns: readonly number[]): Promise<Chunk[][]> {
    const ranges = columns.flatMap((column) => this.#ranges(rowGroup, column));
    const placed = this.footer.rowGroups[rowGroup].chunks;
    const zstd = placed.some(({ metadata }) => metadata.codec === Codec.zstd);
    const [fetched] = await Promise.all([this.#fetch(ranges), zstd && loadZstd()]);
    return columns.map((column) => {
      const { firstLeaf, leafCount } = this.columns[column];
      return fetched.splice(0, leafCount).map((bytes, leaf) => detachChunk(placed[firstLeaf + leaf].metadata, bytes));
    });
  }

  /** Gives a column's chunks those of their statistics that may go into a file of ours, which counts its NaNs, and their `indexes`. */
  async copies(
    rowGroup: number,
    position: number,
    chunks: Chunk[],
    indexes: readonly ChunkIndexes[] = [],
  ): Promise<Chunk[]> {
    const { firstLeaf, elements, type } = this.columns[position];
    const leaves = elements.filter(isLeaf);
    const copies = chunks.map(({ bytes, metadata }, i): Chunk => {
      const ordered = this.footer.columnOrders?.[firstLeaf + i]?.byType !== undefined;
      const statistics = keptStatistics(metadata.statistics, leaves[i], ordered);
      return { bytes, metadata: { ...metadata, statistics }, ...indexes[firstLeaf + i] };
    });
    if (!lacksNanCount(copies, leaves)) return copies;
    // A column that we cannot decode is still copied, and its readers assume that it has NaNs.
    const column = await this.decode(rowGroup, position, chunks).catch(unlessKind('unsupported'));
    return column ? withNanCounts(copies, column, type) : copies;
  }

  async decode(rowGroup: number, position: number, chunks: Chunk[]): Promise<Column> {
    const column = this.columns[position];
    const rowCount = this.rowCounts[rowGroup];
    if (column.unreadable)
      throw unsupported(`${this.#file.location}: ${column.unreadable}`, { file: this.#file.location });
    if (rowCount === 0) return fromValues(column.type, []);
    if (this.range && isIndex(column)) return rangeValues(this.range, this.rowGroups[rowGroup].start, rowCount);
    const flat = !this.#options.generalCodecOnly && chunks.every(({ metadata }) => canDecodeFlat(metadata));
    const decode = flat ? decodeFlat : (await import('./general-codec.ts')).decodeColumn;
    return this.#decoding(column, () => {
      const decoded = decode(column, chunks, rowCount);
      if (decoded.length !== rowCount) throw new Error(`a row group of ${rowCount} rows has ${decoded.length}`);
      if (this.#options.reusable && this.footer.createdBy === WRITER) {
        const extremes = (): Column | undefined => readExtremes(column, this.footer.rowGroups[rowGroup]);
        rememberStoredForm(decoded, column.elements[0], { chunk: chunks[0], extremes });
      }
      return decoded;
    });
  }

  /** Reads the entries of a scalar column's dictionary page, if it has one that we can read alone. */
  async dictionary(rowGroup: number, position: number): Promise<Column | undefined> {
    const column = this.columns[position];
    const { metadata } = this.footer.rowGroups[rowGroup].chunks[column.firstLeaf];
    const start = chunkStart(metadata);
    if (column.unreadable || start >= metadata.dataPageOffset || !canDecodeFlat(metadata)) return undefined;
    if (metadata.codec === Codec.zstd) await loadZstd();
    const [bytes] = await this.#fetch([{ start, end: metadata.dataPageOffset }]);
    const chunk = detachChunk(metadata, bytes);
    return this.#decoding(column, () => decodeDictionary(column, chunk));
  }

  /** Decodes some ascending rows of a column, and looks up only those rows in its dictionary. */
  async decodeRows(rowGroup: number, position: number, chunks: Chunk[], rows: Int32Array): Promise<Column> {
    const column = this.columns[position];
    const rowCount = this.rowCounts[rowGroup];
    if (rows.length === rowCount) return this.decode(rowGroup, position, chunks);
    if (!canDecodeSome(column, chunks[0])) return take(await this.decode(rowGroup, position, chunks), rows);
    if (rows.length === 0) return fromValues(column.type, []);
    return this.#decoding(column, () => decodeScalars(column, chunks[0], rowCount, rows));
  }

  /** Whether some ascending rows of a column are known to have these values already. It stops at a difference. */
  has(rowGroup: number, position: number, [chunk]: Chunk[], rows: Int32Array, values: Column): boolean {
    const column = this.columns[position];
    if (!canDecodeSome(column, chunk)) return false;
    return this.#decoding(column, () => {
      let done = 0;
      for (const page of decodeSome(column, chunk, this.rowCounts[rowGroup], rows)) {
        if (!areIdentical(page, slice(values, done, done + page.length))) return false;
        done += page.length;
      }
      return done === rows.length;
    });
  }

  /** Reports a decoder's failure as damage to one column of this file. */
  #decoding<T>(column: FileColumn, decode: () => T): T {
    return decoding({ file: this.#file.location, column: column.name }, decode);
  }

  #ranges(rowGroup: number, column: number): ByteRange[] {
    const { firstLeaf, leafCount } = this.columns[column];
    return this.footer.rowGroups[rowGroup].chunks.slice(firstLeaf, firstLeaf + leafCount).map(({ metadata }) => {
      const start = chunkStart(metadata);
      return { start, end: start + metadata.compressedSize };
    });
  }

  readonly #fetch: FetchRanges = async (ranges) => {
    const tailStart = this.#file.size - this.#tail.length;
    if (ranges.some(({ start }) => start < tailStart)) return this.#store.readRanges(this.#file.location, ranges);
    return ranges.map(({ start, end }) => this.#tail.subarray(start - tailStart, end - tailStart));
  };
}

function canDecodeSome(column: FileColumn, chunk: Pick<Chunk, 'metadata'>): boolean {
  return !column.unreadable && !isNested(column.type) && !isIndex(column) && canDecodeFlat(chunk.metadata);
}

function checkFooter({ rowGroups, rowCount }: Footer, columns: readonly FileColumn[], fileSize: number): void {
  const leaves = columns.flatMap((column) => column.elements.filter(isLeaf));
  if (sum(rowGroups, (group) => group.rowCount) !== rowCount || rowGroups.some((group) => group.rowCount < 0)) {
    throw new Error('its row counts disagree');
  }
  for (const { chunks } of rowGroups) {
    if (chunks.some(({ file }) => file)) {
      throw unsupported('it only sums up other files, as `_metadata` does; read those, or their folder');
    }
    if (chunks.some(({ encryption, metadata }) => encryption && !metadata)) {
      throw unsupported('it has encrypted columns, which is not supported; decrypt it with the tool that has its keys');
    }
    if (chunks.length !== leaves.length || chunks.some(({ metadata }, i) => metadata.type !== leaves[i].type)) {
      throw new Error('a row group does not have the columns of the schema');
    }
    for (const { metadata } of chunks) {
      const start = chunkStart(metadata);
      const size = metadata.compressedSize;
      if (!(start >= 0 && size >= 0 && start + size <= fileSize)) throw new Error('a column lies outside the file');
      if (!Array.isArray(metadata.encodings)) throw new Error('a column has no encodings');
    }
  }
}
