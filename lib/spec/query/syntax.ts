import { formatExpression, nodesOf, type Syntax } from '../../expr/index.ts';
import type { JoinSettings } from '../source.ts';

/** A column of a query whose name starts like this is hidden. Statements give such names to what they compute. */
export const HIDDEN_PREFIX = '_lakemerge_';

/** A query as written, except that each use of a common table expression is that expression's query. */
export interface Query {
  body: Select | { kind: 'values'; rows: Syntax[][] } | Union | { kind: 'nested'; query: Query };
  orderBy: OrderTerm[];
  limit?: number;
  offset?: number;
}

export interface Union {
  kind: 'union';
  distinct: boolean;
  inputs: Query[];
}

export interface Select {
  kind: 'select';
  distinct: boolean;
  items: SelectItem[];
  from?: From;
  where?: Syntax;
  groupBy: Syntax[] | 'all';
  having?: Syntax;
  qualify?: Syntax;
}

/** `star` is what comes before `.*`, and is empty for a bare `*`. */
export type SelectItem = { value: Syntax; alias?: string } | { star: string[]; except: string[] };

export interface Direction {
  descending: boolean;
  nullsFirst: boolean;
}

export type OrderTerm = Direction & { value: Syntax };

/** A table or path that a query reads. */
export type StoredName =
  { table: string; snapshot?: number | string; asOf?: string } | { files: string[] } | { folder: string };

/** What may come before a relation's columns: its alias, or else its own names. */
export interface Naming {
  prefixes: string[][];
  aliased: boolean;
}

/** `source` is a key of the query's `sources`. `stored` is missing where the user gave that source a name. */
export type FromItem = Naming & { columns?: string[] } & ({ source: string; stored?: StoredName } | { query: Query });

export interface JoinClause {
  how: NonNullable<JoinSettings['how']>;
  left: From;
  right: From;
  on?: Syntax;
  using?: string[];
}

export type From = FromItem | JoinClause;

/** The fewest and the most arguments of each aggregate. */
export const AGGREGATES = {
  count: [0, 1],
  sum: [1, 1],
  avg: [1, 1],
  min: [1, 1],
  max: [1, 1],
  min_by: [2, 2],
  max_by: [2, 2],
} as const;

/**
 * A form of expression that only a query has. The `args` of a window are its PARTITION BY and then its ORDER BY, and
 * those of IN are the values that are sought, whose text `queryText` leaves out.
 */
export type QueryForm = Extract<Syntax, { kind: 'extension' }> &
  (
    | { form: 'aggregate'; name: keyof typeof AGGREGATES; distinct: boolean }
    | { form: 'window'; orders: Direction[] }
    | { form: 'scalar' | 'exists' | 'in'; query: Query; queryText: string }
    /** One of the columns that `*` stands for, by its place in the scope. */
    | { form: 'column'; index: number }
  );
export type FormOf<Form extends QueryForm['form']> = QueryForm & { form: Form };
export type Subquery = FormOf<'scalar' | 'exists' | 'in'>;

/** `(values) IN (query)`. */
export function seeking(values: Syntax[], subquery: Subquery): Subquery {
  return { ...subquery, args: values, text: `((${values.map(formatExpression).join(', ')}) IN ${subquery.queryText})` };
}

export function isForm<Form extends QueryForm['form']>(syntax: Syntax, ...forms: Form[]): syntax is FormOf<Form> {
  return syntax.kind === 'extension' && forms.includes((syntax as QueryForm).form as Form);
}

export function formsIn<Form extends QueryForm['form']>(syntax: Syntax, ...forms: Form[]): FormOf<Form>[] {
  return nodesOf(syntax).filter((node) => isForm(node, ...forms));
}

export function subqueriesIn(syntax: Syntax): Subquery[] {
  return formsIn(syntax, 'scalar', 'exists', 'in');
}

export function writtenConjuncts(syntax: Syntax | undefined): Syntax[] {
  if (!syntax) return [];
  return syntax.kind === 'and' ? syntax.args.flatMap(writtenConjuncts) : [syntax];
}

/** Whether a dotted name has a prefix, and more after it. */
export function hasPrefix(path: readonly string[], prefix: readonly string[]): boolean {
  return path.length > prefix.length && prefix.every((part, i) => part.toLowerCase() === path[i].toLowerCase());
}
