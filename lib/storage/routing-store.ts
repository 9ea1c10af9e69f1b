import { groupBy } from '../core/collections.ts';
import type {
  ByteRange,
  DeleteFolderOptions,
  ListOptions,
  Store,
  StoredObject,
  StoreWriteOptions,
  Tags,
  Upload,
} from './store.ts';

/** Several stores as one. `storeOf` may load a store the first time that it is needed. */
export class RoutingStore implements Store {
  readonly #storeOf: (location: string) => Store | Promise<Store>;

  constructor(storeOf: (location: string) => Store | Promise<Store>) {
    this.#storeOf = storeOf;
  }

  async read(location: string): Promise<Uint8Array> {
    return (await this.#storeOf(location)).read(location);
  }

  async readRanges(location: string, ranges: readonly ByteRange[], tag?: string): Promise<Uint8Array[]> {
    return (await this.#storeOf(location)).readRanges(location, ranges, tag);
  }

  async stat(location: string): Promise<StoredObject | undefined> {
    return (await this.#storeOf(location)).stat(location);
  }

  async list(folder: string, options?: ListOptions): Promise<StoredObject[]> {
    return (await this.#storeOf(folder)).list(folder, options);
  }

  async write(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<void> {
    return (await this.#storeOf(location)).write(location, bytes, options);
  }

  async create(location: string, bytes: Uint8Array, options?: StoreWriteOptions): Promise<boolean> {
    return (await this.#storeOf(location)).create(location, bytes, options);
  }

  upload(location: string, options?: StoreWriteOptions): Upload {
    let upload: Upload | undefined;
    const open = async (): Promise<Upload> => {
      upload ??= (await this.#storeOf(location)).upload(location, options);
      return upload;
    };
    return {
      write: async (bytes) => (await open()).write(bytes),
      finish: async () => (await open()).finish(),
      abort: async () => upload?.abort(),
    };
  }

  async move(from: string, to: string): Promise<void> {
    return (await this.#storeOf(to)).move(from, to);
  }

  async delete(locations: readonly string[], tags?: Tags): Promise<void> {
    const routes = await Promise.all(
      locations.map(async (location) => ({ location, store: await this.#storeOf(location) })),
    );
    for (const [store, own] of groupBy(routes, (route) => route.store)) {
      const routed = own.map(({ location }) => location);
      await store.delete(routed, tags);
    }
  }

  async deleteFolder(folder: string, options?: DeleteFolderOptions): Promise<void> {
    return (await this.#storeOf(folder)).deleteFolder(folder, options);
  }
}
