import { chunkByWeight, placerBy, range, sum } from '../../core/collections.ts';
import { errorFromJson, quote } from '../../core/errors.ts';
import { fieldNamed, findName, namesOf } from '../../core/names.ts';
import { parseFields, typeName } from '../../core/type-syntax.ts';
import { BYTES, type DataType, isMicroTime, isNested, partsOf } from '../../core/types.ts';
import { formatSize } from '../../core/units.ts';
import { replaceColumns } from '../../expr/index.ts';
import type { JobRun } from '../../job/run.ts';
import type { FilesSource, RowsSource } from '../../spec/source.ts';
import { findFiles } from '../../table/paths/glob.ts';
import { expectFiles } from '../../table/prefetch.ts';
import {
  allKeys,
  estimateBytes,
  type KnownFields,
  Presence,
  plainFields,
  type Relation,
  type RelationField,
  type SourceUse,
  SPLIT_BYTES,
  type Split,
} from '../../table/relation.ts';
import { warnOnce } from '../../table/warnings.ts';
import { checkBadRowsFolder, withoutBadRows } from './bad-rows.ts';
import { checkUnreadPathColumns } from './path-columns.ts';
import { ALL_NULL, type FileSplit, type FilesReader, LACKED } from './read-files.ts';
import { asUnpacked, type InputFile, type Survey, surveyTask } from './survey.ts';
import { type Expected, type Surveyed, uniteColumns } from './unite-columns.ts';

const placeColumn = placerBy(({ column, type }: { column: number; type: DataType }) => `${column} ${typeName(type)}`);

export async function describeFiles(
  run: JobRun,
  source: FilesSource,
  wanted: KnownFields,
  use: SourceUse = {},
): Promise<Relation> {
  const files = await run.remember('find the files', () => findFiles(run.context.store, run.job, source.files));
  expectFiles(run, files);
  return describeFoundFiles(run, source, files, wanted, use);
}

export async function describeFoundFiles(
  run: JobRun,
  source: FilesSource,
  files: readonly InputFile[],
  wanted: KnownFields,
  use: SourceUse,
): Promise<Relation> {
  const { format, csv, badRows } = source;
  if (badRows) checkBadRowsFolder(run, badRows);
  const expected = expectationsOf(source, wanted, use);
  const label = files.length === 1 ? files[0].name : 'the source';
  const { declared } = expected;
  const plan = {
    format,
    csv,
    known: declared ?? wanted,
    mentions: declared ? [] : use.mentions,
    keys: allKeys(use),
    precise: preciseColumns(expected),
    toleratesBadRows: badRows !== undefined,
    speculates: use.speculates,
  };
  return relationOf(run, label, files, await run.stage(surveyTask, plan, files), expected);
}

export async function describeRows(
  run: JobRun,
  source: RowsSource,
  wanted: KnownFields,
  use: SourceUse,
): Promise<Relation> {
  const { rows, schema, absent = 'keep', byteColumns = [] } = source;
  const added = byteColumns.filter((name) => findName(name, namesOf(wanted)) < 0);
  const expected = expectationsOf(
    { schema, absent },
    [...wanted, ...added.map((name) => ({ name, type: BYTES }))],
    use,
  );
  const { surveyRows } = await import('../../files/text/index.ts');
  const input = { name: 'rows', text: rows, location: '', size: Buffer.byteLength(rows) };
  const hints = {
    known: expected.declared ?? expected.known,
    infer: () => true,
    keys: allKeys(use),
    partBytes: SPLIT_BYTES,
  };
  const text = await run.remember('survey the rows', () => surveyRows(input, hints));
  return relationOf(run, 'the source', [input], [{ format: 'text', text }], expected);
}

function expectationsOf(
  { schema, absent, badRows }: Pick<FilesSource, 'schema' | 'absent' | 'badRows'>,
  known: KnownFields,
  use: SourceUse,
): Expected {
  return { known, use, absent, badRows, declared: schema === undefined ? undefined : parseFields(schema) };
}

/**
 * Times below the millisecond have no place in most tables, and INT96 in nanoseconds ends in 2262. So those digits are
 * read only for a type that holds them, or for a column that has failed without them. That one must be free to take
 * another type, or be stored as text, or have `badRows` to take the rows that have such digits.
 */
