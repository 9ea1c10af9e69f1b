import type { Bounds } from '../../columns/bounds.ts';
import { mapConcurrently, sum } from '../../core/collections.ts';
import { digest } from '../../core/digest.ts';
import { formatSize } from '../../core/units.ts';
import type { Expr } from '../../expr/index.ts';
import type { ParquetReader } from '../../files/parquet/reader.ts';
import { ROW_GROUP } from '../../files/parquet/writer.ts';
import type { JobRun } from '../../job/run.ts';
import type { TableSource } from '../../spec/source.ts';
import type { Store } from '../../storage/store.ts';
import { readLiveRows, type Span } from '../../table/positioned-rows.ts';
import { expectTable } from '../../table/prefetch.ts';
import {
  estimateBytes,
  longValueBytes,
  plainFields,
  type Relation,
  type RelationField,
  type Scan,
  type SourceKind,
} from '../../table/relation.ts';
import { loadTable } from './catalog/index.ts';
import { bucketingOf } from './read/distribution.ts';
import { FileReader } from './read/file-reader.ts';
import { CONCURRENT_MANIFESTS, type IcebergVersion, readLiveEntries, readManifestList } from './read/manifests.ts';
import { type FilePlan, type PlannedFile, planFiles } from './read/plan.ts';
import { boundsInFiles, Pruner } from './read/prune.ts';
import { PlannedFileReader, type ReadLayout, readLayoutOf } from './read/row-reader.ts';
import { chooseVersion } from './read/time-travel.ts';
import { ManifestContent } from './spec/manifest-list.ts';
import { currentSchema, type IcebergField, type IcebergSnapshot, type TableMetadata } from './spec/metadata.ts';
import { fieldOf, fieldsOf, isLineage, LAST_UPDATED, LINEAGE_ROW_ID } from './spec/schema.ts';

export interface IcebergReader extends ReadLayout {
  kind: 'iceberg';
  prunes: true;
  name: string;
  columns: number[];
  where?: Expr;
}

/** A data file, or the spans of one that begin in a range of its rows. */
export type IcebergSplit = PlannedFile & { within?: Span };
export type IcebergScan = Scan<IcebergReader, IcebergSplit>;

/** Keeps what a job needs of a table's metadata, since its journal should not grow with the table's history. */
export function versionAt(
  name: string,
  metadata: TableMetadata,
  snapshot: IcebergSnapshot | undefined,
): IcebergVersion {
  const history = { snapshots: [], refs: {}, 'snapshot-log': [], 'metadata-log': [] };
  return {
    name,
    metadata: { ...metadata, ...history, statistics: undefined, 'partition-statistics': undefined },
    snapshot,
  };
}

/** Names a table in the ledger, and differs for a later table of the same name. */
export function incarnationOf(metadata: TableMetadata): string {
  return `iceberg-${digest(metadata['table-uuid'] ?? metadata.location)}`;
}

/** The table's columns, and then those of row lineage. */
export function readableColumns(metadata: TableMetadata): IcebergField[] {
  return [
    ...currentSchema(metadata).fields,
    ...(metadata['format-version'] >= 3 ? [LINEAGE_ROW_ID, LAST_UPDATED] : []),
  ];
}

export function relationFieldsOf(metadata: TableMetadata): RelationField[] {
  return readableColumns(metadata).map((column) => ({ ...fieldOf(column), hidden: isLineage(column) }));
}

export function expectRowsOf(run: JobRun, { snapshot }: IcebergVersion): void {
  expectTable(run, Number(snapshot?.summary?.['total-records'] ?? 0));
}

export async function openRelation(run: JobRun, source: TableSource): Promise<Relation> {
  const { version, isCurrent } = await run.remember('open the Iceberg source', async () => {
    const { name, metadata } = await loadTable(run, source.table);
    const { snapshot, schemaId, isCurrent } = chooseVersion(name, metadata, source, run.job.startedAt);
    const version = versionAt(name, { ...metadata, 'current-schema-id': schemaId }, snapshot);
    expectRowsOf(run, version);
    return { version, isCurrent };
  });
  const { name, metadata, snapshot } = version;
  return {
    label: name,
    fields: relationFieldsOf(metadata),
    reads: isCurrent ? [{ incarnation: incarnationOf(metadata), snapshot: snapshot?.['snapshot-id'] ?? null }] : [],
    metadata: {
      fileBounds: (scan) => boundsInManifests(run.context.store, version, scan as IcebergScan),
      distribution: (scan) => bucketingOf(metadata, scan as IcebergScan),
    },
    async scan(columns, where) {
      const scan = scanOf(run, version, await planVersion(run, version, where), columns, where);
      return withLongValues(run, scan);
    },
  };
}

