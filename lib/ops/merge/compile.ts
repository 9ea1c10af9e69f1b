import { valueAt } from '../../columns/values.ts';
import { isChar, TRIMMED_TEXT } from '../../core/char.ts';
import { finderBy } from '../../core/collections.ts';
import { invalid, quote } from '../../core/errors.ts';
import { bindNames, checkDistinct, findName, namesOf, requireName } from '../../core/names.ts';
import { typeName } from '../../core/type-syntax.ts';
import {
  type DataType,
  durationShift,
  type Field,
  isNested,
  isNumeric,
  isUuid,
  nullable,
  TINYINT,
} from '../../core/types.ts';
import { widensTo } from '../../core/widening.ts';
import {
  assignTo,
  columnExpr,
  columnsOf,
  compileCondition,
  compileValue,
  type Expr,
  isAssignable,
  literalExpr,
  remapColumns,
  type ScopeRelation,
  type Syntax,
} from '../../expr/index.ts';
import { withErrorContext } from '../../table/error-context.ts';
import { visibleColumns } from '../../table/relation.ts';
import { sentColumns, type Target } from '../../table/target.ts';
import { assignColumn, orWhereAbsent } from '../project.ts';
import { compileOver, type MergeSide, type SourceField } from './computed.ts';
import { parseJsonValues } from './json-values.ts';
import { type Clause, type FunctionCall, type NewValue, type Program, sameValue } from './program.ts';
import type { Rule, Rules, RuleValue } from './rules.ts';

const findPresence = finderBy(({ presenceOf }: SourceField) => presenceOf);

/** One pair of `on`, with the type in which they are compared. Each is a position on its own side. */
export interface KeyPair {
  target: number;
  /** Set where the target's key is computed from that column, which this expression has at position 0. */
  computed?: Expr;
  source: number;
  type: DataType;
}

export function pairKeys(on: Rules['on'], target: MergeSide, source: MergeSide, now: number): KeyPair[] {
  const pairs = on.map(([targetName, sourceName]): KeyPair => {
    const pair = {
      ...targetKeyOf(targetName, target, now),
      source: requireName(sourceName, source.fields, source.label),
    };
    const own = pair.computed?.type ?? target.fields[pair.target].type;
    const other = source.fields[pair.source].type;
    if (isNested(own) || !isAssignable(other, own) || durationShift(other, own) !== 0) {
      throw invalid(
        `the key ${quote(targetName)} is ${typeName(own)} in ${target.label}, and cannot be compared with ` +
          `${quote(sourceName)}, which is ${typeName(other)} in ${source.label}`,
      );
    }
    if (isChar(own) || (isChar(other) && own.kind === 'string')) return { ...pair, type: TRIMMED_TEXT };
    // A source's wider key may hold values that match nothing. Any other converts as a column does.
    const isWider = widensTo(own, other) && !widensTo(other, own) && !isUuid(own);
    return { ...pair, type: nullable(isWider ? other : own) };
  });
  checkDistinct(pairs.flatMap((pair) => (pair.computed ? [] : target.fields[pair.target].name)));
  return pairs;
}

function targetKeyOf(text: string, target: MergeSide, now: number): Pick<KeyPair, 'target' | 'computed'> {
  const column = findName(text, target.fields);
  if (column >= 0) return { target: column };
  const expr = compileOver(text, target, 't', undefined, now);
  const inputs = columnsOf(expr);
  if (inputs.length !== 1)
    throw invalid(`the key ${quote(text)} must come from one column of ${target.label}; give each its own key`);
  return expr.op === 'column' ? { target: inputs[0] } : { target: inputs[0], computed: remapColumns(expr, () => 0) };
}

/** The position in `on` of the pair that fills a column of the target, or -1. */
export function keyFilling(keys: readonly KeyPair[], column: number): number {
  return keys.findIndex(({ target, computed }) => target === column && !computed);
}

/** Whether `on` names just these columns of the target. */
export function isOnKey(keys: readonly KeyPair[], key: readonly number[]): boolean {
  return keys.length === key.length && key.every((column) => keyFilling(keys, column) >= 0);
}

