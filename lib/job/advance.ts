import type { JobStats } from 'lakemerge';
import { mapConcurrently, range } from '../core/collections.ts';
import { tablesOf } from '../spec/visit.ts';
import { createDocument, readDocument } from '../storage/documents.ts';
import type { Environment, Job, Stage } from './job.ts';
import { stepLocation } from './location.ts';
import { Meter } from './meter.ts';
import { RELEASE } from './release.ts';
import { noUsage, type Usage, type Via } from './resources.ts';
import { JobRun, type Progress, UnusableJournal } from './run.ts';
import { Suspension } from './suspension.ts';
import { withTableStores } from './task.ts';

const CONCURRENT_READS = 16;
const STEP_VERSION = 3;
/** A step is taken or refused by its release, so one of any version may be opened. */
const ANY_VERSION = Infinity;

/** How a job ended. An explanation has no value. */
export interface Ending<Value> {
  value?: Value;
  stats: JobStats;
  notes: string[];
  warnings: string[];
}

export type Advance<Value> = { stage: Stage } | { ending: Ending<Value> };

/** What one call of `advance` adds to the journal. */
interface Step extends Progress {
  version: number;
  release: string;
}

/**
 * Takes a job as far as it can go without its runner. Steps count from 0. The runner runs the tasks of the stage that
 * comes back, and then calls again with the next step, whether or not they all succeeded.
 *
 * The first record of a step wins, so a repeated or stalled call hands out the same stage. It rejects with
 * `UnusableJournal` where the earlier steps are gone, or are not those that this code would have taken.
 */
export async function advanceJob<Value>(
  operation: (run: JobRun) => Promise<Value>,
  unmetered: Environment,
  job: Job,
  step: number,
): Promise<Advance<Value>> {
  const meter = new Meter(withTableStores(unmetered, { ...job, tables: tablesOf(job.spec) }, stepLocation(job, step)));
  const { environment } = meter;
  const run = new JobRun(environment, job, await readProgress(environment, job, step));
  let value: Value | undefined;
  try {
    value = await operation(run);
  } catch (error) {
    if (!(error instanceof Suspension)) {
      await Promise.all([run.discardUploads(), run.priority.withdraw()]);
      throw error;
    }
  }
  await (run.progress.pending ? run.priority.handOver() : run.priority.withdraw());
  run.checkReplayed();
  meter.addTo(run.context.usage, { recorded: run.progress.pending !== undefined });
  if (!run.progress.pending) {
    const stats = statsOf(run.context.usage, run.plan.findLast(({ via }) => via)?.via);
    const notes = run.plan.map(({ sentence }) => sentence);
    return { ending: { value, stats, notes, warnings: run.warnings } };
  }
  const record: Step = { version: STEP_VERSION, release: RELEASE, ...run.progress };
  const first = await createDocument(environment.store, stepLocation(job, step), record, { scratch: true });
  const { name, tasks } = usable(first).pending as NonNullable<Progress['pending']>;
  return { stage: { name, tasks: tasks.flatMap((task) => ('pointer' in task ? [task.pointer] : [])) } };
}

export function statsOf({ algorithm, ...counts }: Usage, via?: Via): JobStats {
  return { via: via ?? null, algorithm: algorithm ?? null, ...counts, gbSeconds: Number(counts.gbSeconds.toFixed(3)) };
}

async function readProgress({ store }: Environment, job: Job, step: number): Promise<Progress> {
  const steps = await mapConcurrently(range(step), CONCURRENT_READS, async (earlier) =>
    usable(await readDocument<Step>(store, stepLocation(job, earlier), ANY_VERSION)),
  );
  return { usage: noUsage(), uploads: [], ...steps.at(-1), entries: steps.flatMap(({ entries }) => entries) };
}

function usable(step: Step | undefined): Step {
  if (!step) throw new UnusableJournal("the job's journal is gone, as after a clean-up");
  if (step.release !== RELEASE) throw new UnusableJournal(`another release of lakemerge than ${RELEASE} began the job`);
  return step;
}
