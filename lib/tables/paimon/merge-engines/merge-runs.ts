import { alignRuns } from '../../../columns/align-runs.ts';
import { type Batch, pick } from '../../../columns/column.ts';
import { comparator } from '../../../columns/compare.ts';
import { concatBatches } from '../../../columns/concat.ts';
import { findSorted } from '../../../columns/locate.ts';
import { compose, everyRow, setRows } from '../../../columns/positions.ts';
import { sortByKey } from '../../../columns/sort.ts';
import { selectRows, takeBatch } from '../../../columns/take.ts';
import { type Fold, historiesOf } from './fold.ts';
import type { Histories } from './steps.ts';

/** Chooses among records that are each the last word on their key, except for those marked as `replaced`. Ascending. */
type Choose = (records: Batch, replaced?: Uint8Array) => Int32Array;

interface RunMerge {
  key: readonly number[];
  fold: Fold;
  choose: Choose;
  /** The columns of the result. */
  output: readonly number[];
}

/** Merges sorted runs of records into the chosen results, in key order. */
export async function* mergeRuns(runs: readonly AsyncIterable<Batch>[], merge: RunMerge): AsyncGenerator<Batch> {
  for await (const batches of runs.length > 1 ? alignRuns(runs, merge.key) : runs[0]) {
    const merged = mergeWindow([batches].flat(), merge);
    if (merged.length > 0) yield merged;
  }
}

/**
 * Merges batches that each ascend by key. The largest, which is usually most of the rows, is neither sorted nor
 * folded: the others' keys are looked up in it, and only its `output` columns are copied.
 */
function mergeWindow(batches: readonly Batch[], { key, fold, choose, output }: RunMerge): Batch {
  const base = batches.reduce((largest, batch) => (batch.length > largest.length ? batch : largest));
  if (batches.length === 1) return selectRows(pick(base, output), choose(base));

  const rest = concatBatches(batches.filter((batch) => batch !== base));
  const keys = pick(rest, key);
  const own = historiesOf(sortByKey(keys), comparator(keys.columns));
  const heads = compose(own.rows, own.starts.subarray(0, -1));
  const places = findSorted(takeBatch(keys, heads), pick(base, key));
  const replaced = new Uint8Array(base.length);
  const { met, histories } = meetBase(own, places, replaced);
  const patch = fold.apply(concatBatches([rest, takeBatch(base, met)]), histories);

  const fromBase = choose(base, replaced);
  const fromPatch = choose(patch);
  if (fromPatch.length === 0) return selectRows(pick(base, output), fromBase);
  // Copying a whole column is cheaper than gathering most of it twice.
  const sparse = 4 * fromBase.length < base.length;
  const kept = sparse ? takeBatch(pick(base, output), fromBase) : pick(base, output);
  const rows = interleave(fromBase, fromPatch, places, sparse ? everyRow(kept.length) : fromBase, kept.length);
  return takeBatch(concatBatches([kept, pick(patch, output)]), rows);
}

/**
 * Marks the base's rows that histories `met`, and turns their `places` into plain positions. In the new histories the
 * base's rows come first, and are numbered on from the others.
 */
function meetBase(own: Histories, places: Int32Array, replaced: Uint8Array): { met: Int32Array; histories: Histories } {
  const met = new Int32Array(places.length);
  const histories = {
    rows: new Int32Array(own.rows.length + places.length),
    starts: new Int32Array(own.starts.length),
  };
  const count = joinHistories(own, places, met, histories);
  setRows(replaced, met.subarray(0, count), 1);
  return {
    met: met.subarray(0, count),
    histories: { ...histories, rows: histories.rows.subarray(0, own.rows.length + count) },
  };
}

function joinHistories(own: Histories, places: Int32Array, met: Int32Array, { rows, starts }: Histories): number {
  const { rows: ownRows, starts: ownStarts } = own;
  let count = 0;
  for (let key = 0, end = 0; key < places.length; key++) {
    if (places[key] >= 0) {
      rows[end++] = ownRows.length + count;
      met[count++] = places[key];
    } else places[key] = ~places[key];
    for (let i = ownStarts[key]; i < ownStarts[key + 1]; i++) rows[end++] = ownRows[i];
    starts[key + 1] = end;
  }
  return count;
}

/** The chosen rows in key order, within a batch that has the base's at `baseRows`, and the patch from `patchStart`. */
function interleave(
  fromBase: Int32Array,
  fromPatch: Int32Array,
  places: Int32Array,
  baseRows: Int32Array,
  patchStart: number,
): Int32Array {
  const rows = new Int32Array(fromBase.length + fromPatch.length);
  for (let out = 0, kept = 0, next = 0; out < rows.length; out++) {
    const patchFirst =
      next < fromPatch.length && (kept === fromBase.length || places[fromPatch[next]] <= fromBase[kept]);
    rows[out] = patchFirst ? patchStart + fromPatch[next++] : baseRows[kept++];
  }
  return rows;
}
