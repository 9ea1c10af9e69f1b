import type { Scratch } from '../../../columns/scratch.ts';
import { bytesWithSlack, viewWithSlack } from '../../../columns/slack.ts';

/** A number of up to this many bits lies within one word, at whichever bit of a byte it begins. */
export const NARROW_BITS = 25;

export function bitWidth(max: number): number {
  return 32 - Math.clz32(max);
}

/** Reads varints and little-endian bit-packed numbers. Reading past the end throws. */
export class BitReader {
  /** V8 discards a class's compiled code whenever a collection finds no instance of it, so one stays alive. */
  static readonly kept = new BitReader(new Uint8Array());
  position = 0;
  readonly #length: number;
  readonly view: DataView;

  constructor(bytes: Uint8Array) {
    this.#length = bytes.length;
    this.view = viewWithSlack(bytes);
  }

  byte(): number {
    this.#require(1);
    return this.view.getUint8(this.position++);
  }

  /** The result is exact up to 2^53. */
  varint(): number {
    for (let value = 0, factor = 1; ; factor *= 128) {
      const byte = this.byte();
      value += (byte & 127) * factor;
      if (byte < 128) return value;
    }
  }

  /** Reads a signed 64-bit varint into the low and the high word of `target`. */
  zigzag(target: Int32Array): void {
    let low = 0;
    let high = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
      byte = this.byte();
      if (shift < 32) low |= (byte & 127) << shift;
      if (shift >= 28) high |= shift < 32 ? (byte & 127) >>> (32 - shift) : (byte & 127) << (shift - 32);
    }
    const sign = -(low & 1);
    target[0] = ((low >>> 1) | (high << 31)) ^ sign;
    target[1] = (high >>> 1) ^ sign;
  }

  /** Reads up to 32 bits, from bit `skip` on, of each of `count` numbers of `width` bits. The position stays. */
  peek(width: number, skip: number, target: Int32Array, start: number, count: number): void {
    this.#require(Math.ceil((count * width) / 8));
    const kept = Math.min(width - skip, 32);
    const mask = kept === 32 ? -1 : ~(-1 << kept);
    if (kept <= 0) target.fill(0, start, start + count);
    else unpack(this.view, this.position, skip, width, mask, target, start, start + count);
  }

  /** Passes over bytes that the caller reads from `view`, and returns where they begin. */
  skip(size: number): number {
    this.#require(size);
    this.position += size;
    return this.position - size;
  }

  #require(size: number): void {
    if (!(this.position + size <= this.#length)) throw new Error('a page ends too soon');
  }
}

function unpack(
  view: DataView,
  base: number,
  skip: number,
  width: number,
  mask: number,
  target: Int32Array,
  start: number,
  end: number,
): void {
  for (let i = start, bit = skip; i < end; i++, bit += width) {
    const at = base + (bit >>> 3);
    const rest = (view.getUint8(at + 4) << 24) << (8 - (bit & 7));
    target[i] = ((view.getInt32(at, true) >>> (bit & 7)) | rest) & mask;
  }
}

/** Writes what `BitReader` reads, into a buffer whose size the caller can bound. */
export class BitWriter {
  /** See `BitReader.kept`. */
  static readonly kept = new BitWriter(0);
  #position = 0;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;

  constructor(capacity: number, scratch?: Scratch) {
    this.#bytes = scratch?.bytes(capacity).fill(0) ?? bytesWithSlack(capacity);
    this.#view = viewWithSlack(this.#bytes);
  }

  byte(value: number): void {
    this.#view.setUint8(this.#position++, value);
  }

  varint(value: number): void {
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.byte((rest % 128) | 128);
    this.byte(rest);
  }

  zeros(count: number): void {
    this.#position += count;
  }

  zigzag(value: bigint): void {
    let rest = value < 0n ? -2n * value - 1n : 2n * value;
    for (; rest >= 128n; rest >>= 7n) this.byte(Number(rest & 127n) | 128);
    this.byte(Number(rest));
  }

  /** Packs how far numbers lie above `least`, in `width` bits each, and pads to the room of `paddedCount` numbers. */
  pack(width: number, source: Int32Array, start: number, end: number, paddedCount: number, least = 0): void {
    const last = width > 0 ? packBits(this.#view, this.#position, width, source, start, end, least) : 0;
    this.#view.setInt32(this.#position + 4 * Math.floor(((end - start) * width) / 32), last, true);
    this.#position += Math.ceil((paddedCount * width) / 8);
  }

  finish(): Uint8Array {
    return this.#bytes.subarray(0, this.#position);
  }
}

/** Writes the whole words, and returns the rest. */
function packBits(
  view: DataView,
  position: number,
  width: number,
  source: Int32Array,
  start: number,
  end: number,
  least: number,
): number {
  let at = position;
  let word = 0;
  let used = 0;
  for (let i = start; i < end; i++) {
    const value = (source[i] - least) | 0;
    word |= value << used;
    used += width;
    if (used >= 32) {
      view.setInt32(at, word, true);
      at += 4;
      used -= 32;
      word = (value >>> 1) >>> (width - used - 1);
    }
  }
  return word;
}
