import { KiB } from '../../../core/units.ts';
import { FREE_EXPANSION_BYTES, MAX_EXPANSION, OversizeError } from '../limits.ts';
import type { Chunks } from './chunks.ts';

/**
 * Input is handed over in slices, so that what was handed over is close to what was used. They begin small, for those
 * who want only the head, and grow, since each costs a turn between threads.
 */
const SLICE_BYTES = { first: 64 * KiB, most: 256 * KiB };

/** Decompresses, and stops a small file from standing for endless text. */
export async function* decompressWithinLimit(
  chunks: Chunks,
  decompress: (chunks: Chunks) => Chunks,
  name: string,
): Chunks {
  let used = 0;
  let given = 0;
  async function* slices(): Chunks {
    for await (const chunk of chunks) {
      for (let start = 0; start < chunk.length; ) {
        const size = Math.min(Math.max(Math.floor(used / 4), SLICE_BYTES.first), SLICE_BYTES.most);
        const slice = chunk.subarray(start, start + size);
        start += size;
        used += slice.length;
        yield slice;
      }
    }
  }
  for await (const chunk of decompress(slices())) {
    given += chunk.length;
    if (given > Math.max(FREE_EXPANSION_BYTES, MAX_EXPANSION * used)) {
      throw new OversizeError(`${name} expands to over ${MAX_EXPANSION} times its size; decompress it first`, {
        file: name,
      });
    }
    yield chunk;
  }
}
