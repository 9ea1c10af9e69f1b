import {
  type BytesColumn,
  bytesColumn,
  type Column,
  checkSpan,
  fixedColumn,
  strideOf,
  wordsOf,
} from '../../columns/column.ts';
import { normalizeKey } from '../../columns/compare.ts';
import { BIGINT, BYTES, type DataType, INT, isFloating } from '../../core/types.ts';
import type { Direction } from '../../spec/query/syntax.ts';

/** Rows are sorted upwards with NULL first, so a term of ORDER BY becomes two columns that sort that way. */

const WORD_TYPES: Record<number, DataType> = { 1: INT, 2: BIGINT, 4: { kind: 'decimal', precision: 38, scale: 0 } };
/** This follows every inverted value, and is greater than any of their bytes. So a longer value comes first. */
const TERMINATOR = 0xff;

export function sortKeyTypes(type: DataType, { descending }: Direction): DataType[] {
  if (!descending) return [INT, type];
  return [INT, type.kind === 'string' || type.kind === 'binary' ? BYTES : WORD_TYPES[strideOf(type)]];
}

/** The place of NULL, and then the value. */
export function sortKeyColumns(column: Column, { descending, nullsFirst }: Direction): Column[] {
  const places = column.nulls && !nullsFirst ? new Int32Array(column.nulls) : new Int32Array(column.length);
  return [fixedColumn(INT, places), descending ? inverted(column) : column];
}

function inverted(column: Column): Column {
  if (column.layout === 'bytes') return invertedBytes(column);
  const stride = strideOf(column.type);
  const words = wordsOf(normalizeKey(column));
  return fixedColumn(
    WORD_TYPES[stride],
    isFloating(column.type) ? invertFloats(words, stride) : invertWords(words),
    column.nulls,
  );
}

function invertWords(words: Int32Array): Int32Array {
  const result = new Int32Array(words.length);
  for (let i = 0; i < words.length; i++) result[i] = ~words[i];
  return result;
}

/** The bits of a float order as an integer's do, except that those of negative ones run backwards. */
function invertFloats(words: Int32Array, stride: number): Int32Array {
  const result = new Int32Array(words.length);
  for (let high = stride - 1; high < words.length; high += stride) {
    const flip = ~(words[high] >> 31);
    if (stride === 2) result[high - 1] = words[high - 1] ^ flip;
    result[high] = words[high] ^ (flip | (1 << 31));
  }
  return result;
}

/** No byte of UTF-8 is 0xff. Other bytes take two each, to leave that value free for the terminator. */
function invertedBytes({ type, length, offsets, bytes, nulls }: BytesColumn): Column {
  const isText = type.kind === 'string';
  const size = (offsets[length] - offsets[0]) * (isText ? 1 : 2) + length;
  checkSpan(size);
  const result = new Uint8Array(size);
  const ends = new Int32Array(length + 1);
  for (let row = 0, to = 0; row < length; row++) {
    for (let i = offsets[row]; i < offsets[row + 1]; i++) {
      if (!isText) result[to++] = 15 - (bytes[i] >> 4);
      result[to++] = isText ? TERMINATOR - 1 - bytes[i] : 15 - (bytes[i] & 15);
    }
    result[to++] = TERMINATOR;
    ends[row + 1] = to;
  }
  return bytesColumn(BYTES, ends, result, nulls);
}
