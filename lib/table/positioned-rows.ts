import type { Batch } from '../columns/column.ts';
import { rowsOtherThan } from '../columns/positions.ts';
import { selectRows } from '../columns/take.ts';
import { lazily, mapAhead } from '../core/collections.ts';
import { columnsOf, type Expr, matchingRows, overColumns } from '../expr/index.ts';
import { type Selection, selectedFlags } from '../files/parquet/selection.ts';

/** Physical rows `start` up to `end` of a split. */
export interface Span {
  start: number;
  end: number;
}

/** What statistics say of a condition: that it holds for no row of the span, for none but its `rows`, or for all. */
export interface TestedSpan extends Selection {
  mayMatch: boolean;
  mustMatch: boolean;
}

/** A split whose rows have positions, such as a file. */
export interface PositionedRows {
  /** Cuts all rows into spans that each make a batch of these columns. A row group of over `bytes` makes several. */
  spans(columns: readonly number[], where?: Expr, bytes?: number): Promise<TestedSpan[]>;
  /** The selected rows of a span, with the deleted ones. */
  read(span: Selection, columns: readonly number[]): Promise<Batch>;
  /** One byte for each row, or undefined where none is deleted. */
  deleted(): Promise<Uint8Array | undefined>;
}

/**
 * The live rows for which a condition holds, in the spans that begin `within` a range. The condition's columns are read
 * first, so that the others, which may be BLOBs, are read only where it holds.
 */
export async function* readLiveRows(
  reader: PositionedRows,
  columns: readonly number[],
  where: Expr | undefined,
  within: Span = { start: 0, end: Infinity },
): AsyncGenerator<Batch> {
  const [spans, deleted] = await Promise.all([reader.spans(columns, where), reader.deleted()]);
  const tested = where ? columnsOf(where) : [];
  const condition = where && overColumns(tested, where);
  const readSpan = async (span: TestedSpan): Promise<Batch | undefined> => {
    const hidden = deleted && selectedFlags(deleted, span);
    if (hidden && !hidden.includes(0)) return undefined;
    const rows =
      condition && !span.mustMatch
        ? matchingRows(condition, await reader.read(span, tested), hidden)
        : hidden && rowsOtherThan(hidden, 1);
    if (rows?.length === 0) return undefined;
    const batch = await reader.read(span, columns);
    return rows ? selectRows(batch, rows) : batch;
  };
  const hopeful = spans.filter(({ mayMatch, start }) => mayMatch && start >= within.start && start < within.end);
  for await (const batch of mapAhead(hopeful, readSpan)) if (batch) yield batch;
}

/** Only those live rows of a file that another snapshot's view of it has deleted. */
export function withoutRowsOf(own: PositionedRows, other: Pick<PositionedRows, 'deleted'>): PositionedRows {
  const masks = lazily(() => Promise.all([own.deleted(), other.deleted()]));
  return {
    spans: async (...args) => ((await masks())[1] ? own.spans(...args) : []),
    read: (span, columns) => own.read(span, columns),
    async deleted() {
      const [here, there] = await masks();
      return there?.map((isDeleted, row) => (isDeleted && !here?.[row] ? 0 : 1));
    },
  };
}
