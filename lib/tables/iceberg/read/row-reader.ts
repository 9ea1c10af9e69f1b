import type { Bounds } from '../../../columns/bounds.ts';
import { type Batch, type Column, pick } from '../../../columns/column.ts';
import { firstWhere } from '../../../columns/compare.ts';
import { countFrom } from '../../../columns/count-from.ts';
import { patch } from '../../../columns/patch.ts';
import { rowsHolding } from '../../../columns/positions.ts';
import { slice } from '../../../columns/slice.ts';
import { constant, take } from '../../../columns/take.ts';
import { lazily } from '../../../core/collections.ts';
import { corrupt } from '../../../core/errors.ts';
import { BIGINT, type DataType } from '../../../core/types.ts';
import { columnsOf, type Expr, mayMatch, mustMatch } from '../../../expr/index.ts';
import {
  cutEvenly,
  type Selection,
  selectedCount,
  selectedFrom,
  selectedValues,
} from '../../../files/parquet/selection.ts';
import type { Store } from '../../../storage/store.ts';
import type { PositionedRows, Span, TestedSpan } from '../../../table/positioned-rows.ts';
import type { IcebergField, TableMetadata } from '../spec/metadata.ts';
import { type MappedField, nameMappingOf } from '../spec/name-mapping.ts';
import { decodePartitionValue, partitionColumnsOf } from '../spec/partition.ts';
import { childrenOf, findField, isLineage, LINEAGE_ROW_ID, schemaWithField } from '../spec/schema.ts';
import { readDeleted } from './deletes.ts';
import { FileReader } from './file-reader.ts';
import type { DeleteFile, PlannedFile } from './plan.ts';

const MAX_SPAN_ROWS = 131_072;

/** What tasks need in order to read any file of one plan, as plain JSON. */
export interface ReadLayout {
  /** Columns are positions in this list. */
  fields: IcebergField[];
  mapping?: MappedField[];
  /** For each partition spec and each of its fields, the column that the field repeats, or null. */
  identities: Record<number, ({ id: number; type: DataType } | null)[]>;
  sharedDeletes: DeleteFile[];
  /** For each field that equality deletes compare, the column that has it, without its other fields. */
  equalityFields: Record<number, IcebergField>;
}

export function readLayoutOf(metadata: TableMetadata, fields: IcebergField[], sharedDeletes: DeleteFile[]): ReadLayout {
  const identities = metadata['partition-specs'].map(({ 'spec-id': specId }) => [
    specId,
    partitionColumnsOf(metadata, specId).map(({ field, transform, type }) =>
      transform?.name === 'identity' ? { id: field['source-id'], type } : null,
    ),
  ]);
  const compared = [...new Set(sharedDeletes.flatMap(({ equalityIds = [] }) => equalityIds))];
  return {
    fields,
    mapping: nameMappingOf(metadata),
    identities: Object.fromEntries(identities),
    sharedDeletes,
    equalityFields: Object.fromEntries(compared.map((id) => [id, columnWithOnly(metadata, id)])),
  };
}

function columnWithOnly(metadata: TableMetadata, id: number): IcebergField {
  const schema = schemaWithField(metadata, id);
  const path = schema && findField(schema, id)?.path;
  if (!path) throw corrupt(`the table at ${metadata.location} has equality deletes on the unknown field ${id}`);
  const narrow = (fields: IcebergField[], [position, ...rest]: number[]): IcebergField => {
    const field = fields[position];
    return rest.length === 0
      ? field
      : { ...field, type: { type: 'struct', fields: [narrow(childrenOf(field.type), rest)] } };
  };
  return narrow(schema.fields, path);
}

/** Reads a data file by position, as the table's columns. No span leaves its batch, which is most often a row group. */
export class PlannedFileReader implements PositionedRows {
  readonly #store: Store;
  readonly #layout: ReadLayout;
  readonly #file: PlannedFile;
  readonly #open: () => Promise<FileReader>;
  /** The batches that the file is decoded in, once `spans` has been called. */
  #batches: Selection[] = [];
  readonly #decoded = new Map<number, { batch: Selection; column: Promise<Column> }>();

  constructor(store: Store, layout: ReadLayout, file: PlannedFile) {
    this.#store = store;
    this.#layout = layout;
    this.#file = file;
    const constants = layout.identities[file.specId].flatMap((source, i) =>
      source ? [[source.id, decodePartitionValue(file.partition[i], source.type)] as const] : [],
    );
    this.#open = lazily(() => FileReader.open(store, file, layout.mapping, new Map(constants)));
  }

