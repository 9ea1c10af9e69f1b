import { sum } from '../core/collections.ts';
import { invalid, quote } from '../core/errors.ts';
import { MiB } from '../core/units.ts';
import { type FileSeries, writeEmptyParquetFile, writeParquetFiles } from '../files/parquet/writer.ts';
import { locate } from '../job/location.ts';
import type { JobRun } from '../job/run.ts';
import type { TaskContext, TaskKind } from '../job/task.ts';
import type { SpecOf } from '../spec/spec.ts';
import { below } from '../storage/store.ts';
import { type Scan, type Split, visibleColumns } from '../table/relation.ts';
import { type JobValue, outcomeOf } from '../table/result.ts';
import { setAsideBadRows } from './input/bad-rows.ts';
import { describeSource, divideSplit, readSplits } from './input/index.ts';
import { narrowed } from './narrow-scan.ts';

const FRAGMENT_BYTES = 256 * MiB;

interface FragmentPlan extends Pick<Scan, 'reader' | 'fields' | 'isNarrow'> {
  folder: string;
  job: string;
}

/** Fragments are named after their first split's number, such as `00007.00001`, so that they sort as the rows do. */
type NumberedSplit = Split & { number: string };

export const fragmentTask: TaskKind<FragmentPlan, NumberedSplit, { location: string; rows: number }> = {
  name: 'write fragments',
  weigh: (split) => split.bytes,
  divide: (split, { reader }) =>
    divideSplit(reader, split).map((smaller, index) => ({ ...smaller, number: `${split.number}.${padded(index)}` })),
  async run(context, plan, splits) {
    const fragments = [];
    const series = fragmentSeries(context, plan, splits[0].number);
    const rows = readSplits(context, plan.reader, splits, plan.isNarrow);
    for await (const file of writeParquetFiles(context.store, rows, series)) {
      fragments.push({ location: file.location, rows: file.rowCount });
    }
    return fragments;
  },
};

export async function read(run: JobRun, { source, out }: SpecOf<'read'>): Promise<JobValue> {
  const { store } = run.context;
  const folder = out === undefined ? undefined : locate(run.job, out);
  if (folder) {
    await run.remember('check the output folder', async () => {
      const [file, inside] = await Promise.all([store.stat(folder), store.list(folder)]);
      const taken = file ?? inside.find(({ location }) => !location.includes(run.job.id));
      if (taken) throw invalid(`${quote(out as string)} is not an empty folder; empty it, or choose another`);
    });
  }
  const relation = await describeSource(run, source);
  const scan = await narrowed(run, await relation.scan(visibleColumns(relation)));
  const rejected = await setAsideBadRows(run, scan);
  if (!folder) return { ...outcomeOf(rejected), scan };
  if (scan.fields.length === 0) throw invalid(`${relation.label} has no columns, and a Parquet file needs one`);

  const plan = { reader: scan.reader, fields: scan.fields, isNarrow: scan.isNarrow, folder, job: run.job.id };
  const splits = scan.splits.map((split, index) => ({ ...split, number: padded(index) }));
  const fragments = await run.stage(scan.isNarrow ? { ...fragmentTask, weigh: () => 0 } : fragmentTask, plan, splits);
  const files = fragments.map(({ location }) => location);
  const insertedFiles = await run.remember('keep the fragments', async () => {
    if (run.job.mode !== 'run') return [];
    // A result with no rows keeps its columns.
    if (files.length === 0)
      files.push((await writeEmptyParquetFile(store, fragmentSeries(run.context, plan, padded(0)))).location);
    run.keepUploads();
    // An attempt that was killed may have finished some files.
    const kept = new Set(files);
    const listed = (await store.list(folder)).map(({ location }) => location);
    await store.delete(listed.filter((location) => location.includes(plan.job) && !kept.has(location)));
    return files;
  });
  return outcomeOf({ sourceCount: sum(fragments, ({ rows }) => rows), insertedFiles, ...rejected });
}

function fragmentSeries({ clock }: TaskContext, { folder, job, fields }: FragmentPlan, number: string): FileSeries {
  const prefix = below(folder, `part-${number}-${job}-${clock.uuid().slice(0, 8)}`);
  let count = 0;
  const nextLocation = (): string => `${prefix}-${String(count++).padStart(3, '0')}.parquet`;
  return { fields, nextLocation, targetSize: FRAGMENT_BYTES };
}

function padded(index: number): string {
  return String(index).padStart(5, '0');
}
