import { type Batch, pick } from '../columns/column.ts';
import { compose } from '../columns/positions.ts';
import { takeBatch } from '../columns/take.ts';
import { positionIn } from '../core/collections.ts';

/** Rows whose columns are fetched only when somebody wants them. */
export interface LazyRows {
  length: number;
  /** Some columns of all rows, or of the given ones. Those ascend, and may repeat. */
  read(columns: readonly number[], rows?: Int32Array): Promise<Batch>;
}

/** A batch as lazy rows, which may be read in any order. `positions` numbers its columns, by default from 0. */
export function inMemory(batch: Batch, positions?: readonly number[]): LazyRows {
  return {
    length: batch.length,
    read: async (columns, rows) =>
      atRows(pick(batch, positions ? columns.map((column) => positionIn(positions, column)) : columns), rows),
  };
}

export function atRows(batch: Batch, rows: Int32Array | undefined): Batch {
  return rows ? takeBatch(batch, rows) : batch;
}

/** The given rows, as often as they are given. */
export function subset(base: LazyRows, rows: Int32Array): LazyRows {
  return { length: rows.length, read: (columns, inner) => base.read(columns, inner ? compose(rows, inner) : rows) };
}

/** This is `subset` for rows that do not repeat, so that keeping all of them costs nothing. */
export function narrow(base: LazyRows, rows: Int32Array): LazyRows {
  return rows.length === base.length ? base : subset(base, rows);
}

/** Two sets of equally many rows as one. The columns of the right one are numbered from `width`. */
export function sideBySide(left: LazyRows, width: number, right: LazyRows): LazyRows {
  const readSome = async (side: LazyRows, columns: number[], rows?: Int32Array): Promise<Batch['columns']> =>
    columns.length > 0 ? (await side.read(columns, rows)).columns : [];
  return {
    length: left.length,
    async read(columns, rows) {
      const own = columns.filter((column) => column < width);
      const other = columns.filter((column) => column >= width);
      const inRight = other.map((column) => column - width);
      const found = [...(await readSome(left, own, rows)), ...(await readSome(right, inRight, rows))];
      const order = [...own, ...other];
      return {
        length: rows?.length ?? left.length,
        columns: columns.map((column) => found[positionIn(order, column)]),
      };
    },
  };
}
