import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { runNode } from '../support/cli.ts';

/** The flags change a whole process, so the steps run in one of their own. */
const STEPS = `
import { cachedDataVersionTag } from 'node:v8';
import { isV8Tuned, resumeTuning, suspendTuning, tuneV8 } from './lib/core/v8-flags.ts';
const untuned = cachedDataVersionTag();
const starting = new Int32Array(1);
tuneV8();
const steps = isV8Tuned() ? [suspendTuning, suspendTuning, resumeTuning, resumeTuning] : [];
const takesBytecode = [cachedDataVersionTag() === untuned];
for (const step of steps) {
  step(starting);
  takesBytecode.push(cachedDataVersionTag() === untuned);
}
console.log(JSON.stringify(takesBytecode));
`;

test("V8 knows the CLI's flags, which are set on Node 24 alone and not while any thread starts", async () => {
  const stdin = { contents: STEPS, resolveDir: process.cwd() };
  const [script] = buildSync({ stdin, bundle: true, platform: 'node', write: false }).outputFiles;
  const { stdout, stderr } = await runNode(['--eval', script.text]);
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual(
    process.versions.node.startsWith('24.') ? [false, true, true, true, false] : [true],
  );
});
