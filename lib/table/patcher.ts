import type { Batch, Column } from '../columns/column.ts';
import { patch } from '../columns/patch.ts';
import { compose, everyRow, rowsOtherThan, setRows } from '../columns/positions.ts';
import { take } from '../columns/take.ts';
import { positionIn } from '../core/collections.ts';
import { MiB } from '../core/units.ts';
import { cutEvenly, selectedCount, selectedFlags } from '../files/parquet/selection.ts';
import { atRows, type LazyRows, narrow } from './lazy-rows.ts';
import type { PositionedRows, Span, TestedSpan } from './positioned-rows.ts';
import type { Access, Decide, Edit } from './target.ts';

/** An edit holds several copies of a span: the old rows, the source's, the new values and the result. */
const SPAN_BYTES = 8 * MiB;

/** Goes through a split once, asks what becomes of its rows, and streams the result. */
export class Patcher {
  /** The mask has a byte for each row, and takes in the edit's own deletions as the stream passes them. */
  deleted: Uint8Array = new Uint8Array();
  deletedCount = 0;
  updatedCount = 0;
  /** The rows that were there before the edit. */
  liveCount = 0;
  readonly #rows: PositionedRows;
  readonly #access: Access;
  readonly #decide: Decide;

  constructor(rows: PositionedRows, access: Access, decide: Decide) {
    this.#rows = rows;
    this.#access = access;
    this.#decide = decide;
  }

  /** Streams these columns of every row that remains. If nothing changes, it reads and gives no rows. */
  rewritten(columns: readonly number[]): AsyncGenerator<Batch> {
    return this.#patch(columns, false);
  }

  /** Streams the touched columns of every row, deleted ones included. If no row is updated, it gives none. */
  touchedColumns(): AsyncGenerator<Batch> {
    return this.#patch(this.#access.touched, true);
  }

  /** These columns of the updated rows alone, which then count as deleted. `read` gives some rows of a span. */
  async *updatedRows(
    columns: readonly number[],
    read: (span: Span, columns: readonly number[], rows: Int32Array) => Promise<Batch>,
  ): AsyncGenerator<Batch> {
    const { touched } = this.#access;
    const kept = columns.filter((column) => positionIn(touched, column) < 0);
    for (const span of await this.#start(columns)) {
      const edit = span.mayMatch ? await this.#edit(span) : undefined;
      if (!edit || edit.updated.length === 0) continue;
      setRows(this.deleted.subarray(span.start, span.end), edit.updated, 1);
      const before = await read({ start: span.start, end: span.end }, kept, edit.updated);
      const valuesOf = (column: number): Column =>
        before.columns[positionIn(kept, column)] ?? edit.values.columns[positionIn(touched, column)];
      yield { length: before.length, columns: columns.map(valuesOf) };
    }
  }

  async #start(output: readonly number[]): Promise<TestedSpan[]> {
    const { scanned, fetched, touched, where, maxRows = Infinity } = this.#access;
    const spans = await this.#rows.spans([...scanned, ...fetched, ...touched, ...output], where, SPAN_BYTES);
    const earlier = await this.#rows.deleted();
    this.deleted = earlier?.slice() ?? new Uint8Array(spans.at(-1)?.end ?? 0);
    this.liveCount = this.deleted.length - (earlier?.reduce((count, flag) => count + flag, 0) ?? 0);
    return spans.flatMap((span) => {
      if (!span.mayMatch || selectedCount(span) <= maxRows) return span;
      const parts = cutEvenly(span, (span.end - span.start) / maxRows);
      return parts.map((part) => ({ ...part, mayMatch: true, mustMatch: span.mustMatch }));
    });
  }

  async *#patch(columns: readonly number[], keepsDeleted: boolean): AsyncGenerator<Batch> {
    const spans = await this.#start(columns);
    let written = 0;
    for (const [index, span] of spans.entries()) {
      const edit = span.mayMatch ? await this.#edit(span) : undefined;
      const started = keepsDeleted
        ? this.updatedCount > 0 && columns.length > 0
        : this.updatedCount + this.deletedCount > 0;
      for (; started && written <= index; written++) {
        yield await this.#apply(spans[written], columns, written === index ? edit : undefined, keepsDeleted);
      }
    }
  }

  /** The edit comes back with physical positions. */
  async #edit(span: TestedSpan): Promise<Edit | undefined> {
    const unhidden = rowsOtherThan(selectedFlags(this.deleted, span), 1);
    if (unhidden.length === 0) return undefined;
    const physical: LazyRows = {
      length: selectedCount(span),
      read: async (columns, rows) => atRows(await this.#rows.read(span, columns), rows),
    };
    const edit = await this.#decide(narrow(physical, unhidden));
    if (!edit) return undefined;
    const live = span.rows ? compose(span.rows, unhidden) : unhidden;
    const deleted = compose(live, edit.deleted);
    const updated = compose(live, edit.updated);
    setRows(this.deleted.subarray(span.start, span.end), deleted, 1);
    this.deletedCount += deleted.length;
    this.updatedCount += updated.length;
    return { deleted, updated, values: edit.values };
  }

  async #apply(span: Span, columns: readonly number[], edit: Edit | undefined, keepsDeleted: boolean): Promise<Batch> {
    const length = span.end - span.start;
    const { touched } = this.#access;
    const updated = edit?.updated ?? new Int32Array();
    const isReplaced = (column: number): boolean => updated.length === length && positionIn(touched, column) >= 0;
    const needed = columns.filter((column) => !isReplaced(column));
    const before = await this.#rows.read({ start: span.start, end: span.end }, needed);
    const kept = keepsDeleted ? everyRow(length) : this.#liveRows(span);
    const patched = (column: number): Column => {
      const old = before.columns[positionIn(needed, column)];
      const values = edit?.values.columns[positionIn(touched, column)];
      if (!values || updated.length === 0) return take(old, kept);
      return old ? take(patch(old, updated, values), kept) : values;
    };
    return { length: kept.length, columns: columns.map(patched) };
  }

  #liveRows({ start, end }: Span): Int32Array {
    return rowsOtherThan(this.deleted.subarray(start, end), 1);
  }
}
