import { setImmediate, setTimeout } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import type { Clock } from '../../lib/core/clock.ts';
import { LakeError } from '../../lib/core/errors.ts';
import type { AttachedCatalogs } from '../../lib/storage/catalogs.ts';
import type { Claim, Ledger } from '../../lib/storage/ledger.ts';
import { MemoryStore } from '../../lib/storage/memory-store.ts';
import type { Store } from '../../lib/storage/store.ts';
import { StoreLedger } from '../../lib/storage/store-ledger.ts';
import { Dice, seeds } from '../support/dice.ts';

export const WAREHOUSE = '/warehouse';
const LEDGER = `${WAREHOUSE}/_lakemerge/ledger`;
const STORE_CALLS = ['read', 'readRanges', 'stat', 'list', 'write', 'create', 'move', 'delete', 'deleteFolder'];
const LEDGER_CALLS = ['lastTurn', 'turn', 'claim', 'settle', 'receipt', 'record'];
/** Faults at these calls are the ones that tell most, so they come more often. */
const DECISIVE = /^(claim|settle|record|create|commit)/;
const FAULTS = ['crash', 'refusal', 'lost reply', 'late request', 'duplicate', 'duplicate', 'stall', 'stall'] as const;
const MAX_STEPS = 50_000;
const TRACE_LINES = process.env.SEED ? MAX_STEPS : 40;

/** All that an actor may touch. */
export interface World {
  store: Store;
  ledger: Ledger;
  clock: Clock;
  catalogs?: AttachedCatalogs;
  /** Makes a call of some other service, which waits and meets faults like the store's. */
  call<T>(label: string, perform: () => Promise<T>): Promise<T>;
}

/** `lost` means that the actor crashed, or stalled until its caller gave up. A stalled one goes on later. */
export type Ending<T> = { value?: T; error?: LakeError; lost?: true };

interface Actor {
  name: string;
  /** Its place in the order of spawning. */
  rank: number;
  crashed?: boolean;
  wakesAt: number;
  giveUp(): void;
}

interface Call {
  actor: Actor;
  label: string;
  perform(): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/**
 * Runs actors on one store and ledger. Each of their calls waits until the seed picks it, and may meet a fault then.
 * A scenario spawns actors, and checks what they left through `direct`.
 */
export class Simulation {
  readonly dice: Dice;
  /** The same store and ledger with no waits or faults. */
  readonly direct: World;
  readonly trace: string[] = [];
  /** Runs after each call, while all actors wait. */
  watch?: (label: string) => Promise<void>;
  #catalogsOf?: (world: World) => AttachedCatalogs;
  readonly #faultRate: number;
  /** Whether a ledger call is one step, as on DynamoDB, or several calls of the store. */
  readonly #atomicLedger: boolean;
  readonly #running = new Set<Actor>();
  #calls: Call[] = [];
  #step = 0;
  #spawned = 0;

  constructor(seed: number, maxFaultRate: number) {
    const dice = new Dice(seed);
    let [now, ids] = [Date.UTC(2026, 0), 0];
    const clock: Clock = {
      now: () => now++,
      sleep: async () => undefined,
      random: () => dice.random(),
      uuid: () => `00000000-0000-4000-8000-${String(ids++).padStart(12, '0')}`,
    };
    const store = new MemoryStore(clock);
    this.dice = dice;
    this.direct = { store, ledger: new StoreLedger(store, LEDGER), clock, call: (_, perform) => perform() };
    this.#faultRate = dice.random() * maxFaultRate;
    this.#atomicLedger = dice.chance(0.6);
  }

  attach(catalogsOf: (world: World) => AttachedCatalogs): void {
    this.#catalogsOf = catalogsOf;
    this.direct.catalogs = catalogsOf(this.direct);
  }

