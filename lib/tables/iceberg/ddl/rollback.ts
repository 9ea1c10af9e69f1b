import { invalid, notFound } from '../../../core/errors.ts';
import type { JobRun } from '../../../job/run.ts';
import type { SpecOf } from '../../../spec/spec.ts';
import { type Outcome, outcomeOf } from '../../../table/result.ts';
import { countLiveRows } from '../read/row-count.ts';
import { chooseVersion } from '../read/time-travel.ts';
import { currentSnapshot } from '../spec/metadata.ts';
import { moveMain } from '../spec/updates.ts';
import { changeMetadata } from './change-metadata.ts';

/** Makes an earlier snapshot the current one, as Iceberg's other engines do. The table keeps the columns that it has. */
export function rollBackIcebergTable(run: JobRun, spec: SpecOf<'rollback'>): Promise<Outcome> {
  const { table: name } = spec;
  if (spec.snapshot === undefined && spec.asOf === undefined) throw invalid('rollback needs a snapshot or a time');
  run.note(`Make an earlier snapshot of ${name} its current one, and write no data.`);
  return changeMetadata(run, name, async (metadata) => {
    const { snapshot } = chooseVersion(name, metadata, spec, run.job.startedAt);
    if (!snapshot) throw notFound(`${name} has no snapshots`);
    const [targetCountBefore, targetCountAfter] = await Promise.all(
      [currentSnapshot(metadata), snapshot].map((each) =>
        countLiveRows(run.context.store, { name, metadata, snapshot: each }),
      ),
    );
    const id = snapshot['snapshot-id'];
    const result = outcomeOf({ snapshot: run.job.mode === 'run' ? id : null, targetCountBefore, targetCountAfter });
    return { updates: [moveMain(metadata, id)], result };
  });
}
