import { isUtf8 } from 'node:buffer';
import { asBuffer } from '../../columns/column.ts';
import { bytesWithSlack, viewWithSlack } from '../../columns/slack.ts';
import { sum } from '../../core/collections.ts';
import { invalidAt, LakeError } from '../../core/errors.ts';
import { MiB } from '../../core/units.ts';
import { CR, countLineEnds, LF } from './ascii.ts';
import type { Chunks } from './bytes/chunks.ts';
import { asUtf8, EncodingError, TextChanges, toUtf8 } from './bytes/encoding.ts';
import type { Input } from './bytes/input.ts';
import { GRID_BYTES, Grid } from './grid.ts';
import { MAX_ROW_BYTES, OversizeError } from './limits.ts';
import type { TextPart, TextSurvey } from './survey.ts';

/** Text to scan: a file, or rows that are in memory. */
export type TextInput = Pick<Input, 'name' | 'size' | 'part' | 'isCompressed' | 'chunks'>;

export type ScanSettings = Pick<TextSurvey, 'encoding' | 'toleratesBadRows' | 'isLines' | 'isSpeculative'>;

/** A grid of fewer rows does not pay. After each such one, twice as many rows are read singly, up to a limit. */
const MIN_GRID_ROWS = 8;
const MAX_SINGLE_ROWS = 4095;

/** Finds the rows of a file, through a window of UTF-8 that slides over it. */
export abstract class Scanner {
  /** The window: a copy, which the scanner may change, and which the next window may overwrite. */
  bytes: Buffer = Buffer.alloc(0);
  /** The line on which the current row begins. */
  line = 1;
  /** Whether a row that cannot be read is given with its `fault`, instead of being thrown. */
  readonly toleratesBadRows: boolean;
  /** These two are set only where bad rows are tolerated: why the current row cannot be read, and its text. */
  fault: LakeError | undefined;
  rowText: Buffer = Buffer.alloc(0);
  /** Where the text after the current row begins in the window, and on which line. */
  protected position = 0;
  protected nextLine: number;
  /** Whether the window reaches the end of the file, or of the part. */
  protected atEnd = false;
  readonly #input: TextInput;
  readonly #encoding: string;
  readonly #changes = new TextChanges();
  /** How much text lies before the window. */
  #passed = 0;
  #room = bytesWithSlack(0);
  #view = viewWithSlack(this.#room);
  #grid: Grid | undefined;
  /** Where the text of the last grid begins, and on which line. */
  #gridStart = { position: 0, line: 0 };
  /** How many more rows are read singly, and how many will be after the next grid that does not pay. */
  #singleRows = 0;
  #backOff = 0;

  constructor(input: TextInput, { encoding, toleratesBadRows = false }: ScanSettings) {
    this.toleratesBadRows = toleratesBadRows;
    this.#input = input;
    this.#encoding = encoding;
    this.nextLine = input.part?.line ?? 1;
  }

  /** What messages call the file. */
  get file(): string {
    return this.#input.name;
  }

  /** Whether the text so far is the stored bytes themselves, after `markBytes` of byte-order mark. */
  get isVerbatim(): boolean {
    return !this.#input.isCompressed && !this.#changes.transcoded;
  }

  get markBytes(): number {
    return this.#changes.markBytes;
  }

  /** Where the text after the current row begins in a verbatim file that is read from its start. */
  get offset(): number {
    return this.#changes.markBytes + this.#passed + this.position;
  }

  /** At most how much text follows the current row, in the file or the part. */
  get textLeft(): number {
    const { part, size } = this.#input;
    return this.isVerbatim ? (part ? part.end - part.start : size) - this.#passed - this.position : Infinity;
  }

  /** What another scanner needs to go on from `offset`. */
  resumePoint(): Omit<TextPart, 'end'> {
    return { start: this.offset, line: this.nextLine };
  }

  /** Moves to the next row, unless the window holds no more whole rows. */
  abstract next(): boolean;

