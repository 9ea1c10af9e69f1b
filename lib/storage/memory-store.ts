import { type Clock, systemClock } from '../core/clock.ts';
import {
  type ByteRange,
  below,
  byLocation,
  type DeleteFolderOptions,
  folderEntry,
  type ListOptions,
  missingObject,
  replacedObject,
  type Store,
  type StoredObject,
  type Tags,
  truncatedObject,
  type Upload,
} from './store.ts';

/** A store that lives and dies with its thread. */
export class MemoryStore implements Store {
  readonly #objects = new Map<string, { bytes: Uint8Array; modified: number; tag: string }>();
  readonly #clock: Clock;
  #writes = 0;

  constructor(clock: Clock = systemClock) {
    this.#clock = clock;
  }

  async read(location: string): Promise<Uint8Array> {
    return this.#bytes(location).slice();
  }

  async readRanges(location: string, ranges: readonly ByteRange[], tag?: string): Promise<Uint8Array[]> {
    const bytes = this.#bytes(location);
    if (tag !== undefined && tag !== this.#objects.get(location)?.tag) throw replacedObject(location);
    if (ranges.some(({ end }) => end > bytes.length)) throw truncatedObject(location);
    return ranges.map(({ start, end }) => bytes.slice(start, end));
  }

  async stat(location: string): Promise<StoredObject | undefined> {
    const object = this.#objects.get(location);
    return object && { location, size: object.bytes.length, modified: object.modified, tag: object.tag };
  }

  async list(folder: string, options?: ListOptions): Promise<StoredObject[]> {
    if (options?.abandoned) return [];
    const prefix = `${below(folder)}/`;
    const inside = [...this.#objects]
      .filter(([location]) => location.startsWith(prefix + (options?.startsWith ?? '')))
      .filter(([location]) => !options?.without?.some((path) => location.startsWith(`${prefix}${path}/`)))
      .map(([location, { bytes, modified, tag }]) => ({ location, size: bytes.length, modified, tag }))
      .sort(byLocation);
    const isNested = ({ location }: StoredObject): boolean => location.includes('/', prefix.length);
    const objects = options?.shallow ? inside.filter((object) => !isNested(object)) : inside;
    if (!options?.folders) return objects.slice(0, options?.limit);
    const folders = inside
      .filter(isNested)
      .map(({ location }) => location.slice(0, location.indexOf('/', prefix.length)));
    return [...new Set(folders)].map(folderEntry);
  }

  async write(location: string, bytes: Uint8Array): Promise<void> {
    const tag = String(this.#writes++);
    this.#objects.set(location, { bytes: new Uint8Array(bytes), modified: this.#clock.now(), tag });
  }

  async create(location: string, bytes: Uint8Array): Promise<boolean> {
    if (this.#objects.has(location)) return false;
    await this.write(location, bytes);
    return true;
  }

  upload(location: string): Upload {
    const parts: Uint8Array[] = [];
    return {
      write: async (bytes) => void parts.push(bytes),
      finish: () => this.write(location, Buffer.concat(parts)),
      abort: async () => undefined,
    };
  }

  async move(from: string, to: string): Promise<void> {
    const object = this.#objects.get(from);
    this.#objects.delete(from);
    if (object) this.#objects.set(to, object);
  }

  async delete(locations: readonly string[], tags?: Tags): Promise<void> {
    for (const location of locations) {
      if (!tags?.has(location) || tags.get(location) === this.#objects.get(location)?.tag)
        this.#objects.delete(location);
    }
  }

  async deleteFolder(folder: string, options?: DeleteFolderOptions): Promise<void> {
    if (options?.onlyEmpty) return;
    await this.delete((await this.list(folder)).map((object) => object.location));
  }

  #bytes(location: string): Uint8Array {
    const object = this.#objects.get(location);
    if (!object) throw missingObject(location);
    return object.bytes;
  }
}