  async spans(columns: readonly number[], where?: Expr, bytes = Infinity): Promise<TestedSpan[]> {
    const reader = await this.#open();
    const { fields } = this.#layout;
    const { rowGroups } = reader.parquet.footer;
    this.#batches = await reader.batches([...columns, ...(where ? columnsOf(where) : [])].map((each) => fields[each]));
    const boundsOf = (column: number): Bounds | undefined => reader.bounds(fields[column]);
    const may = where && mayMatch(where, rowGroups.length, boundsOf);
    const must = where && mustMatch(where, rowGroups.length, boundsOf);
    const spans = this.#batches.flatMap((batch): TestedSpan[] => {
      const group = reader.parquet.rowGroupAt(batch.start);
      const { rowCount, byteSize } = rowGroups[group];
      const count = (Math.max(byteSize / bytes, rowCount / MAX_SPAN_ROWS) * selectedCount(batch)) / rowCount;
      const tested = { mayMatch: may?.[group] ?? true, mustMatch: must?.[group] ?? true };
      return cutEvenly(batch, count).map((span) => ({ ...span, ...tested }));
    });
    const open = spans.filter((span) => span.mayMatch && !span.mustMatch);
    const narrowed = where ? await reader.narrow(open, where, fields) : [];
    for (const [i, selection] of narrowed.entries()) Object.assign(open[i], selection ?? { mayMatch: false });
    return spans;
  }

  /** Reading spans in order decodes no batch twice. */
  async read(span: Selection, columns: readonly number[]): Promise<Batch> {
    const batch = span.rows ? span : this.#batchOf(span);
    const missing = [...new Set(columns)].filter((column) => this.#decoded.get(column)?.batch !== batch);
    if (missing.length > 0) {
      const decoding = this.#decode(span.rows ? this.#inBatch(span) : batch, missing);
      for (const [i, column] of missing.entries()) {
        this.#decoded.set(column, { batch, column: decoding.then((decoded) => decoded.columns[i]) });
      }
    }
    const whole = await Promise.all(columns.map((column) => this.#decoded.get(column)?.column as Promise<Column>));
    const start = span.start - batch.start;
    const length = selectedCount(span);
    return { length, columns: whole.map((column) => slice(column, start, start + length)) };
  }

  /** Some rows of a span, which ascend and do not repeat. Where they are few, the other rows are not decoded. */
  async readSome(span: Span, columns: readonly number[], rows: Int32Array): Promise<Batch> {
    const batch = this.#batchOf(span);
    const isFew = 4 * rows.length < span.end - span.start;
    const sparse = columns.filter((column) => isFew && this.#decoded.get(column)?.batch !== batch);
    const dense = columns.filter((column) => !sparse.includes(column));
    const found = [
      ...(await this.read(span, dense)).columns.map((column) => take(column, rows)),
      ...(await this.#decode(this.#inBatch({ ...span, rows }), sparse)).columns,
    ];
    const order = [...dense, ...sparse];
    return pick(
      { length: rows.length, columns: found },
      columns.map((column) => order.indexOf(column)),
    );
  }

  deleted(): Promise<Uint8Array | undefined> {
    return readDeleted(this.#store, this.#layout, this.#file, this.#open);
  }

  /** A column's bounds in each row group. */
  async bounds(column: number): Promise<Bounds | undefined> {
    return (await this.#open()).bounds(this.#layout.fields[column]);
  }

  #batchOf({ start }: Span): Selection {
    return this.#batches[firstWhere(0, this.#batches.length, (batch) => this.#batches[batch].end > start)];
  }

  /** The same rows as a selection from their batch, which spares a whole row group the reading page by page. */
  #inBatch(span: Selection): Selection {
    const batch = this.#batchOf(span);
    return { ...batch, rows: selectedFrom(batch.start, span) };
  }

  async #decode(selection: Selection, columns: readonly number[]): Promise<Batch> {
    const fields = columns.map((column) => this.#layout.fields[column]);
    const reader = await this.#open();
    const { length, columns: stored } = await reader.read(selection, fields);
    const { firstRowId, sequence } = this.#file;
    const withInherited = (column: Column, field: IcebergField): Column => {
      if (!isLineage(field) || firstRowId === undefined || !column.nulls?.includes(1)) return column;
      const lacking = rowsHolding(column.nulls, 1);
      if (field.id !== LINEAGE_ROW_ID.id)
        return patch(column, lacking, constant(BIGINT, BigInt(sequence), lacking.length));
      const ids = countFrom(firstRowId + selection.start, selection.end - selection.start);
      return patch(column, lacking, { ...take(selectedValues(ids, selection), lacking), type: BIGINT });
    };
    return { length, columns: stored.map((column, i) => withInherited(column, fields[i])) };
  }
}
