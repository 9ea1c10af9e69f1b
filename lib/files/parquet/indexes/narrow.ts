import type { Bounds } from '../../../columns/bounds.ts';
import { strideOf } from '../../../columns/column.ts';
import { firstWhere } from '../../../columns/compare.ts';
import { rowsHolding } from '../../../columns/positions.ts';
import { lazily, range } from '../../../core/collections.ts';
import { type DataType, isUuid, scaleOf } from '../../../core/types.ts';
import { KiB } from '../../../core/units.ts';
import { type Expr, mayMatch, requiredValues } from '../../../expr/index.ts';
import type { ParquetReader } from '../reader.ts';
import { batchesWithin, type Selection, type Share, selectAmong, selectedCount, selectedFlags } from '../selection.ts';
import type { Segments } from './file-indexes.ts';

/** Below this stored size, reading a row group costs no more than asking its indexes. */
const MIN_GROUP_BYTES = 128 * KiB;
/** For more values, some would pass nearly every Bloom filter by chance. */
const MAX_HASHED_VALUES = 1024;

/** Whether a row group may have a matching row, or which of its segments may. */
type Verdict = boolean | { starts: number[]; kept: boolean[] };

export interface StoredFilter {
  where: Expr;
  /** The file's column that has the values of one of the condition's columns unchanged, if there is one. */
  positionOf(column: number): number | undefined;
}

/**
 * Leaves out of each selection the rows that page indexes and Bloom filters rule out. It gives undefined for one of
 * which no row remains, and keeps one whole if most rows do.
 */
export async function narrowByIndexes(
  parquet: ParquetReader,
  selections: readonly Selection[],
  filter: StoredFilter,
): Promise<(Selection | undefined)[]> {
  const rowGroups = selections.map(({ start }) => parquet.rowGroupAt(start));
  const verdicts = await testRowGroups(parquet, [...new Set(rowGroups)], filter);
  return selections.map((selection) => withVerdict(parquet, selection, verdicts));
}

/** Plans the read of some columns in some row groups, or in a share of one, where a filter may hold. */
export async function selectBatches(
  parquet: ParquetReader,
  { rowGroups, within }: { rowGroups: readonly number[]; within?: Share },
  columns: readonly number[],
  filter: StoredFilter | undefined,
): Promise<Selection[]> {
  const verdicts = filter ? await testRowGroups(parquet, rowGroups, filter) : new Map<number, Verdict>();
  const kept = rowGroups.filter((group) => verdicts.get(group) !== false);
  return batchesWithin(await parquet.batches(kept, columns), within).flatMap(
    (batch) => withVerdict(parquet, batch, verdicts) ?? [],
  );
}

async function testRowGroups(
  parquet: ParquetReader,
  rowGroups: readonly number[],
  filter: StoredFilter,
): Promise<Map<number, Verdict>> {
  const all = range(parquet.columns.length);
  const asked = rowGroups.filter((group) => parquet.storedBytes(group, all) >= MIN_GROUP_BYTES);
  if (asked.length === 0) return new Map();
  const tests = new IndexTests(parquet, filter);
  return new Map(await Promise.all(asked.map(async (group) => [group, await tests.run(group)] as const)));
}

function withVerdict(
  parquet: ParquetReader,
  selection: Selection,
  verdicts: ReadonlyMap<number, Verdict>,
): Selection | undefined {
  const group = parquet.rowGroupAt(selection.start);
  const verdict = verdicts.get(group) ?? true;
  if (typeof verdict === 'boolean') return verdict ? selection : undefined;
  return inSegments(selection, parquet.rowGroups[group].start, verdict.starts, verdict.kept);
}

/** Keeps the selected rows that lie in the `kept` segments of the row group that begins at the row `origin`. */
export function inSegments(
  selection: Selection,
  origin: number,
  starts: readonly number[],
  kept: readonly boolean[],
): Selection | undefined {
  const [first, length] = [selection.start - origin, selection.end - selection.start];
  const flags = new Uint8Array(length);
  const from = firstWhere(0, kept.length, (segment) => starts[segment + 1] > first);
  for (let segment = from; segment < kept.length && starts[segment] < first + length; segment++) {
    if (kept[segment]) flags.fill(1, Math.max(starts[segment] - first, 0), starts[segment + 1] - first);
  }
  const chosen = rowsHolding(selectedFlags(flags, { start: 0, end: length, rows: selection.rows }), 1);
  if (chosen.length === 0) return undefined;
  return 2 * chosen.length > selectedCount(selection) ? selection : selectAmong(selection, chosen);
}

/** Whether the values of two types compare with each other as they are. */
function comparesAlike(a: DataType, b: DataType): boolean {
  return a.kind === b.kind && strideOf(a) === strideOf(b) && scaleOf(a) === scaleOf(b) && isUuid(a) === isUuid(b);
}

class IndexTests {
  readonly #parquet: ParquetReader;
  readonly #where: Expr;
  /** The condition's columns that the file has, each with its type there and its position in the file. */
  readonly #columns = new Map<number, { type: DataType; position: number }>();
  readonly #lookups: { position: number; hashes(): Promise<Uint32Array | undefined> }[] = [];

  constructor(parquet: ParquetReader, { where, positionOf }: StoredFilter) {
    this.#parquet = parquet;
    this.#where = where;
    const visit = (expr: Expr): void => {
      if (expr.op === 'column') {
        const { type } = expr;
        const position = this.#columns.has(expr.position) ? undefined : positionOf(expr.position);
        if (position === undefined || !comparesAlike(parquet.columns[position].type, type)) return;
        this.#columns.set(expr.position, { type, position });
      } else if (expr.op !== 'literal') expr.args.forEach(visit);
    };
    visit(where);
    for (const [column, { position }] of this.#columns) {
      const hashes = lazily(async () => {
        const values = requiredValues(where, column, MAX_HASHED_VALUES);
        return values && parquet.indexes.hash(position, values);
      });
      this.#lookups.push({ position, hashes });
    }
  }

  async run(rowGroup: number): Promise<Verdict> {
    const { indexes } = this.#parquet;
    const positions = [...this.#columns.values()].map(({ position }) => position);
    const admits = this.#lookups
      .filter(({ position }) => indexes.hasBloomFilter(rowGroup, position))
      .map(async ({ position, hashes }) => {
        const own = await hashes();
        return !own || indexes.mayHold(rowGroup, position, own);
      });
    const [segments, admitted] = await Promise.all([indexes.segments(rowGroup, positions), Promise.all(admits)]);
    if (admitted.includes(false)) return false;
    if (!segments) return true;
    const kept = mayMatch(this.#where, segments.starts.length - 1, (column) => this.#bounds(segments, column));
    return !kept.includes(false) || { starts: segments.starts, kept };
  }

  #bounds(segments: Segments, column: number): Bounds | undefined {
    const stored = this.#columns.get(column);
    return stored && segments.bounds(stored.position);
  }
}
