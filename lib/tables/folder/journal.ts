import { type Acknowledged, type IdempotencyKey, Receipts, receiptsOf } from '../../commit/receipts.ts';
import { mapConcurrently } from '../../core/collections.ts';
import { digest } from '../../core/digest.ts';
import { corrupt, hasKind, LakeError, messageOf, unlessKind } from '../../core/errors.ts';
import { createDocument, parseDocument, readDocument, readTextIfExists } from '../../storage/documents.ts';
import type { BeginCommit } from '../../storage/ledger.ts';
import { below, deleteUnchanged, type Store } from '../../storage/store.ts';
import { checksumPath, type ListedFile } from '../../table/paths/listing.ts';
import type { Move } from './places.ts';
import { removeOuterSummaries, summariesOf } from './summaries.ts';
import {
  after,
  type JournalTurn,
  lastTurn,
  listWithoutHistory,
  markTurn,
  OWN,
  openTurns,
  recordOf,
  TOKENS,
} from './turns.ts';

/**
 * A folder's changes are numbered turns. A job reads the folder as it is after turn N, stages its files, and commits
 * by creating the record of turn N + 1, which only one job can. The record says all that is left to do, and whoever
 * finds it unfinished does that first. So there is no lock to wait for or to break.
 *
 * A finisher that stalls does no harm when it wakes: the staged files that it would move are gone, the names that it
 * would remove are never used again, and records stay for ever, so that no turn can be taken twice.
 *
 * A job whose target is one partition takes its turn in the journal of the whole folder, if that has one.
 *
 * A job on the whole folder ends by emptying its own record, whose uuid nobody else needs. Polars refuses a folder
 * that has files of several extensions, but passes over empty ones.
 */

const STAGED = `${OWN}/staged`;
const CONCURRENT_MOVES = 16;

/** What a turn does. Paths are relative to the folder. */
export interface FileMoves {
  moves: Move[];
  removals: string[];
}

interface Receipt extends IdempotencyKey {
  version: 1;
  result: unknown;
}

interface TurnRecord {
  version: 1;
  /** By this a job tells its own record, found again after a lost reply, from a rival's. */
  uuid: string;
  /** The job's target, relative to the folder, where that was one partition. Its receipts are kept there. */
  partition?: string;
  /** What is left to do, until the turn is finished. `checksums` describe the old files, and are removed first. */
  pending?: FileMoves & { checksums: string[]; receipt?: Receipt };
}

/** A folder between two turns. */
export interface FolderState {
  turn: JournalTurn;
  entries: ListedFile[];
}

export interface FolderProposal extends FileMoves {
  uuid: string;
  /** The state that the job worked from. */
  turn: JournalTurn;
  /** The files that the job relied on. */
  read: readonly ListedFile[];
  idempotencyKey: IdempotencyKey | undefined;
  result: unknown;
}

/** A staged file's name has no extension, so that no glob for Parquet files finds it. */
export function stagedPath(uuid: string): string {
  return `${STAGED}/_${uuid}`;
}

export class Journal {
  readonly #store: Store;
  readonly #folder: string;

  constructor(store: Store, folder: string) {
    this.#store = store;
    this.#folder = folder;
  }

