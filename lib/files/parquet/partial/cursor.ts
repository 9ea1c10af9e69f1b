import type { Column } from '../../../columns/column.ts';
import { concat, concatArrays } from '../../../columns/concat.ts';
import { take } from '../../../columns/take.ts';
import { decoding, type ErrorPlace, LakeError } from '../../../core/errors.ts';
import { collectOldArrays } from '../../../core/garbage.ts';
import { isNested } from '../../../core/types.ts';
import { KiB } from '../../../core/units.ts';
import type { FetchRanges } from '../chunk.ts';
import { loadZstd } from '../flat/compression.ts';
import { numberPresent } from '../flat/decode.ts';
import { assemble, type Depth, type Leaf, leavesOf } from '../flat/nesting.ts';
import { ValueDecoder } from '../flat/values.ts';
import type { PageLocation } from '../indexes/page-index.ts';
import { type ChunkMetadata, Codec, type SchemaElement } from '../metadata.ts';
import { type FileColumn, isLeaf } from '../read-schema.ts';
import { isLongPage, partsOfLongPage } from './long-page.ts';
import { type LeafRun, OpenPage, type PageEntries, pageEntries } from './open-page.ts';
import { StoredPages } from './stored-pages.ts';

const MIN_READ_AHEAD = 256 * KiB;

/** A leaf's chunk in a file. `locations` gives its offset index, if it has one. */
export interface LeafSource {
  metadata: ChunkMetadata;
  locations(): Promise<PageLocation[] | undefined>;
}

/** Reads one column of a row group page by page. Rows that are asked for in order are fetched and decoded once. */
export class ColumnCursor {
  readonly #column: FileColumn;
  readonly #place: ErrorPlace;
  readonly #leaves: LeafCursor[];
  #busy: Promise<unknown>;
  #last: { start: number; end: number; reading: Promise<Column> } | undefined;

  constructor(fetch: FetchRanges, file: string, column: FileColumn, sources: readonly LeafSource[], rowCount: number) {
    const elements = column.elements.filter(isLeaf);
    const place = { file, column: column.name };
    this.#column = column;
    this.#place = place;
    this.#busy = sources.some(({ metadata }) => metadata.codec === Codec.zstd) ? loadZstd() : Promise.resolve();
    this.#leaves = leavesOf(column.type).map(({ type, depth }, i) => {
      const pages = new StoredPages(fetch, sources[i].metadata, place);
      const leaf = { element: elements[i], depth, rowCount, place, locations: sources[i].locations };
      return new LeafCursor(pages, new ValueDecoder(elements[i], type), leaf);
    });
  }

  /** Reads at least one row. Rows count from the start of the row group, and calls that overlap take turns. */
  read(start: number, end: number): Promise<Column> {
    if (this.#last?.start === start && this.#last.end === end) return this.#last.reading;
    const reading = this.#busy.then(async () => {
      collectOldArrays();
      const runs = await Promise.all(this.#leaves.map((leaf) => leaf.read(start, end)));
      return decoding(this.#place, () => this.#assemble(runs, end - start));
    });
    // A cursor that has failed is in no known place, so later calls fail with it.
    this.#busy = reading.then(() => undefined);
    this.#busy.catch(() => undefined);
    this.#last = { start, end, reading };
    return reading;
  }

  #assemble(runs: readonly LeafRun[][], rowCount: number): Column {
    const { type } = this.#column;
    const leaves = (): Leaf[] => leavesOf(type).map(({ depth }, i) => joinRuns(runs[i], depth));
    const column = isNested(type) ? assemble(type, leaves()) : concat(runs[0].map(withNulls));
    if (column.length !== rowCount) throw new Error('it does not begin with a row');
    return column;
  }
}

function withNulls({ definitions, values, count }: LeafRun): Column {
  if (!definitions || values.length === count) return values;
  const positions = definitions.slice();
  numberPresent(positions);
  return take(values, positions);
}

function joinRuns(runs: readonly LeafRun[], depth: Depth): Leaf {
  const definitions = runs.map((run) => run.definitions ?? new Int32Array(run.count).fill(depth.definition));
  const repetitions = runs.map((run) => run.repetitions ?? new Int32Array(run.count));
  return {
    definitions: concatArrays(Int32Array, definitions),
    repetitions: concatArrays(Int32Array, repetitions),
    values: concat(runs.map((run) => run.values)),
  };
}

interface LeafFacts extends Pick<LeafSource, 'locations'> {
  element: SchemaElement;
  depth: Depth;
  rowCount: number;
  place: ErrorPlace;
}

