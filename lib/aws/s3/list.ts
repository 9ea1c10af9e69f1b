import { type _Object, ListObjectsV2Command, type ListObjectsV2CommandInput } from '@aws-sdk/client-s3';
import type { ListOptions, StoredObject } from '../../storage/store.ts';
import { accessing, type S3Address, type S3Connection } from './connection.ts';

/** A listing jumps over the names in a subfolder that sort before this, as nearly all do. */
const LAST_CHARACTER = '~';

export interface ListedObject extends Pick<StoredObject, 'size' | 'modified' | 'tag'> {
  key: string;
}

/** Every key below a folder, folder markers included, a page at a time. A shallow listing marks each subfolder. */
export async function* listPages(
  s3: S3Connection,
  folder: S3Address,
  { shallow, startsWith = '', limit, without = [] }: ListOptions = {},
): AsyncGenerator<ListedObject[]> {
  const stem = folder.Key.replace(/\/+$/, '');
  // XML cannot carry every character of a key, and turns a carriage return into a line feed.
  const request = {
    Bucket: folder.Bucket,
    Prefix: (stem && `${stem}/`) + startsWith,
    Delimiter: shallow ? '/' : undefined,
    MaxKeys: limit,
    EncodingType: 'url',
  } as const;
  const skipped = without.map((path) => `${stem && `${stem}/`}${path}/`);
  const skippedFolderOf = (key = ''): string | undefined => skipped.find((prefix) => key.startsWith(prefix));
  for (let from: { ContinuationToken?: string; StartAfter?: string } = {}; ; ) {
    const input: ListObjectsV2CommandInput = { ...request, ...from };
    const page = await accessing('list', folder, () => s3.send(ListObjectsV2Command, input));
    const markers: _Object[] = (page.CommonPrefixes ?? []).map(({ Prefix }) => ({
      Key: Prefix,
      LastModified: new Date(0),
    }));
    const objects = [...(page.Contents ?? []), ...markers].map(({ Key = '', Size = 0, LastModified, ETag = '' }) => ({
      key: page.EncodingType === 'url' ? decodeKey(Key) : Key,
      size: Size,
      modified: Number(LastModified),
      tag: ETag,
    }));
    yield objects.filter(({ key }) => !skippedFolderOf(key));
    const { NextContinuationToken: ContinuationToken } = page;
    const endedIn = shallow ? undefined : skippedFolderOf(objects.at(-1)?.key);
    if (!ContinuationToken) return;
    const skips = endedIn && (objects.at(-1) as ListedObject).key < endedIn + LAST_CHARACTER;
    from = skips ? { StartAfter: endedIn + LAST_CHARACTER } : { ContinuationToken };
  }
}

/** S3 encodes keys as a form does: a space is `+`, and a plus is `%2B`. */
export function decodeKey(encoded: string): string {
  return decodeURIComponent(encoded.replaceAll('+', ' '));
}
