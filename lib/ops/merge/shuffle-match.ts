import { type Batch, fixedColumn, pick, wordsOf } from '../../columns/column.ts';
import { firstWhere } from '../../columns/compare.ts';
import { concatBatches } from '../../columns/concat.ts';
import { groupRows, KeyIndex } from '../../columns/key-index.ts';
import { countedFrom, everyRow, rowsHolding, setRows } from '../../columns/positions.ts';
import { sliceBatch } from '../../columns/slice.ts';
import { rowsByGroup } from '../../columns/sort.ts';
import { allRows, constant, rowsWhere, selectRows } from '../../columns/take.ts';
import { fromValues } from '../../columns/values.ts';
import { collect, groupBy, range } from '../../core/collections.ts';
import { INT } from '../../core/types.ts';
import type { JobRun } from '../../job/run.ts';
import { gather } from '../../job/shuffle/gather.ts';
import { relay, relayTask } from '../../job/shuffle/relay.ts';
import { type Inbox, runBytes, type ShuffleLayout, type ShuffleRun } from '../../job/shuffle/runs.ts';
import { type Route, routeByHash, Scatter, type ScatterPlan } from '../../job/shuffle/scatter.ts';
import type { TaskContext, TaskKind } from '../../job/task.ts';
import type { Split } from '../../table/relation.ts';
import { joinRows } from '../join/kernel/index.ts';
import { writerOf } from '../target.ts';
import { Clauses, twoRowsAct } from './clauses.ts';
import { type EditOutput, editSplits, insertUnmatched, type SourceMatcher } from './edit.ts';
import { type MatchPlan, targetKeys } from './match.ts';
import { hasClause } from './program.ts';
import { actingMatches, type Candidates, rowsThatMayAct } from './repeated-keys.ts';
import { usingRerouter } from './rerouted-rows.ts';
import { gatherSource } from './source.ts';

interface LocatePlan extends MatchPlan {
  partitions: number;
}

type NumberedSplit = Split & { number: number };

/**
 * Matches a source of any size. Of the target only the keys are shuffled, each with its address: the number of its
 * split, and its position among the rows that an edit of that split sees. A join gives each source row the addresses
 * that it matches, and a second shuffle brings it there. Where the source may repeat a key, only the first row of a batch
 * with each key has an address, so that the shuffle does not carry every pair.
 */
export async function matchByShuffle(
  run: JobRun,
  plan: LocatePlan,
  inboxes: readonly Inbox[],
  splits: readonly Split[],
): Promise<EditOutput[]> {
  const numbered = splits.map((split, number) => ({ ...split, number }));
  const located = inboxes.length > 0 ? await run.stage(locateTask, plan, numbered) : [];
  const keys = groupBy(await relay(run, relayKeysTask, plan, located), (own) => own.destination);
  const partitions = inboxes.map((source) => ({ source, keys: keys.get(source.destination) ?? [] }));
  const paired = await run.stage(pairTask, plan, partitions);
  const matches = paired.flatMap((output) => output.matches);
  const addressed = groupBy(await relay(run, relayMatchesTask, plan, matches), (own) => own.destination);
  const visits = numbered
    .map((split) => ({ ...split, runs: addressed.get(String(split.number)) ?? [] }))
    .filter(({ runs }) => runs.length > 0 || hasClause(plan.program, 'bySource'));
  return [...paired, ...(await run.stage(visitTask, plan, visits))];
}

function mayRepeat({ prepared }: MatchPlan): boolean {
  return prepared.duplicates === 'acting';
}

/** A shuffled target key has the key's columns, then the address. */
function keyLayout({ prepared }: MatchPlan): ShuffleLayout {
  return { types: [...prepared.key.map((column) => prepared.layout.types[column]), INT, INT] };
}

/** A shuffled match has the source's columns, then the address. */
function matchLayout({ prepared }: MatchPlan): ShuffleLayout {
  const { types } = prepared.layout;
  return { types: [...types, INT, INT], key: [types.length + 1] };
}

function keyRouting(plan: LocatePlan): ScatterPlan {
  const route = (batch: Batch): Route[] => routeByHash(batch.columns.slice(0, -2), batch.length, plan.partitions);
  return { layout: keyLayout(plan), route };
}

function matchRouting(plan: LocatePlan): ScatterPlan {
  return { layout: matchLayout(plan), route: routeToSplits };
}

export const relayKeysTask = relayTask('relay target keys', keyRouting);
export const relayMatchesTask = relayTask('relay matches', matchRouting);

export const locateTask: TaskKind<LocatePlan, NumberedSplit, ShuffleRun> = {
  name: 'shuffle target keys',
  weigh: (split) => split.bytes,
  run(context, plan, splits) {
    const { reader, access } = plan;
    const { target } = plan.rerouting;
    return Scatter.using(context, keyRouting(plan), async (send) => {
      const writer = await writerOf(target);
      for (const { content, number } of splits) {
        let seen = 0;
        await writer.edit(context, target, { reader, content, access }, async (batch) => {
          const { length, columns } = await targetKeys(plan, batch);
          const places = fixedColumn(
            INT,
            allRows(length).map((row) => seen + row),
          );
          const keys = { length, columns: [...columns, constant(INT, number, length), places] };
          await send(mayRepeat(plan) ? selectRows(keys, Int32Array.from(groupRows(columns, length).firstRows)) : keys);
          seen += length;
          return undefined;
        });
      }
    });
  },
};

export const pairTask: TaskKind<
  LocatePlan,
  { source: Inbox; keys: ShuffleRun[] },
  EditOutput & { matches: ShuffleRun[] }
