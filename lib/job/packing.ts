import { sum } from '../core/collections.ts';
import { GiB, MiB } from '../core/units.ts';
import type { Job } from './job.ts';
import type { TaskKind } from './task.ts';

/** A Distributed Map runs at most this many tasks at once. */
export const MAX_TASKS = 10_000;
/** This keeps a task far below a Lambda's time limit. */
export const MAX_TASK_BYTES = 2 * GiB;
/** Any invocation gets through this much work, however small it is and whatever the work. */
export const LIGHT_BYTES = 32 * MiB;
/** Each item takes some requests, however light it is, so this many are worth a task. */
export const ITEMS_PER_TASK = 250;
const DEFAULT_TASKS_PER_WORKER = 4;
/** Each task lengthens the journal, so past this many none is added merely to even out the load. */
const MANY_TASKS = 1000;

export type Packable<Shared, Item> = Pick<TaskKind<Shared, Item, unknown>, 'weigh' | 'divide' | 'tasksPerWorker'>;

/** Divides a stage's items among tasks of about equal weight, in order. It divides items that would hold the rest up. */
export function packTasks<Shared, Item>(
  { spec, workers, inlineBytes }: Job,
  kind: Packable<Shared, Item>,
  shared: Shared,
  items: readonly Item[],
): Item[][] {
  const total = sum(items, kind.weigh);
  const worthwhile = Math.ceil(Math.max(total / Math.max(inlineBytes / 4, 1), items.length / ITEMS_PER_TASK));
  const even = Math.min(workers * (kind.tasksPerWorker ?? DEFAULT_TASKS_PER_WORKER), Math.max(workers, MANY_TASKS));
  const busy = Math.min(worthwhile, even);
  const count = Math.min(spec.tasks ?? Math.max(busy, Math.ceil(total / MAX_TASK_BYTES), 1), MAX_TASKS);
  const heaviest = Math.min(
    Math.max((1.5 * total) / (spec.tasks ?? workers), spec.tasks ? 0 : inlineBytes),
    MAX_TASK_BYTES,
  );
  return packInto(count, heaviest, kind, shared, items);
}

/** Makes at most `count` groups of about equal weight, after dividing the items that weigh more than `heaviest`. */
export function packInto<Shared, Item>(
  count: number,
  heaviest: number,
  kind: Packable<Shared, Item>,
  shared: Shared,
  items: readonly Item[],
): Item[][] {
  const divideDown = (item: Item, depth: number): Item[] => {
    const parts = depth > 0 && kind.weigh(item) > heaviest ? kind.divide?.(item, shared) : undefined;
    return parts && parts.length > 1 ? parts.flatMap((part) => divideDown(part, depth - 1)) : [item];
  };
  // A part need not weigh less, as when each reads all of the input, so the depth is bounded too.
  const parts = items.flatMap((item) => divideDown(item, Math.ceil(Math.log2(count))));
  return divideEvenly(parts, kind.weigh, count);
}

/** Smaller tasks in place of one that ran out of time or memory, or the same task where there are none. */
export function divideTask<Shared, Item>(kind: Packable<Shared, Item>, shared: Shared, items: Item[]): Item[][] {
  if (items.length > 1) return divideEvenly(items, kind.weigh, 2);
  return (kind.divide?.(items[0], shared) ?? items).map((item) => [item]);
}

/** Exactly `count` consecutive groups, or one for each item where there are fewer. */
export function divideEvenly<Item>(items: readonly Item[], weigh: (item: Item) => number, count: number): Item[][] {
  const groups: Item[][] = [];
  let remaining = sum(items, weigh);
  for (let left = Math.min(count, items.length), next = 0; left > 0; left--) {
    const start = next;
    const share = remaining / left;
    let weight = weigh(items[next++]);
    while (items.length - next >= left && (left === 1 || weight + weigh(items[next]) / 2 <= share)) {
      weight += weigh(items[next++]);
    }
    groups.push(items.slice(start, next));
    remaining -= weight;
  }
  return groups;
}
