import { planRanges } from '../storage/plan-ranges.ts';
import { KEYS_PER_REQUEST, partBytes, READ_LIMITS } from '../storage/request-sizes.ts';
import type {
  ByteRange,
  DeleteFolderOptions,
  ListOptions,
  Store,
  StoredObject,
  StoreWriteOptions,
  Tags,
  Upload,
} from '../storage/store.ts';
import type { Environment } from './job.ts';
import type { Usage } from './resources.ts';

/** Counts of requests by S3's price classes: `get` has HEAD too, `put` has COPY, POST and LIST, and `delete` is free. */
export interface Requests {
  get: number;
  put: number;
  delete: number;
}

export function addRequests(
  usage: Pick<Usage, 'requests' | 'getRequests' | 'putRequests'>,
  { get = 0, put = 0, delete: deletes = 0 }: Partial<Requests>,
): void {
  usage.getRequests += get;
  usage.putRequests += put;
  usage.requests += get + put + deletes;
}

/** Measures one call of `advance` or one task, with the reads and writes of the journal. */
export class Meter {
  /** The environment in which the measured work must run. */
  readonly environment: Environment;
  readonly #requests: Requests = { get: 0, put: 0, delete: 0 };

  constructor(environment: Environment) {
    this.environment = this.measure(environment);
  }

  /** Another environment whose requests count towards the same total. */
  measure(environment: Environment): Environment {
    return { ...environment, store: new CountingStore(environment.store, this.#requests) };
  }

  /** Adds what was measured, once, at the end. Where `usage` is about to be `recorded`, that write is counted too. */
  addTo(usage: Usage, { recorded }: { recorded: boolean }): void {
    addRequests(usage, { ...this.#requests, put: this.#requests.put + Number(recorded) });
    usage.gbSeconds += this.environment.gbSeconds?.() ?? 0;
  }
}

/** Counts the requests that each call takes on S3, whatever the store. It does not see retries. */
class CountingStore implements Store {
  readonly #store: Store;
  readonly #requests: Requests;

  constructor(store: Store, requests: Requests) {
    this.#store = store;
    this.#requests = requests;
  }

  async read(location: string): Promise<Uint8Array> {
    this.#requests.get++;
    const bytes = await this.#store.read(location);
    this.#requests.get += Math.max(Math.ceil(bytes.length / READ_LIMITS.requestBytes) - 1, 0);
    return bytes;
  }

  readRanges(location: string, ranges: readonly ByteRange[], tag?: string): Promise<Uint8Array[]> {
    this.#requests.get += Math.max(planRanges(ranges, READ_LIMITS).length, 1);
    return this.#store.readRanges(location, ranges, tag);
  }

  stat(location: string): Promise<StoredObject | undefined> {
    this.#requests.get++;
    return this.#store.stat(location);
  }

  async list(folder: string, options?: ListOptions): Promise<StoredObject[]> {
    const objects = await this.#store.list(folder, options);
    if (options?.abandoned) return objects;
    this.#requests.put += Math.max(Math.ceil(objects.length / KEYS_PER_REQUEST), 1);
    return objects;
  }

  write(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<void> {
    this.#requests.put += uploadRequests(bytes.length);
    return this.#store.write(location, bytes, options);
  }

  create(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<boolean> {
    this.#requests.put++;
    return this.#store.create(location, bytes, options);
  }

  upload(location: string, options?: StoreWriteOptions): Upload {
    const upload = this.#store.upload(location, options);
    let size = 0;
    return {
      write: (bytes) => {
        size += bytes.length;
        return upload.write(bytes);
      },
      finish: () => {
        this.#requests.put += uploadRequests(size);
        return upload.finish();
      },
      abort: () => upload.abort(),
    };
  }

  /** A move looks at both names, copies and deletes. */
  move(from: string, to: string): Promise<void> {
    this.#requests.get += 2;
    this.#requests.put++;
    this.#requests.delete++;
    return this.#store.move(from, to);
  }

  delete(locations: readonly string[], tags?: Tags): Promise<void> {
    this.#requests.delete += Math.ceil(locations.length / KEYS_PER_REQUEST);
    return this.#store.delete(locations, tags);
  }

  /** The size of the folder is not known here, so it counts as one page. */
  deleteFolder(folder: string, options?: DeleteFolderOptions): Promise<void> {
    this.#requests.put++;
    this.#requests.delete++;
    return this.#store.deleteFolder(folder, options);
  }
}

/** One PUT, or the parts between a request that begins the upload and one that completes it. */
function uploadRequests(size: number): number {
  let parts = 0;
  for (let sent = 0; sent < size; ) sent += partBytes(parts++);
  return parts <= 1 ? 1 : parts + 2;
}