/** For each stored column of the target, the source's column that `*` gives it, or -1. */
export function starredColumns(target: MergeSide, source: MergeSide): number[] {
  const namesAt = ({ fields }: MergeSide, columns: number[]): string[] => columns.map((column) => fields[column].name);
  const offered = visibleColumns(source);
  return bindNames(namesAt(target, visibleColumns(target)), namesAt(source, offered)).map((at) => offered[at] ?? -1);
}

interface CompilerOptions {
  /** Whether `*` passes over the columns that the source lacks. */
  keepsLacked: boolean;
  now: number;
}

/** Types the clauses. Whatever makes no sense is refused here, before any task runs. */
export class Compiler {
  readonly #target: Target;
  readonly #source: MergeSide | undefined;
  readonly #keys: readonly KeyPair[];
  readonly #options: CompilerOptions;
  /** The target's columns and then the source's. */
  readonly #all: Field[];
  readonly #stored: Field[];

  constructor(target: Target, source: MergeSide | undefined, keys: readonly KeyPair[], options: CompilerOptions) {
    this.#target = target;
    this.#source = source;
    this.#keys = keys;
    this.#options = options;
    this.#all = [...target.fields, ...(source?.fields ?? [])];
    this.#stored = target.fields.filter((field) => !field.hidden);
  }

