import { invalid, LakeError, quote } from '../core/errors.ts';
import { findName, namesOf, suggest } from '../core/names.ts';
import { typeName } from '../core/type-syntax.ts';
import { BOOLEAN, DATE, type DataType, nullable, STRING } from '../core/types.ts';
import { apply, checkArity } from './apply.ts';
import { call, isFunction, noSuchFunction } from './calls.ts';
import { assignTo, castTo } from './coerce.ts';
import { ExpressionError } from './evaluate.ts';
import { EQUAL, type Expr, GREATER, LESS } from './expr.ts';
import { checkConstants, fold } from './fold.ts';
import type { Operator } from './functions/arithmetic.ts';
import { literalExpr, NULL, numberLiteral, parsedLiteral, prefixedLiteral } from './literal.ts';
import { arithmetic, caseOf, concatenation, shift, subscript } from './operators.ts';
import { parseExpression } from './parse.ts';
import { and, asCondition, between, compare, isIn, isNull, isSame, not, or } from './predicates.ts';
import { resolveName, type ScopeRelation } from './scope.ts';
import { type BinaryOperator, formatExpression, nodesOf, type Syntax } from './syntax.ts';

const COMPARISONS: Partial<Record<BinaryOperator, number>> = {
  '=': EQUAL,
  '<>': LESS | GREATER,
  '<': LESS,
  '<=': LESS | EQUAL,
  '>': GREATER,
  '>=': GREATER | EQUAL,
};

/** A label has a little more text than `quote` shows, so that `quote` marks the cut. */
const LABEL_CHARACTERS = 100;
export const CLOCK_NAMES = ['current_date', 'current_timestamp'];

export interface CompileOptions {
  /** The job's instant in milliseconds since 1970, which `current_date` and `current_timestamp` need. */
  now?: number;
  /** Binds a node in place of the usual rules, unless it gives undefined. A query resolves its names this way. */
  resolve?(syntax: Syntax): Expr | undefined;
}

interface Context extends CompileOptions {
  scope: readonly ScopeRelation[];
}

export function compileCondition(
  sql: string | Syntax,
  scope: readonly ScopeRelation[],
  options?: CompileOptions,
): Expr {
  return compile(sql, { ...options, scope }, (expr) => asCondition(expr, 'a condition'));
}

/** With `to`, the value is one to store in a column of that type; see `assignTo`. */
export function compileValue(
  sql: string | Syntax,
  scope: readonly ScopeRelation[],
  to?: DataType,
  options?: CompileOptions,
): Expr {
  return compile(sql, { ...options, scope }, (expr) => (to ? assignTo(expr, to) : expr));
}

/** Refuses text that is no expression, or that calls an unknown function, whatever its columns may be. */
export function checkExpression(text: string): void {
  for (const node of nodesOf(parseExpression(text))) {
    if (node.kind === 'call' && !isClock(node.name) && !isFunction(node.name)) throw noSuchFunction(node.name);
  }
}

function isClock(functionName: string): boolean {
  return functionName === 'now' || CLOCK_NAMES.includes(functionName);
}

function compile(sql: string | Syntax, context: Context, finish: (expr: Expr) => Expr): Expr {
  const syntax = typeof sql === 'string' ? parseExpression(sql) : sql;
  try {
    const expr = labelled(finish(bind(syntax, context)), syntax);
    checkConstants(expr);
    return expr;
  } catch (error) {
    if (!(error instanceof LakeError)) throw error;
    const place = error instanceof ExpressionError ? '' : `in ${quote(syntax.written ?? formatExpression(syntax))}: `;
    throw new LakeError(error.kind, place + error.message);
  }
}

/** Gives its text to a node that can fail, or that holds conversions which were never written. */
function labelled(expr: Expr, syntax: Syntax): Expr {
  const converts = 'args' in expr && expr.args.some((arg) => arg.op === 'cast' && !arg.text);
  if (expr.text || !(converts || ['call', 'cast', 'assign'].includes(expr.op))) return expr;
  return { ...expr, text: formatExpression(syntax).slice(0, LABEL_CHARACTERS) };
}

/** Athena's cast of a JSON string drops its quotes. Here JSON is text, so the cast would keep them. */
function refuseJsonAsText(operand: Syntax, { kind }: DataType): void {
  if (kind !== 'string' || operand.kind !== 'call' || operand.name !== 'json_extract') return;
  throw invalid('json_extract gives JSON as text already; for a string without its quotes use json_extract_scalar');
}

/** A digest is bytes in Athena and hexadecimal text here, so `to_hex(md5(x))` must not encode that text again. */
function encodesDigest(name: string, operand: Syntax | undefined): boolean {
  return /^to_(hex|base64)$/.test(name) && operand?.kind === 'call' && /^(md5|sha1|sha256)$/.test(operand.name);
}

