import type { Batch } from '../../../columns/column.ts';
import { take } from '../../../columns/take.ts';
import { isChar } from '../../../core/char.ts';
import { isFloating } from '../../../core/types.ts';
import { type Expr, requiredValues } from '../../../expr/index.ts';
import { hashAlike } from '../../../table/relation.ts';
import { fieldsAt, layoutOf } from '../metadata/layout.ts';
import type { ManifestEntry } from '../metadata/manifest.ts';
import type { TableSchema } from '../metadata/schema.ts';
import { bucketsOf } from '../write/bucket-function.ts';
import { sameField } from './evolve.ts';
import type { WrittenSchemas } from './file-reader.ts';

/** More keys than this reach nearly every bucket. */
const MAX_KEYS = 10_000;

/**
 * Leaves out the files of buckets that none of the keys which a condition names belongs in. Each file is judged by
 * the number of buckets that it was written for. All stay if any schema has the key in a type that hashes otherwise.
 */
export function pruneBuckets(
  entries: readonly ManifestEntry[],
  schema: TableSchema,
  schemas: WrittenSchemas,
  where: Expr,
): readonly ManifestEntry[] {
  const { buckets, bucketKey, bucketFunction } = layoutOf(schema);
  const fields = fieldsAt(schema, bucketKey);
  const isHashed = buckets > 0 && fields.length > 0 && (bucketFunction === 'default' || bucketFunction === 'mod');
  // The two zeros of a float are equal and hash apart, as do the spellings of a CHAR.
  if (!isHashed || fields.some(({ type }) => isFloating(type) || isChar(type))) return entries;
  const keys = requiredKeys(where, bucketKey);
  if (!keys) return entries;
  const counts = new Set(entries.map(({ totalBuckets }) => totalBuckets).filter((count) => count > 0));
  const reached = new Map(
    [...counts].map((count) => [count, new Set(bucketsOf(keys, { buckets: count, bucketFunction }))]),
  );
  const hashesAlike = (schemaId: number): boolean =>
    fields.every((field) => {
      const written = sameField(schemas[schemaId], field);
      return written !== undefined && hashAlike(written.type, field.type);
    });
  if (!Object.keys(schemas).map(Number).every(hashesAlike)) return entries;
  return entries.filter(({ bucket, totalBuckets }) => bucket < 0 || (reached.get(totalBuckets)?.has(bucket) ?? true));
}

/** Every combination of the values that a condition allows in some columns, if it names few enough for each. */
function requiredKeys(where: Expr, positions: readonly number[]): Batch | undefined {
  const lists = positions.flatMap((position) => requiredValues(where, position, MAX_KEYS) ?? []);
  const length = lists.reduce((count, list) => count * list.length, 1);
  if (lists.length < positions.length || length > MAX_KEYS) return undefined;
  let period = 1;
  const columns = lists.map((list) => {
    const rows = Int32Array.from({ length }, (_, row) => Math.floor(row / period) % list.length);
    period *= list.length;
    return take(list, rows);
  });
  return { length, columns };
}
