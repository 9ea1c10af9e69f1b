import { groupBy, sum } from '../../core/collections.ts';
import { invalid, quote } from '../../core/errors.ts';
import { checkDistinct, fieldNamed, findName, namesOf } from '../../core/names.ts';
import { typeName } from '../../core/type-syntax.ts';
import {
  type DataType,
  type Field,
  isGuessedNumber,
  isNested,
  nullable,
  STRING,
  type Value,
} from '../../core/types.ts';
import { uniteTypes } from '../../core/widening.ts';
import { below } from '../../storage/store.ts';
import {
  holdsAll,
  inferPartitionType,
  type Level,
  levelsOf,
  parseValue,
  textOf,
} from '../../table/paths/hive-partitions.ts';
import type { ListedFile } from '../../table/paths/listing.ts';
import type { KeptBounds } from './bounds.ts';
import { type SampleFile, uniteFolderColumns } from './columns.ts';
import type { FolderSurvey } from './survey.ts';

/** What tasks know of a folder, as plain JSON. */
export interface FolderSchema {
  location: string;
  fields: Field[];
  /** The columns whose values are in the paths, outermost first. */
  partition: number[];
  /** The partition columns whose types are guessed from the paths and from this job's values. */
  guessed?: number[];
}

export interface FolderFile extends ListedFile {
  /** The rows in each row group. */
  rowCounts: readonly number[];
  /** The memory that a row takes in each column with long values, by its name. */
  widths?: Record<string, number>;
  /** The text of each partition value. */
  values: (string | null)[];
}

export type SurveyedFile = ListedFile &
  Pick<FolderFile, 'rowCounts' | 'widths'> & { sample: SampleFile; bounds: KeptBounds[] };

export interface Folder {
  schema: FolderSchema;
  files: (FolderFile & SurveyedFile)[];
}

export function rowsIn({ rowCounts }: Pick<FolderFile, 'rowCounts'>): number {
  return sum(rowCounts, (rows) => rows);
}

/** Joins the surveys of several tasks. Files with the same schema share one sample. */
export function surveyedFiles(location: string, surveys: readonly FolderSurvey[]): SurveyedFile[] {
  return surveys.flatMap(({ shapes, files }) => {
    const samples: SampleFile[] = [];
    return files.map(({ shape, ...file }) => {
      samples[shape] ??= { ...shapes[shape], location: below(location, file.path) };
      return { ...file, sample: samples[shape] };
    });
  });
}

export function samplesOf(files: readonly SurveyedFile[]): SampleFile[] {
  return [...new Set(files.map(({ sample }) => sample))];
}

/** The partition columns in the paths. An empty file counts only if all are empty, as Spark leaves one at the top. */
export function partitionNames(location: string, files: readonly SurveyedFile[]): string[] {
  const namesIn = ({ path }: ListedFile): string[] => levelsOf(path).map(({ name }) => name);
  const filled = files.filter((file) => rowsIn(file) > 0);
  const layouts = [...groupBy(filled, (file) => JSON.stringify(namesIn(file)).toLowerCase()).values()];
  if (layouts.length > 1) {
    const [first, second] = layouts.map(([{ path }]) => quote(path));
    throw invalid(`${first} and ${second} in ${location} are not partitioned alike; move one of them out`);
  }
  const names = (layouts[0]?.slice(0, 1) ?? files).map(namesIn).find((own) => own.length > 0) ?? [];
  checkDistinct(names);
  return names;
}

/** Gives a folder the columns of its files, and then those that only paths have. `settled` replaces guessed types. */
export function describeFolder(
  location: string,
  files: readonly SurveyedFile[],
  declared: readonly Field[],
  settled: readonly Field[] = [],
): Folder {
  const samples = samplesOf(files);
  const fields = uniteFolderColumns(samples, declared);
  const levels = files.map(({ path }) => levelsOf(path));
  const columns = partitionNames(location, files).map((name, depth) => {
    const textsAs = (isText: boolean): (string | null)[] =>
      files.map(({ sample: { byDuckDb } }, i) => {
        const level = levels[i][depth] as Level | undefined;
        return level && findName(name, [level.name]) === 0 ? textOf(level.spelled, { isText, byDuckDb }) : null;
      });
    const textsFor = (type: DataType): string[] => distinctTexts(textsAs(type.kind === 'string'));
    const named = (among: readonly Field[]): DataType | undefined => fieldNamed(name, among)?.type;
    const given = named(declared) ?? named(fields);
    if (given && (isNested(given) || !holdsAll(given, textsFor(given)))) {
      throw invalid(`the partitions of ${location} have values of ${quote(name)} that are not ${typeName(given)}`);
    }
    const noted = widest(samples.flatMap(({ partitionFields }) => named(partitionFields) ?? []));
    const guess = inferPartitionType(textsFor(STRING));
    // A note of ours that merely repeats the guess says nothing about the files of other writers.
    const isEchoed = noted?.kind === guess.kind && samples.some(({ partitionFields }) => !named(partitionFields));
    const known = given ?? (noted && !isEchoed && holdsAll(noted, textsFor(noted)) ? noted : undefined);
    const type = known ?? named(settled) ?? guess;
    const stored = findName(name, namesOf(fields));
    const position = stored < 0 ? fields.length : stored;
    const texts = textsAs(type.kind === 'string');
    const hasNull = texts.some((text, i) => text === null && rowsIn(files[i]) > 0);
    fields[position] = { name: fields[position]?.name ?? name, type: hasNull ? nullable(type) : type };
    return { position, texts, isGuessed: !known };
  });
  const partition = columns.map(({ position }) => position);
  return {
    schema: { location, fields, partition, guessed: partition.filter((_, depth) => columns[depth].isGuessed) },
    files: files.map((file, i) => ({ ...file, values: columns.map(({ texts }) => texts[i]) })),
  };
}

export function partitionFields({ fields, partition }: FolderSchema): Field[] {
  return partition.map((position) => fields[position]);
}

/** The partition columns whose types new files record. A guess must stay open to the next job's values. */
export function notedFields({ fields, partition, guessed = [] }: FolderSchema): Field[] {
  const known = partition.filter((position) => !guessed.includes(position)).map((position) => fields[position]);
  return known.filter(({ type }) => !isGuessedNumber(type));
}

/** Refuses a `partitionBy` that differs from the folder's partition columns. An empty list asks for nothing. */
export function checkPartitionedBy(label: string, schema: FolderSchema, wanted: readonly string[] = []): void {
  const own = namesOf(partitionFields(schema));
  const agrees = own.length === wanted.length && wanted.every((name, i) => findName(name, own) === i);
  if (agrees || wanted.length === 0) return;
  throw invalid(
    `${label} is partitioned by ${own.join(', ') || 'nothing'}, and not by ${wanted.join(', ')}; ` +
      'leave partitionBy out, since only an overwrite can change it',
  );
}

export function partitionValues(schema: FolderSchema, { values }: FolderFile): Value[] {
  return partitionFields(schema).map(({ type }, i) => parseValue(values[i], type));
}

/** A file as a task needs it, without what only the planner uses. */
export function plainFile({ sample: _, bounds: __, ...file }: Folder['files'][number]): FolderFile {
  return file;
}

export function distinctTexts(texts: readonly (string | null)[]): string[] {
  return [...new Set(texts)].filter((text) => text !== null);
}

function widest(types: readonly DataType[]): DataType | undefined {
  return types.reduce<DataType | undefined>((kept, type) => kept && uniteTypes(kept, type), types[0]);
}
