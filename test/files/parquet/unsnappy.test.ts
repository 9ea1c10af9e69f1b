import { snappyCompress } from 'hyparquet-writer/src/snappy.js';
import { expect, test } from 'vitest';
import { collect, range } from '../../../lib/core/collections.ts';
import { streamSnappy } from '../../../lib/files/parquet/partial/unsnappy.ts';
import { unsnappy } from '../../../lib/files/snappy.ts';
import { Dice } from '../../support/dice.ts';

async function streamed(block: Uint8Array, size: number, chunkBytes: number): Promise<Buffer> {
  async function* open() {
    for (let start = 0; start < block.length; start += chunkBytes) yield block.subarray(start, start + chunkBytes);
  }
  return Buffer.concat(await collect(streamSnappy(open, size)));
}

test.each([101, 1_000_000])('a block that arrives %i bytes at a time unpacks to its content', async (chunkBytes) => {
  const dice = new Dice(chunkBytes);
  const pieces = range(3000).map(() => String(dice.random()).repeat(dice.below(50)));
  const content = Buffer.from(pieces.join(''));
  expect((await streamed(snappyCompress(content), content.length, chunkBytes)).equals(content)).toBe(true);
  expect(content.equals(unsnappy(snappyCompress(content)))).toBe(true);
});

test('a copy may reach further back than the usual compressors do', async () => {
  const literal = Buffer.from(range(100_000).map((i) => i % 251));
  const [size, header, copy] = [
    [0xa4, 0x8d, 0x06],
    [62 << 2, 0x9f, 0x86, 0x01],
    [(3 << 2) | 3, 0xa0, 0x86, 0x01, 0],
  ];
  const block = Buffer.concat([Buffer.from([...size, ...header]), literal, Buffer.from(copy)]);
  expect((await streamed(block, 100_004, 1000)).equals(Buffer.concat([literal, literal.subarray(0, 4)]))).toBe(true);
});

test.each(range(20).map((n) => n + 1))('a copy from %i bytes back repeats its own output', (offset) => {
  const block = [offset + 64, (offset - 1) << 2, ...range(offset), (63 << 2) | 2, offset, 0];
  expect([...unsnappy(Uint8Array.from(block))]).toEqual(range(offset + 64).map((i) => i % offset));
});

test.each([
  ['a literal of nearly 4 GiB', [9, 0xfc, 0xfa, 0xff, 0xff, 0xff, 1], 'ends too soon'],
  ['a copy from before the start', [5, 0, 7, 1, 2], 'before its start'],
  ['a copy from nowhere', [5, 0, 7, 1, 0], 'before its start'],
  ['too many bytes', [4, 0, 7, 1, 1], 'longer than it says'],
  ['too few bytes', [6, 0, 7, 1, 1], 'shorter than it says'],
  ['a size of a gigabyte', [0x80, 0x80, 0x80, 0x80, 4, 0, 7], 'more than it can hold'],
])('a block with %s is refused', (_, block, cause) => {
  expect(() => unsnappy(Uint8Array.from(block))).toThrow(cause);
});
