import { invalid, quote, unsupported } from '../../../core/errors.ts';
import { checkDistinct, namesOf, requireName } from '../../../core/names.ts';
import { typeName } from '../../../core/type-syntax.ts';
import { type DataType, type Field, isBlob, isNested, notNull } from '../../../core/types.ts';
import { POSTPONED } from '../buckets/mode.ts';
import { dynamicOptions } from '../buckets/openings.ts';
import { checkWritable, holdsBlob } from '../features.ts';
import { compactionOptions, retentionOptions } from '../maintenance/options.ts';
import { expiresPartitions, partitionAgeOf } from '../maintenance/partition-age.ts';
import { recordCutoff } from '../maintenance/record-expiry.ts';
import { TagPeriods } from '../maintenance/tag-periods.ts';
import { checkEngineOptions } from '../merge-engines/check.ts';
import { flagOption, hasDataEvolution, layoutOf, listOption, sizeOption, typesAt } from '../metadata/layout.ts';
import { SCHEMA_VERSION, type TableSchema } from '../metadata/schema.ts';
import { checkFlagValue } from './option-flags.ts';
import { checkOptionName } from './option-names.ts';

const RESERVED_NAMES = /^(_KEY_.*|_SEQUENCE_NUMBER|_VALUE_KIND|_LEVEL|_ROW_ID|rowkind)$/;

export interface NewTable {
  fields: readonly Field[];
  primaryKey?: readonly string[];
  partitionBy?: readonly string[];
  buckets?: number;
  bucketKey?: readonly string[];
  options?: Readonly<Record<string, string>>;
}

/** The first schema of a table. It refuses whatever Java Paimon would, and whatever we could not write to. */
export function defineTable(name: string, definition: NewTable, now: number): TableSchema {
  for (const [option, value] of Object.entries(definition.options ?? {})) {
    checkOptionName(option);
    checkFlagValue(option, value);
  }
  const { 'primary-key': keyOption, partition, 'bucket-key': bucketKeyOption, ...options } = definition.options ?? {};
  const names = namesOf(definition.fields);
  const resolve = (given: readonly string[] | undefined, option: string | undefined): string[] => {
    const bind = (columns: readonly string[]): string[] =>
      columns.map((column) => names[requireName(column, names, name)]);
    const columns = bind(given?.length ? given : listOption(option));
    if (option !== undefined) checkAgreement(columns.join(), bind(listOption(option)).join());
    checkDistinct(columns);
    return columns;
  };
  const primaryKeys = resolve(definition.primaryKey, keyOption);
  const bucketKey = resolve(definition.bucketKey, bucketKeyOption);
  const partitionKeys = resolve(definition.partitionBy, partition);
  const bucket =
    definition.buckets?.toString() ?? options.bucket ?? defaultBuckets(primaryKeys, bucketKey, partitionKeys);
  if (bucket && options.bucket) checkAgreement(bucket, options.bucket);
  if (bucketKey.some((column) => column.includes(','))) throw invalid('a bucket key cannot have a comma in its name');

  const empty: TableSchema = {
    version: SCHEMA_VERSION,
    id: 0,
    fields: [],
    highestFieldId: -1,
    partitionKeys,
    primaryKeys,
    options: {
      ...options,
      ...(bucket && { bucket }),
      ...(bucketKey.length > 0 && { 'bucket-key': bucketKey.join(',') }),
    },
    timeMillis: now,
  };
  const fields = definition.fields.map((field) =>
    primaryKeys.includes(field.name) ? { ...field, type: notNull(field.type) } : field,
  );
  const schema = withFields(empty, fields);
  checkSchema(schema);
  checkWritable(name, schema);
  return schema;
}

/**
 * Every write adds a file to each bucket that it touches, so a table that its partitions divide already gets one bucket,
 * unless a bucket key asks for several. Tasks share a large bucket by ranges of keys.
 */
function defaultBuckets(primaryKey: string[], bucketKey: string[], partition: string[]): string | undefined {
  if (bucketKey.length === 0 && primaryKey.length === 0) return undefined;
  return bucketKey.length === 0 && partition.length > 0 ? '1' : '8';
}

/** Keys, partitions and buckets can each be given as a field of the job, and as one of Paimon's options. */
function checkAgreement(field: string, option: string): void {
  if (field === option) return;
  throw invalid(`the job gives ${quote(field)} where an option gives ${quote(option)}; leave one of them out`);
}

/** Refuses columns and options that do not go together. */
export function checkSchema(schema: TableSchema): void {
  checkDataEvolution(schema);
  checkLayout(schema);
  checkEngineOptions(schema);
  compactionOptions(schema);
  dynamicOptions(schema);
  retentionOptions(schema);
  TagPeriods.of(schema);
  recordCutoff(schema, 0);
  if (expiresPartitions(schema)) partitionAgeOf(schema);
}

export function checkNewName(name: string): void {
  if (name.trim() === '') throw invalid('a column has no name');
  if (RESERVED_NAMES.test(name)) throw invalid(`Paimon reserves the column name ${quote(name)}; choose another`);
}

/** The next schema, with more columns at the end. Existing rows read them as NULL. */
export function addColumns(schema: TableSchema, fields: readonly Field[], now: number): TableSchema {
  const next = nextSchema(schema, fields, now);
  checkDataEvolution(next);
  checkEngineOptions(next);
  return next;
}

