import { parseFields } from '../core/type-syntax.ts';
import type { Field } from '../core/types.ts';
import type { SpecOf } from './spec.ts';

/** What an `alter` does to columns. The steps apply in this order, so the first three use the names that the table has. */
export interface ColumnChanges {
  drop: readonly string[];
  widen: readonly Field[];
  rename: readonly [from: string, to: string][];
  add: readonly Field[];
}

export function columnChangesOf(spec: SpecOf<'alter'>): ColumnChanges {
  return {
    drop: spec.dropColumns ?? [],
    widen: spec.widenColumns === undefined ? [] : parseFields(spec.widenColumns),
    rename: Object.entries(spec.renameColumns ?? {}),
    add: spec.addColumns === undefined ? [] : parseFields(spec.addColumns),
  };
}
