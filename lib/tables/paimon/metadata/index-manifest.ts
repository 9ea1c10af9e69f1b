import { unsupported } from '../../../core/errors.ts';
import { type AvroSchema, decodeAvro, encodeAvro, optional, recordSchema } from '../../../files/avro.ts';

export const DELETION_VECTORS = 'DELETION_VECTORS';
export const INDEX_VERSION = 1;

/** A live index file. It keeps Paimon's own field names, since most entries are only ever copied. */
export interface IndexEntry {
  _VERSION: number;
  _KIND: number;
  _PARTITION: Buffer;
  _BUCKET: number;
  _INDEX_TYPE: string;
  _FILE_NAME: string;
  _FILE_SIZE: number;
  _ROW_COUNT: number;
  _DELETIONS_VECTORS_RANGES?: VectorRange[] | null;
  _EXTERNAL_PATH?: string | null;
  _GLOBAL_INDEX?: {
    _ROW_RANGE_START: number;
    /** The range includes this row id. */
    _ROW_RANGE_END: number;
    _INDEX_FIELD_ID: number;
    _EXTRA_FIELD_IDS?: number[] | null;
  } | null;
}

export interface VectorRange {
  /** The data file's name. */
  f0: string;
  /** The vector's offset. */
  f1: number;
  /** The vector's length, which the two kinds of vector count differently. */
  f2: number;
  _CARDINALITY?: number | null;
}

const RANGE_SCHEMA = recordSchema('VectorRange', [
  { name: 'f0', type: 'string' },
  { name: 'f1', type: 'int' },
  { name: 'f2', type: 'int' },
  optional('_CARDINALITY', 'long'),
]);
const GLOBAL_INDEX_SCHEMA = recordSchema('GlobalIndex', [
  { name: '_ROW_RANGE_START', type: 'long' },
  { name: '_ROW_RANGE_END', type: 'long' },
  { name: '_INDEX_FIELD_ID', type: 'int' },
  optional('_EXTRA_FIELD_IDS', { type: 'array', items: 'int' }),
  optional('_INDEX_META', 'bytes'),
  optional('_SOURCE_META', 'bytes'),
]);
const ENTRY_SCHEMA = recordSchema('IndexEntry', [
  { name: '_VERSION', type: 'int' },
  { name: '_KIND', type: 'int' },
  { name: '_PARTITION', type: 'bytes' },
  { name: '_BUCKET', type: 'int' },
  { name: '_INDEX_TYPE', type: 'string' },
  { name: '_FILE_NAME', type: 'string' },
  { name: '_FILE_SIZE', type: 'long' },
  { name: '_ROW_COUNT', type: 'long' },
  optional('_DELETIONS_VECTORS_RANGES', { type: 'array', items: ['null', RANGE_SCHEMA] as AvroSchema }),
  optional('_EXTERNAL_PATH', 'string'),
  optional('_GLOBAL_INDEX', GLOBAL_INDEX_SCHEMA),
]);

export function decodeIndexManifest(bytes: Uint8Array): IndexEntry[] {
  const entries = decodeAvro<IndexEntry>(bytes);
  const newer = entries.find((entry) => entry._VERSION !== INDEX_VERSION);
  if (newer) throw unsupported(`Paimon's index manifest version ${newer._VERSION} is not supported`);
  return entries.filter((entry) => entry._KIND === 0);
}

export function encodeIndexManifest(entries: readonly IndexEntry[]): Uint8Array {
  return encodeAvro(ENTRY_SCHEMA, entries);
}
