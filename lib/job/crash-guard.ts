import { digest } from '../core/digest.ts';
import { LakeError } from '../core/errors.ts';
import { createDocument } from '../storage/documents.ts';
import { below } from '../storage/store.ts';
import type { Environment } from './job.ts';

/**
 * Keeps a part of a job that has killed one invocation from killing the next. A mark lies in the job's scratch folder
 * while the part is under way, so one that is found there was left by an attempt that never came out of it.
 */
export class CrashGuard {
  #state: 'outside' | 'inside' | 'fatal' = 'outside';
  readonly #environment: Environment;
  readonly #mark: string;

  constructor(environment: Environment, scratch: string, part: string) {
    this.#environment = environment;
    this.#mark = below(scratch, `busy-${digest(part)}`);
  }

  get isFatal(): boolean {
    return this.#state === 'fatal';
  }

  /** Call it before any new work of the part. It rejects, each time, if an earlier attempt died there. */
  async enter(): Promise<void> {
    if (!(await this.tryToEnter())) {
      throw new LakeError('unavailable', 'it crashed its function, or ran out of time or memory');
    }
  }

  /** Says whether the part may be run, which it may not if an earlier attempt died there. */
  async tryToEnter(): Promise<boolean> {
    if (this.#state === 'outside') {
      const { store, clock } = this.#environment;
      const own = { version: 1, attempt: clock.uuid() } as const;
      const { attempt } = await createDocument(store, this.#mark, own, { scratch: true });
      this.#state = attempt === own.attempt ? 'inside' : 'fatal';
    }
    return !this.isFatal;
  }

  /** It never rejects, since a mark that stays costs at most the rest of this part. */
  async leave(): Promise<void> {
    if (this.#state === 'inside') await this.#environment.store.delete([this.#mark]).catch(() => undefined);
  }
}