  spawn<T>(name: string, work: (world: World) => Promise<T>): Promise<Ending<T>> {
    return new Promise((end) => {
      const actor = { name, rank: this.#spawned++, wakesAt: 0, giveUp: () => end({ lost: true }) };
      this.#running.add(actor);
      work(this.#worldOf(actor))
        .then(
          (value) => end({ value }),
          (error) => end({ error }),
        )
        .finally(() => this.#running.delete(actor));
    });
  }

  /** Schedules calls until none is left. `drivers` spawn actors and wait for them, and do no I/O of their own. */
  async run<T>(drivers: Promise<T>[]): Promise<T[]> {
    const results = Promise.all(drivers);
    // A driver's failure is reported below, once the actors have come to rest.
    results.catch(() => undefined);
    for (let last: Actor | undefined; ; this.#step++) {
      await setImmediate();
      while ([...this.#running].some((actor) => !this.#calls.some((call) => call.actor === actor))) await setTimeout(1);
      if (this.#calls.length === 0) return results;
      if (this.#step > MAX_STEPS) throw new Error('the actors never finish');
      const call = this.#choose(last);
      last = call.actor;
      await this.#serve(call);
      await this.watch?.(call.label);
    }
  }

  /** An actor tends to keep its turn, since a fair coin would hardly ever let one overtake another. */
  #choose(last: Actor | undefined): Call {
    const awake = this.#calls.filter(({ actor }) => actor.wakesAt <= this.#step);
    const own = this.dice.chance(0.7) ? awake.filter(({ actor }) => actor === last) : [];
    const candidates = [own, awake, this.#calls].find((calls) => calls.length > 0) as Call[];
    // Actors may reach their calls in any order where they wait for something real, such as an import.
    const call = this.dice.pick(candidates.toSorted((a, b) => a.actor.rank - b.actor.rank));
    call.actor.wakesAt = 0;
    this.#calls = this.#calls.filter((other) => other !== call);
    return call;
  }

  async #serve(call: Call): Promise<void> {
    const { actor, label, perform, resolve, reject } = call;
    const { dice } = this;
    const fault =
      label !== 'sleep' && dice.chance(this.#faultRate * (DECISIVE.test(label) ? 5 : 1))
        ? dice.pick(FAULTS)
        : undefined;
    const failure = () => new LakeError('unavailable', `${label} failed`);
    this.trace.push(`${actor.name}: ${label}${fault ? ` (${fault})` : ''}`);
    switch (fault) {
      case undefined:
        return perform().then(resolve, reject);
      case 'refusal':
        return reject(failure());
      case 'lost reply':
        await perform().catch(() => undefined);
        return reject(failure());
      case 'duplicate':
        await perform().catch(() => undefined);
        return void this.#calls.push(call);
      case 'late request':
        this.#landLater(call);
        return reject(failure());
      case 'stall':
        actor.wakesAt = this.#step + dice.pick([10, 100, MAX_STEPS]);
        if (dice.chance(0.7)) actor.giveUp();
        return void this.#calls.push(call);
      case 'crash':
        actor.crashed = true;
        this.#running.delete(actor);
        for (const sent of [call, ...this.#calls]) if (sent.actor === actor && dice.chance(0.5)) this.#landLater(sent);
        this.#calls = this.#calls.filter((other) => other.actor !== actor);
        return actor.giveUp();
    }
  }

  /** For a request that is still on its way after its sender has stopped waiting. */
  #landLater(call: Call): void {
    const ignore = () => undefined;
    const wakesAt = this.#step + this.dice.pick([0, 10, 100]);
    const actor = { name: `${call.actor.name} (late)`, rank: this.#spawned++, wakesAt, giveUp: ignore };
    this.#calls.push({ ...call, actor, resolve: ignore, reject: ignore });
  }

  #worldOf(actor: Actor): World {
    const queue = (label: string, perform: () => Promise<unknown>) =>
      new Promise((resolve, reject) => {
        if (!actor.crashed) this.#calls.push({ actor, label, perform, resolve, reject });
      });
    const queued = (object, names: string[]) =>
      Object.fromEntries(
        names.map((name) => [name, (...args) => queue(`${name} ${args[0]}`, () => object[name](...args))]),
      );
    const { direct } = this;
    const upload = (location: string) => {
      const parts = direct.store.upload(location);
      return { ...parts, finish: () => queue(`upload ${location}`, parts.finish) };
    };
    const store = { ...queued(direct.store, STORE_CALLS), upload } as Store;
    const ledger = this.#atomicLedger ? queued(direct.ledger, LEDGER_CALLS) : new StoreLedger(store, LEDGER);
    // A millisecond is one call of the other actors.
    const sleep = (millis: number) => {
      actor.wakesAt = this.#step + millis;
      return queue('sleep', async () => undefined);
    };
    const world = { store, ledger, clock: { ...direct.clock, sleep }, call: queue } as World;
    return { ...world, catalogs: this.#catalogsOf?.(world) };
  }
}

/** A ledger that does something else in place of a claim. */
export function replacingClaim(
  ledger: Ledger,
  claim: (inner: Ledger, table: string, own: Claim) => Promise<Claim>,
): Ledger {
  const calls = Object.fromEntries(LEDGER_CALLS.map((name) => [name, ledger[name].bind(ledger)]));
  return { ...calls, claim: (table, own) => claim(ledger, table, own) } as Ledger;
}

/** Runs a scenario under many schedules. A failure names its seed, and ends with the last calls. */
export async function simulate(
  { schedules, maxFaultRate }: { schedules: number; maxFaultRate: number },
  scenario: (simulation: Simulation) => Promise<void>,
): Promise<void> {
  // Every missing file is an error, and their stacks would take most of the time.
  const { stackTraceLimit } = Error;
  if (!process.env.SEED) Error.stackTraceLimit = 0;
  onTestFinished(() => {
    Error.stackTraceLimit = stackTraceLimit;
  });
  for (const seed of seeds(schedules)) {
    const simulation = new Simulation(seed, maxFaultRate);
    await scenario(simulation).catch((error) => {
      error.message = `SEED=${seed}: ${error.message}\n${simulation.trace.slice(-TRACE_LINES).join('\n')}`;
      throw error;
    });
  }
}
