import { invalid } from '../core/errors.ts';
import { requireName } from '../core/names.ts';
import { parseExpression } from '../expr/parse.ts';
import { isRecord } from '../spec/json.ts';
import { isArrowSource } from './arrow-source.ts';

// These functions derive a dataset's source from another. A selection goes into the source's own `columns` and `where`,
// so that a table stays a table to the planner, which can then prune it and join it by its buckets.

export function selecting(source: unknown, columns: readonly unknown[]): unknown {
  if (columns.length === 0 || !columns.every((name) => typeof name === 'string')) {
    throw invalid('select takes the names of one or more columns; to compute a column, use a query');
  }
  const spec = withSelection(source);
  const earlier = spec.columns === undefined ? undefined : [spec.columns].flat().map(String);
  if (earlier) for (const name of columns) requireName(name, earlier, 'the dataset');
  return { ...spec, columns };
}

export function filtering(source: unknown, condition: unknown): unknown {
  if (typeof condition !== 'string') throw invalid('where takes a SQL condition as text');
  const spec = withSelection(source);
  if (!('where' in spec)) return { ...spec, where: condition };
  // An earlier filter that is not text stays, for the job to refuse.
  if (typeof spec.where !== 'string') return spec;
  // Each condition must be whole, or a stray parenthesis could lift the other.
  for (const text of [spec.where, condition]) parseExpression(text);
  return { ...spec, where: `(${spec.where}) AND (${condition})` };
}

export function limiting(source: unknown, count: number): unknown {
  if (!Number.isSafeInteger(count) || count < 0) throw invalid(`limit takes a number of rows, not ${String(count)}`);
  return queryOf(source, `SELECT * FROM dataset LIMIT ${count}`);
}

export function counting(source: unknown): unknown {
  return queryOf(source, 'SELECT count(*) AS n FROM dataset');
}

/** Gives the source in a form that has `columns` and `where`, which Arrow data lacks. */
function withSelection(source: unknown): Record<string, unknown> {
  return isRecord(source) && !isArrowSource(source) ? source : queryOf(source, 'SELECT * FROM dataset');
}

function queryOf(dataset: unknown, query: string): Record<string, unknown> {
  return { query, sources: { dataset } };
}
