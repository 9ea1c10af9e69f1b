/** `apply` marks a Paimon table's watermark. Spark and Flink must pass it on, and take it for no real time. */
import { afterAll, expect, test } from 'vitest';
import { diskLake } from '../support/disk-lake.ts';
import { startFlink, startSpark } from './peers.ts';

const [spark, flink] = await Promise.all([startSpark(), startFlink()]);
const lake = diskLake();
afterAll(() => Promise.all([spark.close(), flink.close()]));

const inSpark = (...statements) => spark.sql(statements, { warehouse: lake.warehouse });
const inFlink = (...statements) => flink.sql(lake.warehouse, statements);
const CHANGES = { orderBy: 'seq', deleteWhen: 'v IS NULL' };
const SECOND = { id: 1, v: 2, seq: 20 };
const LATE = { id: 2, v: 0, seq: 5 };

/** Snapshot 1 has a row and a tombstone, and snapshot 2 a newer row. */
async function replica(table) {
  const apply = (...rows) => lake.run({ op: 'apply', target: table, source: { rows }, changes: CHANGES });
  await lake.given(table, 'id INT, v INT', { primaryKey: 'id', buckets: 1 });
  await apply({ id: 1, v: 1, seq: 10 }, { id: 2, v: null, seq: 10 });
  await apply(SECOND);
  return apply;
}

async function expireInSpark(table) {
  await inSpark(`CALL sys.expire_snapshots(table => '${table}', retain_max => 1, retain_min => 1)`);
  expect(await inSpark(`SELECT snapshot_id FROM ${table.replace(/\w+$/, '`$&$$snapshots`')}`)).toHaveLength(1);
}

test("apply goes on after Spark's writes and upkeep", async () => {
  const apply = await replica('db.spark');
  await inSpark(
    'INSERT INTO db.spark VALUES (3, 3)',
    'INSERT OVERWRITE db.spark SELECT * FROM db.spark',
    'ALTER TABLE db.spark ADD COLUMN w INT',
    'INSERT INTO db.spark VALUES (4, 4, 4)',
    "CALL sys.compact(table => 'db.spark')",
    "CALL sys.compact_manifest(table => 'db.spark')",
    'ANALYZE TABLE db.spark COMPUTE STATISTICS',
  );
  await expireInSpark('db.spark');
  expect(await apply(SECOND, LATE)).toMatchObject({ snapshot: null, stale: 1 });
});

test("apply goes on after Flink's writes and compaction, which have the least watermark", async () => {
  const apply = await replica('db.flink');
  await inFlink('INSERT INTO db.flink VALUES (3, 3)', "CALL sys.compact(`table` => 'db.flink')");
  expect(await inFlink('SELECT commit_kind FROM db.`flink$snapshots` WHERE snapshot_id = 4')).toEqual([
    { commit_kind: 'COMPACT' },
  ]);
  await expireInSpark('db.flink');
  expect(await apply(SECOND, LATE)).toMatchObject({ snapshot: null, stale: 1 });
});

test.each([
  ['rolled_back', (table) => inSpark(`CALL sys.rollback(table => '${table}', snapshot => 1)`)],
  ['restored', (table) => inFlink(`CALL sys.rollback_to_as_latest(\`table\` => '${table}', snapshot_id => 1)`)],
  [
    'branched',
    (table) =>
      inSpark(
        `CALL sys.create_tag(table => '${table}', tag => 'first', snapshot => 1)`,
        `CALL sys.create_branch(table => '${table}', branch => 'b', tag => 'first')`,
        'INSERT INTO db.`branched$branch_b` VALUES (5, 5)',
        `CALL sys.fast_forward(table => '${table}', branch => 'b')`,
      ),
  ],
])('apply takes the earlier index of a table that is %s, written and expired', async (name, undo) => {
  const table = `db.${name}`;
  const apply = await replica(table);
  await undo(table);
  await inSpark(`INSERT INTO ${table} VALUES (3, 3)`, `INSERT INTO ${table} VALUES (4, 4)`);
  await expireInSpark(table);
  expect(await apply(SECOND, LATE)).toMatchObject({ inserted: 0, updated: 1, stale: 1 });
});

test('the mark ends no bounded stream, is found by no time travel, and gives way to a real watermark', async () => {
  const apply = await replica('db.timed');
  const hinted = (options) => `db.timed /*+ OPTIONS(${options}) */`;
  await expect(inSpark("SELECT * FROM db.timed VERSION AS OF 'watermark-0'")).rejects.toThrow(/watermark/);
  const bounds = "'scan.bounded.watermark' = '0', 'continuous.discovery-interval' = '100 ms'";
  const stream = await flink.stream(lake.warehouse, `SELECT * FROM ${hinted(bounds)}`);
  const seen = [];
  const values = async () => {
    seen.push(...(await stream.changes()).map(({ row }) => row.v));
    return seen;
  };
  await expect.poll(values, { timeout: 120_000 }).toContain(2);
  await apply({ id: 1, v: 3, seq: 30 });
  await expect.poll(values, { timeout: 120_000 }).toContain(3);
  await stream.stop();

  await inFlink(`INSERT INTO ${hinted("'end-input.watermark' = '1000'")} VALUES (3, 3)`);
  expect(await apply(LATE, { id: 4, v: 4, seq: 40 })).toMatchObject({ inserted: 1, stale: 1 });
  expect(await inSpark("SELECT max(id) id FROM db.timed VERSION AS OF 'watermark-1000'")).toEqual([{ id: 3 }]);
});

test('a table that takes its tags from the watermark only later gets one tag for the mark, and then real ones', async () => {
  const apply = await replica('db.tagged');
  await inSpark(
    "ALTER TABLE db.tagged SET TBLPROPERTIES ('tag.automatic-creation' = 'watermark')",
    'INSERT INTO db.tagged VALUES (3, 3)',
  );
  await apply({ id: 4, v: 4, seq: 40 });
  await lake.run({ op: 'expire', table: 'db.tagged' });
  await inFlink(
    `INSERT INTO db.tagged /*+ OPTIONS('end-input.watermark' = '${Date.UTC(2024, 0, 2)}') */ VALUES (5, 5)`,
  );
  expect(await inSpark('SELECT tag_name FROM db.`tagged$tags` ORDER BY 1')).toEqual([
    { tag_name: expect.stringMatching(/^0001-/) },
    { tag_name: '2024-01-01' },
  ]);
  expect(await apply(LATE)).toMatchObject({ snapshot: null, stale: 1 });
});
