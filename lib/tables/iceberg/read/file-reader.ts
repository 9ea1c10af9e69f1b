import type { Bounds } from '../../../columns/bounds.ts';
import type { Batch, Column } from '../../../columns/column.ts';
import { constant } from '../../../columns/take.ts';
import { finderBy, range } from '../../../core/collections.ts';
import { corrupt, decoding, unsupported } from '../../../core/errors.ts';
import { type Field, isNested, isUuid, scaleOf, type Value } from '../../../core/types.ts';
import { widensTo } from '../../../core/widening.ts';
import type { Expr } from '../../../expr/index.ts';
import { narrowByIndexes } from '../../../files/parquet/indexes/narrow.ts';
import { ParquetReader } from '../../../files/parquet/reader.ts';
import { type Selection, selectedCount } from '../../../files/parquet/selection.ts';
import type { Store } from '../../../storage/store.ts';
import { storeLocation } from '../catalog/location.ts';
import type { IcebergField } from '../spec/metadata.ts';
import type { MappedField } from '../spec/name-mapping.ts';
import { defaultOf, fieldOf, isLineage } from '../spec/schema.ts';
import { toTableField, withMappedIds } from './evolve.ts';
import type { TableFile } from './plan.ts';

const findId = finderBy(({ id }: { id?: number }) => id);

/** A Parquet file of a table, whose columns are found by their field ids. */
export class FileReader {
  readonly parquet: ParquetReader;
  readonly #path: string;
  readonly #stored: Field[];
  readonly #constants: ReadonlyMap<number, Value>;

  /** `constants` has the values that the file's partition gives to fields, by their ids. */
  static async open(
    store: Store,
    { path, size, rowCount }: TableFile,
    mapping: readonly MappedField[] | undefined,
    constants: ReadonlyMap<number, Value> = new Map(),
  ): Promise<FileReader> {
    const file = { location: storeLocation(path), size };
    const parquet = await ParquetReader.open(store, file, {
      schemaOnly: true,
      reusable: true,
      fieldIds: true,
      microTimes: true,
    });
    const rows = parquet.footer.rowCount;
    if (rows !== rowCount) throw corrupt(`${path} has ${rows} rows, and its manifest says ${rowCount}`);
    const own = parquet.columns.map(({ name, type, elements }) => ({ id: elements[0].fieldId, name, type }));
    if (own.some(({ id }) => id !== undefined)) return new FileReader(parquet, path, own, constants);
    if (!mapping) throw unsupported(`${path} has no field ids, and its table has no schema.name-mapping.default`);
    // For a file that was imported, the partition's value comes before a column of the same name.
    const mapped = withMappedIds(own, mapping).map((field) =>
      constants.has(field.id as number) ? { ...field, id: undefined } : field,
    );
    return new FileReader(parquet, path, mapped, constants);
  }

  private constructor(parquet: ParquetReader, path: string, stored: Field[], constants: ReadonlyMap<number, Value>) {
    this.parquet = parquet;
    this.#path = path;
    this.#stored = stored;
    this.#constants = constants;
  }

  /** Cuts the file into batches of some fields. */
  batches(fields: readonly IcebergField[]): Promise<Selection[]> {
    const present = fields.map((field) => this.#positionOf(field)).filter((position) => position >= 0);
    return this.parquet.batches(range(this.parquet.rowGroups.length), present);
  }

  /** Leaves out of each selection what the file's indexes rule out. The condition's columns are positions in `fields`. */
  narrow(
    selections: readonly Selection[],
    where: Expr,
    fields: readonly IcebergField[],
  ): Promise<(Selection | undefined)[]> {
    const positionOf = (column: number): number | undefined => {
      const position = this.#positionOf(fields[column]);
      return position < 0 || isLineage(fields[column]) ? undefined : position;
    };
    return narrowByIndexes(this.parquet, selections, { where, positionOf });
  }

  async read(selection: Selection, fields: readonly IcebergField[]): Promise<Batch> {
    const length = selectedCount(selection);
    const positions = fields.map((field) => this.#positionOf(field));
    const present = positions.filter((position) => position >= 0);
    const fetched = await this.parquet.fetchColumns(selection, present);
    const columns: Column[] = [];
    for (const [i, position] of positions.entries()) {
      const field = fields[i];
      const stored = await fetched[present.indexOf(position)]?.();
      columns.push(stored ? this.#evolve(stored, field) : constant(fieldOf(field).type, this.#fallback(field), length));
    }
    return { length, columns };
  }

  /** A field's bounds in each row group. */
  bounds(field: IcebergField): Bounds | undefined {
    const { type } = fieldOf(field);
    const position = this.#positionOf(field);
    if (position < 0 || isNested(type) || isUuid(type) || isLineage(field)) return undefined;
    const bounds = this.parquet.bounds(position);
    // A bound may lie outside the column's values, so only a conversion that cannot fail will do.
    if (!bounds || !widensTo(bounds.min.type, type) || scaleOf(bounds.min.type) !== scaleOf(type)) return undefined;
    return { ...bounds, min: this.#evolve(bounds.min, field), max: this.#evolve(bounds.max, field) };
  }

  #positionOf(field: IcebergField): number {
    return findId(this.#stored, field.id)[0] ?? -1;
  }

  #evolve(column: Column, field: IcebergField): Column {
    const { type } = this.#stored[this.#positionOf(field)];
    return decoding(`${this.#path}, column ${field.name}`, () =>
      toTableField(column, type, field, (missing) => this.#fallback(missing)),
    );
  }

  #fallback(field: IcebergField): Value {
    return this.#constants.has(field.id)
      ? (this.#constants.get(field.id) as Value)
      : defaultOf(field, 'initial-default');
  }
}
