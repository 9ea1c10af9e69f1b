import type { Field } from '../../core/types.ts';
import type { Store } from '../../storage/store.ts';
import { encodingNamed } from './bytes/encoding.ts';
import { Input, type TextFile } from './bytes/input.ts';
import { readCsv } from './csv/read.ts';
import { surveyCsv } from './csv/survey.ts';
import { detectFormat } from './detect.ts';
import { readJson } from './json/read.ts';
import { surveyJson } from './json/survey.ts';
import { MIN_SPECULATIVE_BYTES } from './limits.ts';
import type { SurveyHints, TextBatch, TextOptions, TextReadOptions, TextSurvey } from './survey.ts';

export type { TextFile } from './bytes/input.ts';
export { USUAL_NULLS } from './csv/spellings.ts';
export { type Evidence, inferType, mayMergeKeys } from './evidence.ts';
export { readRows, surveyRows } from './json/rows.ts';
export { findStray, typeWithoutStrays } from './strays.ts';
export type { CsvOptions, RowFault, SurveyHints, TextBatch, TextOptions, TextPart, TextSurvey } from './survey.ts';

/** Finds a file's format, dialect and column names, and the evidence and parts that `hints` asks for. */
export async function surveyText(
  store: Store,
  file: TextFile,
  { format: given, csv = {}, toleratesBadRows }: TextOptions,
  asked: SurveyHints,
): Promise<TextSurvey> {
  const hints = { ...asked, speculates: asked.speculates && !toleratesBadRows && file.size >= MIN_SPECULATIVE_BYTES };
  const input = new Input(store, file);
  const encoding = csv.encoding === undefined ? 'utf-8' : encodingNamed(csv.encoding);
  try {
    const format = given ?? (await detectFormat(input, encoding));
    const delimiter = csv.delimiter ?? (format === 'tsv' ? '\t' : undefined);
    const survey =
      format === 'json' || format === 'jsonl'
        ? await surveyJson(input, { encoding, toleratesBadRows, isLines: format === 'jsonl' || undefined }, hints)
        : await surveyCsv(input, { encoding, toleratesBadRows }, { ...csv, delimiter }, hints);
    return { ...survey, bytes: csv.bytes, toleratesBadRows };
  } catch (error) {
    return input.rethrowWithCause(error);
  }
}

/** Streams the columns that `fields` name as the survey does, with the types they give. A column may come in two types. */
export async function* readText(
  store: Store,
  file: TextFile,
  survey: TextSurvey,
  fields: readonly Field[],
  options: TextReadOptions = {},
): AsyncIterable<TextBatch> {
  const input = new Input(store, file, options.part);
  try {
    yield* survey.csv ? readCsv(input, survey, survey.csv, fields, options) : readJson(input, survey, fields, options);
  } catch (error) {
    await input.rethrowWithCause(error);
  }
}
