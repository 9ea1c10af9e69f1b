import { invalid, notFound, quote } from '../../core/errors.ts';
import { findName, findRepeat, namesOf } from '../../core/names.ts';
import { type Field, nullable } from '../../core/types.ts';
import { literalExpr } from '../../expr/index.ts';
import type { JobRun } from '../../job/run.ts';
import type { AnyTaskKind } from '../../job/task.ts';
import { QueryParser } from '../../spec/query/parse.ts';
import type { QuerySource } from '../../spec/query/source.ts';
import { type From, HIDDEN_PREFIX, type Query } from '../../spec/query/syntax.ts';
import {
  allKeys,
  type KnownFields,
  plainFields,
  type Relation,
  type SourceKind,
  type SourceUse,
} from '../../table/relation.ts';
import type { JoinSources } from '../join/plan.ts';
import { exchangeTask, relayExchangeTask } from './exchange.ts';
import { planFrom } from './from.ts';
import { divideStep, type QueryReader, readStep } from './reader.ts';
import { columnValues, projected } from './relations.ts';
import type { QueryScope } from './scope.ts';
import { planQuery, renamed } from './select.ts';
import { firstValuesTask } from './subquery.ts';

/** What planning any part of a query needs. */
export interface QueryContext {
  sources: JoinSources;
  run: JobRun;
  /** The job's instant, in milliseconds since 1970. */
  now: number;
  /** Opens one of the query's `sources`. */
  open(key: string): Promise<Relation>;
  /** Plans a query inside this one. */
  plan(query: Query): Promise<Relation>;
  /** Plans the FROM of a correlated subquery. */
  planFrom(from: From | undefined): Promise<QueryScope>;
}

export interface Queries extends SourceKind<QueryReader, unknown> {
  describe(run: JobRun, source: QuerySource, known: KnownFields, use: SourceUse): Promise<Relation>;
  /** The stages that planning a query may run. */
  tasks: AnyTaskKind[];
}

/** Queries as a kind of source, which read any of the given sources. */
export function queriesOver(sources: JoinSources): Queries {
  return {
    describe: (run, source, known, use) => describeQuery(sources, run, source, known, use),
    read: (context, reader, content) => readStep(sources, context, reader, content),
    divide: (reader, split) => divideStep(sources, reader, split),
    tasks: [exchangeTask(sources), relayExchangeTask, firstValuesTask(sources)],
  };
}

async function describeQuery(
  sources: JoinSources,
  run: JobRun,
  source: QuerySource,
  known: KnownFields,
  use: SourceUse,
): Promise<Relation> {
  const parser = new QueryParser(source.query, Object.keys(source.sources));
  const query = parser.wholeQuery();
  const names = source.columnNames === 'target' ? namesOf(known) : source.columnNames;
  if (known.length === 0 && source.columnNames === 'target') {
    throw notFound('the target does not exist, so it has no columns to fill; use CREATE TABLE … AS');
  }
  const inputUse: SourceUse = {
    named: [...new Set([...parser.names.flat(), ...(use.named ?? []), ...(use.keys ?? [])])],
    outerKeys: allKeys(use),
    feedsPartialRows: use.takesPartialRows || use.feedsPartialRows,
  };
  const inputTypes = typesOfInputs(query, parser.computed, known, names);
  const context: QueryContext = {
    sources,
    run,
    now: run.job.startedAt,
    // A table that is named twice is read as of one snapshot.
    open: once((key) => sources.describe(run, source.sources[key], inputTypes, inputUse)),
    plan: once((inner) => planQuery(context, inner)),
    planFrom: (from) => planFrom(context, from),
  };
  const planned = await planQuery(context, query);
  return resultOf(planned, names ?? namesOf(planned.fields), known);
}

function once<Key>(make: (key: Key) => Promise<Relation>): (key: Key) => Promise<Relation> {
  const made = new Map<Key, Relation>();
  return async (key) => {
    if (!made.has(key)) made.set(key, await make(key));
    return made.get(key) as Relation;
  };
}

/** Text takes the type of the target's column that it fills, unless the query computes a column of that name. */
function typesOfInputs(
  { body }: Query,
  computed: readonly string[],
  known: KnownFields,
  names: readonly string[] | undefined,
): Field[] {
  const fields = known.map((field) => ({ ...field, type: nullable(field.type) }));
  const typeOf = (name: string | undefined): Field[] =>
    fields.filter((field) => name !== undefined && findName(name, [field.name]) === 0);
  const items = body.kind === 'select' ? body.items : [];
  const copied = items.flatMap((item, i) => {
    if (!('value' in item) || item.value.kind !== 'name') return [];
    const name = item.value.path[item.value.path.length - 1];
    return typeOf(names ? names[i] : item.alias).map((field) => ({ ...field, name }));
  });
  const isByPosition = names !== undefined && items.every((item) => 'value' in item);
  const all = [...copied, ...(isByPosition ? [] : fields)];
  return all.filter(({ name }, i) => findName(name, computed) < 0 && namesOf(all).indexOf(name) === i);
}

/** Names the columns. One that is always NULL gets the type of the target's column. */
function resultOf(planned: Relation, names: readonly string[], known: KnownFields): Relation {
  if (names.length !== planned.fields.length) {
    throw invalid(
      `the query has ${planned.fields.length} columns, and must fill these ${names.length}: ${names.join(', ')}`,
    );
  }
  const repeated = findRepeat(names);
  if (repeated !== undefined) throw invalid(`the query has two columns named ${quote(repeated)}; rename one with AS`);
  const values = columnValues(planned).map((value, position) => {
    const wanted = known[findName(names[position], known)] as Field | undefined;
    return wanted && planned.fields[position].alwaysNull ? literalExpr(null, nullable(wanted.type)) : value;
  });
  const { fields, reads, scan } = renamed(projected(planned, values), names);
  return {
    label: 'the query',
    fields: fields.map((field) => ({ ...field, hidden: field.name.startsWith(HIDDEN_PREFIX) })),
    reads,
    scan: async (columns, where) => ({ ...(await scan(columns, where)), fields: plainFields(fields, columns) }),
  };
}
