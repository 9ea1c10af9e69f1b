import { BATCH_ROWS } from '../../columns/column.ts';
import { hasKind } from '../../core/errors.ts';
import { type Field, isNested } from '../../core/types.ts';
import { KiB } from '../../core/units.ts';
import { ROW_GROUP } from '../parquet/writer.ts';
import { followBytesOption } from './binary.ts';
import { type AnyBuilder, type BatchSize, builderOf, type ScalarBuilder, withRoom } from './builders.ts';
import type { Grid } from './grid.ts';
import { BATCH_BYTES } from './limits.ts';
import type { Scanner } from './scanner.ts';
import type { RowFault, TextBatch, TextReadOptions, TextSurvey } from './survey.ts';

/** This much of a batch shows how large its columns will be. */
const SAMPLE_BYTES = 128 * KiB;
/** A batch gets room for this many times the rows that it is expected to have. */
const SPARE_ROWS = 1.05;

/** Takes the error of one column of the current row, or with no column that of the whole row. It may throw it. */
export type OnFault = (error: unknown, column?: number) => void;

/** Adds what a scanner has found to the builders of some fields. */
export interface RowSink {
  pushRow(): void;
  /** The builders are then all of scalars. Its errors need no place, as the rows are read again singly for those. */
  pushGrid(grid: Grid): void;
}

/** Adds one column of a grid to a builder. `pushCell` adds a cell that is not plain. */
export function pushColumn(builder: ScalarBuilder, grid: Grid, column: number, pushCell: (cell: number) => void): void {
  const { rows, width } = grid;
  builder.reserve(rows);
  for (let row = 0; row < rows; row++) {
    row += builder.pushPlainCells(grid, row * width + column, rows - row);
    if (row < rows) pushCell(row * width + column);
  }
}

/** Streams a scanner's rows. `connect` makes what adds them to the fields' builders. */
export async function* readBatches(
  scanner: Scanner,
  fields: readonly Field[],
  { bytes, isSpeculative }: Pick<TextSurvey, 'bytes' | 'isSpeculative'>,
  { defersErrors }: TextReadOptions,
  connect: (builders: AnyBuilder[], onFault: OnFault) => RowSink,
): AsyncGenerator<TextBatch> {
  // A speculative scan is read to its end and stored, and batches that are about a row group each need no joining.
  const limit = isSpeculative ? ROW_GROUP : { rows: BATCH_ROWS, bytes: BATCH_BYTES };
  const meter: BatchSize = { bytes: 0 };
  const builders = fields.map(({ type }) => builderOf(type, meter));
  const doubts = builders.map((builder, i) => followBytesOption(builder, bytes, scanner, fields[i].name));
  const { toleratesBadRows } = scanner;
  let length = 0;
  let maxRows = limit.rows;
  let isSized = false;
  let lines = new Int32Array(1024);
  let faults: RowFault[] = [];
  let texts: Buffer[] = [];
  const onFault: OnFault = (error, column) => {
    const isDeferred = toleratesBadRows || (defersErrors && column !== undefined);
    if (!isDeferred || !hasKind(error, 'invalid')) throw error;
    faults.push({ row: length, column, error });
    for (const builder of column === undefined ? builders : [builders[column]]) {
      builder.truncate(length);
      builder.pad();
    }
  };
  const { pushRow, pushGrid } = connect(builders, onFault);
  // A nested value may take far more memory than its text, and a doubt about bytes needs its line.
  const takesGrids = fields.every(({ type }) => !isNested(type) && type.kind !== 'binary');
  const addRow = (): void => {
    if (scanner.fault) onFault(scanner.fault);
    else pushRow();
    if (length === lines.length) lines = withRoom(lines, length + 1);
    lines[length++] = scanner.line;
    if (toleratesBadRows) {
      texts.push(scanner.rowText);
      meter.bytes += scanner.rowText.length;
    }
  };
  const addGrid = (grid: Grid): void => {
    try {
      pushGrid(grid);
    } catch (error) {
      if (!hasKind(error, 'invalid')) throw error;
      for (const builder of builders) builder.truncate(length);
      scanner.undoGrid(grid);
      return;
    }
    lines = withRoom(lines, length + grid.rows);
    numberLines(lines, length, grid);
    length += grid.rows;
    if (!isSized && meter.bytes >= SAMPLE_BYTES) sizeBatch(grid);
  };
  // To grow by doubling, and then to copy, would make three times as much garbage as there are values.
  const sizeBatch = (grid: Grid): void => {
    isSized = true;
    const most = Math.min(limit.rows, (limit.bytes / meter.bytes) * length);
    const rest = length + (scanner.textLeft / grid.size) * grid.rows;
    const sharesEvenly = isSpeculative && rest > most && rest < Infinity;
    const rows = sharesEvenly ? rest / Math.ceil(rest / most) : Math.min(rest, most);
    const expected = Math.min(Math.ceil(rows * SPARE_ROWS), limit.rows);
    if (sharesEvenly) maxRows = expected;
    for (const builder of builders) builder.expect(expected);
  };
  const fill = (): boolean => {
    while (length < maxRows && meter.bytes < limit.bytes) {
      const grid = takesGrids ? scanner.nextGrid(maxRows - length) : undefined;
      if (grid) addGrid(grid);
      else if (scanner.next()) addRow();
      else return false;
    }
    return true;
  };
  const finish = (): TextBatch => {
    const columns = builders.map((builder) => builder.finish());
    const batch = { length, columns, lines: lines.slice(0, length), faults, texts };
    length = meter.bytes = 0;
    maxRows = limit.rows;
    isSized = false;
    faults = [];
    texts = [];
    return batch;
  };
  for await (const _ of scanner.windows()) {
    while (fill()) yield finish();
  }
  const doubt = doubts.map((find) => find()).find((error) => error !== undefined);
  if (doubt) throw doubt;
  if (length > 0) yield finish();
}

function numberLines(lines: Int32Array, at: number, { rows, line, linesPerRow }: Grid): void {
  for (let row = 0; row < rows; row++) lines[at + row] = line + row * linesPerRow;
}
