import type { Algorithm, JobStats } from 'lakemerge';
import { GiB, MiB } from '../core/units.ts';

export type { Algorithm, Via } from 'lakemerge';

/** What keeps the journal and the requests of a large shuffle in bounds. */
export interface ShuffleLimits {
  /** How many runs the journal lists one by one. */
  listedRuns: number;
  /** How many groups stand in for destinations that are too many. There are at least 2. */
  groups: number;
}

/** What one task may use. */
export interface Limits {
  algorithm: Algorithm | 'auto';
  maxHashRows: number;
  maxHashBytes: number;
  /** The rows that a task holds at once, in bytes. Buffers of readers and writers come on top. */
  memory: number;
  maxTempBytes: number;
  /** A local folder of this job, which may not exist yet. The runner removes it. */
  tempFolder: string;
  /** Here `listedRuns` is this task's share of its stage's. */
  shuffle: ShuffleLimits;
}

/** What some work has cost. */
export interface Usage extends Omit<JobStats, 'via' | 'algorithm'> {
  algorithm?: Algorithm;
}

export interface Resources {
  limits: Limits;
  usage: Pick<Usage, 'bytesSpilled' | 'algorithm'>;
}

/** What a job asks for, how many tasks its stage has, and how many threads share a task's machine. */
export type RequestedLimits = Partial<Omit<Limits, 'tempFolder' | 'shuffle'>> & {
  stageTasks?: number;
  threads?: number;
};

/** What the place where a task runs has to offer. */
export interface Machine {
  /** The limits of jobs that give none. */
  defaults?: Pick<RequestedLimits, 'memory' | 'maxTempBytes'>;
  /** No job gets more than these. */
  ceilings?: Pick<RequestedLimits, 'memory' | 'maxTempBytes'>;
  /** These limits are for a whole stage, and must be the same wherever a job's tasks run. */
  shuffle?: ShuffleLimits;
  tempFolder: string;
}

/** The runs take about 12 MB of the journal. A full buffer gives each group half a mebibyte. */
const SHUFFLE: ShuffleLimits = { listedRuns: 50_000, groups: 64 };
const DEFAULTS = { maxHashRows: 250_000, maxHashBytes: GiB, memory: 256 * MiB, maxTempBytes: 100 * GiB };

export function limitsOf(requested: RequestedLimits, machine: Machine, tempFolder: string): Limits {
  const { defaults, ceilings, shuffle = SHUFFLE } = machine;
  // An inline stage has no tasks, and is small enough to list all of its runs.
  const listedRuns = requested.stageTasks ? shuffle.listedRuns / requested.stageTasks : Infinity;
  const memory = requested.memory ?? defaults?.memory;
  const shareOf = (ceiling = Infinity): number => Math.floor(ceiling / (requested.threads ?? 1));
  const maxMemory = shareOf(ceilings?.memory);
  const maxTempBytes = requested.maxTempBytes ?? defaults?.maxTempBytes ?? DEFAULTS.maxTempBytes;
  return {
    algorithm: requested.algorithm ?? 'auto',
    maxHashRows: requested.maxHashRows ?? DEFAULTS.maxHashRows,
    maxHashBytes: Math.min(requested.maxHashBytes ?? DEFAULTS.maxHashBytes, memory ?? Infinity, maxMemory),
    memory: Math.min(memory ?? DEFAULTS.memory, maxMemory),
    maxTempBytes: Math.min(maxTempBytes, shareOf(ceilings?.maxTempBytes)),
    tempFolder,
    shuffle: { ...shuffle, listedRuns },
  };
}

export function noUsage(): Usage {
  const bytes = { bytesRead: 0, bytesWritten: 0, bytesShuffled: 0, bytesSpilled: 0 };
  return { tasks: 0, ...bytes, requests: 0, getRequests: 0, putRequests: 0, gbSeconds: 0 };
}

/** A job counts as sort-merge if any of its tasks was. */
export function addUsage(total: Usage, { algorithm, ...counts }: Usage): void {
  for (const name of Object.keys(counts) as (keyof typeof counts)[]) total[name] += counts[name];
  if (total.algorithm !== 'sort-merge') total.algorithm = algorithm ?? total.algorithm;
}
