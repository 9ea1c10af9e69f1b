import { LakeError } from '../../core/errors.ts';
import type { JobRun } from '../../job/run.ts';
import type { TaskKind } from '../../job/task.ts';
import { below } from '../../storage/store.ts';
import type { ListedFile } from '../../table/paths/listing.ts';
import type { Change, Stored } from '../../table/target.ts';
import { type Before, planChange } from './change.ts';
import { checkNoSpanningRange } from './dataset.ts';
import { FolderFileReader } from './file-reader.ts';
import { partsToRewrite, Rewriter } from './rewrite.ts';
import { isReadByOneSchema } from './style.ts';
import type { StagedFile, StagingContext } from './write.ts';
import type { FolderFiles, FolderPlan } from './writer.ts';

/**
 * pandas, Polars and pyarrow read a whole folder by the schema of its first file, and Spark cannot merge two types of a
 * column. So a job that would leave their files with different columns also rewrites those whose rows it leaves alone.
 */

/** A file to rewrite. It has the tag with which it was listed, unless this job staged it. */
type Unaligned = Omit<ListedFile, 'tag'> & { tag?: string };

export const alignTask: TaskKind<FolderPlan, Unaligned, StagedFile> = {
  name: 'align files',
  weigh: (file) => file.size,
  async run(context, plan, files) {
    const staged: StagedFile[] = [];
    for (const file of files) staged.push(await alignFile(context, plan, file));
    return staged;
  },
};

async function alignFile(context: StagingContext, plan: FolderPlan, file: Unaligned): Promise<StagedFile> {
  const tag = file.tag ?? (await context.store.stat(below(plan.location, file.path)))?.tag;
  if (tag === undefined) throw new LakeError('conflict', `another job changed ${plan.location}; run this one again`);
  const values = plan.partition.map(() => null);
  const reader = await FolderFileReader.open(context.store, plan, { ...file, tag, rowCounts: [], values });
  const rewriter = new Rewriter(context, plan, reader, await partsToRewrite(reader, []), {
    touched: [],
    added: plan.added,
  });
  try {
    const [staged] = await rewriter.finish();
    return staged;
  } catch (error) {
    await rewriter.abort();
    throw error;
  }
}

/** Adds to a change the rewrites that give every file its added columns, its new types and pandas' index. */
export async function withAlignedFiles(run: JobRun, plan: FolderPlan, before: Before, change: Change): Promise<Change> {
  const { files } = before.folder;
  const written = change.stored.flatMap((stored) => (stored.files as FolderFiles).staged);
  const typed = [...new Set(written.flatMap((file) => file.typed))];
  const changesAll = typed.length + plan.widened.length > 0 || (plan.added.length > 0 && isReadByOneSchema(plan));
  if (!changesAll && !files.some(({ sample }) => sample.range)) return change;

  const { result } = planChange(before, change, '');
  if (result.deleted + result.insertedFiles.length > 0) checkNoSpanningRange(plan.location, files);
  if (written.length === 0) return change;
  const preserved = new Set(result.preservedFiles);
  const old = files
    .filter(({ path }) => preserved.has(below(plan.location, path)))
    .filter(({ sample: { range } }) => changesAll || (range && range.spans === undefined))
    .map(({ path, size, tag }) => ({ path, size, tag }));
  // A dry run keeps no staged file, and its result is the same without them.
  const early = (run.job.mode === 'run' ? written : [])
    .filter((file) => typed.some((field) => !file.typed.includes(field)))
    .map(({ staged, size }) => ({ path: staged, size }));
  const unaligned = [...old, ...early];
  if (unaligned.length === 0) return change;

  const aligned = await run.stage(alignTask, { ...plan, widened: [...plan.widened, ...typed] }, unaligned);
  const replacements = new Map(unaligned.map(({ path }, i) => [path, aligned[i]]));
  const restaged = change.stored.map((stored): Stored<FolderFiles> => {
    const own = stored.files as FolderFiles;
    return { ...stored, files: { ...own, staged: own.staged.map((file) => replacements.get(file.staged) ?? file) } };
  });
  const rewritten = old.map(({ path }, i) => ({ files: { staged: [aligned[i]], replaces: path }, rowDelta: 0 }));
  return { ...change, stored: [...restaged, ...rewritten] };
}
