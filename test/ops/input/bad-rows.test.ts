import { describe, expect, test } from 'vitest';
import { landed, TARGETS } from './landed.ts';

const tolerating = (max) => ({ badRows: { max, out: 'bad/' } });
const setAside = (lake, columns = ['line', 'text']) => lake.rows({ folder: 'bad/', columns });

describe.each(Object.keys(TARGETS))('in a %s target', (kind) => {
  test('bad rows are set aside once, up to their limit', async () => {
    const files = { 'a.csv': 'id,n\n1,5\n2,"o""ps"\n3,7,7\n4,8\n' };
    const { lake, merge, rows } = await landed('id INT, n INT', [], files, { kind, inlineBytes: 0 });
    await expect(merge({}, tolerating(1))).rejects.toMatchObject({ kind: 'invalid', file: 'a.csv', line: 3 });
    expect([await rows(), await lake.store.list('/data/bad')]).toEqual([[], []]);
    expect(await merge({ token: 'a' }, tolerating(2))).toMatchObject({ sourceCount: 2, inserted: 2, rejected: 2 });
    expect(await merge({ token: 'a' }, tolerating(2))).toMatchObject({ replayed: true, rejected: 2 });
    await merge({}, tolerating(2));
    expect(await rows()).toEqual([
      [1, 5],
      [4, 8],
    ]);
    expect(await lake.rows('bad/')).toEqual([
      ['a.csv', 3, expect.stringContaining('is not a valid INT'), '2,"o""ps"'],
      ['a.csv', 4, expect.stringContaining('expected 2 fields'), '3,7,7'],
    ]);
  });
});

test.each([
  ['{"id":2,"v":'],
  ['{"id":2,"v":"cut'],
  ['{"id":2,"v":["a",1e,"b"]}'],
  ['{"id":2,"v":["a"]} and more'],
  ['{"id":2,"v":["a",null]}'],
  ['{"id":2,"v":null}'],
  ['{"id":2}'],
  ['{"id":2,"id":2,"v":[]}'],
  ['{"v":[]}'],
  ['[1]'],
  ['oops'],
])('the line %s of JSON is one bad row', async (line) => {
  const files = { 'a.json': `{"id":1,"v":["x"]}\r\n${line}\r\n{"id":3,"v":["y"]}` };
  const { lake, merge, rows } = await landed('id INT, v ARRAY<STRING NOT NULL> NOT NULL', [], files);
  await merge({}, tolerating(1));
  expect(await rows()).toEqual([
    [1, ['x']],
    [3, ['y']],
  ]);
  expect(await setAside(lake)).toEqual([[2, line]]);
});

test('JSON that is not in lines loses rows with bad values, and fails on bad syntax', async () => {
  const files = { 'a.json': '[{"id":1},\n{"id":"x"}]', 'b.json': '{\n"id": 1,,\n"m":\n{"id":2}\n}\n' };
  const { merge } = await landed('id INT', [], files);
  expect(await merge({}, { files: ['a.json'], ...tolerating(9) })).toMatchObject({ inserted: 1, rejected: 1 });
  await expect(merge({}, { files: ['b.json'], ...tolerating(9) })).rejects.toThrow(/not valid JSON/);
});

test.each(['2,"open', '2,"a"b', '2', '2,\xff', ',a'])('the line %j of CSV is one bad row', async (line) => {
  const files = { 'a.csv': Buffer.from(`id,v\n1,a\n${line}\n3,b\n`, 'latin1') };
  const { lake, merge, rows } = await landed('id INT, v STRING', [], files, { kind: 'append' });
  await merge({}, tolerating(1));
  expect(await rows()).toEqual([
    [1, 'a'],
    [3, 'b'],
  ]);
  expect(await setAside(lake, ['line'])).toEqual([[3]]);
});

test('a row of Parquet that does not fit is kept whole, as JSON', async () => {
  const { lake, parquet, rows } = await landed('id INT, n INT NOT NULL', [], {});
  await parquet('a', 'id INT, n DOUBLE, note STRING', [{ id: 1, n: 1 }, { id: 2, n: 1.5, note: 'x' }, { id: 3 }]);
  await lake.run({ op: 'write', target: 'db.t', source: { files: ['a'], columns: ['id', 'n'], ...tolerating(2) } });
  expect(await rows()).toEqual([[1, 1]]);
  expect(await setAside(lake)).toEqual([
    [2, '{"id":2,"n":1.5,"note":"x"}'],
    [3, '{"id":3,"n":null,"note":null}'],
  ]);
});

