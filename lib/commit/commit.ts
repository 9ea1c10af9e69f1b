import type { Clock } from '../core/clock.ts';
import { CommitWithheld, hasKind, LakeError, messageOf } from '../core/errors.ts';
import type { BeginCommit, Claim, Ledger, Publication, Turn, TurnOutcome } from '../storage/ledger.ts';
import { type Acknowledged, type IdempotencyKey, Receipts, receiptsOf } from './receipts.ts';

/** What the protocol needs to know of a table. */
export interface CommitTarget {
  /** Messages call the table by this name. */
  name: string;
  /** Names this table in the ledger, and differs for a later table of the same name. */
  incarnation: string;
  /**
   * Creates a claim's files, in order and each only if absent.
   * Anyone may call it, any number of times, at any time after the claim, and none of that may do harm.
   */
  publish(publications: readonly Publication[]): Promise<TurnOutcome>;
  /** Leaves hints of files that have been published. They may fail to land, and it never rejects. */
  announce?(publications: readonly Publication[]): Promise<void>;
}

export interface CommitContext {
  ledger: Ledger;
  clock: Clock;
  beginCommit?: BeginCommit;
  /** Paces the tries. It gives what `look` finds once it is time for the next, or ends them by rejecting. */
  beforeTry?<Head>(lostRaces: number, look: () => Promise<Head>): Promise<Head>;
}

/** A change built on the table as it is now, or the reason why the job's work no longer fits it. */
export type Proposal<Result, Conflict> = { publications: Publication[]; result: Result } | { conflict: Conflict };

/** Losing a race is a result. `published` has the files of this call's own turn, and is missing where it took none. */
export type TurnResult<Result, Conflict> =
  (Acknowledged<Result> & { published?: Publication[] }) | { conflict: Conflict };

/**
 * Applies one change to a table, or none.
 *
 * `propose` is called again after each lost race. It must read the table afresh: every earlier turn is settled by the
 * time it runs, and the claim fails if any other has been taken since. So what it checked still holds when it wins.
 * It is given the last of those turns.
 *
 * An `unknown-outcome` error means that the claim may stand, so nothing that it names may be deleted.
 */
export async function commit<Result, Conflict>(
  context: CommitContext,
  target: CommitTarget,
  idempotencyKey: IdempotencyKey | undefined,
  propose: (last: Turn | undefined) => Promise<Proposal<Result, Conflict>>,
): Promise<TurnResult<Result, Conflict>> {
  const look = (): Promise<Turn | undefined> => settleLastTurn(context.ledger, target);
  for (let lostRaces = 0; ; lostRaces++) {
    const last = await (context.beforeTry?.(lostRaces, look) ?? look());
    const turn = (last?.claim.turn ?? 0) + 1;
    const earlier = idempotencyKey && (await Receipts.inLedger(context.ledger, target).replay<Result>(idempotencyKey));
    if (earlier) return earlier;

    const proposal = await propose(last);
    if ('conflict' in proposal) return proposal;
    const { publications, result } = proposal;
    // A job that changes nothing takes a turn only to record its token.
    if (publications.length === 0 && !idempotencyKey) return { result, replayed: false };

    const receipts = idempotencyKey ? receiptsOf(idempotencyKey, result) : [];
    const claim: Claim = { version: 1, turn, uuid: context.clock.uuid(), publications, receipts };
    await context.beginCommit?.(idempotencyKey && { table: target.incarnation, token: idempotencyKey.token });
    if (await takeTurn(context.ledger, target, claim)) return { result, replayed: false, published: publications };
  }
}

/** The result of the job that used this token before, if there is one. */
export async function findReplay<Result>(
  ledger: Ledger,
  target: CommitTarget,
  idempotencyKey: IdempotencyKey,
): Promise<Acknowledged<Result> | undefined> {
  await settleLastTurn(ledger, target);
  return Receipts.inLedger(ledger, target).replay(idempotencyKey);
}

/**
 * Finishes the change of a writer that crashed or stalled, and returns the last turn.
 * Only that turn can be unsettled, since nobody claims a turn before settling the one before it.
 */
export async function settleLastTurn(ledger: Ledger, target: CommitTarget): Promise<Turn | undefined> {
  const last = await ledger.lastTurn(target.incarnation);
  return last && { claim: last.claim, outcome: last.outcome ?? (await settle(ledger, target, last.claim)) };
}

async function takeTurn(ledger: Ledger, target: CommitTarget, claim: Claim): Promise<boolean> {
  const winner = await ledger.claim(target.incarnation, claim).catch((error) => {
    const isCertain = error instanceof CommitWithheld || hasKind(error, 'unsupported');
    throw isCertain ? error : unknownOutcome(target, messageOf(error), error);
  });
  if (winner.uuid !== claim.uuid) return false;
  const outcome = await settle(ledger, target, claim).catch((error) => {
    throw unknownOutcome(target, messageOf(error), error);
  });
  if (outcome === 'unknown') throw unknownOutcome(target, 'its snapshot has expired since');
  return outcome === 'published';
}

async function settle(ledger: Ledger, target: CommitTarget, claim: Claim): Promise<TurnOutcome> {
  const outcome = await target.publish(claim.publications);
  const announced = outcome === 'published' ? target.announce?.(claim.publications) : undefined;
  return mark(ledger, target, claim, outcome).finally(() => announced);
}

/** Receipts go in before the turn is marked, so that whoever sees it settled also sees its tokens. */
async function mark(ledger: Ledger, target: CommitTarget, claim: Claim, outcome: TurnOutcome): Promise<TurnOutcome> {
  // Whoever settled the turn while we stalled saw the evidence. If that showed it void, its tokens must stay free.
  const overtaken = outcome === 'unknown' && (await isSettled(ledger, target, claim));
  if (outcome !== 'void' && !overtaken) {
    const receipts = claim.receipts.map((receipt) => (outcome === 'unknown' ? { ...receipt, result: null } : receipt));
    await Receipts.inLedger(ledger, target).record(receipts);
  }
  return ledger.settle(target.incarnation, claim.turn, outcome);
}

async function isSettled(ledger: Ledger, target: CommitTarget, { turn }: Claim): Promise<boolean> {
  const last = await ledger.lastTurn(target.incarnation);
  return last?.claim.turn !== turn || last.outcome !== undefined;
}

function unknownOutcome(target: CommitTarget, reason: string, cause?: unknown): LakeError {
  const remedy = 'run the job again with the same token, or check the table before you repeat a job that had none';
  return new LakeError('unknown-outcome', `the commit to ${target.name} may have landed (${reason}); ${remedy}`, {
    cause,
  });
}
