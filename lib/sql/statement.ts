import { invalid, quote } from '../core/errors.ts';
import { dottedNamesIn, formatExpression, nodesOf, type Syntax } from '../expr/index.ts';
import { isAhead, readAlias, readStoredName } from '../spec/query/names.ts';
import { QueryParser } from '../spec/query/parse.ts';
import { type FromItem, formsIn, hasPrefix, type Naming, type Query } from '../spec/query/syntax.ts';
import { Aliases } from './aliases.ts';

export interface SqlTarget extends Naming {
  spec: string | { folder: string };
  /** Its name as written, without the alias. */
  text: string;
}

export interface SqlSource extends Naming {
  spec: object;
  /** The FROM item as written, with its alias. */
  text: string;
}

/** Reads the parts that several statements have. It starts after the statement's WITH clause, if there is one. */
export class Statement extends QueryParser {
  readonly #withClause: string;

  constructor(sql: string) {
    super(sql);
    this.commonTables();
    this.#withClause = this.textFrom(0);
  }

  /** A source for a query that may use the statement's common table expressions. */
  sourceOf(query: string): { query: string } {
    return { query: `${this.#withClause} ${query}`.trim() };
  }

  readQuerySource(): { query: string } {
    const start = this.tokens.peek().position;
    const hasOwnWith = isAhead(this.tokens, 0, 'WITH');
    this.query();
    const text = this.textFrom(start);
    return this.sourceOf(hasOwnWith && this.#withClause ? `(${text})` : text);
  }

  readTargetName(): SqlTarget {
    const start = this.tokens.peek().position;
    const { stored, ...naming } = readStoredName(this.tokens);
    if ('files' in stored) {
      throw invalid(`the target ${quote(stored.files[0])} must be database.table, or a folder ending in /`);
    }
    return { ...naming, spec: 'table' in stored ? stored.table : stored, text: this.textFrom(start) };
  }

  readTarget(): SqlTarget {
    return readAlias(this.tokens, this.readTargetName());
  }

  readSource(): SqlSource {
    const start = this.tokens.peek().position;
    const item = this.fromItem();
    const text = this.textFrom(start);
    const spec = plainSourceOf(item) ?? this.sourceOf(`SELECT * FROM ${text}`);
    return { prefixes: item.prefixes, aliased: item.aliased, spec, text };
  }

  /** Reads the condition by which rows match. The join that tests its subqueries has other aliases for the two sides. */
  readMatchCondition(...sides: Naming[]): Syntax {
    const before = this.names.length;
    const condition = this.expression();
    for (const form of formsIn(condition, 'aggregate', 'window')) checkSeesOneRow(form);
    const inSubqueries = this.names.slice(before, this.names.length - dottedNamesIn(condition).length);
    const prefixes = sides.flatMap((side) => side.prefixes);
    const path = inSubqueries.find((own) => prefixes.some((prefix) => hasPrefix(own, prefix)));
    if (!path) return condition;
    throw invalid(
      `a subquery here cannot read the target or the source, as ${path.join('.')} does; ` +
        "move it into the source's query, or if that column is its own, give its relation another alias",
    );
  }

  /** Reads an expression that sees one row, or one pair of rows. */
  readRowExpression(): Syntax {
    return checkSeesOneRow(this.expression());
  }
}

export function checkSeesOneRow(syntax: Syntax): Syntax {
  const form = nodesOf(syntax).find(({ kind }) => kind === 'extension');
  if (!form) return syntax;
  throw invalid(
    `${quote(formatExpression(form))} cannot be used here; compute it in a query that is the statement's source`,
  );
}

/** A source that needs no query has none. It then keeps its table's buckets, and the fingerprint that it always had. */
function plainSourceOf(item: FromItem): object | undefined {
  if (item.columns) return undefined;
  return 'query' in item ? selectionOf(item.query) : item.stored;
}

/** `SELECT a, b FROM source WHERE condition` is a source with `columns` and `where`. */
function selectionOf({ body, orderBy, limit, offset }: Query): object | undefined {
  if (body.kind !== 'select' || orderBy.length > 0 || (limit ?? offset) !== undefined) return undefined;
  const { distinct, items, from, where, groupBy, having, qualify } = body;
  if (distinct || groupBy.length > 0 || having || qualify || !from || !('stored' in from) || from.columns)
    return undefined;
  if (where && (nodesOf(where).some(({ kind }) => kind === 'extension') || readsClock(where))) return undefined;
  const [first] = items;
  const takesAll = items.length === 1 && 'star' in first && first.star.length + first.except.length === 0;
  const columns = items.flatMap((item) =>
    'value' in item &&
    item.alias === undefined &&
    item.value.kind === 'name' &&
    item.value.path.length === 1 &&
    !readsClock(item.value)
      ? item.value.path
      : [],
  );
  if (!takesAll && columns.length < items.length) return undefined;
  return {
    ...from.stored,
    ...(!takesAll && { columns }),
    ...(where && { where: new Aliases({ s: from }).format(where, false) }),
  };
}

/** A spec's `where` cannot read the clock, nor can the source's side of `on`. */
export function readsClock(syntax: Syntax): boolean {
  const nameOf = (node: Syntax): string =>
    node.kind === 'call' ? `${node.name}()` : node.kind === 'name' ? node.path.join('.') : '';
  return nodesOf(syntax).some((node) => /^(now\(\)|current_(date|timestamp)(\(\))?)$/i.test(nameOf(node)));
}
