import { mapRecord, positionIn } from '../../core/collections.ts';
import { invalid } from '../../core/errors.ts';
import { fieldNamed, findName, findNamesakes, namesOf } from '../../core/names.ts';
import { type Field, nullable } from '../../core/types.ts';
import { parseExpression, type Syntax } from '../../expr/index.ts';
import type { ParsedAssignment } from '../../spec/merge.ts';
import type { SpecOf } from '../../spec/spec.ts';
import { withErrorContext } from '../../table/error-context.ts';
import type { UpsertRules } from '../../table/keyed.ts';
import type { RelationField } from '../../table/relation.ts';
import type { FoundTarget } from '../../table/target.ts';
import { sourceNamesIn } from '../input/retype.ts';
import type { Ordering } from './order.ts';

export type When = 'matched' | 'notMatched' | 'bySource';

/** Where a column's new value comes from. */
export type RuleValue = { sql: Syntax } | Exclude<ParsedAssignment, { sql: string }>;

/** A clause with its SQL parsed, but not yet typed. One without `set` deletes. */
export interface Rule {
  when: When;
  condition?: Syntax;
  set?: '*' | Record<string, RuleValue>;
}

/** A merge's options with their defaults, and a strategy spelled out as clauses. */
export interface Rules extends Omit<UpsertRules, 'descending'> {
  ordering: Ordering;
  clauses: Rule[];
  /** Each pair has the target's column, then the source's. */
  on: [string, string][];
  /** With a strategy, `*` takes the columns that the source has, and every row must fit the target. */
  isStrategy: boolean;
  /** `acting` allows a key to repeat as long as at most one of its rows acts. */
  duplicates: 'first' | 'last' | 'error' | 'acting';
  /** `refused` is `equal`, except that no source row may have NULL in every key column. */
  nullKeys: 'equal' | 'distinct' | 'refused';
}

const OPTION_NAMES = { matched: 'whenMatched', notMatched: 'whenNotMatched', bySource: 'whenNotMatchedBySource' };
const UPDATE_ALL: Rule = { when: 'matched', set: '*' };
const INSERT_ALL: Rule = { when: 'notMatched', set: '*' };
const STRATEGIES = { upsert: [UPDATE_ALL, INSERT_ALL], update: [UPDATE_ALL], insert: [INSERT_ALL] };

export function parseRule(
  when: When,
  condition: string | undefined,
  set?: '*' | Record<string, ParsedAssignment>,
): Rule {
  const parseValue = (value: ParsedAssignment, name: string): RuleValue =>
    'sql' in value ? { sql: withErrorContext(name, undefined, () => parseExpression(value.sql)) } : value;
  return {
    when,
    condition: condition === undefined ? undefined : parseExpression(condition),
    set: typeof set === 'object' ? mapRecord(set, parseValue) : set,
  };
}

function clausesOf(spec: SpecOf<'merge'>, label: string, columns: readonly string[]): Rule[] {
  const changes = (when: When, given: SpecOf<'merge'>['whenMatched'] = []): Rule[] =>
    given.map((clause) => parseRule(when, clause.condition, 'update' in clause ? clause.update : undefined));
  const inserts = (spec.whenNotMatched ?? []).map(({ condition, insert }) =>
    parseRule('notMatched', condition, Array.isArray(insert) ? byPosition(insert, label, columns) : insert),
  );
  const clauses = [
    ...changes('matched', spec.whenMatched),
    ...inserts,
    ...changes('bySource', spec.whenNotMatchedBySource),
  ];
  if (spec.strategy && clauses.length > 0) throw invalid('a merge takes a strategy or clauses, and not both');
  if (spec.strategy) return STRATEGIES[spec.strategy];
  if (clauses.length === 0) {
    throw invalid('a merge needs a strategy, or a clause in whenMatched, whenNotMatched or whenNotMatchedBySource');
  }
  clauses.forEach(({ when, condition, set }, i) => {
    if (condition === undefined && clauses[i + 1]?.when === when) {
      throw invalid(`only the last clause of ${OPTION_NAMES[when]} may lack a condition, or the next is never reached`);
    }
    if (when !== 'notMatched' && set && Object.keys(set).length === 0) {
      throw invalid(`an update in ${OPTION_NAMES[when]} sets no column`);
    }
  });
  return clauses;
}

function byPosition(
  values: readonly string[],
  label: string,
  columns: readonly string[],
): Record<string, ParsedAssignment> {
  if (values.length !== columns.length) {
    throw invalid(
      `an insert gives ${values.length} values for the ${columns.length} columns of ${label}; name its columns`,
    );
  }
  return Object.fromEntries(columns.map((name, i) => [name, { sql: values[i] }]));
}

