import { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { MiB } from '../../../core/units.ts';
import { HEAD_BYTES } from '../limits.ts';
import type { Chunks } from './chunks.ts';

/** Another thread inflates up to this much while the last output is parsed, and then waits for this one. */
const MAX_OUTPUT_BYTES = 2 * MiB;

/** Decompresses any number of gzip members, which zeros may follow. */
export async function* gunzip(chunks: Chunks, storedBytes: number): Chunks {
  let size = 0;
  let sizeLessPadding = 0;
  async function* measured(): Chunks {
    for await (const chunk of chunks) {
      const last = chunk.findLastIndex((byte) => byte !== 0);
      if (last >= 0) sizeLessPadding = size + last + 1;
      size += chunk.length;
      yield chunk;
    }
  }
  const source = Readable.from(measured(), { highWaterMark: 0 });
  // A survey opens each file many times, and for small files large buffers would cost more than all else.
  const inflater = createGunzip({ chunkSize: Math.min(Math.max(storedBytes, HEAD_BYTES), MAX_OUTPUT_BYTES) });
  source.on('error', (error) => inflater.destroy(error)).pipe(inflater);
  try {
    for await (const output of inflater as Chunks) {
      for (let start = 0; start < output.length; start += HEAD_BYTES) yield output.subarray(start, start + HEAD_BYTES);
    }
    // zlib stops in silence at a zero byte after a member, whatever lies beyond it.
    for await (const _ of source.unpipe());
    if (inflater.bytesWritten < sizeLessPadding) throw new Error('something other than gzip follows a member');
  } finally {
    source.destroy();
  }
}
