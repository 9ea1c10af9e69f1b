/** The module of functions that the suites bundle into the stack, or give to a local runner. */
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { isMainThread } from 'node:worker_threads';

const column = (rows, name) => Array.from(rows.getChild(name));

export const double = (rows) => column(rows, 'n').map((n) => n * 2);

export const describeRow = ({ id, n }) => `${id}:${n * 2}`;

export function refuse() {
  throw new Error('no thank you');
}

export async function dawdle(rows) {
  await setTimeout(1500);
  return double(rows);
}

/** Dies as a task does that runs out of memory, wherever it meets the row whose `n` is 1. */
export function alwaysDie(rows) {
  if (column(rows, 'n').includes(1)) process.kill(process.pid, 'SIGKILL');
  return double(rows);
}

/** The first caller to create the object that `note` names is the one to die. */
export async function dieOnce(rows) {
  const url = `${process.env.AWS_ENDPOINT_URL}/${column(rows, 'note')[0]}`;
  const { ok } = await fetch(url, { method: 'PUT', headers: { 'If-None-Match': '*' } });
  if (ok) process.kill(process.pid, 'SIGKILL');
  return double(rows);
}

/** The main thread waits until another has made the file `MEETING_FILE`, so that it cannot do all of the work itself. */
export async function nameThread(rows) {
  if (!isMainThread) writeFileSync(process.env.MEETING_FILE, '');
  while (!existsSync(process.env.MEETING_FILE)) await setTimeout(50);
  return column(rows, 'note').map(() => (isMainThread ? 'main' : 'other'));
}
