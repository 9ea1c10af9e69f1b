import * as z from 'zod/mini';
import { digest } from '../core/digest.ts';
import { invalid, quote } from '../core/errors.ts';
import { applyOptions } from './apply.ts';
import { execution } from './execution.ts';
import { describeIssues, remedyOfUnknownKey } from './issues.ts';
import { isRecord } from './json.ts';
import { checkKeys } from './keys.ts';
import { MAINTENANCE_SPECS } from './maintenance.ts';
import { assignments, mergeOptions } from './merge.ts';
import { source, target } from './source.ts';
import { names, options, text } from './values.ts';
import { mapSpec, type SpecPart } from './visit.ts';

export const WRITE_MODES = ['append', 'overwrite', 'overwrite-partitions'] as const;

const evolution = {
  /** Adds the source's columns that the target lacks. */
  evolveSchema: z.optional(z.boolean()),
  /** The columns of a new target, or columns to add to an existing one. */
  schema: z.optional(text),
};

const create = z.strictObject({
  op: z.literal('create'),
  table: text,
  /** Columns with Paimon's types, such as `id BIGINT NOT NULL, price DECIMAL(9,2)`. */
  schema: z.optional(text),
  /** A source whose columns the table gets, in place of a schema. */
  like: z.optional(source),
  primaryKey: z.optional(names),
  partitionBy: z.optional(names),
  /** The default is 8 where there is a primary or bucket key, but 1 for a partitioned table with no bucket key. */
  buckets: z.optional(z.int()),
  bucketKey: z.optional(names),
  options: z.optional(options),
  /** Keeps a read-only Iceberg view of the table current. */
  iceberg: z.optional(z.boolean()),
  ...execution,
});

const write = z.strictObject({
  op: z.literal('write'),
  target,
  source,
  mode: z.optional(z.enum(WRITE_MODES)),
  /** Fails the job unless the target is `new` or `existing`. By default it may be either. */
  expect: z.optional(z.enum(['new', 'existing'])),
  /** Sorts the rows by these columns, into files whose ranges do not overlap. */
  clusterBy: z.optional(names),
  /** Lets an overwrite go ahead when the source has no rows. */
  allowEmptySource: z.optional(z.boolean()),
  ...evolution,
  ...execution,
});

const read = z.strictObject({
  op: z.literal('read'),
  source,
  /** An empty folder, in which tasks write the rows as Parquet. */
  out: z.optional(text),
  ...execution,
});

const merge = z.strictObject({ op: z.literal('merge'), target, source, ...mergeOptions, ...evolution, ...execution });
const apply = z.strictObject({
  op: z.literal('apply'),
  target: text,
  source,
  ...applyOptions,
  ...evolution,
  ...execution,
});
const where = z.optional(text);
const update = z.strictObject({ op: z.literal('update'), target, set: assignments, where, ...execution });
const remove = z.strictObject({ op: z.literal('delete'), target, where, ...execution });

export const specSchema = z.discriminatedUnion('op', [
  create,
  write,
  read,
  merge,
  apply,
  update,
  remove,
  ...MAINTENANCE_SPECS,
]);

/** A job as users write it. */
export type JobSpec = z.input<typeof specSchema>;
/** A job whose form has been checked, with one spelling for each thing. It is plain JSON. */
export type Spec = z.output<typeof specSchema>;
export type SpecOf<Op extends Spec['op']> = Extract<Spec, { op: Op }>;

export function parseSpec(given: unknown): Spec {
  try {
    const parsed = specSchema.safeParse(given, { reportInput: true, error: remedyOfUnknownKey });
    if (!parsed.success) throw invalid(describeIssues(parsed.error.issues));
    checkKeys(given);
    checkHasColumns(parsed.data);
    checkNamesTable(parsed.data);
    return parsed.data;
  } catch (error) {
    throw error instanceof RangeError ? invalid('the job is nested too deeply, too long, or holds itself') : error;
  }
}

/** A read of no columns counts rows, but a write of none would store rows of nothing but NULL. */
function checkHasColumns(spec: Spec): void {
  if ('target' in spec && 'source' in spec && spec.source.columns?.length === 0) {
    throw invalid("the job's source.columns is empty; name a column, or leave it out to take every column");
  }
}

function checkNamesTable(spec: Spec): void {
  if (spec.op !== 'compact' && 'table' in spec && spec.table?.endsWith('/')) {
    throw invalid(`${spec.op} takes a table, and ${quote(spec.table)} is a folder`);
  }
}

/** The names of the fields that the job for an op may have. */
export function specFieldsOf(op: Spec['op']): string[] {
  return specSchema.def.options.flatMap(({ shape }) => (shape.op.def.values[0] === op ? Object.keys(shape) : []));
}

/** What a job does, as text that is the same for every repeat of it. Ledgers keep its digest, so it never changes. */
export function canonicalSpec(spec: Spec): string {
  const essential = Object.fromEntries(Object.entries(spec).filter(([name]) => !(name in execution)));
  const sortKeys = (_: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return JSON.stringify(mapSpec(essential, { part: asFingerprinted }), sortKeys);
}

/** What tells a repeat of a job from another job under the same token. */
export function fingerprintOf(spec: Spec): string {
  return digest(canonicalSpec(spec));
}

/** A fingerprint has only the text of a source's rows, and in it a key that is undefined is null. */
function asFingerprinted(part: SpecPart): SpecPart {
  const { fingerprintedRows = part.rows, byteColumns: _, ...rest } = part;
  return { ...rest, rows: fingerprintedRows };
}

/** The part of a job that a verb's own arguments give. */
export type Given = { op: Spec['op'] } & Record<string, unknown>;
