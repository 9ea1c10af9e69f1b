import { type Batch, type BytesColumn, type Column, type ListColumn, mapColumns, strideOf } from './column.ts';
import { dictionaryOf, lookUp } from './dictionary.ts';
import { countedFrom } from './positions.ts';

/** Rows `start` up to `end`, sharing the buffers. */
export function slice(column: Column, start: number, end: number): Column {
  if (start === 0 && end === column.length) return column;
  const dictionary = dictionaryOf(column);
  if (dictionary)
    return lookUp(dictionary.entries, dictionary.indexes.subarray(start, end), column.nulls !== undefined);
  const length = end - start;
  const nulls = column.nulls?.subarray(start, end);
  switch (column.layout) {
    case 'fixed': {
      const stride = strideOf(column.type);
      return { ...column, length, nulls, words: column.words.subarray(start * stride, end * stride) };
    }
    case 'struct':
      return { ...column, length, nulls, children: column.children.map((child) => slice(child, start, end)) };
    default:
      return { ...column, length, nulls, offsets: column.offsets.subarray(start, end + 1) };
  }
}

export function sliceBatch(batch: Batch, start: number, end: number): Batch {
  return { length: end - start, columns: mapColumns(batch, (column) => slice(column, start, end)) };
}

/** Cuts a batch into consecutive batches of at most `rows` rows. */
export function* piecesOf(batch: Batch, rows: number): Generator<Batch> {
  for (let start = 0; start < batch.length; start += rows) {
    yield sliceBatch(batch, start, Math.min(start + rows, batch.length));
  }
}

/** The offsets of a column, moved to begin at 0. They go with `usedBytes` or `usedItems`. */
export function zeroBasedOffsets({ offsets }: BytesColumn | ListColumn): Int32Array {
  return countedFrom(offsets[0], offsets);
}

export function usedBytes({ bytes, offsets, length }: BytesColumn): Uint8Array {
  return bytes.subarray(offsets[0], offsets[length]);
}

export function usedItems({ items, offsets, length }: ListColumn): Column {
  return slice(items, offsets[0], offsets[length]);
}
