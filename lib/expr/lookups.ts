/** Turns alternatives that differ only in the literals of their equalities into look-ups in a list. */

import { BOOLEAN, isNested } from '../core/types.ts';
import { allOf, conjunctsOf, type Encoded, EQUAL, type Expr, isTrimming } from './expr.ts';

/** Fewer alternatives of several conditions stay as written, which is as fast and prunes partitions more exactly. */
const MIN_ALTERNATIVES = 8;

/** Some alternatives, by their positions, which say that `operands` equal one of `rows` and that `rest` holds. */
interface Listing {
  positions: number[];
  operands: Expr[];
  rows: Encoded[][];
  rest: Expr[];
}

/** The alternatives of an OR, where a look-up stands in place of the first of those that it tests at once. */
export function withLookups(alternatives: readonly Expr[]): Expr[] {
  const results: (Expr | undefined)[] = [...alternatives];
  for (const listing of listingsOf(alternatives)) {
    const { positions, operands, rest } = listing;
    if (positions.length < (operands.length + rest.length > 1 ? MIN_ALTERNATIVES : 2)) continue;
    for (const position of positions) results[position] = undefined;
    results[positions[0]] = lookupOf(listing);
  }
  return results.filter((result) => result !== undefined);
}

/** Whether a condition is an IN, or an equality with a literal. */
export function isListing(condition: Expr): boolean {
  return condition.op === 'in' || equalityOf(condition) !== undefined;
}

function listingsOf(alternatives: readonly Expr[]): Listing[] {
  const listings: Listing[] = [];
  const byShape = new Map<string, Listing>();
  for (const [position, alternative] of alternatives.entries()) {
    const isMovable = neverFails(alternative);
    const own = listingOf(alternative, isMovable);
    if (!own) continue;
    const shape = JSON.stringify([own.operands, own.rest]);
    let listing = byShape.get(shape);
    // Any earlier alternative may guard one that can fail, which therefore joins only its neighbour.
    if (!listing || (!isMovable && listing.positions.at(-1) !== position - 1)) {
      listing = { ...own, positions: [], rows: [] };
      listings.push(listing);
      byShape.set(shape, listing);
    }
    listing.positions.push(position);
    for (const row of own.rows) listing.rows.push(row);
  }
  return listings;
}

/** The conditions of an alternative that can fail may guard each other, so they must keep their order. */
function listingOf(alternative: Expr, isMovable: boolean): Omit<Listing, 'positions'> | undefined {
  if (alternative.op === 'in') {
    return { operands: alternative.args, rows: alternative.values.map((value) => [value]), rest: [] };
  }
  const conjuncts = conjunctsOf(alternative);
  const equalities = conjuncts.flatMap((conjunct) => equalityOf(conjunct) ?? []);
  const rest = conjuncts.filter((conjunct) => !equalityOf(conjunct));
  if (equalities.length === 0 || (!isMovable && rest.length > 0)) return undefined;
  if (isMovable) equalities.sort((a, b) => (JSON.stringify(a.operand) < JSON.stringify(b.operand) ? -1 : 1));
  return { operands: equalities.map(({ operand }) => operand), rows: [equalities.map(({ value }) => value)], rest };
}

function equalityOf(condition: Expr): { operand: Expr; value: Encoded } | undefined {
  if (condition.op !== 'compare' || condition.outcomes !== EQUAL) return undefined;
  const [operand, other] = condition.args;
  return other.op === 'literal' && !isNested(other.type) ? { operand, value: other.value } : undefined;
}

function neverFails(expr: Expr): boolean {
  if (!('args' in expr)) return true;
  const isSafe = ['and', 'or', 'not', 'isNull', 'compare', 'in', 'inRows', 'field'].includes(expr.op);
  return (isSafe || isTrimming(expr)) && expr.args.every(neverFails);
}

/**
 * Each operand also gets an IN of its own values. Those follow from the look-up of whole rows, and are what partitions
 * and buckets can be pruned by. An operand that can fail sees only the rows whose earlier operands are listed together.
 */
function lookupOf({ operands, rows, rest }: Listing): Expr {
  const leading = (count: number): Expr[] => {
    if (count < 2) return [];
    const lists = operands.slice(0, count).map((_, i) => rows.map((row) => row[i]));
    return [{ op: 'inRows', type: BOOLEAN, lists, args: operands.slice(0, count) }];
  };
  const each = operands.flatMap((operand, i): Expr[] => [
    ...(neverFails(operand) ? [] : leading(i)),
    { op: 'in', type: BOOLEAN, values: [...new Set(rows.map((row) => row[i]))], args: [operand] },
  ]);
  return allOf([...each, ...leading(operands.length), ...rest]) as Expr;
}
