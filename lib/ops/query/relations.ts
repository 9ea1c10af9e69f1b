/** The relations of a query that need no shuffle. Each pushes columns and conditions down to its input. */
import { placerBy, positionIn, range } from '../../core/collections.ts';
import { typeName } from '../../core/type-syntax.ts';
import { type DataType, nullable } from '../../core/types.ts';
import type { ExprOf } from '../../expr/expr.ts';
import { allOf, columnExpr, columnsOf, conjunctsOf, type Expr, overColumns, remapColumns } from '../../expr/index.ts';
import { isNullLiteral, NULL } from '../../expr/literal.ts';
import { estimateBytes, plainFields, type Relation, type RelationField, type Scan } from '../../table/relation.ts';
import { bytesIn } from '../join/plan.ts';
import { cannotFail } from '../join/push-down.ts';
import { type ComputeStep, readerOf, unionSplit, type ValuesSplit } from './reader.ts';

const LABEL = 'the query';

/** A relation's columns as expressions. One that is always NULL has no type, and fits wherever NULL does. */
export function columnValues({ fields }: Pick<Relation, 'fields'>): Expr[] {
  return fields.map(({ type, alwaysNull }, position) => (alwaysNull ? NULL : columnExpr(position, nullable(type))));
}

export function shifted(expr: Expr, by: number): Expr {
  return remapColumns(expr, (position) => position + by);
}

export function fieldsOfTypes(types: readonly DataType[]): RelationField[] {
  return types.map((type, position) => ({ name: `col${position + 1}`, type: nullable(type) }));
}

/** Text that is equal for two expressions if they compute the same, however they were written. */
export function identityOf(expr: Expr): string {
  return JSON.stringify(expr, (key, value) => (key === 'text' ? undefined : key === 'type' ? typeName(value) : value));
}

/** The position of a value in a list, to which it is added unless one that computes the same is there. */
export const placeIn = placerBy(identityOf);

/** A scan of expressions over the columns of another. */
export function computedScan(input: Scan, values: Expr[], rest: Pick<ComputeStep, 'where' | 'failure'> = {}): Scan {
  const fields = fieldsOfTypes(values.map(({ type }) => type));
  return { fields, reader: readerOf({ step: 'compute', input: input.reader, values, ...rest }), splits: input.splits };
}

/**
 * A relation over some inputs. Its own `scan` gets the conditions on columns that `takes` allows, and the others are
 * tested on what it gives.
 */
export function derived(
  inputs: readonly Relation[],
  fields: RelationField[],
  scan: (columns: number[], where: Expr | undefined) => Promise<Scan>,
  takes: (position: number) => boolean = () => false,
): Relation {
  return {
    label: LABEL,
    fields,
    reads: inputs.flatMap(({ reads }) => reads),
    async scan(columns, where) {
      const pushed: Expr[] = [];
      const after: Expr[] = [];
      for (const condition of conjunctsOf(where)) {
        const used = columnsOf(condition);
        // An earlier condition may guard a later one from an error.
        const moves = used.length > 0 && used.every(takes) && (after.length === 0 || cannotFail(condition));
        (moves ? pushed : after).push(condition);
      }
      const rest = allOf(after);
      const named = { fields: plainFields(fields, columns) };
      if (!rest) return { ...(await scan(columns, allOf(pushed))), ...named };
      const needed = [...new Set([...columns, ...columnsOf(rest)])];
      const at = (position: number): number => positionIn(needed, position);
      const values = columns.map((position) => columnExpr(at(position), fields[position].type));
      return {
        ...computedScan(await scan(needed, allOf(pushed)), values, { where: remapColumns(rest, at) }),
        ...named,
      };
    },
  };
}

export function filtered(input: Relation, conditions: readonly Expr[]): Relation {
  if (conditions.length === 0) return input;
  return { ...input, scan: (columns, where) => input.scan(columns, allOf([...conditions, ...conjunctsOf(where)])) };
}

