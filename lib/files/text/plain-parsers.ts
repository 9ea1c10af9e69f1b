import { strideOf } from '../../columns/column.ts';
import { daysFromCivil, daysInMonth, SECONDS_PER_DAY } from '../../core/calendar.ts';
import { type DataType, isExactNumber, isFloating, rangeOf, scaleOf, type TypeOf } from '../../core/types.ts';
import { COLON, isDigit, LOWER_CASE, MINUS, PLUS, POINT, SPACE, ZERO } from './ascii.ts';

/**
 * Stores the ordinary spelling of a value at `words[at]`, exactly as `parseScalar` would read it.
 * It declines all other text, valid or not, by returning false.
 */
export type PlainParser = (bytes: Buffer, start: number, end: number, words: Int32Array, at: number) => boolean;

/** A double holds every integer of this many digits. */
export const DOUBLE_DIGITS = 15;
const INT32_DIGITS = 9;
const POWERS_OF_TEN = Array.from({ length: 39 }, (_, power) => Number(`1e${power}`));
/** Safely below 2^63, for a double that is only near the integer it stands for. */
const INT64_BOUND = 9.2e18;
const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');
const [LETTER_T, LETTER_Z] = Buffer.from('TZ');
const DATE_LENGTH = '2026-12-31'.length;
const SECONDS_LENGTH = '2026-12-31 13:45:00'.length;

/** For each month of each year that has been met: 32 times the days from 1970 to its first day, plus its length. */
const MONTHS = new Int32Array(12 * 10_000);
const NO_DAY = 0x3fffffff;

export const declineAll: PlainParser = () => false;

/** `point` is the byte that separates a number's fraction. */
export function plainParser(type: DataType, point = POINT): PlainParser {
  if (isExactNumber(type)) return exactParser(type, point);
  if (isFloating(type)) return floatingParser(type, point);
  if (type.kind === 'timestamp') return timestampParser(type);
  if (type.kind === 'date') return parseDate;
  return type.kind === 'boolean' ? parseBoolean : declineAll;
}

/** The high word of a 64-bit integer, given a double that is near it and its exact low word. */
function highWord(near: number, low: number): number {
  return Math.round((near - (low >>> 0)) / 2 ** 32) | 0;
}

/** What `parseExact` needs to know of an integer or a decimal type. */
export interface ExactForm {
  scale: number;
  stride: number;
  /** No greater magnitude is plain. */
  bound: number;
  point: number;
}

export function exactFormOf(type: DataType, point: number): ExactForm {
  const max = Number(rangeOf(type)[1]);
  const bound = Number.isSafeInteger(max) ? max : Math.min(max * 0.999, INT64_BOUND);
  return { scale: scaleOf(type), stride: strideOf(type), bound, point };
}

function exactParser(type: DataType, point: number): PlainParser {
  const form = exactFormOf(type, point);
  return (bytes, start, end, words, at) => parseExact(bytes, start, end, words, at, form);
}

export function parseExact(
  bytes: Buffer,
  start: number,
  end: number,
  words: Int32Array,
  at: number,
  form: ExactForm,
): boolean {
  const { scale, stride, bound, point } = form;
  const first = bytes[start] === MINUS ? start + 1 : start;
  let low = 0;
  let pointAt = end;
  for (let i = first; i < end; i++) {
    const digit = bytes[i] - 0x30;
    if (digit >>> 0 <= 9) low = (Math.imul(low, 10) + digit) | 0;
    else if (bytes[i] === point && pointAt === end) pointAt = i;
    else return false;
  }
  const places = pointAt === end ? 0 : end - pointAt - 1;
  if (pointAt <= first || places > scale) return false;
  for (let i = places; i < scale; i++) low = Math.imul(low, 10);
  const signed = first > start ? (0 - low) | 0 : low;
  let high = signed >> 31;
  if (pointAt - first + scale > INT32_DIGITS) {
    const near = nearValue(bytes, first, end, scale - places);
    if (near > bound) return false;
    high = highWord(first > start ? -near : near, signed);
  } else if (low > bound) return false;
  words[at] = signed;
  if (stride > 1) words[at + 1] = high;
  if (stride > 2) words[at + 2] = words[at + 3] = high >> 31;
  return true;
}

/** A double that is near the integer of some digits and further zeros. A decimal mark among them is passed over. */
function nearValue(bytes: Buffer, start: number, end: number, zeros: number): number {
  let near = 0;
  for (let i = start; i < end; i++) if (bytes[i] >= ZERO) near = near * 10 + (bytes[i] - ZERO);
  return near * POWERS_OF_TEN[zeros];
}