/** Fills in a merge's defaults from its target, whose columns are `declared`. */
export function rulesOf(
  spec: SpecOf<'merge'>,
  { label, fields, primaryKey, upsertRules }: Pick<FoundTarget, 'label' | 'fields' | 'primaryKey' | 'upsertRules'>,
  declared: readonly RelationField[],
): Rules {
  const clauses = clausesOf(spec, label, namesOf(declared.filter((field) => !field.hidden)));
  const given = spec.on ?? primaryKey;
  const on = Array.isArray(given) ? given.map((name): [string, string] => [name, name]) : Object.entries(given);
  if (on.length === 0) {
    const lack = fields ? 'has no primary key to match rows by' : 'does not exist yet';
    throw invalid(`${label} ${lack}, so the merge needs "on"`);
  }
  const isStrategy = spec.strategy !== undefined;
  const chosen = spec.duplicates ?? (isStrategy || spec.orderBy?.length ? 'last' : 'error');
  // With a strategy, `orderBy` also weighs a key's only row against the stored one.
  if (spec.orderBy?.length && (chosen === 'first' || (chosen === 'error' && !isStrategy))) {
    throw invalid(
      `orderBy keeps the newest row of a key, which duplicates: "${chosen}" contradicts; leave one of them out`,
    );
  }
  // Clauses keep SQL's meaning, whatever the table's options say.
  const defaults = isStrategy ? upsertRules : undefined;
  const orderBy = spec.orderBy?.length ? spec.orderBy : (defaults?.orderBy ?? []);
  const isTableOrder =
    orderBy.length === defaults?.orderBy.length && orderBy.every((name, i) => findName(name, defaults.orderBy) === i);
  return {
    clauses,
    on,
    isStrategy,
    duplicates: chosen === 'error' && !isStrategy ? 'acting' : chosen,
    orderBy,
    ordering: { isTableOrder, descending: isTableOrder && defaults.descending },
    sequenceGroups: defaults?.sequenceGroups,
    keepsTombstones: isTableOrder && defaults.keepsTombstones,
    rowKind: defaults?.rowKind,
    nullKeys: spec.nullKeys ?? (isStrategy ? 'refused' : 'distinct'),
  };
}

export function hasStar({ clauses }: Rules): boolean {
  return clauses.some(({ set }) => set === '*');
}

/** Whether the source's columns are all stored, so that one which the target lacks is added or refused. */
export function takesAllColumns(rules: Rules, evolveSchema: boolean | undefined): boolean {
  return rules.isStrategy || (hasStar(rules) && evolveSchema === true);
}

/** Whether every source row that matches nothing is inserted. */
export function alwaysInserts({ clauses }: Rules): boolean {
  return clauses.some(({ when, condition }) => when === 'notMatched' && condition === undefined);
}

/** The columns that a clause names, each with its value. */
export function assignmentsOf({ set }: Rule): [name: string, value: RuleValue][] {
  return typeof set === 'object' ? Object.entries(set) : [];
}

/** All the names by which a merge can read a column of its source, other than by `*`. */
export function mentionsOf({ on, orderBy, clauses }: Rules): string[] {
  const values = clauses.flatMap(assignmentsOf).map(([, value]) => value);
  const texts = [...on.map(([, name]) => name), ...orderBy];
  const expressions = [
    ...texts,
    ...clauses.flatMap(({ condition }) => condition ?? []),
    ...values.flatMap((value) => ('sql' in value ? value.sql : [])),
  ];
  const args = values.flatMap((value) => ('fn' in value ? value.columns : []));
  return [...texts, ...expressions.flatMap(sourceNamesIn), ...args, ...args.map((name) => name.replace(/^s\./, ''))];
}

/** The source's column, where a value is nothing else. An insert sees no other columns, so there it needs no alias. */
export function copiedColumn(value: RuleValue, when: When): string | undefined {
  const path = 'sql' in value && value.sql.kind === 'name' ? value.sql.path : [];
  if (path.length === 2) return path[0].toLowerCase() === 's' ? path[1] : undefined;
  return path.length === 1 && when === 'notMatched' ? path[0] : undefined;
}

/**
 * The types that the source's text takes, under the source's names. A column may bind in several ways: as a key, by
 * its name, or by being assigned as it is. NULL is refused on reading only where every row will be stored.
 * They come in the target's order, since a CSV file with no header takes its names from them.
 * `computed` lists the source's sides of `on` that are expressions, and so name no column.
 */
export function knownFields(rules: Rules, target: readonly RelationField[], computed: readonly string[]): Field[] {
  const on = rules.on.filter(([, sourceName]) => !computed.includes(sourceName));
  const strict = rules.isStrategy && alwaysInserts(rules) && !rules.rowKind;
  const bound = (targetName: string, name: string): Field[] => {
    const field = fieldNamed(targetName, target);
    return field ? [{ name, type: strict ? field.type : nullable(field.type) }] : [];
  };
  const keyNames = on.map(([name]) => name);
  const named = target
    .filter(({ name, hidden }) => !hidden && findName(name, keyNames) < 0)
    .flatMap(({ name }) => bound(name, name));
  const assigned = rules.clauses.flatMap((rule) =>
    assignmentsOf(rule).flatMap(([name, value]) => {
      const copied = copiedColumn(value, rule.when);
      return copied === undefined ? [] : bound(name, copied);
    }),
  );
  const keyed = on.flatMap(([name, sourceName]) => bound(name, sourceName));
  const all = [...keyed, ...(hasStar(rules) ? [...named, ...assigned] : [...assigned, ...named])];
  // A name binds in the first of its ways, but the target may itself have names that differ only in case.
  const isNamed = (field: Field): boolean => positionIn(named, field) >= 0;
  const isTaken = (field: Field, index: number): boolean =>
    findNamesakes(field.name, all).some((other) => other < index && !(isNamed(all[other]) && isNamed(field)));
  const placeOf = ({ name }: Field): number => {
    const [targetName] = on.find(([, sourceName]) => sourceName === name) ?? [name];
    const position = findName(targetName, target);
    return position < 0 ? target.length : position;
  };
  return all.filter((field, index) => !isTaken(field, index)).sort((a, b) => placeOf(a) - placeOf(b));
}
