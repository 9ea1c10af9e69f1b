import type { Command } from 'commander';
import { examples, positiveInteger, snapshotId, tableOf } from '../arguments.ts';
import { execute } from '../execute.ts';

const TABLE = ['<table>', 'database.table'] as const;
const ANY_TABLE = ['[table]', 'database.table (default: every table)'] as const;
const TIME = 'a time such as 2026-01-31T12:00:00Z, or a duration such as 2h for that long ago';

/** Each flag of these commands is the spec's field of the same name. */
export function addUpkeepCommands(program: Command): void {
  const add = (op: string, description: string, ...lines: string[]): Command => {
    const command = examples(program.command(op), ...lines).description(description);
    return command.action(() =>
      execute(command, {
        op,
        ...(command.args.length > 0 && {
          table: op === 'compact' ? command.args[0] : tableOf(command.args[0], command),
        }),
        ...(command.args.length > 1 && { name: command.args[1] }),
        ...command.opts(),
      }),
    );
  };
  examples(program.command('tables'), 'tables --json', 'tables glue')
    .description('list the tables of the warehouse, and of the catalogs that you attached')
    .argument('[catalog]', 'list only this catalog')
    .action((catalog: string | undefined, _: object, command: Command) => execute(command, { op: 'tables', catalog }));
  add('describe', "show a table's columns, options and files", 'describe shop.orders')
    .argument(...TABLE)
    .option('--snapshot <id>', 'the table as of this snapshot or tag', snapshotId)
    .option('--as-of <time>', TIME);
  add('history', 'list the snapshots of a table, newest first', 'history shop.orders --limit 5')
    .argument(...TABLE)
    .option('--limit <n>', 'list at most this many', positiveInteger);
  add(
    'rollback',
    'bring back the rows of an earlier snapshot',
    'rollback shop.orders --snapshot 3',
    'rollback shop.orders --as-of 2h',
  )
    .argument(...TABLE)
    .option('--snapshot <id>', 'the snapshot or tag to go back to', snapshotId)
    .option('--as-of <time>', TIME);
  add('tag', 'name a snapshot, and keep its rows whatever expires', 'tag shop.orders before-backfill --retain 30d')
    .argument(...TABLE)
    .argument('<name>', 'the name of the tag, which --snapshot then takes')
    .option('--snapshot <id>', 'the snapshot to tag (default: the newest)', snapshotId)
    .option('--as-of <time>', TIME)
    .option('--retain <duration>', 'let expire delete the tag after this long (default: never)');
  add('untag', 'delete a tag', 'untag shop.orders before-backfill')
    .argument(...TABLE)
    .argument('<name>', 'the name of the tag')
    .option('--if-exists', 'do nothing where there is no such tag');
  add('tags', 'list the tags of a table', 'tags shop.orders').argument(...TABLE);
  add('drop', 'delete a Paimon table with its files, or remove an Iceberg table from its catalog', 'drop shop.orders')
    .argument(...TABLE)
    .option('--if-exists', 'do nothing where there is no such table')
    .option('--purge', 'also delete the files of an Iceberg table');
  add(
    'compact',
    'join small files, sorted runs and column files',
    'compact shop.orders --full',
    'compact shop.orders --buckets 32',
    'compact archive/',
  )
    .argument('[table]', 'database.table, or a folder/ (default: every table)')
    .option('--full', 'compact all that can be, and not only what has passed a threshold')
    .option('--purge-deletes', 'as --full, and also drop the delete records that keep late rows out')
    .option('--buckets <n>', 'rewrite the table into this many buckets', positiveInteger);
  add(
    'expire',
    'delete old snapshots, and the files that nothing needs',
    'expire --dry-run',
    'expire shop.orders --keep 1 --older-than 7d',
  )
    .argument(...ANY_TABLE)
    .option('--keep <n>', 'the newest snapshots, which stay whatever their age (default: 10)', positiveInteger)
    .option(
      '--older-than <duration>',
      'take only snapshots that were superseded this long ago (default: 1h, for Iceberg 5d, or none with --keep)',
    );
  add('repair', 'restore the missing snapshots and schemas of a table from the ledger', 'repair shop.orders').argument(
    ...TABLE,
  );
  add('settle', 'finish the commits of writers that crashed', 'settle');
}
