import { cast } from '../../columns/cast.ts';
import { type Batch, type Column, fixedColumn, pick, wordsOf } from '../../columns/column.ts';
import { comparator, firstWhere } from '../../columns/compare.ts';
import { findSorted } from '../../columns/locate.ts';
import { everyRow } from '../../columns/positions.ts';
import { sliceBatch } from '../../columns/slice.ts';
import { constant, take } from '../../columns/take.ts';
import { fromValues, rowsOf } from '../../columns/values.ts';
import { collect, mapConcurrently, range } from '../../core/collections.ts';
import { formatScalar } from '../../core/format-scalar.ts';
import { parseScalar } from '../../core/parse-scalar.ts';
import { type Field, INT } from '../../core/types.ts';
import { MiB } from '../../core/units.ts';
import { ParquetReader } from '../../files/parquet/reader.ts';
import { writeParquetFiles } from '../../files/parquet/writer.ts';
import type { TaskContext } from '../../job/task.ts';
import { below } from '../../storage/store.ts';
import { type ChangeIndex, type IndexFile, indexFileName } from '../../table/change-index.ts';
import { Flag, Meta, type RecordShape, recordFields, storedShape } from './records.ts';

const FILE_BYTES = 32 * MiB;
/** A lookup decodes the keys of a whole row group for the sake of one. */
const ROW_GROUP_ROWS = 65_536;
const CONCURRENT_READS = 8;

/** What a task knows of a table's change index. */
export interface IndexPlan extends Pick<ChangeIndex, 'generation' | 'runs'> {
  folder: string;
  shape: RecordShape;
}

/** Writes stored records that are sorted by key as a part of the next generation's run. */
export async function writeIndexFiles(
  { store, clock }: TaskContext,
  { folder, shape, generation }: IndexPlan,
  records: AsyncIterable<Batch>,
): Promise<IndexFile[]> {
  const series = {
    fields: recordFields(storedShape(shape)),
    targetSize: FILE_BYTES,
    rowGroupRows: ROW_GROUP_ROWS,
    nextLocation: () => below(folder, indexFileName(generation + 1, clock.uuid(), 'parquet')),
  };
  const keyOf = (row: Batch): (string | null)[] =>
    [...rowsOf(pick(row, range(shape.key.length)))][0].map((value, i) =>
      value === null ? null : formatScalar(value, shape.key[i].type),
    );
  return (await collect(writeParquetFiles(store, records, series))).map(({ location, size, rowCount, ends = [] }) => ({
    name: location.slice(folder.length + 1),
    size,
    rows: rowCount,
    ends: ends.map(keyOf),
  }));
}

/** Reads stored records, in the shape that the table has now. */
export class IndexReader {
  readonly #context: TaskContext;
  readonly #plan: IndexPlan;
  readonly #fields: Field[];
  readonly #opened = new Map<string, Promise<ParquetReader>>();

  constructor(context: TaskContext, plan: IndexPlan) {
    this.#context = context;
    this.#plan = plan;
    this.#fields = recordFields(storedShape(plan.shape));
  }

  async *read(file: IndexFile): AsyncGenerator<Batch> {
    const reader = await this.#open(file);
    for (const [group, rows] of reader.rowCounts.entries()) {
      yield this.#asStored(rows, await this.#decode(reader, group, this.#fields, everyRow(rows)));
    }
  }

