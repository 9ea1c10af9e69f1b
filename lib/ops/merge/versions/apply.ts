import { RowError } from '../../../columns/cast.ts';
import {
  type Batch,
  type Column,
  fixedColumn,
  type ListColumn,
  type StructColumn,
  wordsOf,
} from '../../../columns/column.ts';
import type { Comparator } from '../../../columns/compare.ts';
import { concat } from '../../../columns/concat.ts';
import { constant, take } from '../../../columns/take.ts';
import { quote } from '../../../core/errors.ts';
import { BOOLEAN } from '../../../core/types.ts';
import { type Expr, evaluate, overColumns } from '../../../expr/index.ts';
import { KeyState } from '../../../table/keyed.ts';
import { Presence } from '../../../table/relation.ts';
import { byAge, type Ordering } from '../order.ts';
import { deleteFlags } from './pack.ts';
import type { VersionColumn, VersionPlan } from './plan.ts';

/** What a version does. One that is older than its key's row does nothing. */
const Effect = { none: 0, update: 1, insert: 2, delete: 3 } as const;

/** The rows that the target has for some keys. */
export interface StoredRows {
  /** A `KeyState` for each key. */
  states: Uint8Array;
  /** By position in the target, the columns that the plan reads. It may be empty if all states are `none`. */
  columns: ReadonlyMap<number, Column>;
}

/** One column's values that a row may end with: a stored one for each key, a NULL, the default, and one for each version. */
interface Candidates {
  values: Column;
  /** The positions of the NULL, of the default and of the first version. */
  nothing: number;
  initial: number;
  first: number;
  presenceOf(version: number): number;
  pathUpdates: boolean;
}

/**
 * Applies each key's versions to its stored row, one after the other, as if each came in a job of its own. The result
 * has the keys, a flag for "put this row", a flag for "delete it", and then the row's value in each column of the plan.
 */
export function applyVersions(plan: VersionPlan, source: Batch, stored: StoredRows): Batch {
  const { offsets, items } = source.columns[plan.keyCount] as ListColumn;
  const fields = (items as StructColumn).children;
  const candidates = plan.columns.map((column) => candidatesOf(column, fields, stored, source.length));
  const order = plan.order.map((column) => candidates[column]);
  const { effects, puts, deletes } = decide(plan, order, offsets, deleteFlags(plan, fields), stored.states);
  const groupEffects = plan.groups.map((group) => {
    const sequence = group.order.map((column) => candidates[column]);
    return withoutLateUpdates(effects, sequence, offsets);
  });
  const columns = candidates.map((own, column) => {
    const group = plan.groups.findIndex(({ columns }) => columns.includes(column));
    const choices = choose(
      own,
      offsets,
      groupEffects[group] ?? effects,
      plan.order.includes(column),
      plan.columns[column].name,
    );
    return take(own.values, choices);
  });
  const flags = [puts, deletes].map((own) => fixedColumn(BOOLEAN, own));
  return { length: source.length, columns: [...source.columns.slice(0, plan.keyCount), ...flags, ...columns] };
}

function candidatesOf(
  { type, target, value, presence, pathUpdates, storedValue, defaultValue }: VersionColumn,
  fields: readonly Column[],
  stored: StoredRows,
  length: number,
): Candidates {
  const before =
    (storedValue ? evaluateStored(storedValue, stored) : stored.columns.get(target ?? -1)) ??
    constant(type, null, length);
  const nothing = constant(type, null, 1);
  const initial = defaultValue ? evaluate(defaultValue, { length: 1, columns: [] }) : nothing;
  const pieces = [before, nothing, initial, ...(value === undefined ? [] : [fields[value]])];
  const presences = presence === undefined ? undefined : wordsOf(fields[presence]);
  const otherwise = value === undefined ? Presence.absent : Presence.given;
  return {
    values: { ...concat(pieces), type },
    nothing: length,
    initial: length + 1,
    first: length + 2,
    presenceOf: (version) => (presences ? presences[version] : otherwise),
    pathUpdates,
  };
}

function evaluateStored(expr: Expr, { states, columns }: StoredRows): Column | undefined {
  if (columns.size === 0) return undefined;
  return evaluate(overColumns([...columns.keys()], expr), { length: states.length, columns: [...columns.values()] });
}

function sets({ presenceOf, pathUpdates }: Candidates, version: number, effect: number): boolean {
  const presence = presenceOf(version);
  return presence === Presence.given || (presence === Presence.inPath && (pathUpdates || effect === Effect.insert));
}

/** The values that one key's row has so far in the columns of an order, as versions are applied to it. */
class RowAge {
  readonly #order: readonly Candidates[];
  readonly #comparators: Comparator[];
  /** For each column, the candidate that the row has. */
  readonly #current: Int32Array;

