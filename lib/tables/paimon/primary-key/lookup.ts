import { type Batch, type Column, pick, wordsOf } from '../../../columns/column.ts';
import { type Comparator, comparator } from '../../../columns/compare.ts';
import { concatArrays, concatBatches } from '../../../columns/concat.ts';
import { everyRow, setRows } from '../../../columns/positions.ts';
import { sortedRows } from '../../../columns/sort.ts';
import { constant, takeBatch } from '../../../columns/take.ts';
import { fromValues } from '../../../columns/values.ts';
import { lazily, mapConcurrently, positionIn } from '../../../core/collections.ts';
import { findExactName } from '../../../core/names.ts';
import type { Field } from '../../../core/types.ts';
import { type Selection, selectAmong, selectedFlags, selectedFrom } from '../../../files/parquet/selection.ts';
import type { Store } from '../../../storage/store.ts';
import { Fold, historiesOf } from '../merge-engines/fold.ts';
import { withLevels } from '../merge-engines/nearest-level.ts';
import { equivalentRecords } from '../merge-engines/record-reader.ts';
import { fieldsAt, keyTypesOf, layoutOf } from '../metadata/layout.ts';
import type { TableSchema } from '../metadata/schema.ts';
import { readVector } from '../metadata/vector-file.ts';
import {
  DataFileReader,
  isRetraction,
  SEQUENCE_NUMBER,
  type StoredFile,
  VALUE_KIND,
  type WrittenSchemas,
} from '../read/file-reader.ts';
import { batchesWithKeys, keysInFile, matchSorted, unmarked } from './key-search.ts';
import { keyRanges } from './sorted-runs.ts';

const CONCURRENT_FILES = 4;
const CONCURRENT_ROW_GROUPS = 2;
const LAST_NUMBER = 2n ** 63n - 1n;

/** Says for each key whether the table has a row with it, and gives that row's values, or else NULL. */
export interface Found {
  exists: Uint8Array;
  values: Batch;
}

/**
 * Looks keys up in one bucket, where a record that a deletion vector marks does not count. It reads the key columns of
 * the row groups and pages whose bounds admit a key, and other columns only where a key is found. Keys ascend, with none repeated.
 */
export class KeyLookup {
  readonly #readers: (() => Promise<DataFileReader>)[];
  readonly #vectors: (() => Promise<Uint8Array | undefined>)[];
  readonly #files: readonly StoredFile[];
  readonly #schema: TableSchema;
  readonly #keyFields: readonly Field[];
  readonly #ranges: Column[];

