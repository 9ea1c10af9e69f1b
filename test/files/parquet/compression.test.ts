import { expect, test } from 'vitest';
import { compress, decompress, loadZstd } from '../../../lib/files/parquet/flat/compression.ts';
import { Codec } from '../../../lib/files/parquet/metadata.ts';
import { decompressZstdFrame } from '../../../lib/files/zstd-frame.ts';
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

test('a page of any short length is a frame that two other decoders of zstd read', async () => {
  await loadZstd();
  for (let size = 0; size <= 300; size++) {
    const page = Uint8Array.from({ length: size }, (_, i) => (i * i + size) % 251);
    const frame = compress(page);
    expect(decompressZstdFrame(frame)).toEqual(page);
    expect(decompress(Codec.zstd, frame, size)).toEqual(page);
  }
});
