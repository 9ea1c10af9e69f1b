import { invalid, type LakeError, quote } from '../../../core/errors.ts';
import { foldName } from '../../../core/names.ts';
import { spells } from '../ascii.ts';
import { MAX_COLUMNS } from '../limits.ts';
import type { Tape } from './tape.ts';

interface Key {
  spelling: Uint8Array;
  position: number;
  /** The key that came next the last time. */
  follower?: Key;
}

export function repeatedKey(name: string): LakeError {
  return invalid(`the key ${quote(name)} is repeated`);
}

/** Maps the keys of like objects to column positions. While keys come in the same order, none is decoded. */
export class Keys {
  readonly #positionOf: (name: string) => number;
  readonly #known = new Map<string, Key>();
  readonly #origin: Key = { spelling: new Uint8Array(0), position: -1 };
  #previous = this.#origin;
  /** For each position, the number of the last object that had it. */
  readonly #holders: number[] = [];
  readonly #claims: number[] = [];
  #object = 0;

  /** `positionOf` is asked once for each name. */
  constructor(positionOf: (name: string) => number) {
    this.#positionOf = positionOf;
  }

  beginObject(): void {
    this.#object++;
    this.#previous = this.#origin;
  }

  /** The position of the object's next key, which must not have been filled. */
  claim(tape: Tape, token: number): number {
    let key = this.#previous.follower;
    if (!key || !spells(tape.bytes, tape.starts[token], tape.ends[token], key.spelling)) {
      key = this.#lookUp(tape, token);
      this.#previous.follower = key;
    }
    if (this.isClaimed(key.position)) throw repeatedKey(tape.text(token));
    this.#holders[key.position] = this.#object;
    this.#claims[key.position] = this.claims(key.position) + 1;
    this.#previous = key;
    return key.position;
  }

  /** Counts further objects that have these keys, all of which have been met, and gives their positions. */
  claimAll(names: readonly string[], objects: number): number[] {
    const positions = names.map((name) => (this.#known.get(name) as Key).position);
    for (const position of positions) this.#claims[position] += objects;
    return positions;
  }

  /** How many objects have had the position's key. */
  claims(position: number): number {
    return this.#claims[position] ?? 0;
  }

  isClaimed(position: number): boolean {
    return this.#holders[position] === this.#object;
  }

  #lookUp(tape: Tape, token: number): Key {
    const name = tape.text(token);
    const known = this.#known.get(name);
    if (known) return known;
    if (!name.isWellFormed()) throw invalid(`the key ${quote(name)} holds half of a surrogate pair`);
    const spelling = new Uint8Array(tape.bytes.subarray(tape.starts[token], tape.ends[token]));
    const key = { spelling, position: this.#positionOf(name) };
    // Case and spaces give one field endless names.
    if (this.#known.size < MAX_COLUMNS) this.#known.set(name, key);
    return key;
  }
}

/** Keys that differ only in letter case or outer spaces are spellings of one, until an object has two of them. */
export class SurveyedKeys extends Keys {
  /** The positions of each key that has several spellings. */
  alternatives: number[][] = [];
  /** The positions of the keys that only looked so. */
  readonly rivals: number[] = [];

  constructor(positionOf: (name: string) => number) {
    const spellings = new Map<string, number[]>();
    super((name) => {
      const position = positionOf(name);
      const positions = spellings.get(foldName(name)) ?? [];
      spellings.set(foldName(name), positions);
      if (positions.push(position) === 2) this.alternatives.push(positions);
      return position;
    });
  }

  /** Follows the claims of an object's keys, and says whether they showed new `rivals`. */
  endObject(): boolean {
    if (this.alternatives.length === 0) return false;
    const shown = this.alternatives.filter((positions) => positions.filter((each) => this.isClaimed(each)).length > 1);
    this.alternatives = this.alternatives.filter((positions) => !shown.includes(positions));
    this.rivals.push(...shown.flat());
    return shown.length > 0;
  }
}
