import { BATCH_ROWS, type Batch, pick } from '../../columns/column.ts';
import { sliceBatch } from '../../columns/slice.ts';
import { sortByKey } from '../../columns/sort.ts';
import { takeBatch } from '../../columns/take.ts';
import { MiB } from '../../core/units.ts';
import type { JobRun } from '../../job/run.ts';
import { divideInbox } from '../../job/shuffle/divide.ts';
import { relay, relayTask } from '../../job/shuffle/relay.ts';
import { type Inbox, inboxesOf, runBytes, type ShuffleLayout, type ShuffleRun } from '../../job/shuffle/runs.ts';
import { routeByHash, Scatter, type ScatterPlan } from '../../job/shuffle/scatter.ts';
import type { TaskKind } from '../../job/task.ts';
import type { Direction } from '../../spec/query/syntax.ts';
import { withErrorContext } from '../../table/error-context.ts';
import type { Scan, SourceBatch, Split } from '../../table/relation.ts';
import type { JoinSources } from '../join/plan.ts';
import { aggregateBatch, type Measure } from './measures.ts';
import { sortKeyColumns } from './sort-key.ts';

/** A consumer should get about this many bytes. */
const INBOX_BYTES = 128 * MiB;
const MAX_PARTITIONS = 8192;
/** The usual row group is aggregated in one piece. */
const PIECE_ROWS = 2 * BATCH_ROWS;

/**
 * A shuffle of sorted runs, which is how a query groups, numbers and sorts rows. Its producers and consumers hold only
 * a share of `memory`, however many rows or keys there are.
 */
export interface Exchange {
  layout: ShuffleLayout & { key: number[] };
  /** Rows that agree in this many leading columns go to the same partition. */
  hashed: number;
  partitions: number;
  /** `partial` turns input into states before they are sent, and `merge` turns states of one key into one. */
  measures?: { partial: Measure[]; merge: Measure[] };
  /** Each of the input's columns after the hashed ones that has an order here is replaced with its sort key. */
  orders?: Direction[];
  /** Only this many of the first rows are needed. */
  top?: number;
}

type ExchangePlan = Exchange & Pick<Scan, 'reader'>;

export function scatterPlanOf({ layout, hashed, partitions, measures }: Exchange): ScatterPlan {
  return {
    layout,
    route: ({ columns, length }) => routeByHash(columns.slice(0, hashed), length, partitions),
    reduce: measures && ((sorted) => aggregateBatch(sorted, hashed, measures.merge)),
  };
}

export const relayExchangeTask = relayTask('relay for a query', scatterPlanOf);

export function exchangeTask(sources: JoinSources): TaskKind<ExchangePlan, Split, ShuffleRun> {
  return {
    name: 'shuffle for a query',
    explains: 'if-small',
    weigh: (split) => split.bytes,
    divide: (split, { reader }) => sources.divide(reader, split),
    run: (context, plan, splits) =>
      Scatter.using(context, scatterPlanOf(plan), async (send) => {
        for await (const batch of sources.read(context, plan.reader, splits)) {
          for (let start = 0; start < batch.length; start += PIECE_ROWS) {
            const rows = sliceBatch(batch, start, Math.min(start + PIECE_ROWS, batch.length));
            const origin: SourceBatch['origin'] = batch.origin && ((row) => batch.origin?.(start + row) ?? {});
            await send(withErrorContext(undefined, origin, () => prepared(plan, rows)));
          }
        }
      }),
  };
}

function prepared({ layout, hashed, measures, orders = [], top = Infinity }: Exchange, batch: Batch): Batch {
  if (measures) return aggregateBatch(batch, hashed, measures.partial);
  const columns = batch.columns.flatMap((column, i) => {
    const order = orders[i - hashed] as Direction | undefined;
    return order ? sortKeyColumns(column, order) : [column];
  });
  const rows = { length: batch.length, columns };
  return top < rows.length ? takeBatch(rows, sortByKey(pick(rows, layout.key)).subarray(0, top)) : rows;
}

/** Into how many parts some bytes of rows are divided, so that each is of a good size and no worker is idle. */
export function partCount({ job }: JobRun, bytes: number): number {
  const busy = bytes >= job.inlineBytes ? job.workers : 1;
  return Math.min(job.spec.tasks ?? Math.max(Math.ceil(bytes / INBOX_BYTES), busy), MAX_PARTITIONS);
}

/** Runs the producers. The inboxes of one partition are ranges of its keys, in order, unless `whole` keeps it in one. */
export async function runExchange(
  sources: JoinSources,
  run: JobRun,
  { reader, splits }: Scan,
  exchange: Exchange,
  whole = false,
): Promise<Inbox[]> {
  const sent = await run.stage(exchangeTask(sources), { ...exchange, reader }, splits);
  const runs = await relay(run, relayExchangeTask, exchange, sent);
  const share = runBytes(runs) / partCount(run, runBytes(runs));
  return inboxesOf(runs).flatMap((inbox) =>
    divideInbox(exchange.layout, inbox, whole ? 1 : Math.round(runBytes(inbox.runs) / share)),
  );
}
