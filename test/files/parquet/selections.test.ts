import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { batchBytes, bytesOf, fixedColumn } from '../../../lib/columns/column.ts';
import { fromValues, rowsOf, toValues } from '../../../lib/columns/values.ts';
import { range } from '../../../lib/core/collections.ts';
import { parseFields, parseType } from '../../../lib/core/type-syntax.ts';
import { MiB } from '../../../lib/core/units.ts';
import { nameChunks } from '../../../lib/files/parquet/chunk.ts';
import { ChunkWriter } from '../../../lib/files/parquet/chunk-writer.ts';
import { ChunkBuilder } from '../../../lib/files/parquet/flat/chunk-builder.ts';
import { encodeHybrid } from '../../../lib/files/parquet/flat/hybrid.ts';
import { Codec, Encoding, Physical } from '../../../lib/files/parquet/metadata.ts';
import { ParquetReader } from '../../../lib/files/parquet/reader.ts';
import { cutEvenly, type Selection, selectedFrom } from '../../../lib/files/parquet/selection.ts';
import { schemaElements } from '../../../lib/files/parquet/write-schema.ts';
import { MemoryStore } from '../../../lib/storage/memory-store.ts';
import { anyTable, anyType, seeded } from '../../support/arbitraries.ts';
import { Dice } from '../../support/dice.ts';
import { duckDbFiles } from '../../support/duckdb-files.ts';
import { encodeInPages, LOCATION, open } from './files.ts';

const { writtenByDuckdb } = await duckDbFiles();

/** Reads parts of each row group in order, then backwards, then a few rows of each, and compares with the whole. */
async function expectPartsAsWhole(bytes: Uint8Array, parts: number): Promise<void> {
  const reader = await open(bytes);
  const columns = range(reader.columns.length);
  for (const [group, rows] of reader.rowGroups.entries()) {
    const whole = [...rowsOf(await reader.read(group, columns))];
    const cut = cutEvenly(rows, parts);
    const lastRows = [rows, ...cut].map((part) => ({ ...part, rows: Int32Array.of(part.end - part.start - 1) }));
    const selections: Selection[] = [...cut, ...cut.toReversed(), ...cut.filter((_, i) => i % 3 === 2), ...lastRows];
    for (const selection of selections) {
      const wanted = Array.from(selectedFrom(rows.start, selection), (row) => whole[row]);
      expect([...rowsOf(await reader.readSelection(selection, columns))]).toEqual(wanted);
    }
  }
}

describe('a part of a row group has the rows that the whole has', () => {
  test('for any type and size of pages', () =>
    fc.assert(
      fc.asyncProperty(
        anyTable(anyType(), 40, 1),
        fc.integer({ min: 4, max: 200 }),
        async ({ fields, batch }, pageBytes) =>
          expectPartsAsWhole(await encodeInPages(fields, batch, { pageBytes }), 7),
      ),
      seeded(60),
    ));

  test.each(['fallback', 'lz4', 'spark', 'v2', 'v2-zstd'])("in pyarrow's %s.parquet", (name) =>
    expectPartsAsWhole(readFileSync(new URL(`pyarrow/${name}.parquet`, import.meta.url)), 5),
  );

  test.each(['V1', 'V2'])("in DuckDB's format %s", async (version) => {
    const select = `SELECT range AS id, md5(id::STRING) AS text, if(id % 3 = 0, NULL, 'k' || id % 5) AS kind, id % 2 = 0 AS flag,
      id / 7 AS ratio, range(id % 4) AS list, {'a': nullif(id % 3, 0), 'b': [kind]} AS nested FROM range(1500)`;
    await expectPartsAsWhole(await writtenByDuckdb(select, `, PARQUET_VERSION ${version}`), 4);
  });

  test.each(['snappy', 'zstd', 'gzip', 'uncompressed'])('in a long page of DuckDB with %s', async (codec) => {
    const text = `if(range % 5 = 0, NULL, repeat(md5(range::STRING), if(range = 601, 70000, range % 200)))`;
    const select = `SELECT ${text} AS text, [text, NULL, text || '.'][:range % 4] AS list FROM range(1500)`;
    await expectPartsAsWhole(await writtenByDuckdb(select, `, COMPRESSION ${codec}, DICTIONARY_SIZE_LIMIT 0`), 3);
  });

  test('where a list goes on in the next page', async () => {
    const elements = schemaElements({ name: 'list', type: parseType('ARRAY<INT NOT NULL> NOT NULL') });
    const builder = new ChunkBuilder(Physical.int32, 8, Codec.none);
    const levels = (values: number[]): Uint8Array[] => {
      const runs = encodeHybrid(Int32Array.from(values), 1);
      return [bytesOf(Int32Array.of(runs.length)), runs];
    };
    for (const [page, repetitions] of ['00', '11', '10', '01'].entries()) {
      const values = bytesOf(Int32Array.of(2 * page, 2 * page + 1));
      builder.addData(2, Encoding.plain, [...levels([...repetitions].map(Number)), ...levels([1, 1]), values]);
    }
    const store = new MemoryStore();
    const writer = new ChunkWriter(store.upload(LOCATION), [elements]);
    await writer.writeRowGroup(4, async () => nameChunks([builder.finish()], elements));
    await writer.finish();
    const bytes = await store.read(LOCATION);
    expect(toValues((await (await open(bytes)).read(0, [0])).columns[0])).toEqual([[0], [1, 2, 3, 4], [5], [6, 7]]);
    await expectPartsAsWhole(bytes, 4);
  });
});

