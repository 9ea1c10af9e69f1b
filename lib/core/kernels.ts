import { code, type Exports } from '../../kernels/dist/index.js';
import { sum } from './collections.ts';
import { GiB, KiB, MiB } from './units.ts';

/**
 * Calls the WebAssembly that is built from `kernels/`. A call copies its arrays into the memory of that code, and the
 * caller copies the results out. So columns stay ordinary arrays, and nothing lives on between calls.
 */

/**
 * The memory that a thread keeps. A small job stays within the first size, and spares V8 a collection. Memory is replaced
 * and never grown, since growing detaches its buffer, which slows down every typed array of the thread.
 */
const KEPT_BYTES = { first: 4 * MiB, most: 24 * MiB };
/** Larger calls come in series. They share one memory with a quarter to spare, which is let go after a pause. */
const LARGE = { spare: 1.25, most: 4 * GiB, pauseMillis: 50 };
const PAGE_BYTES = 64 * KiB;
/** The code's constants and tables lie below this address. */
const FIRST_ADDRESS = PAGE_BYTES;
/** The header before an array ends in its size in bytes, as AssemblyScript expects. `kernels/memory.ts` has the rules. */
const HEADER_BYTES = 16;
const SLACK_BYTES = 32;

type Name = { [Key in keyof Exports]: Exports[Key] extends CallableFunction ? Key : never }[keyof Exports];
type GivenArray = ArrayBufferView | Room | undefined;
type Given = GivenArray | number | boolean;
type Argument<Parameter> = Parameter extends number | boolean ? Parameter : GivenArray;
type Arguments<Declared> = { [Position in keyof Declared]: Argument<Declared[Position]> } & Given[];

/** Node's types leave this global out. */
declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Memory: new (pages: { initial: number; maximum: number }) => { buffer: ArrayBuffer };
  Instance: new (module: object, imports: object) => Pick<Instance, 'exports'>;
};

interface Instance {
  exports: Record<Name, (...args: number[]) => number>;
  bytes: Uint8Array;
  words: Int32Array;
}

/** An array that a kernel fills, or changes. Beyond its `parts` it begins with stale bytes. It holds until the next call. */
export class Room {
  readonly byteLength: number;
  /** What it holds before the call, end to end. */
  readonly parts: readonly ArrayBufferView[];
  /** The call sets these two. */
  buffer: ArrayBufferLike | undefined;
  byteOffset = 0;

  constructor(byteLength: number, parts: readonly ArrayBufferView[] = []) {
    // Sizes come from files, and a wrong one would have a kernel write over other arrays or its own tables.
    if (!(byteLength >= 0 && (byteLength | 0) === byteLength))
      throw new RangeError(`an array cannot have ${byteLength} bytes`);
    this.byteLength = byteLength;
    this.parts = parts;
  }

  static forWords(count: number): Room {
    return new Room(count * Int32Array.BYTES_PER_ELEMENT);
  }

  static holding(initial: ArrayBufferView): Room {
    return new Room(initial.byteLength, [initial]);
  }

  static joining(parts: readonly ArrayBufferView[]): Room {
    return new Room(
      sum(parts, (part) => part.byteLength),
      parts,
    );
  }

  /** A view, which must not be passed to a kernel. */
  bytes(size = this.byteLength): Uint8Array {
    return new Uint8Array(this.buffer as ArrayBuffer, this.byteOffset, size);
  }

  /** A view, which must not be passed to a kernel. */
  words(count = this.byteLength / Int32Array.BYTES_PER_ELEMENT): Int32Array {
    return new Int32Array(this.buffer as ArrayBuffer, this.byteOffset, count);
  }

  /** Unlike `slice`, a constructor does not fill its memory with zeros first. */
  copyOfWords(count?: number): Int32Array {
    return new Int32Array(this.words(count));
  }

  /** The copy has slack of zeros behind it, as `bytesWithSlack` gives. */
  copyOfBytes(size = this.byteLength): Uint8Array {
    return new Uint8Array(this.bytes(size + SLACK_BYTES)).fill(0, size).subarray(0, size);
  }
}

let compiled: object | undefined;
let kept: Instance | undefined;
let large: { instance: Instance; timer: NodeJS.Timeout } | undefined;

/** Whether a call with arrays of this many bytes takes no memory beyond what its thread keeps. */
export function fitsKernel(bytes: number): boolean {
  return bytes < KEPT_BYTES.most - 2 * PAGE_BYTES;
}

/** An array that is undefined arrives as one of no items. A boolean result is 0 or 1. */
export function callKernel<Kernel extends Name>(name: Kernel, ...args: Arguments<Parameters<Exports[Kernel]>>): number {
  const size = args.reduce<number>((total, arg) => total + spaceFor(arg), FIRST_ADDRESS);
  const instance = instanceFor(size);
  let free = FIRST_ADDRESS;
  const passed = args.map((arg) => {
    if (typeof arg === 'number' || typeof arg === 'boolean') return Number(arg);
    const address = free + HEADER_BYTES;
    place(instance, arg, address);
    free += spaceFor(arg);
    return address;
  });
  return instance.exports[name](...passed);
}

function spaceFor(arg: Given): number {
  if (typeof arg === 'number' || typeof arg === 'boolean') return 0;
  return HEADER_BYTES + Math.ceil((arg?.byteLength ?? 0) / HEADER_BYTES) * HEADER_BYTES + SLACK_BYTES;
}

function place({ bytes, words }: Instance, array: GivenArray, address: number): void {
  words[address / Int32Array.BYTES_PER_ELEMENT - 1] = array?.byteLength ?? 0;
  let to = address;
  for (const part of array instanceof Room ? array.parts : array ? [array] : []) {
    bytes.set(new Uint8Array(part.buffer, part.byteOffset, part.byteLength), to);
    to += part.byteLength;
  }
  if (!(array instanceof Room)) return;
  array.buffer = bytes.buffer;
  array.byteOffset = address;
}

function instanceFor(size: number): Instance {
  if (size > KEPT_BYTES.most) return largeInstanceFor(size);
  if (!kept || size > kept.bytes.length)
    kept = instantiate(size > KEPT_BYTES.first ? KEPT_BYTES.most : KEPT_BYTES.first);
  return kept;
}

function largeInstanceFor(size: number): Instance {
  clearTimeout(large?.timer);
  const last = large?.instance;
  const roomy = Math.max(Math.min(LARGE.spare * size, LARGE.most), size);
  const instance = last && last.bytes.length >= size ? last : instantiate(roomy);
  large = { instance, timer: setTimeout(releaseLargeInstance, LARGE.pauseMillis).unref() };
  return instance;
}

function releaseLargeInstance(): void {
  large = undefined;
}

function instantiate(size: number): Instance {
  compiled ??= new WebAssembly.Module(Buffer.from(code, 'base64'));
  const pages = Math.ceil(size / PAGE_BYTES);
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  const words = new Int32Array(memory.buffer);
  // A kernel's `throw` arrives here, with the address of its message.
  const abort = (message: number): never => {
    throw new Error(Buffer.from(memory.buffer, message, words[message / 4 - 1]).toString('utf16le'));
  };
  const { exports } = new WebAssembly.Instance(compiled, { env: { memory, abort } });
  return { exports, bytes: new Uint8Array(memory.buffer), words };
}
