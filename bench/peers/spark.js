// Spark's MERGE, into a Paimon or an Iceberg table as the workload has it. The jars are those of the engine tests.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { delimiter, join } from 'node:path';
import { cached, digestOf, ROOT } from '../cache.js';
import { exportTable } from '../lakemerge.js';
import { isolated, run } from '../process.js';
import { CATALOG, ICEBERG_TABLE, KEY, LINEITEM, TABLE, WORKLOADS } from '../workloads.js';

const POM = join(ROOT, 'test/engines/spark/java/pom.xml');
const DRIVER = join(ROOT, 'bench/peers/WithSpark.java');

/** Spark reaches into these packages of the JDK. */
const OPENED = [
  'java.lang',
  'java.lang.invoke',
  'java.net',
  'java.nio',
  'java.util',
  'sun.nio.ch',
  'sun.util.calendar',
];

/** The tables are laid out as lakemerge's are. Iceberg's default, copy-on-write, would rewrite every file. */
const FORMATS = {
  paimon: { folder: 'warehouse', table: TABLE, properties: `'primary-key' = '${KEY}', 'bucket' = '8'` },
  iceberg: { folder: CATALOG.folder, table: ICEBERG_TABLE, properties: "'write.merge.mode' = 'merge-on-read'" },
};

export const sparkVersion = () => readFileSync(POM, 'utf8').match(/spark-sql.*\s*<version>([^<]+)/)[1];

/** Fetches the jars and compiles the driver if need be, and returns the class path. */
async function installSpark(cache) {
  const folder = await cached(join(cache, 'spark/jars'), await digestOf([POM]), (out) =>
    run(['mvn', '--batch-mode', '--quiet', '--file', POM, 'dependency:copy-dependencies', `-DoutputDirectory=${out}`]),
  );
  const jars = join(folder, '*');
  const classes = await cached(join(cache, 'spark/classes'), await digestOf([POM, DRIVER]), (out) =>
    run(['javac', '-proc:none', '-cp', jars, '-d', out, DRIVER]),
  );
  return classes + delimiter + jars;
}

/** @returns {Promise<import('../trial.js').Contender>} */
export async function sparkOn(peer, workload, data, cache) {
  const { layout, changes } = WORKLOADS[workload];
  const format = layout === 'iceberg' ? 'iceberg' : 'paimon';
  const { folder, table, properties } = FORMATS[format];
  const opens = OPENED.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`);
  const java = ['env', 'SPARK_LOCAL_IP=127.0.0.1', 'java', '-Xmx4g', ...opens, '-cp', await installSpark(cache)];
  const commandOf = (mode, source, ...statements) =>
    isolated([...java, 'WithSpark', format, folder, `${availableParallelism()}`, mode, source, ...statements]);

  const columns = Object.entries(LINEITEM).map((column) => column.join(' '));
  const load = [
    'CREATE NAMESPACE db',
    `CREATE TABLE ${TABLE} (${columns}) USING ${format} TBLPROPERTIES (${properties})`,
    `INSERT INTO ${TABLE} SELECT * FROM s`,
  ];
  const on = KEY.map((column) => `t.${column} = s.${column}`).join(' AND ');
  const merge = `MERGE INTO ${TABLE} t USING s ON ${on} WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *`;
  return {
    name: peer,
    tables: `spark-${format}`,
    version: `${await digestOf([POM])} ${load}`,
    prepare: (cwd) => run(commandOf('cold', join(data, 'lineitem'), ...load), { cwd }),
    job: { command: commandOf(peer === 'spark-warm' ? 'warm' : 'cold', join(data, `${changes}.parquet`), merge) },
    // lakemerge copies the rows out in less time than Spark takes to start.
    export: (cwd) => exportTable(table, cwd),
  };
}
