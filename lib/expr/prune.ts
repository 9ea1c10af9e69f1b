import type { Bounds } from '../columns/bounds.ts';
import type { Column } from '../columns/column.ts';
import { firstWhere } from '../columns/compare.ts';
import { sortedRows } from '../columns/sort.ts';
import { trimmedLowerBounds } from '../columns/spelling.ts';
import { take } from '../columns/take.ts';
import { fromValues } from '../columns/values.ts';
import { memoized } from '../core/collections.ts';
import { BYTES, isFloating, isNested } from '../core/types.ts';
import { ANY_ORDER, conjunctsOf, EQUAL, type Expr, type ExprOf, GREATER, isTrimming, LESS } from './expr.ts';
import { likePrefix } from './functions/like.ts';
import { encodedToColumn, listColumns } from './literal.ts';
import { ordering } from './order.ts';
import { isSimpleFilter } from './simple-filter.ts';

/**
 * Whether a file or row group may hold a row of some kind. Only `false` is a promise.
 * A comparison with a list of literals takes the one at `index`.
 */
type Test = (part: number, index?: number) => boolean;
type BoundsOf = (position: number) => Bounds | undefined;

const UNKNOWN: Test = () => true;

const sortedValues = memoized(({ values, args }: ExprOf<'in'>): Column => {
  const column = encodedToColumn(values, args[0].type);
  return take(column, sortedRows(column.length, ordering(column, column)));
});

/**
 * For each of `count` files or row groups: false only if no row in it can make the condition TRUE.
 * `boundsOf` is called at most once for a column, and only for those that can help.
 */
export function mayMatch(condition: Expr, count: number, boundsOf: BoundsOf): boolean[] {
  const known = new Map<number, Bounds | undefined>();
  const test = mayBe(condition, true, (position) => {
    if (!known.has(position)) known.set(position, boundsOf(position));
    return known.get(position);
  });
  return Array.from({ length: count }, (_, part) => test(part));
}

/** For each of `count` files or row groups: true only if the condition is TRUE for every row in it. */
export function mustMatch(condition: Expr, count: number, boundsOf: BoundsOf): boolean[] {
  const conjuncts = conjunctsOf(condition);
  if (!conjuncts.every(isSimpleFilter)) return new Array(count).fill(false);
  const doubts = conjuncts.flatMap((filter) => [
    mayBe(filter, false, boundsOf),
    mayBe({ op: 'isNull', type: filter.type, args: [filter.args[0]] }, true, boundsOf),
  ]);
  return Array.from({ length: count }, (_, part) => !doubts.some((doubt) => doubt(part)));
}

/** NOT asks whether its operand may be FALSE, which is more than not being TRUE, as it may be NULL. */
function mayBe(expr: Expr, truth: boolean, boundsOf: BoundsOf): Test {
  switch (expr.op) {
    case 'literal':
      return () => expr.value === truth;
    case 'not':
      return mayBe(expr.args[0], !truth, boundsOf);
    case 'and':
    case 'or': {
      const tests = expr.args.map((arg) => mayBe(arg, truth, boundsOf));
      if ((expr.op === 'and') === truth) return (part) => tests.every((test) => test(part));
      return (part) => tests.some((test) => test(part));
    }
    case 'isNull': {
      const [value] = expr.args;
      const bounds = value.op === 'column' && boundsOf(value.position);
      if (!bounds) return UNKNOWN;
      return (part) => bounds.nullCounts[part] !== (truth ? 0 : bounds.rowCounts[part]);
    }
    case 'column':
      return withValues(expr, boundsOf, (bounds) => mayCompare(bounds, EQUAL, encodedToColumn([truth], expr.type)));
    case 'compare': {
      const [value, other] = expr.args;
      if (other.op !== 'literal') return UNKNOWN;
      const outcomes = truth ? expr.outcomes : ANY_ORDER ^ expr.outcomes;
      return withValues(value, boundsOf, (bounds) =>
        mayCompare(bounds, outcomes, encodedToColumn([other.value], other.type)),
      );
    }
    case 'in':
      return withValues(expr.args[0], boundsOf, (bounds) => mayBeListed(bounds, sortedValues(expr), truth));
    case 'inRows': {
      const outcomes = truth ? EQUAL : LESS | GREATER;
      const tests = listColumns(expr).map((list, i) =>
        withValues(expr.args[i], boundsOf, (bounds) => mayCompare(bounds, outcomes, list)),
      );
      const [rows] = expr.lists;
      if (truth) return (part) => rows.some((_, row) => tests.every((test) => test(part, row)));
      return (part) => rows.every((_, row) => tests.some((test) => test(part, row)));
    }
    case 'call': {
      const prefix = truth ? prefixOf(expr) : undefined;
      return prefix ? withValues(expr.args[0], boundsOf, (bounds) => mayBeginWith(bounds, prefix)) : UNKNOWN;
    }
    default:
      return UNKNOWN;
  }
}

/** A test of values, which a part with only NULLs fails. Writers disagree on NaN, so float bounds are not used. */
function withValues(value: Expr, boundsOf: BoundsOf, testOf: (bounds: Bounds) => Test): Test {
  if (isTrimming(value)) {
    return withValues(value.args[0], boundsOf, (bounds) => testOf({ ...bounds, min: trimmedLowerBounds(bounds.min) }));
  }
  if (value.op !== 'column' || isFloating(value.type) || isNested(value.type)) return UNKNOWN;
  const bounds = boundsOf(value.position);
  if (!bounds) return UNKNOWN;
  const test = testOf(bounds);
  return (part, index) => bounds.nullCounts[part] !== bounds.rowCounts[part] && test(part, index);
}

/** Orders a part's bound against a value. An unknown bound lies `beyond` every value. */
function boundOrder(bound: Column, values: Column, beyond: number): (part: number, index: number) => number {
  const compare = ordering(bound, values);
  return (part, index) => (bound.nulls?.[part] ? beyond : compare(part, index));
}

function mayCompare({ min, max }: Bounds, outcomes: number, literal: Column): Test {
  const low = boundOrder(min, literal, -1);
  const high = boundOrder(max, literal, 1);
  return (part, index = 0) => {
    const least = low(part, index);
    const greatest = high(part, index);
    const possible = (least < 0 ? LESS : 0) | (least <= 0 && greatest >= 0 ? EQUAL : 0) | (greatest > 0 ? GREATER : 0);
    return (possible & outcomes) !== 0;
  };
}

function prefixOf({ name, args }: ExprOf<'call'>): Uint8Array | undefined {
  if (name === 'like') return likePrefix(args);
  const part = name === 'starts_with' && args[1].op === 'literal' && args[1].value;
  return typeof part === 'string' ? Buffer.from(part) : undefined;
}

/** No UTF-8 has the byte 0xff, so the prefix and that byte come after all text with the prefix. */
function mayBeginWith({ min, max }: Bounds, prefix: Uint8Array): Test {
  const ends = fromValues(BYTES, [prefix, Buffer.concat([prefix, Uint8Array.of(0xff)])]);
  const low = boundOrder(min, ends, -1);
  const high = boundOrder(max, ends, 1);
  return (part) => high(part, 0) >= 0 && low(part, 1) <= 0;
}

function mayBeListed({ min, max }: Bounds, sorted: Column, truth: boolean): Test {
  const low = boundOrder(min, sorted, -1);
  const high = boundOrder(max, sorted, 1);
  return (part) => {
    const first = firstWhere(0, sorted.length, (index) => low(part, index) <= 0);
    if (first === sorted.length) return !truth;
    return truth ? high(part, first) >= 0 : low(part, first) !== 0 || high(part, first) !== 0;
  };
}
