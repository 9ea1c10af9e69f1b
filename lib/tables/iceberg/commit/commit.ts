import { type IdempotencyKey, receiptsOf } from '../../../commit/receipts.ts';
import { digest } from '../../../core/digest.ts';
import { hasKind, LakeError } from '../../../core/errors.ts';
import type { JobRun } from '../../../job/run.ts';
import type { ReceiptAddress } from '../../../storage/ledger.ts';
import type { Outcome } from '../../../table/result.ts';
import { type Attempt, CONFLICTED, type Committed, type Conflicted } from '../../../table/retry.ts';
import type { Catalog, LoadedTable } from '../catalog/catalog.ts';
import { catalogOf } from '../catalog/index.ts';
import type { IcebergVersion } from '../read/manifests.ts';
import { incarnationOf } from '../source.ts';
import {
  currentSnapshot,
  type IcebergSchema,
  type IcebergSnapshot,
  type SnapshotId,
  snapshotById,
  type TableMetadata,
} from '../spec/metadata.ts';
import { addSchema, changeFrom, moveMain, type TableUpdate } from '../spec/updates.ts';
import { keptIndexSummary, linkNewSnapshot } from './change-index.ts';
import { TableReceipts } from './receipts.ts';
import { type ContentChange, SnapshotWriter } from './snapshot-writer.ts';

/** The table is not the one that the job planned for, or no longer has the rows that it read. */
export const TABLE_CHANGED = { conflict: 'table-changed' } as const;

/** The table that a job's files were written for. */
export interface PlannedCommit {
  name: string;
  /** As the job found it, or as the catalog staged it. */
  metadata: TableMetadata;
  isNew: boolean;
  /** It becomes the current schema with the commit. */
  newSchema?: IcebergSchema;
  idempotencyKey: IdempotencyKey | undefined;
  /** The job has made its own commit before this one, and its runner must keep looking for the receipt of that. */
  isFollowUp?: boolean;
}

export interface SnapshotProposal {
  /** Undefined where no file changes, and so there is no snapshot. */
  change?: ContentChange;
  result: Outcome;
}

type Landed = Pick<Committed, 'result' | 'usedToken'>;

/** Fits a job's work to the table as it is now, or says why it no longer fits. */
export type Rebase<Conflict> = (head: TableMetadata) => Promise<SnapshotProposal | { conflict: Conflict }>;
export type CommitEnd<Conflict> = Landed | { conflict: Conflict } | typeof TABLE_CHANGED;

/**
 * Commits a job's change, and tries again for as long as other writers get in between without a conflict. Call it
 * inside `remember`. After `unknown-outcome` nothing that the job wrote may be deleted, and nothing is.
 */
export async function commitSnapshot<Conflict>(
  run: JobRun,
  planned: PlannedCommit,
  rebase: Rebase<Conflict>,
): Promise<CommitEnd<Conflict>> {
  const catalog = await catalogOf(run, planned.name);
  const committer = new Committer(run, catalog, planned, rebase);
  for (let lostRaces = 0; ; lostRaces++) {
    const ended = await committer.attempt(await run.priority.beforeCommit(lostRaces, () => catalog.load(planned.name)));
    if (ended) return ended;
  }
}

export function withSchema(metadata: TableMetadata, schema: IcebergSchema | undefined): TableMetadata {
  if (!schema) return metadata;
  return { ...metadata, schemas: [...metadata.schemas, schema], 'current-schema-id': schema['schema-id'] };
}

/** Whether an error comes from an expiry that took the files of a version while the job was reading it. */
export async function isLostToExpiry(
  run: JobRun,
  error: unknown,
  { name, snapshot }: IcebergVersion,
): Promise<boolean> {
  if (!snapshot || !hasKind(error, 'not-found', 'corrupt')) return false;
  return run.remember('check for Iceberg expiry', async () =>
    hasAnyExpired(await catalogOf(run, name), name, [snapshot]),
  );
}

/** The rest of an attempt that goes on with a later version than it began with. That one may be the first to expire. */
export function resumeAt(run: JobRun, version: IcebergVersion, resume: () => Promise<Attempt>): Conflicted {
  const startOver = async (error: unknown): Promise<Attempt> => {
    if (await isLostToExpiry(run, error, version)) return CONFLICTED;
    throw error;
  };
  return { status: 'conflicted', resume: () => resume().catch(startOver) };
}

async function hasAnyExpired(catalog: Catalog, name: string, snapshots: readonly IcebergSnapshot[]): Promise<boolean> {
  const remaining = new Set((await catalog.load(name))?.metadata.snapshots.map((each) => each['snapshot-id']));
  return snapshots.some((each) => !remaining.has(each['snapshot-id']));
}

class Committer<Conflict> {
  readonly #run: JobRun;
  readonly #catalog: Catalog;
  readonly #planned: PlannedCommit;
  readonly #rebase: Rebase<Conflict>;

  constructor(run: JobRun, catalog: Catalog, planned: PlannedCommit, rebase: Rebase<Conflict>) {
    this.#run = run;
    this.#catalog = catalog;
    this.#planned = planned;
    this.#rebase = rebase;
  }

