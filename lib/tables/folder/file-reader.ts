import type { Bounds } from '../../columns/bounds.ts';
import { cast } from '../../columns/cast.ts';
import type { Batch, Column } from '../../columns/column.ts';
import { constant } from '../../columns/take.ts';
import { decoding } from '../../core/errors.ts';
import { bindNames, namesOf } from '../../core/names.ts';
import { isNested, nullable, type Value } from '../../core/types.ts';
import { type Expr, mayMatch } from '../../expr/index.ts';
import type { StoredFilter } from '../../files/parquet/indexes/narrow.ts';
import type { ParquetReader } from '../../files/parquet/reader.ts';
import type { Selection } from '../../files/parquet/selection.ts';
import { below, type Store } from '../../storage/store.ts';
import { constantBounds, widenBounds } from './bounds.ts';
import { type FolderFile, type FolderSchema, partitionValues } from './folder.ts';
import { openListed } from './survey.ts';

/** Reads one file as rows of its folder. Columns are positions in the folder's fields. */
export class FolderFileReader {
  readonly location: string;
  readonly parquet: ParquetReader;
  /** Each of the folder's columns has its position in the file here, or -1. */
  readonly positions: readonly number[];
  readonly #schema: FolderSchema;
  readonly #values: Value[];

  static async open(store: Store, schema: FolderSchema, file: FolderFile): Promise<FolderFileReader> {
    return new FolderFileReader(schema, file, await openListed(store, schema.location, file));
  }

  private constructor(schema: FolderSchema, file: FolderFile, parquet: ParquetReader) {
    this.location = below(schema.location, file.path);
    this.parquet = parquet;
    this.positions = bindNames(namesOf(schema.fields), namesOf(parquet.columns));
    this.#schema = schema;
    this.#values = partitionValues(schema, file);
  }

  /** The row groups that have rows, and in which the condition may hold. */
  rowGroups(where: Expr | undefined): number[] {
    const { rowCounts } = this.parquet;
    const keep = where && mayMatch(where, rowCounts.length, (column) => this.bounds(column));
    return [...rowCounts.keys()].filter((group) => rowCounts[group] > 0 && keep?.[group] !== false);
  }

  /** The file's columns for those of some columns that it stores. */
  storedPositions(columns: readonly number[]): number[] {
    return columns.filter((column) => this.#isStored(column)).map((column) => this.positions[column]);
  }

  /** A condition on the folder's columns as the file's indexes take it. */
  filter(where: Expr): StoredFilter {
    return { where, positionOf: (column) => this.storedPositions([column]).at(0) };
  }

  async read(selection: Selection, columns: readonly number[]): Promise<Batch> {
    const stored = columns.filter((column) => this.#isStored(column));
    const { length, columns: found } = await this.parquet.readSelection(selection, this.storedPositions(stored));
    const columnAt = (column: number): Column => {
      const { name, type } = this.#schema.fields[column];
      if (!stored.includes(column)) return constant(type, this.#constant(column), length);
      return decoding({ file: this.location, column: name }, () => cast(found[stored.indexOf(column)], type));
    };
    return { length, columns: columns.map(columnAt) };
  }

  /** Where a file also stores a partition column, its path decides, as it does for other readers. */
  #isStored(column: number): boolean {
    return this.positions[column] >= 0 && !this.#schema.partition.includes(column);
  }

  #constant(column: number): Value {
    return this.#values[this.#schema.partition.indexOf(column)] ?? null;
  }

  /** A column's bounds in each row group, in the type that the column has in the folder. */
  bounds(column: number): Bounds | undefined {
    const { rowCounts, columns } = this.parquet;
    const type = nullable(this.#schema.fields[column].type);
    if (isNested(type)) return undefined;
    if (!this.#isStored(column)) return constantBounds(type, this.#constant(column), rowCounts);
    const position = this.positions[column];
    return widenBounds(this.parquet.bounds(position), columns[position].type, type);
  }
}
