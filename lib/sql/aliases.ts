import { groupBy } from '../core/collections.ts';
import { invalid, quote } from '../core/errors.ts';
import { formatExpression, type Syntax, tree } from '../expr/index.ts';
import { hasPrefix, isForm, type Naming, seeking } from '../spec/query/syntax.ts';

/** What a spec's expressions call the target and the source. */
export type SqlRelation = 't' | 's';

/** Respells the names in a statement's expressions as a spec has them. */
export class Aliases {
  readonly #relations: [SqlRelation, Naming][];

  constructor(relations: Partial<Record<SqlRelation, Naming>>) {
    this.#relations = Object.entries(relations) as [SqlRelation, Naming][];
  }

  /** Whose column a dotted name is, where it says so, and the rest of it. */
  resolve(path: readonly string[]): { side?: SqlRelation; rest: string[] } {
    const matches = this.#relations.flatMap(([side, { prefixes }]) => {
      const prefix = prefixes.find((own) => hasPrefix(path, own));
      return prefix ? [{ side, rest: path.slice(prefix.length) }] : [];
    });
    if (matches.length > 1) {
      throw invalid(`${path.join('.')} may be the target's or the source's; give the two different aliases`);
    }
    if (matches.length === 1) return matches[0];
    const [side, relation] = this.#relations.find(([own]) => hasPrefix(path, [own])) ?? [];
    if (relation?.aliased) {
      throw invalid(
        `in ${path.join('.')}, ${quote(path[0])} is no alias; write ${relation.prefixes[0][0]} before a column`,
      );
    }
    return side ? { side, rest: path.slice(1) } : { rest: [...path] };
  }

  format(syntax: Syntax, qualified = true): string {
    return formatExpression(this.respell(syntax, qualified));
  }

  respell(syntax: Syntax, qualified = true): Syntax {
    if ('args' in syntax) {
      const args = syntax.args.map((arg) => this.respell(arg, qualified));
      return isForm(syntax, 'in') ? seeking(args, syntax) : { ...syntax, args };
    }
    if (syntax.kind !== 'name') return syntax;
    const { side, rest } = this.resolve(syntax.path);
    return { kind: 'name', path: side && qualified ? [side, ...rest] : rest };
  }
}

export function nameSql(name: string): string {
  return formatExpression(tree.name(name));
}

/** The first spelling of each name, since a statement may write one column in several cases. */
export function distinctNames(names: readonly string[]): string[] {
  return [...groupBy(names, (name) => name.toLowerCase()).values()].map(([name]) => name);
}
