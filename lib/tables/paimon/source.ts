import { sum } from '../../core/collections.ts';
import { invalid } from '../../core/errors.ts';
import { formatSize } from '../../core/units.ts';
import type { Expr } from '../../expr/index.ts';
import type { ParquetReader } from '../../files/parquet/reader.ts';
import type { JobRun } from '../../job/run.ts';
import type { TableSource } from '../../spec/source.ts';
import { timeAsOf } from '../../table/as-of.ts';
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
import { checkReadable } from './features.ts';
import { catalogOf } from './job-catalog.ts';
import { readableFields } from './metadata/layout.ts';
import type { TableSchema } from './metadata/schema.ts';
import { footerBounds, manifestBounds } from './read/bounds.ts';
import { distributionOf } from './read/distribution.ts';
import { DataFileReader } from './read/file-reader.ts';
import { readSplit, type TableRead } from './read/read.ts';
import { isBlobFile } from './read/row-range.ts';
import { planScan, splitBytes, splitFiles, splitRows, type TableSplit } from './read/scan.ts';
import type { Table, TableInfo } from './table.ts';

/** A table as of one snapshot, as plain JSON. */
export interface TableVersion {
  info: TableInfo;
  snapshot: number | null;
}

export interface TableReader extends TableRead {
  kind: 'paimon';
  prunes: true;
  name: string;
}

export type TableScan = Scan<TableReader, TableSplit>;

export function versionOf({ info, snapshotId }: Table): TableVersion {
  return { info, snapshot: snapshotId };
}

export function relationFields(schema: TableSchema): RelationField[] {
  return readableFields(schema).map((field, position) => ({ ...field, hidden: position >= schema.fields.length }));
}

/** Opens the snapshot that a spec asks for by its id, a tag or a time, or else the newest. Call it inside `remember`. */
export async function openAsOf(
  run: JobRun,
  { table, snapshot, asOf }: Pick<TableSource, 'table' | 'snapshot' | 'asOf'>,
): Promise<Table> {
  const catalog = catalogOf(run);
  if (asOf === undefined) return catalog.open(table, snapshot);
  if (snapshot !== undefined) throw invalid(`give either a snapshot of ${table} or a time, not both`);
  return catalog.open(table, await catalog.snapshotAt(table, timeAsOf(asOf, run.job.startedAt)));
}

export async function describeTable(run: JobRun, source: TableSource): Promise<Relation> {
  const { table, snapshot, asOf } = source;
  const version = await run.remember('open the source table', async () => {
    const opened = await openAsOf(run, source);
    expectTable(run, opened.snapshot?.totalRecordCount ?? 0);
    return versionOf(opened);
  });
  const { schema, incarnation } = version.info;
  checkReadable(table, schema);
  return {
    label: table,
    fields: relationFields(schema),
    reads: (snapshot ?? asOf) === undefined ? [{ incarnation, snapshot: version.snapshot }] : [],
    metadata: {
      fileBounds: (scan) => manifestBounds(catalogOf(run), version, scan as TableScan),
      distribution: (scan) => distributionOf(run, version, scan as TableScan),
    },
    scan: (columns, where) => scanTable(run, version, columns, where),
  };
}

export async function scanTable(
  run: JobRun,
  { info, snapshot }: TableVersion,
  columns: number[],
  where: Expr | undefined,
): Promise<TableScan> {
  const { name, schema } = info;
  const fields = plainFields(readableFields(schema), columns);
  const { schemas, splits, prunedFiles, longBytes } = await run.remember('plan a scan', async () => {
    const plan = await planScan(await catalogOf(run).at(info, snapshot), where);
    const sample = async (): Promise<ParquetReader> => {
      const files = plan.splits.flatMap(({ runs }) => runs.flat()).filter((file) => !isBlobFile(file));
      const largest = files.reduce((a, b) => (b.rowCount > a.rowCount ? b : a));
      return (await DataFileReader.open(run.context.store, largest, plan.schemas)).parquet;
    };
    return { ...plan, longBytes: await longValueBytes(fields, sum(plan.splits, splitRows), sample) };
  });
  const share = columns.length / schema.fields.length;
  const files = sum(splits, (split) => splitFiles(split).length);
  run.note(
    `Read ${columns.length} of ${schema.fields.length} columns of ${name} at snapshot ${snapshot ?? 'none'}: ` +
      `${files} files of ${formatSize(sum(splits, splitBytes))}, after pruning ${prunedFiles}.`,
  );
  return {
    fields,
    reader: { kind: 'paimon', prunes: true, name, schema, schemas, columns, where },
    splits: splits.map((content) => ({
      bytes: estimateBytes(
        fields,
        splitRows(content),
        Math.max(splitBytes(content) * share, splitRows(content) * longBytes),
      ),
      content,
    })),
  };
}

export const tableSource: SourceKind<TableReader, TableSplit> = {
  read: ({ store }, reader, split) => readSplit(store, reader, split),
  footerBounds,
};
