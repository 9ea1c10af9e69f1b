import { memoized } from '../../../core/collections.ts';
import { invalid, quote, unsupported } from '../../../core/errors.ts';
import { namesOf } from '../../../core/names.ts';
import { typeName } from '../../../core/type-syntax.ts';
import { isNested } from '../../../core/types.ts';
import type { KeyFolding } from '../../../table/format.ts';
import { flagOption, hasDeletionVectors, listOption } from '../metadata/layout.ts';
import type { TableSchema } from '../metadata/schema.ts';
import type { Aggregate } from './aggregate.ts';
import { aggregateOf, FOLLOW, OVERWRITE } from './functions.ts';

const KINDS = ['deduplicate', 'first-row', 'partial-update', 'aggregation'] as const;
const IGNORE_DELETE = ['', 'first-row.', 'deduplicate.', 'partial-update.'].map((prefix) => `${prefix}ignore-delete`);
const DEFAULT_FUNCTION = 'last_non_null_value';

export const SEQUENCE_GROUP = /^fields\.(.+)\.sequence-group$/;
export const REMOVING_GROUPS = 'partial-update.remove-record-on-sequence-group';

/** Columns of a partial-update table that change together, when a record's `order` is not below the row's. */
export interface SequenceGroup {
  order: number[];
  members: number[];
  /** A delete that is not late for this group removes the row. */
  removes: boolean;
}

/** How the records of a key make up its row. Columns are positions in the schema. */
export interface MergeEngine {
  kind: (typeof KINDS)[number];
  /** Records go by these columns, and only then by their sequence numbers. */
  sequence: number[];
  descending: boolean;
  ignoresDeletes: boolean;
  removesOnDelete: boolean;
  /** The column that gives each written row its kind. */
  rowKind: number | undefined;
  groups: SequenceGroup[];
  /** Each column has a function where records are combined. There are none where one record wins whole. */
  aggregates: Aggregate[] | undefined;
}

/** The merge engine of a primary-key table. It throws where the options make none. */
export const mergeEngineOf = memoized(parseEngine);

export function engineKind({ options, primaryKeys }: TableSchema): MergeEngine['kind'] | undefined {
  const name = options['merge-engine']?.trim().toLowerCase() ?? 'deduplicate';
  return primaryKeys.length > 0 ? KINDS.find((kind) => kind === name) : undefined;
}

export function keyFoldingOf(schema: TableSchema): KeyFolding | undefined {
  const kind = engineKind(schema);
  const aggregates = Object.keys(schema.options).some((name) => name.endsWith('aggregate-function'));
  return kind && (kind === 'deduplicate' || (kind === 'partial-update' && !aggregates) ? 'last-wins' : 'combined');
}

/**
 * Whether a record that leaves level 0 is first folded with its key's older one, and so holds the whole row. The
 * first-row engine, which Java counts too, has only one record of a key there.
 */
export function liftsByLookup(schema: TableSchema): boolean {
  const kind = engineKind(schema);
  if (kind === undefined || kind === 'first-row') return false;
  const logs = schema.options['changelog-producer']?.trim().toLowerCase() === 'lookup';
  return logs || hasDeletionVectors(schema) || flagOption(schema, 'force-lookup');
}

/** Whether a key's newest record alone says what its row is, or that it has none. */
export function newestWins({ kind, sequence, ignoresDeletes }: MergeEngine): boolean {
  return kind === 'deduplicate' && sequence.length === 0 && !ignoresDeletes;
}

