import { RunningBounds } from '../../columns/bounds.ts';
import { BATCH_ROWS, type Batch, type Column } from '../../columns/column.ts';
import { rebatch } from '../../columns/concat.ts';
import { takeBatch } from '../../columns/take.ts';
import { formatType } from '../../core/type-syntax.ts';
import { type Field, isNested, isUuid } from '../../core/types.ts';
import { MiB } from '../../core/units.ts';
import type { Store, StoreWriteOptions } from '../../storage/store.ts';
import { type Chunk, nameChunks } from './chunk.ts';
import { ChunkWriter } from './chunk-writer.ts';
import { canCompress, loadZstd } from './flat/compression.ts';
import { encodeFlat, encodeNested, type FlatChunk, type FlatStyle } from './flat/encode.ts';
import { type ChunkAids, lookupAidsFor, withBloomFilter } from './indexes/keys.ts';
import { withColumnIndex } from './indexes/page-index.ts';
import { Encoding, type SchemaElement, type Statistics } from './metadata.ts';
import { writeStatistics } from './statistics.ts';
import { storedFormOf } from './stored-form.ts';
import { schemaElements } from './write-schema.ts';

/** A row group is so small that a lookup of a few keys decodes little, and that a task can hold one from many files. */
export const ROW_GROUP = { rows: 131_072, bytes: 24 * MiB };

export interface WrittenFile {
  location: string;
  size: number;
  rowCount: number;
  /** Each column has its own bounds. */
  bounds: RunningBounds[];
  /** These are the first row and the last, where the file has any. */
  ends: [Batch, Batch] | undefined;
}

export interface FileSeries extends StoreWriteOptions, Pick<FlatStyle, 'prefixes' | 'deltas' | 'codec'> {
  fields: readonly Field[];
  /** Each field's part of the schema, for ids, annotations and fixed sizes that our types do not give. */
  elements?: SchemaElement[][];
  nextLocation(): string;
  /** A file is closed after the row group that takes it to this size. */
  targetSize: number;
  rowGroupRows?: number;
  /** Turns the path for flat columns off, to compare the two. */
  generalCodecOnly?: boolean;
}

/** Writes rows as Parquet, by default with zstd, in as many files as their size asks for. No rows make no file. */
export async function* writeParquetFiles(
  store: Store,
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  series: FileSeries,
): AsyncGenerator<WrittenFile> {
  let writer: FileWriter | undefined;
  const limit = { ...ROW_GROUP, rows: series.rowGroupRows ?? ROW_GROUP.rows };
  // Batches that are nearly row groups already are not worth a copy.
  const staysWhole = ({ length, columns }: Batch): boolean =>
    length > BATCH_ROWS || columns.some((column, position) => storedFormOf(column, series.fields[position]));
  try {
    for await (const rowGroup of rebatch(batches, limit, staysWhole)) {
      writer ??= new FileWriter(store, series);
      await writer.write(rowGroup);
      if (writer.size < series.targetSize) continue;
      yield await writer.finish();
      writer = undefined;
    }
    if (writer) yield await writer.finish();
    writer = undefined;
  } finally {
    await writer?.abort();
  }
}

/** Writes a file that has a schema and no rows. */
export function writeEmptyParquetFile(store: Store, series: FileSeries): Promise<WrittenFile> {
  return new FileWriter(store, series).finish();
}

class FileWriter {
  readonly #series: FileSeries;
  readonly #location: string;
  readonly #schema: SchemaElement[][];
  readonly #chunks: ChunkWriter;
  readonly #bounds: RunningBounds[];
  #ends: WrittenFile['ends'];

  constructor(store: Store, series: FileSeries) {
    this.#series = series;
    this.#location = series.nextLocation();
    this.#schema = series.elements ?? series.fields.map(schemaElements);
    this.#chunks = new ChunkWriter(store.upload(this.#location, { scratch: series.scratch }), this.#schema);
    this.#bounds = series.fields.map(() => new RunningBounds());
  }

  get size(): number {
    return this.#chunks.size;
  }

  async write(batch: Batch): Promise<void> {
    const { fields } = this.#series;
    const { columns, length } = batch;
    const encoded: EncodedColumn[] = [];
    const aids = this.#series.scratch ? [] : lookupAidsFor(columns);
    await loadZstd();
    await this.#chunks.writeRowGroup(length, async (position) => {
      // A primary-key file has each key column twice, which is encoded once.
      const first = columns.indexOf(columns[position]);
      const repeats = first < position && formatType(fields[first].type) === formatType(fields[position].type);
      encoded.push(
        repeats ? encoded[first] : await encodeColumn(columns[position], position, this.#series, aids[position]),
      );
      const { chunks, bounds, statistics } = encoded[position];
      this.#bounds[position].merge(bounds);
      return nameChunks(chunks, this.#schema[position], statistics);
    });
    this.#ends = [this.#ends?.[0] ?? takeBatch(batch, Int32Array.of(0)), takeBatch(batch, Int32Array.of(length - 1))];
  }

  async finish(): Promise<WrittenFile> {
    await this.#chunks.finish();
    const { size, rowCount } = this.#chunks;
    return { location: this.#location, size, rowCount, bounds: this.#bounds, ends: this.#ends };
  }

  abort(): Promise<void> {
    return this.#chunks.abort();
  }
}

interface EncodedColumn {
  chunks: Chunk[];
  bounds: RunningBounds;
  statistics: Statistics | undefined;
}

async function encodeColumn(
  column: Column,
  position: number,
  { fields, elements: given, generalCodecOnly, prefixes, deltas, codec }: FileSeries,
  { pageBytes, hasBloomFilter }: ChunkAids = {},
): Promise<EncodedColumn> {
  const field = fields[position];
  const elements = given?.[position] ?? schemaElements(field);
  const style = { prefixes, deltas, codec, pageBytes, element: elements[0] };
  if (field.type.notNull && column.nulls?.includes(1)) throw new Error(`a NULL reached the column ${field.name}`);
  const nested = isNested(field.type);
  const isGeneral = generalCodecOnly || (codec !== undefined && !canCompress(codec));
  const flat = nested || isGeneral ? undefined : (reuseChunk(column, field, style) ?? encodeFlat(column, field, style));
  const general = isGeneral && (await import('./general-codec.ts')).encodeColumn(column, field, codec);
  const chunks = flat ? [flat.chunk] : general || encodeNested(column, elements, style);
  if (nested) return { chunks, bounds: new RunningBounds().add(column), statistics: undefined };
  const { chunk, bounds } = withColumnIndex(chunks[0], column, flat?.distinct);
  // Iceberg's Java reader compares UUIDs as signed numbers, so true bounds would make its filters lose rows.
  return {
    chunks: [hasBloomFilter ? await withBloomFilter(chunk, column, elements[0]) : chunk],
    bounds,
    statistics: isUuid(field.type) ? { nullCount: bounds.nullCount } : writeStatistics(column, bounds),
  };
}

function reuseChunk(column: Column, field: Field, { deltas, codec }: FlatStyle): FlatChunk | undefined {
  const stored = storedFormOf(column, field);
  if (codec !== undefined && stored?.chunk.metadata.codec !== codec) return undefined;
  if (deltas === false && stored?.chunk.metadata.encodings.includes(Encoding.delta)) return undefined;
  return stored && { chunk: stored.chunk, distinct: stored.extremes() ?? column };
}
