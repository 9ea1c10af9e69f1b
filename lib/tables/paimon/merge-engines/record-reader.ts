import type { Batch, Column } from '../../../columns/column.ts';
import { comparator } from '../../../columns/compare.ts';
import { slice } from '../../../columns/slice.ts';
import { constant } from '../../../columns/take.ts';
import type { DataType, Field, Value } from '../../../core/types.ts';
import type { SimpleFilter } from '../../../expr/index.ts';
import type { Selection } from '../../../files/parquet/selection.ts';
import { keyRanges } from '../primary-key/sorted-runs.ts';
import { type DataFileReader, SEQUENCE_NUMBER, type StoredFile, VALUE_KIND } from '../read/file-reader.ts';

/** Reads some fields of some records, their kinds and their sequence numbers. It may leave out rows that fail a filter. */
export type RecordReader = (
  file: StoredFile,
  reader: DataFileReader,
  selection: Selection,
  filters?: readonly SimpleFilter[],
) => Promise<Batch>;

export function exactRecords(fields: readonly Field[]): RecordReader {
  return (_, reader, selection) => reader.read(selection, [...fields, VALUE_KIND, SEQUENCE_NUMBER]);
}

/**
 * Gives kinds and numbers that fold as the stored ones do among `files`, and reads those only where a manifest cannot
 * stand in: the kinds of a file with retractions, and the numbers of one that overlaps another in both keys and numbers.
 */
export function equivalentRecords(
  fields: readonly Field[],
  files: readonly StoredFile[],
  keyTypes: readonly DataType[],
): RecordReader {
  const compare = comparator(keyRanges(files, keyTypes));
  const precedes = (a: number, b: number): boolean =>
    files[a].maxSequence < files[b].minSequence || compare(files.length + a, b) < 0;
  const entangled = new Set(
    files.filter((_, a) => files.some((_, b) => a !== b && !precedes(a, b) && !precedes(b, a))),
  );
  const inserts = repeating(VALUE_KIND.type, 0);
  const leastNumbers = new Map(files.map((file) => [file, repeating(SEQUENCE_NUMBER.type, BigInt(file.minSequence))]));
  return async (file, reader, selection, filters) => {
    const retracts = file.deleteRowCount !== 0;
    const numbered = entangled.has(file);
    const system = [...(retracts ? [VALUE_KIND] : []), ...(numbered ? [SEQUENCE_NUMBER] : [])];
    const { length, columns } = await reader.read(selection, [...fields, ...system], filters);
    const kinds = retracts ? columns[fields.length] : inserts(length);
    const numbers = numbered ? columns[columns.length - 1] : (leastNumbers.get(file) as Repeating)(length);
    return { length, columns: [...columns.slice(0, fields.length), kinds, numbers] };
  };
}

type Repeating = (length: number) => Column;

/** Columns of one value, which share their memory. */
function repeating(type: DataType, value: Value): Repeating {
  let longest = constant(type, value, 0);
  return (length) => {
    if (length > longest.length) longest = constant(type, value, length);
    return slice(longest, 0, length);
  };
}
