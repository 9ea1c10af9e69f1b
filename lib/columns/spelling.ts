import { hasSpelling, spellingOf } from '../core/char.ts';
import { quote } from '../core/errors.ts';
import { typeName } from '../core/type-syntax.ts';
import { type DataType, itemType, type TypeOf } from '../core/types.ts';
import { RowError } from './cast.ts';
import { type BytesColumn, bytesColumn, type Column, checkSpan } from './column.ts';
import { bytesWithSlack } from './slack.ts';
import { valueAt } from './values.ts';

const SPACE = 0x20;

/** What the values of a CHAR column show of the way in which they were spelled. */
export interface PaddingEvidence {
  /** Some value ends in a space. */
  padded: boolean;
  /** Some value is shorter than its type. */
  short: boolean;
}

/** Pads or trims the CHAR values of a column, which fit `type`, as its `Spelling` says. Rows in `skip` raise no error. */
export function respell(column: Column, type: DataType, skip?: Uint8Array): Column {
  if (!hasSpelling(type)) return column;
  if (column.layout === 'list') return { ...column, items: respell(column.items, itemType(type as TypeOf<'array'>)) };
  if (column.layout === 'struct') {
    const { fields } = type as TypeOf<'row'>;
    return { ...column, children: column.children.map((child, i) => respell(child, fields[i].type)) };
  }
  const text = column as BytesColumn;
  const ends = trimmedEnds(text);
  if (spellingOf(type) === 'trimmed') return rebuild(text, ends, new Int32Array(text.length));
  const padding = missingCharacters(text, ends, (type as TypeOf<'string'>).length ?? 0);
  const unclear = spellingOf(type) === 'ambiguous' ? padding.findIndex((count, row) => count > 0 && !skip?.[row]) : -1;
  if (unclear < 0) return rebuild(text, ends, padding);
  throw new RowError(
    unclear,
    `the table has ${typeName(type)} keys both with and without padding, so ${quote(valueAt(text, unclear) as string)} ` +
      'could be stored in either way; upsert on the primary key, or overwrite the table with its own rows to pad them all',
  );
}

export function evidenceIn(column: Column, length: number): PaddingEvidence {
  const text = column as BytesColumn;
  const storedEnds = text.offsets.subarray(1);
  return {
    padded: trimmedEnds(text).some((end, row) => end < storedEnds[row] && !text.nulls?.[row]),
    short: missingCharacters(text, storedEnds, length).some((count) => count > 0),
  };
}

/**
 * Turns lower bounds of some text into lower bounds of that text without its trailing spaces. A control character
 * sorts below a space, so a value above the bound may trim down to the part of the bound before that character.
 */
export function trimmedLowerBounds(bounds: Column): Column {
  const text = bounds as BytesColumn;
  const { bytes, offsets } = text;
  const ends = offsets.slice(1).map((end, row) => {
    const control = bytes.subarray(offsets[row], end).findIndex((byte) => byte < SPACE);
    return trimmedEnd(bytes, offsets[row], control < 0 ? end : offsets[row] + control);
  });
  return rebuild(text, ends, new Int32Array(text.length));
}

function trimmedEnds({ bytes, offsets, length }: BytesColumn): Int32Array {
  const ends = new Int32Array(length);
  for (let row = 0; row < length; row++) ends[row] = trimmedEnd(bytes, offsets[row], offsets[row + 1]);
  return ends;
}

function trimmedEnd(bytes: Uint8Array, start: number, end: number): number {
  let at = end;
  while (at > start && bytes[at - 1] === SPACE) at--;
  return at;
}

/** How many characters each value, up to its end in `ends`, lacks of `wanted`. A NULL lacks none. */
function missingCharacters(
  { bytes, offsets, length, nulls }: BytesColumn,
  ends: Int32Array,
  wanted: number,
): Int32Array {
  const missing = new Int32Array(length);
  for (let row = 0; row < length; row++) {
    let count = wanted;
    for (let at = offsets[row]; at < ends[row]; at++) count -= Number((bytes[at] & 0xc0) !== 0x80);
    if (count > 0 && !nulls?.[row]) missing[row] = count;
  }
  return missing;
}

/** Each value up to its end in `ends`, followed by its `padding` of spaces. */
function rebuild(column: BytesColumn, ends: Int32Array, padding: Int32Array): Column {
  const { bytes: source, offsets: starts, length } = column;
  // Whatever follows an end is spaces, or is cut off. So values that keep their sizes also keep their bytes.
  if (ends.every((end, row) => end + padding[row] === starts[row + 1])) return column;
  const offsets = new Int32Array(length + 1);
  let size = 0;
  for (let row = 0; row < length; row++) {
    size += ends[row] - starts[row] + padding[row];
    offsets[row + 1] = size;
  }
  checkSpan(size);
  const bytes = bytesWithSlack(size).fill(SPACE);
  for (let row = 0; row < length; row++) {
    for (let from = starts[row], to = offsets[row]; from < ends[row]; from++, to++) bytes[to] = source[from];
  }
  return bytesColumn(column.type, offsets, bytes, column.nulls);
}
