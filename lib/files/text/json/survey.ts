import { BATCH_ROWS } from '../../../columns/column.ts';
import { groupBy, sum } from '../../../core/collections.ts';
import { decoding, hasKind } from '../../../core/errors.ts';
import { bindNames, fieldNamed, findName, namesOf } from '../../../core/names.ts';
import { Input } from '../bytes/input.ts';
import { type Evidence, noColumnEvidence, notePlainInstant, Seen } from '../evidence.ts';
import { GRID_BYTES, type Grid } from '../grid.ts';
import { noteJsonNumberKey, noteKey } from '../key-spelling.ts';
import { HEAD_BYTES, OversizeError } from '../limits.ts';
import { Cutter } from '../parts.ts';
import type { ScanSettings, TextInput } from '../scanner.ts';
import { isOnlyText, noteSample, noteWidth } from '../strays.ts';
import type { SurveyHints, TextColumn, TextSurvey } from '../survey.ts';
import type { SurveyedKeys } from './keys.ts';
import { JsonScanner } from './scanner.ts';
import { JsonToken, type Tape } from './tape.ts';
import { ValueTally } from './value-tally.ts';

/** Any row may bring a new key, so the survey reads the whole file unless it may speculate. */
export async function surveyJson(input: TextInput, settings: ScanSettings, hints: SurveyHints): Promise<TextSurvey> {
  const scanner = new JsonScanner(input, settings);
  const collector = new KeyCollector(scanner, hints);
  const cutter = new Cutter(scanner, input.size, hints.partBytes);
  const noteRows = (): void => {
    for (;;) {
      const grid = scanner.nextGrid(BATCH_ROWS, Math.ceil(Math.min(cutter.room, GRID_BYTES)));
      if (!grid && !scanner.next()) return;
      try {
        if (grid) collector.noteGrid(grid);
        else if (!scanner.fault) collector.noteRow();
      } catch (error) {
        const isBadRow = scanner.toleratesBadRows && hasKind(error, 'invalid') && !(error instanceof OversizeError);
        if (!isBadRow) throw scanner.locate(error, scanner.line, undefined);
      }
      cutter.noteRow();
    }
  };
  let maySpeculate = hints.speculates;
  let isSpeculative: boolean | undefined;
  for await (const read of scanner.windows()) {
    noteRows();
    if (!maySpeculate || read < HEAD_BYTES / 2 || collector.rows === 0 || !(input instanceof Input)) continue;
    maySpeculate = false;
    if (collector.isUniform && !(cutter.isActive && scanner.isInArray))
      isSpeculative = await cutter.speculate(input, '{');
    if (isSpeculative) break;
  }
  const columns = collector.finish();
  // A row that spells one column in two ways is refused here, where the file can be named.
  const names = columns.map(({ name }) => name);
  decoding(input.name, () => bindNames(namesOf(hints.known), names));
  const { encoding } = settings;
  return {
    columns,
    encoding,
    hasRows: collector.rows > 0,
    isLines: scanner.isLines,
    parts: cutter.parts(),
    isSpeculative,
  };
}

/** Gathers the keys of rows, and evidence for those that need a type. */
class KeyCollector {
  readonly columns: TextColumn[] = [];
  rows = 0;
  readonly #scanner: JsonScanner;
  readonly #tape: Tape;
  readonly #values: ValueTally;
  readonly #columnKeys: SurveyedKeys;
  readonly #knownNames: string[];

  constructor(scanner: JsonScanner, { known, infer, keys = [] }: SurveyHints) {
    this.#knownNames = namesOf(known);
    this.#scanner = scanner;
    this.#tape = scanner.tape;
    this.#values = new ValueTally(scanner.tape);
    this.#columnKeys = this.#values.keys((name) => {
      const expected = fieldNamed(name, known);
      if (!(expected ? expected.inferred : infer(name))) return this.columns.push({ name });
      return this.columns.push({ name, evidence: noColumnEvidence(findName(name, keys) >= 0, expected?.type) });
    });
  }

  /** Whether further rows with the same keys would add nothing to the survey. */
  get isUniform(): boolean {
    return this.columns.every(({ evidence }, position) => !evidence && this.#columnKeys.claims(position) === this.rows);
  }

  noteRow(): void {
    this.rows++;
    const tape = this.#tape;
    const keys = this.#columnKeys;
    keys.beginObject();
    for (let key = 1; key < tape.nexts[0]; key = tape.nexts[key + 1]) {
      const position = keys.claim(tape, key);
      const { evidence } = this.columns[position];
      if (evidence) this.#noteColumn(key + 1, evidence);
    }
    keys.endObject();
  }

  noteGrid(grid: Grid): void {
    this.rows += grid.rows;
    for (const [column, position] of this.#columnKeys.claimAll(this.#scanner.gridKeys, grid.rows).entries()) {
      const { evidence } = this.columns[position];
      if (evidence) this.#noteCells(grid, column, evidence);
    }
  }

  #noteCells(grid: Grid, column: number, evidence: Evidence): void {
    const { rows, width } = grid;
    for (let row = 0; row < rows; row++) this.#noteColumn(this.#scanner.select(grid, row * width + column), evidence);
  }

  /** The columns, in which the spellings of one key are united unless a row or the target tells them apart. */
  finish(): TextColumn[] {
    const isKnown = (position: number): boolean => this.#knownNames.includes(this.columns[position].name);
    const united = this.#columnKeys.alternatives.filter((positions) => positions.filter(isKnown).length < 2);
    const firstOf = new Map(united.flatMap((positions) => positions.map((position) => [position, positions[0]])));
    const groups = groupBy(this.columns.keys(), (position) => firstOf.get(position) ?? position);
    return [...groups.values()].map((positions) => {
      const [column, ...aliases] = positions.map((position) => this.columns[position]);
      const isSparse = sum(positions, (position) => this.#columnKeys.claims(position)) < this.rows;
      return { ...column, ...(isSparse && { sparse: true }), ...(aliases.length > 0 && { aliases }) };
    });
  }

  /** Notes a value, and what only a whole column needs: how a key is spelled, and where a mixture shows. */
  #noteColumn(token: number, evidence: Evidence): void {
    const tape = this.#tape;
    const kind = tape.kinds[token];
    if (kind === JsonToken.null) return;
    const { seen, spelling } = evidence;
    const start = tape.starts[token];
    const end = tape.ends[token];
    noteWidth(evidence, end - start);
    if (evidence.outlastsText || !isOnlyText(evidence)) this.#values.note(token, evidence);
    else if (kind === JsonToken.number) evidence.seen |= Seen.integer;
    else notePlainInstant(evidence, tape.bytes, start, end);
    if (spelling && !(seen & Seen.text))
      (kind === JsonToken.number ? noteJsonNumberKey : noteKey)(spelling, tape.bytes, start, end);
    if (evidence.seen === seen) return;
    const scanner = this.#scanner;
    noteSample(evidence, evidence.seen & ~seen, {
      text: tape.text(token),
      file: scanner.file,
      line: scanner.lineAt(start),
    });
  }
}
