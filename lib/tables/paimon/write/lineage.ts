/**
 * Under row tracking without data evolution, a new row's id is its position, and its sequence number is the snapshot
 * that added its file. A rewritten file can keep neither that way, so it stores both as columns after the table's.
 */
import { type Batch, type Column, fixedColumn, int64s } from '../../../columns/column.ts';
import { concat } from '../../../columns/concat.ts';
import { slice } from '../../../columns/slice.ts';
import { constant } from '../../../columns/take.ts';
import { lazily } from '../../../core/collections.ts';
import { BIGINT, type Field } from '../../../core/types.ts';
import type { Expr } from '../../../expr/index.ts';
import { type Selection, selectedValues } from '../../../files/parquet/selection.ts';
import type { Store } from '../../../storage/store.ts';
import type { PositionedRows, Span, TestedSpan } from '../../../table/positioned-rows.ts';
import { flagOption, hasDataEvolution, ROW_ID_FIELD } from '../metadata/layout.ts';
import type { DataFile } from '../metadata/manifest.ts';
import type { TableSchema } from '../metadata/schema.ts';
import { DataFileReader, SEQUENCE_NUMBER } from '../read/file-reader.ts';
import type { TableRead } from '../read/read.ts';
import { RowReader } from '../read/row-reader.ts';
import type { TableSplit } from '../read/scan.ts';

/** A NULL sequence number stands for the greatest of its file. */
export const LINEAGE_FIELDS: Field[] = [ROW_ID_FIELD, SEQUENCE_NUMBER].map((field) => ({ ...field, type: BIGINT }));

export function keepsLineage(schema: TableSchema): boolean {
  return flagOption(schema, 'row-tracking.enabled') && !hasDataEvolution(schema);
}

export function storesLineage({ writeColumns }: Pick<DataFile, 'writeColumns'>): boolean {
  return writeColumns?.includes(ROW_ID_FIELD.name) ?? false;
}

/** Reads one file as `RowReader` does, and has the rows' sequence numbers as a column after `_ROW_ID`. */
export class LineageReader implements PositionedRows {
  readonly sequenceColumn: number;
  readonly #rows: RowReader;
  readonly #fileSequence: bigint;
  readonly #stored: () => Promise<Column | undefined>;

  constructor(store: Store, read: Pick<TableRead, 'schema' | 'schemas'>, split: TableSplit) {
    const [[file]] = split.runs;
    this.sequenceColumn = read.schema.fields.length + 1;
    this.#rows = new RowReader(store, read, split);
    this.#fileSequence = BigInt(file.maxSequence);
    this.#stored = lazily(async () => {
      if (!file.writeColumns?.includes(SEQUENCE_NUMBER.name)) return undefined;
      const reader = await DataFileReader.open(store, file, read.schemas);
      const parts: Column[] = [];
      for (const group of reader.parquet.rowGroups)
        parts.push((await reader.read(group, [SEQUENCE_NUMBER])).columns[0]);
      return concat(parts);
    });
  }

  spans(columns: readonly number[], where?: Expr, bytes?: number): Promise<TestedSpan[]> {
    return this.#rows.spans(this.#others(columns), where, bytes);
  }

  async read(span: Selection, columns: readonly number[]): Promise<Batch> {
    const others = this.#others(columns);
    const batch = await this.#rows.read(span, others);
    if (others.length === columns.length) return batch;
    const sequences = selectedValues(await this.#sequences(span), span);
    return {
      length: batch.length,
      columns: columns.map((column) => batch.columns[others.indexOf(column)] ?? sequences),
    };
  }

  deleted(): Promise<Uint8Array | undefined> {
    return this.#rows.deleted();
  }

  #others(columns: readonly number[]): number[] {
    return columns.filter((column) => column !== this.sequenceColumn);
  }

  async #sequences({ start, end }: Span): Promise<Column> {
    const stored = await this.#stored();
    if (!stored) return constant(BIGINT, this.#fileSequence, end - start);
    const own = slice(stored, start, end);
    const numbers = int64s(own).map((number, row) => (own.nulls?.[row] ? this.#fileSequence : number));
    return fixedColumn(BIGINT, numbers);
  }
}
