import { MIN_REPEATS } from '../../../../kernels/shared.ts';
import { type Column, strideOf, wordsOf } from '../../../columns/column.ts';
import { firstWhere } from '../../../columns/compare.ts';
import { dictionaryOf } from '../../../columns/dictionary.ts';
import { Scratch } from '../../../columns/scratch.ts';
import { slice, usedBytes } from '../../../columns/slice.ts';
import { callKernel, Room } from '../../../core/kernels.ts';
import { isInteger } from '../../../core/types.ts';
import { MiB } from '../../../core/units.ts';

/** Beyond this many entries, deltas of integers are about as small, and cheaper. */
const MAX_INTEGER_ENTRIES = 1024;
const MAX_ENTRIES = 32_768;
/** Text that does not repeat shows it within this many bytes, so the rest need not be copied to a kernel. */
const TRIAL_BYTES = 1.25 * MiB;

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
  if (values.layout === 'bytes' && !values.dictionary) {
    const { offsets, length } = values;
    const trial = firstWhere(0, length, (row) => offsets[row] - offsets[0] > TRIAL_BYTES);
    if (trial < length && !index(slice(values, 0, trial), capacity)) return undefined;
  }
  return index(values, capacity);
}

function index(values: Column, capacity: number): Entries | undefined {
  const firstRows = Room.forWords(capacity);
  const indexes = Room.forWords(values.length);
  const table = [Room.forWords(2 ** (33 - Math.clz32(capacity))), firstRows, indexes] as const;
  const known = dictionaryOf(values)?.indexes;
  let count: number;
  if (known) count = callKernel('indexWords', known, 1, ...table);
  else if (values.layout === 'bytes') count = callKernel('indexBytes', values.offsets, usedBytes(values), ...table);
  else count = callKernel('indexWords', wordsOf(values), strideOf(values.type), ...table);
  if (count === 0) return undefined;
  const kept = scratch.words(values.length);
  kept.set(indexes.words());
  return { firstRows: firstRows.copyOfWords(count), indexes: kept };
}
