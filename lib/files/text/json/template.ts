import { viewWithSlack } from '../../../columns/slack.ts';
import {
  BACKSLASH,
  countLineEnds,
  findInString,
  isDigit,
  LOWER_CASE,
  MINUS,
  PLUS,
  POINT,
  QUOTE,
  ZERO,
} from '../ascii.ts';
import { Grid, SPECIAL } from '../grid.ts';
import { JsonToken, type Tape } from './tape.ts';

const UNUSUAL = -1;
const [NULL, TRUE, FALS] = ['null', 'true', 'fals'].map((word) => Buffer.from(word).readInt32LE());
const [LETTER_E, LETTER_U] = Buffer.from('eu');
const [ESCAPES, HEX_DIGITS] = ['"\\/bfnrt', '0123456789abcdefABCDEF'].map((letters) => new Set(Buffer.from(letters)));

/**
 * The text around the values of a row of JSON that holds no array or object. A later row that has the same text there
 * has the same keys and is valid if its values are, so that nothing but those values needs to be parsed.
 */
export class Template {
  /** The row's keys, in order. */
  readonly names: string[] = [];
  /** The line ends between the previous row and the start of this one, and between that row's end and this one's. */
  readonly leadingLines: number;
  readonly linesPerRow: number;
  /** The text before each value and after the last, joined. Gap i is `bounds[i]` up to `bounds[i + 1]`. */
  readonly #gaps: DataView;
  readonly #bounds: Int32Array;

  /** Whether the row on a tape can be a template. */
  static suits({ kinds, nexts }: Tape): boolean {
    for (let token = 1; token < nexts[0]; token++) if (kinds[token] >= JsonToken.array) return false;
    return nexts[0] > 1 && Grid.capacity(nexts[0] >> 1) > 0;
  }

  /** `previousEnd` is the position after the row before the one on the tape. */
  constructor(tape: Tape, previousEnd: number) {
    const { bytes, kinds, starts, ends, nexts } = tape;
    const gaps: Buffer[] = [];
    let at = previousEnd;
    for (let value = 2; value < nexts[0]; value += 2) {
      const quotes = kinds[value] === JsonToken.string || kinds[value] === JsonToken.escaped ? 1 : 0;
      this.names.push(tape.text(value - 1));
      gaps.push(bytes.subarray(at, starts[value] - quotes));
      at = ends[value] + quotes;
    }
    gaps.push(bytes.subarray(at, ends[0]));
    this.#gaps = viewWithSlack(Buffer.concat(gaps));
    this.#bounds = new Int32Array(gaps.length + 1);
    for (const [i, gap] of gaps.entries()) this.#bounds[i + 1] = this.#bounds[i] + gap.length;
    this.leadingLines = countLineEnds(bytes, previousEnd, starts[0]);
    this.linesPerRow = countLineEnds(bytes, previousEnd, ends[0]);
  }

  /** Takes up to `maxRows` rows that follow `start` and begin before `stop`, and returns the position after them. */
  fill(grid: Grid, start: number, stop: number, maxRows: number): number {
    const width = this.names.length;
    let at = start;
    let rows = 0;
    for (; rows < maxRows && at < stop; rows++) {
      const next = this.#row(grid, at, rows * width, width);
      if (next === UNUSUAL) break;
      at = next;
    }
    grid.rows = rows;
    return at;
  }

  /** The zeros behind the window end any value, and match no gap. */
  #row({ bytes: { length }, view, starts, ends, kinds }: Grid, start: number, first: number, width: number): number {
    const gaps = this.#gaps;
    const bounds = this.#bounds;
    let at = start;
    for (let i = 0; ; i++) {
      const size = bounds[i + 1] - bounds[i];
      if (at + size > length || !isSame(view, at, gaps, bounds[i], size)) return UNUSUAL;
      at += size;
      if (i === width) return at;
      const cell = first + i;
      const lead = view.getUint8(at);
      const quotes = lead === QUOTE ? 1 : 0;
      let kind: number = JsonToken.number;
      starts[cell] = at + quotes;
      if (lead === QUOTE) {
        kind = JsonToken.string;
        at = findInString(view, at + 1);
        if (view.getUint8(at) !== QUOTE) {
          kind = JsonToken.escaped | SPECIAL;
          at = passEscapes(view, at);
        }
      } else if (lead === MINUS || isDigit(lead)) at = passNumber(view, at);
      else {
        kind = lead === (NULL & 0xff) ? JsonToken.null | SPECIAL : JsonToken.boolean;
        at = passWord(view, at);
      }
      if (at === UNUSUAL) return UNUSUAL;
      kinds[cell] = kind;
      ends[cell] = at;
      at += quotes;
    }
  }
}

/** Text has no zero bytes, so eight of its bytes that are equal as doubles are equal. */
function isSame(a: DataView, inA: number, b: DataView, inB: number, size: number): boolean {
  const last = size - 8;
  if (last < 0) {
    for (let i = 0; i < size; i++) if (a.getUint8(inA + i) !== b.getUint8(inB + i)) return false;
    return true;
  }
  for (let i = 0; i < last; i += 8) if (a.getFloat64(inA + i, true) !== b.getFloat64(inB + i, true)) return false;
  return a.getFloat64(inA + last, true) === b.getFloat64(inB + last, true);
}

/** Goes on from what `findInString` found, and returns the position of the string's closing quote. */
function passEscapes(view: DataView, start: number): number {
  let at = start;
  for (; view.getUint8(at) === BACKSLASH; at = findInString(view, at)) {
    const letter = view.getUint8(at + 1);
    at += 2;
    if (letter === LETTER_U) {
      for (const end = at + 4; at < end; at++) if (!HEX_DIGITS.has(view.getUint8(at))) return UNUSUAL;
    } else if (!ESCAPES.has(letter)) return UNUSUAL;
  }
  return view.getUint8(at) === QUOTE ? at : UNUSUAL;
}

function passNumber(view: DataView, start: number): number {
  let at = view.getUint8(start) === MINUS ? start + 1 : start;
  at = view.getUint8(at) === ZERO ? at + 1 : passDigits(view, at);
  if (at !== UNUSUAL && view.getUint8(at) === POINT) at = passDigits(view, at + 1);
  if (at === UNUSUAL || (view.getUint8(at) | LOWER_CASE) !== LETTER_E) return at;
  const sign = view.getUint8(at + 1);
  return passDigits(view, sign === PLUS || sign === MINUS ? at + 2 : at + 1);
}

function passDigits(view: DataView, start: number): number {
  let at = start;
  while (isDigit(view.getUint8(at))) at++;
  return at > start ? at : UNUSUAL;
}

function passWord(view: DataView, at: number): number {
  const word = view.getInt32(at, true);
  if (word === NULL || word === TRUE) return at + 4;
  return word === FALS && view.getUint8(at + 4) === LETTER_E ? at + 5 : UNUSUAL;
}
