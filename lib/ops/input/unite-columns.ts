import { positionIn } from '../../core/collections.ts';
import { invalid, quote, unsupported } from '../../core/errors.ts';
import { bindNames, checkDistinct, findName, findNamesakes, namesOf } from '../../core/names.ts';
import { typeName } from '../../core/type-syntax.ts';
import { type DataType, DOUBLE, type Field, isNested, isNumeric, nullable, STRING } from '../../core/types.ts';
import { uniteTypes, widensTo } from '../../core/widening.ts';
import type { KnownField } from '../../files/text/survey.ts';
import type { FilesSource } from '../../spec/source.ts';
import { levelsOf } from '../../table/paths/hive-partitions.ts';
import { allKeys, type KnownFields, type RelationField, type SourceUse } from '../../table/relation.ts';
import { inferPathType, spelledInPath } from './path-columns.ts';
import type { InputFile, Survey } from './survey.ts';

type TextFormats = typeof import('../../files/text/index.ts');

export interface Surveyed {
  file: InputFile;
  survey: Survey;
  /** For each of the source's columns, its position in this file. It is -1 or missing where the file lacks it. */
  positions: number[];
}

/** What a job expects of its files. */
export interface Expected extends Pick<FilesSource, 'absent' | 'badRows'> {
  known: KnownFields;
  /** The source's own `schema`. */
  declared?: Field[];
  use: SourceUse;
}

/**
 * The columns of several files as one list, united by name. Those that only paths have come after the files' own.
 * `undeclared` names the files' columns that the source's `schema` leaves out.
 */
export async function uniteColumns(
  files: readonly InputFile[],
  surveys: readonly Survey[],
  expected: Expected,
): Promise<{ inputs: Surveyed[]; fields: RelationField[]; undeclared: string[] }> {
  const { known, declared, use, absent } = expected;
  const names = namesOf(declared ?? []);
  const undeclared = new Set<string>();
  checkDistinct(names);
  const inputs = files.flatMap((file, index): Surveyed[] => {
    const survey = surveys[index];
    const own = (survey.format === 'text' ? survey.text.columns : survey.fields).map(({ name }) => name);
    // A text file with nothing in it has neither rows nor an opinion on the columns.
    if (own.length === 0 && !(survey.format === 'text' && survey.text.hasRows)) return [];
    const positions = bindNames(names, own);
    if (declared && own.length > 0 && positions.every((position) => position < 0)) {
      throw invalid(`${file.name} has none of the columns of the source's "schema"; it has ${own.join(', ')}`, {
        file: file.name,
      });
    }
    const bound = new Set(positions);
    for (const [position, name] of own.entries()) {
      if (bound.has(position) || positionIn(own, name) < position) continue;
      if (declared) undeclared.add(name);
      else positions[names.push(name) - 1] = position;
    }
    return [{ file, survey, positions }];
  });
  const inPaths = new Set(inputs.flatMap(({ file }) => levelsOf(file.name).map(({ name }) => name)));
  // Where a missing key is NULL, so is one that no row has.
  const cleared = absent === 'null' && use.takesPartialRows && !declared ? namesOf(known) : [];
  for (const name of [...inPaths, ...cleared]) if (findName(name, names) < 0) names.push(name);

  const hasText = inputs.some(({ survey }) => survey.format === 'text');
  const text = hasText ? await import('../../files/text/index.ts') : undefined;
  const knownAt = bindNames(namesOf(known), names);
  const fields = names.map((name, column) => {
    const target = declared?.[column] ?? (known[positionIn(knownAt, column)] as KnownField | undefined);
    return fieldOf({ name, column, target, isDeclared: column < (declared?.length ?? 0), text }, inputs, expected);
  });
  return { inputs, fields, undeclared: [...undeclared] };
}

/** One of the source's columns. `text` is loaded where some file is text. */
interface UnitedColumn {
  name: string;
  column: number;
  /** The column whose type it takes, which is its own entry in the source's `schema` if it `isDeclared`. */
  target: KnownField | undefined;
  isDeclared: boolean;
  text: TextFormats | undefined;
}

function fieldOf(united: UnitedColumn, inputs: readonly Surveyed[], { use, absent }: Expected): RelationField {
  const { name, column, target, isDeclared } = united;
  const having = inputs.filter(({ positions }) => positions[column] >= 0);
  const others = inputs.filter(({ positions }) => !(positions[column] >= 0));
  const spellings = others.flatMap(({ file }) => spelledInPath(file.name, name) ?? []);
  const lacking = others.find(({ file }) => spelledInPath(file.name, name) === undefined);
  const sparse = having.find(
    ({ survey, positions }) => survey.format === 'text' && survey.text.columns[positions[column]].sparse,
  );
  const isKey = findName(name, use.keys ?? []) >= 0;
  const isNamed = isKey || findName(name, use.named ?? []) >= 0;
  const staysApart = findName(name, allKeys(use)) >= 0 && findName(name, use.joinKeys ?? []) < 0;
  const given = target?.inferred && spellings.length > 0 ? undefined : target?.type;
  const typed = having.length > 0 ? typeOf(united, having, staysApart) : { type: given ?? inferPathType(spellings) };
  // To all but an upsert and its keys, a declared column that a file lacks is NULL.
  const isNullIfLacked = absent === 'null' || (isDeclared && !use.takesPartialRows && !use.feedsPartialRows && !isKey);
  const mayBeNull = others.length > 0 || (sparse !== undefined && use.takesPartialRows === true && !isKey);
  return {
    name,
    ...typed,
    ...findUnreadable(column, having),
    type: mayBeNull ? nullable(typed.type) : typed.type,
    hidden: (having.length === 0 && !target && !isNamed) || undefined,
    lackedBy: isNullIfLacked ? undefined : lacking?.file.name,
    sparseIn: absent === 'null' ? undefined : sparse?.file.name,
    fromPath: (spellings.length > 0 && !isNamed) || undefined,
    mayQuoteNull: having.some(({ survey }) => survey.format === 'text' && survey.text.csv) || undefined,
  };
}

