import { posix } from 'node:path';
import type { AppliedChanges } from 'lakemerge';
import { mapConcurrently } from '../core/collections.ts';
import { invalid, type LakeError } from '../core/errors.ts';
import { parseDocument } from '../storage/documents.ts';
import { below, type Store, type StoredObject } from '../storage/store.ts';

/**
 * What `apply` remembers of a table's changes: for each key, the events that a late one must be held against. It is a
 * JSON file and some Parquet files in one folder, which never change and which other engines do not know of.
 *
 * A snapshot names its index, so the two are committed together. One that names none, as another engine's does, has the
 * index of its parent. Each format keeps that link in a way that outlasts the snapshot.
 */
export interface ChangeIndex {
  version: 1;
  /** One more than that of the index which it was made from. The names of its new files start with it. */
  generation: number;
  /** The ids of the key's columns. */
  key: number[];
  history: boolean;
  /** What the positions are made of. */
  ordering: string;
  newest: AppliedChanges & { exact: string };
  /** In ascending order. Only a history needs more than the last, and their times. */
  truncates: Truncate[];
  /** The greatest position of a tombstone that has been purged. */
  purgedUpTo?: string;
  /** Where the last change is a delete that may be half of a key change, its position and a file with its row. */
  lastDelete?: IndexFile & { exact: string };
  /** The oldest run comes first. The files of a run are sorted by key, and follow each other. */
  runs: IndexFile[][];
}

export interface Truncate {
  position: string;
  time?: string;
}

export interface IndexFile {
  name: string;
  size: number;
  rows: number;
  /** The first key and the last, as text. */
  ends: (string | null)[][];
}

/**
 * The location of a snapshot's index, or null where it has none. It is undefined where nothing shows any more from which
 * of our snapshots another engine's descends.
 */
export type IndexOfSnapshot = string | null | undefined;

/** Where a commit takes a table's index from and to. Each is the location of the JSON file, or null for none. */
export interface IndexChange {
  before: string | null;
  after: string | null;
}

const CONCURRENT_READS = 32;
const INDEX_FILE = /\/(\d+)-[^/]+\.(json|parquet)$/;

export function indexFileName(generation: number, uuid: string, type: 'json' | 'parquet'): string {
  return `${generation}-${uuid}.${type}`;
}

export async function readChangeIndex(store: Store, location: string): Promise<ChangeIndex> {
  return parseDocument<ChangeIndex>(new TextDecoder().decode(await store.read(location)), 1, location);
}

export function unknownIndex(table: string): LakeError {
  return invalid(
    `another engine may have rolled back ${table}, and the snapshots that would show it are gone, so late changes ` +
      'cannot be told from new ones; overwrite the table with a write, after which apply starts afresh',
  );
}

export async function appliedChangesOf(store: Store, location: IndexOfSnapshot): Promise<AppliedChanges | undefined> {
  if (!location) return undefined;
  const { position, changedAt } = (await readChangeIndex(store, location)).newest;
  return { position, changedAt };
}

/**
 * Those of the listed files that no index needs. `kept` has the index of each remaining snapshot, the newest first, and
 * was found after the listing. A file of a generation that the table has reached can no longer be committed. Any
 * other may be a running job's, unless it is from before `orphanTime`.
 */
export async function unneededIndexFiles(
  store: Store,
  listed: readonly StoredObject[],
  kept: readonly IndexOfSnapshot[],
  orphanTime: number,
): Promise<StoredObject[]> {
  if (kept[0] === undefined) return [];
  const locations = [...new Set(kept)].filter((location) => typeof location === 'string');
  const named = await mapConcurrently(locations, CONCURRENT_READS, async (location) => {
    const { runs, lastDelete = [] } = await readChangeIndex(store, location);
    return [...runs, lastDelete].flat().map(({ name }) => below(posix.dirname(location), name));
  });
  const needed = new Set([...locations, ...named.flat()]);
  const generationOf = (location: string): number => Number(INDEX_FILE.exec(location)?.[1]);
  const reached = kept[0] ? generationOf(kept[0]) : 0;
  return listed.filter(
    ({ location, modified }) =>
      INDEX_FILE.test(location) &&
      !needed.has(location) &&
      (generationOf(location) <= reached || modified < orphanTime),
  );
}
