import { groupBy, sum } from '../../../core/collections.ts';
import { digest } from '../../../core/digest.ts';
import { unlessKind } from '../../../core/errors.ts';
import { allOf, columnsOf, conjunctsOf, type Expr } from '../../../expr/index.ts';
import { POSTPONED } from '../buckets/mode.ts';
import { checkReadable, refusal } from '../features.ts';
import { engineKind, mergeEngineOf } from '../merge-engines/engine.ts';
import {
  fieldsAt,
  flagOption,
  hasDataEvolution,
  hasDeletionVectors,
  layoutOf,
  readableFields,
  typesAt,
} from '../metadata/layout.ts';
import type { ManifestEntry } from '../metadata/manifest.ts';
import { externalLocation, fileIn, placeFolder } from '../metadata/paths.ts';
import type { TableSchema } from '../metadata/schema.ts';
import type { StoredVector } from '../metadata/vector-file.ts';
import { type Section, sectionsIn } from '../primary-key/sorted-runs.ts';
import type { Table, TableInfo } from '../table.ts';
import { canonicalPartition, type Place, placeKey } from '../write/partition-bucket.ts';
import { liveVectors } from '../write/vectors.ts';
import type { StoredFile, WrittenSchemas } from './file-reader.ts';
import { pruneManifests, prunePartitions, rangesMayMatch } from './prune.ts';
import { pruneBuckets } from './prune-buckets.ts';
import { anchorOf, isBlobFile, rowRanges, suppliersOf } from './row-range.ts';

/** A split can be read on its own. It is a file of an append table, a row range, or files whose keys overlap. */
export interface TableSplit extends Place {
  totalBuckets: number;
  /** Without a primary key there is one run, with the files of the range, newest first. */
  runs: Section<StoredFile>;
}

export interface SnapshotScan {
  schemas: WrittenSchemas;
  splits: TableSplit[];
  /** The live files that statistics ruled out. */
  prunedFiles: number;
}

export interface PlaceFiles extends Place {
  entries: ManifestEntry[];
}

/** Plans a read. `where` names columns by their position in `readableFields`. */
export async function planScan(table: Table, where?: Expr): Promise<SnapshotScan> {
  const { info } = table;
  const { schema } = info;
  checkReadable(info.name, schema);
  const [manifests, vectors, first] = await Promise.all([table.manifests(), liveVectors(table), firstSchema(table)]);
  const listed = await table.liveFiles(where ? pruneManifests(manifests, schema, where) : manifests);
  // In other partitions, files may seem live whose removal is in a manifest that was left out.
  const entries = visibleFiles(schema, where ? prunePartitions(listed, schema, where) : listed);
  const schemas = { ...first, ...(await writtenSchemas(table, entries)) };
  const matching = (ranges: ManifestEntry[][], condition: Expr | undefined): ManifestEntry[][] => {
    const keep = condition && rangesMayMatch(ranges, schema, schemas, condition);
    return keep ? ranges.filter((_, i) => keep[i]) : ranges;
  };
  const sectionsToRead = (files: ManifestEntry[]): Section<ManifestEntry>[] => {
    const ranges = hasDataEvolution(schema) ? rowRanges(files) : files.map((entry) => [entry]);
    if (schema.primaryKeys.length === 0) return matching(ranges, where).map((range) => [range]);
    if (hasEachKeyOnce(schema, files)) return matching(ranges, where).map((range) => [range]);
    const candidates = matching(ranges, keyConditions(schema, where));
    const passing = new Set(matching(candidates, where).flat());
    // A newer record that fails the condition still hides an older one that passes, so a section goes whole or
    // not at all. And records that are combined may pass where none of them does alone.
    const combines = mergeEngineOf(schema).aggregates !== undefined;
    return sectionsIn(schema, candidates.flat()).filter(
      (section) => (combines && section.length > 1) || section.flat().some((entry) => passing.has(entry)),
    );
  };

  const reached = where ? pruneBuckets(entries, schema, schemas, where) : entries;
  const splits = [...byPlace(schema, reached).values()].flatMap((place) => {
    const { partition, bucket } = place;
    const locateFile = locator(info, place, vectors);
    const locate = (entry: ManifestEntry): StoredFile => neededBy(table, locateFile(entry));
    return sectionsToRead(place.entries).map((section) => {
      const runs = section.map((run) => run.map(locate));
      return { partition, bucket, totalBuckets: section[0][0].totalBuckets, runs };
    });
  });
  const live = sum(manifests, (manifest) => manifest._NUM_ADDED_FILES - manifest._NUM_DELETED_FILES);
  return { schemas, splits, prunedFiles: live - sum(splits, (split) => split.runs.flat().length) };
}

/**
 * A rewritten file has the newest schema, but stays in its bucket. So under fixed buckets only the first schema shows
 * whether another writer has changed the type that rows were hashed in. A table that has lost it can still be read.
 */
async function firstSchema(table: Table): Promise<WrittenSchemas> {
  const { schema } = table.info;
  const first = layoutOf(schema).buckets > 0 && (await table.schema(0).catch(unlessKind('corrupt')));
  const keyIds = (own: TableSchema): string => String(fieldsAt(own, layoutOf(own).bucketKey).map(({ id }) => id));
  // The key itself can only have changed while the table was empty.
  return first && keyIds(first) === keyIds(schema) ? { 0: first.fields } : {};
}

