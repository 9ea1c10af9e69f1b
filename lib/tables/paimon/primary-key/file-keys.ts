import { alignRuns } from '../../../columns/align-runs.ts';
import type { Batch } from '../../../columns/column.ts';
import { comparator } from '../../../columns/compare.ts';
import { concatBatches } from '../../../columns/concat.ts';
import { distinctRows, sortByKey } from '../../../columns/sort.ts';
import { takeBatch } from '../../../columns/take.ts';
import { mapAhead, range } from '../../../core/collections.ts';
import type { Store } from '../../../storage/store.ts';
import { fieldsAt, keyTypesOf, layoutOf } from '../metadata/layout.ts';
import { DataFileReader, type StoredFile } from '../read/file-reader.ts';
import type { TableRead } from '../read/read.ts';
import { sectionsOf } from './sorted-runs.ts';

/** Streams the distinct keys of some files of one bucket in ascending order, with those of marked and delete records. */
export async function* keysOf(
  store: Store,
  { schema, schemas }: Pick<TableRead, 'schema' | 'schemas'>,
  files: readonly StoredFile[],
): AsyncGenerator<Batch> {
  const fields = fieldsAt(schema, layoutOf(schema).key);
  async function* read(run: readonly StoredFile[]): AsyncGenerator<Batch> {
    for await (const reader of mapAhead(run, (file) => DataFileReader.open(store, file, schemas))) {
      yield* mapAhead(await reader.batches(fields), (batch) => reader.read(batch, fields));
    }
  }
  for (const runs of sectionsOf(files, keyTypesOf(schema))) {
    for await (const batches of alignRuns(runs.map(read), range(fields.length))) {
      yield batches.length === 1 ? batches[0] : distinctKeys(concatBatches(batches));
    }
  }
}

function distinctKeys(keys: Batch): Batch {
  const rows = distinctRows(sortByKey(keys), comparator(keys.columns), (kept) => kept);
  return takeBatch(keys, rows);
}