> = {
  name: 'join keys',
  weigh: ({ source, keys }) => runBytes(source.runs) + runBytes(keys),
  async run(context, plan, partitions) {
    const clauses = new Clauses(context, plan.program);
    let matches: ShuffleRun[] = [];
    const runs = await usingRerouter(context, plan.rerouting, async (rerouter) => {
      matches = await Scatter.using(context, matchRouting(plan), async (send) => {
        for (const { source, keys } of partitions) {
          for await (const { left, right } of joinPartition(context, plan, source, keys, clauses)) {
            const [split, place] = right.columns.slice(-2);
            const rows = (isNull: number): Int32Array =>
              rowsWhere(left.length, (row) => (split.nulls?.[row] ?? 0) === isNull);
            const found = selectRows({ length: left.length, columns: [...left.columns, split, place] }, rows(0));
            await send(mayRepeat(plan) ? withoutIdleRepeats(plan, found) : found);
            await insertUnmatched(plan, clauses, rerouter, selectRows(left, rows(1)));
          }
        }
      });
    });
    return [{ stored: [], runs, counts: clauses.counts, matches }];
  },
};

/**
 * Settles what it can of source rows with one address before they are shuffled. Two are refused if every match acts.
 * Those that cannot act are dropped, except for one that shows the target's row to be matched.
 */
function withoutIdleRepeats({ program, prepared }: MatchPlan, matches: Batch): Batch {
  const { length, columns } = matches;
  const { groups, firstRows } = groupRows(columns.slice(-2), length);
  if (firstRows.length === length) return matches;
  if (program.clauses.some(({ when, condition }) => when === 'matched' && !condition)) {
    const second = groups.findIndex((group, row) => firstRows[group] !== row);
    throw twoRowsAct(program, pick(matches, prepared.key), second);
  }
  const isKept = new Uint8Array(length);
  setRows(isKept, Int32Array.from(firstRows), 1);
  setRows(isKept, rowsThatMayAct(program, matches, everyRow(length)), 1);
  return selectRows(matches, rowsHolding(isKept, 1));
}

function joinPartition(
  context: TaskContext,
  plan: LocatePlan,
  source: Inbox,
  keys: ShuffleRun[],
  { counts }: Clauses,
): ReturnType<typeof joinRows> {
  const { prepared } = plan;
  async function* counted(): AsyncGenerator<Batch> {
    for await (const batch of gatherSource(context, prepared, source)) {
      counts.sourceCount += batch.length;
      yield batch;
    }
  }
  const layout = keyLayout(plan);
  const nullsEqual = prepared.nullKeys !== 'distinct';
  const batches = gather(context, { layout }, { destination: source.destination, runs: keys });
  return joinRows(
    { types: prepared.layout.types, keys: prepared.key, batches: counted() },
    { types: layout.types, keys: range(prepared.key.length), batches },
    { how: 'left', build: runBytes(source.runs) < runBytes(keys) ? 'left' : 'right', nullsEqual },
    context,
  );
}

function routeToSplits({ columns, length }: Batch): Route[] {
  const numbers = columns[columns.length - 2];
  const { groups, firstRows } = groupRows([numbers], length);
  return rowsByGroup(groups, firstRows.length).map((rows) => ({
    destination: String(wordsOf(numbers)[rows[0]]),
    rows,
  }));
}

export const visitTask: TaskKind<LocatePlan, Split & { runs: ShuffleRun[] }, EditOutput> = {
  name: 'edit',
  weigh: ({ bytes, runs }) => bytes + runBytes(runs),
  run: async (context, plan, splits) => [
    await editSplits(
      context,
      plan,
      splits.map(({ content, runs }) => ({ content, match: matcherOf(context, plan, runs) })),
    ),
  ],
};

/** Hands out a split's matches, which are sorted by their place, as its batches go by. */
function matcherOf(context: TaskContext, plan: MatchPlan, runs: ShuffleRun[]): SourceMatcher {
  const layout = matchLayout(plan);
  const batches = gather(context, { layout }, { destination: '', runs });
  const placesOf = (batch: Batch): Int32Array => wordsOf(batch.columns[layout.types.length - 1]);
  let held: Batch = { length: 0, columns: layout.types.map((type) => fromValues(type, [])) };
  let end = 0;

  /** Reads on if need be, and counts the held matches whose place is before `end`. */
  const countDue = async (): Promise<number> => {
    if (held.length === 0) held = (await batches.next()).value ?? held;
    const places = placesOf(held);
    return firstWhere(0, held.length, (row) => places[row] >= end);
  };
  async function* due<Piece>(pieceOf: (matches: Batch) => Piece): AsyncGenerator<Piece> {
    for (let count = await countDue(); count > 0; count = await countDue()) {
      yield pieceOf(sliceBatch(held, 0, count));
      held = sliceBatch(held, count, held.length);
    }
  }

  return async (batch) => {
    const start = end;
    end += batch.length;
    const matchesOf = (source: Batch): Candidates => ({
      targets: countedFrom(start, placesOf(source)),
      source: { length: source.length, columns: source.columns.slice(0, -2) },
      sources: everyRow(source.length),
    });
    if ((await countDue()) === 0) return matchesOf(sliceBatch(held, 0, 0));
    if (!mayRepeat(plan)) return matchesOf(concatBatches(await collect(due((matches) => matches))));
    const keys = await targetKeys(plan, batch);
    return actingMatches(context, plan, batch, new KeyIndex(keys.columns, keys.length).next, due(matchesOf));
  };
}
