import type { Bounds, RunningBounds } from '../../columns/bounds.ts';
import { type Column, countNulls, fixedColumn, floats, strideOf } from '../../columns/column.ts';
import { concat } from '../../columns/concat.ts';
import { slice } from '../../columns/slice.ts';
import { take } from '../../columns/take.ts';
import { fromValues } from '../../columns/values.ts';
import { hasKind } from '../../core/errors.ts';
import { BYTES, type DataType, isFloating, isNested, nullable } from '../../core/types.ts';
import type { Chunk } from './chunk.ts';
import { shred } from './flat/shred.ts';
import { Physical, type RowGroup, type SchemaElement, type Statistics } from './metadata.ts';
import { boundBytes, fromPhysical, physicalType, toPhysical } from './physical.ts';
import { type FileColumn, foreignType, isUnsigned } from './read-schema.ts';

/** Longer bounds would swell the footer, and are left out. */
const MAX_BOUND_BYTES = 1024;

/** `bounds` are those of this column alone. */
export function writeStatistics(column: Column, bounds: RunningBounds, element?: SchemaElement): Statistics {
  const extremes = bounds.storable();
  // A column that has a NaN has no extremes.
  const nanCount = isFloating(column.type) ? (extremes ? 0 : countNans(floats(column), column.nulls)) : undefined;
  const counts = { nullCount: bounds.nullCount, nanCount };
  if (!extremes || (element && !hasOrder(element))) return counts;
  const physical = toPhysical(extremes, element);
  const [min, max] = [0, 1].map((row) => boundBytes(slice(physical, row, row + 1)).slice());
  return Math.max(min.length, max.length) > MAX_BOUND_BYTES ? counts : { ...counts, min, max };
}

/** Gives the chunk of a float leaf its counts. `values` are the leaf's, with or without its NULLs. */
export function withNanCount(chunk: Chunk, values: Column): Chunk {
  const { metadata } = chunk;
  if (!isFloating(values.type)) return chunk;
  const counts = {
    nullCount: metadata.valueCount - values.length + countNulls(values),
    nanCount: countNans(floats(values), values.nulls),
  };
  // Old writers let a NaN into their comparisons, after which neither bound holds.
  const statistics = { ...(counts.nanCount === 0 && metadata.statistics), ...counts };
  return { ...chunk, metadata: { ...metadata, statistics } };
}

/** Whether any of these chunks holds floats, and does not say how many are NaN. */
export function lacksNanCount(chunks: readonly Chunk[], leaves: readonly SchemaElement[]): boolean {
  const isFloat = ({ type, logical }: SchemaElement): boolean =>
    type === Physical.float || type === Physical.double || logical?.float16 !== undefined;
  return leaves.some((leaf, i) => isFloat(leaf) && chunks[i].metadata.statistics?.nanCount === undefined);
}

/** As `withNanCount`, for the chunks of all leaves of a column. */
export function withNanCounts(chunks: readonly Chunk[], column: Column, type: DataType): Chunk[] {
  const leaves = isNested(type) ? shred(column, type).map(({ values }) => values) : [column];
  return leaves.map((values, leaf) => withNanCount(chunks[leaf], values));
}

function countNans(values: ArrayLike<number>, nulls: Uint8Array | undefined): number {
  let count = 0;
  for (let row = 0; row < values.length; row++) if (Number.isNaN(values[row]) && !nulls?.[row]) count++;
  return count;
}

/** INT96 has no order, and 16-bit floats and the types that we hold as bytes have another order than bytes do. */
function hasOrder(element: SchemaElement): boolean {
  return element.type !== Physical.int96 && !foreignType(element) && !element.logical?.float16;
}

/** Only the legacy bounds of signed integers were compared in their type's order. */
function isSignedInteger(element: SchemaElement): boolean {
  return (element.type === Physical.int32 || element.type === Physical.int64) && !isUnsigned(element);
}

/**
 * Picks the statistics that a chunk may take into a file of ours. Our footer vouches that all bounds are in their
 * type's order, where readers doubted those of the old file for its writer's name or for its stated order.
 */
