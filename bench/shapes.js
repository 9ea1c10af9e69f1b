// npm run bench:shapes [-- --help]: how the cost of an awkward job grows from a size N to 10N.
// Each shape is a file of shapes/, and shape-tools.js says how to write one.
import { existsSync } from 'node:fs';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { ROOT } from './cache.js';
import { requireGnuTime } from './measure.js';
import { parseScale } from './options.js';
import { markdownTable, withReport } from './report/tables.js';
import { runShape } from './shape-tools.js';

const RECORD = join(ROOT, 'bench/results/shapes.json');
const PAGE = join(ROOT, 'docs/performance.md');
const NAMES = (await readdir(join(ROOT, 'bench/shapes'))).map((file) => basename(file, '.js')).sort();

async function measureShape(name, scale) {
  const shape = await import(`./shapes/${name}.js`);
  const n = Math.ceil(shape.n * scale);
  const figures = [];
  for (const size of [n, 10 * n]) {
    console.error(`${name} at ${size}`);
    figures.push(await runShape(shape, size));
  }
  return { about: shape.about, n, node: process.versions.node, figures };
}

const numberOf = (value) => value.toLocaleString('en-US', { maximumFractionDigits: value < 100 ? 2 : 0 });

function shapesTable(shapes) {
  const rows = Object.entries(shapes).flatMap(([name, { about, n, figures }]) => {
    const [small, large] = figures;
    return Object.keys(small).map((label, i) => [
      i === 0 ? `\`${name}\`: ${about}` : '',
      i === 0 ? numberOf(n) : '',
      label,
      numberOf(small[label]),
      numberOf(large[label]),
      small[label] === 0 ? '' : (large[label] / small[label]).toFixed(1),
    ]);
  });
  return markdownTable([['Shape', 'N', 'Figure', 'At N', 'At 10N', 'Growth'], ...rows], [1, 3, 4, 5]);
}

/** The shapes that were not measured this time keep their recorded figures. */
async function record(measured) {
  const earlier = existsSync(RECORD) ? JSON.parse(await readFile(RECORD, 'utf8')).shapes : {};
  const known = { ...earlier, ...measured };
  const shapes = Object.fromEntries(NAMES.filter((name) => known[name]).map((name) => [name, known[name]]));
  await writeFile(RECORD, `${JSON.stringify({ version: 1, shapes }, null, 2)}\n`);
  const nodes = new Set(Object.values(shapes).map(({ node }) => node));
  const report = `${shapesTable(shapes)}\n\nMeasured on Node ${[...nodes].join(' and ')}.`;
  await writeFile(PAGE, withReport(await readFile(PAGE, 'utf8'), report, 'bench:shapes'));
}

const command = new Command('npm run bench:shapes --')
  .description('Runs each shape at its size N and at 10N, checks its results, and prints its figures.')
  .addArgument(new Argument('[shapes...]', 'all unless given').choices(NAMES))
  .option('--scale <factor>', 'multiplies both sizes', parseScale, 1)
  .addOption(new Option('--record', 'write the figures into docs/performance.md').conflicts('scale'))
  .parse();

requireGnuTime();
const measured = {};
for (const name of command.args.length > 0 ? command.args : NAMES) {
  try {
    measured[name] = await measureShape(name, command.opts().scale);
    if (command.opts().record) await record(measured);
  } catch (error) {
    console.error(`${name} failed: ${error.stack}`);
    process.exitCode = 1;
  }
}
console.log(shapesTable(measured));
