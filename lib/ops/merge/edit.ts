import { asBits, type Batch } from '../../columns/column.ts';
import { comparator } from '../../columns/compare.ts';
import { concatArrays } from '../../columns/concat.ts';
import { compose, everyRow, numberRows, rowsHolding, rowsOtherThan, setRows } from '../../columns/positions.ts';
import { invalid } from '../../core/errors.ts';
import type { JobRun } from '../../job/run.ts';
import type { ShuffleRun } from '../../job/shuffle/runs.ts';
import type { TaskContext } from '../../job/task.ts';
import { KeyState } from '../../table/keyed.ts';
import { inMemory, type LazyRows, narrow, sideBySide, subset } from '../../table/lazy-rows.ts';
import type { Split } from '../../table/relation.ts';
import type { Counts } from '../../table/result.ts';
import type { Access, Edit, Stored, Target } from '../../table/target.ts';
import { writerOf } from '../target.ts';
import { Clauses, NONE } from './clauses.ts';
import { hasClause, type Program, targetInputs } from './program.ts';
import { FREES, PUTS, planRerouting, type ReroutePlan, type Rerouter, usingRerouter } from './rerouted-rows.ts';

const NO_ROWS = new Int32Array();

/** This plan is shared by all tasks that go through the target's rows. */
export interface EditPlan {
  program: Program;
  rerouting: ReroutePlan;
  reader: unknown;
  access: Access;
  /** The partitioning columns that an update may change. */
  moving: number[];
  whyNoDelete?: string;
}

/** Rows of a batch, each with the one source row that may act on it. */
export interface SourceMatches {
  /** The rows of the batch, which ascend. */
  targets: Int32Array;
  source: Batch;
  /** The rows of `source` that go with `targets`. */
  sources: Int32Array;
  /** Further rows of the batch that match, but on which no source row acts. They ascend too. */
  idle?: Int32Array;
}

/** A matcher sees each batch of one split in turn. An edit with no source has none, and then every row matches. */
export type SourceMatcher = (batch: LazyRows) => Promise<SourceMatches>;

export interface EditOutput {
  stored: Stored[];
  runs: ShuffleRun[];
  counts: Counts;
}

export async function planEdit(
  run: JobRun,
  target: Target,
  program: Program,
  scan: Pick<Access, 'scanned' | 'where' | 'filters' | 'maxRows' | 'expectedChanges'>,
): Promise<{ plan: EditPlan; splits: Split[] }> {
  const rerouting = planRerouting(target);
  const moving = program.touched.filter((column) => target.partitioningColumns.includes(column));
  const touched = program.touched.filter((column) => !moving.includes(column));
  const wholeRows = program.touched.length > 0 && (target.keyed || moving.length > 0);
  const fetched = [...targetInputs(program, wholeRows ? rerouting.columns : touched), ...moving];
  const access = { ...scan, fetched, touched };
  const { reader, splits } = await target.planSplits(access);
  run.note(
    `Change ${target.label} ${target.keyed ? 'by writing deltas' : 'where its rows lie'}, in up to ${splits.length} splits.`,
  );
  return { plan: { program, rerouting, reader, access, moving, whyNoDelete: target.whyNoDelete }, splits };
}

/** Applies the clauses to the rows of some splits. A row that cannot be stored in its own split is rerouted. */
export async function editSplits(
  context: TaskContext,
  plan: EditPlan,
  splits: readonly { content: unknown; match?: SourceMatcher }[],
): Promise<EditOutput> {
  const { reader, access } = plan;
  const { target } = plan.rerouting;
  const clauses = new Clauses(context, plan.program);
  const stored: Stored[] = [];
  const writer = await writerOf(target);
  const runs = await usingRerouter(context, plan.rerouting, async (rerouter) => {
    const editor = new Editor(plan, clauses, rerouter);
    for (const { content, match } of splits) {
      const decide = async (batch: LazyRows): Promise<Edit | undefined> => editor.decide(batch, await match?.(batch));
      const files = await writer.edit(context, target, { reader, content, access }, decide);
      if (files) stored.push(files);
    }
  });
  return { stored, runs, counts: clauses.counts };
}

class Editor {
  readonly #plan: EditPlan;
  readonly #clauses: Clauses;
  readonly #rerouter: Rerouter;

  constructor(plan: EditPlan, clauses: Clauses, rerouter: Rerouter) {
    this.#plan = plan;
    this.#clauses = clauses;
    this.#rerouter = rerouter;
  }

