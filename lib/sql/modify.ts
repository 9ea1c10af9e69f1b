import { invalid } from '../core/errors.ts';
import { dottedNamesIn, formatExpression, type Syntax, tree } from '../expr/index.ts';
import { isAhead } from '../spec/query/names.ts';
import { HIDDEN_PREFIX, hasPrefix, subqueriesIn } from '../spec/query/syntax.ts';
import type { Given } from '../spec/spec.ts';
import { Aliases, distinctNames, nameSql } from './aliases.ts';
import { assignedColumn, mappingOf, mergeOf, readAssignments, type SqlAssignment } from './merge.ts';
import { splitCondition } from './on.ts';
import { checkSeesOneRow, readsClock, type SqlTarget, type Statement } from './statement.ts';

const hasSubquery = (syntax: Syntax | undefined): boolean => syntax !== undefined && subqueriesIn(syntax).length > 0;

export function readUpdate(statement: Statement): Given {
  const { tokens } = statement;
  const target = statement.readTarget();
  const assignments = readAssignments(statement);
  if (tokens.accept('FROM')) return readUpdateFrom(statement, target, assignments);
  const aliases = new Aliases({ t: target });
  const where = readWhere(statement);
  const queried = assignments.filter(({ value }) => hasSubquery(value));
  if (queried.length === 0 && !hasSubquery(where)) {
    return { op: 'update', target: target.spec, set: mappingOf(assignments, aliases), ...whereOf(where, aliases) };
  }
  const valueName = (i: number): string => `${HIDDEN_PREFIX}value_${i}`;
  const own = assignments.map((assignment): SqlAssignment => {
    const i = queried.indexOf(assignment);
    return i < 0 ? assignment : { ...assignment, value: tree.name(valueName(i)) };
  });
  const computed = queried.map(({ value }, i): [string, Syntax] => [valueName(i), value]);
  const match = matchByQuery(statement, target, where, computed, assignedColumn(assignments[0].path, aliases));
  return { ...match, whenMatched: [{ update: mappingOf(own, aliases) }] };
}

function readUpdateFrom(statement: Statement, target: SqlTarget, assignments: readonly SqlAssignment[]): Given {
  const source = statement.readSource();
  if (isAhead(statement.tokens, 0, ',', 'JOIN', 'INNER', 'LEFT', 'RIGHT', 'FULL', 'CROSS')) {
    throw invalid('UPDATE … FROM takes one source; put the join in a subquery');
  }
  const aliases = new Aliases({ t: target, s: source });
  const where = statement.tokens.accept('WHERE') ? statement.readMatchCondition(target, source) : undefined;
  const condition = splitCondition(where, aliases);
  return mergeOf(
    statement,
    { target, source, condition },
    { whenMatched: [{ tests: [], action: { update: mappingOf(assignments, aliases) } }] },
  );
}

export function readDelete(statement: Statement): Given {
  statement.tokens.expect('FROM');
  const target = statement.readTarget();
  const using = statement.tokens.accept('USING') ? readUsing(statement, target) : undefined;
  const where = using ?? readWhere(statement);
  if (using || hasSubquery(where))
    return { ...matchByQuery(statement, target, where, []), whenMatched: [{ delete: true }] };
  return { op: 'delete', target: target.spec, ...whereOf(where, new Aliases({ t: target })) };
}

/** `USING u WHERE condition` is `WHERE EXISTS (SELECT 1 FROM u WHERE condition)`, so a row may have many matches. */
function readUsing(statement: Statement, target: SqlTarget): Syntax {
  const start = statement.tokens.peek().position;
  statement.from();
  const sources = statement.textFrom(start);
  statement.tokens.expect('WHERE');
  const bare = dottedNamesIn(statement.expression()).filter(({ length }) => length === 1);
  const tests = [`EXISTS (SELECT 1 FROM ${statement.textFrom(start)})`];
  if (bare.length > 0) {
    // EXISTS would take a bare name that both sides have for the source's. This test always holds, and refuses one.
    const both = `${sources}, ${target.text} AS ${HIDDEN_PREFIX}target`;
    tests.push(`NOT EXISTS (SELECT ${bare.map(([name]) => nameSql(name))} FROM ${both} WHERE FALSE)`);
  }
  return tree.and(tests.map((text) => ({ kind: 'extension', text, args: [] })));
}

function readWhere(statement: Statement): Syntax | undefined {
  return statement.tokens.accept('WHERE') ? statement.expression() : undefined;
}

function whereOf(where: Syntax | undefined, aliases: Aliases): { where?: string } {
  return where ? { where: aliases.format(checkSeesOneRow(where)) } : {};
}

/**
 * A merge that matches the rows for which a condition with subqueries holds. That depends only on the target's columns
 * that the statement names, so its source is their distinct values in those rows, with the `computed` columns beside
 * them. The query sees no other column of the target, and so fails if a subquery names one without the target's alias.
 */
function matchByQuery(
  statement: Statement,
  target: SqlTarget,
  where: Syntax | undefined,
  computed: readonly [string, Syntax][],
  anyColumn?: string,
): Given {
  const aliases = new Aliases({ t: target });
  const outside = [...(where ? [where] : []), ...computed.map(([, value]) => value)].flatMap(dottedNamesIn);
  const prefixed = statement.names.filter((path) => target.prefixes.some((prefix) => hasPrefix(path, prefix)));
  const named = [...outside, ...prefixed]
    .filter((path) => !readsClock(tree.name(...path)))
    .map((path) => aliases.resolve(path).rest[0]);
  const columns = distinctNames(named);
  if (columns.length === 0 && anyColumn !== undefined) columns.push(anyColumn);
  if (columns.length === 0)
    throw invalid("the condition names no column of the target; put the target's alias before each");

  const keyName = (i: number): string => `${HIDDEN_PREFIX}key_${i}`;
  const items = [
    ...columns.map((name, i) => `${nameSql(name)} AS ${keyName(i)}`),
    ...computed.map(([name, value]) => `${formatExpression(value)} AS ${name}`),
  ];
  const alias = nameSql(target.prefixes[0].at(-1) as string);
  const rows = `(SELECT ${columns.map(nameSql).join(', ')} FROM ${target.text}) AS ${alias}`;
  const filter = where ? ` WHERE ${formatExpression(where)}` : '';
  return {
    op: 'merge',
    target: target.spec,
    source: statement.sourceOf(`SELECT DISTINCT ${items.join(', ')} FROM ${rows}${filter}`),
    on: Object.fromEntries(columns.map((name, i) => [name, keyName(i)])),
    nullKeys: 'equal',
  };
}
