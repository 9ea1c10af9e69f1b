import { type Batch, wordsOf } from '../../../columns/column.ts';
import { evidenceIn, type PaddingEvidence } from '../../../columns/spelling.ts';
import { rowsWhere, selectRows } from '../../../columns/take.ts';
import { fromValues } from '../../../columns/values.ts';
import { isChar, type Spelling, withSpelling } from '../../../core/char.ts';
import { hasKind } from '../../../core/errors.ts';
import { findName } from '../../../core/names.ts';
import type { Field } from '../../../core/types.ts';
import type { JobRun } from '../../../job/run.ts';
import { eachItem, type TaskKind } from '../../../job/task.ts';
import { POSTPONED } from '../buckets/mode.ts';
import type { Catalog } from '../catalog.ts';
import { catalogOf } from '../job-catalog.ts';
import { readStoredField } from '../metadata/binary-row.ts';
import { fieldsAt, layoutOf } from '../metadata/layout.ts';
import type { ManifestEntry } from '../metadata/manifest.ts';
import { type Provenance, provenanceOf } from '../metadata/provenance.ts';
import type { TableSchema } from '../metadata/schema.ts';
import { DataFileReader, isRetraction, type StoredFile, VALUE_KIND, type WrittenSchemas } from '../read/file-reader.ts';
import { byPlace, locator, writtenSchemas } from '../read/scan.ts';
import type { TableVersion } from '../source.ts';
import type { Table } from '../table.ts';

/** How many snapshots back to look for one that has recorded its spellings. */
const SEARCHED_SNAPSHOTS = 16;

/** The spelling of each CHAR column that decides where a row is stored, by the column's id. */
export type KeyPaddings = NonNullable<Provenance['spellings']>;

/** What a job knows of its target's CHAR keys. */
export interface CharKeys {
  spellings: KeyPaddings | undefined;
  /** The columns on which a merge matches rows. */
  on: readonly string[];
}

interface SpellingPlan {
  fields: Field[];
  schemas: WrittenSchemas;
  keyed: boolean;
}

/** The evidence of each column, by its id. */
type Findings = Record<number, PaddingEvidence>[];

export const spellingTask: TaskKind<SpellingPlan, StoredFile, Findings> = {
  name: 'read CHAR keys',
  explains: 'always',
  weigh: (file) => file.size,
  run: eachItem(async ({ store }, { fields, schemas, keyed }, file) => {
    const reader = await DataFileReader.open(store, file, schemas);
    const retracts = keyed && file.deleteRowCount !== 0;
    const findings: Findings = [];
    for (const batch of await reader.batches(fields)) {
      const records = await reader.read(batch, retracts ? [...fields, VALUE_KIND] : fields);
      findings.push(examine(fields, retracts ? withoutRetractions(records) : records));
    }
    return findings;
  }),
};

/**
 * Finds how a table spells its CHAR keys. Our snapshots record the answer, so only the files that others have added
 * since are read, unless those contradict it. A table with no such column costs nothing.
 */
export async function findSpellings(run: JobRun, version: TableVersion): Promise<KeyPaddings | undefined> {
  const columns = partitioningChars(version.info.schema);
  if (columns.length === 0) return undefined;
  const recorded = await run.remember('read recorded spellings', () => lastRecorded(catalogOf(run), version));
  if (recorded) {
    const later = recorded.snapshot === version.snapshot ? [] : await examineFiles(run, version, recorded.snapshot);
    const holds = ({ id = 0 }: Field): boolean => {
      const { padded, short } = sumUp(later, id);
      return recorded.spellings[id] === 'padded' ? !short : recorded.spellings[id] === 'trimmed' && !padded;
    };
    if (columns.every(holds)) return recorded.spellings;
  }
  const findings = await examineFiles(run, version, null);
  return Object.fromEntries(columns.map(({ id = 0 }) => [id, conclude(sumUp(findings, id))]));
}

