import { expect, onTestFinished, test, vi } from 'vitest';
import { reportEnd } from '../../functions/telemetry.ts';
import { GiB, MiB } from '../../lib/core/units.ts';
import { limitsOf } from '../../lib/job/resources.ts';
import { asLambdaError, errorOf } from '../../lib/runners/stack/failure.ts';
import { machineOf } from '../../lib/runners/stack/sizing.ts';
import { testLake } from '../support/lake.ts';

test('an error keeps its kind and message on its way through a catcher', () => {
  const error = { kind: 'unknown-outcome', message: 'it "may" have landed' };
  const { name, message } = asLambdaError(error);
  expect(errorOf({ Error: name, Cause: JSON.stringify({ errorType: name, errorMessage: message }) })).toEqual(error);
});

test.each([
  ['Sandbox.Timedout', '{"errorMessage":"Task timed out"}', 'Sandbox.Timedout: Task timed out'],
  ['ABORTED', 'plain text', 'ABORTED: plain text'],
])('%s is unavailable', (name, Cause, text) => {
  expect(errorOf({ Error: name, Cause })).toEqual({ kind: 'unavailable', message: expect.stringContaining(text) });
});

test("a task gets no more memory or disk than its function's", () => {
  const limits = limitsOf({ memory: 8 * GiB, maxTempBytes: 100 * GiB }, machineOf(1024 * MiB, 1000 * MiB), '');
  expect(limits).toMatchObject({ memory: 256 * MiB, maxHashBytes: 256 * MiB, maxTempBytes: 900 * MiB });
});

function captureLines() {
  const lines = [];
  const spies = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockImplementation((line) => lines.push(JSON.parse(line)) > 0),
  );
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
  });
  return lines;
}

test('the end of a job is a log line and metrics', () => {
  const lines = captureLines();
  const error = { kind: 'unknown-outcome', message: 'who knows' };
  reportEnd({ record: { id: 'j', op: 'merge', mode: 'run', state: 'failed', submittedAt: 10, endedAt: 35, error } });
  expect(lines).toMatchObject([
    { level: 'ERROR', message: 'job ended', job: 'j', error },
    { _aws: { CloudWatchMetrics: [{ Namespace: 'lakemerge' }] }, JobsFailed: 1, UnknownOutcomes: 1, JobDuration: 25 },
  ]);
});

test.each(['compact', 'expire'])('a table that %s skips counts as a skipped run, and the log says why', async (op) => {
  const lake = testLake();
  for (const table of ['db.good', 'db.bad']) await lake.given(table, 'id INT', {}, [[1]]);
  await lake.store.write('/warehouse/db.db/bad/snapshot/snapshot-1', Buffer.from('{'));
  const { stats, warnings, ...value } = await lake.run({ op });
  expect(value).toMatchObject({ upkeep: [{ table: 'db.good' }], skipped: ['db.bad'] });
  const lines = captureLines();
  const record = { id: 'j', op, mode: 'run', state: 'succeeded', submittedAt: 10, endedAt: 35 };
  reportEnd({ record, ending: { value, stats, warnings } });
  expect(lines.slice(1)).toMatchObject([
    { level: 'WARN', message: 'tables skipped', warnings: [expect.stringContaining('db.bad failed')] },
    { JobsSucceeded: 1, RunsSkipped: 1 },
  ]);
});
