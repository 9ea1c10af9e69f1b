import { groupBy, range } from '../../core/collections.ts';
import { namesOf } from '../../core/names.ts';
import { typeName } from '../../core/type-syntax.ts';
import { type Distribution, hashAlike, type ScanMetadata, type Split } from '../../table/relation.ts';
import { type Both, both, type JoinInputs, type JoinStrategy, SIDES, weighed } from './plan.ts';

type Hashed = Distribution & { label: string };

/** Plans a pair for each bucket of the side with fewer, or else gives the reason why equal keys would not meet. */
export async function planBucketJoin(
  { run, scans, relations, keyTypes }: JoinInputs,
  isRequired: boolean,
): Promise<JoinStrategy | string> {
  const plain = SIDES.find((side) => !relations[side].metadata);
  if (plain) return `the ${plain} side (${relations[plain].label}) is not a table`;
  const { left, right } = both((side) => (relations[side].metadata as ScanMetadata).distribution(scans[side]));
  if (typeof left === 'string') return left;
  if (typeof right === 'string') return right;
  const tables = { left: { ...left, label: relations.left.label }, right: { ...right, label: relations.right.label } };
  const obstacle = pairObstacle(tables, keyTypes.length) ?? (await paddingObstacle(tables));
  if (obstacle) return obstacle;
  const count = Math.min(left.buckets, right.buckets);
  const groups = both((side) =>
    groupBy(scans[side].splits.keys(), (split) => tables[side].bucketOfSplit[split] % count),
  );
  const splitsIn = (bucket: number): Both<Split[]> =>
    both((side) => (groups[side].get(bucket) ?? []).map((split) => scans[side].splits[split]));
  const pairs = range(count).map((bucket) => weighed(splitsIn(bucket)));
  if (count === 1 && !isRequired && pairs[0].bytes > run.job.inlineBytes)
    return 'one bucket would keep only one task busy';
  return {
    via: 'bucket',
    summary: `both sides are bucketed on the key, so ${count} buckets are joined in place`,
    prepare: async () => ({ readers: both((side) => scans[side].reader), pairs }),
  };
}

/** A side's scan begins with the columns of the join key. */
function pairObstacle({ left, right }: Both<Hashed>, keyCount: number): string | undefined {
  const isJoined = ({ scanned }: Hashed['key'][number], index: number): boolean =>
    scanned.some((position) => position < keyCount && right.key[index].scanned.includes(position));
  if (left.key.length !== right.key.length || !left.key.every(isJoined)) {
    const [first, second] = [left, right].map(({ label, key }) => `${label} (${namesOf(key).join(', ')})`);
    return `the join key does not pair the bucket key of ${first} with that of ${second}`;
  }
  const unlike = left.key.findIndex(({ type }, index) => !hashAlike(type, right.key[index].type));
  if (unlike >= 0) {
    const [first, second] = [left, right].map(({ label, key }) => `${typeName(key[unlike].type)} in ${label}`);
    return `the bucket key ${left.key[unlike].name} is ${first} and ${second}, which hash differently`;
  }
  if (left.bucketFunction !== right.bucketFunction) {
    return `${left.label} has the bucket function ${left.bucketFunction}, and ${right.label} has ${right.bucketFunction}`;
  }
  if (Math.max(left.buckets, right.buckets) % Math.min(left.buckets, right.buckets) !== 0) {
    return `${left.label} has ${left.buckets} buckets and ${right.label} has ${right.buckets}, and neither count divides the other`;
  }
  return undefined;
}

/** Equal CHAR keys hash alike only where both tables pad them to one length, or neither pads them. */
async function paddingObstacle({ left, right }: Both<Hashed>): Promise<string | undefined> {
  const paddings: string[] = [];
  for (const table of [left, right]) {
    const padding = await table.padding();
    if (padding === undefined) return `${table.label} has CHAR keys both with and without padding`;
    paddings.push(padding);
  }
  if (paddings[0] === paddings[1]) return undefined;
  return `${left.label} and ${right.label} may spell one key with different trailing spaces`;
}
