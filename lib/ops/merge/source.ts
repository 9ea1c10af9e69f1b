import { RunningBounds } from '../../columns/bounds.ts';
import { type Batch, batchBytes, eitherNull, pick } from '../../columns/column.ts';
import { type Comparator, comparator } from '../../columns/compare.ts';
import { everyRow } from '../../columns/positions.ts';
import { distinctRows } from '../../columns/sort.ts';
import { rowsWhere, selectRows } from '../../columns/take.ts';
import { fromValues, toValues } from '../../columns/values.ts';
import { sum } from '../../core/collections.ts';
import { formatPlace, invalid, quote } from '../../core/errors.ts';
import { isFloating } from '../../core/types.ts';
import { KiB } from '../../core/units.ts';
import {
  allOf,
  anyOf,
  between,
  columnExpr,
  type Expr,
  isIn,
  isNull,
  literalExpr,
  remapColumns,
} from '../../expr/index.ts';
import type { JobRun } from '../../job/run.ts';
import { gather } from '../../job/shuffle/gather.ts';
import { relay, relayTask } from '../../job/shuffle/relay.ts';
import {
  type Inbox,
  inboxesOf,
  type PackedKeys,
  packKeys,
  type ShuffleLayout,
  type ShuffleRun,
  unpackKeys,
} from '../../job/shuffle/runs.ts';
import { routeByHash, Scatter, type ScatterPlan } from '../../job/shuffle/scatter.ts';
import type { TaskContext, TaskKind } from '../../job/task.ts';
import { formatKey } from '../../table/error-context.ts';
import { normalizeKeys } from '../../table/keyed.ts';
import type { Scan, SourceBatch, Split } from '../../table/relation.ts';
import type { TargetPlan } from '../../table/target.ts';
import { overSplits, readSplits } from '../input/index.ts';
import { type Projection, project } from '../project.ts';
import { routerOf } from '../target.ts';
import { PICK_ONE } from './clauses.ts';
import { byAges } from './order.ts';
import type { Program } from './program.ts';
import type { Rules } from './rules.ts';
import { joinVersions, packVersions } from './versions/pack.ts';
import type { VersionPlan } from './versions/plan.ts';

/** A source with few keys is looked for key by key, since the range of random keys rules nothing out. */
const MAX_LISTED = { rows: 1000, bytes: 64 * KiB, splits: 64 };

/** The source as a merge shuffles it: only the columns in use, sorted by key, and after `duplicates` is applied. */
export interface Prepared extends Pick<Rules, 'duplicates' | 'nullKeys'> {
  layout: ShuffleLayout;
  /** The columns of `on`, in its order. */
  key: number[];
  keyNames: string[];
  /** For each of those columns, whether the source may spell a missing value as empty text. */
  mayQuoteNull: boolean[];
  orderBy: number[];
  /** Set where the source's other columns travel as an array of versions. */
  versions?: VersionPlan;
}

interface PreparePlan {
  reader: Scan['reader'];
  columns: Projection[];
  prepared: Prepared;
  /** Rows go to the buckets of a table whose columns `on` names, or to numbered partitions. */
  routing: { target: TargetPlan; on: number[] } | { partitions: number };
  listsKeys?: boolean;
}

interface PrepareOutput {
  runs: ShuffleRun[];
  rows: number;
  /** For each key column: its least and greatest value, none if all are NULL, and null if they cannot be told. */
  extremes: (PackedKeys | null)[];
  nullCounts: number[];
  /** The keys themselves, if they are few and the plan asks for them. */
  listed?: PackedKeys[];
}

export interface ShuffledSource {
  inboxes: Inbox[];
  sourceCount: number;
  /** A condition on the target's key columns that holds wherever a source row can match. */
  reach(program: Program): Expr | undefined;
}

async function scatterPlanOf({ prepared, routing }: PreparePlan, context: TaskContext): Promise<ScatterPlan> {
  const { layout, key } = prepared;
  const reduce = reducerOf(prepared);
  if ('partitions' in routing) {
    return {
      layout,
      reduce,
      route: (batch) => routeByHash(pick(batch, key).columns, batch.length, routing.partitions),
    };
  }
  const router = await routerOf(context, routing.target);
  return { layout, reduce, route: (batch) => router(batch, (column) => key[routing.on.indexOf(column)]) };
}

