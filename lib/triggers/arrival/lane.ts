import type { Clock } from '../../core/clock.ts';
import { mapConcurrently, range } from '../../core/collections.ts';
import { digest } from '../../core/digest.ts';
import type { ErrorJson } from '../../core/errors.ts';
import { HOUR } from '../../core/units.ts';
import { createDocument, readDocument, readTextIfExists } from '../../storage/documents.ts';
import { below, type Store } from '../../storage/store.ts';
import { ownLocation } from '../../storage/warehouse.ts';
import type { Warehouse } from '../../table/format.ts';
import { CONCURRENT_FILES, type Delivery, inUploadOrder } from './delivery.ts';
import { tokenOf } from './landing.ts';
import type { Round } from './round.ts';

/** How long a journal keeps the entries before its last. */
export const JOURNAL_MILLIS = 14 * 24 * HOUR;

/**
 * What became of a file, or of a marker's folder.
 *
 * - `applied`: it is in its target now.
 * - `repeated`: it was there before.
 * - `superseded`: a later load has replaced all that it would write.
 * - `set-aside`: it is bad. `held`: it was set aside before.
 * - `deferred`: it waits for another try.
 * - `pending`: a dry run would apply it.
 */
export type FileStatus = 'applied' | 'repeated' | 'superseded' | 'set-aside' | 'held' | 'deferred' | 'pending';

export interface Settled {
  delivery: Delivery;
  status: FileStatus;
  error?: ErrorJson;
}

/** One step of a lane: the deliveries that it has settled, and the work that is left of the round. */
export interface Step {
  settled: Settled[];
  round: Round;
}

export interface Entry extends Step {
  version: 1;
  /** Entries are numbered from 1 with no gaps. */
  turn: number;
  /** By this a writer tells its own entry, found again after a lost reply, from a rival's. */
  uuid: string;
  route: string;
  /** The latest time of an upload among all that this entry and those before it have settled. */
  newest: number;
  /** The file that was applied last, and when. */
  last?: { location: string; appliedAt: number };
}

/** A delivery that waits. Its location is unique, so deleting it late cannot take a newer ticket away. */
export interface Ticket {
  location: string;
  /** The time of the upload. */
  modified: number;
  /** What `uploadIdOf` gives for the delivery. */
  upload: string;
  issuedAt: number;
}

interface StoredTicket {
  version: 1;
  route: string;
  delivery: Delivery;
}

type Home = Pick<Warehouse, 'store' | 'clock' | 'location'>;

/** Tells apart even two uploads of the same bytes to a key without versions, unless they share their second. */
export function uploadIdOf({ name, modified }: Pick<Delivery, 'name' | 'modified'>): string {
  return `${String(modified).padStart(14, '0')}-${digest(tokenOf(name))}`;
}

export function arrivalsFolder({ location }: Pick<Home, 'location'>, ...names: string[]): string {
  return below(ownLocation(location, 'arrivals'), ...names);
}

/** The ids of the lanes that have tickets, or that have a journal. */
export async function laneIds(home: Home, having: 'waiting' | 'journals'): Promise<string[]> {
  const folder = arrivalsFolder(home, having);
  return (await home.store.list(folder, { folders: true })).map(({ location }) => location.slice(folder.length + 1));
}

export function laneIdOf(rule: string, route: string): string {
  return digest(rule).slice(0, 16) + digest(route).slice(0, 16);
}

export function isLaneOf(rule: string, id: string): boolean {
  return id.startsWith(digest(rule).slice(0, 16));
}

/**
 * The files of one rule for one target, as they are stored: tickets for those that wait, and a journal of steps.
 * Each step creates the journal's next entry, so of all who try one at once, one succeeds and the others go on from it.
 */
export class Lane {
  readonly id: string;
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #waiting: string;
  readonly #journal: string;

  constructor(home: Home, id: string) {
    this.id = id;
    this.#store = home.store;
    this.#clock = home.clock;
    this.#waiting = arrivalsFolder(home, 'waiting', id);
    this.#journal = arrivalsFolder(home, 'journals', id);
  }

