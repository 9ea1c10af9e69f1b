/** A grid and its text stay in the processor's cache while each column goes through them. */
const GRID_CELLS = 8192;
export const GRID_BYTES = 131_072;

/** This bit of a cell's kind says that its bytes may not be its value, as with NULL or an escape. */
export const SPECIAL = 0x80;

/**
 * Where the cells of some consecutive rows are. Most rows of most files have one plain form, and a scanner lays those
 * out together, so that each column is converted by one tight loop. A grid refuses nothing: it ends before any row that
 * is unusual or bad, which is then read on its own.
 */
export class Grid {
  /** The scanner's window, and a view of it with slack, which holds zeros. */
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(new ArrayBuffer(0));
  /** The cells come row by row, `width` to a row. */
  readonly starts = new Int32Array(GRID_CELLS);
  readonly ends = new Int32Array(GRID_CELLS);
  /** The bits other than `SPECIAL` are the scanner's own. */
  readonly kinds = new Uint8Array(GRID_CELLS);
  width = 0;
  rows = 0;
  /** The bytes of text that the rows take. */
  size = 0;
  /** The line on which the first row begins, and how many lines later each further one does. */
  line = 0;
  linesPerRow = 0;

  /** How many rows of a width there is room for. */
  static capacity(width: number): number {
    return Math.floor(GRID_CELLS / width);
  }
}
