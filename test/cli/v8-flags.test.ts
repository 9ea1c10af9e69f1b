import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { root, runNode, tempFolder } from '../support/cli.ts';

const IS_TUNED = process.versions.node.startsWith('24.');

/** The flags change a whole process, so the steps run in one of their own. Gives whether they were set at each `look`. */
async function flagsAt(steps) {
  const contents = `
    import { cachedDataVersionTag } from 'node:v8';
    import { isMainThread } from 'node:worker_threads';
    import { isV8Tuned, resumeTuning, suspendTuning, tuneV8 } from './lib/core/v8-flags.ts';
    import { queueOf } from './lib/runners/local/queue.ts';
    import { answerTasks, startThreads } from './lib/runners/local/threads.ts';
    if (isMainThread) {
      const untuned = cachedDataVersionTag();
      const seen = [];
      const look = () => seen.push(cachedDataVersionTag() !== untuned);
      tuneV8();
      ${steps}
      console.log(JSON.stringify(seen));
    } else answerTasks(() => async () => ({ doomed: false }));`;
  const outfile = join(tempFolder(), 'steps.mjs');
  buildSync({ stdin: { contents, resolveDir: root }, bundle: true, platform: 'node', format: 'esm', outfile });
  const { stdout, stderr } = await runNode([outfile]);
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

test("V8 knows the CLI's flags, which are set on Node 24 alone and not while any thread starts", async () => {
  const seen = await flagsAt(`
    const starting = new Int32Array(1);
    look();
    for (const step of isV8Tuned() ? [suspendTuning, suspendTuning, resumeTuning, resumeTuning] : []) {
      step(starting);
      look();
    }`);
  expect(seen).toEqual(IS_TUNED ? [true, false, false, false, true] : [false]);
});

test('a thread sets the flags again before its first task', async () => {
  const seen = await flagsAt(`
    const pool = startThreads(import.meta.filename, {}, 1);
    await new Promise((resolve) => pool.join(queueOf([{}]), resolve));
    look();
    await pool.close();`);
  expect(seen).toEqual([IS_TUNED]);
});

test('a pool sets the flags again if its thread never got that far', async () => {
  const seen = await flagsAt(`
    const pool = startThreads(import.meta.filename + '.missing', {}, 1);
    look();
    await pool.close();
    look();`);
  expect(seen).toEqual([false, IS_TUNED]);
});
