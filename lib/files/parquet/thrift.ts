import { asBuffer } from '../../columns/column.ts';

/**
 * This file converts Thrift's compact protocol straight between bytes and named fields. A library's numbered structs
 * and BigInts need a second pass, and the two passes took a twentieth of a job's CPU.
 */

/** Gives a Thrift struct's fields their names: each has its id, in ascending order, and how to convert it if at all. */
export interface StructLayout {
  [name: string]: number | [id: number, form: 'long' | 'text' | StructLayout];
}

type Struct = Record<string, unknown>;
type Form = 'long' | 'text' | StructLayout | undefined;

interface Field {
  name: string;
  id: number;
  form: Form;
}

const Type = { true: 1, false: 2, byte: 3, i16: 4, i32: 5, i64: 6, double: 7, binary: 8, list: 9, set: 10, struct: 12 };
/** Half a byte holds a list's length, or the step from one field's id to the next, up to this number. */
const NIBBLE = 15;
const NO_FIELDS: StructLayout = {};

/** Decodes the struct at `offset`, and says where it ends. Fields that the layout does not name are dropped. */
export function decodeStruct<T>(bytes: Uint8Array, offset: number, layout: StructLayout): [T, number] {
  const decoder = new Decoder(bytes, offset);
  return [decoder.struct(layout) as T, decoder.offset];
}

/** A number is written as an i32, or as an i64 where its form is `long`. */
export function encodeStruct(struct: object, layout: StructLayout): Uint8Array {
  const bytes: number[] = [];
  writeStruct(bytes, struct as Struct, layout);
  return new Uint8Array(bytes);
}

class Decoder {
  offset: number;
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array, offset: number) {
    this.#bytes = bytes;
    this.offset = offset;
  }

  struct(layout: StructLayout): Struct {
    const fields = fieldsOf(layout);
    const struct: Struct = {};
    for (let id = 0, header = this.#byte(); header !== 0; header = this.#byte()) {
      const type = header & NIBBLE;
      id = header >> 4 === 0 ? this.#signed() : id + (header >> 4);
      const field = fields[id];
      const value = type <= Type.false ? type === Type.true : this.#value(type, field?.form);
      if (field) struct[field.name] = value;
    }
    return struct;
  }

  #value(type: number, form: Form): unknown {
    if (type >= Type.i16 && type <= Type.i64) return this.#signed();
    if (type === Type.struct) return this.struct(typeof form === 'object' ? form : NO_FIELDS);
    if (type === Type.list || type === Type.set) return this.#list(form);
    if (type === Type.true || type === Type.false) return this.#byte() === Type.true;
    if (type === Type.byte) return (this.#byte() << 24) >> 24;
    if (type === Type.double) return asBuffer(this.#take(8)).readDoubleLE();
    if (type !== Type.binary) throw new Error(`its metadata has the unknown Thrift type ${type}`);
    const bytes = this.#take(this.#unsigned());
    return form === 'text' ? asBuffer(bytes).toString() : bytes;
  }

  #list(form: Form): unknown[] {
    const header = this.#byte();
    const length = header >> 4 === NIBBLE ? this.#unsigned() : header >> 4;
    const items: unknown[] = [];
    while (items.length < length) items.push(this.#value(header & NIBBLE, form));
    return items;
  }

  #signed(): number {
    const zigzag = this.#unsigned();
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }

  /** The result is exact up to 2^53. */
  #unsigned(): number {
    for (let value = 0, factor = 1; ; factor *= 128) {
      const byte = this.#byte();
      value += (byte & 127) * factor;
      if (byte < 128) return value;
    }
  }

  #byte(): number {
    if (!(this.offset < this.#bytes.length)) throw new Error('its metadata ends too soon');
    return this.#bytes[this.offset++];
  }

  #take(size: number): Uint8Array {
    if (!(size <= this.#bytes.length - this.offset)) throw new Error('its metadata ends too soon');
    this.offset += size;
    return new Uint8Array(this.#bytes.buffer, this.#bytes.byteOffset + this.offset - size, size);
  }
}

function writeStruct(bytes: number[], struct: Struct, layout: StructLayout): void {
  const fields = fieldsOf(layout);
  for (let id = 1, last = 0; id < fields.length; id++) {
    const field = fields[id];
    const value = field && struct[field.name];
    if (!field || value === undefined) continue;
    const type = typeOf(value, field.form);
    if (field.id - last <= NIBBLE) bytes.push(((field.id - last) << 4) | type);
    else bytes.push(type, 2 * field.id);
    if (type > Type.false) writeValue(bytes, value, type, field.form);
    last = field.id;
  }
  bytes.push(0);
}

function writeValue(bytes: number[], value: unknown, type: number, form: Form): void {
  if (typeof value === 'number') writeUnsigned(bytes, value < 0 ? -2 * value - 1 : 2 * value);
  else if (typeof value === 'boolean') bytes.push(value ? Type.true : Type.false);
  else if (type === Type.struct) writeStruct(bytes, value as Struct, typeof form === 'object' ? form : NO_FIELDS);
  else if (Array.isArray(value)) {
    // A list of booleans has the type of `true`, whatever it holds.
    const itemType = typeOf(value[0] === false ? true : value[0], form);
    bytes.push((Math.min(value.length, NIBBLE) << 4) | itemType);
    if (value.length >= NIBBLE) writeUnsigned(bytes, value.length);
    for (let i = 0; i < value.length; i++) writeValue(bytes, value[i], itemType, form);
  } else {
    const binary = typeof value === 'string' ? Buffer.from(value) : (value as Uint8Array);
    writeUnsigned(bytes, binary.length);
    for (let i = 0; i < binary.length; i++) bytes.push(binary[i]);
  }
}

function writeUnsigned(bytes: number[], value: number): void {
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push((rest % 128) | 128);
  bytes.push(rest);
}

function typeOf(value: unknown, form: Form): number {
  if (typeof value === 'number') return form === 'long' ? Type.i64 : Type.i32;
  if (typeof value === 'boolean') return value ? Type.true : Type.false;
  if (typeof value === 'string' || value instanceof Uint8Array) return Type.binary;
  return Array.isArray(value) ? Type.list : Type.struct;
}

const fieldLists = new Map<StructLayout, (Field | undefined)[]>();

/** Lists a layout's fields, each at the index of its id. */
function fieldsOf(layout: StructLayout): (Field | undefined)[] {
  return fieldLists.get(layout) ?? listFields(layout);
}

function listFields(layout: StructLayout): (Field | undefined)[] {
  const fields: Field[] = [];
  for (const [name, field] of Object.entries(layout)) {
    const [id, form] = typeof field === 'number' ? [field] : field;
    fields[id] = { name, id, form };
  }
  fieldLists.set(layout, fields);
  return fields;
}
