import { mkdirSync, writeFileSync } from 'node:fs';
import asc from 'assemblyscript/asc';

const FLAGS = '-O3 --enable simd --runtime stub --importMemory --uncheckedBehavior always --bindings raw --debug';

/** Compiles kernels/ to WebAssembly. The result is a module with the code in base64, so that every bundle carries it. */
export async function buildKernels() {
  const outputs = new Map();
  const { error } = await asc.main(['kernels/index.ts', '--outFile', 'kernels.wasm', ...FLAGS.split(' ')], {
    stderr: process.stderr,
    writeFile: (name, content) => void outputs.set(name, content),
  });
  if (error) throw error;

  const code = Buffer.from(outputs.get('kernels.wasm')).toString('base64');
  const exported = 'export type Exports = typeof __AdaptedExports;\nexport const code: string;\n';
  mkdirSync('kernels/dist', { recursive: true });
  writeFileSync('kernels/dist/index.js', `export const code = '${code}';\n`);
  writeFileSync('kernels/dist/index.d.ts', outputs.get('kernels.d.ts') + exported);
}
