import { BATCH_ROWS, type Batch, type Column, columnBytes, strideOf } from '../../../columns/column.ts';
import { isEveryRow } from '../../../columns/positions.ts';
import { sliceBatch } from '../../../columns/slice.ts';
import { takeBatch } from '../../../columns/take.ts';
import { sum } from '../../../core/collections.ts';

/** A stretch of the result, as each side's wanted columns. */
export interface Joined {
  probe: Batch;
  build: Batch;
}

/** Gathers paired rows of two batches, in batches of about `maxBytes` at most. */
export function* gatherPairs(
  from: Joined,
  { probe, build }: Record<keyof Joined, Int32Array>,
  maxBytes: number,
): Generator<Joined> {
  const bytes = bytesTaken(from.probe.columns, probe) + bytesTaken(from.build.columns, build);
  if (bytes <= maxBytes || probe.length === 1) {
    yield { probe: takeOrSlice(from.probe, probe), build: takeOrSlice(from.build, build) };
    return;
  }
  const middle = probe.length >>> 1;
  yield* gatherPairs(from, { probe: probe.subarray(0, middle), build: build.subarray(0, middle) }, maxBytes);
  yield* gatherPairs(from, { probe: probe.subarray(middle), build: build.subarray(middle) }, maxBytes);
}

export function* chunksOfRows(rows: Int32Array, size = BATCH_ROWS): Generator<Int32Array> {
  for (let start = 0; start < rows.length; start += size) yield rows.subarray(start, start + size);
}

/** Consecutive rows share the batch's memory. */
export function takeOrSlice(batch: Batch, rows: Int32Array): Batch {
  if (isEveryRow(rows, batch.length) || !areConsecutive(rows)) return takeBatch(batch, rows);
  return sliceBatch(batch, rows[0], rows[0] + rows.length);
}

function areConsecutive(rows: Int32Array): boolean {
  const first = rows[0];
  for (let i = 1; i < rows.length; i++) if (rows[i] !== first + i) return false;
  return first >= 0;
}

/** Counts the rows themselves, since one long value may be taken many times. */
export function bytesTaken(columns: readonly Column[], rows: Int32Array): number {
  return sum(columns, (column) => {
    if (column.layout === 'fixed') return 4 * strideOf(column.type) * rows.length;
    if (column.layout === 'struct') return bytesTaken(column.children, rows);
    const unit = column.layout === 'bytes' ? 1 : columnBytes(column.items) / (column.items.length || 1);
    return 4 * rows.length + unit * spanTaken(column.offsets, rows);
  });
}

function spanTaken(offsets: Int32Array, rows: Int32Array): number {
  let span = 0;
  for (let i = 0; i < rows.length; i++) if (rows[i] >= 0) span += offsets[rows[i] + 1] - offsets[rows[i]];
  return span;
}