  /** Finishes the last turn if need be, and lists the folder. A listing that a turn overlapped is made again. */
  async state(): Promise<FolderState> {
    for (let turn = await lastTurn(this.#store, this.#folder); ; turn = after(turn)) {
      await this.#finishLeftOver(turn);
      const entries = await this.#listSettled(turn);
      if (!(await this.#store.stat(recordOf(after(turn))))) return { turn, entries };
    }
  }

  /** The result of the job that used this token before, if there is one. Call `state` first. */
  replay<Result>(idempotencyKey: IdempotencyKey): Promise<Acknowledged<Result> | undefined> {
    return receiptsIn(this.#store, this.#folder).replay(idempotencyKey);
  }

  /** Those of the tokens that a finished turn has recorded. */
  spent(tokens: readonly string[]): Promise<string[]> {
    return receiptsIn(this.#store, this.#folder).spent(tokens);
  }

  /**
   * Applies a change, or returns false because the folder is no longer as the job found it.
   * After an `unknown-outcome` error the turn may stand, so no staged file may be deleted.
   */
  async commit(proposal: FolderProposal, beginCommit?: BeginCommit): Promise<boolean> {
    const { uuid, turn, read, moves, removals, idempotencyKey, result } = proposal;
    const entries = await listWithoutHistory(this.#store, this.#folder, turn);
    const tags = new Map(entries.map(({ path, tag }) => [path, tag]));
    if (read.some(({ path, tag }) => tags.get(path) !== tag) || moves.some(({ staged }) => !tags.has(staged))) {
      return false;
    }
    const own = new Set(moves.map(({ staged }) => staged));
    // Any other file staged by now belongs to a job that is dead, or that loses to this one.
    const abandoned = [...tags.keys()].filter((path) => path.startsWith(`${STAGED}/`) && !own.has(path));
    const changed = [...moves.map(({ path }) => path), ...removals];
    const checksums = changed.map(checksumPath).filter((sum) => tags.has(sum));
    const summaries = await summariesOf(this.#store, this.#folder, entries, changed);
    const partition = this.#folder.slice(turn.home.length + 1) || undefined;
    const fromHome = (path: string): string => (partition ? below(partition, path) : path);
    const pending = {
      moves: moves.map(({ staged, path }) => ({ staged: fromHome(staged), path: fromHome(path) })),
      removals: [...removals, ...abandoned].map(fromHome),
      checksums: [...checksums, ...summaries].map(fromHome),
      receipt: idempotencyKey && { version: 1 as const, ...idempotencyKey, result },
    };
    await beginCommit?.();
    if (changed.length > 0) await removeOuterSummaries(this.#store, this.#folder);
    try {
      return await this.#takeTurn(after(turn), { version: 1, uuid, partition, pending });
    } catch (cause) {
      throw new LakeError(
        'unknown-outcome',
        `the change to ${this.#folder} may have begun (${messageOf(cause)}), and then the next job on it finishes it; ` +
          'run this job again with the same token, or read the folder before you repeat a job that had none',
        { cause },
      );
    }
  }

  /** Says whether the record won. Only jobs on other partitions may have gone before it. */
  async #takeTurn(first: JournalTurn, own: TurnRecord): Promise<boolean> {
    for (let turn = first; ; turn = after(turn)) {
      const isFirst = await this.#store.create(recordOf(turn), Buffer.from(JSON.stringify(own)));
      const record = isFirst ? own : await this.#readRecord(turn);
      if (record?.uuid === own.uuid) {
        await this.#carryOut(turn, record);
        await this.#store.write(recordOf(turn), own.partition ? finishedRecord(own) : new Uint8Array());
        return true;
      }
      if (!record || !areApart(record.partition, own.partition)) return false;
      await this.#finishForOther(turn, record);
    }
  }

  /** A turn's record, unless it has none or its job has emptied it. */
  async #readRecord(turn: JournalTurn): Promise<TurnRecord | undefined> {
    const text = turn.number > 0 ? await readTextIfExists(this.#store, recordOf(turn)) : undefined;
    return text ? parseDocument<TurnRecord>(text, 1, recordOf(turn)) : undefined;
  }

  /** Finishes a turn that a dead or a slow job has left unfinished. */
  async #finishLeftOver(turn: JournalTurn): Promise<void> {
    const record = await this.#readRecord(turn);
    if (record) await this.#finishForOther(turn, record).catch((error) => this.#explainUnfinished(error));
  }

  /** Lists the folder once the other journals in it, such as those of its partitions, have no change half applied. */
  async #listSettled(last: JournalTurn): Promise<ListedFile[]> {
    const entries = await listWithoutHistory(this.#store, this.#folder, last);
    const others = openTurns(this.#folder, entries).filter((turn) => turn.home !== below(last.home));
    await mapConcurrently(others, CONCURRENT_MOVES, (turn) => this.#finishLeftOver(turn));
    // The listing is stale also where a turn's own job has finished it since.
    return others.length > 0 ? listWithoutHistory(this.#store, this.#folder, last) : entries;
  }

  /** The other job may still be waiting to learn that it won, so its record keeps the uuid. */
  async #finishForOther(turn: JournalTurn, record: TurnRecord): Promise<void> {
    if (!record.pending) return;
    await this.#carryOut(turn, record);
    await this.#store.write(recordOf(turn), finishedRecord(record));
  }

  async #carryOut(turn: JournalTurn, { partition, pending }: TurnRecord): Promise<void> {
    if (!pending) return;
    const store = this.#store;
    const inside = (path: string): string => {
      if (/^[/\\]|(^|[/\\])\.\.([/\\]|$)/.test(path)) throw corrupt(`${recordOf(turn)} leads out of its folder`);
      return below(turn.home, path);
    };
    const target = inside(partition ?? '');
    const moves = pending.moves.map(({ staged, path }) => [inside(staged), inside(path)]);
    const checksums = pending.checksums.map(inside);
    const removals = pending.removals.map(inside);
    await store.delete(checksums);
    await mapConcurrently(moves, CONCURRENT_MOVES, ([from, to]) => store.move(from, to));
    await store.delete(removals);
    if (pending.receipt) await receiptsIn(store, target).record(receiptsOf(pending.receipt, pending.receipt.result));
    await markTurn(store, turn);
    // The unfinished files of killed processes do no harm where they cannot be removed.
    await this.#removeDrafts(target).catch(unlessKind('unavailable'));
  }

  async #removeDrafts(folder: string): Promise<void> {
    await deleteUnchanged(this.#store, await this.#store.list(below(folder, OWN), { abandoned: true }));
  }

  #explainUnfinished(cause: unknown): never {
    if (!hasKind(cause, 'unavailable')) throw cause;
    const message = `${this.#folder} has a half-applied change, which any job that may write to it finishes`;
    throw new LakeError('unavailable', `${message}; this one could not: ${cause.message}`, { cause });
  }
}

function finishedRecord({ version, uuid, partition }: TurnRecord): Uint8Array {
  return Buffer.from(JSON.stringify({ version, uuid, partition }));
}

/** A folder's receipt holds its result as a value, where the ledger's holds JSON text. */
function receiptsIn(store: Store, folder: string): Receipts {
  const locate = (token: string): string => below(folder, TOKENS, `_${digest(token)}`);
  return new Receipts(folder, {
    async read(token) {
      const receipt = await readDocument<Receipt>(store, locate(token), 1);
      return receipt && { ...receipt, result: JSON.stringify(receipt.result) };
    },
    record: (receipt) =>
      createDocument(store, locate(receipt.token), { ...receipt, result: JSON.parse(receipt.result as string) }),
  });
}

/** Whether two jobs had partitions as their targets, of which neither holds the other. */
function areApart(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && b !== undefined && !`${a}/`.startsWith(`${b}/`) && !`${b}/`.startsWith(`${a}/`);
}
