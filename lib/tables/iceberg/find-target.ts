import { invalid, LakeError } from '../../core/errors.ts';
import { checkDistinct, findName, namesOf } from '../../core/names.ts';
import { type Field, isFloating, isNested, notNull } from '../../core/types.ts';
import type { JobRun } from '../../job/run.ts';
import { below } from '../../storage/store.ts';
import { ownLocation } from '../../storage/warehouse.ts';
import { fileTokensOf } from '../../table/file-tokens.ts';
import { idempotencyKeyOf } from '../../table/idempotency.ts';
import type { Outcome } from '../../table/result.ts';
import type { TargetFinder } from '../../table/retry.ts';
import type { FoundTarget } from '../../table/target.ts';
import { catalogOf } from './catalog/index.ts';
import { isInTableBucket, isReachable, storeLocation } from './catalog/location.ts';
import { refuseView } from './catalog/views.ts';
import { changeIndexOf } from './commit/change-index.ts';
import { isLostToExpiry } from './commit/commit.ts';
import { TableReceipts } from './commit/receipts.ts';
import { canPromote, evolvedSchema, provisionalFields, withProvisionalDocs } from './ddl/evolve-schema.ts';
import type { IcebergVersion } from './read/manifests.ts';
import { expectRowsOf, incarnationOf, relationFieldsOf, versionAt } from './source.ts';
import {
  currentSchema,
  currentSnapshot,
  newMetadata,
  type TableDefinition,
  type TableMetadata,
} from './spec/metadata.ts';
import { fieldOf, toIcebergFields } from './spec/schema.ts';
import { IcebergTarget } from './target.ts';

/** Most engines read and write it. */
const DEFAULT_FORMAT_VERSION = 2;

interface FoundIcebergTable extends FoundTarget {
  version: IcebergVersion | undefined;
}

export function icebergFinder(run: JobRun, name: string): TargetFinder<FoundIcebergTable> {
  return {
    find: () => findTable(run, name),
    isLostRace: async (error, found) =>
      found?.version ? isLostToExpiry(run, error, found.version) : error instanceof NameTaken,
  };
}

class NameTaken extends LakeError {}

async function findTable(run: JobRun, name: string): Promise<FoundIcebergTable> {
  const {
    version,
    replay,
    spent = [],
    changeIndex,
  } = await run.remember('open the Iceberg target', async () => {
    const table = await (await catalogOf(run, name)).load(name);
    if (!table) return { changeIndex: null };
    refuseView(table);
    const version = versionAt(name, table.metadata, currentSnapshot(table.metadata));
    if (run.job.spec.op !== 'write') expectRowsOf(run, version);
    const changeIndex = await changeIndexOf(run.context.store, name, table.metadata);
    const key = idempotencyKeyOf(run);
    if (!key || (run.job.mode !== 'run' && !run.job.fileTokens)) return { version, changeIndex };
    const receipts = new TableReceipts(await run.environment.ledger(), name, table.metadata).all;
    const earlier = run.job.mode === 'run' ? await receipts.replay<Outcome>(key) : undefined;
    const replay = earlier && { ...earlier.result, replayed: earlier.replayed };
    return { version, changeIndex, replay, spent: await receipts.spent(fileTokensOf(run.job)) };
  });
  if (version) run.priority.enter({ label: name, folder: marksFolder(run.job.warehouse, version.metadata) });
  const formatVersion = version?.metadata['format-version'] ?? DEFAULT_FORMAT_VERSION;
  return {
    label: name,
    incarnation: version && incarnationOf(version.metadata),
    fields: version && relationFieldsOf(version.metadata),
    primaryKey: version ? identifierColumns(version.metadata) : [],
    storedType: (field) => fieldOf(toIcebergFields([field], 0, formatVersion)[0]).type,
    version,
    replay,
    spentTokens: spent,
    canWiden: version && ((...change) => canPromote(version.metadata, ...change)),
    provisional: version && provisionalFields(version.metadata),
    findChangeIndex: async () => changeIndex,
    async shape(added, key, changed = []) {
      const newSchema =
        version && added.length + changed.length > 0 ? evolvedSchema(version.metadata, added, changed) : undefined;
      const found = version ?? { name, metadata: await stageTable(run, name, defineFromRows(added, key)) };
      return new IcebergTarget(run, { found, isNew: !version, newSchema, spentTokens: spent });
    },
  };
}

/** The table's own folder is the one place that all of its writers share, but S3 Tables lets nobody list that. */
function marksFolder(warehouse: string, metadata: TableMetadata): string {
  return isReachable(metadata.location) && !isInTableBucket(metadata)
    ? below(storeLocation(metadata.location), '_lakemerge-priority')
    : below(ownLocation(warehouse, 'priority'), incarnationOf(metadata));
}

/** Nothing enforces identifier fields, so they are only the default key. One that lies in a struct cannot be. */
export function identifierColumns(metadata: TableMetadata): string[] {
  const { fields, 'identifier-field-ids': ids = [] } = currentSchema(metadata);
  const names = ids.flatMap((id) => fields.find((field) => field.id === id)?.name ?? []);
  return names.length === ids.length ? names : [];
}

/** The key of the job that creates a table becomes its identifier fields, where Iceberg allows those types. */
function defineFromRows(columns: readonly Field[], key: readonly string[]): TableDefinition {
  if (columns.length === 0) throw invalid('a table needs a column, and the source has none; give a schema');
  checkDistinct(namesOf(columns));
  const keys = key.map((name) => findName(name, columns));
  const canIdentify = keys.every((at) => at >= 0 && !isNested(columns[at].type) && !isFloating(columns[at].type));
  const identifying = canIdentify ? keys : [];
  const own = columns.map((column, i) =>
    identifying.includes(i) ? { ...column, type: notNull(column.type) } : column,
  );
  const fields = withProvisionalDocs(toIcebergFields(own, 0, DEFAULT_FORMAT_VERSION), columns);
  return {
    formatVersion: DEFAULT_FORMAT_VERSION,
    schema: { type: 'struct', 'schema-id': 0, fields, 'identifier-field-ids': identifying.map((at) => fields[at].id) },
    spec: { 'spec-id': 0, fields: [] },
    properties: {},
  };
}

async function stageTable(run: JobRun, name: string, definition: TableDefinition): Promise<TableMetadata> {
  const { job, context } = run;
  const staged = await run.remember('stage the Iceberg table', async () =>
    job.mode === 'run'
      ? (await catalogOf(run, name)).stage(name, definition)
      : newMetadata(definition, job.scratch, context.clock.uuid(), job.startedAt),
  );
  if (!staged) throw new NameTaken('conflict', `another writer has just created ${name}`);
  return staged;
}
