import { expect, test } from 'vitest';
import { fromValues } from '../../lib/columns/values.ts';
import { collect, range } from '../../lib/core/collections.ts';
import { INT } from '../../lib/core/types.ts';
import { readAhead } from '../../lib/table/prefetch.ts';

/** Reads splits of these weights with 16,000 bytes of memory. Each has two batches of `rows` integers. */
function reading(weights, { rows = 1, isNarrow, failing } = {}) {
  const open = new Set();
  const peaks = [];
  async function* read(number) {
    open.add(number);
    try {
      if (number === failing) throw new Error(`split ${number} failed`);
      for (const _ of range(2)) {
        yield { length: rows, number, columns: [fromValues(INT, range(rows))] };
        peaks.push(open.size);
      }
    } finally {
      open.delete(number);
    }
  }
  const splits = weights.map((bytes, content) => ({ bytes, content }));
  return { open, peaks, batches: readAhead({ limits: { memory: 16_000 } }, { splits, isNarrow }, read) };
}

test.each([
  ['eight light splits', 10, undefined, 8],
  ['as many as fit a sixteenth of the memory', 300, undefined, 3],
  ['one heavy split', 5000, undefined, 1],
  ['as many of a narrow scan as fit the memory', 5000, true, 3],
])('it reads %s at once, in order', async (_, weight, isNarrow, most) => {
  const { batches, peaks } = reading(new Array(12).fill(weight), { isNarrow });
  expect((await collect(batches)).map(({ number }) => number)).toEqual(range(24).map((i) => i >> 1));
  expect(Math.max(...peaks)).toBe(most);
});

test('it stops reading ahead once batches prove heavier than their splits', async () => {
  const { batches, peaks } = reading(new Array(20).fill(10), { rows: 200 });
  await collect(batches);
  expect(Math.max(...peaks.slice(16))).toBe(1);
});

test('a failure comes after the rows before it, and no split stays open', async () => {
  const { batches, open } = reading([1, 1, 1, 1], { failing: 1 });
  for (const _ of range(2)) expect((await batches.next()).value.number).toBe(0);
  await expect(batches.next()).rejects.toThrow('split 1 failed');
  expect(open.size).toBe(0);
});

test('a reader that stops early closes the splits that were begun', async () => {
  const { batches, open } = reading([1, 1, 1]);
  for await (const _ of batches) break;
  expect(open.size).toBe(0);
});
