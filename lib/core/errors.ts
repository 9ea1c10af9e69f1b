import type { ErrorJson, ErrorKind, ErrorPlace } from 'lakemerge';

export type { ErrorJson, ErrorKind, ErrorPlace } from 'lakemerge';

/** A message may also give the row of a file that has no lines, from 1. */
export interface RowPlace extends ErrorPlace {
  row?: number;
}

export class LakeError extends Error {
  override readonly name = 'LakeError';
  readonly kind: ErrorKind;
  declare readonly file?: string;
  declare readonly line?: number;
  declare readonly column?: string;
  declare readonly denied?: true;

  /** An error that wraps another keeps its `denied`, and those fields of its place that it does not give itself. */
  constructor(kind: ErrorKind, message: string, options: ErrorOptions & ErrorPlace & { denied?: boolean } = {}) {
    super(message, options);
    const { cause } = options;
    this.kind = kind;
    Object.assign(this, cause instanceof LakeError && placeOfError(cause), placeOfError(options));
    if (options.denied || (cause instanceof LakeError && cause.denied)) this.denied = true;
    // A bug is found by where it happened, and not by where it was reported.
    if (kind === 'internal' && cause instanceof Error) this.stack = cause.stack;
  }

  toJSON(): ErrorJson {
    const { kind, message, stack, denied } = this;
    return { kind, message, ...placeOfError(this), ...(denied && { denied }), ...(kind === 'internal' && { stack }) };
  }
}

/** The fields of a place that are set, and no others. */
export function placeOfError({ file, line, column }: ErrorPlace): ErrorPlace {
  return Object.fromEntries(Object.entries({ file, line, column }).filter(([, value]) => value !== undefined));
}

/** A place as a message names it, such as `a.csv, line 3, column id`. */
export function formatPlace({ file, line, row, column }: RowPlace): string {
  const parts = [file, line && `line ${line}`, row && `row ${row}`, column !== undefined && `column ${column}`];
  return parts.filter(Boolean).join(', ');
}

/** An `invalid` error whose message starts with its place. */
export function invalidAt(place: ErrorPlace, message: string): LakeError {
  return invalid(`${formatPlace(place)}: ${message}`, place);
}

/** The same error with other paths in its message and its `file`, as where a job read copies of a user's files. */
export function withPathsRenamed(error: LakeError, rename: (text: string) => string): LakeError {
  return new LakeError(error.kind, rename(error.message), { cause: error, file: error.file && rename(error.file) });
}

/** The error that another thread, function or process recorded. */
export function errorFromJson({ kind, message, stack, ...details }: ErrorJson): LakeError {
  const error = new LakeError(kind, message, details);
  if (stack !== undefined) error.stack = stack;
  return error;
}

/** A commit that was stopped before it was sent, so that its outcome is in no doubt. */
export class CommitWithheld extends LakeError {
  constructor(message: string) {
    super('unavailable', message);
  }
}

export const invalid = (message: string, place?: ErrorPlace): LakeError => new LakeError('invalid', message, place);
export const notFound = (message: string, place?: ErrorPlace): LakeError => new LakeError('not-found', message, place);
export const unsupported = (message: string, place?: ErrorPlace): LakeError =>
  new LakeError('unsupported', message, place);
export const corrupt = (message: string, cause?: unknown, place?: ErrorPlace): LakeError =>
  new LakeError('corrupt', message, { ...place, cause });

/** Whether another attempt could end differently. */
export function isTransient({ kind, denied }: ErrorJson): boolean {
  return kind === 'unavailable' && !denied;
}

export function hasKind(error: unknown, ...kinds: ErrorKind[]): error is LakeError {
  return error instanceof LakeError && kinds.includes(error.kind);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Runs a decoder on a file, or on a place in one, and reports any failure that is not ours as damage there.
 * `subject` is what the message calls the data, where that is no file.
 */
export function decoding<T>(where: string | ErrorPlace, decode: () => T, subject?: string): T {
  try {
    return decode();
  } catch (cause) {
    const place = typeof where === 'string' ? { file: where } : where;
    const name = subject ?? formatPlace(place);
    if (cause instanceof LakeError) throw new LakeError(cause.kind, `${name}: ${cause.message}`, { ...place, cause });
    throw corrupt(`${name} is damaged: ${messageOf(cause)}`, cause, place);
  }
}

/** A user's text as it appears in a message: quoted, on one line, and cut when long. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}

const SHORTAGE_CODES = ['ERR_MEMORY_ALLOCATION_FAILED', 'ERR_WORKER_INIT_FAILED'];

/** Stores and ledgers explain their own failures, so any other error comes from the machine or from a bug. */
export function asLakeError(error: unknown): LakeError {
  if (error instanceof LakeError) return error;
  if (isMachineFailure(error)) return new LakeError('unavailable', messageOf(error), { cause: error });
  return new LakeError('internal', `a bug in lakemerge stopped the job: ${messageOf(error)}`, { cause: error });
}

/** Whether a system call failed, or the machine had no memory or thread to give. V8 says the latter only in words. */
function isMachineFailure(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const { syscall, code = '' } = error as NodeJS.ErrnoException;
  return syscall !== undefined || SHORTAGE_CODES.includes(code) || error.message === 'Array buffer allocation failed';
}

/** Makes a `catch` that gives undefined for an error of these kinds. */
export function unlessKind(...kinds: ErrorKind[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasKind(error, ...kinds)) throw error;
  };
}

/** What some work gives, or undefined where it is `invalid`. */
export function unlessInvalid<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (hasKind(error, 'invalid')) return undefined;
    throw error;
  }
}
