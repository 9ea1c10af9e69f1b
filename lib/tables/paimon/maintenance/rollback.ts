import { invalid, notFound } from '../../../core/errors.ts';
import type { JobRun } from '../../../job/run.ts';
import type { SpecOf } from '../../../spec/spec.ts';
import { unknownIndex } from '../../../table/change-index.ts';
import { idempotencyKeyOf } from '../../../table/idempotency.ts';
import { type Outcome, outcomeOf } from '../../../table/result.ts';
import { missingTag } from '../../../table/tags.ts';
import { commitToTable } from '../commit/job-commit.ts';
import { checkWritable } from '../features.ts';
import { catalogOf } from '../job-catalog.ts';
import { changeIndexOf } from '../metadata/change-index.ts';
import { layoutOf } from '../metadata/layout.ts';
import { entryIdentity, type ManifestEntry } from '../metadata/manifest.ts';
import type { TableSchema } from '../metadata/schema.ts';
import { readTag } from '../metadata/tag.ts';
import { countRows } from '../read/row-count.ts';
import { openAsOf } from '../source.ts';
import type { TableInfo } from '../table.ts';
import { changeTable } from './change.ts';

/** Commits a snapshot with the rows of an earlier one, under the columns that the table has now. */
export function rollback(run: JobRun, spec: SpecOf<'rollback'>): Promise<Outcome> {
  if (spec.snapshot === undefined && spec.asOf === undefined) throw invalid('rollback needs a snapshot or a time');
  const catalog = catalogOf(run);
  return changeTable(run, spec.table, async ({ info }) => {
    checkWritable(info.name, info.schema);
    const { id, tag, schema } = await run.remember('find the earlier snapshot', async () => {
      const { info: then, snapshotId } = await openAsOf(run, spec);
      return { id: snapshotId as number, tag: then.tag, schema: schemaFor(info, then.schema, run.context.clock.now()) };
    });
    run.note(`Commit the files of snapshot ${id} of ${info.name} again, and write no data.`);
    const planned = { ...info, schema, newSchema: schema.id !== info.schema.id };
    return commitToTable(run, {
      planned,
      idempotencyKey: idempotencyKeyOf(run),
      async rebase(parent) {
        // A clean-up commits its fence before it deletes, so either it sees this snapshot or this sees its fence.
        // It spares the files of any tag that was there before its fence.
        const tagged = tag === undefined ? undefined : (await readTag(catalog.store, info.location, tag))?.snapshot;
        if (tag !== undefined && tagged?.id !== id) throw missingTag(info.name, tag);
        if (!tagged && (await catalog.isGone(info, id))) throw notFound(`snapshot ${id} of ${info.name} has expired`);
        const target = await catalog.at({ ...info, tag }, id);
        const [now, then, before, after] = await Promise.all([
          parent.liveFiles(),
          target.liveFiles(),
          countRows(parent),
          countRows(target),
        ]);
        const [indexNow, indexThen] = await Promise.all(
          [parent, target].map(({ snapshot }) => changeIndexOf(catalog.store, info.location, snapshot)),
        );
        if (indexThen === undefined && indexNow !== undefined) throw unknownIndex(`${info.name} before snapshot ${id}`);
        return {
          added: except(then, now),
          removed: except(now, then),
          restores: id === parent.snapshot?.id ? undefined : target.snapshot,
          rowCount: after,
          changeIndex: indexThen === indexNow ? undefined : indexThen,
          provenance: { operation: 'rollback', restored: id },
          result: (snapshot) => outcomeOf({ snapshot, targetCountBefore: before, targetCountAfter: after }),
        };
      },
    });
  });
}

/** The number of buckets goes with the files. */
function schemaFor({ schema }: TableInfo, then: TableSchema, now: number): TableSchema {
  const { buckets } = layoutOf(then);
  if (buckets === layoutOf(schema).buckets) return schema;
  return { ...schema, id: schema.id + 1, timeMillis: now, options: { ...schema.options, bucket: String(buckets) } };
}

function except(entries: readonly ManifestEntry[], others: readonly ManifestEntry[]): ManifestEntry[] {
  const identities = new Set(others.map(entryIdentity));
  return entries.filter((entry) => !identities.has(entryIdentity(entry)));
}
