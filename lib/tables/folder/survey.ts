import { toValues } from '../../columns/values.ts';
import { mapConcurrently } from '../../core/collections.ts';
import { hasKind } from '../../core/errors.ts';
import type { Field } from '../../core/types.ts';
import { dependsOnCategories } from '../../files/parquet/constraints.ts';
import { embeddedIn } from '../../files/parquet/embedded/index.ts';
import { isIndex } from '../../files/parquet/footer-columns.ts';
import { type ColumnLayout, foreignLayout, hasUnknownAnnotation, ownLayout } from '../../files/parquet/layout.ts';
import { Codec, MAGIC, WRITER } from '../../files/parquet/metadata.ts';
import { type FileColumn, isUntyped } from '../../files/parquet/read-schema.ts';
import { ParquetReader } from '../../files/parquet/reader.ts';
import { RoutingStore } from '../../storage/routing-store.ts';
import { type ByteRange, below, replacedObject, type Store } from '../../storage/store.ts';
import { type ListedFile, nameOf } from '../../table/paths/listing.ts';
import { LONG_VALUE_BYTES } from '../../table/relation.ts';
import { type KeptBounds, keepBounds } from './bounds.ts';
import { type Conventions, conventionsOf, readNote } from './properties.ts';

const CONCURRENT_FOOTERS = 32;
/** A file with such a name must be Parquet. Any other counts only if it begins as Parquet does. */
const PARQUET_NAME = /\.(parquet|parq|pq)$/i;

/** The schema, codec and properties that files which were written together have in common. */
export interface Shape {
  /** An `untyped` column is always NULL. */
  columns: (Field & { untyped: boolean; layout: ColumnLayout })[];
  partitionFields: Field[];
  provisional?: string[];
  /** The codec is undefined for a file with no row groups. */
  codec?: number;
  byDuckDb: boolean;
  conventions: Conventions;
  encrypted: boolean;
  /** The name of a column whose annotation we do not know. */
  unknownColumn?: string;
  /** A range index that pandas kept in the footer. `spans` is its length, where that is not the file's row count. */
  range?: { name: string; spans?: number };
}

/** The footers of some files. Files that are not Parquet are left out. */
export interface FolderSurvey {
  shapes: Shape[];
  files: (ListedFile & {
    shape: number;
    rowCounts: readonly number[];
    bounds: KeptBounds[];
    widths?: Record<string, number>;
  })[];
}

/** `conditions` is what `conditionsOf` gave for the job. */
export async function surveyFiles(
  store: Store,
  { folder, conditions }: { folder: string; conditions: string },
  entries: readonly ListedFile[],
): Promise<FolderSurvey> {
  const numbers = new Map<string, number>();
  const found = await mapConcurrently(entries, CONCURRENT_FOOTERS, async (entry) => {
    const parquet = await openIfParquet(store, folder, entry);
    if (!parquet) return [];
    const text = JSON.stringify(await shapeOf(below(folder, entry.path), parquet));
    if (!numbers.has(text)) numbers.set(text, numbers.size);
    const widths = await longColumnsOf(parquet);
    const bounds = keepBounds(parquet, conditions);
    return [{ ...entry, shape: numbers.get(text) as number, rowCounts: parquet.rowCounts, bounds, widths }];
  });
  return { shapes: [...numbers.keys()].map((text) => JSON.parse(text)), files: found.flat() };
}

/** The Parquet files among some entries, found without their footers. */
export async function parquetAmong(
  store: Store,
  folder: string,
  entries: readonly ListedFile[],
): Promise<ListedFile[]> {
  const verdicts = await mapConcurrently(entries, CONCURRENT_FOOTERS, (entry) => isParquet(store, folder, entry));
  return entries.filter((_, i) => verdicts[i]);
}

/** A plan guesses the size of other values well enough, and the journal stays short without them. */
async function longColumnsOf(parquet: ParquetReader): Promise<Record<string, number> | undefined> {
  const widths = (await parquet.widths()).map((width, position) => [parquet.columns[position].name, width] as const);
  const long = widths.filter(([, width]) => width > LONG_VALUE_BYTES);
  return long.length > 0 ? Object.fromEntries(long) : undefined;
}

/** Opens a file as it was listed. Once it has been replaced, every read of it is a `conflict`. */
export function openListed(store: Store, folder: string, { path, size, tag }: ListedFile): Promise<ParquetReader> {
  return ParquetReader.open(new PinnedStore(store, tag), { location: below(folder, path), size });
}

