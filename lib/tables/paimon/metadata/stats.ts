import type { RunningBounds } from '../../../columns/bounds.ts';
import { fromRow, toValues } from '../../../columns/values.ts';
import { type DataType, isNested, STRING, type Value } from '../../../core/types.ts';
import type { AvroSchema } from '../../../files/avro.ts';
import { recordSchema } from '../../../files/avro.ts';
import { cutTextBounds } from '../../../table/text-bounds.ts';
import { EMPTY_ROW, type StoredRow, storeRow } from './binary-row.ts';

/** Bounds of some columns. A NULL bound or count is unknown. */
export interface ColumnStats {
  min: StoredRow;
  max: StoredRow;
  nullCounts: (number | null)[] | null;
}

export interface StatsRecord {
  _MIN_VALUES: Buffer;
  _MAX_VALUES: Buffer;
  _NULL_COUNTS: (number | null)[] | null;
}

export const NO_STATS: ColumnStats = { min: EMPTY_ROW, max: EMPTY_ROW, nullCounts: [] };

export function statsSchema(name: string): AvroSchema {
  return recordSchema(name, [
    { name: '_MIN_VALUES', type: 'bytes' },
    { name: '_MAX_VALUES', type: 'bytes' },
    { name: '_NULL_COUNTS', type: ['null', { type: 'array', items: ['null', 'long'] }], default: null },
  ]);
}

export function fromStatsRecord(record: StatsRecord): ColumnStats {
  const min = record._MIN_VALUES.toString('hex');
  const max = record._MAX_VALUES.toString('hex');
  return { min, max, nullCounts: record._NULL_COUNTS ?? null };
}

export function toStatsRecord({ min, max, nullCounts }: ColumnStats): StatsRecord {
  return { _MIN_VALUES: Buffer.from(min, 'hex'), _MAX_VALUES: Buffer.from(max, 'hex'), _NULL_COUNTS: nullCounts };
}

/** Strings are cut to `maxLength` characters, in a way that keeps them bounds. */
export function toStats(
  types: readonly DataType[],
  bounds: readonly RunningBounds[],
  maxLength = Infinity,
): ColumnStats {
  const pairs = types.map((type, i): Value[] => {
    // Java keeps no bounds of binary values, and orders them otherwise than Parquet does.
    const extremes = type.kind === 'binary' ? undefined : bounds[i].storable();
    const [min, max] = extremes ? toValues(extremes) : [null, null];
    if (typeof min !== 'string' || typeof max !== 'string') return [min, max];
    return cutTextBounds(min, max, maxLength);
  });
  const stored = types.map((type) => (isNested(type) ? STRING : type));
  const valuesAt = (end: number): Value[] => pairs.map((pair) => pair[end]);
  const row = (end: number): StoredRow => storeRow(fromRow(stored, valuesAt(end)));
  return { min: row(0), max: row(1), nullCounts: bounds.map(({ nullCount }) => nullCount) };
}
