import { asBuffer } from '../../columns/column.ts';
import { concatArrays } from '../../columns/concat.ts';
import { sum } from '../../core/collections.ts';
import { unsupported } from '../../core/errors.ts';
import { decodeStruct, encodeStruct, type StructLayout } from './thrift.ts';

export const Physical = { boolean: 0, int32: 1, int64: 2, int96: 3, float: 4, double: 5, bytes: 6, fixed: 7 } as const;
export const Repetition = { required: 0, optional: 1, repeated: 2 } as const;
export const Codec = { none: 0, snappy: 1, gzip: 2, brotli: 4, hadoopLz4: 5, zstd: 6, lz4: 7 } as const;
export const Encoding = {
  plain: 0,
  plainDictionary: 2,
  rle: 3,
  bitPacked: 4,
  delta: 5,
  deltaLengths: 6,
  deltaBytes: 7,
  rleDictionary: 8,
  streamSplit: 9,
} as const;
/** Some writers and readers still know only these annotations, which are those of Parquet's first version. */
export const Converted = {
  utf8: 0,
  map: 1,
  mapKeyValue: 2,
  list: 3,
  enum: 4,
  decimal: 5,
  date: 6,
  timeMillis: 7,
  timeMicros: 8,
  timestampMillis: 9,
  timestampMicros: 10,
  uint8: 11,
  uint16: 12,
  uint32: 13,
  uint64: 14,
  int8: 15,
  int16: 16,
  json: 19,
  interval: 21,
} as const;

type Marker = Record<string, never>;

export interface Temporal {
  utc: boolean;
  unit: { millis?: Marker; micros?: Marker; nanos?: Marker };
}

export interface LogicalType {
  string?: Marker;
  map?: Marker;
  list?: Marker;
  enum?: Marker;
  decimal?: { scale: number; precision: number };
  date?: Marker;
  time?: Temporal;
  timestamp?: Temporal;
  integer?: { bits: number; signed: boolean };
  /** This marks a column that is always NULL, which is how Arrow writes one that has no type. */
  unknown?: Marker;
  json?: Marker;
  bson?: Marker;
  uuid?: Marker;
  float16?: Marker;
}

export interface SchemaElement {
  type?: number;
  typeLength?: number;
  repetition?: number;
  name: string;
  childCount?: number;
  converted?: number;
  scale?: number;
  precision?: number;
  fieldId?: number;
  logical?: LogicalType;
  /**
   * This is not stored with the element. It marks a date or an instant that the footer's properties put in Spark's old
   * calendar, and says whether the writer's zone was UTC.
   */
  hybrid?: 'utc' | 'local';
}

/** Bounds are in the plain encoding. The legacy pair was compared as signed bytes or numbers, whatever the type. */
export interface Statistics {
  legacyMax?: Uint8Array;
  legacyMin?: Uint8Array;
  nullCount?: number;
  distinctCount?: number;
  max?: Uint8Array;
  min?: Uint8Array;
  maxIsExact?: boolean;
  minIsExact?: boolean;
  /** Without it, a reader must assume that a chunk of floats has NaNs. */
  nanCount?: number;
}

export interface ChunkMetadata {
  type: number;
  encodings: number[];
  path: string[];
  codec: number;
  valueCount: number;
  uncompressedSize: number;
  compressedSize: number;
  dataPageOffset: number;
  dictionaryPageOffset?: number;
  statistics?: Statistics;
  bloomFilterOffset?: number;
  bloomFilterLength?: number;
  /** `valueBytes` adds up the lengths of a chunk's strings, however they are encoded. */
  sizeStatistics?: { valueBytes?: number };
}

export interface PlacedChunk {
  /** The file that has the pages, where that is another one, as in a `_metadata` summary. */
  file?: string;
  fileOffset: number;
  metadata: ChunkMetadata;
  offsetIndexOffset?: number;
  offsetIndexLength?: number;
  columnIndexOffset?: number;
  columnIndexLength?: number;
  encryption?: Marker;
}

export interface RowGroup {
  chunks: PlacedChunk[];
  byteSize: number;
  rowCount: number;
}

/** What a writer adds to a footer for its own readers, such as Arrow's or Spark's schema. */
export interface Property {
  key: string;
  value?: Uint8Array;
}

export interface Footer {
  version: number;
  schema: SchemaElement[];
  rowCount: number;
  rowGroups: RowGroup[];
  properties?: Property[];
  createdBy?: string;
  columnOrders?: { byType?: Marker }[];
  /** This is set in the readable footer of a file whose columns may be encrypted. */
  encryption?: Marker;
}

