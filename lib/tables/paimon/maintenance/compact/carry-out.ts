import type { IdempotencyKey } from '../../../../commit/receipts.ts';
import type { JobRun } from '../../../../job/run.ts';
import { MAX_REPLANS, warnOfUnfinished } from '../../../../table/compaction.ts';
import type { Attempt } from '../../../../table/retry.ts';
import { commitToTable, discardFiles, type Stale } from '../../commit/job-commit.ts';
import { catalogOf } from '../../job-catalog.ts';
import type { ManifestEntry } from '../../metadata/manifest.ts';
import { rolledBackSince } from '../../metadata/provenance.ts';
import { byPlace } from '../../read/scan.ts';
import type { Table, TableInfo } from '../../table.ts';
import { placeKey } from '../../write/partition-bucket.ts';
import { liveVectors } from '../../write/vectors.ts';
import { compactionOptions } from '../options.ts';
import { type CompactionPlan, type CompactionScope, type PlannedUnit, planCompaction } from './plan.ts';
import { replacement } from './replacement.ts';
import { type RewrittenUnit, rewriteUnits } from './rewrite.ts';
import { inputDigest, keepsLevelsSorted } from './unit.ts';

type DoneUnit = RewrittenUnit<PlannedUnit>;

interface Compaction extends Pick<CompactionScope, 'full' | 'purgeDeletes'> {
  info: TableInfo;
  idempotencyKey?: IdempotencyKey;
}

/** Compacts the buckets that the job's commit took past a threshold. Under a primary key, looking reads no file. */
export async function compactIfDue(run: JobRun, table: Table): Promise<void> {
  const { info } = table;
  if (compactionOptions(info.schema).writeOnly) return;
  const plan = await run.remember('find a due compaction', () =>
    planCompaction(table, { full: false, automatic: true, now: run.job.startedAt }),
  );
  if (plan.units.length > 0) await compactInPassing(run, { info, full: false }, plan);
}

/**
 * Tries a compaction that is not the job's own commit, and so has no token. A repeated step cannot tell its own commit
 * from a conflict then, so the files are given up here, before the job's retry loop can take them for a lost attempt's.
 */
export async function compactInPassing(
  run: JobRun,
  compaction: Pick<Compaction, 'info' | 'full'>,
  plan: CompactionPlan,
): Promise<void> {
  const { status } = await carryOut(run, compaction, plan);
  if (status === 'conflicted') await run.remember('discard a compaction', () => run.discardUploads());
}

/**
 * Rewrites the units of a plan, and commits those whose files no other job has changed, with the `earlier` ones.
 * A full compaction resumes with a new plan for the others. Any other leaves them for the next compaction.
 */
export async function carryOut(
  run: JobRun,
  compaction: Compaction,
  plan: CompactionPlan,
  earlier: readonly DoneUnit[] = [],
  replans = 0,
): Promise<Attempt> {
  const { info, idempotencyKey, full } = compaction;
  const units = [...earlier, ...(await rewriteUnits(run, { info, schemas: plan.schemas }, plan.units))];
  const ended = await commitToTable<Stale<number[]>>(run, {
    planned: { ...info, newSchema: false },
    idempotencyKey,
    async rebase(parent) {
      const parts = await findStale(parent, units);
      if (parts.length > 0) return { conflict: { status: 'stale', parts } };
      const removed = units.flatMap((unit) => unit.removed);
      const added = units.flatMap((unit) => [...unit.moved, ...unit.added]);
      const vectors = units.flatMap((unit) => unit.vectors);
      return { ...(await replacement(parent, removed, added)), vectors, compacts: true };
    },
  });
  if (ended.status !== 'stale') return ended;

  const stale = ended.parts.map((index) => units[index]);
  const sound = units.filter((unit) => !stale.includes(unit));
  const wasted = stale.flatMap(({ added }) => added);
  await run.remember('discard stale files', () => discardFiles(run, info, wasted));
  if (full && replans < MAX_REPLANS) {
    const resume = async (): Promise<Attempt> => {
      const next = await run.remember('replan a compaction', () => replan(run, compaction, stale, sound));
      return carryOut(run, compaction, next, sound, replans + 1);
    };
    return { status: 'conflicted', resume };
  }
  if (full) warnOfUnfinished(run, info.name);
  return carryOut(run, compaction, { units: [], schemas: {} }, sound, replans);
}

/** The new plan leaves out newer sorted runs, which writers compact themselves and so would keep taking away. */
async function replan(
  run: JobRun,
  { info, purgeDeletes }: Compaction,
  stale: readonly DoneUnit[],
  sound: readonly DoneUnit[],
): Promise<CompactionPlan> {
  const unfinished = inputNames(stale);
  const finished = inputNames(sound);
  const isEligible = ({ file }: ManifestEntry): boolean =>
    info.schema.primaryKeys.length > 0 ? unfinished.has(file.name) : !finished.has(file.name);
  const { snapshotId } = await catalogOf(run).open(info.name);
  return planCompaction(await catalogOf(run).at(info, snapshotId), {
    full: true,
    purgeDeletes,
    isEligible,
    now: run.job.startedAt,
  });
}

function inputNames(units: readonly DoneUnit[]): Set<string> {
  return new Set(units.flatMap(({ inputs }) => inputs.map(({ file }) => file.name)));
}

/** The positions of the units that no longer fit a snapshot. */
async function findStale(parent: Table, units: readonly DoneUnit[]): Promise<number[]> {
  const { schema } = parent.info;
  const [entries, vectors] = await Promise.all([parent.liveFiles(), liveVectors(parent)]);
  const places = byPlace(schema, entries);
  return units.flatMap((unit, index) => {
    const live = places.get(placeKey(unit.place))?.entries ?? [];
    const holds =
      !rolledBackSince(parent.snapshot, unit.snapshot) &&
      inputDigest(unit, live, vectors) === unit.version &&
      keepsLevelsSorted(schema, live, unit, [...unit.moved, ...unit.added]);
    return holds ? [] : [index];
  });
}
