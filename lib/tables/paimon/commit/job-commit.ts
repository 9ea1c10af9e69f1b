/** The end of every job that changes a table: its commit, which the journal records once, and what follows that. */

import { commit } from '../../../commit/commit.ts';
import { type IdempotencyKey, Receipts } from '../../../commit/receipts.ts';
import type { Environment } from '../../../job/job.ts';
import type { JobRun } from '../../../job/run.ts';
import type { Publication } from '../../../storage/ledger.ts';
import type { Outcome } from '../../../table/result.ts';
import { awaitTurn, type Committed, type Conflicted } from '../../../table/retry.ts';
import { firstLoggedLevel } from '../changelog/producer.ts';
import { checkView } from '../iceberg-view/option.ts';
import { refreshView } from '../iceberg-view/refresh.ts';
import { catalogOf, commitContext } from '../job-catalog.ts';
import type { ManifestEntry } from '../metadata/manifest.ts';
import { liftsAtCommit } from '../primary-key/levels.ts';
import { locator } from '../read/scan.ts';
import type { Table, TableIdentity, TableInfo } from '../table.ts';
import { snapshotsAmong } from './claimed.ts';
import { commitChange, type PlannedTable, type SnapshotChange } from './commit.ts';
import { commitTarget } from './publish.ts';
import type { Sequel, SequelPlan } from './sequel.ts';

/** Some parts of a change no longer fit the table. The rest does, and its files are still there. */
export interface Stale<Parts> {
  status: 'stale';
  parts: Parts;
}

export interface TableCommit<Partly> {
  planned: PlannedTable;
  idempotencyKey: IdempotencyKey | undefined;
  /** Fits the change to the newest snapshot. Its conflict is `CONFLICTED` where the job must start again. */
  rebase(parent: Table): Promise<SnapshotChange<Outcome> | { conflict: Partly | Conflicted }>;
  /** Opens the snapshot that a dry run fits the change to. The default is the newest. */
  dryRunParent?(): Promise<Table>;
}

export interface TableCommitted extends Committed {
  /** The table as of the new snapshot. It is missing where there is none, or where a receipt gave the result. */
  table?: Table;
}

/**
 * Commits a job's change to a table, once for the whole job. A dry run only works out the result.
 * `Partly` is how `rebase` reports a change of which some parts are stale, and the caller gets that report back.
 */
export function commitToTable<Partly extends Stale<unknown> = never>(
  run: JobRun,
  tableCommit: TableCommit<NoInfer<Partly>>,
): Promise<TableCommitted | Conflicted | NoInfer<Partly>> {
  const { schema } = tableCommit.planned;
  const hasSequel = run.job.mode === 'run' && (liftsAtCommit(schema) || firstLoggedLevel(schema) < Infinity);
  return hasSequel ? commitWithSequel(run, tableCommit) : commitAsItIs(run, tableCommit);
}

/** A change that fits the table still lacks the sequels of some buckets. */
interface Unfinished {
  status: 'unfinished';
  plan: SequelPlan;
}

/** Each attempt finds the buckets whose sequel is missing or outdated, until one finds none and commits. */
async function commitWithSequel<Partly extends Stale<unknown>>(
  run: JobRun,
  tableCommit: TableCommit<Partly>,
): Promise<TableCommitted | Conflicted | Partly> {
  const { planSequel, withSequels, writeSequels } = await import('./sequel.ts');
  const info = infoOf(tableCommit.planned);
  const finished = new Map<string, Sequel>();
  const rebase: TableCommit<Partly | Unfinished>['rebase'] = async (parent) => {
    const change = await tableCommit.rebase(parent);
    if ('conflict' in change) return change;
    const plan = await planSequel(run, info, parent, change);
    const buckets = plan.buckets.filter(({ basis }) => !finished.has(basis));
    if (buckets.length > 0) return { conflict: { status: 'unfinished', plan: { ...plan, buckets } } };
    const sequels = plan.buckets.map(({ basis }) => finished.get(basis) as Sequel);
    return withSequels(parent, change, plan, sequels);
  };
  for (let isFirst = true; ; isFirst = false) {
    const ended = await commitAsItIs<Partly | Unfinished>(run, { ...tableCommit, rebase });
    if (ended.status !== 'unfinished') return ended;
    if (!isFirst) await awaitTurn(run);
    for (const sequel of await writeSequels(run, info, ended.plan)) finished.set(sequel.basis, sequel);
  }
}