  /** Gives undefined where another writer was quicker. */
  async attempt(loaded: LoadedTable | undefined): Promise<CommitEnd<Conflict> | undefined> {
    const { name, metadata, isNew, idempotencyKey: key } = this.#planned;
    const head = loaded?.metadata ?? (isNew ? metadata : undefined);
    if (!head || incarnationOf(head) !== incarnationOf(metadata)) return TABLE_CHANGED;
    const receipts = key && new TableReceipts(await this.#run.environment.ledger(), name, head);
    const earlier = key && (await receipts?.all.replay<Outcome>(key));
    if (earlier) return this.#replay(earlier);
    if ((await receipts?.all.spent(key?.fileTokens ?? []))?.length) return TABLE_CHANGED;
    const keys = ['format-version', 'current-schema-id', 'last-column-id', 'default-spec-id'] as const;
    if (keys.some((each) => head[each] !== metadata[each])) return TABLE_CHANGED;
    try {
      const proposal = await this.#rebase(head);
      return 'conflict' in proposal ? proposal : await this.#publish(head, loaded !== undefined, proposal, receipts);
    } catch (error) {
      if (hasKind(error, 'not-found') && (await hasAnyExpired(this.#catalog, name, head.snapshots))) return undefined;
      throw error;
    }
  }

  /** An earlier attempt of this very job may have committed the files that it has now. */
  async #replay({ result, replayed }: { result: Outcome; replayed: boolean }): Promise<{ result: Outcome }> {
    if (replayed) await this.#run.discardUploads();
    else this.#run.keepUploads();
    return { result: { ...result, replayed } };
  }

  async #publish(
    head: TableMetadata,
    exists: boolean,
    { change, result: counted }: SnapshotProposal,
    receipts: TableReceipts | undefined,
  ): Promise<Landed | undefined> {
    const { context, environment } = this.#run;
    const { name, newSchema, idempotencyKey: key, isFollowUp } = this.#planned;
    const id = newSnapshotId(context.clock.uuid());
    const result = { ...counted, snapshot: change ? id : null };
    const parent = { name, metadata: withSchema(head, newSchema), snapshot: currentSnapshot(head) };
    const writer = new SnapshotWriter(context, parent, id);
    const updates: TableUpdate[] = [];
    if (newSchema) updates.push(...addSchema(head, newSchema));
    const address = key && !isFollowUp ? { table: incarnationOf(head), token: key.token } : undefined;
    try {
      const kept = change && (await keptIndexSummary(context.store, name, head));
      const snapshot = change && (await writer.write({ ...change, summary: { ...kept, ...change.summary } }));
      if (snapshot) updates.push({ action: 'add-snapshot', snapshot }, moveMain(head, id));
      if (snapshot) updates.push(...(await linkNewSnapshot(context.store, name, head, snapshot)));
      if (exists && updates.length === 0) return await this.#recordNoChange(result, receipts, address);
      if (key && receipts) updates.push(...(await receipts.updatesFor(key, result)));
      await environment.beginCommit?.(address);
    } catch (error) {
      await writer.discard();
      throw error;
    }
    const ended = await (exists
      ? this.#catalog.commit(name, changeFrom(head, updates))
      : this.#catalog.create(name, head, updates));
    // A proxy that repeats a request makes a commit conflict with its own success, so that is looked for too.
    const hasLanded = ended.status === 'committed' || (change && (await this.#hasLanded(id)));
    if (!hasLanded && ended.status === 'unknown') throw unknownOutcome(name, ended.reason);
    if (!hasLanded) return writer.discard().then(() => undefined);
    this.#run.keepUploads();
    // The table has the receipt, and the commit that removes it from there records it again.
    if (key) await receipts?.all.record(receiptsOf(key, result)).catch(() => undefined);
    return { result, usedToken: key !== undefined };
  }

  /** A job that changes nothing leaves the table alone, and its token goes straight to the ledger. */
  async #recordNoChange(
    result: Outcome,
    receipts: TableReceipts | undefined,
    address: ReceiptAddress | undefined,
  ): Promise<{ result: Outcome }> {
    const key = this.#planned.idempotencyKey;
    if (!key || !receipts) return { result };
    await this.#run.environment.beginCommit?.(address);
    await receipts.all.record(receiptsOf(key, result));
    return this.#replay((await receipts.all.replay<Outcome>(key)) ?? { result, replayed: false });
  }

  /** A snapshot that is not there may yet land, or may have expired, so only finding it proves anything. */
  async #hasLanded(id: SnapshotId): Promise<boolean> {
    const table = await this.#catalog.load(this.#planned.name).catch(() => undefined);
    return table !== undefined && snapshotById(table.metadata, id) !== undefined;
  }
}

/** A random positive number of 63 bits. */
function newSnapshotId(uuid: string): SnapshotId {
  return String(BigInt.asUintN(63, BigInt(`0x${digest(uuid).slice(0, 16)}`)));
}

function unknownOutcome(name: string, reason: string): LakeError {
  const remedy = 'run the job again with the same token, or check the table before you repeat a job that had none';
  return new LakeError('unknown-outcome', `the commit to ${name} may have landed (${reason}); ${remedy}`);
}
