import { type Batch, type Column, wordsOf } from '../../../columns/column.ts';
import { everyRow, rowsOtherThan } from '../../../columns/positions.ts';
import { selectRows } from '../../../columns/take.ts';
import { mapAhead, range } from '../../../core/collections.ts';
import type { Field } from '../../../core/types.ts';
import {
  columnsOf,
  type Expr,
  matchingRows,
  mayMatch,
  remapColumns,
  type SimpleFilter,
  simpleFiltersOf,
} from '../../../expr/index.ts';
import { selectBatches } from '../../../files/parquet/indexes/narrow.ts';
import { selectedFlags } from '../../../files/parquet/selection.ts';
import type { Store } from '../../../storage/store.ts';
import { readLiveRows } from '../../../table/positioned-rows.ts';
import { mergeEngineOf, newestWins } from '../merge-engines/engine.ts';
import { Fold } from '../merge-engines/fold.ts';
import { mergeRuns } from '../merge-engines/merge-runs.ts';
import { foldsByLevel, withLevels, withoutLevels } from '../merge-engines/nearest-level.ts';
import { equivalentRecords, exactRecords, type RecordReader } from '../merge-engines/record-reader.ts';
import { fieldsAt, keyTypesOf, layoutOf } from '../metadata/layout.ts';
import type { TableSchema } from '../metadata/schema.ts';
import { readVector } from '../metadata/vector-file.ts';
import type { Section } from '../primary-key/sorted-runs.ts';
import { DataFileReader, isRetraction, type StoredFile, VALUE_KIND, type WrittenSchemas } from './file-reader.ts';
import { RowReader } from './row-reader.ts';
import { keyConditions, type TableSplit } from './scan.ts';

/** What to read from each split. Columns, also those in `where`, are positions in `readableFields`. */
export interface TableRead {
  schema: TableSchema;
  schemas: WrittenSchemas;
  columns: number[];
  where?: Expr;
}

/** The rows of a split, in key order where the table has a key. */
export function readSplit(store: Store, read: TableRead, split: TableSplit): AsyncGenerator<Batch> {
  if (read.schema.primaryKeys.length > 0) return readSection(store, read, split);
  return readLiveRows(new RowReader(store, read, split), read.columns, read.where);
}

function liveRows(hidden: Uint8Array): Int32Array {
  return rowsOtherThan(hidden, 1);
}

async function* readSection(store: Store, read: TableRead, { runs }: TableSplit): AsyncGenerator<Batch> {
  const { schema, where } = read;
  const { key } = layoutOf(schema);
  const merging = runs.length > 1;
  const wanted = [...new Set([...read.columns, ...(where ? columnsOf(where) : [])])];
  const fold = new Fold(schema, [...wanted, ...key]);
  const positions = merging ? fold.columns : wanted;
  const at = (position: number): number => positions.indexOf(position);
  const condition = where && remapColumns(where, at);
  const retracting = runs.flat().some((file) => file.deleteRowCount !== 0);

  const fields = fieldsAt(schema, positions);
  const records: RecordReader = merging
    ? withLevels(schema, equivalentRecords(fields, runs.flat(), keyTypesOf(schema)))
    : (_, reader, selection, filters) => reader.read(selection, retracting ? [...fields, VALUE_KIND] : fields, filters);
  // A record that hides no other and adds to no other can be dropped as soon as it fails the condition.
  const isLastResort = (run: readonly StoredFile[]): boolean =>
    !merging || (newestWins(mergeEngineOf(schema)) && runs.every((other) => other === run || isOlder(run, other)));
  const byAnyColumn = { pruning: where, filters: simpleFiltersOf(condition) };
  const byKey = { pruning: keyConditions(schema, where) };
  const streams = runs.map((run) =>
    readRun(store, read, run, fields, records, isLastResort(run) ? byAnyColumn : byKey),
  );
  yield* mergeRuns(streams, {
    key: key.map(at),
    fold,
    choose: (batch, replaced) =>
      passingRows(batch, condition, retracting ? orRetracted(batch.columns[positions.length], replaced) : replaced),
    output: read.columns.map(at),
  });
}

/**
 * A section as a compaction folds it: one record for each key, with all of the table's columns, then `VALUE_KIND`,
 * then `SEQUENCE_NUMBER`. `dropDeletes` is right only where no older record of these keys lies outside the section.
 */
export async function* readRecords(
  store: Store,
  read: Pick<TableRead, 'schema' | 'schemas'>,
  runs: Section<StoredFile>,
  { dropDeletes }: { dropDeletes: boolean },
): AsyncGenerator<Batch> {
  const { schema } = read;
  const width = schema.fields.length;
  const streams = runs.map((run) =>
    readRun(store, read, run, schema.fields, withLevels(schema, exactRecords(schema.fields))),
  );
  const merged = mergeRuns(streams, {
    key: layoutOf(schema).key,
    fold: new Fold(schema, range(width)),
    choose: (batch, replaced) =>
      passingRows(batch, undefined, dropDeletes ? orRetracted(batch.columns[width], replaced) : replaced),
    output: range(width + 2),
  });
  for await (const batch of merged) yield foldsByLevel(schema) ? withoutLevels(batch, width) : batch;
}

async function* readRun(
  store: Store,
  { schema, schemas }: Pick<TableRead, 'schema' | 'schemas'>,
  files: readonly StoredFile[],
  fields: readonly Field[],
  records: RecordReader,
  { pruning, filters }: { pruning?: Expr; filters?: SimpleFilter[] } = {},
): AsyncGenerator<Batch> {
  const open = (file: StoredFile): Promise<[StoredFile, DataFileReader, Uint8Array | undefined]> =>
    Promise.all([
      file,
      DataFileReader.open(store, file, schemas),
      file.vector && readVector(store, file.vector, file.rowCount),
    ]);
  for await (const [file, reader, deleted] of mapAhead(files, open)) {
    const count = reader.parquet.rowGroups.length;
    const keep = pruning && mayMatch(pruning, count, (position) => reader.bounds(schema.fields[position]));
    const rowGroups = range(count).filter((rowGroup) => !keep || keep[rowGroup]);
    const filter = pruning && reader.filter(pruning, (position) => schema.fields[position]);
    const selections = await selectBatches(reader.parquet, { rowGroups }, reader.positionsOf(fields), filter);
    yield* mapAhead(selections, async (selection) => {
      const batch = await records(file, reader, selection, deleted ? undefined : filters);
      return deleted ? selectRows(batch, liveRows(selectedFlags(deleted, selection))) : batch;
    });
  }
}

function isOlder(run: readonly StoredFile[], other: readonly StoredFile[]): boolean {
  return run.every((own) => other.every((file) => own.maxSequence < file.minSequence));
}

function orRetracted(kinds: Column, replaced: Uint8Array = new Uint8Array(kinds.length)): Uint8Array {
  const words = wordsOf(kinds);
  const hidden = new Uint8Array(words.length);
  for (let row = 0; row < words.length; row++) hidden[row] = isRetraction(words[row]) ? 1 : replaced[row];
  return hidden;
}

function passingRows(batch: Batch, condition: Expr | undefined, hidden: Uint8Array | undefined): Int32Array {
  if (condition) return matchingRows(condition, batch, hidden);
  return hidden ? liveRows(hidden) : everyRow(batch.length);
}