  /** The route of a lane that has a journal or a ticket. */
  async route(): Promise<string | undefined> {
    const head = await this.head();
    if (head) return head.route;
    const [ticket] = await this.tickets();
    return ticket && (await readDocument<StoredTicket>(this.#store, ticket.location, 1))?.route;
  }

  /** The oldest go first, since a round may be planned before the last has its ticket. */
  async enqueue(route: string, deliveries: readonly Delivery[]): Promise<void> {
    await mapConcurrently(inUploadOrder(deliveries), CONCURRENT_FILES, async (delivery) => {
      const location = below(this.#waiting, `${uploadIdOf(delivery)}_${this.#clock.uuid()}.json`);
      const ticket: StoredTicket = { version: 1, route, delivery };
      await this.#store.write(location, Buffer.from(JSON.stringify(ticket)));
    });
  }

  /** Lists the tickets, that of the oldest upload first. */
  async tickets(): Promise<Ticket[]> {
    return (await this.#store.list(this.#waiting)).map(({ location, modified: issuedAt }) => {
      const [upload] = location.slice(this.#waiting.length + 1).split('_');
      return { location, modified: Number.parseInt(upload, 10), upload, issuedAt };
    });
  }

  async read(tickets: readonly Ticket[]): Promise<Delivery[]> {
    const stored = await mapConcurrently(tickets, CONCURRENT_FILES, ({ location }) =>
      readDocument<StoredTicket>(this.#store, location, 1),
    );
    return stored.flatMap((ticket) => ticket?.delivery ?? []);
  }

  async head(): Promise<Entry | undefined> {
    const hint = Number(await readTextIfExists(this.#store, below(this.#journal, 'LAST')));
    let head = (hint > 0 && (await this.#entry(hint))) || (await this.#listedHead());
    for (let next = head; next; next = await this.#entry(next.turn + 1)) head = next;
    return head;
  }

  /** Gives the new entry, or undefined where a rival has taken a step from `head` first. */
  async append(route: string, head: Entry | undefined, { settled, round }: Step): Promise<Entry | undefined> {
    const applied = settled.findLast(({ status }) => status === 'applied')?.delivery;
    const entry: Entry = {
      version: 1,
      turn: (head?.turn ?? 0) + 1,
      uuid: this.#clock.uuid(),
      route,
      newest: settled.reduce((newest, { delivery }) => Math.max(newest, delivery.modified), head?.newest ?? 0),
      last: applied ? { location: applied.name.location, appliedAt: this.#clock.now() } : head?.last,
      settled,
      round,
    };
    if ((await createDocument(this.#store, this.#locationOf(entry.turn), entry)).uuid !== entry.uuid) return undefined;
    await this.#store.write(below(this.#journal, 'LAST'), Buffer.from(String(entry.turn)));
    return entry;
  }

  /** What was settled, in that order, by `head` and by the entries before it for as long as they are wanted. */
  async history(head: Entry | undefined, isWanted: (entry: Entry) => boolean): Promise<Settled[]> {
    const entries: Entry[] = [];
    for (let page = [head]; page.length > 0; ) {
      const end = page.findIndex((entry) => !entry || !isWanted(entry));
      entries.push(...(page.slice(0, end < 0 ? undefined : end) as Entry[]));
      const oldest = end < 0 ? entries[entries.length - 1].turn : 1;
      const turns = range(Math.min(oldest - 1, entries.length, CONCURRENT_FILES)).map((back) => oldest - 1 - back);
      page = await Promise.all(turns.map((turn) => this.#entry(turn)));
    }
    return entries.reverse().flatMap(({ settled }) => settled);
  }

  /** Deletes the old entries. The last always stays, since the next is numbered from it. */
  async prune(): Promise<void> {
    const before = this.#clock.now() - JOURNAL_MILLIS;
    const old = (await this.#listEntries()).slice(0, -1).filter(({ modified }) => modified < before);
    await this.#store.delete(old.map(({ location }) => location));
  }

  async #listedHead(): Promise<Entry | undefined> {
    const last = (await this.#listEntries()).at(-1);
    return last && readDocument<Entry>(this.#store, last.location, 1);
  }

  async #listEntries(): ReturnType<Store['list']> {
    return (await this.#store.list(this.#journal)).filter(({ location }) => location.endsWith('.json'));
  }

  #entry(turn: number): Promise<Entry | undefined> {
    return readDocument<Entry>(this.#store, this.#locationOf(turn), 1);
  }

  #locationOf(turn: number): string {
    return below(this.#journal, `${String(turn).padStart(12, '0')}.json`);
  }
}
