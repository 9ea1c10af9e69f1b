import { mapConcurrently, sum } from '../../../core/collections.ts';
import { hasKind, messageOf } from '../../../core/errors.ts';
import { formatType } from '../../../core/type-syntax.ts';
import type { JobRun } from '../../../job/run.ts';
import type { SpecOf } from '../../../spec/spec.ts';
import { isCatalogTableName } from '../../../spec/table-name.ts';
import { appliedChangesOf } from '../../../table/change-index.ts';
import type { Description, HistoryEntry, TableSummary } from '../../../table/report.ts';
import { type Outcome, outcomeOf } from '../../../table/result.ts';
import type { Catalog, LoadedTable } from '../catalog/catalog.ts';
import { loadTable, openCatalog, surroundingsOf } from '../catalog/index.ts';
import { refuseView } from '../catalog/views.ts';
import { changeIndexOf } from '../commit/change-index.ts';
import { identifierColumns } from '../find-target.ts';
import { CONCURRENT_MANIFESTS, readLiveEntries, readManifestList } from '../read/manifests.ts';
import { countLiveRows, ROW_COUNT } from '../read/row-count.ts';
import { chooseVersion } from '../read/time-travel.ts';
import { FileContent } from '../spec/manifest.ts';
import {
  ancestorsOf,
  currentSchema,
  currentSnapshot,
  defaultSpec,
  type IcebergField,
  type IcebergSnapshot,
  type TableMetadata,
} from '../spec/metadata.ts';
import { formatPartitionTerm, partitionKey } from '../spec/partition.ts';
import { fieldOf } from '../spec/schema.ts';
import { checkCanWrite } from '../write/plan.ts';
import { shownProperties } from './properties.ts';

const CONCURRENT_LOADS = 16;

/** Lists the catalog that the job names, or else those that the user attached. Of several, one that fails is a warning. */
export function listIcebergTables(run: JobRun, { catalog: asked }: SpecOf<'tables'>): Promise<Outcome> {
  const attached = run.environment.catalogs ?? new Map();
  const tablesOf = async (name: string): Promise<TableSummary[]> => {
    const catalog = await openCatalog(surroundingsOf(run), name);
    const names = await catalog.list(attached.get(name.toLowerCase())?.namespaces);
    return mapConcurrently(names.filter(isCatalogTableName).sort(), CONCURRENT_LOADS, (each) =>
      summarize(catalog, each),
    );
  };
  const unlessFailing = (name: string): Promise<TableSummary[]> =>
    tablesOf(name).catch((error) => {
      if (!hasKind(error, 'unavailable', 'invalid', 'corrupt')) throw error;
      run.warnings.push(`the tables of the catalog ${name} are missing from the list: ${error.message}`);
      return [];
    });
  return run.remember('summarize the Iceberg tables', async () => {
    if (asked !== undefined) return outcomeOf({ tables: await tablesOf(asked) });
    const names = [...attached].flatMap(([name, { isDefault }]) => (isDefault ? [] : [name])).sort();
    return outcomeOf({ tables: (await mapConcurrently(names, 1, unlessFailing)).flat() });
  });
}

/** In a shared catalog it is usual that some tables are closed to a user, so any failure leaves only the name. */
async function summarize(catalog: Catalog, name: string): Promise<TableSummary> {
  const table = await catalog.load(name).catch((error) => {
    if (!hasKind(error, 'corrupt', 'unsupported', 'invalid', 'not-found', 'unavailable')) throw error;
  });
  if (table) return summaryOf(name, currentSnapshot(table.metadata));
  return { name, kind: null, snapshot: null, committedAt: null };
}

function summaryOf(name: string, snapshot: IcebergSnapshot | undefined): TableSummary & { kind: 'iceberg' } {
  const committedAt = snapshot ? new Date(snapshot['timestamp-ms']).toISOString() : null;
  return { name, kind: 'iceberg', snapshot: snapshot?.['snapshot-id'] ?? null, committedAt };
}

