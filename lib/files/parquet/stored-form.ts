import type { Column } from '../../columns/column.ts';
import { formatType } from '../../core/type-syntax.ts';
import { type DataType, type Field, nullable } from '../../core/types.ts';
import type { Chunk } from './chunk.ts';
import { Codec, Encoding, type SchemaElement } from './metadata.ts';
import { schemaElements } from './write-schema.ts';

/**
 * A column that goes from one of our files into another untouched, as through a plain read or the larger side of a
 * join, is not encoded again. It is known by the identity of its arrays, which nothing changes.
 */

export interface StoredForm {
  chunk: Chunk;
  /** Gives the least value and the greatest, where the footer has them. */
  extremes(): Column | undefined;
}

/** An origin must not refer to its arrays: V8 would then keep each decoded column until a full collection. */
interface Origin extends StoredForm {
  type: DataType;
  element: SchemaElement;
  arrayCount: number;
}

const origins = new WeakMap<ArrayBufferView, Origin>();

export function rememberStoredForm(column: Column, element: SchemaElement, form: StoredForm): void {
  const { codec, encodings } = form.chunk.metadata;
  // Shared prefixes must not travel into a file that any reader may open.
  if (codec !== Codec.zstd || encodings.includes(Encoding.deltaBytes)) return;
  const arrays = arraysOf(column);
  const origin = { ...form, type: column.type, element, arrayCount: arrays.length };
  for (const array of arrays) origins.set(array, origin);
}

/** Finds the chunk that a column was decoded from, if it is also the chunk for this field. */
export function storedFormOf(column: Column, field: Field): StoredForm | undefined {
  const found = arraysOf(column).map((array) => origins.get(array));
  const [origin] = found;
  if (!origin || origin.arrayCount !== found.length || found.some((other) => other !== origin)) return undefined;
  const [stored, wanted] = [origin.element, schemaElements(field)[0]].map(({ type, typeLength, repetition }) =>
    String([type, typeLength, repetition]),
  );
  const sameType = formatType(nullable(origin.type)) === formatType(nullable(field.type));
  return sameType && stored === wanted ? origin : undefined;
}

/** The arrays that make up a scalar column. */
function arraysOf(column: Column): ArrayBufferView[] {
  const nulls = column.nulls ? [column.nulls] : [];
  if (column.layout === 'fixed') return [column.words, ...nulls];
  if (column.layout !== 'bytes') return [];
  const { dictionary } = column;
  return [...(dictionary ? [dictionary.indexes, dictionary.entries.bytes] : [column.offsets, column.bytes]), ...nulls];
}
