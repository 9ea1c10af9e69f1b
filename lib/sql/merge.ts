import { mapRecord } from '../core/collections.ts';
import { invalid } from '../core/errors.ts';
import { checkDistinct, findName } from '../core/names.ts';
import type { Tokens } from '../core/tokens.ts';
import { formatExpression, type Syntax, tree } from '../expr/index.ts';
import { isAhead, readNameList, refuseForms } from '../spec/query/names.ts';
import { HIDDEN_PREFIX } from '../spec/query/syntax.ts';
import type { Given } from '../spec/spec.ts';
import { Aliases, nameSql } from './aliases.ts';
import { conditionUsing, holds, keyOptionsOf, type MatchCondition, splitCondition, wholeCondition } from './on.ts';
import { checkSeesOneRow, type SqlSource, type SqlTarget, type Statement } from './statement.ts';

type Mapping = Record<string, string>;
type ClauseList = 'whenMatched' | 'whenNotMatched' | 'whenNotMatchedBySource';
type Clauses = Partial<Record<ClauseList, Clause[]>>;

/** A clause acts where all of its `tests` hold. */
interface Clause {
  tests: Syntax[];
  action: object;
}

interface Sides {
  target: SqlTarget;
  source: SqlSource;
  condition: MatchCondition;
}

/** A value for a column, whose name may still have the target's alias before it. */
export interface SqlAssignment {
  path: string[];
  value: Syntax;
}

const HAS_MATCH = `${HIDDEN_PREFIX}has_match`;
const BY_NAME = { 'BY POSITION': 'write BY NAME, or list the columns' };

export function readMerge(statement: Statement): Given {
  const { tokens } = statement;
  tokens.expect('INTO');
  const target = statement.readTarget();
  tokens.expect('USING');
  const source = statement.readSource();
  const aliases = new Aliases({ t: target, s: source });
  const using = tokens.accept('USING') ? readNameList(tokens) : undefined;
  if (using) checkDistinct(using);
  else tokens.expect('ON');
  const condition = using
    ? conditionUsing(using)
    : splitCondition(statement.readMatchCondition(target, source), aliases);
  const keys = condition.equalities.flatMap(({ t }) => t.column ?? []);
  return mergeOf(statement, { target, source, condition }, readClauses(statement, aliases, keys));
}

/** A spec matches rows by keys alone, so the rest of a condition goes into further keys, the clauses or the source. */
export function mergeOf(statement: Statement, sides: Sides, clauses: Clauses): Given {
  const { equalities, targetFilters, sourceFilters, residual, hasSubquery } = sides.condition;
  const jobWith = (more: Syntax[]): Given => ({
    op: 'merge',
    target: sides.target.spec,
    source: sides.source.spec,
    ...mapRecord(clauses, (list) =>
      list.map(({ tests, action }) => ({ ...conditionOf([...more, ...tests]), ...action })),
    ),
  });
  // Where no clause acts on rows without a match, it does not matter whether a pair fails ON or a clause's condition.
  if (equalities.length > 0 && !hasSubquery && !clauses.whenNotMatched && !clauses.whenNotMatchedBySource) {
    return {
      ...jobWith([...sourceFilters, ...residual]),
      ...keyOptionsOf({ equalities, targetFilters, sourceFilters: [] }),
    };
  }
  return { ...jobWith([]), ...(residual.length === 0 ? keyOptionsOf(sides.condition) : matchByJoin(statement, sides)) };
}

function conditionOf(tests: Syntax[]): { condition?: string } {
  return tests.length > 0 ? { condition: formatExpression(tree.and(tests)) } : {};
}

/**
 * Whether a target row matches depends only on its columns that the condition reads. So the source is joined with their
 * distinct values, and a source row matches the target rows that have the values which it found.
 */
function matchByJoin(statement: Statement, { target, source, condition }: Sides): object {
  const { equalities, targetFilters, targetColumns } = condition;
  const isKey = (column: string): boolean => equalities.some(({ t }) => findName(column, [t.column ?? '']) === 0);
  const found = targetColumns
    .filter((column) => !isKey(column))
    .map((column, i) => ({ value: tree.name('t', column), name: `${HIDDEN_PREFIX}key_${i}` }));
  const items = ['s.*', `t.${HAS_MATCH}`, ...found.map(({ value, name }) => `${formatExpression(value)} AS ${name}`)];
  const values = `SELECT DISTINCT TRUE AS ${HAS_MATCH}, ${targetColumns.map(nameSql).join(', ')} FROM ${target.text}`;
  const query = `SELECT ${items.join(', ')} FROM (SELECT * FROM ${source.text}) s LEFT JOIN (${values}) t ON ${formatExpression(wholeCondition(condition))}`;
  // An insert fills a key that is a plain column from the source's side, and COALESCE keeps these from being such keys.
  const keys = found.map(({ value, name }) => ({
    t: { value: tree.call('coalesce', value) },
    s: { value: tree.name('s', name), column: name },
    isNullSafe: true,
  }));
  return {
    source: statement.sourceOf(query),
    ...keyOptionsOf({
      equalities: [...equalities, ...keys],
      targetFilters,
      sourceFilters: [tree.name('s', HAS_MATCH)],
    }),
  };
}