export const relaySourceTask = relayTask('relay source', scatterPlanOf);

export const prepareTask: TaskKind<PreparePlan, Split, PrepareOutput> = {
  name: 'sort source',
  explains: 'if-small',
  tasksPerWorker: 2,
  ...overSplits,
  async run(context, plan, splits) {
    const { reader, columns, prepared, routing } = plan;
    const { layout, key, versions } = prepared;
    const bounds = 'target' in routing ? [] : key.map(() => new RunningBounds());
    let rows = 0;
    let sent = 0;
    let keyBytes = 0;
    let listed: PackedKeys[] | undefined = plan.listsKeys ? [] : undefined;
    const runs = await Scatter.using(context, await scatterPlanOf(plan, context), async (send) => {
      for await (const read of readSplits(context, reader, splits)) {
        const flat = normalizeKeys(project(columns, read), 'target' in routing ? key : []);
        if (prepared.nullKeys === 'refused') checkHasKeys(prepared, flat, read.origin);
        const batch = versions ? packVersions(versions, flat, read.origin) : flat;
        rows += read.length;
        sent += batch.length;
        for (const [i, own] of bounds.entries()) own.add(batch.columns[key[i]]);
        keyBytes += batchBytes(pick(batch, key));
        if (sent > MAX_LISTED.rows || keyBytes > MAX_LISTED.bytes) listed = undefined;
        if (batch.length > 0) listed?.push(packKeys(pick(batch, key)));
        await send(batch);
      }
    });
    const extremes = bounds.map((own, i) => {
      const column = own.nullCount === sent ? fromValues(layout.types[key[i]], []) : own.storable();
      return column ? packKeys({ length: column.length, columns: [column] }) : null;
    });
    return [{ runs, rows, extremes, nullCounts: bounds.map(({ nullCount }) => nullCount), listed }];
  },
};

/** A row with no key is most often a blank line or a total, and would overwrite every target row that has no key. */
function checkHasKeys({ key, keyNames, mayQuoteNull }: Prepared, batch: Batch, origin: SourceBatch['origin']): void {
  const { columns } = pick(batch, key);
  const offsets = columns.map((column, i) =>
    mayQuoteNull[i] && column.layout === 'bytes' ? column.offsets : undefined,
  );
  if (columns.some(({ nulls }, i) => !nulls && !offsets[i])) return;
  const isBlank = (i: number, row: number): boolean => {
    const own = offsets[i];
    return columns[i].nulls?.[row] === 1 || (own !== undefined && own[row] === own[row + 1]);
  };
  const [row] = rowsWhere(batch.length, (each) => columns.every((_, i) => isBlank(i, each)));
  if (row === undefined) return;
  const remedy = columns.every(({ nulls }) => nulls?.[row])
    ? '"distinct" to match them with none or "equal" to match NULL'
    : '"equal" to take "" as a key';
  const place = origin?.(row);
  throw invalid(
    `${place ? formatPlace(place) : 'the source'}: a row has no value in its key, ${keyNames.map(quote).join(', ')}; ` +
      `leave such rows out with "where", or set nullKeys to ${remedy}`,
    place,
  );
}

