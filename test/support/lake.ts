import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { rowsOf } from '../../lib/columns/values.ts';
import { systemClock } from '../../lib/core/clock.ts';
import { digest } from '../../lib/core/digest.ts';
import { formatJson } from '../../lib/core/format-json.ts';
import { taskContext } from '../../lib/job/task.ts';
import { readSplits } from '../../lib/ops/input/index.ts';
import { LocalRunner } from '../../lib/runners/local/runner.ts';
import { canonicalSpec, parseSpec } from '../../lib/spec/spec.ts';
import { MemoryStore } from '../../lib/storage/memory-store.ts';
import { StoreLedger } from '../../lib/storage/store-ledger.ts';

export const EVOLUTION = {
  'row-tracking.enabled': 'true',
  'data-evolution.enabled': 'true',
  'deletion-vectors.enabled': 'true',
};

/** A rival that a test runs in the middle of another job would wait ten seconds for that job's priority to lapse. */
const HASTY_CLOCK = { ...systemClock, sleep: (millis) => systemClock.sleep(millis / 100) };

/** Integers past 2^53 become bigints. */
function fromJson(text) {
  return /^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text)) ? BigInt(text) : JSON.parse(text);
}

/** Lets a test pass on a filter that it may not have. A job refuses one that is undefined. */
function withoutUnsetFilters(part) {
  if (Array.isArray(part)) return part.map(withoutUnsetFilters);
  if (part?.constructor !== Object) return part;
  const isUnset = ([key, item]) => item === undefined && ['where', 'condition', 'columns', 'snapshot'].includes(key);
  const entries = Object.entries(part).filter((entry) => !isUnset(entry));
  return Object.fromEntries(entries.map(([key, item]) => [key, key === 'rows' ? item : withoutUnsetFilters(item)]));
}

export function inAnyOrder(rows) {
  const keyOf = (row) => JSON.stringify(row, (_, value) => (typeof value === 'bigint' ? `${value}n` : value));
  return rows.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

/**
 * Runs jobs in this thread, by default on a store in memory. Relative paths start at `directory`.
 * With `inlineBytes: 0` every stage goes through tasks and the journal.
 */
export function testLake({
  store = new MemoryStore(),
  warehouse = '/warehouse',
  directory = '/data',
  inlineBytes,
  functions = {},
  ...rest
} = {}) {
  const ledger = new StoreLedger(store, `${warehouse}/_lakemerge/ledger`);
  const environment = {
    store,
    ledger: async () => ledger,
    clock: HASTY_CLOCK,
    machine: { tempFolder: tmpdir() },
    functions: async () => functions,
    catalogs: new Map([['ice', { kind: 'folder', location: '/catalog' }]]),
    ...rest,
  };
  const runner = new LocalRunner(environment, { warehouse, workers: 2, inlineBytes });

  async function execute(job, mode, use, { fileTokens, ...hooks } = {}) {
    const [id, spec] = [randomUUID(), parseSpec(withoutUnsetFilters(job))];
    try {
      const request = { id, spec, fingerprint: digest(canonicalSpec(spec)), mode, directory, fileTokens };
      const ending = await runner.run(request, hooks);
      return await use(ending, taskContext(environment, { id, mode, scratch: `/scratch/${id}`, limits: spec }));
    } finally {
      await runner.release(id);
    }
  }

  const lake = {
    store,
    environment,
    warehouse,
    run: (job, { dryRun, ...hooks } = {}) =>
      execute(job, dryRun ? 'dry-run' : 'run', ({ value, stats, warnings }) => ({ ...value, stats, warnings }), hooks),
    explain: (job) => execute(job, 'explain', ({ notes }) => notes.join('\n')),
    /** The fields, and the rows as arrays of stored values. */
    read: (source, options) =>
      execute({ op: 'read', source, ...options }, 'run', async ({ value: { scan }, stats }, context) => {
        const values = [];
        for await (const batch of readSplits(context, scan.reader, scan.splits)) {
          for (const row of rowsOf(batch)) values.push(row);
        }
        return { fields: scan.fields, values, stats };
      }),
    /** Rows as arrays in their JSON spelling, sorted as `inAnyOrder` sorts. */
    async rows(source, options) {
      const { fields, values } = await lake.read(source, options);
      return inAnyOrder(values.map((row) => row.map((value, i) => fromJson(formatJson(value, fields[i].type)))));
    },
    /** Creates a table, and writes rows that are given as arrays. */
    async given(table, schema, layout = {}, rows = []) {
      await lake.run({ op: 'create', table, schema, ...layout });
      const { fields } = await lake.read(table);
      const objects = rows.map((row) => Object.fromEntries(fields.map(({ name }, i) => [name, row[i]])));
      if (rows.length > 0) await lake.run({ op: 'write', target: table, source: { rows: objects } });
    },
    file: (name, content) => store.write(`${directory}/${name}`, Buffer.from(content)),
  };
  return lake;
}
