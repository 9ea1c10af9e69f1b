import { invalid, LakeError, quote } from '../../../core/errors.ts';
import { namesOf } from '../../../core/names.ts';
import { BOOLEAN, type Field } from '../../../core/types.ts';
import { pushColumn, readBatches } from '../batches.ts';
import type { ScalarBuilder } from '../builders.ts';
import type { Grid } from '../grid.ts';
import type { TextInput } from '../scanner.ts';
import type { TextBatch, TextReadOptions, TextSurvey } from '../survey.ts';
import { Keys } from './keys.ts';
import { JsonScanner } from './scanner.ts';
import type { Tape } from './tape.ts';
import { MemberError, membersReader, type TokenReader, tokenReader } from './values.ts';

export function readJson(
  input: TextInput,
  survey: TextSurvey,
  fields: readonly Field[],
  { probed = [], defersErrors }: TextReadOptions,
): AsyncIterable<TextBatch> {
  const scanner = new JsonScanner(input, survey);
  const { tape } = scanner;
  const names = survey.columns.map(({ name }) => name);
  const positions = new Map(
    survey.columns.flatMap((column, position) =>
      [column, ...(column.aliases ?? [])].map(({ name }) => [name, position]),
    ),
  );
  const positionOf = (name: string): number => {
    const position = positions.get(name);
    if (position === undefined)
      throw invalid(`the key ${quote(name)} is new; the file changed while it was being read`);
    return position;
  };
  const located = (error: unknown): unknown =>
    error instanceof MemberError
      ? scanner.locate(error, scanner.lineAt(tape.starts[error.token]), error.path.join('.'))
      : scanner.locate(error, scanner.line, undefined);
  const flags = probed.map((name) => ({ name, type: BOOLEAN }));
  return readBatches(scanner, [...fields, ...flags], survey, { defersErrors }, (builders, onFault) => {
    const readerOf = (fieldAt: ReadonlyMap<number, number>): TokenReader => {
      const byPosition = names.map((_, position) => builders[fieldAt.get(position) ?? -1]);
      return membersReader(names, byPosition, positionOf, (error, position) =>
        onFault(located(error), fieldAt.get(position)),
      );
    };
    const readers = passesOver(fields.map(({ name }) => positionOf(name))).map(readerOf);
    const probe = keyProbe(probed.map(positionOf), builders.slice(fields.length) as ScalarBuilder[], positionOf);
    const pushRow = (): void => {
      try {
        if (survey.isSpeculative && countKeys(tape) < names.length) throw invalid('the row lacks a key');
        for (let i = 0; i < readers.length; i++) readers[i](tape, 0);
        if (probed.length > 0) probe(tape);
      } catch (error) {
        onFault(error instanceof LakeError && error.file !== undefined ? error : located(error));
      }
    };
    const wanted = [...namesOf(fields), ...probed].map(positionOf);
    return { pushRow, pushGrid: gridReader(scanner, builders as ScalarBuilder[], wanted, fields.length, positionOf) };
  });
}

/** Each builder takes the values of the key at its position. From `firstProbe` on, they take whether rows have that key. */
function gridReader(
  scanner: JsonScanner,
  builders: readonly ScalarBuilder[],
  positions: readonly number[],
  firstProbe: number,
  positionOf: (name: string) => number,
): (grid: Grid) => void {
  const readers = builders.map(tokenReader);
  return (grid) => {
    const columns = new Map(scanner.gridKeys.map((name, column) => [positionOf(name), column]));
    for (const [i, builder] of builders.entries()) {
      const column = columns.get(positions[i]);
      if (i >= firstProbe) pushSame(builder, column !== undefined, grid.rows);
      else if (column === undefined) pushSame(builder, null, grid.rows);
      else pushColumn(builder, grid, column, (cell) => readers[i](scanner.tape, scanner.select(grid, cell)));
    }
  };
}

function pushSame(builder: ScalarBuilder, value: boolean | null, count: number): void {
  for (let row = 0; row < count; row++) {
    if (value === null) builder.pushNull();
    else builder.pushValue(value);
  }
}

function countKeys({ nexts }: Tape): number {
  let count = 0;
  for (let key = 1; key < nexts[0]; key = nexts[key + 1]) count++;
  return count;
}

/** A pass over a row reads each key once, so a key that two fields want takes two. Each maps a key's position to its field. */
function passesOver(positions: readonly number[]): Map<number, number>[] {
  const passes = [new Map<number, number>()];
  for (const [field, position] of positions.entries()) {
    if (passes.every((pass) => pass.has(position))) passes.push(new Map());
    passes.find((pass) => !pass.has(position))?.set(position, field);
  }
  return passes;
}

/** Adds to each builder whether the current row has the corresponding key. */
function keyProbe(
  positions: readonly number[],
  builders: readonly ScalarBuilder[],
  positionOf: (name: string) => number,
): (tape: Tape) => void {
  const keys = new Keys(positionOf);
  return (tape) => {
    keys.beginObject();
    for (let key = 1; key < tape.nexts[0]; key = tape.nexts[key + 1]) keys.claim(tape, key);
    for (let i = 0; i < positions.length; i++) builders[i].pushValue(keys.isClaimed(positions[i]));
  };
}
