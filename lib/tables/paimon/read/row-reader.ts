import type { Bounds } from '../../../columns/bounds.ts';
import { type Batch, type Column, int64s } from '../../../columns/column.ts';
import { firstWhere } from '../../../columns/compare.ts';
import { concat } from '../../../columns/concat.ts';
import { countFrom } from '../../../columns/count-from.ts';
import { slice } from '../../../columns/slice.ts';
import { constant, take } from '../../../columns/take.ts';
import { fromValues } from '../../../columns/values.ts';
import { groupBy } from '../../../core/collections.ts';
import { corrupt } from '../../../core/errors.ts';
import { BIGINT, type Field, isBlob } from '../../../core/types.ts';
import { MiB } from '../../../core/units.ts';
import { columnsOf, type Expr, mayMatch, mustMatch } from '../../../expr/index.ts';
import { narrowByIndexes } from '../../../files/parquet/indexes/narrow.ts';
import { cutEvenly, type Selection, selectedCount, selectedValues } from '../../../files/parquet/selection.ts';
import type { Store } from '../../../storage/store.ts';
import type { Span, TestedSpan } from '../../../table/positioned-rows.ts';
import { hasDataEvolution, ROW_ID_FIELD, readableFields } from '../metadata/layout.ts';
import type { TableSchema } from '../metadata/schema.ts';
import { readVector } from '../metadata/vector-file.ts';
import { BlobColumn } from './blob-column.ts';
import { DataFileReader, type StoredFile, type WrittenSchemas } from './file-reader.ts';
import { anchorOf, suppliersOf } from './row-range.ts';
import type { TableSplit } from './scan.ts';

const MAX_SPAN_ROWS = 131_072;
const MAX_SPAN_BLOB_BYTES = 32 * MiB;

/** Reads a split of a table without a primary key by position. Columns are positions in `readableFields`. */
export class RowReader {
  readonly #store: Store;
  readonly #schemas: WrittenSchemas;
  readonly #fields: Field[];
  readonly #files: StoredFile[];
  readonly #anchor: StoredFile;
  /** Without data evolution, rewriting a file moves its row ids into a column. */
  readonly #mayStoreRowIds: boolean;
  readonly #readers = new Map<StoredFile, Promise<DataFileReader>>();
  readonly #blobs = new Map<Field, Promise<BlobColumn>>();
  /** The batches that each file is decoded in. A span lies within one of each file that it was cut for. */
  readonly #batches = new Map<DataFileReader, readonly Selection[]>();
  readonly #decoded = new Map<Field, { batch: Selection; column: Promise<Column> }>();

  constructor(store: Store, { schema, schemas }: { schema: TableSchema; schemas: WrittenSchemas }, split: TableSplit) {
    this.#store = store;
    this.#schemas = schemas;
    this.#fields = readableFields(schema);
    this.#files = split.runs.flat();
    this.#anchor = anchorOf(this.#files);
    this.#mayStoreRowIds = !hasDataEvolution(schema);
  }

