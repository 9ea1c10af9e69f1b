import { sum } from '../core/collections.ts';
import type { Expr } from '../expr/index.ts';
import { LIGHT_BYTES } from '../job/packing.ts';
import type { JobRun } from '../job/run.ts';
import type { TableSource } from '../spec/source.ts';
import type { Relation, SourceKind, Split } from './relation.ts';

/** Each compaction that a plan steps over costs two more plans of a scan. */
const MAX_SKIPPED_COMPACTIONS = 8;

/** How a table format finds what differs between two snapshots, and reads the splits of its `Side`s. */
export interface DifferenceKind<Reader, Content> extends Pick<SourceKind<Reader, Content>, 'read' | 'divide'> {
  open(run: JobRun, source: TableSource & { since: number | string }): Promise<Difference<Reader, Content>>;
}

/** Two snapshots of a table, both seen through the columns of the later one. */
export interface Difference<Reader, Content> extends Pick<Relation, 'label' | 'fields' | 'reads'> {
  /** The positions of the columns that identify a row: a key, a row id or none. */
  key: number[];
  /**
   * The earlier snapshot's rows, with those of the added sides and without those of the removed ones, are the later
   * one's. A row may be both added and removed. Rows that fail `where` may be left out. Call it inside `remember`.
   */
  plan(where: Expr | undefined): Promise<Side<Reader, Content>[]>;
}

/** Rows with all of the fields, which were either added or removed. */
export interface Side<Reader, Content> {
  isAdded: boolean;
  reader: Reader;
  splits: Split<Content>[];
}

/** A commit that rewrote files of some `size`, in any unit, and changed no row. */
export interface Compaction<Snapshot> {
  before: Snapshot;
  after: Snapshot;
  size: number;
}

export function bytesOfSides(sides: readonly Side<unknown, unknown>[]): number {
  return sum(sides, ({ splits }) => sum(splits, ({ bytes }) => bytes));
}

/**
 * Compares two snapshots. A compaction between them makes every file differ that it rewrote, so it may be cheaper to
 * add up the differences before and after it. `findCompactions` gives them oldest first.
 */
export async function compareAroundCompactions<Snapshot, Reader, Content>(
  { job }: JobRun,
  [first, last]: [Snapshot, Snapshot],
  findCompactions: () => Promise<Compaction<Snapshot>[]>,
  compare: (earlier: Snapshot, later: Snapshot) => Promise<Side<Reader, Content>[]>,
): Promise<Side<Reader, Content>[]> {
  const direct = await compare(first, last);
  if (bytesOfSides(direct) <= Math.min(job.inlineBytes, LIGHT_BYTES)) return direct;
  const compactions = await findCompactions();
  if (compactions.length === 0) return direct;
  const largest = compactions.toSorted((a, b) => b.size - a.size).slice(0, MAX_SKIPPED_COMPACTIONS);
  const stepwise: Side<Reader, Content>[] = [];
  let start = first;
  for (const { before, after } of compactions.filter((each) => largest.includes(each))) {
    stepwise.push(...(await compare(start, before)));
    start = after;
  }
  stepwise.push(...(await compare(start, last)));
  return bytesOfSides(stepwise) < bytesOfSides(direct) ? stepwise : direct;
}
