import { type ErrorPlace, LakeError } from '../../core/errors.ts';
import { KiB, MiB } from '../../core/units.ts';

/** Too much text, which it would be slow and pointless to read again in another dialect. */
export class OversizeError extends LakeError {
  constructor(message: string, place?: ErrorPlace) {
    super('invalid', message, place);
  }
}

/** This limits the text of one row. */
export const MAX_ROW_BYTES = 64 * MiB;
/** This limits the keys and values in one row of JSON. */
export const MAX_ROW_TOKENS = 4_000_000;
/** This limits the columns under construction, which sparse nested values can make far larger than their text. */
export const MAX_BUILT_BYTES = 256 * MiB;
/** This limits the columns in a file, counting the fields of inferred ROW columns. */
export const MAX_COLUMNS = 20_000;
export const MAX_DEPTH = 64;
/** This many rows may be passed over above a header without `csv.skip`. */
export const MAX_TITLE_ROWS = 30;
/** Compressed text may grow to any size, but beyond `FREE_EXPANSION_BYTES` only by this factor. */
export const MAX_EXPANSION = 500;
export const FREE_EXPANSION_BYTES = 128 * MiB;
/** The reference decoder of zstd has the same limit by default. */
export const MAX_ZSTD_WINDOW = 128 * MiB;

/** How much of a file is read first, and is all that most surveys of CSV need. */
export const HEAD_BYTES = 256 * KiB;
/** A smaller file is surveyed whole so quickly that speculation would gain nothing. */
export const MIN_SPECULATIVE_BYTES = MiB;
/** How much is fetched at once. On a disk a read costs little, and a small chunk stays in the processor's cache. */
export const CHUNK_BYTES = 4 * MiB;
export const DISK_CHUNK_BYTES = 512 * KiB;
export const BATCH_BYTES = 16 * MiB;
