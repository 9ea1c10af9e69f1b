import type { ErrorJson } from '../../core/errors.ts';
import type { JobRequest } from '../../job/runner.ts';
import { boundError } from '../../runners/stack/job-record.ts';
import type { Delivery } from './delivery.ts';
import type { Step } from './lane.ts';

const MAX_TRIES = 6;
/** The pause doubles with each try, so a file is set aside after about half an hour of failures. */
const FIRST_PAUSE_MILLIS = 60_000;

/** Deliveries that were planned together. Their batches run one at a time, and no other file comes in between. */
export interface Round {
  /** These are deleted once no batch is left. */
  tickets: string[];
  batches: Delivery[][];
  /** The job of the first batch. Whoever finds it here starts it, or looks how it has ended. */
  job?: JobRequest;
  /** How the first batch has fared, where it failed for a reason that may pass. */
  failure?: { tries: number; error: ErrorJson; retryAt: number };
  /** Whether a batch of the round has been applied. Until one is, no later file has to follow it. */
  hasApplied?: boolean;
  /** When the lane's folder was last found too large to look through for each round. */
  crowdedAt?: number;
  /** When the tickets behind a round were last looked through for uploads that the target has already. */
  siftedAt?: number;
}

export function isRetryable({ kind }: Pick<ErrorJson, 'kind'>): boolean {
  return kind === 'unavailable' || kind === 'conflict' || kind === 'unknown-outcome';
}

export function afterSuccess(round: Round): Step {
  const [batch, ...rest] = round.batches;
  return {
    settled: batch.map((delivery) => ({ delivery, status: 'applied' })),
    round: withBatches({ ...round, hasApplied: true }, rest),
  };
}

/**
 * A batch that fails is cut around the error's file, or in half, until the bad file is alone and is set aside.
 * After a failure that may pass it is first tried whole again. It is then cut too, in case a file crashes the job.
 */
export function afterFailure(round: Round, failure: ErrorJson, now: number): Step {
  const [batch, ...rest] = round.batches;
  const error = boundError(failure);
  const tries = isRetryable(error) ? (round.failure?.tries ?? 0) + 1 : 0;
  if (tries > 0 && tries < (batch.length > 1 ? 2 : MAX_TRIES)) {
    const retryAt = now + FIRST_PAUSE_MILLIS * 2 ** (tries - 1);
    return { settled: [], round: { ...round, job: undefined, failure: { tries, error, retryAt } } };
  }
  if (batch.length === 1) {
    return { settled: [{ delivery: batch[0], status: 'set-aside', error }], round: withBatches(round, rest) };
  }
  const bad = batch.findIndex(({ files }) => files.some(({ location }) => location === error.file));
  const cuts = [0, ...(bad < 0 ? [batch.length >> 1] : [bad, bad + 1])];
  const parts = cuts.map((cut, i) => batch.slice(cut, cuts[i + 1]));
  const divided = withBatches(round, [...parts, ...rest]);
  return { settled: [], round: tries > 0 ? { ...divided, failure: { tries: 1, error, retryAt: now } } : divided };
}

/** Leaves out the files that would only have followed one that was set aside. */
function withBatches({ tickets, hasApplied, crowdedAt, siftedAt }: Round, batches: readonly Delivery[][]): Round {
  let isNeeded = hasApplied;
  const needed = batches.map((batch) =>
    batch.filter(({ intent }) => {
      isNeeded ||= intent !== 'follow';
      return isNeeded;
    }),
  );
  return { tickets, hasApplied, crowdedAt, siftedAt, batches: needed.filter((batch) => batch.length > 0) };
}
