import type { Batch, Column } from '../../columns/column.ts';
import { valueAt } from '../../columns/values.ts';
import { mapAhead, positionIn, range } from '../../core/collections.ts';
import { hasKind, type RowPlace } from '../../core/errors.ts';
import { formatJsonRow } from '../../core/format-json.ts';
import { typeName } from '../../core/type-syntax.ts';
import { allOf, conjunctsOf, type Expr, leadingFilters, mayMatch, readFiltered } from '../../expr/index.ts';
import { selectBatches } from '../../files/parquet/indexes/narrow.ts';
import type { ParquetReader } from '../../files/parquet/reader.ts';
import { selectAmong, selectedCount, selectedRow } from '../../files/parquet/selection.ts';
import type { RowFault } from '../../files/text/index.ts';
import type { Store } from '../../storage/store.ts';
import type { FileSplit, FilesReader } from './read-files.ts';
import { openParquet, type StoredField, storeOf } from './survey.ts';

/** Rows as their file has them, in those of a reader's fields that the file has. Only text has the fields' types. */
export interface FileRows {
  batch: Batch;
  /** What is still to be tested of the reader's condition. */
  where: Expr | undefined;
  /** The errors that a reader of text has put off. Their columns are positions in `batch`. */
  faults: readonly RowFault[];
  origin(row: number): RowPlace;
  /** Some rows as text, where the source has `badRows`. The rows of a typed file are given as JSON. */
  textsOf(rows: readonly number[]): Promise<string[]>;
}

/** Reads the `stored` ones among a reader's fields, and after them whether each row has the `sparse` ones. */
export function readStored(
  store: Store,
  reader: FilesReader,
  split: FileSplit,
  stored: readonly number[],
  sparse: readonly number[],
): AsyncIterable<FileRows> {
  const own = storeOf(store, split.file);
  if (split.format === 'text') return readTextRows(own, reader, split, stored, sparse);
  return split.format === 'arrow'
    ? readArrowRows(own, reader, split, stored)
    : readRowGroups(own, reader, split, stored);
}

async function* readTextRows(
  store: Store,
  reader: FilesReader,
  { file, survey, positions, part }: FileSplit & { format: 'text' },
  stored: readonly number[],
  sparse: readonly number[],
): AsyncGenerator<FileRows> {
  const { readRows, readText } = await import('../../files/text/index.ts');
  const nameOf = (field: number): string => survey.columns[positions[field]].name;
  const fields = stored.map((field) => ({ name: nameOf(field), type: reader.fields[field].type }));
  const options = { part, probed: sparse.map(nameOf), defersErrors: reader.where !== undefined };
  const { name, text } = file;
  const batches =
    text === undefined
      ? readText(store, file, survey, fields, options)
      : readRows({ name, text }, survey, fields, options);
  for await (const { length, columns, faults, lines, texts } of batches) {
    yield {
      batch: { length, columns },
      where: reader.where,
      faults,
      origin: (row) => ({ file: name, line: lines[row] }),
      textsOf: async (rows) => rows.map((row) => texts[row].toString()),
    };
  }
}

async function* readArrowRows(
  store: Store,
  { where }: FilesReader,
  { file, precise, positions }: FileSplit & { format: 'arrow' },
  stored: readonly number[],
): AsyncGenerator<FileRows> {
  const { openArrowFile } = await import('../../files/arrow/ipc.ts');
  const { fields, batches } = await openArrowFile(store, file, (name) => precise.includes(name));
  let before = 0;
  for await (const rows of batches) {
    const first = before;
    const read = async (columns: readonly number[]): Promise<Batch> => rows.read(columns);
    const batch = await read(stored.map((field) => positions[field]));
    yield { batch, where, ...typedRows(file.name, fields, (row) => first + row, read) };
    before += rows.length;
  }
}

