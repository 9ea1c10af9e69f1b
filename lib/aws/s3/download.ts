import type { Readable } from 'node:stream';
import { GetObjectCommand, type GetObjectCommandOutput } from '@aws-sdk/client-s3';
import { mapConcurrently } from '../../core/collections.ts';
import { planRanges } from '../../storage/plan-ranges.ts';
import { READ_LIMITS } from '../../storage/request-sizes.ts';
import { type ByteRange, missingObject, truncatedObject } from '../../storage/store.ts';
import { awsErrorName, httpStatusOf, isTransientAwsError, TransientError } from '../failures.ts';
import type { S3Clients } from './clients.ts';
import { locationOf, type S3Address, type S3Connection } from './connection.ts';

const PARALLEL_REQUESTS = 16;

/** A range of the object, with the array that receives it. */
interface Target extends ByteRange {
  bytes: Uint8Array;
}

type Receiver = (chunk: Uint8Array, position: number) => void;

export class ObjectReplacedError extends Error {
  override readonly message = 'it was replaced while it was being read';
}

/** One read of one version of an object, however many requests that takes. */
export class S3Download {
  readonly #s3: S3Connection;
  readonly #address: S3Address;
  #etag: string | undefined;
  /** The object's size is known from the first reply on. */
  #size = Infinity;

  /** Without an `etag`, the version is that of the first reply. */
  constructor(s3: S3Connection, address: S3Address, etag?: string) {
    this.#etag = etag;
    this.#s3 = s3;
    this.#address = address;
  }

  /** The first request also tells the size, so a small object costs no other. */
  async whole(): Promise<Uint8Array> {
    let target: Target | undefined;
    await this.#fetch({ start: 0, end: READ_LIMITS.requestBytes }, (chunk, position) => {
      target ??= allocate({ start: 0, end: this.#size });
      target.bytes.set(chunk, position);
    });
    if (!target) return new Uint8Array();
    await this.#fill([target], [{ start: Math.min(READ_LIMITS.requestBytes, target.end), end: target.end }]);
    return target.bytes;
  }

  /** At least one range must hold a byte. Each array has a buffer of its own, so none keeps another alive. */
  async ranges(ranges: readonly ByteRange[]): Promise<Uint8Array[]> {
    const targets = ranges.map(allocate);
    await this.#fill(targets, ranges);
    if (ranges.some(({ end }) => end > this.#size)) throw truncatedObject(locationOf(this.#address));
    return targets.map((target) => target.bytes);
  }

  async #fill(targets: readonly Target[], ranges: readonly ByteRange[]): Promise<void> {
    await mapConcurrently(planRanges(ranges, READ_LIMITS), PARALLEL_REQUESTS, (range) => {
      const touched = targets.filter(({ start, end }) => start < range.end && end > range.start);
      return this.#fetch(range, (chunk, position) => {
        for (const target of touched) copyOverlap(chunk, position, target);
      });
    });
  }

  /** Delivers as much of the range as the object has. A stream that breaks is taken up where it stopped. */
  async #fetch({ start, end }: ByteRange, receive: Receiver): Promise<void> {
    let position = start;
    const isComplete = (): boolean => position >= Math.min(end, this.#size);
    const advance = async (client: S3Clients): Promise<void> => {
      const from = position;
      try {
        for await (const chunk of await this.#open(client, { start: from, end })) {
          receive(chunk, position);
          position += chunk.length;
        }
        if (!isComplete()) throw new TransientError('the reply ended early');
      } catch (error) {
        // An attempt that made progress is not counted as a failure, so a poor link still gets to the end.
        if (position === from || !isTransientAwsError(error)) throw error;
      }
    };
    while (!isComplete()) await this.#s3.call(advance);
  }

  async #open(client: S3Clients, { start, end }: ByteRange): Promise<AsyncIterable<Uint8Array> | []> {
    let reply: GetObjectCommandOutput;
    try {
      const request = { ...this.#address, Range: `bytes=${start}-${end - 1}`, IfMatch: this.#etag };
      reply = await client.send(new GetObjectCommand(request));
    } catch (error) {
      if (awsErrorName(error) === 'NoSuchKey') throw missingObject(locationOf(this.#address));
      if (httpStatusOf(error) === 412) throw new ObjectReplacedError();
      if (httpStatusOf(error) !== 416) throw error;
      // The object ends before this range begins.
      this.#size = Math.min(this.#size, start);
      return [];
    }
    const body = reply.Body as Readable;
    try {
      this.#pin(reply, start);
    } catch (error) {
      body.destroy();
      throw error;
    }
    return body;
  }

  /** Parallel first requests cannot carry `If-Match`, so their replies are compared here. */
  #pin({ ETag, ContentRange, ContentLength }: GetObjectCommandOutput, start: number): void {
    this.#etag ??= ETag;
    if (ETag !== this.#etag) throw new ObjectReplacedError();
    const [, first = 0, size = ContentLength] = /^bytes (\d+)-\d+\/(\d+)$/.exec(ContentRange ?? '') ?? [];
    if (Number(first) !== start || size === undefined) throw new Error('the server ignored the range in the request');
    this.#size = Math.min(this.#size, Number(size));
  }
}

function allocate({ start, end }: ByteRange): Target {
  return { start, end, bytes: new Uint8Array(end - start) };
}

function copyOverlap(chunk: Uint8Array, position: number, target: Target): void {
  const start = Math.max(position, target.start);
  const end = Math.min(position + chunk.length, target.end);
  if (start < end) target.bytes.set(chunk.subarray(start - position, end - position), start - target.start);
}
