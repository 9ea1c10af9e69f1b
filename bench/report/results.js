// The results file: { version, scale, machine, workloads: { NAME: { TOOL: { version, date, samples } } } }.
// lakemerge's entry also has the `node` that it ran on.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { PEERS } from '../peers/index.js';

const VERSION = 2;

export function emptyResults({ scale }) {
  const machine = {
    cpu: cpus()[0].model.trim(),
    cores: availableParallelism(),
    memoryGb: Math.round(totalmem() / 2 ** 30),
  };
  return { version: VERSION, scale, machine, workloads: {} };
}

export async function readResults(file) {
  const results = JSON.parse(await readFile(file, 'utf8'));
  if (results.version !== VERSION) throw new Error(`${file} has version ${results.version}, and not ${VERSION}.`);
  return results;
}

export async function writeResults(file, results) {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, `${JSON.stringify(results, null, 2)}\n`);
}

/** Starts from the workloads of earlier results, which must have been measured in the same way. */
export function continuing(earlier, results) {
  const differing = ['scale', 'machine'].find((field) => !isDeepStrictEqual(earlier[field], results[field]));
  if (differing)
    throw new Error(`Cannot update results whose '${differing}' is ${JSON.stringify(earlier[differing])}.`);
  return { ...results, workloads: earlier.workloads };
}

export function median(values) {
  if (values.includes(null)) return null;
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** A workload's median figures: lakemerge's, and then the peers' from the fastest on. */
export function standingsOf(tools) {
  const rows = Object.entries(tools).map(([tool, { samples, ...about }]) => ({
    label: PEERS[tool]?.label ?? tool,
    ours: tool === 'lakemerge',
    ...about,
    runs: samples.length,
    ...Object.fromEntries(Object.keys(samples[0]).map((key) => [key, median(samples.map((sample) => sample[key]))])),
  }));
  return rows.sort((a, b) => b.ours - a.ours || a.wall - b.wall);
}

export const secondsOf = (seconds) => `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
