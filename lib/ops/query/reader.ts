import { type Batch, fixedColumn, pick } from '../../columns/column.ts';
import { comparator } from '../../columns/compare.ts';
import { sliceBatch } from '../../columns/slice.ts';
import { selectRows } from '../../columns/take.ts';
import { invalid } from '../../core/errors.ts';
import { BIGINT, type DataType } from '../../core/types.ts';
import type { Encoded } from '../../expr/expr.ts';
import { type Expr, evaluate, matchingRows } from '../../expr/index.ts';
import { encodedToColumn } from '../../expr/literal.ts';
import { divideInbox } from '../../job/shuffle/divide.ts';
import { gather } from '../../job/shuffle/gather.ts';
import { type Inbox, runBytes } from '../../job/shuffle/runs.ts';
import type { TaskContext } from '../../job/task.ts';
import { withErrorContext } from '../../table/error-context.ts';
import type { PruningReader, Scan, SourceBatch, Split } from '../../table/relation.ts';
import type { JoinSources } from '../join/plan.ts';
import { type Exchange, scatterPlanOf } from './exchange.ts';

/** Filters the rows of its input, and computes columns from them. It has the input's splits. */
export interface ComputeStep {
  step: 'compute';
  input: Scan['reader'];
  where?: Expr;
  /** A value may read those before it, which follow the input's columns. */
  values: Expr[];
  /** A row for which `when` holds fails the job. */
  failure?: { when: Expr; message: string };
}

/** Reads the inboxes of an exchange. */
interface GatherStep {
  step: 'gather';
  exchange: Exchange;
  /** Where set, a further column numbers the rows that agree in this many leading columns. */
  numberedBy?: number;
}

/** A split of `limit` holds all splits of its input, one of `union` a `UnionSplit`, and one of `values` its columns. */
export type QueryStep =
  | ComputeStep
  | GatherStep
  | { step: 'limit'; input: Scan['reader']; offset: number; limit?: number }
  | { step: 'union'; inputs: Scan['reader'][] }
  | { step: 'values'; types: DataType[] };

export type QueryReader = QueryStep & { kind: 'query' };

export interface UnionSplit {
  input: number;
  split: Split;
}

export interface ValuesSplit {
  length: number;
  columns: Encoded[][];
}

export function readerOf(step: QueryStep): QueryReader {
  return { kind: 'query', ...step };
}

/** The reader of the files or the table whose splits a reader has, if it only computes columns from their rows. */
export function pruningReaderOf(reader: Scan['reader']): PruningReader | undefined {
  if (isComputeStep(reader)) return pruningReaderOf(reader.input);
  return 'prunes' in reader ? (reader as PruningReader) : undefined;
}

export function isComputeStep(reader: Scan['reader']): reader is QueryReader & ComputeStep {
  return 'step' in reader && reader.step === 'compute';
}

export async function* readStep(
  sources: JoinSources,
  context: TaskContext,
  reader: QueryReader,
  content: unknown,
): AsyncGenerator<SourceBatch> {
  switch (reader.step) {
    case 'compute':
      for await (const batch of sources.read(context, reader.input, [{ bytes: 0, content }]))
        yield computeBatch(reader, batch);
      return;
    case 'gather': {
      const batches = gather(context, scatterPlanOf(reader.exchange), content as Inbox);
      return yield* reader.numberedBy === undefined ? batches : numbered(batches, reader.numberedBy);
    }
    case 'limit':
      return yield* limited(sources.read(context, reader.input, content as Split[]), reader.offset, reader.limit);
    case 'union': {
      const { input, split } = content as UnionSplit;
      return yield* sources.read(context, reader.inputs[input], [split]);
    }
    case 'values': {
      const { length, columns } = content as ValuesSplit;
      yield { length, columns: columns.map((values, i) => encodedToColumn(values, reader.types[i])) };
    }
  }
}

export function divideStep(sources: JoinSources, reader: QueryReader, whole: Split): Split[] {
  if (reader.step === 'compute') return sources.divide(reader.input, whole);
  if (reader.step === 'union') {
    const { input, split } = whole.content as UnionSplit;
    return sources.divide(reader.inputs[input], split).map((part) => unionSplit(input, part));
  }
  // A cut could fall among rows that are numbered together.
  if (reader.step !== 'gather' || reader.numberedBy !== undefined) return [whole];
  return divideInbox(reader.exchange.layout, whole.content as Inbox, 2).map(inboxSplit);
}

export function unionSplit(input: number, split: Split): Split<UnionSplit> {
  return { bytes: split.bytes, content: { input, split } };
}

export function inboxSplit(inbox: Inbox): Split<Inbox> {
  return { bytes: runBytes(inbox.runs), content: inbox };
}

export function computeBatch({ where, values, failure }: ComputeStep, batch: SourceBatch): SourceBatch {
  if (failure && matchingRows(failure.when, batch).length > 0) throw invalid(failure.message);
  const kept = where && withErrorContext(undefined, batch.origin, () => matchingRows(where, batch));
  const rows = kept ? selectRows(batch, kept) : batch;
  if (rows.length === 0) return rows;
  const origin: SourceBatch['origin'] = kept && batch.origin ? (row) => batch.origin?.(kept[row]) ?? {} : batch.origin;
  const all = { length: rows.length, columns: [...rows.columns] };
  for (const value of values) all.columns.push(withErrorContext(undefined, origin, () => evaluate(value, all)));
  return { length: rows.length, columns: all.columns.slice(rows.columns.length), origin };
}

async function* limited(batches: AsyncIterable<Batch>, offset: number, limit = Infinity): AsyncGenerator<Batch> {
  let seen = 0;
  for await (const batch of batches) {
    const start = Math.max(offset - seen, 0);
    const end = Math.min(offset + limit - seen, batch.length);
    if (start < end) yield sliceBatch(batch, start, end);
    seen += batch.length;
    if (seen >= offset + limit) return;
  }
}

/** Adds `row_number` to sorted rows, whose leading columns are those of PARTITION BY. */
async function* numbered(batches: AsyncIterable<Batch>, keyCount: number): AsyncGenerator<Batch> {
  const key = Array.from({ length: keyCount }, (_, i) => i);
  let previous: Batch | undefined;
  let count = 0;
  for await (const batch of batches) {
    const keys = pick(batch, key);
    const continues = previous && comparator(previous.columns, keys.columns)(previous.length - 1, 0) === 0;
    const words = new Int32Array(2 * batch.length);
    count = writeRowNumbers(words, comparator(keys.columns), continues ? count : 0);
    previous = keys;
    yield { length: batch.length, columns: [...batch.columns, fixedColumn(BIGINT, words)] };
  }
}

/** Returns the number of the last row. `earlier` rows of the first row's partition came before these. */
function writeRowNumbers(words: Int32Array, compare: (a: number, b: number) => number, earlier: number): number {
  let number = earlier;
  for (let row = 0; 2 * row < words.length; row++) {
    number = row > 0 && compare(row - 1, row) !== 0 ? 1 : number + 1;
    words[2 * row] = number;
    words[2 * row + 1] = number / 2 ** 32;
  }
  return number;
}