function preciseColumns({ known, declared, badRows, use: { misfits = [] } }: Expected): string[] {
  const holdsDigits = (type: DataType): boolean =>
    isNested(type)
      ? partsOf(type).some(holdsDigits)
      : isMicroTime(type) || (type.kind === 'timestamp' && type.precision > 6);
  const holding = declared
    ? declared.filter(({ type }) => holdsDigits(type) || type.kind === 'string')
    : known.filter(({ type }) => holdsDigits(type));
  const isFree = (name: string): boolean => {
    const field = fieldNamed(name, known);
    return !declared && (!field || field.inferred === true || field.type.kind === 'string');
  };
  return [...new Set([...namesOf(holding), ...misfits.filter((name) => badRows || isFree(name))])];
}

async function relationOf(
  run: JobRun,
  label: string,
  files: readonly InputFile[],
  surveys: readonly Survey[],
  expected: Expected,
): Promise<Relation> {
  const { known, declared, absent, badRows } = expected;
  const united = await uniteColumns(files, surveys, expected);
  const { inputs } = united;
  const isEmptyWithoutSchema = inputs.length === 0 && !declared;
  const fields: RelationField[] = isEmptyWithoutSchema ? plainFields(known, range(known.length)) : united.fields;
  const missingColumn = absent === 'null' ? Presence.given : Presence.absent;
  for (const name of united.undeclared.filter((each) => findName(each, namesOf(known)) >= 0)) {
    warnOnce(run, `the column ${quote(name)} of ${label} is not read, as the source's "schema" leaves it out`);
  }
  return {
    label,
    fields,
    reads: [],
    isEmptyWithoutSchema,
    isSpeculative: surveys.some((survey) => survey.format === 'text' && survey.text.isSpeculative),
    probes: true,
    async scan(columns, where, probed = [], checks = { always: [], actions: [] }) {
      // A condition may see a column in another type than the job does, and then the column is read in both.
      const read: { column: number; type: DataType }[] = [];
      const placeOf = (column: number, type = fields[column].type): number => placeColumn(read, { column, type });
      const places = {
        columns: columns.map((column) => placeOf(column)),
        probed: probed.map((column) => placeOf(column)),
      };
      const condition =
        where && replaceColumns(where, (node) => ({ ...node, position: placeOf(node.position, node.type) }));
      const positions = read.map(({ column }) => column);
      checkColumnsReadable(positions.map((column) => fields[column]));
      const unread = united.fields.filter(({ hidden }, column) => hidden && !positions.includes(column));
      checkUnreadPathColumns(run, files, unread);
      const reader: FilesReader = {
        kind: 'files',
        prunes: true,
        fields: read.map(({ column, type }) => ({ name: fields[column].name, type })),
        ...places,
        where: condition,
        missingKey: absent === undefined ? Presence.ambiguous : missingColumn,
        missingColumn,
        checks: badRows && checks,
      };
      run.note(`Read ${label}: ${files.length} files of ${formatSize(sum(files, (file) => file.size))}.`);
      const splits = inputs.flatMap((input) => splitsOf(input, positions, reader));
      const scan = { fields: plainFields(fields, columns), reader, splits };
      return badRows ? withoutBadRows(run, scan, badRows) : scan;
    },
  };
}

export function checkColumnsReadable(fields: readonly RelationField[]): void {
  for (const { unreadable } of fields) if (unreadable) throw errorFromJson(unreadable);
}

function splitsOf(
  { file, survey, positions }: Surveyed,
  read: readonly number[],
  reader: FilesReader,
): Split<FileSplit>[] {
  const stored = read.map((column) => positions[column] ?? LACKED);
  if (survey.format === 'text') {
    const { parts = [undefined], ...text } = survey.text;
    return parts.map((part) => ({
      bytes: part ? part.end - part.start : file.size,
      content: { file, positions: stored, format: 'text', survey: text, part },
    }));
  }
  const base = {
    file: asUnpacked(file, survey.unpacked),
    precise: survey.precise,
    positions: stored.map((position) => (survey.fields[position]?.untyped ? ALL_NULL : position)),
  };
  if (survey.format === 'arrow') return [{ bytes: base.file.size, content: { ...base, format: 'arrow' } }];
  const share = read.length / survey.fields.length;
  const width = sum(stored, (position) => survey.widths[position] ?? 0);
  const groups = survey.rowGroups.map(({ rows, storedBytes }, index) => ({
    index,
    bytes: estimateBytes(reader.fields, rows, Math.max(storedBytes * share, rows * width)),
  }));
  return chunkByWeight(groups, (group) => group.bytes, SPLIT_BYTES).map((chunk) => ({
    bytes: sum(chunk, (group) => group.bytes),
    content: { ...base, format: 'parquet', rowGroups: chunk.map((group) => group.index) },
  }));
}
