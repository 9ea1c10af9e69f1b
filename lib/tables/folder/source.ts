import { pick } from '../../columns/column.ts';
import { constant, selectRows } from '../../columns/take.ts';
import { chunkByWeight, mapAhead, sum } from '../../core/collections.ts';
import { decoding, invalid, notFound, quote, type RowPlace, unlessInvalid } from '../../core/errors.ts';
import { fieldNamed, findName, namesOf } from '../../core/names.ts';
import { isMicroTime, nullable, TINYINT } from '../../core/types.ts';
import { formatSize, KiB } from '../../core/units.ts';
import { columnsOf, type Expr, matchingRows, remapColumns } from '../../expr/index.ts';
import { selectBatches } from '../../files/parquet/indexes/narrow.ts';
import { Physical } from '../../files/parquet/metadata.ts';
import { type Share, selectedRow } from '../../files/parquet/selection.ts';
import { inRowGroups } from '../../files/parquet/statistics.ts';
import { locate } from '../../job/location.ts';
import type { JobRun } from '../../job/run.ts';
import type { TaskKind } from '../../job/task.ts';
import type { FolderSource } from '../../spec/source.ts';
import { withErrorContext } from '../../table/error-context.ts';
import type { SourceRequest } from '../../table/format.ts';
import { inferPartitionType, levelsOf, parseValue, textOf } from '../../table/paths/hive-partitions.ts';
import { checkIsPlain, isHidden, type ListedFile } from '../../table/paths/listing.ts';
import {
  divideRowGroup,
  estimateBytes,
  type KnownFields,
  Presence,
  type PruningReader,
  plainFields,
  type Relation,
  type RelationField,
  type SourceBatch,
  type SourceKind,
  type SourceUse,
  SPLIT_BYTES,
  type Split,
} from '../../table/relation.ts';
import { warnOnce } from '../../table/warnings.ts';
import { conditionsOf, pruneRowGroups } from './bounds.ts';
import { uniteFolderColumns } from './columns.ts';
import { FolderFileReader } from './file-reader.ts';
import {
  checkPartitionedBy,
  describeFolder,
  type Folder,
  type FolderFile,
  type FolderSchema,
  plainFile,
  rowsIn,
  type SurveyedFile,
  samplesOf,
  surveyedFiles,
} from './folder.ts';
import { type FolderState, Journal } from './journal.ts';
import { type FolderSurvey, type Shape, surveyFiles } from './survey.ts';

/** What reading a footer is worth, in bytes of rows. It is mostly waiting, which one task does for many at once. */
const FOOTER_WEIGHT = 16 * KiB;
/** These files may well have rows, by their extensions or by the numbered names that Hadoop's writers give to text. */
const OTHER_ROWS =
  /\.([ctp]sv|json|jsonl|ndjson|orc|avro|arrows?|feather|ipc|gz|bz2|zstd?)$|(^|\/)(part-|\d)[^/.]*(\.txt)?$/i;

export interface FolderReader extends PruningReader {
  kind: 'folder';
  schema: FolderSchema;
  /** The columns whose `Presence` follows the others. `inPath` marks one that the folder's own location gives. */
  probed?: { column: number; inPath: boolean }[];
}

/** Some row groups of a file. */
export interface FolderSplit {
  file: FolderFile;
  rowGroups: number[];
  within?: Share;
}

export const footersTask: TaskKind<{ folder: string; conditions: string }, ListedFile, FolderSurvey> = {
  name: 'read footers',
  explains: 'always',
  weigh: () => FOOTER_WEIGHT,
  run: async ({ store }, shared, entries) => [await surveyFiles(store, shared, entries)],
};

/** Finishes a change that crashed, and lists the folder. Call it inside `remember`. */
export async function listFolder({ context: { store } }: JobRun, location: string): Promise<FolderState> {
  const { turn, entries } = await new Journal(store, location).state();
  if (entries.length === 0 && (await store.stat(location))) throw invalid(`${location} is a file, and not a folder`);
  await checkIsPlain(store, location, entries);
  return { turn, entries: entries.filter((entry) => !isHidden(entry)) };
}

/** The Parquet files among a folder's entries. */
export async function surveyFolder(
  run: JobRun,
  location: string,
  entries: readonly ListedFile[],
): Promise<SurveyedFile[]> {
  const visible = entries.filter((entry) => !isHidden(entry) && !entry.isLink);
  const shared = { folder: location, conditions: conditionsOf(run.job.spec) };
  return surveyedFiles(location, await run.stage(footersTask, shared, visible));
}

