import { RowError } from '../../columns/cast.ts';
import { type Batch, type Column, pick } from '../../columns/column.ts';
import { concat } from '../../columns/concat.ts';
import { withType } from '../../columns/dictionary.ts';
import { compose, everyRow, numberRows, rowsHolding, setRows } from '../../columns/positions.ts';
import { rowsWhere, selectRows, take } from '../../columns/take.ts';
import { groupBy, positionIn, range } from '../../core/collections.ts';
import { invalid, type LakeError, quote } from '../../core/errors.ts';
import { columnsOf, type Expr, evaluate, matchingRows, overColumns } from '../../expr/index.ts';
import type { TaskContext } from '../../job/task.ts';
import { formatKey } from '../../table/error-context.ts';
import { KeyState } from '../../table/keyed.ts';
import { inMemory, type LazyRows, narrow, sideBySide } from '../../table/lazy-rows.ts';
import { addCounts, type Counts } from '../../table/result.ts';
import { callFunction } from './functions/call.ts';
import { inputsOf, type NewValue, type Program, versionInputs } from './program.ts';
import type { When } from './rules.ts';
import { applyVersions } from './versions/apply.ts';

/** This stands in place of a clause's number where no clause holds. */
export const NONE = -1;
export const PICK_ONE = 'choose one with orderBy, or set duplicates to "first" or "last"';

/** The error for a second source row that acts on one row of the target. `keys` has the columns of `on`. */
export function twoRowsAct({ label, key }: Program, keys: Batch, row: number): LakeError {
  return invalid(`two source rows act on the row of ${label} with ${formatKey(key.names, keys, row)}; ${PICK_ONE}`);
}

/** Runs a program on joined rows, a column at a time. It reads a column only for the rows that need it. */
export class Clauses {
  /** What the clauses have done so far. */
  readonly counts: Counts = addCounts();
  readonly #context: TaskContext;
  readonly #program: Program;

  constructor(context: TaskContext, program: Program) {
    this.#context = context;
    this.#program = program;
  }

  /**
   * The joined rows as the clauses see them, which differs only where the source has versions. `states` has a `KeyState`
   * for each row.
   */
  async withVersionsApplied(joined: LazyRows, states: Uint8Array): Promise<LazyRows> {
    const { fields, versions } = this.#program;
    if (!versions || joined.length === 0) return joined;
    const inputs = states.some((state) => state !== KeyState.none) ? versionInputs(this.#program) : [];
    const stored = await joined.read(inputs);
    const columns = new Map(inputs.map((column, i) => [column, stored.columns[i]]));
    const source = await joined.read(range(versions.keyCount + 1).map((column) => fields.length + column));
    const apply = async (): Promise<Batch> => applyVersions(versions, source, { states, columns });
    return sideBySide(joined, fields.length, inMemory(await this.#namingRow(joined, 'matched', undefined, apply)));
  }

  /** Finds each row's first clause that holds. `candidates` gives the rows that each kind of clause applies to. */
  async choose(joined: LazyRows, candidates: Partial<Record<When, Int32Array>>): Promise<Int32Array> {
    const chosen = new Int32Array(joined.length).fill(NONE);
    const open = { ...candidates };
    for (const [index, { when, condition, values }] of this.#program.clauses.entries()) {
      const rows = open[when];
      if (!rows?.length) continue;
      const own = narrow(joined, rows);
      const taken = condition
        ? compose(rows, await this.#namingRow(own, when, undefined, () => rowsMeeting(condition, own)))
        : rows;
      setRows(chosen, taken, index);
      open[when] = taken.length < rows.length ? compose(rows, rowsHolding(compose(chosen, rows), NONE)) : undefined;
      this.counts[when === 'notMatched' ? 'inserted' : values ? 'updated' : 'deleted'] += taken.length;
      if (when === 'matched') this.counts.matched += taken.length;
    }
    return chosen;
  }

  /** Divides the rows that have a clause into those whose clause deletes, and the others. */
  separateDeletes(chosen: Int32Array, acting: Int32Array): { deleting: Int32Array; keeping: Int32Array } {
    const deletes = Int32Array.from(this.#program.clauses, ({ values }) => Number(!values));
    if (!deletes.includes(1)) return { deleting: new Int32Array(), keeping: acting };
    const own = compose(deletes, compose(chosen, acting));
    return { deleting: compose(acting, rowsHolding(own, 1)), keeping: compose(acting, rowsHolding(own, 0)) };
  }

  /** Computes some columns for some rows, each row by its own clause, which must not be a delete. */
  async values(joined: LazyRows, chosen: Int32Array, rows: Int32Array, columns: readonly number[]): Promise<Batch> {
    const { clauses, fields } = this.#program;
    const own = narrow(joined, rows);
    const ownClauses = compose(chosen, rows);
    const used = clauses.flatMap((clause, index) => (ownClauses.includes(index) ? [{ ...clause, index }] : []));
    const inputs = inputsOf(used.flatMap(({ values }) => columns.map((column) => values?.[column])));
    const batch = await own.read(inputs);
    const compute = (value: NewValue, column: number, when: When, subset: Int32Array): Promise<Column> => {
      const positions = value.op === 'function' ? value.args.map((arg) => arg.position) : columnsOf(value);
      const at = positions.map((position) => positionIn(inputs, position));
      const args = selectRows(pick(batch, at), subset);
      const { name } = fields[column];
      return this.#namingRow(narrow(own, subset), when, name, async () =>
        value.op === 'function'
          ? callFunction(this.#context, value, name, args)
          : evaluate(overColumns(positions, value), args),
      );
    };
    const all = everyRow(rows.length);
    const results: Column[] = [];
    for (const column of columns) {
      // Clauses that agree on a column, as those of an upsert do, compute it together and so copy nothing.
      const groups = [...groupBy(used, ({ values }) => JSON.stringify(values?.[column])).values()];
      const computed: Column[] = [];
      const sources = new Int32Array(groups.length > 1 ? rows.length : 0);
      let offset = 0;
      for (const group of groups) {
        const indexes = group.map(({ index }) => index);
        const subset = groups.length === 1 ? all : rowsWhere(rows.length, (row) => indexes.includes(ownClauses[row]));
        computed.push(await compute(group[0].values?.[column] as NewValue, column, group[0].when, subset));
        if (groups.length > 1) numberRows(sources, subset, offset);
        offset += subset.length;
      }
      results.push(withType(groups.length === 1 ? computed[0] : take(concat(computed), sources), fields[column].type));
    }
    return { length: rows.length, columns: results };
  }

  /** Runs work on some rows, and puts the key of the row that fails into the error. */
  async #namingRow<T>(rows: LazyRows, when: When, column: string | undefined, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      const { names, target, source } = this.#program.key;
      const key = formatKey(names, await rows.read(when === 'bySource' ? target : source, Int32Array.of(error.row)), 0);
      const place = [key && `the row with ${key}`, column !== undefined && `column ${quote(column)}`].filter(Boolean);
      throw invalid(`${[this.#program.label, ...place].join(', ')}: ${error.message}`);
    }
  }
}

async function rowsMeeting(condition: Expr, rows: LazyRows): Promise<Int32Array> {
  const inputs = columnsOf(condition);
  return matchingRows(overColumns(inputs, condition), await rows.read(inputs));
}
