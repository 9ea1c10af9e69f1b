import { expect } from 'vitest';
import { rowsOf } from '../../../../lib/columns/values.ts';
import { DataFileReader, VALUE_KIND } from '../../../../lib/tables/paimon/read/file-reader.ts';
import { locator, writtenSchemas } from '../../../../lib/tables/paimon/read/scan.ts';
import { inAnyOrder } from '../../../support/lake.ts';
import { openTable } from '../buckets/histories.ts';

const KINDS = ['+I', '-U', '+U', '-D'];

/** The records of one snapshot's changelog, each as its kind and then its values. */
export async function changelogOf(lake, snapshot: number) {
  const table = await openTable(lake, 'db.t', snapshot);
  const list = table.snapshot.changelogManifestList;
  const entries = list ? await table.entriesOf(await table.manifestsIn(list)) : [];
  const schemas = await writtenSchemas(table, entries);
  const records = [];
  for (const entry of entries) {
    const reader = await DataFileReader.open(lake.store, locator(table.info, entry)(entry), schemas);
    const fields = [VALUE_KIND, ...table.info.schema.fields];
    for (const selection of await reader.batches(fields)) {
      const batch = await reader.read(selection, fields);
      for (const [kind, ...values] of rowsOf(batch)) records.push([KINDS[kind], ...values]);
    }
  }
  expect(table.snapshot.changelogRecordCount ?? 0).toBe(records.length);
  return records;
}

/** Folds changes into rows, and fails at a retraction of a row that is not there. */
export function foldChanges(rows, changes) {
  const held = rows.map((row) => JSON.stringify(row));
  for (const [kind, ...row] of changes) {
    if (kind.startsWith('+')) held.push(JSON.stringify(row));
    else {
      expect(held).toContain(JSON.stringify(row));
      held.splice(held.indexOf(JSON.stringify(row)), 1);
    }
  }
  return inAnyOrder(held.map((text) => JSON.parse(text)));
}

/** Makes a function that reads the changelogs since its last call, and gives the rows that all so far add up to. */
export function follow(lake) {
  let rows = [];
  let next = 1;
  return async () => {
    const newest = (await openTable(lake)).snapshotId ?? 0;
    for (; next <= newest; next++) rows = foldChanges(rows, await changelogOf(lake, next));
    return rows;
  };
}
