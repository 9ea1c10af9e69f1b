import type { DataType } from '../core/types.ts';
import { MiB } from '../core/units.ts';
import { type BytesColumn, type Column, columnBytes, type Dictionary } from './column.ts';
import { gatherBytes } from './gather.ts';
import { groupRows } from './key-index.ts';

/**
 * Text with few different values travels as indexes into a dictionary, from a Parquet file through filters, sorts and
 * shuffles into the next file. Such a column is an ordinary `BytesColumn` too: the first code that asks for its
 * offsets or bytes expands it.
 */

/** A dictionary is kept while each entry stands for this many rows on average. */
const MIN_REPEATS = 4;
const MAX_ENTRIES = 4096;
const MAX_ENTRY_BYTES = MiB;

/** The entries at some indexes, where -1 gives NULL. The entries must differ, and none may be NULL. */
export function lookUp(entries: BytesColumn, indexes: Int32Array, mayHaveNulls = true): Column {
  const dictionary = { entries, indexes };
  const nulls = mayHaveNulls ? nullsOf(indexes) : undefined;
  return isWorthKeeping(entries, indexes.length)
    ? new DictionaryColumn(dictionary, nulls)
    : gatherBytes(entries, indexes, nulls);
}

/** Whether a file's dictionary may be given to `lookUp`. Parquet does not promise that its entries differ. */
export function canKeep(entries: Column): boolean {
  if (entries.layout !== 'bytes' || !isWorthKeeping(entries, Infinity)) return false;
  return groupRows([entries], entries.length).firstRows.length === entries.length;
}

export function dictionaryOf(column: Column): Dictionary | undefined {
  return column.layout === 'bytes' ? column.dictionary : undefined;
}

/** The same values under a type that stores them in the same way. */
export function withType(column: Column, type: DataType): Column {
  const dictionary = dictionaryOf(column);
  if (!dictionary) return { ...column, type };
  return new DictionaryColumn({ ...dictionary, entries: { ...dictionary.entries, type } }, column.nulls);
}

function isWorthKeeping(entries: Column, rowCount: number): boolean {
  const most = Math.min(rowCount / MIN_REPEATS, MAX_ENTRIES);
  return entries.length > 0 && entries.length <= most && columnBytes(entries) <= MAX_ENTRY_BYTES;
}

function nullsOf(indexes: Int32Array): Uint8Array | undefined {
  if (!indexes.includes(-1)) return undefined;
  const nulls = new Uint8Array(indexes.length);
  for (let row = 0; row < nulls.length; row++) nulls[row] = indexes[row] >>> 31;
  return nulls;
}

/**
 * The offsets and bytes are properties of its own, and the dictionary is not. So a copy that is made by spreading, as in
 * `{ ...column, nulls }`, is a plain column with the right values.
 */
class DictionaryColumn implements BytesColumn {
  static readonly #BUFFERS: PropertyDescriptorMap & ThisType<DictionaryColumn> = {
    offsets: {
      enumerable: true,
      get() {
        return this.#expand().offsets;
      },
    },
    bytes: {
      enumerable: true,
      get() {
        return this.#expand().bytes;
      },
    },
  };

  readonly layout = 'bytes';
  readonly type: DataType;
  readonly length: number;
  readonly nulls: Uint8Array | undefined;
  declare readonly offsets: Int32Array;
  declare readonly bytes: Uint8Array;
  readonly #dictionary: Dictionary;
  #expanded: BytesColumn | undefined;

  constructor(dictionary: Dictionary, nulls: Uint8Array | undefined) {
    this.type = dictionary.entries.type;
    this.length = dictionary.indexes.length;
    this.nulls = nulls;
    this.#dictionary = dictionary;
    Object.defineProperties(this, DictionaryColumn.#BUFFERS);
  }

  get dictionary(): Dictionary {
    return this.#dictionary;
  }

  #expand(): BytesColumn {
    this.#expanded ??= gatherBytes(this.#dictionary.entries, this.#dictionary.indexes, this.nulls);
    return this.#expanded;
  }
}
