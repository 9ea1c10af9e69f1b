import { alignRuns } from '../../columns/align-runs.ts';
import { decodeBlock } from '../../columns/block.ts';
import { areLongRows, type Batch, batchBytes, pick } from '../../columns/column.ts';
import { comparator, firstWhere } from '../../columns/compare.ts';
import { concatBatches } from '../../columns/concat.ts';
import { keysAscend } from '../../columns/locate.ts';
import { everyRow, rowsHolding } from '../../columns/positions.ts';
import { sliceBatch } from '../../columns/slice.ts';
import { sortByKey } from '../../columns/sort.ts';
import { allRows, selectRows, takeBatch } from '../../columns/take.ts';
import { chunkByWeight, mapAhead, mapConcurrently, sum } from '../../core/collections.ts';
import { collectOldArrays } from '../../core/garbage.ts';
import { KiB, MiB } from '../../core/units.ts';
import type { ByteRange } from '../../storage/store.ts';
import type { TaskContext } from '../task.ts';
import { narrowRuns } from './divide.ts';
import { type Blocks, type Inbox, type PackedKeys, runBytes, runRows, type ShuffleLayout, unpackKeys } from './runs.ts';
import { reduceSorted, Scatter, type ScatterPlan } from './scatter.ts';
import { expandSummaries } from './summary.ts';

const MAX_READ_BYTES = 8 * MiB;
const SHORT_READ_BYTES = 512 * KiB;
const READS_AT_ONCE = 16;
const MAX_BATCH_BYTES = 32 * MiB;
/** At least this many runs are merged at once, however large their blocks. */
const MIN_FAN_IN = 8;

type GatherPlan = Omit<ScatterPlan, 'route'>;
/** An inbox whose summaries have been replaced by their runs. */
type Listed = Omit<Inbox, 'runs'> & { runs: Blocks[] };
/** Consecutive blocks that one request fetches. */
type BlockRead = Pick<Blocks, 'location' | 'sizes'> & ByteRange;

/**
 * Reads a consumer's side of a shuffle. Sorted runs come out merged, and `reduce` does to the merged rows what it did
 * to each run. Other runs come one after the other.
 */
export async function* gather(context: TaskContext, plan: GatherPlan, inbox: Inbox): AsyncGenerator<Batch> {
  const runs = await expandSummaries(context, inbox.runs);
  const listed = { ...inbox, runs: inbox.from || inbox.to ? narrowRuns(plan.layout, runs, inbox) : runs };
  yield* readRuns(context, plan, plan.layout.key ? await withFewRuns(context, plan, listed) : listed);
}

/** All rows of an inbox. `order` has their positions in `rows` by key. */
export interface HeldRows {
  rows: Batch;
  order: Int32Array;
  /** The keys of the rows as they were sent, where `reduce` has changed those rows. */
  sentKeys?: Batch;
}

/**
 * Reads the same rows as `gather` into memory, from sorted runs. Unless `reduce` has work to do, only their keys are
 * put in order, since a consumer may want few of the rows. `skipped` has a byte for each row as it was sent.
 */
export async function gatherWhole(
  context: TaskContext,
  plan: GatherPlan,
  inbox: Pick<Inbox, 'runs'>,
  skipped?: Uint8Array,
): Promise<HeldRows> {
  const { types, key = [] } = plan.layout;
  const runs = await expandSummaries(context, inbox.runs);
  const blocks: Batch[] = [];
  let end = 0;
  for await (const own of fetchBlocks(context, types, runs, MAX_READ_BYTES)) {
    for (const block of own) {
      end += block.length;
      blocks.push(skipped ? selectRows(block, rowsHolding(skipped.subarray(end - block.length, end), 0)) : block);
    }
  }
  const rows = concatBatches(blocks);
  const order = sortByKey(pick(rows, key));
  const keys = takeBatch(pick(rows, key), order);
  if (!plan.reduce || keysAscend(keys)) return { rows, order };
  const reduced = plan.reduce(takeBatch(rows, order));
  return { rows: reduced, order: everyRow(reduced.length), sentKeys: pick(rows, key) };
}

/** Merges neighbouring runs in passes, until a block of each fits in memory. Ties keep their order. */
async function withFewRuns(context: TaskContext, plan: GatherPlan, inbox: Listed): Promise<Listed> {
  const budget = context.limits.memory / 4;
  const held = (run: Blocks): number => Math.min(runBytes([run]) / run.sizes.length, budget / MIN_FAN_IN);
  const groups = chunkByWeight(inbox.runs, held, budget);
  if (groups.length <= 1) return inbox;
  const merged: Blocks[] = [];
  for (const runs of groups) merged.push(...(await mergeRuns(context, plan, { ...inbox, runs })));
  return withFewRuns(context, plan, { ...inbox, runs: merged });
}

/** The rows of an inbox as at most one run. */
async function mergeRuns(context: TaskContext, plan: GatherPlan, inbox: Listed): Promise<Blocks[]> {
  if (inbox.runs.length === 1) return inbox.runs;
  const route: ScatterPlan['route'] = ({ length }) => [{ destination: inbox.destination, rows: allRows(length) }];
  const sent = await Scatter.all(context, { layout: plan.layout, route }, readRuns(context, plan, inbox));
  const parts = await expandSummaries(context, sent);
  if (parts.length === 0) return [];
  // The parts follow each other, in their object as in their keys.
  const { destination, location, start } = parts[0];
  return [{ destination, location, start, sizes: parts.flatMap(({ sizes }) => sizes), rows: runRows(parts) }];
}

