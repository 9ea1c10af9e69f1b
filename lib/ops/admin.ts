import { mapConcurrently } from '../core/collections.ts';
import { hasKind, unsupported } from '../core/errors.ts';
import type { JobRun } from '../job/run.ts';
import type { SpecOf } from '../spec/spec.ts';
import type { AdminSpec, Sources } from '../table/format.ts';
import { type Outcome, outcomeOf } from '../table/result.ts';
import { formatNameOf, formatNamesToList, loadFormat } from '../tables/index.ts';
import { sources } from './input/index.ts';

/** Has a table's format run an operation on the table as a whole, such as `create` or `compact`. */
export async function administer(run: JobRun, spec: AdminSpec): Promise<Outcome> {
  if ('table' in spec && spec.table?.endsWith('/')) return operate(run, spec, formatNameOf({ folder: spec.table }));
  if (spec.op === 'alter') return alter(run, spec);
  if (spec.op === 'compact' && spec.purgeDeletes) return compactAndPurge(run, spec);
  if (spec.op !== 'tables') return operate(run, spec, formatNameOf('table' in spec ? spec.table : undefined));
  const formats = formatNamesToList(spec.catalog, run.environment.catalogs);
  const lists = await mapConcurrently(formats, 1, (format) => operate(run, spec, format));
  return outcomeOf({ tables: lists.flatMap(({ tables = [] }) => tables) });
}

/** A format knows only a table's types, so whether a column is empty enough to take any type is found out here. */
function alter(run: JobRun, spec: SpecOf<'alter'>): Promise<Outcome> {
  const { table, widenColumns, addColumns, renameColumns, dropColumns, setOptions, iceberg } = spec;
  const doesMore = (addColumns ?? renameColumns ?? dropColumns ?? setOptions ?? iceberg) !== undefined;
  return operate(run, spec, formatNameOf(table)).catch(async (error) => {
    if (widenColumns === undefined || doesMore || !hasKind(error, 'invalid')) throw error;
    return (await import('./changed-columns.ts')).retypeEmptyColumns(run, table, widenColumns, error);
  });
}

/** The tombstones that `apply` keeps are no format's, so they are purged here, in a commit of their own. */
async function compactAndPurge(run: JobRun, spec: SpecOf<'compact'>): Promise<Outcome> {
  const outcome = await operate(run, spec, formatNameOf(spec.table));
  const { purgeTombstones } = await import('./apply/purge.ts');
  const purges = run.job.mode === 'run' && !outcome.replayed;
  for (const { table } of purges ? (outcome.upkeep ?? []) : []) await purgeTombstones(run, table);
  return outcome;
}

async function operate(run: JobRun, spec: AdminSpec, format: string): Promise<Outcome> {
  type Operation = (run: JobRun, spec: AdminSpec, sources: Sources) => Promise<Outcome>;
  const operation = (await loadFormat(format)).admin?.[spec.op] as Operation | undefined;
  if (!operation) throw unsupported(`the table format ${format} has no ${spec.op}`);
  return operation(run, spec, sources);
}
