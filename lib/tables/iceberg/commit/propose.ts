import { mapConcurrently } from '../../../core/collections.ts';
import type { Expr } from '../../../expr/index.ts';
import type { JobRun } from '../../../job/run.ts';
import { checkEmptyOverwrite } from '../../../table/overwrite.ts';
import { outcomeOf } from '../../../table/result.ts';
import type { Change } from '../../../table/target.ts';
import { referencedFile } from '../read/delete-index.ts';
import { CONCURRENT_MANIFESTS, type IcebergVersion, readLiveEntries, readManifestList } from '../read/manifests.ts';
import { planFiles } from '../read/plan.ts';
import { Pruner } from '../read/prune.ts';
import { countLiveRows, countLiveRowsIn, ROW_COUNT } from '../read/row-count.ts';
import { readableColumns } from '../source.ts';
import { type ContentEntry, FileContent } from '../spec/manifest.ts';
import { ManifestContent } from '../spec/manifest-list.ts';
import type { FileChanges, FileEdit } from '../write/edit.ts';
import { hasHadChangeIndex, indexSummary } from './change-index.ts';
import type { SnapshotProposal } from './commit.ts';
import { inPartitionsOf } from './overwrite.ts';
import type { ContentChange } from './snapshot-writer.ts';

/** What an overwrite takes out of a table. Its rows are null where only the delete files could tell. */
interface Replaced {
  removes: ContentChange['removes'];
  rows: number | null;
}

/** The snapshot and the result that a job's files make on top of `parent`. `where` holds in every edited file. */
export async function propose(
  run: JobRun,
  parent: IcebergVersion,
  change: Change,
  { added, edits }: FileChanges,
  where: Expr | undefined,
): Promise<SnapshotProposal> {
  const { counts, replaces, changeIndex } = change;
  const before = await countLiveRows(run.context.store, parent);
  checkEmptyOverwrite(run.job.spec, parent.name, change, before);
  const replaced = replaces && (await findReplaced(run, parent, replaces, added, before));
  const removes = replaced ? replaced.removes : supersededBy(edits, parent, where);
  const lost = replaced ? replaced.rows : counts.deleted;
  const kept = replaces === 'all' ? 0 : before === null || lost === null ? null : before - lost;
  const after = kept === null ? null : kept + counts.inserted;
  const deleted = lost ?? 0;
  // An overwrite leaves none of the rows that an index knows.
  const dropsIndex = replaces === 'all' && hasHadChangeIndex(parent.metadata);
  const movesIndex = dropsIndex || changeIndex?.after !== changeIndex?.before;
  const summary = {
    'lakemerge.operation': run.job.spec.op,
    'lakemerge.inserted': String(counts.inserted),
    'lakemerge.updated': String(counts.updated),
    ...(lost !== null && { 'lakemerge.deleted': String(lost) }),
    ...(after !== null && { [ROW_COUNT]: String(after) }),
    ...(replaces === 'partitions' && { 'replace-partitions': 'true' }),
    ...(movesIndex && indexSummary(changeIndex?.after ?? null)),
  };
  const files = [...added, ...edits.flatMap(({ deletes }) => deletes ?? [])];
  const changesFiles = files.length > 0 || removes !== undefined;
  const operation = replaces ? 'overwrite' : changesFiles ? undefined : 'append';
  return {
    change: changesFiles || movesIndex ? { added: files, removes, operation, summary } : undefined,
    result: outcomeOf({ ...counts, deleted, targetCountBefore: before, targetCountAfter: after }),
  };
}

/** The edited files that leave the table, and the deletes about any one edited file, which the new ones take in. */
function supersededBy(
  edits: readonly FileEdit[],
  { metadata }: IcebergVersion,
  where: Expr | undefined,
): Replaced['removes'] {
  if (edits.length === 0) return undefined;
  const edited = new Set<string | undefined>(edits.map(({ path }) => path));
  const gone = new Set(edits.flatMap(({ path, deletes }) => (deletes ? [] : path)));
  const pruner = new Pruner(metadata, readableColumns(metadata), where);
  return {
    among: (all) => pruner.manifests(all).filter(({ content }) => gone.size > 0 || content === ManifestContent.deletes),
    has: ({ file }) =>
      file.content === FileContent.data ? gone.has(file.file_path) : edited.has(referencedFile(file)),
  };
}

async function findReplaced(
  { context: { store } }: JobRun,
  parent: IcebergVersion,
  replaces: 'all' | 'partitions',
  added: FileChanges['added'],
  rowCount: number | null,
): Promise<Replaced> {
  const manifests = await readManifestList(store, parent);
  if (manifests.length === 0) return { removes: undefined, rows: 0 };
  if (replaces === 'all') return { removes: { among: (all) => all, has: () => true }, rows: rowCount };
  const isReplaced = inPartitionsOf(parent.name, parent.metadata, added);
  const found = await mapConcurrently(manifests, CONCURRENT_MANIFESTS, async (manifest) =>
    (await readLiveEntries(store, parent.metadata, manifest)).filter(isReplaced).map(({ file }) => file.file_path),
  );
  const paths = new Set<string | undefined>(found.flat());
  if (paths.size === 0) return { removes: undefined, rows: 0 };
  const holding = new Set(manifests.flatMap(({ manifest_path: path }, i) => (found[i].length > 0 ? path : [])));
  const { files } = await planFiles(store, parent, [], undefined);
  return {
    removes: {
      among: (all) => all.filter((each) => holding.has(each.manifest_path) || each.content === ManifestContent.deletes),
      has: (entry: ContentEntry) => isReplaced(entry) || paths.has(referencedFile(entry.file)),
    },
    rows: countLiveRowsIn(files.filter(({ path }) => paths.has(path))),
  };
}
