import { deepStrictEqual } from 'node:assert';

export const about = 'N texts of 4 KB, merged into the empty column of narrow rows';
export const n = 13_000;

export async function run(n, { sql, lakemerge }) {
  await sql(`COPY (SELECT range AS id, NULL::STRING AS text FROM range(${n})) TO 'narrow.parquet'`);
  await sql(`COPY (SELECT range AS id, repeat(md5(id::STRING), 128) AS text FROM range(${n})) TO 'wide.parquet'`);
  const digest = (files) => sql(`SELECT count(*), sum(hash(id, text)) FROM '${files}'`);
  const figures = {};
  for (const [i, target] of ['db.t', 't/'].entries()) {
    await lakemerge({ op: 'write', target, source: { files: ['narrow.parquet'] } });
    const source = { files: ['wide.parquet'] };
    const { peakMb } = await lakemerge({ op: 'merge', target, source, on: ['id'], strategy: 'upsert' });
    await lakemerge({ op: 'read', source: target, out: `out-${i}/` });
    deepStrictEqual(await digest(`out-${i}/*.parquet`), await digest('wide.parquet'));
    figures[`${i === 0 ? 'a table' : 'a folder'}: peak memory, MB`] = peakMb;
  }
  return figures;
}
