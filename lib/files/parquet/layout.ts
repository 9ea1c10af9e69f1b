import type { Column } from '../../columns/column.ts';
import { fromValues } from '../../columns/values.ts';
import { type Field, isNested } from '../../core/types.ts';
import { type Chunk, nameChunks } from './chunk.ts';
import type { Embedded } from './embedded/index.ts';
import { canCompress, loadZstd } from './flat/compression.ts';
import { encodeFlat, encodeNested } from './flat/encode.ts';
import { type ChunkAids, withBloomFilter } from './indexes/keys.ts';
import { withColumnIndex } from './indexes/page-index.ts';
import { Codec, Converted, Physical, Repetition, type SchemaElement } from './metadata.ts';
import { MAX_DECIMAL_SIZE } from './physical.ts';
import { type FileColumn, foreignType, isLeaf, isUnsigned, readSchema } from './read-schema.ts';
import { writeStatistics } from './statistics.ts';
import { schemaElements, withRoot } from './write-schema.ts';

/** A layout says how a file stores one column. It is plain JSON. */
export interface ColumnLayout extends Field {
  /** The column's part of the schema, depth first. */
  elements: SchemaElement[];
  codec: number;
  /** What the file's embedded schemas say of the column. */
  embedded?: Embedded;
  /** Each of the column's dictionaries begins with these values, where a reader depends on them. */
  categories?: string[];
}

export function ownLayout({ name, type }: Field, codec: number): ColumnLayout {
  return { name, type, elements: schemaElements({ name, type }), codec };
}

/** Gives a type as it is read back from a file, which keeps no lengths and only three precisions of time. */
export function storedType(field: Field): Field['type'] {
  return readSchema(withRoot([schemaElements(field)]), () => 6)[0].type;
}

/** Gives the layout that another writer gave a column, unless it has decimals of more bytes than we write. */
export function foreignLayout(column: FileColumn, codec: number): ColumnLayout | undefined {
  const { name, type, elements } = column;
  const isTooWide = (element: SchemaElement): boolean =>
    (element.logical?.decimal !== undefined || element.converted === Converted.decimal) &&
    (element.typeLength ?? 0) > MAX_DECIMAL_SIZE &&
    !foreignType(element);
  return elements.some(isTooWide) ? undefined : { name, type, elements: elements.map(withOldIntegers), codec };
}

/** Makes a layout for a column that differs from the model's at most in its name, and in whether it may be NULL. */
export function adaptLayout(model: ColumnLayout, { name, type }: Field): ColumnLayout {
  const [root, ...inner] = model.elements;
  // The oldest form of a list is a field that repeats, which has no way to be NULL.
  if (root.repetition === Repetition.repeated && !type.notNull) return ownLayout({ name, type }, model.codec);
  const own = type.notNull ? Repetition.required : Repetition.optional;
  const repetition = root.repetition === Repetition.repeated ? root.repetition : own;
  return { ...model, name, type, elements: [{ ...root, name, repetition }, ...inner] };
}

/** Stores as INT96 the timestamps of a layout that have the type which INT96 is read as. */
export function withInt96(layout: ColumnLayout): ColumnLayout {
  const elements = layout.elements.map((element) => {
    const { name, repetition, logical } = element;
    const isAlike = logical?.timestamp?.unit.micros && !logical.timestamp.utc;
    return isAlike ? { name, repetition, type: Physical.int96 } : element;
  });
  return { ...layout, elements };
}

/** Whether a column, or a type nested in it, has Arrow's null type, which is that of a column with no value so far. */
export function hasUntypedPart({ elements }: ColumnLayout): boolean {
  return elements.some(({ logical }) => logical?.unknown);
}

/** Whether an element has an annotation that we do not know, and so could not write again. */
export function hasUnknownAnnotation({ logical }: SchemaElement): boolean {
  return logical !== undefined && Object.values(logical).every((value) => value === undefined);
}

/** Encodes a column that has the layout's type as the layout's chunks. */
export async function encodeAs(layout: ColumnLayout, column: Column, aids: ChunkAids = {}): Promise<Chunk[]> {
  const { elements, type, codec } = layout;
  const { pageBytes, hasBloomFilter } = aids;
  const categories = layout.categories && fromValues(type, layout.categories);
  const finish = async (chunks: Chunk[], distinct?: Column): Promise<Chunk[]> => {
    if (isNested(type)) return nameChunks(chunks, elements);
    const { chunk, bounds } = withColumnIndex(chunks[0], column, distinct, elements[0]);
    const filtered = hasBloomFilter ? await withBloomFilter(chunk, column, elements[0]) : chunk;
    return nameChunks([filtered], elements, writeStatistics(column, bounds, elements[0]));
  };
  if (!canCompress(codec) && isStoredAsOurs(layout) && !categories) {
    const { encodeColumn } = await import('./general-codec.ts');
    return finish(encodeColumn(column, layout, codec));
  }
  if (codec === Codec.zstd) await loadZstd();
  const ownCodec = canCompress(codec) ? codec : Codec.snappy;
  if (isNested(type)) return finish(encodeNested(column, elements, { codec: ownCodec, pageBytes }));
  const style = { element: elements[0], codec: ownCodec, deltas: false, categories, pageBytes };
  const { chunk, distinct } = encodeFlat(column, layout, style);
  return finish([chunk], distinct);
}

/** Whether the pages that we write for this type are right for these elements, whatever their names. */
function isStoredAsOurs({ name, type, elements }: Field & Pick<ColumnLayout, 'elements'>): boolean {
  const storageOf = (element: SchemaElement): unknown[] =>
    isLeaf(element)
      ? [
          element.repetition,
          element.type,
          element.type === Physical.fixed && element.typeLength,
          isUnsigned(element),
          element.hybrid,
        ]
      : [element.repetition, element.childCount];
  return String(elements.map(storageOf)) === String(schemaElements({ name, type }).map(storageOf));
}

/** The newer annotation of integers has a field of one byte, which our Thrift writer lacks. The older says the same. */
function withOldIntegers(element: SchemaElement): SchemaElement {
  const integer = element.logical?.integer;
  if (!integer) return element;
  const converted = (integer.signed ? Converted.int8 : Converted.uint8) + Math.log2(integer.bits / 8);
  return { ...element, converted, logical: undefined };
}
