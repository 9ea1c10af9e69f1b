import { placerBy } from '../../core/collections.ts';
import { formatPlace, invalid, quote } from '../../core/errors.ts';
import { requireName } from '../../core/names.ts';
import { type Field, isNested } from '../../core/types.ts';
import { assignTo, columnExpr, columnsOf, type Expr, overColumns, remapColumns } from '../../expr/index.ts';
import type { Projection } from '../project.ts';
import type { KeyPair } from './compile.ts';
import type { MergeSide } from './computed.ts';
import { type Clause, inputsOf, type NewValue, type Program, remapClause } from './program.ts';
import type { Rules } from './rules.ts';
import type { Prepared } from './source.ts';

const placeValue = placerBy(({ value }: Projection) => JSON.stringify(value));

/** A program that sees the prepared source in place of the source, and how to prepare it. */
export interface Lowered {
  program: Program;
  prepared: Prepared;
  /** The source's columns to read. `columns` says what to compute from those. */
  read: number[];
  /** The source's columns whose `Presence` is read after those. */
  probed?: number[];
  columns: Projection[];
  /** Further values over the same columns. They are not shuffled, but a row for which one fails cannot be stored. */
  required?: Projection[];
}

/**
 * Works out which columns of the source to compute and shuffle, and rewrites the program to read those.
 * `sortKey` picks and orders the pairs of `on` that the shuffle sorts by. By default it sorts by all of them.
 */
export function lower(
  program: Program,
  rules: Rules,
  source: MergeSide,
  keys: readonly KeyPair[],
  sortKey?: number[],
): Lowered {
  const width = program.fields.length;
  const columns: Projection[] = [];
  const positionOf = (name: string, value: Expr): number => placeValue(columns, { name, value });
  const plain = (position: number): number => {
    const { name, type } = source.fields[position];
    return positionOf(name, columnExpr(position, type));
  };
  const key = keys.map(({ source: position, type }) => {
    const field = source.fields[position];
    return positionOf(field.name, assignTo(columnExpr(position, field.type), type));
  });
  // A strategy's values are converted as they are read, where an error can still name the file and the row.
  const hoist = (value: NewValue, { name, type }: Field): NewValue => {
    if (value.op === 'function' || inputsOf([value]).every((position) => position < width)) return value;
    const overSource = remapColumns(value, (position) => position - width);
    return columnExpr(width + positionOf(name, overSource), type);
  };
  const at = (position: number): number => (position < width ? position : width + plain(position - width));
  const clauses = program.clauses.map(
    (clause): Clause =>
      rules.isStrategy
        ? { ...clause, values: clause.values?.map((value, column) => hoist(value, program.fields[column])) }
        : remapClause(clause, at),
  );
  // A strategy whose order can decide anything has versions, and does not come here.
  const orderBy = rules.isStrategy ? [] : rules.orderBy.map((name) => plain(orderColumn(name, source)));
  const read = [...new Set(columns.flatMap(({ value }) => columnsOf(value)))];
  const { duplicates, nullKeys } = rules;
  const mayQuoteNull = keys.map((pair) => source.fields[pair.source].mayQuoteNull === true);
  const types = columns.map(({ value }) => value.type);
  const layout = { types, key: sortKey?.map((pair) => key[pair]) ?? key };
  return {
    program: { ...program, clauses, key: { ...program.key, source: key.map((position) => width + position) } },
    prepared: { layout, key, keyNames: program.key.names, orderBy, duplicates, nullKeys, mayQuoteNull },
    read,
    columns: columns.map(({ name, value }) => ({
      name,
      value: overColumns(read, value),
    })),
  };
}

/** The position of a source column that `orderBy` names. */
export function orderColumn(name: string, source: MergeSide): number {
  const position = requireName(name, source.fields, source.label);
  const { type, stray } = source.fields[position];
  if (isNested(type)) throw invalid(`orderBy cannot sort by the nested column ${quote(name)}`);
  if (stray) {
    const place = { file: stray.file, line: stray.line };
    throw invalid(
      `${formatPlace(place)}: ${quote(stray.text)} is of another kind than the other values of ${quote(name)}, ` +
        'so orderBy cannot tell which is newer; correct that value',
      { ...place, column: name },
    );
  }
  return position;
}
