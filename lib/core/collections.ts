/** A list of up to this many items is searched faster than it is indexed. */
const SHORT_LIST = 16;

export function sum<T>(items: readonly T[], amount: (item: T) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}

/** Groups in order of first appearance. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/**
 * Makes a function that gives the positions of a list's items with some key. It indexes a long list once, so that a
 * search for each of a table's columns takes linear time. Such a list may grow afterwards, but must not otherwise change.
 */
export function finderBy<T, Key>(keyOf: (item: T) => Key): (list: readonly T[], key: Key) => readonly number[] {
  const indexOf = memoized((_: readonly T[]) => ({ length: 0, positions: new Map<Key, number[]>() }));
  return (list, key) => {
    if (list.length <= SHORT_LIST) return [...list.keys()].filter((position) => keyOf(list[position]) === key);
    const index = indexOf(list);
    for (; index.length < list.length; index.length++) {
      const own = keyOf(list[index.length]);
      if (!index.positions.get(own)?.push(index.length)) index.positions.set(own, [index.length]);
    }
    return index.positions.get(key) ?? [];
  };
}

/** Makes a function that gives the position of an item in a list, and adds it unless one with its key is there. */
export function placerBy<T>(keyOf: (item: T) => string): (list: T[], item: T) => number {
  const find = finderBy(keyOf);
  return (list, item) => find(list, keyOf(item))[0] ?? list.push(item) - 1;
}

const findItem = finderBy((item: unknown) => item);

/** This is `indexOf` for a list that is searched many times, on the terms of `finderBy`. */
export function positionIn<T>(list: readonly T[], item: T): number {
  return list.length <= SHORT_LIST ? list.indexOf(item) : (findItem(list, item)[0] ?? -1);
}

/** Cuts a list into consecutive runs, closing each once its weight reaches `target`. */
export function chunkByWeight<T>(items: readonly T[], weigh: (item: T) => number, target: number): T[][] {
  const chunks: T[][] = [];
  let weight = Infinity;
  for (const item of items) {
    if (weight >= target) {
      chunks.push([]);
      weight = 0;
    }
    chunks[chunks.length - 1].push(item);
    weight += weigh(item);
  }
  return chunks;
}

/**
 * Maps with at most `limit` calls under way, and keeps the order.
 * After a failure it starts no more calls, and waits for the running ones before it rejects.
 */
export async function mapConcurrently<T, Result>(
  items: readonly T[],
  limit: number,
  map: (item: T, index: number) => Promise<Result>,
): Promise<Result[]> {
  const results = new Array<Result>(items.length);
  const failures: unknown[] = [];
  let next = 0;
  const work = async (): Promise<void> => {
    while (next < items.length && failures.length === 0) {
      const index = next++;
      try {
        results[index] = await map(items[index], index);
      } catch (error) {
        failures.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, work));
  if (failures.length > 0) throw failures[0];
  return results;
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Maps in order, with the next call already under way while the caller uses a result. */
export async function* mapAhead<T, Result>(
  items: readonly T[],
  map: (item: T) => Promise<Result>,
): AsyncGenerator<Result> {
  const start = (index: number): Promise<Result> | undefined => {
    const pending = index < items.length ? map(items[index]) : undefined;
    // The caller may stop, or be busy, when it fails.
    pending?.catch(() => undefined);
    return pending;
  };
  for (let index = 1, next = start(0); next; index++) {
    const result = await next;
    next = start(index);
    yield result;
  }
}

/** The numbers from 0 up to `length`. */
export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

/** Calls `compute` at most once, unless it fails. */
export function lazily<T>(compute: () => Promise<T>): () => Promise<T> {
  let pending: Promise<T> | undefined;
  return () => {
    pending ??= compute().catch((error) => {
      pending = undefined;
      throw error;
    });
    return pending;
  };
}

/** Keeps what is worked out from an object for as long as that lives, as when many batches meet one expression. */
export function memoized<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const results = new WeakMap<Key, Result>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as Result;
  };
}

export function mapRecord<Value, Result>(
  record: Readonly<Record<string, Value>>,
  map: (value: Value, key: string) => Result,
): Record<string, Result> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}
