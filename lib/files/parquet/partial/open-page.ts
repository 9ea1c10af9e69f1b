import { type Column, viewOf } from '../../../columns/column.ts';
import { slice } from '../../../columns/slice.ts';
import { decodeLevels, repeatsOnly } from '../flat/hybrid.ts';
import { countOf, type Depth } from '../flat/nesting.ts';
import type { Page } from '../flat/pages.ts';
import type { ValueDecoder } from '../flat/values.ts';
import { Encoding, Physical, type SchemaElement } from '../metadata.ts';
import { fixedSize } from '../physical.ts';

/** Some entries of a leaf. Levels are left out where they are all the greatest, or for repetitions all zero. */
export interface LeafRun {
  count: number;
  definitions?: Int32Array;
  repetitions?: Int32Array;
  values: Column;
}

/** The entries of a data page, with their levels decoded as in a `LeafRun`. `present` of them have a value. */
export interface PageEntries extends Omit<LeafRun, 'values'>, Pick<Page, 'encoding' | 'values'> {
  present: number;
}

export function pageEntries({ count, encoding, values, ...levels }: Page, depth: Depth): PageEntries {
  const isDense = depth.definition === 0 || repeatsOnly(levels.definitions, depth.definition, count);
  const definitions = isDense ? undefined : decodeLevels(levels.definitions, depth.definition, count);
  const repetitions = depth.repetition > 0 ? decodeLevels(levels.repetitions, depth.repetition, count) : undefined;
  const present = definitions ? countOf(definitions, depth.definition) : count;
  return { count, present, encoding, definitions, repetitions, values };
}

/** The size of each value in the plain encoding, unless each has its own. Booleans share their bytes. */
export function plainSize(element: SchemaElement): number | undefined {
  if (element.type === Physical.bytes) return undefined;
  return fixedSize(element) ?? (element.type === Physical.int32 || element.type === Physical.float ? 4 : 8);
}

/** Passes a page's next values, and gives the function that decodes them. */
type ValueStream = (count: number) => () => Column;

/** A data page whose rows are decoded a few at a time, since a page may unfold to gigabytes. */
export class OpenPage {
  readonly #count: number;
  readonly #depth: Depth;
  readonly #definitions: Int32Array | undefined;
  readonly #repetitions: Int32Array | undefined;
  readonly #values: ValueStream;
  #entry = 0;

  constructor(page: PageEntries, depth: Depth, element: SchemaElement, decoder: ValueDecoder) {
    this.#count = page.count;
    this.#depth = depth;
    this.#definitions = page.definitions;
    this.#repetitions = page.repetitions;
    this.#values = streamValues(page, element, decoder);
  }

  get isDone(): boolean {
    return this.#entry === this.#count;
  }

  /** In a list column, a page may begin with the rest of the row that the page before it began. */
  get beginsRow(): boolean {
    return !this.#repetitions?.[0];
  }

  /** Passes the rest of the current row and up to `most` further rows, and counts those. `into` gets their entries. */
  advance(most: number, into?: LeafRun[]): number {
    const start = this.#entry;
    const end = this.#repetitions ? endOfRows(this.#repetitions, start, most) : Math.min(start + most, this.#count);
    const repetitions = this.#repetitions?.subarray(start, end);
    const definitions = this.#definitions?.subarray(start, end);
    const decode = this.#values(this.#present(start, end));
    if (end > start) into?.push({ count: end - start, definitions, repetitions, values: decode() });
    this.#entry = end;
    return repetitions ? countOf(repetitions, 0) : end - start;
  }

  #present(start: number, end: number): number {
    return this.#definitions ? countOf(this.#definitions.subarray(start, end), this.#depth.definition) : end - start;
  }
}

function endOfRows(repetitions: Int32Array, start: number, rows: number): number {
  let end = start;
  for (let left = rows; end < repetitions.length; end++) if (repetitions[end] === 0 && left-- === 0) break;
  return end;
}

/** Only plain values and dictionary indexes can be decoded in part. A page of another encoding is decoded whole. */
function streamValues(page: PageEntries, element: SchemaElement, decoder: ValueDecoder): ValueStream {
  const { present } = page;
  if (page.encoding === Encoding.plain && element.type !== Physical.boolean) return streamPlain(page, element, decoder);
  const { dictionary } = decoder;
  const indexes = present > 0 ? decoder.indexes(page, present) : undefined;
  const whole = indexes ? undefined : decoder.decode(page, present);
  let next = 0;
  return (count) => {
    const start = next;
    next += count;
    return () =>
      indexes
        ? decoder.entriesAt(dictionary as Column, indexes.subarray(start, start + count))
        : slice(whole as Column, start, start + count);
  };
}

function streamPlain(page: PageEntries, element: SchemaElement, decoder: ValueDecoder): ValueStream {
  const size = plainSize(element);
  let rest = page.values;
  return (count) => {
    const length = size === undefined ? sizeOfValues(viewOf(rest), count) : count * size;
    const values = rest.subarray(0, length);
    rest = rest.subarray(length);
    return () => decoder.decode({ ...page, values }, count);
  };
}

/** Measures the first values of a plain page of bytes, each of which has its length in front. */
function sizeOfValues(view: DataView, count: number): number {
  let size = 0;
  for (let value = 0; value < count; value++) {
    if (size + 4 > view.byteLength) throw new Error('a page ends too soon');
    size += 4 + view.getUint32(size, true);
  }
  return size;
}