  async decide(batch: LazyRows, pairs: SourceMatches | undefined): Promise<Edit | undefined> {
    const { program, access, rerouting } = this.#plan;
    const clauses = this.#clauses;
    const { joined: paired, targets, matched, bySource } = joinBatch(program, batch, pairs);
    const joined = await clauses.withVersionsApplied(paired, new Uint8Array(paired.length).fill(KeyState.row));
    const chosen = await clauses.choose(joined, { matched, bySource });
    const acting = rowsOtherThan(chosen, NONE);
    if (pairs)
      clauses.counts.unchanged += rowsHolding(compose(chosen, matched), NONE).length + (pairs.idle?.length ?? 0);
    if (acting.length === 0) return undefined;

    const { deleting, keeping } = clauses.separateDeletes(chosen, acting);
    if (rerouting.primaryKey.length > 0)
      return this.#sendRecords(joined, chosen, { acting, deleting, updated: keeping });
    const { moved, updated } = await this.#move(joined, chosen, keeping);
    return {
      deleted: compose(targets, concatArrays(Int32Array, [deleting, moved]).sort()),
      updated: compose(targets, updated),
      values: await clauses.values(joined, chosen, updated, updated.length > 0 ? access.touched : []),
    };
  }

  async #sendRecords(
    joined: LazyRows,
    chosen: Int32Array,
    { acting, deleting, updated }: Record<'acting' | 'deleting' | 'updated', Int32Array>,
  ): Promise<undefined> {
    const { primaryKey, columns } = this.#plan.rerouting;
    const keepsKey = this.#plan.moving.length === 0;
    const freed = keepsKey ? deleting : acting;
    if (freed.length > 0) await this.#rerouter.free(await narrow(joined, freed).read(primaryKey));
    if (updated.length === 0) return undefined;
    await this.#rerouter.put(
      await this.#clauses.values(joined, chosen, updated, columns),
      keepsKey ? PUTS | FREES : PUTS,
    );
    return undefined;
  }

  /** Reroutes the updated rows that now belong in another partition, and lists them apart from those that stay. */
  async #move(
    joined: LazyRows,
    chosen: Int32Array,
    updated: Int32Array,
  ): Promise<Record<'moved' | 'updated', Int32Array>> {
    const { moving, whyNoDelete, rerouting } = this.#plan;
    if (moving.length === 0 || updated.length === 0) return { moved: NO_ROWS, updated };
    const before = await narrow(joined, updated).read(moving);
    const after = await this.#clauses.values(joined, chosen, updated, moving);
    const compare = comparator(before.columns.map(asBits), after.columns.map(asBits));
    const moved = updated.filter((_, i) => compare(i, i) !== 0);
    if (moved.length === 0) return { moved, updated };
    if (whyNoDelete) throw invalid(`${whyNoDelete}, so its rows cannot move to another partition`);
    await this.#rerouter.put(await this.#clauses.values(joined, chosen, moved, rerouting.columns));
    return { moved, updated: updated.filter((_, i) => compare(i, i) === 0) };
  }
}

/** Puts each row of a batch beside its source row. A row with none is kept if a by-source clause may want it. */
function joinBatch(
  program: Program,
  batch: LazyRows,
  pairs: SourceMatches | undefined,
): { joined: LazyRows; targets: Int32Array; matched: Int32Array; bySource?: Int32Array } {
  if (!pairs) {
    const targets = everyRow(batch.length);
    return { joined: batch, targets, matched: targets };
  }
  const { targets, sources } = hasClause(program, 'bySource') ? withUnmatched(pairs, batch.length) : pairs;
  const joined = sideBySide(subset(batch, targets), program.fields.length, subset(inMemory(pairs.source), sources));
  return { joined, targets, matched: rowsOtherThan(sources, -1), bySource: rowsHolding(sources, -1) };
}

function withUnmatched(pairs: SourceMatches, length: number): Pick<SourceMatches, 'targets' | 'sources'> {
  const isIdle = new Uint8Array(length);
  setRows(isIdle, pairs.idle ?? NO_ROWS, 1);
  const targets = rowsOtherThan(isIdle, 1);
  const pairOf = new Int32Array(length).fill(-1);
  numberRows(pairOf, pairs.targets, 0);
  return { targets, sources: compose(pairs.sources, compose(pairOf, targets)) };
}

/** Runs the insert clauses on source rows that matched nothing. */
export async function insertUnmatched(
  { program, rerouting }: EditPlan,
  clauses: Clauses,
  rerouter: Rerouter,
  rows: Batch,
): Promise<void> {
  const source = inMemory(rows);
  const paired = sideBySide(source, program.fields.length, source);
  const joined = await clauses.withVersionsApplied(paired, new Uint8Array(rows.length).fill(KeyState.none));
  const chosen = await clauses.choose(joined, { notMatched: everyRow(rows.length) });
  const acting = rowsOtherThan(chosen, NONE);
  if (acting.length > 0) await rerouter.put(await clauses.values(joined, chosen, acting, rerouting.columns));
}
