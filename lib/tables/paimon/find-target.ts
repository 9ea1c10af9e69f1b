import { findReplay } from '../../commit/commit.ts';
import { digest } from '../../core/digest.ts';
import { hasKind } from '../../core/errors.ts';
import type { JobRun } from '../../job/run.ts';
import { below } from '../../storage/store.ts';
import { ownLocation } from '../../storage/warehouse.ts';
import { fileTokensOf } from '../../table/file-tokens.ts';
import { idempotencyKeyOf } from '../../table/idempotency.ts';
import { expectTable } from '../../table/prefetch.ts';
import type { Outcome } from '../../table/result.ts';
import type { TargetFinder } from '../../table/retry.ts';
import type { FoundTarget } from '../../table/target.ts';
import { type BucketCounts, findBucketCounts, mayBePartlyRescaled } from './buckets/counts.ts';
import { spentOnTable } from './commit/job-commit.ts';
import { commitTarget } from './commit/publish.ts';
import { isOurs } from './commit/snapshot-writer.ts';
import { addColumns, defineTable } from './ddl/define.ts';
import { canWiden, changeColumns, markProvisional, provisionalColumns } from './ddl/evolve-schema.ts';
import { refreshView } from './iceberg-view/refresh.ts';
import { catalogOf } from './job-catalog.ts';
import { changeIndexOf } from './metadata/change-index.ts';
import { hasPendingFiles } from './primary-key/levels.ts';
import { findSpellings } from './primary-key/spellings.ts';
import { upsertRulesOf } from './primary-key/upsert-rules.ts';
import { relationFields, type TableVersion, versionOf } from './source.ts';
import { TableTarget } from './target.ts';

export interface FoundTable extends FoundTarget {
  version: TableVersion | undefined;
}

export function tableFinder(run: JobRun, name: string): TargetFinder<FoundTable> {
  return {
    find: () => findTable(run, name),
    // A clean-up may have taken the snapshot that the job was reading.
    async isLostRace(error, found) {
      const version = found?.version;
      if (!version || !hasKind(error, 'not-found', 'corrupt')) return false;
      return run.remember('check for expiry', () => catalogOf(run).isGone(version.info, version.snapshot));
    },
  };
}

/** A job on rows first lifts the files that are pending, and then looks again. */
async function findTable(run: JobRun, name: string, lifts = changesRows(run)): Promise<FoundTable> {
  run.priority.enter({ label: name, folder: below(ownLocation(run.job.warehouse, 'priority'), digest(name)) });
  const { version, replay, spent, isPending } = await run.remember('open the target table', async () => {
    const table = await catalogOf(run).find(name);
    const idempotencyKey = idempotencyKeyOf(run);
    if (!table) return { spent: [] };
    if (run.job.spec.op === 'update') expectTable(run, table.snapshot?.totalRecordCount ?? 0);
    // The warehouse has its ledger by now, so opening that early changes nothing. The commit reports a failure.
    if (run.job.mode === 'run' && isOurs(table.snapshot)) run.environment.ledger().catch(() => undefined);
    const target = commitTarget(run.context.store, table.info);
    const asks = idempotencyKey && run.job.mode === 'run';
    const earlier = asks
      ? await findReplay<Outcome>(await run.environment.ledger(), target, idempotencyKey)
      : undefined;
    return {
      version: versionOf(table),
      replay: earlier && { ...earlier.result, replayed: earlier.replayed },
      isPending: lifts && (await hasPendingFiles(table)),
      spent: await spentOnTable(run.environment, table.info, fileTokensOf(run.job)),
    };
  });
  if (isPending) {
    await (await import('./maintenance/compact/pending.ts')).liftPending(run, name);
    return findTable(run, name, false);
  }

  const schema = version?.info.schema;
  return {
    label: name,
    incarnation: version?.info.incarnation,
    fields: schema && relationFields(schema),
    primaryKey: schema?.primaryKeys ?? [],
    upsertRules: schema?.primaryKeys.length ? upsertRulesOf(schema) : undefined,
    version,
    replay,
    afterReplay: version && (() => refreshView(run, version.info)),
    spentTokens: spent,
    canWiden: schema && ((...change) => canWiden(schema, ...change)),
    provisional: schema && provisionalColumns(schema),
    async findChangeIndex() {
      const table = version && (await catalogOf(run).at(version.info, version.snapshot));
      return table ? changeIndexOf(run.context.store, table.info.location, table.snapshot) : null;
    },
    async shape(fields, primaryKey, changed = []) {
      const spellings = version && run.job.spec.op !== 'delete' ? await findSpellings(run, version) : undefined;
      const bucketCounts = version && (await bucketCountsFor(run, version));
      const setup = { found: version, bucketCounts, chars: { spellings, on: primaryKey }, spentTokens: spent };
      if (version && fields.length + changed.length === 0) return new TableTarget(run, name, setup);
      const next = await run.remember('shape the target', async () => {
        const now = run.context.clock.now();
        const shaped = schema
          ? addColumns(changeColumns(schema, changed), fields, now)
          : defineTable(name, { fields, primaryKey }, now);
        return markProvisional(shaped, fields);
      });
      const lastDrop = version
        ? undefined
        : await run.remember('find the last drop', () => catalogOf(run).lastDrop(name));
      return new TableTarget(run, name, { ...setup, newSchema: next, lastDrop });
    },
  };
}

function changesRows({ job }: JobRun): boolean {
  return job.mode === 'run' && ['write', 'merge', 'update', 'delete', 'apply'].includes(job.spec.op);
}

/** An overwrite gives the partitions that it writes the table's own number of buckets, which is how they are rescaled. */
async function bucketCountsFor(run: JobRun, { info, snapshot }: TableVersion): Promise<BucketCounts | undefined> {
  const { spec } = run.job;
  const overwrites = spec.op === 'write' && (spec.mode ?? 'append') !== 'append';
  if (overwrites || !mayBePartlyRescaled(info.schema)) return undefined;
  return run.remember('count the buckets', async () => findBucketCounts(await catalogOf(run).at(info, snapshot)));
}
