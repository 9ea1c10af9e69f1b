import { type Column, strideOf, wordsOf } from '../../../columns/column.ts';
import { dictionaryOf } from '../../../columns/dictionary.ts';
import { Scratch } from '../../../columns/scratch.ts';
import { usedBytes } from '../../../columns/slice.ts';
import { callKernel, Room } from '../../../core/kernels.ts';
import { isInteger } from '../../../core/types.ts';

/** A dictionary pays where each entry stands for at least this many values. */
const MIN_REPEATS = 4;
/** Beyond this many entries, deltas of integers are about as small, and cheaper. */
const MAX_INTEGER_ENTRIES = 1024;
const MAX_ENTRIES = 32_768;

export interface Entries {
  /** The row in which each entry first appears. */
  firstRows: Int32Array;
  indexes: Int32Array;
}

const scratch = new Scratch();

/** Builds a dictionary of non-NULL physical values, if they repeat enough. Its indexes last until the next call. */
export function buildDictionary(values: Column): Entries | undefined {
  const limit = isInteger(values.type) ? MAX_INTEGER_ENTRIES : MAX_ENTRIES;
  const capacity = Math.min(limit, Math.floor(values.length / MIN_REPEATS));
  if (values.type.kind === 'boolean' || capacity === 0) return undefined;
  const slots = Room.forWords(2 ** (33 - Math.clz32(capacity)));
  const firstRows = Room.forWords(capacity);
  const indexes = Room.forWords(values.length);
  const known = dictionaryOf(values)?.indexes;
  const count =
    values.layout === 'bytes' && !known
      ? callKernel('indexBytes', values.offsets, usedBytes(values), slots, firstRows, indexes)
      : callKernel(
          'indexWords',
          known ?? wordsOf(values),
          known ? 1 : strideOf(values.type),
          slots,
          firstRows,
          indexes,
        );
  if (count === 0) return undefined;
  const kept = scratch.words(values.length);
  kept.set(indexes.words());
  return { firstRows: firstRows.copyOfWords(count), indexes: kept };
}
