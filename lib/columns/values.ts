import { type DataType, itemType, type Value } from '../core/types.ts';
import {
  asBuffer,
  type Batch,
  bytesColumn,
  type Column,
  type FixedColumn,
  fixedColumn,
  floats,
  int64s,
  listColumn,
  strideOf,
  structColumn,
} from './column.ts';

/** Reads single values, for input, output and metadata. Loops over rows work on the buffers instead. */
export function valueReader(column: Column): (row: number) => Value {
  const read = presentReader(column);
  const { nulls } = column;
  return nulls ? (row) => (nulls[row] ? null : read(row)) : read;
}

export function valueAt(column: Column, row: number): Value {
  return valueReader(column)(row);
}

export function toValues(column: Column): Value[] {
  const read = valueReader(column);
  return Array.from({ length: column.length }, (_, row) => read(row));
}

export function* rowsOf(batch: Batch): Generator<Value[]> {
  const readers = batch.columns.map(valueReader);
  for (let row = 0; row < batch.length; row++) yield readers.map((read) => read(row));
}

function presentReader(column: Column): (row: number) => Value {
  switch (column.layout) {
    case 'fixed':
      return fixedReader(column);
    case 'bytes': {
      const { offsets } = column;
      const bytes = asBuffer(column.bytes);
      if (column.type.kind === 'string') return (row) => bytes.toString('utf8', offsets[row], offsets[row + 1]);
      return (row) => new Uint8Array(bytes.subarray(offsets[row], offsets[row + 1]));
    }
    case 'list': {
      const { offsets } = column;
      const read = valueReader(column.items);
      return (row) => Array.from({ length: offsets[row + 1] - offsets[row] }, (_, i) => read(offsets[row] + i));
    }
    case 'struct': {
      const readers = column.children.map(valueReader);
      return (row) => readers.map((read) => read(row));
    }
  }
}

function fixedReader(column: FixedColumn): (row: number) => Value {
  const { type, words } = column;
  if (type.kind === 'boolean') return (row) => words[row] !== 0;
  if (type.kind === 'float' || type.kind === 'double') {
    const numbers = floats(column);
    return (row) => numbers[row];
  }
  if (strideOf(type) === 1) return (row) => words[row];
  const longs = int64s(column);
  if (strideOf(type) === 2) return (row) => longs[row];
  return (row) => (longs[2 * row + 1] << 64n) | BigInt.asUintN(64, longs[2 * row]);
}

/** Builds a column from values in their stored form, which must fit the type. */
export function fromValues(type: DataType, values: readonly Value[]): Column {
  const nulls = values.includes(null) ? Uint8Array.from(values, (value) => Number(value === null)) : undefined;
  switch (type.kind) {
    case 'string':
    case 'binary': {
      const present = values.map((value) => (value ?? '') as string | Uint8Array);
      const offsets = offsetsOf(present, (value) => Buffer.byteLength(value));
      const bytes = Buffer.allocUnsafeSlow(offsets[values.length]);
      present.forEach((value, row) => {
        if (typeof value === 'string') bytes.write(value, offsets[row]);
        else bytes.set(value, offsets[row]);
      });
      return bytesColumn(type, offsets, new Uint8Array(bytes.buffer), nulls);
    }
    case 'array':
    case 'map': {
      const lists = values.map((value) => (value ?? []) as Value[]);
      const offsets = offsetsOf(lists, (list) => list.length);
      return listColumn(type, offsets, fromValues(itemType(type), lists.flat()), nulls);
    }
    case 'row': {
      const cells = (index: number): Value[] => values.map((value) => (value as Value[] | null)?.[index] ?? null);
      const children = type.fields.map((field, index) => fromValues(field.type, cells(index)));
      return structColumn(type, children, nulls);
    }
    default: {
      const column = fixedColumn(type, new Int32Array(values.length * strideOf(type)), nulls);
      const write = fixedWriter(column);
      values.forEach((value, row) => {
        if (value !== null) write(row, value);
      });
      return column;
    }
  }
}

/** Fills a column that is still being built. */
export function fixedWriter(column: FixedColumn): (row: number, value: Value) => void {
  const { type } = column;
  const floating = type.kind === 'float' || type.kind === 'double';
  if (floating || strideOf(type) === 1) {
    const numbers = floating ? floats(column) : column.words;
    return (row, value) => {
      numbers[row] = Number(value);
    };
  }
  const longs = int64s(column);
  if (strideOf(type) === 2) {
    return (row, value) => {
      longs[row] = value as bigint;
    };
  }
  return (row, value) => {
    longs[2 * row] = value as bigint;
    longs[2 * row + 1] = (value as bigint) >> 64n;
  };
}

function offsetsOf<T>(items: readonly T[], lengthOf: (item: T) => number): Int32Array {
  const offsets = new Int32Array(items.length + 1);
  for (let i = 0; i < items.length; i++) offsets[i + 1] = offsets[i] + lengthOf(items[i]);
  return offsets;
}

/** One row as columns of length 1. */
export function fromRow(types: readonly DataType[], values: readonly Value[]): Column[] {
  return types.map((type, i) => fromValues(type, [values[i]]));
}
