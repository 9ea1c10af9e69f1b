import { unsupported } from '../../../core/errors.ts';
import { type AvroSchema, decodeAvro, encodeAvro, optional, recordSchema } from '../../../files/avro.ts';
import type { Place } from '../write/partition-bucket.ts';
import type { StoredRow } from './binary-row.ts';
import { type ColumnStats, fromStatsRecord, type StatsRecord, statsSchema, toStatsRecord } from './stats.ts';

/** A data file as a manifest describes it, in plain JSON. */
export interface DataFile {
  name: string;
  size: number;
  rowCount: number;
  minKey: StoredRow;
  maxKey: StoredRow;
  keyStats: ColumnStats;
  valueStats: ColumnStats;
  /** The columns that `valueStats` covers, where that is not all of them. */
  valueStatsColumns?: string[];
  minSequence: number;
  maxSequence: number;
  schemaId: number;
  level: number;
  extraFiles: string[];
  creationTime?: number;
  /** Readers skip merging on the word of this count of retractions, so it is exact or absent. */
  deleteRowCount?: number;
  /** The index is in hexadecimal. */
  embeddedIndex?: string;
  /** The source is 0 for a file that a writer made, and 1 for one that a compaction made. */
  source?: number;
  externalPath?: string;
  firstRowId?: number;
  writeColumns?: string[];
  writeColumnSequences?: number[];
}

export interface ManifestEntry extends Place {
  kind: 'add' | 'remove';
  totalBuckets: number;
  file: DataFile;
}

interface FileRecord {
  _FILE_NAME: string;
  _FILE_SIZE: number;
  _ROW_COUNT: number;
  _MIN_KEY: Buffer;
  _MAX_KEY: Buffer;
  _KEY_STATS: StatsRecord;
  _VALUE_STATS: StatsRecord;
  _MIN_SEQUENCE_NUMBER: number;
  _MAX_SEQUENCE_NUMBER: number;
  _SCHEMA_ID: number;
  _LEVEL: number;
  _EXTRA_FILES: string[];
  _CREATION_TIME?: number | null;
  _DELETE_ROW_COUNT?: number | null;
  _EMBEDDED_FILE_INDEX?: Buffer | null;
  _FILE_SOURCE?: number | null;
  _VALUE_STATS_COLS?: string[] | null;
  _EXTERNAL_PATH?: string | null;
  _FIRST_ROW_ID?: number | null;
  _WRITE_COLS?: string[] | null;
  _WRITE_COLS_SEQUENCES?: number[] | null;
}

interface EntryRecord {
  _VERSION: number;
  _KIND: number;
  _PARTITION: Buffer;
  _BUCKET: number;
  _TOTAL_BUCKETS: number;
  _FILE: FileRecord;
}

const VERSION = 2;
const STRINGS: AvroSchema = { type: 'array', items: 'string' };
const FILE_SCHEMA = recordSchema('DataFile', [
  { name: '_FILE_NAME', type: 'string' },
  { name: '_FILE_SIZE', type: 'long' },
  { name: '_ROW_COUNT', type: 'long' },
  { name: '_MIN_KEY', type: 'bytes' },
  { name: '_MAX_KEY', type: 'bytes' },
  { name: '_KEY_STATS', type: statsSchema('KeyStats') },
  { name: '_VALUE_STATS', type: statsSchema('ValueStats') },
  { name: '_MIN_SEQUENCE_NUMBER', type: 'long' },
  { name: '_MAX_SEQUENCE_NUMBER', type: 'long' },
  { name: '_SCHEMA_ID', type: 'long' },
  { name: '_LEVEL', type: 'int' },
  { name: '_EXTRA_FILES', type: STRINGS },
  optional('_CREATION_TIME', { type: 'long', logicalType: 'timestamp-millis' }),
  optional('_DELETE_ROW_COUNT', 'long'),
  optional('_EMBEDDED_FILE_INDEX', 'bytes'),
  optional('_FILE_SOURCE', 'int'),
  optional('_VALUE_STATS_COLS', STRINGS),
  optional('_EXTERNAL_PATH', 'string'),
  optional('_FIRST_ROW_ID', 'long'),
  optional('_WRITE_COLS', STRINGS),
  optional('_WRITE_COLS_SEQUENCES', { type: 'array', items: 'long' }),
]);
const ENTRY_SCHEMA = recordSchema('ManifestEntry', [
  { name: '_VERSION', type: 'int' },
  { name: '_KIND', type: 'int' },
  { name: '_PARTITION', type: 'bytes' },
  { name: '_BUCKET', type: 'int' },
  { name: '_TOTAL_BUCKETS', type: 'int' },
  { name: '_FILE', type: FILE_SCHEMA },
]);

