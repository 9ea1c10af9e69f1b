import type { Batch } from '../columns/column.ts';
import { type Field, nullable, STRING, TINYINT } from '../core/types.ts';
import { apply } from '../expr/apply.ts';
import { EQUAL } from '../expr/expr.ts';
import { assignTo, columnExpr, compare, type Expr, evaluate, literalExpr } from '../expr/index.ts';
import { withErrorContext } from '../table/error-context.ts';
import { type Computed, Presence, type SourceBatch } from '../table/relation.ts';

export type Projection = Computed;

export function project(projections: readonly Projection[], batch: SourceBatch): Batch {
  const columns = projections.map(({ name, value }) =>
    withErrorContext(name, batch.origin, () => evaluate(value, batch)),
  );
  return { length: batch.length, columns };
}

/** Converts the column at `position` to the type of a target's column. The position -1 gives NULL. */
export function assignColumn({ name, type }: Field, fields: readonly Field[], position: number): Expr {
  const value = position < 0 ? literalExpr(null, nullable(type)) : columnExpr(position, fields[position].type);
  return withErrorContext(name, undefined, () => assignTo(value, type));
}

/** Whether a `Presence` says that a row lacks its column. */
export function isAbsent(presence: Expr): Expr {
  return compare(presence, EQUAL, literalExpr(Presence.absent, TINYINT));
}

/** A column's value, or `fallback` in the rows whose `Presence` says that they lack the column. */
export function orWhereAbsent(value: Expr, presence: Expr, fallback: Expr): Expr {
  return { op: 'case', type: value.type, args: [isAbsent(presence), fallback, value] };
}

/** Whether a row's kind, as a table's `rowkind.field` holds it, takes a row away. */
export function retractsRow(kind: Expr): Expr {
  return apply('like', [kind, literalExpr('-%', STRING)], 'LIKE');
}
