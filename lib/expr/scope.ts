import { sum } from '../core/collections.ts';
import { invalid, quote } from '../core/errors.ts';
import { fieldNamed, findName, namesOf, requireName, suggest } from '../core/names.ts';
import type { Field } from '../core/types.ts';
import { columnExpr, type Expr } from './expr.ts';
import { NULL } from './literal.ts';

/** A column of text in which nothing but NULL was found has no type of its own, and fits wherever NULL does. */
export type ScopeField = Field & { alwaysNull?: boolean };

/** Columns that an expression may name. A column's position is its index in all relations' fields laid end to end. */
export interface ScopeRelation {
  alias?: string;
  /** Messages call the relation by this, such as `the source` or `db.t`. */
  label: string;
  fields: readonly ScopeField[];
  /** Why its columns may not be named here. A name without an alias then looks only in the other relations. */
  forbidden?: string;
}

/** The column that a dotted name begins with, and the names of the ROW fields that follow it. */
export function resolveName(
  path: readonly string[],
  scope: readonly ScopeRelation[],
): { column: Expr; fields: string[] } {
  const [first, ...rest] = path;
  const aliased = scope.find(({ alias }) => rest.length > 0 && alias?.toLowerCase() === first.toLowerCase());
  const shadowed = aliased && !has(aliased, rest[0]) && scope.some((relation) => hasRow(relation, first));
  const [relation, name, ...fields] = aliased && !shadowed ? [aliased, ...rest] : [ownerOf(path, scope), ...path];
  if (relation.forbidden) throw invalid(`${path.join('.')} cannot be used here: ${relation.forbidden}`);
  const index = requireName(name, relation.fields, relation.label);
  if (relation.fields[index].alwaysNull) return { column: NULL, fields: [] };
  const before = sum(scope.slice(0, scope.indexOf(relation)), (other) => other.fields.length);
  return { column: columnExpr(before + index, relation.fields[index].type), fields };
}

function has(relation: ScopeRelation, name: string): boolean {
  return findName(name, relation.fields) >= 0;
}

function hasRow({ fields, forbidden }: ScopeRelation, name: string): boolean {
  return !forbidden && fieldNamed(name, fields)?.type.kind === 'row';
}

function ownerOf(path: readonly string[], scope: readonly ScopeRelation[]): ScopeRelation {
  const [name] = path;
  const allowed = scope.filter((relation) => !relation.forbidden);
  const owners = allowed.filter((relation) => has(relation, name));
  if (owners.length > 1) {
    const choices = owners.map(({ alias, label }) => (alias ? `${alias}.${name}` : `the one of ${label}`));
    throw invalid(`the column ${quote(name)} is ambiguous; write ${choices.join(' or ')}`);
  }
  const owner = owners[0] ?? scope.find((relation) => has(relation, name));
  if (owner) return owner;
  const aliases = allowed.flatMap(({ alias, label }) => (alias ? [`${alias} for ${label}`] : []));
  if (path.length > 1 && aliases.length > 0) {
    throw invalid(`in ${path.join('.')}, ${quote(name)} is no column or alias; use ${aliases.join(' or ')}`);
  }
  if (allowed.length === 0) throw invalid(`the column ${quote(name)} cannot be used here; write text in single quotes`);
  const labels = allowed.map((relation) => relation.label).join(' or ');
  const names = [...new Set(allowed.flatMap((relation) => namesOf(relation.fields)))];
  const subject =
    allowed.length > 1 ? `there is no column ${quote(name)} in ${labels}` : `${labels} has no column ${quote(name)}`;
  throw invalid(`${subject}; ${suggest(name, names)}`);
}
