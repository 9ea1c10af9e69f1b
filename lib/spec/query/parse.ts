import { invalid, quote } from '../../core/errors.ts';
import { findName } from '../../core/names.ts';
import type { Tokens } from '../../core/tokens.ts';
import { dottedNamesIn, readExpression, type Syntax } from '../../expr/index.ts';
import { queryForms } from './forms.ts';
import {
  isAhead,
  opensQuery,
  readAlias,
  readAliasName,
  readNameList,
  readStoredName,
  readTimeTravel,
  refuseForms,
} from './names.ts';
import type { From, FromItem, JoinClause, OrderTerm, Query, Select, SelectItem, StoredName } from './syntax.ts';
import { ONE_GROUPING, SqlTokens } from './unsupported.ts';

/** Every later pass recurses over the tree, so this bounds their stacks too. */
const MAX_DEPTH = 40;
/** A common table expression counts at each use, since each use runs it. */
const MAX_RELATIONS = 1000;

const JOINS: Record<string, JoinClause['how']> = {
  JOIN: 'inner',
  'INNER JOIN': 'inner',
  'LEFT JOIN': 'left',
  'LEFT OUTER JOIN': 'left',
  'RIGHT JOIN': 'right',
  'RIGHT OUTER JOIN': 'right',
  'FULL JOIN': 'outer',
  'FULL OUTER JOIN': 'outer',
  'SEMI JOIN': 'left_semi',
  'LEFT SEMI JOIN': 'left_semi',
  'ANTI JOIN': 'left_anti',
  'LEFT ANTI JOIN': 'left_anti',
  'RIGHT SEMI JOIN': 'right_semi',
  'RIGHT ANTI JOIN': 'right_anti',
};
const NO_LATERAL = 'a subquery in FROM cannot see its neighbours, so join with it';

interface CommonTable {
  name: string;
  columns?: string[];
  query: Query;
  relations: number;
}

/** Reads queries, and their parts for the statements that hold them. The text is what `plainSql` gives. */
export class QueryParser {
  readonly tokens: Tokens;
  /** The tables and paths read so far, by the key that the tree has for each. */
  readonly stored = new Map<string, StoredName>();
  /** The names that the queries so far give to computed columns. */
  readonly computed: string[] = [];
  /** The dotted names in the expressions so far, at any depth. */
  readonly names: string[][] = [];
  readonly #sql: string;
  readonly #named: readonly string[];
  /** The innermost comes first. */
  #common: CommonTable[] = [];
  #depth = 0;
  #relations = 0;

  /** `named` has the names under which the job gives sources to the query. */
  constructor(sql: string, named: readonly string[] = []) {
    this.tokens = new SqlTokens(sql);
    this.#sql = sql;
    this.#named = named;
  }

  /** The text from a position up to the next token. */
  textFrom(start: number): string {
    return this.#sql.slice(start, this.tokens.peek().position).trim();
  }

  expression(): Syntax {
    const syntax = readExpression(this.tokens, queryForms(this));
    for (const path of dottedNamesIn(syntax)) this.names.push(path);
    return syntax;
  }

  wholeQuery(): Query {
    const query = this.query();
    this.tokens.accept(';');
    this.tokens.expectEnd();
    return query;
  }

  enclosedQuery(): Query {
    this.tokens.expect('(');
    const query = this.query();
    this.tokens.expect(')');
    return query;
  }

  query(): Query {
    const { tokens } = this;
    this.#descend();
    const outer = this.#common;
    this.commonTables();
    const body = this.#union();
    const orderBy = this.orderBy();
    const skipped = this.#count('OFFSET');
    const limit = tokens.accept('LIMIT', 'ALL') ? undefined : this.#count('LIMIT');
    const offset = skipped ?? this.#count('OFFSET');
    this.#common = outer;
    this.#depth--;
    return { body, orderBy, limit, offset };
  }

  /** Reads a WITH clause if one comes next, and puts its names in scope. */
  commonTables(): void {
    const { tokens } = this;
    refuseForms(tokens, { 'WITH RECURSIVE': 'run one statement for each step' });
    if (!tokens.accept('WITH')) return;
    tokens.list(() => {
      const name = tokens.identifier().toLowerCase();
      const columns = readNameList(tokens);
      tokens.expect('AS');
      const before = this.#relations;
      const query = this.enclosedQuery();
      this.#common = [{ name, columns, query, relations: this.#relations - before }, ...this.#common];
      this.#relations = before;
    });
  }

