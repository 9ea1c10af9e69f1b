import { finderBy } from '../../core/collections.ts';
import { invalid, quote } from '../../core/errors.ts';
import { findRepeat } from '../../core/names.ts';
import { nullable } from '../../core/types.ts';
import type { JoinSettings } from '../../spec/source.ts';
import type { Relation, RelationField } from '../../table/relation.ts';
import { type How, KEEPS, keepsAny } from './kernel/side.ts';
import type { Key } from './keys.ts';
import { type Both, both, other, SIDES, type SideName } from './plan.ts';

/** A column of the result. */
export interface Output {
  field: RelationField;
  /** Where its values come from, by position in a side. With two, it is the first that is not NULL. */
  from: Partial<Both<number>>;
  key?: Key;
}

const findOutput = finderBy(({ field }: Output) => field.name);

export function suffixesOf({ suffixes: [left, right] = ['', '_right'] }: JoinSettings): Both<string> {
  return { left, right };
}

/** The left columns, with each key once, and then the right ones. A semi or anti join has one side's. */
export function outputsOf(how: How, relations: Both<Relation>, keys: readonly Key[], suffixes: Both<string>): Output[] {
  const keeps = KEEPS[how];
  const own = both((side) =>
    relations[side].fields.map((field, position): Output => {
      const key = keys.find((key) => key[side] === position);
      return { field: outputField(field, relations[side], key !== undefined), from: { [side]: position }, key };
    }),
  );
  const alone = SIDES.find((side) => !keepsAny(keeps[other(side)]));
  if (alone) return own[alone];

  const listed = { left: own.left, right: own.right.filter(({ key }) => !key) };
  const rival = (outputs: Both<Output[]>, side: SideName, { field }: Output): Output | undefined =>
    outputs[other(side)][findOutput(outputs[other(side)], field.name)[0]];
  // A column that nobody asked for must not take the name of a real one.
  const isImplicit = ({ field }: Output): boolean => Boolean(field.hidden || field.isEmptyWithoutSchema);
  const kept = both((side) =>
    listed[side].filter((output) => {
      const taken = rival(listed, side, output);
      return !taken || !isImplicit(output) || (output.field.hidden && taken.field.hidden);
    }),
  );
  const outputs = SIDES.flatMap((side) =>
    kept[side].map((output): Output => {
      const { field, key } = output;
      if (key) return keeps.right.unmatched ? sharedKey(field, key, keeps.left.unmatched) : output;
      const name = rival(kept, side, output) ? field.name + suffixes[side] : field.name;
      const type = keeps[other(side)].unmatched ? nullable(field.type) : field.type;
      return { ...output, field: { ...field, name, type } };
    }),
  );
  checkNames(outputs);
  return outputs;
}

/** A column keeps what is known of its text and its gaps. A key's type is settled, and a key is never hidden. */
function outputField(field: RelationField, side: Relation, isKey: boolean): RelationField {
  const { name, type, hidden, lackedBy, sparseIn, evidence, stray, mayQuoteNull } = field;
  const kept = { name, type, lackedBy, sparseIn, stray, mayQuoteNull };
  const isEmptyWithoutSchema = field.isEmptyWithoutSchema || side.isEmptyWithoutSchema;
  return isKey ? kept : { ...kept, hidden, evidence, isEmptyWithoutSchema };
}

/** A key that must hold the right side's values too. */
function sharedKey(field: RelationField, key: Key, eitherSide: boolean): Output {
  const from = eitherSide ? { left: key.left, right: key.right } : { right: key.right };
  return { field: { ...field, type: key.type }, from, key };
}

function checkNames(outputs: readonly Output[]): void {
  const names = outputs.filter(({ field }) => !field.hidden).map(({ field }) => field.name);
  const repeated = findRepeat(names);
  if (repeated === undefined) return;
  throw invalid(
    `the join would have two columns named ${quote(repeated)}; set "suffixes", or leave one out with "columns"`,
  );
}
