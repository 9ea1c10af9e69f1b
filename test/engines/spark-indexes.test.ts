/** parquet-java skips pages and row groups by the indexes that we write, and we by those that it writes. */
import { afterAll, expect, test } from 'vitest';
import { ParquetReader } from '../../lib/files/parquet/reader.ts';
import { onDisk, upsert } from '../tables/folder/disk.ts';
import { startSpark } from './peers.ts';

const spark = await startSpark();
afterAll(() => spark.close());

const SELECT = `SELECT md5(string(id)) AS id, int(id) AS n FROM range(60000)`;
/** Values follow the key, so that the bounds of their pages differ. Whole pages are NULL. */
const WITH_VALUES = `SELECT id, n, rank, IF(rank BETWEEN 10000 AND 40000 OR n % 9 = 0, NULL, rank - 50000) AS sparse,
  CAST((rank - 30000) / 100 AS DECIMAL(9, 2)) AS small, CAST((rank - 30000) * 1000003 AS DECIMAL(30, 4)) AS wide,
  IF(n % 1000 = 0, double('NaN'), double(rank)) AS ratio, concat(IF(rank > 30000, 'é', 'z'), id) AS text,
  IF(rank % 20 = 0, concat(repeat('x', 300), id), NULL) AS long, rank > 55000 AS flag, array(rank, n) AS list
  FROM (SELECT *, bigint(row_number() OVER (ORDER BY id)) AS rank FROM (${SELECT}))`;
const FILTERS = [
  `id = md5('7')`,
  `id IN (md5('8'), md5('59999'), md5('60000'))`,
  `id >= 'fff'`,
  'sparse IS NULL AND rank < 10100',
  'sparse IS NOT NULL AND rank BETWEEN 9990 AND 40010',
  'sparse BETWEEN -3 AND 3',
  'small BETWEEN -0.05 AND 0.05',
  'wide < -29990000000 OR wide > 29990000000',
  'ratio > 59990',
  `text > 'zz' AND text < 'é81'`,
  `long > '${'x'.repeat(300)}ff'`,
  'flag = true AND n < 100',
  'n = -1',
];
const UNINDEXED = { 'spark.sql.parquet.filterPushdown': 'false' };

async function foundBySpark(folder: string, conf = {}) {
  const digests = FILTERS.map(
    (where, i) =>
      `SELECT ${i} AS i, int(count(*)) AS count, string(sum(hash(id, n, sparse, wide, text, list))) AS digest FROM f WHERE ${where}`,
  );
  const view = `CREATE TEMP VIEW f USING parquet OPTIONS (path '${folder}')`;
  return spark.sql([view, `${digests.join(' UNION ALL ')} ORDER BY i`], { conf });
}

async function chunksIn(lake, folder: string) {
  const files = (await lake.store.list(folder)).filter(({ location }) => location.endsWith('.parquet'));
  const readers = await Promise.all(files.map((file) => ParquetReader.open(lake.store, file)));
  return readers.flatMap(({ footer }) => footer.rowGroups.flatMap(({ chunks }) => chunks));
}

test.each([
  ['sorted', 'id', (chunk) => chunk.columnIndexOffset],
  ['unsorted', 'n', (chunk) => chunk.metadata.bloomFilterOffset],
])('filters find the same %s rows with indexes as without, also in copied chunks', async (_, order, indexOf) => {
  const { lake, root, folder } = onDisk();
  const theirs = `${root}/theirs/`;
  const options = `OPTIONS ('parquet.bloom.filter.enabled#id' 'true', 'parquet.page.row.count.limit' '2000')`;
  await spark.sql(`INSERT OVERWRITE DIRECTORY '${theirs}' USING parquet ${options} ${WITH_VALUES} ORDER BY ${order}`, {
    conf: { 'spark.sql.shuffle.partitions': '1' },
  });
  await lake.run({ op: 'read', source: { folder: theirs }, out: folder });
  const before = await foundBySpark(theirs, UNINDEXED);
  expect(await foundBySpark(folder)).toEqual(before);

  const [[id]] = await lake.rows({ folder, columns: ['id'], where: 'n = 500' });
  for (const each of [folder, theirs]) await lake.run(upsert(each, [{ id, n: -1 }]));
  const after = await foundBySpark(theirs, UNINDEXED);
  expect(after.every(({ count }) => count > 0)).toBe(true);
  for (const each of [folder, theirs]) {
    expect(indexOf((await chunksIn(lake, each))[0])).toBeDefined();
    expect(await foundBySpark(each)).toEqual(after);
    for (const [i, where] of FILTERS.entries()) {
      expect(await lake.rows({ folder: each, columns: ['n'], where }), where).toHaveLength(after[i].count as number);
    }
  }
});
