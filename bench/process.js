import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { findIsolation } from '../localstack/namespace.js';

/** Runs a command to its end and returns its output. Any other end than `exitCode` throws, with the last output. */
export async function capture([program, ...args], { cwd, env, input = '', exitCode = 0 } = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  child.stdin.on('error', () => undefined).end(input);
  const [[code, signal], stdout, stderr] = await Promise.all([
    once(child, 'close'),
    text(child.stdout),
    text(child.stderr),
  ]);
  if (code === exitCode) return { stdout, stderr };
  throw new Error(`${[program, ...args].join(' ')} ended with ${signal ?? code}\n${(stdout + stderr).slice(-2000)}`);
}

/** Like `capture`, but returns only stdout. */
export const run = async (command, options) => (await capture(command, options)).stdout;

/** Whether this machine has the command, and lets it succeed. */
export function works([program, ...args]) {
  return spawnSync(program, args, { stdio: 'ignore' }).status === 0;
}

/** The command in a network namespace of its own, for a peer that listens on ports. */
export function isolated(command) {
  const isolation = findIsolation();
  if (!isolation) console.error('Cannot make a network namespace, so a peer listens on the network while it runs.');
  return [...(isolation ?? []), ...command];
}
