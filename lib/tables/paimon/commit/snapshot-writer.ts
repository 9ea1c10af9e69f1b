import type { Clock } from '../../../core/clock.ts';
import { sum } from '../../../core/collections.ts';
import type { Change } from '../../../table/target.ts';
import type { HashIndex } from '../buckets/hash-index.ts';
import type { Catalog } from '../catalog.ts';
import { changeIndexProperties, raisedWatermark } from '../metadata/change-index.ts';
import type { ManifestEntry } from '../metadata/manifest.ts';
import { type Provenance, provenanceProperties } from '../metadata/provenance.ts';
import { SNAPSHOT_VERSION, type Snapshot } from '../metadata/snapshot.ts';
import { rowCountProperties } from '../read/row-count.ts';
import type { Table, TableInfo } from '../table.ts';
import type { NewVector } from '../write/vectors.ts';
import { numberFiles } from './assign-row-ids.ts';
import type { ManifestList, ManifestWriter } from './manifest-writer.ts';
import { rebaseIndex } from './rebase-index.ts';

/** Paimon's batch writers use this in place of a transaction number. */
const BATCH_COMMIT_IDENTIFIER = 2n ** 63n - 1n;
const USER_PREFIX = 'lakemerge-';

/** What one snapshot does to its parent. */
export interface FileChange {
  /** New rows of a data-evolution table get their row ids in this order. */
  added: readonly ManifestEntry[];
  /** The removed files are live ones, as the parent's manifests list them. */
  removed: readonly ManifestEntry[];
  /** Each vector takes the place of the one that its data file has. */
  vectors?: readonly NewVector[];
  /** Each index takes the place of the one that its bucket has. */
  hashIndexes?: readonly HashIndex[];
  /** An overwrite also drops the hash indexes of the partitions that it replaces. */
  replaces?: Change['replaces'];
  /** These partitions have expired. They lose all of their files, and so their hash indexes. */
  emptied?: readonly string[];
  /** The table's rows afterwards, where that is known. */
  rowCount: number | null;
  provenance?: Provenance;
  /** The location of the change index that the table moves to, or null for none. */
  changeIndex?: string | null;
  /** The added files restate the removed ones, and already have their row ids and sequence numbers. */
  compacts?: boolean;
  /** Every file is removed or added in another bucket, so no index file applies any more. */
  rescales?: boolean;
  /** The added files come from this earlier snapshot, and so does the index. */
  restores?: Snapshot;
  /** The changelog files, which belong to this snapshot alone. */
  changelog?: readonly ManifestEntry[];
  /** A second snapshot, which lifts the added files from level 0. */
  lift?: FileChange;
}

export function isOurs(snapshot: Snapshot | undefined): boolean {
  return snapshot?.commitUser?.startsWith(USER_PREFIX) ?? false;
}

/** Writes the manifests of the parent's child, and returns that snapshot for the commit to publish. */
export async function writeSnapshot(
  { catalog, clock }: { catalog: Catalog; clock: Clock },
  manifests: ManifestWriter,
  info: TableInfo,
  parent: Table,
  change: FileChange,
): Promise<Snapshot> {
  const { removed, vectors = [], changelog = [], compacts, rescales, restores, provenance } = change;
  const before = parent.snapshot;
  const { added, nextRowId } =
    compacts || restores
      ? { added: change.added, nextRowId: before?.nextRowId ?? 0 }
      : await numberFiles(info, parent, change);
  const indexManifest =
    restores || rescales ? restores?.indexManifest : await rebaseIndex(catalog.store, manifests, info, parent, change);
  const [base, delta] = restores
    ? await writeRestoringLists(manifests, parent, change)
    : await Promise.all([manifests.writeBase(parent), manifests.writeEntries([...removed.map(asRemoval), ...added])]);
  const log = changelog.length > 0 ? await manifests.writeEntries(changelog) : undefined;
  const id = (before?.id ?? 0) + 1;
  const uuid = clock.uuid();
  const deltaRecordCount = recordsIn(added) - recordsIn(removed);
  const overwrites = restores || removed.length + vectors.length > 0;
  // Time travel searches by time, so a slow clock must not make it run backwards.
  const timeMillis = Math.max(clock.now(), before?.timeMillis ?? 0);
  const watermark =
    change.changeIndex === undefined ? before?.watermark : raisedWatermark(info.schema, before, timeMillis);
  return {
    version: SNAPSHOT_VERSION,
    uuid,
    id,
    schemaId: info.schema.id,
    baseManifestList: base.name,
    baseManifestListSize: base.size,
    deltaManifestList: delta.name,
    deltaManifestListSize: delta.size,
    changelogManifestList: log?.name,
    changelogManifestListSize: log?.size,
    indexManifest: indexManifest ?? undefined,
    commitUser: USER_PREFIX + uuid,
    commitIdentifier: BATCH_COMMIT_IDENTIFIER,
    commitKind: compacts ? 'COMPACT' : overwrites ? 'OVERWRITE' : 'APPEND',
    timeMillis,
    totalRecordCount: (before?.totalRecordCount ?? recordsIn(await parent.liveFiles())) + deltaRecordCount,
    deltaRecordCount,
    changelogRecordCount: log && recordsIn(changelog),
    watermark: watermark ?? undefined,
    statistics: before?.schemaId === info.schema.id ? (before.statistics ?? undefined) : undefined,
    nextRowId,
    properties: {
      ...rowCountProperties(id, change.rowCount),
      ...changeIndexProperties(before, change.changeIndex),
      ...(provenance && provenanceProperties(before, provenance)),
    },
  };
}

/**
 * Java hides an entry if any manifest removes it, even one that comes before. So the base is written afresh, with no
 * removals. A file that only goes back to another level is left out of it too, as a compaction may move it up again.
 */
async function writeRestoringLists(
  manifests: ManifestWriter,
  parent: Table,
  { added, removed }: FileChange,
): Promise<ManifestList[]> {
  const revived = new Set(added.map(({ file }) => file.name));
  const stays = ({ file }: ManifestEntry): boolean => !revived.has(file.name);
  return Promise.all([
    manifests.writeEntries((await parent.liveFiles()).filter(stays)),
    manifests.writeEntries([...removed.filter(stays).map(asRemoval), ...added]),
  ]);
}

function asRemoval(entry: ManifestEntry): ManifestEntry {
  return { ...entry, kind: 'remove' };
}

function recordsIn(entries: readonly ManifestEntry[]): number {
  return sum(entries, ({ file }) => file.rowCount);
}
