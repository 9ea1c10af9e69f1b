import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { afterAll } from 'vitest';

/** Has DuckDB write and query Parquet files that a test holds as bytes. */
export async function duckDbFiles() {
  const duckdb = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
  const folder = mkdtempSync(join(tmpdir(), 'parquet-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  let files = 0;
  const nextPath = () => join(folder, `${files++}.parquet`);
  return {
    query: async (sql: string) => (await duckdb.runAndReadAll(sql)).getRowsJS(),
    async writtenByDuckdb(select: string, options = ''): Promise<Buffer> {
      const path = nextPath();
      await duckdb.run(`COPY (${select}) TO '${path}' (FORMAT parquet ${options})`);
      return readFileSync(path);
    },
    /** Gives the path of a copy on disk, in quotes. */
    saved(bytes: Uint8Array): string {
      const path = nextPath();
      writeFileSync(path, bytes);
      return `'${path}'`;
    },
  };
}
