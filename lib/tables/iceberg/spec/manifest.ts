import { RunningBounds } from '../../../columns/bounds.ts';
import { fromValues, toValues } from '../../../columns/values.ts';
import { sum } from '../../../core/collections.ts';
import { type DataType, isUuid } from '../../../core/types.ts';
import { type AvroSchema, decodeAvro, encodeAvro, recordSchema } from '../../../files/avro.ts';
import { optionalField, requiredField } from './avro-fields.ts';
import { type FieldSummary, ManifestContent, type ManifestFile } from './manifest-list.ts';
import type { IcebergSchema, SnapshotId } from './metadata.ts';
import { formatIcebergJson } from './metadata-json.ts';
import { decodePartitionValue, encodePartitionValue, type Partition, type PartitionColumn } from './partition.ts';
import { avroType, avroValue, fromAvroValue, icebergBound } from './values.ts';

export const Status = { existing: 0, added: 1, deleted: 2 } as const;
export const FileContent = { data: 0, positionDeletes: 1, equalityDeletes: 2 } as const;

/** Format version 1 requires the field, and nothing reads it. */
const BLOCK_SIZE = 67_108_864;

export type ByFieldId<T> = { key: number; value: T }[] | null;

/** A data file or a delete file, under the specification's names. What we do not use is kept, and written back. */
export interface ContentFile {
  content: number;
  file_path: string;
  file_format: string;
  record_count: number;
  file_size_in_bytes: number;
  value_counts?: ByFieldId<number>;
  null_value_counts?: ByFieldId<number>;
  lower_bounds?: ByFieldId<Buffer>;
  upper_bounds?: ByFieldId<Buffer>;
  key_metadata?: Buffer | null;
  equality_ids?: number[] | null;
  first_row_id?: number | null;
  referenced_data_file?: string | null;
  content_offset?: number | null;
  content_size_in_bytes?: number | null;
}

/** An entry with all that it inherits from its manifest filled in. */
export interface ContentEntry {
  status: number;
  snapshotId: SnapshotId;
  /** The data sequence number, which decides what deletes apply. */
  sequence: number;
  fileSequence: number | null;
  specId: number;
  partition: Partition;
  file: ContentFile;
}

interface StoredEntry {
  status: number;
  snapshot_id: number | bigint | null;
  sequence_number?: number | null;
  file_sequence_number?: number | null;
  data_file: ContentFile & { partition: object };
}

/** The entries of the files that a manifest's snapshots have. Those that only record a removal are left out. */
export function decodeLiveEntries(
  bytes: Uint8Array,
  manifest: ManifestFile,
  columns: readonly PartitionColumn[],
): ContentEntry[] {
  let nextRowId = manifest.first_row_id ?? null;
  const live = decodeAvro<StoredEntry>(bytes).filter(({ status }) => status !== Status.deleted);
  return live.map(({ status, data_file: file, ...stored }) => {
    file.content ??= FileContent.data;
    if (nextRowId !== null && (file.first_row_id ?? null) === null) {
      file.first_row_id = nextRowId;
      nextRowId += file.record_count;
    }
    // Writers spell the names of partition fields in different ways, but keep their order.
    const values = Object.values(file.partition);
    const inherits = status === Status.added || manifest.sequence_number === 0;
    return {
      status,
      snapshotId: String(stored.snapshot_id ?? manifest.added_snapshot_id),
      sequence: stored.sequence_number ?? manifest.sequence_number,
      fileSequence: stored.file_sequence_number ?? (inherits ? manifest.sequence_number : null),
      specId: manifest.partition_spec_id,
      partition: columns.map(({ type, transform }, i) =>
        transform ? encodePartitionValue(fromAvroValue(values[i], type), type) : JSON.stringify(String(values[i])),
      ),
      file,
    };
  });
}

/** What the entries of one manifest have in common. */
export interface ManifestHeader {
  formatVersion: number;
  schema: IcebergSchema;
  specId: number;
  columns: readonly PartitionColumn[];
  content: number;
}

export function encodeContentManifest(header: ManifestHeader, entries: readonly ContentEntry[]): Uint8Array {
  const { formatVersion, schema, specId, columns, content } = header;
  const names = columns.map(({ field }) => avroName(field.name));
  const records = entries.map(({ status, snapshotId, sequence, fileSequence, partition, file }) => {
    const values = columns.map(({ type }, i) => [names[i], avroValue(decodePartitionValue(partition[i], type), type)]);
    return {
      status,
      snapshot_id: BigInt(snapshotId),
      sequence_number: sequence,
      file_sequence_number: fileSequence,
      data_file: { ...file, partition: Object.fromEntries(values), block_size_in_bytes: BLOCK_SIZE },
    };
  });
  const fields = columns.map(({ field: { 'field-id': id }, type }, i) =>
    optionalField(id, names[i], avroType(type, `fixed_${id}`)),
  );
  return encodeAvro(entrySchema(formatVersion, recordSchema('r102', fields)), records, {
    schema: formatIcebergJson(schema),
    'schema-id': String(schema['schema-id']),
    'partition-spec': JSON.stringify(columns.map(({ field }) => field)),
    'partition-spec-id': String(specId),
    'format-version': String(formatVersion),
    ...(formatVersion > 1 && { content: content === ManifestContent.data ? 'data' : 'deletes' }),
  });
}

