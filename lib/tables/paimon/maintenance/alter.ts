import { invalid } from '../../../core/errors.ts';
import type { JobRun } from '../../../job/run.ts';
import { columnChangesOf } from '../../../spec/column-changes.ts';
import type { SpecOf } from '../../../spec/spec.ts';
import { idempotencyKeyOf } from '../../../table/idempotency.ts';
import { type Outcome, outcomeOf } from '../../../table/result.ts';
import { CONFLICTED } from '../../../table/retry.ts';
import { commitToTable } from '../commit/job-commit.ts';
import { type Alteration, alterTable } from '../ddl/alter.ts';
import { checkLevelsFit } from '../ddl/alter-levels.ts';
import { withViewOption } from '../iceberg-view/option.ts';
import { countRows } from '../read/row-count.ts';
import { changeTable } from './change.ts';

export function alter(run: JobRun, spec: SpecOf<'alter'>): Promise<Outcome> {
  const alteration: Alteration = {
    ...columnChangesOf(spec),
    options: Object.entries(withViewOption(spec.setOptions, spec.iceberg)),
  };
  if (Object.values(alteration).every((changes) => changes.length === 0)) {
    throw invalid('alter needs addColumns, renameColumns, dropColumns, widenColumns, setOptions or iceberg');
  }
  return changeTable(run, spec.table, async ({ info, snapshot }) => {
    const isEmpty = snapshot === null;
    const schema = await run.remember('alter the schema', async () =>
      alterTable(info, alteration, isEmpty, run.context.clock.now()),
    );
    run.note(`Write schema ${schema.id} of ${info.name}, and no data.`);
    return commitToTable(run, {
      planned: { ...info, schema, newSchema: true },
      idempotencyKey: idempotencyKeyOf(run),
      async rebase(parent) {
        if (isEmpty && parent.snapshot) return { conflict: CONFLICTED };
        await checkLevelsFit(parent, schema);
        const rowCount = await countRows(parent);
        const result = (): Outcome => outcomeOf({ targetCountBefore: rowCount, targetCountAfter: rowCount });
        return { added: [], removed: [], rowCount, result };
      },
    });
  });
}