export async function shuffleSource(run: JobRun, plan: PreparePlan, splits: readonly Split[]): Promise<ShuffledSource> {
  const listsKeys = 'partitions' in plan.routing && splits.length <= MAX_LISTED.splits;
  const outputs = await run.stage(prepareTask, { ...plan, listsKeys }, splits);
  const sent = outputs.flatMap((output) => output.runs);
  const { layout, key, nullKeys } = plan.prepared;
  const isListed = outputs.every(({ listed }) => listed) && sum(outputs, ({ rows }) => rows) <= MAX_LISTED.rows;
  const among = (target: Expr, i: number): Expr | undefined => {
    const type = layout.types[key[i]];
    if (!isListed || isFloating(type)) return undefined;
    const batches = outputs.flatMap(({ listed = [] }) =>
      listed.map((packed) => unpackKeys(packed, { ...layout, key })),
    );
    const values = new Set(batches.flatMap(({ columns }) => toValues(columns[i])).filter((value) => value !== null));
    return isIn(
      target,
      [...values].map((value) => literalExpr(value, type)),
    );
  };
  const within = (target: Expr, i: number): Expr[] => {
    const bounds = new RunningBounds();
    for (const { extremes } of outputs) {
      const packed = extremes[i];
      if (packed === null) return [];
      bounds.add(unpackKeys(packed, { ...layout, key: [key[i]] }).columns[0]);
    }
    const extremes = bounds.storable();
    const [min, max] = extremes ? toValues(extremes).map((value) => literalExpr(value, layout.types[key[i]])) : [];
    const hasNull = nullKeys !== 'distinct' && outputs.some(({ nullCounts }) => nullCounts[i] > 0);
    if (target.op === 'coalesce') return min && !hasNull && isFilter(target.args, min) ? [target.args[0]] : [];
    const condition = anyOf([
      ...(min ? [among(target, i) ?? between(target, min, max)] : []),
      ...(hasNull ? [isNull(target)] : []),
    ]);
    return condition ? [condition] : [];
  };
  return {
    inboxes: inboxesOf(await relay(run, relaySourceTask, plan, sent)),
    sourceCount: sum(outputs, (output) => output.rows),
    reach: ({ fields, key: { target, computed } }) =>
      allOf(
        target.flatMap((column, i) => {
          const own = computed[i] ? prunable(computed[i]) : columnExpr(0, fields[column].type);
          return own
            ? within(
                remapColumns(own, () => column),
                i,
              )
            : [];
        }),
      ),
  };
}

/** Of computed keys, only a COALESCE can prune. SQL has it for the filters of ON, and alone around a plain column. */
function prunable(key: Expr): Expr | undefined {
  if (key.op !== 'coalesce') return undefined;
  return key.args.length === 1 && key.args[0].op === 'column' ? key.args[0] : key;
}

/** Whether a COALESCE is of a filter and FALSE, and the source's least value is TRUE, so that a match passes the filter. */
function isFilter(args: readonly Expr[], least: Expr): boolean {
  const isTruth = (expr: Expr, truth: boolean): boolean => expr.op === 'literal' && expr.value === truth;
  return args.length === 2 && isTruth(args[1], false) && isTruth(least, true);
}

/** Streams the rows of one inbox in key order. `duplicates` applies again, to rows that came from different tasks. */
export function gatherSource(context: TaskContext, prepared: Prepared, inbox: Inbox): AsyncGenerator<Batch> {
  return gather(context, { layout: prepared.layout, reduce: reducerOf(prepared) }, inbox);
}

/** Makes a comparator that gives zero for rows which count as having one key. */
export function sameKey({ key, nullKeys }: Prepared, batch: Batch): Comparator {
  const { columns } = pick(batch, key);
  const compare = comparator(columns);
  const nulls = nullKeys === 'distinct' ? columns.map((column) => column.nulls).reduce(eitherNull) : undefined;
  return nulls ? (i, j) => nulls[i] || compare(i, j) : compare;
}

export function reducerOf(prepared: Prepared): ScatterPlan['reduce'] {
  const { duplicates, key, keyNames, orderBy, versions } = prepared;
  if (duplicates === 'acting') return undefined;
  if (duplicates === 'last' && versions) return (batch) => joinVersions(versions, batch, sameKey(prepared, batch));
  return (batch) => {
    const rank = byAges(pick(batch, orderBy).columns, { descending: false, isTableOrder: false });
    const choose = (kept: number, next: number): number => {
      if (duplicates !== 'error') return duplicates === 'first' || rank(kept, next) > 0 ? kept : next;
      throw invalid(`the source has the key ${formatKey(keyNames, pick(batch, key), next)} twice; ${PICK_ONE}`);
    };
    return selectRows(batch, distinctRows(everyRow(batch.length), sameKey(prepared, batch), choose));
  };
}
