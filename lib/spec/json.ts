import { LosslessNumber, parse } from 'lossless-json';
import { invalid, messageOf } from '../core/errors.ts';

/** Parses a job. A number that JavaScript would change, even in its spelling, stays a `LosslessNumber`. */
export function parseJobJson(text: string, name: string): unknown {
  const keepDigits = (digits: string): unknown =>
    spellNumber(Number(digits)) === digits ? Number(digits) : new LosslessNumber(digits);
  try {
    // The lossless parser would take this key for a prototype, and drop its value.
    JSON.parse(text, (key, value) => {
      if (key === '__proto__') throw new Error('the key "__proto__" is not supported');
      return value;
    });
    return parse(text, null, keepDigits);
  } catch (error) {
    throw invalid(`${name} is not valid JSON: ${messageOf(error)}`);
  }
}

/** A JavaScript value in the JSON spelling that `rows` takes. */
export function spellJson(value: unknown): string {
  if (value === null || value === undefined) return 'null';
  if (typeof value === 'string' || typeof value === 'boolean') return JSON.stringify(value);
  if (typeof value === 'bigint' || value instanceof LosslessNumber) return value.toString();
  if (typeof value === 'number') return spellNumber(value);
  if (Array.isArray(value)) return `[${Array.from(value, spellJson).join(',')}]`;
  if (value instanceof Uint8Array) return `"${Buffer.from(value).toString('base64')}"`;
  if (value instanceof Date && !Number.isNaN(value.getTime())) return `"${value.toISOString()}"`;
  if (value instanceof Map) return spellObject([...value]);
  if (isRecord(value) && !standsForScalar(value)) return spellObject(Object.entries(value));
  throw invalid(describeUnfit(value));
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]' && !(value instanceof LosslessNumber);
}

/** Such an object, as an id or a date of some library is, has fields that say nothing of its value. */
function standsForScalar(value: Record<string, unknown>): boolean {
  return typeof value.toJSON === 'function' && typeof value.toJSON() !== 'object';
}

function describeUnfit(value: unknown): string {
  if (isArrowDecimal(value)) {
    return (
      `the DECIMAL with the digits ${value} came from Arrow without its scale; write it as text, such as "12.50", ` +
      'or give the Arrow table or the dataset itself as the source'
    );
  }
  const isInstance = value instanceof Object && !(value instanceof Date);
  const subject = isInstance ? `an instance of ${value.constructor.name}` : String(value);
  return `${subject} cannot be a value in a row; give text, a number, an array or a plain object`;
}

/** Arrow gives a DECIMAL as an object that holds its digits, and knows nothing of the point. */
export function isArrowDecimal(value: unknown): value is Uint32Array {
  return ArrayBuffer.isView(value) && Symbol.for('isArrowBigNum') in value;
}

function spellNumber(value: number): string {
  if (!Number.isFinite(value)) return `"${value}"`;
  if (Object.is(value, -0)) return '-0.0';
  // Past 2^53 the shortest spelling of a whole number has other digits than the number.
  return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21 ? BigInt(value).toString() : String(value);
}

function spellObject(entries: readonly [unknown, unknown][]): string {
  return `{${entries.map(([key, item]) => `${spellKey(key)}:${spellJson(item)}`).join(',')}}`;
}

function spellKey(key: unknown): string {
  if (typeof key === 'object') throw invalid('the key of a Map must be text, a number or a boolean');
  return JSON.stringify(String(key));
}
