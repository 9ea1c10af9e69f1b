import { expect, test } from 'vitest';
import { compress, decompress, loadZstd } from '../../../lib/files/parquet/flat/compression.ts';
import { Codec } from '../../../lib/files/parquet/metadata.ts';
import { decompressZstdFrame } from '../../../lib/files/zstd-frame.ts';
import { rawContent } from '../../../lib/files/zstd-layout.ts';
import { noise } from '../../storage/bytes.ts';
import { runNode, tempFolder } from '../../support/cli.ts';

// A second `init` resolves before it has replaced the instance, hence the wait.
const PROGRAM = `
import { setTimeout } from 'node:timers/promises';
import { init } from '@bokuweb/zstd-wasm';
import { openLake } from 'lakemerge';

const table = (await openLake(process.argv[1], { workers: 1 })).table('db.t');
await table.write([{ word: 'before' }]);
await init();
await setTimeout(200);
await table.write([{ word: 'after' }]);
console.log(Array.from(await table.read().toTable(), ({ word }) => word).sort().join());
`;

test("the library's zstd still works after the application has initialised the same package", async () => {
  const ended = await runNode(['--input-type=module', '--eval', PROGRAM, tempFolder()]);
  expect(ended).toMatchObject({ code: 0, stdout: 'after,before\n' });
});

test('a page of any short length is a frame that fzstd reads, as we do', async () => {
  await loadZstd();
  for (let size = 0; size <= 300; size++) {
    const page = Uint8Array.from({ length: size }, (_, i) => (i * i + size) % 251);
    const frame = compress(page);
    expect(decompressZstdFrame(frame)).toEqual(page);
    expect(decompress(Codec.zstd, frame, size)).toEqual(page);
  }
});

test.each([129, 255, 256, 65_791, 65_792, 100_000])('%i bytes that zstd leaves raw are read in place', async (size) => {
  await loadZstd();
  const page = new Uint8Array(noise(size));
  const frame = compress(page);
  const read = decompress(Codec.zstd, frame, size);
  expect(read.buffer).toBe(frame.buffer);
  expect(Buffer.compare(read, page)).toBe(0);
});

test.each([
  ['a wrong magic number', '28b52ffe 20 03 190000 616263'],
  ['a reserved bit', '28b52ffd 28 03 190000 616263'],
  ['a wrong size', '28b52ffd 20 04 190000 616263'],
  ['a dictionary', '28b52ffd 21 07 03 190000 616263'],
  ['a lost checksum', '28b52ffd 24 03 190000 616263'],
  ['no last block', '28b52ffd 20 03 180000 616263'],
  ['a lost byte', '28b52ffd 20 03 190000 6162'],
  ['no block', '28b52ffd 20'],
])('a raw frame with %s is left to zstd', (_, hex) => {
  const frameOf = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
  expect(rawContent(frameOf('28b52ffd 20 03 190000 616263'))?.toString()).toBe('abc');
  expect(rawContent(frameOf(hex))).toBeUndefined();
});
