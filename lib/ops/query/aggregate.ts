import { finderBy, placerBy, range } from '../../core/collections.ts';
import { invalid } from '../../core/errors.ts';
import { typeName } from '../../core/type-syntax.ts';
import {
  BIGINT,
  type DataType,
  DOUBLE,
  isFloating,
  isInteger,
  isNumeric,
  MAX_DECIMAL_PRECISION,
  nullable,
  scaleOf,
} from '../../core/types.ts';
import { call } from '../../expr/calls.ts';
import { adapt, castTo } from '../../expr/coerce.ts';
import { type ExprOf, replaceColumns } from '../../expr/expr.ts';
import { columnExpr, columnsOf, type Expr, literalExpr } from '../../expr/index.ts';
import { isNullLiteral } from '../../expr/literal.ts';
import { arithmetic } from '../../expr/operators.ts';
import type { FormOf } from '../../spec/query/syntax.ts';
import type { Relation, Scan } from '../../table/relation.ts';
import { bytesIn } from '../join/plan.ts';
import { type Exchange, partCount, runExchange } from './exchange.ts';
import type { QueryContext } from './index.ts';
import type { Measure } from './measures.ts';
import { groupingKey, orderingKey } from './order.ts';
import { inboxSplit, readerOf } from './reader.ts';
import { columnValues, computedScan, derived, fieldsOfTypes, listed, placeIn, projected, united } from './relations.ts';
import { isFormula } from './small-sums.ts';

const findMeasures = finderBy<Measure, number | undefined>((measure) =>
  'column' in measure ? measure.column : undefined,
);
const placeMeasure = placerBy((measure: Measure) => JSON.stringify(measure));

/** Groups are often few, so partitions are few too, and one that turns out large is cut into ranges of keys. */
const MAX_PARTITIONS = 64;

export type AggregateCall = Pick<FormOf<'aggregate'>, 'name' | 'distinct'> & { args: Expr[] };

/** An aggregation as the measures that it takes of its input, whose columns begin with the keys. */
class Aggregation {
  readonly inputs: Expr[];
  readonly measures: Measure[] = [];
  readonly keyCount: number;

  constructor(keys: readonly Expr[]) {
    this.inputs = [...keys];
    this.keyCount = keys.length;
  }

  /** Returns the call's value, as an expression over the keys and measures. */
  add({ name, args }: Omit<AggregateCall, 'distinct'>): Expr {
    const [value, by = value] = args;
    if (name === 'count') {
      const count = this.#measure({ fn: 'count', type: BIGINT, columns: value ? [this.#input(value)] : [] });
      return call('coalesce', [count, literalExpr(0n, BIGINT)]);
    }
    if (name !== 'sum' && name !== 'avg')
      return this.extreme(name.startsWith('min') ? 'least' : 'greatest', value, orderingKey(by, name));
    const number = isNullLiteral(value) ? adapt(value, BIGINT) : value;
    if (!isNumeric(number.type)) throw invalid(`${name} takes a number, not ${typeName(number.type)}; use CAST`);
    const type: DataType = isFloating(number.type)
      ? DOUBLE
      : { kind: 'decimal', precision: MAX_DECIMAL_PRECISION, scale: scaleOf(number.type) };
    const placed = (expr: Expr): Expr => columnExpr(this.#input(expr), expr.type);
    const summed = isFormula(number) ? replaceColumns(number, placed) : placed(number);
    const sum = this.#measure({ fn: 'sum', type, value: summed });
    if (name === 'sum') return isInteger(number.type) ? { ...castTo(sum, BIGINT), text: 'sum' } : sum;
    const count = this.#measure({ fn: 'count', type: BIGINT, columns: columnsOf(summed) });
    return arithmetic('/', castTo(sum, DOUBLE), castTo(count, DOUBLE));
  }

  extreme(fn: 'least' | 'greatest', value: Expr, order: Expr): Expr {
    const by = this.#input(order);
    // States are merged by this measure.
    this.#measure({ fn, type: nullable(order.type), column: by, by });
    return this.#measure({ fn, type: nullable(value.type), column: this.#input(value), by });
  }

  /** The measures that merge the states of `measures`. */
  merging(): Measure[] {
    const { keyCount, measures } = this;
    return measures.map((measure, i) => {
      const { fn, type } = measure;
      if (fn === 'count' || fn === 'sum') return { fn: 'sum', type, value: columnExpr(keyCount + i, type) };
      const isOwn = (other: Measure): boolean => other.fn === fn && other.by === measure.by;
      const by = findMeasures(measures, measure.by).find((at) => isOwn(measures[at])) ?? -1;
      return { fn, type, column: keyCount + i, by: keyCount + by };
    });
  }

  #input(value: Expr): number {
    return placeIn(this.inputs, value);
  }

