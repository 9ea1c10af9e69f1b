import type { IdempotencyKey } from '../../../commit/receipts.ts';
import { sum } from '../../../core/collections.ts';
import type { JobRun } from '../../../job/run.ts';
import { MAX_REPLANS, warnOfUnfinished } from '../../../table/compaction.ts';
import { estimateBytes } from '../../../table/relation.ts';
import { type Attempt, CONFLICTED } from '../../../table/retry.ts';
import { loadTable } from '../catalog/index.ts';
import { storeLocation } from '../catalog/location.ts';
import { type CommitEnd, commitSnapshot, resumeAt, TABLE_CHANGED } from '../commit/commit.ts';
import type { IcebergVersion } from '../read/manifests.ts';
import { type PlannedFile, planFiles } from '../read/plan.ts';
import { readLayoutOf } from '../read/row-reader.ts';
import { versionAt } from '../source.ts';
import { currentSnapshot } from '../spec/metadata.ts';
import { fieldsOf } from '../spec/schema.ts';
import { writePlanOf } from '../write/plan.ts';
import { ownSnapshots } from './automatic.ts';
import { type FileGroup, pickGroups, type Thoroughness } from './pick-files.ts';
import { describeInputs, Replacement, type RewrittenGroup } from './replacement.ts';
import { rewriteGroupsTask } from './rewrite.ts';

interface Compaction {
  version: IcebergVersion;
  thoroughness: Thoroughness;
  idempotencyKey: IdempotencyKey | undefined;
  isEligible(file: PlannedFile): boolean;
}

/** Other writers have changed the inputs of the rewrites at these positions, by this version. */
interface StaleRewrites {
  positions: number[];
  version: IcebergVersion;
}

/** Joins the very small files that our own jobs have added. Those of other writers wait until `compact` is asked for. */
export async function compactOwnFiles(run: JobRun, name: string): Promise<void> {
  const { version, own } = await run.remember('open the Iceberg table to compact it', async () => {
    const { metadata } = await loadTable(run, name);
    const own = ownSnapshots(metadata).map((snapshot) => snapshot['snapshot-id']);
    return { version: versionAt(name, metadata, currentSnapshot(metadata)), own };
  });
  const { id, fingerprint, repeatable } = run.job;
  // A repeated step must not commit these files again after a rollback, when expiry may have deleted them.
  const idempotencyKey = repeatable ? { token: `\0${id} compaction`, fingerprint, job: id } : undefined;
  const ids = new Set(own);
  const isEligible = ({ snapshotId }: PlannedFile): boolean => ids.has(snapshotId);
  const compaction: Compaction = { version, thoroughness: 'automatic', idempotencyKey, isEligible };
  const rewrites = await rewriteFiles(run, compaction);
  if (rewrites.length === 0) return;
  const { status } = await commitRewrites(run, compaction, rewrites, 0);
  if (status === 'conflicted') await run.remember('discard a compaction', () => run.discardUploads());
}

/** `earlier` has the rewrites that still fit, from rounds in which others did not. */
export async function compactVersion(
  run: JobRun,
  compaction: Compaction,
  earlier: readonly RewrittenGroup[] = [],
  replans = 0,
): Promise<Attempt> {
  return commitRewrites(run, compaction, [...earlier, ...(await rewriteFiles(run, compaction))], replans);
}

async function rewriteFiles(run: JobRun, { version, thoroughness, isEligible }: Compaction): Promise<RewrittenGroup[]> {
  const { name, metadata, snapshot } = version;
  const plan = writePlanOf(metadata, 'compact');
  const { groups, sharedDeletes } = await run.remember('plan an Iceberg compaction', async () => {
    const all = await planFiles(run.context.store, version, [], undefined);
    const groups = pickGroups({ ...all, files: all.files.filter(isEligible) }, plan, thoroughness);
    return { groups, sharedDeletes: groups.length > 0 ? all.sharedDeletes : [] };
  });
  run.note(`Compact ${sum(groups, ({ files }) => files.length)} files of ${name}.`);
  const bytesOf = ({ files }: FileGroup): number =>
    sum(files, ({ rowCount, size }) => estimateBytes(fieldsOf(plan), rowCount, size));
  const items = run.job.mode === 'dry-run' ? [] : groups.map((group) => ({ ...group, bytes: bytesOf(group) }));
  const layout = readLayoutOf(metadata, plan.fields, sharedDeletes);
  const outputs = await run.stage(rewriteGroupsTask, { plan, layout }, items);
  return groups.map(({ files, repartitions }, i) => ({
    inputs: describeInputs({ sharedDeletes }, files),
    added: outputs[i] ?? [],
    sequence: repartitions ? undefined : snapshot?.['sequence-number'],
  }));
}

/**
 * Commits the rewrites whose inputs no other writer has changed. A full compaction resumes with a new plan for the rest.
 * Any other leaves them for the next compaction.
 */
async function commitRewrites(
  run: JobRun,
  compaction: Compaction,
  rewrites: readonly RewrittenGroup[],
  replans: number,
): Promise<Attempt> {
  const ended = await run.remember('commit an Iceberg compaction', () => commitIfAllFit(run, compaction, rewrites));
  if ('result' in ended) return { status: 'committed', ...ended };
  if (ended.conflict === TABLE_CHANGED.conflict) return CONFLICTED;
  const { positions, version } = ended.conflict;
  const stale = new Set(positions.map((position) => rewrites[position]));
  const sound = rewrites.filter((rewrite) => !stale.has(rewrite));
  await run.remember('discard stale Iceberg files', async () => {
    // Another attempt of a repeatable job may have committed them.
    const wasted = run.job.repeatable ? [] : [...stale].flatMap(({ added }) => added);
    await run.context.store.delete(wasted.map(({ path }) => storeLocation(path)));
  });
  const full = compaction.thoroughness === 'full';
  if (full && replans < MAX_REPLANS) {
    const finished = new Set(sound.flatMap(({ inputs }) => inputs.map(({ path }) => path)));
    const next = { ...compaction, version, isEligible: ({ path }: PlannedFile) => !finished.has(path) };
    return resumeAt(run, version, () => compactVersion(run, next, sound, replans + 1));
  }
  if (full) warnOfUnfinished(run, version.name);
  return commitRewrites(run, compaction, sound, replans);
}

async function commitIfAllFit(
  run: JobRun,
  { version, thoroughness, idempotencyKey }: Compaction,
  rewrites: readonly RewrittenGroup[],
): Promise<CommitEnd<StaleRewrites>> {
  const { store } = run.context;
  const { name, metadata } = version;
  if (run.job.mode !== 'run')
    return { result: (await (await Replacement.on(store, version)).propose(rewrites)).result };
  const planned = { name, metadata, isNew: false, idempotencyKey, isFollowUp: thoroughness === 'automatic' };
  return commitSnapshot<StaleRewrites>(run, planned, async (head) => {
    const parent = versionAt(name, head, currentSnapshot(head));
    const replacement = await Replacement.on(store, parent);
    const positions = rewrites.flatMap((rewrite, position) => (replacement.fits(rewrite) ? [] : position));
    return positions.length > 0 ? { conflict: { positions, version: parent } } : replacement.propose(rewrites);
  });
}
