import { type BytesColumn, type Column, fixedColumn, strideOf } from '../../../columns/column.ts';
import { firstWhere } from '../../../columns/compare.ts';
import { concat, concatArrays } from '../../../columns/concat.ts';
import { canKeep, lookUp } from '../../../columns/dictionary.ts';
import { gatherWords } from '../../../columns/gather.ts';
import { compose, countedFrom } from '../../../columns/positions.ts';
import { Scratch } from '../../../columns/scratch.ts';
import { take } from '../../../columns/take.ts';
import { fromValues } from '../../../columns/values.ts';
import { type DataType, isNested } from '../../../core/types.ts';
import type { Chunk } from '../chunk.ts';
import { type ChunkMetadata, Encoding, Physical, type SchemaElement } from '../metadata.ts';
import { fixedSize, fromPhysical, physicalType } from '../physical.ts';
import { type FileColumn, isLeaf } from '../read-schema.ts';
import { canDecompress } from './compression.ts';
import { decodeDeltas } from './delta.ts';
import { decodeDeltaBytes, decodeDeltaLengths } from './delta-bytes.ts';
import { bitWidth, decodeHybrid, repeatsOnly } from './hybrid.ts';
import { assemble, countOf, type Depth, type Leaf, leavesOf } from './nesting.ts';
import { firstPage, type Page, pagesOf } from './pages.ts';
import { decodePlain } from './plain.ts';

const ENCODINGS: readonly number[] = Object.values(Encoding);

/** This buffer holds a page's indexes until their entries are looked up. */
const scratch = new Scratch();

/** Whether `decodeFlat` knows a chunk's codec and encodings. */
export function canDecodeFlat({ codec, encodings }: ChunkMetadata): boolean {
  return canDecompress(codec) && encodings.every((encoding) => ENCODINGS.includes(encoding));
}

/** Decodes pages straight into a column's buffers, without the general codec's start-up and copies. */
export function decodeFlat({ type, elements }: FileColumn, chunks: readonly Chunk[], rowCount: number): Column {
  const leafElements = elements.filter(isLeaf);
  const leaves = leavesOf(type);
  const decoders = leaves.map((leaf, i) => new ValueDecoder(leafElements[i], leaf.type, isNested(type) ? 0 : rowCount));
  if (!isNested(type)) return decodeScalars(pagesOf(chunks[0], leaves[0].depth, rowCount), decoders[0], !type.notNull);
  return assemble(
    type,
    leaves.map(({ depth }, i) =>
      decodeLeaf(pagesOf(chunks[i], depth, chunks[i].metadata.valueCount), decoders[i], depth),
    ),
  );
}

/** Decodes the entries of a scalar column's dictionary, from a chunk that may end after that page. */
export function decodeDictionary({ type, elements: [element] }: FileColumn, chunk: Chunk): Column {
  const { values, count } = firstPage(chunk);
  return fromPhysical(decodePlain(values, element, count), element, type);
}

function decodeScalars(pages: Iterable<Page>, decoder: ValueDecoder, optional: boolean): Column {
  const parts: Column[] = [];
  for (const page of pages) {
    if (page.isDictionary) decoder.setDictionary(page);
    else if (!optional || repeatsOnly(page.definitions, 1, page.count)) parts.push(decoder.decode(page, page.count));
    else {
      const positions = decodeLevels(page.definitions, 1, page.count);
      const values = decoder.decode(page, numberPresent(positions));
      parts.push(values.length === page.count ? values : take(values, positions));
    }
  }
  return decoder.whole() ?? concat(parts);
}

