import { invalid, quote } from '../../../core/errors.ts';
import { checkDistinct, namesOf, requireName } from '../../../core/names.ts';
import { typeName } from '../../../core/type-syntax.ts';
import { type DataType, type Field, isBlob, isNested } from '../../../core/types.ts';
import type { ColumnChanges } from '../../../spec/column-changes.ts';
import { checkWritable, holdsBlob } from '../features.ts';
import { layoutOf } from '../metadata/layout.ts';
import type { TableSchema } from '../metadata/schema.ts';
import { keepsValues } from '../read/evolve.ts';
import type { TableInfo } from '../table.ts';
import { changeOptions, optionNaming, renameInOptions, withoutOptionsOf } from './alter-options.ts';
import { checkNewName, checkSchema, nextSchema } from './define.ts';
import { checkFlagValue } from './option-flags.ts';

export interface Alteration extends ColumnChanges {
  /** These apply last, and so use the columns' new names. Null resets an option. */
  options: readonly [name: string, value: string | null][];
}

/** A table's next schema, under which its files read as before. `isEmpty` means that it has never had a snapshot. */
export function alterTable(
  { name, schema }: TableInfo,
  change: Alteration,
  isEmpty: boolean,
  now: number,
): TableSchema {
  const resolve = (given: readonly string[], { fields }: TableSchema): Field[] => {
    const found = given.map((column) => fields[requireName(column, fields, name)]);
    checkDistinct(namesOf(found));
    return found;
  };
  for (const [option, value] of change.options) if (value !== null) checkFlagValue(option, value);
  const reset = change.options.flatMap(([option, value]) => (value === null ? [option] : []));
  let next = resolve(change.drop, schema).reduce((before, field) => dropColumn(before, field, reset), schema);
  for (const [i, field] of resolve(namesOf(change.widen), next).entries()) {
    next = widenColumn(next, field, change.widen[i].type);
  }
  const sources = change.rename.map(([from]) => from);
  next = renameColumns(next, new Map(resolve(sources, next).map((field, i) => [field, change.rename[i][1]])));
  if (next.fields.length + change.add.length === 0) throw invalid(`${name} must keep at least one column`);
  next = nextSchema(next, change.add, now);
  next = { ...next, options: changeOptions(next, change.options, isEmpty, namesOf(change.add)) };
  checkSchema(next);
  checkWritable(name, next);
  return next;
}

function dropColumn(schema: TableSchema, field: Field, reset: readonly string[]): TableSchema {
  const role = partitioningRole(schema, field);
  if (role) throw invalid(`${quote(field.name)} cannot be dropped, since it is ${role}`);
  const options = withoutOptionsOf(schema.options, field.name);
  const option = optionNaming(options, field.name, reset);
  if (option) throw invalid(`${quote(field.name)} cannot be dropped while the option ${option} names it`);
  return { ...schema, options, fields: schema.fields.filter((other) => other !== field) };
}

function widenColumn(schema: TableSchema, field: Field, wanted: DataType): TableSchema {
  const role = partitioningRole(schema, field);
  if (role) throw invalid(`the type of ${quote(field.name)} cannot change, since it is ${role}`);
  const type = holdsBlob(field.type) || holdsBlob(wanted) ? undefined : widened(field.type, wanted);
  if (!type) {
    const from = typeName(field.type);
    const to = typeName(wanted) + (wanted.notNull ? ' NOT NULL' : '');
    throw invalid(
      `${quote(field.name)} cannot go from ${from} to ${to}, as not every value would stay the same; ` +
        'add a new column, and update it',
    );
  }
  return { ...schema, fields: schema.fields.map((other) => (other === field ? { ...field, type } : other)) };
}

/** The wanted type with the ids and the nullability of the present one, if it holds all values unchanged. */
export function widened(from: DataType, to: DataType): DataType | undefined {
  if (to.notNull && !from.notNull) return undefined;
  if (from.kind === 'array' && to.kind === 'array') {
    const element = widened(from.element, to.element);
    return element && { ...from, element };
  }
  if (from.kind === 'map' && to.kind === 'map') {
    const value = typeName(from.key) === typeName(to.key) ? widened(from.value, to.value) : undefined;
    return value && { ...from, value };
  }
  if (from.kind === 'row' && to.kind === 'row') {
    if (JSON.stringify(namesOf(from.fields)) !== JSON.stringify(namesOf(to.fields))) return undefined;
    const fields = from.fields.map((field, i) => ({ ...field, type: widened(field.type, to.fields[i].type) }));
    return fields.every(({ type }) => type) ? { ...from, fields: fields as Field[] } : undefined;
  }
  if (typeName(from) === typeName(to)) return from;
  const cutsTime = from.kind === 'time' && to.kind === 'time' && to.precision < from.precision;
  if (cutsTime || isNested(from) || isNested(to) || !keepsValues(from, to)) return undefined;
  return from.notNull ? { ...to, notNull: true } : to;
}

/** Renames all columns at once, so that two can swap names. */
function renameColumns(schema: TableSchema, names: ReadonlyMap<Field, string>): TableSchema {
  for (const [{ name, type }, to] of names) {
    checkNewName(to);
    if (schema.partitionKeys.includes(name)) throw invalid(`the partition column ${quote(name)} cannot be renamed`);
    if (isBlob(type)) throw invalid(`the BLOB column ${quote(name)} cannot be renamed`);
  }
  const byName = new Map([...names].map(([field, to]) => [field.name, to]));
  const rename = (name: string): string => byName.get(name) ?? name;
  return {
    ...schema,
    fields: schema.fields.map((field) => ({ ...field, name: rename(field.name) })),
    primaryKeys: schema.primaryKeys.map(rename),
    options: renameInOptions(schema.options, byName),
  };
}

/** The stored form of these columns decides where a row lies. */
export function partitioningRole(schema: TableSchema, field: Field): string | undefined {
  if (schema.partitionKeys.includes(field.name)) return 'a partition column';
  if (schema.primaryKeys.includes(field.name)) return 'part of the primary key';
  return layoutOf(schema).bucketKey.includes(schema.fields.indexOf(field)) ? 'part of the bucket key' : undefined;
}
