import { extremesOf } from '../../../columns/bounds.ts';
import {
  type BytesColumn,
  bytesOf,
  type Column,
  columnBytes,
  countNulls,
  type FixedColumn,
  strideOf,
  valueBytes,
  wordsOf,
} from '../../../columns/column.ts';
import { concat } from '../../../columns/concat.ts';
import { groupRows } from '../../../columns/key-index.ts';
import { rowsOtherThan } from '../../../columns/positions.ts';
import { Scratch } from '../../../columns/scratch.ts';
import { slice, usedBytes } from '../../../columns/slice.ts';
import { take } from '../../../columns/take.ts';
import { type DataType, type Field, MAX_NARROW_PRECISION } from '../../../core/types.ts';
import { MiB } from '../../../core/units.ts';
import type { Chunk } from '../chunk.ts';
import { Codec, Encoding, Physical, type SchemaElement } from '../metadata.ts';
import { decimalsToBytes, toPhysical } from '../physical.ts';
import { isLeaf, readSchema } from '../read-schema.ts';
import { withNanCount } from '../statistics.ts';
import { leafElement, withRoot } from '../write-schema.ts';
import { ChunkBuilder } from './chunk-builder.ts';
import { encodeDeltas } from './delta.ts';
import { encodeSharedPrefix } from './delta-bytes.ts';
import { buildDictionary, type Entries } from './dictionary.ts';
import { bitWidth, encodeHybrid, encodeRepeat } from './hybrid.ts';
import { countOf, leavesOf } from './nesting.ts';
import { encodePlain } from './plain.ts';
import { shred } from './shred.ts';

const PAGE_BYTES = MiB;
const NO_PREFIX = new Uint8Array();

/** Holds a page's values. */
const valueScratch = new Scratch();

type Encoded = [encoding: number, ...parts: Uint8Array[]];

export interface FlatChunk {
  chunk: Chunk;
  /** Some of the column's values, among them the least and the greatest. */
  distinct: Column;
}

export interface FlatStyle {
  element?: Omit<SchemaElement, 'name'>;
  codec?: number;
  /** Whether integers may be stored as deltas, which Spark's fast reader takes only from 3.3 on. */
  deltas?: boolean;
  /** Whether wide decimals may store their shared bytes once. Polars and DuckDB 1.3, among others, cannot read that. */
  prefixes?: boolean;
  /** The first entries of the dictionary, whether or not a row has them. */
  categories?: Column;
  /** The size of a page before it is encoded, where that is not the usual one. */
  pageBytes?: number;
}

/** A chunk that has its dictionary, if any, and waits for its data pages. */
interface OpenChunk {
  chunk: ChunkBuilder;
  pageCount: number;
  distinct: Column;
  encode(start: number, end: number): Encoded;
}

/** Encodes a scalar column: with a dictionary where values repeat, else numbers as deltas, else plainly. */
export function encodeFlat(column: Column, { type }: Field, style: FlatStyle): FlatChunk {
  const { length } = column;
  const present = column.nulls?.includes(1) ? take(column, rowsOtherThan(column.nulls, 1)) : column;
  const dense = present.nulls ? { ...present, nulls: undefined } : present;
  const { chunk, pageCount, distinct, encode } = openChunk(dense, type, length, style);
  const pageRows = Math.ceil(length / pageCount);
  for (let start = 0, done = 0; start < length; start += pageRows) {
    const page = slice(column, start, Math.min(start + pageRows, length));
    const end = done + page.length - countNulls(page);
    const [encoding, ...parts] = encode(done, end);
    chunk.addData(page.length, encoding, type.notNull ? parts : [...encodeNulls(page), ...parts]);
    done = end;
  }
  return { chunk: chunk.finish(), distinct };
}

/** Encodes a nested column as the chunks of the leaves that `elements` describe. Every page begins with a row. */
export function encodeNested(column: Column, elements: SchemaElement[], { codec, pageBytes }: FlatStyle): Chunk[] {
  const [{ type }] = readSchema(withRoot([elements]), () => 6);
  const leafElements = elements.filter(isLeaf);
  const depths = leavesOf(type).map(({ depth }) => depth);
  return shred(column, type).map(({ definitions, repetitions, values }, leaf) => {
    const { length } = definitions;
    const { definition, repetition } = depths[leaf];
    const style = { element: leafElements[leaf], codec, pageBytes, deltas: false };
    const { chunk, pageCount, encode } = openChunk(values, values.type, length, style);
    const firstRows: number[] = [];
    for (let start = 0, done = 0, row = 0; start < length; ) {
      const nextRow = repetitions.indexOf(0, start + Math.ceil(length / pageCount));
      const end = nextRow < 0 ? length : nextRow;
      const present = countOf(definitions.subarray(start, end), definition);
      const [encoding, ...parts] = encode(done, done + present);
      chunk.addData(end - start, encoding, [
        ...encodeLevels(repetitions.subarray(start, end), repetition),
        ...encodeLevels(definitions.subarray(start, end), definition),
        ...parts,
      ]);
      firstRows.push(row);
      row += countOf(repetitions.subarray(start, end), 0);
      start = end;
      done += present;
    }
    return withNanCount({ ...chunk.finish(), firstRows }, values);
  });
}