/** A table's columns, with the spelling in which this job must store CHAR values. */
export function spelledFields<Column extends Field>(
  { job: { spec } }: JobRun,
  { primaryKeys }: TableSchema,
  fields: readonly Column[],
  { spellings = {}, on }: CharKeys,
): Column[] {
  const mode = spec.op === 'write' ? spec.mode : undefined;
  const matchesKeys = on.length > 0 && on.every((name) => findName(name, primaryKeys) >= 0);
  const missesKeys = primaryKeys.length > 0 && !matchesKeys && mode !== 'overwrite';
  const mixed: Spelling = missesKeys || mode === 'overwrite-partitions' ? 'ambiguous' : 'mixed';
  return fields.map((field) => {
    const spelling = spellings[field.id ?? -1] ?? 'padded';
    return { ...field, type: withSpelling(field.type, spelling === 'mixed' ? mixed : spelling) };
  });
}

function partitioningChars(schema: TableSchema): Field[] {
  const { partition, key, bucketKey } = layoutOf(schema);
  return fieldsAt(schema, [...new Set([...partition, ...key, ...bucketKey])]).filter(({ type }) => isChar(type));
}

async function lastRecorded(
  catalog: Catalog,
  { info, snapshot }: TableVersion,
): Promise<{ snapshot: number; spellings: KeyPaddings } | undefined> {
  const newest = snapshot ?? 0;
  for (let id = newest; id > Math.max(newest - SEARCHED_SNAPSHOTS, 0); id--) {
    const table = await catalog.at(info, id).catch((error) => {
      if (hasKind(error, 'not-found')) return undefined;
      throw error;
    });
    if (!table?.snapshot) return undefined;
    const spellings = provenanceOf(table.snapshot)?.spellings;
    if (spellings) return { snapshot: id, spellings };
  }
  return undefined;
}

/** Examines the files that the snapshot `since` did not have. Manifests tell of partition columns. */
async function examineFiles(run: JobRun, { info, snapshot }: TableVersion, since: number | null): Promise<Findings> {
  const { schema } = info;
  const partition = fieldsAt(schema, layoutOf(schema).partition);
  const fields = partitioningChars(schema).filter((field) => !partition.includes(field));
  const { files, schemas, findings } = await run.remember('find files to spell', async () => {
    const [table, earlier] = await Promise.all([catalogOf(run).at(info, snapshot), catalogOf(run).at(info, since)]);
    const entries = await filesAdded(earlier, table);
    const places = [...byPlace(schema, entries).values()];
    const columns = partition.map(({ type }, i) => {
      const values = places.map((place) => readStoredField(place.partition, i, type));
      return fromValues(type, values);
    });
    return {
      files: fields.length > 0 ? places.flatMap((place) => place.entries.map(locator(info, place))) : [],
      schemas: await writtenSchemas(table, entries),
      findings: examine(partition, { length: places.length, columns }),
    };
  });
  const plan = { fields, schemas, keyed: schema.primaryKeys.length > 0 };
  return [findings, ...(await run.stage(spellingTask, plan, files)).flat()];
}

async function filesAdded(earlier: Table, table: Table): Promise<ManifestEntry[]> {
  const [before, after] = await Promise.all([earlier.liveFiles(), table.liveFiles()]);
  const known = new Set(before.map(({ file }) => file.name));
  return after.filter(({ bucket, file }) => bucket !== POSTPONED && !known.has(file.name));
}

function withoutRetractions(records: Batch): Batch {
  const kinds = wordsOf(records.columns[records.columns.length - 1]);
  const puts = rowsWhere(records.length, (row) => !isRetraction(kinds[row]));
  return selectRows(records, puts);
}

function examine(fields: readonly Field[], { columns }: Batch): Findings[number] {
  return Object.fromEntries(
    fields.flatMap(({ id, type }, i) => (isChar(type) ? [[id, evidenceIn(columns[i], type.length ?? 0)]] : [])),
  );
}

function sumUp(findings: Findings, id: number): PaddingEvidence {
  return { padded: findings.some((each) => each[id]?.padded), short: findings.some((each) => each[id]?.short) };
}

/** Where every value has the full length, the table is free to follow Spark. */
function conclude({ padded, short }: PaddingEvidence): KeyPaddings[number] {
  if (!short) return 'padded';
  return padded ? 'mixed' : 'trimmed';
}
