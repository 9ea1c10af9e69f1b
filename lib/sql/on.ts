/** Turns the condition of a MERGE into the keys of a spec, and into what is left to test on each pair of rows. */
import { groupBy } from '../core/collections.ts';
import { invalid, quote } from '../core/errors.ts';
import { dottedNamesIn, formatExpression, type Syntax, tree } from '../expr/index.ts';
import { subqueriesIn, writtenConjuncts } from '../spec/query/syntax.ts';
import { type Aliases, distinctNames, type SqlRelation } from './aliases.ts';
import { readsClock } from './statement.ts';

const COMPARING = new Set([...'and or not isNull in between like = <> < <= > >='.split(' '), 'IS DISTINCT FROM']);

/** One side of a key: its value, and the column's name if it is just that. */
interface KeySide {
  value: Syntax;
  column?: string;
}

interface Equality extends Record<SqlRelation, KeySide> {
  isNullSafe: boolean;
}

/** A condition's conjuncts by what they read, with a spec's aliases. */
export interface MatchCondition {
  equalities: Equality[];
  /** Each of these tests one column of the target against constants. It may prune, and cannot fail. */
  targetFilters: { column: string; test: Syntax }[];
  sourceFilters: Syntax[];
  residual: Syntax[];
  /** The target's columns that any of it reads. */
  targetColumns: string[];
  /** Only a query can test a residual that has a subquery. */
  hasSubquery?: boolean;
}

export interface KeyOptions {
  /** For each key of the target, the source's. */
  on: Record<string, string>;
  nullKeys: 'equal' | 'distinct';
}

export function conditionUsing(names: readonly string[]): MatchCondition {
  const equalities = names.map((column) => {
    const [t, s] = ['t', 's'].map((side) => ({ column, value: tree.name(side, column) }));
    return { t, s, isNullSafe: false };
  });
  return { equalities, targetFilters: [], sourceFilters: [], residual: [], targetColumns: [...names] };
}

export function splitCondition(condition: Syntax | undefined, aliases: Aliases): MatchCondition {
  const conjuncts = writtenConjuncts(condition);
  const parts: Omit<MatchCondition, 'targetColumns'> = {
    hasSubquery: conjuncts.flatMap(subqueriesIn).length > 0,
    equalities: [],
    targetFilters: [],
    sourceFilters: [],
    residual: [],
  };
  for (const conjunct of conjuncts) {
    const test = aliases.respell(conjunct);
    const side = sideOf(conjunct, aliases);
    const column = filteredColumn(conjunct, aliases);
    const equality = equalityOf(conjunct, aliases);
    if (subqueriesIn(conjunct).length > 0) parts.residual.push(test);
    else if (
      equality &&
      !parts.equalities.some(({ t }) => formatExpression(t.value) === formatExpression(equality.t.value))
    )
      parts.equalities.push(equality);
    else if (side === 's') parts.sourceFilters.push(test);
    else if (column !== undefined) parts.targetFilters.push({ column, test });
    else parts.residual.push(test);
  }
  const resolved = conjuncts.flatMap(dottedNamesIn).map((path) => aliases.resolve(path));
  const read = [
    ...parts.equalities.flatMap(({ t }) => t.column ?? []),
    ...resolved.flatMap(({ side, rest }) => (side === 't' ? rest[0] : [])),
  ];
  const joinsSides = (conjunct: Syntax): boolean => {
    const sides = operandsOf(conjunct, '=')?.map((operand) => sideOf(operand, aliases));
    return Boolean(sides?.includes('t') && sides.includes('s'));
  };
  if (parts.equalities.length > 0 || conjuncts.some(joinsSides))
    return { ...parts, targetColumns: distinctNames(read) };
  throw invalid(
    `${condition ? quote(formatExpression(condition)) : 'the statement'} needs an equality of a target column and a ` +
      "source column, joined to the rest by AND; put the target's or the source's alias before each column",
  );
}

/** The keys by which rows match where the equalities and the filters hold. */
export function keyOptionsOf({
  equalities,
  targetFilters,
  sourceFilters,
}: Pick<MatchCondition, 'equalities' | 'targetFilters' | 'sourceFilters'>): KeyOptions {
  const [first] = equalities;
  const isNullSafe = equalities.some((each) => each.isNullSafe);
  const strict = isNullSafe ? equalities.filter((each) => !each.isNullSafe) : [];
  const ofSource = [...strict.map(({ s }) => tree.not(tree.isNull(s.value))), ...sourceFilters];
  // A filter is a key whose other side is always TRUE. A key must read its side, so that is no plain TRUE.
  const always = ({ value }: KeySide): Syntax => ({ kind: 'or', args: [tree.isNull(value), tree.keyword('TRUE')] });
  const byColumn = [...groupBy(targetFilters, ({ column }) => column).values()];
  const filters = [
    ...byColumn.map((own) => [holds(own.map(({ test }) => test)), always(first.s)]),
    ...(ofSource.length > 0 ? [[always(first.t), holds(ofSource)]] : []),
  ];
  const on = [
    ...equalities.map(({ t, s }) => [t, s].map(({ column, value }) => column ?? formatExpression(value))),
    ...filters.map((pair) => pair.map(formatExpression)),
  ];
  return { on: Object.fromEntries(on), nullKeys: isNullSafe ? 'equal' : 'distinct' };
}

