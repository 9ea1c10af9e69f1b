import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cached } from '../../bench/cache.js';
import { bytesWritten, startOf, usageOf } from '../../bench/measure.js';
import { parseOptions } from '../../bench/options.js';
import { PEERS, versionOf } from '../../bench/peers/index.js';
import { chartOf } from '../../bench/report/chart.js';
import { continuing, emptyResults, median, readResults, writeResults } from '../../bench/report/results.js';
import { conditionsOf, headlineTable, resultsTable, withReport } from '../../bench/report/tables.js';
import { root, runNode, tempFolder } from '../support/cli.ts';

describe('options', () => {
  const parse = (line: string) => parseOptions(line.split(' ').filter(Boolean), { writeErr: () => undefined });

  test('the default is every workload at scale 1, three times', () => {
    expect(parse('')).toMatchObject({ scale: 1, runs: 3, plan: { length: 11 } });
  });

  test.each([
    ['', ['lance', 'delta-rs']],
    ['--peers none', []],
    ['--peers all', ['lance', 'delta-rs', 'duckdb']],
    ['--peers pyiceberg,duckdb', ['duckdb']],
  ])("backfill's peers with '%s'", (flags, peers) => {
    expect(parse(`backfill ${flags}`).plan).toEqual([{ workload: 'backfill', peers }]);
  });

  test.each([
    ['upsret', 'Allowed choices are upsert,'],
    ['--peers lance,flink', 'some of lance,'],
    ['--runs 1.5', 'a whole number above 0'],
    ['--scale big', 'at least 0.001'],
  ])('%s is refused', (line, message) => {
    expect(() => parse(line)).toThrow(message);
  });

  test.each(Object.keys(PEERS))('%s is pinned', (peer) => {
    expect(versionOf(peer)).toMatch(/^\d+\.\d+\.\d+$/);
  });
});

describe('measuring', () => {
  test('CPU time is user and system time', () => {
    expect(usageOf('1.50 2.10 0.20 204800\n', '{}')).toEqual({ wall: 1.5, cpu: 2.3, peakMb: 200 });
  });

  test("a warm run's own time replaces that of its process", () => {
    const usage = usageOf('30.00 9.00 1.00 204800\n', 'log\nwarm {"wall": 4.321, "since": 12.5}\nlog\n');
    expect(usage).toEqual({ wall: 4.32, cpu: null, peakMb: null, sinceMs: 12_500 });
  });

  test("a start is the sum of Python's own import times, or what Spark prints", () => {
    const python =
      'import time: self [us] | cumulative | package\nimport time:  200000 | 200000 |   b\nimport time: 50000 | 250000 | a';
    expect([python, 'log\nstart 6.123\n', '{}'].map(startOf)).toEqual([{ start: 0.25 }, { start: 6.12 }, {}]);
  });

  test('new and rewritten files count as written', () => {
    const file = (size: number, mtimeMs: number) => ({ size, mtimeMs });
    const before = new Map(Object.entries({ kept: file(1, 0), rewritten: file(10, 0), deleted: file(100, 0) }));
    const after = new Map(Object.entries({ kept: file(1, 0), rewritten: file(10, 5), added: file(1000, 9) }));
    expect([bytesWritten(before, after), bytesWritten(before, after, 7)]).toEqual([1010, 1000]);
  });

  test('the median of odd, even and unknown samples', () => {
    expect([median([10, 9, 2]), median([4, 1, 10, 2]), median([null, null])]).toEqual([9, 3, null]);
  });
});

test('a cached folder is filled again after a failure or for another version, and not otherwise', async () => {
  const folder = join(tempFolder(), 'entry');
  const leave = (name: string) => async () => writeFileSync(join(folder, name), '');
  const present = () => ['half', 'a', 'b', 'c'].filter((name) => existsSync(join(folder, name)));
  await expect(
    cached(folder, '1', () => leave('half')().then(() => Promise.reject(new Error('full')))),
  ).rejects.toThrow();
  await cached(folder, '1', leave('a'));
  await cached(folder, '1', leave('b'));
  expect(present()).toEqual(['a']);
  await cached(folder, '2', leave('c'));
  expect(present()).toEqual(['c']);
});

