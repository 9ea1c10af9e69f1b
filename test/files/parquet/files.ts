import type { Batch } from '../../../lib/columns/column.ts';
import { rowsOf } from '../../../lib/columns/values.ts';
import { collect, range } from '../../../lib/core/collections.ts';
import type { Field, Value } from '../../../lib/core/types.ts';
import { ChunkWriter } from '../../../lib/files/parquet/chunk-writer.ts';
import type { ChunkAids } from '../../../lib/files/parquet/indexes/keys.ts';
import { encodeAs, ownLayout } from '../../../lib/files/parquet/layout.ts';
import { Codec } from '../../../lib/files/parquet/metadata.ts';
import { ParquetReader, type ReadOptions } from '../../../lib/files/parquet/reader.ts';
import { type FileSeries, writeParquetFiles } from '../../../lib/files/parquet/writer.ts';
import { MemoryStore } from '../../../lib/storage/memory-store.ts';

export const LOCATION = '/data/file.parquet';

export async function encode(fields: Field[], batch: Batch, options: Partial<FileSeries> = {}): Promise<Uint8Array> {
  const store = new MemoryStore();
  await collect(
    writeParquetFiles(store, [batch], { fields, nextLocation: () => LOCATION, targetSize: Infinity, ...options }),
  );
  return store.read(LOCATION);
}

export async function open(bytes: Uint8Array, options?: ReadOptions): Promise<ParquetReader> {
  const store = new MemoryStore();
  await store.write(LOCATION, bytes);
  return ParquetReader.open(store, { location: LOCATION, size: bytes.length }, options);
}

export async function decode(bytes: Uint8Array, options?: ReadOptions): Promise<Value[][]> {
  const reader = await open(bytes, options);
  const batches: Batch[] = [];
  for (const group of reader.rowCounts.keys()) batches.push(await reader.read(group, range(reader.columns.length)));
  return batches.flatMap((batch) => [...rowsOf(batch)]);
}

/** Writes one row group whose pages each hold about `pageBytes`, with a Bloom filter on the scalar columns if asked. */
export async function encodeInPages(fields: Field[], batch: Batch, aids: ChunkAids): Promise<Uint8Array> {
  const store = new MemoryStore();
  const layouts = fields.map((field) => ownLayout(field, Codec.zstd));
  const writer = new ChunkWriter(
    store.upload(LOCATION),
    layouts.map(({ elements }) => elements),
  );
  await writer.writeRowGroup(batch.length, (i) => encodeAs(layouts[i], batch.columns[i], aids));
  await writer.finish();
  return store.read(LOCATION);
}
