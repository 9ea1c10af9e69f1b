import { distance as editDistance } from 'fastest-levenshtein';
import { finderBy } from './collections.ts';
import { invalid, quote } from './errors.ts';
import type { Field } from './types.ts';

/** What the spellings of one name have in common. */
export const foldName = (name: string): string => name.trim().toLowerCase();

export function namesOf(fields: readonly Field[]): string[] {
  return fields.map((field) => field.name);
}

/** Names, or things that have one. */
type Named = readonly (string | { name: string })[];

const nameOf = (item: Named[number]): string => (typeof item === 'string' ? item : item.name);
const findExact = finderBy(nameOf);
const findFolded = finderBy((item: Named[number]) => foldName(nameOf(item)));

/** The position of just this spelling of a name, or -1. */
export function findExactName(name: string, names: Named): number {
  return findExact(names, name)[0] ?? -1;
}

/** The positions of a name in any case, and with any outer spaces. */
export function findNamesakes(name: string, names: Named): readonly number[] {
  return findFolded(names, foldName(name));
}

/** The position of a name, or -1. Without an exact match, case and outer spaces are ignored if that is unambiguous. */
export function findName(name: string, names: Named): number {
  const exact = findExactName(name, names);
  if (exact >= 0) return exact;
  const loose = findNamesakes(name, names);
  return loose.length === 1 ? loose[0] : -1;
}

/** This is `findName`, but a name that binds nowhere is an error. `owner` says whose columns these are. */
export function requireName(name: string, names: Named, owner: string): number {
  const index = findName(name, names);
  if (index < 0) throw invalid(`${owner} has no column ${quote(name)}; ${suggest(name, names.map(nameOf))}`);
  return index;
}

/** For each wanted name, the position of the given name that binds to it, or -1. No given name binds twice. */
export function bindNames(wanted: readonly string[], given: readonly string[]): number[] {
  const positions = wanted.map((name) => findExactName(name, given));
  given.forEach((name, position) => {
    if (findExactName(name, wanted) >= 0) return;
    const index = findName(name, wanted);
    if (index < 0) return;
    if (positions[index] >= 0) {
      throw invalid(
        `the columns ${quote(given[positions[index]])} and ${quote(name)} both match ${quote(wanted[index])}`,
      );
    }
    positions[index] = position;
  });
  return positions;
}

/** The first name that comes for a second time, if any does. */
export function findRepeat(names: readonly string[]): string | undefined {
  return names.find((name, position) => findExactName(name, names) < position);
}

export function checkDistinct(names: readonly string[]): void {
  const repeat = findRepeat(names);
  if (repeat !== undefined) throw invalid(`the column ${quote(repeat)} is named twice`);
}

/** The remedy for an unknown name: the nearest known one, or else all of them. */
export function suggest(name: string, names: readonly string[]): string {
  const distances = names.map((other) => editDistance(foldName(name), foldName(other)));
  const least = Math.min(...distances);
  if (least <= Math.max(1, name.length / 3)) return `did you mean ${quote(names[distances.indexOf(least)])}?`;
  return `it has ${names.slice(0, 20).join(', ') || 'none'}${names.length > 20 ? ', …' : ''}`;
}

/** The field that `findName` finds, if any. */
export function fieldNamed<Own extends Field>(name: string, fields: readonly Own[] = []): Own | undefined {
  return fields[findName(name, fields)];
}