  /** Cuts all rows into spans that each make a batch of these columns. A row group of over `bytes` makes several. */
  async spans(columns: readonly number[], where?: Expr, bytes = Infinity): Promise<TestedSpan[]> {
    const fields = this.#fieldsAt([...columns, ...(where ? columnsOf(where) : [])]);
    const [readers, blobs] = await Promise.all([
      Promise.all(fields.map((field) => this.#readerOf(field))),
      Promise.all(fields.filter(({ type }) => isBlob(type)).map((field) => this.#blobColumn(field))),
    ]);
    const fieldsOf = groupBy(fields, (field) => readers[fields.indexOf(field)]);
    const cuts = await Promise.all(
      [...fieldsOf].map(([reader, own]) => (reader ? this.#cuts(reader, own, bytes) : [])),
    );
    const ends = [...new Set([this.#anchor.rowCount, ...cuts.flat()])].sort((a, b) => a - b);
    const spans = cutSpans(ends, blobs);
    const boundsOf = (position: number): Bounds | undefined => {
      const field = this.#fields[position];
      return this.#bounds(field, readers[fields.indexOf(field)], spans);
    };
    const keep = where && mayMatch(where, spans.length, boundsOf);
    const all = where && mustMatch(where, spans.length, boundsOf);
    const tested: TestedSpan[] = spans.map((span, i) => ({
      ...span,
      mayMatch: keep?.[i] ?? true,
      mustMatch: all?.[i] ?? true,
    }));
    for (const [reader, own] of fieldsOf) {
      if (!where || !reader) continue;
      const open = tested.filter((span) => span.mayMatch && !span.mustMatch);
      const fieldAt = (position: number): Field | undefined =>
        own.find((field) => field === this.#fields[position] && field !== ROW_ID_FIELD);
      const narrowed = await narrowByIndexes(reader.parquet, open, reader.filter(where, fieldAt));
      for (const [i, selection] of narrowed.entries()) Object.assign(open[i], selection ?? { mayMatch: false });
    }
    return tested;
  }

  /** Gives the rows at which to end spans of about `bytes` before compression, each within one batch of a file. */
  async #cuts(reader: DataFileReader, fields: readonly Field[], bytes: number): Promise<number[]> {
    const { parquet } = reader;
    const batches = await reader.batches(fields);
    this.#batches.set(reader, batches);
    return batches.flatMap((batch) => {
      const { byteSize, rowCount } = parquet.footer.rowGroups[parquet.rowGroupAt(batch.start)];
      return cutEvenly(batch, ((byteSize / bytes) * selectedCount(batch)) / rowCount).map(({ end }) => end);
    });
  }

  /**
   * Reads physical rows, deleted ones included. Reading spans in order decodes no row group twice.
   * Any column may be read, but only the BLOBs that were given to `spans` are known to fit in memory.
   */
  async read(span: Selection, columns: readonly number[]): Promise<Batch> {
    const length = selectedCount(span);
    const fields = this.#fieldsAt(columns);
    const readers = await Promise.all(fields.map((field) => this.#readerOf(field)));
    const found = new Map<Field, Column>();
    const reads = [...groupBy(fields, (field) => readers[fields.indexOf(field)])].map(async ([reader, group]) => {
      const values = await Promise.all(
        reader && length > 0
          ? this.#readStored(reader, group, span)
          : group.map(async (field) =>
              isBlob(field.type)
                ? selectedValues(await (await this.#blobColumn(field)).read(span.start, span.end, field.type), span)
                : constant(field.type, null, length),
            ),
      );
      for (const [i, field] of group.entries()) found.set(field, values[i]);
    });
    await Promise.all(reads);
    const storedIds = found.get(ROW_ID_FIELD);
    if (storedIds) found.set(ROW_ID_FIELD, this.#rowIds(span, readers[fields.indexOf(ROW_ID_FIELD)] && storedIds));
    return { length, columns: columns.map((position) => found.get(this.#fields[position]) as Column) };
  }

  /** Gives one byte for each physical row, which is 1 where it is deleted, if the split has a deletion vector. */
  async deleted(): Promise<Uint8Array | undefined> {
    const { vector, rowCount } = this.#anchor;
    return vector && readVector(this.#store, vector, rowCount);
  }

  #fieldsAt(positions: readonly number[]): Field[] {
    return [...new Set(positions)].map((position) => this.#fields[position]);
  }

  /** The Parquet file that stores a column, if one does. */
  async #readerOf(field: Field): Promise<DataFileReader | undefined> {
    if (field === ROW_ID_FIELD) {
      const reader = this.#mayStoreRowIds ? await this.#open(this.#anchor) : undefined;
      return reader?.storesRowIds ? reader : undefined;
    }
    const [file] = isBlob(field.type) ? [] : suppliersOf(this.#files, this.#schemas, field);
    return file && this.#open(file);
  }

  #open(file: StoredFile): Promise<DataFileReader> {
    return remembered(this.#readers, file, () => DataFileReader.open(this.#store, file, this.#schemas));
  }

  #blobColumn(field: Field): Promise<BlobColumn> {
    return remembered(this.#blobs, field, () =>
      BlobColumn.open(this.#store, suppliersOf(this.#files, this.#schemas, field), this.#anchor),
    );
  }

  #readStored(reader: DataFileReader, fields: readonly Field[], span: Selection): Promise<Column>[] {
    const { start, end } = span;
    const all = this.#batches.get(reader) ?? reader.parquet.rowGroups;
    const first = firstWhere(0, all.length, (i) => all[i].end > start);
    const batches = all.slice(
      first,
      firstWhere(first, all.length, (i) => all[i].start >= end),
    );
    if (span.rows && batches.length === 1) return this.#decode(reader, fields, span);
    const slices = fields.map((): Promise<Column>[] => []);
    for (const batch of batches) {
      const from = Math.max(start - batch.start, 0);
      const to = Math.min(end, batch.end) - batch.start;
      for (const [i, whole] of this.#decode(reader, fields, batch).entries()) {
        slices[i].push(whole.then((column) => slice(column, from, to)));
      }
    }
    return slices.map(async (parts) => selectedValues(concat(await Promise.all(parts)), span));
  }

  /** Keeps each column for as long as its batch is asked for. */
  #decode(reader: DataFileReader, fields: readonly Field[], batch: Selection): Promise<Column>[] {
    const missing = fields.filter((field) => this.#decoded.get(field)?.batch !== batch);
    if (missing.length > 0) {
      const reading = reader.read(batch, missing);
      for (const [i, field] of missing.entries()) {
        this.#decoded.set(field, { batch, column: reading.then(({ columns }) => columns[i]) });
      }
    }
    return fields.map((field) => this.#decoded.get(field)?.column as Promise<Column>);
  }

  /** A stored id takes precedence over the row's position. */
  #rowIds(span: Selection, stored: Column | undefined): Column {
    const { start, end } = span;
    if (start === end) return countFrom(0, 0);
    if (stored && !stored.nulls?.includes(1)) return stored;
    const { firstRowId, location } = this.#anchor;
    if (firstRowId === undefined) throw corrupt(`${location} has no row ids, though its table tracks rows`);
    const ids = selectedValues(countFrom(firstRowId + start, end - start), span);
    if (stored) {
      const target = int64s(ids);
      const source = int64s(stored);
      for (let row = 0; row < ids.length; row++) if (!stored.nulls?.[row]) target[row] = source[row];
    }
    return ids;
  }

  /** What holds for a row group holds for each span in it. */
  #bounds(field: Field, reader: DataFileReader | undefined, spans: readonly Span[]): Bounds | undefined {
    const rowCounts = spans.map(({ start, end }) => end - start);
    if (field === ROW_ID_FIELD) {
      const { firstRowId } = this.#anchor;
      if (reader || firstRowId === undefined) return undefined;
      const firsts = spans.map(({ start }) => BigInt(firstRowId + start));
      const lasts = spans.map(({ end }) => BigInt(firstRowId + end - 1));
      return {
        min: fromValues(BIGINT, firsts),
        max: fromValues(BIGINT, lasts),
        nullCounts: spans.map(() => 0),
        rowCounts,
      };
    }
    const bounds = reader?.bounds(field);
    if (!reader || !bounds) return undefined;
    const groups = spans.map(({ start }) => reader.parquet.rowGroupAt(start));
    return {
      min: take(bounds.min, Int32Array.from(groups)),
      max: take(bounds.max, Int32Array.from(groups)),
      nullCounts: groups.map((group) => bounds.nullCounts[group]),
      rowCounts: groups.map((group) => bounds.rowCounts[group]),
    };
  }
}

/** Spans that end at each of the ascending cuts, and wherever they would grow too large. */
function cutSpans(cuts: readonly number[], blobs: readonly BlobColumn[]): Span[] {
  const spans: Span[] = [];
  let start = 0;
  for (const cut of cuts) {
    while (start < cut) {
      const limit = Math.min(cut, start + MAX_SPAN_ROWS);
      let end = blobs.length > 0 ? start : limit;
      for (let bytes = 0; end < limit && bytes < MAX_SPAN_BLOB_BYTES; end++) {
        for (const { sizes } of blobs) bytes += Math.max(sizes[end], 0);
      }
      spans.push({ start, end });
      start = end;
    }
  }
  return spans;
}

function remembered<Key, Value>(known: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!known.has(key)) known.set(key, make());
  return known.get(key) as Value;
}