  constructor(order: readonly Candidates[], ordering: Ordering) {
    this.#order = order;
    this.#comparators = order.map(({ values }) => byAge(values, ordering));
    this.#current = new Int32Array(order.length);
  }

  reset(candidate: number): void {
    this.#current.fill(candidate);
  }

  /** A column that the version lacks is a tie. */
  isNewerThan(version: number): boolean {
    for (let i = 0; i < this.#order.length; i++) {
      const own = this.#order[i];
      const age = sets(own, version, Effect.update) ? this.#comparators[i](own.first + version, this.#current[i]) : 0;
      if (age !== 0) return age < 0;
    }
    return false;
  }

  advance(version: number, effect: number): void {
    for (let i = 0; i < this.#order.length; i++) {
      const own = this.#order[i];
      if (sets(own, version, effect)) this.#current[i] = own.first + version;
      else if (effect === Effect.insert) this.#current[i] = own.initial;
    }
  }
}

/** The effects on a sequence group. An update whose sequence is NULL, or below the row's, leaves the group alone. */
function withoutLateUpdates(effects: Uint8Array, sequence: readonly Candidates[], offsets: Int32Array): Uint8Array {
  const kept = effects.slice();
  const age = new RowAge(sequence, { descending: false, isTableOrder: true });
  const isNull = (version: number): boolean =>
    sequence.every((own) => sets(own, version, Effect.update) && own.values.nulls?.[own.first + version]);
  for (let key = 0; key < offsets.length - 1; key++) {
    age.reset(key);
    for (let version = offsets[key]; version < offsets[key + 1]; version++) {
      const effect = effects[version];
      if (effect === Effect.update && (isNull(version) || age.isNewerThan(version))) kept[version] = Effect.none;
      else if (effect !== Effect.none) age.advance(version, effect);
    }
  }
  return kept;
}

/** The effect of each version, and for each key whether the last one with an effect puts a row or deletes it. */
function decide(
  { ordering, ordersStoredRow, inserts }: VersionPlan,
  order: readonly Candidates[],
  offsets: Int32Array,
  isDelete: Int32Array | undefined,
  states: Uint8Array,
): { effects: Uint8Array; puts: Int32Array; deletes: Int32Array } {
  const effects = new Uint8Array(offsets[states.length]);
  const puts = new Int32Array(states.length);
  const deletes = new Int32Array(states.length);
  const age = new RowAge(order, ordering);
  for (let key = 0; key < states.length; key++) {
    let exists = states[key] === KeyState.row;
    age.reset(ordersStoredRow && states[key] !== KeyState.none ? key : states.length);
    for (let version = offsets[key]; version < offsets[key + 1]; version++) {
      if ((!exists && !inserts) || age.isNewerThan(version)) continue;
      const effect = isDelete?.[version] ? Effect.delete : exists ? Effect.update : Effect.insert;
      age.advance(version, effect);
      effects[version] = effect;
      exists = effect !== Effect.delete;
      puts[key] = Number(exists);
      deletes[key] = Number(!exists);
    }
  }
  return { effects, puts, deletes };
}

/** For each key, the candidate that its row ends with. A delete clears all columns but those of the order. */
function choose(own: Candidates, offsets: Int32Array, effects: Uint8Array, orders: boolean, name: string): Int32Array {
  const choices = new Int32Array(offsets.length - 1);
  for (let key = 0; key < choices.length; key++) {
    let choice = key;
    let inDoubt = false;
    for (let version = offsets[key]; version < offsets[key + 1]; version++) {
      const effect = effects[version];
      if (effect === Effect.none) continue;
      const isAmbiguous = own.presenceOf(version) === Presence.ambiguous && !own.values.nulls?.[choice];
      if (sets(own, version, effect)) choice = own.first + version;
      else if (effect === Effect.insert) choice = own.initial;
      else if (effect === Effect.delete && !orders) choice = own.nothing;
      // A doubt ends with the value that it is about, unless that value decided which version is newer.
      if (orders) inDoubt ||= isAmbiguous;
      else if (choice === own.first + version || effect !== Effect.update) inDoubt = false;
      else inDoubt ||= isAmbiguous;
    }
    if (inDoubt) throw ambiguity(name, key);
    choices[key] = choice;
  }
  return choices;
}

function ambiguity(name: string, key: number): RowError {
  return new RowError(
    key,
    `its JSON lacks the key ${quote(name)}, which other rows of that file have; ` +
      `set the source's "absent" to "keep" to leave the value as it is, or to "null" to clear it`,
  );
}
