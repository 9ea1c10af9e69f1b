import { expect, test } from 'vitest';
import { MAX_REQUEST_ATTEMPTS } from '../../lib/aws/connection.ts';
import { S3Store } from '../../lib/aws/s3/store.ts';
import { bytesOf, MIB, noise, range, summary, textOf } from '../storage/bytes.ts';
import { hangUp, hurriedClock, type Reply, reply, s3Error, serve, staySilent } from './scripted-server.ts';

const LOCATION = 's3://bucket/key';
const DIGITS = bytesOf('0123456789');

interface Fault {
  after: number;
  stream: 'breaks' | 'stalls';
}

function open(silenceMillis?: number): S3Store {
  return new S3Store({ clock: hurriedClock(), silenceMillis });
}

/** Answers a ranged GET of `content`. */
function object(content: Uint8Array, fault?: Fault): Reply {
  const etag = `"${summary(content)}"`;
  return (response, request) => {
    if ((request.headers['if-match'] ?? etag) !== etag) return s3Error(412, 'PreconditionFailed')(response, request);
    const [first, last] = (request.headers.range?.match(/\d+/g) ?? []).map(Number);
    const bytes = content.subarray(first, last + 1);
    response.writeHead(206, {
      etag,
      'content-length': bytes.length,
      'content-range': `bytes ${first}-${first + bytes.length - 1}/${content.length}`,
    });
    if (!fault || bytes.length <= fault.after) response.end(bytes);
    else response.write(bytes.subarray(0, fault.after), () => fault.stream === 'breaks' && response.socket?.end());
  };
}

test('reads a small object with one request, by path and with its key escaped', async () => {
  const requests = await serve(object(DIGITS));
  expect(textOf(await open().read('s3://bucket/a b+c%20/../é?#'))).toBe('0123456789');
  expect(requests.map(({ path }) => path)).toEqual(['/bucket/a%20b%2Bc%2520/../%C3%A9%3F%23']);
});

test('reads the rest of a large object from the same version', async () => {
  const content = noise(20 * MIB);
  const requests = await serve(object(content));
  expect(summary(await open().read(LOCATION))).toBe(summary(content));
  expect(requests.map(({ headers }) => 'if-match' in headers)).toEqual([false, true, true]);
});

test('reads under a tag with one conditional request', async () => {
  const requests = await serve(object(DIGITS));
  const readTagged = (tag: string) => open().readRanges(LOCATION, [{ start: 2, end: 4 }], tag);
  expect(textOf((await readTagged(`"${summary(DIGITS)}"`))[0])).toBe('23');
  await expect(readTagged('"earlier"')).rejects.toMatchObject({ kind: 'conflict' });
  expect(requests).toHaveLength(2);
});

test('fetches near ranges together, and far ones at the same time', async () => {
  const answer = object(noise(4 * MIB));
  const held: Parameters<Reply>[] = [];
  const requests = await serve((...exchange) => {
    if (held.push(exchange) === 2) for (const waiting of held) answer(...waiting);
  });
  await open().readRanges(LOCATION, [range(3 * MIB, 3 * MIB + 1), range(0, 10), range(500, 600)]);
  expect(requests.map(({ headers }) => headers.range).sort()).toEqual(['bytes=0-599', `bytes=${3 * MIB}-${3 * MIB}`]);
});

test('tries again after throttling, a server error and a lost reply', async () => {
  await serve(s3Error(503, 'SlowDown'), s3Error(500, 'InternalError'), hangUp, object(DIGITS));
  expect(textOf(await open().read(LOCATION))).toBe('0123456789');
});

test('tries again when no reply comes', async () => {
  await serve(staySilent, object(DIGITS));
  expect(textOf(await open(200).read(LOCATION))).toBe('0123456789');
});

test.each(['breaks', 'stalls'] as const)('resumes a stream that %s where it stopped', async (stream) => {
  const requests = await serve(object(DIGITS, { after: 4, stream }), object(DIGITS));
  expect((await open(500).readRanges(LOCATION, [range(1, 9)])).map(textOf)).toEqual(['12345678']);
  expect(requests.at(-1)?.headers).toMatchObject({ range: 'bytes=5-8', 'if-match': `"${summary(DIGITS)}"` });
});

test('resumes for as long as each attempt brings something', async () => {
  const content = noise(3 * MAX_REQUEST_ATTEMPTS);
  await serve(object(content, { after: 1, stream: 'breaks' }));
  expect(summary(await open().read(LOCATION))).toBe(summary(content));
});

test('gives up on a stream that always breaks at once', async () => {
  const requests = await serve(object(DIGITS, { after: 0, stream: 'breaks' }));
  await expect(open().read(LOCATION)).rejects.toMatchObject({ kind: 'unavailable' });
  expect(requests).toHaveLength(MAX_REQUEST_ATTEMPTS);
});

test('starts over when the object is replaced in the middle of a read', async () => {
  await serve(object(DIGITS, { after: 4, stream: 'breaks' }), object(bytesOf('abcdefghijkl')));
  expect(textOf(await open().read(LOCATION))).toBe('abcdefghijkl');
});

test('never returns ranges from two versions', async () => {
  await serve(object(noise(4 * MIB, 1)), object(noise(4 * MIB, 2)));
  await expect(open().readRanges(LOCATION, [range(0, 1), range(3 * MIB, 4 * MIB)])).rejects.toMatchObject({
    kind: 'unavailable',
    message: 'cannot read s3://bucket/key: it was replaced while it was being read',
  });
});

test('refuses the whole object in place of a range', async () => {
  await serve(reply(200, '0123456789', { 'content-length': '10' }));
  await expect(open().readRanges(LOCATION, [range(2, 4)])).rejects.toThrow('ignored the range');
});

test.each([
  [404, 'NoSuchKey', 'not-found', 's3://bucket/key does not exist'],
  [404, 'NoSuchBucket', 'unavailable', 'create the bucket bucket, or correct its name'],
  [403, 'AccessDenied', 'unavailable', 'allow these credentials s3:GetObject and s3:ListBucket'],
])('reports %i %s at once', async (status, code, kind, text) => {
  const requests = await serve(s3Error(status, code));
  await expect(open().read(LOCATION)).rejects.toMatchObject({ kind, message: expect.stringContaining(text) });
  expect(requests).toHaveLength(1);
});

test('explains a refused HEAD, which has no body', async () => {
  await serve(reply(403));
  await expect(open().stat(LOCATION)).rejects.toThrow('HTTP status 403; allow these credentials s3:GetObject');
});

test('checks once that a bucket exists before it calls an object missing', async () => {
  const requests = await serve(reply(404), reply(200, '<ListBucketResult/>'), reply(404));
  const store = open();
  expect([await store.stat(LOCATION), await store.stat(LOCATION)]).toEqual([undefined, undefined]);
  expect(requests.map(({ method }) => method)).toEqual(['HEAD', 'GET', 'HEAD']);
});

test.each(['/tmp/file', 's3://', 's3:///key'])('refuses the location %s', async (location) => {
  await expect(open().read(location)).rejects.toMatchObject({ kind: 'invalid' });
});
