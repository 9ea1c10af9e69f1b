import { posix } from 'node:path';
import { mapConcurrently } from '../../../core/collections.ts';
import { hasKind, LakeError } from '../../../core/errors.ts';
import type { JobRun } from '../../../job/run.ts';
import { parseCatalogTableName } from '../../../spec/table-name.ts';
import { parseDocument } from '../../../storage/documents.ts';
import { below, isOnS3, type Store, type StoredObject } from '../../../storage/store.ts';
import { ownLocation } from '../../../storage/warehouse.ts';
import type { IndexOfSnapshot } from '../../../table/change-index.ts';
import { storeLocation } from '../catalog/location.ts';
import { readMetadataFile } from '../catalog/metadata-file.ts';
import { CONCURRENT_MANIFESTS, readLiveEntries, readManifestList } from '../read/manifests.ts';
import { incarnationOf } from '../source.ts';
import {
  ancestorsOf,
  currentSnapshot,
  type IcebergSnapshot,
  type SnapshotId,
  type TableMetadata,
} from '../spec/metadata.ts';
import type { TableUpdate } from '../spec/updates.ts';

/**
 * Once a table has had a change index, each of our snapshots names it in its summary. Another engine's snapshot has the
 * index of its nearest ancestor that names one. Where that has expired, a rollback may have come in between, so the
 * descent must be shown: by a table property, by the earlier metadata files, or by the files that the table still has.
 */

const KEY = 'lakemerge.change-index';
const FOLDER = '_lakemerge-changes';

interface Link {
  snapshot: SnapshotId;
  index: IndexOfSnapshot;
}

/** What the table property keeps of snapshots that any engine may expire. */
interface Links {
  version: 1;
  /** The last snapshot that named an index. */
  newest: Link & { sequence: number };
  /** The snapshots that then had no parent in the metadata, and named no index. */
  roots: Link[];
}

export function hasHadChangeIndex({ properties }: TableMetadata): boolean {
  return KEY in properties;
}

/**
 * Where a table's first index goes. S3 Tables, Glue and Trino delete the files in a table's folder that no manifest
 * names, so it goes to a warehouse that is shared, or else beside that folder. A local warehouse may not be there for
 * the next job. The credentials that a REST catalog vends reach only the folder itself.
 */
export function newIndexFolder({ job, environment }: JobRun, name: string, metadata: TableMetadata): string {
  if (isOnS3(job.warehouse)) return below(ownLocation(job.warehouse, 'changes'), incarnationOf(metadata));
  const isVended = environment.catalogs?.get(parseCatalogTableName(name).catalog.toLowerCase())?.kind === 'rest';
  const [inside, beside = inside] = foldersAt(metadata);
  return isVended && isOnS3(inside) ? inside : beside;
}

/** A table that has a whole bucket has no place beside it. */
function foldersAt(metadata: TableMetadata): string[] {
  const table = storeLocation(metadata.location).replace(/\/+$/, '');
  const beside = /^s3:\/\/[^/]+$/.test(table) ? [] : [below(posix.dirname(table), FOLDER, incarnationOf(metadata))];
  return [below(table, FOLDER), ...beside];
}

/** The files of all indexes that the table has had. */
export async function listIndexFiles(run: JobRun, name: string, metadata: TableMetadata): Promise<StoredObject[]> {
  if (!hasHadChangeIndex(metadata)) return [];
  const { newest, roots } = storedLinks(metadata);
  const linked = [newest, ...roots].flatMap(({ index }) => (index ? posix.dirname(index) : []));
  // A property is no reason to delete files in any other place.
  const own = foldersAt(metadata).filter((folder) => linked.includes(folder));
  const folders = new Set([...own, newIndexFolder(run, name, metadata)]);
  return (await Promise.all([...folders].map((folder) => run.context.store.list(folder)))).flat();
}