  orderBy(): OrderTerm[] {
    const { tokens } = this;
    refuseForms(tokens, { 'ORDER BY ALL': 'list the columns, or their numbers' });
    if (!tokens.accept('ORDER', 'BY')) return [];
    return tokens.list(() => {
      const value = this.expression();
      const descending = !tokens.accept('ASC') && tokens.accept('DESC');
      return { value, descending, nullsFirst: !tokens.accept('NULLS', 'LAST') && tokens.accept('NULLS', 'FIRST') };
    });
  }

  from(): From {
    const inputs = this.tokens.list(() => this.#joins());
    return inputs.reduce((left, right) => ({ how: 'inner', left, right }));
  }

  fromItem(): FromItem {
    const { tokens } = this;
    refuseForms(tokens, { LATERAL: NO_LATERAL, UNNEST: 'take items by position, as in tags[1]' });
    this.#countRelations(1);
    const unnamed = { prefixes: [], aliased: false };
    const query = isAhead(tokens, 0, '(') ? this.enclosedQuery() : this.#bareValues();
    const item = readAlias(tokens, query ? { ...unnamed, query } : this.#relationByName());
    const columns = item.aliased ? readNameList(tokens) : undefined;
    refuseForms(tokens, { TABLESAMPLE: 'filter by a key, as in id % 100 = 0', LATERAL: NO_LATERAL });
    this.computed.push(...(columns ?? []));
    return columns ? { ...item, columns } : item;
  }

  /** Spark writes `FROM VALUES (1), (2) AS v(n)`, without parentheses around the rows. */
  #bareValues(): Query | undefined {
    const { tokens } = this;
    return isAhead(tokens, 0, 'VALUES') && isAhead(tokens, 1, '(') ? { body: this.#term(), orderBy: [] } : undefined;
  }

  /** One side of a join, which may be a join in parentheses. */
  #joinSide(): From {
    const { tokens } = this;
    const isQuery = opensQuery(tokens, 0) || (isAhead(tokens, 1, 'VALUES') && !isAhead(tokens, 2, '.'));
    if (isQuery || !tokens.accept('(')) return this.fromItem();
    this.#descend();
    const inner = this.#joins();
    this.#depth--;
    tokens.expect(')');
    return inner;
  }

  #descend(): void {
    if (++this.#depth > MAX_DEPTH) throw invalid(`queries are nested more than ${MAX_DEPTH} levels deep`);
  }

  #relationByName(): FromItem {
    const { tokens } = this;
    const { kind, text } = tokens.peek();
    const isBare = (kind === 'word' || kind === 'name') && !isAhead(tokens, 1, '.');
    if (isBare && isAhead(tokens, 1, '(')) {
      throw invalid(`the table function ${quote(text)} is not supported; name a table, or a path in single quotes`);
    }
    const common = isBare ? this.#common.find(({ name }) => name === text.toLowerCase()) : undefined;
    const source = isBare ? this.#named[findName(text, this.#named)] : undefined;
    const naming = { prefixes: [[text]], aliased: false };
    if (common || source !== undefined) tokens.take();
    if (common) {
      this.#countRelations(common.relations);
      this.computed.push(...(common.columns ?? []));
      return { ...naming, query: common.query, columns: common.columns };
    }
    if (source !== undefined) return { ...naming, source };
    const own = readStoredName(tokens);
    const stored = readTimeTravel(tokens, own.stored);
    const key = JSON.stringify(stored);
    this.stored.set(key, stored);
    return { ...own, stored, source: key };
  }

