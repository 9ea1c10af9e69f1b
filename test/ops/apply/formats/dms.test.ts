import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, test } from 'vitest';
import { replica } from './support.ts';

const PARTS = 'id INT, name STRING, price DECIMAL(9,2)';
const TIMED = { changes: { timestampColumn: 'changed_at' } };
const [LOAD, FIRST, SECOND] = ['LOAD00000001.csv', '20260301-090105123.csv', '20260301-090205000.csv'];
const at = (seconds: number) => `2026-03-01 09:00:${String(seconds).padStart(2, '0')}.000000`;

async function parquetOf(query: string) {
  const folder = mkdtempSync(join(tmpdir(), 'lakemerge-dms-'));
  const connection = await (await DuckDBInstance.create()).connect();
  await connection.run(`COPY (${query}) TO '${join(folder, 'a.parquet')}'`);
  const bytes = readFileSync(join(folder, 'a.parquet'));
  rmSync(folder, { recursive: true });
  return bytes;
}

describe.each(['db.t', 'ice.db.t'])('%s', (table) => {
  const files = {
    [LOAD]: `${at(7)},1,bolt,0.40\n${at(7)},2,"nut, hex",0.10\n${at(7)},4,"",\n`,
    [FIRST]: `U,${at(5)},1,bolt,0.45\nD,${at(9)},2,,\nI,${at(9)},3,pin,0.20\nU,${at(9)},3,pin,0.25\n`,
    [SECOND]: `U,${at(9)},3,pin,0.30\n`,
  };
  const expected = [
    [1, 'bolt', '0.45'],
    [3, 'pin', '0.30'],
    [4, '', null],
  ];

  test('takes the load first, and then the changes by time, file and line', async () => {
    const t = await replica('dms', PARTS, { table, inlineBytes: 0 });
    await t.apply(files, TIMED);
    await t.holds(expected);
  });

  test('ends the same from one job for each file, last to first', async () => {
    const t = await replica('dms', PARTS, { table });
    for (const name of [SECOND, FIRST, LOAD]) await t.apply({ [`${name.length}/${name}`]: files[name] }, TIMED);
    await t.holds(expected);
  });

  test('is created from Parquet, whose deletes have only keys, and gains a column', async () => {
    const t = await replica('dms', undefined, { table });
    await t.apply(
      {
        'LOAD00000001.parquet': await parquetOf(
          `SELECT '${at(7)}' changed_at, i::UINTEGER id, 'a' v FROM range(3) r(i)`,
        ),
      },
      TIMED,
    );
    const changes = `FROM (VALUES ('D', '${at(1)}', 0, NULL, NULL), ('U', '${at(2)}', 1, 'b', 5)) t("Op", changed_at, id, v, n)`;
    await t.apply({ '20260301-090105123.parquet': await parquetOf(changes) }, { ...TIMED, evolveSchema: true });
    await t.holds([
      [1, 'b', 5],
      [2, 'a', null],
    ]);
  });
});

test('stores the timestamp where the target has it, and a column of the table that is named op', async () => {
  const t = await replica('dms', 'id INT, changed_at TIMESTAMP(6), op STRING, Op2 INT');
  await t.apply({ [FIRST]: `U,${at(5)},1,mine,2\n` }, TIMED);
  await t.holds([[1, '2026-03-01T09:00:05.000000', 'mine', 2]]);
});

test('goes by the sequence number before the time', async () => {
  const t = await replica('dms', 'id INT, v STRING');
  const sequence = (n: number) => `2026030109000000${String(n).padStart(19, '0')}`;
  const files = {
    [LOAD]: `${at(9)},1,load,\n`,
    [FIRST]: `U,${at(1)},1,new,${sequence(2)}\nU,${at(2)},1,old,${sequence(1)}\n`,
  };
  await t.apply(files, { changes: { timestampColumn: 'changed_at', sequenceColumn: 'seq' } });
  await t.holds([[1, 'new']]);
});

test('takes names from a header, which lets evolveSchema add a column', async () => {
  const t = await replica('dms');
  await t.apply({ [LOAD]: 'id,v\n1,a\n2,b\n' });
  await t.apply({ [FIRST]: 'Op,id,v,n\nU,1,c,7\n' }, { evolveSchema: true });
  await t.holds([
    [1, 'c', 7],
    [2, 'b', null],
  ]);
});

test('without a header, an added column needs a name, and older files lack it', async () => {
  const t = await replica('dms', 'id INT, v STRING');
  const files = { [LOAD]: '1,a\n2,b\n', [FIRST]: 'I,3,c\n', [SECOND]: 'U,1,d,00ff\n' };
  await t.refuses(files, /20260301-090205000\.csv, line 1: .*add them with "schema"/, { evolveSchema: true });
  await t.apply(files, { schema: 'photo BYTES' });
  await t.holds([
    [1, 'd', 'AP8='],
    [2, 'b', null],
    [3, 'c', null],
  ]);
});

