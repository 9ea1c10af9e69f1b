import { callKernel, Room } from '../../../core/kernels.ts';

/** Parquet's hybrid of repeated and bit-packed runs holds levels and dictionary indexes. */

/** A run's header and one repeated number take no more than this. */
const REPEAT_BYTES = 9;

export function bitWidth(max: number): number {
  return 32 - Math.clz32(max);
}

/** Fills `values`, and says whether all are below `limit`. */
export function decodeHybrid(bytes: Uint8Array, width: number, limit: number, values: Int32Array): boolean {
  const room = new Room(values.byteLength);
  const areBelow = callKernel('decodeHybrid', bytes, width, limit, room);
  values.set(room.words());
  return areBelow === 1;
}

export function decodeLevels(bytes: Uint8Array, greatest: number, count: number): Int32Array {
  const levels = new Int32Array(count);
  if (greatest > 0 && !decodeHybrid(bytes, bitWidth(greatest), greatest + 1, levels)) {
    throw new Error('a value lies deeper than its type allows');
  }
  return levels;
}

/** Whether the bytes begin with one run that repeats `value`, of one byte, at least `count` times. */
export function repeatsOnly(bytes: Uint8Array, value: number, count: number): boolean {
  return callKernel('repeatsOnly', bytes.subarray(0, REPEAT_BYTES), value, count) === 1;
}

export function encodeHybrid(values: Int32Array, width: number): Uint8Array {
  const page = new Room(Math.ceil(values.length / 8) * width + REPEAT_BYTES);
  return page.copyOfBytes(callKernel('encodeHybrid', values, width, page));
}

export function encodeRepeat(value: number, width: number, count: number): Uint8Array {
  const page = new Room(REPEAT_BYTES);
  return page.copyOfBytes(callKernel('encodeRepeat', value, width, count, page));
}
