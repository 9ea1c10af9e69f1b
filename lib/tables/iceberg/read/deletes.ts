import { asBits, type Batch, batchBytes, type Column, wordsOf } from '../../../columns/column.ts';
import { concatBatches } from '../../../columns/concat.ts';
import { groupRows, KeyIndex } from '../../../columns/key-index.ts';
import { rowsByGroup } from '../../../columns/sort.ts';
import { valueAt } from '../../../columns/values.ts';
import { chunkByWeight, groupBy, mapConcurrently, sum } from '../../../core/collections.ts';
import { corrupt, decoding } from '../../../core/errors.ts';
import { namesOf } from '../../../core/names.ts';
import { BOOLEAN, type Value } from '../../../core/types.ts';
import { MiB } from '../../../core/units.ts';
import { EQUAL } from '../../../expr/expr.ts';
import { columnExpr, type Expr, literalExpr, mayMatch } from '../../../expr/index.ts';
import { decodeVectorFrame } from '../../../files/deletion-vector.ts';
import { ParquetReader } from '../../../files/parquet/reader.ts';
import type { Selection } from '../../../files/parquet/selection.ts';
import type { Store } from '../../../storage/store.ts';
import { storeLocation } from '../catalog/location.ts';
import type { IcebergField } from '../spec/metadata.ts';
import { FILE_PATH, POSITION } from '../spec/position-deletes.ts';
import { descend } from './evolve.ts';
import { FileReader } from './file-reader.ts';
import { type DeleteFile, type PlannedFile, sharedNumbers } from './plan.ts';
import type { ReadLayout } from './row-reader.ts';

const CONCURRENT_FILES = 8;
/** Equality deletes are looked up in hash tables of about this many keys. */
const INDEX_ROWS = 1_000_000;
/** What a hash table takes for each key, besides the key itself. */
const INDEX_ROW_BYTES = 32;
const MAX_CACHE_BYTES = 128 * MiB;

/** Equality deletes of one group that fit into one hash table. The oldest comes first. */
interface Block {
  files: DeleteFile[];
  /** How often data files have asked for one of its files. */
  demand: number;
}

/** The keys of some equality deletes, the newest first. */
interface DeletedKeys {
  index: KeyIndex;
  /** For each file, how many keys it and the newer ones have. */
  ends: Map<DeleteFile, number>;
  bytes: number;
}

interface PositionFile {
  parquet: ParquetReader;
  /** Where the file has its two columns. */
  paths: number;
  positions: number;
  bytes: number;
}

const sharedByLayout = new WeakMap<ReadLayout, SharedDeletes>();

/** One byte for each row of a data file, 1 for deleted. Undefined where no delete applies to the file. */
export async function readDeleted(
  store: Store,
  layout: ReadLayout,
  file: PlannedFile,
  open: () => Promise<FileReader>,
): Promise<Uint8Array | undefined> {
  if (file.deletes.length + file.shared.length === 0) return undefined;
  const deleted = new Uint8Array(file.rowCount);
  await mapConcurrently(file.deletes, CONCURRENT_FILES, (each) =>
    each.blob ? markVector(store, each, each.blob, deleted) : markPositions(store, each, deleted),
  );
  const shared = sharedByLayout.get(layout) ?? new SharedDeletes(store, layout);
  sharedByLayout.set(layout, shared);
  await shared.mark(file, open, deleted);
  return deleted;
}

/** Applies the deletes that a task's data files share. It keeps what it has decoded, as far as there is room. */
class SharedDeletes {
  readonly #store: Store;
  readonly #layout: ReadLayout;
  readonly #blocks = new Map<DeleteFile, Block>();
  readonly #cache = new Map<unknown, Promise<{ bytes: number }>>();
  #cachedBytes = 0;

  constructor(store: Store, layout: ReadLayout) {
    this.#store = store;
    this.#layout = layout;
    const equalities = layout.sharedDeletes.filter(({ equalityIds }) => equalityIds);
    for (const group of groupBy(equalities, (file) => file.group).values()) {
      for (const files of chunkByWeight(group, ({ rowCount }) => rowCount, INDEX_ROWS)) {
        const block = { files, demand: 0 };
        for (const file of files) this.#blocks.set(file, block);
      }
    }
  }

