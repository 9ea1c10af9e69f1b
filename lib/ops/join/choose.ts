import { invalid } from '../../core/errors.ts';
import type { JoinSettings } from '../../spec/source.ts';
import { broadcastDrawback, planBroadcastJoin } from './broadcast.ts';
import { planBucketJoin } from './bucket.ts';
import { type JoinInputs, type JoinStrategy, pairCount } from './plan.ts';
import { planRangeJoin } from './range.ts';
import { planShuffleJoin } from './shuffle.ts';

/** Picks the strategy that the job names, or else the cheapest that suits. It notes why others do not. */
export async function chooseStrategy(inputs: JoinInputs, join: JoinSettings): Promise<JoinStrategy> {
  const { run } = inputs;
  const { via = 'auto', numRanges = pairCount(inputs) } = join;
  if (via === 'shuffle') return planShuffleJoin(inputs);
  if (via === 'broadcast') return planBroadcastJoin(inputs);
  if (via === 'range') return planRangeJoin(inputs, numRanges);

  const buckets = await planBucketJoin(inputs, via === 'bucket');
  if (typeof buckets !== 'string') return buckets;
  if (via === 'bucket') throw invalid(`a bucket join would miss matches, since ${buckets}; leave "via" out`);
  run.note(`Not a bucket join, since ${buckets}.`);

  const drawback = broadcastDrawback(inputs);
  // One range is no different from a broadcast to one task.
  if (numRanges > 1 || drawback) {
    const ranges = await planRangeJoin(inputs, numRanges);
    if (!ranges.drawback) return ranges;
    run.note(`Not a range join, since ${ranges.drawback}.`);
  }
  if (!drawback) return planBroadcastJoin(inputs);
  run.note(`Not a broadcast join, since ${drawback}.`);
  return planShuffleJoin(inputs);
}
