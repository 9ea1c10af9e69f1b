import { expect, test } from 'vitest';
import { bytesOf } from '../../lib/columns/column.ts';
import { murmurOfBytes, murmurOfLongs } from '../../lib/columns/murmur.ts';
import { slice } from '../../lib/columns/slice.ts';
import { fromValues } from '../../lib/columns/values.ts';
import { BIGINT, BYTES, INT, STRING } from '../../lib/core/types.ts';

const hashOf = (bytes, seed) => murmurOfBytes(fromValues(BYTES, [bytes]), seed)[0];

test("a row's hash does not depend on its neighbours, at any length of its tail", () => {
  const texts = Array.from({ length: 14 }, (_, size) => 'ÿabcdefghijklm'.slice(0, size));
  const alone = texts.map((text) => hashOf(Buffer.from(text), 42));
  const column = fromValues(STRING, texts);
  expect([...murmurOfBytes(column, 42)]).toEqual(alone);
  expect([...murmurOfBytes(slice(column, 3, 9), 42)]).toEqual(alone.slice(3, 9));
  expect(new Set(alone).size).toBe(texts.length);
});

test.each([
  ['sign', (value) => BigInt(value)],
  ['zeros', (value) => BigInt(value >>> 0)],
])('integers that are padded with %s hash as their bytes do', (padding, widen) => {
  const longs = [0n, -1n, 2n ** 63n - 1n, -(2n ** 40n)];
  const ints = [-1, 0, -(2 ** 31), 2 ** 31 - 1];
  const expected = longs.map((long, row) => hashOf(bytesOf(BigInt64Array.of(long, widen(ints[row]))), 7));
  expect([...murmurOfLongs([fromValues(BIGINT, longs), fromValues(INT, ints)], 7, padding)]).toEqual(expected);
});

test('no rows give no hashes', () => {
  expect(murmurOfBytes(fromValues(STRING, []), 0)).toHaveLength(0);
  expect(murmurOfLongs([fromValues(INT, [])], 0, 'sign')).toHaveLength(0);
});
