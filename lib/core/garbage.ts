import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MiB } from './units.ts';

/**
 * A job makes and drops hundreds of megabytes of typed arrays beside a heap of ten. Left alone, V8 marks that whole
 * heap for every 30 MB of them, which takes a quarter of the job's CPU. Most of the arrays die young, and a collection
 * of the young generation frees those in a twentieth of the time.
 */

/** An array that outlives two collections stays until a full one, so a step must cover the work on a batch. */
const STEP_BYTES = 12 * MiB;
/** V8 begins a full collection when it holds four times what its heap had after the last. This raises that limit. */
const BALLAST_BYTES = 12 * MiB;

const ballast = [0.5];
let collect: NodeJS.GCFunction | undefined;
let least = Infinity;

/** Frees the arrays that have died young, if enough have been made. Code that reads or writes rows calls it often. */
export function collectYoungArrays(): void {
  const held = getHeapStatistics().external_memory;
  least = Math.min(least, held);
  if (held - least < STEP_BYTES) return;
  ballast.length = BALLAST_BYTES / Float64Array.BYTES_PER_ELEMENT;
  collect ??= globalThis.gc ?? exposeCollector();
  collect?.({ type: 'minor' });
  least = getHeapStatistics().external_memory;
}

/**
 * The flag is set for a moment only, since V8 refuses bytecode that was saved with other flags. The result is undefined
 * if another thread resets it too soon.
 */
function exposeCollector(): NodeJS.GCFunction | undefined {
  setFlagsFromString('--expose-gc');
  const exposed = runInNewContext('globalThis.gc');
  setFlagsFromString('--no-expose-gc');
  return exposed;
}
