import { type Batch, bytesColumn, type Column, fixedColumn } from '../../columns/column.ts';
import { concat } from '../../columns/concat.ts';
import { everyRow } from '../../columns/positions.ts';
import { take, takeBatch } from '../../columns/take.ts';
import { type Field, INT, STRING } from '../../core/types.ts';
import { type Expr, evaluate, type Syntax, tree } from '../../expr/index.ts';
import type { ShuffleRun } from '../../job/shuffle/runs.ts';
import type { Relation } from '../../table/relation.ts';
import type { Attempt } from '../../table/retry.ts';
import type { Target } from '../../table/target.ts';
import { shuffledRelation } from '../input/shuffled.ts';
import type { Load } from '../load.ts';
import { Compiler, pairKeys } from '../merge/compile.ts';
import { type Merge, matchAndCommit } from '../merge/index.ts';
import type { Rule, Rules } from '../merge/rules.ts';
import { Meta, type RecordShape } from './records.ts';
import type { Timelines } from './timelines.ts';

/**
 * An edit is what must happen to one row of the table, and an ordinary merge carries it out. Its columns are the key, an
 * `Action`, the values, for a history the version's two times, and otherwise the values that the row `keeps`.
 */

/** After a truncate, all rows go that have no edit. So there a row that stays as it is has one too. */
export const Action = { put: 0, delete: 1, none: 2 } as const;

export const VALID_FROM = 'valid_from';
export const VALID_TO = 'valid_to';

/** These stand in for the event that supplies a value: the row keeps what it has, or no event gives any. */
export const KEPT = -2;
export const NO_EVENT = -1;

/** In the column `keeps`, which is empty or has a letter for each value, this marks those that the row keeps. */
const KEEPS = 'k';

export function editFields({ key, values, time }: RecordShape): Field[] {
  return [
    ...key.map(({ type }, i) => ({ name: `key${i}`, type })),
    { name: 'action', type: INT },
    ...values.map(({ type }, i) => ({ name: `value${i}`, type })),
    ...(time ? [VALID_FROM, VALID_TO].map((name) => ({ name, type: time })) : [{ name: 'keeps', type: STRING }]),
  ];
}

/** Collects the edits that follow from some timelines. */
export class Edits {
  /** For each value, how many of the rows that are put keep their own. */
  readonly keeping: number[];
  puts = 0;
  deletes = 0;
  readonly #timelines: Timelines;
  readonly #shape: RecordShape;
  readonly #keyRows: number[] = [];
  readonly #actions: number[] = [];
  /** For each edit, the event that supplies all of its values, unless it is one of `#mixed`. */
  readonly #events: number[] = [];
  readonly #mixed: number[] = [];
  /** For each value, its supplier in each of the mixed edits. */
  readonly #suppliers: number[][];
  readonly #times: [number[], number[]] = [[], []];

  constructor(shape: RecordShape, timelines: Timelines) {
    this.#shape = shape;
    this.#timelines = timelines;
    this.keeping = shape.values.map(() => 0);
    this.#suppliers = shape.values.map(() => []);
  }

  /** `suppliers` is the one event that has all values of the row, or an event for each. */
  add(keyRow: number, action: number, suppliers: number | Int32Array = NO_EVENT): void {
    if (typeof suppliers !== 'number') this.#addMixed(suppliers);
    this.#keyRows.push(keyRow);
    this.#actions.push(action);
    this.#events.push(typeof suppliers === 'number' ? suppliers : NO_EVENT);
    if (action === Action.put) this.puts++;
    if (action === Action.delete) this.deletes++;
  }

  /** `from` and `to` are the events with the version's times. */
  addVersion(keyRow: number, action: number, from: number, to = NO_EVENT, suppliers?: Int32Array): void {
    this.add(keyRow, action, suppliers);
    this.#times[0].push(from);
    this.#times[1].push(to);
  }

