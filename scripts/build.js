// Bundles the library, the CLI, the construct and the Lambda handlers into dist/. Bundles start several times faster
// than loose modules.

import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { buildKernels } from './build-kernels.js';
import { lambdaPlugins } from './lambda-plugins.js';
import { thirdPartyNotices } from './third-party.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

/** Node 20 has no zstd. This library is bundled, and looks for its WebAssembly in `__dirname`. */
const ZSTD = '@bokuweb/zstd-wasm';
/** Packages that find their own files at run time, that users share objects with, or that only some jobs load. */
const EXTERNAL = ['@aws-sdk/*', '@smithy/*', 'apache-arrow', 'parquet-wasm'];

const common = {
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  // Bundled CommonJS packages still require Node's own modules.
  banner: {
    js: "import { createRequire as _requireFrom } from 'node:module'; const require = _requireFrom(import.meta.url);",
  },
  // The package's main entry also loads its RPC and stream code.
  alias: { avsc: 'avsc/etc/browser/avsc-types.js' },
  // Names stay, so that stack traces can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  // Node prints the line that threw an uncaught error.
  lineLimit: 120,
  metafile: true,
  logLevel: 'warning',
};

const lambda = {
  ...common,
  outdir: 'dist/lambda',
  outExtension: { '.js': '.mjs' },
  target: 'node24',
  // The construct adds parquet-wasm, and Node 24 has zstd of its own.
  external: [ZSTD, 'parquet-wasm'],
  mainFields: ['module', 'main'],
  // Only Node's own modules are still required.
  banner: { js: 'const require = process.getBuiltinModule;' },
  plugins: lambdaPlugins,
};

const importModuleApart = {
  name: 'import-module-apart',
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/import-module\.ts$/ }, () => ({ path: './import-module.cjs', external: true })),
};

/** commander needs it only for commands that are programs of their own, and it brings in all of Node's networking. */
const lazyChildProcess = {
  name: 'lazy-child-process',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:child_process$/ }, ({ path, importer }) =>
      /node_modules.commander/.test(importer) ? { path, namespace: 'lazy' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `module.exports = new Proxy({}, { get: (_, name) => process.getBuiltinModule('${path}')[name] });`,
    }));
  },
};

// V8 tells stale bytecode only by the length of its source.
rmSync('dist/bundle.bytecode', { force: true });

await buildKernels();

const small = { bundle: true, platform: 'node', target: 'node20', metafile: true };
const builds = await Promise.all([
  // Only a plain script can be given saved bytecode, so the CLI and its threads share one.
  build({
    ...common,
    entryPoints: ['lib/cli/bundle.ts'],
    outfile: 'dist/bundle.cjs',
    format: 'cjs',
    splitting: false,
    banner: { js: '(function (module, require, __dirname, bundleUrl) {' },
    footer: { js: '})' },
    define: { 'import.meta.url': 'bundleUrl' },
    supported: { 'dynamic-import': false },
    target: 'node20',
    external: EXTERNAL,
    plugins: [importModuleApart, lazyChildProcess],
  }),
  build({ ...small, entryPoints: ['lib/api/import-module.ts'], outfile: 'dist/import-module.cjs', format: 'cjs' }),
  build({
    ...small,
    entryPoints: { lakemerge: 'lib/cli/main.ts', worker: 'lib/cli/thread.ts', 'load-bundle': 'lib/cli/load-bundle.ts' },
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
  }),
  build({
    ...common,
    entryPoints: { index: 'lib/api/index.ts' },
    outdir: 'dist',
    target: 'node20',
    external: EXTERNAL,
    define: { __dirname: 'import.meta.dirname' },
  }),
  build({ ...common, entryPoints: { cdk: 'infra/index.ts' }, outdir: 'dist', target: 'node20', packages: 'external' }),
  build({ ...lambda, entryPoints: ['advance', 'api', 'arrival', 'schedule'].map((name) => `functions/${name}.ts`) }),
  // Built apart, a task loads nothing that only the other handlers use.
  build({ ...lambda, entryPoints: ['functions/task.ts', 'functions/thread.ts'], chunkNames: 'task-[name]-[hash]' }),
]);
chmodSync('dist/lakemerge.cjs', 0o755);
copyFileSync(join(dirname(createRequire(import.meta.url).resolve(ZSTD)), 'zstd.wasm'), 'dist/zstd.wasm');
writeFileSync('dist/THIRD-PARTY.txt', thirdPartyNotices(builds));

const current = builds.flatMap(({ metafile }) => Object.keys(metafile.outputs)).map((path) => join(path));
for (const folder of ['dist', 'dist/lambda']) {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    if (/\.m?js$/.test(path) && !current.includes(path)) rmSync(path, { force: true });
  }
}

// A quick build has no bytecode.
if (!process.argv.includes('--quick')) {
  execFileSync(process.execPath, ['scripts/save-bytecode.js'], { stdio: ['ignore', 'ignore', 'inherit'] });
}
