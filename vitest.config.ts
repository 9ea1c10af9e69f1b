import { defineConfig } from 'vitest/config';

/** Nothing under test may find real credentials, a metadata address or an endpoint off this machine. */
const env = {
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_REGION: 'us-east-1',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:4566',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
};

/** These draw many random histories or inputs from fixed seeds, which would make `npm test` too slow. */
const SEEDED = [
  'test/simulation/**/*.test.ts',
  'test/**/{random,batching,mutation,histories}.test.ts',
  'test/job/terabyte.test.ts',
  'test/{expr,tables/folder}/duckdb.test.ts',
  'test/files/text/{parts,spellings}.test.ts',
  'test/ops/join/kernel.test.ts',
  'test/tables/paimon/{buckets/buckets,changelog/changelog,filters,maintenance/compact,merge-engines/sql}.test.ts',
];
/** These start many processes, simulate a whole stack, or run a job once for each of its calls. They run with the seeded. */
const LONG = [
  'test/bench/workloads.test.ts',
  'test/cli/processes.test.ts',
  'test/ops/relay.test.ts',
  'test/package/manual/examples.test.ts',
  'test/release/disk.test.ts',
  'test/runners/stack/{doctor,faults,upkeep}.test.ts',
  'test/tables/folder/commit.test.ts',
];
const SLOW = [...SEEDED, ...LONG];
const WITH_PEERS = [
  'test/debezium/**',
  'test/engines/**',
  'test/interop/**',
  'test/localstack/**',
  'test/package/installed/**',
];

const inProcess = {
  // Loading the engine anew for each file would take longer than the tests.
  isolate: false,
  setupFiles: ['test/support/restore-globals.ts'],
  testTimeout: 120_000,
  hookTimeout: 120_000,
  env,
};

export default defineConfig({
  test: {
    maxWorkers: '100%',
    projects: [
      { test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: [...WITH_PEERS, ...SLOW], ...inProcess } },
      { test: { name: 'seeded', include: SLOW, exclude: WITH_PEERS, ...inProcess } },
      {
        test: {
          name: 'package',
          include: ['test/package/installed/*.test.ts'],
          testTimeout: 300_000,
          hookTimeout: 900_000,
          env,
        },
      },
      {
        test: {
          name: 'interop',
          include: ['test/interop/**/*.test.ts'],
          globalSetup: 'test/interop/peers/install.ts',
          testTimeout: 300_000,
          hookTimeout: 600_000,
          env,
        },
      },
      {
        test: {
          name: 'engines',
          include: ['test/engines/**/*.test.ts'],
          globalSetup: 'test/engines/install.ts',
          testTimeout: 600_000,
          hookTimeout: 600_000,
          env,
        },
      },
      {
        test: {
          name: 'debezium',
          include: ['test/debezium/*.test.ts'],
          testTimeout: 300_000,
          hookTimeout: 900_000,
          env,
        },
      },
      {
        test: {
          name: 'localstack',
          include: ['test/localstack/**/*.test.ts'],
          setupFiles: ['test/localstack/require-emulator.ts'],
          testTimeout: 300_000,
          hookTimeout: 300_000,
          // The launcher chooses the port. The setup file refuses an endpoint off this machine.
          env: { ...env, AWS_ENDPOINT_URL: process.env.AWS_ENDPOINT_URL ?? env.AWS_ENDPOINT_URL },
        },
      },
    ],
  },
});
