import { sum } from '../../core/collections.ts';
import { unlessInvalid } from '../../core/errors.ts';
import { fieldNamed, findName, namesOf } from '../../core/names.ts';
import { typeName } from '../../core/type-syntax.ts';
import { type DataType, nullable, STRING } from '../../core/types.ts';
import { EQUAL, GREATER, LESS } from '../../expr/expr.ts';
import { dottedNamesIn, type Expr, type Syntax, syntaxOf } from '../../expr/index.ts';
import type { KnownField } from '../../files/text/survey.ts';
import type { KnownFields, Relation, RelationField } from '../../table/relation.ts';

/**
 * A column of text that is named like a target's column takes its type. Where an expression that uses the column does
 * not take that type, or the values do not fit it, the column is inferred instead, and in the last resort is STRING.
 */

/** So many combinations of types are tried for one expression, which is all of them for five columns. */
const MAX_COMBINATIONS = 3 ** 5;

/** SQL that may name a source's columns. In what `compile` gives, those come first. */
export interface SourceExpression {
  sql: string | Syntax;
  compile(fields: readonly RelationField[]): Expr;
}

export interface Retyping {
  /** The source, with the known types. */
  relation: Relation;
  known: KnownFields;
  expressions: readonly SourceExpression[];
  /** The names of the columns that must keep their known types. */
  pinned: readonly string[];
  describe(known: KnownFields): Promise<Relation>;
  /** Says for some columns whether their values fit some types. Without it they are taken to. */
  checkValues?(relation: Relation, columns: number[], types: DataType[]): Promise<boolean[]>;
}

/** One way to type a column: as the source then has it, and as it is asked for. */
interface Option {
  field: RelationField;
  known: KnownField;
}

/** The known fields and the source's fields under which the expressions have a meaning, if any need to change. */
export async function retypeColumns(
  retyping: Retyping,
): Promise<{ known: KnownFields; fields: RelationField[] } | undefined> {
  const { relation, known, expressions, pinned, checkValues } = retyping;
  const names = namesOf(relation.fields);
  const knownOf = (column: number): KnownField => known[findName(names[column], known)];
  const isFree = (column: number): boolean => column >= 0 && knownOf(column) && findName(names[column], pinned) < 0;
  const inputs = expressions.map(({ sql }) =>
    [...new Set(sourceNamesIn(sql).map((name) => findName(name, names)))].filter(isFree),
  );
  const doubted = inputs.filter(
    (own, i) => own.length > 0 && (checkValues || !tryCompile(expressions[i], relation.fields)),
  );
  const columns = [...new Set(doubted.flat())];
  if (columns.length === 0) return undefined;

  const loose = await retyping.describe(withInferred(known, namesOf(columns.map(knownOf))));
  const types = columns.map((column) => knownOf(column).type);
  const fits = await checkValues?.(loose, columns, types);
  const options = new Map(
    columns.map((column, i): [number, Option[]] => {
      const own = { field: relation.fields[column], known: knownOf(column) };
      const inferred = { field: loose.fields[column], known: { ...own.known, inferred: true } };
      const asText = { field: { name: names[column], type: STRING }, known: { ...own.known, type: STRING } };
      // A typed column is what it is, and text is no guess at what it means, so files of two types meet as text only if they must.
      if (!inferred.field.evidence) {
        const isNeedless = inferred.field.type.kind === 'string' && fits?.[i] !== false;
        return [column, isNeedless && own.field.type.kind !== 'string' ? [own, inferred] : [inferred, own]];
      }
      return [column, fits?.[i] === false ? [inferred, asText, own] : [own, inferred, asText]];
    }),
  );
  const choose = (from: ReadonlyMap<number, Option[]>): Map<number, Option> =>
    chooseOptions(relation.fields, expressions, inputs, from);
  const first = choose(options);
  const firstFields = fieldsUnder(first, relation.fields);
  const failing = inputs.filter((_, i) => !tryCompile(expressions[i], firstFields)).flat();
  const mixed = columns.filter(
    (column) =>
      loose.fields[column].typeWithoutStrays &&
      (firstFields[column].type.kind !== 'string' || failing.includes(column)),
  );
  const chosen =
    mixed.length > 0 ? choose(new Map([...options, ...(await optionsWithoutStrays(retyping, loose, mixed))])) : first;
  const changed = [...chosen].filter(
    ([column, { field }]) => typeName(field.type) !== typeName(relation.fields[column].type),
  );
  if (changed.length === 0) return undefined;
  return {
    known: known.map((field) => changed.find(([column]) => knownOf(column) === field)?.[1].known ?? field),
    fields: fieldsUnder(chosen, relation.fields),
  };
}

