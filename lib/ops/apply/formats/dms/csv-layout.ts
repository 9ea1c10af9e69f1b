/** Works out what the cells of one of DMS's CSV files are, which by default has no header. */
import { invalidAt, quote } from '../../../../core/errors.ts';
import { fieldNamed, findName } from '../../../../core/names.ts';
import { spells } from '../../../../files/text/ascii.ts';
import { encodingNamed } from '../../../../files/text/bytes/encoding.ts';
import { Input } from '../../../../files/text/bytes/input.ts';
import { CsvScanner } from '../../../../files/text/csv/scanner.ts';
import type { CsvOptions } from '../../../../files/text/survey.ts';
import type { TaskContext } from '../../../../job/task.ts';
import type { DmsOptions } from '../../../../spec/apply.ts';
import type { Store } from '../../../../storage/store.ts';
import type { KnownFields } from '../../../../table/relation.ts';
import type { InputFile } from '../../../input/survey.ts';
import { isLoadFile, OP } from './file-names.ts';

const [NULL_WORD, INSERT, DELETE] = ['NULL', 'I', 'D'].map((word) => Buffer.from(word));
const TIMESTAMP = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}$/;

export interface LayoutPlan {
  format: 'dms';
  options: DmsOptions;
  csv: CsvOptions;
  known: KnownFields;
  keys: readonly string[];
}

/** What one pass over a file shows. */
interface Cells {
  first: string[];
  line: number;
  /** The most cells in a row, up to the first that is no delete. A delete may end after its key. */
  width: number;
  hasUpserts: boolean;
  /** Whether every row after the first starts with `I`. */
  restInserts: boolean;
  hasEmpty: boolean;
  /** The cells that are a bare `NULL` in some row that is no delete. */
  nullWords: Set<number>;
  /** The same of deletes, of which only the key is used. */
  deletedNullWords: Set<number>;
}

const USUAL_DELIMITER = /[;|^~\p{Cc}]/u;
/** A row with no comma at all is suspect for any character that is rare in a key. */
const ANY_DELIMITER = /[^\p{L}\p{M}\p{N}_.@/+-]/u;

/** The options with which the file is read. */
export async function findCsvLayout({ store }: TaskContext, plan: LayoutPlan, file: InputFile): Promise<CsvOptions> {
  const csv: CsvOptions = { delimiter: ',', decimal: '.', bytes: 'hex', keepsSpaces: true, ...plan.csv };
  const cells = await scanCells(store, file, csv);
  if (!cells) return csv;
  const { first } = cells;
  if (plan.csv.delimiter === undefined) checkCommas(plan, file, cells);
  const hasHeader = csv.header ?? isHeader(plan, file, cells);
  const columns = hasHeader ? first : nameCells(plan, file, cells);
  return {
    ...csv,
    header: hasHeader,
    columns: hasHeader ? undefined : columns,
    null: csv.null ?? nullTokens(plan, file, cells, columns),
    shortRows: columns[0] === OP ? { mark: 'D', cells: cellsOfDelete(plan, columns) } : undefined,
  };
}

/** With another `CsvDelimiter`, a load's row would pass for that of an older, narrower table, with all values in its key. */
function checkCommas({ known }: LayoutPlan, file: InputFile, { first, line }: Cells): void {
  const other = (first.length === 1 ? ANY_DELIMITER : USUAL_DELIMITER).exec(first[0])?.[0];
  if (other === undefined || (isLoadFile(file.name) && first.length >= (known.length || 2))) return;
  throw invalidAt(
    { file: file.name, line },
    `the fields may be divided by ${quote(other)}; set csv.delimiter to the CsvDelimiter of the endpoint`,
  );
}

/** A delete needs its key, and the columns that order it. */
function cellsOfDelete({ keys, options }: LayoutPlan, columns: readonly string[]): number {
  const needed = [...keys, options.timestampColumn, options.sequenceColumn].filter((name) => name !== undefined);
  return Math.max(0, ...needed.map((name) => findName(name, columns))) + 1;
}

/** A header names the key. A row of data may happen to as well, but hardly in the key's place or with other names. */
function isHeader({ keys, known, options }: LayoutPlan, file: InputFile, { first, line }: Cells): boolean {
  if (first[0] === OP) return true;
  if (keys.length === 0 || keys.some((key) => findName(key, first) < 0)) return false;
  if (['I', 'U', 'D'].includes(first[0]) || TIMESTAMP.test(first[0])) return false;
  const names = known.map(({ name }) => name);
  const isInPlace = keys.every((key) => findName(key, first) === findName(key, names));
  const named = first.filter((cell) => findName(cell, [...names, OP, options.timestampColumn ?? OP]) >= 0);
  if (names.length <= keys.length || isInPlace || named.length > keys.length) return true;
  throw invalidAt({ file: file.name, line }, 'the row could be a header or data; set csv.header to true or false');
}

