import { quoteName } from '../core/tokens.ts';
import { formatType } from '../core/type-syntax.ts';
import type { DataType } from '../core/types.ts';

/** How tightly each form binds, as in PostgreSQL and DuckDB. */
export const LEVEL = { or: 1, and: 2, not: 3, is: 4, compare: 5, match: 6, negate: 10, postfix: 11 } as const;
export const BINARY_LEVELS = {
  'IS DISTINCT FROM': LEVEL.is,
  '=': LEVEL.compare,
  '<>': LEVEL.compare,
  '<': LEVEL.compare,
  '<=': LEVEL.compare,
  '>': LEVEL.compare,
  '>=': LEVEL.compare,
  '||': 7,
  '+': 8,
  '-': 8,
  '*': 9,
  '/': 9,
  '%': 9,
  DIV: 9,
} as const;
export type BinaryOperator = keyof typeof BINARY_LEVELS;

/** Words that name a column only in quotes. */
export const RESERVED = new Set(
  'AND AS BETWEEN CASE ELSE FALSE FROM ILIKE IN IS LIKE NOT NULL ON OR SELECT THEN TRUE WHEN WHERE'.split(' '),
);
export const LITERAL_PREFIXES = ['DATE', 'TIME', 'TIMESTAMP', 'TIMESTAMP_LTZ', 'X'] as const;
export type LiteralPrefix = (typeof LITERAL_PREFIXES)[number];

/** An expression as written. `NOT IN`, `IS NOT NULL` and their like are a `not` around the plain form. */
export type Syntax = {
  /** The text from which a whole expression was parsed, which messages quote. */
  written?: string;
} & (
  | { kind: 'name'; path: string[] }
  | { kind: 'number'; text: string }
  | { kind: 'text'; text: string; prefix?: LiteralPrefix }
  | { kind: 'keyword'; text: 'NULL' | 'TRUE' | 'FALSE' }
  | { kind: 'and' | 'or' | 'not' | 'negate' | 'isNull' | 'in' | 'between' | 'like' | 'ilike' | 'index'; args: Syntax[] }
  | { kind: 'binary'; operator: BinaryOperator; args: Syntax[] }
  | { kind: 'call' | 'field'; name: string; args: Syntax[] }
  | { kind: 'cast'; type: DataType; lenient?: boolean; args: Syntax[] }
  | { kind: 'interval'; unit: string; args: Syntax[] }
  /** A form that only a query has, such as an aggregate or a subquery. `text` is how it was written. */
  | { kind: 'extension'; text: string; args: Syntax[] }
  /** The operand if `simple`, then each WHEN and its THEN, then ELSE. */
  | { kind: 'case'; simple: boolean; args: Syntax[] }
);

/** These build the trees of expressions that no user wrote. */
export const tree = {
  name: (...path: string[]): Syntax => ({ kind: 'name', path }),
  number: (value: number): Syntax => ({ kind: 'number', text: String(value) }),
  text: (text: string): Syntax => ({ kind: 'text', text }),
  keyword: (text: 'NULL' | 'TRUE' | 'FALSE'): Syntax => ({ kind: 'keyword', text }),
  not: (operand: Syntax): Syntax => ({ kind: 'not', args: [operand] }),
  isNull: (operand: Syntax): Syntax => ({ kind: 'isNull', args: [operand] }),
  and: (args: Syntax[]): Syntax => (args.length === 1 ? args[0] : { kind: 'and', args }),
  binary: (operator: BinaryOperator, ...args: Syntax[]): Syntax => ({ kind: 'binary', operator, args }),
  call: (name: string, ...args: Syntax[]): Syntax => ({ kind: 'call', name, args }),
};

/** The nodes of an expression, each after those inside it. It does not enter the queries of subqueries. */
export function nodesOf(syntax: Syntax): Syntax[] {
  return 'args' in syntax ? [...syntax.args.flatMap(nodesOf), syntax] : [syntax];
}

/** The dotted names in an expression, outside its subqueries. */
export function dottedNamesIn(syntax: Syntax): string[][] {
  return nodesOf(syntax).flatMap((node) => (node.kind === 'name' ? [node.path] : []));
}

/** Text that parses back to the same tree. */
export function formatExpression(syntax: Syntax): string {
  if (!('args' in syntax)) return formatLeaf(syntax);
  const { args } = syntax;
  const level = levelOf(syntax);
  const first = (): string => operand(args[0], level);
  const tighter = (arg: Syntax): string => operand(arg, level + 1);
  const list = (items: Syntax[]): string => items.map(formatExpression).join(', ');
  switch (syntax.kind) {
    case 'and':
    case 'or':
      return args.map(tighter).join(` ${syntax.kind.toUpperCase()} `);
    case 'not':
      return `NOT ${first()}`;
    case 'negate':
      return `-${args[0].kind === 'negate' ? ' ' : ''}${first()}`;
    case 'isNull':
      return `${first()} IS NULL`;
    case 'in':
      return `${first()} IN (${list(args.slice(1))})`;
    case 'between':
      return `${first()} BETWEEN ${args.slice(1).map(tighter).join(' AND ')}`;
    case 'like':
    case 'ilike':
      return `${first()} ${syntax.kind.toUpperCase()} ${args.slice(1).map(tighter).join(' ESCAPE ')}`;
    case 'binary':
      return `${first()} ${syntax.operator} ${tighter(args[1])}`;
    case 'index':
      return `${first()}[${formatExpression(args[1])}]`;
    case 'field':
      return `${'args' in args[0] ? first() : `(${first()})`}.${formatName(syntax.name)}`;
    case 'call':
      return `${syntax.name}(${list(args)})`;
    case 'cast':
      return `${syntax.lenient ? 'TRY_' : ''}CAST(${list(args)} AS ${formatType(syntax.type)})`;
    case 'extension':
      return syntax.text;
    case 'interval':
      return `INTERVAL (${list(args)}) ${syntax.unit.toUpperCase()}`;
    case 'case': {
      const parts = args.map(formatExpression);
      const head = syntax.simple ? `CASE ${parts.shift()}` : 'CASE';
      const tail = `ELSE ${parts.pop()} END`;
      return [head, ...parts.map((part, i) => `${i % 2 ? 'THEN' : 'WHEN'} ${part}`), tail].join(' ');
    }
  }
}

function formatLeaf(leaf: Exclude<Syntax, { args: Syntax[] }>): string {
  if (leaf.kind === 'name') return leaf.path.map(formatName).join('.');
  if (leaf.kind !== 'text') return leaf.text;
  return `${leaf.prefix ? `${leaf.prefix} ` : ''}'${leaf.text.replaceAll("'", "''")}'`;
}

function formatName(name: string): string {
  return RESERVED.has(name.toUpperCase()) ? `\`${name}\`` : quoteName(name);
}

function operand(syntax: Syntax, level: number): string {
  return levelOf(syntax) < level ? `(${formatExpression(syntax)})` : formatExpression(syntax);
}

function levelOf(syntax: Syntax): number {
  switch (syntax.kind) {
    case 'or':
    case 'and':
    case 'not':
    case 'negate':
      return LEVEL[syntax.kind];
    case 'isNull':
      return LEVEL.is;
    case 'in':
    case 'between':
    case 'like':
    case 'ilike':
      return LEVEL.match;
    case 'binary':
      return BINARY_LEVELS[syntax.operator];
    default:
      return LEVEL.postfix;
  }
}