export function describeIcebergTable(run: JobRun, spec: SpecOf<'describe'>): Promise<Outcome> {
  const { store } = run.context;
  return run.remember('describe the Iceberg table', async () => {
    const table = await loadTable(run, spec.table);
    const { snapshot, schemaId } = chooseVersion(table.name, table.metadata, spec, run.job.startedAt);
    const metadata = { ...table.metadata, 'current-schema-id': schemaId };
    const version = { name: table.name, metadata, snapshot };
    const found = await mapConcurrently(
      await readManifestList(store, version),
      CONCURRENT_MANIFESTS,
      async (manifest) =>
        (await readLiveEntries(store, metadata, manifest)).map((entry) => ({
          size: entry.file.content_size_in_bytes ?? entry.file.file_size_in_bytes,
          partition: entry.file.content === FileContent.data ? partitionKey(entry) : undefined,
        })),
    );
    const files = found.flat();
    const schema = currentSchema(metadata);
    const partitionFields = defaultSpec(metadata).fields.filter(({ transform }) => transform !== 'void');
    const head = currentSnapshot(metadata)?.['snapshot-id'] ?? null;
    const description: Description = {
      ...summaryOf(table.name, snapshot),
      location: metadata.location,
      columns: schema.fields.map((field) => ({ name: field.name, type: typeTextOf(field) })),
      primaryKey: identifierColumns(metadata),
      partitionBy: partitionFields.map((field) => formatPartitionTerm(field, schema)),
      buckets: null,
      bucketKey: [],
      options: shownProperties(metadata),
      rows: await countLiveRows(store, version),
      files: files.length,
      bytes: sum(files, ({ size }) => size),
      partitions: partitionFields.length > 0 ? new Set(files.flatMap(({ partition }) => partition ?? [])).size : 0,
      bucketSkew: null,
      sortedRuns: null,
      unwritable: whyReadOnly(table),
      iceberg: { metadata: table.metadataLocation, snapshot: head, lag: 0, current: true, glue: null },
      changes: await appliedChangesOf(store, await changeIndexOf(store, table.name, metadata, snapshot)),
    };
    return outcomeOf({ description });
  });
}

/** A type that lakemerge lacks is shown as Iceberg spells it. */
function typeTextOf(field: IcebergField): string {
  try {
    return formatType(fieldOf(field).type);
  } catch (error) {
    if (!hasKind(error, 'unsupported')) throw error;
    return typeof field.type === 'string' ? field.type : field.type.type;
  }
}

function whyReadOnly(table: LoadedTable): string | null {
  try {
    refuseView(table);
    currentSchema(table.metadata).fields.forEach(fieldOf);
    checkCanWrite(table.name, table.metadata);
    return null;
  } catch (error) {
    return messageOf(error);
  }
}

export function icebergHistory(run: JobRun, { table, limit }: SpecOf<'history'>): Promise<Outcome> {
  return run.remember('read the Iceberg history', async () =>
    outcomeOf({
      history: historyOf((await loadTable(run, table)).metadata)
        .reverse()
        .slice(0, limit),
    }),
  );
}

/**
 * Each time that a snapshot became current, oldest first. A snapshot that did so again was rolled back to. The log
 * may lack some ancestors of the current snapshot, as after an expiry or a commit of several snapshots.
 */
function historyOf(metadata: TableMetadata): HistoryEntry[] {
  const log = metadata['snapshot-log'];
  const logged = new Set(log.map((entry) => entry['snapshot-id']));
  const ancestors = ancestorsOf(metadata, currentSnapshot(metadata)?.['snapshot-id']).reverse();
  const events = [...ancestors.filter((snapshot) => !logged.has(snapshot['snapshot-id'])), ...log];
  const snapshots = new Map(metadata.snapshots.map((snapshot) => [snapshot['snapshot-id'], snapshot]));
  const seen = new Set<string>();
  return events
    .sort((a, b) => a['timestamp-ms'] - b['timestamp-ms'])
    .flatMap(({ 'snapshot-id': id, 'timestamp-ms': time }) => {
      const snapshot = snapshots.get(id);
      if (!snapshot) return [];
      const entry = historyEntryOf(snapshot, time);
      const rollback = { operation: 'rollback', inserted: null, updated: null, deleted: null, restored: id };
      if (seen.has(id)) return [{ ...entry, ...rollback }];
      seen.add(id);
      return [entry];
    });
}

function historyEntryOf({ 'snapshot-id': snapshot, summary = {} }: IcebergSnapshot, time: number): HistoryEntry {
  const count = (key: string): number | null => (summary[key] === undefined ? null : Number(summary[key]));
  return {
    snapshot,
    committedAt: new Date(time).toISOString(),
    operation: summary['lakemerge.operation'] ?? summary.operation ?? 'unknown',
    inserted: count('lakemerge.inserted') ?? (summary.operation === 'append' ? count('added-records') : null),
    updated: count('lakemerge.updated'),
    deleted: count('lakemerge.deleted'),
    rows: count(ROW_COUNT) ?? (count('total-delete-files') === 0 ? count('total-records') : null),
    restored: null,
  };
}
