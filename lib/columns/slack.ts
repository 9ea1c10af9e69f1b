import { bytesOf } from './column.ts';

/**
 * Short values are quickest to read and copy in whole words, with no loop for their last bytes. That reaches a little
 * past the end of an array, so arrays are made with some slack behind them.
 */

/**
 * Eight bytes would do. But Node 24's Maglev takes an access to the last few bytes of a `DataView` for one out of bounds,
 * and V8 then never inlines that access again.
 */
const SLACK = 32;
/** Up to these many bytes, a loop that copies bytes or whole words beats the call into `TypedArray.set`. */
const SHORT_COPY = 64;
const SHORT_WORD_COPY = 256;

export function bytesWithSlack(size: number): Uint8Array {
  return new Uint8Array(size + SLACK).subarray(0, size);
}

/** Whether an array has slack to read. The slack may be another array's bytes, unless `bytesWithSlack` made it. */
function hasSlack({ buffer, byteOffset, byteLength }: Uint8Array): boolean {
  return byteOffset + byteLength + SLACK <= buffer.byteLength;
}

/** A view of the bytes and their slack. Bytes that have none are copied. */
export function viewWithSlack(bytes: Uint8Array): DataView {
  if (hasSlack(bytes)) return new DataView(bytes.buffer, bytes.byteOffset, bytes.length + SLACK);
  const copy = new Uint8Array(bytes.length + SLACK);
  copy.set(bytes);
  return new DataView(copy.buffer);
}

/** Copies between views with slack, and may overwrite some bytes after the copy. So a target is filled in order. */
export function copyLoosely(source: DataView, from: number, target: DataView, to: number, size: number): void {
  if (size > SHORT_WORD_COPY) bytesOf(target).set(bytesOf(source).subarray(from, from + size), to);
  else {
    for (let i = 0; i < size; i += 8) {
      target.setInt32(to + i, source.getInt32(from + i, true), true);
      target.setInt32(to + i + 4, source.getInt32(from + i + 4, true), true);
    }
  }
}

/** Copies bytes a word at a time. It beats `copyBytes` for callers that keep their views for many values. */
export function copySpan(source: DataView, from: number, target: DataView, to: number, size: number): void {
  let i = 0;
  if (size <= SHORT_WORD_COPY) {
    for (; i + 4 <= size; i += 4) target.setInt32(to + i, source.getInt32(from + i, true), true);
    for (; i < size; i++) target.setUint8(to + i, source.getUint8(from + i));
  } else bytesOf(target).set(bytesOf(source).subarray(from, from + size), to);
}

export function copyBytes(source: Uint8Array, from: number, target: Uint8Array, to: number, size: number): void {
  if (size > SHORT_COPY) target.set(source.subarray(from, from + size), to);
  else for (let i = 0; i < size; i++) target[to + i] = source[from + i];
}
