import { groupBy, sum } from '../../core/collections.ts';
import { hasKind } from '../../core/errors.ts';
import { fieldNamed, foldName } from '../../core/names.ts';
import { parseScalar } from '../../core/parse-scalar.ts';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  type DataType,
  DOUBLE,
  isNested,
  isNumeric,
  MAX_DECIMAL_PRECISION,
  MAX_NARROW_PRECISION,
  STRING,
} from '../../core/types.ts';
import { isDigit, MINUS, POINT, ZERO } from './ascii.ts';
import {
  addSpelling,
  hasOneSpelling,
  type KeySpelling,
  keepsNumbersApart,
  noSpelling,
  spellsNumbersOnce,
} from './key-spelling.ts';
import { DOUBLE_DIGITS, plainParser } from './plain-parsers.ts';

/** What a column's values have been, as plain JSON. */
export interface Evidence {
  /** A set of `Seen` bits. */
  seen: number;
  /** The most digits of a number before its point, and after it. */
  whole: number;
  scale: number;
  element?: Evidence;
  /** A field `hasRival` if some object had its name in two letter cases. */
  fields?: { name: string; evidence: Evidence; hasRival?: boolean }[];
  /** How many objects there were, and how many keys they had in all. */
  objects?: number;
  members?: number;
  /** The values of all later objects, once their different keys were too many to list in `fields`. */
  entries?: Evidence;
  /** Set for a key column. */
  spelling?: KeySpelling;
  /** The first value of each kind, in the order in which they came. Only a whole column has them. */
  samples?: Sample[];
  /** The length in bytes that all values of a whole column have, or -1 if they differ. */
  width?: number;
  /** Whether numbers and dates are still measured once there is text, which may yet prove to be a bad value. */
  outlastsText?: boolean;
}

/** A value, and where it is. */
export interface Sample {
  kind: 'number' | 'instant' | 'other';
  text: string;
  file: string;
  line: number;
}

export const Seen = {
  text: 1 << 0,
  boolean: 1 << 1,
  array: 1 << 2,
  row: 1 << 3,
  integer: 1 << 4,
  fraction: 1 << 5,
  nonFinite: 1 << 6,
  beyondBigint: 1 << 7,
  beyondDouble: 1 << 8,
  beyondDecimal: 1 << 9,
  date: 1 << 10,
  clock: 1 << 11,
  offset: 1 << 12,
  beyondMicros: 1 << 13,
  beyondNanos: 1 << 14,
  /** A cell such as `NA` or `""`, which is NULL in any other column but a value in one of text. */
  placeholder: 1 << 15,
  /** The word that is at home among numbers and among dates. */
  infinity: 1 << 16,
} as const;

export const NUMBERS =
  Seen.integer | Seen.fraction | Seen.nonFinite | Seen.beyondBigint | Seen.beyondDouble | Seen.beyondDecimal;
