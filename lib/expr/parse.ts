import { invalid, unlessInvalid } from '../core/errors.ts';
import { Tokens } from '../core/tokens.ts';
import { readType } from '../core/type-syntax.ts';
import { BINARY_LEVELS, type BinaryOperator, LEVEL, LITERAL_PREFIXES, RESERVED, type Syntax, tree } from './syntax.ts';

/** Every later pass recurses over the tree, so this bounds their stacks too. */
const MAX_DEPTH = 250;
/** This limit is far beyond any written expression, and short of what would overflow the tokenizer's stack. */
const MAX_CHARACTERS = 4_000_000;
const OPERATORS = Object.keys(BINARY_LEVELS) as BinaryOperator[];

const UNIT = /^(year|quarter|month|week|day|hour|minute|(milli|micro)?second)s?$/i;
const NUMBER_TYPE = /^(decimal|double|real|bigint|integer)$/i;
/** These are Spark's marks of a type, and the rest of `0x1f` or `1_000`. */
const NUMBER_SUFFIX = /^([lsydf]|bd|x[\da-f]+|_[\d_]+)$/i;
const NO_ROW_VALUE = 'a row of values such as (a, b) is supported only before =, <> and IN; use each value on its own';
const TRIM_SIDES = [
  ['BOTH', 'trim'],
  ['LEADING', 'ltrim'],
  ['TRAILING', 'rtrim'],
];

const { binary, not, text } = tree;

/** Reads the forms that only a query has. Each method consumes nothing unless such a form comes next. */
export interface Extensions {
  operand(): Syntax | undefined;
  /** Reads what follows `value IN`, or `(a, b) IN`. */
  among(values: Syntax[]): Syntax | undefined;
}

export function parseExpression(written: string): Syntax {
  if (written.length > MAX_CHARACTERS) {
    throw invalid(`an expression has over ${MAX_CHARACTERS} characters; put long lists of values in a source`);
  }
  const tokens = new Tokens(written);
  const syntax = readExpression(tokens);
  tokens.expectEnd();
  return { ...syntax, written };
}

/** The tree of an expression, or undefined for text that is none. */
export function syntaxOf(written: string): Syntax | undefined {
  return unlessInvalid(() => parseExpression(written));
}

/** Consumes one expression, and leaves the cursor on the first token that cannot continue it. */
export function readExpression(tokens: Tokens, extensions?: Extensions): Syntax {
  const syntax = new Parser(tokens, extensions).expression();
  checkHeight(syntax, 0);
  return syntax;
}

function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw invalid(`an expression is nested more than ${MAX_DEPTH} levels deep`);
}

/** A chain such as `a + b + c` grows the tree without the parser recursing. */
function checkHeight(syntax: Syntax, depth: number): void {
  checkDepth(depth);
  if ('args' in syntax) for (const arg of syntax.args) checkHeight(arg, depth + 1);
}

class Parser {
  readonly #tokens: Tokens;
  readonly #extensions: Extensions | undefined;
  #depth = 0;

  constructor(tokens: Tokens, extensions: Extensions | undefined) {
    this.#tokens = tokens;
    this.#extensions = extensions;
  }

  /** Reads on while the operators bind more tightly than `floor`. */
  expression(floor = 0): Syntax {
    checkDepth(this.#depth++);
    let left = this.#prefix();
    for (let next = this.#infix(left, floor); next; next = this.#infix(left, floor)) left = next;
    this.#depth--;
    return left;
  }

  #prefix(): Syntax {
    const tokens = this.#tokens;
    this.#refuseComment();
    const extension = this.#extensions?.operand();
    if (extension) return extension;
    if (tokens.accept('NOT')) return not(this.expression(LEVEL.not));
    if (tokens.accept('-')) return { kind: 'negate', args: [this.expression(LEVEL.negate)] };
    if (tokens.accept('+')) return this.expression(LEVEL.negate);
    if (tokens.accept('(')) {
      const values = this.#rowValues();
      return values.length === 1 ? values[0] : this.#rowTest(values);
    }
    if (tokens.accept('CASE')) return this.#case();
    const keyword = (['NULL', 'TRUE', 'FALSE'] as const).find((word) => tokens.accept(word));
    if (keyword) return { kind: 'keyword', text: keyword };
    const token = tokens.peek();
    if (token.kind === 'number') this.#refuseSuffix();
    if (token.kind === 'number' || token.kind === 'text') return { kind: token.kind, text: tokens.take().text };
    if (token.kind === 'name') return this.#name();
    if (token.kind !== 'word' || RESERVED.has(token.text.toUpperCase())) throw tokens.expected('an expression');
    const next = tokens.peek(1);
    const opens = next.kind === 'symbol' && next.text === '(';
    const negative = next.text === '-' && tokens.peek(2).kind === 'number' && UNIT.test(tokens.peek(3).text);
    const counted = opens || negative || next.kind === 'number' || next.kind === 'text';
    if (counted && tokens.accept('INTERVAL')) return this.#interval();
    if (opens) return this.#call();
    const prefix = next.kind === 'text' && LITERAL_PREFIXES.find((word) => tokens.accept(word));
    if (prefix) return { kind: 'text', prefix, text: tokens.take().text };
    return next.kind === 'text' && NUMBER_TYPE.test(token.text) ? this.#typedNumber() : this.#name();
  }

  /** Athena's `DECIMAL '1.50'`, which has the digits that it shows, and `DOUBLE '1.5'`. */
  #typedNumber(): Syntax {
    const tokens = this.#tokens;
    const type = readType(tokens);
    const [, sign, digits] = /^([+-]?)(\d+\.?\d*|\.\d+)$/.exec(tokens.peek().text) ?? [];
    if (type.kind !== 'decimal') return { kind: 'cast', type, args: [text(tokens.take().text)] };
    if (!digits) throw tokens.expected('the digits of a DECIMAL');
    tokens.take();
    const number: Syntax = { kind: 'number', text: digits };
    return sign === '-' ? { kind: 'negate', args: [number] } : number;
  }

