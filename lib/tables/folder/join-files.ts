import type { Batch } from '../../columns/column.ts';
import { chunkByWeight, groupBy, range, sum } from '../../core/collections.ts';
import type { JobRun } from '../../job/run.ts';
import { eachItem, type TaskContext, type TaskKind } from '../../job/task.ts';
import { dueEnd, MIN_FILES, SMALL_SHARE } from '../../table/compaction.ts';
import { foldersOf } from '../../table/paths/hive-partitions.ts';
import { readAhead } from '../../table/prefetch.ts';
import type { Split } from '../../table/relation.ts';
import { type Upkeep, upkeepOf } from '../../table/report.ts';
import type { Change, Stored } from '../../table/target.ts';
import { joinedIn } from './change.ts';
import { checkOneDataset, hasDataName } from './dataset.ts';
import { type Folder, plainFile, rowsIn, type SurveyedFile, samplesOf } from './folder.ts';
import { keepsGeometry } from './properties.ts';
import { type FolderReader, type FolderSplit, folderSource, folderSplitOf } from './source.ts';
import { partitionOf } from './spelling.ts';
import { FILE_BYTES, stageRows } from './write.ts';
import type { FolderFiles, FolderPlan } from './writer.ts';

/**
 * A folder is compacted by writing the rows of some small files as a merge writes its inserts, and removing those files
 * in the same commit. So the new files follow the old ones as any others do. Other readers can see those rows twice
 * meanwhile, which is why no other job compacts a folder by itself.
 */

type File = Folder['files'][number];

/** Files of one partition that become one. */
interface Group {
  partition: string;
  splits: Split<FolderSplit>[];
}

const weigh = ({ splits }: Group): number => sum(splits, ({ bytes }) => bytes);

export const joinTask: TaskKind<FolderPlan, Group, Stored<FolderFiles>> = {
  name: 'join files',
  weigh,
  run: eachItem(async (context, plan, group) => {
    const staged = await stageRows(context, plan, rowsOf(context, plan, group));
    const rowDelta = sum(staged, ({ rows }) => rows) - sum(group.splits, ({ content }) => rowsIn(content.file));
    return { files: { ...joinedFiles(group), staged }, rowDelta };
  }, weigh),
};

/** Adds to a change the compaction that its job asks for, if any. */
export async function withJoinedFiles(run: JobRun, plan: FolderPlan, folder: Folder, change: Change): Promise<Change> {
  const { spec, mode } = run.job;
  if (spec.op !== 'compact') return change;
  const reader = readerOf(plan);
  const groups = pickSmall(folder, spec.full ?? false)
    .map((files) => files.filter(({ sample }) => keepsGeometry(sample.conventions, plan.conventions)))
    .flatMap((files) => chunkByWeight(files, ({ size }) => size, SMALL_SHARE * FILE_BYTES))
    .filter((files) => files.length > 1 && sum(files, rowsIn) > 0)
    .map((files) => ({
      partition: partitionOf(folder, files[0]),
      splits: files.map((file) => folderSplitOf(reader, plainFile(file), [...file.rowCounts.keys()])),
    }));
  const noted = [plan, ...samplesOf(folder.files)].flatMap(({ provisional = [] }) => provisional);
  const shared = { ...plan, provisional: noted.length > 0 ? [...new Set(noted)] : undefined };
  const joined =
    mode === 'dry-run'
      ? groups.map((group) => ({ files: joinedFiles(group), rowDelta: 0 }))
      : await run.stage(joinTask, shared, groups);
  return { ...change, stored: [...change.stored, ...joined] };
}

/** What a change that only joins files does to a folder. */
export function compactionOf(label: string, files: readonly SurveyedFile[], change: Change): Upkeep {
  const removed = joinedIn(files, change);
  const added = change.stored
    .map(({ files }) => files as FolderFiles)
    .flatMap((own) => ('joins' in own ? own.staged : []));
  const [bytesRemoved, bytesAdded] = [sum(removed, ({ size }) => size), sum(added, ({ size }) => size)];
  return upkeepOf(label, { filesRemoved: removed.length, bytesRemoved, filesAdded: added.length, bytesAdded });
}

function pickSmall(folder: Folder, isFull: boolean): File[][] {
  checkOneDataset(folder.schema.location, folder.files);
  const small = folder.files.filter((file) => hasDataName(file) && file.size < SMALL_SHARE * FILE_BYTES);
  return [...byPartition(folder, small).values()].map((files) => (isFull ? files : dueAmong(files)));
}

/** A file in a subfolder that is no partition stays where it is. */
function byPartition(folder: Folder, files: readonly File[]): Map<string, File[]> {
  const placed = files.filter(({ path }) => foldersOf(path).length === folder.schema.partition.length);
  return groupBy(placed, (file) => partitionOf(folder, file));
}

/** The smallest files, where enough of them are of like size. They keep their order. */
function dueAmong(files: readonly File[]): File[] {
  const bySize = files.toSorted((a, b) => b.size - a.size);
  const due = new Set(dueEnd(bySize, ({ size }) => size, MIN_FILES));
  return files.filter((file) => due.has(file));
}

function joinedFiles({ partition, splits }: Group): FolderFiles {
  return { staged: [], partition, joins: splits.map(({ content }) => content.file.path) };
}

function readerOf(schema: FolderPlan): FolderReader {
  return { kind: 'folder', prunes: true, schema, columns: range(schema.fields.length) };
}

function rowsOf(context: TaskContext, plan: FolderPlan, { splits }: Group): AsyncGenerator<Batch> {
  const reader = readerOf(plan);
  return readAhead(context, { splits }, (content) => folderSource.read(context, reader, content));
}