describe('reporting', () => {
  const samples = (walls: number[], cpu: number | null) =>
    walls.map((wall) => ({ wall, cpu, peakMb: cpu && 200, writtenMb: 17 }));
  const date = '2026-01-02';
  const workload = {
    'pypaimon-ray': { version: '2.1.0', date, samples: samples([12], null) },
    lakemerge: { version: '0.1.0', node: '24.1.0', date, samples: samples([9, 3, 2], 5) },
    duckdb: { version: '2.0.0', date, samples: samples([1.5, 1, 2], 2).map((sample) => ({ ...sample, start: 0.2 })) },
  };
  const names = ['upsert', 'iceberg-upsert', 'json-upsert', 'column-merge', 'bucket-join'];
  const workloads = Object.fromEntries(names.map((name) => [name, workload]));
  const results = { ...emptyResults({ scale: 1 }), workloads };

  test('the table has medians, with lakemerge first and then the fastest peer', () => {
    expect(resultsTable({ upsert: workload }).split('\n')).toEqual([
      '| Workload | Tool               | Runs |   Wall | Its start | Ours ÷ theirs |    CPU | Peak memory | Written |',
      '| -------- | ------------------ | ---: | -----: | --------: | ------------: | -----: | ----------: | ------: |',
      '| `upsert` | lakemerge, Node 24 |    3 | 3.00 s |           |               | 5.00 s |      200 MB | 17.0 MB |',
      '|          | DuckDB             |    3 | 1.50 s |    0.20 s |          2.00 | 2.00 s |      200 MB | 17.0 MB |',
      '|          | pypaimon on Ray    |    1 | 12.0 s |           |          0.25 |        |             | 17.0 MB |',
    ]);
  });

  test('peers that were timed alone have no ratio', () => {
    expect(resultsTable({ upsert: { duckdb: workload.duckdb } })).toMatch(/`upsert` \| DuckDB .* 0.20 s \| +\| 2.00 s/);
  });

  test('the headlines and the conditions name every peer', () => {
    expect(headlineTable(workloads)).toMatch(
      /Upsert 300,000 rows +\| 3.00 s +\| DuckDB 1.50 s, pypaimon on Ray 12.0 s/,
    );
    expect(conditionsOf(results)).toContain('- Peers: DuckDB 2.0.0, pypaimon 2.1.0 on Ray.');
  });

  test("a bar's length is in proportion to its time", () => {
    const bars = [...chartOf(results).matchAll(/width="(\d+)"[^>]*class="(?:ours|peer)"/g)];
    const [ours, duckdb, ray] = bars.map(([, width]) => Number(width));
    expect(bars).toHaveLength(15);
    expect(ours / ray).toBeCloseTo(3 / 12);
    expect(duckdb / ray).toBeCloseTo(1.5 / 12);
  });

  test.each(['README.md', 'docs/performance.md'])('a report replaces the one in %s, and nothing else', (path) => {
    const page = readFileSync(join(root, path), 'utf8');
    const [, current] = page.match(/-->\n\n(.*?)\n\n<!-- end of report/s);
    expect(withReport(page, 'other')).not.toContain(current);
    expect(withReport(withReport(page, 'other'), current)).toBe(page);
    expect(() => withReport('# No markers', 'other')).toThrow('The page needs <!--');
  });

  test('results are updated only by those of the same scale and machine', () => {
    expect(continuing(results, emptyResults({ scale: 1 }))).toEqual(results);
    expect(() => continuing(results, emptyResults({ scale: 0.1 }))).toThrow("whose 'scale' is 1");
  });

  test('results of another version, or with workloads missing, are refused', async () => {
    const file = join(tempFolder(), 'results.json');
    await writeResults(file, results);
    const { code, stderr } = await runNode(['bench/report/write.js', file]);
    expect([code, stderr]).toEqual([1, expect.stringContaining('lacks small-upsert, csv-load, backfill,')]);
    await writeResults(file, { ...results, version: 1 });
    await expect(readResults(file)).rejects.toThrow('has version 1');
  });
});
