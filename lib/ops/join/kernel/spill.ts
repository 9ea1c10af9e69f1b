// `fs.promises` loads when it is first used, which spares a job that does not spill some milliseconds.
import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { invalid, LakeError, messageOf } from '../../../core/errors.ts';
import { formatSize, MiB } from '../../../core/units.ts';
import type { Resources } from '../../../job/resources.ts';

const WRITE_BYTES = 4 * MiB;

/** Where some bytes lie in a spill file. */
export interface Extent {
  offset: number;
  size: number;
}

/** The spill files of one join, in a folder of their own. */
export class Spill {
  readonly #resources: Resources;
  readonly #files: SpillFile[] = [];
  #folder: string | undefined;
  #bytesOnDisk = 0;

  constructor(resources: Resources) {
    this.#resources = resources;
  }

  async createFile(): Promise<SpillFile> {
    const { tempFolder } = this.#resources.limits;
    this.#folder ??= await onDisk(tempFolder, async () => {
      await fs.promises.mkdir(tempFolder, { recursive: true });
      return fs.promises.mkdtemp(join(tempFolder, 'join-'));
    });
    const file = new SpillFile(join(this.#folder, `run-${this.#files.length}`), (bytes) => this.#account(bytes));
    this.#files.push(file);
    return file;
  }

  async removeAll(): Promise<void> {
    await Promise.allSettled(this.#files.map((file) => file.close()));
    if (this.#folder) await fs.promises.rm(this.#folder, { recursive: true, force: true });
  }

  #account(bytes: number): void {
    const { limits, usage } = this.#resources;
    this.#bytesOnDisk += bytes;
    if (this.#bytesOnDisk > limits.maxTempBytes) {
      throw invalid(
        `a join needs more temporary disk than maxTempBytes allows (${formatSize(limits.maxTempBytes)}); ` +
          'raise maxTempBytes or memory, or spread the job over more tasks',
      );
    }
    usage.bytesSpilled += Math.max(bytes, 0);
  }
}

/** A spill file is written once, then read. It is open only while in use, as a join may have thousands. */
export class SpillFile {
  readonly #path: string;
  readonly #account: (bytes: number) => void;
  #handle: Promise<FileHandle> | undefined;
  readonly #unwritten: Uint8Array[] = [];
  #writing: Promise<void> | undefined;
  #size = 0;
  #writtenSize = 0;

  constructor(path: string, account: (bytes: number) => void) {
    this.#path = path;
    this.#account = account;
  }

  async append(bytes: Uint8Array): Promise<Extent> {
    this.#account(bytes.length);
    const extent = { offset: this.#size, size: bytes.length };
    this.#size += bytes.length;
    this.#unwritten.push(bytes);
    if (this.#size - this.#writtenSize >= WRITE_BYTES) await this.#flush();
    return extent;
  }

  /** Ends the writing. */
  async finish(): Promise<void> {
    await this.#flush();
    await this.#writing;
    await this.close();
  }

  read({ offset, size }: Extent): Promise<Uint8Array> {
    return this.#use(async (handle) => {
      const bytes = new Uint8Array(size);
      for (let done = 0; done < size; ) {
        const { bytesRead } = await handle.read(bytes, done, size - done, offset + done);
        if (bytesRead === 0) throw new Error('the file was cut short');
        done += bytesRead;
      }
      return bytes;
    });
  }

  async close(): Promise<void> {
    const handle = this.#handle;
    this.#handle = undefined;
    await (await handle)?.close();
  }

  async remove(): Promise<void> {
    await this.close();
    await fs.promises.rm(this.#path, { force: true });
    this.#account(-this.#size);
  }

  /** Starts a write, which goes on while the caller prepares the next. */
  async #flush(): Promise<void> {
    await this.#writing;
    const parts = this.#unwritten.splice(0);
    const size = this.#size - this.#writtenSize;
    this.#writtenSize = this.#size;
    this.#writing = this.#use(async (handle) => {
      const { bytesWritten } = await handle.writev(parts);
      if (bytesWritten < size) throw new Error('the disk is full');
    });
    // A failure is reported by the next flush.
    this.#writing.catch(() => undefined);
  }

  #use<T>(action: (handle: FileHandle) => Promise<T>): Promise<T> {
    this.#handle ??= fs.promises.open(this.#path, 'a+');
    const handle = this.#handle;
    return onDisk(this.#path, async () => action(await handle));
  }
}

async function onDisk<T>(path: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    const remedy = 'point TMPDIR at a disk with room, or raise memory';
    throw new LakeError('unavailable', `a join cannot spill to ${path}: ${messageOf(cause)}; ${remedy}`, { cause });
  }
}
