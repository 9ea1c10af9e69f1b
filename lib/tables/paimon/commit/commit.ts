import { type CommitContext, commit, type Proposal, type TurnResult } from '../../../commit/commit.ts';
import type { IdempotencyKey } from '../../../commit/receipts.ts';
import { hasKind, LakeError } from '../../../core/errors.ts';
import { HOUR } from '../../../core/units.ts';
import type { Publication, Turn } from '../../../storage/ledger.ts';
import { CONFLICTED, type Conflicted } from '../../../table/retry.ts';
import type { Catalog } from '../catalog.ts';
import { rollbackTag } from '../maintenance/references.ts';
import { indexMarker } from '../metadata/change-index.ts';
import { schemaPath, snapshotPath } from '../metadata/paths.ts';
import { formatSchema } from '../metadata/schema.ts';
import { formatSnapshot } from '../metadata/snapshot.ts';
import type { Table, TableInfo } from '../table.ts';
import { compareWithClaim, replacedWarning, snapshotOfTurn } from './claimed.ts';
import { creationFence, liftFences, readFences, readLastDrop } from './fences.ts';
import { LostSnapshot } from './lost-snapshots.ts';
import { ManifestWriter } from './manifest-writer.ts';
import { commitTarget } from './publish.ts';
import { type FileChange, writeSnapshot } from './snapshot-writer.ts';

/** Clean-up takes a file that no snapshot names only once it is this old. */
export const GRACE_PERIOD = 24 * HOUR;
/** A job has an hour less than the grace period, which allows for clocks that disagree. */
const MAX_JOB_TIME = GRACE_PERIOD - HOUR;

export interface TableCommitContext extends CommitContext {
  catalog: Catalog;
  /** No file of the job is older than this. */
  startedAt?: number;
  warn?(message: string): void;
}

/** The table that a job's files were written for. */
export interface PlannedTable extends TableInfo {
  /** Whether the job itself brings this schema: it creates the table, or alters it. */
  newSchema: boolean;
  /** A job that creates the table with rows sets this to what `Catalog.lastDrop` gave before it wrote any. */
  lastDrop?: string | null;
}

export interface SnapshotChange<Result> extends FileChange {
  /** The job's result, given its snapshot's id. Null means that no file changed, and so there is no snapshot. */
  result(snapshot: number | null): Result;
}

/**
 * Commits a job's change. `rebase` sees the table as it is at each attempt, and either fits the change to it or
 * reports a conflict. A new schema is published with the snapshot, so a job that fails before this leaves none.
 * The conflict is `CONFLICTED` where someone has created, altered or dropped the table since it was planned for.
 */
export function commitChange<Result, Conflict>(
  context: TableCommitContext,
  planned: PlannedTable,
  idempotencyKey: IdempotencyKey | undefined,
  rebase: (parent: Table) => Promise<SnapshotChange<Result> | { conflict: Conflict }>,
): Promise<TurnResult<Result, Conflict | Conflicted>> {
  const { catalog, clock } = context;
  const manifests = new ManifestWriter(catalog, planned, clock);
  const propose = async (last: Turn | undefined): Promise<Proposal<Result, Conflict | Conflicted>> => {
    // Being asked again means that the last attempt lost.
    await manifests.discard();
    const parent = await findParent(catalog, planned);
    if (!parent || !(await followsLastTurn(context, parent, last))) return { conflict: CONFLICTED };
    try {
      const change = await rebase(parent);
      return 'conflict' in change ? change : await proposeChange(context, manifests, planned, parent, change);
    } catch (error) {
      const mayBeExpiry = hasKind(error, 'not-found', 'corrupt');
      if (mayBeExpiry && (await catalog.isGone(parent.info, parent.snapshotId))) return propose(last);
      throw error;
    }
  };
  return commit(context, commitTarget(catalog.store, planned), idempotencyKey, propose);
}

/** Writes the manifests of a change, and lists the files that will make it visible, in the order of their creation. */
async function proposeChange<Result>(
  context: TableCommitContext,
  manifests: ManifestWriter,
  planned: PlannedTable,
  parent: Table,
  change: SnapshotChange<Result>,
): Promise<Proposal<Result, never>> {
  const { schema, newSchema, lastDrop } = planned;
  const { added, removed, vectors = [], restores, lift } = change;
  const movesIndex = change.changeIndex !== undefined;
  const publications: Publication[] = newSchema ? [{ path: schemaPath(schema.id), text: formatSchema(schema) }] : [];
  if (added.length + removed.length + vectors.length === 0 && !restores && !movesIndex) {
    return { publications, result: change.result(null) };
  }
  checkJobTime(context, planned);
  if (lastDrop !== undefined) publications.push(creationFence(lastDrop));
  const snapshot = await writeSnapshot(context, manifests, planned, parent, change);
  if (restores) publications.push(rollbackTag(snapshot.id, restores));
  publications.push({ path: snapshotPath(snapshot.id), text: formatSnapshot(snapshot) });
  if (restores) publications.push(rollbackTag(snapshot.id, snapshot));
  if (movesIndex) publications.push(indexMarker(snapshot, parent.snapshot));
  if (!lift) return { publications, result: change.result(snapshot.id) };

  const lifting = await writeSnapshot(context, manifests, planned, context.catalog.assemble(planned, snapshot), lift);
  publications.push({ path: snapshotPath(lifting.id), text: formatSnapshot(lifting) });
  return { publications, result: change.result(lifting.id) };
}

/** A clean-up takes a turn before it deletes, so a commit that passed this check earlier loses and checks again. */
function checkJobTime({ clock, startedAt = Infinity }: TableCommitContext, { name }: TableInfo): void {
  if (clock.now() - startedAt <= MAX_JOB_TIME) return;
  throw new LakeError(
    'unavailable',
    `the job began over ${MAX_JOB_TIME / HOUR} hours ago, and a clean-up of ${name} may have taken its files, ` +
      'so nothing was committed; run it again',
  );
}

/** Checks the table against the snapshot of its last turn, which costs no request while that is still the newest. */
async function followsLastTurn(
  { catalog: { store }, warn }: TableCommitContext,
  { info, snapshot }: Table,
  last: Turn | undefined,
): Promise<boolean> {
  const claimed = snapshotOfTurn(last);
  if (!claimed) return true;
  if (!snapshot) throw new LostSnapshot(info, claimed.snapshot.id);
  const state = await compareWithClaim(store, info, claimed.snapshot, snapshot);
  if (state === 'replaced') warn?.(replacedWarning(info, claimed.snapshot));
  if (state !== 'same' || claimed.snapshot.id <= snapshot.id) return true;
  // A hint that lags has led to the snapshot before a gap.
  await commitTarget(store, info).announce?.([claimed.publication]);
  return false;
}

async function findParent(catalog: Catalog, planned: PlannedTable): Promise<Table | undefined> {
  const { store } = catalog;
  const { name, incarnation, schema, newSchema } = planned;
  const [table, { dropped, earliest }, lastDrop] = await Promise.all([
    catalog.find(name),
    readFences(store, planned),
    planned.lastDrop === undefined ? undefined : readLastDrop(store, planned),
  ]);
  if (dropped && table?.info.incarnation === incarnation) throw catalog.beingDropped(name);
  if (newSchema && schema.id === 0) {
    return table || dropped || lastDrop !== planned.lastDrop ? undefined : catalog.draft(name, schema);
  }
  const unchanged = table?.info.incarnation === incarnation && table.info.schema.id === schema.id - Number(newSchema);
  if (!unchanged) return undefined;
  if (table.snapshot && table.snapshot.id < earliest) await liftFences(store, planned);
  return table;
}
