import { quote } from '../core/errors.ts';
import { findName } from '../core/names.ts';
import type { Field } from '../core/types.ts';
import type { JobRun } from '../job/run.ts';
import type { Relation } from './relation.ts';

export function warnOnce({ warnings }: JobRun, warning: string): void {
  if (!warnings.includes(warning)) warnings.push(warning);
}

/** The user should know where no value stood behind the type of a new column. */
export function warnOfGuessedTypes(run: JobRun, label: string, source: Relation, added: readonly Field[]): void {
  const guessed = source.fields.filter(({ name, alwaysNull }) => alwaysNull && findName(name, added) >= 0);
  if (guessed.length === 0) return;
  const names = guessed.map(({ name }) => quote(name)).join(', ');
  warnOnce(
    run,
    `${source.label} has no values in ${names}, which ${label} therefore gets as STRING; "schema" gives other types`,
  );
}
