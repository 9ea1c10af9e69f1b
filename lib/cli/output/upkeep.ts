import { formatSize } from '../../core/units.ts';
import type { Upkeep } from '../../table/report.ts';
import type { JobResult } from '../../table/result.ts';
import { formatCount, plural } from './text.ts';

/** Picks what `--json` prints, which for a job that only looks is just what it found. */
export function jsonOf(result: JobResult): object {
  const { tables, description, history, tags } = result;
  if (tags) return { tags };
  return description ?? (tables ? { tables } : history ? { history } : result);
}

/** Gives a sentence for each table that an op of upkeep has worked on. */
export function summarizeUpkeep(
  { op, table }: Readonly<Record<string, unknown>>,
  result: JobResult,
  dryRun: boolean,
): string[] | undefined {
  const { upkeep, settled, restored, restoredSchemas = [] } = result;
  if (settled?.length === 0) return ['No commit was unfinished.'];
  if (settled) return [`${dryRun ? 'Would finish' : 'Finished'} a commit to ${settled.join(', ')}.`];
  if (restored && restoredSchemas.length > 0) {
    const both = `${plural(restoredSchemas.length, 'schema')} and ${plural(restored.length, 'snapshot')}`;
    return [`${dryRun ? 'Would restore' : 'Restored'} ${both} of ${table}.`];
  }
  if (restored?.length === 0) return [`${table} lacks no snapshot that the ledger can restore.`];
  if (restored) return [`${dryRun ? 'Would restore' : 'Restored'} ${plural(restored.length, 'snapshot')} of ${table}.`];
  if (upkeep?.length === 0) return ['There is no table to work on.'];
  return upkeep?.map((each) => `${each.table}: ${describeUpkeep(op, each, dryRun)}`);
}

function describeUpkeep(op: unknown, upkeep: Upkeep, dryRun: boolean): string {
  const { snapshot, snapshotsExpired, partitionsExpired, filesRemoved, bytesRemoved, filesAdded, bytesAdded } = upkeep;
  const removed = `${plural(filesRemoved, 'file')} of ${formatSize(bytesRemoved)}`;
  if (op === 'drop') {
    if (upkeep.filesKept) return `${dryRun ? 'would be dropped' : 'dropped'} from its catalog, and its files stay.`;
    return filesRemoved > 0
      ? `${dryRun ? 'would be dropped' : 'dropped'}, with ${removed}.`
      : 'there is no such table.';
  }
  if (op === 'expire') {
    const partitions = partitionsExpired ? `${plural(partitionsExpired, 'partition')}, ` : '';
    return partitions || snapshotsExpired + filesRemoved > 0
      ? `${dryRun ? 'would delete' : 'deleted'} ${partitions}${plural(snapshotsExpired, 'snapshot')} and ${removed}.`
      : 'nothing is old enough to go; see --keep and --older-than.';
  }
  if (filesRemoved === 0) return 'no compaction is due.';
  if (snapshot === null && filesAdded === 0) return `${removed} to compact.`;
  const compacted = `compacted ${removed} into ${formatCount(filesAdded)} of ${formatSize(bytesAdded)}.`;
  return snapshot === null ? compacted : `${compacted} Snapshot ${snapshot}.`;
}