function floatingParser(type: DataType, point: number): PlainParser {
  const number = type.kind === 'float' ? new Float32Array(1) : new Float64Array(1);
  const bits = new Int32Array(number.buffer);
  return (bytes, start, end, words, at) => {
    const first = bytes[start] === MINUS ? start + 1 : start;
    let digits = 0;
    let pointAt = -1;
    for (let i = first; i < end; i++) {
      const digit = bytes[i] - 0x30;
      if (digit >= 0 && digit <= 9) digits = digits * 10 + digit;
      else if (bytes[i] === point && pointAt < 0 && i > first) pointAt = i;
      else return false;
    }
    const places = pointAt < 0 ? 0 : end - pointAt - 1;
    if (first >= end || end - first > 38) return false;
    // Both operands are exact, so the one division rounds correctly.
    if (digits < 2 ** 53 - 16 && places <= 22) number[0] = (first > start ? -digits : digits) / POWERS_OF_TEN[places];
    else if (point === POINT) number[0] = Number(bytes.toString('latin1', start, end));
    else return false;
    words[at] = bits[0];
    if (bits.length > 1) words[at + 1] = bits[1];
    return true;
  };
}

function parseBoolean(bytes: Buffer, start: number, end: number, words: Int32Array, at: number): boolean {
  const word = end - start === TRUE.length ? TRUE : FALSE;
  if (end - start !== word.length) return false;
  for (let i = 0; i < word.length; i++) if ((bytes[start + i] | LOWER_CASE) !== word[i]) return false;
  words[at] = word === TRUE ? 1 : 0;
  return true;
}

/** A number from 0 to 99, or one so large that no part of a date or time can be it. */
function twoDigits(bytes: Buffer, at: number): number {
  const tens = bytes[at] - 0x30;
  const ones = bytes[at + 1] - 0x30;
  return tens >>> 0 <= 9 && ones >>> 0 <= 9 ? tens * 10 + ones : 10_000;
}

function daysAt(bytes: Buffer, at: number): number {
  const year = twoDigits(bytes, at) * 100 + twoDigits(bytes, at + 2);
  const month = twoDigits(bytes, at + 5);
  const day = twoDigits(bytes, at + 8);
  if (year > 9999 || month < 1 || month > 12 || bytes[at + 4] !== MINUS || bytes[at + 7] !== MINUS) return NO_DAY;
  const known = MONTHS[12 * year + month - 1] || learnMonth(year, month);
  return day >= 1 && day <= (known & 31) ? (known >> 5) + day - 1 : NO_DAY;
}

function learnMonth(year: number, month: number): number {
  const index = 12 * year + month - 1;
  MONTHS[index] = 32 * (daysFromCivil(year, month, 1) as number) + daysInMonth(year, month);
  return MONTHS[index];
}

export function parseDate(bytes: Buffer, start: number, end: number, words: Int32Array, at: number): boolean {
  const days = end - start === DATE_LENGTH ? daysAt(bytes, start) : NO_DAY;
  words[at] = days;
  return days !== NO_DAY;
}

/** Reads `13:45` as minutes. */
function minutesAt(bytes: Buffer, at: number, maxHour: number): number | undefined {
  const hour = twoDigits(bytes, at);
  const minute = twoDigits(bytes, at + 3);
  return hour <= maxHour && bytes[at + 2] === COLON && minute < 60 ? hour * 60 + minute : undefined;
}

/** Reads nothing, `Z` or `+01:00` as minutes east of UTC. */
function offsetAt(bytes: Buffer, at: number, end: number): number | undefined {
  if (at === end || (at + 1 === end && bytes[at] === LETTER_Z)) return 0;
  if (at + 6 !== end || (bytes[at] !== PLUS && bytes[at] !== MINUS)) return undefined;
  const minutes = minutesAt(bytes, at + 1, 18);
  return minutes && bytes[at] === MINUS ? -minutes : minutes;
}

function timestampParser(type: TypeOf<'timestamp'>): PlainParser {
  const { precision, zoned } = type;
  const digits = scaleOf(type);
  const perSecond = POWERS_OF_TEN[digits];
  return (bytes, start, end, words, at) => {
    if (end - start < SECONDS_LENGTH || bytes[start + 16] !== COLON) return false;
    if (bytes[start + DATE_LENGTH] !== SPACE && bytes[start + DATE_LENGTH] !== LETTER_T) return false;
    const days = daysAt(bytes, start);
    const minutes = minutesAt(bytes, start + 11, 23);
    const second = twoDigits(bytes, start + 17);
    let i = start + SECONDS_LENGTH;
    let fraction = 0;
    let places = 0;
    if (i + 1 < end && bytes[i] === POINT && isDigit(bytes[i + 1])) {
      for (i++; i < end && isDigit(bytes[i]); i++, places++) fraction = fraction * 10 + bytes[i] - ZERO;
    }
    const offset = offsetAt(bytes, i, end);
    if (days === NO_DAY || minutes === undefined || second > 59 || places > precision) return false;
    if (offset === undefined || (offset !== 0 && !zoned)) return false;
    const seconds = days * SECONDS_PER_DAY + (minutes - offset) * 60 + second;
    const ticks = fraction * POWERS_OF_TEN[digits - places];
    const near = seconds * perSecond + ticks;
    words[at] = Math.imul(seconds, perSecond) + ticks;
    words[at + 1] = highWord(near, words[at]);
    return Math.abs(near) < INT64_BOUND;
  };
}
