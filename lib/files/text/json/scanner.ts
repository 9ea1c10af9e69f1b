import { hasKind, type LakeError } from '../../../core/errors.ts';
import { CLOSE_ARRAY, COMMA, CR, countLineEnds, LF, OPEN_ARRAY, OPEN_OBJECT, SPACE, spells, TAB } from '../ascii.ts';
import { Grid, SPECIAL } from '../grid.ts';
import { Scanner, type ScanSettings, type TextInput } from '../scanner.ts';
import type { TextPart } from '../survey.ts';
import { expectation, Tape, UNFINISHED } from './tape.ts';
import { Template } from './template.ts';

const NULL = Buffer.from('null');

/** What may come next between rows, as a message says it. */
const EXPECTED = {
  outside: 'a row as an object',
  afterOpen: 'a row as an object, or ]',
  afterRow: 'a comma or ]',
  afterComma: 'a row as an object',
};

const ARRAY_OF_ROWS = /^\[[ \t]*(?:[{\]\r\n]|$)/;
const LOOKAHEAD = 64;

/** Finds objects that follow one another, on lines or not, or that are the elements of an array. */
export class JsonScanner extends Scanner {
  /** The current row. */
  readonly tape = new Tape();
  /** Whether each line is a row. Where bad rows are tolerated, the first row shows that. */
  isLines: boolean | undefined;
  /** Whether `null` may stand between rows, as it does for a tombstone of Kafka. */
  skipsNulls = false;
  #place: keyof typeof EXPECTED;
  /** Whether the text must end outside an array. The part after a speculative one presumes that it does. */
  readonly #endsOutside: boolean;
  #template: Template | undefined;
  /** The place between the rows that follow the template. */
  #templatePlace: keyof typeof EXPECTED = 'outside';
  /** Where the search for the row on the tape began, if that was in the same place as the one after the row. */
  #previousEnd: number | undefined;

  constructor(input: TextInput, settings: ScanSettings) {
    super(input, settings);
    this.isLines = settings.isLines;
    this.#place = input.part?.inArray ? 'afterRow' : 'outside';
    this.#endsOutside = !input.part || input.part.end === input.size || settings.isSpeculative === true;
  }

  override resumePoint(): Omit<TextPart, 'end'> {
    return { ...super.resumePoint(), inArray: this.#place === 'afterRow' };
  }

  get isInArray(): boolean {
    return this.#place !== 'outside';
  }

  /** The keys of each row of the last grid. */
  get gridKeys(): readonly string[] {
    return this.#template?.names ?? [];
  }

  next(): boolean {
    const { position } = this;
    const place = this.#place;
    const isFound = this.#findRow();
    this.#previousEnd = isFound && this.#place === place ? position : undefined;
    return isFound;
  }

  /** Puts a cell of a grid on the tape, and returns its token. */
  select({ starts, ends, kinds }: Grid, cell: number): number {
    const { tape } = this;
    tape.kinds[1] = kinds[cell] & ~SPECIAL;
    tape.starts[1] = starts[cell];
    tape.ends[1] = ends[cell];
    return 1;
  }

  /** A template is made of a row that was read singly, so the caller has met its keys and found them good. */
  protected override fillGrid(grid: Grid, maxRows: number, stop: number): void {
    const previousEnd = this.#previousEnd;
    this.#previousEnd = undefined;
    this.#followTemplate(grid, maxRows, stop);
    if (grid.rows > 0 || previousEnd === undefined || !Template.suits(this.tape)) return;
    this.#template = new Template(this.tape, previousEnd);
    this.#templatePlace = this.#place;
    this.#followTemplate(grid, maxRows, stop);
  }

  #followTemplate(grid: Grid, maxRows: number, stop: number): void {
    const { tape, position } = this;
    const template = this.#template;
    if (!template || this.#place !== this.#templatePlace) return;
    grid.width = template.names.length;
    grid.line = this.nextLine + template.leadingLines;
    grid.linesPerRow = template.linesPerRow;
    this.position = template.fill(grid, position, stop, Math.min(maxRows, Grid.capacity(grid.width)));
    if (grid.rows === 0) return;
    // `lineAt` and the selected cells go by these.
    this.line = this.nextLine;
    tape.bytes = this.bytes;
    tape.starts[0] = position;
    tape.multiline = template.linesPerRow > 0;
  }

  #findRow(): boolean {
    const { bytes } = this;
    for (; this.position < bytes.length; this.position++) {
      const byte = bytes[this.position];
      if (byte > SPACE && this.toleratesBadRows && this.isLines !== false) {
        if (this.isLines || !this.#opensRows()) return this.#rowOnLine();
        this.isLines = false;
      }
      if (byte === OPEN_OBJECT && this.#place !== 'afterRow') return this.#row();
      if (byte === CR && this.position + 1 === bytes.length && !this.atEnd) return false;
      if (byte === LF || (byte === CR && bytes[this.position + 1] !== LF)) this.nextLine++;
      else if (byte !== SPACE && byte !== TAB && byte !== CR) {
        if (this.isLines && this.toleratesBadRows) return this.#rowOnLine();
        if (!this.skipsNulls || byte !== NULL[0] || this.#place === 'afterRow') this.#punctuation(byte);
        else if (!this.#skipNull()) return false;
      }
    }
    if (this.atEnd && this.#endsOutside && this.#place !== 'outside')
      throw this.error('the file ends inside its array', this.nextLine);
    return false;
  }

  /** The line of a position in the current row or grid. */
  lineAt(position: number): number {
    return this.line + (this.tape.multiline ? countLineEnds(this.bytes, this.tape.starts[0], position) : 0);
  }

  /** Whether an array of rows begins here, and not a bad line such as `[INFO] started`. */
  #opensRows(): boolean {
    return ARRAY_OF_ROWS.test(this.bytes.toString('latin1', this.position, this.position + LOOKAHEAD));
  }

  #punctuation(byte: number): void {
    const place = this.#place;
    if (byte === OPEN_ARRAY && place === 'outside') this.#place = 'afterOpen';
    else if (byte === COMMA && place === 'afterRow') this.#place = 'afterComma';
    else if (byte === CLOSE_ARRAY && (place === 'afterOpen' || place === 'afterRow')) this.#place = 'outside';
    else throw this.error(expectation(EXPECTED[place], this.bytes.subarray(this.position)), this.nextLine);
  }

  /** Moves to the last letter of `null`, unless the window ends before that. */
  #skipNull(): boolean {
    const end = this.position + NULL.length;
    if (end > this.bytes.length && !this.atEnd) return false;
    if (!spells(this.bytes, this.position, end, NULL)) this.#punctuation(NULL[0]);
    if (this.#place !== 'outside') this.#place = 'afterRow';
    this.position = end - 1;
    return true;
  }

  #row(): boolean {
    const { bytes, tape } = this;
    this.line = this.nextLine;
    let end: number;
    try {
      end = tape.parse(bytes, this.position, bytes.length);
    } catch (error) {
      throw this.locate(error, this.lineAt(tape.errorAt), undefined);
    }
    if (end === UNFINISHED && this.atEnd) throw this.error('the file ends inside the row that begins here');
    if (end === UNFINISHED) return false;
    if (tape.multiline) this.nextLine = this.lineAt(end);
    if (this.#place !== 'outside') this.#place = 'afterRow';
    this.#finishRow(end);
    return true;
  }

  #finishRow(end: number): void {
    if (this.toleratesBadRows) {
      this.rowText = this.bytes.subarray(this.position, end);
      this.fault = this.encodingFault();
    }
    this.position = end;
  }

  /** Takes a row of JSON Lines, or else its whole line as a bad row, so that the damage never reaches the next line. */
  #rowOnLine(): boolean {
    const { bytes, position, tape } = this;
    this.line = this.nextLine;
    const outcome = this.#parseLine();
    if (outcome === UNFINISHED) return false;
    if (typeof outcome === 'number') {
      this.isLines ??= !tape.multiline;
      if (!this.isLines) return this.#row();
      this.#finishRow(outcome);
      return true;
    }
    if (!this.takeLine()) return false;
    const text = this.rowText.toString();
    this.isLines ??= text.trim() !== '{';
    // Where rows span lines or share one, nothing shows where the next row begins.
    if (!this.isLines || text.includes('}{')) {
      this.position = position;
      if (bytes[position] === OPEN_OBJECT) this.#row();
      throw outcome;
    }
    this.fault = outcome;
    return true;
  }

  /** Returns the position after a row that nothing but another row follows on its line, or why there is no such row. */
  #parseLine(): number | LakeError {
    const { bytes, position, tape } = this;
    const unexpected = (what: string, at: number): LakeError => this.error(expectation(what, bytes.subarray(at)));
    const cutShort = (): LakeError => this.error('the line ends inside its row');
    if (bytes[position] !== OPEN_OBJECT) return unexpected(EXPECTED.outside, position);
    try {
      const end = tape.parse(bytes, position, bytes.length);
      if (tape.multiline && this.isLines) return cutShort();
      if (end === UNFINISHED) return this.atEnd ? cutShort() : UNFINISHED;
      let next = end;
      while (bytes[next] === SPACE || bytes[next] === TAB) next++;
      if (next === bytes.length) return this.atEnd ? end : UNFINISHED;
      return bytes[next] === LF || bytes[next] === CR || bytes[next] === OPEN_OBJECT
        ? end
        : unexpected('the end of the line', next);
    } catch (error) {
      if (!hasKind(error, 'invalid')) throw error;
      return tape.multiline ? cutShort() : this.error(error.message);
    }
  }
}