export function projected(input: Relation, values: readonly Expr[]): Relation {
  const fields = values.map((value, position): RelationField => {
    const own = { name: `col${position + 1}`, type: nullable(value.type) };
    if (value.op !== 'column') return { ...own, alwaysNull: isNullLiteral(value) && value.type === NULL.type };
    const { lackedBy, sparseIn, stray } = input.fields[value.position];
    return { ...own, lackedBy, sparseIn, stray };
  });
  const isPlain = (position: number): boolean => values[position].op === 'column';
  const inner = (position: number): number => (values[position] as ExprOf<'column'>).position;
  const scan = async (columns: number[], where: Expr | undefined): Promise<Scan> => {
    const condition = where && remapColumns(where, inner);
    if (columns.every(isPlain)) return input.scan(columns.map(inner), condition);
    const needed = [...new Set(columns.flatMap((position) => columnsOf(values[position])))];
    const wanted = columns.map((position) => overColumns(needed, values[position]));
    return computedScan(await input.scan(needed, condition), withReuse(wanted, needed.length));
  };
  // A join can use the buckets and bounds of a table whose columns are merely picked.
  const metadata = range(values.length).every(isPlain) ? input.metadata : undefined;
  return { ...derived([input], fields, scan, isPlain), label: input.label, metadata };
}

/** Has each value read an earlier one that it would compute again. Those follow the input's `width` columns. */
function withReuse(values: readonly Expr[], width: number): Expr[] {
  const identities = values.map((value) => (value.op === 'call' ? identityOf(value) : undefined));
  return values.map((value, position) => {
    const reusing = (expr: Expr): Expr => {
      const earlier = expr.op === 'call' ? positionIn(identities, identityOf(expr)) : -1;
      if (earlier >= 0 && earlier < position) return columnExpr(width + earlier, expr.type);
      return expr.op === 'call' ? { ...expr, args: expr.args.map(reusing) } : expr;
    };
    return reusing(value);
  });
}

/** The rows of `input`, unless a condition holds for one of them, which fails the job. */
export function checked(input: Relation, when: Expr, message: string): Relation {
  return derived([input], input.fields, async (columns) => {
    const needed = [...new Set([...columns, ...columnsOf(when)])];
    const at = (position: number): number => positionIn(needed, position);
    const values = columns.map((position) => columnExpr(at(position), input.fields[position].type));
    return computedScan(await input.scan(needed), values, { failure: { when: remapColumns(when, at), message } });
  });
}

/** The rows of each input in turn. Their columns have the same types. */
export function united(inputs: readonly Relation[]): Relation {
  const fields = inputs[0].fields.map((field, position) => {
    const all = inputs.map((input) => input.fields[position]);
    const lackedBy = all.find((own) => own.lackedBy)?.lackedBy;
    const sparseIn = all.find((own) => own.sparseIn)?.sparseIn;
    return { ...field, lackedBy, sparseIn, alwaysNull: all.every((own) => own.alwaysNull) };
  });
  const scan = async (columns: number[], where: Expr | undefined): Promise<Scan> => {
    const scans: Scan[] = [];
    for (const input of inputs) scans.push(await input.scan(columns, where));
    return {
      fields: [],
      reader: readerOf({ step: 'union', inputs: scans.map(({ reader }) => reader) }),
      splits: scans.flatMap(({ splits }, input) => splits.map((split) => unionSplit(input, split))),
    };
  };
  return derived(inputs, fields, scan, () => true);
}

export function limited(input: Relation, limit: number | undefined, offset = 0): Relation {
  return derived([input], input.fields, async (columns) => {
    const { fields, reader, splits } = await input.scan(columns);
    const bytes = Math.min(bytesIn(splits), estimateBytes(fields, offset + (limit ?? Infinity)));
    return {
      fields,
      reader: readerOf({ step: 'limit', input: reader, offset, limit }),
      splits: limit === 0 || splits.length === 0 ? [] : [{ bytes, content: splits }],
    };
  });
}

/** Rows that are given as columns of literals. */
export function listed(literals: readonly ExprOf<'literal'>[][], length: number): Relation {
  const fields = fieldsOfTypes(literals.map(([{ type }]) => type)).map((field, position) => ({
    ...field,
    alwaysNull: literals[position].every(({ value, type }) => value === null && type === NULL.type),
  }));
  return derived([], fields, async (columns) => {
    const own = plainFields(fields, columns);
    const content: ValuesSplit = { length, columns: columns.map((at) => literals[at].map(({ value }) => value)) };
    const reader = readerOf({ step: 'values', types: own.map(({ type }) => type) });
    return { fields: own, reader, splits: [{ bytes: estimateBytes(own, length), content }] };
  });
}
