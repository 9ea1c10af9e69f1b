import { positionIn } from '../../../core/collections.ts';
import { decoding, hasKind, invalid, invalidAt, type LakeError, quote } from '../../../core/errors.ts';
import { MiB } from '../../../core/units.ts';
import type { Input } from '../bytes/input.ts';
import { HEAD_BYTES, OversizeError } from '../limits.ts';
import type { CsvLayout, CsvOptions, Dialect } from '../survey.ts';
import { countKnown, findValue, findYearAmongYears, isFilled, type SampleRow, spellsNames } from './header.ts';
import { CsvScanner } from './scanner.ts';
import { findHeader } from './titles.ts';

const DELIMITERS = [',', '\t', ';', '|'];
const SAMPLE_ROWS = 100;
/** A sample does not wait longer than this for a row after its first. */
const SAMPLE_BYTES = 4 * MiB;
const SEPARATOR_LINE = /^sep=([^"\r\n])[,;\t]*$/i;

/** The head of a file, as one dialect splits it. */
interface Sample extends Dialect {
  /** From the header on, or from the first row of data if there is none. */
  rows: SampleRow[];
  /** A row above `rows` that need not be a title. */
  doubtful?: SampleRow;
  /** What cut the sample short. */
  error?: LakeError;
}

/** Finds the delimiter, the header and the names of the columns. `known` are the target's names. */
export async function findLayout(
  input: Input,
  encoding: string,
  options: CsvOptions,
  known: readonly string[],
): Promise<CsvLayout> {
  const expected = options.columns ?? known;
  const byPosition = options.header === false || (options.header === undefined && options.columns !== undefined);
  const topLine = checkSkip(options.skip ?? 0) + 1;
  const seeksHeader = !byPosition && options.header === undefined && options.skip === undefined;
  const quoting = { quote: options.quote, escape: options.escape };
  const split = (delimiter: string, padded: boolean): Promise<Sample> =>
    takeSample(input, encoding, { delimiter, padded, ...quoting }, topLine);
  const declared = declaredDelimiter(await split('\0', false));
  const given = options.delimiter === undefined ? declared : checkDelimiter(options.delimiter, quoting);
  const samples: Sample[] = [];
  for (const delimiter of given === undefined ? DELIMITERS : [given]) {
    const [padded, exact] = [await split(delimiter, true), await split(delimiter, false)].map((sample) => {
      const rows = sample.rows.slice(declared === undefined ? 0 : 1);
      return { ...sample, ...(seeksHeader ? fromHeader(rows, expected) : { rows }) };
    });
    samples.push(!options.keepsSpaces && isPadded(exact) ? padded : exact);
  }
  const { delimiter, padded, rows, doubtful, error } = bestSample(input.name, samples, expected, byPosition);
  if (rows.length === 0 && error) throw error;
  if (rows.length === 0) return { delimiter, padded, firstLine: Number.MAX_SAFE_INTEGER, names: options.columns ?? [] };
  const [first] = rows;
  if (doubtful) throw doubtfulTitle(input.name, doubtful, first);
  const hasHeader = options.header ?? (!options.columns || spellsNames(first, options.columns));
  if (!hasHeader && options.header === undefined && 2 * countKnown(first, expected) >= expected.length) {
    const problem = 'the row looks like a header, but does not spell csv.columns; set csv.header to true or false';
    throw invalidAt({ file: input.name, line: first.line }, problem);
  }
  const data = rows.slice(hasHeader ? 1 : 0);
  const names = decoding({ file: input.name, line: first.line }, () => {
    const titles = options.columns ?? (hasHeader ? headerNames(rows, options, known) : positionalNames(first, known));
    return nameCells(titles, data);
  });
  const header = hasHeader && !options.header && first.cells.length > 1 ? first.cells : undefined;
  const firstLine = hasHeader ? first.nextLine : first.line;
  return { delimiter, padded, ...quoting, firstLine, names, header, shortRows: options.shortRows };
}

function fromHeader(rows: SampleRow[], known: readonly string[]): Pick<Sample, 'rows' | 'doubtful'> {
  const first = rows.findIndex(({ cells }) => cells.some(isFilled));
  if (first < 0) return { rows: [] };
  const { index, doubtful } = findHeader(rows.slice(first), known);
  return { rows: rows.slice(first + index), doubtful };
}

function doubtfulTitle(name: string, row: SampleRow, header: SampleRow): LakeError {
  const skip = `set csv.skip to ${header.line - 1} if the header is on line ${header.line}`;
  const remedy = `${skip}, or csv.header to true if it is the first row`;
  return invalidAt({ file: name, line: row.line }, `the row could be a title or a part of the table; ${remedy}`);
}

async function takeSample(input: Input, encoding: string, dialect: Dialect, firstLine: number): Promise<Sample> {
  const scanner = new CsvScanner(input, { encoding }, dialect, firstLine);
  const rows: SampleRow[] = [];
  let size = 0;
  try {
    for await (const read of scanner.windows()) {
      while (scanner.next()) {
        if (scanner.isBlank()) continue;
        const cells = Array.from({ length: scanner.count }, (_, cell) => scanner.text(cell));
        const quoted = scanner.quoted.slice(0, scanner.count);
        rows.push({ cells, quoted, line: scanner.line, nextLine: scanner.lineOf(scanner.count) + 1 });
        size += scanner.ends[scanner.count - 1] - scanner.starts[0];
        if (rows.length === SAMPLE_ROWS || (size > HEAD_BYTES / 2 && rows.length > 1)) return { ...dialect, rows };
      }
      if (read > SAMPLE_BYTES && rows.length > 0) break;
    }
  } catch (error) {
    if (!hasKind(error, 'invalid') || error instanceof OversizeError) throw error;
    return { ...dialect, rows, error };
  }
  return { ...dialect, rows };
}

function checkSkip(lines: number): number {
  if (Number.isSafeInteger(lines) && lines >= 0) return lines;
  throw invalid(`csv.skip must be a number of lines, not ${lines}`);
}

function checkDelimiter(option: string, quoting: Pick<Dialect, 'quote' | 'escape'>): string {
  const delimiter = option === '\\t' || option === 'tab' ? '\t' : option;
  if (Buffer.byteLength(delimiter) === 1 && ![quoting.quote ?? '"', quoting.escape, '\r', '\n'].includes(delimiter))
    return delimiter;
  throw invalid(
    `csv.delimiter must be one ASCII character other than a quote, an escape or a line end, not ${quote(option)}`,
  );
}

/** Excel's first line, such as `sep=;`. */
function declaredDelimiter({ rows }: Sample): string | undefined {
  const delimiter = SEPARATOR_LINE.exec(rows[0]?.cells[0] ?? '')?.[1];
  return delimiter && Buffer.byteLength(delimiter) === 1 ? delimiter : undefined;
}

/** Whether a space follows every delimiter, in the header too, as in a file typed by hand. */
function isPadded({ delimiter, rows }: Sample): boolean {
  if (delimiter === ' ' || rows.length < 2 || rows[0].cells.length < 2) return false;
  const isSpaced = ({ cells, quoted }: SampleRow): boolean =>
    cells.every((cell, i) => i === 0 || cell === '' || cell.startsWith(' ') || quoted[i]) ||
    cells.some((cell) => cell.startsWith(' "'));
  return rows.every(isSpaced) && rows[0].cells.some((cell, i) => i > 0 && cell.startsWith(' ') && isFilled(cell));
}

/** The delimiter that gives the expected columns, and then the one that gives the most regular table. */
function bestSample(name: string, samples: Sample[], expected: readonly string[], byPosition: boolean): Sample {
  const scores = samples.map(({ rows, error }) => {
    if (rows.length === 0) return 0;
    const width = rows[0].cells.length;
    const matches = byPosition ? Number(width === expected.length) : countKnown(rows[0], expected);
    const regular = rows.filter(({ cells }) => cells.length === width).length / (rows.length + (error ? 1 : 0));
    return 2 * matches + (width > 1 ? regular : 0);
  });
  const top = Math.max(...scores);
  const best = samples.filter((_, i) => scores[i] === top);
  if (best.length === 1 || top === 0 || best[0].rows[0].cells.length === 1) return best[0];
  const tabs = best.find(({ delimiter }) => delimiter === '\t');
  if (tabs) return tabs;
  const rivals = best.map(({ delimiter }) => quote(delimiter)).join(' or ');
  throw invalidAt({ file: name }, `its fields could be separated by ${rivals}; set csv.delimiter`);
}

function headerNames([header, ...data]: SampleRow[], options: CsvOptions, known: readonly string[]): string[] {
  const isCertain = options.header || countKnown(header, known) > 0;
  const value = isCertain ? undefined : (findValue(header) ?? findYearAmongYears(header, data));
  if (value !== undefined) {
    throw invalid(`${quote(value)} looks like data, not a column's name; set csv.header to true, or give csv.columns`);
  }
  return header.cells.map((cell) => (positionIn(known, cell) >= 0 ? cell : cell.trim()));
}

function positionalNames({ cells }: SampleRow, known: readonly string[]): readonly string[] {
  if (known.length === 0) return cells.map((_, cell) => `column${cell + 1}`);
  if (known.length === cells.length) return known;
  throw invalid(`the row has ${cells.length} fields and the target has ${known.length} columns; give csv.columns`);
}

/** A cell with no title is named by its position if it holds values. Otherwise it is a margin or a trailing delimiter. */
function nameCells(titles: readonly string[], data: readonly SampleRow[]): (string | null)[] {
  const names = titles.map((title, cell) => {
    if (title !== '') return title;
    return data.some(({ cells }) => isFilled(cells[cell] ?? '')) ? `column${cell + 1}` : null;
  });
  const trailing =
    data.length > 0 && data.every(({ cells }) => cells.length === names.length + 1 && cells.at(-1) === '');
  return trailing ? [...names, null] : names;
}
