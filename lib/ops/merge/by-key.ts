import { type Batch, fixedColumn, pick, wordsOf } from '../../columns/column.ts';
import { compose, numberRows, rowsHolding, rowsOtherThan } from '../../columns/positions.ts';
import { constant, rowsWhere, take } from '../../columns/take.ts';
import { spellsKeysAlike } from '../../core/char.ts';
import { range } from '../../core/collections.ts';
import { BOOLEAN, type Field, nullable } from '../../core/types.ts';
import { widensTo } from '../../core/widening.ts';
import { assignTo, columnExpr, type Expr } from '../../expr/index.ts';
import type { Inbox } from '../../job/shuffle/runs.ts';
import { eachItem, type TaskContext, type TaskKind } from '../../job/task.ts';
import type { Bucket, BucketOutput, BucketPlan, BucketStore, KeyedWriter } from '../../table/keyed.ts';
import { KeyState, overBuckets } from '../../table/keyed.ts';
import { inMemory, type LazyRows, narrow, sideBySide } from '../../table/lazy-rows.ts';
import type { Attempt } from '../../table/retry.ts';
import { setAsideBadRows } from '../input/bad-rows.ts';
import { assignColumn } from '../project.ts';
import { openBucket } from '../target.ts';
import { Clauses, NONE, twoRowsAct } from './clauses.ts';
import { isOnKey, type KeyPair } from './compile.ts';
import type { Merge } from './index.ts';
import { hasClause, type Program, remapClause, targetInputs } from './program.ts';
import { RepeatFinder } from './repeated-keys.ts';
import { alwaysInserts } from './rules.ts';
import { scanSource } from './scan-source.ts';
import { gatherSource, type Prepared, sameKey, shuffleSource } from './source.ts';
import { appliedColumns } from './versions/plan.ts';

interface KeyPlan {
  program: Program;
  prepared: Prepared;
}

/** Whether each source row can affect only the row with its own primary key. Then the table needs no scan. */
export function goesByKey({ rules, program, keys, source }: Merge, { primaryKey }: KeyedWriter): boolean {
  const all = [...program.fields, ...source.fields];
  const keepsKey = ({ target, source: position }: KeyPair): boolean => {
    const field = program.fields[target];
    const fromKey = JSON.stringify(assignColumn(field, all, program.fields.length + position));
    const inserts = program.clauses.filter(({ when }) => when === 'notMatched');
    // A key that the table's type cannot hold has no bucket. That is an error only if it would be inserted.
    const fits = widensTo(source.fields[position].type, field.type) || alwaysInserts(rules);
    return (
      fits &&
      spellsKeysAlike(source.fields[position].type, field.type) &&
      !program.touched.includes(target) &&
      inserts.every(({ values }) => JSON.stringify(values?.[target]) === fromKey)
    );
  };
  return isOnKey(keys, primaryKey) && !hasClause(program, 'bySource') && keys.every(keepsKey);
}

/** Sends the source to the table's buckets, where a task looks its keys up and writes a delta, and commits. */
export async function mergeByKey(merge: Merge, table: KeyedWriter): Promise<Attempt> {
  const { run, rules, source } = merge;
  const { fields } = merge.program;
  const on = merge.keys.map(({ target }) => target);
  const keys = merge.keys.map((pair) => {
    const { type } = fields[pair.target];
    return { ...pair, type: alwaysInserts(rules) ? type : nullable(type) };
  });
  const sortKey = table.sortKey.map((column) => on.indexOf(column));
  run.note(
    `Send the source to the buckets of ${merge.program.label}, look its keys up there, and write deltas.`,
    'bucket',
  );
  const { program, prepared, columns, scan } = await scanSource(merge, keys, sortKey);
  const { reader, splits } = scan;
  const routing = { target: merge.target.plan, on };
  const { inboxes, sourceCount } = await shuffleSource(run, { reader, columns, prepared, routing }, splits);
  const rejected = await setAsideBadRows(run, scan);
  return table.change(
    { kind: mergeBucketTask, shared: { program: withSourceKeys(program), prepared }, layout: prepared.layout, inboxes },
    {
      reads: source.reads,
      changeIndex: merge.applies?.changeIndex,
      counts: (counted) => ({
        ...counted,
        sourceCount,
        duplicates: sourceCount - counted.sourceCount,
        ...rejected,
        ...merge.applies?.counts,
      }),
    },
  );
}

/** A row's key is the source's, so the table's need not be fetched. */
function withSourceKeys(program: Program): Program {
  const { key, fields } = program;
  const at = (position: number): number => key.source[key.target.indexOf(position)] ?? position;
  const clauses = program.clauses.map((clause) => {
    const { values, ...rest } = remapClause(clause, at);
    const keyValue = (column: number): Expr =>
      assignTo(columnExpr(at(column), nullable(fields[column].type)), fields[column].type);
    return {
      ...rest,
      values: values?.map((value, column) => (key.target.includes(column) ? keyValue(column) : value)),
    };
  });
  return { ...program, clauses };
}

