import type { JobRun } from '../../../job/run.ts';
import { type Outcome, outcomeOf } from '../../../table/result.ts';
import { type Attempt, commitWithRetries } from '../../../table/retry.ts';
import { tableFinder } from '../find-target.ts';
import { catalogOf } from '../job-catalog.ts';
import type { TableVersion } from '../source.ts';

/** Changes a table that exists. */
export function changeTable(
  run: JobRun,
  name: string,
  attempt: (version: TableVersion) => Promise<Attempt>,
): Promise<Outcome> {
  return commitWithRetries(run, tableFinder(run, name), async ({ version }) => {
    if (!version) throw catalogOf(run).missing(name);
    return attempt(version);
  });
}

/** Changes the named table, or else every table in turn. Then one that fails is a warning, and the rest go on. */
export async function changeTables(
  run: JobRun,
  name: string | undefined,
  attempt: (version: TableVersion) => Promise<Attempt>,
): Promise<Outcome> {
  if (name !== undefined) return changeTable(run, name, attempt);
  const outcomes: Outcome[] = [];
  const names = await run.remember('list the tables', () => catalogOf(run).names());
  const skipped = new Set(names);
  for (const each of names) {
    await run.isolate(`${run.job.spec.op} of ${each}`, async () => {
      outcomes.push(await changeTable(run, each, attempt));
      skipped.delete(each);
    });
  }

  const replayed = outcomes.length > 0 && outcomes.every((outcome) => outcome.replayed);
  const upkeep = outcomes.flatMap((outcome) => outcome.upkeep ?? []);
  return outcomeOf({ replayed, upkeep, ...(skipped.size > 0 && { skipped: [...skipped] }) });
}
