import type { DataType, Field } from '../../core/types.ts';
import { columnsOf, type Expr, remapColumns } from '../../expr/index.ts';
import type { When } from './rules.ts';
import type { VersionPlan } from './versions/plan.ts';

/** A user's function of some columns. */
export interface FunctionCall {
  op: 'function';
  name: string;
  type: DataType;
  /** Whether the function gets one plain row at a time, and not an Arrow table. */
  perRow?: boolean;
  args: { name: string; position: number }[];
}

export type NewValue = Expr | FunctionCall;

/** A typed WHEN clause. One without `values` deletes. */
export interface Clause {
  when: When;
  condition?: Expr;
  /** The clause has a value for each stored column of the target. */
  values?: NewValue[];
}

/** A merge's typed clauses, as plain JSON. They see the target's columns, and after those the source's. */
export interface Program {
  label: string;
  /** The target's columns, hidden ones included. */
  fields: Field[];
  /** The first clause that holds for a row wins. */
  clauses: Clause[];
  /** The columns that some update changes. */
  touched: number[];
  /** These columns name a row in a message. `computed` has that of each `KeyPair`, or null. */
  key: { names: string[]; target: number[]; source: number[]; computed: (Expr | null)[] };
  /** Set where the clauses see what `applyVersions` makes of the source, and not the source itself. */
  versions?: VersionPlan;
}

export function inputsOf(values: readonly (NewValue | undefined)[]): number[] {
  const inputs = values.flatMap((value) => {
    if (!value) return [];
    return value.op === 'function' ? value.args.map((arg) => arg.position) : columnsOf(value);
  });
  return [...new Set(inputs)];
}

export function conditionInputs(clauses: readonly Clause[]): number[] {
  return inputsOf(clauses.map(({ condition }) => condition));
}

/** Whether two values are computed alike. How each was written, which only messages show, does not count. */
export function sameValue(a: NewValue | undefined, b: NewValue | undefined): boolean {
  const essence = (value: NewValue | undefined): string | undefined =>
    JSON.stringify(value && { ...value, text: undefined });
  return essence(a) === essence(b);
}

function remapValue(value: NewValue, position: (old: number) => number): NewValue {
  if (value.op !== 'function') return remapColumns(value, position);
  return { ...value, args: value.args.map((arg) => ({ ...arg, position: position(arg.position) })) };
}

export function remapClause({ when, condition, values }: Clause, position: (old: number) => number): Clause {
  return {
    when,
    condition: condition && remapColumns(condition, position),
    values: values?.map((value) => remapValue(value, position)),
  };
}

/** The target's columns that the conditions read, and that new values of the given columns do. */
export function targetInputs(program: Program, columns: readonly number[]): number[] {
  const { fields, clauses } = program;
  const used = clauses.flatMap(({ condition, values }) => [condition, ...columns.map((column) => values?.[column])]);
  return [...new Set([...inputsOf(used).filter((position) => position < fields.length), ...versionInputs(program)])];
}

/** The target's columns that versions are applied to. */
export function versionInputs({ versions }: Program): number[] {
  const inputs = versions?.columns.flatMap(({ target, readsStored, storedValue }) => {
    if (storedValue) return columnsOf(storedValue);
    return readsStored ? (target as number) : [];
  });
  return [...new Set(inputs)];
}

export function hasClause({ clauses }: { clauses: readonly { when: When }[] }, when: When): boolean {
  return clauses.some((clause) => clause.when === when);
}
