import { mapConcurrently } from '../../core/collections.ts';
import { invalid, notFound, quote } from '../../core/errors.ts';
import type { Job } from '../../job/job.ts';
import { locate } from '../../job/location.ts';
import { mayBeCatalogTable } from '../../spec/shorthand.ts';
import { below, type Store } from '../../storage/store.ts';
import { inNameOrder } from './file-order.ts';
import { checkIsPlain, listEntries, listOwnFiles } from './listing.ts';

const CONCURRENT_LISTINGS = 16;
const GLOB = /[*?[{]/;
/** Markers, checksums and work in progress, as Hadoop's writers name them. */
export const HIDDEN = /(^|\/)[._]|_\$folder\$$/;

export interface SourceFile {
  location: string;
  size: number;
  /** The path as the user would write it. */
  name: string;
  /** A file that a folder or a glob gave has here the part of its path that the user did not write. */
  found?: { path: string; byGlob: boolean };
}

/** The files that paths, folders and globs name, in the order given and then by name. None comes twice. */
export async function findFiles(
  store: Store,
  job: Pick<Job, 'directory'>,
  paths: readonly string[],
): Promise<SourceFile[]> {
  if (paths.length === 0) throw invalid('the source names no files');
  const found = await mapConcurrently(paths, CONCURRENT_LISTINGS, (path) => expand(store, job, path));
  return [...new Map(found.flat().map((file) => [file.location, file])).values()];
}

/** A file or folder whose name merely looks like a glob is taken as it is. */
async function expand(store: Store, job: Pick<Job, 'directory'>, path: string): Promise<SourceFile[]> {
  const location = locate(job, path);
  const file = await store.stat(location);
  if (file) return [{ location, size: file.size, name: path }];

  const segments = path.replace(/\/+$/, '').split('/');
  const isGlob = GLOB.test(path) && (await store.list(location)).length === 0;
  const wild = isGlob ? segments.findIndex((segment) => GLOB.test(segment)) : -1;
  const stem = segments
    .slice(0, wild < 0 ? undefined : wild)
    .map((segment) => `${segment}/`)
    .join('');
  const pattern = wild < 0 ? undefined : segments.slice(wild).join('/');
  const folder = locate(job, stem || '.');
  const matches = pattern ? await matcherOf(pattern) : () => true;
  const isShallow = pattern !== undefined && !/\/|\*\*/.test(pattern);
  const entries = await (isShallow ? listOwnFiles(store, folder) : listEntries(store, folder));
  const wantsHidden = pattern !== undefined && HIDDEN.test(pattern);
  const names = entries.filter(
    (entry) => !entry.isLink && matches(entry.path) && (wantsHidden || !HIDDEN.test(entry.path)),
  );
  if (names.length === 0) {
    const hint = mayBeCatalogTable(path) ? '; if it is a table, attach its catalog with --catalog NAME=LOCATION' : '';
    throw notFound(pattern ? `no file matches ${quote(path)}` : `there is no file ${quote(path)}${hint}`);
  }
  if (!pattern) await checkIsPlain(store, folder, entries);
  return inNameOrder(
    names.map((entry) => ({
      location: below(folder, entry.path),
      size: entry.size,
      name: stem + entry.path,
      found: { path: entry.path, byGlob: pattern !== undefined },
    })),
  );
}

/** Matches a glob as a shell does. picomatch would take parentheses and bars for those of a regular expression. */
async function matcherOf(pattern: string): Promise<(path: string) => boolean> {
  const { default: picomatch } = await import('picomatch');
  const escaped = pattern.replace(/\\.|[()|"]/g, (found) => (found.length === 1 ? `\\${found}` : found));
  return picomatch(escaped, { dot: true, noextglob: true, nonegate: true, posix: true });
}