/** The error of the first file that cannot give a column. Only a job that reads the column gets it. */
function findUnreadable(column: number, having: readonly Surveyed[]): Pick<RelationField, 'unreadable'> {
  for (const { file, survey, positions } of having) {
    if (survey.format === 'text') continue;
    const { name, unreadable } = survey.fields[positions[column]];
    const place = { file: file.name };
    if (unreadable) return { unreadable: unsupported(`${file.name}: ${unreadable}`, place).toJSON() };
    if (findNamesakes(name, survey.fields).findLast((at) => survey.fields[at].name === name) === positions[column])
      continue;
    return { unreadable: invalid(`${file.name}: the column ${quote(name)} is named twice`, place).toJSON() };
  }
  return {};
}

/**
 * Text takes the known type. Any other column gets the narrowest type that holds what all files have, and where there
 * is none, each file converts to the known type on its own. If the known type is in doubt, their values meet as text.
 */
function typeOf(
  { name, column, target, isDeclared, text }: UnitedColumn,
  having: readonly Surveyed[],
  isKey: boolean,
): Omit<RelationField, 'name'> {
  const typed = having.flatMap(({ file, survey, positions }) => {
    const field = survey.format === 'text' ? undefined : survey.fields[positions[column]];
    return field && !field.untyped ? [{ file, type: field.type }] : [];
  });
  const texts = having.flatMap(({ survey, positions }) =>
    survey.format === 'text' ? [survey.text.columns[positions[column]]] : [],
  );
  const known = target?.inferred ? undefined : target?.type;
  const stored = typed.length > 0 ? widest(name, typed, target?.inferred ? STRING : undefined) : undefined;
  if (stored && texts.length === 0 && !isDeclared) {
    // Text would show the wider type's spelling, such as `1.50` for `1.5`.
    const isRespelled = known?.kind === 'string' && typed.some(({ type }) => typeName(type) !== typeName(stored.type));
    if (known && (stored.unreadable || isRespelled)) return { type: nullable(known) };
    const areMixedNumbers = stored.type.kind === 'string' && typed.every(({ type }) => isNumeric(type));
    return areMixedNumbers ? { ...stored, typeWithoutStrays: DOUBLE } : stored;
  }
  if (known) return { type: texts.length + typed.length < having.length ? nullable(known) : known };
  const evidence = texts.flatMap((each) => [each, ...(each.aliases ?? [])]).flatMap((each) => each.evidence ?? []);
  const inferred = text ? text.inferType(evidence, { isKey, expected: target?.type }) : STRING;
  const alwaysNull = texts.every((each) => each.evidence) && evidence.every(({ seen }) => seen === 0);
  if (!stored) {
    const typeWithoutStrays = inferred.kind === 'string' ? text?.typeWithoutStrays(evidence) : undefined;
    return { type: inferred, alwaysNull, evidence, stray: text?.findStray(evidence), typeWithoutStrays };
  }
  if (target?.inferred && !alwaysNull) {
    if (isNested(stored.type)) return { type: uniteTypes(stored.type, inferred, STRING) as DataType };
    if (inferred.kind === 'string' && stored.type.kind !== 'string')
      return { type: STRING, typeWithoutStrays: stored.type };
  }
  return widensTo(stored.type, inferred) ? { ...stored, type: inferred, stray: text?.findStray(evidence) } : stored;
}

function widest(
  name: string,
  columns: readonly { file: InputFile; type: DataType }[],
  otherwise: DataType | undefined,
): Pick<RelationField, 'type' | 'unreadable'> {
  let kept = columns[0];
  for (const next of columns.slice(1)) {
    const type = uniteTypes(kept.type, next.type, otherwise);
    if (!type) {
      const [first, second] = [kept, next].map((each) => `${typeName(each.type)} in ${each.file.name}`);
      const remedy = 'give its type in the source\'s "schema", or load these files in separate jobs';
      const error = invalid(`the column ${quote(name)} is ${first} and ${second}; ${remedy}`);
      return { type: nullable(kept.type), unreadable: error.toJSON() };
    }
    kept = { ...(typeName(type) === typeName(kept.type) ? kept : next), type };
  }
  return { type: nullable(kept.type) };
}
