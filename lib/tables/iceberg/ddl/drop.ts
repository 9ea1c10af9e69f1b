import { sum } from '../../../core/collections.ts';
import { invalid, messageOf } from '../../../core/errors.ts';
import type { JobRun } from '../../../job/run.ts';
import type { SpecOf } from '../../../spec/spec.ts';
import type { Store } from '../../../storage/store.ts';
import { bindDropToken } from '../../../table/drop-token.ts';
import { upkeepOf } from '../../../table/report.ts';
import { type Outcome, outcomeOf } from '../../../table/result.ts';
import type { LoadedTable } from '../catalog/catalog.ts';
import { catalogOf, missingTable } from '../catalog/index.ts';
import { storeLocation } from '../catalog/location.ts';
import { refuseView } from '../catalog/views.ts';
import { listIndexFiles } from '../commit/change-index.ts';
import { forbidsDeleting, ReachableFiles } from '../maintenance/table-files.ts';
import { incarnationOf } from '../source.ts';

/** Removes a table from its catalog. Its files stay, unless the job asks for a purge. */
export function dropIcebergTable(
  run: JobRun,
  { table: name, ifExists = false, purge }: SpecOf<'drop'>,
): Promise<Outcome> {
  const { store } = run.context;
  const isRun = run.job.mode === 'run';
  run.note(`Remove ${name} from its catalog, and ${purge ? 'delete' : 'leave'} its files.`);
  return run.remember('drop the Iceberg table', async () => {
    const catalog = await catalogOf(run, name);
    const table = await catalog.load(name);
    const incarnation = table ? incarnationOf(table.metadata) : null;
    const first = isRun ? await bindDropToken(run, name, incarnation, table !== undefined || ifExists) : undefined;
    if (!table && !ifExists && !first) throw missingTable(name);
    const replayed = first?.replayed ?? false;
    if (!table || (first && first.result !== incarnation)) return outcomeOf({ replayed, upkeep: [upkeepOf(name)] });
    refuseView(table);
    const files = purge ? await ownFiles(store, table) : new Map<string, number>();
    const indexFiles = purge ? await listIndexFiles(run, name, table.metadata) : [];
    const { purged = false } = isRun ? await catalog.drop(table, purge ?? false) : {};
    const left = [...(purged ? [] : files.keys()), ...indexFiles.map(({ location }) => location)];
    if (isRun && left.length > 0) await deleteFiles(run, table, left);
    const removed = { filesRemoved: files.size, bytesRemoved: sum([...files.values()], (size) => size) };
    return outcomeOf({ replayed, upkeep: [upkeepOf(name, purge ? removed : { filesKept: true })] });
  });
}

/** The table is gone by now, so no repeat of the job could finish this. */
async function deleteFiles(
  { context: { store }, warnings }: JobRun,
  table: LoadedTable,
  files: string[],
): Promise<void> {
  const folder = storeLocation(table.metadata.location);
  try {
    await store.delete(files);
    await store.deleteFolder(folder, { onlyEmpty: true });
  } catch (error) {
    warnings.push(`${table.name} is dropped, but some of its files remain in ${folder}: ${messageOf(error)}`);
  }
}

/** The sizes, by location, of the files that the table's metadata leads to within its folders. */
async function ownFiles(store: Store, table: LoadedTable): Promise<Map<string, number>> {
  const { name, metadata, metadataLocation } = table;
  if (forbidsDeleting(metadata)) {
    throw invalid(`${name} has gc.enabled=false, since other tables may use its files; drop it without "purge"`);
  }
  const files = new ReachableFiles(store, metadata);
  // A table that has lost files can still be dropped.
  await files.addSnapshots(table, metadata.snapshots, { skipsMissing: true });
  for (const entry of metadata['metadata-log']) files.add(entry['metadata-file']);
  if (metadataLocation !== null) files.add(metadataLocation);
  return files.sizes();
}