export function keptStatistics(
  own: Statistics | undefined,
  element: SchemaElement,
  orderedByType: boolean,
): Statistics | undefined {
  if (!own) return undefined;
  // Some writers had put other things in this field before the format gave it a meaning.
  const nanCount = typeof own.nanCount === 'number' ? own.nanCount : undefined;
  if (isSignedInteger(element)) return { ...own, nanCount };
  if (!orderedByType || element.type === Physical.int96) return { nullCount: own.nullCount, nanCount };
  return { ...own, nanCount, legacyMin: undefined, legacyMax: undefined };
}

/** Whether a column's statistics mean what `comparator` means. */
export function hasBounds({ type, elements: [element], unreadable }: FileColumn): boolean {
  // Float bounds leave NaN out, INT96 has no order, and TIME may have been narrowed from finer units.
  if (isNested(type) || isFloating(type) || type.kind === 'time' || element.logical?.time) return false;
  return element.type !== Physical.int96 && !element.logical?.uuid && !unreadable;
}

/** Reads a column's bounds in each row group. */
export function readBounds(column: FileColumn, rowGroups: readonly RowGroup[]): Bounds | undefined {
  const statistics = rowGroups.map((group) => group.chunks[column.firstLeaf].metadata.statistics ?? {});
  return boundsFrom(
    column,
    statistics,
    rowGroups.map((group) => group.rowCount),
  );
}

/** Reads a column's bounds from the statistics of some row groups or pages. */
export function boundsFrom(
  column: FileColumn,
  statistics: readonly Statistics[],
  rowCounts: readonly number[],
): Bounds | undefined {
  if (!hasBounds(column)) return undefined;
  const [element] = column.elements;
  const type = nullable(column.type);
  const signed = isSignedInteger(element);
  const toColumn = (bounds: (Uint8Array | undefined)[]): Column => {
    // A cut string may end in the middle of a character, so it is compared but never checked as text.
    if (type.kind === 'string') return { ...physicalBounds(bounds, element.type), type };
    return fromPhysical(physicalBounds(bounds, element.type), element, type);
  };
  try {
    return {
      min: toColumn(statistics.map(({ min, legacyMin }) => min ?? (signed ? legacyMin : undefined))),
      max: toColumn(statistics.map(({ max, legacyMax }) => max ?? (signed ? legacyMax : undefined))),
      nullCounts: statistics.map(({ nullCount }) => nullCount),
      rowCounts,
    };
  } catch (error) {
    // A bound that Spark's old calendar leaves in doubt rules nothing out.
    if (hasKind(error, 'unsupported')) return undefined;
    throw error;
  }
}

/** Reads the least and the greatest value of a row group whose writer cuts no bound short. */
export function readExtremes(column: FileColumn, rowGroup: RowGroup): Column | undefined {
  const bounds = readBounds(column, [rowGroup]);
  const extremes = bounds && concat([bounds.min, bounds.max]);
  return extremes?.nulls?.includes(1) ? undefined : extremes;
}

function physicalBounds(bounds: readonly (Uint8Array | undefined)[], physical: number | undefined): Column {
  const type = physicalType({ type: physical });
  if (type === BYTES) {
    const values = bounds.map((bound) => bound ?? null);
    return fromValues(BYTES, values);
  }
  const width = strideOf(type) * 4;
  const size = physical === Physical.boolean ? 1 : width;
  const bytes = new Uint8Array(bounds.length * width);
  const nulls = Uint8Array.from(bounds, (bound) => Number(bound?.length !== size));
  bounds.forEach((bound, row) => {
    if (bound?.length === size) bytes.set(bound, row * width);
  });
  return fixedColumn(type, new Int32Array(bytes.buffer), nulls);
}

/** Keeps the bounds of some of a file's row groups. */
export function inRowGroups(bounds: Bounds | undefined, rowGroups: readonly number[]): Bounds | undefined {
  if (!bounds) return undefined;
  const groups = Int32Array.from(rowGroups);
  const nullCounts = rowGroups.map((group) => bounds.nullCounts[group]);
  const rowCounts = rowGroups.map((group) => bounds.rowCounts[group]);
  return { min: take(bounds.min, groups), max: take(bounds.max, groups), nullCounts, rowCounts };
}
