/**
 * Lists of row positions. The usual list is that of all rows, which takes no memory here and is known at a glance.
 * A list that these functions return may be shared, so it must not be changed.
 *
 * Each loop has a function to itself, and callers that are async leave their loops to these: the JIT compiles the whole
 * function around a hot loop, which for a short job costs more than the loop does.
 */

import { callKernel, Room } from '../core/kernels.ts';
import { gatherWords } from './gather.ts';

type Flags = Int32Array | Uint8Array;

let counting: Int32Array = new Int32Array();

/** The positions from 0 up to `length`. */
export function everyRow(length: number): Int32Array {
  if (length > counting.length) counting = countUp(2 ** Math.ceil(Math.log2(length)));
  return counting.subarray(0, length);
}

/** Whether a list is known, without a look at it, to be that of all of `length` rows. */
export function isEveryRow(rows: Int32Array, length: number): boolean {
  return rows.length === length && rows.byteOffset === 0 && rows.buffer === counting.buffer;
}

/** `outer[inner[i]]` for each i, where -1 stays -1. */
export function compose(outer: Int32Array, inner: Int32Array): Int32Array {
  if (isEveryRow(inner, outer.length)) return outer;
  return isEveryRow(outer, outer.length) ? inner : gatherWords(outer, 1, inner, -1);
}

/** Positions as seen from `start`. */
export function countedFrom(start: number, positions: Int32Array): Int32Array {
  return start === 0 ? positions : subtract(positions, start, new Int32Array(positions.length));
}

export function rowsHolding(values: Flags, value: number): Int32Array {
  return values.includes(value) ? select(values, value, true) : new Int32Array();
}

export function rowsOtherThan(values: Flags, value: number): Int32Array {
  return values.includes(value) ? select(values, value, false) : everyRow(values.length);
}

/** Sets `target` to one value at the given rows. */
export function setRows(target: Flags, rows: Int32Array, value: number): void {
  if (isEveryRow(rows, target.length)) target.fill(value);
  else for (let i = 0; i < rows.length; i++) target[rows[i]] = value;
}

/** Sets `target` at the given rows to the numbers from `first` on. */
export function numberRows(target: Int32Array, rows: Int32Array, first: number): void {
  for (let i = 0; i < rows.length; i++) target[rows[i]] = first + i;
}

function countUp(length: number): Int32Array {
  const rows = Room.forWords(length);
  callKernel('countUp', rows);
  return rows.copyOfWords();
}

function subtract(positions: Int32Array, start: number, moved: Int32Array): Int32Array {
  for (let i = 0; i < moved.length; i++) moved[i] = positions[i] - start;
  return moved;
}

function select(values: Flags, value: number, equal: boolean): Int32Array {
  const rows = Room.forWords(values.length);
  return rows.copyOfWords(callKernel('selectFlags', values, values.BYTES_PER_ELEMENT, value, !equal, rows));
}
