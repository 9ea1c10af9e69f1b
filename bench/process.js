import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

/** Runs a command to its end and returns its stdout. Any other end than `exitCode` throws, with the last output. */
export async function run([program, ...args], { cwd, env, input = '', exitCode = 0 } = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  child.stdin.on('error', () => undefined).end(input);
  const [[code, signal], stdout, stderr] = await Promise.all([
    once(child, 'close'),
    text(child.stdout),
    text(child.stderr),
  ]);
  if (code === exitCode) return stdout;
  throw new Error(`${[program, ...args].join(' ')} ended with ${signal ?? code}\n${(stdout + stderr).slice(-2000)}`);
}

/** Whether this machine has the command, and lets it succeed. */
export function works([program, ...args]) {
  return spawnSync(program, args, { stdio: 'ignore' }).status === 0;
}