test('a bad row of Parquet keeps its number and its text when a condition drops rows before it', async () => {
  const { lake, parquet, rows } = await landed('id INT NOT NULL, day INT, n INT', [], {});
  const stored = [
    { id: 1, day: 1, n: 0.5 },
    { id: 2, day: 2, n: 2 },
    { id: 3, day: 2, n: 3.5 },
    { id: null, day: 2, n: 4 },
    { id: null, day: 1, n: 5 },
  ];
  await parquet('a', 'id INT, day INT, n DOUBLE', stored);
  const write = (where: string, source = {}) =>
    lake.run({ op: 'write', target: 'db.t', source: { files: ['a'], where, ...source } });
  await expect(write('day > 1 AND id > 0')).rejects.toThrow('row 3, column "n"');
  await expect(write('day > 1 AND 6 / (id - 3) < 0')).rejects.toThrow(/row 3: .*by zero/);
  await expect(write('6 / (day - 1) > 0 AND day > 1')).rejects.toThrow(/row 1: .*by zero/);
  await write('day > 1', tolerating(2));
  expect(await rows()).toEqual([[2, 2, 2]]);
  expect(await setAside(lake)).toEqual([
    [3, '{"id":3,"day":2,"n":3.5}'],
    [4, '{"id":null,"day":2,"n":4}'],
  ]);
});

test('under clauses a row is bad only if nothing can be done with it', async () => {
  const files = { 'a.csv': 'id,v,op\n1,,D\n2,,U\n3,c,U\n4,x,skip\n' };
  const { lake, merge, rows } = await landed('id INT, v STRING NOT NULL', [{ id: 1, v: 'a' }], files);
  const whenMatched = [{ condition: "s.op = 'D'", delete: true }, { update: '*' }];
  await merge({ whenMatched, whenNotMatched: [{ condition: "s.op = 'U'", insert: '*' }] }, tolerating(1));
  expect(await rows()).toEqual([[3, 'c']]);
  expect(await setAside(lake)).toEqual([[3, '2,,U']]);
});

test('a row that evolveSchema makes room for is not bad, and neither is one that the condition drops', async () => {
  const { merge, rows } = await landed('id INT, n INT', [], { 'a.csv': 'id,n\n1,3000000000\n2,oops\n3,oops\n' });
  expect(await merge({ evolveSchema: true }, { where: 'id < 3', ...tolerating(1) })).toMatchObject({ rejected: 1 });
  expect(await rows()).toEqual([[1, 3000000000]]);
});

test('a dry run counts them and writes nothing', async () => {
  const { lake } = await landed('id INT', [], { 'a.csv': 'id\n1\nx\n' });
  const job = { op: 'write', target: 'db.t', source: { files: ['a.csv'], ...tolerating(1) } };
  expect(await lake.run(job, { dryRun: true })).toMatchObject({ inserted: 1, rejected: 1 });
  expect(await lake.store.list('/data/bad')).toEqual([]);
});

test("a bad row's key is not taken for missing", async () => {
  const { merge, rows } = await landed('id INT, n INT', [{ id: 1, n: 1 }], { 'a.csv': 'id,n\n1,x\n2,2\n' });
  const sync = { whenMatched: [{ update: '*' }], whenNotMatchedBySource: [{ delete: true }] };
  await expect(merge(sync, tolerating(1))).rejects.toThrow(/whenNotMatchedBySource/);
  expect(await rows()).toEqual([[1, 1]]);
});

test.each(['t/bad/', 'in/bad/', '/warehouse/db.db/t/bad/'])(
  'they cannot go to %s, where they would be read as rows',
  async (out) => {
    const { merge } = await landed('id INT', [], { 'in/a.csv': 'id\n1\n' }, { kind: 'folder' });
    await expect(merge({}, { files: ['in/**'], badRows: { max: 1, out } })).rejects.toThrow(/badRows\.out/);
  },
);
