import { setFlagsFromString } from 'node:v8';

/**
 * V8's defaults suit a program that runs for hours, and these flags save a short job about a tenth of its CPU.
 * None lifts V8's rule of a full collection for each 64 MB of new typed arrays, which bounds the garbage of any code,
 * a user's functions included.
 */
const FLAGS = {
  // A full collection is due at four times the heap that the last one left, which is the most that V8 would choose.
  'heap-growing-percent': { default: 0, tuned: 300 },
  // Marking begins three quarters of the way to that limit. V8 would begin once a young generation's worth is left.
  'incremental-marking-soft-trigger': { default: 0, tuned: 75 },
  // The young generation grows sooner, so a small job ends before it brings on a full collection.
  'semi-space-growth-factor': { default: 2, tuned: 4 },
  // A function that runs once for each page is not worth compiling. A row loop still is, within its first call.
  'invocation-count-for-maglev': { default: 400, tuned: 2000 },
  // Node lists a default of 3,000, which V8 raises because it has Maglev.
  'invocation-count-for-turbofan': { default: 10_000, tuned: 30_000 },
};
/** This is the V8 of Node 24. Another version prints an error for each flag that it lacks. */
const V8_VERSION = /^13\./;

let isTuned = false;

/**
 * Changes the whole process, so it is for the CLI, and never for a program that uses the library. V8 then refuses
 * bytecode that was saved with other flags, such as that of Node's own modules, so a caller loads its modules first.
 */
export function tuneV8(): void {
  isTuned = V8_VERSION.test(process.versions.v8);
  if (isTuned) setFlags('tuned');
}

export function isV8Tuned(): boolean {
  return isTuned;
}

/**
 * Restores V8's defaults for a thread that is about to start, which would take twice as long with no bytecode.
 * `starting` is a shared word that counts such threads.
 */
export function suspendTuning(starting: Int32Array): void {
  Atomics.add(starting, 0, 1);
  setFlags('default');
}

/** That thread calls this once it has loaded its modules. The last one sets the flags again. */
export function resumeTuning(starting: Int32Array): void {
  isTuned = true;
  if (Atomics.sub(starting, 0, 1) === 1) setFlags('tuned');
}

function setFlags(setting: 'default' | 'tuned'): void {
  const flags = Object.entries(FLAGS).map(([name, values]) => `--${name}=${values[setting]}`);
  setFlagsFromString(flags.join(' '));
}