describe('batches follow the decoded size', () => {
  const text = (index: string) => `repeat(md5((${index})::STRING), 128)`;

  test.each([
    ['repeated texts', text('range % 10')],
    ['one long text among many short ones', `if(range % 10 = 0, (range % 5000)::STRING, ${text('1')})`],
    ['repeated texts in lists', `[${text('range % 10')}]`],
  ])('of %s', async (_, value) => {
    const bytes = await writtenByDuckdb(`SELECT range AS id, ${value} AS value FROM range(12000)`);
    const reader = await open(bytes);
    expect(bytes.length).toBeLessThan(MiB / 4);
    expect(await reader.batches([0], [0])).toEqual([{ start: 0, end: 12_000 }]);
    const sizes: number[] = [];
    for (const batch of await reader.batches([0], [0, 1]))
      sizes.push(batchBytes(await reader.readSelection(batch, [0, 1])));
    expect(sizes.length).toBeLessThan(16);
    expect(Math.max(...sizes)).toBeLessThan(9 * MiB);
  });

  test('and one long text that is rare cuts nothing', async () => {
    const value = `if(range = 7, repeat('x', 50000), (range % 50)::STRING)`;
    const reader = await open(await writtenByDuckdb(`SELECT ${value} AS value FROM range(12000)`));
    expect(await reader.batches([0], [0])).toHaveLength(1);
  });
});

test('the first rows of a row group are read without its later pages', async () => {
  const dice = new Dice(1);
  const type = parseType('DOUBLE');
  const values = Float64Array.from({ length: 500_000 }, () => dice.random());
  const bytes = await encodeInPages(
    [{ name: 'x', type }],
    { length: values.length, columns: [fixedColumn(type, values)] },
    { pageBytes: 65_536 },
  );
  let fetched = 0;
  const store = new (class extends MemoryStore {
    override readRanges(...[location, ranges]: Parameters<MemoryStore['readRanges']>) {
      for (const { start, end } of ranges) fetched += end - start;
      return super.readRanges(location, ranges);
    }
  })();
  await store.write(LOCATION, bytes);
  const reader = await ParquetReader.open(store, { location: LOCATION, size: bytes.length });
  for (const start of [0, 400_000]) {
    const { columns } = await reader.readSelection({ start, end: start + 2 }, [0]);
    expect(toValues(columns[0])).toEqual([values[start], values[start + 1]]);
  }
  expect(fetched).toBeLessThan(bytes.length / 4);
});

test.each([-30_000, 30_000])(
  'a footer that miscounts a column by %i values changes no row of a sparse read',
  async (error) => {
    const fields = parseFields('v BIGINT NOT NULL');
    const values = range(100_000).map((row) => BigInt((row * 7919) % 3001));
    const bytes = await encodeInPages(
      fields,
      { length: values.length, columns: [fromValues(fields[0].type, values)] },
      { pageBytes: 4096 },
    );
    const reader = await open(bytes);
    reader.footer.rowGroups[0].chunks[0].metadata.valueCount += error;
    const [decode] = await reader.fetchColumns(
      { start: 0, end: values.length, rows: Int32Array.of(0, 1, 99_998, 99_999) },
      [0],
    );
    expect(toValues(await decode(Int32Array.of(1, 3)))).toEqual([values[1], values[99_999]]);
  },
);