  /** What clings to a number would pass for its alias. */
  #refuseSuffix(): void {
    const number = this.#tokens.peek();
    const next = this.#tokens.peek(1);
    if (next.kind !== 'word' || next.position !== number.end || !NUMBER_SUFFIX.test(next.text)) return;
    throw invalid(
      `the number ${number.text}${next.text} is not supported; write plain digits, and CAST them for a type`,
    );
  }

  /** Reads the rest of `(a, b)`. */
  #rowValues(): Syntax[] {
    const values = this.#tokens.list(() => this.expression());
    this.#tokens.expect(')');
    return values;
  }

  /** A row of values may only be compared, with `=`, `<>` or IN, and that stands for a test of each of its values. */
  #rowTest(values: Syntax[]): Syntax {
    const tokens = this.#tokens;
    const equality = (): Syntax => {
      tokens.expect('(');
      const others = this.#rowValues();
      if (others.length !== values.length) throw invalid(`${values.length} values are compared with ${others.length}`);
      return { kind: 'and', args: values.map((value, i) => binary('=', value, others[i])) };
    };
    if (tokens.accept('=')) return equality();
    if (tokens.accept('<>') || tokens.accept('!=')) return not(equality());
    const negated = tokens.accept('NOT', 'IN');
    if (!negated && !tokens.accept('IN')) throw invalid(NO_ROW_VALUE);
    let test = this.#extensions?.among(values);
    if (!test) {
      tokens.expect('(');
      const equalities = tokens.list(equality);
      tokens.expect(')');
      test = equalities.length === 1 ? equalities[0] : { kind: 'or', args: equalities };
    }
    return negated ? not(test) : test;
  }

  #infix(left: Syntax, floor: number): Syntax | undefined {
    const tokens = this.#tokens;
    this.#refuseComment();
    if (tokens.accept('[')) return { kind: 'index', args: [left, this.#until(']')] };
    if (tokens.accept('.')) return { kind: 'field', name: tokens.identifier(), args: [left] };
    if (tokens.accept(':', ':')) return { kind: 'cast', type: readType(tokens), args: [left] };
    for (const kind of ['and', 'or'] as const) {
      const args = [left];
      while (floor < LEVEL[kind] && tokens.accept(kind.toUpperCase())) args.push(this.expression(LEVEL[kind]));
      if (args.length > 1) return { kind, args };
    }
    if (floor < LEVEL.is && tokens.accept('IS')) return tokens.accept('NOT') ? not(this.#is(left)) : this.#is(left);
    if (floor < LEVEL.compare) {
      if (tokens.accept('<=', '>')) return not(binary('IS DISTINCT FROM', left, this.expression(LEVEL.compare)));
      if (tokens.accept('=', '=')) return binary('=', left, this.expression(LEVEL.compare));
      if (tokens.accept('!=')) return binary('<>', left, this.expression(LEVEL.compare));
    }
    for (const kind of floor < LEVEL.match ? (['in', 'between', 'like', 'ilike'] as const) : []) {
      if (tokens.accept(kind.toUpperCase())) return this.#match(kind, left);
      if (tokens.accept('NOT', kind.toUpperCase())) return not(this.#match(kind, left));
    }
    for (const word of floor < LEVEL.match ? ['RLIKE', 'REGEXP'] : []) {
      const negated = tokens.accept('NOT', word);
      if (!negated && !tokens.accept(word)) continue;
      const test: Syntax = { kind: 'call', name: 'regexp_like', args: [left, this.expression(LEVEL.match)] };
      return negated ? not(test) : test;
    }
    if (floor < BINARY_LEVELS.DIV && tokens.accept('/', '/'))
      return binary('DIV', left, this.expression(BINARY_LEVELS.DIV));
    const operator = OPERATORS.find((symbol) => floor < BINARY_LEVELS[symbol] && tokens.accept(symbol));
    return operator && binary(operator, left, this.expression(BINARY_LEVELS[operator]));
  }

  #is(left: Syntax): Syntax {
    const tokens = this.#tokens;
    if (tokens.accept('NULL')) return { kind: 'isNull', args: [left] };
    if (tokens.accept('DISTINCT', 'FROM')) return binary('IS DISTINCT FROM', left, this.expression(LEVEL.is));
    const truth = (['TRUE', 'FALSE'] as const).find((word) => tokens.accept(word));
    if (!truth) throw tokens.expected('NULL, TRUE, FALSE or DISTINCT FROM');
    return not(binary('IS DISTINCT FROM', left, { kind: 'keyword', text: truth }));
  }

  #match(kind: 'in' | 'between' | 'like' | 'ilike', left: Syntax): Syntax {
    const tokens = this.#tokens;
    if (kind === 'in') {
      const extension = this.#extensions?.among([left]);
      if (extension) return extension;
      tokens.expect('(');
      const items = tokens.list(() => this.expression());
      tokens.expect(')');
      return { kind, args: [left, ...items] };
    }
    const args = [left, this.expression(LEVEL.match)];
    if (kind === 'between') tokens.expect('AND');
    if (kind === 'between' || tokens.accept('ESCAPE')) args.push(this.expression(LEVEL.match));
    return { kind, args };
  }

  #name(): Syntax {
    const path = [this.#tokens.identifier()];
    while (this.#tokens.accept('.')) path.push(this.#tokens.identifier());
    return { kind: 'name', path };
  }

  #case(): Syntax {
    const tokens = this.#tokens;
    const simple = !tokens.accept('WHEN');
    const args = simple ? [this.#until('WHEN')] : [];
    do args.push(this.#until('THEN'), this.expression());
    while (tokens.accept('WHEN'));
    args.push(tokens.accept('ELSE') ? this.expression() : tree.keyword('NULL'));
    tokens.expect('END');
    return { kind: 'case', simple, args };
  }

  /** `INTERVAL 3 DAY`, `INTERVAL '3' DAY`, `INTERVAL (n) DAY` or `INTERVAL '3 days'`. */
  #interval(): Syntax {
    const tokens = this.#tokens;
    const whole = tokens.peek().kind === 'text' && /^\s*([+-]?\d+)\s*([a-z]+)\s*$/i.exec(tokens.peek().text);
    checkDepth(this.#depth++);
    const amount = this.#prefix();
    this.#depth--;
    if (whole) return { kind: 'interval', unit: whole[2].toLowerCase(), args: [text(whole[1])] };
    if (!/^[a-z]+$/i.test(tokens.peek().text)) throw tokens.expected('one unit, as in INTERVAL 3 DAY,');
    return { kind: 'interval', unit: tokens.identifier().toLowerCase(), args: [amount] };
  }

  #call(): Syntax {
    const tokens = this.#tokens;
    const name = tokens.take().text.toLowerCase();
    tokens.expect('(');
    if (name === 'cast' || name === 'try_cast') {
      const cast: Syntax = { kind: 'cast', args: [this.#until('AS')], type: readType(tokens) };
      if (name === 'try_cast') cast.lenient = true;
      tokens.expect(')');
      return cast;
    }
    if (tokens.accept(')')) return { kind: 'call', name, args: [] };
    if (name === 'extract' && tokens.peek().kind === 'word') {
      const part = tokens.identifier();
      tokens.expect('FROM');
      return { kind: 'call', name: 'date_part', args: [text(part), this.#until(')')] };
    }
    if (name === 'trim') return this.#trim();
    if (name === 'position') {
      const part = this.expression(LEVEL.match);
      if (!tokens.accept(',')) tokens.expect('IN');
      return { kind: 'call', name, args: [part, this.#until(')')] };
    }
    const args = tokens.list(() => this.expression());
    for (const word of name === 'substring' ? ['FROM', 'FOR'] : []) {
      if (!tokens.accept(word)) break;
      args.push(this.expression());
    }
    tokens.expect(')');
    return { kind: 'call', name, args };
  }

  /** `trim(text)`, `trim(text, characters)` or `trim([BOTH | LEADING | TRAILING] [characters] FROM text)`. */
  #trim(): Syntax {
    const tokens = this.#tokens;
    const side = tokens.peek(1).kind !== 'symbol' && TRIM_SIDES.find(([word]) => tokens.accept(word));
    const name = side ? side[1] : 'trim';
    if (tokens.accept('FROM')) return { kind: 'call', name, args: [this.#until(')')] };
    const args = tokens.list(() => this.expression());
    if (tokens.accept('FROM')) args.unshift(this.expression());
    tokens.expect(')');
    return { kind: 'call', name, args };
  }

  /** Two minus signs begin a comment in SQL, so reading them as a double negation would change the meaning. */
  #refuseComment(): void {
    const first = this.#tokens.peek();
    const second = this.#tokens.peek(1);
    const dashes = [first, second].every(({ kind, text }) => kind === 'symbol' && text === '-');
    if (dashes && second.position === first.position + 1) throw this.#tokens.expected('an expression without comments');
  }

  #until(closer: string): Syntax {
    const syntax = this.expression();
    this.#tokens.expect(closer);
    return syntax;
  }
}
