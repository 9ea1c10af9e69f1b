import { invalid, type LakeError, unlessKind } from '../../core/errors.ts';
import { below, type ListOptions, type Store, type StoredObject } from '../../storage/store.ts';
import { type Level, levelsOf } from './hive-partitions.ts';

/** A file below a folder. */
export interface ListedFile {
  /** The path is relative to the folder. */
  path: string;
  size: number;
  tag: string;
  /** Marks a symbolic link that leads to a folder, or to nothing. It is no file. */
  isLink?: true;
}

/** Markers, checksums and work in progress, as Hadoop's writers name them. A partition's name may begin with `_`. */
const HIDDEN = /(^|\/)(\.|_(?![^/]*=[^/]*\/))|_\$folder\$$/;
/** The folders that table formats keep their data files in. */
const TABLE_PART = /\/([^/=]+=[^/]*|bucket-\d+|data)$/;

/** Formats whose own log says which files count. Each keeps it in one folder. */
const TABLE_FORMATS = [
  { name: 'a Paimon table', folder: 'schema', file: /^schema-\d+$/ },
  { name: 'a Delta table', folder: '_delta_log', file: /./ },
  { name: 'an Iceberg table', folder: 'metadata', file: /\.metadata\.json(\.gz)?$/ },
  { name: 'a Hudi table', folder: '.hoodie', file: /./ },
  { name: 'the output of a Spark stream', folder: '_spark_metadata', file: /./ },
];

/**
 * Lists the files below a folder in the order of their paths, with the links among them and the files behind those.
 * `followed` has the tags of the links that led to this folder.
 */
export async function listEntries(
  store: Store,
  folder: string,
  { without, followed = [] }: Pick<ListOptions, 'without'> & { followed?: string[] } = {},
): Promise<ListedFile[]> {
  let entries = entriesOf(folder, await store.list(folder, { links: true, without }));
  const links = entries.filter((entry) => entry.isLink && !isHidden(entry) && !followed.includes(entry.tag));
  if (links.length === 0) return entries;
  const known = new Set(entries.filter((entry) => !isHidden(entry)).map(({ tag }) => tag));
  for (const link of links) {
    const location = below(folder, link.path);
    const behind = link.tag === '' ? [] : await listEntries(store, location, { followed: [...followed, link.tag] });
    const visible = behind.filter((entry) => !isHidden(entry));
    const isCircular = visible.some(({ tag }) => tag === link.tag);
    const repeats = visible.some(({ tag, isLink }) => !isLink && known.has(tag));
    checkLink(location, link, isCircular || repeats);
    // A link such as `latest`, or one to a parent, is only another way to files that count already or not at all.
    if (isCircular) continue;
    const fresh = behind.filter(({ tag }) => !known.has(tag));
    for (const { tag } of visible) known.add(tag);
    entries = entries.concat(fresh.map((entry) => ({ ...entry, path: `${link.path}/${entry.path}` })));
  }
  return entries.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The files of a folder that are in none of its subfolders. */
export async function listOwnFiles(store: Store, folder: string): Promise<ListedFile[]> {
  return entriesOf(folder, await store.list(folder, { shallow: true }));
}

function entriesOf(folder: string, objects: readonly StoredObject[]): ListedFile[] {
  const start = below(folder).length + 1;
  return objects.map(({ location, size, tag, isLink }) => ({ path: location.slice(start), size, tag, isLink }));
}

/** A link that is named as a partition or a data file stands for rows, so it cannot be passed over. */
function checkLink(file: string, { path, tag }: ListedFile, repeats: boolean): void {
  const isPartition = levelsOf(`${nameOf(path)}/`).length > 0;
  if (tag === '' && (isPartition || path.endsWith('.parquet'))) {
    throw invalid(`${file} is a link that leads nowhere, so rows may be missing; mend it, or remove it`, { file });
  }
  if (repeats && isPartition) {
    throw invalid(`${file} is a link to files that the folder has under another path too; remove the link`, { file });
  }
}

export function isHidden({ path, isLink }: Pick<ListedFile, 'path' | 'isLink'>): boolean {
  return HIDDEN.test(isLink ? `${path}/` : path);
}

/** Where Hadoop keeps a local file's checksum. It refuses a file that no longer has that sum. */
export function checksumPath(path: string): string {
  return path.replace(/[^/]*$/, (name) => `.${name}.crc`);
}

/** The folders of which this one may be a partition, outermost first. */
export function outerFolders(folder: string): string[] {
  const outer = folder.replace(/\/[^/=]+=[^/]*$/, '');
  return outer === folder || outer === '' ? [] : [...outerFolders(outer), outer];
}

/** The partition levels at the end of a folder's own path, if it is a partition. */
export function ownLevels(folder: string): Level[] {
  const [outermost = folder] = outerFolders(folder);
  return levelsOf(`${folder.slice(outermost.length)}/`);
}

/** Refuses a table, a folder that holds one, and a part of one. */
export async function checkIsPlain(store: Store, folder: string, entries: readonly ListedFile[]): Promise<void> {
  const refusal = (file: string, format: string): LakeError =>
    invalid(`${file} is ${format}, whose log says which of its files count, so ${folder} is not a plain folder`, {
      file,
    });
  for (const { path } of entries) {
    const segments = path.split('/');
    const format = TABLE_FORMATS.find((each) => each.folder === segments.at(-2) && each.file.test(nameOf(path)));
    if (format) throw refusal(below(folder, ...segments.slice(0, -2)), format.name);
  }
  for (let outer = folder; TABLE_PART.test(outer) && !/^s3:\/\/[^/]*$/.test(outer); ) {
    outer = outer.replace(TABLE_PART, '');
    const logs = await Promise.all(TABLE_FORMATS.map((format) => namesIn(store, below(outer, format.folder))));
    const format = TABLE_FORMATS.find(({ file }, i) => logs[i].some((name) => file.test(name)));
    if (format) throw refusal(outer, format.name);
  }
}

/** The names of a folder's own files. There are none if it cannot be listed, as a job may be kept to its target. */
export async function namesIn(store: Store, folder: string): Promise<string[]> {
  const objects = await store.list(folder, { shallow: true }).catch(unlessKind('unavailable', 'invalid'));
  return (objects ?? []).map(({ location }) => nameOf(location));
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}
