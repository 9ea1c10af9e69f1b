import { quote } from '../../../core/errors.ts';
import { type DataType, isNumeric } from '../../../core/types.ts';
import { spells } from '../ascii.ts';
import type { CsvOptions } from '../survey.ts';
import { compileDateFormat, dateReadings, plainClock, simpleDateFormat } from './dates.ts';
import { numberReadings, type Reading } from './numbers.ts';
import { type Respeller, respellerFor } from './respellers.ts';
import type { CsvScanner } from './scanner.ts';

/** What exports write for a missing value. In a column of text each could be a value, so there it is one. */
export const USUAL_NULLS = /^(?:null|\\N|#?n\/a|na|none)$/i;

/** What MySQL, PostgreSQL and Hive write for NULL, and so the one token that is NULL in a column of text too. */
const DATABASE_NULL = '\\N';

export function isSpelledAsInstant(type: DataType): boolean {
  return type.kind === 'date' || type.kind === 'timestamp';
}

/** How one file may spell its values, given the user's options. */
export class Spellings {
  readonly decimal: CsvOptions['decimal'];
  readonly bytes: CsvOptions['bytes'];
  readonly dateFormat: RegExp | undefined;
  /** Whether `2026-01-02` is in January, which only a `dateFormat` can deny. */
  readonly takesIsoDates: boolean;
  /** For dates in `dateFormat`, if it is one of the commonest. */
  readonly formatRespeller: Respeller | undefined;
  readonly nullTokens: Buffer[];
  readonly #usualNulls: boolean;

  constructor(options: CsvOptions) {
    this.decimal = options.decimal;
    this.bytes = options.bytes;
    this.dateFormat = options.dateFormat === undefined ? undefined : compileDateFormat(options.dateFormat);
    this.takesIsoDates = dateReadings('2026-01-02', this.dateFormat)[0]?.plain === '2026-1-2';
    const simple = simpleDateFormat(options.dateFormat ?? '');
    this.formatRespeller = simple && respellerFor(simple.order, simple.mark.charCodeAt(0));
    this.nullTokens = [options.null ?? DATABASE_NULL].flat().map((token) => Buffer.from(token));
    this.#usualNulls = options.null === undefined;
  }

  /** Whether a cell is empty or a token for NULL. In a column of text or bytes, quotes make it a value. */
  isNull({ bytes, starts, ends, quoted }: CsvScanner, cell: number, holdsText: boolean): boolean {
    if (holdsText && quoted[cell]) return false;
    const tokens = this.nullTokens;
    for (let i = 0; i < tokens.length; i++) if (spells(bytes, starts[cell], ends[cell], tokens[i])) return true;
    return starts[cell] === ends[cell];
  }

  /** Whether trimmed text is NULL in a column that does not hold text. */
  isMissing(text: string): boolean {
    if (text === '') return true;
    return this.#usualNulls ? USUAL_NULLS.test(text) : this.nullTokens.some((token) => token.toString() === text);
  }

  /** Whether text is one of the usual tokens for NULL, and the user has named none in their place. */
  isUsualNull(text: string): boolean {
    return this.#usualNulls && USUAL_NULLS.test(text);
  }

  /** The values of a type that trimmed text may stand for. None leaves the text to `parseScalar` as it is. */
  readings(text: string, type: DataType): Reading[] {
    if (isNumeric(type)) return numberReadings(text, this.decimal);
    if (isSpelledAsInstant(type)) return dateReadings(text, this.dateFormat);
    return type.kind === 'time' ? [{ plain: plainClock(text) }] : [];
  }
}

/** The message for text with two readings. */
export function ambiguity(text: string, [first, second]: readonly Reading[]): string {
  if (first.convention === '.') {
    return `${quote(text)} could be ${first.plain} or ${second.plain}; set csv.decimal to "." or ","`;
  }
  const [mark] = /[-/.]/.exec(text) ?? ['/'];
  const formats = ['DD/MM/YYYY', 'MM/DD/YYYY'].map((format) => quote(format.replaceAll('/', mark)));
  return `${quote(text)} could have the day or the month first; set csv.dateFormat to ${formats.join(' or ')}`;
}
