import { beforeEach, describe, expect, test } from 'vitest';
import { mapConcurrently } from '../../lib/core/collections.ts';
import { below, type Store } from '../../lib/storage/store.ts';
import { bytesOf, MIB, noise, range, summary, textOf } from './bytes.ts';

export interface StoreFixture {
  store: Store;
  /** A folder that holds nothing yet. */
  root: string;
}

const LITERAL_NAMES = [
  'a b',
  'a+b',
  'a%20b',
  '100%',
  'k=v&x?y#z',
  `<'">`,
  ' padded ',
  'back\\slash',
  'line\r\nbreak',
  'bell\u0007',
  '日本語',
  'данные',
  '😀',
  '～',
];

/** The promises of `Store`, as tests that every implementation must pass. */
export function storeContract(name: string, open: () => Promise<StoreFixture>): void {
  describe(`${name} as a store`, () => {
    let store: Store;
    let root: string;
    beforeEach(async () => {
      ({ store, root } = await open());
    });

    const at = (path: string): string => below(root, path);
    const read = async (path: string): Promise<string> => textOf(await store.read(at(path)));
    const paths = async (folder = root): Promise<string[]> =>
      (await store.list(folder)).map(({ location }) => location.slice(root.length + 1));
    const writeAll = (names: string[]): Promise<unknown> =>
      mapConcurrently(names, 8, (path) => store.write(at(path), bytesOf(path), { scratch: true }));

    test('reads what was last written', async () => {
      await store.write(at('a/b'), bytesOf('the first'));
      await store.write(at('a/b'), bytesOf('second'));
      expect(await read('a/b')).toBe('second');
    });

    test('writes only the bytes that a view shows', async () => {
      const view = bytesOf('abcdef').subarray(2, 4);
      await store.write(at('written'), view);
      await store.create(at('created'), view);
      expect([await read('written'), await read('created')]).toEqual(['cd', 'cd']);
    });

    test('reads ranges under a tag only for as long as the object has it', async () => {
      await store.write(at('a'), bytesOf('the first'));
      const [{ tag }] = await store.list(root);
      const readTagged = (start: number, end: number) => store.readRanges(at('a'), [{ start, end }], tag);
      expect(textOf((await readTagged(4, 9))[0])).toBe('first');
      await store.write(at('a'), bytesOf('second'));
      for (const [start, end] of [
        [0, 3],
        [7, 9],
        [0, 0],
      ]) {
        await expect(readTagged(start, end)).rejects.toMatchObject({ kind: 'conflict' });
      }
    });

    test('lists a folder without some of its subfolders', async () => {
      await writeAll(['a/b/c', 'a/b/d/e', 'a/bb', 'a/c/b/f', 'b/g', 'c']);
      const listed = await store.list(root, { without: ['a/b', 'c'] });
      expect(listed.map(({ location }) => location)).toEqual(['a/bb', 'a/c/b/f', 'b/g', 'c'].map(at));
    });

    test('keeps an empty object', async () => {
      await store.write(at('written'), new Uint8Array());
      await store.upload(at('uploaded')).finish();
      expect([await read('written'), await read('uploaded')]).toEqual(['', '']);
      expect(await store.stat(at('written'))).toMatchObject({ size: 0 });
    });

    test.each(['absent', 'folder', 'folder/file/below'])('finds no object at %s', async (path) => {
      await writeAll(['folder/file']);
      const missing = { kind: 'not-found', message: expect.stringContaining(at(path)) };
      await expect(store.read(at(path))).rejects.toMatchObject(missing);
      await expect(store.readRanges(at(path), [{ start: 0, end: 1 }])).rejects.toMatchObject(missing);
      expect(await store.stat(at(path))).toBeUndefined();
    });

    test('tells the same size and time in a listing as for one object', async () => {
      await writeAll(['five!']);
      const object = { location: at('five!'), size: 5, modified: expect.closeTo(Date.now(), -6) };
      const found = await store.stat(at('five!'));
      expect(found).toMatchObject(object);
      expect(await store.list(root)).toEqual([{ ...object, tag: found?.tag }]);
    });

    test('gives other content of the same size another tag', async () => {
      await store.write(at('f'), bytesOf('one'));
      const before = await store.stat(at('f'));
      await store.write(at('f'), bytesOf('two'));
      expect((await store.stat(at('f')))?.tag).not.toBe(before?.tag);
    });

    test('moves an object over another or to a new name, and a late repeat does nothing', async () => {
      await writeAll(['a b+%20', 'other', 'old']);
      await Promise.all([store.move(at('a b+%20'), at('old')), store.move(at('a b+%20'), at('old'))]);
      await store.move(at('other'), at('k=日本/new'));
      expect([await read('old'), await read('k=日本/new')]).toEqual(['a b+%20', 'other']);
      await store.write(at('old'), bytesOf('later'));
      await store.move(at('a b+%20'), at('old'));
      expect(await read('old')).toBe('later');
      expect(await paths()).toEqual(['k=日本/new', 'old']);
    });

    test('reads ranges that overlap, repeat, are empty or are out of order', async () => {
      await store.write(at('f'), bytesOf('0123456789'));
      const ranges = [range(7, 10), range(0, 3), range(2, 8), range(4, 4), range(0, 3), range(10, 10)];
      expect((await store.readRanges(at('f'), ranges)).map(textOf)).toEqual(['789', '012', '234567', '', '012', '']);
      expect((await store.readRanges(at('f'), [range(3, 3)])).map(textOf)).toEqual(['']);
      expect(await store.readRanges(at('f'), [])).toEqual([]);
    });

    test.each([range(5, 11), range(10, 11), range(5 * MIB, 6 * MIB)])('finds %o of ten bytes corrupt', async (past) => {
      await store.write(at('f'), bytesOf('0123456789'));
      await expect(store.readRanges(at('f'), [range(0, 1), past])).rejects.toMatchObject({ kind: 'corrupt' });
    });

    test('uploads a large object in uneven pieces, and reads it whole and by range', async () => {
      const content = noise(21 * MIB + 5);
      const upload = store.upload(at('large'));
      const cuts = [0, 1, 1, 3 * MIB, 17 * MIB + 7, content.length];
      for (let i = 1; i < cuts.length; i++) await upload.write(content.subarray(cuts[i - 1], cuts[i]));
      expect(await store.stat(at('large'))).toBeUndefined();
      expect(await paths()).toEqual([]);
      await upload.finish();

      expect(summary(await store.read(at('large')))).toBe(summary(content));
      const ranges = [range(content.length - 8, content.length), range(3, 18 * MIB), range(8 * MIB - 1, 8 * MIB + 1)];
      expect((await store.readRanges(at('large'), ranges)).map(summary)).toEqual(
        ranges.map(({ start, end }) => summary(content.subarray(start, end))),
      );
    });

    test.each([10, 9 * MIB])('keeps the old object when an upload of %i bytes is aborted', async (size) => {
      await writeAll(['old']);
      const upload = store.upload(at('old'));
      await upload.write(noise(size));
      await upload.abort();
      await upload.abort();
      expect(await read('old')).toBe('old');
      expect(await paths()).toEqual(['old']);
    });

    test('creates an object only where there is none', async () => {
      expect(await store.create(at('f'), bytesOf('first'))).toBe(true);
      expect(await store.create(at('f'), bytesOf('second'))).toBe(false);
      expect(await read('f')).toBe('first');
      await store.delete([at('f')]);
      expect(await store.create(at('f'), bytesOf('third'))).toBe(true);
    });

    test('lets one of twenty racing creators win', async () => {
      const rivals = Array.from({ length: 20 }, (_, index) => `rival ${index}`);
      const won = await Promise.all(rivals.map((rival) => store.create(at('new/prize'), bytesOf(rival))));
      expect(rivals.filter((_, index) => won[index])).toEqual([await read('new/prize')]);
      expect(await paths()).toEqual(['new/prize']);
    });

    test('lists a folder in order and at any depth, without its namesakes', async () => {
      await writeAll(['t/s-9', 't/s-10', 't/a/b/c', 't/a-1', 't2/other', 't.txt']);
      const expected = ['t/a-1', 't/a/b/c', 't/s-10', 't/s-9'];
      expect(await paths(at('t'))).toEqual(expected);
      expect(await paths(at('t/'))).toEqual(expected);
      expect(await paths(at('absent'))).toEqual([]);
      expect(await paths(at('t.txt'))).toEqual([]);
    });

    test('leaves subfolders out of a shallow listing', async () => {
      await writeAll(['t/b', 't/a', 't/a-folder/file', 't/z/y/x', 't2/other', 'deep/only/below']);
      const shallow = async (folder: string): Promise<string[]> =>
        (await store.list(at(folder), { shallow: true })).map(({ location }) => location);
      expect(await shallow('t')).toEqual([at('t/a'), at('t/b')]);
      expect(await shallow('t/')).toEqual([at('t/a'), at('t/b')]);
      expect(await shallow('deep')).toEqual([]);
      expect(await shallow('absent')).toEqual([]);
    });

    test('narrows a listing to the start of a name, and to its first objects', async () => {
      await writeAll(['t/a', 't/v1', 't/v10', 't/v1x/deep', 't/v2', 'tv1']);
      const listed = async (options: object): Promise<string[]> =>
        (await store.list(at('t'), options)).map(({ location }) => location);
      expect(await listed({ startsWith: 'v1' })).toEqual(['t/v1', 't/v10', 't/v1x/deep'].map((path) => at(path)));
      expect(await listed({ limit: 2 })).toEqual([at('t/a'), at('t/v1')]);
    });

    test('lists just the subfolders of a folder', async () => {
      await writeAll(['t/file', 't/a/one', 't/a/two', 't/z/y/x', 't2/other/file']);
      const folders = async (folder: string): Promise<string[]> =>
        (await store.list(at(folder), { folders: true })).map(({ location }) => location);
      expect(await folders('t')).toEqual([at('t/a'), at('t/z')]);
      expect(await folders('t/')).toEqual([at('t/a'), at('t/z')]);
      expect(await folders('absent')).toEqual([]);
    });

    test('takes names literally', async () => {
      const names = LITERAL_NAMES.map((name) => `${name}/${name}`);
      await writeAll(names);
      expect(await paths()).toEqual(names.toSorted());
      expect(await Promise.all(names.map(read))).toEqual(names);
      for (const name of LITERAL_NAMES) expect(await paths(at(name))).toEqual([`${name}/${name}`]);
      await store.delete(names.map(at));
      expect(await paths()).toEqual([]);
    });

    test('deletes the named objects, and counts missing ones as deleted', async () => {
      await writeAll(['a', 'b', 'c']);
      await store.delete([at('a'), at('absent'), at('c')]);
      await store.delete([]);
      expect(await paths()).toEqual(['b']);
    });

    test('lists and deletes a folder of over a thousand objects, and spares its namesakes', async () => {
      const names = Array.from({ length: 1005 }, (_, index) => `t/${index % 3}/${index}`);
      await writeAll([...names, 't2/other', 't.txt']);
      expect(await paths(at('t'))).toEqual(names.toSorted());
      await store.deleteFolder(at('t'));
      await store.deleteFolder(at('absent'));
      expect(await paths()).toEqual(['t.txt', 't2/other']);
    });

    test('takes no object for a folder, and no folder for an object, when it deletes', async () => {
      await writeAll(['file', 'folder/file']);
      await store.deleteFolder(at('file'));
      await store.delete([at('folder')]);
      expect(await paths()).toEqual(['file', 'folder/file']);
    });
  });
}