/** Resolves the names in a tree, and gives every node its type. */
function bind(syntax: Syntax, context: Context): Expr {
  return context.resolve?.(syntax) ?? labelled(bindNode(syntax, context), syntax);
}

function bindNode(syntax: Syntax, context: Context): Expr {
  switch (syntax.kind) {
    case 'name': {
      const name = syntax.path.join('.').toLowerCase();
      const isColumn = (): boolean => context.scope.some(({ fields }) => findName(name, fields) >= 0);
      if (CLOCK_NAMES.includes(name) && !isColumn()) return clock(name, context);
      const { column, fields } = resolveName(syntax.path, context.scope);
      return fields.reduce(rowField, column);
    }
    case 'number':
      return numberLiteral(syntax.text);
    case 'text':
      return syntax.prefix ? prefixedLiteral(syntax.prefix, syntax.text) : parsedLiteral(syntax.text, STRING);
    case 'keyword':
      return syntax.text === 'NULL' ? NULL : literalExpr(syntax.text === 'TRUE', BOOLEAN);
    case 'interval':
      throw invalid('an INTERVAL can only be added to or subtracted from a DATE or TIMESTAMP');
    case 'binary':
      return bindBinary(syntax.operator, syntax.args, context);
    case 'call':
      if (isClock(syntax.name)) {
        checkArity(syntax.name, syntax.args, 0);
        return clock(syntax.name, context);
      }
      if (syntax.name === 'date_add' && syntax.args.length === 2 && syntax.args[1].kind === 'interval') {
        return bindBinary('+', syntax.args, context);
      }
      break;
    case 'negate':
      if (syntax.args[0].kind === 'number') return numberLiteral(`-${syntax.args[0].text}`);
  }
  const args = syntax.args.map((arg) => bind(arg, context));
  const [first, ...rest] = args;
  const conditions = (): Expr[] => args.map((arg) => asCondition(arg, `an operand of ${syntax.kind.toUpperCase()}`));
  switch (syntax.kind) {
    case 'and':
      return and(conditions());
    case 'or':
      return or(conditions());
    case 'not':
      return not(conditions()[0]);
    case 'isNull':
      return isNull(first);
    case 'in':
      return isIn(first, rest);
    case 'between':
      return between(first, rest[0], rest[1]);
    case 'field':
      return rowField(first, syntax.name);
    case 'cast': {
      refuseJsonAsText(syntax.args[0], syntax.type);
      const value = castTo(first, nullable(syntax.type), syntax.lenient ? 'tryCast' : 'cast');
      return syntax.type.notNull ? assignTo(value, syntax.type) : value;
    }
    case 'case': {
      if (!syntax.simple) return caseOf(args);
      return caseOf(rest.map((arg, i) => (i % 2 === 0 && i < rest.length - 1 ? compare(first, EQUAL, arg) : arg)));
    }
    case 'index':
      return subscript(first, rest[0]);
    case 'call':
      return call(syntax.name, encodesDigest(syntax.name, syntax.args[0]) ? [call('unhex', [first]), ...rest] : args);
    default:
      return apply(syntax.kind, args, syntax.kind === 'negate' ? 'unary minus' : syntax.kind.toUpperCase());
  }
}

function bindBinary(operator: BinaryOperator, [left, right]: Syntax[], context: Context): Expr {
  if (operator === '+' && left.kind === 'interval' && right.kind !== 'interval') {
    return bindBinary(operator, [right, left], context);
  }
  if ((operator === '+' || operator === '-') && right.kind === 'interval') {
    return shift(bind(left, context), operator, bind(right.args[0], context), right.unit);
  }
  const a = bind(left, context);
  const b = bind(right, context);
  if (operator === 'IS DISTINCT FROM') return not(isSame(a, b));
  if (operator === '||') return concatenation([a, b], '||');
  const outcomes = COMPARISONS[operator];
  return outcomes ? compare(a, outcomes, b) : arithmetic(operator.toLowerCase() as Operator, a, b);
}

/** The current time is a literal, so that every task and every retry of a job sees one instant. */
function clock(name: string, { now }: Context): Expr {
  if (now === undefined) throw invalid(`${name} is not available here; write a DATE or TIMESTAMP literal`);
  const instant = literalExpr(BigInt(Math.floor(now)), { kind: 'timestamp', precision: 3, zoned: true });
  return name === 'current_date' ? castTo(instant, DATE) : instant;
}

export function rowField(row: Expr, name: string): Expr {
  if (row.type.kind !== 'row') throw invalid(`${typeName(row.type)} is not a ROW, so it has no field ${quote(name)}`);
  const names = namesOf(row.type.fields);
  const index = findName(name, names);
  if (index < 0) throw invalid(`the ROW has no field ${quote(name)}; ${suggest(name, names)}`);
  return fold({ op: 'field', type: nullable(row.type.fields[index].type), index, args: [row] });
}
