import { mapConcurrently, range } from '../../core/collections.ts';
import { findName, findNamesakes, namesOf } from '../../core/names.ts';
import type { Field } from '../../core/types.ts';
import { KiB } from '../../core/units.ts';
import { isUntyped } from '../../files/parquet/read-schema.ts';
import { ParquetReader } from '../../files/parquet/reader.ts';
import type { TextSurvey } from '../../files/text/index.ts';
import type { CsvOptions } from '../../files/text/survey.ts';
import type { TaskContext, TaskKind } from '../../job/task.ts';
import type { FilesSource } from '../../spec/source.ts';
import { RoutingStore } from '../../storage/routing-store.ts';
import type { ByteRange, Store } from '../../storage/store.ts';
import type { SourceFile } from '../../table/paths/glob.ts';
import { type KnownFields, type Mentions, SPLIT_BYTES } from '../../table/relation.ts';
import { sniff, type Unpacked } from './sniff.ts';

const CONCURRENT_FILES = 8;
/** Reading a footer costs as much as reading this many bytes of rows. */
const FOOTER_WEIGHT = 128 * KiB;

/**
 * `text` is the content of rows that came in the spec, and `copy` is where a file lies decompressed. A file's own `csv`
 * takes the place of the source's.
 */
export type InputFile = SourceFile & { csv?: CsvOptions; text?: string; copy?: string };

/** An `untyped` column is always NULL, and its file does not say of what type. An `unreadable` one says why it is so. */
export type StoredField = Field & { untyped?: boolean; unreadable?: string };

/** A file of typed columns. Those that are `precise` are read with all the digits of their times. */
interface TypedSurvey {
  fields: StoredField[];
  precise: string[];
  unpacked?: Unpacked;
}

export type Survey =
  | (TypedSurvey & { format: 'parquet'; rowGroups: { rows: number; storedBytes: number }[]; widths: number[] })
  | (TypedSurvey & { format: 'arrow' })
  | { format: 'text'; text: TextSurvey };

interface SurveyPlan extends Pick<FilesSource, 'format' | 'csv'> {
  known: KnownFields;
  mentions?: Mentions;
  /** The names of the columns that are keys, which inference must keep apart. */
  keys?: readonly string[];
  /** The names of the columns whose times keep the digits that a job seldom has a place for. */
  precise: readonly string[];
  toleratesBadRows: boolean;
  speculates?: boolean;
}

/** Finds the format and the columns of each file. */
export const surveyTask: TaskKind<SurveyPlan, InputFile, Survey> = {
  name: 'survey files',
  explains: 'always',
  weigh: ({ name, size }) => (name.endsWith('.parquet') ? FOOTER_WEIGHT : size),
  run: (context, plan, files) => mapConcurrently(files, CONCURRENT_FILES, (file) => survey(context, plan, file)),
};

/** Gives the store in which a file's location leads to its content, so that messages name the file and no copy. */
export function storeOf(store: Store, { copy }: InputFile): Store {
  return copy === undefined ? store : new CopyStore(store, copy);
}

export function asUnpacked(file: InputFile, unpacked: Unpacked | undefined): InputFile {
  return unpacked ? { ...file, size: unpacked.size, copy: unpacked.location } : file;
}

export function openParquet(
  store: Store,
  file: InputFile,
  isPrecise: (column: string) => boolean,
): Promise<ParquetReader> {
  return ParquetReader.open(store, file, { int96: (column) => (isPrecise(column) ? 9 : 6), preciseTimes: isPrecise });
}

class CopyStore extends RoutingStore {
  readonly #copy: string;

  constructor(store: Store, copy: string) {
    super(() => store);
    this.#copy = copy;
  }

  override readRanges(_: string, ranges: readonly ByteRange[]): Promise<Uint8Array[]> {
    return super.readRanges(this.#copy, ranges);
  }
}

async function survey(context: TaskContext, plan: SurveyPlan, given: InputFile): Promise<Survey> {
  const csv = given.csv ?? plan.csv;
  const { format: stated, known, mentions, keys, toleratesBadRows, speculates } = plan;
  const isPrecise = (name: string): boolean => findName(name, plan.precise) >= 0;
  const [binary, textual] = stated === 'parquet' || stated === 'arrow' ? [stated] : [undefined, stated];
  const { format, unpacked } = textual ? {} : await sniff(context, given, binary);
  const file = asUnpacked(given, unpacked);
  const store = storeOf(context.store, file);
  if (format === 'parquet') {
    const reader = await openParquet(store, file, isPrecise);
    const all = range(reader.columns.length);
    const fields = reader.columns.map((column) => ({
      name: column.name,
      type: column.type,
      untyped: isUntyped(column) || undefined,
      unreadable: column.unreadable,
    }));
    const rowGroups = reader.rowCounts.map((rows, group) => ({ rows, storedBytes: reader.storedBytes(group, all) }));
    const widths = await reader.widths();
    return { format, fields, precise: namesOf(fields).filter(isPrecise), rowGroups, widths, unpacked };
  }
  if (format === 'arrow') {
    const { openArrowFile } = await import('../../files/arrow/ipc.ts');
    const { fields } = await openArrowFile(store, file, isPrecise);
    return { format, fields, precise: namesOf(fields).filter(isPrecise), unpacked };
  }
  const { surveyText } = await import('../../files/text/index.ts');
  const hints = {
    known,
    infer: (name: string) => !mentions || findNamesakes(name, mentions).length > 0,
    keys,
    partBytes: SPLIT_BYTES,
    speculates,
  };
  return { format: 'text', text: await surveyText(store, file, { format: textual, csv, toleratesBadRows }, hints) };
}
