import { callKernel, fitsKernel, Room } from '../core/kernels.ts';
import { type BytesColumn, bytesColumn, checkSpan, viewOf } from './column.ts';
import { bytesWithSlack, copySpan } from './slack.ts';

/**
 * Gathers the items of arrays by position. A kernel needs a copy of the whole source, so a loop here serves where few of
 * its items are wanted, or where it is large.
 */

/** Copying this many bytes of a source costs what a kernel saves on one row. */
const BYTES_PER_ROW = 192;

function paysToCopy(sourceBytes: number, rows: Int32Array, resultBytes: number): boolean {
  return sourceBytes <= BYTES_PER_ROW * rows.length && fitsKernel(sourceBytes + rows.byteLength + resultBytes);
}

/** Gathers values of `stride` words. A position of -1 gives `gap` in each word. */
export function gatherWords(source: Int32Array, stride: number, rows: Int32Array, gap: number): Int32Array {
  const size = stride * rows.byteLength;
  if (!paysToCopy(source.byteLength, rows, size)) {
    return pickWords(source, stride, rows, gap, new Int32Array(stride * rows.length));
  }
  const words = new Room(size);
  callKernel('gatherWords', source, stride, rows, gap, words);
  return words.copyOfWords();
}

function pickWords(source: Int32Array, stride: number, rows: Int32Array, gap: number, target: Int32Array): Int32Array {
  for (let i = 0, to = 0; i < rows.length; i++) {
    const from = Math.imul(rows[i], stride);
    for (let word = 0; word < stride; word++) target[to++] = from < 0 ? gap : source[from + word];
  }
  return target;
}

/** The sizes of some rows of bytes, added up. A position of -1 has none. */
function addSizes(offsets: Int32Array, rows: Int32Array): number {
  if (paysToCopy(offsets.byteLength, rows, 0)) return callKernel('addSizes', offsets, rows);
  let size = 0;
  for (let i = 0; i < rows.length; i++) if (rows[i] >= 0) size += offsets[rows[i] + 1] - offsets[rows[i]];
  return size;
}

/** A position of -1 gives no bytes. */
export function gatherBytes(column: BytesColumn, rows: Int32Array, nulls?: Uint8Array): BytesColumn {
  const { type, offsets, length } = column;
  const size = addSizes(offsets, rows);
  checkSpan(size);
  const source = column.bytes.subarray(offsets[0], offsets[length]);
  if (paysToCopy(offsets.byteLength + source.length, rows, rows.byteLength + size)) {
    const [ends, bytes] = [Room.forWords(rows.length + 1), new Room(size)];
    callKernel('gatherBytes', offsets, source, rows, ends, bytes);
    return bytesColumn(type, ends.copyOfWords(), bytes.copyOfBytes(), nulls);
  }
  const result = bytesColumn(type, new Int32Array(rows.length + 1), bytesWithSlack(size), nulls);
  pickBytes(viewOf(column.bytes), offsets, rows, viewOf(result.bytes), result.offsets);
  return result;
}

function pickBytes(source: DataView, offsets: Int32Array, rows: Int32Array, target: DataView, ends: Int32Array): void {
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    const size = row < 0 ? 0 : offsets[row + 1] - offsets[row];
    if (size > 0) copySpan(source, offsets[row], target, ends[i], size);
    ends[i + 1] = ends[i] + size;
  }
}
