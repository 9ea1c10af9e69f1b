import type { Bounds } from '../../../columns/bounds.ts';
import type { Batch, Column } from '../../../columns/column.ts';
import { constant } from '../../../columns/take.ts';
import { positionIn, range } from '../../../core/collections.ts';
import { corrupt, decoding } from '../../../core/errors.ts';
import { findExactName, namesOf } from '../../../core/names.ts';
import { typeName } from '../../../core/type-syntax.ts';
import { BIGINT, type DataType, type Field, isNested, notNull, scaleOf, TINYINT } from '../../../core/types.ts';
import { widensTo } from '../../../core/widening.ts';
import { type Expr, readFiltered, type SimpleFilter } from '../../../expr/index.ts';
import type { StoredFilter } from '../../../files/parquet/indexes/narrow.ts';
import { ParquetReader, type ReadOptions } from '../../../files/parquet/reader.ts';
import { type Selection, selectedCount } from '../../../files/parquet/selection.ts';
import type { Store } from '../../../storage/store.ts';
import { ROW_ID_FIELD } from '../metadata/layout.ts';
import type { DataFile } from '../metadata/manifest.ts';
import type { StoredVector } from '../metadata/vector-file.ts';
import { evolve, keepsValues, sameField } from './evolve.ts';
import { explainMissing, type NeededFile } from './missing-file.ts';
import type { RangeFile } from './row-range.ts';

/** Of two records with one key, the one with the greater number is the later. */
export const SEQUENCE_NUMBER: Field = { id: 2_147_483_646, name: '_SEQUENCE_NUMBER', type: notNull(BIGINT) };
/** Kind 0 inserts, 1 retracts before an update, 2 updates and 3 deletes. */
export const VALUE_KIND: Field = { id: 2_147_483_645, name: '_VALUE_KIND', type: notNull(TINYINT) };

export function isRetraction(kind: number): boolean {
  return (kind & 1) === 1;
}

/** What a task needs in order to read a data file. */
export interface StoredFile
  extends NeededFile,
    RangeFile,
    Pick<DataFile, 'size' | 'minKey' | 'maxKey' | 'minSequence' | 'maxSequence' | 'level' | 'deleteRowCount'> {
  vector?: StoredVector;
}

/** The columns of each schema that files were written under, by its id. */
export type WrittenSchemas = Record<number, Field[]>;

/** A data file, seen through the table's current columns. */
export class DataFileReader {
  readonly parquet: ParquetReader;
  readonly #location: string;
  readonly #written: readonly Field[];

  static async open(store: Store, file: StoredFile, schemas: WrittenSchemas): Promise<DataFileReader> {
    // Java uses INT96 only for timestamps finer than microseconds.
    const options: ReadOptions = { int96: () => 9, reusable: true, schemaOnly: true };
    const parquet = await explainMissing(store, file, ParquetReader.open(store, file, options));
    const rows = parquet.rowCounts.reduce((total, count) => total + count, 0);
    if (rows !== file.rowCount)
      throw corrupt(`${file.location} has ${rows} rows, and its manifest says ${file.rowCount}`);
    return new DataFileReader(parquet, file.location, [
      ...schemas[file.schemaId],
      SEQUENCE_NUMBER,
      VALUE_KIND,
      ROW_ID_FIELD,
    ]);
  }

  private constructor(parquet: ParquetReader, location: string, written: readonly Field[]) {
    this.parquet = parquet;
    this.#location = location;
    this.#written = written;
  }

  get storesRowIds(): boolean {
    return namesOf(this.parquet.columns).includes(ROW_ID_FIELD.name);
  }

  /** Cuts some row groups, or all, into batches of some fields. */
  batches(fields: readonly Field[], rowGroups = range(this.parquet.rowGroups.length)): Promise<Selection[]> {
    return this.parquet.batches(rowGroups, this.positionsOf(fields));
  }

  /** A condition as the file's indexes take it. `fieldAt` gives one of its columns, if this file supplies that. */
  filter(where: Expr, fieldAt: (column: number) => Field | undefined): StoredFilter {
    const positionOf = (column: number): number | undefined => {
      const field = fieldAt(column);
      const stored = field && this.#find(field);
      return stored && typeName(stored.type) === typeName(field.type) ? stored.position : undefined;
    };
    return { where, positionOf };
  }

  /** The file's columns for those of some fields that it has. */
  positionsOf(fields: readonly Field[]): number[] {
    return [...new Set(fields.flatMap((field) => this.#find(field)?.position ?? []))];
  }

  /** A column's bounds in each row group, or in other parts of the file. */
  bounds(field: Field, parts: Pick<ParquetReader, 'bounds'> = this.parquet): Bounds | undefined {
    const stored = this.#find(field);
    const bounds = stored && !isNested(field.type) ? parts.bounds(stored.position) : undefined;
    // A bound may lie outside the column's values, so only a conversion that cannot fail will do.
    if (!stored || !bounds || !losesNothing(bounds.min.type, field.type)) return undefined;
    if (!keepsValues(stored.type, field.type)) return undefined;
    return {
      ...bounds,
      min: evolve(bounds.min, stored.type, field.type),
      max: evolve(bounds.max, stored.type, field.type),
    };
  }

  /** The selected rows that pass `filters`, whose columns are positions in `fields`. Other columns are decoded only for those. */
  async read(selection: Selection, fields: readonly Field[], filters: readonly SimpleFilter[] = []): Promise<Batch> {
    const stored = fields.map((field) => this.#find(field));
    const positions = this.positionsOf(fields);
    const fetched = await this.parquet.fetchColumns(selection, positions);
    const columnAt = async (index: number, rows: Int32Array): Promise<Column> => {
      const column = stored[index];
      const { name, type } = fields[index];
      // The column was added after the file was written.
      if (!column) return constant(type, null, rows.length);
      const values = await fetched[positionIn(positions, column.position)](rows);
      return decoding({ file: this.#location, column: name }, () => evolve(values, column.type, type));
    };
    const { rows, columns } = await readFiltered(filters, selectedCount(selection), columnAt);
    for (const [index, field] of fields.entries()) {
      columns[index] ??= columns[positionIn(fields, field)] ?? (await columnAt(index, rows));
    }
    return { length: rows.length, columns };
  }

  #find(field: Field): { position: number; type: DataType } | undefined {
    const written = sameField(this.#written, field);
    if (!written) return undefined;
    const position = findExactName(written.name, this.parquet.columns);
    if (position < 0) throw corrupt(`${this.#location} lacks the column ${written.name} of its schema`);
    return { position, type: written.type };
  }
}

function losesNothing(stored: DataType, current: DataType): boolean {
  if (stored.kind === 'string' || stored.kind === 'binary') return stored.kind === current.kind;
  if (stored.kind === 'timestamp' && current.kind === 'timestamp') return scaleOf(stored) === scaleOf(current);
  return widensTo(stored, current);
}
