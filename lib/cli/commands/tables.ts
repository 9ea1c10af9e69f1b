import type { Command } from 'commander';
import { invalid, quote } from '../../core/errors.ts';
import { bucketCount, examples, list, pairs, sourceOf, tableOf } from '../arguments.ts';
import { engineOf } from '../execute.ts';
import { executeFlags } from './from-flags.ts';

export function addTableCommands(program: Command): void {
  addCreate(program.command('create'));
  addAlter(program.command('alter'));
}

function addCreate(command: Command): void {
  examples(
    command,
    "create shop.orders --schema 'id BIGINT, day DATE, total DECIMAL(9,2)' --primary-key id",
    'create shop.clicks --like clicks.parquet --partition-by day',
  )
    .description('create a table')
    .argument('<table>', 'database.table')
    .option('--schema <columns>', "names with Paimon's types, as in 'id BIGINT, name STRING'")
    .option('--like <source>', 'take the columns of a file or a table')
    .option('--primary-key <a,b>', 'the columns that identify a row', list)
    .option('--partition-by <a,b>', 'a folder for each value of these columns', list)
    .option(
      '--buckets <n>',
      'buckets in each partition, or -1 for dynamic (default with a key: 8, or 1 if partitioned)',
      bucketCount,
    )
    .option('--bucket-key <a,b>', "the columns that choose a row's bucket (default: the primary key)", list)
    .option('--option <name=value>', "one of Paimon's table options", pairs)
    .option('--iceberg', 'keep an Iceberg view of the table, for Athena and other engines')
    .action((table: string, { like, option, ...flags }: { like?: string; option?: object }) =>
      executeFlags(command, {
        op: 'create',
        table: tableOf(table, command),
        like: like && sourceOf([like], engineOf(command).catalogs),
        options: option,
        ...flags,
      }),
    );
}

interface AlterFlags {
  renameColumn?: Record<string, string>;
  option?: Record<string, string>;
  resetOption?: string[];
}

function addAlter(command: Command): void {
  examples(
    command,
    "alter shop.orders --add-columns 'note STRING' --widen-columns 'total DECIMAL(12,2)'",
    'alter shop.orders --rename-column day=ordered_on --option write-only=true',
  )
    .description("change a table's columns or options, without rewriting its data")
    .argument('<table>', 'database.table')
    .option('--add-columns <columns>', "names with Paimon's types")
    .option('--widen-columns <columns>', 'names with types that hold all of their values')
    .option('--rename-column <old=new>', 'give a column another name', pairs)
    .option('--drop-columns <a,b>', 'take these columns out', list)
    .option('--option <name=value>', "set one of Paimon's table options", pairs)
    .option('--reset-option <name>', 'give an option its default again', list)
    .option('--iceberg', 'keep an Iceberg view of the table')
    .option('--no-iceberg', 'withdraw its Iceberg view')
    .action((table: string, { renameColumn, option, resetOption = [], ...flags }: AlterFlags) => {
      const both = resetOption.find((name) => option && Object.hasOwn(option, name));
      if (both) throw invalid(`--option and --reset-option both name ${quote(both)}`);
      const setOptions = { ...Object.fromEntries(resetOption.map((name) => [name, null])), ...option };
      return executeFlags(command, {
        op: 'alter',
        table: tableOf(table, command),
        renameColumns: renameColumn,
        setOptions,
        ...flags,
      });
    });
}
