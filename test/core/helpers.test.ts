import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { chunkByWeight, collect, mapAhead, mapConcurrently, range } from '../../lib/core/collections.ts';
import { digest } from '../../lib/core/digest.ts';
import { bindNames, findName, requireName } from '../../lib/core/names.ts';
import { parseSize } from '../../lib/core/units.ts';

describe('names', () => {
  it('are each read a few times when all of a long list are sought, and the list may grow', () => {
    let reads = 0;
    const fields = range(1000).map((i) => ({
      get name() {
        reads++;
        return `c${i}`;
      },
    }));
    expect(range(1000).map((i) => findName(`C${i}`, fields))).toEqual(range(1000));
    expect(reads).toBe(2000);
    fields.push({ name: 'C7' }, { name: 'new' });
    expect(['c7', 'C7', ' c7', 'NEW', 'none'].map((name) => findName(name, fields))).toEqual([7, 1000, -1, 1001, -1]);
  });

  it('bind exactly first, and loosely only where that is unambiguous', () => {
    expect(['ID', 'Id', ' NAME '].map((name) => findName(name, ['id', 'ID', 'name']))).toEqual([1, -1, 2]);
    expect(bindNames(['a', 'b', 'c'], ['B', 'x', 'a'])).toEqual([2, 0, -1]);
    expect(() => bindNames(['a'], ['a', 'A'])).toThrow('both match');
  });

  it('come with the nearest known one', () => {
    expect(() => requireName('prise', ['id', 'price'], 'the table')).toThrow('did you mean "price"?');
  });
});

describe('collections', () => {
  it('map within a limit, and let running calls finish after a failure', async () => {
    const finished: number[] = [];
    const mapping = mapConcurrently(range(9), 2, async (item) => {
      if (item === 1) throw new Error('refused');
      await setImmediate();
      finished.push(item);
    });
    await expect(mapping).rejects.toThrow('refused');
    expect(finished).toEqual([0]);
  });

  it('keep their order', async () => {
    expect(await collect(mapAhead([1, 2, 3], async (item) => -item))).toEqual([-1, -2, -3]);
    expect(chunkByWeight([1, 2, 5, 1], Number, 3)).toEqual([[1, 2], [5], [1]]);
  });
});

it('reads sizes in powers of 1024', () => {
  expect(['8 mb', '1.5KiB', '7'].map((text) => parseSize(text, 'a size'))).toEqual([8 * 2 ** 20, 1536, 7]);
  expect(() => parseSize('-1', 'a size')).toThrow('must be a size');
});

it('keeps the digest that ledgers store', () => {
  expect(digest('abc')).toBe('ba7816bf8f01cfea414140de5dae2223');
});