async function* readRowGroups(
  store: Store,
  reader: FilesReader,
  split: FileSplit & { format: 'parquet' },
  stored: readonly number[],
): AsyncGenerator<FileRows> {
  const { file, precise, rowGroups } = split;
  const parquet = await openParquet(store, file, (name) => precise.includes(name));
  const { rowCounts, columns } = parquet;
  const { where } = reader;
  const positionOf = (field: number): number | undefined =>
    isAsStored(parquet, reader, split, field) ? split.positions[field] : undefined;
  const keep =
    where &&
    mayMatch(where, rowCounts.length, (field) =>
      positionOf(field) === undefined ? undefined : parquet.bounds(split.positions[field]),
    );
  const kept = { rowGroups: rowGroups.filter((group) => !keep || keep[group]), within: split.within };
  const positions = stored.map((field) => split.positions[field]);
  const selections = await selectBatches(parquet, kept, positions, where && { where, positionOf });
  const conditions = conjunctsOf(where);
  const filters = leadingFilters(conditions).filter(({ args }) =>
    needsNoCheck(parquet, reader, split, args[0].position),
  );
  const applied = new Set<Expr>(filters);
  const remaining = allOf(conditions.filter((condition) => !applied.has(condition)));
  // Whole row groups are only fetched ahead. Once decoded, they would live long enough to need a full collection.
  const fetches = mapAhead(selections, async (whole) => ({
    whole,
    fetched: await parquet.fetchColumns(whole, positions),
  }));
  for await (const { whole, fetched } of fetches) {
    const decode = (field: number, rows: Int32Array): Promise<Column> => fetched[positionIn(stored, field)](rows);
    const { rows, columns: filtered } = await readFiltered(filters, selectedCount(whole), decode);
    const batch = { length: rows.length, columns: [] as Column[] };
    for (const field of stored) batch.columns.push(filtered[field] ?? (await decode(field, rows)));
    const selection = selectAmong(whole, rows);
    const read = (wanted: readonly number[]): Promise<Batch> => parquet.readSelection(selection, wanted);
    yield { batch, where: remaining, ...typedRows(file.name, columns, (row) => selectedRow(selection, row), read) };
  }
}

/** Whether a file has one of the reader's fields in that field's very type, so that its statistics hold for it. */
export function isAsStored(
  parquet: ParquetReader,
  { fields }: FilesReader,
  { positions }: FileSplit,
  field: number,
): boolean {
  return positions[field] >= 0 && typeName(parquet.columns[positions[field]].type) === typeName(fields[field].type);
}

/** Whether a field has neither a conversion nor NOT NULL to check. A filter must not drop a row that fails those. */
function needsNoCheck(parquet: ParquetReader, reader: FilesReader, split: FileSplit, field: number): boolean {
  if (!isAsStored(parquet, reader, split, field)) return false;
  return !reader.fields[field].type.notNull || parquet.columns[split.positions[field]].type.notNull === true;
}

function typedRows(
  file: string,
  fields: readonly Pick<StoredField, 'name' | 'type'>[],
  rowInFile: (row: number) => number,
  read: (columns: readonly number[]) => Promise<Batch>,
): Omit<FileRows, 'batch' | 'where'> {
  // A column that the job does not use never fails it, so one that cannot be read is left out of the text.
  const readIfPossible = (position: number): Promise<Batch | undefined> =>
    read([position]).catch((error) => {
      if (!hasKind(error, 'invalid', 'unsupported', 'corrupt')) throw error;
      return undefined;
    });
  return {
    faults: [],
    origin: (row) => ({ file, row: rowInFile(row) + 1 }),
    async textsOf(rows) {
      const batches = await Promise.all(range(fields.length).map(readIfPossible));
      const readable = fields.filter((_, position) => batches[position]);
      const columns = batches.flatMap((batch) => batch?.columns ?? []);
      return rows.map((row) =>
        formatJsonRow(
          columns.map((column) => valueAt(column, row)),
          readable,
        ),
      );
    },
  };
}