  constructor(store: Store, files: readonly StoredFile[], schemas: WrittenSchemas, schema: TableSchema) {
    this.#readers = files.map((file) => lazily(() => DataFileReader.open(store, file, schemas)));
    this.#vectors = files.map(({ vector, rowCount }) =>
      lazily(async () => vector && readVector(store, vector, rowCount)),
    );
    this.#files = files;
    this.#schema = schema;
    this.#keyFields = fieldsAt(schema, layoutOf(schema).key);
    this.#ranges = keyRanges(files, keyTypesOf(schema));
  }

  async find(keys: Batch, fields: readonly Field[]): Promise<Found> {
    // Under every engine, a key with records and no retraction has a row.
    if (fields.length === 0 && this.#files.every((file) => file.deleteRowCount === 0)) {
      return { exists: await this.holds(keys), values: pick(keys, []) };
    }
    const wanted = fields.map(({ name }) => findExactName(name, this.#schema.fields));
    const fold = new Fold(this.#schema, wanted);
    const { records, rows } = await this.fold(keys, fold);
    const kinds = wordsOf(records.columns[fold.columns.length]);
    const exists = new Uint8Array(keys.length);
    for (let key = 0; key < rows.length; key++) {
      if (rows[key] >= 0 && !isRetraction(kinds[rows[key]])) exists[key] = 1;
      else rows[key] = -1;
    }
    const positions = wanted.map((position) => positionIn(fold.columns, position));
    return { exists, values: takeBatch(pick(records, positions), rows) };
  }

  /** Says for each key whether it has any record, even a retraction. */
  async holds(keys: Batch): Promise<Uint8Array> {
    const held = new Uint8Array(keys.length);
    await this.#search(keys, [], async (found) => setRows(held, found, 1));
    return held;
  }

  /**
   * The folded record of each key that has any, and for each key its row among those, or -1. `next` has one more
   * record for each key, with the fold's columns and a kind. It is folded in as if it had been written last.
   */
  async fold(keys: Batch, fold: Fold, next?: Batch): Promise<{ records: Batch; rows: Int32Array }> {
    const fields = fieldsAt(this.#schema, fold.columns);
    const read = withLevels(this.#schema, equivalentRecords(fields, this.#files, keyTypesOf(this.#schema)));
    const none = [...fields, VALUE_KIND, SEQUENCE_NUMBER].map(({ type }) => fromValues(type, []));
    const batches: Batch[] = [{ length: 0, columns: none }];
    const found: Int32Array[] = [];
    if (next) {
      const numbers = constant(SEQUENCE_NUMBER.type, LAST_NUMBER, next.length);
      batches.push({ length: next.length, columns: [...next.columns, numbers] });
      found.push(everyRow(next.length));
    }
    await this.#search(keys, fields, async (own, ...records) => {
      batches.push(await read(...records));
      found.push(own);
    });
    const owners = concatArrays(Int32Array, found);
    const byKey: Comparator = (a, b) => owners[a] - owners[b];
    const histories = historiesOf(sortedRows(owners.length, byKey), byKey);
    const records = fold.apply(concatBatches(batches), histories);
    const rows = new Int32Array(keys.length).fill(-1);
    for (let row = 0; row < records.length; row++) rows[owners[histories.rows[histories.starts[row]]]] = row;
    return { records, rows };
  }

  /** Marks the records of the keys. A file's mask has a byte for each of its records, and begins as its vector. */
  async mark(keys: Batch, masks: Map<StoredFile, Uint8Array>): Promise<void> {
    await this.#search(keys, [], async (_keys, file, _reader, records) => {
      const earlier = await this.#vectors[this.#files.indexOf(file)]();
      const mask = masks.get(file) ?? earlier?.slice() ?? new Uint8Array(file.rowCount);
      masks.set(file, mask);
      setRows(mask, selectedFrom(0, records), 1);
    });
  }

  /** Visits each batch that has some of the keys, with their numbers and their records, of which it may read `fields`. */
  async #search(
    keys: Batch,
    fields: readonly Field[],
    visit: (found: Int32Array, file: StoredFile, reader: DataFileReader, records: Selection) => Promise<void>,
  ): Promise<void> {
    const files = this.#files;
    const toRanges = comparator(keys.columns, this.#ranges);
    await mapConcurrently(files, CONCURRENT_FILES, async (file, index) => {
      const inFile = keysInFile(keys, toRanges, index, files.length);
      if (inFile[0] >= inFile[1]) return;
      const [reader, marked] = await Promise.all([this.#readers[index](), this.#vectors[index]()]);
      const candidates = await batchesWithKeys(reader, this.#keyFields, keys, inFile, fields);
      // The parts of a large row group must be read in order.
      const areParts = new Set(candidates.map(({ interval }) => interval)).size < candidates.length;
      await mapConcurrently(candidates, areParts ? 1 : CONCURRENT_ROW_GROUPS, async ({ selection, interval }) => {
        const stored = await reader.read(selection, this.#keyFields);
        const all = matchSorted(keys, interval, stored);
        const matches = marked ? unmarked(all, selectedFlags(marked, selection)) : all;
        if (matches.keys.length > 0) await visit(matches.keys, file, reader, selectAmong(selection, matches.rows));
      });
    });
  }
}
