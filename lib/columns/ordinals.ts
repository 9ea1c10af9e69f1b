import { callKernel, Room } from '../core/kernels.ts';
import { type Batch, type Column, int64s, isWordInteger, strideOf, wordsOf } from './column.ts';
import { comparator } from './compare.ts';
import { ascendsStrictly } from './locate.ts';

const FEW_ROWS = 64;

/**
 * The usual key, of one integer or of two that each fit a word, as one number for each row. The numbers order as
 * `comparator` does, also between different batches. Any other key gives undefined.
 */
export function ordinalsOf(keys: readonly Column[]): BigInt64Array | undefined {
  if (keys.length === 0 || keys.length > 2 || !keys.every((key) => isWordInteger(key) && !key.nulls?.includes(1)))
    return undefined;
  const [first, second] = keys;
  if (!second && strideOf(first.type) === 2) return int64s(first);
  const ordinals = Room.forWords(2 * first.length);
  const [firstStride, secondStride] = [first, second ?? first].map(({ type }) => strideOf(type));
  const fits = callKernel(
    'makeOrdinals',
    wordsOf(first),
    firstStride,
    second && wordsOf(second),
    secondStride,
    ordinals,
  );
  return fits ? new BigInt64Array(ordinals.copyOfWords().buffer) : undefined;
}

/** Whether each key is greater than the one before it. */
export function keysAscend({ columns, length }: Batch): boolean {
  const compare = comparator(columns);
  // Keys that are out of order mostly show it within a few rows.
  if (!ascendsStrictly(Math.min(length, FEW_ROWS), compare)) return false;
  const ordinals = length > FEW_ROWS ? ordinalsOf(columns) : undefined;
  return ordinals ? callKernel('ascendsStrictly', ordinals) === 1 : ascendsStrictly(length, compare);
}
