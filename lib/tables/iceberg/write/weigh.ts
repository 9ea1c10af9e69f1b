import { sum } from '../../../core/collections.ts';
import type { Field } from '../../../core/types.ts';
import { estimateBytes, type Split } from '../../../table/relation.ts';
import type { Access } from '../../../table/target.ts';
import type { PlannedFile } from '../read/plan.ts';

/** One source row may change many rows. With this floor, a task then has at most four times the work that it weighs. */
const LEAST_CHANGED_SHARE = 1 / 4;

/** Lightens the splits of a merge-on-read edit. A column that it only sets costs nothing in the rows that stay. */
export function weighedByChange(
  fields: readonly Field[],
  { scanned, fetched, touched, expectedChanges = Infinity }: Access,
  splits: Split<PlannedFile>[],
): Split<PlannedFile>[] {
  const widthOf = (columns: number[]): number =>
    estimateBytes(
      [...new Set(columns)].map((column) => fields[column]),
      1,
    );
  const readShare = widthOf([...scanned, ...fetched]) / widthOf([...scanned, ...fetched, ...touched]);
  const changedShare = Math.max(expectedChanges / sum(splits, ({ content }) => content.rowCount), LEAST_CHANGED_SHARE);
  if (!(changedShare < 1)) return splits;
  const share = readShare + changedShare * (1 - readShare);
  return splits.map((split) => ({ ...split, bytes: Math.ceil(split.bytes * share) }));
}
