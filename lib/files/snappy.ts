import { callKernel, Room } from '../core/kernels.ts';

const MAX_VARINT_BYTES = 5;

/** Decompresses one Snappy block. hyparquet's decoder is slower, and never returns from some damaged blocks. */
export function unsnappy(block: Uint8Array): Uint8Array {
  const output = new Room(callKernel('snappySize', block.subarray(0, MAX_VARINT_BYTES), block.length));
  callKernel('decompressSnappy', block, output);
  return output.copyOfBytes();
}
