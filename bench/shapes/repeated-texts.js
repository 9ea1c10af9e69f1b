import { deepStrictEqual } from 'node:assert';

export const about = 'N rows that repeat a hundred texts of 4 KB, in a Parquet file of 4 bytes a row';
export const n = 40_000;

export async function run(n, { sql, lakemerge }) {
  await sql(
    `COPY (SELECT range AS id, repeat(md5((id % 100)::STRING), 128) AS text FROM range(${n})) TO 'rows.parquet'`,
  );
  const source = { files: ['rows.parquet'] };
  const upsert = (target) => ({ op: 'merge', target, source, on: ['id'], strategy: 'upsert' });
  await lakemerge({ op: 'create', table: 'db.keyed', schema: 'id BIGINT NOT NULL, text STRING', primaryKey: ['id'] });

  const jobs = {
    read: await lakemerge({ op: 'read', source, out: 'copy/' }),
    load: await lakemerge({ op: 'write', target: 'db.keyed', source }),
    'merge by key': await lakemerge(upsert('db.keyed')),
    'merge into a folder': await lakemerge(upsert({ folder: 'copy/' })),
    'read of the table': await lakemerge({ op: 'read', source: { table: 'db.keyed' }, out: 'out/' }),
  };

  const digest = (files) => sql(`SELECT count(*), sum(hash(id, text)) FROM '${files}'`);
  for (const folder of ['copy', 'out'])
    deepStrictEqual(await digest(`${folder}/*.parquet`), await digest('rows.parquet'));
  return Object.fromEntries(Object.entries(jobs).map(([name, job]) => [`${name}: peak memory, MB`, job.peakMb]));
}
