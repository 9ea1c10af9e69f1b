import { concatArrays } from '../../../columns/concat.ts';
import { collect } from '../../../core/collections.ts';
import { KiB, MiB } from '../../../core/units.ts';
import { decompress } from '../flat/compression.ts';
import { Codec } from '../metadata.ts';

/** The usual compressors work in blocks of this size, so that no copy reaches further back. */
const HISTORY_BYTES = 64 * KiB;
const MAX_COPY = 64;
const SHORT_LITERAL = 32;

interface Progress {
  from: number;
  to: number;
  /** The bytes of a literal that are still to be copied. */
  literal: number;
}

/** Decompresses one Snappy block of `size` bytes as a stream, which no library does. `open` may be called twice. */
export async function* streamSnappy(open: () => AsyncIterable<Uint8Array>, size: number): AsyncGenerator<Uint8Array> {
  const progress: Progress = { from: 0, to: 0, literal: 0 };
  const output = new Uint8Array(HISTORY_BYTES + MiB);
  let input: Uint8Array | undefined;
  let given = 0;
  for await (const chunk of open()) {
    // The block begins with its size as a varint.
    input = input
      ? concatArrays(Uint8Array, [input, chunk])
      : chunk.subarray(chunk.findIndex((byte) => byte < 128) + 1);
    for (progress.from = 0; ; ) {
      const start = progress.to;
      if (!expand(input, output, progress)) {
        yield decompress(Codec.snappy, concatArrays(Uint8Array, await collect(open())), size).subarray(given);
        return;
      }
      if (progress.to === start) break;
      given += progress.to - start;
      yield output.slice(start, progress.to);
      output.copyWithin(0, Math.max(progress.to - HISTORY_BYTES, 0), progress.to);
      progress.to = Math.min(progress.to, HISTORY_BYTES);
    }
    input = input.subarray(progress.from);
  }
}

/** Goes on until the input ends or the output is full. The result is false at a copy from before the output. */
function expand(input: Uint8Array, output: Uint8Array, progress: Progress): boolean {
  const limit = output.length - MAX_COPY;
  let { from, to, literal } = progress;
  while (to < limit && from < input.length) {
    if (literal > 0) {
      const length = Math.min(literal, input.length - from, limit - to);
      if (length > SHORT_LITERAL) output.set(input.subarray(from, from + length), to);
      else for (let i = 0; i < length; i++) output[to + i] = input[from + i];
      from += length;
      to += length;
      literal -= length;
      continue;
    }
    const tag = input[from];
    const kind = tag & 3;
    const extra = kind === 0 ? Math.max((tag >> 2) - 59, 0) : kind + (kind === 3 ? 1 : 0);
    if (from + extra >= input.length) break;
    let number = 0;
    for (let i = extra; i > 0; i--) number = number * 256 + input[from + i];
    from += 1 + extra;
    if (kind === 0) {
      literal = (extra > 0 ? number : tag >> 2) + 1;
      continue;
    }
    const offset = kind === 1 ? (tag >> 5) * 256 + number : number;
    if (offset === 0 || offset > to) return false;
    for (const end = to + (kind === 1 ? 4 + ((tag >> 2) & 7) : (tag >> 2) + 1); to < end; to++)
      output[to] = output[to - offset];
  }
  Object.assign(progress, { from, to, literal });
  return true;
}
