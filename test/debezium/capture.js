/**
 * Usage: node capture.js OUT JAVA_COMMAND...
 * Changes tables of a new PostgreSQL server while Debezium follows it in each of `SHAPES`. It leaves the events in
 * OUT/SHAPE/TOPIC.json, and each table as it is at the end in OUT/TABLE.json.
 */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const FLATTENED = {
  transforms: 'flatten',
  'transforms.flatten.type': 'io.debezium.transforms.ExtractNewRecordState',
  'transforms.flatten.delete.tombstone.handling.mode': 'rewrite',
  'transforms.flatten.add.fields': 'op,lsn,source.ts_ms',
};
const SHAPES = {
  schema: {},
  bare: { 'converter.schemas.enable': false, 'signal.data.collection': 'public.signals' },
  flat: { ...FLATTENED, 'converter.schemas.enable': false },
  'flat-schema': {
    ...FLATTENED,
    'decimal.handling.mode': 'string',
    'time.precision.mode': 'adaptive_time_microseconds',
  },
};
const DEBIAN = '/usr/lib/postgresql';
const PATIENCE_MS = 400_000;

const [out, java, ...javaArgs] = process.argv.slice(2);
const scratch = mkdtempSync(join(tmpdir(), 'lakemerge-postgres-'));
const programs = existsSync(DEBIAN) ? join(DEBIAN, readdirSync(DEBIAN).sort().at(-1), 'bin') : '';
/** PostgreSQL refuses to run as root. */
const asUser = process.getuid() === 0 ? ['unshare', '--user', '--map-user=65534', '--map-group=65534'] : ['env'];
const port = await freePort();
const children = [];

try {
  await startPostgres();
  psql('--file', script('before.sql'));
  start(java, [...javaArgs, ...Object.keys(SHAPES).map(configure)]);
  const streaming = "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'";
  await until('the snapshots end', () => Number(psql('--command', streaming)) === Object.keys(SHAPES).length);
  psql('--file', script('changes.sql'));
  const stock = join(out, 'bare/shop.public.stock.json');
  await until(
    'the incremental snapshot ends',
    () => existsSync(stock) && readFileSync(stock, 'utf8').includes('"incremental"'),
  );
  psql('--command', 'UPDATE stock SET count = count + 1', '--command', 'INSERT INTO ends VALUES (1)');
  await until('all events are written', () =>
    Object.keys(SHAPES).every((shape) => existsSync(join(out, shape, 'shop.public.ends.json'))),
  );
  for (const table of ['parts', 'stock', 'limits']) {
    writeFileSync(join(out, `${table}.json`), psql('--command', `SELECT to_json(t) FROM ${table} t`));
  }
} finally {
  for (const child of children.filter(isRunning).reverse()) {
    child.kill('SIGINT');
    await once(child, 'exit');
  }
  rmSync(scratch, { recursive: true });
}

async function startPostgres() {
  const [prefix, ...options] = asUser;
  const data = join(scratch, 'data');
  const initdb = [join(programs, 'initdb'), '--no-sync', '--no-locale', '--encoding=UTF8', '--username=postgres', data];
  execFileSync(prefix, [...options, ...initdb], { stdio: 'pipe' });
  const settings = [
    'wal_level=logical',
    'fsync=off',
    'timezone=UTC',
    'listen_addresses=127.0.0.1',
    'log_min_messages=panic',
  ];
  const flags = ['-D', data, '-k', scratch, '-p', port, ...settings.flatMap((setting) => ['-c', setting])];
  start(prefix, [...options, join(programs, 'postgres'), ...flags]);
  await until('PostgreSQL starts', () => readIfThere(join(data, 'postmaster.pid')).includes('ready'));
}

function configure(shape) {
  const name = shape.replace('-', '_');
  const properties = {
    name,
    out: join(out, shape),
    'connector.class': 'io.debezium.connector.postgresql.PostgresConnector',
    'offset.storage': 'org.apache.kafka.connect.storage.MemoryOffsetBackingStore',
    'database.hostname': '127.0.0.1',
    'database.port': port,
    'database.user': 'postgres',
    'database.dbname': 'postgres',
    'plugin.name': 'pgoutput',
    'publication.name': 'everything',
    'slot.name': name,
    'topic.prefix': 'shop',
    'custom.metric.tags': `shape=${name}`,
    'skipped.operations': 'none',
    ...SHAPES[shape],
  };
  mkdirSync(properties.out, { recursive: true });
  const file = join(scratch, `${name}.properties`);
  writeFileSync(
    file,
    Object.entries(properties)
      .map(([key, value]) => `${key}=${value}\n`)
      .join(''),
  );
  return file;
}

function psql(...args) {
  const connection = ['--host', scratch, '--port', port, '--username', 'postgres', '--set', 'ON_ERROR_STOP=1'];
  const plain = ['--no-psqlrc', '--quiet', '--tuples-only', '--no-align'];
  const env = { ...process.env, PGCLIENTENCODING: 'UTF8' };
  return execFileSync(join(programs, 'psql'), [...connection, ...plain, ...args], { encoding: 'utf8', env });
}

function start(program, args) {
  children.push(spawn(program, args, { stdio: ['pipe', 'inherit', 'inherit'] }));
}

function isRunning(child) {
  return child.exitCode === null && child.signalCode === null;
}

async function until(what, holds) {
  for (const deadline = Date.now() + PATIENCE_MS; !holds(); await setTimeout(250)) {
    if (Date.now() > deadline || !children.every(isRunning)) throw new Error(`gave up waiting until ${what}`);
  }
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  server.close();
  return String(port);
}

function readIfThere(file) {
  return existsSync(file) ? readFileSync(file, 'utf8') : '';
}

function script(name) {
  return fileURLToPath(new URL(name, import.meta.url));
}
