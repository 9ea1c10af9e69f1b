import { positionIn, sum } from '../core/collections.ts';
import { collectOldArrays } from '../core/garbage.ts';
import {
  areLongRows,
  type Batch,
  type BytesColumn,
  batchBytes,
  bytesColumn,
  type Column,
  checkSpan,
  fixedColumn,
  type ListColumn,
  listColumn,
  type StructColumn,
  structColumn,
  wordsOf,
} from './column.ts';
import { dictionaryOf, lookUp } from './dictionary.ts';
import { gatherBytes } from './gather.ts';
import { groupRows } from './key-index.ts';
import { compose, everyRow } from './positions.ts';
import { bytesWithSlack } from './slack.ts';
import { sliceBatch, usedBytes, usedItems } from './slice.ts';

/** Short pieces lose their dictionary. Up to this share of rows, they are looked up again. */
const MAX_PLAIN_SHARE = 1 / 16;

/** Joins one or more columns of one type end to end. */
export function concat(columns: readonly Column[]): Column {
  const [first] = columns;
  if (columns.length === 1) return first;
  const shared = sharedDictionary(columns);
  const mayHaveNulls = columns.some((column) => column.nulls);
  if (shared) return lookUp(shared.entries, concatArrays(Int32Array, shared.indexes), mayHaveNulls);
  const nulls = mayHaveNulls ? concatNulls(columns) : undefined;
  switch (first.layout) {
    case 'fixed':
      return fixedColumn(first.type, concatArrays(Int32Array, columns.map(wordsOf)), nulls);
    case 'bytes': {
      const parts = columns as BytesColumn[];
      const offsets = concatOffsets(parts);
      const bytes = fillWith(bytesWithSlack(offsets[offsets.length - 1]), parts.map(usedBytes));
      return bytesColumn(first.type, offsets, bytes, nulls);
    }
    case 'list': {
      const parts = columns as ListColumn[];
      return listColumn(first.type, concatOffsets(parts), concat(parts.map(usedItems)), nulls);
    }
    case 'struct': {
      const children = first.children.map((_, i) => concat((columns as StructColumn[]).map((c) => c.children[i])));
      return structColumn(first.type, children, nulls);
    }
  }
}

/** One dictionary for some columns, and the indexes of each into it. The result is undefined unless nearly all rows have one. */
export function sharedDictionary(
  columns: readonly Column[],
): { entries: BytesColumn; indexes: Int32Array[] } | undefined {
  if (!columns.some(dictionaryOf)) return undefined;
  const plain = columns.filter((column) => !dictionaryOf(column));
  const rowsIn = (some: readonly Column[]): number => sum(some, ({ length }) => length);
  if (rowsIn(plain) > MAX_PLAIN_SHARE * rowsIn(columns) || plain.some(({ nulls }) => nulls?.includes(1)))
    return undefined;
  const dictionaries = (columns as BytesColumn[]).map(
    (column) => column.dictionary ?? { entries: column, indexes: everyRow(column.length) },
  );
  const lists = [...new Set(dictionaries.map(({ entries }) => entries))];
  const all = concat(lists) as BytesColumn;
  const { groups, firstRows } = groupRows([all], all.length);
  const renumbered = new Map<BytesColumn, Int32Array | undefined>();
  let start = 0;
  for (const list of lists) {
    const own = groups.subarray(start, start + list.length);
    renumbered.set(list, own.every((group, entry) => group === entry) ? undefined : own);
    start += list.length;
  }
  return {
    entries: gatherBytes(all, Int32Array.from(firstRows)),
    indexes: dictionaries.map(({ entries, indexes }) => {
      const numbers = renumbered.get(entries);
      return numbers ? compose(numbers, indexes) : indexes;
    }),
  };
}

/** Joins batches end to end. A column that repeats an earlier one in every batch is joined only once. */
export function concatBatches(batches: readonly Batch[]): Batch {
  const columns: Column[] = [];
  batches[0].columns.forEach((column, i) => {
    const first = positionIn(batches[0].columns, column);
    const repeats = first < i && batches.every((batch) => batch.columns[first] === batch.columns[i]);
    columns.push(repeats ? columns[first] : concat(batches.map((batch) => batch.columns[i])));
  });
  return { length: sum(batches, (batch) => batch.length), columns };
}

/**
 * Regroups a stream into batches that are as large as both limits allow, and never empty. A batch that `staysWhole`
 * passes as it is if it is within the limits and has half of the rows that they allow.
 */
export async function* rebatch(
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  limit: { rows: number; bytes: number },
  staysWhole: (batch: Batch) => boolean = () => false,
): AsyncGenerator<Batch> {
  let held: Batch[] = [];
  let rows = 0;
  let bytes = 0;
  const release = (): Batch => {
    const whole = concatBatches(held);
    held = [];
    rows = 0;
    bytes = 0;
    return whole;
  };
  for await (const batch of batches) {
    const rowBytes = batchBytes(batch) / batch.length;
    if (areLongRows(rowBytes, 1)) collectOldArrays();
    const most = Math.min(limit.rows, limit.bytes / rowBytes);
    if (batch.length <= most && 2 * batch.length >= most && staysWhole(batch)) {
      if (rows > 0) yield release();
      yield batch;
      continue;
    }
    for (let start = 0; start < batch.length; ) {
      const room = Math.min(limit.rows - rows, Math.ceil((limit.bytes - bytes) / rowBytes));
      const count = Math.min(room, batch.length - start);
      held.push(sliceBatch(batch, start, start + count));
      start += count;
      rows += count;
      bytes += count * rowBytes;
      if (count >= room) yield release();
    }
  }
  if (rows > 0) yield release();
}

export function concatArrays<T extends Uint8Array | Int32Array>(
  Type: new (length: number) => T,
  parts: readonly T[],
): T {
  return fillWith(new Type(sum(parts, (part) => part.length)), parts);
}

export function fillWith<T extends Uint8Array | Int32Array>(whole: T, parts: readonly T[]): T {
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

function concatNulls(columns: readonly Column[]): Uint8Array {
  const masks = columns.map((column) => column.nulls ?? new Uint8Array(column.length));
  return concatArrays(Uint8Array, masks);
}

function concatOffsets(columns: readonly (BytesColumn | ListColumn)[]): Int32Array {
  checkSpan(sum(columns, ({ offsets, length }) => offsets[length] - offsets[0]));
  const whole = new Int32Array(sum(columns, (column) => column.length) + 1);
  let row = 0;
  for (const { offsets, length } of columns) {
    shiftOffsets(offsets, 0, length, whole, row);
    row += length;
  }
  return whole;
}

/** Gives the rows of `target` from `first` on the sizes of rows `start` up to `end`. */
export function shiftOffsets(source: Int32Array, start: number, end: number, target: Int32Array, first: number): void {
  const shift = target[first] - source[start];
  for (let from = start + 1, to = first + 1; from <= end; from++, to++) target[to] = source[from] + shift;
}
