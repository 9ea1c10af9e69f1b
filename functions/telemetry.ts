import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import type { Ended } from '../lib/runners/stack/steps.ts';
import { laneOfJob } from '../lib/triggers/arrival/job-id.ts';
import { type MetricName, NAMESPACE } from './metrics.ts';

type Unit = (typeof MetricUnit)[keyof typeof MetricUnit];

/** Both take their service's name from `POWERTOOLS_SERVICE_NAME`. Metrics travel in the log, and need no API call. */
export const logger = new Logger();
const metrics = new Metrics({ namespace: NAMESPACE });

export function reportCount(name: MetricName, count: number): void {
  metrics.addMetric(name, MetricUnit.Count, count);
  metrics.publishStoredMetrics();
}

export function reportEnd({ record, ending }: Ended): void {
  const { id: job, op, target, state, error, submittedAt, endedAt = submittedAt } = record;
  const millis = endedAt - submittedAt;
  logger[error ? 'error' : 'info']('job ended', { job, op, target, state, millis, error, stats: ending?.stats });
  if (ending?.value?.skipped) logger.warn('tables skipped', { job, op, warnings: ending.warnings });
  const add = (name: MetricName, unit: Unit, value: number): void => void metrics.addMetric(name, unit, value);
  add('JobsSucceeded', MetricUnit.Count, Number(state === 'succeeded'));
  add('JobsFailed', MetricUnit.Count, Number(state === 'failed'));
  add('JobsCancelled', MetricUnit.Count, Number(state === 'cancelled'));
  // The tokens of a batch's files settle its outcome at the next try.
  add('UnknownOutcomes', MetricUnit.Count, Number(error?.kind === 'unknown-outcome' && !laneOfJob(job)));
  add('JobDuration', MetricUnit.Milliseconds, millis);
  if (ending?.value && record.mode === 'run') {
    const { inserted, updated, deleted, replayed, skipped } = ending.value;
    add('RowsChanged', MetricUnit.Count, replayed ? 0 : inserted + updated + deleted);
    if (skipped) add('RunsSkipped', MetricUnit.Count, skipped.length);
    add('BytesRead', MetricUnit.Bytes, ending.stats.bytesRead);
    add('BytesWritten', MetricUnit.Bytes, ending.stats.bytesWritten);
  }
  metrics.publishStoredMetrics();
}
