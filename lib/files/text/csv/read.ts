import { positionIn } from '../../../core/collections.ts';
import { invalid, invalidAt, LakeError, quote } from '../../../core/errors.ts';
import { misfit, OPEN_END, parseScalar } from '../../../core/parse-scalar.ts';
import { type DataType, type Field, isNumeric, type Value } from '../../../core/types.ts';
import { COMMA, POINT } from '../ascii.ts';
import { pushColumn, readBatches } from '../batches.ts';
import { type AnyBuilder, BytesBuilder, FixedBuilder, type ScalarBuilder } from '../builders.ts';
import type { Input } from '../bytes/input.ts';
import { columnParser } from '../column-parsers.ts';
import type { Grid } from '../grid.ts';
import { jsonTextReader, MemberError } from '../json/values.ts';
import { declineAll, type PlainParser, plainParser } from '../plain-parsers.ts';
import type { Convention, CsvOptions, TextBatch, TextReadOptions, TextSurvey } from '../survey.ts';
import { DataScanner } from './data-scanner.ts';
import type { Reading } from './numbers.ts';
import { respellerFor, respelling } from './respellers.ts';
import { ambiguity, isSpelledAsInstant, Spellings } from './spellings.ts';

/** Adds a cell of the current row that is not NULL to a column. */
type CellReader = (cell: number) => void;

const CONFLICTS: Record<Convention, string> = {
  '.': 'other numbers have a decimal comma; set csv.decimal',
  ',': 'other numbers have a decimal point; set csv.decimal',
  'day-first': 'other dates have the month first; set csv.dateFormat',
  'month-first': 'other dates have the day first; set csv.dateFormat',
};

export function readCsv(
  input: Input,
  survey: TextSurvey,
  { layout, options }: Required<TextSurvey>['csv'],
  fields: readonly Field[],
  { defersErrors }: TextReadOptions,
): AsyncIterable<TextBatch> {
  const spellings = new Spellings(options);
  const scanner = new DataScanner(input, survey, layout, spellings.nullTokens);
  const columns = new Map(survey.columns.map((column) => [column.name, column]));
  const cells = fields.map(({ name }) => positionIn(layout.names, name));
  if (cells.includes(-1))
    throw invalid(`${input.name} has no column ${quote(fields[cells.indexOf(-1)].name)}`, { file: input.name });
  for (const { name, type } of fields) {
    if (columns.get(name)?.isRepeated) {
      const place = { file: input.name, line: Math.max(layout.firstLine - 1, 1) };
      throw invalidAt(
        place,
        `the column ${quote(name)} is named twice; give other names in csv.columns, with csv.header`,
      );
    }
    const message = columns.get(name)?.ambiguity;
    if (message && (isNumeric(type) || isSpelledAsInstant(type)))
      throw invalid(message, { file: input.name, column: name });
  }
  return readBatches(scanner, fields, survey, { defersErrors }, (builders, onFault) => {
    const readers = builders.map((builder, i) =>
      cellReader(
        scanner,
        builder,
        spellings,
        conventionFor(builder.type, columns.get(fields[i].name)?.convention, options),
      ),
    );
    const holdsText = builders.map((builder) => builder instanceof BytesBuilder);
    const push = (i: number, cell: number): void => {
      if (spellings.isNull(scanner, cell, holdsText[i])) builders[i].pushNull();
      else readers[i](cell);
    };
    const pushRow = (): void => {
      for (let i = 0; i < cells.length; i++) {
        try {
          push(i, cells[i]);
        } catch (error) {
          const path = [fields[i].name, ...(error instanceof MemberError ? error.path : [])];
          onFault(scanner.locate(error, scanner.lineOf(cells[i]), path.join('.')), i);
        }
      }
    };
    const pushGrid = (grid: Grid): void => {
      for (const [i, builder] of builders.entries()) {
        pushColumn(builder as ScalarBuilder, grid, cells[i], (cell) => {
          scanner.select(grid, cell);
          push(i, 0);
        });
      }
    };
    return { pushRow, pushGrid };
  });
}

