import type { Bounds } from '../../columns/bounds.ts';
import { cast } from '../../columns/cast.ts';
import { type Batch, type Column, fixedColumn, pick, wordsOf } from '../../columns/column.ts';
import { compose, rowsHolding, setRows } from '../../columns/positions.ts';
import { allRows, constant, selectRows, take } from '../../columns/take.ts';
import { positionIn, range } from '../../core/collections.ts';
import { formatPlace, hasKind, invalid, type LakeError, quote } from '../../core/errors.ts';
import { type Field, nullable, TINYINT } from '../../core/types.ts';
import { columnsOf, conjunctsOf, type Expr, matchingRows } from '../../expr/index.ts';
import type { Share } from '../../files/parquet/selection.ts';
import { inRowGroups } from '../../files/parquet/statistics.ts';
import type { TextPart, TextSurvey } from '../../files/text/index.ts';
import type { Store } from '../../storage/store.ts';
import { withErrorContext } from '../../table/error-context.ts';
import {
  divideRowGroup,
  Presence,
  type PruningReader,
  type RowChecks,
  type SourceBatch,
  type SourceKind,
} from '../../table/relation.ts';
import { pathColumn, spelledInPath } from './path-columns.ts';
import { type FileRows, isAsStored, readStored } from './read-stored.ts';
import { failuresOfChecks, findFailures, type RowFailure } from './row-errors.ts';
import { type InputFile, openParquet } from './survey.ts';

export interface FilesReader extends PruningReader {
  kind: 'files';
  /** These columns are read from each file. `columns` and `where` go by position in these. */
  fields: Field[];
  /** The fields whose `Presence` follows the columns. */
  probed: number[];
  /** The `Presence` of a JSON key that a row lacks and other rows of its file have. */
  missingKey: number;
  /** The `Presence` of a column that a whole file lacks. */
  missingColumn: number;
  /** Set where the source has `badRows`. */
  checks?: RowChecks;
}

/** These stand in place of a position where the file has no such column, or has one of no type. */
export const LACKED = -1;
export const ALL_NULL = -2;

export type FileSplit = {
  file: InputFile;
  /** For each of the reader's fields, its position in the file, or `LACKED` or `ALL_NULL`. */
  positions: number[];
  /** Whether bad rows are looked for and left out. Otherwise the first one is an error. */
  dropsBadRows?: boolean;
} & (
  | { format: 'parquet'; rowGroups: number[]; within?: Share; precise: string[] }
  | { format: 'arrow'; precise: string[] }
  | { format: 'text'; survey: TextSurvey; part?: TextPart }
);

/** The rows that a reader gives for some stored ones, and the first error of each bad row among those. */
export interface ConvertedRows {
  stored: FileRows;
  batch: SourceBatch;
  errors: Map<number, LakeError>;
}

export const filesSource: SourceKind<FilesReader, FileSplit> = {
  async *read(context, reader, split): AsyncGenerator<SourceBatch> {
    for await (const { batch, errors } of readConverted(context.store, reader, split)) {
      const [first] = errors.values();
      if (first && !split.dropsBadRows) throw first;
      yield batch;
    }
  },
  footerBounds,
  divide(_, split) {
    const { content, bytes } = split;
    if (content.format !== 'parquet') return [split];
    const { rowGroups } = content;
    if (rowGroups.length === 1) return divideRowGroup({ bytes, content });
    return rowGroups.map((group) => ({ bytes: bytes / rowGroups.length, content: { ...content, rowGroups: [group] } }));
  },
};

export async function* readConverted(
  store: Store,
  reader: FilesReader,
  split: FileSplit,
): AsyncGenerator<ConvertedRows> {
  const present = range(reader.fields.length).filter((field) => split.positions[field] >= 0);
  const sparse =
    split.format === 'text'
      ? reader.probed.filter((field) => split.survey.columns[split.positions[field]]?.sparse)
      : [];
  for await (const stored of readStored(store, reader, split, present, sparse)) {
    yield new Conversion(reader, split, stored, present).run(sparse);
  }
}

/** Gives one batch the reader's types and applies its condition. An error in a row that the condition drops is none. */
class Conversion {
  readonly #reader: FilesReader;
  readonly #split: FileSplit;
  readonly #stored: FileRows;
  readonly #present: readonly number[];
  /** An error that has no field is about the whole row. */
  readonly #faults: { row: number; field?: number; error: LakeError }[];

  constructor(reader: FilesReader, split: FileSplit, stored: FileRows, present: readonly number[]) {
    this.#reader = reader;
    this.#split = split;
    this.#stored = stored;
    this.#present = present;
    this.#faults = stored.faults.map(({ row, column, error }) => ({ row, field: present[column ?? -1], error }));
  }