  /** The records of some keys, which ascend and do not repeat. Those of one key come in the order of their arrival. */
  async find(keys: Batch): Promise<Batch[]> {
    const { runs, shape } = this.#plan;
    const files = runs.flat().filter(({ ends }) => {
      const columns = shape.key.map(({ type }, i) =>
        fromValues(
          type,
          ends.map((end) => (end[i] === null ? null : parseScalar(end[i], type))),
        ),
      );
      return hasKeyBetween(keys, columns, 0, columns, 1);
    });
    const readers = await mapConcurrently(files, CONCURRENT_READS, (file) => this.#open(file));
    const groups = readers.flatMap((reader) => this.#groupsWith(reader, keys).map((group) => ({ reader, group })));
    const found = await mapConcurrently(groups, CONCURRENT_READS, ({ reader, group }) =>
      this.#findIn(reader, group, keys),
    );
    return found.flat();
  }

  #open({ name, size }: IndexFile): Promise<ParquetReader> {
    const location = below(this.#plan.folder, name);
    const options = { microTimes: true, schemaOnly: true };
    const reader = this.#opened.get(name) ?? ParquetReader.open(this.#context.store, { location, size }, options);
    this.#opened.set(name, reader);
    return reader;
  }

  /** The bounds of the leading key columns are also bounds of the keys, as far as those columns have no NULL. */
  #groupsWith(reader: ParquetReader, keys: Batch): number[] {
    const bounds = keys.columns.map((_, i) => reader.bounds(i));
    const isBounded = (i: number): boolean =>
      bounds[i]?.nullCounts.every((count) => count === 0) === true &&
      ![bounds[i].min, bounds[i].max].some(({ nulls }) => nulls?.includes(1));
    const leading = range(bounds.length).filter((i) => range(i + 1).every(isBounded));
    const [min, max] = (['min', 'max'] as const).map((end) =>
      leading.map((i) => inType(bounds[i]?.[end] as Column, this.#fields[i])),
    );
    return range(reader.rowCounts.length).filter((group) => hasKeyBetween(pick(keys, leading), min, group, max, group));
  }

  async #findIn(reader: ParquetReader, group: number, keys: Batch): Promise<Batch[]> {
    const width = keys.columns.length;
    const all = everyRow(reader.rowCounts[group]);
    const stored = await this.#decode(reader, group, this.#fields.slice(0, width), all);
    const rows = rowsWithKeys({ length: all.length, columns: stored }, keys);
    if (rows.length === 0) return [];
    const others = await this.#decode(reader, group, this.#fields.slice(width), rows);
    return [this.#asStored(rows.length, [...stored.map((column) => take(column, rows)), ...others])];
  }

  /** A column that the table got after the file was written is NULL, and so are the times without history. */
  async #decode(reader: ParquetReader, group: number, fields: readonly Field[], rows: Int32Array): Promise<Column[]> {
    const isEmpty = (field: Field): boolean => field.name === 'time' && !this.#plan.shape.time;
    const positions = fields.map((field) =>
      isEmpty(field) ? -1 : reader.columns.findIndex(({ name }) => name === field.name),
    );
    const present = positions.filter((position) => position >= 0);
    const chunks = await reader.chunks(group, present);
    const columns: Column[] = [];
    for (const [i, at] of positions.entries()) {
      const column = at < 0 ? undefined : await reader.decodeRows(group, at, chunks[present.indexOf(at)], rows);
      columns.push(column ? inType(column, fields[i]) : constant(fields[i].type, null, rows.length));
    }
    return columns;
  }

  #asStored(length: number, columns: Column[]): Batch {
    const at = this.#plan.shape.key.length + Meta.flags;
    const flags = wordsOf(columns[at]).map((bits) => bits | Flag.stored);
    return { length, columns: columns.with(at, fixedColumn(INT, flags)) };
  }
}

/** Text was checked when it was stored, and a bound of it may be cut short. */
function inType(column: Column, { type }: Field): Column {
  return column.layout === 'bytes' && column.type.kind === type.kind ? { ...column, type } : cast(column, type);
}

/** The sorted rows that have one of some ascending keys. A search ends at any row of a key, so it looks to both sides. */
function rowsWithKeys({ length, columns }: Batch, keys: Batch): Int32Array {
  const compare = comparator(keys.columns, columns);
  const first = firstWhere(0, keys.length, (key) => compare(key, 0) >= 0);
  const end = firstWhere(first, keys.length, (key) => compare(key, length - 1) > 0);
  const places = findSorted(sliceBatch(keys, first, end), { length, columns });
  const same = comparator(columns);
  const rows: number[] = [];
  for (let i = 0; i < places.length; i++) {
    const place = places[i];
    if (place < 0) continue;
    let row = place;
    while (row > 0 && same(row - 1, place) === 0) row--;
    do rows.push(row++);
    while (row < length && same(row, place) === 0);
  }
  return Int32Array.from(rows);
}

function hasKeyBetween(keys: Batch, lows: Column[], low: number, highs: Column[], high: number): boolean {
  const toLow = comparator(keys.columns, lows);
  const first = firstWhere(0, keys.length, (row) => toLow(row, low) >= 0);
  return first < keys.length && comparator(keys.columns, highs)(first, high) <= 0;
}
