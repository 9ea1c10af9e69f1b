import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Command } from 'commander';
import { afterAll, expect, test } from 'vitest';
import { defineProgram } from '../../../lib/cli/program.ts';
import { Tokens } from '../../../lib/core/tokens.ts';
import { readExpression } from '../../../lib/expr/index.ts';
import { parseSpec } from '../../../lib/spec/spec.ts';
import { cliIn, root, runNode, tempFolder } from '../../support/cli.ts';
import { type Block, blocksOf, entriesOf, PAGES } from './pages.ts';

const here = (name) => join(root, 'test/package/manual', name);
/** The architecture's code is a sketch of internals. */
const USER_PAGES = PAGES.filter((page) => page !== 'docs/architecture.md');
const BLOCKS = USER_PAGES.flatMap(blocksOf);
const FIRST_PAGES = ['README.md', 'docs/getting-started.md'];
/** Its commands work on the benchmark's data. */
const MEASUREMENTS = /performance/;

const isScript = ({ language }) => language === 'js' || language === 'ts';
const isConstruct = (block) => isScript(block) && /\bengine\.|new LakeMerge/.test(block.code);
const isLocalCommand = (command) =>
  /^lakemerge /.test(command) && !/--stack|glue\.|s3:\/\/|--as-of/.test(command.split(' #')[0]);

/** A project that has the files of `examples/shop`, and imports lakemerge through the package's exports. */
function fillProject(folder) {
  cpSync(join(root, 'examples/shop'), folder, {
    recursive: true,
    filter: (path) => /(shop|\.csv|\.jsonl?)$/.test(path),
  });
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(root, join(folder, 'node_modules/lakemerge'));
  symlinkSync(join(root, 'node_modules/aws-cdk-lib'), join(folder, 'node_modules/aws-cdk-lib'));
  return folder;
}

async function shell(script, cwd) {
  const env = { ...process.env, NODE: process.execPath, CLI: join(root, 'dist/lakemerge.cjs') };
  const command = `lakemerge() { "$NODE" "$CLI" "$@"; }\n${script}`;
  return (await promisify(execFile)('sh', ['-ec', command], { cwd, env })).stdout;
}

function stdoutOf({ code, stdout, stderr }) {
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

/** The steps of a block that need nothing but this machine. Each resolves to what it printed. */
function stepsOf(block: Block): ((cwd: string) => Promise<string>)[] {
  const { language, code } = block;
  if (language === 'sh')
    return entriesOf(block)
      .filter(isLocalCommand)
      .map((command) => (cwd) => shell(command, cwd));
  if (language === 'json') {
    const jobs = entriesOf(block).filter((text) => 'op' in JSON.parse(text));
    return jobs.map((input) => async (cwd) => stdoutOf(await cliIn(cwd)(['run', '-'], { input })));
  }
  if (!isScript(block) || isConstruct(block) || code.includes('stack:')) return [];
  // A module that names itself in its first line is there for the examples after it.
  const name = /^\/\/ (\w+\.js)/.exec(code)?.[1] ?? 'example.js';
  return [
    async (cwd) => {
      writeFileSync(join(cwd, name), code);
      return stdoutOf(await runNode([here('run-library.js'), name], { cwd, env: { FORCE_COLOR: '0' } }));
    },
  ];
}

async function runPage(page, cwd) {
  for (const block of blocksOf(page)) {
    let printed = '';
    for (const step of stepsOf(block)) printed += await step(cwd);
    if (block.prints) expect(printed).toBe(block.prints);
  }
  return cwd;
}

const started = mkdtempSync(join(tmpdir(), 'lakemerge-manual-'));
afterAll(() => rmSync(started, { recursive: true }));
let starting: Promise<string>;
const getStarted = () => (starting ??= runPage('docs/getting-started.md', fillProject(started)));

test('getting started prints what it says, and leaves its tables', async () => {
  const { tables } = JSON.parse(await shell('lakemerge tables --json', await getStarted()));
  expect(tables.map(({ name }) => name)).toEqual(['shop.customers', 'shop.orders', 'shop.report']);
});

test("the README's examples run", async () => {
  const cwd = await runPage('README.md', fillProject(tempFolder()));
  const printed = await shell('lakemerge read demo.orders --columns id --format csv', cwd);
  expect(printed.trim().split('\n').sort()).toEqual(['2', '3', '4', '5', 'id']);
});

const laterPages = USER_PAGES.filter((page) => !FIRST_PAGES.includes(page) && !MEASUREMENTS.test(page));

test.each(laterPages.filter((page) => blocksOf(page).flatMap(stepsOf).length > 0))(
  'the examples of %s run after getting started',
  async (page) => {
    const cwd = fillProject(tempFolder());
    cpSync(join(await getStarted(), 'warehouse'), join(cwd, 'warehouse'), { recursive: true });
    await runPage(page, cwd);
  },
);

function writeModules(cwd, blocks, extension) {
  return blocks.map(({ page, code }, n) => {
    const name = `${page.replace(/\W/g, '-')}-${n}.${extension}`;
    writeFileSync(join(cwd, name), code);
    return name;
  });
}

test('the examples of the construct synthesise', async () => {
  const cwd = fillProject(tempFolder());
  writeFileSync(join(cwd, 'backfills.js'), '');
  const modules = writeModules(cwd, BLOCKS.filter(isConstruct), 'js');
  const printed = stdoutOf(await runNode([here('run-constructs.js'), ...modules], { cwd, env: { FORCE_COLOR: '0' } }));
  expect(printed.trim().split('\n')).toEqual(modules.map(() => '1'));
});

test('the examples in TypeScript compile under strict', async () => {
  const cwd = fillProject(tempFolder());
  const modules = writeModules(
    cwd,
    BLOCKS.filter(({ language }) => language === 'ts'),
    'ts',
  );
  cpSync(here('given.d.ts'), join(cwd, 'given.d.ts'));
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', skipLibCheck: true, noEmit: true };
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['given.d.ts', ...modules] }));
  stdoutOf(await runNode([join(root, 'node_modules/typescript/bin/tsc')], { cwd }));
});

const commands = BLOCKS.filter(({ language }) => language === 'sh').flatMap(entriesOf);

test.each(
  commands
    .filter((command) => !isLocalCommand(command))
    .flatMap((command) => /(?:^|time |npx |dist\/)lakemerge(?:\.c?js)? (.*)/s.exec(command)?.[1] ?? []),
)('the CLI takes %s', async (line) => {
  const args = (await shell(`printf '%s\\0' ${line}`, tempFolder())).split('\0').slice(0, -1);
  // This hook must come before the program's own, which looks the stack up.
  const stopping = new Command().hook('preAction', () => {
    throw new Error('parsed, and not run');
  });
  const program = defineProgram(stopping);
  await expect(program.parseAsync(args, { from: 'user' })).rejects.toThrow('parsed, and not run');
});

test('the request, the source and the expressions that stand alone are well formed', () => {
  const first = (page, language) => blocksOf(`docs/${page}.md`).find((block) => block.language === language);
  expect(parseSpec(JSON.parse(/--json '(.*)'/.exec(first('http', 'sh').code)[1])).op).toBe('merge');
  expect(parseSpec({ op: 'read', source: JSON.parse(first('input', 'json').code) }).op).toBe('read');
  for (const text of entriesOf(first('expressions', 'sql'))) {
    const tokens = new Tokens(text);
    readExpression(tokens);
    expect(tokens.peek().kind).toBe('end');
  }
});
