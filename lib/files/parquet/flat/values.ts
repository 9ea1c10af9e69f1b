import { type BytesColumn, type Column, fixedColumn, strideOf } from '../../../columns/column.ts';
import { canKeep, lookUp } from '../../../columns/dictionary.ts';
import { gatherWords } from '../../../columns/gather.ts';
import { everyRow } from '../../../columns/positions.ts';
import { Scratch } from '../../../columns/scratch.ts';
import { take } from '../../../columns/take.ts';
import { fromValues } from '../../../columns/values.ts';
import { sum } from '../../../core/collections.ts';
import { callKernel, fitsKernel, Room } from '../../../core/kernels.ts';
import type { DataType } from '../../../core/types.ts';
import { Encoding, Physical, type SchemaElement } from '../metadata.ts';
import { fixedSize, fromPhysical, physicalType } from '../physical.ts';
import { decodeDeltas } from './delta.ts';
import { decodeDeltaBytes, decodeDeltaLengths } from './delta-bytes.ts';
import { decodeHybrid, decodeLevels } from './hybrid.ts';
import type { Page } from './pages.ts';
import { decodePlain } from './plain.ts';

const NO_ENTRY = 'an index lies outside its dictionary';

/** This buffer holds a page's indexes until their entries are looked up. */
const scratch = new Scratch();

/** Decodes the values of one chunk's pages. */
export class ValueDecoder {
  readonly #element: SchemaElement;
  readonly #type: DataType;
  #dictionary: Column | undefined;
  #keepsDictionary = false;

  constructor(element: SchemaElement, type: DataType) {
    this.#element = element;
    this.#type = type;
  }

  setDictionary({ values, count }: Page): Column {
    this.#dictionary = fromPhysical(decodePlain(values, this.#element, count), this.#element, this.#type);
    this.#keepsDictionary = canKeep(this.#dictionary);
    return this.#dictionary;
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

  /**
   * Decodes in one pass the usual chunk, which is a dictionary and pages with an index for each row, or else some
   * ascending rows of it. It gives undefined for one that is too large for that.
   */
  lookUpAll(dictionaryPage: Page, pages: readonly Page[], rows?: Int32Array): Column | undefined {
    const dictionary = this.setDictionary(dictionaryPage);
    const isFixed = dictionary.layout === 'fixed';
    // Text needs the indexes themselves, which are the entries of a list of all positions.
    const words = isFixed
      ? lookUpPages(pages, dictionary.words, strideOf(dictionary.type), rows)
      : lookUpPages(pages, everyRow(dictionary.length), 1, rows);
    return words && (isFixed ? fixedColumn(dictionary.type, words) : this.entriesAt(dictionary, words, false));
  }

  #readIndexes(page: Uint8Array, indexes: Int32Array): Int32Array {
    if (decodeHybrid(page.subarray(1), page[0] ?? 0, this.#dictionary?.length ?? 0, indexes)) return indexes;
    throw new Error(NO_ENTRY);
  }

  /** Turns a page of indexes into their entries. */
  #lookUp(dictionary: Column, page: Uint8Array, count: number, positions: Int32Array | undefined): Column {
    const indexes = this.#readIndexes(page, scratch.words(count));
    if (positions) return this.entriesAt(dictionary, gatherWords(indexes, 1, positions, -1));
    if (dictionary.layout !== 'fixed') return this.entriesAt(dictionary, new Int32Array(indexes), false);
    return fixedColumn(dictionary.type, gatherWords(dictionary.words, strideOf(dictionary.type), indexes, 0));
  }

  entriesAt(dictionary: Column, indexes: Int32Array, mayHaveNulls = true): Column {
    return this.#keepsDictionary ? lookUp(dictionary as BytesColumn, indexes, mayHaveNulls) : take(dictionary, indexes);
  }
}

function lookUpPages(
  pages: readonly Page[],
  entries: Int32Array,
  stride: number,
  rows?: Int32Array,
): Int32Array | undefined {
  const sizes = Int32Array.from(pages, ({ values }) => values.length);
  const counts = Int32Array.from(pages, ({ count }) => count);
  const bytes = Room.joining(pages.map(({ values }) => values));
  const indexes = Room.forWords(counts.reduce((most, count) => Math.max(most, count), 0));
  const target = Room.forWords(stride * (rows?.length ?? sum(pages, ({ count }) => count)));
  const arrays = [bytes, sizes, counts, entries, rows, indexes, target];
  if (!fitsKernel(sum(arrays, (array) => array?.byteLength ?? 0))) return undefined;
  if (!callKernel('lookUpPages', bytes, sizes, counts, entries, stride, rows, indexes, target))
    throw new Error(NO_ENTRY);
  return target.copyOfWords();
}

export function isIndexed(encoding: number): boolean {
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