  /** A value that no event gives is the column's default, which is among the `defaults` unless it is NULL. */
  toBatch(defaults: readonly (Expr | null)[]): Batch {
    const timelines = this.#timelines;
    const { firstWithValues: first } = timelines;
    const shared = rowsOfEvents(this.#events, first, -1);
    // Most often each key has one change, whose values need not even be copied.
    const whole = shared.every((row, i) => row === i) ? everyRow(shared.length) : shared;
    const values = timelines.values.map((column, i) => {
      if (this.#mixed.length === 0) return take(column, whole);
      const blank = defaults[i] && evaluate(defaults[i], { length: 1, columns: [] });
      const rows = withRows(shared, this.#mixed, rowsOfEvents(this.#suppliers[i], first, blank ? column.length : -1));
      return take(blank ? concat([column, blank]) : column, rows);
    });
    const last = this.#shape.time
      ? this.#times.map((events) => take(timelines.column(Meta.time), Int32Array.from(events)))
      : [this.#keeps()];
    const { length, columns: key } = takeBatch(timelines.keys, Int32Array.from(this.#keyRows));
    return { length, columns: [...key, fixedColumn(INT, Int32Array.from(this.#actions)), ...values, ...last] };
  }

  #addMixed(suppliers: Int32Array): void {
    this.#mixed.push(this.#keyRows.length);
    for (let i = 0; i < this.keeping.length; i++) {
      this.#suppliers[i].push(suppliers[i]);
      if (suppliers[i] === KEPT) this.keeping[i]++;
    }
  }

  #keeps(): Column {
    const width = this.keeping.length;
    const letters = Buffer.alloc(this.#mixed.length * width, '-');
    for (const [i, events] of this.#suppliers.entries())
      if (this.keeping[i] > 0) markKept(letters.subarray(i), width, events);
    const offsets = new Int32Array(this.#keyRows.length + 1);
    for (const edit of this.#mixed) offsets[edit + 1] = width;
    for (let edit = 1; edit < offsets.length; edit++) offsets[edit] += offsets[edit - 1];
    return bytesColumn(STRING, offsets, letters);
  }
}

function rowsOfEvents(events: readonly number[], first: number, blank: number): Int32Array {
  const rows = new Int32Array(events.length);
  for (let i = 0; i < rows.length; i++) rows[i] = events[i] < 0 ? blank : events[i] - first;
  return rows;
}

function withRows(rows: Int32Array, places: readonly number[], others: Int32Array): Int32Array {
  const changed = rows.slice();
  for (let i = 0; i < others.length; i++) changed[places[i]] = others[i];
  return changed;
}

function markKept(letters: Uint8Array, step: number, events: readonly number[]): void {
  for (let i = 0; i < events.length; i++) if (events[i] === KEPT) letters[i * step] = KEEPS.charCodeAt(0);
}

export interface EditSummary {
  runs: ShuffleRun[];
  reads: Relation['reads'];
  /** For each value, whether no row that is put keeps its own, some do, or all. */
  keeping: ('none' | 'some' | 'all')[];
  hasDeletes: boolean;
  /** Whether the rows that have no edit go. */
  truncates: boolean;
}

export async function mergeEdits(
  load: Load,
  target: Target,
  shape: RecordShape,
  { runs, reads, keeping, hasDeletes, truncates }: EditSummary,
  applies: Merge['applies'],
): Promise<Attempt> {
  const { run } = load;
  const on = shape.key.map(({ name }, i): [string, string] => [name, `key${i}`]);
  const { binary, call, name: column, number, text } = tree;
  const end = shape.time ? [[VALID_TO, { sql: column('s', VALID_TO) }]] : [];
  if (shape.time) on.push([VALID_FROM, VALID_FROM]);
  const inserted = shape.values.map(({ name }, i) => [name, { sql: column('s', `value${i}`) }]);
  const updated = shape.values.flatMap(({ name }, i) => {
    const keeps = binary('=', call('substring', column('s', 'keeps'), number(i + 1), number(1)), text(KEEPS));
    const given = column('s', `value${i}`);
    const sql = keeping[i] === 'none' ? given : call('if', keeps, column('t', name), given);
    return keeping[i] === 'all' ? [] : [[name, { sql }]];
  });
  const hasAction = (action: number): Syntax => binary('=', column('s', 'action'), number(action));
  const puts = hasDeletes || truncates ? hasAction(Action.put) : undefined;
  const clauses: (Rule | false)[] = [
    updated.length + end.length > 0 && {
      when: 'matched',
      condition: puts,
      set: Object.fromEntries([...updated, ...end]),
    },
    hasDeletes && { when: 'matched', condition: hasAction(Action.delete) },
    { when: 'notMatched', condition: puts, set: Object.fromEntries([...inserted, ...end]) },
    truncates && { when: 'bySource' },
  ];
  const rules: Rules = {
    clauses: clauses.filter((clause) => clause !== false),
    on,
    isStrategy: false,
    duplicates: 'last',
    nullKeys: 'equal',
    orderBy: [],
    ordering: { isTableOrder: false, descending: false },
    keepsTombstones: false,
  };
  const source = { ...shuffledRelation('the changes', editFields(shape), runs), reads };
  const keys = pairKeys(on, target, source, run.job.startedAt);
  const compiler = new Compiler(target, source, keys, { keepsLacked: false, now: run.job.startedAt });
  const program = await compiler.compile(rules.clauses);
  return matchAndCommit({ run, load, rules, source, target, keys, program, applies }, true);
}
