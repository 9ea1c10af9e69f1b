import { quoteName } from '../../core/tokens.ts';
import { dottedNamesIn, syntaxOf } from '../../expr/index.ts';
import { isExpression } from '../../ops/merge/computed.ts';
import type { ParsedAssignment } from '../../spec/merge.ts';
import type { SpecOf } from '../../spec/spec.ts';
import type { KeyFolding } from '../../table/format.ts';
import { type ArrivalSpec, MAX_BATCH_FILES } from './rule.ts';

/**
 * What a job needs so that its result is that of applying its files in the order of their upload.
 *
 * - `free`: nothing, since any order gives the same rows.
 * - `once`: earlier files are looked for first. One that is late all the same is applied as it comes, since a second
 *   run of the later ones could count them twice, or would change nothing.
 * - `replayed`: earlier files are looked for first, and after a late one the later ones are applied again.
 * - `newest`: a load replaces the whole target, so a late one is left out.
 */
export type Order = 'free' | 'once' | 'replayed' | 'newest';

type MergeSpec = SpecOf<'merge'>;

/** `folding` is what a plain write does with two rows of one key, where the target has a key. */
export function orderOf(spec: ArrivalSpec, folding: KeyFolding | undefined): Order {
  if (spec.op === 'merge') return isRepeatable(spec) ? 'replayed' : 'once';
  // Changes have positions of their own, but upload order breaks their ties, and the first file gives a table its types.
  if (spec.op === 'apply') return 'once';
  if (spec.mode === 'overwrite') return 'newest';
  if (spec.mode === 'overwrite-partitions' || folding === 'last-wins') return 'replayed';
  return folding ? 'once' : 'free';
}

/** Files share a job only where that gives what a job for each would, or where the job says how to pick among rows. */
export function filesPerJob(spec: ArrivalSpec, order: Order): number {
  if (order !== 'free' && 'query' in spec.source) return 1;
  if (spec.op !== 'merge' || spec.orderBy?.length) return MAX_BATCH_FILES;
  const keepsFirst = spec.duplicates === 'first';
  if (spec.strategy) return keepsFirst === (spec.strategy === 'insert') ? MAX_BATCH_FILES : 1;
  // A row that no clause takes is no duplicate, so the delete of a key that the batch inserts would be passed over.
  const clauses = [...(spec.whenMatched ?? []), ...(spec.whenNotMatched ?? [])];
  const isSelective = clauses.some((clause) => clause.condition !== undefined || 'delete' in clause);
  return keepsFirst || (isSelective && spec.duplicates !== 'last') ? 1 : MAX_BATCH_FILES;
}

/** The job for files that were applied before, where it differs: a row with NULL in its key is not inserted again. */
export function specForReplays(spec: ArrivalSpec): ArrivalSpec | undefined {
  if (spec.op !== 'merge' || spec.on === undefined) return undefined;
  if ((spec.nullKeys ?? (spec.strategy ? 'equal' : 'distinct')) === 'equal') return undefined;
  const keys = Object.values(spec.on).map((key) => `(${isExpression(key) ? key : quoteName(key)}) IS NOT NULL`);
  const where = [...keys, ...(spec.source.where ? [`(${spec.source.where})`] : [])].join(' AND ');
  return { ...spec, source: { ...spec.source, where } };
}

/** Whether a file sets what it touches to values of its own, so that applying it twice equals applying it once. */
function isRepeatable({ strategy, on = [], whenMatched = [], whenNotMatched = [], ...rest }: MergeSpec): boolean {
  if (strategy) return strategy !== 'insert';
  const updates = [...whenMatched, ...(rest.whenNotMatchedBySource ?? [])].flatMap((clause) =>
    'update' in clause && clause.update !== '*' ? Object.values(clause.update) : [],
  );
  const keys = Array.isArray(on) ? on.map((name) => [name, name]) : Object.entries(on);
  const keepsKeys = whenNotMatched.every(
    ({ insert }) =>
      insert === '*' ||
      (!Array.isArray(insert) && keys.every(([own, source]) => isColumn((insert as Assignments)[own], source))),
  );
  const toggles = whenMatched.some((clause) => 'delete' in clause) && whenNotMatched.some((each) => !each.condition);
  return whenMatched.length > 0 && updates.every(readsOnlySource) && keepsKeys && !toggles;
}

type Assignments = Record<string, ParsedAssignment | undefined>;

function isColumn(value: ParsedAssignment | undefined, name: string): boolean {
  const syntax = value && 'sql' in value ? syntaxOf(value.sql) : undefined;
  return syntax?.kind === 'name' && syntax.path.at(-1)?.toLowerCase() === name.toLowerCase();
}

function readsOnlySource(value: ParsedAssignment): boolean {
  const isBlind = (sql: string): boolean => {
    const syntax = syntaxOf(sql);
    return !!syntax && dottedNamesIn(syntax).every((path) => /^(s\..|current_(date|timestamp)$)/i.test(path.join('.')));
  };
  return ('sql' in value ? [value.sql] : 'fn' in value ? value.columns : []).every(isBlind);
}