/** The reader's type need not be the survey's, and a convention for numbers says nothing of dates. */
function conventionFor(type: DataType, found: Convention | undefined, { decimal }: CsvOptions): Convention | undefined {
  const isMark = found === '.' || found === ',';
  if (isNumeric(type)) return isMark ? found : decimal;
  return isSpelledAsInstant(type) && !isMark ? found : undefined;
}

function cellReader(
  scanner: DataScanner,
  builder: AnyBuilder,
  spellings: Spellings,
  convention: Convention | undefined,
): CellReader {
  const { type } = builder;
  const unlessMissing = (cell: number, push: (text: string) => void): void => {
    const text = scanner.text(cell).trim();
    if (spellings.isMissing(text)) builder.pushNull();
    else push(text);
  };
  if (builder instanceof BytesBuilder) {
    return (cell) => {
      if (builder.pushPlain(scanner.bytes, scanner.starts[cell], scanner.ends[cell])) return;
      const text = scanner.text(cell);
      if (type.kind !== 'binary' || scanner.quoted[cell] || !spellings.isUsualNull(text)) {
        builder.pushValue(builder.parse(text));
      } else if (spellings.bytes === 'hex') builder.pushNull();
      else throw invalid(`${quote(text)} could be NULL or base64; set csv.null to it, or to ""`);
    };
  }
  if (!(builder instanceof FixedBuilder)) {
    const pushJson = jsonTextReader(builder);
    return (cell) => unlessMissing(cell, pushJson);
  }
  const point = convention === ',' ? COMMA : POINT;
  const isPlain = spellings.takesIsoDates || !isSpelledAsInstant(type);
  builder.parser = isPlain ? withRespellings(plainParser(type, point), type, spellings, convention) : declineAll;
  builder.columnParser = isPlain ? columnParser(type, point) : () => 0;
  const pushText = (text: string): void => builder.pushValue(parseCell(text, type, spellings, convention));
  return (cell) => {
    if (!builder.pushPlain(scanner.bytes, scanner.starts[cell], scanner.ends[cell])) unlessMissing(cell, pushText);
  };
}

/** Takes the spellings that most cells of a column have, without making strings of them. */
function withRespellings(
  parse: PlainParser,
  type: DataType,
  spellings: Spellings,
  convention: Convention | undefined,
): PlainParser {
  if (isSpelledAsInstant(type) && spellings.formatRespeller) return respelling(parse, spellings.formatRespeller);
  return convention ? respelling(parse, respellerFor(convention)) : parse;
}

function parseCell(text: string, type: DataType, spellings: Spellings, convention: Convention | undefined): Value {
  const readings = spellings.readings(text, type);
  if (readings.length === 0) {
    if (isSpelledAsInstant(type) && !/^[+-]\d{4}/.test(text) && !OPEN_END.test(text)) {
      const reason = spellings.dateFormat ? 'it does not match' : 'write 2026-12-31, or set';
      throw misfit(text, type, `${reason} csv.dateFormat`);
    }
    if (isNumeric(type) && convention === ',' && text.includes('.')) {
      throw misfit(text, type, 'the decimal mark is ","');
    }
    return parseScalar(text, type);
  }
  const { plain } = choose(text, type, readings, convention);
  try {
    return parseScalar(plain, type);
  } catch (error) {
    throw error instanceof LakeError ? invalid(error.message.replace(quote(plain), () => quote(text))) : error;
  }
}

function choose(text: string, type: DataType, readings: Reading[], convention: Convention | undefined): Reading {
  // Where the survey saw no mark, numbers with a point have been taken at face value, so none may have a decimal comma.
  const assumed = convention ?? (isNumeric(type) ? '.' : readings[0].convention);
  if (!convention && readings.length > 1 && (isSpelledAsInstant(type) || text.includes(','))) {
    throw invalid(ambiguity(text, readings));
  }
  const reading = readings.find((option) => (option.convention ?? assumed) === assumed);
  if (!reading) throw misfit(text, type, CONFLICTS[readings[0].convention as Convention]);
  return reading;
}
