import { invalid, notFound, quote } from '../../core/errors.ts';
import { locate } from '../../job/location.ts';
import type { JobRun } from '../../job/run.ts';
import type { FolderSource, FolderTargetSpec } from '../../spec/source.ts';
import type { SpecOf } from '../../spec/spec.ts';
import type { Sources, TableFacts, TableFormat, Warehouse } from '../../table/format.ts';
import { noCounts, type Outcome } from '../../table/result.ts';
import { commitWithRetries } from '../../table/retry.ts';
import { alignTask } from './align-files.ts';
import { joinTask } from './join-files.ts';
import { Journal } from './journal.ts';
import { describeFolderSource, folderSource, footersTask } from './source.ts';
import { folderFinder } from './target.ts';
import { folderKind } from './writer.ts';

/** Plain folders of Parquet files, with Hive's partitions. They have no catalog and no history. */
export const folder: TableFormat = {
  open: (run, source, request) => describeFolderSource(run, source as FolderSource, request),
  targetFinder: (run, spec, sources) => folderFinder(run, spec as FolderTargetSpec, sources),
  lookUp: async (warehouse, spec) => factsOf(warehouse, spec as FolderTargetSpec),
  reader: folderSource,
  writer: folderKind,
  tasks: async () => [footersTask, alignTask, joinTask],
  admin: { compact: compactFolder },
};

/** Any path can become a folder, so this does not ask whether it has files. */
function factsOf({ store }: Warehouse, { folder: path }: FolderTargetSpec): TableFacts {
  return {
    replacesByKey: async () => false,
    spentTokens: (tokens) => new Journal(store, locate({}, path)).spent(tokens),
  };
}

/** A compaction is a change of no rows, to which the folder's commit adds the joined files. */
async function compactFolder(run: JobRun, spec: SpecOf<'compact'>, sources: Sources): Promise<Outcome> {
  const path = spec.table as string;
  const stray = (['buckets', 'purgeDeletes'] as const).find((name) => spec[name]);
  if (stray) throw invalid(`${quote(stray)} is for tables, and ${path} is a folder`);
  return commitWithRetries(run, folderFinder(run, { folder: path }, sources), async (found) => {
    if (!found.fields) throw notFound(`the folder ${quote(path)} does not exist, or has no data files`);
    return (await found.shape([], [])).commit({ stored: [], counts: noCounts(), reads: [] });
  });
}