function neededBy(table: Table, file: StoredFile): StoredFile {
  const need = { neededBy: table.snapshotLocation };
  return { ...file, ...need, vector: file.vector && { ...file.vector, ...need } };
}

/**
 * Under first-row, or a primary key with deletion vectors, a file counts only once it is lifted from level 0. Records
 * whose bucket is postponed count only once they have one.
 */
export function visibleFiles(schema: TableSchema, entries: readonly ManifestEntry[]): readonly ManifestEntry[] {
  const skipsNewFiles =
    schema.primaryKeys.length > 0 &&
    hasDeletionVectors(schema) &&
    !flagOption(schema, 'deletion-vectors.merge-on-read');
  if (skipsNewFiles || engineKind(schema) === 'first-row') return entries.filter(({ file }) => file.level > 0);
  return entries.filter(({ bucket }) => bucket !== POSTPONED);
}

/** Above level 0, deletion vectors mark all records of a key but one, so that no files need to be merged. */
export function hasEachKeyOnce(schema: TableSchema, entries: readonly ManifestEntry[]): boolean {
  return hasDeletionVectors(schema) && entries.every(({ file }) => file.level > 0);
}

/** The part of a condition that all records of a key pass or fail together. */
export function keyConditions(schema: TableSchema, where: Expr | undefined): Expr | undefined {
  const { key, partition } = layoutOf(schema);
  const isKey = (position: number): boolean => key.includes(position) || partition.includes(position);
  return allOf(conjunctsOf(where).filter((condition) => columnsOf(condition).every(isKey)));
}

export function splitBytes(split: TableSplit): number {
  return sum(split.runs.flat(), (file) => file.size);
}

/** Counts the live rows. That is an upper bound where keys overlap, or where a vector does not record its size. */
export function splitRows({ runs }: TableSplit): number {
  const files = runs.flat();
  const counted = files[0].firstRowId === undefined ? files : [anchorOf(files)];
  // A vector may mark a retraction, so the two counts do not add up.
  return sum(counted, (file) => file.rowCount - Math.max(file.vector?.cardinality ?? 0, file.deleteRowCount ?? 0));
}

export function splitFiles(split: TableSplit): string[] {
  return split.runs.flat().map((file) => file.name);
}

/** A split keeps its version while its live rows keep their positions, and the same files give the columns. */
export function splitVersion(
  schema: TableSchema,
  schemas: WrittenSchemas,
  split: TableSplit,
  columns: readonly number[],
): string {
  const files = split.runs.flat();
  const fields = readableFields(schema);
  const used = hasDataEvolution(schema)
    ? new Set([anchorOf(files), ...columns.flatMap((position) => suppliersOf(files, schemas, fields[position]))])
    : files;
  // A file's vector only ever grows, so its size identifies it even after it was copied to another index file.
  const versions = [...used].map(({ name, firstRowId, vector }) =>
    JSON.stringify([name, firstRowId, vector ? (vector.cardinality ?? [vector.location, vector.offset]) : 0]),
  );
  return digest(versions.sort().join());
}

/** Groups files by the `placeKey` of their partition and bucket. */
export function byPlace(schema: TableSchema, entries: readonly ManifestEntry[]): Map<string, PlaceFiles> {
  const types = typesAt(schema, layoutOf(schema).partition);
  const partitions = new Map(
    [...new Set(entries.map((entry) => entry.partition))].map((raw) => [raw, canonicalPartition(raw, types)]),
  );
  const placeOf = (entry: ManifestEntry): Place => ({
    partition: partitions.get(entry.partition) as string,
    bucket: entry.bucket,
  });
  const groups = groupBy(entries, (entry) => placeKey(placeOf(entry)));
  return new Map([...groups].map(([key, group]) => [key, { ...placeOf(group[0]), entries: group }]));
}

export async function writtenSchemas(table: Table, entries: readonly ManifestEntry[]): Promise<WrittenSchemas> {
  const ids = [...new Set(entries.map((entry) => entry.file.schemaId))];
  return Object.fromEntries(await Promise.all(ids.map(async (id) => [id, (await table.schema(id)).fields])));
}

/** Finds the files of one place in storage. */
export function locator(
  { name: table, location, schema }: TableInfo,
  place: Place,
  vectors?: ReadonlyMap<string, StoredVector>,
): (entry: ManifestEntry) => StoredFile {
  const folder = placeFolder(location, schema, place);
  return ({ file }) => {
    const { name, size, rowCount, schemaId, minKey, maxKey, maxSequence, deleteRowCount, externalPath } = file;
    if (!name.endsWith('.parquet') && !isBlobFile(file)) {
      throw refusal('read', table, `data files in ${name.split('.').at(-1)} format, not Parquet`);
    }
    return {
      location: externalPath ? externalLocation(externalPath) : fileIn(folder, name),
      name,
      size,
      rowCount,
      schemaId,
      minKey,
      maxKey,
      minSequence: file.minSequence,
      maxSequence,
      level: file.level,
      deleteRowCount,
      firstRowId: file.firstRowId,
      writeColumns: file.writeColumns,
      vector: vectors?.get(name),
    };
  };
}
