import { join, resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_CACHE } from './cache.js';
import { FIELD, PEERS } from './peers/index.js';
import { WORKLOADS } from './workloads.js';

function numberWhere(isValid, rule) {
  return (text) => {
    if (!isValid(Number(text))) throw new InvalidArgumentError(`It must be ${rule}.`);
    return Number(text);
  };
}

export const parseScale = numberWhere((n) => Number.isFinite(n) && n >= 0.001, 'at least 0.001');

function parsePeers(text) {
  if (['usual', 'all', 'none'].includes(text)) return text;
  const names = text.split(',');
  if (names.every((name) => Object.hasOwn(PEERS, name))) return names;
  throw new InvalidArgumentError(`It must be usual, all, none, or some of ${Object.keys(PEERS)}.`);
}

function peersOf(workload, choice) {
  const { usual, more } = FIELD[workload];
  const all = [...usual, ...more];
  return Array.isArray(choice) ? all.filter((peer) => choice.includes(peer)) : { usual, all, none: [] }[choice];
}

/** Returns the flags, and in `plan` each chosen workload with its peers. Help and bad flags throw a CommanderError. */
export function parseOptions(args, output = {}) {
  const runs = numberWhere((n) => Number.isInteger(n) && n > 0, 'a whole number above 0');
  const command = new Command('npm run bench --')
    .description('Times lakemerge and its peers on TPC-H, and checks their results against DuckDB.')
    .addArgument(new Argument('[workloads...]', 'all unless given').choices(Object.keys(WORKLOADS)))
    .option('--peers <names>', `usual, all, none, or some of ${Object.keys(PEERS)}`, parsePeers, 'usual')
    .option('--runs <n>', 'runs of each tool', runs, 3)
    .option('--scale <factor>', "TPC-H's scale factor", parseScale, 1)
    .option('--cache <folder>', 'where the peers, data and tables are kept', DEFAULT_CACHE)
    .option('--out <file>', 'where the results go (default: scale-FACTOR.json in the cache)')
    .option('--update', 'keep what the results file has of other workloads and tools')
    .option('--no-lakemerge', 'time only the peers')
    .addOption(new Option('--prepare', 'fill the cache with the peers, the data and the tables').conflicts('update'))
    .addOption(
      new Option('--buckets <n>', "the buckets of lakemerge's primary-key table, or -1 for dynamic ones (default: 8)")
        .argParser(numberWhere((n) => n === -1 || (Number.isInteger(n) && n > 0), 'a whole number above 0, or -1'))
        .conflicts('update'),
    )
    .exitOverride()
    .configureOutput(output)
    .parse(args, { from: 'user' });
  const options = command.opts();
  const cache = resolve(options.cache);
  const chosen = Object.keys(WORKLOADS).filter((name) => command.args.length === 0 || command.args.includes(name));
  const plan = chosen.map((workload) => ({ workload, peers: peersOf(workload, options.peers) }));
  const out = resolve(options.out ?? join(cache, `scale-${options.scale}.json`));
  return { ...options, cache, out, workloads: chosen, plan };
}