/** A value that is TRUE where all of some tests are, and FALSE elsewhere. */
export function holds(tests: Syntax[]): Syntax {
  return tree.call('coalesce', tree.and(tests), tree.keyword('FALSE'));
}

/** The whole condition again. */
export function wholeCondition({ equalities, targetFilters, sourceFilters, residual }: MatchCondition): Syntax {
  const tests = equalities.map(({ t, s, isNullSafe }) =>
    isNullSafe ? tree.not(tree.binary('IS DISTINCT FROM', t.value, s.value)) : tree.binary('=', t.value, s.value),
  );
  return tree.and([...targetFilters.map(({ test }) => test), ...sourceFilters, ...tests, ...residual]);
}

/** The side that an expression reads, if its aliases say that it reads just one. */
function sideOf(syntax: Syntax, aliases: Aliases): SqlRelation | undefined {
  const [side, ...others] = new Set(dottedNamesIn(syntax).map((path) => aliases.resolve(path).side));
  return others.length === 0 && !readsClock(syntax) ? side : undefined;
}

/** The target's column that a condition compares with constants, if it does nothing else. The clock is a constant. */
function filteredColumn(condition: Syntax, aliases: Aliases): string | undefined {
  const pathsIn = (syntax: Syntax): string[][] =>
    dottedNamesIn(syntax).filter((path) => !readsClock(tree.name(...path)));
  const onlyCompares = (syntax: Syntax): boolean => {
    if (!('args' in syntax) || pathsIn(syntax).length === 0) return true;
    const test = syntax.kind === 'binary' ? syntax.operator : syntax.kind;
    return COMPARING.has(test) && syntax.args.every(onlyCompares);
  };
  const names = pathsIn(condition).map((path) => aliases.resolve(path));
  const [column, ...others] = distinctNames(names.map(({ rest }) => rest[0]));
  return names.every(({ side }) => side === 't') && others.length === 0 && onlyCompares(condition) ? column : undefined;
}

function columnsIn(syntax: Syntax, aliases: Aliases): string[] {
  return distinctNames(dottedNamesIn(syntax).map((path) => aliases.resolve(path).rest[0]));
}

function equalityOf(conjunct: Syntax, aliases: Aliases): Equality | undefined {
  const nullSafe = nullSafeOperands(conjunct, aliases);
  const operands = nullSafe ?? operandsOf(conjunct, '=');
  if (!operands || readsClock(conjunct)) return undefined;
  const sides = operands.map((operand) => sideOf(operand, aliases));
  // A bare name is taken for a column of the side that the other operand does not read.
  const isKnown = operands.every((operand, i) => sides[i] || operand.kind === 'name');
  if (!isKnown || sides[0] === sides[1]) return undefined;
  const [target, source] = sides[0] === 't' || sides[1] === 's' ? operands : operands.toReversed();
  if (columnsIn(target, aliases).length > 1) return undefined;
  const keySide = (operand: Syntax, side: SqlRelation): KeySide => {
    if (operand.kind !== 'name') return { value: aliases.respell(operand) };
    const { rest } = aliases.resolve(operand.path);
    return { value: tree.name(side, ...rest), column: rest.length === 1 ? rest[0] : undefined };
  };
  return { t: keySide(target, 't'), s: keySide(source, 's'), isNullSafe: nullSafe !== undefined };
}

function operandsOf(test: Syntax, operator: string): Syntax[] | undefined {
  return test.kind === 'binary' && test.operator === operator ? test.args : undefined;
}

/** The `a` and `b` of `a IS NOT DISTINCT FROM b`, or of `a = b OR (a IS NULL AND b IS NULL)`. */
function nullSafeOperands(conjunct: Syntax, aliases: Aliases): Syntax[] | undefined {
  if (conjunct.kind === 'not') return operandsOf(conjunct.args[0], 'IS DISTINCT FROM');
  if (conjunct.kind !== 'or' || conjunct.args.length !== 2) return undefined;
  const [equal, nulls] = conjunct.args[0].kind === 'and' ? conjunct.args.toReversed() : conjunct.args;
  const operands = operandsOf(equal, '=');
  const spell = (tests: readonly Syntax[]): string =>
    tests
      .map((test) => aliases.format(test))
      .sort()
      .join();
  const expected = operands?.map(tree.isNull);
  return expected && spell(writtenConjuncts(nulls)) === spell(expected) ? operands : undefined;
}
