import * as z from 'zod/mini';
import { execution } from './execution.ts';
import { count, duration, moment, names, optionValue, text } from './values.ts';

const flag = z.optional(z.boolean());
/** Without a table, the job covers every table of the warehouse. */
const anyTable = z.optional(text);

const alter = z.strictObject({
  op: z.literal('alter'),
  table: text,
  /** Columns with Paimon's types, as in a schema. */
  addColumns: z.optional(text),
  /** The new name of each column. */
  renameColumns: z.optional(z.record(z.string(), z.string())),
  dropColumns: z.optional(names),
  /** Columns with their new types, as in a schema. */
  widenColumns: z.optional(text),
  /** Null resets an option. */
  setOptions: z.optional(z.record(z.string(), z.nullable(optionValue))),
  /** Turns the table's Iceberg view on or off. */
  iceberg: flag,
  ...execution,
});

const compact = z.strictObject({
  op: z.literal('compact'),
  /** A name that ends in a slash is a folder. */
  table: anyTable,
  /** Compacts all that can be, and not only what has passed a threshold. */
  full: flag,
  /** Also drops the delete records that keep late rows out, of `apply` and of a table with `sequence.field`. */
  purgeDeletes: flag,
  /** Rewrites the table into this many fixed buckets. */
  buckets: z.optional(count),
  ...execution,
});

const expire = z.strictObject({
  op: z.literal('expire'),
  table: anyTable,
  /** The newest snapshots, which stay whatever their age. The default is 10. */
  keep: z.optional(count),
  /** A snapshot goes only once it was superseded this long ago. The default is `1h`, for Iceberg `5d`, or none with `keep`. */
  olderThan: z.optional(duration),
  ...execution,
});

const drop = z.strictObject({
  op: z.literal('drop'),
  table: text,
  ifExists: flag,
  /** Also deletes the files of an Iceberg table. Those of a Paimon table always go with it. */
  purge: z.optional(z.literal(true)),
  ...execution,
});

const tables = z.strictObject({
  op: z.literal('tables'),
  /** Lists only this catalog. Without it, the warehouse comes first, and then the catalogs that the user attached. */
  catalog: z.optional(text),
  ...execution,
});

const tag = z.strictObject({
  op: z.literal('tag'),
  table: text,
  name: text,
  /** Without either, the newest snapshot is tagged. */
  ...moment,
  /** How long the tag lives before `expire` deletes it. */
  retain: z.optional(duration),
  ...execution,
});

export const MAINTENANCE_SPECS = [
  alter,
  compact,
  expire,
  z.strictObject({ op: z.literal('rollback'), table: text, ...moment, ...execution }),
  tag,
  z.strictObject({ op: z.literal('untag'), table: text, name: text, ifExists: flag, ...execution }),
  z.strictObject({ op: z.literal('tags'), table: text, ...execution }),
  drop,
  z.strictObject({ op: z.literal('repair'), table: text, ...execution }),
  z.strictObject({ op: z.literal('settle'), ...execution }),
  tables,
  z.strictObject({ op: z.literal('describe'), table: text, ...moment, ...execution }),
  z.strictObject({ op: z.literal('history'), table: text, limit: z.optional(count), ...execution }),
] as const;

export type MaintenanceSpec = z.output<(typeof MAINTENANCE_SPECS)[number]>;
