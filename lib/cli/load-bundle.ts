import { isAscii } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import type * as Bundle from './bundle.ts';

export const BYTECODE_PATH = join(__dirname, 'bundle.bytecode');

/**
 * Loads the bundle with the bytecode that the build saved, which spares a short job about a quarter of its time.
 * Node's own compile cache is no substitute: with it, a small upsert on Node 24 takes about 15% more CPU.
 * V8 ignores bytecode from another version of itself or under other flags, and compiles the source as usual.
 *
 * The build makes CommonJS of this file and its callers, since Node starts that sooner than a module.
 */
export function loadBundle(): { bundle: typeof Bundle; script: Script } {
  const filename = join(__dirname, 'bundle.cjs');
  const source = readFileSync(filename);
  // Latin-1 text needs no decoding, and stays outside the heap.
  const script = new Script(source.toString(isAscii(source) ? 'latin1' : 'utf8'), {
    filename,
    cachedData: readIfThere(BYTECODE_PATH),
  });
  const module = { exports: {} as typeof Bundle };
  script.runInThisContext()(module, createRequire(filename), __dirname, pathToFileURL(filename).href);
  return { bundle: module.exports, script };
}

function readIfThere(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}
