import { positionIn } from '../core/collections.ts';
import { invalid, quote } from '../core/errors.ts';
import { bindNames, findName, namesOf, suggest } from '../core/names.ts';
import { parseFields } from '../core/type-syntax.ts';
import { type Field, nullable } from '../core/types.ts';
import type { RelationField } from '../table/relation.ts';
import type { FoundTarget, NewColumn } from '../table/target.ts';

/** The columns of a spec's `schema`, in the types that the target's format would give them. */
export function schemaFields({ storedType }: FoundTarget, schema: string | undefined): Field[] {
  const given = schema === undefined ? [] : parseFields(schema);
  return given.map((field) => ({ ...field, type: storedType?.(field) ?? field.type }));
}

/** The target's columns, and then those that the spec's `schema` adds. */
export function declaredFields(found: FoundTarget, schema: string | undefined): RelationField[] {
  const { fields = [] } = found;
  return [...fields, ...schemaFields(found, schema).filter(({ name }) => findName(name, fields) < 0)];
}

/**
 * The columns that a job adds to its target: the declared ones, and those that it brings where it may.
 * A target that does not exist takes all that are brought, unless a schema says otherwise.
 */
export function addedFields(
  found: FoundTarget,
  declared: readonly RelationField[],
  brought: readonly RelationField[],
  evolve: boolean | undefined,
): NewColumn[] {
  const visible = namesOf(declared.filter((field) => !field.hidden));
  const bound = bindNames(visible, namesOf(brought));
  const extra = brought.filter((_, position) => positionIn(bound, position) < 0);
  if (extra.length > 0 && declared.length > 0 && !evolve) {
    const { name } = extra[0];
    throw invalid(
      `the source has a column ${quote(name)} that ${found.label} lacks: ${suggest(name, visible)}` +
        ' (evolveSchema adds the column, and "columns" leaves it out)',
    );
  }
  return [
    ...declared.slice(found.fields?.length ?? 0),
    ...extra.map(({ name, type, alwaysNull }) => ({ name, type: nullable(type), provisional: alwaysNull })),
  ];
}