export function codecOf({ footer }: ParquetReader, column?: FileColumn): number | undefined {
  return footer.rowGroups[0]?.chunks[column?.firstLeaf ?? 0]?.metadata.codec;
}

/** How a file stores each column. Where we cannot write that layout, ours stands in and `isAsStored` is false. */
export function layoutsOf(parquet: ParquetReader): { layout: ColumnLayout; isAsStored: boolean }[] {
  const embeddedFor = embeddedIn(parquet.footer.properties);
  return parquet.columns.map((column) => {
    const codec = codecOf(parquet, column) ?? Codec.zstd;
    const foreign = foreignLayout(column, codec);
    const embedded = embeddedFor(column.name);
    const layout = { ...(foreign ?? ownLayout(column, codec)), embedded };
    return { layout, isAsStored: foreign !== undefined && !isIndex(column) };
  });
}

export function unknownColumnOf({ columns }: ParquetReader): string | undefined {
  return columns.find(({ elements }) => elements.some(hasUnknownAnnotation))?.name;
}

async function shapeOf(location: string, parquet: ParquetReader): Promise<Shape> {
  const { footer, range } = parquet;
  const { partitionFields, provisional, firstWriter = '' } = readNote(location, footer);
  const layouts = layoutsOf(parquet).map(({ layout }) => layout);
  const columns: Shape['columns'] = [];
  for (const [position, column] of parquet.columns.entries()) {
    const layout = layouts[position];
    const hasCategories = dependsOnCategories(column.type, layout.embedded?.arrow);
    const categories = hasCategories ? await categoriesOf(parquet, position) : undefined;
    const { name, type } = column;
    columns.push({ name, type, untyped: isUntyped(column), layout: { ...layout, categories } });
  }
  return {
    columns,
    partitionFields,
    provisional,
    codec: codecOf(parquet),
    byDuckDb: firstWriter.startsWith('DuckDB'),
    conventions: conventionsOf(parquet, layouts),
    encrypted: footer.encryption !== undefined,
    unknownColumn: unknownColumnOf(parquet),
    range: range && { name: range.name, spans: range.length === footer.rowCount ? undefined : range.length },
  };
}

/** pandas writes all categories into every row group. In a file of ours, each row group may have added some. */
async function categoriesOf(parquet: ParquetReader, position: number): Promise<string[] | undefined> {
  const groups = [...parquet.rowCounts.keys()].slice(0, parquet.footer.createdBy === WRITER ? undefined : 1);
  const dictionaries = await Promise.all(groups.map((group) => parquet.dictionary(group, position)));
  const values = dictionaries.flatMap((dictionary) => (dictionary ? (toValues(dictionary) as string[]) : []));
  return values.length > 0 ? [...new Set(values)] : undefined;
}

/** A file with no extension is most often Parquet, as Athena's are, so its footer is tried before its first bytes. */
async function openIfParquet(store: Store, folder: string, entry: ListedFile): Promise<ParquetReader | undefined> {
  if (nameOf(entry.path).includes('.') && !(await isParquet(store, folder, entry))) return undefined;
  return openListed(store, folder, entry).catch(async (error) => {
    if (hasKind(error, 'unavailable', 'conflict') || (await isParquet(store, folder, entry))) throw error;
    return undefined;
  });
}

async function isParquet(store: Store, folder: string, { path, size, tag }: ListedFile): Promise<boolean> {
  if (PARQUET_NAME.test(path)) return true;
  if (size < MAGIC.length) return false;
  const [head] = await new PinnedStore(store, tag).readRanges(below(folder, path), [{ start: 0, end: MAGIC.length }]);
  return /^PAR[1E]$/.test(Buffer.from(head).toString('latin1'));
}

/** A file is replaced under its own name, so offsets from its footer hold only for as long as its tag does. */
class PinnedStore extends RoutingStore {
  readonly #tag: string;

  constructor(store: Store, tag: string) {
    super(() => store);
    this.#tag = tag;
  }

  override readRanges(location: string, ranges: readonly ByteRange[]): Promise<Uint8Array[]> {
    return super.readRanges(location, ranges, this.#tag).catch((error) => {
      throw hasKind(error, 'not-found') ? replacedObject(location) : error;
    });
  }
}
