import { isAscii } from 'node:buffer';
import { type BytesColumn, bytesColumn, type Column, checkSpan, fixedColumn, wordsOf } from '../../columns/column.ts';
import { copyBytes } from '../../columns/slack.ts';
import { usedBytes, zeroBasedOffsets } from '../../columns/slice.ts';
import { BOOLEAN, BYTES, type DataType, INT, STRING } from '../../core/types.ts';
import { expand, mapRows, type Rows, spread } from '../operand.ts';
import type { Functions, Kernel, SqlFunction } from './signature.ts';

const SPACE = 0x20;

/** The text functions that work on the UTF-8 itself, and make no string for a row. */
export const BYTE_FUNCTIONS: Functions = {
  concat: { parameters: ['spelled'], arity: [1, Infinity], result: STRING, kernel: concatenate },
  'concat bytes': { parameters: ['any'], arity: [1, Infinity], result: BYTES, kernel: concatenate },
  length: { parameters: ['sized'], result: INT, kernel: lengths(true) },
  octet_length: { parameters: ['bytes'], result: INT, kernel: lengths(false) },
  upper: { parameters: ['text'], result: STRING, kernel: recase(0x61, (text) => text.toUpperCase()) },
  lower: { parameters: ['text'], result: STRING, kernel: recase(0x41, (text) => text.toLowerCase()) },
  substring: { ...cutting(substring), parameters: ['text', 'int', 'int'], arity: [2, 3] },
  left: cutting((bytes, span, count) => {
    span.end = count < 0 ? backward(bytes, span, -count) : forward(bytes, span, count);
  }),
  right: cutting((bytes, span, count) => {
    span.start = count < 0 ? forward(bytes, span, -count) : backward(bytes, span, count);
  }),
  trim: trimming(true, true),
  ltrim: trimming(true, false),
  rtrim: trimming(false, true),
  starts_with: searching(BOOLEAN, (bytes, text, other, part) => +occursAt(bytes, text, text.start, other, part)),
  ends_with: searching(
    BOOLEAN,
    (bytes, text, other, part) => +occursAt(bytes, text, text.end - part.end + part.start, other, part),
  ),
  contains: searching(BOOLEAN, (bytes, text, other, part) => +(find(bytes, text, other, part) >= 0)),
  instr: searching(INT, (bytes, text, other, part) => {
    const at = find(bytes, text, other, part);
    return at < 0 ? 0 : countCharacters(bytes, text.start, at) + 1;
  }),
};

/** Part of a buffer. A kernel moves one span from row to row. */
interface Span {
  start: number;
  end: number;
}

function moveTo(span: Span, offsets: Int32Array, row: number): void {
  span.start = offsets[row];
  span.end = offsets[row + 1];
}

export function continuesCharacter(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

function countCharacters(bytes: Uint8Array, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) count += +!continuesCharacter(bytes[at]);
  return count;
}

/** Where the first `count` characters end. */
function forward(bytes: Uint8Array, { start, end }: Span, count: number): number {
  if (count >= end - start) return end;
  let at = start;
  for (let left = count; left > 0 && at < end; left--) for (at++; at < end && continuesCharacter(bytes[at]); ) at++;
  return at;
}

/** Where the last `count` characters begin. */
function backward(bytes: Uint8Array, { start, end }: Span, count: number): number {
  let at = end;
  for (let left = count; left > 0 && at > start; left--) for (at--; at > start && continuesCharacter(bytes[at]); ) at--;
  return at;
}

/** Positions count from 1, or back from the end. As in Spark, 0 is the first character too. */
function substring(bytes: Uint8Array, span: Span, position: number, count: number): void {
  const skipped = position < 0 ? countCharacters(bytes, span.start, span.end) + position : Math.max(position - 1, 0);
  span.start = forward(bytes, span, skipped);
  span.end = forward(bytes, span, count + Math.min(skipped, 0));
}

function occursAt(bytes: Uint8Array, text: Span, at: number, other: Uint8Array, part: Span): boolean {
  const size = part.end - part.start;
  if (at < text.start || at + size > text.end) return false;
  for (let k = 0; k < size; k++) if (bytes[at + k] !== other[part.start + k]) return false;
  return true;
}

function find(bytes: Uint8Array, text: Span, other: Uint8Array, part: Span): number {
  const last = text.end - part.end + part.start;
  for (let at = text.start; at <= last; at++) if (occursAt(bytes, text, at, other, part)) return at;
  return -1;
}

function concatenate(operands: Column[], type: DataType, { length, nulls }: Rows): Column {
  const parts = operands as BytesColumn[];
  const sizes = new Float64Array(length);
  for (const part of parts) {
    const starts = part.offsets;
    const i = spread(part);
    for (let row = 0; row < length; row++) if (!nulls?.[row]) sizes[row] += starts[(row & i) + 1] - starts[row & i];
  }
  const offsets = new Int32Array(length + 1);
  let total = 0;
  for (let row = 0; row < length; row++) offsets[row + 1] = total += sizes[row];
  checkSpan(total);
  const bytes = new Uint8Array(total);
  const ends = offsets.slice();
  for (const part of parts) {
    const source = part.bytes;
    const starts = part.offsets;
    const i = spread(part);
    for (let row = 0; row < length; row++) {
      const size = nulls?.[row] ? 0 : starts[(row & i) + 1] - starts[row & i];
      copyBytes(source, starts[row & i], bytes, ends[row], size);
      ends[row] += size;
    }
  }
  return bytesColumn(type, offsets, bytes, nulls);
}

