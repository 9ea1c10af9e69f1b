import { cast, mapValues } from '../../../columns/cast.ts';
import { type Column, listColumn, strideOf, structColumn } from '../../../columns/column.ts';
import { withType } from '../../../columns/dictionary.ts';
import { constant } from '../../../columns/take.ts';
import { finderBy } from '../../../core/collections.ts';
import { unsupported } from '../../../core/errors.ts';
import { namesOf } from '../../../core/names.ts';
import { typeName } from '../../../core/type-syntax.ts';
import { type DataType, type Field, isNested, itemType, nullable, scaleOf } from '../../../core/types.ts';
import { widensTo } from '../../../core/widening.ts';
import { javaCast } from './java-cast.ts';

/**
 * Turns a column as a data file has it into the column that the table has now.
 * `written` is its type in the schema of the file, whose names the file uses; ids tie those to the current ones.
 */
export function evolve(column: Column, written: DataType, current: DataType): Column {
  if (
    column.layout === 'list' &&
    (written.kind === 'array' || written.kind === 'map') &&
    current.kind === written.kind
  ) {
    const items = evolve(column.items, itemType(written), itemType(current));
    return listColumn(current, column.offsets, items, column.nulls);
  }
  if (column.layout === 'struct' && column.type.kind === 'row' && written.kind === 'row' && current.kind === 'row') {
    const stored = namesOf(column.type.fields);
    const children = current.fields.map((field) => {
      const before = sameField(written.fields, field);
      if (!before) return constant(field.type, null, column.length);
      if (!stored.includes(before.name)) throw new Error(`it lacks the field ${before.name}`);
      return evolve(column.children[stored.indexOf(before.name)], before.type, field.type);
    });
    return structColumn(current, children, column.nulls);
  }
  const areScalar = !isNested(written) && !isNested(current);
  if (areScalar && keepsValues(written, current)) return relabel(relabel(column, written), current);
  const convert = areScalar && javaCast(written, current);
  if (!convert)
    throw unsupported(`a change of type from ${typeName(written)} to ${typeName(current)} is not supported`);
  return mapValues(relabel(column, written), current, convert);
}

/** Whether a change of a scalar type leaves every value as it is. Java pads what it converts to CHAR or BINARY. */
export function keepsValues(written: DataType, current: DataType): boolean {
  const pads = 'fixed' in current && current.fixed && typeName(written) !== typeName(current);
  return !pads && widensTo(written, current);
}

const identityOf = ({ id, name }: Field): number | string => id ?? name;
const findField = finderBy(identityOf);

/** The field that has the same id. The key and the value of a map have none, and go by name. */
export function sameField(fields: readonly Field[], field: Field): Field | undefined {
  return fields[findField(fields, identityOf(field))[0]];
}

/** Where the stored form is the same, the table's values are taken on trust, as Java takes them. */
function relabel(column: Column, type: DataType): Column {
  const from = column.type;
  const same = from.kind === type.kind && strideOf(from) === strideOf(type) && scaleOf(from) === scaleOf(type);
  return withType(same ? column : cast(column, nullable(type)), type);
}
