import { invalid, quote } from '../../../core/errors.ts';
import { checkDistinct, requireName } from '../../../core/names.ts';
import { typeName } from '../../../core/type-syntax.ts';
import type { Field } from '../../../core/types.ts';
import type { JobRun } from '../../../job/run.ts';
import { type ColumnChanges, columnChangesOf } from '../../../spec/column-changes.ts';
import type { SpecOf } from '../../../spec/spec.ts';
import { type Outcome, outcomeOf } from '../../../table/result.ts';
import { countLiveRows } from '../read/row-count.ts';
import {
  currentSchema,
  currentSnapshot,
  type IcebergField,
  type IcebergType,
  type TableMetadata,
} from '../spec/metadata.ts';
import {
  checkApartFromPartitions,
  checkColumnName,
  childrenOf,
  fieldOf,
  schemaWithColumns,
  toIcebergFields,
} from '../spec/schema.ts';
import { changeSchema, type TableUpdate } from '../spec/updates.ts';
import { changeMetadata } from './change-metadata.ts';
import { isPromotion, roleOf } from './evolve-schema.ts';
import { checkProperty } from './properties.ts';

/** Properties that end in the name of a column, and so follow it. */
const COLUMN_PROPERTIES = [
  'write.metadata.metrics.column.',
  'write.parquet.bloom-filter-enabled.column.',
  'write.parquet.stats-enabled.column.',
];

export function alterIcebergTable(run: JobRun, spec: SpecOf<'alter'>): Promise<Outcome> {
  const { table: name, setOptions = {} } = spec;
  if (spec.iceberg !== undefined)
    throw invalid(`${name} is an Iceberg table, and "iceberg" is for a Paimon table's view`);
  const change = columnChangesOf(spec);
  const changesColumns = Object.values(change).some((steps) => steps.length > 0);
  if (!changesColumns && Object.keys(setOptions).length === 0) {
    throw invalid('alter needs addColumns, renameColumns, dropColumns, widenColumns or setOptions');
  }
  for (const [property, value] of Object.entries(setOptions)) checkProperty(property, value);
  run.note(`Commit new metadata for ${name}, and write no data.`);
  return changeMetadata(run, name, async (metadata) => {
    const schema = currentSchema(metadata);
    const fields = changesColumns ? alterColumns(name, metadata, change) : schema.fields;
    const isSame = JSON.stringify(fields) === JSON.stringify(schema.fields);
    const updates = [
      ...(isSame ? [] : changeSchema(metadata, { ...schema, fields })),
      ...propertyUpdates({ ...followColumns(metadata, fields), ...setOptions }),
    ];
    const rows = await countLiveRows(run.context.store, { name, metadata, snapshot: currentSnapshot(metadata) });
    return { updates, result: outcomeOf({ targetCountBefore: rows, targetCountAfter: rows }) };
  });
}

/** A name mapping stays as it is, since the files that need one keep the names that they were written with. */
function alterColumns(table: string, metadata: TableMetadata, change: ColumnChanges): IcebergField[] {
  const schema = currentSchema(metadata);
  let { fields } = schema;
  const resolve = (given: readonly string[]): IcebergField[] => {
    const names = fields.map(({ name }) => name);
    const found = given.map((column) => fields[requireName(column, names, table)]);
    checkDistinct(found.map(({ name }) => name));
    return found;
  };
  const replace = (
    columns: IcebergField[],
    by: (column: IcebergField, index: number) => IcebergField,
  ): IcebergField[] => fields.map((field) => (columns.includes(field) ? by(field, columns.indexOf(field)) : field));

  const dropped = resolve(change.drop);
  for (const column of dropped) checkCanDrop(metadata, column);
  fields = fields.filter((field) => !dropped.includes(field));
  fields = replace(resolve(change.widen.map(({ name }) => name)), (column, i) =>
    widenColumn(metadata, column, change.widen[i]),
  );
  for (const [, name] of change.rename) checkColumnName(name);
  fields = replace(resolve(change.rename.map(([from]) => from)), (column, i) => ({
    ...column,
    name: change.rename[i][1],
  }));
  fields = schemaWithColumns({ ...metadata, schemas: [{ ...schema, fields }] }, change.add).fields;
  if (fields.length === 0) throw invalid(`${table} must keep at least one column`);
  checkApartFromPartitions(metadata, fields);
  return fields;
}

function checkCanDrop(metadata: TableMetadata, column: IcebergField): void {
  const role = roleOf(metadata, column);
  if (role) throw invalid(`${quote(column.name)} cannot be dropped, since it is ${role}`);
}

function widenColumn(metadata: TableMetadata, column: IcebergField, wanted: Field): IcebergField {
  const widened = promote(column, toIcebergFields([wanted], 0, metadata['format-version'])[0]);
  if (widened) return widened;
  throw invalid(
    `${quote(column.name)} cannot go from ${typeName(fieldOf(column).type)} to ${typeName(wanted.type)}` +
      `${wanted.type.notNull ? ' NOT NULL' : ''}; Iceberg widens INT to BIGINT, FLOAT to DOUBLE, and a DECIMAL's precision`,
  );
}

/** The field with the wanted type, and with its own ids and nullability, if Iceberg allows that change. */
function promote(from: IcebergField, to: IcebergField): IcebergField | undefined {
  const type = to.required && !from.required ? undefined : promoteType(from.type, to.type);
  return type ? { ...from, type } : undefined;
}

function promoteType(from: IcebergType, to: IcebergType): IcebergType | undefined {
  if (typeof from === 'string' && typeof to === 'string') return isPromotion(from, to) ? to : undefined;
  if (typeof from === 'string' || typeof to === 'string' || from.type !== to.type) return undefined;
  const wanted = childrenOf(to);
  const parts = childrenOf(from).map((part, i) =>
    part.name === wanted[i]?.name ? promote(part, wanted[i]) : undefined,
  );
  if (parts.length !== wanted.length || !parts.every((part) => part !== undefined)) return undefined;
  if (from.type === 'struct') return { ...from, fields: parts };
  if (from.type === 'list') return { ...from, element: parts[0].type };
  return JSON.stringify(parts[0].type) === JSON.stringify(from.key) ? { ...from, value: parts[1].type } : undefined;
}

/** The changes to properties that name a column which has been renamed or dropped. Null removes a property. */
function followColumns(metadata: TableMetadata, fields: readonly IcebergField[]): Record<string, string | null> {
  const removed: Record<string, null> = {};
  const moved: Record<string, string> = {};
  for (const { id, name } of currentSchema(metadata).fields) {
    const now = fields.find((field) => field.id === id)?.name;
    for (const prefix of now === name ? [] : COLUMN_PROPERTIES) {
      for (const [property, value] of Object.entries(metadata.properties)) {
        if (!`${property}.`.startsWith(`${prefix}${name}.`)) continue;
        removed[property] = null;
        if (now !== undefined) moved[prefix + now + property.slice(prefix.length + name.length)] = value;
      }
    }
  }
  return { ...removed, ...moved };
}

function propertyUpdates(changes: Record<string, string | null>): TableUpdate[] {
  const set = Object.entries(changes).filter((entry): entry is [string, string] => entry[1] !== null);
  const removals = Object.keys(changes).filter((name) => changes[name] === null);
  return [
    ...(set.length > 0 ? [{ action: 'set-properties', updates: Object.fromEntries(set) } as const] : []),
    ...(removals.length > 0 ? [{ action: 'remove-properties', removals } as const] : []),
  ];
}