  async compile(rules: readonly Rule[]): Promise<Program> {
    const { label, fields, whyNoDelete, keyed } = this.#target;
    if (whyNoDelete && rules.some(({ set }) => !set)) throw invalid(`${whyNoDelete}, so its rows cannot be deleted`);
    const clauses: Clause[] = [];
    for (const rule of rules) clauses.push(await this.#clause(rule));
    const changes = (column: number): boolean =>
      clauses.some(({ when, values }) => {
        const value = when === 'notMatched' ? undefined : values?.[column];
        return value && !(value.op === 'column' && value.position === column);
      });
    const identity = this.#source ? this.#keys.map((pair) => pair.target) : (keyed?.primaryKey ?? []);
    return {
      label,
      fields,
      clauses,
      touched: visibleColumns(this.#target).filter(changes),
      key: {
        names: identity.map((column) => fields[column].name),
        target: identity,
        computed: this.#keys.map((pair) => pair.computed ?? null),
        source: this.#source ? this.#keys.map((pair) => fields.length + pair.source) : identity,
      },
    };
  }

  async #clause({ when, condition, set }: Rule): Promise<Clause> {
    const scope = this.#scope(when);
    const compiled = condition && compileCondition(condition, scope, this.#options);
    if (!set) return { when, condition: compiled };
    const given = set === '*' ? this.#star(when) : await this.#mapping(set, scope);
    const values = sentColumns(this.#target).map((column) => {
      const field = this.#target.fields[column];
      const fromKey = this.#fromKey(column);
      const value = sameValue(given[column], fromKey) ? fromKey : given[column];
      if (when === 'notMatched')
        return value ?? fromKey ?? this.#target.defaults?.[column] ?? assignColumn(field, [], -1);
      // A matched row has its key already.
      const same = when === 'matched' && value === fromKey;
      return value && !same ? value : columnExpr(column, field.type);
    });
    return { when, condition: compiled, values };
  }

  #scope(when: Rule['when']): ScopeRelation[] {
    const { label, fields } = this.#target;
    const target = {
      alias: 't',
      label,
      fields,
      forbidden: when === 'notMatched' ? 'an insert has no target row' : undefined,
    };
    const forbidden = when === 'bySource' ? 'no source row matches here' : undefined;
    return this.#source
      ? [target, { alias: 's', label: this.#source.label, fields: this.#source.fields, forbidden }]
      : [target];
  }

  #fromKey(column: number): Expr | undefined {
    const pair = column < this.#stored.length ? this.#keys[keyFilling(this.#keys, column)] : undefined;
    return pair && assignColumn(this.#stored[column], this.#all, this.#target.fields.length + pair.source);
  }

  /** Gives the values that `*` assigns. The key columns get theirs from `on`. */
  #star(when: Rule['when']): (NewValue | undefined)[] {
    const source = this.#source as MergeSide;
    const positions = starredColumns(this.#target, source);
    return this.#stored.map((field, column) => {
      if (keyFilling(this.#keys, column) >= 0) return undefined;
      if (positions[column] >= 0) return this.#starred(when, column, positions[column]);
      if (this.#options.keepsLacked) return undefined;
      throw invalid(
        `"*" sets every column of ${this.#target.label}, but ${source.label} has no column ${quote(field.name)}; ` +
          'name the columns to set, or let evolveSchema pass over it',
      );
    });
  }

  /** In the rows of a file that lacks the column, an update keeps the stored value and an insert takes the default. */
  #starred(when: Rule['when'], column: number, position: number): Expr {
    const field = this.#stored[column];
    const width = this.#target.fields.length;
    const value = assignColumn(field, this.#all, width + position);
    const presence = findPresence(this.#source?.fields ?? [], position)[0] ?? -1;
    const otherwise = when === 'matched' ? columnExpr(column, field.type) : this.#target.defaults?.[column];
    return otherwise && presence >= 0 ? orWhereAbsent(value, columnExpr(width + presence, TINYINT), otherwise) : value;
  }

  async #mapping(set: Record<string, RuleValue>, scope: ScopeRelation[]): Promise<(NewValue | undefined)[]> {
    const values: (NewValue | undefined)[] = [];
    for (const [name, assignment] of Object.entries(set)) {
      if (/^_(ROW_ID|SEQUENCE_NUMBER|VALUE_KIND)$/i.test(name) && findName(name, this.#stored) < 0) {
        throw invalid(`the column ${quote(name)} is reserved, and cannot be assigned`);
      }
      const column = requireName(name, this.#stored, this.#target.label);
      const field = this.#stored[column];
      if (values[column]) throw invalid(`the column ${quote(field.name)} is assigned twice`);
      if ('json' in assignment) values[column] = await literalOf(assignment.json, field);
      else if ('fn' in assignment) values[column] = this.#call(assignment, field, scope);
      else
        values[column] = withErrorContext(field.name, undefined, () => this.#expression(assignment.sql, field, scope));
    }
    return values;
  }

  /** Text that lacks its quotes can be valid SQL: `2026-01-31` is 1994, `007` is 7, and `True` is stored as `true`. */
  #expression(sql: Syntax, { type }: Field, scope: ScopeRelation[]): Expr {
    const own = type.kind === 'string' ? compileValue(sql, scope, undefined, this.#options) : undefined;
    const isConstant = own?.op === 'literal' && own.value !== null;
    if (isConstant && (isNumeric(own.type) || own.type.kind === 'boolean')) {
      const text = quote(sql.written ?? '');
      const meaning = own.type.kind === 'boolean' ? 'a truth value' : 'a number';
      throw invalid(
        `${text} is SQL for ${meaning}, and the column holds text; write lit(${text}) in a program, ` +
          `{ "literal": ${text} } in a job spec, or single quotes in SQL`,
      );
    }
    return compileValue(sql, scope, type, this.#options);
  }

  /** A function's argument is the target's column where there is one of that name. `s.` picks the source's. */
  #call(
    { fn, columns, perRow }: Extract<RuleValue, { fn: string }>,
    { type }: Field,
    scope: ScopeRelation[],
  ): FunctionCall {
    const open = scope.filter(({ forbidden }) => !forbidden);
    const hidden = open.includes(scope[0]) ? this.#target.fields.filter((field) => field.hidden) : [];
    const args = [...new Set([...columns, ...namesOf(hidden)])].map((name) => {
      const aliased = open.find(({ alias }) => name.startsWith(`${alias}.`));
      const owner = open.find(({ fields }) => findName(name, fields) >= 0) ?? aliased ?? open[0];
      const own = owner === aliased && findName(name, owner.fields) < 0 ? name.slice(2) : name;
      const offset = owner === scope[0] ? 0 : this.#target.fields.length;
      return { name, position: offset + requireName(own, owner.fields, owner.label) };
    });
    return { op: 'function', name: fn, type, perRow, args };
  }
}

/** A literal takes its column's type in just the way that a value in `rows` does. */
async function literalOf(json: string, { name, type }: Field): Promise<Expr> {
  const column = await parseJsonValues('the literal', { name, type }, [json]);
  return assignTo(literalExpr(valueAt(column, 0), nullable(type)), type);
}