class LeafCursor {
  readonly #pages: StoredPages;
  readonly #decoder: ValueDecoder;
  readonly #leaf: LeafFacts;
  /** The data pages so far that begin with a row, to which the cursor can go back. */
  readonly #passed: Omit<PageLocation, 'size'>[] = [];
  #page: OpenPage | undefined;
  /** The parts of a long page that come after the open one, and how many entries they have. */
  #long: { parts: AsyncGenerator<PageEntries>; left: number } | undefined;
  /** Where the page after the open one begins. */
  #offset: number;
  /** The next row to begin. */
  #row = 0;

  constructor(pages: StoredPages, decoder: ValueDecoder, leaf: LeafFacts) {
    this.#pages = pages;
    this.#decoder = decoder;
    this.#leaf = leaf;
    this.#offset = pages.start;
  }

  async read(start: number, end: number): Promise<LeafRun[]> {
    const pages = this.#pages;
    if (start !== this.#row) {
      pages.ahead = 0;
      await this.#jumpNear(start);
      await this.#advance(start);
    }
    pages.ahead = Math.max(
      Math.ceil(((pages.end - pages.start) * (end - start)) / this.#leaf.rowCount),
      MIN_READ_AHEAD,
    );
    const runs: LeafRun[] = [];
    await this.#advance(end, runs);
    return runs;
  }

  /** Goes to the last known page that begins at or before a row, unless the cursor is nearer already. */
  async #jumpNear(row: number): Promise<void> {
    if (this.#offset === this.#pages.start) {
      const first = await this.#pages.header(this.#offset);
      if (first.dictionary) await this.#turnPage(0);
    }
    const known = (await this.#leaf.locations()) ?? this.#passed;
    const page = known.findLast(({ firstRow }) => firstRow <= row) ?? { offset: this.#pages.start, firstRow: 0 };
    if (this.#row <= row && page.firstRow <= this.#row) return;
    this.#page = undefined;
    this.#long = undefined;
    this.#offset = page.offset;
    this.#row = page.firstRow;
  }

  /** Moves on to the beginning of the row `end`. `into` gets the entries on the way. */
  async #advance(end: number, into?: LeafRun[]): Promise<void> {
    const { depth, place } = this.#leaf;
    for (;;) {
      const page = this.#page;
      if (page) this.#row += decoding(place, () => page.advance(end - this.#row, into));
      if (page && !page.isDone) return;
      this.#page = undefined;
      // Only the next page shows whether the last row of a list goes on.
      if (this.#row === end && (depth.repetition === 0 || (this.#offset === this.#pages.end && !this.#long))) return;
      if (this.#long) await this.#turnPart(this.#long);
      else await this.#turnPage(into || depth.repetition > 0 ? 0 : end - this.#row);
    }
  }

  /** Opens the next page. One with no more entries than are `unwanted` is passed without being fetched. */
  async #turnPage(unwanted: number): Promise<void> {
    const { depth, element, place } = this.#leaf;
    const header = await this.#pages.header(this.#offset);
    const count = (header.data ?? header.dataV2)?.valueCount;
    const here = { offset: header.start, firstRow: this.#row };
    const isNew = here.offset > (this.#passed.at(-1)?.offset ?? -1);
    this.#offset = header.end;
    if (count !== undefined && count >= 0 && count <= unwanted) {
      if (isNew && count > 0) this.#passed.push(here);
      this.#row += count;
      return;
    }
    const { codec } = this.#pages;
    if (count !== undefined && count > 0 && isLongPage(header, codec, element)) {
      const parts = partsOfLongPage(() => this.#pages.body(header), header, codec, depth, element);
      await this.#turnPart({ parts, left: count });
    } else {
      const page = await this.#pages.page(header, depth);
      decoding(place, () => {
        if (!(page.count >= 0)) throw new Error('a page has an impossible number of values');
        if (page.isDictionary) this.#decoder.setDictionary(page);
        else this.#page = new OpenPage(pageEntries(page, depth), depth, element, this.#decoder);
      });
    }
    if (isNew && this.#page?.beginsRow) this.#passed.push(here);
  }

  async #turnPart({ parts, left }: { parts: AsyncGenerator<PageEntries>; left: number }): Promise<void> {
    const { depth, element, place } = this.#leaf;
    const { value: part } = await parts.next().catch((error) => {
      // The store's failures are no damage to the file.
      if (error instanceof LakeError) throw error;
      return decoding(place, () => {
        throw error;
      });
    });
    this.#long = left > part.count ? { parts, left: left - part.count } : undefined;
    this.#page = new OpenPage(part, depth, element, this.#decoder);
  }
}