/** A row has `Op` unless it is of a load, then the timestamp if there is one, and then as many columns as the table had. */
function nameCells(plan: LayoutPlan, file: InputFile, cells: Cells): string[] {
  const { options, csv, known } = plan;
  const { timestampColumn: timestamp, sequenceColumn: sequence } = options;
  const refuse = (problem: string): never => {
    throw invalidAt({ file: file.name, line: cells.line }, problem);
  };
  const own = (csv.columns ?? known.map(({ name }) => name)).filter(
    (name) => name !== OP && findName(name, [timestamp ?? '']) < 0,
  );
  if (own.length === 0)
    refuse('the file has no header and the target no columns; give "schema", or set AddColumnName in the endpoint');
  const last = sequence === undefined || findName(sequence, own) >= 0 ? [] : [sequence];
  const hasOp = !isLoadFile(file.name) || (options.loadHasOp ?? startsWithOp(plan, cells, own, last.length, refuse));
  const lead = [...(hasOp ? [OP] : []), ...(timestamp === undefined ? [] : [timestamp])];
  const count = cells.width - lead.length - last.length;
  const firstType = fieldNamed(own[0], known)?.type.kind ?? 'string';
  if (
    timestamp === undefined &&
    TIMESTAMP.test(cells.first[lead.length] ?? '') &&
    (count > own.length || !['timestamp', 'string'].includes(firstType))
  ) {
    refuse(`${quote(cells.first[lead.length])} looks like DMS's timestamp; give its name in changes.timestampColumn`);
  }
  if (count > own.length) {
    refuse(
      `the row has ${count} columns and the target ${own.length}, and no header names the new ones; ` +
        'add them with "schema", name all in csv.columns, or set AddColumnName in the endpoint',
    );
  }
  const names = [...lead, ...own.slice(0, Math.max(count, 0)), ...last];
  const missing = [...plan.keys, ...(sequence === undefined ? [] : [sequence])].find(
    (name) => findName(name, names) < 0,
  );
  if (missing !== undefined && findName(missing, own) >= 0)
    refuse(`the row has ${cells.width} fields, too few to reach ${quote(missing)}`);
  return names;
}

/** `IncludeOpForFullLoad` starts each row of a load with `I`, which a column of text could hold too. */
function startsWithOp(
  { options, known }: LayoutPlan,
  cells: Cells,
  own: readonly string[],
  extra: number,
  refuse: (problem: string) => never,
): boolean {
  if (cells.first[0] !== 'I' || !cells.restInserts) return false;
  const isText = (fieldNamed(own[0], known)?.type.kind ?? 'string') === 'string';
  if (options.timestampColumn !== undefined || !isText || cells.first.length > own.length + extra) return true;
  return refuse(
    `every row starts with "I", which could be its Op or its ${quote(own[0])}; set changes.loadHasOp to true or false`,
  );
}

/** `CsvNullValue` is empty or `NULL`, and DMS does not quote text that equals it. So the other cells must show which it is. */
function nullTokens({ known }: LayoutPlan, file: InputFile, cells: Cells, names: readonly string[]): string[] {
  const { nullWords, deletedNullWords, hasEmpty } = cells;
  const holdsNoText = (cell: number): boolean =>
    (fieldNamed(names[cell] ?? '', known)?.type.kind ?? 'string') !== 'string';
  if ([...nullWords, ...deletedNullWords].some(holdsNoText)) return ['NULL'];
  if (nullWords.size === 0 || hasEmpty) return [''];
  const column = names[Math.min(...nullWords)];
  throw invalidAt(
    { file: file.name, column },
    'NULL could be text or a missing value; set csv.null to the CsvNullValue of the endpoint, "NULL" or ""',
  );
}

async function scanCells(store: Store, file: InputFile, csv: CsvOptions): Promise<Cells | undefined> {
  const delimiter = csv.delimiter === '\\t' || csv.delimiter === 'tab' ? '\t' : (csv.delimiter as string);
  const dialect = { delimiter, padded: false, quote: csv.quote, escape: csv.escape };
  const encoding = csv.encoding === undefined ? 'utf-8' : encodingNamed(csv.encoding);
  const scanner = new CsvScanner(new Input(store, file), { encoding }, dialect, (csv.skip ?? 0) + 1);
  let cells: Cells | undefined;
  const noteRows = (): void => {
    while (scanner.next()) {
      if (scanner.isBlank()) continue;
      if (cells) cells.restInserts &&= holds(scanner, 0, INSERT);
      cells ??= {
        first: Array.from({ length: scanner.count }, (_, cell) => scanner.text(cell)),
        line: scanner.line,
        width: 0,
        hasUpserts: false,
        restInserts: true,
        hasEmpty: false,
        nullWords: new Set(),
        deletedNullWords: new Set(),
      };
      if (!cells.hasUpserts) {
        cells.hasUpserts = !holds(scanner, 0, DELETE) || isLoadFile(file.name);
        cells.width = Math.max(cells.width, scanner.count);
      }
      noteNulls(scanner, cells);
    }
  };
  for await (const _ of scanner.windows()) noteRows();
  return cells;
}

function noteNulls(scanner: CsvScanner, cells: Cells): void {
  for (let cell = 0; cell < scanner.count; cell++) {
    if (scanner.quoted[cell]) continue;
    if (scanner.starts[cell] === scanner.ends[cell]) cells.hasEmpty = true;
    else if (holds(scanner, cell, NULL_WORD))
      (holds(scanner, 0, DELETE) ? cells.deletedNullWords : cells.nullWords).add(cell);
  }
}

function holds({ bytes, starts, ends }: CsvScanner, cell: number, word: Buffer): boolean {
  return spells(bytes, starts[cell], ends[cell], word);
}