export const mergeBucketTask: TaskKind<KeyPlan & BucketPlan, Bucket, BucketOutput> = {
  name: 'merge buckets',
  ...overBuckets,
  run: eachItem(async (context, plan, bucket) => {
    context.usage.algorithm = 'sort-merge';
    const clauses = new Clauses(context, plan.program);
    const store = await openBucket(context, plan, bucket);
    const { files, puts } = await store.write(changedRecords(context, plan, bucket.inbox, store, clauses));
    const { counts } = clauses;
    return {
      destination: bucket.inbox.destination,
      stored: { files, rowDelta: puts - counts.updated - counts.deleted },
      counts,
    };
  }, overBuckets.weigh),
};

async function* changedRecords(
  context: TaskContext,
  { program, prepared }: KeyPlan,
  inbox: Inbox,
  store: BucketStore,
  clauses: Clauses,
): AsyncGenerator<Batch> {
  const { fields } = program;
  const fetched = targetInputs(program, range(fields.length));
  const find = program.versions?.keepsTombstones ? store.findWithTombstones : store.find;
  const matchedKeys = new RepeatFinder();
  const actingKeys = new RepeatFinder();
  for await (const batch of gatherSource(context, prepared, inbox)) {
    const { states, values } = await find(pick(batch, prepared.layout.key ?? []), fetched);
    const paired = sideBySide(inMemory(values, fetched), fields.length, inMemory(batch));
    const joined = await clauses.withVersionsApplied(paired, states);
    const matched = rowsHolding(states, KeyState.row);
    const chosen = await clauses.choose(joined, { matched, notMatched: rowsOtherThan(states, KeyState.row) });
    const acting = rowsOtherThan(chosen, NONE);
    clauses.counts.unchanged += rowsHolding(compose(chosen, matched), NONE).length;
    if (prepared.duplicates === 'acting') {
      const keys = pick(batch, prepared.key);
      const same = sameKey(prepared, batch);
      const [second] = actingKeys.repeats(keys, acting, same);
      if (second !== undefined) throw twoRowsAct(program, keys, second);
      // A row of the table counts once, however many source rows match it.
      clauses.counts.unchanged -= matchedKeys.repeats(keys, matched, same).length;
    }
    clauses.counts.sourceCount += batch.length;
    const tombstones = await tombstonesOf(program, joined);
    const stored = tombstones ? rowsWhere(batch.length, (row) => chosen[row] !== NONE || tombstones.has(row)) : acting;
    if (tombstones) clauses.counts.unchanged += countKeptOut(states, stored);
    if (stored.length === 0) continue;

    const { keeping } = clauses.separateDeletes(chosen, acting);
    const puts = keeping.length > 0 ? await clauses.values(joined, chosen, keeping, range(fields.length)) : undefined;
    if (puts?.length === stored.length) yield puts;
    else {
      const putRows = new Int32Array(batch.length).fill(-1);
      numberRows(putRows, keeping, 0);
      const kept = new Map([...keyColumns(program), ...(tombstones?.order ?? [])]);
      yield await withDeletions(fields, narrow(joined, stored), kept, puts, compose(putRows, stored));
    }
  }
}

/** For each column of the target that a deletion keeps, where the joined rows have its value. */
type KeptColumns = Iterable<readonly [column: number, position: number]>;

function keyColumns({ key }: Program): KeptColumns {
  return key.target.map((column, i) => [column, key.source[i]] as const);
}

/** The keys whose versions end in a delete, which is stored with its order even where the key has no row. */
async function tombstonesOf(
  { versions, fields }: Program,
  joined: LazyRows,
): Promise<{ has(row: number): boolean; order: KeptColumns } | undefined> {
  if (!versions?.keepsTombstones) return undefined;
  const { deletes, values } = appliedColumns(versions, fields.length);
  const flags = wordsOf((await joined.read([deletes])).columns[0]);
  return {
    has: (row) => flags[row] === 1,
    order: versions.order.map((column) => [versions.columns[column].target as number, values + column] as const),
  };
}

/** How many keys stay deleted, because their versions are older than their tombstones. */
function countKeptOut(states: Uint8Array, stored: Int32Array): number {
  const renewed = stored.filter((row) => states[row] === KeyState.tombstone);
  return rowsHolding(states, KeyState.tombstone).length - renewed.length;
}

/** Makes a record for each joined row: its row of `puts`, or for the row -1 a deletion with only the `kept` columns. */
async function withDeletions(
  fields: readonly Field[],
  joined: LazyRows,
  kept: ReadonlyMap<number, number>,
  puts: Batch | undefined,
  rows: Int32Array,
): Promise<Batch> {
  const keptColumns = [...kept.keys()];
  const keptValues = await joined.read([...kept.values()]);
  const columns = fields.map(({ type }, column) => {
    if (kept.has(column)) return keptValues.columns[keptColumns.indexOf(column)];
    return puts ? take(puts.columns[column], rows) : constant(type, null, rows.length);
  });
  const deletes = fixedColumn(
    BOOLEAN,
    rows.map((row) => Number(row < 0)),
  );
  return { length: rows.length, columns: [...columns, deletes] };
}
