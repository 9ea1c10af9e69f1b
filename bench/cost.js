// npm run bench:cost [-- --help]: what the workloads would cost on the stack. docs/performance.md has the method.
import { cp, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Argument, Command } from 'commander';
import { build } from 'esbuild';
import { DEFAULT_CACHE, emptyFolder, ROOT } from './cache.js';
import { billOf, GLUE_MINIMUM } from './cost-prices.js';
import { makeData } from './data.js';
import { lakemergeOn } from './lakemerge.js';
import { run } from './process.js';
import { markdownTable } from './report/tables.js';
import { preparedTables, workFolderOf } from './trial.js';
import { specsOf, WORKLOADS } from './workloads.js';

const HANDLERS = join(ROOT, '.peers/cost');

function bundleInvocation() {
  return build({
    entryPoints: [join(ROOT, 'bench/cost-invocation.js')],
    outdir: HANDLERS,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    external: ['@aws-sdk/*', '@bokuweb/zstd-wasm', 'apache-arrow', 'parquet-wasm'],
    alias: { avsc: 'avsc/etc/browser/avsc-types.js' },
    banner: { js: "import { createRequire as _from } from 'node:module'; const require = _from(import.meta.url);" },
    logLevel: 'warning',
  });
}

/** Does what the state machine does. Every invocation is a new process, as if each were a cold start. */
async function runJob(spec, folder) {
  const used = { steps: 0, tasks: 0, cpuSeconds: 0, ledgerCalls: { reads: 0, writes: 0 } };
  const startedAt = Date.now();
  const invoke = async (event) => {
    const input = JSON.stringify({ spec, folder, startedAt, ...event });
    const reply = JSON.parse(await run([process.execPath, join(HANDLERS, 'cost-invocation.js')], { input }));
    used.cpuSeconds += reply.cpuSeconds;
    for (const [kind, calls] of Object.entries(reply.ledgerCalls)) used.ledgerCalls[kind] += calls;
    return reply;
  };
  for (;;) {
    const { ending, stage, gigabytes } = await invoke({ step: used.steps++ });
    if (ending) return { ...used, gigabytes, stats: ending.stats };
    for (const pointer of stage.tasks) await invoke({ pointer });
    used.tasks += stage.tasks.length;
  }
}

async function measure(name, data, cache) {
  const folder = workFolderOf(cache);
  try {
    const tables = await preparedTables(await lakemergeOn(name, data), { data, cache });
    await emptyFolder(folder);
    await cp(tables, folder, { recursive: true });
    return await runJob(specsOf(name, { data }).job, folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

const megabytes = (bytes) => (bytes / 1e6).toFixed(bytes > 0 && bytes < 1e7 ? 1 : 0);

const MEASURED = {
  Steps: ({ steps }) => steps,
  Tasks: ({ tasks }) => tasks,
  GETs: ({ stats }) => stats.getRequests,
  PUTs: ({ stats }) => stats.putRequests,
  'MB read': ({ stats }) => megabytes(stats.bytesRead),
  'MB written': ({ stats }) => megabytes(stats.bytesWritten),
  'MB shuffled': ({ stats }) => megabytes(stats.bytesShuffled),
  'CPU seconds': ({ cpuSeconds }) => cpuSeconds.toFixed(1),
};

const ESTIMATED = {
  'GB-seconds': ({ gbSeconds }) => gbSeconds.toFixed(0),
  Lambda: ({ dollars }) => (dollars.lambda * 1000).toFixed(2),
  S3: ({ dollars }) => (dollars.s3 * 1000).toFixed(2),
  'Step Functions': ({ dollars }) => (dollars.stepFunctions * 1000).toFixed(2),
  DynamoDB: ({ dollars }) => (dollars.dynamoDb * 1000).toFixed(2),
  Total: ({ total }) => (total * 1000).toFixed(2),
  "Of Glue's minimum": ({ total }) => `${((100 * total) / GLUE_MINIMUM).toFixed(0)}%`,
};

function tableOf(columns, results) {
  const header = ['Workload', ...Object.keys(columns)];
  const body = results.map((result) => [result.name, ...Object.values(columns).map((cell) => String(cell(result)))]);
  return markdownTable([header, ...body], [...header.keys()].slice(1));
}

const command = new Command('npm run bench:cost --')
  .description("Runs the workloads with the stack's task sizes, and estimates what AWS would charge.")
  .addArgument(new Argument('[workloads...]', 'all unless given').choices(Object.keys(WORKLOADS)))
  .option('--cache <folder>', 'where the data and the tables are kept', DEFAULT_CACHE)
  .option('--data <folder>', "the workloads' input (default: TPC-H at scale 1, made in the cache)")
  .parse();
const cache = resolve(command.opts().cache);
const data = resolve(command.opts().data ?? (await makeData({ cache })));

await bundleInvocation();
const results = [];
for (const name of command.args.length > 0 ? command.args : Object.keys(WORKLOADS)) {
  const used = await measure(name, data, cache);
  results.push({ name, ...used, ...billOf(used) });
  console.error(`${name}: ${used.tasks} tasks, ${used.cpuSeconds.toFixed(1)} s of CPU`);
}
console.log(`Measured:\n\n${tableOf(MEASURED, results)}\n`);
console.log(`Estimated, in dollars for 1,000 runs. Glue's minimum is $${(GLUE_MINIMUM * 1000).toFixed(2)}.\n`);
console.log(tableOf(ESTIMATED, results));
