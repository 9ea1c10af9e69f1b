import { MiB } from '../core/units.ts';
import { bytesWithSlack } from './slack.ts';

/** A larger array is not kept, so that one long page does not hold its memory for good. */
const KEPT_BYTES = 4 * MiB;

/**
 * Memory that is used again, because V8 collects its whole heap for every few tens of megabytes of new arrays.
 * What a method returns has slack and old content, and holds only until the next call.
 */
export class Scratch {
  #kept = bytesWithSlack(0);

  bytes(size: number): Uint8Array {
    if (size > KEPT_BYTES) return bytesWithSlack(size);
    if (size > this.#kept.length) this.#kept = bytesWithSlack(Math.min(2 * size, KEPT_BYTES));
    return this.#kept.subarray(0, size);
  }

  words(count: number): Int32Array {
    return new Int32Array(this.bytes(count * Int32Array.BYTES_PER_ELEMENT).buffer, 0, count);
  }

  copyOf(bytes: Uint8Array): Uint8Array {
    const copy = this.bytes(bytes.length);
    copy.set(bytes);
    return copy;
  }
}
