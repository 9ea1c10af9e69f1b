import { randomUUID } from 'node:crypto';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { capture, run, works } from './process.js';

export function requireGnuTime() {
  if (!works(['time', '--format', '%M', 'true'])) {
    throw new Error("The benchmark needs GNU time on the PATH. It is the package 'time' of most Linux systems.");
  }
}

async function filesUnder(folder) {
  const files = new Map();
  for (const path of await readdir(folder, { recursive: true })) {
    const status = await stat(join(folder, path));
    if (status.isFile()) files.set(path, status);
  }
  return files;
}

/** The size of the files that are new or changed, and no older than `sinceMs`. */
export function bytesWritten(before, after, sinceMs = 0) {
  let bytes = 0;
  for (const [path, { size, mtimeMs }] of after) {
    const old = before.get(path);
    if (mtimeMs >= sinceMs && (old?.size !== size || old.mtimeMs !== mtimeMs)) bytes += size;
  }
  return bytes;
}

/**
 * Reads GNU time's `%e %U %S %M`. A process that timed a warm run of its own prints `warm {"wall":…,"since":…}`.
 * Its CPU time and memory are then unknown, since other processes did the work.
 */
export function usageOf(report, stdout) {
  const warm = stdout.match(/^warm (\{.*\})$/m);
  if (warm) {
    const { wall, since } = JSON.parse(warm[1]);
    return { wall: Number(wall.toFixed(2)), cpu: null, peakMb: null, sinceMs: since * 1000 };
  }
  const [wall, user, system, peakKb] = report.trim().split(' ').map(Number);
  return { wall, cpu: Number((user + system).toFixed(2)), peakMb: Math.round(peakKb / 1024) };
}

/**
 * How many of a peer's seconds went to its start. Spark prints `start SECONDS`. Under `-X importtime`, Python prints
 * the microseconds of each import, also of those that a library puts off until the job needs them.
 */
export function startOf(output) {
  const imports = [...output.matchAll(/^import time: +(\d+) \|/gm)];
  const seconds = output.match(/^start ([\d.]+)$/m)?.[1] ?? imports.reduce((sum, [, micros]) => sum + micros / 1e6, 0);
  return seconds === 0 ? {} : { start: Number(Number(seconds).toFixed(2)) };
}

/** Like `run`, but returns the command's usage beside its `stdout`. */
export async function timed(command, options) {
  const report = join(tmpdir(), `lakemerge-${randomUUID()}.time`);
  try {
    const { stdout, stderr } = await capture(
      ['time', '--quiet', '--format', '%e %U %S %M', '--output', report, ...command],
      options,
    );
    return { stdout, ...usageOf(await readFile(report, 'utf8'), stdout), ...startOf(stdout + stderr) };
  } finally {
    await rm(report, { force: true });
  }
}

/** Times a job in a folder. Returns what it printed, its seconds, and its megabytes. */
export async function measure({ command, input }, cwd) {
  const before = await filesUnder(cwd);
  // Or the job's own fsync would wait for the copy of its table to reach the disk.
  await run(['sync']);
  const { stdout, sinceMs, ...usage } = await timed(command, { cwd, input });
  const writtenMb = bytesWritten(before, await filesUnder(cwd), sinceMs) / 1e6;
  return { stdout, sample: { ...usage, writtenMb: Number(writtenMb.toFixed(2)) } };
}
