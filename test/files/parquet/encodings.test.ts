/** Pages that are spelled out bit by bit, as Parquet's specification describes them, at every width. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Scratch } from '../../../lib/columns/scratch.ts';
import { fromValues, toValues } from '../../../lib/columns/values.ts';
import { range } from '../../../lib/core/collections.ts';
import { callKernel, Room } from '../../../lib/core/kernels.ts';
import { BYTES } from '../../../lib/core/types.ts';
import { decodeDeltas, encodeDeltas, encodeFirstAndRest } from '../../../lib/files/parquet/flat/delta.ts';
import { buildDictionary } from '../../../lib/files/parquet/flat/dictionary.ts';
import { decodeHybrid, encodeHybrid } from '../../../lib/files/parquet/flat/hybrid.ts';
import { decodePlain, encodePlain } from '../../../lib/files/parquet/flat/plain.ts';
import { Physical } from '../../../lib/files/parquet/metadata.ts';

const varint = (value: bigint): number[] =>
  value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...varint(value >> 7n)];
const zigzag = (value: bigint) => varint(value < 0n ? -2n * value - 1n : 2n * value);

function packed(numbers: bigint[], width: number, paddedCount = numbers.length) {
  const all = numbers.reduce((bits, number, i) => bits | (number << BigInt(i * width)), 0n);
  return range(Math.ceil((paddedCount * width) / 8)).map((byte) => Number((all >> BigInt(8 * byte)) & 255n));
}

/** The greatest number of the width comes first. */
function numbersOf(width: number, count: number) {
  const max = 2n ** BigInt(width) - 1n;
  return [max, ...fc.sample(fc.bigInt(0n, max), { seed: width, numRuns: count - 1, unbiased: true })];
}

function soilKernelMemory() {
  callKernel('gatherWords', new Int32Array(50_000).fill(-1), 1, undefined, 0, Room.forWords(0));
}

test.each(range(33))('runs of %i bits are read, and a page that is cut short is refused', (width) => {
  const [first, last] = [numbersOf(width, 24), numbersOf(width, 13)];
  const repeated = [...varint(2n * 5n), ...packed([first[1]], width)];
  const page = Uint8Array.from([7, ...packed(first, width), ...repeated, 5, ...packed(last, width)]);
  const expected = [...first, ...Array(5).fill(first[1]), ...last];
  const values = new Int32Array(expected.length);
  soilKernelMemory();
  expect(decodeHybrid(page, width, Math.min(2 ** width, 2 ** 32 - 1), values)).toBe(width < 32);
  expect([...values].map((value) => BigInt(value >>> 0))).toEqual(expected);
  expect(decodeHybrid(page, width, 2 ** width - 1, values)).toBe(false);
  for (const size of range(page.length)) {
    expect(() => decodeHybrid(page.subarray(0, size), width, 1, values)).toThrow('ends too soon');
  }
});

test.each(range(31).map((n) => n + 1))('a run of %i bits is written with zeros as its padding', (width) => {
  const numbers = [0n, ...numbersOf(width, 42)];
  soilKernelMemory();
  expect([...encodeHybrid(Int32Array.from(numbers, Number), width)]).toEqual([13, ...packed(numbers, width, 48)]);
});

test.each(range(65))('deltas of %i bits are read, and wrap around', (width) => {
  const [first, least] = [2n ** 63n - 5n, -(2n ** 40n)];
  const steps = numbersOf(width, 45);
  const header = [...varint(128n), 4, steps.length + 1, ...zigzag(first), ...zigzag(least), width, width, 99, 99];
  const page = Uint8Array.from([...header, ...packed(steps, width, 64), 42]);
  const expected = [first];
  for (const step of steps) expected.push(expected.at(-1) + least + step);
  soilKernelMemory();
  const { words, rest } = decodeDeltas(page, 2, expected.length);
  expect([...new BigInt64Array(words.buffer)]).toEqual(expected.map((value) => BigInt.asIntN(64, value)));
  expect([...rest]).toEqual([42]);
  expect([...decodeDeltas(page, 1, expected.length).words]).toEqual(expected.map((n) => Number(BigInt.asIntN(32, n))));
  const needed = header.length + packed(steps, width).length;
  expect(() => decodeDeltas(page.subarray(0, needed - 1), 2, expected.length)).toThrow('ends too soon');
});

test.each([1, 2, 513, 514, 70_000])('%i values with the widest steps fit their page', (count) => {
  const words = Int32Array.from({ length: count }, (_, row) => (row % 2) * (2 ** 30 - 1));
  expect(decodeDeltas(encodeDeltas(words, 1, new Scratch()), 1, count).words).toEqual(words);
  const { words: lengths, rest } = decodeDeltas(encodeFirstAndRest(16, 5, count), 1, count);
  expect(lengths).toEqual(new Int32Array(count).fill(5).with(0, 16));
  expect(rest).toHaveLength(0);
});

test.each([
  [0n, 2n ** 30n],
  [2n ** 63n - 1n, -(2n ** 63n)],
])('the step from %i to %i is not written as a delta', (...values) => {
  expect(encodeDeltas(new Int32Array(BigInt64Array.from(values).buffer), 2, new Scratch())).toBeUndefined();
});

test('a run whose header has over 32 bits is refused', () => {
  const page = Uint8Array.from([...varint(2n ** 32n + 2n), 0]);
  expect(() => decodeHybrid(page, 1, 2, new Int32Array(1))).toThrow('impossible length');
});

test.each(Object.entries(Physical))('a dictionary of %s with a negative count is refused', (_, type) => {
  const element = { name: 'c', type, typeLength: 2 };
  expect(() => decodePlain(new Uint8Array(80_000), element, -35_700)).toThrow('a page has -35700 values');
});

test.each([3, 2 ** 23])('plain values of %i bytes have their lengths in front', (size) => {
  const element = { name: 'c', type: Physical.bytes };
  const values = [Buffer.alloc(size, 1), Buffer.alloc(0), Buffer.alloc(size + 1, 2)];
  const page = Buffer.concat(values.flatMap((value) => [Buffer.from(packed([BigInt(value.length)], 32)), value]));
  expect(page.equals(encodePlain(fromValues(BYTES, values), element, new Scratch()))).toBe(true);
  expect(toValues(decodePlain(page, element, 3)).map((value, i) => values[i].equals(value))).toEqual([
    true,
    true,
    true,
  ]);
  expect(() => decodePlain(page.subarray(0, -1), element, 3)).toThrow('longer than its page');
});

test.each([
  [5, 5],
  [4000, undefined],
])('megabytes of %i different texts give a dictionary of %s entries', (different, entries) => {
  const texts = range(4000).map((row) => Buffer.from(String(row % different).padEnd(1000)));
  const dictionary = buildDictionary(fromValues(BYTES, texts));
  expect(dictionary?.firstRows.length).toBe(entries);
  expect(dictionary?.indexes.at(-1)).toBe(entries && 4);
});