/** Makes the sizes of a scan's splits count long values, which may take far more memory than storage. */
async function withLongValues(run: JobRun, scan: IcebergScan): Promise<IcebergScan> {
  const files = scan.splits.map(({ content }) => content);
  const sample = async (): Promise<ParquetReader> => {
    const largest = files.reduce((a, b) => (b.rowCount > a.rowCount ? b : a));
    return (await FileReader.open(run.context.store, largest, scan.reader.mapping)).parquet;
  };
  const rows = sum(files, ({ rowCount }) => rowCount);
  const width = await run.remember('measure long values', () => longValueBytes(scan.fields, rows, sample));
  const splits = scan.splits.map(({ bytes, content }) => ({
    bytes: Math.max(bytes, content.rowCount * width),
    content,
  }));
  return { ...scan, splits };
}

export function planVersion(run: JobRun, version: IcebergVersion, where: Expr | undefined): Promise<FilePlan> {
  return run.remember('plan an Iceberg scan', () =>
    planFiles(run.context.store, version, readableColumns(version.metadata), where),
  );
}

export function scanOf(
  run: JobRun,
  { name, metadata, snapshot }: IcebergVersion,
  { files, sharedDeletes, prunedFiles }: FilePlan,
  columns: number[],
  where: Expr | undefined,
): IcebergScan {
  const readable = readableColumns(metadata);
  const fields = plainFields(fieldsOf({ fields: readable }), columns);
  const width = currentSchema(metadata).fields.length;
  run.note(
    `Read ${columns.length} of ${width} columns of ${name} at snapshot ${snapshot?.['snapshot-id'] ?? 'none'}: ` +
      `${files.length} files of ${formatSize(sum(files, ({ size }) => size))}, after pruning ${prunedFiles}.`,
  );
  return {
    fields,
    reader: { kind: 'iceberg', prunes: true, name, columns, where, ...readLayoutOf(metadata, readable, sharedDeletes) },
    splits: files.map((file) => ({
      bytes: estimateBytes(fields, file.rowCount, (file.size * columns.length) / width),
      content: file,
    })),
  };
}

/** For each split, the bounds of the scan's first column. Manifests cut text so short that URLs, say, all look alike. */
async function boundsInManifests(
  store: Store,
  version: IcebergVersion,
  { reader, splits }: IcebergScan,
): Promise<(Bounds | undefined)[][]> {
  const field = reader.fields[reader.columns[0]];
  if (field.type === 'string') return [];
  const pruner = new Pruner(version.metadata, reader.fields, reader.where);
  const manifests = (await readManifestList(store, version)).filter(({ content }) => content === ManifestContent.data);
  const found = await mapConcurrently(pruner.manifests(manifests), CONCURRENT_MANIFESTS, async (manifest) => {
    const entries = pruner.entries(await readLiveEntries(store, version.metadata, manifest));
    return entries.map(({ file }) => [file.file_path, boundsInFiles(field, [file])] as const);
  });
  const byPath = new Map(found.flat().filter(([, bounds]) => !bounds?.min.nulls && !bounds?.max.nulls));
  return splits.map(({ content }) => [byPath.get(content.path)]);
}

export const icebergSource: SourceKind<IcebergReader, IcebergSplit> = {
  read: ({ store }, reader, file) =>
    readLiveRows(new PlannedFileReader(store, reader, file), reader.columns, reader.where, file.within),

  divide(_, split) {
    const { start, end } = split.content.within ?? { start: 0, end: split.content.rowCount };
    if (end - start < 2 * ROW_GROUP.rows) return [split];
    const middle = start + Math.round((end - start) / 2 / ROW_GROUP.rows) * ROW_GROUP.rows;
    return [
      { start, end: middle },
      { start: middle, end },
    ].map((within) => ({
      bytes: Math.ceil((split.bytes * (within.end - within.start)) / (end - start)),
      content: { ...split.content, within },
    }));
  },

  footerBounds: async (store, reader, file) => [
    await new PlannedFileReader(store, reader, file).bounds(reader.columns[0]),
  ],
};
