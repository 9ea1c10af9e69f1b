import { hasKind, type LakeError } from '../core/errors.ts';
import { fieldNamed } from '../core/names.ts';
import { type DataType, isNested, partsOf } from '../core/types.ts';
import type { JobRun } from '../job/run.ts';
import type { SpecOf } from '../spec/spec.ts';
import { withoutSpentFiles } from '../table/file-tokens.ts';
import type { KnownFields, Relation, RowChecks, Scan, SourceUse } from '../table/relation.ts';
import type { Outcome } from '../table/result.ts';
import type { Attempt } from '../table/retry.ts';
import type { FoundTarget } from '../table/target.ts';
import { describeSource } from './input/index.ts';
import { changeTarget } from './target.ts';

/** One try at a `write`, a `merge` or an `apply`. */
export interface Load {
  run: JobRun;
  spec: SpecOf<'write' | 'merge' | 'apply'>;
  found: FoundTarget;
  /** See `SourceUse`. Where it is set, the source's values are checked before types are chosen for them. */
  misfits?: readonly string[];
  /** Describes the source. Each question is put to it only once. */
  describe(known: KnownFields, use: SourceUse): Promise<Relation>;
  scan(source: Relation, columns: number[], probed: number[] | undefined, checks: RowChecks): Promise<Scan>;
}

/** Ends a try that has found bad rows, which other types may hold. */
class HasBadRows {}

/** Ends a try for which the heads of the source's files do not tell enough. */
class NeedsWholeSurvey {}

/**
 * Brings a source into a target. Values nearly always fit their types, so the first try takes that for granted and
 * reads them once. If they do not, and the job `mayRetype` a column of its source or its target, another try checks them.
 *
 * The first try also speculates that large text files go on as they begin, which spares it a pass over them. If it fails
 * on its input in any way, the next one surveys them whole, and so gives the true result or error.
 */
export function load(
  run: JobRun,
  spec: Load['spec'],
  mayRetype: boolean,
  attempt: (load: Load) => Promise<Attempt>,
): Promise<Outcome> {
  let speculates = run.job.mode === 'run' && spec.op !== 'apply' && 'files' in spec.source;
  return changeTarget(run, spec.target, async (found) => {
    const source = withoutSpentFiles(run.job, spec.source, found.spentTokens);
    const hasLeeway =
      (mayRetype || spec.evolveSchema || source.where !== undefined) && (found.fields ?? spec.schema) !== undefined;
    const earlierWarnings = run.warnings.length;
    const relations = new Map<string, Relation>();
    const hasSpeculated = (): boolean => [...relations.values()].some(({ isSpeculative }) => isSpeculative);
    const describeAnew = async (known: KnownFields, use: SourceUse): Promise<Relation> => {
      // Only the relation that is scanned is put to the test, so a speculative one must be the only one.
      if (hasSpeculated()) throw new NeedsWholeSurvey();
      if (!speculates || relations.size > 0) return describeSource(run, source, known, use);
      return describeSource(run, source, known, { ...use, speculates }).catch((error) => {
        throw hasKind(error, 'invalid') && error.line === undefined ? new NeedsWholeSurvey() : error;
      });
    };
    const tryWith = (misfits?: readonly string[]): Promise<Attempt> =>
      attempt({
        run,
        spec,
        found,
        misfits,
        async describe(known, given) {
          const use = { ...given, misfits };
          const question = JSON.stringify([known, use]);
          const relation = relations.get(question) ?? (await describeAnew(known, use));
          relations.set(question, relation);
          return relation;
        },
        async scan(relation, columns, probed, checks) {
          const scan = await relation.scan(columns, undefined, probed, checks);
          if (hasLeeway && !misfits && scan.badRows?.some(({ count }) => count > 0)) throw new HasBadRows();
          return scan;
        },
      }).catch((error) => {
        if (error instanceof NeedsWholeSurvey || (hasSpeculated() && hasKind(error, 'invalid', 'unsupported'))) {
          speculates = false;
          relations.clear();
          // The heads of files may have shown less than is true, such as a column that has no values.
          run.warnings.splice(earlierWarnings);
          return tryWith();
        }
        if (error instanceof HasBadRows) return tryWith([]);
        if (!hasKind(error, 'invalid') || !(hasLeeway || mayLackDigits(error, relations.values()))) throw error;
        const { column } = error;
        if (column !== undefined && !misfits?.includes(column)) return tryWith([...(misfits ?? []), column]);
        if (!misfits && 'badRows' in source) return tryWith([]);
        throw error;
      });
    return tryWith();
  });
}

/** Whether an error is about the times of a Parquet or Arrow file, whose finest digits only another try reads. */
function mayLackDigits({ file, line, column }: LakeError, sources: Iterable<Relation>): boolean {
  if (file === undefined || line !== undefined || column === undefined) return false;
  const hasClock = (type: DataType): boolean =>
    isNested(type) ? partsOf(type).some(hasClock) : type.kind === 'time' || type.kind === 'timestamp';
  return [...sources].flatMap(({ fields }) => fieldNamed(column, fields) ?? []).some(({ type }) => hasClock(type));
}
