import { CR, countLineEnds, LF, SPACE } from '../ascii.ts';
import { withRoom } from '../builders.ts';
import type { Input } from '../bytes/input.ts';
import { MAX_COLUMNS, MAX_ROW_BYTES } from '../limits.ts';
import { Scanner, type ScanSettings } from '../scanner.ts';
import type { Dialect } from '../survey.ts';
import { type Marks, marksOf, NO_BYTE, spansWholeRows, unescapeCell } from './quoting.ts';

const UNFINISHED = -1;
const IF_NO_QUOTING = 'csv.quote to "" if quotes are ordinary characters';

/** Splits text into rows of cells as RFC 4180 does, with any line end and escape. A quote inside a bare cell is just text. */
export class CsvScanner extends Scanner {
  /** The current row's cells, as ranges of the window with their quoting undone. */
  count = 0;
  starts = new Int32Array(16);
  ends = new Int32Array(16);
  quoted = new Uint8Array(16);
  /** Whether some row so far has spanned lines. */
  hasInnerLines = false;
  /** How many cells a row should have, where that is known. */
  protected width: number | undefined;
  /** Whether the last error left the scanner at the start of its row. */
  protected isMidRow = false;
  readonly #dialect: Dialect;
  protected readonly marks: Marks;
  /** No byte above this one is a quote, an escape or a line end. */
  readonly #highestMark: number;
  readonly #padded: boolean;
  readonly #firstLine: number;
  /** Of the row being scanned: whether a cell holds a doubled quote or an escape, and how many line ends the cells hold. */
  #escaped = false;
  #innerLines = 0;

  /** The lines before `firstLine` are passed over, whatever quotes they hold. */
  constructor(input: Input, settings: ScanSettings, dialect: Dialect, firstLine: number) {
    super(input, settings);
    this.#dialect = dialect;
    this.marks = marksOf(dialect);
    this.#highestMark = Math.max(this.marks.quote, this.marks.escape, CR);
    this.#padded = dialect.padded;
    this.#firstLine = firstLine;
  }

