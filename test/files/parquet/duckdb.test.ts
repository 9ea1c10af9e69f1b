import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { wordsOf } from '../../../lib/columns/column.ts';
import { concat } from '../../../lib/columns/concat.ts';
import { range } from '../../../lib/core/collections.ts';
import { formatScalar } from '../../../lib/core/format-scalar.ts';
import { typeName } from '../../../lib/core/type-syntax.ts';
import type { DataType, Value } from '../../../lib/core/types.ts';
import { anyTable, anyType, scalarType, seeded } from '../../support/arbitraries.ts';
import { duckDbFiles } from '../../support/duckdb-files.ts';
import { decode, encode, open } from './files.ts';

const { query, saved, writtenByDuckdb } = await duckDbFiles();

function sqlType(type: DataType): string {
  switch (type.kind) {
    case 'array':
      return `${sqlType(type.element)}[]`;
    case 'map':
      return `MAP(${sqlType(type.key)}, ${sqlType(type.value)})`;
    case 'row':
      return `STRUCT(${type.fields.map((field) => `${field.name} ${sqlType(field.type)}`)})`;
    case 'timestamp':
      return type.zoned ? 'TIMESTAMPTZ' : type.precision === 9 ? 'TIMESTAMP_NS' : 'TIMESTAMP';
    case 'decimal':
      return `DECIMAL(${type.precision}, ${type.scale})`;
    default:
      return type.kind;
  }
}

function literal(value: Value, type: DataType): string {
  const items = value as Value[];
  const untyped = () => {
    if (value === null) return 'NULL';
    switch (type.kind) {
      case 'array':
        return `[${items.map((item) => literal(item, type.element))}]`;
      case 'map':
        return `MAP {${(items as Value[][]).map(([k, v]) => `${literal(k, type.key)}: ${literal(v, type.value)}`)}}`;
      case 'row':
        return `{${type.fields.map((field, i) => `${field.name}: ${literal(items[i], field.type)}`)}}`;
      case 'string':
        return `decode(unhex('${Buffer.from(value as string).toString('hex')}'))`;
      case 'binary':
        return `unhex('${Buffer.from(value as Uint8Array).toString('hex')}')`;
      default:
        return `'${formatScalar(value, type)}'`;
    }
  };
  return `CAST(${untyped()} AS ${sqlType(type)})`;
}

describe('DuckDB', () => {
  const shared = scalarType.filter(
    (type) => type.kind !== 'timestamp' || type.precision === 6 || (type.precision === 9 && !type.zoned),
  );

  it('reads what we write and writes what we read, for any type', async () => {
    const version = fc.constantFrom('V1', 'V2');
    const property = fc.asyncProperty(anyTable(anyType(2, shared), 8, 1), version, async (table, version) => {
      const { fields, rows, batch } = table;
      const tuples = rows.map((row) => `(${row.map((value, i) => literal(value, fields[i].type))})`);
      const values = `(VALUES ${tuples}) t(${fields.map((field) => field.name)})`;
      const texts = (source: string) => query(`SELECT COLUMNS(*)::VARCHAR FROM ${source}`);
      expect(await texts(saved(await encode(fields, batch)))).toEqual(await texts(values));
      const theirs = await writtenByDuckdb(`FROM ${values}`, `, PARQUET_VERSION ${version}, DICTIONARY_SIZE_LIMIT 0`);
      expect(await decode(theirs)).toEqual(rows);
    });
    await fc.assert(property, seeded(60));
  });

  const select = `SELECT i, (i * i % 1000)::INT, CASE WHEN i % 3 > 0 THEN 'text ' || i END, 'k' || i % 5, i / 4,
    i % 2 = 0, (i * 1000000007)::DECIMAL(30, 0), [i, NULL] FROM range(3000) t(i)`;
  const expected = range(3000).map((i) => {
    const long = BigInt(i);
    return [
      long,
      (i * i) % 1000,
      i % 3 ? `text ${i}` : null,
      `k${i % 5}`,
      i / 4,
      i % 2 === 0,
      long * 1000000007n,
      [long, null],
    ];
  });

  describe.each(['V1', 'V2'])('in Parquet %s', (version) => {
    it.each(['uncompressed', 'snappy', 'gzip', 'zstd', 'brotli', 'lz4_raw'])('writes %s', async (codec) => {
      const bytes = await writtenByDuckdb(
        select,
        `, COMPRESSION ${codec}, PARQUET_VERSION ${version}, ROW_GROUP_SIZE 2048`,
      );
      expect(String(await decode(bytes))).toBe(String(expected));
    });
  });

  it.each([
    ['255::UTINYINT', 'SMALLINT', 255],
    ['65535::USMALLINT', 'INT', 65_535],
    ['4294967295::UINTEGER', 'BIGINT', 4_294_967_295n],
    ['18446744073709551615::UBIGINT', 'DECIMAL(20, 0)', 2n ** 64n - 1n],
    ["'f0000000-0000-4000-8000-00000000000a'::UUID", 'STRING', 'f0000000-0000-4000-8000-00000000000a'],
    ["'b'::ENUM('a', 'b')", 'STRING', 'b'],
    ["'{}'::JSON", 'STRING', '{}'],
    ["'1969-12-31 23:59:59.999'::TIMESTAMP_MS", 'TIMESTAMP(3)', -1n],
  ])('writes %s, which is %s', async (sql, type, value) => {
    const bytes = await writtenByDuckdb(`SELECT ${sql}`);
    expect(typeName((await open(bytes)).columns[0].type)).toBe(type);
    expect(await decode(bytes)).toEqual([[value]]);
    expect(await decode(bytes, { generalCodecOnly: true })).toEqual([[value]]);
  });

  it('writes a file with no rows', async () => {
    expect(await decode(await writtenByDuckdb('SELECT 1 a, [2] b WHERE false'))).toEqual([]);
  });

  it('finds the statistics that we write', async () => {
    const reader = await open(await writtenByDuckdb("FROM (VALUES (-1.5::DECIMAL(30,1), 'é'), (2, 'z'), (NULL, 'a'))"));
    const ours = saved(await encode([...reader.columns], await reader.read(0, [0, 1])));
    expect(
      await query(
        `SELECT stats_min_value, stats_max_value, stats_null_count, compression FROM parquet_metadata(${ours})`,
      ),
    ).toEqual([
      ['-1.5', '2.0', 1n, 'ZSTD'],
      ['a', 'é', 0n, 'ZSTD'],
    ]);
  });

  it('sees the same flights in a public file and in our copy of it', async () => {
    const path = 'node_modules/vega-datasets/data/flights-3m.parquet';
    const reader = await open(readFileSync(path));
    const batch = await reader.read(0, range(reader.columns.length));
    const digest = (source: string) =>
      query(`SELECT count(*), sum(hash(t)) FROM (FROM ${source} LIMIT ${batch.length}) t`);
    expect(await digest(saved(await encode([...reader.columns], batch)))).toEqual(await digest(`'${path}'`));

    const delay = reader.columns.findIndex((column) => column.name === 'delay');
    const groups = await Promise.all(reader.rowCounts.map((_, group) => reader.read(group, [delay])));
    const words = wordsOf(concat(groups.map((group) => group.columns[0])));
    let total = 0;
    for (let i = 0; i < words.length; i += 2) total += words[i];
    expect([[BigInt(words.length / 2), BigInt(total)]]).toEqual(
      await query(`SELECT count(*), sum(delay) FROM '${path}'`),
    );
  });
});