test.each([
  ['D,1\nU,2,c,0.30\nD,3\n', undefined],
  ['U,2,c,0.30\r\nD,1\r\nD,3,,\r\n', undefined],
  ['D,1\nD,3,NULL,NULL\nU,2,c,0.30\n', undefined],
  ['Op,id,name,price\nD,1\nU,2,c,0.30\nD,3\n', undefined],
  [`D,${at(1)},1\nU,${at(1)},2,c,0.30\nD,${at(2)},3\n`, TIMED],
])('takes deletes that end after their key, in %j', async (text, options) => {
  const t = await replica('dms', PARTS);
  const load = [1, 2, 3].map((id) => `${options ? `${at(0)},` : ''}${id},a,0.10\n`).join('');
  await t.apply({ [LOAD]: load, [FIRST]: text }, options);
  await t.holds([[2, 'c', '0.30']]);
});

test("does not take a row for a header because a value is the key's name", async () => {
  const t = await replica('dms', 'id STRING, v STRING');
  await t.apply({ [FIRST]: 'I,a,ID\n' }, { evolveSchema: true });
  await t.refuses({ [LOAD]: 'b,id\n' }, /could be a header or data; set csv\.header/, { evolveSchema: true });
  await t.apply({ [LOAD]: 'b,id\n' }, { source: { csv: { header: false } } });
  await t.holds([
    ['a', 'ID'],
    ['b', 'id'],
  ]);
});

test('keeps the spaces with which values begin', async () => {
  const t = await replica('dms', 'id INT, v STRING');
  await t.apply({ [LOAD]: '1, a\n2, b\n' });
  await t.holds([
    [1, ' a'],
    [2, ' b'],
  ]);
});

test.each([';', '|', '\t', '^', '#', ':', '\x01'])(
  'does not read a row that is divided by %j into its key',
  async (delimiter) => {
    const t = await replica('dms', 'id STRING, v STRING');
    const files = { [LOAD]: `a${delimiter}x\n`, [FIRST]: `I${delimiter}b${delimiter}y,z\n` };
    await t.refuses({ [LOAD]: files[LOAD] }, /line 1: .*set csv\.delimiter/);
    await t.refuses({ [FIRST]: files[FIRST] }, /line 1: .*(set csv\.delimiter|needs I, U or D)/);
    await t.apply(files, { source: { csv: { delimiter } } });
    await t.apply({ 'LOAD00000002.csv': `c${delimiter}d,w\n` });
    await t.holds([
      ['a', 'x'],
      ['b', 'y,z'],
      [`c${delimiter}d`, 'w'],
    ]);
  },
);

test('reads the load of a table that had only its key', async () => {
  const t = await replica('dms', 'id STRING, v STRING');
  await t.apply({ [LOAD]: 'zoë.b-1@example.com\n' });
  await t.apply({ 'LOAD00000002.csv': 'auth0|1\n' }, { source: { csv: { delimiter: ',' } } });
  await t.holds([
    ['auth0|1', null],
    ['zoë.b-1@example.com', null],
  ]);
});

test('finds the Op of a load, or asks', async () => {
  const numbered = await replica('dms', 'id INT, v STRING, later INT');
  await numbered.apply({ [LOAD]: 'I,1,a\n' });
  await numbered.holds([[1, 'a', null]]);
  const lettered = await replica('dms', 'id STRING, v STRING');
  await lettered.refuses({ [LOAD]: 'I,a\n' }, /changes\.loadHasOp/);
  await lettered.apply({ [LOAD]: 'I,a\n' }, { changes: { loadHasOp: false } });
  await lettered.holds([['I', 'a']]);
});

test.each([
  ['I,1,NULL,NULL\n', undefined, null],
  ['I,1,NULL,\n', undefined, 'NULL'],
  ['I,1,"NULL",1\n', undefined, 'NULL'],
  ['I,1,\\N,1\n', undefined, '\\N'],
  ['I,1,NULL,1\n', 'NULL', null],
  ['I,1,NULL,1\n', '', 'NULL'],
])('reads the name in %j, with csv.null %j, as %j', async (text, token, name) => {
  const t = await replica('dms', PARTS);
  await t.apply({ [FIRST]: text }, { source: token === undefined ? {} : { csv: { null: token } } });
  expect(await t.lake.rows({ table: 'db.t', columns: 'name' })).toEqual([[name]]);
});

test.each([
  [FIRST, 'I,1,NULL,1\n', /set csv\.null/],
  [FIRST, `I,${at(1)},1,a,1\n`, /changes\.timestampColumn/],
  [FIRST, 'I,1,a,1\nX,2,b,1\n', /line 2: a change needs I, U or D in Op, and has "X"/],
  [FIRST, 'I,1,a,1\nI,2\n', /expected 4 fields but found 2/],
  [FIRST, 'I,12,a,1\nD,1', /expected 4 fields but found 2/],
  [FIRST, 'I,1,a,1\nD\n', /expected 4 fields but found 1/],
  ['changes.csv', 'I,1,a,1\n', /keep that name/],
  ['CDC_TXN-20260301090105123.csv', 'I,parts,shop,1,a,1\n', /PreserveTransactions/],
])('refuses %s with %j', async (name, text, message) => {
  await (await replica('dms', PARTS)).refuses({ [name]: text }, message);
});