function parseEngine(schema: TableSchema): MergeEngine {
  const { options, fields } = schema;
  const kind = engineKind(schema);
  if (!kind)
    throw invalid(`there is no merge-engine ${quote(options['merge-engine'])}; choose from ${KINDS.join(', ')}`);
  const order = options['sequence.field.sort-order']?.trim().toLowerCase() ?? 'ascending';
  if (order !== 'ascending' && order !== 'descending') {
    throw invalid(`the option sequence.field.sort-order is ascending or descending, not ${quote(order)}`);
  }
  const sequence = orderingColumns(schema, 'sequence.field', options['sequence.field']);
  const [rowKind] = columnsIn(schema, 'rowkind.field', options['rowkind.field'] ? [options['rowkind.field']] : []);
  if (rowKind !== undefined && fields[rowKind].type.kind !== 'string') {
    throw invalid(`the option rowkind.field needs a STRING column, and ${quote(fields[rowKind].name)} is not one`);
  }
  const groups = kind === 'partial-update' ? parseGroups(schema) : [];
  const combines = kind === 'partial-update' || kind === 'aggregation';
  return {
    kind,
    sequence,
    descending: order === 'descending',
    ignoresDeletes: flagOption(schema, IGNORE_DELETE.find((name) => name in options) ?? IGNORE_DELETE[0]),
    removesOnDelete: combines && flagOption(schema, `${kind}.remove-record-on-delete`),
    rowKind,
    groups,
    aggregates: combines
      ? fields.map((_, column) => aggregateFor(schema, { kind, sequence, groups }, column))
      : undefined,
  };
}

function aggregateFor(
  { fields, primaryKeys, options }: TableSchema,
  { kind, sequence, groups }: Pick<MergeEngine, 'kind' | 'sequence' | 'groups'>,
  column: number,
): Aggregate {
  const field = fields[column];
  if (primaryKeys.includes(field.name) || groups.some(({ order }) => order.includes(column))) return FOLLOW;
  const name = options[`fields.${field.name}.aggregate-function`] ?? options['fields.default-aggregate-function'];
  if (kind === 'aggregation') {
    return aggregateOf(sequence.includes(column) ? 'last_value' : (name ?? DEFAULT_FUNCTION), field, options);
  }
  if (groups.some(({ members }) => members.includes(column))) {
    return name === undefined ? OVERWRITE : aggregateOf(name, field, options);
  }
  if (name === undefined || name === DEFAULT_FUNCTION) return aggregateOf(DEFAULT_FUNCTION, field, options);
  throw invalid(`under partial-update, ${quote(field.name)} can have the function ${name} only in a sequence-group`);
}

function parseGroups(schema: TableSchema): SequenceGroup[] {
  const { options, fields, primaryKeys } = schema;
  const removing = columnsIn(schema, REMOVING_GROUPS, listOption(options[REMOVING_GROUPS]));
  const groups = Object.entries(options).flatMap(([option, value]) => {
    const names = SEQUENCE_GROUP.exec(option)?.[1];
    if (!names) return [];
    const order = orderingColumns(schema, option, names);
    const members = columnsIn(schema, option, listOption(value)).filter((column) => !order.includes(column));
    return { order, members, removes: order.some((column) => removing.includes(column)) };
  });
  const grouped = groups.flatMap(({ order, members }) => [...order, ...members]);
  for (const [i, column] of grouped.entries()) {
    const { name } = fields[column];
    if (primaryKeys.includes(name)) throw invalid(`the key column ${quote(name)} cannot be in a sequence-group`);
    if (grouped.indexOf(column) < i) throw invalid(`${quote(name)} cannot be in more than one sequence-group`);
  }
  const stray = removing.find((column) => !groups.some(({ order }) => order.includes(column)));
  if (stray !== undefined) {
    throw invalid(`the option ${REMOVING_GROUPS} names ${quote(fields[stray].name)}, which orders no sequence-group`);
  }
  return groups;
}

function orderingColumns(schema: TableSchema, option: string, list: string | undefined): number[] {
  const columns = columnsIn(schema, option, listOption(list));
  const nested = columns.map((column) => schema.fields[column]).find(({ type }) => isNested(type));
  if (!nested) return columns;
  throw unsupported(`the option ${option} cannot order by ${quote(nested.name)}, which is ${typeName(nested.type)}`);
}

/** Paimon matches the names in options exactly. */
export function columnsIn({ fields }: TableSchema, option: string, names: readonly string[]): number[] {
  return names.map((name, i) => {
    const column = namesOf(fields).indexOf(name);
    if (column < 0) throw invalid(`the option ${option} names ${quote(name)}, which is not a column`);
    if (names.indexOf(name) < i) throw invalid(`the option ${option} names ${quote(name)} twice`);
    return column;
  });
}
