import type { Column } from '../../../columns/column.ts';
import { firstWhere } from '../../../columns/compare.ts';
import { concat, concatArrays } from '../../../columns/concat.ts';
import { compose, countedFrom } from '../../../columns/positions.ts';
import { take } from '../../../columns/take.ts';
import { isNested } from '../../../core/types.ts';
import type { Chunk } from '../chunk.ts';
import { type ChunkMetadata, Encoding } from '../metadata.ts';
import { fromPhysical } from '../physical.ts';
import { type FileColumn, isLeaf } from '../read-schema.ts';
import { canDecompress } from './compression.ts';
import { decodeLevels, repeatsOnly } from './hybrid.ts';
import { assemble, countOf, type Depth, type Leaf, leavesOf } from './nesting.ts';
import { firstPage, type Page, pagesOf } from './pages.ts';
import { decodePlain } from './plain.ts';
import { isIndexed, ValueDecoder } from './values.ts';

const ENCODINGS: readonly number[] = Object.values(Encoding);

/** Whether `decodeFlat` knows a chunk's codec and encodings. */
export function canDecodeFlat({ codec, encodings }: ChunkMetadata): boolean {
  return canDecompress(codec) && encodings.every((encoding) => ENCODINGS.includes(encoding));
}

/** Decodes pages straight into a column's buffers, without the general codec's start-up and copies. */
export function decodeFlat(column: FileColumn, chunks: readonly Chunk[], rowCount: number): Column {
  const { type, elements } = column;
  if (!isNested(type)) return decodeScalars(column, chunks[0], rowCount);
  const leafElements = elements.filter(isLeaf);
  return assemble(
    type,
    leavesOf(type).map(({ type, depth }, i) =>
      decodeLeaf(
        pagesOf(chunks[i], depth, chunks[i].metadata.valueCount),
        new ValueDecoder(leafElements[i], type),
        depth,
      ),
    ),
  );
}

/** Decodes the entries of a scalar column's dictionary, from a chunk that may end after that page. */
export function decodeDictionary({ type, elements: [element] }: FileColumn, chunk: Chunk): Column {
  const { values, count } = firstPage(chunk);
  return fromPhysical(decodePlain(values, element, count), element, type);
}

/** Decodes a scalar column, or some ascending rows of it, of which there is at least one. */
export function decodeScalars(column: FileColumn, chunk: Chunk, rowCount: number, rows?: Int32Array): Column {
  const [{ type, depth }] = leavesOf(column.type);
  const decoder = new ValueDecoder(column.elements[0], type);
  const pages = [...pagesOf(chunk, depth, rowCount)];
  const [first, ...others] = pages;
  const hasOnlyIndexes = (page: Page): boolean =>
    !page.isDictionary && isIndexed(page.encoding) && isFull(page, column);
  const isUsual = first?.isDictionary && others.every(hasOnlyIndexes);
  const lookedUp = isUsual ? decoder.lookUpAll(first, others, rows) : undefined;
  if (lookedUp) return lookedUp;
  return concat([...(rows ? someOfPages(pages, decoder, column, rows) : allOfPages(pages, decoder, column))]);
}

/** Decodes some ascending rows of a scalar column, a page at a time, for a caller that may stop early. */
export function decodeSome(column: FileColumn, chunk: Chunk, rowCount: number, rows: Int32Array): Iterable<Column> {
  const [{ type, depth }] = leavesOf(column.type);
  return someOfPages(pagesOf(chunk, depth, rowCount), new ValueDecoder(column.elements[0], type), column, rows);
}

/** Whether a page of a scalar column is seen at a glance to have no NULL. */
function isFull(page: Page, { type }: FileColumn): boolean {
  return type.notNull || repeatsOnly(page.definitions, 1, page.count);
}

function* allOfPages(pages: Iterable<Page>, decoder: ValueDecoder, column: FileColumn): Generator<Column> {
  for (const page of pages) {
    if (page.isDictionary) decoder.setDictionary(page);
    else if (isFull(page, column)) yield decoder.decode(page, page.count);
    else {
      const positions = decodeLevels(page.definitions, 1, page.count);
      const values = decoder.decode(page, numberPresent(positions));
      yield values.length === page.count ? values : take(values, positions);
    }
  }
}

/** Gives the wanted rows of each page that has any, without building the values of the other rows. */
function* someOfPages(
  pages: Iterable<Page>,
  decoder: ValueDecoder,
  column: FileColumn,
  rows: Int32Array,
): Generator<Column> {
  let start = 0;
  let done = 0;
  for (const page of pages) {
    if (page.isDictionary) {
      decoder.setDictionary(page);
      continue;
    }
    const end = firstWhere(done, rows.length, (i) => rows[i] >= start + page.count);
    const own = countedFrom(start, rows.subarray(done, end));
    start += page.count;
    done = end;
    if (own.length === 0) continue;
    if (isFull(page, column)) yield decoder.decode(page, page.count, own);
    else {
      const positions = decodeLevels(page.definitions, 1, page.count);
      const present = numberPresent(positions);
      yield decoder.decode(page, present, compose(positions, own));
    }
    if (done === rows.length) return;
  }
}

/** Turns levels of 0 and 1 into -1 and the positions of the values, and counts the values. */
export function numberPresent(levels: Int32Array): number {
  let present = 0;
  for (let row = 0; row < levels.length; row++) levels[row] = levels[row] ? present++ : -1;
  return present;
}

function decodeLeaf(pages: Iterable<Page>, decoder: ValueDecoder, depth: Depth): Leaf {
  const parts: Leaf[] = [];
  for (const page of pages) {
    if (page.isDictionary) {
      decoder.setDictionary(page);
      continue;
    }
    const definitions = decodeLevels(page.definitions, depth.definition, page.count);
    const repetitions = decodeLevels(page.repetitions, depth.repetition, page.count);
    parts.push({ definitions, repetitions, values: decoder.decode(page, countOf(definitions, depth.definition)) });
  }
  if (parts[0]?.repetitions[0] !== 0) throw new Error('it does not begin with a row');
  const definitions = parts.map((part) => part.definitions);
  const repetitions = parts.map((part) => part.repetitions);
  return {
    definitions: concatArrays(Int32Array, definitions),
    repetitions: concatArrays(Int32Array, repetitions),
    values: concat(parts.map((part) => part.values)),
  };
}
