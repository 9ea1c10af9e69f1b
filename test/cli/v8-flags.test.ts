import { expect, test } from 'vitest';
import { runNode } from '../support/cli.ts';

const TUNING = `
const { cachedDataVersionTag } = require('node:v8');
const { bundle } = require('./dist/load-bundle.cjs').loadBundle({ isTuned: false });
const before = cachedDataVersionTag();
bundle.tuneV8();
console.log(JSON.stringify({ isTuned: bundle.isV8Tuned(), hasOtherFlags: cachedDataVersionTag() !== before }));
`;

test("the CLI's flags are set on Node 24 alone, and V8 knows each of them", async () => {
  const isTuned = process.versions.node.startsWith('24.');
  const { stdout, stderr } = await runNode(['--eval', TUNING]);
  expect({ ...JSON.parse(stdout), stderr }).toEqual({ isTuned, hasOtherFlags: isTuned, stderr: '' });
});