function lengths(inCharacters: boolean): Kernel {
  return ([operand], type, { length, nulls }) => {
    const column = expand(operand, length) as BytesColumn;
    const { offsets, bytes } = column;
    const counts = new Int32Array(length);
    if (inCharacters && column.type.kind === 'string' && !isAscii(usedBytes(column))) {
      for (let row = 0; row < length; row++) counts[row] = countCharacters(bytes, offsets[row], offsets[row + 1]);
    } else for (let row = 0; row < length; row++) counts[row] = offsets[row + 1] - offsets[row];
    return fixedColumn(type, counts, nulls);
  };
}

/** Flips the case of the 26 letters from `first` on. Beyond ASCII a change of case may change the length. */
export function recase(first: number, convert: (text: string) => string): Kernel {
  return ([operand], type, rows) => {
    const column = expand(operand, rows.length) as BytesColumn;
    const source = usedBytes(column);
    if (!isAscii(source)) return mapRows([column], type, rows, ([text]) => convert(text as string));
    const bytes = new Uint8Array(source.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = source[at] ^ (+((source[at] - first) >>> 0 < 26) << 5);
    return bytesColumn(type, zeroBasedOffsets(column), bytes, rows.nulls);
  };
}

/** Keeps of each value the span that `narrow` leaves. */
function cut(
  operand: Column,
  { length, nulls }: Rows,
  narrow: (bytes: Uint8Array, span: Span, row: number) => void,
): Column {
  const { bytes: source, offsets: starts } = operand as BytesColumn;
  const i = spread(operand);
  const span = { start: 0, end: 0 };
  const kept = new Int32Array(length);
  const offsets = new Int32Array(length + 1);
  let total = 0;
  for (let row = 0; row < length; row++) {
    if (!nulls?.[row]) {
      moveTo(span, starts, row & i);
      narrow(source, span, row);
      kept[row] = span.start;
      total += span.end - span.start;
    }
    offsets[row + 1] = total;
  }
  checkSpan(total);
  const bytes = new Uint8Array(total);
  for (let row = 0; row < length; row++)
    copyBytes(source, kept[row], bytes, offsets[row], offsets[row + 1] - offsets[row]);
  return bytesColumn(STRING, offsets, bytes, nulls);
}

function cutting(narrow: (bytes: Uint8Array, span: Span, first: number, second: number) => void): SqlFunction {
  return {
    parameters: ['text', 'int'],
    result: STRING,
    kernel([text, first, second], _, rows) {
      const a = wordsOf(first);
      const i = spread(first);
      const [b, j] = second ? [wordsOf(second), spread(second)] : [undefined, 0];
      return cut(text, rows, (bytes, span, row) => narrow(bytes, span, a[row & i], b ? b[row & j] : Infinity));
    },
  };
}

function trimming(leading: boolean, trailing: boolean): SqlFunction {
  const trimSpaces = (bytes: Uint8Array, span: Span): void => {
    while (leading && span.start < span.end && bytes[span.start] === SPACE) span.start++;
    while (trailing && span.start < span.end && bytes[span.end - 1] === SPACE) span.end--;
  };
  const trimCharacters = (text: string, unwanted: string): string => {
    const characters = [...text];
    const isWanted = (character: string): boolean => !unwanted.includes(character);
    const first = characters.findIndex(isWanted);
    if (first < 0) return '';
    return characters
      .slice(leading ? first : 0, trailing ? characters.findLastIndex(isWanted) + 1 : undefined)
      .join('');
  };
  return {
    parameters: ['text', 'text'],
    arity: [1, 2],
    result: STRING,
    kernel(operands, type, rows) {
      if (operands.length === 1) return cut(operands[0], rows, trimSpaces);
      return mapRows(operands, type, rows, ([text, unwanted]) => trimCharacters(text as string, unwanted as string));
    },
  };
}

function searching(
  result: DataType,
  search: (bytes: Uint8Array, text: Span, other: Uint8Array, part: Span) => number,
): SqlFunction {
  return {
    parameters: ['text', 'text'],
    result,
    kernel(operands, type, { length, nulls }) {
      const [texts, parts] = operands as BytesColumn[];
      const i = spread(texts);
      const j = spread(parts);
      const text = { start: 0, end: 0 };
      const part = { start: 0, end: 0 };
      const results = new Int32Array(length);
      for (let row = 0; row < length; row++) {
        if (nulls?.[row]) continue;
        moveTo(text, texts.offsets, row & i);
        moveTo(part, parts.offsets, row & j);
        results[row] = search(texts.bytes, text, parts.bytes, part);
      }
      return fixedColumn(type, results, nulls);
    },
  };
}