  #countRelations(count: number): void {
    this.#relations += count;
    if (this.#relations > MAX_RELATIONS) {
      throw invalid(`the query reads over ${MAX_RELATIONS} relations; store a part of it with CREATE TABLE … AS`);
    }
  }

  #joins(): From {
    const { tokens } = this;
    for (let left = this.#joinSide(); ; ) {
      refuseForms(tokens, { NATURAL: 'name the keys with USING', 'ASOF JOIN': 'join, and keep one row with QUALIFY' });
      if (tokens.accept('CROSS', 'JOIN')) {
        left = { how: 'inner', left, right: this.#joinSide() };
        continue;
      }
      const how = Object.entries(JOINS).find(([words]) => tokens.accept(...words.split(' ')))?.[1];
      if (!how) return left;
      const right = this.#joinSide();
      const using = tokens.accept('USING') ? readNameList(tokens) : undefined;
      if (!using) tokens.expect('ON');
      left = { how, left, right, using, on: using ? undefined : this.expression() };
    }
  }

  #count(keyword: string): number | undefined {
    const { tokens } = this;
    if (!tokens.accept(keyword)) return undefined;
    const { kind, text } = tokens.peek();
    if (kind !== 'number' || !/^\d{1,15}$/.test(text)) throw tokens.expected('a count of rows');
    tokens.take();
    if (keyword === 'OFFSET' && !tokens.accept('ROWS')) tokens.accept('ROW');
    return Number(text);
  }

  #union(): Query['body'] {
    const { tokens } = this;
    let body = this.#term();
    while (tokens.accept('UNION')) {
      const distinct = !tokens.accept('ALL');
      if (distinct) tokens.accept('DISTINCT');
      refuseForms(tokens, { 'BY NAME': 'give each side of UNION its columns in the same order' });
      const earlier = body.kind === 'union' && body.distinct === distinct ? body.inputs : [{ body, orderBy: [] }];
      this.#countRelations(1);
      body = { kind: 'union', distinct, inputs: [...earlier, { body: this.#term(), orderBy: [] }] };
    }
    refuseForms(tokens, { EXCEPT: 'use ANTI JOIN or NOT EXISTS', INTERSECT: 'use SEMI JOIN or EXISTS' });
    return body;
  }

  #term(): Query['body'] {
    const { tokens } = this;
    if (isAhead(tokens, 0, '(')) return { kind: 'nested', query: this.enclosedQuery() };
    if (tokens.accept('VALUES')) return { kind: 'values', rows: tokens.list(() => this.#row()) };
    tokens.expect('SELECT');
    return this.#select();
  }

  #row(): Syntax[] {
    if (!this.tokens.accept('(')) return [this.expression()];
    const row = this.tokens.list(() => this.expression());
    this.tokens.expect(')');
    return row;
  }

  #select(): Select {
    const { tokens } = this;
    const clause = (keyword: string): Syntax | undefined => (tokens.accept(keyword) ? this.expression() : undefined);
    refuseForms(tokens, { 'DISTINCT ON': 'use QUALIFY row_number() OVER (PARTITION BY … ORDER BY …) = 1' });
    const distinct = !tokens.accept('ALL') && tokens.accept('DISTINCT');
    const items = tokens.list(() => this.#item());
    const from = tokens.accept('FROM') ? this.from() : undefined;
    const where = clause('WHERE');
    const groupBy = tokens.accept('GROUP', 'BY') ? this.#groupBy() : [];
    const having = clause('HAVING');
    refuseForms(tokens, { WINDOW: 'write the window out after OVER' });
    return { kind: 'select', distinct, items, from, where, groupBy, having, qualify: clause('QUALIFY') };
  }

  #groupBy(): Select['groupBy'] {
    const { tokens } = this;
    if (tokens.accept('ALL')) return 'all';
    return tokens.list(() => {
      if (isAhead(tokens, 1, '(', 'SETS')) {
        refuseForms(tokens, { ROLLUP: ONE_GROUPING, CUBE: ONE_GROUPING, 'GROUPING SETS': ONE_GROUPING });
      }
      return this.expression();
    });
  }

  #item(): SelectItem {
    const { tokens } = this;
    let distance = 0;
    while (isAhead(tokens, distance + 1, '.')) distance += 2;
    if (!isAhead(tokens, distance, '*')) {
      const value = this.expression();
      const alias = readAliasName(tokens);
      const isSame = value.kind === 'name' && value.path.at(-1) === alias;
      if (alias !== undefined && !isSame) this.computed.push(alias);
      return { value, alias };
    }
    const star: string[] = [];
    while (!tokens.accept('*')) {
      star.push(tokens.identifier());
      tokens.expect('.');
    }
    const excepts = isAhead(tokens, 1, '(') && (tokens.accept('EXCEPT') || tokens.accept('EXCLUDE'));
    return { star, except: (excepts && readNameList(tokens)) || [] };
  }
}
