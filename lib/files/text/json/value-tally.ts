import { sum } from '../../../core/collections.ts';
import { hasKind } from '../../../core/errors.ts';
import { OPEN_END } from '../../../core/parse-scalar.ts';
import { isDigit, POINT } from '../ascii.ts';
import {
  areKeysData,
  type Evidence,
  noEvidence,
  noteInstant,
  noteNumber,
  notePlainInstant,
  notePlainNumber,
  Seen,
} from '../evidence.ts';
import { MAX_COLUMNS, OversizeError } from '../limits.ts';
import { SurveyedKeys } from './keys.ts';
import { JsonToken, Tape } from './tape.ts';

/** Gathers the evidence of JSON values, at any depth. */
export class ValueTally {
  readonly #tape: Tape;
  readonly #fieldKeys = new Map<Evidence, SurveyedKeys>();
  #names = 0;

  constructor(tape = new Tape()) {
    this.#tape = tape;
  }

  /** `add` appends a member to a list, and returns its new length. */
  keys(add: (name: string) => number): SurveyedKeys {
    return new SurveyedKeys((name) => {
      if (++this.#names > MAX_COLUMNS) {
        throw new OversizeError(
          `there are more than ${MAX_COLUMNS} different keys; such keys belong in an object that is a MAP column`,
        );
      }
      return add(name) - 1;
    });
  }

  /** Notes an array or an object that stands alone, as in a cell of CSV, and says whether the text was one. */
  noteNested(text: string, evidence: Evidence): boolean {
    if (!/^[[{]/.test(text)) return false;
    const bytes = Buffer.from(text);
    try {
      if (this.#tape.parse(bytes, 0, bytes.length) !== bytes.length) return false;
      this.note(0, evidence);
      return true;
    } catch (error) {
      if (hasKind(error, 'invalid')) return false;
      throw error;
    }
  }

  note(token: number, evidence: Evidence): void {
    if (evidence.seen & Seen.text && !evidence.outlastsText) return;
    const tape = this.#tape;
    const { bytes, starts, ends, nexts } = tape;
    switch (tape.kinds[token]) {
      case JsonToken.null:
        break;
      case JsonToken.boolean:
        evidence.seen |= Seen.boolean;
        break;
      case JsonToken.number:
        if (notePlainNumber(evidence, bytes, starts[token], ends[token], POINT)) break;
        if (isDigit(bytes[ends[token] - 1])) noteNumber(evidence, tape.text(token));
        else evidence.seen |= Seen.fraction | Seen.nonFinite;
        break;
      case JsonToken.array:
        evidence.seen |= Seen.array;
        evidence.element ??= noEvidence();
        for (let item = token + 1; item < nexts[token]; item = nexts[item]) this.note(item, evidence.element);
        break;
      case JsonToken.object:
        this.#noteObject(token, evidence);
        break;
      default:
        if (!notePlainInstant(evidence, bytes, starts[token], ends[token])) noteString(evidence, tape.text(token));
    }
  }

  #noteObject(object: number, evidence: Evidence): void {
    const tape = this.#tape;
    evidence.seen |= Seen.row;
    evidence.objects = (evidence.objects ?? 0) + 1;
    evidence.fields ??= [];
    const { fields } = evidence;
    const keys = this.#fieldKeys.get(evidence) ?? this.keys((name) => fields.push({ name, evidence: noEvidence() }));
    this.#fieldKeys.set(evidence, keys);
    keys.beginObject();
    for (let key = object + 1; key < tape.nexts[object]; key = tape.nexts[key + 1]) {
      evidence.members = (evidence.members ?? 0) + 1;
      if (this.#names > MAX_COLUMNS / 2 && !evidence.entries) this.#closeIfMap(evidence, fields.length);
      this.note(key + 1, evidence.entries ?? fields[keys.claim(tape, key)].evidence);
    }
    if (keys.endObject()) for (const position of keys.rivals) fields[position].hasRival = true;
  }

  /** A MAP may have any number of keys, so it stops listing them before they reach the limit on columns. */
  #closeIfMap(evidence: Evidence, differentKeys: number): void {
    if (!areKeysData(differentKeys, [evidence])) return;
    this.#names -= countNames(evidence);
    evidence.entries = noEvidence();
  }
}

/** How many of the names at any depth of some evidence count as columns. */
function countNames({ element, entries, fields = [] }: Evidence): number {
  const inObjects = entries ? countNames(entries) : sum(fields, ({ evidence }) => 1 + countNames(evidence));
  return inObjects + (element ? countNames(element) : 0);
}

/** JSON has no number for these three, so `rows` and our own output spell them as strings. */
function noteString(evidence: Evidence, text: string): void {
  if (text === 'NaN' || text === 'Infinity' || text === '-Infinity') evidence.seen |= Seen.nonFinite;
  else if (OPEN_END.test(text)) evidence.seen |= Seen.infinity;
  else noteInstant(evidence, text);
}
