import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { KiB, MiB } from './units.ts';
import { isV8Tuned } from './v8-flags.ts';

/**
 * A job makes and drops hundreds of megabytes of typed arrays beside a heap of ten. Left alone, V8 marks that whole
 * heap for every 20 or 30 MB of them, and then compiles its hot loops again, which takes a third of the job's CPU.
 * Most of the arrays die young, and a collection of the young generation frees those in a twentieth of the time.
 */

/** An array that outlives two collections stays until a full one, so a step must cover the work on a batch. */
const STEP_BYTES = 20 * MiB;
/**
 * V8 begins a full collection when heap and arrays together have grown to a multiple of the last heap. That multiple is 4
 * while the heap's old generation takes in several megabytes a second, and otherwise falls to 1.1. So a ballast in that
 * generation is replaced at each step, unless `tuneV8` has fixed the multiple.
 */
const BALLAST_BYTES = 384 * KiB;
const FULL_STEP_BYTES = 24 * MiB;
/** `tuneV8` spaces full collections widely. Once this much outlives the young ones, memory matters more than that. */
const CROWDED_BYTES = 104 * MiB;

const ballast: { array?: number[] } = {};
let collect: NodeJS.GCFunction | undefined;
let least = Infinity;
let leastSinceFull = Infinity;

/** Frees the arrays that have died young, if enough have been made. Code that reads or writes rows calls it often. */
export function collectYoungArrays(): void {
  const held = getHeapStatistics().external_memory;
  least = Math.min(least, held);
  if (held - least < STEP_BYTES) return;
  leastSinceFull = Math.min(leastSinceFull, least);
  if (!isV8Tuned()) ballast.array = doubles(BALLAST_BYTES);
  else if (least > CROWDED_BYTES) collectIfPiledUp(least);
  collect ??= globalThis.gc ?? exposeCollector();
  collect?.({ type: 'minor' });
  least = getHeapStatistics().external_memory;
}

/** An array in the heap that a collection need not look into. */
function doubles(bytes: number): number[] {
  const array = [0.5];
  array.length = bytes / Float64Array.BYTES_PER_ELEMENT;
  return array;
}

/**
 * Frees all dead arrays, if enough have piled up. It is for code that handles very long values or large buffers, whose
 * batches outlive the young collections and would add hundreds of megabytes before V8 frees them.
 */
export function collectOldArrays(): void {
  collectIfPiledUp(getHeapStatistics().external_memory);
}

function collectIfPiledUp(held: number): void {
  leastSinceFull = Math.min(leastSinceFull, held);
  if (held - leastSinceFull < FULL_STEP_BYTES) return;
  collect ??= globalThis.gc ?? exposeCollector();
  collect?.();
  leastSinceFull = getHeapStatistics().external_memory;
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
