import { sum } from '../../core/collections.ts';
import { invalid } from '../../core/errors.ts';
import { formatSize, MiB } from '../../core/units.ts';
import { anyOf, type Expr } from '../../expr/index.ts';
import type { JobRun } from '../../job/run.ts';
import { runBytes } from '../../job/shuffle/runs.ts';
import type { TaskKind } from '../../job/task.ts';
import type { Split } from '../../table/relation.ts';
import { addCounts, type Counts, type JobCounts } from '../../table/result.ts';
import type { Attempt } from '../../table/retry.ts';
import type { Change, Target } from '../../table/target.ts';
import { setAsideBadRows } from '../input/bad-rows.ts';
import { matchByBroadcast } from './broadcast-match.ts';
import { type EditOutput, type EditPlan, editSplits, planEdit } from './edit.ts';
import type { Merge } from './index.ts';
import { conditionInputs, type Program } from './program.ts';
import { commitEdits } from './rerouted-rows.ts';
import { scanSource } from './scan-source.ts';
import { matchByShuffle } from './shuffle-match.ts';
import { shuffleSource } from './source.ts';

const PARTITION_BYTES = 256 * MiB;
/** A target's batches follow its own width. Beside source rows wider than this, they shrink to match `EDIT_BYTES` of those. */
const WIDE_ROW_BYTES = 256;
const EDIT_BYTES = 16 * MiB;

/**
 * Merges into any target. It sorts the source by key, plans the splits of the target that those keys can reach, matches
 * and edits the rows of each split, and commits.
 */
export async function mergeByScan(merge: Merge, allowEmptySource: boolean | undefined): Promise<Attempt> {
  const { run, source, target, keys } = merge;
  const { program, prepared, columns, scan } = await scanSource(merge, keys);
  const { reader, splits: sourceSplits } = scan;
  // Planners may differ in their memory, and the journal must not.
  const maxBroadcast = await run.remember('limit the broadcast', async () => run.context.limits.memory / 2);
  const estimate = sum(sourceSplits, (split) => split.bytes);
  const partitions =
    estimate <= maxBroadcast
      ? 1
      : Math.max(run.job.spec.tasks ?? run.job.workers, Math.ceil(estimate / PARTITION_BYTES));
  run.note(
    `Match about ${formatSize(estimate)} of source rows against the keys of ${target.label} by ${partitions === 1 ? 'broadcast' : 'shuffle'}, and prune by the range of their keys.`,
  );
  const { inboxes, sourceCount, reach } = await shuffleSource(
    run,
    { reader, columns, prepared, routing: { partitions } },
    sourceSplits,
  );

  const bySource = program.clauses.filter(({ when }) => when === 'bySource');
  if (sourceCount === 0 && !allowEmptySource && bySource.some(({ values }) => !values)) {
    throw invalid(
      `the source has no rows, so whenNotMatchedBySource could empty ${target.label}; set allowEmptySource to allow that`,
    );
  }
  const rejected = await setAsideBadRows(run, scan);
  const basis = { reads: source.reads, changeIndex: merge.applies?.changeIndex };
  const ownCounts = { ...rejected, ...merge.applies?.counts };
  if (sourceCount === 0 && bySource.length === 0) return countAndCommit(run, target, [], basis, () => ownCounts);
  const where = whereAny([...(sourceCount > 0 ? [reach(program)] : []), ...bySource.map(({ condition }) => condition)]);
  const scanned = [...program.key.target, ...conditionInputs(bySource)];
  const sourceBytes = sum(inboxes, ({ runs }) => runBytes(runs));
  const isWide = sourceBytes > Math.max(EDIT_BYTES, WIDE_ROW_BYTES * sourceCount);
  const maxRows = isWide ? Math.ceil((EDIT_BYTES * sourceCount) / sourceBytes) : undefined;
  const broadcasts = partitions === 1 && inboxes.length === 1 && sourceBytes <= maxBroadcast;
  const { plan, splits } = await planEdit(run, target, program, {
    scanned,
    where,
    filters: bySource.length === 0,
    maxRows,
    expectedChanges: broadcasts && bySource.length === 0 ? sourceCount : undefined,
  });
  const via = broadcasts ? 'broadcast' : 'shuffle';
  run.note(`The source has ${formatSize(sourceBytes)}, and is matched by ${via}.`, via);
  const outputs = broadcasts
    ? await matchByBroadcast(run, { ...plan, prepared }, inboxes[0], splits)
    : await matchByShuffle(run, { ...plan, prepared, partitions }, inboxes, splits);
  return countAndCommit(run, target, outputs, basis, (counts) => ({
    sourceCount,
    duplicates: sourceCount - counts.sourceCount,
    ...ownCounts,
  }));
}

export const editTask: TaskKind<EditPlan, Split, EditOutput> = {
  name: 'edit rows',
  weigh: (split) => split.bytes,
  run: async (context, plan, splits) => [await editSplits(context, plan, splits)],
};

/** Applies clauses that need nothing but the row itself, so that nothing is matched or shuffled. */
export async function editInPlace(
  run: JobRun,
  target: Target,
  program: Program,
  recount?: (counts: Counts) => Partial<Counts>,
): Promise<Attempt> {
  const { clauses } = program;
  const where = whereAny(clauses.map(({ condition }) => condition));
  const { plan, splits } = await planEdit(run, target, program, {
    scanned: conditionInputs(clauses),
    where,
    filters: true,
  });
  return countAndCommit(run, target, await run.stage(editTask, plan, splits), { reads: [] }, recount);
}

function countAndCommit(
  run: JobRun,
  target: Target,
  outputs: readonly EditOutput[],
  basis: Pick<Change, 'reads' | 'changeIndex'>,
  recount?: (counts: Counts) => Partial<JobCounts>,
): Promise<Attempt> {
  const counts = addCounts(...outputs.map((output) => output.counts));
  const stored = outputs.flatMap((output) => output.stored);
  return commitEdits(
    run,
    target,
    outputs.flatMap((output) => output.runs),
    { ...basis, stored, counts: { ...counts, ...recount?.(counts) } },
  );
}

/** An absent condition holds everywhere. */
function whereAny(conditions: readonly (Expr | undefined)[]): Expr | undefined {
  return conditions.includes(undefined) ? undefined : anyOf(conditions as Expr[]);
}
