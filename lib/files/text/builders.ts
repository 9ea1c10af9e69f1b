import { bytesColumn, type Column, fixedColumn, listColumn, strideOf, structColumn } from '../../columns/column.ts';
import { fillWith } from '../../columns/concat.ts';
import { bytesWithSlack, copyBytes, copyLoosely, viewWithSlack } from '../../columns/slack.ts';
import { fixedWriter } from '../../columns/values.ts';
import { invalid } from '../../core/errors.ts';
import { parseScalar } from '../../core/parse-scalar.ts';
import { type DataType, itemType, type TypeOf, type Value } from '../../core/types.ts';
import { MiB } from '../../core/units.ts';
import { columnParser } from './column-parsers.ts';
import { type Grid, SPECIAL } from './grid.ts';
import { MAX_BUILT_BYTES } from './limits.ts';
import { plainParser } from './plain-parsers.ts';

/** Text gets this much more room than it is expected to need. */
const SPARE_ROOM = 1.1;
/** A column would hold on to too much memory with a buffer of which it uses less than this. */
const MIN_USED_SHARE = 0.8;

/** The size of the batch that some builders are making together. */
export interface BatchSize {
  bytes: number;
}

/** An array with room for `length` elements and the content of the given one, which it is if that has the room. */
export function withRoom<T extends Uint8Array | Int32Array>(array: T, length: number): T {
  if (length <= array.length) return array;
  const larger = new (array.constructor as new (length: number) => T)(Math.max(length, 2 * array.length));
  larger.set(array);
  return larger;
}

/** Grows a column a value at a time. Its buffers serve batch after batch, unless they were made to measure. */
export abstract class Builder {
  readonly type: DataType;
  length = 0;
  protected readonly meter: BatchSize;
  /** `stride` words for each row, after `lead` words of zero. */
  protected words: Int32Array;
  /** Whether `expect` has sized the buffers for this batch. */
  protected isSized = false;
  readonly #stride: number;
  readonly #lead: number;
  #nulls = new Uint8Array(1);
  #hasNulls = false;

  constructor(type: DataType, meter: BatchSize, stride: number, lead: number) {
    this.type = type;
    this.meter = meter;
    this.words = new Int32Array(lead + stride);
    this.#stride = stride;
    this.#lead = lead;
  }

  pushNull(): void {
    if (this.type.notNull) throw invalid('NULL is not allowed');
    this.pad();
  }

  /** Adds a NULL whatever the type says, as is needed under a NULL parent. */
  pad(): void {
    this.#nulls[this.length] = 1;
    this.#hasNulls = true;
    this.closeRow();
  }

  /** Takes back the rows from `length` on, with any part of a row that was begun. */
  truncate(length: number): void {
    this.#nulls.fill(0, length, this.length + 1);
    this.length = length;
  }

