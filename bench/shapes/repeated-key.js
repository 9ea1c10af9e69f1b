import { deepStrictEqual, match } from 'node:assert';

export const about = 'a MERGE with clauses, where one key has N rows on each side';
export const n = 2000;

export async function run(n, { sql, lakemerge, usage }) {
  await sql(`COPY (SELECT 7 AS id, range AS line, md5(line::STRING) AS text FROM range(${n})) TO 'rows.parquet'`);
  await lakemerge(['write', 'db.t', 'rows.parquet']);
  const merge = { op: 'merge', target: 'db.t', source: { files: ['rows.parquet'] }, on: ['id'] };

  const refused = await lakemerge({ ...merge, whenMatched: [{ update: '*' }] }, { fails: true });
  match(JSON.stringify(refused.result.error), /two source rows act/);

  const job = await lakemerge({ ...merge, whenMatched: [{ condition: 's.line = 5', update: { text: 's.text' } }] });
  await lakemerge({ op: 'read', source: 'db.t', out: 'out/' });
  deepStrictEqual(
    await sql(`SELECT count(*)::INT AS count FROM 'out/*.parquet' WHERE text = md5('5')`),
    await sql(`SELECT ${n} AS count`),
  );
  return { ...usage(job), 'refusal, CPU s': refused.cpu, 'refusal, peak MB': refused.peakMb };
}