async function* readRuns(context: TaskContext, plan: GatherPlan, inbox: Listed): AsyncGenerator<Batch> {
  const { layout } = plan;
  const { key } = layout;
  const share = context.limits.memory / (hasLongRows(inbox.runs) ? 128 : 16);
  const runShare = share / inbox.runs.length;
  // A merge holds several copies of its rows, so its batches take half of the share. So do its reads, unless they get short.
  const mergedBytes = Math.min(runShare, Math.max(runShare / 2, SHORT_READ_BYTES));
  const readBytes = Math.min(key && inbox.runs.length > 1 ? mergedBytes : share, MAX_READ_BYTES);
  if (!key || inbox.runs.length === 1) return yield* readInOrder(context, layout, inbox, readBytes, 'joined');
  const joinedBytes = Math.min(share / 2, MAX_BATCH_BYTES);
  const inOrder = (run: Blocks): AsyncGenerator<Batch> =>
    readInOrder(context, layout, { ...inbox, runs: [run] }, readBytes, 'apart');
  const batches = isOneBatch(inbox, joinedBytes)
    ? [await readAtOnce(context, layout, inbox)]
    : joinWindows(alignRuns(inbox.runs.map(inOrder), key), joinedBytes);
  for await (const batch of batches) {
    const order = sortByKey(pick(batch, key));
    // Runs whose keys do not overlap are in order as they come.
    const merged = reduceSorted(plan, order.every((row, i) => row === i) ? batch : takeBatch(batch, order));
    if (merged.length > 0) yield merged;
  }
}

function isOneBatch({ runs, from, to }: Listed, bytes: number): boolean {
  return runs.length > 0 && !from && !to && runBytes(runs) <= bytes;
}

/** Joins all blocks in one copy, where aligning their runs would take two. */
async function readAtOnce(context: TaskContext, { types }: ShuffleLayout, { runs }: Listed): Promise<Batch> {
  const reads = runs.flatMap((run) => readsOf(run, MAX_READ_BYTES));
  return concatBatches((await Promise.all(reads.map((read) => readBlocks(context, types, read)))).flat());
}

function hasLongRows(runs: readonly Blocks[]): boolean {
  return areLongRows(runBytes(runs), runRows(runs));
}

/** The blocks of one request come `joined` as one batch, or else `apart`, for a caller that will copy them anyway. */
async function* readInOrder(
  context: TaskContext,
  layout: ShuffleLayout,
  inbox: Listed,
  readBytes: number,
  form: 'joined' | 'apart',
): AsyncGenerator<Batch> {
  const areLong = hasLongRows(inbox.runs);
  for await (const blocks of fetchBlocks(context, layout.types, inbox.runs, readBytes)) {
    if (areLong) collectOldArrays();
    const batches = form === 'joined' ? [concatBatches(blocks)] : blocks;
    yield* batches.map((batch) => withinInbox(batch, layout, inbox)).filter(({ length }) => length > 0);
  }
}

/** Those of some sorted rows whose keys lie in the range of an inbox. */
function withinInbox(batch: Batch, layout: ShuffleLayout, { from, to }: Listed): Batch {
  const rowAt = (bound: PackedKeys): number => {
    const compare = comparator(pick(batch, layout.key ?? []).columns, unpackKeys(bound, layout).columns);
    return firstWhere(0, batch.length, (row) => compare(row, 0) >= 0);
  };
  const start = from ? rowAt(from) : 0;
  return sliceBatch(batch, start, Math.max(to ? rowAt(to) : batch.length, start));
}

/** Gives the blocks of each request. It holds about `readBytes` and reads as much ahead, short runs several at a time. */
async function* fetchBlocks(
  context: TaskContext,
  types: ShuffleLayout['types'],
  runs: readonly Blocks[],
  readBytes: number,
): AsyncGenerator<Batch[]> {
  const reads = runs.flatMap((run) => readsOf(run, readBytes));
  const rounds = chunkByWeight(reads, ({ start, end }) => Math.max(end - start, readBytes / READS_AT_ONCE), readBytes);
  const fetchAll = (round: BlockRead[]): Promise<Batch[][]> =>
    mapConcurrently(round, READS_AT_ONCE, (read) => readBlocks(context, types, read));
  for await (const fetched of mapAhead(rounds, fetchAll)) yield* fetched;
}

/** Divides a run into reads of about `bytes`. */
function readsOf({ location, ...run }: Blocks, bytes: number): BlockRead[] {
  let offset = run.start;
  return chunkByWeight(run.sizes, (size) => size, bytes).map((sizes) => {
    const start = offset;
    offset += sum(sizes, (size) => size);
    return { location, start, end: offset, sizes };
  });
}

async function readBlocks(
  { store }: TaskContext,
  types: ShuffleLayout['types'],
  { location, start, end, sizes }: BlockRead,
): Promise<Batch[]> {
  const [bytes] = await store.readRanges(location, [{ start, end }]);
  let next = 0;
  return sizes.map((size) => {
    next += size;
    return decodeBlock(bytes.subarray(next - size, next), types);
  });
}

/** Batches of about `bytes`, each of whole windows. */
async function* joinWindows(windows: AsyncIterable<Batch[]>, bytes: number): AsyncGenerator<Batch> {
  const held: Batch[] = [];
  let size = 0;
  for await (const parts of windows) {
    held.push(...parts);
    size += sum(parts, batchBytes);
    if (size < bytes) continue;
    size = 0;
    yield concatBatches(held.splice(0));
  }
  if (held.length > 0) yield concatBatches(held);
}
