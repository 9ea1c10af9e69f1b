import { mapConcurrently } from '../../../../core/collections.ts';
import type { StoredObject } from '../../../../storage/store.ts';
import { unneededIndexFiles } from '../../../../table/change-index.ts';
import type { Catalog } from '../../catalog.ts';
import { changeIndexFolder, changeIndexOf, indexLocationOf, listIndexMarkers } from '../../metadata/change-index.ts';
import type { Snapshot } from '../../metadata/snapshot.ts';
import type { TableInfo } from '../../table.ts';

const CONCURRENT_READS = 32;

/** The listed files of change indexes that neither the `kept` snapshots, which ascend, nor the `pinned` ones need. */
export async function findIndexGarbage(
  { store }: Catalog,
  { location }: TableInfo,
  listed: readonly StoredObject[],
  { kept, pinned, orphanTime }: { kept: readonly Snapshot[]; pinned: readonly Snapshot[]; orphanTime: number },
): Promise<StoredObject[]> {
  const own = listed.filter((file) => file.location.startsWith(`${changeIndexFolder(location)}/`));
  if (own.length === 0 || kept.length === 0) return [];
  const [first] = kept;
  const markers = await listIndexMarkers(store, location);
  const indexOf = ({ name }: { name: string }): string | null => indexLocationOf(location, name);
  const needed = [
    ...(await mapConcurrently([kept[kept.length - 1], first, ...pinned], CONCURRENT_READS, (snapshot) =>
      changeIndexOf(store, location, snapshot),
    )),
    ...markers.filter(({ snapshot }) => snapshot >= first.id).map(indexOf),
  ];
  // Without the markers, a snapshot whose index is not known would seem to have none.
  const spent = needed.includes(undefined) ? [] : markers.filter((marker) => !needed.includes(indexOf(marker)));
  return [...spent.map(({ file }) => file), ...(await unneededIndexFiles(store, own, needed, orphanTime))];
}
