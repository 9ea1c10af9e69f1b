import { positionIn } from '../../../core/collections.ts';
import { invalid, quote } from '../../../core/errors.ts';
import { findName } from '../../../core/names.ts';
import { BOOLEAN, type DataType, type Field, isNested, nullable, TINYINT } from '../../../core/types.ts';
import { assignTo, columnExpr, columnsOf, type Expr, overColumns, replaceColumns } from '../../../expr/index.ts';
import type { RowAction } from '../../../table/keyed.ts';
import type { RelationField } from '../../../table/relation.ts';
import { assignColumn, isAbsent, orWhereAbsent, type Projection, retractsRow } from '../../project.ts';
import { isOnKey, type KeyPair, keyFilling, starredColumns } from '../compile.ts';
import { compileOver, inputsOfColumn, isExpression } from '../computed.ts';
import type { Merge } from '../index.ts';
import { type Lowered, orderColumn } from '../lower.ts';
import type { Ordering } from '../order.ts';
import { type Clause, hasClause } from '../program.ts';

/**
 * A merge by strategy must give the same table whether its rows come in one job or in one job each. Where the last row
 * of a key says it all, picking that row is enough. Rows that are partial, ordered or deleting depend on the stored row
 * and on each other. So all rows of a key, its versions, travel to the stored row as one ARRAY value (`pack.ts`), and
 * are applied to it there one after the other (`apply.ts`).
 */
export interface VersionPlan {
  /** The columns that versions set, clear or are ordered by. */
  columns: VersionColumn[];
  /** The positions in `columns` that order versions. */
  order: number[];
  ordering: Ordering;
  /** Each sequence group: the positions in `columns` that order it, and those that it holds, its order included. */
  groups: { order: number[]; columns: number[] }[];
  /** Whether the stored row has all columns of `order`, and so can be newer than a version. */
  ordersStoredRow: boolean;
  /** Whether a version can make a row where there is none. */
  inserts: boolean;
  /** Whether a deleted key keeps its order. It is set only where the merge updates, and goes by primary key. */
  keepsTombstones: boolean;
  /** Where rows say their kind: the position in `columns` that does. Each version then ends in a flag for deletes. */
  rowKind?: { column: number; actions: Record<string, RowAction> };
  /** The number of key columns in the prepared source. The array of versions comes after them. */
  keyCount: number;
  /** The type of that array. */
  type: DataType;
}

export interface VersionColumn extends Field {
  /** Its position in the target, unless it only orders versions. */
  target?: number;
  /** The field of a version that has its value, unless the source lacks it. */
  value?: number;
  /** The field of a version that has its `Presence`, unless all rows have it. */
  presence?: number;
  /** Whether a value from a file's path replaces a stored one. */
  pathUpdates: boolean;
  /** Whether the stored value may stay or decide, and so must be read. */
  readsStored: boolean;
  /** For an expression of `orderBy` whose columns the target has, its value for the stored row. */
  storedValue?: Expr;
  /** The target's default, which a new row gets from a version that lacks the column. */
  defaultValue?: Expr;
}

/** A column with its position on each side that has it. */
interface Binding {
  field: Field;
  target?: number;
  source?: number;
  /** Set for an expression of `orderBy` over the target: that expression, and the same over the source. */
  computed?: { stored: Expr; given: Expr };
}

