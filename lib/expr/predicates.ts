import { floorDivide } from '../core/calendar.ts';
import { isChar } from '../core/char.ts';
import { invalid } from '../core/errors.ts';
import { typeName } from '../core/type-syntax.ts';
import { BOOLEAN, type DataType, INT, isFloating, isNested, nullable, rangeOf } from '../core/types.ts';
import { commonType } from '../core/widening.ts';
import { apply } from './apply.ts';
import { adapt, castTo, unify } from './coerce.ts';
import { ANY_ORDER, allOf, anyOf, EQUAL, type Expr, type ExprOf, GREATER, LESS } from './expr.ts';
import { fold } from './fold.ts';
import { isNullLiteral, literalExpr, literalValue, stored } from './literal.ts';
import { isListing, withLookups } from './lookups.ts';
import { isCounted, quantumOf } from './order.ts';

const UNKNOWN = literalExpr(null, BOOLEAN);

export function asCondition(expr: Expr, what: string): Expr {
  const condition = adapt(expr, BOOLEAN);
  if (condition.type.kind !== 'boolean') throw invalid(`${what} must be BOOLEAN, not ${typeName(expr.type)}`);
  return condition;
}

export function not(condition: Expr): Expr {
  if (condition.op === 'not') return condition.args[0];
  if (condition.op === 'compare') return { ...condition, outcomes: ANY_ORDER ^ condition.outcomes };
  return fold({ op: 'not', type: BOOLEAN, args: [condition] });
}

export function isNull(expr: Expr): Expr {
  return fold({ op: 'isNull', type: BOOLEAN, args: [expr] });
}

export function and(conditions: readonly Expr[]): Expr {
  return finish(allOf(conditions) as Expr);
}

/** Equalities with literals become look-ups, which is also how IN is built. */
export function or(conditions: readonly Expr[]): Expr {
  const alternatives = conditions.flatMap((condition) => (condition.op === 'or' ? condition.args : [condition]));
  return finish(anyOf(withLookups(alternatives)) as Expr);
}

function finish(expr: Expr): Expr {
  return 'args' in expr ? fold(expr) : expr;
}

export function isIn(value: Expr, items: readonly Expr[]): Expr {
  const equalities = items.map((item) => compare(value, EQUAL, item));
  return or([...equalities.filter(isListing), ...equalities.filter((equality) => !isListing(equality))]);
}

/** Builds IS NOT DISTINCT FROM. Against a literal it takes a form that pruning understands. */
export function isSame(left: Expr, right: Expr): Expr {
  if (left.op === 'literal' && right.op !== 'literal') return isSame(right, left);
  const equal = compare(left, EQUAL, right);
  if (isNullLiteral(right)) return isNull(left);
  if (right.op === 'literal') return and([equal, not(isNull(left))]);
  return fold({ op: 'coalesce', type: BOOLEAN, args: [equal, and([isNull(left), isNull(right)])] });
}

export function compare(first: Expr, outcomes: number, second: Expr): Expr {
  const [left, right] = comparable(adapt(first, second.type), adapt(second, first.type));
  if (isNested(left.type) && outcomes !== EQUAL && outcomes !== (LESS | GREATER)) {
    throw invalid(`${typeName(left.type)} has no order; it can only be compared with = and <>`);
  }
  if (isNullLiteral(left) || isNullLiteral(right)) return UNKNOWN;
  if (right.op === 'literal') return compareWithLiteral(left, outcomes, right);
  if (left.op !== 'literal') return comparison(left, outcomes, right);
  const mirrored = (outcomes & EQUAL) | (outcomes & LESS ? GREATER : 0) | (outcomes & GREATER ? LESS : 0);
  return compareWithLiteral(right, mirrored, left);
}

function comparison(left: Expr, outcomes: number, right: Expr): Expr {
  return fold({ op: 'compare', type: BOOLEAN, outcomes, args: [left, right] });
}

/**
 * Counted types stay as they are, since `ordering` compares them exactly where no common type could. Beside a CHAR,
 * trailing spaces do not count.
 */
function comparable(left: Expr, right: Expr): Expr[] {
  if (isNested(left.type) && isNested(right.type)) return unify([left, right], 'a comparison');
  const common = commonType(left.type, right.type);
  if (!common) throw invalid(`${typeName(left.type)} cannot be compared with ${typeName(right.type)}; use CAST`);
  if (isChar(left.type) || isChar(right.type)) return [apply('rtrim', [left]), apply('rtrim', [right])];
  if (!isFloating(common)) return [left, right];
  const meansFloat = (a: Expr, b: Expr): boolean =>
    a.type.kind === 'float' && b.op === 'literal' && b.type.kind === 'decimal';
  const type: DataType = meansFloat(left, right) || meansFloat(right, left) ? { kind: 'float' } : common;
  return [castTo(left, type), castTo(right, type)];
}

/** Restates the comparison with a literal of the other side's type: for integers, `x < 2.5` is `x <= 2`. */
function compareWithLiteral(value: Expr, outcomes: number, literal: ExprOf<'literal'>): Expr {
  const type = nullable(value.type);
  if (!isCounted(type)) return comparison(value, outcomes, literal);
  const exact = BigInt(literalValue(literal) as bigint) * quantumOf(literal.type);
  const quantum = quantumOf(type);
  const [min, max] = rangeOf(type.kind === 'date' ? INT : type);
  const floor = floorDivide(exact, quantum);
  const limit = floor < min ? min : max;
  const nearest = floor >= min && floor <= max ? floor : limit;
  const tie = nearest * quantum === exact ? EQUAL : floor < min ? GREATER : LESS;
  const restated = (outcomes & ~EQUAL) | (outcomes & tie ? EQUAL : 0);
  return comparison(value, restated, literalExpr(stored(nearest, type), type));
}

export function between(value: Expr, least: Expr, greatest: Expr): Expr {
  return and([compare(value, GREATER | EQUAL, least), compare(value, LESS | EQUAL, greatest)]);
}