/** DO NOTHING leaves no clause, but keeps its rows from those that follow it. */
function readClauses(statement: Statement, aliases: Aliases, keys: readonly string[]): Clauses {
  const { tokens } = statement;
  const clauses: Clauses = {};
  const spared: Partial<Record<ClauseList, Syntax[]>> = {};
  const closed = new Set<ClauseList>();
  tokens.expect('WHEN');
  do {
    const list = readClauseList(tokens);
    if (closed.has(list)) throw invalid('a clause follows one of its kind that has no condition, and is never reached');
    const own = tokens.accept('AND') ? [aliases.respell(statement.readRowExpression())] : [];
    if (own.length === 0) closed.add(list);
    tokens.expect('THEN');
    const earlier = spared[list] ?? [];
    if (tokens.accept('DO', 'NOTHING')) {
      spared[list] = [...earlier, ...own.map((test) => tree.not(holds([test])))];
      continue;
    }
    const action =
      list === 'whenNotMatched'
        ? { insert: readInsertAction(statement, aliases, keys) }
        : readChange(statement, aliases, list);
    clauses[list] = [...(clauses[list] ?? []), { tests: [...earlier, ...own], action }];
  } while (tokens.accept('WHEN'));
  if (Object.keys(clauses).length === 0) throw invalid('every clause of the MERGE is DO NOTHING');
  return clauses;
}

function readClauseList(tokens: Tokens): ClauseList {
  if (tokens.accept('MATCHED')) return 'whenMatched';
  if (!tokens.accept('NOT', 'MATCHED')) throw tokens.expected('MATCHED or NOT MATCHED');
  if (tokens.accept('BY', 'SOURCE')) return 'whenNotMatchedBySource';
  tokens.accept('BY', 'TARGET');
  return 'whenNotMatched';
}

function readChange(statement: Statement, aliases: Aliases, list: ClauseList): object {
  const { tokens } = statement;
  if (tokens.accept('DELETE')) return { delete: true };
  if (!tokens.accept('UPDATE')) throw tokens.expected('UPDATE or DELETE');
  const takesAll = list === 'whenMatched' && (tokens.accept('SET', '*') || acceptsAllColumns(tokens));
  return { update: takesAll ? '*' : mappingOf(readAssignments(statement), aliases) };
}

/** Reads `BY NAME`, or nothing where the clause ends. */
function acceptsAllColumns(tokens: Tokens): boolean {
  refuseForms(tokens, BY_NAME);
  return tokens.accept('BY', 'NAME') || tokens.peek().kind === 'end' || isAhead(tokens, 0, 'WHEN', ';');
}

export function readAssignments(statement: Statement): SqlAssignment[] {
  const { tokens } = statement;
  tokens.expect('SET');
  return tokens.list(() => {
    const path = readPath(tokens);
    tokens.expect('=');
    return { path, value: statement.expression() };
  });
}

function readInsertAction(statement: Statement, aliases: Aliases, keys: readonly string[]): '*' | Mapping | string[] {
  const { tokens } = statement;
  tokens.expect('INSERT');
  if (tokens.accept('*') || acceptsAllColumns(tokens)) return '*';
  const paths = tokens.accept('(') ? tokens.list(() => readPath(tokens)) : undefined;
  if (paths) tokens.expect(')');
  tokens.expect('VALUES', '(');
  const values = tokens.list(() => statement.readRowExpression());
  tokens.expect(')');
  if (!paths) return values.map((value) => aliases.format(value));
  if (paths.length !== values.length)
    throw invalid(`INSERT names ${paths.length} columns, and gives ${values.length} values`);
  const listed = mappingOf(
    paths.map((path, i) => ({ path, value: values[i] })),
    aliases,
  );
  // A spec fills a key that is left out from the source, where SQL leaves it NULL.
  const unlisted = keys.filter((key) => findName(key, [...Object.keys(listed), '_ROW_ID']) < 0);
  return { ...listed, ...Object.fromEntries(unlisted.map((key) => [key, 'NULL'])) };
}

function readPath(tokens: Tokens): string[] {
  const path = [tokens.identifier()];
  while (tokens.accept('.')) path.push(tokens.identifier());
  return path;
}

export function assignedColumn(path: readonly string[], aliases: Aliases): string {
  const { side, rest } = aliases.resolve(path);
  if (side === 's' || rest.length > 1) {
    throw invalid(`${path.join('.')} cannot be assigned: only a whole column of the target can`);
  }
  return rest[0];
}

export function mappingOf(assignments: readonly SqlAssignment[], aliases: Aliases): Mapping {
  const columns = assignments.map(({ path }) => assignedColumn(path, aliases));
  checkDistinct(columns);
  return Object.fromEntries(assignments.map(({ value }, i) => [columns[i], aliases.format(checkSeesOneRow(value))]));
}
