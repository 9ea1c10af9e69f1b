import { decodeBlock, encodeBlock } from '../../columns/block.ts';
import type { Bounds } from '../../columns/bounds.ts';
import { cast } from '../../columns/cast.ts';
import { concat } from '../../columns/concat.ts';
import { constant } from '../../columns/take.ts';
import { hasKind } from '../../core/errors.ts';
import { bindNames, namesOf } from '../../core/names.ts';
import { type DataType, isNested, nullable, scaleOf, type Value } from '../../core/types.ts';
import { widensTo } from '../../core/widening.ts';
import { type Expr, mayMatch } from '../../expr/index.ts';
import type { ParquetReader } from '../../files/parquet/reader.ts';
import type { Spec } from '../../spec/spec.ts';
import { mapSpec } from '../../spec/visit.ts';
import { parseValue } from '../../table/paths/hive-partitions.ts';
import { type FolderFile, type FolderSchema, type SurveyedFile, samplesOf } from './folder.ts';

/**
 * A job reads each footer before its conditions are compiled, since they need the folder's types. So the survey keeps
 * the bounds of the columns that the job may filter by, and pruning needs no second request for each file.
 */

const MAX_KEPT_COLUMNS = 16;

/** A column's bounds in the row groups of one file, as plain JSON. */
export interface KeptBounds {
  /** The column's position in the file. */
  position: number;
  /** The least and the greatest values, as a block in Base64. */
  extremes: string;
  nullCounts: (number | null)[];
}

/** The keys and conditions of a job, as lower-case text that has the name of any column which can prune files. */
export function conditionsOf(spec: Spec): string {
  const texts: unknown[] = [];
  mapSpec(spec, {
    part(part) {
      const { on, leftOn, rightOn, where, condition, query } = part;
      texts.push(on, leftOn, rightOn, where, condition, /\b(?:where|on|using)\b.*/is.exec(String(query))?.[0]);
      return part;
    },
  });
  return JSON.stringify(texts.filter((text) => text !== undefined)).toLowerCase();
}

export function keepBounds(parquet: ParquetReader, conditions: string): KeptBounds[] {
  const named = [...parquet.columns.entries()].filter(([, { name }]) => conditions.includes(name.toLowerCase()));
  return named.slice(0, MAX_KEPT_COLUMNS).flatMap(([position]) => {
    const bounds = boundsUnlessDamaged(parquet, position);
    if (!bounds) return [];
    const block = encodeBlock({ length: bounds.min.length, columns: [bounds.min, bounds.max] });
    const nullCounts = bounds.nullCounts.map((count) => count ?? null);
    return [{ position, extremes: Buffer.from(block).toString('base64'), nullCounts }];
  });
}

/** For each file, the row groups that have rows, and in which the condition may hold by the bounds that were kept. */
export function pruneRowGroups(
  schema: FolderSchema,
  files: readonly (FolderFile & SurveyedFile)[],
  where: Expr,
): number[][] {
  const names = namesOf(schema.fields);
  const positions = new Map(samplesOf(files).map((sample) => [sample, bindNames(names, namesOf(sample.columns))]));
  const rowCounts = files.flatMap((file) => file.rowCounts);
  const keep = mayMatch(where, rowCounts.length, (column) => {
    const type = nullable(schema.fields[column].type);
    if (isNested(type) || files.length === 0) return undefined;
    const depth = schema.partition.indexOf(column);
    const parts = files.map((file) => {
      const position = positions.get(file.sample)?.[column] ?? -1;
      if (depth < 0 && position >= 0) return restoreBounds(file, position, type);
      return constantBounds(type, depth < 0 ? null : parseValue(file.values[depth], type), file.rowCounts);
    });
    return {
      min: concat(parts.map(({ min }) => min)),
      max: concat(parts.map(({ max }) => max)),
      nullCounts: parts.flatMap(({ nullCounts }) => nullCounts),
      rowCounts,
    };
  });
  let next = 0;
  return files.map((file) => [...file.rowCounts.keys()].filter((group) => keep[next++] && file.rowCounts[group] > 0));
}

/** The bounds of a column that has one value in a whole file. */
export function constantBounds(type: DataType, value: Value, rowCounts: readonly number[]): Bounds {
  const bound = constant(type, value, rowCounts.length);
  return { min: bound, max: bound, nullCounts: rowCounts.map((rows) => (value === null ? rows : 0)), rowCounts };
}

/** Converts the bounds of a file's column to the folder's type, unless that could fail. */
export function widenBounds(bounds: Bounds | undefined, own: DataType, type: DataType): Bounds | undefined {
  const isComparable = bounds && widensTo(own, type) && scaleOf(own) === scaleOf(type);
  return isComparable ? { ...bounds, min: cast(bounds.min, type), max: cast(bounds.max, type) } : undefined;
}

function restoreBounds({ sample, bounds, rowCounts }: SurveyedFile, position: number, type: DataType): Bounds {
  const own = nullable(sample.columns[position].type);
  const restore = ({ extremes, nullCounts }: KeptBounds): Bounds => {
    const [min, max] = decodeBlock(Buffer.from(extremes, 'base64'), [own, own]).columns;
    return { min, max, nullCounts: nullCounts.map((count) => count ?? undefined), rowCounts };
  };
  const kept = bounds.find((each) => each.position === position);
  return (
    widenBounds(kept && restore(kept), own, type) ?? {
      ...constantBounds(type, null, rowCounts),
      nullCounts: rowCounts.map(() => undefined),
    }
  );
}

/** The job may never read this file, or filter by this column. If it does, the file's reader reports the damage. */
function boundsUnlessDamaged(parquet: ParquetReader, position: number): Bounds | undefined {
  try {
    return parquet.bounds(position);
  } catch (error) {
    if (hasKind(error, 'corrupt', 'invalid')) return undefined;
    throw error;
  }
}
