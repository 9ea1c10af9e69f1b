import { posix } from 'node:path';
import { mapConcurrently } from '../../../core/collections.ts';
import { hasKind } from '../../../core/errors.ts';
import type { Store } from '../../../storage/store.ts';
import type { LoadedTable } from '../catalog/catalog.ts';
import { storeLocation } from '../catalog/location.ts';
import { CONCURRENT_MANIFESTS, readAllManifests, readLiveEntries } from '../read/manifests.ts';
import type { ManifestFile } from '../spec/manifest-list.ts';
import type { IcebergSnapshot, TableMetadata } from '../spec/metadata.ts';

/** A table says so where other tables may use its files. */
export function forbidsDeleting({ properties }: TableMetadata): boolean {
  return (properties['gc.enabled']?.toLowerCase() ?? 'true') !== 'true';
}

/**
 * The files that some snapshots of a table lead to. A folder may hold more than one table, so none is listed. A file
 * outside the table's folders was added from elsewhere, and is left out, since it is for its owner to delete.
 */
export class ReachableFiles {
  readonly #store: Store;
  readonly #folders: string[];
  /** Sizes by location. A file that the metadata gives no size has none. */
  readonly #sizes = new Map<string, number | undefined>();
  /** The manifest lists and manifests whose files have all been added. */
  readonly #done = new Set<string | undefined>();

  constructor(store: Store, { location, properties }: TableMetadata) {
    this.#store = store;
    this.#folders = [location, properties['write.data.path'], properties['write.metadata.path']].flatMap((path) =>
      path ? [normalize(path).replace(/\/*$/, '/')] : [],
    );
  }

  /** A missing manifest is `not-found`, unless `skipsMissing` is set. What was added before is not read again. */
  async addSnapshots(
    { name, metadata }: Pick<LoadedTable, 'name' | 'metadata'>,
    snapshots: readonly IcebergSnapshot[],
    { skipsMissing = false } = {},
  ): Promise<void> {
    const orNone = <T>(reading: Promise<T[]>): Promise<T[]> =>
      reading.catch((error) => (skipsMissing && hasKind(error, 'not-found') ? [] : Promise.reject(error)));
    const unread = snapshots.filter((snapshot) => !this.#done.has(snapshot['manifest-list']));
    const manifests = new Map<string, ManifestFile>();
    await mapConcurrently(unread, CONCURRENT_MANIFESTS, async (snapshot) => {
      for (const manifest of await orNone(readAllManifests(this.#store, { name, metadata, snapshot }))) {
        if (!this.#done.has(manifest.manifest_path)) manifests.set(manifest.manifest_path, manifest);
      }
    });
    await mapConcurrently([...manifests.values()], CONCURRENT_MANIFESTS, async (manifest) => {
      const entries = await orNone(readLiveEntries(this.#store, metadata, manifest));
      for (const { file } of entries) this.add(file.file_path, file.file_size_in_bytes);
      this.add(manifest.manifest_path, manifest.manifest_length);
      this.#done.add(manifest.manifest_path);
    });
    for (const list of unread.flatMap((snapshot) => snapshot['manifest-list'] ?? [])) {
      this.add(list);
      this.#done.add(list);
    }
    const ids = new Set(snapshots.map((snapshot) => snapshot['snapshot-id']));
    for (const file of [...(metadata.statistics ?? []), ...(metadata['partition-statistics'] ?? [])]) {
      if (ids.has(file['snapshot-id'])) this.add(file['statistics-path']);
    }
  }

  add(path: string, size?: number): void {
    const location = normalize(path);
    const isOwn = this.#folders.some((folder) => location.startsWith(folder)) && !location.split('/').includes('..');
    if (isOwn) this.#sizes.set(location, size);
  }

  has(location: string): boolean {
    return this.#sizes.has(location);
  }

  /** The sizes of the files by their locations, without those that `spared` has too. */
  async sizes(spared?: ReachableFiles): Promise<Map<string, number>> {
    const own = [...this.#sizes].filter(([location]) => !spared?.has(location));
    const found = await mapConcurrently(own, CONCURRENT_MANIFESTS, async ([location, known]) => {
      // S3 Tables allows no listing, so there a file that has been cleaned up looks forbidden.
      const size = known ?? (await this.#store.stat(location).catch(() => ({ size: 0 })))?.size;
      return size === undefined ? [] : [[location, size] as const];
    });
    return new Map(found.flat());
  }
}

/** A disk has many spellings of one path, and a file must not pass for another under a second one. */
function normalize(path: string): string {
  const location = storeLocation(path);
  return location.startsWith('/') ? posix.normalize(location) : location;
}
