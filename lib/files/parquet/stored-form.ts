import type { Column } from '../../columns/column.ts';
import { formatType } from '../../core/type-syntax.ts';
import { type Field, nullable } from '../../core/types.ts';
import type { Chunk } from './chunk.ts';
import { Codec, Encoding, type SchemaElement } from './metadata.ts';
import { schemaElements } from './write-schema.ts';

/**
 * A column that goes from one of our files into another untouched, as through a plain read or the larger side of a
 * join, is not encoded again. It is known by the identity of its arrays, which no kernel changes.
 */

export interface StoredForm {
  chunk: Chunk;
  /** Gives the least value and the greatest, where the footer has them. */
  extremes(): Column | undefined;
}

interface Origin extends StoredForm {
  column: Column;
  element: SchemaElement;
}

const origins = new WeakMap<Int32Array, Origin>();

export function rememberStoredForm(column: Column, element: SchemaElement, form: StoredForm): void {
  const identity = identityOf(column);
  const { codec, encodings } = form.chunk.metadata;
  // Shared prefixes must not travel into a file that any reader may open.
  const suitsAnyFile = codec === Codec.zstd && !encodings.includes(Encoding.deltaBytes);
  if (identity && suitsAnyFile) origins.set(identity, { ...form, column, element });
}

/** Finds the chunk that a column was decoded from, if it is also the chunk for this field. */
export function storedFormOf(column: Column, field: Field): StoredForm | undefined {
  const identity = identityOf(column);
  const origin = identity && origins.get(identity);
  if (!origin || origin.column.nulls !== column.nulls || bytesIn(origin.column) !== bytesIn(column)) return undefined;
  const [stored, wanted] = [origin.element, schemaElements(field)[0]].map(({ type, typeLength, repetition }) =>
    String([type, typeLength, repetition]),
  );
  const sameType = formatType(nullable(origin.column.type)) === formatType(nullable(field.type));
  return sameType && stored === wanted ? origin : undefined;
}

function identityOf(column: Column): Int32Array | undefined {
  if (column.layout === 'bytes') return column.dictionary?.indexes ?? column.offsets;
  return column.layout === 'fixed' ? column.words : undefined;
}

function bytesIn(column: Column): Uint8Array | undefined {
  return column.layout === 'bytes' ? (column.dictionary?.entries ?? column).bytes : undefined;
}
