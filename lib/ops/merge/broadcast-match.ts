import { type Batch, batchBytes, eitherNull, pick } from '../../columns/column.ts';
import { KeyIndex } from '../../columns/key-index.ts';
import { compose, rowsHolding, rowsOtherThan, setRows } from '../../columns/positions.ts';
import { takeBatch } from '../../columns/take.ts';
import { mapConcurrently } from '../../core/collections.ts';
import type { JobRun } from '../../job/run.ts';
import { gatherWhole, type HeldRows } from '../../job/shuffle/gather.ts';
import { type Inbox, runBytes, runRows } from '../../job/shuffle/runs.ts';
import type { TaskContext, TaskKind } from '../../job/task.ts';
import { below } from '../../storage/store.ts';
import type { Split } from '../../table/relation.ts';
import { Chains, endsAtOnce, type Index, markChains } from '../join/kernel/pairs.ts';
import { SortedIndex } from '../join/kernel/sorted-index.ts';
import { Clauses } from './clauses.ts';
import { type EditOutput, editSplits, insertUnmatched, type SourceMatcher } from './edit.ts';
import { type MatchPlan, targetKeys } from './match.ts';
import { hasClause } from './program.ts';
import { actingMatches, type Candidates } from './repeated-keys.ts';
import { usingRerouter } from './rerouted-rows.ts';
import { reducerOf } from './source.ts';

const CONCURRENT_READS = 16;

interface BroadcastPlan extends MatchPlan {
  inbox: Inbox;
}

interface BroadcastOutput extends EditOutput {
  sourceRows: number;
  /** The location of a scratch file with a byte for each source row as it was sent, which is 1 if its key matched. */
  marks?: string;
}

interface Unmatched extends Partial<Pick<BroadcastOutput, 'sourceRows'>> {
  marks: string[];
  bytes: number;
}

/** Matches a source that fits in memory. Every task holds all of it, so no row of the target is shuffled. */
export async function matchByBroadcast(
  run: JobRun,
  match: MatchPlan,
  inbox: Inbox,
  splits: readonly Split[],
): Promise<EditOutput[]> {
  const plan = { ...match, inbox };
  const edits = await run.stage(broadcastTask, plan, splits);
  if (edits.length > 0 && !hasClause(plan.program, 'notMatched')) {
    edits[0] = { ...edits[0], counts: { ...edits[0].counts, sourceCount: edits[0].sourceRows } };
    return edits;
  }
  const marks = edits.flatMap((output) => output.marks ?? []);
  const unmatched = { marks, sourceRows: edits.at(0)?.sourceRows, bytes: runBytes(inbox.runs) };
  return [...edits, ...(await run.stage(unmatchedTask, plan, [unmatched]))];
}

export const broadcastTask: TaskKind<BroadcastPlan, Split, BroadcastOutput> = {
  name: 'match and edit',
  tasksPerWorker: 1,
  weigh: (split) => split.bytes,
  async run(context, plan, splits) {
    const held = await loadSource(context, plan);
    const { rows: source, order } = held;
    const index = indexOf(context, takeBatch(pick(source, plan.prepared.key), order), batchBytes(source));
    const matched = new Uint8Array(source.length);
    const hasRepeats = !endsAtOnce(index.next);
    const match: SourceMatcher = async (batch) => {
      const keys = await targetKeys(plan, batch);
      const found = findKeys(plan, index, keys);
      const targets = rowsOtherThan(found, -1);
      const firsts = compose(found, targets);
      markChains(firsts, index.next, matched);
      if (!hasRepeats || endsAtOnce(compose(index.next, firsts))) {
        return { targets, source, sources: compose(order, firsts) };
      }
      const { next } = new KeyIndex(keys.columns, keys.length);
      // Only the first of the batch's rows with a key keeps what it found.
      setRows(found, compose(next, rowsOtherThan(next, -1)), -1);
      return actingMatches(context, plan, batch, next, candidatesOf(new Chains(found, index.next, false), held));
    };
    const output = await editSplits(
      context,
      plan,
      splits.map(({ content }) => ({ content, match })),
    );
    const wanted = hasClause(plan.program, 'notMatched') && matched.includes(1);
    const marks = wanted ? below(context.scratch, `marks-${context.clock.uuid()}`) : undefined;
    if (marks) await context.store.write(marks, asSent(matched, held, index), { scratch: true });
    return [{ ...output, sourceRows: source.length, marks }];
  },
};

export const unmatchedTask: TaskKind<BroadcastPlan, Unmatched, EditOutput> = {
  name: 'insert unmatched',
  weigh: (item) => item.bytes,
  async run(context, plan, [{ marks, sourceRows }]) {
    const matched = new Uint8Array(runRows(plan.inbox.runs));
    await mapConcurrently(marks, CONCURRENT_READS, async (location) => {
      const own = await context.store.read(location);
      for (let row = 0; row < own.length; row++) matched[row] |= own[row];
    });
    const clauses = new Clauses(context, plan.program);
    const { rows, order } = await loadSource(context, plan, matched);
    const runs = await usingRerouter(context, plan.rerouting, (rerouter) =>
      insertUnmatched(plan, clauses, rerouter, takeBatch(rows, order)),
    );
    return [{ stored: [], runs, counts: { ...clauses.counts, sourceCount: sourceRows ?? rows.length } }];
  },
};

/** Every task gets the same rows in the same order. */
function loadSource(context: TaskContext, { prepared, inbox }: BroadcastPlan, skipped?: Uint8Array): Promise<HeldRows> {
  return gatherWhole(context, { layout: prepared.layout, reduce: reducerOf(prepared) }, inbox, skipped);
}

/** Turns marks in key order into marks on the rows as they were sent, which can be skipped without being sorted. */
function asSent(matched: Uint8Array, { order, sentKeys }: HeldRows, index: Index): Uint8Array {
  if (sentKeys) return Uint8Array.from(index.find(sentKeys.columns, sentKeys.length), (row) => matched[row]);
  const marks = new Uint8Array(matched.length);
  setRows(marks, compose(order, rowsHolding(matched, 1)), 1);
  return marks;
}

function indexOf({ limits, usage }: TaskContext, keys: Batch, bytes: number): Index {
  const large = keys.length > limits.maxHashRows || bytes > limits.maxHashBytes;
  usage.algorithm = limits.algorithm === 'auto' ? (large ? 'sort-merge' : 'hash') : limits.algorithm;
  return usage.algorithm === 'hash' ? new KeyIndex(keys.columns, keys.length) : new SortedIndex(keys);
}

/** For each row of the target, the first source row in key order that it matches, or -1. */
function findKeys({ prepared }: BroadcastPlan, index: Index, keys: Batch): Int32Array {
  const found = index.find(keys.columns, keys.length);
  const nulls =
    prepared.nullKeys === 'distinct' ? keys.columns.map((column) => column.nulls).reduce(eitherNull) : undefined;
  if (nulls) setRows(found, rowsHolding(nulls, 1), -1);
  return found;
}

function* candidatesOf(chains: Chains, { rows, order }: HeldRows): Generator<Candidates> {
  for (let pairs = chains.advance(); pairs.probe.length > 0; pairs = chains.advance()) {
    yield { targets: pairs.probe, source: rows, sources: compose(order, pairs.build) };
  }
}
