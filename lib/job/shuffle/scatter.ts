import { encodeBlock } from '../../columns/block.ts';
import { areLongRows, type Batch, batchBytes, type Column, pick } from '../../columns/column.ts';
import { comparator, firstWhere } from '../../columns/compare.ts';
import { concatArrays, concatBatches } from '../../columns/concat.ts';
import { hashRows } from '../../columns/hash.ts';
import { keysAscend } from '../../columns/locate.ts';
import { sliceBatch } from '../../columns/slice.ts';
import { rowsByGroup, sortByKey } from '../../columns/sort.ts';
import { allRows, takeBatch } from '../../columns/take.ts';
import { chunkByWeight, groupBy } from '../../core/collections.ts';
import { collectOldArrays } from '../../core/garbage.ts';
import { KiB, MiB } from '../../core/units.ts';
import { type ByteRange, below, type Upload } from '../../storage/store.ts';
import { writeParts } from '../../storage/write-parts.ts';
import type { TaskContext } from '../task.ts';
import { groupNames, groupsFor } from './groups.ts';
import { type Blocks, packKeys, type ShuffleLayout, type ShuffleRun } from './runs.ts';
import { summarizeRuns } from './summary.ts';

/** A consumer holds about one block of each run. */
const BLOCK_BYTES = 256 * KiB;
/** Rows are put in order in portions of this size, which die young and so are freed soon. */
const GATHER_BYTES = 10 * MiB;
const WRITE_BYTES = 4 * MiB;
/** Before a buffer of this size is copied, the dead copies of the last one are freed. */
const LARGE_BUFFER_BYTES = 24 * MiB;
/** This differs from a hash table's seed, or the rows of one partition would crowd a few of its slots. */
const PARTITION_SEED = 0x51ed270b;

/** Some rows of a batch, ascending, and where they go. */
export interface Route {
  destination: string;
  rows: Int32Array;
}

export interface ScatterPlan {
  layout: ShuffleLayout;
  /** Gives a row at most one destination, by its values alone, since a relay routes it again. */
  route(batch: Batch): Route[];
  /** Turns sorted rows of which some have equal keys into fewer with the same order. */
  reduce?(sorted: Batch): Batch;
  /** This is set where the rows are those of one group among so many. */
  relays?: number;
}

export function reduceSorted({ layout, reduce }: Omit<ScatterPlan, 'route'>, sorted: Batch): Batch {
  if (!reduce || keysAscend(pick(sorted, layout.key ?? []))) return sorted;
  return reduce(sorted);
}

/** Sends rows to `count` numbered destinations, so that equal keys meet. */
export function routeByHash(keys: readonly Column[], length: number, count: number): Route[] {
  if (count === 1) return [{ destination: '0', rows: allRows(length) }];
  const partitions = hashRows(keys, length, PARTITION_SEED);
  for (let row = 0; row < length; row++) partitions[row] = (partitions[row] >>> 1) % count;
  return rowsByGroup(partitions, count).map((rows, partition) => ({ destination: String(partition), rows }));
}

/**
 * Writes a producer's side of a shuffle: one object, with a run for each destination whenever its buffer is full.
 * The runs of a stage's producers must go through `relay`, since they may be for groups of destinations.
 */
export class Scatter {
  readonly #context: TaskContext;
  readonly #plan: ScatterPlan;
  readonly #location: string;
  readonly #runs: Blocks[] = [];
  readonly #unsent: Uint8Array[] = [];
  #upload: Upload | undefined;
  /** A producer that has begun to send to groups keeps to them, so that no run for a destination follows one for its group. */
  #groups: number | undefined;
  #held: Batch[] = [];
  #heldBytes = 0;
  #size = 0;
  #sentSize = 0;

