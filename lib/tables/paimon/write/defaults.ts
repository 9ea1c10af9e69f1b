/** A column's default takes the place of any NULL that is written to it, as in Java. Stored NULLs stay as they are. */

import { type Batch, type Column, wordsOf } from '../../../columns/column.ts';
import { patch } from '../../../columns/patch.ts';
import { constant, rowsWhere } from '../../../columns/take.ts';
import { isChar } from '../../../core/char.ts';
import { memoized } from '../../../core/collections.ts';
import { hasKind, invalid, quote, unsupported } from '../../../core/errors.ts';
import { parseScalar } from '../../../core/parse-scalar.ts';
import { typeName } from '../../../core/type-syntax.ts';
import { type DataType, type Field, isNested, type NestedType, type Value } from '../../../core/types.ts';
import type { TableSchema } from '../metadata/schema.ts';

/** Paimon spells a nested value with brackets or braces, and Spark stores the SQL that made it. */
const NESTED = /^(?:\[(.*)\]|\{(.*)\}|(?:ARRAY|MAP|STRUCT)\s*\((.*)\))$/is;
const TOKEN = /'[^']*'|"[^"]*"|->|./gs;

/** The default of each column, or null. It throws for one that is no plain value of its column's type. */
export const defaultsOf = memoized((schema: TableSchema): Value[] => schema.fields.map(defaultOf));

/** `positions` says which of the table's columns the rows begin with. Rows that `deletes` flags keep their NULLs. */
export function withDefaults(schema: TableSchema, rows: Batch, positions?: readonly number[], deletes?: Column): Batch {
  const defaults = defaultsOf(schema);
  const flags = deletes && wordsOf(deletes);
  const columns = rows.columns.map((column, i) => {
    const value = defaults[positions ? positions[i] : i] ?? null;
    const { nulls } = column;
    if (value === null || !nulls) return column;
    const missing = rowsWhere(rows.length, (row) => nulls[row] === 1 && !flags?.[row]);
    return patch(column, missing, constant(column.type, value, missing.length));
  });
  return { length: rows.length, columns };
}

function defaultOf({ name, type, defaultValue }: Field & { defaultValue?: string | null }): Value {
  if (defaultValue === undefined || defaultValue === null) return null;
  try {
    const text = isNested(type) ? unquote(defaultValue, /^'(.*)'$/s) : defaultValue;
    return parseValue(text, type, /^'(.*)'$/s);
  } catch (error) {
    if (!hasKind(error, 'invalid')) throw error;
    throw unsupported(`the default ${quote(defaultValue)} of ${quote(name)} is not a plain value of ${typeName(type)}`);
  }
}

function parseValue(text: string, type: DataType, quotes = /^['"](.*)['"]$/s): Value {
  if (/^null$/i.test(text)) return null;
  if (isNested(type)) return parseNested(text, type);
  const plain = unquote(text, quotes);
  if (type.kind === 'binary') return Buffer.from(plain);
  return parseScalar(isChar(type) ? plain.padEnd(type.length ?? 0) : plain, type);
}

function unquote(text: string, quotes: RegExp): string {
  return quotes.exec(text)?.[1] ?? text;
}

function parseNested(text: string, type: NestedType): Value {
  const inner = NESTED.exec(text.trim())?.slice(1).join('');
  if (inner === undefined) throw invalid('it has no brackets');
  const items = splitItems(inner);
  if (type.kind === 'array') return items.map((item) => parseValue(item, type.element));
  if (type.kind === 'row') {
    if (items.length !== type.fields.length) throw invalid('it has another number of fields');
    return items.map((item, i) => parseValue(item, type.fields[i].type));
  }
  if (items.length % 2 === 1) throw invalid('a key has no value');
  return items.flatMap((item, i) =>
    i % 2 ? [] : [[parseValue(item, type.key), parseValue(items[i + 1], type.value)]],
  );
}

/** Cuts at the commas and arrows that lie outside all quotes and brackets. */
function splitItems(text: string): string[] {
  if (text.trim() === '') return [];
  const items = [''];
  let depth = 0;
  for (const [token] of text.matchAll(TOKEN)) {
    depth += Number('([{'.includes(token)) - Number(')]}'.includes(token));
    if (depth === 0 && (token === ',' || token === '->')) items.push('');
    else items[items.length - 1] += token;
  }
  return items.map((item) => item.trim());
}