/** Adds columns as `addColumns` does, for a caller that changes more and then checks the result itself. */
export function nextSchema(schema: TableSchema, fields: readonly Field[], now: number): TableSchema {
  const required = fields.find((field) => field.type.notNull);
  if (required) throw invalid(`the new column ${quote(required.name)} cannot be NOT NULL, since existing rows lack it`);
  return { ...withFields(schema, fields), id: schema.id + 1, timeMillis: now };
}

function withFields(schema: TableSchema, added: readonly Field[]): TableSchema {
  let highestFieldId = schema.highestFieldId;
  const numberField = ({ name, type }: Field): Field => ({ id: ++highestFieldId, name, type: numberType(type) });
  const numberType = (type: DataType): DataType => {
    if (type.kind === 'array') return { ...type, element: numberType(type.element) };
    if (type.kind === 'map') return { ...type, key: numberType(type.key), value: numberType(type.value) };
    // Paimon has no UUID, and counts a TIME in milliseconds.
    if (type.kind === 'string' && type.uuid) return { ...type, uuid: undefined };
    if (type.kind === 'time' && type.micros) return { ...type, micros: undefined };
    return type.kind === 'row' ? { ...type, fields: type.fields.map(numberField) } : type;
  };
  for (const { name } of added) checkNewName(name);
  const fields = [...schema.fields, ...added.map(numberField)];
  if (fields.length === 0) throw invalid('a table needs a column, and the source has none; give a schema');
  checkDistinct(namesOf(fields));
  return { ...schema, fields, highestFieldId };
}

function checkDataEvolution(schema: TableSchema): void {
  const { fields, primaryKeys, partitionKeys, options } = schema;
  const evolving = hasDataEvolution(schema);
  if (flagOption(schema, 'row-tracking.enabled')) {
    if (primaryKeys.length > 0) throw invalid('a table with row-tracking.enabled=true cannot have a primary key');
    if (layoutOf(schema).buckets !== -1) throw invalid('a table with row-tracking.enabled=true cannot have buckets');
  } else if (evolving) throw invalid('data-evolution.enabled=true needs the option row-tracking.enabled=true');
  if (evolving && flagOption(schema, 'clustering.incremental')) {
    throw invalid('data-evolution.enabled=true rules out clustering.incremental=true');
  }
  const blobs = fields.filter(({ type }) => holdsBlob(type));
  for (const { name, type } of blobs) {
    if (!isBlob(type)) throw unsupported(`${quote(name)} is ${typeName(type)}, and a BLOB must be a column of its own`);
    if (!evolving) {
      throw invalid(
        `the BLOB column ${quote(name)} needs a table without a primary key, and with the options ` +
          'row-tracking.enabled=true and data-evolution.enabled=true; or make it BYTES',
      );
    }
    if (partitionKeys.includes(name)) throw invalid(`the BLOB column ${quote(name)} cannot be a partition column`);
  }
  if (blobs.length === fields.length) throw invalid('a table with a BLOB needs a column of another type too');
  const stray = listOption(options['blob-field']).find((name) => !namesOf(blobs).includes(name));
  if (stray) throw invalid(`the option blob-field names ${quote(stray)}, which is not a BLOB column`);
}

function checkLayout(schema: TableSchema): void {
  const { partition, key, bucketKey, buckets, bucketFunction } = layoutOf(schema);
  const nameOf = (position: number): string => quote(schema.fields[position].name);
  for (const position of [...partition, ...key, ...bucketKey]) {
    const { type } = schema.fields[position];
    if (isNested(type)) throw invalid(`${nameOf(position)} is ${typeName(type)}, and cannot be a key or a partition`);
    if (type.kind === 'binary' && partition.includes(position)) {
      throw unsupported(`${nameOf(position)} is ${typeName(type)}, for which Paimon has no partition path`);
    }
  }
  if (schema.primaryKeys.length > 0) {
    const outside = schema.partitionKeys.find((name) => !schema.primaryKeys.includes(name));
    if (outside && buckets !== -1) {
      throw invalid(`the primary key must include the partition column ${quote(outside)}, unless buckets is -1`);
    }
    if (key.length === 0) throw invalid('the primary key needs a column that is not a partition column');
  }
  for (const position of bucketKey) {
    if (partition.includes(position)) throw invalid(`the partition column ${nameOf(position)} cannot be a bucket key`);
    if (key.length > 0 && !key.includes(position)) {
      throw invalid(`the bucket key ${nameOf(position)} must be part of the primary key`);
    }
  }
  if (!Number.isInteger(buckets) || buckets === 0 || buckets < POSTPONED || buckets >= 2 ** 31) {
    throw invalid(`the number of buckets must be a positive integer, -1 or -2, not ${quote(schema.options.bucket)}`);
  }
  if (buckets > 0 && bucketKey.length === 0) throw invalid('buckets need a primaryKey or a bucketKey');
  if (buckets === POSTPONED && key.length === 0) throw invalid('postponed buckets need a primaryKey');
  if (buckets === -1 && 'bucket-key' in schema.options) throw invalid('a bucketKey needs a positive number of buckets');
  const types = typesAt(schema, bucketKey);
  if (bucketFunction === 'mod' && !(types.length === 1 && ['int', 'bigint'].includes(types[0].kind))) {
    throw invalid('bucket-function.type=mod needs a bucket key of one INT or BIGINT column');
  }
  for (const option of ['target-file-size', 'blob.target-file-size']) sizeOption(schema, option, 0);
}
