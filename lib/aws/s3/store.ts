import { HeadObjectCommand, ListObjectsV2Command, PutObjectCommand } from '@aws-sdk/client-s3';
import { groupBy } from '../../core/collections.ts';
import { LakeError, messageOf } from '../../core/errors.ts';
import {
  type ByteRange,
  below,
  byLocation,
  type DeleteFolderOptions,
  type ListOptions,
  missingObject,
  replacedObject,
  type Store,
  type StoredObject,
  type Tags,
  truncatedObject,
  type Upload,
} from '../../storage/store.ts';
import { awsErrorName, httpStatusOf, TransientError } from '../failures.ts';
import {
  accessing,
  connectToS3,
  isFileKey,
  locationOf,
  parseLocation,
  type S3Address,
  type S3Connection,
  type S3Options,
} from './connection.ts';
import { copyObject } from './copy.ts';
import { deleteKeys } from './delete.ts';
import { ObjectReplacedError, S3Download } from './download.ts';
import { type ListedObject, listPages } from './list.ts';
import { S3Upload } from './upload.ts';

const MAX_RESTARTS = 3;
/** A copy is refused when a rival makes the same one, and that rival deletes the source next. */
const MAX_COPIES = 8;

/** Objects at `s3://bucket/key`. Credentials, region and endpoint come from the environment, as for any AWS tool. */
export class S3Store implements Store {
  readonly #s3: S3Connection;
  readonly #confirmedBuckets = new Set<string>();

  constructor(options?: S3Options) {
    this.#s3 = connectToS3(options);
  }

  read(location: string): Promise<Uint8Array> {
    return this.#reading(location, async (address) => {
      for (let restarts = 0; ; restarts++) {
        try {
          return await new S3Download(this.#s3, address).whole();
        } catch (error) {
          if (!(error instanceof ObjectReplacedError) || restarts === MAX_RESTARTS) throw error;
        }
      }
    });
  }

  /** Unlike `read`, this does not start over on an object that is replaced: the ranges were meant for the old one. */
  readRanges(location: string, ranges: readonly ByteRange[], tag?: string): Promise<Uint8Array[]> {
    return this.#reading(location, async (address) => {
      if (ranges.some(({ start, end }) => start < end)) {
        return new S3Download(this.#s3, address, tag).ranges(ranges).catch((error) => {
          throw tag !== undefined && error instanceof ObjectReplacedError ? replacedObject(location) : error;
        });
      }
      const object = await this.stat(location);
      if (!object) throw missingObject(location);
      if (tag !== undefined && tag !== object.tag) throw replacedObject(location);
      if (ranges.some(({ end }) => end > object.size)) throw truncatedObject(location);
      return ranges.map(() => new Uint8Array());
    });
  }

  async stat(location: string): Promise<StoredObject | undefined> {
    const address = parseLocation(location);
    if (!isFileKey(address.Key)) return undefined;
    return accessing('read', address, async () => {
      try {
        const head = await this.#s3.send(HeadObjectCommand, address);
        return { location, size: head.ContentLength ?? 0, modified: Number(head.LastModified), tag: head.ETag ?? '' };
      } catch (error) {
        if (httpStatusOf(error) !== 404) throw error;
        await this.#confirmBucket(address);
        return undefined;
      }
    });
  }

  /** S3 orders keys by their UTF-8 bytes, which is not quite the order of the other stores. */
  async list(folder: string, options?: ListOptions): Promise<StoredObject[]> {
    if (options?.abandoned) return [];
    const address = parseLocation(folder);
    const isSubfolder = ({ key }: ListedObject): boolean => key.endsWith('/') && key !== `${below(address.Key)}/`;
    const withoutSlash = (marker: ListedObject): ListedObject => ({ ...marker, key: marker.key.slice(0, -1) });
    const { folders, shallow, limit = Infinity } = options ?? {};
    const listed: ListedObject[] = [];
    for await (const page of listPages(this.#s3, address, { ...options, shallow: shallow || folders })) {
      listed.push(...(folders ? page.filter(isSubfolder).map(withoutSlash) : page).filter(({ key }) => isFileKey(key)));
      if (listed.length >= limit) break;
    }
    return listed
      .slice(0, limit)
      .map(({ key, ...object }) => ({ location: locationOf({ ...address, Key: key }), ...object }))
      .sort(byLocation);
  }

  async write(location: string, bytes: Uint8Array): Promise<void> {
    const upload = this.upload(location);
    await upload.write(bytes);
    await upload.finish();
  }

  async create(location: string, bytes: Uint8Array): Promise<boolean> {
    const address = parseLocation(location);
    return accessing('write', address, () =>
      this.#s3.call(async (client) => {
        try {
          await client.send(new PutObjectCommand({ ...address, Body: bytes, IfNoneMatch: '*' }));
          return true;
        } catch (error) {
          if (httpStatusOf(error) === 412) return false;
          // These say that another write or a delete overlapped ours, and nothing about what is there now.
          const overlapped = httpStatusOf(error) === 409 || awsErrorName(error) === 'NoSuchKey';
          throw overlapped ? new TransientError(messageOf(error), { cause: error }) : error;
        }
      }),
    );
  }

  upload(location: string): Upload {
    return new S3Upload(this.#s3, parseLocation(location));
  }

  /**
   * The target is looked at while the source still exists, and the copy requires it to be unchanged. So a copy that is
   * held up cannot undo a write that followed the same move by somebody else.
   */
  async move(from: string, to: string): Promise<void> {
    for (let copies = 0; copies < MAX_COPIES; copies++) {
      const replaced = await this.stat(to);
      const source = await this.stat(from);
      if (!source) return;
      if (await copyObject(this.#s3, source, parseLocation(to), replaced?.tag)) return this.delete([from]);
    }
    throw new LakeError('unavailable', `cannot write ${to}: it keeps changing`);
  }

  async delete(locations: readonly string[], tags?: Tags): Promise<void> {
    const objects = locations.map((location) => ({ ...parseLocation(location), ETag: tags?.get(location) }));
    for (const [bucket, own] of groupBy(objects, ({ Bucket }) => Bucket)) await deleteKeys(this.#s3, bucket, own);
  }

  /** S3 has no folders, but other tools leave markers for them, whose keys end with a slash. */
  async deleteFolder(folder: string, options?: DeleteFolderOptions): Promise<void> {
    const address = parseLocation(folder);
    for await (const page of listPages(this.#s3, address)) {
      const unwanted = page.filter(({ key }) => !options?.onlyEmpty || key.endsWith('/'));
      const objects = unwanted.map(({ key }) => ({ Key: key }));
      await deleteKeys(this.#s3, address.Bucket, objects);
    }
  }

  async #reading<T>(location: string, read: (address: S3Address) => Promise<T>): Promise<T> {
    const address = parseLocation(location);
    if (!isFileKey(address.Key)) throw missingObject(location);
    return accessing('read', address, () => read(address));
  }

  /** A reply to HEAD has no body, so a mistyped bucket would pass for one that is empty. */
  async #confirmBucket({ Bucket, Key }: S3Address): Promise<void> {
    if (this.#confirmedBuckets.has(Bucket)) return;
    const request = { Bucket, Prefix: Key, MaxKeys: 1, EncodingType: 'url' } as const;
    await this.#s3.send(ListObjectsV2Command, request);
    this.#confirmedBuckets.add(Bucket);
  }
}
