import { RunningBounds } from '../../../columns/bounds.ts';
import { fromValues } from '../../../columns/values.ts';
import { decodeAvro, encodeAvro, optional, recordSchema } from '../../../files/avro.ts';
import { readStoredField } from './binary-row.ts';
import { layoutOf, typesAt } from './layout.ts';
import type { ManifestEntry } from './manifest.ts';
import type { TableSchema } from './schema.ts';
import { type StatsRecord, statsSchema, toStats, toStatsRecord } from './stats.ts';

/** One line of a manifest list. It keeps Paimon's own field names, since most lines are only ever copied. */
export interface ManifestSummary {
  _VERSION: number;
  _FILE_NAME: string;
  _FILE_SIZE: number;
  _NUM_ADDED_FILES: number;
  _NUM_DELETED_FILES: number;
  _PARTITION_STATS: StatsRecord;
  _SCHEMA_ID: number;
  _MIN_BUCKET?: number | null;
  _MAX_BUCKET?: number | null;
  _MIN_LEVEL?: number | null;
  _MAX_LEVEL?: number | null;
  _MIN_ROW_ID?: number | null;
  _MAX_ROW_ID?: number | null;
  _EXTRA_FILES?: string[] | null;
}

const SUMMARY_SCHEMA = recordSchema('ManifestSummary', [
  { name: '_VERSION', type: 'int' },
  { name: '_FILE_NAME', type: 'string' },
  { name: '_FILE_SIZE', type: 'long' },
  { name: '_NUM_ADDED_FILES', type: 'long' },
  { name: '_NUM_DELETED_FILES', type: 'long' },
  { name: '_PARTITION_STATS', type: statsSchema('PartitionStats') },
  { name: '_SCHEMA_ID', type: 'long' },
  optional('_MIN_BUCKET', 'int'),
  optional('_MAX_BUCKET', 'int'),
  optional('_MIN_LEVEL', 'int'),
  optional('_MAX_LEVEL', 'int'),
  optional('_MIN_ROW_ID', 'long'),
  optional('_MAX_ROW_ID', 'long'),
  optional('_TOTAL_BUCKETS', 'int'),
  optional('_EXTRA_FILES', { type: 'array', items: 'string' }),
]);

export function decodeManifestList(bytes: Uint8Array): ManifestSummary[] {
  return decodeAvro<ManifestSummary>(bytes);
}

export function encodeManifestList(summaries: readonly ManifestSummary[]): Uint8Array {
  return encodeAvro(SUMMARY_SCHEMA, summaries);
}

/** Describes a manifest that has at least one entry. */
export function summarizeManifest(
  name: string,
  size: number,
  entries: readonly ManifestEntry[],
  schema: TableSchema,
): ManifestSummary {
  const types = typesAt(schema, layoutOf(schema).partition);
  const bounds = types.map((type, field) => {
    const values = entries.map((entry) => readStoredField(entry.partition, field, type));
    return new RunningBounds().add(fromValues(type, values));
  });
  const added = entries.filter((entry) => entry.kind === 'add').length;
  const buckets = entries.map((entry) => entry.bucket);
  const levels = entries.map((entry) => entry.file.level);
  const rowIds = entries.flatMap(({ file: { firstRowId, rowCount } }) =>
    firstRowId === undefined ? [] : [firstRowId, firstRowId + rowCount - 1],
  );
  return {
    _VERSION: 2,
    _FILE_NAME: name,
    _FILE_SIZE: size,
    _NUM_ADDED_FILES: added,
    _NUM_DELETED_FILES: entries.length - added,
    _PARTITION_STATS: toStatsRecord(toStats(types, bounds)),
    _SCHEMA_ID: schema.id,
    _MIN_BUCKET: Math.min(...buckets),
    _MAX_BUCKET: Math.max(...buckets),
    _MIN_LEVEL: Math.min(...levels),
    _MAX_LEVEL: Math.max(...levels),
    ...(rowIds.length === entries.length * 2 && { _MIN_ROW_ID: Math.min(...rowIds), _MAX_ROW_ID: Math.max(...rowIds) }),
  };
}