/** The entries that seem to have rows, and are not among a folder's Parquet `files`. */
export function otherRowsIn(entries: readonly ListedFile[], files: readonly ListedFile[]): ListedFile[] {
  const paths = new Set(files.map(({ path }) => path));
  return entries.filter((entry) => entry.size > 0 && !paths.has(entry.path) && OTHER_ROWS.test(entry.path));
}

export function warnOfOtherRows(
  run: JobRun,
  location: string,
  entries: readonly ListedFile[],
  files: readonly ListedFile[],
): void {
  const other = otherRowsIn(entries, files).at(0);
  if (!other) return;
  warnOnce(
    run,
    `${quote(other.path)} is not Parquet, so it does not count as a part of ${location}; a glob reads any format`,
  );
}

/**
 * Files that disagree on a type are no dataset, and a dataset has neither the nanoseconds of INT96 nor times below the
 * millisecond. As input files, they can still convert to a target's types.
 */
function needsConversionByFile(
  files: readonly SurveyedFile[],
  known: KnownFields,
  { misfits = [] }: SourceUse,
): boolean {
  const samples = samplesOf(files);
  const hasFinerDigits = ({ name, type, layout }: Shape['columns'][number]): boolean => {
    const wanted = fieldNamed(name, known)?.type;
    const isWanted =
      wanted !== undefined && (isMicroTime(wanted) || (wanted.kind === 'timestamp' && wanted.precision > 6));
    const mayHaveThem = type.kind === 'time' || layout.elements[0].type === Physical.int96;
    return mayHaveThem && (isWanted || misfits.includes(name));
  };
  if (known.length === 0) return false;
  return (
    samples.some(({ columns }) => columns.some(hasFinerDigits)) || !unlessInvalid(() => uniteFolderColumns(samples, []))
  );
}

/** A folder that has files but no Parquet is read as those files. */
export async function describeFolderSource(
  run: JobRun,
  { folder: label, partitionBy }: FolderSource,
  { known, use, sources }: SourceRequest,
): Promise<Relation> {
  const location = locate(run.job, label);
  const { entries } = await run.remember('list the source folder', () => listFolder(run, location));
  if (entries.every(isHidden)) throw notFound(`the folder ${quote(label)} does not exist, or has no data files`);
  const files = await surveyFolder(run, location, entries);
  if (files.length === 0) return sources.describe(run, { files: [label] }, known, use);
  warnOfOtherRows(run, location, entries, files);
  if (files.length === entries.length && needsConversionByFile(files, known, use)) {
    return sources.describe(run, { files: [label] }, known, use);
  }
  const own = describeFolder(location, files, []);
  checkPartitionedBy(label, own.schema, partitionBy);
  const folder = withLocationColumns(own, label, known);
  const { schema } = folder;
  const isInLocation = (column: number): boolean => column >= own.schema.fields.length;
  const fields = schema.fields.map((field, column): RelationField => {
    if (isInLocation(column)) {
      const isNamed = findName(field.name, [...(use.keys ?? []), ...(use.named ?? [])]) >= 0;
      return { ...field, fromPath: !isNamed, hidden: !isNamed && !fieldNamed(field.name, known) };
    }
    // To all but an upsert, a folder is one dataset, in which such a column is NULL.
    if (!(use.takesPartialRows || use.feedsPartialRows) || schema.partition.includes(column)) return field;
    const lacking = files.find((file) => rowsIn(file) > 0 && !fieldNamed(field.name, file.sample.columns));
    return { ...field, lackedBy: lacking?.sample.location };
  });
  return {
    label,
    fields,
    reads: [],
    probes: true,
    async scan(columns, where, probedColumns = []) {
      const probed = probedColumns.map((column) => ({ column, inPath: isInLocation(column) }));
      const reader: FolderReader = { kind: 'folder', prunes: true, schema, columns, where, probed };
      const splits = (await planFolderSplits(run, folder, columns.length, where)).flatMap(({ file, rowGroups }) =>
        chunkByWeight(rowGroups, (group) => folderSplitOf(reader, file, [group]).bytes, SPLIT_BYTES).map((chunk) =>
          folderSplitOf(reader, file, chunk),
        ),
      );
      return { fields: plainFields(schema.fields, columns), reader, splits };
    },
  };
}