export async function changeIndexOf(
  store: Store,
  name: string,
  metadata: TableMetadata,
  snapshot = currentSnapshot(metadata),
): Promise<IndexOfSnapshot> {
  if (!snapshot || !hasHadChangeIndex(metadata)) return null;
  const { newest, roots } = storedLinks(metadata);
  const linkTo = (id: SnapshotId | undefined) => [newest, ...roots].find((link) => link.snapshot === id);
  let oldest = snapshot;
  for (let version: TableMetadata | undefined = metadata; version; version = await before(store, name, version)) {
    const own = ancestorsOf(version, oldest['snapshot-id']);
    // pyiceberg takes an expired parent's id out of its child, so only the version that added a snapshot can show none.
    if (own.length === 0 && oldest['parent-snapshot-id'] === undefined) return null;
    const line = own.length > 0 ? own : ancestorsOf(version, oldest['parent-snapshot-id']);
    if (line.length > 0 && !hasHadChangeIndex(version)) return null;
    for (oldest of line) {
      const link = namedLink(oldest) ?? linkTo(oldest['snapshot-id']) ?? linkTo(oldest['parent-snapshot-id']);
      if (link) return link.index;
    }
  }
  const root = ancestorsOf(metadata, snapshot['snapshot-id']).at(-1) ?? snapshot;
  return (await hasFilesOf(store, name, metadata, root, newest)) ? newest.index : undefined;
}

/** The indexes that any of the snapshots has. */
export async function changeIndexesOf(store: Store, name: string, metadata: TableMetadata): Promise<IndexOfSnapshot[]> {
  const named = metadata.snapshots.flatMap((snapshot) => namedLink(snapshot) ?? []);
  return [...new Set([...named, ...(await rootLinks(store, name, metadata))].map(({ index }) => index))];
}

/** An index that is not known stays unnamed. */
export function indexSummary(index: IndexOfSnapshot): Record<string, string> {
  return index === undefined ? {} : { [KEY]: index ?? '' };
}

/** The summary by which a child of the current snapshot keeps its index. */
export async function keptIndexSummary(
  store: Store,
  name: string,
  metadata: TableMetadata,
): Promise<Record<string, string>> {
  return hasHadChangeIndex(metadata) ? indexSummary(await changeIndexOf(store, name, metadata)) : {};
}

/** The update that goes with adding a snapshot. */
export async function linkNewSnapshot(
  store: Store,
  name: string,
  metadata: TableMetadata,
  snapshot: IcebergSnapshot,
): Promise<TableUpdate[]> {
  const link = namedLink(snapshot);
  if (!link) return [];
  const newest = { ...link, sequence: snapshot['sequence-number'] ?? 0 };
  const links: Links = { version: 1, newest, roots: await rootLinks(store, name, metadata) };
  return [{ action: 'set-properties', updates: { [KEY]: JSON.stringify(links) } }];
}

function rootLinks(store: Store, name: string, metadata: TableMetadata): Promise<Link[]> {
  const ids = new Set<SnapshotId | undefined>(metadata.snapshots.map((snapshot) => snapshot['snapshot-id']));
  const roots = metadata.snapshots.filter((each) => !ids.has(each['parent-snapshot-id']) && !namedLink(each));
  return mapConcurrently(roots, CONCURRENT_MANIFESTS, async (root) => ({
    snapshot: root['snapshot-id'],
    index: await changeIndexOf(store, name, metadata, root),
  }));
}

/** The metadata that a version has replaced, if its file is still within reach. */
async function before(store: Store, name: string, version: TableMetadata): Promise<TableMetadata | undefined> {
  const entry = version['metadata-log'].at(-1);
  try {
    return entry && (await readMetadataFile(store, name, entry['metadata-file'])).metadata;
  } catch (error) {
    if (hasKind(error, 'not-found') || (error instanceof LakeError && error.denied)) return undefined;
    throw error;
  }
}

/** A compaction gives its files the sequence number of the snapshot that it has read, so those count too. */
async function hasFilesOf(
  store: Store,
  name: string,
  metadata: TableMetadata,
  snapshot: IcebergSnapshot,
  ancestor: Links['newest'],
): Promise<boolean> {
  const manifests = await readManifestList(store, { name, metadata, snapshot });
  const found = await mapConcurrently(manifests, CONCURRENT_MANIFESTS, async (manifest) =>
    (await readLiveEntries(store, metadata, manifest)).some(
      ({ snapshotId, sequence }) =>
        snapshotId === ancestor.snapshot || (sequence > 0 && sequence === ancestor.sequence),
    ),
  );
  return found.includes(true);
}

function storedLinks({ properties }: TableMetadata): Links {
  return parseDocument<Links>(properties[KEY], 1, `the property ${KEY}`);
}

function namedLink({ 'snapshot-id': snapshot, summary }: IcebergSnapshot): Link | undefined {
  return summary?.[KEY] === undefined ? undefined : { snapshot, index: summary[KEY] || null };
}
