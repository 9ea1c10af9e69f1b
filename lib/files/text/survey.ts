import type { Batch } from '../../columns/column.ts';
import type { LakeError } from '../../core/errors.ts';
import type { Field } from '../../core/types.ts';
import type { Evidence } from './evidence.ts';

export interface CsvOptions {
  header?: boolean;
  /** How many lines lie above the header, or above the first row if there is none. */
  skip?: number;
  columns?: string[];
  delimiter?: string;
  quote?: string;
  escape?: string;
  decimal?: '.' | ',';
  null?: string | string[];
  dateFormat?: string;
  encoding?: string;
  bytes?: 'base64' | 'hex';
  /** Set where the writer is known, so that spaces after a delimiter are never taken for padding. */
  keepsSpaces?: boolean;
  /** A row whose first cell is `mark` may end after `cells` cells. The others are then empty. */
  shortRows?: { mark: string; cells: number };
}

export interface TextOptions {
  format?: 'csv' | 'tsv' | 'jsonl' | 'json';
  csv?: CsvOptions;
  /** Whether a row that cannot be read is passed over by the survey, and reported by readers, instead of failing them. */
  toleratesBadRows?: boolean;
}

/** A column that a file is expected to have. One that is `inferred` lends its name, and not its type. */
export type KnownField = Field & { inferred?: boolean };

export interface SurveyHints {
  /** Target columns, which will give their types to the source columns that bind to them. */
  known: readonly KnownField[];
  /** Whether another column gets evidence, from the whole file. */
  infer(name: string): boolean;
  /** The names of the key columns, whose evidence also says how their values are spelled. */
  keys?: readonly string[];
  /** Asks for `parts` of about this size, if the file is larger. */
  partBytes?: number;
  /** Allows the survey of a large file to be speculative, unless it tolerates bad rows. */
  speculates?: boolean;
}

/** What settles a spelling that reads two ways: the decimal mark, or which of day and month comes first. */
export type Convention = '.' | ',' | 'day-first' | 'month-first';

export interface TextColumn {
  name: string;
  /** Set for a key of JSON that only some of the rows have. */
  sparse?: boolean;
  evidence?: Evidence;
  /** The same key of JSON in other letter cases, which other rows have in its place. */
  aliases?: TextColumn[];
  /** Set where a header has the name twice, so that the column cannot be read. */
  isRepeated?: boolean;
  convention?: Convention;
  /** The error for whoever reads the column as anything but text: a value reads two ways, and nothing settles it. */
  ambiguity?: string;
}

export interface Dialect extends Pick<CsvOptions, 'quote' | 'escape'> {
  delimiter: string;
  /** Whether the spaces after a delimiter belong to it. */
  padded: boolean;
}

/** Where the values of a CSV file are. */
export interface CsvLayout extends Dialect, Pick<CsvOptions, 'shortRows'> {
  /** The lines before this one are titles or the header. */
  firstLine: number;
  /** The name of each cell of a row. A cell with no name must be empty, and may be left off the end. */
  names: (string | null)[];
  /** The cells of the header, if a row that repeats them is an error. */
  header?: string[];
}

/** Bytes `start` up to `end` of a file: whole rows, which can be read without the rest. */
export interface TextPart {
  start: number;
  end: number;
  /** The line of the file on which the part begins. */
  line: number;
  /** Whether it begins just after an element of a JSON array. */
  inArray?: boolean;
}

/** All that is needed to read a file, as plain JSON. */
export interface TextSurvey {
  columns: TextColumn[];
  encoding: string;
  /** How BYTES values are written, if the user has said. */
  bytes?: CsvOptions['bytes'];
  /** Set for JSON, whose rows may have no keys. */
  hasRows?: boolean;
  toleratesBadRows?: boolean;
  /** Whether JSON has a row on each line, so that the next line follows a bad row. Only `toleratesBadRows` needs it. */
  isLines?: boolean;
  /**
   * Set where only the head of a large file was read, and the rest is presumed to be like it: that all rows of JSON have
   * the same keys, and that no row spans the line end at which a part begins. If all parts are then read without an error,
   * that was so. An error means nothing, and its line is wrong, so it calls for a survey that does not speculate.
   */
  isSpeculative?: boolean;
  /** Absent for JSON. */
  csv?: { layout: CsvLayout; options: CsvOptions };
  /** The whole file in order, if `partBytes` divided it. Only uncompressed UTF-8 is divided. Readers do not use this. */
  parts?: TextPart[];
}

export interface TextReadOptions {
  /** One of the survey's parts. Only its rows are given, and only its bytes are fetched. */
  part?: TextPart;
  /** For each of these keys of JSON, a further BOOLEAN column says which rows have that key. */
  probed?: readonly string[];
  /** Whether a value that does not fit is read as NULL and listed in the batch's `faults`, instead of being thrown. */
  defersErrors?: boolean;
}

/** Why a row is bad. Without a `column`, the row could not be read at all, and is NULL throughout. */
export interface RowFault {
  row: number;
  column?: number;
  error: LakeError;
}

export interface TextBatch extends Batch {
  /** The line on which each row begins. */
  lines: Int32Array;
  faults: RowFault[];
  /** Each row as the file has it, where the survey tolerates bad rows. */
  texts: Buffer[];
}