/** Escapes what Avro does not allow in a name, as Java does. */
function avroName(name: string): string {
  const escaped = name.replace(/\W/g, (character) => `_x${character.charCodeAt(0).toString(16).toUpperCase()}`);
  return escaped.replace(/^\d/, '_$&');
}

/** What a manifest list says of a manifest's entries. */
export function summarizeEntries(
  columns: readonly PartitionColumn[],
  entries: readonly ContentEntry[],
): Pick<ManifestFile, Extract<keyof ManifestFile, `${string}_count`> | 'partitions'> {
  const [existing, added, deleted] = Object.values(Status).map((own) => entries.filter(({ status }) => status === own));
  const rowsIn = (some: readonly ContentEntry[]): number => sum(some, ({ file }) => file.record_count);
  const summarize = ({ type }: PartitionColumn, i: number): FieldSummary =>
    summarizeField(type, [...new Set(entries.map(({ partition }) => partition[i]))]);
  return {
    added_files_count: added.length,
    existing_files_count: existing.length,
    deleted_files_count: deleted.length,
    added_rows_count: rowsIn(added),
    existing_rows_count: rowsIn(existing),
    deleted_rows_count: rowsIn(deleted),
    // Java orders UUIDs otherwise than the specification does, so no bounds would suit every reader.
    partitions: columns.some(({ type }) => isUuid(type)) ? null : columns.map(summarize),
  };
}

function summarizeField(type: DataType, encoded: Partition): FieldSummary {
  const values = encoded.map((hex) => decodePartitionValue(hex, type));
  const ordered = values.filter((value) => !Number.isNaN(value));
  const extremes = new RunningBounds().add(fromValues(type, ordered)).storable();
  const [lower, upper] = extremes ? toValues(extremes).map((value) => icebergBound(value ?? 0, type)) : [];
  return {
    contains_null: values.includes(null),
    contains_nan: ordered.length < values.length,
    lower_bound: lower,
    upper_bound: upper,
  };
}

function entrySchema(formatVersion: number, partition: AvroSchema): AvroSchema {
  const since = <T>(version: number, ...fields: T[]): T[] => (formatVersion >= version ? fields : []);
  const file = recordSchema('r2', [
    ...since(2, requiredField(134, 'content', 'int')),
    requiredField(100, 'file_path', 'string'),
    requiredField(101, 'file_format', 'string'),
    requiredField(102, 'partition', partition),
    requiredField(103, 'record_count', 'long'),
    requiredField(104, 'file_size_in_bytes', 'long'),
    ...(formatVersion === 1 ? [requiredField(105, 'block_size_in_bytes', 'long')] : []),
    optionalField(108, 'column_sizes', byFieldId(117, 118, 'long')),
    optionalField(109, 'value_counts', byFieldId(119, 120, 'long')),
    optionalField(110, 'null_value_counts', byFieldId(121, 122, 'long')),
    optionalField(137, 'nan_value_counts', byFieldId(138, 139, 'long')),
    optionalField(125, 'lower_bounds', byFieldId(126, 127, 'bytes')),
    optionalField(128, 'upper_bounds', byFieldId(129, 130, 'bytes')),
    optionalField(131, 'key_metadata', 'bytes'),
    optionalField(132, 'split_offsets', listOf(133, 'long')),
    ...since(2, optionalField(135, 'equality_ids', listOf(136, 'int'))),
    optionalField(140, 'sort_order_id', 'int'),
    ...since(3, optionalField(142, 'first_row_id', 'long')),
    ...since(2, optionalField(143, 'referenced_data_file', 'string')),
    ...since(3, optionalField(144, 'content_offset', 'long'), optionalField(145, 'content_size_in_bytes', 'long')),
  ]);
  return recordSchema('manifest_entry', [
    requiredField(0, 'status', 'int'),
    (formatVersion > 1 ? optionalField : requiredField)(1, 'snapshot_id', 'long'),
    ...since(2, optionalField(3, 'sequence_number', 'long'), optionalField(4, 'file_sequence_number', 'long')),
    requiredField(2, 'data_file', file),
  ]);
}

function listOf(elementId: number, items: AvroSchema): AvroSchema {
  return { type: 'array', items, 'element-id': elementId } as AvroSchema;
}

/** Avro's own maps have only text keys. */
function byFieldId(keyId: number, valueId: number, type: AvroSchema): AvroSchema {
  const fields = [requiredField(keyId, 'key', 'int'), requiredField(valueId, 'value', type)];
  return {
    type: 'array',
    logicalType: 'map',
    items: recordSchema(`k${keyId}_v${valueId}`, fields),
  } as AvroSchema;
}

export function metricOf<T>(metrics: ByFieldId<T> | undefined, fieldId: number): T | undefined {
  return metrics?.find(({ key }) => key === fieldId)?.value;
}
