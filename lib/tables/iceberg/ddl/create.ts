import { invalid, quote, unsupported } from '../../../core/errors.ts';
import { checkDistinct, namesOf, requireName } from '../../../core/names.ts';
import { typeName } from '../../../core/type-syntax.ts';
import { type Field, isFloating, isNested, notNull } from '../../../core/types.ts';
import type { JobRun } from '../../../job/run.ts';
import type { SpecOf } from '../../../spec/spec.ts';
import type { Sources } from '../../../table/format.ts';
import { fieldsToCreate } from '../../../table/new-fields.ts';
import { type Outcome, outcomeOf } from '../../../table/result.ts';
import { type Attempt, commitWithRetries } from '../../../table/retry.ts';
import { catalogOf } from '../catalog/index.ts';
import { icebergFinder } from '../find-target.ts';
import { type IcebergSchema, newMetadata, type TableDefinition } from '../spec/metadata.ts';
import { definePartitionSpec } from '../spec/partition.ts';
import { toIcebergFields } from '../spec/schema.ts';
import { attemptOf, receiptUpdates } from './change-metadata.ts';
import { checkProperty, FORMAT_VERSION } from './properties.ts';

export function createIcebergTable(run: JobRun, spec: SpecOf<'create'>, sources: Sources): Promise<Outcome> {
  const { table: name } = spec;
  if ((spec.buckets ?? spec.bucketKey) !== undefined) {
    throw invalid(`${name} is an Iceberg table, which takes its buckets in partitionBy, as in "bucket(16, id)"`);
  }
  if (spec.iceberg !== undefined)
    throw invalid(`${name} is an Iceberg table, and "iceberg" is for a Paimon table's view`);
  return commitWithRetries(run, icebergFinder(run, name), async (found) => {
    if (found.fields) throw invalid(`the table ${name} already exists`);
    const definition = defineTable(spec, await fieldsToCreate(run, spec, sources));
    run.note(`Create the Iceberg table ${name} in format version ${definition.formatVersion}, with no rows.`);
    const result = outcomeOf({ targetCountBefore: 0, targetCountAfter: 0 });
    if (run.job.mode !== 'run') return { status: 'committed', result };
    return run.remember('create the Iceberg table', () => publish(run, name, definition, result));
  });
}

/** The token is among the table's first properties. */
async function publish(run: JobRun, name: string, definition: TableDefinition, result: Outcome): Promise<Attempt> {
  const catalog = await catalogOf(run, name);
  const updates = await receiptUpdates(run, name, newMetadata(definition, name, name, 0), result);
  const receipts = updates.map((update) => (update.action === 'set-properties' ? update.updates : {}));
  const properties = Object.assign({}, definition.properties, ...receipts);
  return attemptOf(run, name, await catalog.createEmpty(name, { ...definition, properties }), result);
}

function defineTable(spec: SpecOf<'create'>, columns: readonly Field[]): TableDefinition {
  const {
    table,
    primaryKey = [],
    partitionBy = [],
    options: { [FORMAT_VERSION]: version = '2', ...properties } = {},
  } = spec;
  if (!/^[123]$/.test(version)) throw unsupported(`${FORMAT_VERSION} must be 1, 2 or 3, and not ${quote(version)}`);
  const formatVersion = Number(version) as TableDefinition['formatVersion'];
  for (const [name, value] of Object.entries(properties)) checkProperty(name, value);
  if (columns.length === 0) throw invalid('a table needs a column');
  checkDistinct(namesOf(columns));
  const keys = primaryKey.map((name) => columns[requireName(name, columns, table)]);
  checkDistinct(namesOf(keys));
  const unfit = keys.find(({ type }) => isNested(type) || isFloating(type));
  if (unfit)
    throw invalid(`${quote(unfit.name)} is ${typeName(unfit.type)}, so it cannot be part of an Iceberg table's key`);
  const required = columns.map((column) =>
    keys.includes(column) ? { ...column, type: notNull(column.type) } : column,
  );
  const fields = toIcebergFields(required, 0, formatVersion);
  const ids = keys.map((key) => fields[columns.indexOf(key)].id);
  const schema: IcebergSchema = {
    type: 'struct',
    'schema-id': 0,
    fields,
    ...(ids.length > 0 && { 'identifier-field-ids': ids }),
  };
  return { formatVersion, schema, spec: definePartitionSpec(partitionBy, schema, table), properties };
}