  #measure(measure: Measure): Expr {
    return columnExpr(this.keyCount + placeMeasure(this.measures, measure), measure.type);
  }
}

/** A row for each value of the keys, or one row if there are no keys. It has the keys, and then the calls' values. */
export function aggregated(
  context: QueryContext,
  input: Relation,
  keys: readonly Expr[],
  calls: readonly AggregateCall[],
): Relation {
  if (calls.some(({ distinct }) => distinct)) return withDistinctCalls(context, input, keys, calls);
  const grouping = keys.map(groupingKey);
  const aggregation = new Aggregation(grouping);
  const shown = keys.map((key, i) =>
    key === grouping[i] ? columnExpr(i, nullable(key.type)) : aggregation.extreme('least', key, grouping[i]),
  );
  const values = calls.map((each) => aggregation.add(each));
  return projected(statesOf(context, projected(input, aggregation.inputs), aggregation), [...shown, ...values]);
}

export function distinctRowsOf(
  context: QueryContext,
  input: Relation,
  values: readonly Expr[] = columnValues(input),
): Relation {
  return aggregated(context, input, values, []);
}

/**
 * Each DISTINCT argument is first reduced to its values in each group, and the other calls are made as usual. The rows
 * of all those steps are then aggregated together, and each is NULL in the columns of the other steps.
 */
function withDistinctCalls(
  context: QueryContext,
  input: Relation,
  keys: readonly Expr[],
  calls: readonly AggregateCall[],
): Relation {
  const plain = calls.filter(({ distinct }) => !distinct);
  const args: Expr[] = [];
  const places = calls.map((each) => (each.distinct ? placeIn(args, each.args[0]) : -1));
  const steps = args.map((arg) => distinctRowsOf(context, input, [...keys, arg]));
  const marker: AggregateCall = { name: 'count', distinct: false, args: [] };
  if (plain.length > 0) steps.push(aggregated(context, input, keys, [marker, ...plain]));

  const own = steps.map((step) => step.fields.map(({ type }, position) => columnExpr(position, type)));
  const padded = steps.map((step, i) => {
    const rest = own.flatMap((columns, j) =>
      columns.slice(keys.length).map((column) => (i === j ? column : literalExpr(null, column.type))),
    );
    return projected(step, [...own[i].slice(0, keys.length), ...rest]);
  });
  const all = united(padded);
  const columns = all.fields.map(({ type }, position) => columnExpr(position, type));
  const [counted, ...results] = columns.slice(keys.length + args.length);
  const finals = calls.map((each, i): AggregateCall => {
    if (each.distinct) return { ...each, distinct: false, args: [columns[keys.length + places[i]]] };
    return { name: 'max_by', distinct: false, args: [results[plain.indexOf(each)], counted] };
  });
  return aggregated(context, all, columns.slice(0, keys.length), finals);
}

/** The keys and measures. Producers aggregate each batch, and merge their states, before they send any. */
function statesOf({ sources, run }: QueryContext, input: Relation, aggregation: Aggregation): Relation {
  const { keyCount, measures } = aggregation;
  const types = [...input.fields.slice(0, keyCount), ...measures].map(({ type }) => type);
  const scan = async (columns: number[], where: Expr | undefined): Promise<Scan> => {
    const rows = await input.scan(range(input.fields.length), where);
    const exchange: Exchange = {
      layout: { types, key: range(keyCount) },
      hashed: keyCount,
      partitions: keyCount > 0 ? Math.min(partCount(run, bytesIn(rows.splits)), MAX_PARTITIONS) : 1,
      measures: { partial: measures, merge: aggregation.merging() },
    };
    run.note(keyCount > 0 ? `Group the rows, in ${exchange.partitions} partitions.` : 'Aggregate the rows.');
    const inboxes = await runExchange(sources, run, rows, exchange);
    if (keyCount === 0 && inboxes.length === 0) {
      return listed(
        types.map((type) => [literalExpr(null, type) as ExprOf<'literal'>]),
        1,
      ).scan(columns);
    }
    const gathered = { fields: [], reader: readerOf({ step: 'gather', exchange }), splits: inboxes.map(inboxSplit) };
    return computedScan(
      gathered,
      columns.map((position) => columnExpr(position, types[position])),
    );
  };
  return derived([input], fieldsOfTypes(types), scan, (position) => position < keyCount);
}
