import { type Batch, pick } from '../../../../columns/column.ts';
import { range, sum } from '../../../../core/collections.ts';
import type { JobRun } from '../../../../job/run.ts';
import { divideInbox } from '../../../../job/shuffle/divide.ts';
import { gather } from '../../../../job/shuffle/gather.ts';
import { relay, relayTask } from '../../../../job/shuffle/relay.ts';
import {
  type Inbox,
  inboxesOf,
  runBytes,
  runRows,
  type ShuffleLayout,
  type ShuffleRun,
} from '../../../../job/shuffle/runs.ts';
import { Scatter, type ScatterPlan } from '../../../../job/shuffle/scatter.ts';
import { eachItem, type TaskKind } from '../../../../job/task.ts';
import { idempotencyKeyOf } from '../../../../table/idempotency.ts';
import { type Attempt, CONFLICTED } from '../../../../table/retry.ts';
import { POSTPONED } from '../../buckets/mode.ts';
import { firstLoggedLevel } from '../../changelog/producer.ts';
import { commitToTable, type Stale } from '../../commit/job-commit.ts';
import { checkSchema, nextSchema } from '../../ddl/define.ts';
import { checkWritable, refusal } from '../../features.ts';
import { catalogOf } from '../../job-catalog.ts';
import { liftsByLookup } from '../../merge-engines/engine.ts';
import { layoutOf } from '../../metadata/layout.ts';
import type { ManifestEntry } from '../../metadata/manifest.ts';
import type { TableSchema } from '../../metadata/schema.ts';
import { sectionsIn } from '../../primary-key/sorted-runs.ts';
import { VALUE_KIND } from '../../read/file-reader.ts';
import { readRecords, readSplit } from '../../read/read.ts';
import { byPlace, locator, type TableSplit, visibleFiles, writtenSchemas } from '../../read/scan.ts';
import type { TableVersion } from '../../source.ts';
import type { Table, TableInfo } from '../../table.ts';
import { placeOf, routeToPlaces } from '../../write/partition-bucket.ts';
import { liveVectors } from '../../write/vectors.ts';
import { writeRows } from '../../write/write.ts';
import { compactionOptions } from '../options.ts';
import { compactInPassing } from './carry-out.ts';
import { mayDropDeletes } from './pick-runs.ts';
import { planCompaction } from './plan.ts';
import { replacement } from './replacement.ts';
import { checkRows, type RewritePlan, splitOf, weighFiles } from './rewrite.ts';

/** A pass moves either all of a table's rows, or the records that one later commit added. */
interface Pass extends RewritePlan {
  layout: ShuffleLayout;
  isFirst: boolean;
  dropDeletes: boolean;
  firstSequence: number;
}

type Input = Pick<RewritePlan, 'schemas'> & { splits: TableSplit[] };

function spreading({ info, layout }: Pass): ScatterPlan {
  return { layout, route: (batch) => routeToPlaces(info.schema, batch, (column) => column) };
}

export const relaySpreadTask = relayTask('relay spread rows', spreading);

export const spreadTask: TaskKind<Pass, TableSplit, ShuffleRun[]> = {
  name: 'spread rows',
  weigh: (split) => weighFiles(split.runs.flat()),
  async run(context, pass, splits) {
    const { schemas, layout, dropDeletes } = pass;
    const { schema } = pass.info;
    const columns = range(layout.types.length);
    async function* rows(): AsyncGenerator<Batch> {
      for (const split of splits) {
        const batches = layout.key
          ? readRecords(context.store, { schema, schemas }, split.runs, { dropDeletes })
          : readSplit(context.store, { schema, schemas, columns }, split);
        for await (const batch of batches) yield pick(batch, columns);
      }
    }
    return [await Scatter.all(context, spreading(pass), rows())];
  },
};

export const refillTask: TaskKind<Pass, Inbox, ManifestEntry[]> = {
  name: 'fill buckets',
  weigh: (inbox) => runBytes(inbox.runs),
  divide: (inbox, { layout }) => divideInbox(layout, inbox, 2),
  run: eachItem((context, { info, layout, isFirst, firstSequence }, inbox) => {
    const level = layout.key && isFirst ? compactionOptions(info.schema).topLevel : 0;
    const rows = gather(context, { layout }, inbox);
    return writeRows(context, info, placeOf(inbox.destination), rows, firstSequence, { level, compacted: isFirst });
  }),
};

export function needsRescale(run: JobRun, { info, snapshot }: TableVersion, buckets: number): Promise<boolean> {
  return run.remember('check the buckets', async () => {
    if (layoutOf(info.schema).buckets !== buckets) return true;
    const entries = await (await catalogOf(run).at(info, snapshot)).liveFiles();
    return entries.some(({ totalBuckets }) => totalBuckets !== buckets);
  });
}

/** A rescale has no changelog, so a full compaction first logs the changes that still lack one. Says whether it had to. */
export async function logBeforeRescale(run: JobRun, { info, snapshot }: TableVersion): Promise<boolean> {
  if (run.job.mode !== 'run' || !logsOnCompaction(info.schema)) return false;
  const plan = await run.remember('find unlogged changes', async () => {
    const table = await catalogOf(run).at(info, snapshot);
    const isLogged = ({ bucket, file }: ManifestEntry): boolean =>
      bucket < 0 || file.level >= firstLoggedLevel(info.schema);
    return (await table.liveFiles()).every(isLogged) ? undefined : planCompaction(table, { full: true });
  });
  if (plan) await compactInPassing(run, { info, full: true }, plan);
  return plan !== undefined;
}

