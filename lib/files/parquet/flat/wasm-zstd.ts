import { compress, decompress, init } from '@bokuweb/zstd-wasm';
import { readFrameHeader } from '../../zstd-layout.ts';
import type { Zstd } from './compression.ts';

/**
 * Loads zstd for Node 20, which has none. The build bundles the library, so that our copy is ours alone: a second
 * `init` by other code in the process would make it compress to garbage without an error.
 */
export async function loadWasmZstd(level: number): Promise<Zstd> {
  await init();
  return {
    compress: (bytes) => compress(bytes, level),
    decompress(bytes, size) {
      // The library allocates whatever a frame claims, and does not notice when that fails.
      if ((readFrameHeader(bytes).contentSize ?? 0) > size) throw new Error('a zstd frame is longer than its page');
      return decompress(bytes, { defaultHeapSize: size });
    },
  };
}