/** `dense` has the values of a chunk of `entryCount` entries, without its NULLs. */
function openChunk(dense: Column, type: DataType, entryCount: number, style: FlatStyle): OpenChunk {
  const { element = leafElement(type), codec = Codec.zstd, deltas = true, prefixes = false, categories } = style;
  const extremes = prefixes && isWideDecimal(type) && dense.length > 0 ? extremesOf(dense) : undefined;
  const prefix = extremes ? sharedPrefix(toPhysical(extremes, element) as BytesColumn) : NO_PREFIX;
  const values =
    prefix.length > 0
      ? decimalsToBytes(dense as FixedColumn, (element.typeLength as number) - prefix.length)
      : toPhysical(dense, element);
  const lengths = element.type === Physical.bytes ? valueBytes(values as BytesColumn) : undefined;
  const chunk = new ChunkBuilder(element.type as number, entryCount, codec, lengths);

  const candidates = categories ? concat([categories, dense]) : dense;
  const dictionary = categories ? dictionaryAfter(categories.length, candidates) : buildDictionary(values);
  const entries = dictionary && take(candidates, dictionary.firstRows);
  if (entries) chunk.addDictionary(entries.length, encodePlain(toPhysical(entries, element), element, valueScratch));
  const size = dictionary?.indexes.byteLength ?? columnBytes(values);
  return {
    chunk,
    pageCount: Math.max(Math.ceil(size / (style.pageBytes ?? PAGE_BYTES)), 1),
    distinct: categories ? dense : (extremes ?? entries ?? dense),
    encode: (start, end) =>
      dictionary
        ? encodeIndexes(dictionary, start, end)
        : encodeValues(slice(values, start, end), element, deltas, prefix),
  };
}

/** Builds the dictionary of a column whose first `count` rows are only there to give the first entries. */
function dictionaryAfter(count: number, column: Column): Entries {
  const { groups, firstRows } = groupRows([column], column.length);
  return { firstRows: Int32Array.from(firstRows), indexes: groups.subarray(count) };
}

function isWideDecimal(type: DataType): boolean {
  return type.kind === 'decimal' && type.precision > MAX_NARROW_PRECISION;
}

/**
 * Finds the bytes, short of the last, that all decimals between the extremes begin with. Most of a wide decimal is
 * such padding, which is slow to compress. Too few to pay for the encoding count as none.
 */
function sharedPrefix(extremes: BytesColumn): Uint8Array {
  const [least, greatest] = [0, 1].map((row) => usedBytes(slice(extremes, row, row + 1) as BytesColumn));
  const shared = least.findIndex((byte, i) => byte !== greatest[i] || i === least.length - 1);
  return 3 * shared >= least.length ? least.subarray(0, shared) : NO_PREFIX;
}

function encodeNulls({ nulls, length }: Column): Uint8Array[] {
  return withSize(nulls?.includes(1) ? encodeHybrid(levelsOf(nulls), 1) : encodeRepeat(1, 1, length));
}

function encodeLevels(levels: Int32Array, greatest: number): Uint8Array[] {
  return greatest === 0 ? [] : withSize(encodeHybrid(levels, bitWidth(greatest)));
}

function withSize(levels: Uint8Array): Uint8Array[] {
  return [bytesOf(Int32Array.of(levels.length)), levels];
}

function levelsOf(nulls: Uint8Array): Int32Array {
  const levels = new Int32Array(nulls.length);
  for (let row = 0; row < nulls.length; row++) levels[row] = 1 - nulls[row];
  return levels;
}

function encodeIndexes({ firstRows, indexes }: Entries, start: number, end: number): Encoded {
  const width = Math.max(bitWidth(firstRows.length - 1), 1);
  return [Encoding.rleDictionary, Uint8Array.of(width), encodeHybrid(indexes.subarray(start, end), width)];
}

function encodeValues(
  values: Column,
  element: Omit<SchemaElement, 'name'>,
  mayUseDeltas: boolean,
  prefix: Uint8Array,
): Encoded {
  if (prefix.length > 0 && values.length > 0)
    return [Encoding.deltaBytes, ...encodeSharedPrefix(prefix, values as BytesColumn)];
  const integers = element.type === Physical.int32 || element.type === Physical.int64;
  const deltas =
    integers && mayUseDeltas ? encodeDeltas(wordsOf(values), strideOf(values.type), valueScratch) : undefined;
  return deltas ? [Encoding.delta, deltas] : [Encoding.plain, encodePlain(values, element, valueScratch)];
}