export const INSTANTS = Seen.date | Seen.clock | Seen.offset | Seen.beyondMicros | Seen.beyondNanos;
/** A leading zero or plus marks a code or a telephone number, which must stay as it is written. */
const QUANTITY = /^-?(?=\.?\d)(0|[1-9]\d*)?(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i;
/** Objects with more different keys than this are a MAP, and with more than the second if they are sparse. */
const MAX_ROW_FIELDS = 1000;
const MAX_SPARSE_ROW_FIELDS = 200;
/** Objects are sparse if on average they have less than this share of the keys. */
const SPARSE_SHARE = 0.1;
const INSTANT = /^\d{4}-\d\d?-\d\d?(?:[T ](\d\d?:[\d:.]+) ?(.+)?)?$/i;

const timestamp = (precision: number, zoned: boolean): DataType => ({ kind: 'timestamp', precision, zoned });
const decimal = (scale: number): DataType => ({ kind: 'decimal', precision: MAX_DECIMAL_PRECISION, scale });
const [parseBoolean, parseDate, parseMicros] = [BOOLEAN, DATE, timestamp(6, true)].map((type) => plainParser(type));
const scratch = new Int32Array(2);

export function noEvidence(): Evidence {
  return { seen: 0, whole: 0, scale: 0 };
}

/**
 * The evidence of a whole column, before its first value. Its members are all set, so that its shape stays.
 * `expected` is the type of the target's column of that name.
 */
export function noColumnEvidence(isKey: boolean, expected?: DataType): Evidence {
  const spelling = isKey ? noSpelling() : undefined;
  const outlastsText = expected !== undefined && expected.kind !== 'string';
  return { seen: 0, whole: 0, scale: 0, spelling, samples: [], width: undefined, outlastsText };
}

/**
 * One column's type from its evidence in one or more files. It is STRING if the column only ever held NULL, and for a
 * key wherever another type could make one value of two that are written differently.
 * `expected` is the type of the target's column. Objects stay a ROW where it has one, and a MAP where it holds one.
 */
export function inferType(
  evidence: readonly Evidence[],
  { isKey = false, expected }: { isKey?: boolean; expected?: DataType } = {},
): DataType {
  // A column that is a MAP in the target is inferred only for an expression that takes it for something else.
  const type = typeOfValues(evidence, expected?.kind === 'map' ? undefined : expected);
  const spellings = evidence.flatMap(({ spelling }) => spelling ?? []);
  if (!isKey || spellings.length === 0 || isNested(type)) return type;
  const spelling = spellings.reduce(addSpelling, noSpelling());
  return (isNumeric(type) ? keepsNumbersApart(spelling) : hasOneSpelling(spelling)) ? type : STRING;
}

/** Whether the type of a key's values may give one value to two of its texts. Only those texts can tell for sure. */
export function mayMergeKeys(evidence: readonly Evidence[]): boolean {
  const type = typeOfValues(evidence);
  if (inferType(evidence, { isKey: true }).kind === type.kind) return false;
  const spelling = evidence.flatMap((each) => each.spelling ?? []).reduce(addSpelling, noSpelling());
  return !(isNumeric(type) && spellsNumbersOnce(spelling));
}

function typeOfValues(evidence: readonly Evidence[], expected?: DataType): DataType {
  const all = evidence.reduce(addScalars, noEvidence());
  if (all.seen & Seen.infinity && !(all.seen & INSTANTS)) all.seen |= Seen.nonFinite;
  const seen = all.seen & ~(Seen.placeholder | Seen.infinity);
  if (seen === Seen.boolean) return BOOLEAN;
  if (seen === Seen.array) {
    const elements = evidence.flatMap(({ element }) => element ?? []);
    return {
      kind: 'array',
      element: typeOfValues(elements, expected?.kind === 'array' ? expected.element : undefined),
    };
  }
  if (seen === Seen.row) return inferObject(evidence, expected);
  if (seen & (Seen.integer | Seen.fraction) && !(seen & ~NUMBERS)) return inferNumber(all);
  return seen !== 0 && !(seen & ~INSTANTS) ? inferInstant(seen) : STRING;
}

export function addScalars(total: Evidence, { seen, whole, scale }: Evidence): Evidence {
  noteDigits(total, seen, whole, scale);
  return total;
}

/** Whether the keys of some objects are data, as ids are. As a ROW, each object would pay for all of the keys. */
export function areKeysData(differentKeys: number, evidence: readonly Evidence[]): boolean {
  if (differentKeys <= MAX_SPARSE_ROW_FIELDS) return false;
  const places = differentKeys * sum(evidence, ({ objects = 0 }) => objects);
  return differentKeys > MAX_ROW_FIELDS || sum(evidence, ({ members = 0 }) => members) < SPARSE_SHARE * places;
}

function inferObject(evidence: readonly Evidence[], expected: DataType | undefined): DataType {
  const named = evidence.flatMap(({ fields = [] }) => fields);
  const contested = new Set(named.flatMap(({ name, hasRival }) => (hasRival ? foldName(name) : [])));
  const groups = [...groupBy(named, ({ name }) => (contested.has(foldName(name)) ? name : foldName(name))).values()];
  const entries = evidence.flatMap((each) => each.entries ?? []);
  const known = expected?.kind === 'row' ? expected.fields : undefined;
  if (entries.length > 0 || expected?.kind === 'map' || (!known && areKeysData(groups.length, evidence))) {
    const values = [...named.map((field) => field.evidence), ...entries];
    return {
      kind: 'map',
      key: STRING,
      value: typeOfValues(values, expected?.kind === 'map' ? expected.value : undefined),
    };
  }
  const fields = groups.map((group) => {
    const [{ name }] = group;
    const values = group.map((field) => field.evidence);
    return { name, type: typeOfValues(values, known && fieldNamed(name, known)?.type) };
  });
  return fields.length > 0 ? { kind: 'row', fields } : STRING;
}

function inferNumber({ seen, whole, scale }: Evidence): DataType {
  const integers = !(seen & (Seen.fraction | Seen.nonFinite));
  if (integers && !(seen & Seen.beyondBigint)) return BIGINT;
  if (!integers && !(seen & Seen.beyondDouble)) return DOUBLE;
  return seen & (Seen.nonFinite | Seen.beyondDecimal) || whole + scale > MAX_DECIMAL_PRECISION
    ? STRING
    : decimal(scale);
}

function inferInstant(seen: number): DataType {
  if (!(seen & Seen.clock)) return DATE;
  if (seen & Seen.beyondMicros && seen & Seen.beyondNanos) return STRING;
  return timestamp(seen & Seen.beyondMicros ? 9 : 6, (seen & Seen.offset) !== 0);
}

function noteDigits(evidence: Evidence, seen: number, whole: number, scale: number): void {
  evidence.seen |= seen;
  if (whole > evidence.whole) evidence.whole = whole;
  if (scale > evidence.scale) evidence.scale = scale;
}

function fits(text: string, type: DataType): boolean {
  try {
    parseScalar(text, type);
    return true;
  } catch (error) {
    if (hasKind(error, 'invalid')) return false;
    throw error;
  }
}

const significand = (text: string): string => text.replace(/e.*|\D/gi, '').replace(/^0+/, '');

/** Whether the nearest double prints with the same digits. */
function survivesDouble(text: string): boolean {
  const shortest = String(Number(text));
  if (shortest === text) return true;
  const written = significand(text);
  const printed = significand(shortest);
  const length = Math.max(written.length, printed.length);
  return written.padEnd(length, '0') === printed.padEnd(length, '0');
}

/** Notes text in `parseScalar`'s spelling as a number, or else as text. */
export function noteNumber(evidence: Evidence, text: string): void {
  const match = QUANTITY.exec(text);
  if (!match) {
    evidence.seen |= Seen.text;
    return;
  }
  const [, whole = '', fraction, exponent] = match;
  const shift = Number(exponent ?? 0);
  const scale = Math.max(0, (fraction?.length ?? 0) - shift);
  let seen = fraction === undefined && exponent === undefined ? Seen.integer : Seen.fraction;
  if (seen === Seen.integer && whole.length > 18 && !fits(text, BIGINT)) seen |= Seen.beyondBigint;
  if (!(evidence.seen & Seen.beyondDouble) && !survivesDouble(text)) seen |= Seen.beyondDouble;
  if (shift > 0 && !fits(text, decimal(scale))) seen |= Seen.beyondDecimal;
  noteDigits(evidence, seen, (whole === '0' ? 0 : whole.length) + shift, scale);
}

/** Notes text in `parseScalar`'s spelling as a date or timestamp, or else as text. */
export function noteInstant(evidence: Evidence, text: string): void {
  const match = INSTANT.exec(text);
  const micros = match && fits(text, timestamp(6, true));
  const nanos = match && fits(text, timestamp(9, true));
  if (!micros && !nanos) {
    evidence.seen |= Seen.text;
    return;
  }
  evidence.seen |= (match[1] ? Seen.clock : Seen.date) | (match[2] ? Seen.offset : 0);
  evidence.seen |= (micros ? 0 : Seen.beyondMicros) | (nanos ? 0 : Seen.beyondNanos);
}

/** As `noteNumber` for ordinary numbers, and says whether this was one. `point` is the byte before a fraction. */
export function notePlainNumber(evidence: Evidence, bytes: Buffer, start: number, end: number, point: number): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let at = first;
  while (at < end && isDigit(bytes[at])) at++;
  const whole = at - first;
  if (whole === 0 || whole > MAX_NARROW_PRECISION || (whole > 1 && bytes[first] === ZERO)) return false;
  const scale = end - at - 1;
  if (at < end && bytes[at++] !== point) return false;
  for (; at < end; at++) if (!isDigit(bytes[at])) return false;
  if (end - first > DOUBLE_DIGITS && !(evidence.seen & Seen.beyondDouble)) {
    const text = bytes.toString('latin1', start, end);
    if (!survivesDouble(point === POINT ? text : text.replace(',', '.'))) evidence.seen |= Seen.beyondDouble;
  }
  noteDigits(evidence, scale < 0 ? Seen.integer : Seen.fraction, bytes[first] === ZERO ? 0 : whole, scale);
  return true;
}

/** Notes `true` or `false` in any case, and says whether this was one. */
export function notePlainBoolean(evidence: Evidence, bytes: Buffer, start: number, end: number): boolean {
  if (!parseBoolean(bytes, start, end, scratch, 0)) return false;
  evidence.seen |= Seen.boolean;
  return true;
}

/** As `noteInstant` for ordinary spellings in years that every precision holds, and says whether this was one. */
export function notePlainInstant(evidence: Evidence, bytes: Buffer, start: number, end: number): boolean {
  const century = (bytes[start] - ZERO) * 10 + bytes[start + 1] - ZERO;
  if (!(century >= 17 && century <= 21)) return false;
  if (parseDate(bytes, start, end, scratch, 0)) evidence.seen |= Seen.date;
  else if (!parseMicros(bytes, start, end, scratch, 0)) return false;
  else evidence.seen |= endsWithOffset(bytes, end) ? Seen.clock | Seen.offset : Seen.clock;
  return true;
}

/** Of a valid plain timestamp: whether it ends as `Z` or `+01:00` do. Only signs sort below the decimal point. */
function endsWithOffset(bytes: Buffer, end: number): boolean {
  return !isDigit(bytes[end - 1]) || bytes[end - 6] <= MINUS;
}
