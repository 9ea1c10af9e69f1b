// Fails if a folder of lib/ imports one that comes after it, reaches into a table format, or has too many files,
// and if two files export the same name.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

const LAYERS =
  'core columns expr storage files commit spec sql aws job table tables ops runners triggers api cli'.split(' ');
const RELATIVE_IMPORT =
  /\b(?:from|import)\s*\(?'(\.[^']+)(?<!\/package\.json|\/kernels\/(?:dist\/index\.js|shared\.ts))'/g;
const DEFINITION = /^export (?:abstract |async )?(?:class|const|function\*?|interface|let|type) (\w+)/gm;
const MAX_FILES = 25;

const lib = process.argv[2] ?? 'lib';
const partsOf = (path) => relative(lib, path).split(sep);
const layerOf = (path) => LAYERS.indexOf(partsOf(path)[0]);
const isIn = (path, folder) => path.startsWith(join(lib, folder) + sep);
const matchesIn = (file, pattern) => Array.from(readFileSync(file, 'utf8').matchAll(pattern), ([, found]) => found);

/** The table format whose folder holds a file, if one does. */
function formatOf(path) {
  const [layer, format, ...rest] = partsOf(path);
  return layer === 'tables' && rest.length > 0 ? format : undefined;
}

/**
 * A format is known by its index.ts alone, and only to the list of formats, which no format imports in turn.
 * The one exception is Paimon's Iceberg view, which writes Iceberg's metadata with that format's own code.
 */
function crossesSeam(file, target) {
  const list = join(lib, 'tables', 'index.ts');
  const format = formatOf(target);
  if (format === undefined) return target === list && formatOf(file) !== undefined;
  if (isIn(file, 'tables/paimon/iceberg-view') && isIn(target, 'tables/iceberg/spec')) return false;
  return format !== formatOf(file) && !(file === list && target === join(lib, 'tables', format, 'index.ts'));
}

function faultsIn(file) {
  if (layerOf(file) < 0) return [`${file} is in no known layer`];
  return matchesIn(file, RELATIVE_IMPORT)
    .map((specifier) => join(dirname(file), specifier))
    .filter((target) => layerOf(target) < 0 || layerOf(target) > layerOf(file) || crossesSeam(file, target))
    .map((target) => `${file} may not import ${target}`);
}

function crowdedFolders(files) {
  const folders = files.map((file) => dirname(file));
  return [...new Set(folders)]
    .filter((folder) => folders.filter((each) => each === folder).length > MAX_FILES)
    .map((folder) => `${folder} has more than ${MAX_FILES} files`);
}

/** Two table formats may each have a name for a thing of their own specification, such as `ManifestEntry`. */
function isOncePerFormat(files) {
  const formats = new Set(files.map(formatOf));
  return formats.size === files.length && !formats.has(undefined);
}

/** A type and a value of one name in one file are one thing, and so are the overloads of a function. */
function namesDefinedTwice(files) {
  const owners = new Map();
  for (const file of files) {
    for (const name of new Set(matchesIn(file, DEFINITION))) owners.set(name, [...(owners.get(name) ?? []), file]);
  }
  return [...owners]
    .filter(([, own]) => own.length > 1 && !isOncePerFormat(own))
    .map(([name, own]) => `${name} is defined in ${own.sort().join(' and ')}; rename one`);
}

const names = readdirSync(lib, { recursive: true }).filter((name) => name.endsWith('.ts'));
const files = names.map((name) => join(lib, name));
const faults = [...files.flatMap(faultsIn), ...crowdedFolders(files), ...namesDefinedTwice(files)];
for (const fault of faults) console.error(fault);
console.log(`${files.length} files, ${faults.length} faults. The order is: ${LAYERS.join(', ')}.`);
process.exitCode = faults.length > 0 ? 1 : 0;
