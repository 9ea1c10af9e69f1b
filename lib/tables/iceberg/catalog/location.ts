import { quote, unsupported } from '../../../core/errors.ts';
import type { TableMetadata } from '../spec/metadata.ts';

/** S3 Tables gives each table a bucket of its own with this ending, whichever catalog leads to it. */
const TABLE_BUCKET = /^s3[an]?:\/\/[^/]*--table-s3(\/|$)/;

/**
 * The store's location for a path in a table's metadata, which other engines spell as `file:/…` or `s3a://…`.
 * Iceberg does not percent-encode its paths, so the rest is taken literally.
 */
export function storeLocation(path: string): string {
  if (isReachable(path)) return path.replace(/^s3[an]:\/\//, 's3://').replace(/^file:(\/\/)?(?=\/)/, '');
  throw unsupported(`the table has a file at ${quote(path)}, and lakemerge reaches only local disks and S3`);
}

export function isReachable(path: string): boolean {
  return /^(s3[an]?:\/\/|(file:)?\/)/.test(path);
}

export function isInTableBucket({ location }: TableMetadata): boolean {
  return TABLE_BUCKET.test(location);
}
