import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { range } from '../../../lib/core/collections.ts';
import { landed } from './landed.ts';

const FILLER = 'x'.repeat(1000);
/** So many rows make a file large enough for speculation, and so many make two parts of it. */
const [SOME, MANY] = [1500, 17_000];

const jsonRows = (count: number): string =>
  range(count)
    .map((id) => `{"id":${id},"v":"${FILLER}"}\n`)
    .join('');
const csvRows = (count: number): string =>
  range(count)
    .map((id) => `${id},${FILLER},\n`)
    .join('');
/** The cut between the two parts falls in the middle. */
const around = (half: string, middle: string): string => half + middle + half;

async function write(content: string | Buffer, source = {}, job = {}) {
  const { lake } = await landed('id INT, v STRING, w STRING', [], { in: content }, { kind: 'append' });
  const { inserted, stats } = await lake.run({
    op: 'write',
    target: 'db.t',
    source: { files: ['in'], ...source },
    ...job,
  });
  const odd = await lake.rows({ table: 'db.t', where: 'id < 0' });
  return { inserted, passes: Math.round(stats.bytesRead / content.length), odd };
}

describe('a large text file that goes on as it begins', () => {
  test.each([
    ['CSV', () => `id,v,w\n${csvRows(MANY)}`],
    ['JSON Lines', () => jsonRows(MANY)],
  ])('is read once as %s', async (_, content) => {
    expect(await write(content())).toEqual({ inserted: MANY, passes: 1, odd: [] });
  });

  test('keeps every value, in batches that it sizes by their first rows', async () => {
    const rows = range(280_000).map((id) => ({ id, v: id % 1000 === 999 ? null : `${id}`.repeat(1 + (id >> 17)) }));
    const files = { in: rows.map((row) => JSON.stringify(row)).join('\n') };
    const { lake } = await landed('id INT, v STRING', [], files, { kind: 'append' });
    await lake.run({ op: 'write', target: 'db.t', source: { files: ['in'] } });
    const { values } = await lake.read('db.t');
    expect(values).toHaveLength(rows.length);
    expect(values.find(([id, v], row) => id !== row || v !== rows[row].v)).toBeUndefined();
  });

  test('has its errors on their true lines', async () => {
    await expect(write(`id,v,w\n${csvRows(MANY)}seven,,\n`)).rejects.toMatchObject({ line: MANY + 2, column: 'id' });
    await expect(write(`${jsonRows(MANY)}{"id":"seven","v":""}`)).rejects.toMatchObject({
      line: MANY + 1,
      column: 'id',
    });
  });
});

describe('a large text file that changes further down', () => {
  test('keeps a cell of CSV whole that holds rows where a part would begin', async () => {
    const cell = `a\n${'-2,b,c\n'.repeat(100)}d`;
    const { inserted, odd } = await write(`id,v,w\n${around(csvRows(MANY / 2), `-1,"${cell}",\n`)}`);
    expect([inserted, odd]).toEqual([MANY + 1, [[-1, cell, null]]]);
  });

  test('keeps a cell whole whose escaped line ends lie there', async () => {
    const lines = range(100).map(() => '-2,b,c');
    const content = `id,v,w\n${around(csvRows(MANY / 2), `-1,v,${lines.join('\\\n').replaceAll(',', '\\,')}\n`)}`;
    const { odd } = await write(content, { csv: { escape: '\\' } });
    expect(odd).toEqual([[-1, 'v', lines.join('\n')]]);
  });

  test('keeps a value of JSON whole that holds rows there', async () => {
    const value = `[\n${range(100)
      .map(() => '{"id":-2,"v":""}')
      .join(',\n')}]`;
    const { inserted, odd } = await write(around(jsonRows(MANY / 2), `{"id":-1,"v":${value}}\n`));
    expect([inserted, odd]).toEqual([MANY + 1, [[-1, value, null]]]);
  });

  test('is refused for an array that opens before a cut and never closes', async () => {
    const content = around(jsonRows(MANY / 2), `[{"id":-1,"v":"${FILLER}"}\n`);
    await expect(write(content)).rejects.toThrow(`line ${MANY / 2 + 2}: this is not valid JSON: expected a comma or ]`);
  });

  test('gives the values of a late key, also where the job names it or adds it', async () => {
    const content = `${jsonRows(SOME)}{"id":-1,"v":"a","w":"late"}`;
    expect((await write(content)).odd).toEqual([[-1, 'a', 'late']]);
    expect((await write(gzipSync(content, { level: 0 }))).odd).toEqual([[-1, 'a', 'late']]);
    expect((await write(content, { where: "w = 'late'" })).inserted).toBe(1);
    expect((await write(content.replace('"w"', '"z"'), {}, { evolveSchema: true })).odd).toEqual([
      [-1, 'a', null, 'late'],
    ]);
  });

  test('leaves no warning that only the head of the file bore out', async () => {
    const files = { a: `${jsonRows(SOME)}{"id":-1,"v":"a","z":7}`, b: '{"id":-2,"v":"b","z":null}' };
    const { lake, merge } = await landed('id INT, v STRING', [], files);
    expect((await merge({ evolveSchema: true }, { absent: 'null' })).warnings).toEqual([]);
    expect(await lake.rows({ table: 'db.t', where: 'z = 7' })).toEqual([[-1, 'a', 7]]);
  });

  test('does not let a row that lacks a key clear a stored value', async () => {
    const files = { 'a.json': `${jsonRows(SOME)}{"id":-1}` };
    const { lake, merge } = await landed('id INT, v STRING', [{ id: -1, v: 'kept' }], files);
    await expect(merge()).rejects.toThrow(/absent/);
    await merge({}, { absent: 'keep' });
    expect(await lake.rows({ table: 'db.t', where: 'id < 0' })).toEqual([[-1, 'kept']]);
  });

  test('gives a late key to an expression that makes the job infer another column', async () => {
    const files = { 'a.json': `${jsonRows(SOME)}{"id":-1,"v":"a","w":"late"}` };
    const { lake, merge } = await landed('id INT, v INT, w STRING', [], files);
    await merge({ whenNotMatched: [{ insert: { v: 'length(s.v)', w: 's.w' } }] });
    expect(await lake.rows({ table: 'db.t', where: 'id < 0' })).toEqual([[-1, 1, 'late']]);
  });
});
