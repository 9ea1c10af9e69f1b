import { type AvroSchema, decodeAvro, encodeAvro, recordSchema } from '../../../files/avro.ts';
import { optionalField, requiredField } from './avro-fields.ts';
import type { IcebergSnapshot } from './metadata.ts';

/** A manifest lists data files or delete files, and never both. */
export const ManifestContent = { data: 0, deletes: 1 } as const;

/** What one partition field holds in a manifest's files. Missing bounds mean that all is NULL or NaN. */
export interface FieldSummary {
  contains_null: boolean;
  contains_nan?: boolean | null;
  lower_bound?: Buffer | null;
  upper_bound?: Buffer | null;
}

/** A line of a manifest list, under the specification's names. In format version 1 the counts may be null. */
export interface ManifestFile {
  manifest_path: string;
  manifest_length: number;
  partition_spec_id: number;
  content: number;
  sequence_number: number;
  min_sequence_number: number;
  added_snapshot_id: number | bigint;
  added_files_count: number | null;
  existing_files_count: number | null;
  deleted_files_count: number | null;
  added_rows_count: number | null;
  existing_rows_count: number | null;
  deleted_rows_count: number | null;
  partitions?: FieldSummary[] | null;
  key_metadata?: Buffer | null;
  first_row_id?: number | null;
}

const FIELD_SUMMARY = recordSchema('r508', [
  requiredField(509, 'contains_null', 'boolean'),
  optionalField(518, 'contains_nan', 'boolean'),
  optionalField(510, 'lower_bound', 'bytes'),
  optionalField(511, 'upper_bound', 'bytes'),
]);

/** Fields 504 to 506 are written under their older names, which every reader knows and Athena is said to need. */
function listSchema(formatVersion: number): AvroSchema {
  const countField = formatVersion > 1 ? requiredField : optionalField;
  const sequenceFields = [
    requiredField(517, 'content', 'int'),
    requiredField(515, 'sequence_number', 'long'),
    requiredField(516, 'min_sequence_number', 'long'),
  ];
  return recordSchema('manifest_file', [
    requiredField(500, 'manifest_path', 'string'),
    requiredField(501, 'manifest_length', 'long'),
    requiredField(502, 'partition_spec_id', 'int'),
    ...(formatVersion > 1 ? sequenceFields : []),
    requiredField(503, 'added_snapshot_id', 'long'),
    countField(504, 'added_data_files_count', 'int'),
    countField(505, 'existing_data_files_count', 'int'),
    countField(506, 'deleted_data_files_count', 'int'),
    countField(512, 'added_rows_count', 'long'),
    countField(513, 'existing_rows_count', 'long'),
    countField(514, 'deleted_rows_count', 'long'),
    optionalField(507, 'partitions', { type: 'array', items: FIELD_SUMMARY, 'element-id': 508 } as AvroSchema),
    ...(formatVersion > 2 ? [optionalField(520, 'first_row_id', 'long')] : []),
  ]);
}

type StoredManifestFile = Partial<ManifestFile> &
  Partial<Record<`${'added' | 'existing' | 'deleted'}_data_files_count`, number | null>>;

export function decodeManifestFiles(bytes: Uint8Array): ManifestFile[] {
  return decodeAvro<StoredManifestFile>(bytes).map(withDefaults);
}

/** Fills in what format version 1 leaves out. */
export function withDefaults(stored: StoredManifestFile): ManifestFile {
  return {
    ...(stored as ManifestFile),
    content: stored.content ?? ManifestContent.data,
    sequence_number: stored.sequence_number ?? 0,
    min_sequence_number: stored.min_sequence_number ?? 0,
    added_files_count: stored.added_files_count ?? stored.added_data_files_count ?? null,
    existing_files_count: stored.existing_files_count ?? stored.existing_data_files_count ?? null,
    deleted_files_count: stored.deleted_files_count ?? stored.deleted_data_files_count ?? null,
    added_rows_count: stored.added_rows_count ?? null,
    existing_rows_count: stored.existing_rows_count ?? null,
    deleted_rows_count: stored.deleted_rows_count ?? null,
  };
}

export function encodeManifestFiles(
  formatVersion: number,
  snapshot: Pick<IcebergSnapshot, 'snapshot-id' | 'parent-snapshot-id' | 'sequence-number' | 'first-row-id'>,
  manifests: readonly ManifestFile[],
): Uint8Array {
  const records = manifests.map((manifest) => ({
    ...manifest,
    added_data_files_count: manifest.added_files_count,
    existing_data_files_count: manifest.existing_files_count,
    deleted_data_files_count: manifest.deleted_files_count,
  }));
  return encodeAvro(listSchema(formatVersion), records, {
    'snapshot-id': snapshot['snapshot-id'],
    'parent-snapshot-id': snapshot['parent-snapshot-id'] ?? 'null',
    ...(formatVersion > 1 && { 'sequence-number': String(snapshot['sequence-number']) }),
    ...(formatVersion > 2 && { 'first-row-id': String(snapshot['first-row-id']) }),
    'format-version': String(formatVersion),
  });
}

export function mayHaveLiveFiles({ added_files_count: added, existing_files_count: existing }: ManifestFile): boolean {
  return added !== 0 || existing !== 0;
}

/** The records in a manifest's live files, or null where its writer did not count them. */
export function liveRecords({ added_rows_count: added, existing_rows_count: existing }: ManifestFile): number | null {
  return added === null || existing === null ? null : added + existing;
}