  run(sparse: readonly number[]): ConvertedRows {
    const { fields, columns, probed, checks } = this.#reader;
    const stored = this.#stored;
    const { where } = stored;
    const { length } = stored.batch;
    const all = { length, columns: fields.map((_, field) => this.#column(field)) };
    const hasKeys = stored.batch.columns.slice(this.#present.length);
    const presences = probed.map((field) => this.#presence(field, hasKeys[positionIn(sparse, field)]));
    const wanted = { length, columns: [...pick(all, columns).columns, ...presences] };
    const errors = new Map<number, LakeError>();
    if (!where && this.#faults.length === 0 && !this.#split.dropsBadRows) {
      return { stored, batch: { ...wanted, origin: stored.origin }, errors };
    }

    let rows = where ? this.#passing(where, all) : allRows(length);
    const reject = (faults: readonly { row: number; error: LakeError }[]): void => {
      if (faults.length === 0) return;
      const passing = new Set(rows);
      for (const { row, error } of faults) if (passing.has(row) && !errors.has(row)) errors.set(row, error);
      rows = rows.filter((row) => !errors.has(row));
    };
    reject(this.#faults);
    if (checks && this.#split.dropsBadRows) {
      const failures = failuresOfChecks(checks, selectRows(wanted, rows));
      reject(failures.map((failure) => this.#located({ ...failure, row: rows[failure.row] })));
    }
    return { stored, batch: { ...selectRows(wanted, rows), origin: (row) => stored.origin(rows[row]) }, errors };
  }

  #column(position: number): Column {
    const { file, positions } = this.#split;
    const field = this.#reader.fields[position];
    const { length, columns } = this.#stored.batch;
    const column = columns[positionIn(this.#present, position)] as Column | undefined;
    if (!column) {
      const spelled = positions[position] === LACKED ? spelledInPath(file.name, field.name) : undefined;
      return spelled === undefined ? constant(field.type, null, length) : pathColumn(file.name, field, spelled, length);
    }
    if (this.#split.format === 'text') return column;
    try {
      return this.#converted(column, position);
    } catch (error) {
      // An error that is about the column's type, and about no row, has not yet named its file.
      if (!hasKind(error, 'invalid') || error.file !== undefined) throw error;
      throw invalid(`${file.name}, ${error.message}`, { file: file.name, column: field.name });
    }
  }

  #converted(column: Column, position: number): Column {
    const field = this.#reader.fields[position];
    const { length } = column;
    const { dropsBadRows } = this.#split;
    return withErrorContext(field.name, this.#stored.origin, () => {
      if (!this.#stored.where && !dropsBadRows) return cast(column, field.type);
      let whole: Column | undefined;
      const failures = findFailures(
        { length, columns: [column] },
        (rows) => (whole = cast(rows.columns[0], field.type)),
        field.name,
      );
      if (whole?.length === length) return whole;
      const kept = allRows(length);
      for (const failure of failures) {
        kept[failure.row] = -1;
        this.#faults.push({ ...this.#located(failure), field: position });
      }
      return { ...cast(take(column, kept), nullable(field.type)), type: field.type };
    });
  }

  /** `hasKey` says for a sparse field which rows have its key. */
  #presence(field: number, hasKey: Column | undefined): Column {
    const { fields, missingKey, missingColumn } = this.#reader;
    const { length } = this.#stored.batch;
    if (hasKey)
      return fixedColumn(
        TINYINT,
        wordsOf(hasKey).map((has) => (has ? Presence.given : missingKey)),
      );
    if (this.#split.positions[field] !== LACKED) return constant(TINYINT, Presence.given, length);
    const isInPath = spelledInPath(this.#split.file.name, fields[field].name) !== undefined;
    return constant(TINYINT, isInPath ? Presence.inPath : missingColumn, length);
  }

  /** The rows that meet the condition, and the bad rows that no part of it rules out. */
  #passing(where: Expr, all: Batch): Int32Array {
    if (this.#faults.length === 0 && !this.#split.dropsBadRows) {
      return withErrorContext(undefined, this.#stored.origin, () => matchingRows(where, all));
    }
    const passes = new Uint8Array(all.length).fill(1);
    for (const conjunct of conjunctsOf(where)) {
      const inputs = columnsOf(conjunct);
      const open = passes.slice();
      for (const { row, field } of this.#faults) if (field === undefined || inputs.includes(field)) open[row] = 0;
      const rows = rowsHolding(open, 1);
      setRows(passes, rows, 0);
      setRows(passes, this.#meeting(conjunct, all, rows), 1);
    }
    return rowsHolding(passes, 1);
  }

  /** Those of some rows that meet a condition, or that are bad because it fails for them. */
  #meeting(condition: Expr, all: Batch, rows: Int32Array): Int32Array {
    const own = selectRows(all, rows);
    const failures = findFailures(own, (some) => matchingRows(condition, some));
    const failed = new Uint8Array(rows.length);
    for (const failure of failures) {
      failed[failure.row] = 1;
      this.#faults.push(this.#located({ ...failure, row: rows[failure.row] }));
    }
    return compose(rows, Int32Array.from([...matchingRows(condition, own, failed), ...rowsHolding(failed, 1)]));
  }

  #located({ row, column, message }: RowFailure): { row: number; error: LakeError } {
    const place = this.#stored.origin(row);
    const prefix = formatPlace({ ...place, column: column && quote(column) });
    return { row, error: invalid(`${prefix}: ${message}`, { ...place, column }) };
  }
}

async function footerBounds(store: Store, reader: FilesReader, split: FileSplit): Promise<(Bounds | undefined)[]> {
  const [column] = reader.columns;
  const position = split.positions[column];
  if (split.format !== 'parquet' || position < 0) return [];
  const parquet = await openParquet(store, split.file, (name) => split.precise.includes(name));
  return isAsStored(parquet, reader, split, column) ? [inRowGroups(parquet.bounds(position), split.rowGroups)] : [];
}
