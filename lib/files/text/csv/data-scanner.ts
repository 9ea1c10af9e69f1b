import { hasKind, type LakeError, quote } from '../../../core/errors.ts';
import { LF, spells } from '../ascii.ts';
import type { Input } from '../bytes/input.ts';
import { Grid } from '../grid.ts';
import { MAX_TITLE_ROWS } from '../limits.ts';
import type { ScanSettings } from '../scanner.ts';
import type { CsvLayout } from '../survey.ts';
import { CsvGridder, QUOTED } from './grid.ts';
import { CsvScanner } from './scanner.ts';

/** Gives only the rows of data, each with a cell for every column. */
export class DataScanner extends CsvScanner {
  readonly #layout: CsvLayout;
  readonly #minCells: number;
  readonly #unnamed: number[];
  /** The header's last name, which rules out nearly every row as a repeat of it. */
  readonly #lastTitle: Buffer | undefined;
  readonly #gridder: CsvGridder | undefined;

  /** In a grid, every cell that may be empty or one of the `nullTokens` is special. */
  constructor(input: Input, settings: ScanSettings, layout: CsvLayout, nullTokens: readonly Buffer[] = []) {
    super(input, settings, layout, layout.firstLine);
    this.#layout = layout;
    this.width = layout.names.length;
    this.#minCells = layout.names.findLastIndex((name) => name !== null) + 1;
    this.#unnamed = layout.names.flatMap((name, cell) => (name === null ? [cell] : []));
    const lastTitle = layout.header?.[this.#minCells - 1];
    this.#lastTitle = lastTitle === undefined ? undefined : Buffer.from(lastTitle);
    const isRegular = !layout.padded && layout.delimiter !== '\0' && this.#unnamed.length === 0 && this.width > 0;
    this.#gridder = isRegular ? new CsvGridder(this.marks, this.width, this.#lastTitle, nullTokens) : undefined;
  }

  /** Makes a cell of a grid the first cell of the current row. */
  select({ starts, ends, kinds }: Grid, cell: number): void {
    this.starts[0] = starts[cell];
    this.ends[0] = ends[cell];
    this.quoted[0] = kinds[cell] & QUOTED;
  }

  protected override fillGrid(grid: Grid, maxRows: number, stop: number): void {
    if (!this.#gridder || this.nextLine < this.#layout.firstLine || this.position >= this.bytes.length) return;
    grid.width = this.#layout.names.length;
    grid.line = this.nextLine;
    grid.linesPerRow = 1;
    this.position = this.#gridder.fill(grid, this.position, stop, Math.min(maxRows, Grid.capacity(grid.width)));
  }

  override next(): boolean {
    return this.toleratesBadRows ? this.#nextOrFault() : this.#nextRow();
  }

  /** Where the quotes of a row make no sense, its first line is the bad row, and the next line begins another. */
  #nextOrFault(): boolean {
    try {
      const found = this.#nextRow();
      this.fault = found ? this.encodingFault() : undefined;
      return found;
    } catch (error) {
      if (!hasKind(error, 'invalid')) throw error;
      this.fault = error;
      return !this.isMidRow || this.takeLine();
    }
  }

  #nextRow(): boolean {
    while (super.next()) {
      if (this.isBlank()) continue;
      if (this.count < this.#minCells && this.#mayBeShort()) this.fillTo(this.#minCells);
      if (this.count < this.#minCells || this.count > this.#layout.names.length) throw this.#raggedError();
      for (const cell of this.#unnamed) {
        if (cell < this.count && this.text(cell).trim()) throw this.error(`field ${cell + 1} has a value but no name`);
      }
      if (this.#repeatsHeader()) {
        throw this.error('the header is repeated; remove this row, or set csv.header to true to read it as data');
      }
      return true;
    }
    return false;
  }

  /** A short row without a line end may have been cut in the middle of a cell. */
  #mayBeShort(): boolean {
    const { shortRows } = this.#layout;
    if (!shortRows || this.bytes[this.position - 1] !== LF) return false;
    return this.count >= shortRows.cells && this.text(0) === shortRows.mark;
  }

  #repeatsHeader(): boolean {
    const last = this.#minCells - 1;
    if (!this.#lastTitle || !spells(this.bytes, this.starts[last], this.ends[last], this.#lastTitle)) return false;
    const titles = this.#layout.header?.slice(0, last) ?? [];
    return titles.every((title, cell) => this.text(cell).trim() === title.trim());
  }

  /** An escaped line end in a row's last cell shows only when the next line is too short. */
  #endOfLineAbove(): string {
    return this.bytes.toString('latin1', Math.max(this.starts[0] - 3, 0), this.starts[0]).trimEnd();
  }

  #raggedError(): LakeError {
    const tooWide =
      this.line < this.#layout.firstLine + MAX_TITLE_ROWS
        ? 'quote values that hold the delimiter, or set csv.skip to pass over a title'
        : 'quote values that hold the delimiter';
    const remedy = this.count < this.#minCells ? 'is the row cut short?' : tooWide;
    const expected = `${this.#minCells} field${this.#minCells === 1 ? '' : 's'}`;
    const cells = Array.from({ length: this.count }, (_, cell) => this.text(cell));
    const mayBeEscaped =
      this.#layout.escape === undefined && [this.#endOfLineAbove(), ...cells].some((text) => /\\"?$/.test(text));
    const mayBeQuoted =
      this.#layout.quote === undefined && cells.some((text, cell) => this.quoted[cell] || /^'/.test(text));
    const hints = [
      this.count === 1 && ` It holds only ${quote(cells[0])}; remove a footer, or set badRows.`,
      mayBeEscaped && ' If a backslash escapes what follows it, set csv.escape.',
      mayBeQuoted && ' If the file has another quote or none, set csv.quote.',
    ].filter(Boolean);
    const stop = hints.length > 0 && !remedy.endsWith('?') ? '.' : '';
    return this.error(`expected ${expected} but found ${this.count}; ${remedy}${stop}${hints.join('')}`);
  }
}
