/**
 * With clauses a key may repeat on both sides, as long as at most one source row acts on each row of the target. The
 * pairs of such a key are as many as the product of its repeats, so they are tested a few at a time and never all held.
 */

import { RowError } from '../../columns/cast.ts';
import { type Batch, pick } from '../../columns/column.ts';
import { type Comparator, comparator } from '../../columns/compare.ts';
import { concatBatches } from '../../columns/concat.ts';
import { compose, everyRow, rowsOtherThan } from '../../columns/positions.ts';
import { rowsWhere, takeBatch } from '../../columns/take.ts';
import { fromValues } from '../../columns/values.ts';
import { allOf, anyOf, columnsOf, conjunctsOf, type Expr, matchingRows, overColumns } from '../../expr/index.ts';
import type { TaskContext } from '../../job/task.ts';
import { inMemory, type LazyRows, sideBySide, subset } from '../../table/lazy-rows.ts';
import { bytesTaken } from '../join/kernel/gather.ts';
import { Chains, markChains } from '../join/kernel/pairs.ts';
import { Clauses, NONE, twoRowsAct } from './clauses.ts';
import type { SourceMatches } from './edit.ts';
import type { MatchPlan } from './match.ts';
import { conditionInputs, type Program } from './program.ts';

/** Source rows, each beside the first row of a batch that has its key. They come in any order, and `targets` repeats. */
export type Candidates = Omit<SourceMatches, 'idle'>;

/**
 * Finds the one source row that acts on each row of a batch, and refuses a second as soon as it comes.
 * `next` has for each row of the batch the next one with the same key, or -1.
 */
export async function actingMatches(
  context: TaskContext,
  { program, prepared }: MatchPlan,
  batch: LazyRows,
  next: Int32Array,
  candidates: Iterable<Candidates> | AsyncIterable<Candidates>,
): Promise<SourceMatches> {
  const width = program.fields.length;
  const inputs = conditionInputs(program.clauses.filter(({ when }) => when === 'matched'));
  const targetInputs = inputs.filter((position) => position < width);
  const sourceInputs = inputs.flatMap((position) => (position < width ? [] : position - width));
  const stored = await batch.read(targetInputs);
  // The editor counts each pair that acts, so the counts of these trials are dropped.
  const clauses = new Clauses(context, program);
  const isMatched = new Uint8Array(batch.length);
  /** For each row of the batch, the position among `kept` of the source row that acts on it. */
  const actors = new Int32Array(batch.length).fill(NONE);
  const kept: Batch[] = [{ length: 0, columns: prepared.layout.types.map((type) => fromValues(type, [])) }];
  let keptCount = 0;

  const tryPairs = async (source: Batch, sources: Int32Array, targets: Int32Array): Promise<void> => {
    const joined = sideBySide(
      subset(inMemory(stored, targetInputs), targets),
      width,
      subset(inMemory(source), sources),
    );
    const acting = rowsOtherThan(await clauses.choose(joined, { matched: everyRow(joined.length) }), NONE);
    const second = claimRows(actors, compose(targets, acting), keptCount);
    if (second !== NONE) throw twoRowsAct(program, await joined.read(program.key.source), acting[second]);
    if (acting.length > 0) kept.push(takeBatch(source, compose(sources, acting)));
    keptCount += acting.length;
  };

  for await (const { source, sources, targets } of candidates) {
    markChains(targets, next, isMatched);
    const hopeful = rowsThatMayAct(program, source, sources);
    const chains = new Chains(compose(targets, hopeful), next, false);
    const hopefulSources = compose(sources, hopeful);
    for (let pairs = chains.advance(); pairs.probe.length > 0; pairs = chains.advance()) {
      const rows = compose(hopefulSources, pairs.probe);
      const bytes = bytesTaken(stored.columns, pairs.build) + bytesTaken(pick(source, sourceInputs).columns, rows);
      const size = Math.ceil(rows.length / Math.ceil((bytes + 1) / (context.limits.memory / 16)));
      for (let start = 0; start < rows.length; start += size) {
        await tryPairs(source, rows.subarray(start, start + size), pairs.build.subarray(start, start + size));
      }
    }
  }
  const targets = rowsOtherThan(actors, NONE);
  const idle = rowsWhere(batch.length, (row) => isMatched[row] === 1 && actors[row] === NONE);
  return { targets, source: concatBatches(kept), sources: compose(actors, targets), idle };
}

/** Numbers these rows from `first` on. It stops at one that has a number already, and gives its position in `rows`. */
function claimRows(actors: Int32Array, rows: Int32Array, first: number): number {
  for (let i = 0; i < rows.length; i++) {
    if (actors[rows[i]] !== NONE) return i;
    actors[rows[i]] = first + i;
  }
  return NONE;
}

/** The positions in `rows` of the source rows that no condition on the source alone keeps from every matched clause. */
export function rowsThatMayAct({ fields, clauses }: Program, source: Batch, rows: Int32Array): Int32Array {
  const isOfSource = (conjunct: Expr): boolean => columnsOf(conjunct).every((position) => position >= fields.length);
  const filters = clauses
    .filter(({ when }) => when === 'matched')
    .map(({ condition }) => allOf(conjunctsOf(condition).filter(isOfSource)));
  if (filters.includes(undefined)) return everyRow(rows.length);
  const filter = anyOf(filters as Expr[]);
  if (!filter) return new Int32Array();
  const inputs = columnsOf(filter);
  const positions = inputs.map((position) => position - fields.length);
  try {
    return matchingRows(overColumns(inputs, filter), takeBatch(pick(source, positions), rows));
  } catch (error) {
    // A condition on the target may guard the part that failed, so the pairs must decide.
    if (error instanceof RowError) return everyRow(rows.length);
    throw error;
  }
}

/** Finds repeats among rows that come in key order, where the rows of one key may span several batches. */
export class RepeatFinder {
  #lastKey: Batch | undefined;

  /** Those of `rows` that have the key of the one before. `same` compares two rows of `keys`. */
  repeats(keys: Batch, rows: Int32Array, same: Comparator): Int32Array {
    if (rows.length === 0) return rows;
    const goesOn = this.#lastKey !== undefined && comparator(keys.columns, this.#lastKey.columns)(rows[0], 0) === 0;
    this.#lastKey = takeBatch(keys, rows.slice(-1));
    return rows.filter((row, i) => (i === 0 ? goesOn : same(rows[i - 1], row) === 0));
  }
}
