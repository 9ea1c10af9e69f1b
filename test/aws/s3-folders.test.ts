import { expect, test } from 'vitest';
import { S3Store } from '../../lib/aws/s3/store.ts';
import { hurriedClock, type Received, type Reply, reply, s3Error, serve } from './scripted-server.ts';

function open(): S3Store {
  return new S3Store({ clock: hurriedClock() });
}

function page(keys: string[], next?: string): Reply {
  const details = '<Size>3</Size><LastModified>1970-01-01T00:00:01Z</LastModified>';
  const contents = keys.map((key) => `<Contents><Key>${key}</Key>${details}</Contents>`).join('');
  const token = next ? `<NextContinuationToken>${next}</NextContinuationToken>` : '';
  return reply(200, `<ListBucketResult><EncodingType>url</EncodingType>${contents}${token}</ListBucketResult>`);
}

function deleted(codes: Record<string, string> = {}): Reply {
  const errors = Object.entries(codes).map(([key, code]) => `<Error><Key>${key}</Key><Code>${code}</Code></Error>`);
  return reply(200, `<DeleteResult>${errors.join('')}</DeleteResult>`);
}

function keysOf({ body }: Received): string[] {
  return String(body).match(/(?<=<Key>)[^<]*/g) ?? [];
}

test('lists every page, past one that is empty and one that is throttled', async () => {
  const requests = await serve(page(['t/a'], 'one'), page([], 'two'), s3Error(503, 'SlowDown'), page(['t/b']));
  expect(await open().list('s3://bucket/t')).toEqual([
    { location: 's3://bucket/t/a', size: 3, modified: 1000, tag: '' },
    { location: 's3://bucket/t/b', size: 3, modified: 1000, tag: '' },
  ]);
  expect(requests.map(({ query }) => query.get('continuation-token'))).toEqual([null, 'one', 'two', 'two']);
});

test('jumps over a subfolder that is left out', async () => {
  const requests = await serve(page(['t/a', 't/own/_1'], 'one'), page(['t/own/é'], 'two'), page(['t/z']));
  const listed = await open().list('s3://bucket/t', { without: ['own'] });
  expect(listed.map(({ location }) => location)).toEqual(['s3://bucket/t/a', 's3://bucket/t/z']);
  const starts = requests.map(({ query }) => [query.get('start-after'), query.get('continuation-token')]);
  expect(starts).toEqual([
    [null, null],
    ['t/own/~', null],
    [null, 'two'],
  ]);
});

test('asks again for a page that breaks off', async () => {
  const broken: Reply = (response) => {
    response.writeHead(200, { 'content-length': 999 }).write('<ListBucketResult>', () => response.socket?.end());
  };
  await serve(broken, page(['t/a']));
  expect(await open().list('s3://bucket/t')).toHaveLength(1);
});

test('decodes listed keys, and leaves out folder markers', async () => {
  const requests = await serve(page(['a+b', 'a%2Bb', 'a%0D', 'marker/']));
  const objects = await open().list('s3://bucket');
  expect(objects.map(({ location }) => location)).toEqual(['s3://bucket/a\r', 's3://bucket/a b', 's3://bucket/a+b']);
  expect(requests[0].query.get('prefix')).toBe('');
});

test('deletes a folder page by page, with its markers', async () => {
  const requests = await serve(page(['t/', 't/a'], 'more'), deleted(), page(['t/b']), deleted());
  await open().deleteFolder('s3://bucket/t/');
  expect(requests.map(keysOf)).toEqual([[], ['t/', 't/a'], [], ['t/b']]);
});

test('deletes in batches of a thousand for each bucket', async () => {
  const requests = await serve(deleted());
  await open().delete([...Array.from({ length: 1001 }, (_, index) => `s3://one/${index}`), 's3://two/key']);
  const batches = requests.map((request) => `${request.path} ${keysOf(request).length}`);
  expect(batches.sort()).toEqual(['/one/ 1', '/one/ 1000', '/two/ 1']);
});

test('sends again only the keys that failed', async () => {
  const requests = await serve(deleted({ a: 'NoSuchKey', b: 'InternalError' }), deleted());
  await open().delete(['s3://bucket/a', 's3://bucket/b', 's3://bucket/c']);
  expect(requests.map(keysOf)).toEqual([['a', 'b', 'c'], ['b']]);
});

test('names a key that may not be deleted', async () => {
  await serve(deleted({ a: 'InternalError', b: 'AccessDenied' }));
  await expect(open().delete(['s3://bucket/a', 's3://bucket/b'])).rejects.toMatchObject({
    kind: 'unavailable',
    message: 'cannot delete s3://bucket/b: AccessDenied; allow these credentials s3:DeleteObject',
  });
});

test('deletes on the condition of a tag, also when it tries again, and accepts that the condition fails', async () => {
  const requests = await serve(deleted({ a: 'PreconditionFailed', b: 'InternalError' }), deleted());
  const tags = new Map(Object.entries({ 's3://bucket/a': 'one', 's3://bucket/b': 'two' }));
  await open().delete([...tags.keys()], tags);
  expect(requests.map(({ body }) => String(body).match(/(?<=<ETag>)[^<]*/g))).toEqual([['one', 'two'], ['two']]);
});

test('deletes only the markers of a folder whose objects are to stay', async () => {
  const requests = await serve(page(['t/', 't/a', 't/b/']), deleted());
  await open().deleteFolder('s3://bucket/t', { onlyEmpty: true });
  expect(requests.map(keysOf)).toEqual([[], ['t/', 't/b/']]);
});
