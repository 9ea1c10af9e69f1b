import { CR, findMarkOrControl, LF, SPACE, spells } from '../ascii.ts';
import { type Grid, SPECIAL } from '../grid.ts';
import { type Marks, NO_BYTE } from './quoting.ts';

/** This bit of a cell's kind says that it was in quotes. */
export const QUOTED = 1;

const UNUSUAL = -1;

/** Lays out the rows of CSV that take one line, have a cell for each column, and need no escape undone. */
export class CsvGridder {
  readonly #delimiter: number;
  readonly #quote: number;
  readonly #escape: number;
  readonly #width: number;
  readonly #lastTitle: Uint8Array | undefined;
  /** The kind of a cell by its first byte. That of an empty cell is whatever ends it. */
  readonly #kindOf = new Uint8Array(256);

  /** A row that ends in `lastTitle` is left alone, since it may repeat the header. */
  constructor(marks: Marks, width: number, lastTitle: Uint8Array | undefined, nullTokens: readonly Uint8Array[]) {
    this.#delimiter = marks.delimiter;
    this.#quote = marks.quote;
    this.#escape = marks.escape;
    this.#width = width;
    this.#lastTitle = lastTitle;
    const leads = [marks.delimiter, marks.quote, CR, LF, ...nullTokens.map((token) => token[0] ?? NO_BYTE)];
    for (const byte of leads) if (byte !== NO_BYTE) this.#kindOf[byte] = SPECIAL;
  }

  /** Takes up to `maxRows` rows that begin from `start` and before `stop`, and returns the position after them. */
  fill(grid: Grid, start: number, stop: number, maxRows: number): number {
    const width = this.#width;
    let at = start;
    let rows = 0;
    for (; rows < maxRows && at < stop; rows++) {
      const next = this.#row(grid, at, rows * width);
      if (next === UNUSUAL || this.#isSuspect(grid, rows * width)) break;
      at = next;
    }
    grid.rows = rows;
    return at;
  }

  /** Returns the position after the row's line end. The zeros behind the window stop each search. */
  #row({ bytes, view, starts, ends, kinds }: Grid, start: number, first: number): number {
    const delimiter = this.#delimiter;
    const quote = this.#quote;
    const kindOf = this.#kindOf;
    const last = first + this.#width - 1;
    let at = start;
    for (let cell = first; ; cell++) {
      const lead = view.getUint8(at);
      const isQuoted = lead === quote;
      if (isQuoted) at++;
      starts[cell] = at;
      kinds[cell] = isQuoted ? kindOf[view.getUint8(at)] | QUOTED : kindOf[lead];
      at = findMarkOrControl(view, at, isQuoted ? quote : delimiter);
      ends[cell] = at;
      if (isQuoted && view.getUint8(at++) !== quote) return UNUSUAL;
      const end = view.getUint8(at++);
      if (cell === last) {
        if (end === CR ? view.getUint8(at++) !== LF : end !== LF) return UNUSUAL;
        return this.#escape !== NO_BYTE && holds(bytes, start, at, this.#escape) ? UNUSUAL : at;
      }
      if (end !== delimiter) return UNUSUAL;
    }
  }

  /** Whether a row may be blank, or the header again. */
  #isSuspect({ bytes, starts, ends }: Grid, first: number): boolean {
    const last = first + this.#width - 1;
    if (this.#lastTitle && spells(bytes, starts[last], ends[last], this.#lastTitle)) return true;
    for (let cell = first; cell <= last; cell++)
      if (starts[cell] < ends[cell] && bytes[starts[cell]] > SPACE) return false;
    return true;
  }
}

function holds(bytes: Uint8Array, start: number, end: number, byte: number): boolean {
  for (let at = start; at < end; at++) if (bytes[at] === byte) return true;
  return false;
}
