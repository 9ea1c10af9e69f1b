import { corrupt, LakeError, notFound } from '../core/errors.ts';

/** Bytes `start` up to `end`. */
export interface ByteRange {
  start: number;
  end: number;
}

export interface StoredObject {
  location: string;
  size: number;
  /** The time is in milliseconds since 1970. */
  modified: number;
  /** The tag changes whenever the content does. */
  tag: string;
  /** Marks a symbolic link that leads to no file. Its tag identifies the folder that it leads to, or is empty. */
  isLink?: true;
}

export interface StoreWriteOptions {
  /** Marks an object that no commit will name, so that a disk need not be flushed for it. */
  scratch?: boolean;
}

export interface ListOptions {
  /** Leaves out what lies in subfolders. */
  shallow?: boolean;
  /** Gives only what has a name that starts so, or lies in a subfolder that has. */
  startsWith?: string;
  /** Leaves out what lies in these subfolders, whose paths are relative to the folder, and does not go through them. */
  without?: readonly string[];
  /** Gives only the first so many objects. */
  limit?: number;
  /** Gives the folder's own subfolders in place of objects, each with a size and a time of 0. */
  folders?: boolean;
  /** Also gives the symbolic links that lead to a folder or to nothing. What lies behind them is never listed. */
  links?: boolean;
  /** Gives the half-written files of processes that were killed, in place of objects. Only a disk has any. */
  abandoned?: boolean;
}

/** The tags that objects had when they were listed, by location. */
export type Tags = ReadonlyMap<string, string>;

export interface DeleteFolderOptions {
  /** Deletes no object, and so only the folders that hold none. */
  onlyEmpty?: boolean;
}

/** An object that is being written. It does not exist until `finish` resolves. */
export interface Upload {
  /** The caller awaits each call before the next, and leaves the bytes unchanged afterwards. */
  write(bytes: Uint8Array): Promise<void>;
  finish(): Promise<void>;
  /** Discards what was written. Never rejects. */
  abort(): Promise<void>;
}

/**
 * The only way to storage. A location is an absolute path or a URL such as `s3://bucket/key`, taken literally.
 *
 * Every implementation keeps these promises:
 * - An object appears whole or not at all, is durable once its write resolves, and is seen by every later call.
 * - Reading a missing object is `not-found`, and a range past the object's end is `corrupt`.
 * - Any other failure is `unavailable`. A write that fails may still have landed.
 */
export interface Store {
  read(location: string): Promise<Uint8Array>;
  /** Gives one array for each range, in the order given. With a `tag`, an object that has another is a `conflict`. */
  readRanges(location: string, ranges: readonly ByteRange[], tag?: string): Promise<Uint8Array[]>;
  stat(location: string): Promise<StoredObject | undefined>;
  /** Gives every object below a folder at any depth, ordered by location. A missing folder is empty. */
  list(folder: string, options?: ListOptions): Promise<StoredObject[]>;
  write(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<void>;
  /**
   * Writes only if nothing is there, and says whether it did.
   * False may be the echo of this very call, whose first reply was lost: compare the content to find out.
   */
  create(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<boolean>;
  upload(location: string, options?: StoreWriteOptions): Upload;
  /**
   * Puts an object in the place of another in one step, or under a new name. Where `from` is missing it does nothing,
   * so a repeat is harmless however late it comes. A move that fails may leave the object under both names.
   */
  move(from: string, to: string): Promise<void>;
  /** Missing objects count as deleted. An object that has another tag than the one in `tags` stays. */
  delete(locations: readonly string[], tags?: Tags): Promise<void>;
  /** Deletes a folder with all that is below it. */
  deleteFolder(folder: string, options?: DeleteFolderOptions): Promise<void>;
}

/** Deletes objects that were listed, and spares any that have taken their names since. */
export function deleteUnchanged(store: Store, objects: readonly StoredObject[]): Promise<void> {
  const tags = new Map(objects.map(({ location, tag }) => [location, tag]));
  return store.delete([...tags.keys()], tags);
}

/** Appends path segments that the caller has made safe. */
export function below(folder: string, ...segments: string[]): string {
  return [folder.replace(/\/+$/, ''), ...segments.filter(Boolean)].join('/');
}

export function missingObject(location: string): LakeError {
  return notFound(`${location} does not exist`, { file: location });
}

export function replacedObject(location: string): LakeError {
  return new LakeError('conflict', `another job changed ${location} while this one read it; run this one again`);
}

export function truncatedObject(location: string): LakeError {
  return corrupt(`${location} is cut short`, undefined, { file: location });
}

/** The order of every store's listings. */
export function byLocation(a: StoredObject, b: StoredObject): number {
  return a.location < b.location ? -1 : 1;
}

/** A subfolder as a listing with `folders` gives it. */
export function folderEntry(location: string): StoredObject {
  return { location, size: 0, modified: 0, tag: '' };
}

export function isOnS3(location: string): boolean {
  return location.startsWith('s3://');
}