/** Does the work of `lower` if a merge needs versions. `sortKey` is given where the merge goes by primary key. */
export function lowerToVersions(merge: Merge, keys: readonly KeyPair[], sortKey?: number[]): Lowered | undefined {
  const { rules, source, target, program } = merge;
  if (!rules.isStrategy || source.isEmptyWithoutSchema) return undefined;
  const stored = bindStored(merge);
  const ordering = bindOrder(merge, stored);
  const kinds = stored.find(({ field, source }) => source !== undefined && field.name === rules.rowKind?.column);
  const updates = hasClause(program, 'matched');
  const groups = updates ? bindGroups(merge, stored) : [];
  const orders = [...ordering, ...groups.flatMap(({ order }) => order)];
  const pathUpdates = (binding: Binding): boolean =>
    orders.includes(binding) || binding === kinds || target.partitioningColumns.includes(binding.target ?? -1);
  const inputsOf = ({ source: position, computed }: Binding): number[] => {
    if (computed) return columnsOf(computed.given);
    return position === undefined ? [] : inputsOfColumn(source, position);
  };
  const isPartial = (binding: Binding): boolean => {
    const inputs = inputsOf(binding).map((position) => source.fields[position]);
    const mayLack = ({ lackedBy, sparseIn, fromPath }: RelationField): boolean =>
      lackedBy !== undefined || sparseIn !== undefined || (fromPath === true && !pathUpdates(binding));
    return updates && inputs.length > 0 && inputs.every(mayLack);
  };
  if (orders.length === 0 && !kinds && !stored.some(isPartial)) return undefined;
  const needsTombstones = rules.keepsTombstones && updates && ordering.length > 0;
  if (needsTombstones && kinds && !sortKey) checkCanDelete(merge, kinds);

  // A row that comes after a delete keeps nothing, not even the columns that the source lacks.
  const bindings = [...new Set([...stored.filter(({ source }) => kinds || source !== undefined), ...ordering])];
  const given = bindings.filter(isGiven);
  const partial = given.filter(isPartial);
  const mayStay = new Set([...ordering, ...partial, ...groups.flatMap((group) => group.columns)]);
  const positionsOf = (some: readonly Binding[]): number[] => some.map((binding) => positionIn(bindings, binding));
  const columns = bindings.map(
    (binding): VersionColumn => ({
      name: binding.field.name,
      type: nullable(binding.field.type),
      target: binding.target,
      value: indexIn(given, binding),
      presence: indexIn(partial, binding, given.length),
      pathUpdates: pathUpdates(binding),
      readsStored: binding.target !== undefined && (mayStay.has(binding) || binding.source === undefined),
      storedValue: binding.computed?.stored,
      defaultValue: target.defaults?.[binding.target ?? -1],
    }),
  );

  // A merge that only inserts takes one version whole, so a column that the version lacks is filled at once.
  const defaultOf = (binding: Binding): Expr | undefined =>
    !updates && source.probes && source.fields[binding.source ?? -1]?.lackedBy !== undefined
      ? target.defaults?.[binding.target ?? -1]
      : undefined;
  const read = [
    ...new Set([
      ...keys.map((pair) => pair.source),
      ...given.flatMap((binding) => binding.source ?? inputsOf(binding)),
    ]),
  ];
  const probed = [...new Set([...partial, ...given.filter(defaultOf)].flatMap(inputsOf))];
  const readFields = read.map((position) => source.fields[position]);
  const convert = (name: string, position: number | undefined, type: DataType): Projection => ({
    name,
    value: assignColumn({ name, type }, readFields, positionIn(read, position as number)),
  });
  const keyColumns = keys.map(({ source: position, type }) => convert(source.fields[position].name, position, type));
  // A row has an expression if it has any of its columns, and `given` is the least `Presence`.
  const presenceOf = (binding: Binding): Expr => {
    const args = inputsOf(binding).map((input) => columnExpr(read.length + positionIn(probed, input), TINYINT));
    return args.length > 1 ? { op: 'call', name: 'least', type: TINYINT, args } : args[0];
  };
  const valueFor = (binding: Binding): Projection => {
    const { name, type } = binding.field;
    if (binding.computed) return { name, value: overColumns(read, binding.computed.given) };
    const { value } = convert(name, binding.source, nullable(type));
    const fallback = defaultOf(binding);
    return { name, value: fallback ? orWhereAbsent(value, presenceOf(binding), fallback) : value };
  };
  const versionColumns = [
    ...given.map(valueFor),
    ...partial.map((binding) => ({ name: binding.field.name, value: presenceOf(binding) })),
  ];
  // NULL is no value for a NOT NULL column, unless its row is a delete or is known to leave the column alone.
  const required = given
    .filter((binding) => binding.target !== undefined && binding.field.type.notNull)
    .map((binding): Projection => {
      const { name, value } = valueFor(binding);
      const isLacked = isPartial(binding) && isAbsent(presenceOf(binding));
      const excuses = [isLacked, kinds && retractsRow(valueFor(kinds).value)].flatMap((excuse) =>
        excuse ? [excuse, value] : [],
      );
      return { name, value: { op: 'case', type: value.type, args: [...excuses, assignTo(value, binding.field.type)] } };
    });
  const versionTypes = [...versionColumns.map(({ value }) => value.type), ...(kinds ? [BOOLEAN] : [])];
  const versions: VersionPlan = {
    columns,
    order: positionsOf(ordering),
    ordering: rules.ordering,
    groups: groups.map((group) => ({ order: positionsOf(group.order), columns: positionsOf(group.columns) })),
    ordersStoredRow: ordering.every((binding) => binding.target !== undefined || binding.computed),
    inserts: hasClause(program, 'notMatched'),
    keepsTombstones: needsTombstones && sortKey !== undefined,
    rowKind: kinds && rules.rowKind && { column: positionIn(bindings, kinds), actions: rules.rowKind.actions },
    keyCount: keys.length,
    type: { kind: 'array', element: { kind: 'row', fields: versionTypes.map((type, i) => ({ name: `${i}`, type })) } },
  };
  const key = keys.map((_, i) => i);
  const width = program.fields.length;
  const set = columns.flatMap((column) => column.target ?? []);
  return {
    program: {
      ...program,
      clauses: clausesOver(versions, merge, keys),
      touched: updates ? set : [],
      key: { ...program.key, source: key.map((position) => width + position) },
      versions,
    },
    prepared: {
      layout: { types: [...keys.map(({ type }) => type), versions.type], key: sortKey ?? key },
      key,
      keyNames: program.key.names,
      orderBy: [],
      duplicates: rules.duplicates,
      nullKeys: rules.nullKeys,
      mayQuoteNull: keys.map((pair) => source.fields[pair.source].mayQuoteNull === true),
      versions,
    },
    read,
    probed,
    required,
    columns: [...keyColumns, ...versionColumns],
  };
}