/** A part of the folder's own location, as in `in/day=2026-01-02/`, stands in for a column that the folder lacks. */
function withLocationColumns({ schema, files }: Folder, label: string, known: KnownFields): Folder {
  const fields = [...schema.fields];
  const partition = [...schema.partition];
  const values: (string | null)[] = [];
  // Of two parts with one name, the inner one counts.
  for (const { name, spelled } of levelsOf(`${label}/`).reverse()) {
    if (findName(name, namesOf(fields)) >= 0) continue;
    const textAs = (isText: boolean): string | null => textOf(spelled, { isText, byDuckDb: false });
    const inferred = inferPartitionType([textAs(false)].filter((text) => text !== null));
    const type = fieldNamed(name, known)?.type ?? inferred;
    const text = textAs(type.kind === 'string');
    decoding(label, () => withErrorContext(name, undefined, () => parseValue(text, type)), `the path ${label}`);
    partition.push(fields.length);
    fields.push({ name, type: nullable(type) });
    values.push(text);
  }
  return {
    schema: { ...schema, fields, partition },
    files: files.map((file) => ({ ...file, values: [...file.values, ...values] })),
  };
}

/** For each file in which the condition may hold, the row groups in which it may. */
export async function planFolderSplits(
  run: JobRun,
  folder: Folder,
  columnCount: number,
  where: Expr | undefined,
): Promise<FolderSplit[]> {
  const { schema, files } = folder;
  const kept = where && (await run.remember('prune files', async () => pruneRowGroups(schema, files, where)));
  const splits = files
    .map((file, i) => ({ file: plainFile(file), rowGroups: kept?.[i] ?? [...file.rowCounts.keys()] }))
    .filter(({ file, rowGroups }) => rowGroups.length > 0 && rowsIn(file) > 0);
  run.note(
    `Read ${columnCount} of ${schema.fields.length} columns of ${schema.location}: ${splits.length} files of ` +
      `${formatSize(sum(splits, ({ file }) => file.size))}, after pruning ${folder.files.length - splits.length}.`,
  );
  return splits;
}

export function folderSplitOf(
  { schema: { fields }, columns }: Pick<FolderReader, 'schema' | 'columns'>,
  file: FolderFile,
  rowGroups: number[],
): Split<FolderSplit> {
  const rows = sum(rowGroups, (group) => file.rowCounts[group]);
  const share = file.size * (rows / rowsIn(file)) * (columns.length / fields.length);
  const long = Object.entries(file.widths ?? {}).filter(([name]) => fieldNamed(name, plainFields(fields, columns)));
  const stored = Math.max(share, rows * sum(long, ([, width]) => width));
  return { bytes: estimateBytes(plainFields(fields, columns), rows, stored), content: { file, rowGroups } };
}

export const folderSource: SourceKind<FolderReader, FolderSplit> = {
  async *read(
    { store },
    { schema, columns, where, probed = [] },
    { file, rowGroups, within },
  ): AsyncGenerator<SourceBatch> {
    const reader = await FolderFileReader.open(store, schema, file);
    const read = [...new Set([...columns, ...(where ? columnsOf(where) : [])])];
    const at = (column: number): number => read.indexOf(column);
    const condition = where && remapColumns(where, at);
    const presences = probed.map(({ column, inPath }) => {
      if (inPath) return Presence.inPath;
      return reader.positions[column] < 0 ? Presence.absent : Presence.given;
    });
    // A join narrows the condition after the splits are planned.
    const kept = new Set(reader.rowGroups(where));
    const groups = rowGroups.filter((group) => kept.has(group));
    const stored = reader.storedPositions(read);
    const selections = await selectBatches(
      reader.parquet,
      { rowGroups: groups, within },
      stored,
      where && reader.filter(where),
    );
    yield* mapAhead(selections, async (selection): Promise<SourceBatch> => {
      const origin = (row: number): RowPlace => ({ file: reader.location, row: selectedRow(selection, row) + 1 });
      const all = await reader.read(selection, read);
      const { length } = all;
      const flags = presences.map((presence) => constant(TINYINT, presence, length));
      const wanted = { length, columns: [...pick(all, columns.map(at)).columns, ...flags] };
      const rows = condition && withErrorContext(undefined, origin, () => matchingRows(condition, all));
      return rows ? { ...selectRows(wanted, rows), origin: (row) => origin(rows[row]) } : { ...wanted, origin };
    });
  },
  async footerBounds(store, { schema, columns }, { file, rowGroups }) {
    const reader = await FolderFileReader.open(store, schema, file);
    return [inRowGroups(reader.bounds(columns[0]), rowGroups)];
  },
  divide(reader, split) {
    const { file, rowGroups } = split.content;
    return rowGroups.length === 1
      ? divideRowGroup(split)
      : rowGroups.map((group) => folderSplitOf(reader, file, [group]));
  },
};