  async mark(data: PlannedFile, open: () => Promise<FileReader>, deleted: Uint8Array): Promise<void> {
    const applying = sharedNumbers(data).map((number) => this.#layout.sharedDeletes[number]);
    for (const [block, files] of groupBy(applying, (file) => this.#blocks.get(file))) {
      if (block) await this.#markEqual(block, files, await open(), deleted);
      else await mapConcurrently(files, CONCURRENT_FILES, (file) => this.#markPositions(file, data.path, deleted));
    }
  }

  async #markPositions(file: DeleteFile, dataFile: string, deleted: Uint8Array): Promise<void> {
    const { parquet, paths, positions } = await this.#cached(file, () => openPositions(this.#store, file));
    const args = [columnExpr(0, FILE_PATH.type), literalExpr(dataFile, FILE_PATH.type)];
    const isAboutFile: Expr = { op: 'compare', type: BOOLEAN, outcomes: EQUAL, args };
    const keep = mayMatch(isAboutFile, parquet.rowCounts.length, () => parquet.bounds(paths));
    for (const rowGroup of parquet.rowCounts.keys()) {
      if (!keep[rowGroup]) continue;
      const { longs, rowsOf } = await this.#cached(`${file.path}#${rowGroup}`, async () =>
        byDataFile(await parquet.read(rowGroup, [paths, positions])),
      );
      markRows(longs, rowsOf.get(dataFile) ?? new Int32Array(), deleted);
    }
  }

  /**
   * A data file reads only the files that it wants, until that has cost as much as the whole block does. From then on
   * all look their rows up in the block's hash table. Its further keys do no harm: those that are older than the wanted
   * ones are passed over, and the others lie outside the data file's bounds. NULL equals NULL there.
   */
  async #markEqual(block: Block, wanted: DeleteFile[], data: FileReader, deleted: Uint8Array): Promise<void> {
    const fields = (wanted[0].equalityIds ?? []).map((id) => this.#layout.equalityFields[id]);
    block.demand += wanted.length;
    const isWorthKeeping = block.demand > block.files.length && this.#cachedBytes < MAX_CACHE_BYTES;
    const { index, ends } = await (isWorthKeeping || this.#cache.has(block)
      ? this.#cached(block, () => this.#readDeletedKeys(block.files, fields))
      : this.#readDeletedKeys(wanted, fields));
    const end = ends.get(wanted[0]) as number;
    for (const batch of await data.batches(fields)) {
      const { length, columns } = await readKeys(data, batch, fields);
      const found = index.find(columns, length);
      for (let row = 0; row < length; row++) if (found[row] >= 0 && found[row] < end) deleted[batch.start + row] = 1;
    }
  }

  async #readDeletedKeys(files: readonly DeleteFile[], fields: readonly IcebergField[]): Promise<DeletedKeys> {
    const newestFirst = files.toReversed();
    const batches = await mapConcurrently(newestFirst, CONCURRENT_FILES, async (file) => {
      const reader = await FileReader.open(this.#store, file, this.#layout.mapping);
      return mapConcurrently(reader.parquet.rowGroups, 1, (rowGroup) => readKeys(reader, rowGroup, fields));
    });
    const keys = concatBatches(batches.flat());
    const ends = new Map<DeleteFile, number>();
    let end = 0;
    for (const file of newestFirst) {
      end += file.rowCount;
      ends.set(file, end);
    }
    const bytes = batchBytes(keys) + keys.length * INDEX_ROW_BYTES;
    return { index: new KeyIndex(keys.columns, keys.length), ends, bytes };
  }

  #cached<T extends { bytes: number }>(key: unknown, load: () => Promise<T>): Promise<T> {
    const known = this.#cache.get(key) as Promise<T> | undefined;
    if (known || this.#cachedBytes >= MAX_CACHE_BYTES) return known ?? load();
    const loading = load().then((value) => {
      this.#cachedBytes += value.bytes;
      return value;
    });
    this.#cache.set(key, loading);
    return loading;
  }
}

async function markVector(
  store: Store,
  { path }: DeleteFile,
  { offset, length }: NonNullable<DeleteFile['blob']>,
  deleted: Uint8Array,
): Promise<void> {
  const [bytes] = await store.readRanges(storeLocation(path), [{ start: offset, end: offset + length }]);
  decoding(path, () => decodeVectorFrame(bytes, deleted));
}

/** The file's positions are all about one data file. */
async function markPositions(store: Store, file: DeleteFile, deleted: Uint8Array): Promise<void> {
  const { parquet, positions } = await openPositions(store, file);
  for (const rowGroup of parquet.rowCounts.keys()) {
    markRows(wordsOf((await parquet.read(rowGroup, [positions])).columns[0]), undefined, deleted);
  }
}

async function openPositions(store: Store, { path, size }: DeleteFile): Promise<PositionFile> {
  const file = { location: storeLocation(path), size };
  const parquet = await ParquetReader.open(store, file, { schemaOnly: true });
  const [paths, positions] = [FILE_PATH, POSITION].map(({ name }) => namesOf(parquet.columns).indexOf(name));
  if (paths < 0 || parquet.columns[positions]?.type.kind !== 'bigint') {
    throw corrupt(`${path} holds no position deletes`);
  }
  // The reader holds only the file's end.
  return { parquet, paths, positions, bytes: Math.min(size, MiB) };
}

/** Takes the paths and the positions of some deletes, and finds the rows that are about each path. */
function byDataFile({ length, columns: [paths, positions] }: Batch): {
  longs: Int32Array;
  rowsOf: Map<Value, Int32Array>;
  bytes: number;
} {
  const { groups, firstRows } = groupRows([paths], length);
  const byPath = rowsByGroup(groups, firstRows.length);
  const longs = wordsOf(positions);
  const rowsOf = new Map(byPath.map((rows) => [valueAt(paths, rows[0]), rows]));
  return { longs, rowsOf, bytes: longs.byteLength + sum(byPath, (rows) => rows.byteLength) };
}

/** Like Java, it passes over a position that the file does not have. */
function markRows(longs: Int32Array, rows: Int32Array | undefined, deleted: Uint8Array): void {
  for (let i = 0, count = rows?.length ?? longs.length / 2; i < count; i++) {
    const at = 2 * (rows ? rows[i] : i);
    if (longs[at + 1] === 0) deleted[longs[at]] = 1;
  }
}

/** A field that lies in structs is their only one here. Java tells the two zeros of a float apart. */
async function readKeys(reader: FileReader, rows: Selection, fields: readonly IcebergField[]): Promise<Batch> {
  const leafOf = (column: Column): Column => (column.layout === 'struct' ? leafOf(descend(column, [0])) : column);
  const { length, columns } = await reader.read(rows, fields);
  return { length, columns: columns.map((column) => asBits(leafOf(column))) };
}
