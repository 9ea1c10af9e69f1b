import { Duration } from 'aws-cdk-lib';
import { EventField, Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import type { ScheduleProps, UpkeepProps } from 'lakemerge/cdk';
import { stringify } from 'lossless-json';
import { canonicalSpec, type JobSpec, parseSpec } from '../lib/spec/spec.ts';
import { atTime } from '../lib/spec/time.ts';
import { type Firing, firedSpec } from '../lib/triggers/schedule/firing.ts';
import { createHandler } from './handler.ts';
import { checked, checkJobLater, type Host, rulesOfStack } from './host.ts';
import { checkProps } from './props.ts';

/** A rule's input holds 8,192 characters. The rest is for the rule's name, and for what tokens turn into. */
const MAX_JOB_LENGTH = 7500;

/** An engine's schedules, which share one function. */
export class Schedules extends Construct {
  readonly #host: Host;
  readonly #handler: IFunction;

  constructor(scope: Construct, id: string, host: Host, upkeep: UpkeepProps | false = {}) {
    super(scope, id);
    if (upkeep !== false) checkProps(this, upkeep, { compact: 'optional', expire: 'optional', settle: 'optional' });
    this.#host = host;
    this.#handler = createHandler(this, 'Handler', {
      entry: 'schedule',
      description: 'Starts scheduled jobs',
      code: host.code,
      environment: host.environment,
      memorySize: 512,
      timeout: Duration.minutes(2),
    });
    host.grantJobs(this.#handler);
    const principal = new ServicePrincipal('events.amazonaws.com');
    this.#handler.addPermission('Rules', { principal, sourceArn: rulesOfStack(this) });
    const { monitoring } = host;
    const skipped =
      'A run was skipped since the one before was still going, or upkeep skipped a table. The log names it.';
    monitoring.addAlarm('RunSkipped', monitoring.metric('RunsSkipped'), skipped);
    monitoring.addAlarm('RunNotStarted', this.#handler.metricErrors(), 'A scheduled run could not be started.');

    const defaults = [
      ['compact', Schedule.cron({ hour: '4', minute: '10' })],
      ['expire', Schedule.cron({ hour: '5', minute: '10' })],
      ['settle', Schedule.cron({ minute: '5/15' })],
    ] as const;
    for (const [op, usual] of defaults) {
      const given = upkeep === false ? false : upkeep[op];
      this.add(this, op, { schedule: given || usual, job: { op }, enabled: given !== false });
    }
  }

  /** The rule's path in the app is its name in tokens, since its name in EventBridge may change with a deployment. */
  add(scope: Construct, id: string, props: ScheduleProps, extra: readonly unknown[] = []): Rule {
    checkProps(scope, props, { schedule: 'required', job: 'required', enabled: 'flag' }, extra);
    const { schedule, job, enabled } = props;
    const rule = new Rule(scope, id, { schedule, enabled });
    const text = checked(rule, () => textOf(job));
    checkJobLater(rule, this.#host, () => firedSpec(text, 0, id));
    const firing: Firing = { name: rule.node.path, time: EventField.time, job: checked(rule, () => encode(text)) };
    // The CDK's own target would add a statement to the function's policy, which has room for about 40.
    rule.addTarget({ bind: () => ({ arn: this.#handler.functionArn, input: RuleTargetInput.fromObject(firing) }) });
    return rule;
  }
}

function textOf(job: JobSpec): string {
  const meant = canonicalSpec(parseSpec(atTime(job, 0)));
  const text = stringify(job) as string;
  if (canonicalSpec(firedSpec(text, 0, '')) === meant) return text;
  throw new Error('the job holds a value that JSON cannot; spell it as text');
}

/** Percent-encoded, so that neither CloudFormation nor EventBridge takes any of it for syntax. Tokens stay tokens. */
function encode(text: string): string {
  const pieces = text.split(/(\$\{Token\[[^\]]*\]\})/);
  const encoded = pieces.map((piece, i) => (i % 2 === 0 ? encodeURIComponent(piece) : piece)).join('');
  if (encoded.length <= MAX_JOB_LENGTH) return encoded;
  throw new Error("the job is too long for a rule's input; shorten it, or move its rows to a file");
}
