/**
 * A priority mark is a small file by which a job asks younger jobs to let it commit first. Marks only decide who waits,
 * so no failure of the store is an error here, and a wrong clock costs only fairness.
 */
import { digest } from '../core/digest.ts';
import { below, deleteUnchanged, type StoredObject } from '../storage/store.ts';
import type { Environment, Job } from './job.ts';

/** A mark that nobody has renewed for this long is that of a dead job. It spans the gap between two Lambdas. */
export const LEASE_MILLIS = 10_000;
const RENEWAL_MILLIS = 2000;

type Place = Pick<Environment, 'store' | 'clock'>;

export interface PriorityMark {
  location: string;
  /** The mark is not renewed after this time, so that a job which hangs does not hold up others for ever. */
  until: number;
}

/** Marks sort by the age of their jobs. The underscore hides them from readers of a folder. */
export function markLocation(folder: string, { id, startedAt }: Pick<Job, 'id' | 'startedAt'>): string {
  return below(folder, `_${String(Math.floor(startedAt)).padStart(15, '0')}-${digest(id).slice(0, 16)}`);
}

export async function writeMark({ store, clock }: Place, location: string): Promise<void> {
  const text = JSON.stringify({ version: 1, renewedAt: clock.now() });
  await store.write(location, Buffer.from(text), { scratch: true }).catch(() => undefined);
}

/** Renews a mark from now on. The function that it returns stops that, and resolves once no renewal is under way. */
export function keepRenewed(place: Place, mark: PriorityMark): () => Promise<void> {
  const { store, clock } = place;
  const isRecent = (time: number): boolean => Math.abs(clock.now() - time) < RENEWAL_MILLIS / 2;
  const renew = async (): Promise<void> => {
    // Each task of a stage does this, and one write serves them all.
    const stored = await store.stat(mark.location).catch(() => undefined);
    if (!stored || !isRecent(stored.modified)) await writeMark(place, mark.location);
  };
  let last = { at: -Infinity, done: Promise.resolve() };
  const tick = (): void => {
    if (!isRecent(last.at) && clock.now() <= mark.until) last = { at: clock.now(), done: last.done.then(renew) };
  };
  tick();
  const timer = setInterval(tick, RENEWAL_MILLIS).unref();
  return () => {
    clearInterval(timer);
    return last.done;
  };
}

/** Follows the marks in one folder while a job waits, and deletes those of dead jobs. */
export class MarkWatcher {
  readonly #place: Place;
  readonly #folder: string;
  /** How long the job had waited when it first saw each content of each mark. */
  readonly #firstSeen = new Map<string, number>();

  constructor(place: Place, folder: string) {
    this.#place = place;
    this.#folder = folder;
  }

  /** The locations of the live marks. `waited` is the sum of the job's pauses, which needs no clocks that agree. */
  async look(waited: number): Promise<string[]> {
    const { store, clock } = this.#place;
    const marks = await store.list(this.#folder).catch(() => []);
    const isDead = ({ location, tag, modified }: StoredObject): boolean => {
      const key = `${location} ${tag}`;
      const since = this.#firstSeen.get(key) ?? waited;
      this.#firstSeen.set(key, since);
      return Math.max(waited - since, clock.now() - modified) > LEASE_MILLIS;
    };
    const dead = marks.filter(isDead);
    if (dead.length > 0) await deleteUnchanged(store, dead).catch(() => undefined);
    return marks.filter((mark) => !dead.includes(mark)).map(({ location }) => location);
  }
}