/** Decodes some ascending rows of a scalar column, a page at a time, without building the values of the others. */
export function* decodeSome(column: FileColumn, chunk: Chunk, rowCount: number, rows: Int32Array): Generator<Column> {
  const [{ type, depth }] = leavesOf(column.type);
  const decoder = new ValueDecoder(column.elements[0], type);
  let start = 0;
  let done = 0;
  for (const page of pagesOf(chunk, depth, rowCount)) {
    if (page.isDictionary) {
      decoder.setDictionary(page);
      continue;
    }
    const end = firstWhere(done, rows.length, (i) => rows[i] >= start + page.count);
    const own = countedFrom(start, rows.subarray(done, end));
    start += page.count;
    done = end;
    if (own.length === 0) continue;
    if (type.notNull || repeatsOnly(page.definitions, 1, page.count)) yield decoder.decode(page, page.count, own);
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

export function decodeLevels(bytes: Uint8Array, greatest: number, count: number): Int32Array {
  const levels = new Int32Array(count);
  if (greatest > 0 && !decodeHybrid(bytes, bitWidth(greatest), greatest + 1, levels)) {
    throw new Error('a value lies deeper than its type allows');
  }
  return levels;
}

/** Decodes the values of one chunk's pages. */
export class ValueDecoder {
  readonly #element: SchemaElement;
  readonly #type: DataType;
  readonly #rowCount: number;
  #dictionary: Column | undefined;
  #keepsDictionary = false;
  /** Pages of indexes are expanded side by side in here, so that they need not be joined afterwards. */
  #words: Int32Array | undefined;
  #used = 0;

  /** `rowCount` is given where every page of a scalar column is to be decoded in full. */
  constructor(element: SchemaElement, type: DataType, rowCount = 0) {
    this.#element = element;
    this.#type = type;
    this.#rowCount = rowCount;
  }

  setDictionary({ values, count }: Page): void {
    this.#dictionary = fromPhysical(decodePlain(values, this.#element, count), this.#element, this.#type);
    this.#keepsDictionary = canKeep(this.#dictionary);
  }

  get dictionary(): Column | undefined {
    return this.#dictionary;
  }

  /** Gives the positions in the dictionary of a page's `count` values, if the page has such. */
  indexes({ encoding, values }: Pick<Page, 'encoding' | 'values'>, count: number): Int32Array | undefined {
    return isIndexed(encoding) ? this.#readIndexes(values, new Int32Array(count)) : undefined;
  }

  /** Decodes all `count` values of a page, or those at some positions, where -1 gives NULL. */
  decode({ encoding, values }: Pick<Page, 'encoding' | 'values'>, count: number, positions?: Int32Array): Column {
    const wanted = (column: Column): Column => (positions ? take(column, positions) : column);
    if (count === 0) return wanted(fromValues(this.#type, []));
    if (this.#dictionary && isIndexed(encoding)) return this.#lookUp(this.#dictionary, values, count, positions);
    return fromPhysical(wanted(decodePhysical(values, encoding, this.#element, count)), this.#element, this.#type);
  }

  /** The column, if its pages have left a value for every row side by side. */
  whole(): Column | undefined {
    const words = this.#words;
    return words && this.#dictionary && this.#used === words.length
      ? fixedColumn(this.#dictionary.type, words)
      : undefined;
  }

  #readIndexes(page: Uint8Array, indexes: Int32Array): Int32Array {
    if (decodeHybrid(page.subarray(1), page[0], this.#dictionary?.length ?? 0, indexes)) return indexes;
    throw new Error('an index lies outside its dictionary');
  }

  /** Turns a page of indexes into their entries. */
  #lookUp(dictionary: Column, page: Uint8Array, count: number, positions: Int32Array | undefined): Column {
    const indexes = this.#readIndexes(page, scratch.words(count));
    if (positions) return this.entriesAt(dictionary, gatherWords(indexes, 1, positions, -1));
    if (this.#keepsDictionary) return lookUp(dictionary as BytesColumn, new Int32Array(indexes), false);
    if (dictionary.layout !== 'fixed') return take(dictionary, indexes);
    const stride = strideOf(dictionary.type);
    return fixedColumn(dictionary.type, gatherWords(dictionary.words, stride, indexes, 0, this.#room(count, stride)));
  }

  entriesAt(dictionary: Column, indexes: Int32Array): Column {
    return this.#keepsDictionary ? lookUp(dictionary as BytesColumn, indexes) : take(dictionary, indexes);
  }

  #room(count: number, stride: number): Int32Array | undefined {
    if (this.#rowCount === 0 || this.#rowCount === count) return undefined;
    this.#words ??= new Int32Array(
      Buffer.allocUnsafeSlow(this.#rowCount * stride * Int32Array.BYTES_PER_ELEMENT).buffer,
    );
    this.#used += count * stride;
    return this.#words.subarray(this.#used - count * stride, this.#used);
  }
}

function isIndexed(encoding: number): boolean {
  return encoding === Encoding.rleDictionary || encoding === Encoding.plainDictionary;
}

function decodePhysical(bytes: Uint8Array, encoding: number, element: SchemaElement, count: number): Column {
  const type = physicalType(element);
  const stride = strideOf(type);
  const is = (...physical: number[]): boolean => physical.includes(element.type as number);
  if (encoding === Encoding.plain) return decodePlain(bytes, element, count);
  if (encoding === Encoding.delta && is(Physical.int32, Physical.int64)) {
    return fixedColumn(type, decodeDeltas(bytes, stride, count).words);
  }
  if (encoding === Encoding.deltaLengths && is(Physical.bytes)) return decodeDeltaLengths(bytes, count);
  if (encoding === Encoding.deltaBytes && is(Physical.bytes, Physical.fixed)) return decodeDeltaBytes(bytes, count);
  if (encoding === Encoding.rle && is(Physical.boolean))
    return fixedColumn(type, decodeLevels(bytes.subarray(4), 1, count));
  if (encoding === Encoding.streamSplit && bytes.length === count * (fixedSize(element) ?? stride * 4)) {
    return decodePlain(interleave(bytes, count), element, count);
  }
  throw new Error(`a page has the encoding ${encoding}, which does not fit its column`);
}

/** BYTE_STREAM_SPLIT has the first byte of every value, then the second, and so on. */
function interleave(streams: Uint8Array, count: number): Uint8Array {
  const bytes = new Uint8Array(streams.length);
  const size = streams.length / count;
  for (let stream = 0, from = 0; stream < size; stream++) {
    for (let to = stream; to < bytes.length; to += size) bytes[to] = streams[from++];
  }
  return bytes;
}