  next(): boolean {
    while (this.nextLine < this.#firstLine) if (!this.#skipLine(true)) return false;
    const { bytes } = this;
    const { length } = bytes;
    const { delimiter, quote, bareEscape } = this.marks;
    let at = this.#skipEmptyLines();
    if (at >= length) return false;
    this.line = this.nextLine;
    this.isMidRow = true;
    this.#escaped = false;
    this.#innerLines = 0;
    let cell = 0;
    do {
      if (cell === this.starts.length || cell === MAX_COLUMNS) this.#grow(cell);
      if (this.#padded && cell > 0) while (at < length && bytes[at] === SPACE) at++;
      if (at < length && bytes[at] === quote) {
        at = this.#quotedCell(cell, at + 1);
        if (at === UNFINISHED) return false;
      } else if (bareEscape !== NO_BYTE) at = this.#escapedCell(cell, at);
      else {
        this.starts[cell] = at;
        for (; at < length; at++) {
          const byte = bytes[at];
          if (byte === delimiter || (byte <= 0x0d && (byte === LF || byte === CR))) break;
        }
        this.ends[cell] = at;
        this.quoted[cell] = 0;
      }
      cell++;
    } while (at++ < length && bytes[at - 1] === delimiter);
    // A row at the edge of the window may go on, if only with the LF of a CRLF.
    if (at >= length && !this.atEnd && (at > length || bytes[at - 1] !== LF)) return false;
    if (this.#innerLines > 0) this.#checkStrayQuotes(cell);
    if (this.toleratesBadRows) this.#keepText(at - 1);
    this.isMidRow = false;
    this.position = at < length && bytes[at - 1] === CR && bytes[at] === LF ? at + 1 : at;
    this.nextLine += this.#innerLines + 1;
    this.hasInnerLines ||= this.#innerLines > 0;
    this.count = cell;
    if (this.#escaped) this.#undoEscapes();
    return true;
  }

  /** As `next`, but faster, and leaves the cells unspecified. */
  skim(): boolean {
    return this.#skipLine(false) || this.next();
  }

  /** Whether the row holds only delimiters, spaces and control characters, such as the mark that ends a DOS file. */
  isBlank(): boolean {
    const { bytes, starts, ends } = this;
    for (let cell = 0; cell < this.count; cell++) {
      if (this.quoted[cell]) return false;
      for (let at = starts[cell]; at < ends[cell]; at++) if (bytes[at] > SPACE || bytes[at] === 0) return false;
    }
    return true;
  }

  text(cell: number): string {
    return this.bytes.toString('utf8', this.starts[cell], this.ends[cell]);
  }

  /** The line on which a cell of the current row begins. An escaped line end such as `\n` begins no line. */
  lineOf(cell: number): number {
    let ends = 0;
    for (let i = 0; i < cell; i++) ends += countLineEnds(this.bytes, this.starts[i], this.ends[i]);
    return this.line + Math.min(ends, this.#innerLines);
  }

  /** Gives the current row empty cells up to a count. */
  protected fillTo(count: number): void {
    for (const end = this.ends[this.count - 1]; this.count < count; this.count++) {
      if (this.count === this.starts.length) this.#grow(this.count);
      this.starts[this.count] = end;
      this.ends[this.count] = end;
      this.quoted[this.count] = 0;
    }
  }

  /** Moves past any empty lines, and returns the new position. */
  #skipEmptyLines(): number {
    const { bytes } = this;
    const last = bytes.length - 1;
    let at = this.position;
    for (; at < last && (bytes[at] === LF || bytes[at] === CR); at++) {
      if (bytes[at] === LF || bytes[at + 1] !== LF) this.nextLine++;
    }
    this.position = at;
    return at;
  }

  /** Moves past the next line end, unless the window lacks it or a quote or an escape comes first and matters. */
  #skipLine(ignoreQuotes: boolean): boolean {
    const { bytes } = this;
    const { length } = bytes;
    const { quote, escape: escapeMark } = this.marks;
    const highest = this.#highestMark;
    for (let at = this.position; at < length; at++) {
      const byte = bytes[at];
      if (byte > highest) continue;
      if ((byte === quote || byte === escapeMark) && !ignoreQuotes) break;
      if (byte === LF || (byte === CR && at + 1 < length && bytes[at + 1] !== LF)) {
        this.position = at + 1;
        this.nextLine++;
        return true;
      }
    }
    return false;
  }

  /** Returns the position of the delimiter or line end after the cell. */
  #quotedCell(cell: number, start: number): number {
    const { bytes } = this;
    const { length } = bytes;
    const { delimiter, quote, escape: escapeMark } = this.marks;
    const highest = this.#highestMark;
    const line = this.line + this.#innerLines;
    let at = start;
    for (; at < length; at++) {
      const byte = bytes[at];
      if (byte > highest) continue;
      if (byte === LF || (byte === CR && bytes[at + 1] !== LF)) this.#innerLines++;
      if (byte === escapeMark) at = this.#passEscape(at);
      if (byte !== quote) continue;
      if (at + 1 === length || bytes[at + 1] !== quote) break;
      this.#escaped = true;
      at++;
    }
    if (at >= length && (this.atEnd || (this.toleratesBadRows && length - this.position > MAX_ROW_BYTES))) {
      throw this.error(`a quote is never closed; is the file cut short? If not, ${this.#quotingRemedy()}`, line);
    }
    if (at >= length) return UNFINISHED;
    this.starts[cell] = start;
    this.ends[cell] = at;
    this.quoted[cell] = 1;
    for (at++; at < length && bytes[at] !== delimiter && bytes[at] !== LF && bytes[at] !== CR; at++) {
      if (bytes[at] === SPACE) continue;
      throw this.error(
        `text follows a closing quote; write a quote inside quotes as "", or ${this.#quotingRemedy()}`,
        line,
      );
    }
    return at;
  }

  #quotingRemedy(): string {
    const ifEscaped = this.marks.escape === NO_BYTE ? 'csv.escape if a backslash escapes quotes, or ' : '';
    return `set ${ifEscaped}${IF_NO_QUOTING}`;
  }

  /** As `#quotedCell`, for a bare cell of a dialect that has an escape. */
  #escapedCell(cell: number, start: number): number {
    const { bytes } = this;
    const { delimiter, escape: escapeMark } = this.marks;
    let at = start;
    for (; at < bytes.length && bytes[at] !== delimiter && bytes[at] !== LF && bytes[at] !== CR; at++) {
      if (bytes[at] === escapeMark) at = this.#passEscape(at);
    }
    this.starts[cell] = start;
    this.ends[cell] = Math.min(at, bytes.length);
    this.quoted[cell] = 0;
    return this.ends[cell];
  }

  /** Returns the position of the byte that an escape takes with it. */
  #passEscape(at: number): number {
    this.#escaped = true;
    this.#innerLines += countLineEnds(this.bytes, at + 1, at + 2);
    return at + 1;
  }

  /** Two stray quotes would join the rows between them into one. A user who names the quote vouches for it. */
  #checkStrayQuotes(count: number): void {
    const { delimiter, quote } = this.#dialect;
    for (let cell = 0; cell < count && quote === undefined; cell++) {
      if (
        !this.quoted[cell] ||
        !spansWholeRows(this.text(cell), delimiter, cell, count - cell - 1, this.width ?? count)
      )
        continue;
      throw this.error(
        'a quoted field spans lines that are each as wide as a row, so its quotes look stray; ' +
          `set ${IF_NO_QUOTING}, or to the quote itself if this is one field`,
      );
    }
  }

  /** The text is copied where `#undoEscapes` is about to change it. */
  #keepText(end: number): void {
    const text = this.bytes.subarray(this.position, end);
    this.rowText = this.#escaped ? Buffer.from(text) : text;
  }

  /** A bare cell that had an escape counts as quoted, so that `\\N` is text. */
  #undoEscapes(): void {
    const { bytes, starts, ends, quoted } = this;
    const marks = this.marks;
    for (let cell = 0; cell < this.count; cell++) {
      if (!quoted[cell] && marks.bareEscape === NO_BYTE) continue;
      const end = unescapeCell(bytes, starts[cell], ends[cell], quoted[cell] === 1, marks);
      if (end < ends[cell]) quoted[cell] = 1;
      ends[cell] = end;
    }
  }

  #grow(cell: number): void {
    if (cell === MAX_COLUMNS) throw this.error(`the row has more than ${MAX_COLUMNS} fields`);
    this.starts = withRoom(this.starts, cell + 1);
    this.ends = withRoom(this.ends, cell + 1);
    this.quoted = withRoom(this.quoted, cell + 1);
  }
}
