import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { root } from './root.ts';

export type Command = [program: string, ...args: string[]];

/** A peer's sources are a folder with `java/` and `python/`. */
const PAIMON = join(root, 'test/interop/peers');
export const ICEBERG = join(root, 'test/interop/iceberg');
const installs = join(root, '.peers');

export function run([program, ...args]: Command): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { maxBuffer: 2 ** 26 }, (error, stdout) => {
      if (!error) return resolve();
      const needs = 'The peers need a JDK (17 or later), Maven and Python 3 with venv, and Trino needs micromamba.';
      reject(new Error(`Cannot install a peer. ${needs}\n${error.message}\n${stdout}`));
    });
  });
}

/**
 * Returns a folder under `.peers/` that `build` has filled, named after the content of `inputs` so that it is never
 * stale. The folder appears by one rename. So processes may race, or be killed, and none sees half an install.
 */
export async function buildOnce(
  name: string,
  inputs: string[],
  build: (folder: string) => Promise<void>,
): Promise<string> {
  const hash = createHash('sha256');
  for (const input of inputs) hash.update(await readFile(input));
  const folder = join(installs, `${name}-${hash.digest('hex').slice(0, 12)}`);
  if (existsSync(folder)) return folder;

  await mkdir(installs, { recursive: true });
  const staging = await mkdtemp(join(installs, 'staging-'));
  try {
    await build(staging);
    await rename(staging, folder);
  } catch (error) {
    const lostRace = existsSync(folder);
    if (!lostRace) throw error;
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return folder;
}

/** Fetches the jars and compiles the driver if need be. Returns the command that starts the driver. */
export async function installJava(sources = PAIMON): Promise<Command> {
  const folder = join(sources, 'java');
  const pom = join(folder, 'pom.xml');
  const own = (await readdir(folder)).filter((name) => name.endsWith('.java')).map((name) => join(folder, name));
  const files = [...own, join(PAIMON, 'Lines.java')];

  const jarFolder = await buildOnce('jars', [pom], (out) =>
    run(['mvn', '--batch-mode', '--quiet', '--file', pom, 'dependency:copy-dependencies', `-DoutputDirectory=${out}`]),
  );
  const jars = join(jarFolder, '*');
  const classes = await buildOnce('classes', [pom, ...files], (out) =>
    run(['javac', '-proc:none', '-encoding', 'UTF-8', '-cp', jars, '-d', out, ...files]),
  );
  const quickStart = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
  // The quick start shrinks the code cache, which Spark then fills. The JVM says so on stdout, among the driver's replies.
  const codeCache = '-XX:ReservedCodeCacheSize=256m';
  return ['java', ...quickStart, codeCache, '-cp', classes + delimiter + jars, 'Driver'];
}

/** Installs Python packages in an environment of their own if need be, and returns its interpreter. */
export async function installVenv(requirements: string): Promise<string> {
  const venv = await buildOnce('venv', [requirements], async (out) => {
    await run(['python3', '-m', 'venv', out]);
    await run([join(out, 'bin/python'), '-m', 'pip', 'install', '--quiet', '--requirement', requirements]);
  });
  return join(venv, 'bin/python');
}

/** Installs the requirements if need be. Returns the command that starts the driver. */
export async function installPython(sources = PAIMON): Promise<Command> {
  return [await installVenv(join(sources, 'python/requirements.txt')), '-B', join(sources, 'python/driver.py')];
}

/** Installs every peer. As vitest's `globalSetup`, this file spares test files from each doing so at once. */
export async function setup(): Promise<void> {
  // Two runs of Maven at once would race in its local repository.
  for (const sources of [PAIMON, ICEBERG]) await Promise.all([installJava(sources), installPython(sources)]);
}
