import { cachedDataVersionTag } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { collectYoungArrays } from '../../lib/core/garbage.ts';

test("collecting leaves the program's V8 flags as they were", () => {
  const before = cachedDataVersionTag();
  const held = [];
  for (let step = 0; step < 3; step++) {
    collectYoungArrays();
    held.push(new Uint8Array(32 * 2 ** 20));
  }
  expect(cachedDataVersionTag()).toBe(before);
  expect(runInNewContext('typeof gc')).toBe('undefined');
});