export function decodeManifest(bytes: Uint8Array): ManifestEntry[] {
  return decodeAvro<EntryRecord>(bytes).map((record) => {
    if (record._VERSION !== VERSION) throw unsupported(`Paimon's manifest version ${record._VERSION} is not supported`);
    return {
      kind: record._KIND === 0 ? 'add' : 'remove',
      partition: record._PARTITION.toString('hex'),
      bucket: record._BUCKET,
      totalBuckets: record._TOTAL_BUCKETS,
      file: fromFileRecord(record._FILE),
    };
  });
}

export function encodeManifest(entries: readonly ManifestEntry[]): Uint8Array {
  const records = entries.map(
    (entry): EntryRecord => ({
      _VERSION: VERSION,
      _KIND: entry.kind === 'add' ? 0 : 1,
      _PARTITION: Buffer.from(entry.partition, 'hex'),
      _BUCKET: entry.bucket,
      _TOTAL_BUCKETS: entry.totalBuckets,
      _FILE: toFileRecord(entry.file),
    }),
  );
  return encodeAvro(ENTRY_SCHEMA, records);
}

/** A removal cancels the addition with its identity. Java promotes a file by adding it again at another level. */
export function entryIdentity({ partition, bucket, file }: ManifestEntry): string {
  return [partition, bucket, file.level, file.name, file.extraFiles, file.embeddedIndex, file.externalPath].join('/');
}

/** Replays entries in order. A removal stays only if its addition is not among them. */
export function netEntries(entries: Iterable<ManifestEntry>): ManifestEntry[] {
  const net = new Map<string, ManifestEntry>();
  for (const entry of entries) {
    const identity = entryIdentity(entry);
    const opposite = entry.kind === 'add' ? 'remove' : 'add';
    if (net.get(identity)?.kind === opposite) net.delete(identity);
    else net.set(identity, entry);
  }
  return [...net.values()];
}

function fromFileRecord(record: FileRecord): DataFile {
  if (typeof record._MAX_SEQUENCE_NUMBER !== 'number')
    throw unsupported('sequence numbers above 2^53 are not supported');
  return {
    name: record._FILE_NAME,
    size: record._FILE_SIZE,
    rowCount: record._ROW_COUNT,
    minKey: record._MIN_KEY.toString('hex'),
    maxKey: record._MAX_KEY.toString('hex'),
    keyStats: fromStatsRecord(record._KEY_STATS),
    valueStats: fromStatsRecord(record._VALUE_STATS),
    valueStatsColumns: record._VALUE_STATS_COLS ?? undefined,
    minSequence: record._MIN_SEQUENCE_NUMBER,
    maxSequence: record._MAX_SEQUENCE_NUMBER,
    schemaId: record._SCHEMA_ID,
    level: record._LEVEL,
    extraFiles: record._EXTRA_FILES,
    creationTime: record._CREATION_TIME ?? undefined,
    deleteRowCount: record._DELETE_ROW_COUNT ?? undefined,
    embeddedIndex: record._EMBEDDED_FILE_INDEX?.toString('hex'),
    source: record._FILE_SOURCE ?? undefined,
    externalPath: record._EXTERNAL_PATH ?? undefined,
    firstRowId: record._FIRST_ROW_ID ?? undefined,
    writeColumns: record._WRITE_COLS ?? undefined,
    writeColumnSequences: record._WRITE_COLS_SEQUENCES ?? undefined,
  };
}

function toFileRecord(file: DataFile): FileRecord {
  return {
    _FILE_NAME: file.name,
    _FILE_SIZE: file.size,
    _ROW_COUNT: file.rowCount,
    _MIN_KEY: Buffer.from(file.minKey, 'hex'),
    _MAX_KEY: Buffer.from(file.maxKey, 'hex'),
    _KEY_STATS: toStatsRecord(file.keyStats),
    _VALUE_STATS: toStatsRecord(file.valueStats),
    _MIN_SEQUENCE_NUMBER: file.minSequence,
    _MAX_SEQUENCE_NUMBER: file.maxSequence,
    _SCHEMA_ID: file.schemaId,
    _LEVEL: file.level,
    _EXTRA_FILES: file.extraFiles,
    _CREATION_TIME: file.creationTime,
    _DELETE_ROW_COUNT: file.deleteRowCount,
    _EMBEDDED_FILE_INDEX: file.embeddedIndex === undefined ? null : Buffer.from(file.embeddedIndex, 'hex'),
    _FILE_SOURCE: file.source,
    _VALUE_STATS_COLS: file.valueStatsColumns,
    _EXTERNAL_PATH: file.externalPath,
    _FIRST_ROW_ID: file.firstRowId,
    _WRITE_COLS: file.writeColumns,
    _WRITE_COLS_SEQUENCES: file.writeColumnSequences,
  };
}