/** The target's columns other than the keys of `on`. */
function bindStored({ source, target, keys }: Merge): Binding[] {
  return starredColumns(target, source).flatMap((position, column) =>
    keyFilling(keys, column) >= 0
      ? []
      : { field: target.fields[column], target: column, source: position < 0 ? undefined : position },
  );
}

/** A key orders nothing, as it is the same in all versions. Neither do columns of which the source has none. */
function bindOrder(merge: Merge, stored: readonly Binding[]): Binding[] {
  const { rules, source, target, keys } = merge;
  const bindings = rules.orderBy.flatMap((name): Binding | [] => {
    const column = findName(name, target.fields);
    const binding = stored.find((each) => each.target === column);
    if (binding?.source !== undefined) orderColumn(name, source);
    if (binding) return binding;
    if (keyFilling(keys, column) >= 0) return [];
    if (findName(name, source.fields) < 0 && isExpression(name)) return bindExpression(name, merge, stored) ?? [];
    const position = orderColumn(name, source);
    return keys.some((pair) => pair.source === position) ? [] : { field: source.fields[position], source: position };
  });
  return bindings.some(isGiven) ? bindings : [];
}

function isGiven({ source, computed }: Binding): boolean {
  return source !== undefined || computed !== undefined;
}

/** Binds an expression over the target's columns, unless the source has none of them and so ties. */
function bindExpression(sql: string, { source, target, keys }: Merge, stored: readonly Binding[]): Binding | undefined {
  const expr = compileOver(sql, target, 's');
  if (isNested(expr.type)) throw invalid(`orderBy cannot sort by the nested value ${quote(sql)}`);
  const sourceOf = (column: number): number =>
    keys[keyFilling(keys, column)]?.source ?? stored.find((binding) => binding.target === column)?.source ?? -1;
  if (columnsOf(expr).every((column) => sourceOf(column) < 0)) return undefined;
  const given = replaceColumns(expr, ({ position, type }) =>
    assignColumn({ name: target.fields[position].name, type: nullable(type) }, source.fields, sourceOf(position)),
  );
  return { field: { name: sql, type: expr.type }, computed: { stored: expr, given } };
}

/** The table's sequence groups, with the columns that the source has. A source that lacks a group's order ties. */
function bindGroups({ rules }: Merge, stored: readonly Binding[]): Record<'order' | 'columns', Binding[]>[] {
  const given = (names: readonly string[]): Binding[] =>
    names.flatMap((name) => stored.filter(({ field, source }) => field.name === name && source !== undefined));
  return (rules.sequenceGroups ?? [])
    .map(({ order, members }) => ({ order: given(order), columns: given([...order, ...members]) }))
    .filter(({ order }) => order.length > 0);
}

/** A tombstone is stored and found by primary key, so a merge that scans could not keep a late row out. */
function checkCanDelete({ target, keys, program }: Merge, kinds: Binding): void {
  const primaryKey = target.keyed?.primaryKey ?? [];
  if (isOnKey(keys, primaryKey) && !hasClause(program, 'notMatched')) return;
  const names = primaryKey.map((column) => quote(target.fields[column].name));
  throw invalid(
    `rows with a kind in ${quote(kinds.field.name)} must be matched by the primary key of ${target.label}, ` +
      `${names.join(', ')}, in its own types, or a late row could undo a delete; leave "on" out, or use clauses`,
  );
}

/** Where joined rows have the result of `applyVersions`, after the `width` columns of the target and the keys. */
export function appliedColumns(
  { keyCount }: VersionPlan,
  width: number,
): Record<'puts' | 'deletes' | 'values', number> {
  const puts = width + keyCount;
  return { puts, deletes: puts + 1, values: puts + 2 };
}

/** The strategy's clauses, over the columns that `applyVersions` gives in place of the source's. */
function clausesOver(versions: VersionPlan, { program }: Merge, keys: readonly KeyPair[]): Clause[] {
  const width = program.fields.length;
  const { puts, deletes, values: firstValue } = appliedColumns(versions, width);
  const targets = versions.columns.map(({ target }) => target);
  const newValue = (when: Clause['when'], column: number): Expr | undefined => {
    const { type } = program.fields[column];
    const key = keyFilling(keys, column);
    if (key >= 0) return when === 'matched' ? undefined : assignTo(columnExpr(width + key, keys[key].type), type);
    const applied = positionIn(targets, column);
    return applied < 0 ? undefined : assignTo(columnExpr(firstValue + applied, nullable(type)), type);
  };
  return program.clauses.flatMap(({ when, values }): Clause[] => [
    ...(when === 'matched' && versions.rowKind ? [{ when, condition: columnExpr(deletes, BOOLEAN) }] : []),
    {
      when,
      condition: columnExpr(puts, BOOLEAN),
      values: values?.map((value, column) => newValue(when, column) ?? value),
    },
  ]);
}

function indexIn<T>(list: readonly T[], item: T, offset = 0): number | undefined {
  const index = positionIn(list, item);
  return index < 0 ? undefined : offset + index;
}
