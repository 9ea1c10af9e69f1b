import { deepStrictEqual } from 'node:assert';

export const about = 'a merge of N rows, while four writers keep updating one of them';
export const n = 200_000;

const WRITERS = 4;
const TARGETS = { Paimon: 'db.t', Iceberg: 'ice.db.t', folder: { folder: 'rows/' } };

export async function run(n, { sql, lakemerge, openLake }) {
  for (const version of [0, 1, 2]) {
    const columns = `range AS id, ${version} AS version, md5(id::STRING) AS text`;
    await sql(`COPY (SELECT ${columns}${version === 0 ? ', 0 AS hits' : ''} FROM range(${n})) TO '${version}.parquet'`);
  }
  const lake = await openLake({ catalogs: { ice: 'catalog' } });
  const cli = (job) => lakemerge(job, { flags: ['--catalog', 'ice=catalog'] });
  const figures = {};
  for (const [kind, target] of Object.entries(TARGETS)) {
    const merge = (file) => cli({ op: 'merge', target, source: { files: file }, on: 'id', strategy: 'upsert' });
    await merge('0.parquet');
    const alone = await merge('1.parquet');
    const { job, waits } = await besideWriters(
      () => merge('2.parquet'),
      (id) => lake.run({ op: 'update', target, set: { hits: 'hits + 1' }, where: `id = ${id}` }),
    );

    await cli({ op: 'read', source: target.folder ? target : { table: target }, out: `${kind}/` });
    deepStrictEqual(
      await sql(`SELECT count(*)::INT AS n, min(version) AS version, sum(hits)::INT AS hits FROM '${kind}/*.parquet'`),
      [{ n, version: 2, hits: waits.length }],
    );
    figures[`${kind}: alone, s`] = alone.wall;
    figures[`${kind}: beside them, s`] = job.wall;
    figures[`${kind}: their slowest, s`] = Math.max(...waits);
  }
  return figures;
}

/** Gives the job, and the seconds that each update took. */
async function besideWriters(start, update) {
  const waits = [];
  let hasEnded = false;
  const keepWriting = async (_, writer) => {
    while (!hasEnded) {
      const began = performance.now();
      await update(writer);
      waits.push((performance.now() - began) / 1000);
    }
  };
  const running = start().finally(() => {
    hasEnded = true;
  });
  const [job] = await Promise.all([running, ...Array.from({ length: WRITERS }, keepWriting)]);
  return { job, waits };
}
