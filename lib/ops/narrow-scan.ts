import type { Bounds } from '../columns/bounds.ts';
import { fromValues, valueAt } from '../columns/values.ts';
import { range, sum } from '../core/collections.ts';
import { isFloating, type Value } from '../core/types.ts';
import { columnsOf, type Expr, mayMatch } from '../expr/index.ts';
import { LIGHT_BYTES } from '../job/packing.ts';
import type { JobRun } from '../job/run.ts';
import type { Scan, Split } from '../table/relation.ts';
import { readFooterBounds } from './input/index.ts';
import { pruningReaderOf } from './query/reader.ts';

/**
 * A split weighs what all of its rows do, though a condition may want only a few of them. Such a read is mostly waiting,
 * to which tasks would only add. The estimate here decides where rows are read, and never which.
 */

const MAX_SPLITS = 32;
const MAX_COLUMNS = 3;
/** A row group's range of values is cut into this many slices, so an estimate is too low by at most this factor. */
const SLICES = 32;
/** A condition that meets more row groups of a file than this is taken to want all of their rows. */
const MAX_SLICED_GROUPS = 4;
/** What testing a row is worth, in bytes of rows. */
const TESTED_BYTES = 4;

/** The bytes of the row groups that a condition may meet, and what reading the wanted rows is worth. */
interface Estimate {
  bytes: number;
  work: number;
}

/** Marks a scan as narrow if the footers of its files show that one task can do it at once. */
export async function narrowed(run: JobRun, scan: Scan): Promise<Scan> {
  const { splits } = scan;
  const reader = pruningReaderOf(scan.reader);
  // A narrow scan gets neither threads nor a second chance in tasks, so it must be light wherever it runs.
  const limit = Math.min(run.job.inlineBytes, LIGHT_BYTES);
  if (!reader || run.job.spec.tasks !== undefined) return scan;
  if (sum(splits, ({ bytes }) => bytes) < limit) return { ...scan, isNarrow: true };
  const { where } = reader;
  if (!where || splits.length > MAX_SPLITS || limit === 0) return scan;

  const estimateSplit = async (split: Split): Promise<Estimate> => {
    const byColumn = columnsOf(where)
      .slice(0, MAX_COLUMNS)
      .map(async (column) => {
        const onlyColumn = { ...reader, columns: [column] };
        const files = await readFooterBounds(run.context.store, onlyColumn, split.content);
        return estimate(split, files, where, column);
      });
    const whole = { bytes: split.bytes, work: split.bytes };
    return (await Promise.all(byColumn)).reduce<Estimate>(
      (least, own) => (own && own.work < least.work ? own : least),
      whole,
    );
  };
  const estimates = await run.remember('weigh the splits', () => Promise.all(splits.map(estimateSplit)));
  if (sum(estimates, ({ work }) => work) >= limit) return scan;
  return { ...scan, isNarrow: true, splits: splits.map((split, i) => ({ ...split, bytes: estimates[i].bytes })) };
}

function estimate(split: Split, files: (Bounds | undefined)[], where: Expr, column: number): Estimate | undefined {
  const known = files.filter((bounds) => bounds !== undefined);
  const rows = sum(known, ({ rowCounts }) => sum(rowCounts, (count) => count));
  if (rows === 0 || known.length < files.length) return undefined;
  const test = (bounds: Bounds): boolean[] =>
    mayMatch(where, bounds.rowCounts.length, (position) => (position === column ? bounds : undefined));
  const met = known.flatMap((bounds) => {
    const groups = test(bounds).flatMap((mayHold, group) => (mayHold ? [group] : []));
    return groups.map((group) => {
      const slices = groups.length <= MAX_SLICED_GROUPS ? slicesOf(bounds, group) : undefined;
      const share = slices ? Math.max(test(slices).filter(Boolean).length, 1) / SLICES : 1;
      return { rows: bounds.rowCounts[group], share };
    });
  });
  const width = split.bytes / rows;
  return {
    bytes: Math.ceil(sum(met, (group) => group.rows * width)),
    work: sum(met, (group) => group.rows * (TESTED_BYTES + group.share * width)),
  };
}

/** The bounds that equal shares of a row group would have if its values were evenly spread. */
function slicesOf({ min, max, nullCounts }: Bounds, group: number): Bounds | undefined {
  const ranges = isFloating(min.type) ? undefined : evenRanges(valueAt(min, group), valueAt(max, group));
  return (
    ranges && {
      min: fromValues(
        min.type,
        ranges.map(([low]) => low),
      ),
      max: fromValues(
        max.type,
        ranges.map(([, high]) => high),
      ),
      nullCounts: ranges.map(() => (nullCounts[group] === 0 ? 0 : undefined)),
      rowCounts: ranges.map(() => 1),
    }
  );
}

/** Text is divided by the first character in which its bounds differ, if that is ASCII. */
function evenRanges(low: Value, high: Value): Value[][] | undefined {
  if (typeof low === 'bigint' && typeof high === 'bigint') return divide(low, high);
  if (typeof low === 'number' && typeof high === 'number') {
    return divide(BigInt(low), BigInt(high)).map((ends) => ends.map(Number));
  }
  if (typeof low !== 'string' || typeof high !== 'string') return undefined;
  const at = range(high.length).find((i) => low[i] !== high[i]);
  if (at === undefined || high.charCodeAt(at) > 127 || low.charCodeAt(at) > 127) return undefined;
  const text = (code: bigint): string => high.slice(0, at) + String.fromCharCode(Number(code));
  const codes = divide(BigInt(low.charCodeAt(at) || 0), BigInt(high.charCodeAt(at)));
  return codes.map(([first, last]) => [text(first), `${text(last)}\u{10ffff}`]);
}

function divide(low: bigint, high: bigint): bigint[][] {
  const start = (slice: number): bigint => low + ((high - low + 1n) * BigInt(slice)) / BigInt(SLICES);
  return range(SLICES).map((slice) => {
    const [first, next] = [start(slice), start(slice + 1)];
    return [first, next > first ? next - 1n : first];
  });
}
