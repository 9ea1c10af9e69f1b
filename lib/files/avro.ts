import { randomBytes } from 'node:crypto';
import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import avro from 'avsc';
import { asBuffer } from '../columns/column.ts';
import { quote, unsupported } from '../core/errors.ts';
import { unsnappy } from './snappy.ts';
import { decompressZstdFrame } from './zstd-frame.ts';

export type AvroSchema = avro.Schema;

const MAGIC = Buffer.from('Obj\x01', 'latin1');
const SYNC_SIZE = 16;
const CHECKSUM_SIZE = 4;

/** A `long` is a number where that is exact, and a bigint beyond. */
const LONG = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer): number | bigint => {
    const number = bytes.readInt32LE(4) * 2 ** 32 + bytes.readUInt32LE(0);
    return Number.isSafeInteger(number) ? number : bytes.readBigInt64LE();
  },
  toBuffer: (value: number | bigint): Buffer => asBuffer(BigInt64Array.of(BigInt(value))),
  fromJSON: Number,
  toJSON: Number,
  isValid: (value: unknown): boolean => typeof value === 'bigint' || Number.isSafeInteger(value),
  compare: (a: number | bigint, b: number | bigint): number => Number(a > b) - Number(a < b),
});
const METADATA = avro.Type.forSchema({ type: 'map', values: 'bytes' });
const BYTES = avro.Type.forSchema('bytes');

const DECOMPRESSORS = new Map<string, (block: Buffer) => Uint8Array>([
  ['null', (block) => block],
  ['deflate', (block) => inflateRawSync(block)],
  ['zstandard', decompressZstdFrame],
  ['snappy', checkedUnsnappy],
]);

export function recordSchema(name: string, fields: avro.schema.RecordType['fields']): AvroSchema {
  return { type: 'record', name, fields };
}

/** A field of a record schema that may be null, and is when it is left out. */
export function optional(name: string, type: AvroSchema): avro.schema.RecordType['fields'][number] {
  return { name, type: ['null', type] as AvroSchema, default: null };
}

/** Compiling a schema costs more than decoding a small file, and all of a table's manifests share a few. */
const compiled = new Map<string, avro.Type>();

function compile(schemaText: string): avro.Type {
  let type = compiled.get(schemaText);
  if (!type) {
    const typeHook = (schema: unknown): avro.Type | undefined =>
      schema === 'long' || (schema as { type?: unknown }).type === 'long' ? LONG : undefined;
    type = avro.Type.forSchema(JSON.parse(schemaText), { typeHook, wrapUnions: 'never' });
    compiled.set(schemaText, type);
  }
  return type;
}

/** The records of an Avro container file, as the schema in the file describes them. */
export function decodeAvro<T>(file: Uint8Array): T[] {
  const cursor = new Cursor(asBuffer(file));
  if (!cursor.take(MAGIC.length).equals(MAGIC)) throw new Error('it is not an Avro file');
  const metadata = cursor.read<Record<string, Buffer | undefined>>(METADATA);
  const sync = cursor.take(SYNC_SIZE);
  const codec = metadata['avro.codec']?.toString() ?? 'null';
  const decompress = DECOMPRESSORS.get(codec);
  if (!decompress) throw unsupported(`the Avro codec ${quote(codec)} is not supported`);
  const type = compile(String(metadata['avro.schema']));
  const records: T[] = [];
  while (!cursor.done) {
    const count = cursor.read<number>(LONG);
    const block = new Cursor(asBuffer(decompress(cursor.read<Buffer>(BYTES))));
    for (let i = 0; i < count; i++) records.push(block.read<T>(type));
    if (!block.done || !cursor.take(SYNC_SIZE).equals(sync)) throw new Error('a block does not end where it should');
  }
  return records;
}

/** An Avro container file of one block. Deflate is the codec that both Node and every Paimon reader have. */
export function encodeAvro(
  schema: AvroSchema,
  records: readonly object[],
  properties: Readonly<Record<string, string>> = {},
): Uint8Array {
  const schemaText = JSON.stringify(schema);
  const sync = randomBytes(SYNC_SIZE);
  const texts = Object.entries({ ...properties, 'avro.schema': schemaText, 'avro.codec': 'deflate' });
  const metadata = Object.fromEntries(texts.map(([name, text]) => [name, Buffer.from(text)]));
  const header = [MAGIC, METADATA.toBuffer(metadata), sync];
  if (records.length === 0) return Buffer.concat(header);
  const type = compile(schemaText);
  const block = deflateRawSync(Buffer.concat(records.map((record) => type.toBuffer(record))));
  return Buffer.concat([...header, LONG.toBuffer(records.length), BYTES.toBuffer(block), sync]);
}

class Cursor {
  readonly #bytes: Buffer;
  #offset = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get done(): boolean {
    return this.#offset >= this.#bytes.length;
  }

  take(size: number): Buffer {
    this.#offset += size;
    if (this.#offset > this.#bytes.length) throw new Error('it is cut short');
    return this.#bytes.subarray(this.#offset - size, this.#offset);
  }

  read<T>(type: avro.Type): T {
    const { value, offset } = type.decode(this.#bytes, this.#offset);
    if (offset < 0) throw new Error('it is cut short');
    this.#offset = offset;
    return value;
  }
}

/** Avro puts the CRC-32 of the plain bytes behind a Snappy block. */
function checkedUnsnappy(block: Buffer): Uint8Array {
  const output = unsnappy(block.subarray(0, -CHECKSUM_SIZE));
  if (crc32(output) !== block.readUInt32BE(block.length - CHECKSUM_SIZE)) throw new Error('a block fails its checksum');
  return output;
}