  /**
   * Moves past up to `maxRows` rows that have the file's usual form, and begins none after `maxBytes`. Where it gives no
   * grid, `next` takes the next row. A grid holds until the next call of either.
   */
  nextGrid(maxRows: number, maxBytes = GRID_BYTES): Grid | undefined {
    if (this.toleratesBadRows || this.#singleRows-- > 0) return undefined;
    this.#grid ??= new Grid();
    const grid = this.#grid;
    grid.bytes = this.bytes;
    grid.view = this.#view;
    grid.rows = 0;
    this.#gridStart = { position: this.position, line: this.nextLine };
    this.fillGrid(grid, maxRows, this.position + Math.min(maxBytes, GRID_BYTES));
    const pays = grid.rows >= Math.min(MIN_GRID_ROWS, maxRows);
    this.#singleRows = pays ? 0 : this.#backOff;
    this.#backOff = pays ? 0 : Math.min(2 * this.#backOff + 1, MAX_SINGLE_ROWS);
    if (grid.rows === 0) return undefined;
    grid.size = this.position - this.#gridStart.position;
    this.nextLine += grid.rows * grid.linesPerRow;
    return grid;
  }

  /** Goes back to before the last grid, whose rows `next` will then give one by one. */
  undoGrid({ rows }: Grid): void {
    this.position = this.#gridStart.position;
    this.nextLine = this.#gridStart.line;
    this.#singleRows = rows;
  }

  /** Slides the window over the file, and gives how much text has been read. Call `next` until it fails each time. */
  async *windows(): AsyncGenerator<number> {
    let buffers: Buffer[] = [];
    let read = 0;
    let held = 0;
    let wanted = 1;
    const chunks = this.#input.chunks();
    const check = this.toleratesBadRows ? (unchecked: Chunks): Chunks => unchecked : asUtf8;
    try {
      for await (const chunk of this.#input.part
        ? check(chunks)
        : toUtf8(chunks, this.#encoding, this.#changes, check)) {
        buffers.push(chunk);
        read += chunk.length;
        held += chunk.length;
        if (held < wanted) continue;
        this.#slide(buffers);
        yield read;
        buffers = [this.bytes.subarray(this.position)];
        held = buffers[0].length;
        if (held > MAX_ROW_BYTES) {
          const problem = `the row is longer than ${MAX_ROW_BYTES / MiB} MiB; is a quote left open?`;
          const error = this.error(problem, this.nextLine);
          throw new OversizeError(error.message, error);
        }
        // An unfinished row is scanned again from its start, so the window doubles to keep the work linear.
        wanted = Math.min(2 * held, MAX_ROW_BYTES) + 1;
      }
    } catch (error) {
      if (!(error instanceof EncodingError)) throw error;
      throw this.error(error.message, this.nextLine + countLineEnds(Buffer.concat(buffers), 0, held));
    }
    this.atEnd = true;
    this.#slide(buffers);
    yield read;
  }

  error(message: string, line = this.line, column?: string): LakeError {
    return invalidAt({ file: this.#input.name, line, column }, message);
  }

  /** Says where a value's error arose. */
  locate(error: unknown, line: number, column: string | undefined): unknown {
    return error instanceof LakeError ? this.error(error.message, line, column) : error;
  }

  /** Lays out the rows that begin before `stop`, if the scanner can, and moves `position` past them. */
  protected fillGrid(_grid: Grid, _maxRows: number, _stop: number): void {}

  /** Where bad rows are tolerated, each row's encoding is checked on its own. */
  protected encodingFault(): LakeError | undefined {
    return isUtf8(this.rowText) ? undefined : this.error(new EncodingError('utf-8').message);
  }

  /** Moves to the end of the line on which the current row begins, and takes that for the row. The window may end first. */
  protected takeLine(): boolean {
    const { bytes, position } = this;
    let end = position;
    while (end < bytes.length && bytes[end] !== LF && bytes[end] !== CR) end++;
    if (end === bytes.length && !this.atEnd) return false;
    this.rowText = bytes.subarray(position, end);
    this.position = end;
    return true;
  }

  #slide(buffers: readonly Buffer[]): void {
    this.#passed += this.position;
    const size = sum(buffers, (buffer) => buffer.length);
    // The texts of bad rows outlive their window.
    if (size > this.#room.length || this.toleratesBadRows) {
      this.#room = bytesWithSlack(this.toleratesBadRows ? size : size + (size >> 3));
    }
    let at = 0;
    for (const buffer of buffers) {
      this.#room.set(buffer, at);
      at += buffer.length;
    }
    this.bytes = asBuffer(this.#room.subarray(0, size));
    this.#view = viewWithSlack(this.bytes);
    this.#view.setFloat64(size, 0);
    this.position = 0;
  }
}