/**
 * Where an expression takes no text, the text among a column's numbers or dates makes bad rows. The column then gets
 * the type that it would have without those rows.
 */
async function optionsWithoutStrays(
  { relation, known, describe, checkValues }: Retyping,
  loose: Relation,
  columns: number[],
): Promise<[number, Option[]][]> {
  const own = columns.map((column): Option => {
    const field = relation.fields[column];
    return { field, known: fieldNamed(field.name, known) as KnownField };
  });
  const clean = own.map(({ field: { name }, known }, i): Option => {
    const type = loose.fields[columns[i]].typeWithoutStrays as DataType;
    return { field: { name, type }, known: { ...known, type } };
  });
  const cleanKnown = known.map((field) => clean[own.findIndex((option) => option.known === field)]?.known ?? field);
  const types = own.map((option) => option.known.type);
  const fits = checkValues && (await checkValues(await describe(cleanKnown), columns, types));
  return columns.map((column, i) => [column, !fits || fits[i] ? [own[i], clean[i]] : [clean[i], own[i]]]);
}

export function withInferred(known: KnownFields, names: readonly string[]): KnownField[] {
  return known.map((field) =>
    names.includes(field.name) ? { ...field, type: nullable(field.type), inferred: true } : field,
  );
}

/** Gives each column its first option, and then for each expression that fails the first combination that mends it. */
function chooseOptions(
  fields: readonly RelationField[],
  expressions: readonly SourceExpression[],
  inputs: readonly number[][],
  options: ReadonlyMap<number, Option[]>,
): Map<number, Option> {
  const works = (expression: SourceExpression, choice: ReadonlyMap<number, Option>): boolean => {
    const expr = tryCompile(expression, fieldsUnder(choice, fields));
    // Numbers and dates that became text would compare by their spelling. Only a word such as 'n/a' is looked for so.
    const becameText = (node: Expr): boolean =>
      node.op === 'column' &&
      node.type.kind === 'string' &&
      choice.has(node.position) &&
      fields[node.position].type.kind !== 'string';
    return expr !== undefined && !compares(expr, becameText, tryCompile(expression, fields) !== undefined);
  };
  let chosen = new Map([...options].map(([column, [first]]) => [column, first]));
  for (const [i, expression] of expressions.entries()) {
    if (works(expression, chosen)) continue;
    const required = [expression, ...expressions.slice(0, i).filter((earlier) => works(earlier, chosen))];
    let choices = [chosen];
    for (const column of inputs[i].filter((each) => options.has(each))) {
      const own = options.get(column) as Option[];
      choices = own
        .flatMap((option) => choices.map((choice) => new Map(choice).set(column, option)))
        .slice(0, MAX_COMBINATIONS);
    }
    const rank = (choice: Map<number, Option>): number =>
      sum([...choice], ([column, option]) => options.get(column)?.indexOf(option) ?? 0);
    chosen =
      choices.sort((a, b) => rank(a) - rank(b)).find((choice) => required.every((each) => works(each, choice))) ??
      chosen;
  }
  return chosen;
}

function fieldsUnder(choice: ReadonlyMap<number, Option>, fields: readonly RelationField[]): RelationField[] {
  return fields.map((field, column) => choice.get(column)?.field ?? field);
}

/** Whether an expression orders some column against another value, or with `forEquality` compares it in any way. */
function compares(expr: Expr, isColumn: (node: Expr) => boolean, forEquality: boolean): boolean {
  if (!('args' in expr)) return false;
  const isEquality = expr.op === 'in' || (expr.op === 'compare' && [EQUAL, LESS | GREATER].includes(expr.outcomes));
  if ((isEquality ? forEquality : expr.op === 'compare') && expr.args.some(isColumn)) return true;
  return expr.args.some((arg) => compares(arg, isColumn, forEquality));
}

function tryCompile({ compile }: SourceExpression, fields: readonly RelationField[]): Expr | undefined {
  return unlessInvalid(() => compile(fields));
}

/** The names in an expression that may be those of a source's columns: bare ones, and those after `s.`. */
export function sourceNamesIn(sql: string | Syntax): string[] {
  const syntax = typeof sql === 'string' ? syntaxOf(sql) : sql;
  return syntax ? dottedNamesIn(syntax).flatMap((path) => path.slice(0, path[0].toLowerCase() === 's' ? 2 : 1)) : [];
}
