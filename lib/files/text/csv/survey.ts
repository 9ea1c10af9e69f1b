import { decoding } from '../../../core/errors.ts';
import { bindNames, findName, namesOf } from '../../../core/names.ts';
import { type DataType, isInteger, isNumeric } from '../../../core/types.ts';
import type { Input } from '../bytes/input.ts';
import { HEAD_BYTES } from '../limits.ts';
import { Cutter } from '../parts.ts';
import type { ScanSettings } from '../scanner.ts';
import type { Convention, CsvOptions, SurveyHints, TextColumn, TextSurvey } from '../survey.ts';
import { DataScanner } from './data-scanner.ts';
import { findLayout } from './layout.ts';
import { ambiguity, isSpelledAsInstant, Spellings } from './spellings.ts';
import { Tally } from './tally.ts';

interface Watched {
  name: string;
  cell: number;
  /** The target's, if the column binds to one. */
  type: DataType | undefined;
  /** A column that has no type and needs none only helps to show the file's conventions. */
  inferred: boolean;
  tally: Tally;
}

const MARKS: Convention[] = ['.', ','];
const ORDERS: Convention[] = ['day-first', 'month-first'];

/**
 * Reads on past the head only for evidence or parts, or while a spelling is in doubt.
 * That is safe, because the reader refuses any later cell that contradicts the survey or that it leaves ambiguous.
 */
export async function surveyCsv(
  input: Input,
  settings: ScanSettings,
  options: CsvOptions,
  { known, infer, keys = [], partBytes, speculates }: SurveyHints,
): Promise<TextSurvey> {
  const { encoding } = settings;
  const spellings = new Spellings(options);
  const layout = await findLayout(input, encoding, options, namesOf(known));
  const named = layout.names.flatMap((name, cell) => (name === null ? [] : [{ name, cell }]));
  const names = named.map(({ name }) => name);
  const positions = decoding(input.name, () => bindNames(namesOf(known), names));
  const bound = new Map(positions.map((position, i) => [position, known[i]]));
  const watched = named.flatMap((column, position): Watched[] => {
    const expected = bound.get(position);
    const type = expected?.inferred ? undefined : expected?.type;
    const matters = !type || isNumeric(type) || isSpelledAsInstant(type);
    if (!matters) return [];
    const isKey = !type && findName(column.name, keys) >= 0;
    const inferred = !type && (expected !== undefined || infer(column.name));
    return [{ ...column, type, inferred, tally: new Tally(spellings, type, isKey, expected?.type) }];
  });

  const scanner = new DataScanner(input, settings, layout);
  const cutter = new Cutter(scanner, input.size, partBytes);
  const settle = (): (Convention | undefined)[] => settleConventions(watched, options, layout.delimiter);
  const isOpen = (convention: Convention | undefined, i: number): boolean => {
    const { type, inferred, tally } = watched[i];
    if (!type || convention) return inferred;
    if (tally.doubt) return true;
    return isSpelledAsInstant(type) ? !options.dateFormat && !tally.hasPlainDates : layout.delimiter === ';';
  };
  // A part that ends inside quotes fails, but one that ends after an escape would not.
  const mayCutUnread = (): boolean => speculates === true && !layout.escape && !scanner.hasInnerLines;
  let settled = false;
  let isSpeculative: boolean | undefined;
  for await (const read of scanner.windows()) {
    if (settled) {
      skimRows(scanner, cutter);
      continue;
    }
    noteRows(scanner, watched, cutter);
    settled = read >= HEAD_BYTES / 2 && !settle().some(isOpen);
    if (settled && !cutter.isActive) break;
    if (settled && mayCutUnread() && scanner.line >= layout.firstLine) isSpeculative = await cutter.speculate(input);
    if (isSpeculative) break;
  }

  const columns = new Map<string, TextColumn>(names.map((name) => [name, { name }]));
  const hasPoints = layout.delimiter !== ';' && shownConventions(watched).has('.');
  settle().forEach((convention, i) => {
    const { name, inferred, tally } = watched[i];
    // Beside numbers with a decimal point, "1,10" is a list or a code.
    if (inferred && hasPoints && tally.convention === ',') tally.keepAsText();
    const doubt = convention ? undefined : tally.doubt;
    columns.set(name, {
      name,
      convention,
      evidence: inferred ? tally.evidenceUnder(convention) : undefined,
      ambiguity: doubt && scanner.error(ambiguity(doubt.text, doubt.readings), doubt.line, name).message,
    });
  });
  const repeated = new Set(
    names.filter((name, position) => columns.size < names.length && names.indexOf(name) < position),
  );
  for (const name of repeated) columns.set(name, { name, isRepeated: true });
  return { columns: [...columns.values()], encoding, csv: { layout, options }, parts: cutter.parts(), isSpeculative };
}

function noteRows(scanner: DataScanner, watched: readonly Watched[], cutter: Cutter): void {
  while (scanner.next()) {
    if (scanner.fault) continue;
    for (const { tally, cell } of watched) tally.note(scanner, cell);
    cutter.noteRow();
  }
}

function skimRows(scanner: DataScanner, cutter: Cutter): void {
  while (scanner.skim()) cutter.noteRow();
}

function shownConventions(watched: readonly Watched[]): Set<Convention | undefined> {
  return new Set(watched.map(({ tally }) => (tally.isText ? undefined : tally.convention)));
}

/** Each column's convention: its own, else the one that the other columns agree on, else a point where that is usual. */
function settleConventions(
  watched: readonly Watched[],
  { decimal }: CsvOptions,
  delimiter: string,
): (Convention | undefined)[] {
  const shown = shownConventions(watched);
  // Between commas, "1,2" in a column of no known type may be a list, and must not turn another's 1.250 into 1250.
  const trustsComma = delimiter !== ',' || shownConventions(watched.filter(({ type }) => type)).has(',');
  const [marks, orders] = [MARKS, ORDERS].map((rivals) => rivals.filter((convention) => shown.has(convention)));
  return watched.map(({ type, tally: { convention, doubt } }) => {
    if (convention) return convention;
    if (type ? isSpelledAsInstant(type) : doubt?.readings[0].convention === 'day-first') {
      return orders.length === 1 ? orders[0] : undefined;
    }
    if (decimal) return decimal;
    if (marks.length === 1) return doubt && marks[0] === ',' && !trustsComma ? undefined : marks[0];
    // Semicolons are the sign of a country that writes 1.234 for a thousand and more.
    if (marks.length > 0 || delimiter === ';') return undefined;
    // Between commas, "1,234" in a column of integers is no fraction. Elsewhere even "1.000" may be a thousand.
    if (type && isInteger(type)) return delimiter === ',' ? '.' : undefined;
    return doubt && !doubt.text.includes(',') ? '.' : undefined;
  });
}
