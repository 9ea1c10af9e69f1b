import { bindNames, fieldNamed, findName, namesOf } from '../../../../core/names.ts';
import { typeName } from '../../../../core/type-syntax.ts';
import { type DataType, isNumeric, STRING } from '../../../../core/types.ts';
import { uniteTypes, widensTo } from '../../../../core/widening.ts';
import { type Evidence, inferType } from '../../../../files/text/evidence.ts';
import { Keys } from '../../../../files/text/json/keys.ts';
import type { JsonScanner } from '../../../../files/text/json/scanner.ts';
import { surveyJson } from '../../../../files/text/json/survey.ts';
import { Cutter } from '../../../../files/text/parts.ts';
import type { KnownField, TextPart } from '../../../../files/text/survey.ts';
import type { Store } from '../../../../storage/store.ts';
import { type KnownFields, type RelationField, SPLIT_BYTES } from '../../../../table/relation.ts';
import type { InputFile } from '../../../input/survey.ts';
import { EventKind } from '../../decoder.ts';
import { type ColumnChoice, namedColumns } from '../source.ts';
import { rawJson } from './members.ts';
import { type EventParser, type JsonEvent, openScanner } from './parser.ts';

export interface SurveyPlan {
  known: KnownFields;
  keys: readonly string[];
}

interface EventColumn {
  name: string;
  /** The different types that events gave it. */
  types: DataType[];
  /** What its other values showed, unless it has a known type. */
  evidence?: Evidence[];
}

export interface EventSurvey {
  columns: EventColumn[];
  events: number;
  /** Whether some event does not say when its change was made. */
  lacksTimes: boolean;
  parts?: TextPart[];
}

/** Reads a whole file for its columns. The values that have no type go on, as plain rows, to the survey of JSON. */
export async function surveyEvents(
  store: Store,
  file: InputFile,
  parser: EventParser,
  plan: SurveyPlan,
): Promise<EventSurvey> {
  const scanner = openScanner(store, file);
  const cutter = new Cutter(scanner, file.size, SPLIT_BYTES);
  const collector = new ColumnCollector(plan);
  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const _ of scanner.windows()) yield Buffer.from(collectRows(scanner, parser, collector, cutter));
  }
  const untyped = { name: file.name, size: file.size, part: undefined, isCompressed: true, chunks };
  const inferred = await surveyJson(untyped, { encoding: 'utf-8' }, { known: [], infer: () => true });
  const evidence = new Map(
    inferred.columns.flatMap((each) => [each, ...(each.aliases ?? [])]).map((each) => [each.name, each.evidence]),
  );
  const columns = collector.columns.map(({ name, types }) => {
    const own = evidence.get(name);
    return { name, types, evidence: own && [{ ...own, samples: undefined }] };
  });
  return { columns, events: collector.events, lacksTimes: collector.lacksTimes, parts: cutter.parts() };
}

function collectRows(scanner: JsonScanner, parser: EventParser, collector: ColumnCollector, cutter: Cutter): string {
  let untyped = '';
  while (scanner.next()) {
    try {
      for (const event of parser.parse(scanner.tape)) untyped += collector.note(event);
    } catch (error) {
      throw scanner.locate(error, scanner.line, undefined);
    }
    if (parser.isAtBoundary) cutter.noteRow();
  }
  return untyped;
}

class ColumnCollector {
  readonly columns: (EventColumn & { isKey: boolean; needsType: boolean; isSeen: boolean })[] = [];
  events = 0;
  lacksTimes = false;
  readonly #all: ColumnCollector['columns'] = [];
  readonly #keys: Keys;

  constructor({ known, keys }: SurveyPlan) {
    this.#keys = new Keys((name) => {
      const needsType = fieldNamed(name, known)?.inferred ?? !fieldNamed(name, known);
      return this.#all.push({ name, types: [], isKey: findName(name, keys) >= 0, needsType, isSeen: false }) - 1;
    });
  }

  /** Returns a line of JSON with the values whose types must be inferred, if there are any. */
  note({ kind, time, tape, image, encoding }: JsonEvent): string {
    this.events++;
    this.lacksTimes ||= time === undefined;
    if (kind === EventKind.truncate) return '';
    let untyped = '';
    this.#keys.beginObject();
    for (let key = image + 1; key < tape.nexts[image]; key = tape.nexts[key + 1]) {
      const column = this.#all[this.#keys.claim(tape, key)];
      // Beside its key, a delete may hold values that were made up.
      if (kind === EventKind.delete && !column.isKey) continue;
      if (!column.isSeen) this.columns.push(column);
      column.isSeen = true;
      const type = encoding.typeOf(column.name, tape, key + 1);
      if (type) noteType(column.types, type);
      else if (column.needsType && !encoding.isUnchanged?.(tape, key + 1)) {
        const value = encoding.plainJson(tape, key + 1);
        if (value !== 'null') untyped += `,${rawJson(tape, key)}:${value}`;
      }
    }
    return untyped && `{${untyped.slice(1)}}\n`;
  }
}

function noteType(types: DataType[], type: DataType): void {
  if (types.includes(type)) return;
  const equal = types.findIndex((other) => typeName(other) === typeName(type));
  types[equal < 0 ? types.length : equal] = type;
}

/** The columns of all files, united by name. One whose type was inferred from values has their `evidence`. */
export function fieldsOfSurveys(
  surveys: readonly EventSurvey[],
  choice: ColumnChoice,
  keys: readonly string[],
): RelationField[] {
  const names: string[] = [];
  const united: EventColumn[][] = [];
  const named = namedColumns(choice, keys).map(({ name }) => ({ name, types: [] }));
  for (const { columns } of [...surveys, { columns: named }]) {
    const wanted = columns.filter(({ name }) => choice.isWanted(name));
    const positions = bindNames(
      names,
      wanted.map(({ name }) => name),
    );
    for (const [i, column] of wanted.entries()) {
      const position = positions.indexOf(i);
      if (position >= 0) united[position].push(column);
      else united[names.push(column.name) - 1] = [column];
    }
  }
  const knownAt = bindNames(namesOf(choice.known), names);
  return names.map((name, position) => ({
    name,
    ...typeOfColumn(united[position], choice.known[knownAt.indexOf(position)]),
  }));
}

function typeOfColumn(columns: readonly EventColumn[], known: KnownField | undefined): Omit<RelationField, 'name'> {
  const evidence = columns.flatMap((column) => column.evidence ?? []);
  const types = [
    ...columns.flatMap((column) => column.types),
    ...(evidence.length > 0 ? [inferType(evidence, { expected: known?.type })] : []),
  ];
  if (types.length === 0) return known ? { type: known.type } : { type: STRING, alwaysNull: true };
  // Text holds the values of any types that have nothing else in common.
  const type = types.reduce((a, b) => uniteTypes(a, b) ?? STRING);
  if (!known || known.inferred) return { type, evidence: evidence.length > 0 ? evidence : undefined };
  const isWider = (isNumeric(type) || type.kind === 'timestamp') && widensTo(known.type, type);
  return { type: isWider ? type : known.type };
}
