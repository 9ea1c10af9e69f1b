import { describe, expect, test } from 'vitest';
import { range } from '../../../lib/core/collections.ts';
import { typeName } from '../../../lib/core/type-syntax.ts';
import { load } from '../../files/text/load.ts';
import { landed, TARGETS } from './landed.ts';

const lines = (rows: object[]): string => rows.map((row) => JSON.stringify(row)).join('\n');
const objectOf = (keys: number[], value: (key: number) => unknown = (key) => key) =>
  Object.fromEntries(keys.map((key) => [`k${key}`, value(key)]));
const sparse = (count: number, first = 0) => range(count).map((i) => ({ id: first + i, m: objectOf([first + i]) }));
const typesOf = async (lake, target) => (await lake.read(target)).fields.map(({ type }) => typeName(type));

describe('objects with many different keys', () => {
  test.each([
    ['200 sparse keys', sparse(200), /^ROW<k0 BIGINT/],
    ['201 sparse keys', sparse(201), /^MAP<STRING, BIGINT>$/],
    ['1,000 dense keys', [{ id: 0, m: objectOf(range(1000)) }], /^ROW<k0 BIGINT/],
    ['1,001 dense keys', [{ id: 0, m: objectOf(range(1001)) }], /^MAP<STRING, BIGINT>$/],
    ['more keys than a file may have columns', sparse(25_000), /^MAP<STRING, BIGINT>$/],
    ['a late fraction', [...sparse(11_000), { id: 0, m: { k0: 0.5 } }], /^MAP<STRING, DOUBLE>$/],
    ['an early text', [{ id: 0, m: { k0: 'x' } }, ...sparse(11_000)], /^MAP<STRING, STRING>$/],
    [
      'objects as values',
      range(7000).map((id) => ({ id, m: [objectOf([id], () => ({ a: id, b: true }))] })),
      /^ARRAY<MAP<STRING, ROW<a BIGINT, b BOOLEAN>>>$/,
    ],
    [
      'such objects as values',
      range(700).map((id) => ({ id, m: objectOf([id], () => objectOf(range(40).map((i) => 40 * id + i))) })),
      /^MAP<STRING, MAP<STRING, BIGINT>>$/,
    ],
  ])('are typed by %s', async (_, rows, type) => {
    const { fields, rows: read } = await load(lines(rows));
    expect(typeName(fields[1].type)).toMatch(type);
    expect(read).toHaveLength(rows.length);
  });

  test('are refused if one has a key twice', async () => {
    await expect(load(`${lines(sparse(11_000))}\n{"m":{"a":1,"a":2}}`)).rejects.toThrow(/line 11001.*"a" is repeated/);
  });

  test.each(Object.keys(TARGETS))('of several files make one MAP in a %s target', async (kind) => {
    const files = { 'a.json': lines(sparse(150, 1)), 'b.json': lines(sparse(150, 151)) };
    const { lake, target, merge, rows } = await landed('id INT', [{ id: 1 }], files, { kind });
    await merge({ evolveSchema: true });
    expect((await typesOf(lake, target))[1]).toMatch(/^MAP<STRING( NOT NULL)?, BIGINT>$/);
    expect(new Map(await rows())).toEqual(new Map(sparse(300, 1).map(({ id, m }) => [id, m])));
  });

  test('stay a ROW or a MAP as the target has them, while it gains fields', async () => {
    const wide = range(300).map((key) => `k${key} INT`);
    const given = sparse(301).map(({ id, m }) => ({ id, m, box: { tags: { a: id }, added: true } }));
    const schema = `id INT, m ROW<${wide}>, box ROW<tags MAP<STRING, INT>>`;
    const { lake, target, merge, rows } = await landed(schema, [], { 'a.json': lines(given) });
    await merge({ evolveSchema: true });
    const [, m, box] = await typesOf(lake, target);
    expect(m).toMatch(/k299 INT, k300 BIGINT>$/);
    expect(box).toBe('ROW<tags MAP<STRING, INT>, added BOOLEAN>');
    expect(new Map((await rows()).map(([id, ...rest]) => [id, rest])).get(300)).toMatchObject([
      { k300: 300 },
      given[300].box,
    ]);
  });
});
