import { isInTableBucket } from '../catalog/location.ts';
import { ancestorsOf, currentSnapshot, type IcebergSnapshot, type TableMetadata } from '../spec/metadata.ts';

/** Looking for small files reads every manifest, so only one in so many of our commits does. */
const COMMITS_PER_LOOK = 32;

/** The snapshots of our jobs that lead to the current one, newest first. */
export function ownSnapshots(metadata: TableMetadata): IcebergSnapshot[] {
  const ancestors = ancestorsOf(metadata, currentSnapshot(metadata)?.['snapshot-id']);
  return ancestors.filter(({ summary }) => summary?.['lakemerge.operation'] !== undefined);
}

/** Whether the job that commits next to a table should compact it afterwards. S3 Tables compacts by itself. */
export function isCompactionDue(metadata: TableMetadata): boolean {
  if (metadata.properties['write-only']?.toLowerCase() === 'true' || isInTableBucket(metadata)) return false;
  const own = ownSnapshots(metadata);
  const last = own.findIndex(({ summary }) => summary?.operation === 'replace');
  const commits = (last < 0 ? own.length : last) + 1;
  return commits % COMMITS_PER_LOOK === 0;
}
