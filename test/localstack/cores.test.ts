/** The built handler, in a process that is set up as a Lambda with two cores. */
import { execFile } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { openLake } from 'lakemerge';
import { expect, onTestFinished, test } from 'vitest';
import { range } from '../../lib/core/collections.ts';
import { GiB } from '../../lib/core/units.ts';
import { filesOf } from '../../lib/runners/stack/deployment.ts';
import { JobTable } from '../../lib/runners/stack/job-table.ts';
import { parseSpec } from '../../lib/spec/spec.ts';
import { newName, rowsOf } from '../runners/contract.ts';
import { deployment, store } from './stack.ts';

const ROWS_PER_FILE = 25_000;

test('a function with two cores divides a heavy stage between two threads', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'lakemerge-cores-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const { warehouse } = deployment;
  const [id, target, lake] = [randomUUID(), newName(), await openLake(warehouse, { ledger: deployment.ledger })];
  // Two files of 40 MB are enough work for two threads.
  const noise = () => range(ROWS_PER_FILE).map(() => ({ note: randomBytes(1600).toString('base64') }));
  await lake.table(target).write(noise());
  await lake.table(target).write(noise());

  const spec = parseSpec({ op: 'update', target, set: { note: { fn: 'nameThread', columns: 'note' } } });
  const { job: location, scratch } = filesOf(deployment, id);
  const placing = { warehouse, scratch, workers: 1, inlineBytes: GiB, repeatable: true };
  const job = { version: 1, id, spec, fingerprint: id, mode: 'run', startedAt: Date.now(), ...placing };
  await store.write(location, Buffer.from(JSON.stringify(job)));
  await new JobTable(deployment.jobTable).create({ id, op: 'update', mode: 'run', submittedAt: job.startedAt });
  const env = {
    ...process.env,
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: '3538',
    LAKEMERGE_SETTINGS: JSON.stringify({ ...deployment, cores: 2 }),
    LAKEMERGE_DISK_BYTES: String(GiB),
    LAKEMERGE_FUNCTIONS: resolve('test/runners/functions.js'),
    MEETING_FILE: join(folder, 'met'),
    TMPDIR: folder,
  };
  const script = `const { handler } = await import('${pathToFileURL('dist/lambda/advance.mjs')}');
    await handler({ job: '${id}', step: 0 }, { getRemainingTimeInMillis: () => 900_000 });`;
  await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script], { env, timeout: 60_000 });

  const rows = await rowsOf(lake, target);
  expect(rows).toHaveLength(2 * ROWS_PER_FILE);
  expect([...new Set(rows.map(({ note }) => note))].sort()).toEqual(['main', 'other']);
});
