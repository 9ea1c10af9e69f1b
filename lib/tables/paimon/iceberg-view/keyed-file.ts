import { type Batch, type Column, fixedColumn } from '../../../columns/column.ts';
import { comparator } from '../../../columns/compare.ts';
import { allRows, take } from '../../../columns/take.ts';
import { lazily, mapAhead } from '../../../core/collections.ts';
import { type Field, INT } from '../../../core/types.ts';
import { keysInFile, matchSorted, rowGroupsWithKeys } from '../primary-key/key-search.ts';
import { keyRanges } from '../primary-key/sorted-runs.ts';
import { type DataFileReader, SEQUENCE_NUMBER, type StoredFile, VALUE_KIND } from '../read/file-reader.ts';

/** Some records of one file or run. */
export interface Records {
  /** The columns that order them, their kind, their sequence number, their file's number and their position in it. */
  batch: Batch;
  /** For each record, the position of its key among those that are being judged. */
  keys: Int32Array;
}

/** Reads what a `Records` holds from one data file. */
export class KeyedFile {
  readonly stored: StoredFile;
  readonly #open: () => Promise<DataFileReader>;
  readonly #number: number;
  readonly #keyFields: readonly Field[];
  readonly #fields: Field[];
  readonly #ends: Column[];
  /** The keys of successive searches ascend, so only the row group that one ended in can be needed again. */
  #last: { rowGroup: number; keys: Batch; values?: Batch } | undefined;

  constructor(
    open: () => Promise<DataFileReader>,
    stored: StoredFile,
    number: number,
    keyFields: readonly Field[],
    ordering: readonly Field[],
  ) {
    this.#open = lazily(open);
    this.stored = stored;
    this.#number = number;
    this.#keyFields = keyFields;
    this.#fields = [...ordering, ...(stored.deleteRowCount === 0 ? [] : [VALUE_KIND]), SEQUENCE_NUMBER];
    const keyTypes = keyFields.map((field) => field.type);
    this.#ends = keyRanges([stored], keyTypes);
  }

  /** Reads every record, with its key in front. */
  async *all(): AsyncGenerator<Batch> {
    const reader = await this.#open();
    const count = this.#keyFields.length;
    const fields = [...this.#keyFields, ...this.#fields];
    yield* mapAhead(await reader.batches(fields), async (batch) => {
      const { length, columns } = await reader.read(batch, fields);
      const records = this.#records(columns.slice(count), allRows(length), batch.start);
      return { length, columns: [...columns.slice(0, count), ...records.columns] };
    });
  }

  /** Reads the records of some ascending keys. */
  async find(keys: Batch): Promise<Records[]> {
    const inFile = keysInFile(keys, comparator(keys.columns, this.#ends), 0, 1);
    const found: Records[] = [];
    if (inFile[0] < inFile[1]) {
      const reader = await this.#open();
      for (const { rowGroup, interval } of rowGroupsWithKeys(reader, this.#keyFields, keys, inFile)) {
        const group = reader.parquet.rowGroups[rowGroup];
        if (this.#last?.rowGroup !== rowGroup)
          this.#last = { rowGroup, keys: await reader.read(group, this.#keyFields) };
        const last = this.#last;
        const matches = matchSorted(keys, interval, last.keys);
        if (matches.keys.length === 0) continue;
        last.values ??= await reader.read(group, this.#fields);
        const values = last.values.columns.map((column) => take(column, matches.rows));
        found.push({ batch: this.#records(values, matches.rows, group.start), keys: matches.keys });
      }
    }
    if (inFile[1] < keys.length) this.#last = undefined;
    return found;
  }

  #records(values: readonly Column[], rows: Int32Array, start: number): Batch {
    const { length } = rows;
    const inserts = this.stored.deleteRowCount === 0 ? [fixedColumn(VALUE_KIND.type, new Int32Array(length))] : [];
    const positions = new Int32Array(length);
    for (let i = 0; i < length; i++) positions[i] = start + rows[i];
    const places = [new Int32Array(length).fill(this.#number), positions].map((words) => fixedColumn(INT, words));
    return { length, columns: [...values.toSpliced(-1, 0, ...inserts), ...places] };
  }
}
