import { strideOf } from '../../columns/column.ts';
import { type DataType, isExactNumber } from '../../core/types.ts';
import { POINT } from './ascii.ts';
import { type Grid, SPECIAL } from './grid.ts';
import { type ExactForm, exactFormOf, type PlainParser, parseDate, parseExact, plainParser } from './plain-parsers.ts';

/**
 * Does what a `PlainParser` does, for the cell `first` of a grid and those below it. It stops at one that it declines,
 * and returns how many it stored.
 */
export type ColumnParser = (grid: Grid, first: number, count: number, words: Int32Array, at: number) => number;

/** The commonest types have loops of their own, since the JIT inlines only a call that always reaches one function. */
export function columnParser(type: DataType, point = POINT): ColumnParser {
  if (type.kind === 'date') return parseDates;
  if (isExactNumber(type)) {
    const form = exactFormOf(type, point);
    return (grid, first, count, words, at) => parseExacts(grid, first, count, words, at, form);
  }
  const [parse, stride] = [plainParser(type, point), strideOf(type)];
  return (grid, first, count, words, at) => parseEach(grid, first, count, words, at, parse, stride);
}

function parseDates(grid: Grid, first: number, count: number, words: Int32Array, at: number): number {
  const { bytes, starts, ends, kinds, width } = grid;
  let row = 0;
  for (let cell = first; row < count; row++, cell += width) {
    if (kinds[cell] >= SPECIAL || !parseDate(bytes, starts[cell], ends[cell], words, at + row)) break;
  }
  return row;
}

function parseExacts(grid: Grid, first: number, count: number, words: Int32Array, at: number, form: ExactForm): number {
  const { bytes, starts, ends, kinds, width } = grid;
  const { stride } = form;
  let row = 0;
  for (let cell = first; row < count; row++, cell += width) {
    if (kinds[cell] >= SPECIAL || !parseExact(bytes, starts[cell], ends[cell], words, at + row * stride, form)) break;
  }
  return row;
}

function parseEach(
  grid: Grid,
  first: number,
  count: number,
  words: Int32Array,
  at: number,
  parse: PlainParser,
  stride: number,
): number {
  const { bytes, starts, ends, kinds, width } = grid;
  let row = 0;
  for (let cell = first; row < count; row++, cell += width) {
    if (kinds[cell] >= SPECIAL || !parse(bytes, starts[cell], ends[cell], words, at + row * stride)) break;
  }
  return row;
}
