import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { LakeError } from '../core/errors.ts';
import { isAbandoned } from './abandoned.ts';
import {
  codeOf,
  DRAFT_PREFIX,
  Draft,
  flushFolders,
  makeFolder,
  readFileRanges,
  tagOf,
  unavailable,
  yieldToEventLoop,
} from './disk-file.ts';
import {
  type ByteRange,
  byLocation,
  type DeleteFolderOptions,
  folderEntry,
  type ListOptions,
  missingObject,
  type Store,
  type StoredObject,
  type StoreWriteOptions,
  type Tags,
  type Upload,
} from './store.ts';

/** The local file system. Each file is written under a hidden name, flushed, and then given its own. */
export class DiskStore implements Store {
  read(location: string): Promise<Uint8Array> {
    return reading(location, () => fs.readFileSync(location));
  }

  readRanges(location: string, ranges: readonly ByteRange[], tag?: string): Promise<Uint8Array[]> {
    return reading(location, () => readFileRanges(location, ranges, tag));
  }

  async stat(location: string): Promise<StoredObject | undefined> {
    const found = await unlessMissing(location, () => statOf(location));
    if (!found?.isFile()) return undefined;
    return { location, size: found.size, modified: found.mtimeMs, tag: tagOf(found) };
  }

  async list(folder: string, options?: ListOptions): Promise<StoredObject[]> {
    const all = (await unlessMissing(folder, () => fs.readdirSync(folder, { withFileTypes: true }))) ?? [];
    const entries = all.filter(({ name }) => name.startsWith(options?.startsWith ?? ''));
    if (options?.folders) {
      const names = entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name);
      return names.sort().map((name) => folderEntry(join(folder, name)));
    }
    const listings = entries
      .filter((entry) =>
        entry.isDirectory()
          ? !options?.shallow && !options?.without?.includes(entry.name)
          : entry.name.startsWith(DRAFT_PREFIX) === Boolean(options?.abandoned),
      )
      .map(async (entry) => {
        const location = join(folder, entry.name);
        if (entry.isDirectory()) {
          return this.list(location, {
            ...options,
            startsWith: undefined,
            without: pathsIn(entry.name, options?.without),
          });
        }
        const file = await this.stat(location);
        if (options?.abandoned) return file && isAbandoned(location, file.modified) ? file : [];
        return file ?? (options?.links && entry.isSymbolicLink() ? linkAt(location) : []);
      });
    return (await Promise.all(listings)).flat().sort(byLocation).slice(0, options?.limit);
  }

  async write(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<void> {
    const draft = new Draft(location, options);
    await draft.write(bytes);
    await draft.finish();
  }

  async create(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<boolean> {
    const draft = new Draft(location, options);
    await draft.write(bytes);
    return draft.finishExclusively();
  }

  upload(location: string, options?: StoreWriteOptions): Upload {
    return new Draft(location, options);
  }

  /** The file takes the permissions of the one that it replaces. */
  async move(from: string, to: string): Promise<void> {
    if (!(await this.stat(from))) return;
    try {
      const folders = makeFolder(dirname(to));
      const replaced = statOf(to);
      if (replaced?.isFile()) fs.chmodSync(from, replaced.mode);
      // Freeing the file that is replaced can take long.
      await fs.promises.rename(from, to);
      await flushFolders(folders);
    } catch (error) {
      const overtaken = codeOf(error) === 'ENOENT' && !(await this.stat(from));
      if (!overtaken) throw unavailable('write', to, error);
    }
  }

  async delete(locations: readonly string[], tags?: Tags): Promise<void> {
    const deletions = locations.map((location) => {
      const tag = tags?.get(location);
      return unlessMissing(location, () =>
        tag === undefined ? fs.promises.rm(location) : unlinkTagged(location, tag),
      );
    });
    await Promise.all(deletions);
  }

  async deleteFolder(folder: string, options?: DeleteFolderOptions): Promise<void> {
    await unlessMissing(folder, async () => {
      if (!statOf(folder)?.isDirectory()) return;
      if (options?.onlyEmpty) await this.#deleteEmptyFolders(folder);
      else await fs.promises.rm(folder, { recursive: true, force: true, maxRetries: 2 });
    });
  }

  async #deleteEmptyFolders(folder: string): Promise<void> {
    for (const { location } of await this.list(folder, { folders: true })) await this.#deleteEmptyFolders(location);
    // The system refuses a folder that holds anything, and an empty one that stays does no harm.
    await fs.promises.rmdir(folder).catch(() => undefined);
  }
}

/** Those of some paths that lie in a subfolder, relative to it. */
function pathsIn(subfolder: string, paths: readonly string[] = []): string[] {
  return paths.filter((path) => path.startsWith(`${subfolder}/`)).map((path) => path.slice(subfolder.length + 1));
}

/** A file system has no conditional delete, so the two calls follow each other with nothing awaited between them. */
function unlinkTagged(location: string, tag: string): void {
  if (tagOf(fs.statSync(location)) === tag) fs.unlinkSync(location);
}

function linkAt(location: string): StoredObject {
  const folder = statOf(location);
  return { location, size: 0, modified: 0, tag: folder ? `${folder.dev}-${folder.ino}` : '', isLink: true };
}

function statOf(location: string): fs.Stats | undefined {
  return fs.statSync(location, { throwIfNoEntry: false });
}

async function reading<T>(location: string, read: () => T | Promise<T>): Promise<T> {
  const result = await unlessMissing(location, read);
  if (result === undefined) throw missingObject(location);
  return result;
}

async function unlessMissing<T>(location: string, action: () => T | Promise<T>): Promise<T | undefined> {
  await yieldToEventLoop();
  try {
    return await action();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EISDIR', 'ERR_FS_EISDIR'].includes(codeOf(error))) return undefined;
    throw error instanceof LakeError ? error : unavailable('access', location, error);
  }
}
