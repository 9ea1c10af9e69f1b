import type { JobRun } from '../job/run.ts';
import { Suspension } from '../job/suspension.ts';
import { hasNoFilesLeft } from './file-tokens.ts';
import { type Outcome, outcomeOf } from './result.ts';
import type { FoundTarget } from './target.ts';

/** How an attempt at a change ended. Losing to another job is a result, and no error. */
export type Attempt = Committed | Conflicted;

/** The change is in the table, or there was none to make. */
export interface Committed {
  status: 'committed';
  result: Outcome;
  /** Whether this very attempt recorded the job's token, so that no other attempt has committed or will. */
  usedToken?: boolean;
  /** Work that follows the commit, such as compaction. It never fails the job. */
  afterCommit?(): Promise<void>;
}

/** Another job changed what this one had read. */
export interface Conflicted {
  status: 'conflicted';
  /** Where only a part of the work was lost, this redoes that part and tries the commit again. */
  resume?(): Promise<Attempt>;
  /** The files of that part, where they cannot be deleted yet. */
  wasted?: string[];
}

export const CONFLICTED: Conflicted = { status: 'conflicted' };

export interface TargetFinder<Found extends FoundTarget = FoundTarget> {
  /** Looks at the target afresh, and enters the job in the contest for it: see `Priority`. */
  find(): Promise<Found>;
  /** Whether an error only shows that another job took away files which this attempt was reading. */
  isLostRace(error: unknown, found: Found | undefined): Promise<boolean>;
}

/**
 * The retry loop of optimistic concurrency. It makes a change to the target as it finds it, and makes it again for as
 * long as other jobs get in between, with priority over those that began later. A job whose token the target has
 * already gets the earlier result.
 */
export async function commitWithRetries<Found extends FoundTarget>(
  run: JobRun,
  finder: TargetFinder<Found>,
  change: (found: Found) => Promise<Attempt>,
): Promise<Outcome> {
  let found: Found | undefined;
  let leftOver: string[] = [];
  const start = async (): Promise<Attempt> => {
    const before = found?.incarnation;
    found = undefined;
    found = await finder.find();
    // A token says nothing of another table, such as one that has been renamed since a repeated step committed to it.
    if (found.incarnation !== before) leftOver = [];
    const earlier = hasNoFilesLeft(run.job, found.spentTokens) ? outcomeOf({ replayed: true }) : undefined;
    const result = found.replay ?? earlier;
    return result ? { status: 'committed', result, afterCommit: found.afterReplay } : change(found);
  };
  try {
    for (let next = start; ; ) {
      const attempt = await next().catch(async (error) => {
        if (await finder.isLostRace(error, found)) return CONFLICTED;
        throw error;
      });
      if (attempt.status === 'committed') return await finish(run, attempt, leftOver);
      leftOver = leftOver.concat(attempt.wasted ?? (attempt.resume ? [] : await discardAttempt(run)));
      await awaitTurn(run);
      next = attempt.resume ?? start;
    }
  } catch (error) {
    if (!(error instanceof Suspension || run.isReplaying)) await run.priority.withdraw();
    throw error;
  }
}

/** Follows a loss that cost the job work. It fails with `conflict` once there have been too many. */
export function awaitTurn(run: JobRun): Promise<void> {
  run.priority.countLoss();
  return run.remember('wait for a turn', () => run.priority.afterConflict());
}

/** Gives the files that have to stay for now. */
function discardAttempt(run: JobRun): Promise<string[]> {
  return run.remember('discard a lost attempt', async () => {
    await run.discardScratch();
    return run.discardUploads();
  });
}

/** A repeat of a step may commit the files of a lost attempt, until this attempt has used up the job's token. */
async function finish(run: JobRun, committed: Committed, leftOver: readonly string[]): Promise<Outcome> {
  if (!run.isReplaying) {
    await run.priority.withdraw();
    // What cannot be deleted is merely an orphan.
    if (committed.usedToken && leftOver.length > 0) await run.environment.store.delete(leftOver).catch(() => undefined);
  }
  await committed.afterCommit?.();
  // What follows a commit may have asked for priority too, and the job may go on to another table.
  if (!run.isReplaying) await run.priority.withdraw();
  return committed.result;
}