function logsOnCompaction(schema: TableSchema): boolean {
  return firstLoggedLevel(schema) > 0 && firstLoggedLevel(schema) < Infinity;
}

/**
 * Moves every row to its bucket among a new number, and commits the files with the schema. Writers go on meanwhile,
 * and the files that they add are moved in turn. A job that does more than add files is a conflict.
 */
export async function rescale(
  run: JobRun,
  version: TableVersion,
  buckets: number,
  purgeDeletes: boolean,
): Promise<Attempt> {
  const catalog = catalogOf(run);
  const info = await run.remember('set the buckets', async () =>
    withBuckets(version.info, buckets, run.context.clock.now()),
  );
  run.note(`Rewrite all of ${info.name} into ${buckets} buckets.`);

  const whole = await run.remember('plan a rescale', async () => {
    const table = await catalog.at(version.info, version.snapshot);
    return inputOf(table, await table.liveFiles());
  });
  const moved = await move(run, info, whole, [], {
    isFirst: true,
    dropDeletes: mayDropDeletes(info.schema, purgeDeletes),
  });
  const commitUpTo = async (reached: number | null, added: ManifestEntry[]): Promise<Attempt> => {
    const ended = await commitToTable<Stale<number>>(run, {
      planned: { ...info, newSchema: true },
      idempotencyKey: idempotencyKeyOf(run),
      async rebase(parent) {
        const latest = parent.snapshot?.id;
        if (latest !== undefined && latest !== reached) return { conflict: { status: 'stale', parts: latest } };
        return { ...(await replacement(parent, await parent.liveFiles(), added)), rescales: true };
      },
    });
    if (ended.status !== 'stale') return ended;
    const resume = async (): Promise<Attempt> => {
      let all = added;
      for (let id = (reached ?? 0) + 1; id <= ended.parts; id++) {
        const later = await run.remember('find later files', async () =>
          additionsOf(await catalog.at(version.info, id)),
        );
        if (!later) return CONFLICTED;
        all = [...all, ...(await move(run, info, later, all, { isFirst: false, dropDeletes: false }))];
      }
      return commitUpTo(ended.parts, all);
    };
    return { status: 'conflicted', resume };
  };
  return commitUpTo(version.snapshot, moved);
}

function withBuckets(info: TableInfo, buckets: number, now: number): TableInfo {
  const kept = Object.entries(info.schema.options).filter(([name]) => !name.startsWith('dynamic-bucket.'));
  const schema = {
    ...nextSchema(info.schema, [], now),
    options: { ...Object.fromEntries(kept), bucket: String(buckets) },
  };
  checkSchema(schema);
  checkWritable(info.name, schema);
  return { ...info, schema };
}

/** Gives the files that a snapshot added, or undefined where it did more than add files to level 0. */
async function additionsOf(table: Table): Promise<Input | undefined> {
  const kind = table.snapshot?.commitKind;
  if (kind === 'COMPACT' || kind === 'ANALYZE') return { schemas: {}, splits: [] };
  // Back in level 0, records that have been lifted since would be hidden again, or logged twice.
  if (liftsByLookup(table.info.schema) || logsOnCompaction(table.info.schema)) return undefined;
  const delta = await table.delta();
  const plain = visibleFiles(table.info.schema, delta).filter(
    (entry) => entry.kind === 'add' && entry.file.level === 0,
  );
  return kind === 'APPEND' && plain.length === delta.length ? inputOf(table, delta) : undefined;
}

async function inputOf(table: Table, entries: readonly ManifestEntry[]): Promise<Input> {
  const { info } = table;
  if (entries.some(({ bucket }) => bucket === POSTPONED)) {
    throw refusal('rescale', info.name, 'rows in bucket-postpone, which Spark or Flink must compact first');
  }
  const vectors = await liveVectors(table);
  const splits = [...byPlace(info.schema, entries).values()].flatMap(({ entries: own, ...place }) => {
    const sections =
      info.schema.primaryKeys.length > 0
        ? sectionsIn(info.schema, own)
        : own.toSorted((a, b) => a.file.minSequence - b.file.minSequence).map((entry) => [[entry]]);
    const locate = locator(info, place, vectors);
    return sections.map((runs) => ({ ...splitOf(info, place, []), runs: runs.map((files) => files.map(locate)) }));
  });
  return { splits, schemas: await writtenSchemas(table, entries) };
}

/** The new records are numbered after all of the `earlier` ones. */
async function move(
  run: JobRun,
  info: TableInfo,
  { schemas, splits }: Input,
  earlier: readonly ManifestEntry[],
  how: Pick<Pass, 'isFirst' | 'dropDeletes'>,
): Promise<ManifestEntry[]> {
  if (run.job.mode === 'dry-run') return [];
  const { key } = layoutOf(info.schema);
  const types = info.schema.fields.map(({ type }) => type);
  const layout = key.length > 0 ? { types: [...types, VALUE_KIND.type], key } : { types };
  const pass = { info, schemas, layout, ...how, firstSequence: sum(earlier, ({ file }) => file.rowCount) };
  const runs = await relay(run, relaySpreadTask, pass, (await run.stage(spreadTask, pass, splits)).flat());
  const added = (await run.stage(refillTask, pass, inboxesOf(runs))).flat();
  checkRows(info, added, runRows(runs));
  return added;
}
