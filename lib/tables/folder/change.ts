import { groupBy, sum } from '../../core/collections.ts';
import { namesOf } from '../../core/names.ts';
import { below } from '../../storage/store.ts';
import { foldersOf } from '../../table/paths/hive-partitions.ts';
import type { ListedFile } from '../../table/paths/listing.ts';
import { type Outcome, outcomeOf } from '../../table/result.ts';
import type { Change } from '../../table/target.ts';
import { checkDataNames, checkOneDataset, hasDataName } from './dataset.ts';
import { type Folder, rowsIn, type SurveyedFile, samplesOf } from './folder.ts';
import type { FileMoves } from './journal.ts';
import { checkEmptyValues, checkLinks, checkPlaces, type Move } from './places.ts';
import { partitionOf, partitionPlacer } from './spelling.ts';
import type { FolderFiles } from './writer.ts';

/** A folder as it is before a change. */
export interface Before {
  /** It has no files where the job replaces them all. */
  folder: Folder;
  files: readonly SurveyedFile[];
  entries: readonly ListedFile[];
}

/** Gives the staged files their paths, and says which files are removed. `uuid` makes the new names unique. */
export function planChange(before: Before, change: Change, uuid: string): FileMoves & { result: Outcome } {
  const { location } = before.folder.schema;
  const written = change.stored.map(({ files }) => files as FolderFiles).filter(({ staged }) => staged.length > 0);
  const { inserted, rewritten, emptied } = placeFiles(before.folder, written, uuid);
  // Where no file has a usual name, the unusual one is the dataset's own.
  if (before.files.some(hasDataName)) checkDataNames(location, rewritten);

  const overwritten = new Set(
    change.replaces === 'all' ? before.files : inPartitionsOf(before.folder, written, change),
  );
  const joined = joinedIn(before.files, change);
  const gone = new Set([...overwritten, ...joined].map(({ path }) => path));
  checkLinks(location, before.entries, [...inserted, ...rewritten, ...overwritten, ...joined]);
  checkEmptyValues(location, samplesOf(before.files), inserted);
  checkPlaces(location, before.entries, inserted);
  const needless = needlessFiles(before.files, emptied, inserted.length > 0);
  const changed = new Set(rewritten.map(({ path }) => path));
  const dropped = sum([...overwritten], rowsIn);
  const targetCountBefore = sum(before.files, rowsIn);
  const locations = (files: readonly { path: string }[]): string[] => files.map(({ path }) => below(location, path));
  return {
    moves: [...inserted, ...rewritten.filter(({ path }) => !needless.has(path))],
    removals: [...gone, ...needless],
    result: outcomeOf({
      ...change.counts,
      deleted: change.counts.deleted + dropped,
      targetCountBefore,
      targetCountAfter: targetCountBefore - dropped + sum(change.stored, ({ rowDelta }) => rowDelta ?? 0),
      rewrittenFiles: locations([...rewritten, ...joined]),
      insertedFiles: locations(inserted),
      preservedFiles: locations(before.files.filter(({ path }) => !gone.has(path) && !changed.has(path))),
    }),
  };
}

/** The files whose rows a change has moved into larger ones. */
export function joinedIn(files: readonly SurveyedFile[], { stored }: Change): SurveyedFile[] {
  const paths = new Set(
    stored.map(({ files }) => files as FolderFiles).flatMap((own) => ('joins' in own && own.joins) || []),
  );
  return files.filter(({ path }) => paths.has(path));
}

function placeFiles(
  folder: Folder,
  written: readonly FolderFiles[],
  uuid: string,
): { inserted: Move[]; rewritten: Move[]; emptied: Set<string> } {
  const inserted: Move[] = [];
  const rewritten: Move[] = [];
  const emptied = new Set<string>();
  const placeOf = partitionPlacer(folder);
  for (const files of written) {
    const fresh = [...files.staged];
    if ('replaces' in files) {
      const [{ staged, rows }] = fresh.splice(0, 1);
      rewritten.push({ staged, path: files.replaces });
      if (rows === 0) emptied.add(files.replaces);
    }
    const folders = 'replaces' in files ? foldersOf(files.replaces) : placeOf(files.partition);
    for (const { staged } of fresh) {
      const name = `part-${String(inserted.length).padStart(5, '0')}-${uuid}.parquet`;
      inserted.push({ staged, path: [...folders, name].filter(Boolean).join('/') });
    }
  }
  return { inserted, rewritten, emptied };
}

/** The files that `overwrite-partitions` deletes. */
function inPartitionsOf(folder: Folder, written: readonly FolderFiles[], { replaces }: Change): SurveyedFile[] {
  if (!replaces) return [];
  const byPartition = groupBy(folder.files, (file) => partitionOf(folder, file));
  const partitions = new Set(written.flatMap((files) => ('partition' in files ? [files.partition] : [])));
  return [...partitions].flatMap((partition) => {
    const files = byPartition.get(partition) ?? [];
    checkDataNames(folder.schema.location, files);
    checkOneDataset(folder.schema.location, files);
    return files;
  });
}

/** The emptied files that can go without the folder losing a column. If it `gains` a file, that has every column. */
function needlessFiles(files: readonly SurveyedFile[], emptied: ReadonlySet<string>, gains: boolean): Set<string> {
  const samples = samplesOf(files.filter(({ path }) => !emptied.has(path)));
  const columns = new Set(samples.flatMap((sample) => namesOf(sample.columns)));
  const needless = new Set<string>();
  for (const { path, sample } of files.filter((file) => emptied.has(file.path))) {
    const names = namesOf(sample.columns);
    if (gains || names.every((name) => columns.has(name))) needless.add(path);
    for (const name of names) columns.add(name);
  }
  return needless;
}
