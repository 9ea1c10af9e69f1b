import { settleLastTurn } from '../../../../commit/commit.ts';
import type { JobRun } from '../../../../job/run.ts';
import { commitTarget } from '../../commit/publish.ts';
import { checkWritable } from '../../features.ts';
import { catalogOf } from '../../job-catalog.ts';
import { hasPendingFiles } from '../../primary-key/levels.ts';
import { compactInPassing } from './carry-out.ts';
import { planCompaction } from './plan.ts';

/**
 * Lifts the files that are still in level 0 of a table that lifts them at each commit. Another engine's writer may have
 * left them for a compaction job, or may have taken the id of the snapshot that would have lifted ours.
 */
export async function liftPending(run: JobRun, name: string): Promise<void> {
  const catalog = catalogOf(run);
  const found = await run.remember('find pending files', async () => {
    const first = await catalog.open(name);
    if (!(await hasPendingFiles(first))) return undefined;
    // One of our own jobs may be between its two snapshots.
    await settleLastTurn(await run.environment.ledger(), commitTarget(run.context.store, first.info));
    const table = await catalog.open(name);
    checkWritable(name, table.info.schema);
    const plan = await planCompaction(table, { full: false });
    const units = plan.units.filter(({ removed }) => removed.some(({ file }) => file.level === 0));
    return { info: table.info, plan: { ...plan, units } };
  });
  if (found?.plan.units.length) await compactInPassing(run, { info: found.info, full: false }, found.plan);
}
