/** How large the stack's tasks are. The construct, the handlers and the cost benchmark agree on it. */
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MiB } from '../../core/units.ts';
import { LIGHT_BYTES, MAX_TASK_BYTES } from '../../job/packing.ts';
import type { Machine } from '../../job/resources.ts';
import type { Spec } from '../../spec/spec.ts';
import { callsFunctions } from '../../spec/visit.ts';

export const DEFAULT_SIZES = { memoryMb: 2048, diskGb: 4, workers: 100 };
/**
 * One core gets through this much work in seconds, which is no longer than a round of the state machine and the start
 * of further Lambdas would take. A task gets at least a quarter of it.
 */
export const INLINE_BYTES = 512 * MiB;
/** Lambda gives a function one core's time for each so many megabytes of its memory. */
const MB_PER_CORE = 1769;

/** What Node and the SDK take before any rows are read. */
const RUNTIME_BYTES = 256 * MiB;
/** Readers, writers and garbage come on top of a task's pool. */
const POOL_SHARE = 1 / 3;
const SPILL_SHARE = 0.9;
/** Work that follows a checkpoint has at least this much of a function's timeout. */
const RESERVED_TIME_SHARE = 0.8;

export function coresOf(memoryMb: number): number {
  return Math.max(Math.round(memoryMb / MB_PER_CORE), 1);
}

/** A job's `inlineBytes`. Bytes say nothing of how long a user's function takes, so its jobs fan out early. */
export function inlineBytesOf(spec: Spec, cores = 1): number {
  return callsFunctions(spec) ? LIGHT_BYTES : Math.min(cores * INLINE_BYTES, MAX_TASK_BYTES);
}

export function machineOf(memoryBytes: number, diskBytes: number): Machine {
  const memory = Math.floor((memoryBytes - RUNTIME_BYTES) * POOL_SHARE);
  const maxTempBytes = Math.floor(diskBytes * SPILL_SHARE);
  return { ceilings: { memory, maxTempBytes }, tempFolder: join(tmpdir(), 'lakemerge') };
}

/** Makes the `isLate` of an invocation that has just begun, from its clock that counts down. */
export function lateness(remainingMillis: () => number): () => boolean {
  const reserve = remainingMillis() * RESERVED_TIME_SHARE;
  return () => remainingMillis() < reserve;
}
