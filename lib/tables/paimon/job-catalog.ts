import { memoized } from '../../core/collections.ts';
import type { JobRun } from '../../job/run.ts';
import { warnOnce } from '../../table/warnings.ts';
import { Catalog } from './catalog.ts';
import type { TableCommitContext } from './commit/commit.ts';

/** The catalog of a job's warehouse. One run has one, so that it reads each metadata file once. */
export const catalogOf = memoized((run: JobRun) => new Catalog(run.context.store, run.job.warehouse, run.environment));

export async function commitContext(run: JobRun): Promise<TableCommitContext> {
  return {
    ledger: await run.environment.ledger(),
    beginCommit: run.environment.beginCommit,
    beforeTry: (lostRaces, look) => run.priority.beforeCommit(lostRaces, look),
    clock: run.context.clock,
    catalog: catalogOf(run),
    startedAt: run.job.startedAt,
    // A commit may be tried many times, and find the same each time.
    warn: (message) => warnOnce(run, message),
  };
}