  /**
   * Gives `produce` a function that takes rows, and returns the runs once it is done. Rows that it sends after `endRun`
   * share no run with those before.
   */
  static async using(
    context: TaskContext,
    plan: ScatterPlan,
    produce: (send: (rows: Batch) => Promise<void>, endRun: () => Promise<void>) => Promise<void>,
  ): Promise<ShuffleRun[]> {
    const scatter = new Scatter(context, plan);
    try {
      await produce(
        (rows) => scatter.#add(rows),
        () => scatter.#flush(),
      );
      await scatter.#flush();
      const runs = summarizeRuns(context, plan.layout, scatter.#runs, (bytes) => scatter.#append(bytes));
      await scatter.#send();
      await scatter.#upload?.finish();
      context.usage.bytesShuffled += scatter.#size;
      return runs;
    } catch (error) {
      await scatter.#upload?.abort();
      throw error;
    }
  }

  static all(context: TaskContext, plan: ScatterPlan, batches: AsyncIterable<Batch>): Promise<ShuffleRun[]> {
    return Scatter.using(context, plan, async (send) => {
      for await (const batch of batches) await send(batch);
    });
  }

  private constructor(context: TaskContext, plan: ScatterPlan) {
    this.#context = context;
    this.#plan = plan;
    this.#location = below(context.scratch, `shuffle-${context.clock.uuid()}`);
  }

  async #add(rows: Batch): Promise<void> {
    if (rows.length === 0) return;
    this.#held.push(rows);
    this.#heldBytes += batchBytes(rows);
    // Joining and sorting the held rows copies them twice, and a task of a merge fills two shuffles from a third.
    // A relay holds nothing else, and longer runs save its consumers requests.
    if (this.#heldBytes < this.#context.limits.memory / (this.#plan.relays ? 4 : 8)) return;
    if (this.#heldBytes >= LARGE_BUFFER_BYTES) collectOldArrays();
    await this.#flush();
  }

  async #flush(): Promise<void> {
    if (this.#held.length === 0) return;
    const batch = concatBatches(this.#held);
    this.#held = [];
    if (areLongRows(this.#heldBytes, batch.length)) collectOldArrays();
    this.#heldBytes = 0;
    const { route, relays } = this.#plan;
    const routes = route(batch).filter(({ rows }) => rows.length > 0);
    const load = { runs: this.#runs.length, destinations: routes.length, earlier: relays };
    this.#groups ??= groupsFor(this.#context.limits.shuffle, load);
    if (routes.length === 0) return;
    await (this.#groups ? this.#writeGroups(batch, routes, this.#groups) : this.#writeRoutes(batch, routes));
  }

  async #writeRoutes(batch: Batch, routes: readonly Route[]): Promise<void> {
    const rowBytes = batchBytes(batch) / batch.length;
    for (const portion of chunkByWeight(routes, ({ rows }) => rows.length * rowBytes, GATHER_BYTES)) {
      await this.#writePortion(batch, portion);
    }
  }

  /** One gather for many destinations reads each column from memory once, and not once for each. */
  async #writePortion(batch: Batch, routes: readonly Route[]): Promise<void> {
    const { key } = this.#plan.layout;
    const orders = routes.map(({ rows }) => (key ? sortByKey(pick(batch, key), rows) : rows));
    const ordered = takeBatch(batch, orders.length === 1 ? orders[0] : concatArrays(Int32Array, orders));
    let end = 0;
    for (const { destination, rows } of routes) {
      end += rows.length;
      const run = reduceSorted(this.#plan, sliceBatch(ordered, end - rows.length, end));
      if (run.length > 0) await this.#writeRun(destination, run);
    }
  }

  /** Sorting and reducing are left to the relay. */
  async #writeGroups(batch: Batch, routes: readonly Route[], groups: number): Promise<void> {
    const destinations = routes.map(({ destination }) => destination);
    const names = groupNames(destinations, groups);
    for (const [name, own] of groupBy(routes.keys(), (i) => names[i])) {
      const rows = own.map((i) => routes[i].rows);
      await this.#writeRun(name, takeBatch(batch, concatArrays(Int32Array, rows)), groups);
    }
  }

  async #writeRun(destination: string, batch: Batch, groups?: number): Promise<void> {
    const { key, wholeKeys }: Partial<ShuffleLayout> = groups ? {} : this.#plan.layout;
    const keys = pick(batch, key ?? []);
    const compare = comparator(keys.columns);
    const blockBytes = Math.min(BLOCK_BYTES, this.#context.limits.memory / 16);
    const blockRows = Math.ceil(batch.length / Math.ceil((batchBytes(batch) || 1) / blockBytes));
    const run: Blocks = {
      destination,
      groups,
      location: this.#location,
      start: this.#size,
      sizes: [],
      rows: batch.length,
    };
    const starts: number[] = [];
    for (let start = 0; start < batch.length; ) {
      const last = Math.min(start + blockRows, batch.length) - 1;
      const end = wholeKeys ? firstWhere(last, batch.length, (row) => compare(row, last) > 0) : last + 1;
      const block = encodeBlock(sliceBatch(batch, start, end));
      starts.push(start);
      run.sizes.push(block.length);
      this.#append(block);
      if (this.#size - this.#sentSize >= WRITE_BYTES) await this.#send();
      start = end;
    }
    if (key) run.fences = packKeys(takeBatch(keys, Int32Array.from([...starts, batch.length - 1])));
    this.#runs.push(run);
  }

  #append(bytes: Uint8Array): ByteRange {
    this.#unsent.push(bytes);
    this.#size += bytes.length;
    return { start: this.#size - bytes.length, end: this.#size };
  }

  async #send(): Promise<void> {
    if (this.#unsent.length === 0) return;
    this.#upload ??= this.#context.store.upload(this.#location, { scratch: true });
    this.#sentSize = this.#size;
    await writeParts(this.#upload, this.#unsent.splice(0));
  }
}