  /** Hands over the rows so far, and starts again. */
  finish(): Column {
    const nulls = this.#hasNulls ? this.#nulls.slice(0, this.length) : undefined;
    const used = this.#lead + this.length * this.#stride;
    const handsOver = this.handsOver(used, this.words.length);
    const column = this.build(handsOver ? this.words.subarray(0, used) : this.words.slice(0, used), nulls);
    if (handsOver) {
      this.words = new Int32Array(this.#lead + this.#stride);
      this.#nulls = new Uint8Array(1);
    } else this.#nulls.fill(0);
    this.isSized = false;
    this.#hasNulls = false;
    this.length = 0;
    return column;
  }

  /** Ends a row, and leaves room for the next. */
  closeRow(): void {
    this.meter.bytes += 4 * this.#stride + 1;
    if (++this.length < this.#nulls.length) return;
    if (this.meter.bytes > MAX_BUILT_BYTES) throw invalid(`the row takes over ${MAX_BUILT_BYTES / MiB} MiB in memory`);
    this.reserve(0);
  }

  /** Makes room for some more rows, and for the one after them. */
  reserve(rows: number): void {
    this.#nulls = withRoom(this.#nulls, this.length + rows + 1);
    this.words = withRoom(this.words, this.#lead + this.#nulls.length * this.#stride);
  }

  /** Makes room for this many rows in all, if they are like those so far. */
  expect(rows: number): void {
    this.isSized = true;
    this.reserve(Math.max(rows - this.length, 0));
  }

  /** Whether a buffer itself becomes a part of the column, instead of being copied. */
  protected handsOver(used: number, room: number): boolean {
    return this.isSized && used >= MIN_USED_SHARE * room;
  }

  /** Ends rows for which there was room, and returns their count. */
  protected closeRows(count: number): number {
    this.meter.bytes += count * (4 * this.#stride + 1);
    this.length += count;
    return count;
  }

  protected abstract build(words: Int32Array, nulls: Uint8Array | undefined): Column;
}

export class FixedBuilder extends Builder {
  /** These decide which text `pushPlain` and `pushPlainCells` take. */
  parser = plainParser(this.type);
  columnParser = columnParser(this.type);
  readonly #stride = strideOf(this.type);
  readonly #scratch = new Int32Array(this.#stride);
  readonly #write = fixedWriter(fixedColumn(this.type, this.#scratch));

  constructor(type: DataType, meter: BatchSize) {
    super(type, meter, strideOf(type), 0);
  }

  /** Adds a value if it has its ordinary spelling, and says whether it did. */
  pushPlain(bytes: Buffer, start: number, end: number): boolean {
    if (!this.parser(bytes, start, end, this.words, this.length * this.#stride)) return false;
    this.closeRow();
    return true;
  }

  /** Adds a cell of a grid and those below it, for as long as they are plain, and says how many. They must have room. */
  pushPlainCells(grid: Grid, cell: number, count: number): number {
    return this.closeRows(this.columnParser(grid, cell, count, this.words, this.length * this.#stride));
  }

  pushValue(value: Value): void {
    this.#write(0, value);
    this.words.set(this.#scratch, this.length * this.#stride);
    this.closeRow();
  }

  protected build(words: Int32Array, nulls: Uint8Array | undefined): Column {
    return fixedColumn(this.type, words, nulls);
  }
}

export class BytesBuilder extends Builder {
  /** Reads the text that `pushPlain` does not take. */
  parse = (text: string): Value => parseScalar(text, this.type);
  readonly #maxPlainBytes: number;
  #bytes = bytesWithSlack(0);
  #view = viewWithSlack(this.#bytes);
  #size = 0;

  constructor(type: TypeOf<'string' | 'binary'>, meter: BatchSize) {
    super(type, meter, 1, 1);
    this.#maxPlainBytes = type.kind === 'string' && !type.uuid ? (type.length ?? MAX_BUILT_BYTES) : -1;
  }

  /** Adds valid UTF-8 if it is itself a value of the type, and says whether it did. */
  pushPlain(bytes: Buffer, start: number, end: number): boolean {
    if (end - start > this.#maxPlainBytes) return false;
    this.#append(bytes, start, end - start);
    return true;
  }

  /** As for a fixed width. It also stops where the bytes have no room. */
  pushPlainCells({ view, starts, ends, kinds, width }: Grid, first: number, count: number): number {
    const offsets = this.words;
    const target = this.#view;
    const room = this.#bytes.length;
    const longest = this.#maxPlainBytes;
    const at = this.length + 1;
    let to = this.#size;
    let row = 0;
    for (let cell = first; row < count; row++, cell += width) {
      const size = ends[cell] - starts[cell];
      if (kinds[cell] >= SPECIAL || size > longest || to + size > room) break;
      copyLoosely(view, starts[cell], target, to, size);
      to += size;
      offsets[at + row] = to;
    }
    this.meter.bytes += to - this.#size;
    this.#size = to;
    return this.closeRows(row);
  }

  pushValue(value: Value): void {
    const bytes = typeof value === 'string' ? Buffer.from(value) : (value as Uint8Array);
    this.#append(bytes, 0, bytes.length);
  }

  override expect(rows: number): void {
    const size = Math.ceil((this.#size / this.length) * rows * SPARE_ROOM);
    if (size > this.#bytes.length) this.#resize(size);
    super.expect(rows);
  }

  override truncate(length: number): void {
    this.#size = this.words[length];
    super.truncate(length);
  }

  override closeRow(): void {
    this.words[this.length + 1] = this.#size;
    super.closeRow();
  }

  protected build(offsets: Int32Array, nulls: Uint8Array | undefined): Column {
    const handsOver = this.handsOver(this.#size, this.#bytes.length);
    const used = this.#bytes.subarray(0, this.#size);
    const bytes = handsOver ? used : fillWith(bytesWithSlack(used.length), [used]);
    this.#size = 0;
    // Room kept in every column for its largest batch would add up to far more than one batch.
    if (handsOver || this.#bytes.length > 4 * bytes.length) this.#resize(0);
    return bytesColumn(this.type, offsets, bytes, nulls);
  }

  #append(bytes: Uint8Array, start: number, size: number): void {
    if (this.#size + size > this.#bytes.length) this.#resize(Math.max(this.#size + size, 2 * this.#bytes.length));
    copyBytes(bytes, start, this.#bytes, this.#size, size);
    this.#size += size;
    this.meter.bytes += size;
    this.closeRow();
  }

  #resize(room: number): void {
    const bytes = bytesWithSlack(room);
    bytes.set(this.#bytes.subarray(0, this.#size));
    this.#bytes = bytes;
    this.#view = viewWithSlack(bytes);
  }
}

/** A row is what `items` gained since the last `closeRow`. */
export class ListBuilder extends Builder {
  readonly items: AnyBuilder;

  constructor(type: TypeOf<'array' | 'map'>, meter: BatchSize) {
    super(type, meter, 1, 1);
    this.items = builderOf(itemType(type), meter);
  }

  override truncate(length: number): void {
    this.items.truncate(this.words[length]);
    super.truncate(length);
  }

  override closeRow(): void {
    this.words[this.length + 1] = this.items.length;
    super.closeRow();
  }

  protected build(offsets: Int32Array, nulls: Uint8Array | undefined): Column {
    return listColumn(this.type, offsets, this.items.finish(), nulls);
  }
}

/** Each child gains one value before `closeRow`. */
export class StructBuilder extends Builder {
  readonly children: AnyBuilder[];

  constructor(type: TypeOf<'row'>, meter: BatchSize) {
    super(type, meter, 0, 0);
    this.children = type.fields.map((field) => builderOf(field.type, meter));
  }

  override truncate(length: number): void {
    for (const child of this.children) child.truncate(length);
    super.truncate(length);
  }

  override pad(): void {
    for (const child of this.children) child.pad();
    super.pad();
  }

  protected build(_: Int32Array, nulls: Uint8Array | undefined): Column {
    const children = this.children.map((child) => child.finish());
    return structColumn(this.type, children, nulls);
  }
}

export type ScalarBuilder = FixedBuilder | BytesBuilder;
export type AnyBuilder = ScalarBuilder | ListBuilder | StructBuilder;

export function builderOf(type: DataType, meter: BatchSize): AnyBuilder {
  switch (type.kind) {
    case 'string':
    case 'binary':
      return new BytesBuilder(type, meter);
    case 'array':
    case 'map':
      return new ListBuilder(type, meter);
    case 'row':
      return new StructBuilder(type, meter);
    default:
      return new FixedBuilder(type, meter);
  }
}
