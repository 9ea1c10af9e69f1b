import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { LakeError, messageOf } from '../core/errors.ts';
import { MiB } from '../core/units.ts';
import { ownedName } from './abandoned.ts';
import { type ByteRange, replacedObject, type StoreWriteOptions, truncatedObject, type Upload } from './store.ts';

export const DRAFT_PREFIX = '.lakemerge-draft-';

/**
 * A call that Node hands to its thread pool costs more than a short one takes, and waits for a core while tasks keep
 * them all busy. So only flushes and transfers of at least this size go there.
 */
const POOLED_BYTES = MiB;
const MAX_OPEN_ATTEMPTS = 5;

const read = promisify(fs.read);
const write = promisify(fs.write);
const fsync = promisify(fs.fsync);
const fdatasync = promisify(fs.fdatasync);

/** Lets timers, signals and messages in between calls that block. */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/** A file that is written under a hidden name, flushed, and then given its own. */
export class Draft implements Upload {
  readonly #location: string;
  readonly #path: string;
  readonly #durable: boolean;
  #folders: string[] | undefined;
  #file: number | undefined;
  #pending: Promise<unknown> = Promise.resolve();

  constructor(location: string, options?: StoreWriteOptions) {
    this.#location = location;
    this.#path = join(dirname(location), ownedName(DRAFT_PREFIX + randomUUID()));
    this.#durable = !options?.scratch;
  }

  write(bytes: Uint8Array): Promise<void> {
    return this.#withFile(async (file) => {
      for (let done = 0; done < bytes.length; ) {
        done +=
          bytes.length < POOLED_BYTES
            ? fs.writeSync(file, bytes, done)
            : (await write(file, bytes, done, bytes.length - done)).bytesWritten;
      }
    });
  }

  finish(): Promise<void> {
    return this.#publish(() => fs.renameSync(this.#path, this.#location));
  }

  /** A hard link is the one way to name a complete file that fails when the name is taken. */
  finishExclusively(): Promise<boolean> {
    return this.#publish(() => {
      try {
        fs.linkSync(this.#path, this.#location);
        return true;
      } catch (error) {
        if (codeOf(error) === 'EEXIST') return false;
        throw error;
      } finally {
        this.#remove();
      }
    });
  }

  async abort(): Promise<void> {
    // Closing the descriptor while a write is under way would send the rest of it to whichever file gets that number next.
    await this.#pending.catch(() => undefined);
    this.#remove();
  }

  #publish<T>(name: () => T): Promise<T> {
    return this.#withFile(async (file) => {
      if (this.#durable) await fdatasync(file);
      this.#close();
      const result = name();
      if (this.#durable) await flushFolders(this.#folders ?? []);
      return result;
    });
  }

  #withFile<T>(action: (file: number) => Promise<T>): Promise<T> {
    const pending = yieldToEventLoop()
      .then(() => action(this.#open()))
      .catch((error) => {
        this.#remove();
        throw unavailable('write', this.#location, error);
      });
    this.#pending = pending;
    return pending;
  }

  #open(): number {
    for (let attempt = 1; !this.#folders; attempt++) {
      try {
        const folders = makeFolder(dirname(this.#location));
        this.#file = fs.openSync(this.#path, 'wx');
        this.#folders = folders;
      } catch (error) {
        // A drop deletes empty folders, and may have taken the one that was just made.
        if (codeOf(error) !== 'ENOENT' || attempt === MAX_OPEN_ATTEMPTS) throw error;
      }
    }
    if (this.#file === undefined) throw new Error('it is closed');
    return this.#file;
  }

  #close(): void {
    const file = this.#file;
    this.#file = undefined;
    if (file !== undefined) fs.closeSync(file);
  }

  /** What cannot be removed is hidden from listings. */
  #remove(): void {
    for (const step of [(): void => this.#close(), (): void => fs.unlinkSync(this.#path)]) {
      try {
        step();
      } catch {}
    }
  }
}

/** Returns the folders whose entries change with a new file in this one: itself, and the parents of those made. */
export function makeFolder(folder: string): string[] {
  const outermost = fs.mkdirSync(folder, { recursive: true });
  const changed = [folder];
  for (let made = folder; outermost && made.length >= outermost.length; made = dirname(made)) {
    changed.push(dirname(made));
  }
  return changed;
}

export async function flushFolders(folders: readonly string[]): Promise<void> {
  // Windows cannot open a folder, and journals its entries anyway.
  if (process.platform === 'win32') return;
  const flushes = folders.map((folder) =>
    usingFile(folder, fsync).catch((error) => {
      // A folder that has been deleted since has no entry left to flush.
      if (codeOf(error) !== 'ENOENT') throw error;
    }),
  );
  await Promise.all(flushes);
}

export function tagOf({ ino, size, mtimeMs }: fs.Stats): string {
  return `${ino}-${size}-${mtimeMs}`;
}

export function readFileRanges(location: string, ranges: readonly ByteRange[], tag?: string): Promise<Uint8Array[]> {
  return usingFile(location, (file) =>
    // The tag is checked last, since another program may write to the file in place meanwhile.
    readOpenFile(location, file, ranges).finally(() => {
      if (tag !== undefined && tag !== tagOf(fs.fstatSync(file))) throw replacedObject(location);
    }),
  );
}

async function readOpenFile(location: string, file: number, ranges: readonly ByteRange[]): Promise<Uint8Array[]> {
  const parts: Uint8Array[] = [];
  for (const { start, end } of ranges) {
    const bytes = new Uint8Array(Buffer.allocUnsafeSlow(end - start).buffer);
    for (let done = 0; done < bytes.length; ) {
      const call = [file, bytes, done, bytes.length - done, start + done] as const;
      const count = bytes.length < POOLED_BYTES ? fs.readSync(...call) : (await read(...call)).bytesRead;
      if (count === 0) throw truncatedObject(location);
      done += count;
    }
    parts.push(bytes);
  }
  return parts;
}

async function usingFile<T>(location: string, use: (file: number) => Promise<T>): Promise<T> {
  const file = fs.openSync(location, 'r');
  try {
    return await use(file);
  } finally {
    fs.closeSync(file);
  }
}

export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? '';
}

/** Whether a store's error came from a full disk or an exhausted quota. */
export function isDiskFull(error: unknown): boolean {
  return error instanceof LakeError && ['ENOSPC', 'EDQUOT'].includes(codeOf(error.cause ?? {}));
}

export function unavailable(verb: string, location: string, cause: unknown): LakeError {
  return new LakeError('unavailable', `cannot ${verb} ${location}: ${messageOf(cause)}`, { cause });
}
