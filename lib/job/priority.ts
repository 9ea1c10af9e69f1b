import { backOff } from '../core/clock.ts';
import { LakeError } from '../core/errors.ts';
import type { Environment, Job } from './job.ts';
import { checkCancelled } from './metered-store.ts';
import { keepRenewed, MarkWatcher, markLocation, type PriorityMark, writeMark } from './priority-marks.ts';
import { Postponement } from './suspension.ts';

/** A job gives up after this many losses on one target, of all kinds together. */
export const MAX_LOSSES = 200;
/** The first pause after a loss and the longest, in milliseconds. */
const BACK_OFF = [10, 2000] as const;
/** The shortest pause between two looks at the marks, and the longest. */
const POLL = [10, 1000] as const;
/** A lost race costs only the commit's metadata, so it takes several to ask for priority. */
const RACES_BEFORE_PRIORITY = 3;
/** Other engines heed no mark. A job that keeps losing to them lets the waiting jobs pass at every so many conflicts. */
const CONFLICTS_PER_TERM = 4;
/** A job keeps its mark for at most this multiple of the time that it has run. */
const TERM_FACTOR = 4;
/** Commits that were under way when a mark appeared get this share of its job's time to land. */
const DRAIN_SHARE = 1 / 10;

/** What jobs compete for. */
export interface Contest {
  /** The target's name in messages. */
  label: string;
  /** Where all of its writers keep their marks. */
  folder: string;
}

/**
 * Gives a job that loses to others its turn. The loser leaves a mark, and no job commits to the target while an older
 * one has a mark there. So a job can lose only to the jobs that began before it, and the oldest never waits.
 *
 * All retry loops of a job count their losses here, so their limits do not multiply. Every commit is still checked as if
 * there were no marks, which is why none of this needs to be in the journal.
 */
export class Priority {
  readonly #environment: Environment;
  readonly #job: Job;
  #contest: Contest | undefined;
  #losses = 0;
  #held: { mark: PriorityMark; stop(): Promise<void> } | undefined;

  /** `mark` is the one that the job's last step held. */
  constructor(environment: Environment, job: Job, mark: PriorityMark | undefined) {
    this.#environment = environment;
    this.#job = job;
    if (mark) this.#hold(mark);
  }

  get mark(): PriorityMark | undefined {
    return this.#held?.mark;
  }

  /** A format calls this when it finds the job's target. */
  enter(contest: Contest): void {
    if (contest.folder !== this.#contest?.folder) this.#losses = 0;
    this.#contest = contest;
  }

  /**
   * Begins a try at a commit, after so many lost races: it gives what `look` finds once no older job has priority.
   * Nearly always none has, so the two are asked at once.
   */
  async beforeCommit<Head>(lostRaces: number, look: () => Promise<Head>): Promise<Head> {
    if (lostRaces > 0) {
      this.countLoss();
      await this.#pause(lostRaces >= RACES_BEFORE_PRIORITY);
    }
    const head = look();
    head.catch(() => undefined);
    return (await this.giveWay()) ? look() : head;
  }

  /** Call it outside `remember`, so that a replay counts the losses of earlier steps. */
  countLoss(): void {
    this.#losses++;
  }

  /** Asks for priority after a loss that cost work, and waits until the job is first. */
  async afterConflict(): Promise<void> {
    const letsOthersPass = this.#losses % CONFLICTS_PER_TERM === 0 && this.#held !== undefined;
    if (letsOthersPass) await this.withdraw();
    await this.#pause(!letsOthersPass);
    await this.giveWay();
  }

  /** Waits while an older job has priority, and says whether one had. Call it inside `remember`. */
  async giveWay(): Promise<boolean> {
    if (!this.#contest || !this.#commits) return false;
    const { clock, isLate, signal } = this.#environment;
    const own = markLocation(this.#contest.folder, this.#job);
    const watcher = new MarkWatcher(this.#environment, this.#contest.folder);
    let lastMove = { waited: 0, ahead: 0 };
    for (let waited = 0; ; ) {
      const marks = await watcher.look(waited);
      // An invocation that died may have left the job's own mark.
      if (this.#held || marks.includes(own)) this.#extend(own);
      const ahead = marks.filter((location) => location < own).length;
      if (ahead === 0) return waited > 0;
      checkCancelled(signal);
      if (isLate?.()) throw new Postponement();
      if (ahead !== lastMove.ahead) lastMove = { waited, ahead };
      const pause = Math.min(Math.max((waited - lastMove.waited) / 8, POLL[0]), POLL[1]);
      await clock.sleep(pause);
      waited += pause;
    }
  }

  /** Gives priority up. It never rejects, since a mark that stays soon counts as dead. */
  async withdraw(): Promise<void> {
    const held = this.#held;
    if (!held) return;
    this.#held = undefined;
    await held.stop();
    await this.#environment.store.delete([held.mark.location]).catch(() => undefined);
  }

  /** Leaves the mark to the job's tasks and its next step. */
  async handOver(): Promise<void> {
    await this.#held?.stop();
  }

  async #pause(wantsPriority: boolean): Promise<void> {
    const { clock } = this.#environment;
    const contest = this.#contest;
    if (this.#losses >= MAX_LOSSES) {
      const target = contest?.label ?? 'the target';
      throw new LakeError(
        'conflict',
        `other writers changed ${target} ${MAX_LOSSES} times in a row; run the job again`,
      );
    }
    if (!wantsPriority || !contest || !this.#commits || this.#held) return backOff(clock, this.#losses, ...BACK_OFF);
    const location = markLocation(contest.folder, this.#job);
    await writeMark(this.#environment, location);
    this.#extend(location);
    await clock.sleep(Math.min(this.#age() * DRAIN_SHARE, BACK_OFF[1]));
  }

  #extend(location: string): void {
    const until = this.#environment.clock.now() + TERM_FACTOR * this.#age();
    if (this.#held) this.#held.mark.until = until;
    else this.#hold({ location, until });
  }

  #hold(mark: PriorityMark): void {
    this.#held = { mark, stop: keepRenewed(this.#environment, mark) };
  }

  /** A dry run counts its losses, but neither waits nor makes others wait. */
  get #commits(): boolean {
    return this.#job.mode === 'run';
  }

  #age(): number {
    return Math.max(this.#environment.clock.now() - this.#job.startedAt, 0);
  }
}