const TEMPORAL: StructLayout = { utc: 1, unit: [2, { millis: 1, micros: 2, nanos: 3 }] };
const LOGICAL_TYPE: StructLayout = {
  string: 1,
  map: 2,
  list: 3,
  enum: 4,
  decimal: [5, { scale: 1, precision: 2 }],
  date: 6,
  time: [7, TEMPORAL],
  timestamp: [8, TEMPORAL],
  integer: [10, { bits: 1, signed: 2 }],
  unknown: 11,
  json: 12,
  bson: 13,
  uuid: 14,
  float16: 15,
};
const SCHEMA_ELEMENT: StructLayout = {
  type: 1,
  typeLength: 2,
  repetition: 3,
  name: [4, 'text'],
  childCount: 5,
  converted: 6,
  scale: 7,
  precision: 8,
  fieldId: 9,
  logical: [10, LOGICAL_TYPE],
};
const CHUNK_METADATA: StructLayout = {
  type: 1,
  encodings: 2,
  path: [3, 'text'],
  codec: 4,
  valueCount: [5, 'long'],
  uncompressedSize: [6, 'long'],
  compressedSize: [7, 'long'],
  dataPageOffset: [9, 'long'],
  dictionaryPageOffset: [11, 'long'],
  statistics: [
    12,
    {
      legacyMax: 1,
      legacyMin: 2,
      nullCount: [3, 'long'],
      distinctCount: [4, 'long'],
      max: 5,
      min: 6,
      maxIsExact: 7,
      minIsExact: 8,
      nanCount: [9, 'long'],
    },
  ],
  bloomFilterOffset: [14, 'long'],
  bloomFilterLength: 15,
  sizeStatistics: [16, { valueBytes: [1, 'long'] }],
};
const PLACED_CHUNK: StructLayout = {
  file: [1, 'text'],
  fileOffset: [2, 'long'],
  metadata: [3, CHUNK_METADATA],
  offsetIndexOffset: [4, 'long'],
  offsetIndexLength: 5,
  columnIndexOffset: [6, 'long'],
  columnIndexLength: 7,
  encryption: 8,
};
const ROW_GROUP: StructLayout = {
  chunks: [1, PLACED_CHUNK],
  byteSize: [2, 'long'],
  rowCount: [3, 'long'],
};
const FOOTER: StructLayout = {
  version: 1,
  schema: [2, SCHEMA_ELEMENT],
  rowCount: [3, 'long'],
  rowGroups: [4, ROW_GROUP],
  properties: [5, { key: [1, 'text'], value: 2 }],
  createdBy: [6, 'text'],
  columnOrders: [7, { byType: 1 }],
  encryption: 8,
};

/** Java's reader distrusts the string statistics of a writer whose name it cannot parse in this form. */
export const WRITER = 'lakemerge version 1.0.0 (build 0)';
export const MAGIC: Uint8Array = new TextEncoder().encode('PAR1');
const ENCRYPTED_MAGIC = Buffer.from('PARE');
/** A file ends with the length of its footer and the magic number. */
export const TRAILER_SIZE = 8;

/** Says how many of a file's last bytes `decodeFooter` needs, given at least its trailer. */
export function footerSize(tail: Uint8Array): number {
  const trailer = Buffer.from(tail.subarray(-TRAILER_SIZE));
  if (trailer.subarray(4).equals(ENCRYPTED_MAGIC)) {
    throw unsupported('its footer is encrypted, which is not supported; decrypt it with the tool that has its keys');
  }
  if (trailer.length < TRAILER_SIZE || !trailer.subarray(4).equals(MAGIC)) {
    throw new Error('it does not end as a Parquet file does, so it is cut short');
  }
  return trailer.readUInt32LE(0) + TRAILER_SIZE;
}

export function decodeFooter(tail: Uint8Array): Footer {
  const size = footerSize(tail);
  if (size > tail.length) throw new Error('its footer is longer than the file');
  return decodeStruct<Footer>(tail, tail.length - size, FOOTER)[0];
}

/** Encodes the footer and the trailer of a file with these row groups. */
export function encodeFooter(schema: SchemaElement[], rowGroups: RowGroup[], properties?: Property[]): Uint8Array {
  const footer: Footer = {
    version: 1,
    schema,
    rowCount: sum(rowGroups, (group) => group.rowCount),
    rowGroups,
    properties: properties?.length ? properties : undefined,
    createdBy: WRITER,
    columnOrders: schema.filter((element) => element.type !== undefined).map(() => ({ byType: {} })),
  };
  const bytes = encodeStruct(footer, FOOTER);
  return concatArrays(Uint8Array, [bytes, new Uint8Array(Int32Array.of(bytes.length).buffer), MAGIC]);
}

/** Gives the text of a property, which is empty where the property has no value. */
export function propertyText(properties: readonly Property[] | undefined, key: string): string | undefined {
  const property = properties?.find((own) => own.key === key);
  return property && (property.value ? asBuffer(property.value).toString() : '');
}

/** Sets a property in its place, or after the others. */
export function withProperty(properties: readonly Property[], key: string, text: string): Property[] {
  const position = properties.findIndex((own) => own.key === key);
  return properties.toSpliced(position < 0 ? properties.length : position, 1, { key, value: Buffer.from(text) });
}
