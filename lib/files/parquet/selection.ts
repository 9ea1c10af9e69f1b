import type { Column } from '../../columns/column.ts';
import { compose, countedFrom, everyRow } from '../../columns/positions.ts';
import { take } from '../../columns/take.ts';
import { range } from '../../core/collections.ts';

/** The rows from `start` up to `end` of a file, which lie in one row group, or some of them. */
export interface Selection {
  start: number;
  end: number;
  /** Only these rows are meant. They count from `start`, ascend and do not repeat. */
  rows?: Int32Array;
}

export function selectedCount({ start, end, rows }: Selection): number {
  return rows?.length ?? end - start;
}

/** The row of the file that is the nth of a selection. */
export function selectedRow({ start, rows }: Selection, nth: number): number {
  return start + (rows ? rows[nth] : nth);
}

/** The selected rows, counted from the row `origin` of the file. */
export function selectedFrom(origin: number, { start, end, rows }: Selection): Int32Array {
  return countedFrom(origin - start, rows ?? everyRow(end - start));
}

/** Keeps some of the selected rows, which are given by their ascending numbers among those. */
export function selectAmong({ start, end, rows }: Selection, chosen: Int32Array): Selection {
  if (chosen.length === end - start) return { start, end };
  return { start, end, rows: rows ? compose(rows, chosen) : chosen };
}

/** The selected flags of a mask that has one for each row of the file. */
export function selectedFlags(mask: Uint8Array, { start, end, rows }: Selection): Uint8Array {
  return rows ? Uint8Array.from(rows, (row) => mask[start + row]) : mask.subarray(start, end);
}

/** The selected values of a column that has all rows from `start` up to `end`. */
export function selectedValues(column: Column, { rows }: Selection): Column {
  return rows ? take(column, rows) : column;
}

/** Cuts all rows from `start` up to `end` into about `count` even selections, of which none is empty. */
export function cutEvenly({ start, end }: Selection, count: number): Selection[] {
  const parts = Math.min(Math.max(Math.ceil(count), 1), end - start);
  const cut = (part: number): number => start + Math.ceil(((end - start) * part) / parts);
  return range(parts).map((part) => ({ start: cut(part), end: cut(part + 1) }));
}

/** A share of the rows of one row group, which a task reads alone. */
export interface Share {
  index: number;
  count: number;
}

/** Cuts the batches of a whole row group down to a share of its rows. Without one they stay as they are. */
export function batchesWithin(batches: Selection[], share: Share | undefined): Selection[] {
  if (!share || batches.length === 0) return batches;
  const [first, last] = [batches[0].start, batches[batches.length - 1].end];
  const cut = (index: number): number => first + Math.floor(((last - first) * index) / share.count);
  return batches
    .map(({ start, end }) => ({ start: Math.max(start, cut(share.index)), end: Math.min(end, cut(share.index + 1)) }))
    .filter(({ start, end }) => start < end);
}
