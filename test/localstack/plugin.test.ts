/** The behaviours of AWS that the emulator has only through our plug-in. */
import { setTimeout } from 'node:timers/promises';
import {
  CreateStateMachineCommand,
  DescribeExecutionCommand,
  type DescribeExecutionOutput,
  SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import { beforeAll, expect, test, vi } from 'vitest';
import { S3Store } from '../../lib/aws/s3/store.ts';
import { bytesOf, MIB, noise, textOf } from '../storage/bytes.ts';

const NAME = `plugin-${Date.now()}`;
const ROLE = 'arn:aws:iam::000000000000:role/any';
const PATIENCE = { timeout: 120_000, interval: 250 };
const endpoint = process.env.AWS_ENDPOINT_URL;
const store = new S3Store();

const handler = `exports.handler = async (event) => {
  if (event.Records) {
    await fetch(process.env.AWS_ENDPOINT_URL + '/${NAME}/batches/' + event.Records.length, { method: 'PUT' });
  }
  if (event.act === 'throw') throw new RangeError('too far');
  if (event.act === 'die') process.kill(process.pid, 'SIGKILL');
  if (event.act === 'hang') await new Promise((resolve) => setTimeout(resolve, 600000));
  return { event, node: process.version, pid: process.pid };
};`;

const distributedMap = {
  Type: 'Map',
  MaxConcurrency: 1,
  ItemProcessor: {
    ProcessorConfig: { Mode: 'DISTRIBUTED', ExecutionType: 'STANDARD' },
    StartAt: 'Check',
    States: {
      Check: { Type: 'Choice', Choices: [{ Variable: '$.ok', BooleanEquals: true, Next: 'Pass' }], Default: 'Fail' },
      Pass: { Type: 'Succeed' },
      Fail: { Type: 'Fail', Error: 'Refused' },
    },
  },
  ItemReader: {
    Resource: 'arn:aws:states:::s3:getObject',
    ReaderConfig: { InputType: 'JSON' },
    Parameters: { Bucket: NAME, 'Key.$': '$.key' },
  },
  End: true,
};

const Resources = {
  Bucket: { Type: 'AWS::S3::Bucket', Properties: { BucketName: NAME } },
  Queue: { Type: 'AWS::SQS::Queue', Properties: { QueueName: NAME } },
  Function: {
    Type: 'AWS::Lambda::Function',
    Properties: {
      FunctionName: NAME,
      Runtime: 'nodejs24.x',
      Handler: 'index.handler',
      Timeout: 5,
      Role: ROLE,
      Code: { ZipFile: handler },
    },
  },
  Batches: {
    Type: 'AWS::Lambda::EventSourceMapping',
    Properties: {
      EventSourceArn: { 'Fn::GetAtt': ['Queue', 'Arn'] },
      FunctionName: { Ref: 'Function' },
      BatchSize: 3,
      MaximumBatchingWindowInSeconds: 300,
    },
  },
  Machine: {
    Type: 'AWS::StepFunctions::StateMachine',
    Properties: {
      StateMachineName: NAME,
      RoleArn: ROLE,
      DefinitionString: JSON.stringify({ StartAt: 'Map', States: { Map: distributedMap } }),
    },
  },
};

/** LocalStack routes by the scope of a signature and checks none, which spares us three more SDK clients. */
async function query(service: string, parameters: Record<string, string>): Promise<string> {
  const authorization = `AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/${service}/aws4_request`;
  const body = new URLSearchParams(parameters);
  return (await fetch(`${endpoint}/`, { method: 'POST', headers: { authorization }, body })).text();
}

async function invoke(event: object): Promise<Record<string, unknown>> {
  const url = `${endpoint}/2015-03-31/functions/${NAME}/invocations`;
  return JSON.parse(await (await fetch(url, { method: 'POST', body: JSON.stringify(event) })).text());
}

/** Copies one key of the bucket to another, and gives the status of the reply. */
async function copy(from: string, to: string, condition: Record<string, string> = {}): Promise<number> {
  const headers = { 'x-amz-copy-source': `${NAME}/${from}`, ...condition };
  return (await fetch(`${endpoint}/${NAME}/${to}`, { method: 'PUT', headers })).status;
}

async function runMap(key: string, items: object[]): Promise<DescribeExecutionOutput> {
  await store.write(`s3://${NAME}/${key}`, bytesOf(JSON.stringify(items)));
  return execute(`arn:aws:states:us-east-1:000000000000:stateMachine:${NAME}`, JSON.stringify({ key }));
}

async function execute(stateMachineArn: string | undefined, input?: string): Promise<DescribeExecutionOutput> {
  const client = new SFNClient();
  const { executionArn } = await client.send(new StartExecutionCommand({ stateMachineArn, input }));
  return vi.waitUntil(async () => {
    const execution = await client.send(new DescribeExecutionCommand({ executionArn }));
    return execution.status !== 'RUNNING' && execution;
  }, PATIENCE);
}

beforeAll(async () => {
  const TemplateBody = JSON.stringify({ Resources });
  await query('cloudformation', { Action: 'CreateStack', StackName: NAME, TemplateBody });
  await vi.waitFor(async () => {
    expect(await query('cloudformation', { Action: 'DescribeStacks', StackName: NAME })).toContain('CREATE_COMPLETE');
  }, PATIENCE);
});

test('a function runs on Node 24 and stays warm', async () => {
  const event = { text: '日本語\n'.repeat(50_000) };
  const first = await invoke(event);
  expect(first).toMatchObject({ event, node: expect.stringMatching(/^v24\./) });
  expect((await invoke({})).pid).toBe(first.pid);
});

test.each([
  ['throw', 'RangeError'],
  ['die', 'Runtime.ExitError'],
  ['hang', 'Sandbox.Timedout'],
])('a function told to %s reports %s, and runs again', async (act, errorType) => {
  expect(await invoke({ act })).toMatchObject({ errorType });
  expect(await invoke({})).toMatchObject({ event: {} });
});

test("an invocation that Lambda refuses fails its state with the error's own name", async () => {
  const Call = { Type: 'Task', Resource: 'arn:aws:lambda:us-east-1:000000000000:function:absent', End: true };
  const machine = {
    name: `${NAME}-refused`,
    roleArn: ROLE,
    definition: JSON.stringify({ StartAt: 'Call', States: { Call } }),
  };
  const { stateMachineArn } = await new SFNClient().send(new CreateStateMachineCommand(machine));
  expect(await execute(stateMachineArn)).toMatchObject({ error: 'Lambda.ResourceNotFoundException' });
});

test('a Distributed Map fails with one of its children', async () => {
  expect(await runMap('failing', [{ ok: true }, { ok: false }])).toMatchObject({
    status: 'FAILED',
    error: 'States.ExceedToleratedFailureThreshold',
  });
});

test('one worker of a Distributed Map gets through more than a thousand items', async () => {
  expect(await runMap('long', Array(1200).fill({ ok: true }))).toMatchObject({ status: 'SUCCEEDED' });
});

test('a queue holds its messages until a batch is full', async () => {
  const QueueUrl = `${endpoint}/queue/us-east-1/000000000000/${NAME}`;
  for (const MessageBody of ['a', 'b', 'c']) {
    await query('sqs', { Action: 'SendMessage', QueueUrl, MessageBody });
    await setTimeout(1000);
  }
  const batches = `s3://${NAME}/batches`;
  await vi.waitUntil(async () => (await store.list(batches)).length > 0, PATIENCE);
  expect(await store.list(batches)).toMatchObject([{ location: `${batches}/3` }]);
});

test.each<Record<string, string>>([{ 'if-match': '"another"' }, { 'if-none-match': '*' }])(
  'a copy that %o refuses leaves its target as it was',
  async (condition) => {
    await store.write(`s3://${NAME}/refused`, bytesOf('new'));
    await store.write(`s3://${NAME}/kept`, bytesOf('old'));
    expect(await copy('refused', 'kept', condition)).toBe(412);
    expect(textOf(await store.read(`s3://${NAME}/kept`))).toBe('old');
  },
);

test('a copy whose source is deleted meanwhile happens whole or not at all', async () => {
  // A large object keeps the copy under way while the delete comes.
  const content = noise(32 * MIB);
  for (const delay of [0, 10, 30]) {
    const [source, target] = [`deleted-${delay}`, `copied-${delay}`];
    await store.write(`s3://${NAME}/${source}`, content);
    await store.write(`s3://${NAME}/${target}`, bytesOf('old'));
    const deleted = setTimeout(delay).then(() => store.delete([`s3://${NAME}/${source}`]));
    const [status] = await Promise.all([copy(source, target), deleted]);
    expect([200, 404]).toContain(status);
    expect((await store.read(`s3://${NAME}/${target}`)).length).toBe(status === 200 ? content.length : 3);
  }
});