async function commitAsItIs<Partly>(
  run: JobRun,
  { planned, idempotencyKey, rebase, dryRunParent }: TableCommit<Partly>,
): Promise<TableCommitted | Conflicted | Partly> {
  type Ended = { result: Outcome; published?: Publication[] } | { conflict: Partly | Conflicted };
  const ended = await run.remember('commit to the table', async (): Promise<Ended> => {
    if (planned.newSchema) checkView(planned.name, planned.schema);
    if (run.job.mode !== 'run') {
      const change = await rebase(await (dryRunParent?.() ?? catalogOf(run).open(planned.name)));
      return 'conflict' in change ? change : { result: change.result(null) };
    }
    const committed = await commitChange(await commitContext(run), planned, idempotencyKey, rebase);
    if ('conflict' in committed) return committed;
    const { result, replayed, published } = committed;
    if (replayed) await run.discardUploads();
    else run.keepUploads();
    return { result: { ...result, replayed }, published };
  });
  if ('conflict' in ended) return ended.conflict;
  const info = infoOf(planned);
  const claimed = snapshotsAmong(ended.published ?? []).at(-1);
  const table = claimed && catalogOf(run).assemble(info, claimed.snapshot);
  const usedToken = idempotencyKey !== undefined && ended.published !== undefined;
  return { ...committedTo(run, info, ended.result), usedToken, table };
}

function infoOf({ name, location, incarnation, schema }: PlannedTable): TableInfo {
  return { name, location, incarnation, schema };
}

/** Ends a job on a table. Its Iceberg view is brought up to date, whether or not this job changed the table. */
export function committedTo(run: JobRun, info: TableInfo, result: Outcome): Committed {
  const afterCommit = async (): Promise<void> => {
    if (result.snapshot !== null) await tagAutomatically(run, info);
    await refreshView(run, info);
  };
  return { status: 'committed', result, afterCommit };
}

/** Only a job on a table that asks for automatic tags loads their code. */
async function tagAutomatically(run: JobRun, info: TableInfo): Promise<void> {
  if (!('tag.automatic-creation' in info.schema.options)) return;
  const { tagCommit } = await import('../maintenance/automatic-tags.ts');
  await run.tolerate(`tagging ${info.name}`, () => run.remember('make the automatic tags', () => tagCommit(run, info)));
}

/** Deletes the files that were written for stale work, unless another attempt of the job may have committed them. */
export async function discardFiles(run: JobRun, info: TableInfo, entries: readonly ManifestEntry[]): Promise<void> {
  if (!run.job.repeatable) await run.context.store.delete(locationsOf(info, entries));
}

export function locationsOf(info: TableInfo, entries: readonly ManifestEntry[]): string[] {
  return entries.map((entry) => locator(info, entry)(entry).location);
}

/** Commits a fence, and gives the result of an earlier job with the same token if there is one. Call it in `remember`. */
export async function commitFence(
  run: JobRun,
  table: TableIdentity,
  fence: Publication,
  receipt?: { idempotencyKey: IdempotencyKey | undefined; result: Outcome },
): Promise<Outcome | undefined> {
  const proposal = { publications: [fence], result: receipt?.result };
  const target = commitTarget(run.context.store, table);
  const ended = await commit(await commitContext(run), target, receipt?.idempotencyKey, async () => proposal);
  return 'replayed' in ended && ended.replayed ? ended.result : undefined;
}

/** Gives those of the tokens that a settled turn has recorded. Without any tokens, it does not open the ledger. */
export async function spentOnTable(
  environment: Pick<Environment, 'ledger'>,
  table: TableIdentity,
  tokens: readonly string[],
): Promise<string[]> {
  return tokens.length === 0 ? [] : Receipts.inLedger(await environment.ledger(), table).spent(tokens);
}
