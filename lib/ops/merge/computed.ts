import { positionIn } from '../../core/collections.ts';
import { unlessInvalid } from '../../core/errors.ts';
import { findName, requireName } from '../../core/names.ts';
import { type DataType, nullable, TINYINT } from '../../core/types.ts';
import { columnExpr, columnsOf, compileValue, type Expr, replaceColumns, syntaxOf } from '../../expr/index.ts';
import type { Relation, RelationField } from '../../table/relation.ts';
import type { Projection } from '../project.ts';
import type { Lowered } from './lower.ts';

/** `on` and `orderBy` see an expression over the source as one more of its columns, which has the expression as its name. */
export type SourceField = RelationField & {
  computed?: Expr;
  /** Set for a hidden column that has the `Presence` of the column at this position. */
  presenceOf?: number;
};
export interface MergeSide {
  label: string;
  fields: readonly SourceField[];
}

export type MergeSource = Omit<Relation, 'fields'> & { fields: SourceField[] };

/** Whether text in `on` or `orderBy` could be SQL that is more than a column's name. */
export function isExpression(text: string): boolean {
  const syntax = syntaxOf(text);
  return syntax !== undefined && !(syntax.kind === 'name' && syntax.path[0] === text.trim());
}

/** Compiles text from `on` or `orderBy` that names no column of one side. */
export function compileOver(
  sql: string,
  { label, fields }: MergeSide,
  alias: 's' | 't',
  to?: DataType,
  now?: number,
): Expr {
  if (!isExpression(sql)) requireName(sql, fields, label);
  const expr = compileValue(sql, [{ alias, label, fields }], to && nullable(to), { now });
  // A constant such as `2026` is a column that the source lacks.
  const isConstant = columnsOf(expr).length === 0 && !fields.some(({ alwaysNull }) => alwaysNull);
  if (isConstant) requireName(sql, fields, label);
  return expr;
}

/** The source, with a hidden column for each of the texts that is an expression and names none of its columns. */
export function withComputedColumns(source: Relation, texts: readonly string[]): MergeSource {
  const expressions = [...new Set(texts)].filter((text) => findName(text, source.fields) < 0 && isExpression(text));
  const added = expressions.map((sql): SourceField => {
    const computed = compileOver(sql, source, 's');
    const lackedBy = columnsOf(computed)
      .map((position) => source.fields[position].lackedBy)
      .find((file) => file !== undefined);
    return { name: sql, type: nullable(computed.type), hidden: true, computed, lackedBy };
  });
  return { ...source, fields: [...source.fields, ...added] };
}

/** The source, with a hidden column for each column that one of its files lacks. */
export function withPresenceColumns(source: MergeSource): MergeSource {
  const added = source.fields.flatMap(({ name, lackedBy, hidden }, position) =>
    source.probes && lackedBy !== undefined && !hidden
      ? { name: `presence of ${name}`, type: TINYINT, hidden: true, presenceOf: position }
      : [],
  );
  return { ...source, fields: [...source.fields, ...added] };
}

/** An expression of `orderBy` over the target, if the target has all of its columns. */
export function storedOrder(sql: string, target: MergeSide): Expr | undefined {
  if (findName(sql, target.fields) >= 0 || !isExpression(sql)) return undefined;
  return unlessInvalid(() => compileOver(sql, target, 's'));
}

/** The stored columns of a source that one of its columns comes from. */
export function inputsOfColumn({ fields }: Pick<MergeSource, 'fields'>, position: number): number[] {
  const { computed, presenceOf } = fields[position];
  if (presenceOf !== undefined) return [];
  return computed ? columnsOf(computed) : [position];
}

/** Rewrites a lowered merge to read stored columns only, and to compute the others from those. */
export function overStoredColumns(lowered: Lowered, source: MergeSource): Lowered {
  const read = [...new Set(lowered.read.flatMap((position) => inputsOfColumn(source, position)))];
  const probed = [
    ...(lowered.probed ?? []),
    ...lowered.read.flatMap((position) => source.fields[position].presenceOf ?? []),
  ];
  const stored = (position: number): Expr => columnExpr(positionIn(read, position), source.fields[position].type);
  const expand = ({ name, value }: Projection): Projection => ({
    name,
    value: replaceColumns(value, (column) => {
      const probe = column.position - lowered.read.length;
      if (probe >= 0) return { ...column, position: read.length + probe };
      const position = lowered.read[column.position];
      const { computed, presenceOf } = source.fields[position];
      if (presenceOf !== undefined) return { ...column, position: read.length + positionIn(probed, presenceOf) };
      return computed
        ? replaceColumns(computed, (input) => stored(input.position))
        : { ...column, position: positionIn(read, position) };
    }),
  });
  return { ...lowered, read, probed, columns: lowered.columns.map(expand), required: lowered.required?.map(expand) };
}
