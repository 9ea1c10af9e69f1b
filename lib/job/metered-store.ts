import { sum } from '../core/collections.ts';
import { LakeError } from '../core/errors.ts';
import { RoutingStore } from '../storage/routing-store.ts';
import type { ByteRange, Store, StoreWriteOptions, Upload } from '../storage/store.ts';
import type { Environment, Job } from './job.ts';
import type { Usage } from './resources.ts';

const DISCARDING: Upload = {
  write: async () => undefined,
  finish: async () => undefined,
  abort: async () => undefined,
};

export function checkCancelled(signal: Environment['signal']): void {
  if (signal?.aborted) throw new LakeError('unavailable', 'the job was cancelled');
}

/** A store that counts the bytes that pass through it, other than those of scratch objects. */
export class MeteredStore extends RoutingStore {
  /** The data files uploaded so far. Nothing names them until a commit does. */
  readonly uploads: string[] = [];
  readonly #store: Store;
  readonly #usage: Usage;
  readonly #scratch: string;
  readonly #dry: boolean;
  readonly #signal: Environment['signal'];

  /** Unless the job is to run, data files are thrown away. */
  constructor({ store, signal }: Environment, { scratch, mode }: Pick<Job, 'scratch' | 'mode'>, usage: Usage) {
    super(() => store);
    this.#store = store;
    this.#signal = signal;
    this.#usage = usage;
    this.#scratch = scratch;
    this.#dry = mode !== 'run';
  }

  /** A commit uses neither ranges nor uploads, so it is never stopped halfway. */
  checkCancelled(): void {
    checkCancelled(this.#signal);
  }

  override async read(location: string): Promise<Uint8Array> {
    const bytes = await this.#store.read(location);
    this.#count('bytesRead', location, bytes.length);
    return bytes;
  }

  override async readRanges(location: string, ranges: readonly ByteRange[], tag?: string): Promise<Uint8Array[]> {
    this.checkCancelled();
    const size = sum(ranges, ({ start, end }) => end - start);
    this.#count('bytesRead', location, size);
    return this.#store.readRanges(location, ranges, tag);
  }

  override write(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<void> {
    this.#count('bytesWritten', location, bytes.length);
    return this.#store.write(location, bytes, options);
  }

  override create(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<boolean> {
    this.#count('bytesWritten', location, bytes.length);
    return this.#store.create(location, bytes, options);
  }

  override upload(location: string, options?: StoreWriteOptions): Upload {
    if (!options?.scratch && this.#dry) return DISCARDING;
    if (!options?.scratch) this.uploads.push(location);
    const upload = this.#store.upload(location, options);
    return {
      write: async (bytes) => {
        this.checkCancelled();
        this.#count('bytesWritten', location, bytes.length);
        return upload.write(bytes);
      },
      finish: () => upload.finish(),
      abort: () => upload.abort(),
    };
  }

  #count(counter: 'bytesRead' | 'bytesWritten', location: string, size: number): void {
    if (!location.startsWith(this.#scratch)) this.#usage[counter] += size;
  }
}
