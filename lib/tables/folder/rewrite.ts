import { cast } from '../../columns/cast.ts';
import type { Column } from '../../columns/column.ts';
import { patch } from '../../columns/patch.ts';
import { rowsOtherThan, setRows } from '../../columns/positions.ts';
import { constant, take } from '../../columns/take.ts';
import { lazily, range, sum } from '../../core/collections.ts';
import { hasKind, quote, unsupported } from '../../core/errors.ts';
import { typeName } from '../../core/type-syntax.ts';
import { type DataType, isNested } from '../../core/types.ts';
import { MiB } from '../../core/units.ts';
import { calendarOf } from '../../files/parquet/calendar.ts';
import type { Chunk } from '../../files/parquet/chunk.ts';
import { dependsOnCategories, needsType } from '../../files/parquet/constraints.ts';
import { areIdentical } from '../../files/parquet/identical.ts';
import type { ChunkIndexes } from '../../files/parquet/indexes/file-indexes.ts';
import { lookupAidsFor, SMALL_PAGE_BYTES } from '../../files/parquet/indexes/keys.ts';
import { adaptLayout, type ColumnLayout } from '../../files/parquet/layout.ts';
import { WRITER } from '../../files/parquet/metadata.ts';
import { isUntyped } from '../../files/parquet/read-schema.ts';
import type { ParquetReader } from '../../files/parquet/reader.ts';
import { cutEvenly, type Selection, selectedCount } from '../../files/parquet/selection.ts';
import { ROW_GROUP } from '../../files/parquet/writer.ts';
import type { Edit } from '../../table/target.ts';
import { loosen } from './columns.ts';
import type { FolderFileReader } from './file-reader.ts';
import { keptProperties } from './properties.ts';
import type { FolderLayout } from './style.ts';
import { codecOf, layoutsOf, unknownColumnOf } from './survey.ts';
import {
  encodeInLayout,
  newValues,
  type StagedFile,
  StagedWriter,
  type StagingContext,
  type WritableFolder,
} from './write.ts';

/** A column of the new file. Those of the old file come first, in their order. */
interface Output {
  layout: ColumnLayout;
  /** The column's position in the folder's fields. */
  field: number;
  /** Whether the old file's chunks are right for this layout. */
  copyable: boolean;
}

const NO_EDIT: Edit = { deleted: new Int32Array(), updated: new Int32Array(), values: { length: 0, columns: [] } };

/** A rewrite holds a row group's stored chunks, the columns that its edit reads, and one more column. */
const MAX_HELD_BYTES = 64 * MiB;

/** Gives the rows of each row group of a file's replacement. Only a row group that is too large to hold is divided. */
export async function partsToRewrite(
  reader: FolderFileReader,
  read: readonly number[],
  maxRows = Infinity,
): Promise<Selection[]> {
  const { parquet } = reader;
  const all = range(parquet.columns.length);
  const held = reader.storedPositions([...new Set(read)]);
  const sizes = await parquet.decodedBytes(range(parquet.rowGroups.length), all, 'bound');
  return parquet.rowGroups.flatMap((rows, group) => {
    const own = sizes[group];
    const most = Math.max(
      parquet.storedBytes(group, all) / 2,
      sum(held, (position) => own[position]),
      ...own,
    );
    const parts = most > MAX_HELD_BYTES ? sum(own, (size) => size) / ROW_GROUP.bytes : 1;
    return cutEvenly(rows, Math.max(parts, (rows.end - rows.start) / maxRows));
  });
}

/**
 * Stages a file's replacement, with the same types and codecs. It works on one column of one row group at a time, and
 * where that row group stays whole it copies byte for byte each chunk whose values stay as they are.
 */
export class Rewriter {
  readonly #context: StagingContext;
  readonly #folder: WritableFolder;
  readonly #reader: FolderFileReader;
  readonly #parts: readonly Selection[];
  readonly #touched: readonly number[];
  readonly #outputs: Output[];
  readonly #files: StagedFile[] = [];
  /**
   * The positions of the scalar columns that have changed, and so most likely will again. They are decoded in full and then
   * compared, since comparing them first would decode their dictionaries twice.
   */
  readonly #changed = new Set<number>();
  #writer: StagedWriter | undefined;
  #next = 0;

  /** `parts` are those of `partsToRewrite`. The file gains the columns that it lacks among `touched` and `added`. */
  constructor(
    context: StagingContext,
    folder: WritableFolder,
    reader: FolderFileReader,
    parts: readonly Selection[],
    { touched, added }: { touched: readonly number[]; added: readonly number[] },
  ) {
    this.#context = context;
    this.#folder = folder;
    this.#reader = reader;
    this.#parts = parts;
    this.#touched = touched;
    const { parquet, positions, location } = reader;
    checkRewritable(location, parquet);
    const kept = layoutsOf(parquet).map(({ layout, isAsStored }, position): Output => {
      const field = positions.indexOf(position);
      if (folder.widened.includes(field)) return this.#asInFolder(field, layout.name, 'typed');
      const hasCategories = dependsOnCategories(layout.type, layout.embedded?.arrow);
      const categories = hasCategories ? folder.layouts[field]?.categories : undefined;
      return { layout: { ...layout, categories }, field, copyable: isAsStored };
    });
    const gained = range(positions.length).filter(
      (field) => positions[field] < 0 && (touched.includes(field) || added.includes(field)),
    );
    const gain = (field: number): Output => this.#asInFolder(field, folder.fields[field].name, 'untyped');
    this.#outputs = [...kept, ...gained.map(gain)];
  }

  /** Edits one of the parts. The calls must come in their order. */
  async apply(part: Selection, edit: Edit): Promise<void> {
    await this.#widenFor(edit);
    await this.#keepUpTo(this.#parts.indexOf(part, this.#next));
    await this.#write(this.#parts[this.#next++], edit);
  }

  /** Gives the replacement, and then any file that continues it with wider types. */
  async finish(): Promise<StagedFile[]> {
    await this.#keepUpTo(this.#parts.length);
    if (this.#writer || this.#files.length === 0) await this.#close();
    return this.#files;
  }

  async abort(): Promise<void> {
    await this.#writer?.abort();
  }

  /** A column as the folder's new files store it. With `untyped` it stays without a type, if the folder has none. */
  #asInFolder(field: number, name: string, form: 'typed' | 'untyped'): Output {
    const { parquet } = this.#reader;
    const typed = this.#folder.layouts[field] as FolderLayout;
    const staysUntyped = form === 'untyped' && !this.#folder.widened.includes(field);
    const model = (staysUntyped && typed.untyped) || typed;
    const codec = codecOf(parquet) ?? model.codec;
    const elements = calendarOf(parquet.footer.properties ?? [])(model.elements);
    return { layout: adaptLayout({ ...model, codec, elements }, { name, type: model.type }), field, copyable: false };
  }

  /** Widens each column that cannot hold its new values. Row groups that are written already stay in their own file. */
  async #widenFor(edit: Edit): Promise<void> {
    for (const [position, { layout, field }] of this.#outputs.entries()) {
      const values = this.#valuesOf(field, edit);
      if (!values || holds(layout, values, this.#folder.fields[field].type)) continue;
      if (this.#writer) await this.#close();
      this.#outputs[position] = this.#asInFolder(field, layout.name, 'typed');
    }
  }

  #valuesOf(field: number, { updated, values }: Edit): Column | undefined {
    return updated.length > 0 ? values.columns[this.#touched.indexOf(field)] : undefined;
  }

  async #keepUpTo(part: number): Promise<void> {
    while (this.#next < part) await this.#write(this.#parts[this.#next++], NO_EDIT);
  }

  async #write(part: Selection, edit: Edit): Promise<void> {
    const { parquet, location } = this.#reader;
    const { deleted, updated } = edit;
    const length = selectedCount(part);
    if (deleted.length === length) return;
    const rowGroup = parquet.rowGroupAt(part.start);
    const all = range(parquet.columns.length);
    const isWhole = length === parquet.rowCounts[rowGroup];
    const [stored, batch] = isWhole
      ? [await parquet.chunks(rowGroup, all), undefined]
      : [undefined, await parquet.readSelection(part, all)];
    const indexes = isWhole ? await parquet.indexes.carried(rowGroup) : [];
    const keptPageBytes = hasSmallPages(parquet, rowGroup, indexes) ? SMALL_PAGE_BYTES : undefined;
    const encode = (position: number, column: Column): Promise<Chunk[]> => {
      const pageBytes = keptPageBytes ?? lookupAidsFor([column])[0].pageBytes;
      const hasBloomFilter = position < all.length && parquet.indexes.hasBloomFilter(rowGroup, position);
      const { layout, copyable } = this.#outputs[position];
      return encodeInLayout(location, layout, column, { pageBytes, hasBloomFilter: copyable && hasBloomFilter });
    };
    const remaining = remainingRows(length, deleted);
    await this.#open().writeRowGroup(remaining.length, async (position): Promise<Chunk[]> => {
      const { layout, field, copyable } = this.#outputs[position];
      const given = this.#valuesOf(field, edit);
      const values = given && newValues(this.#folder.location, layout, given, location);
      const chunks = stored?.[position];
      const isReplaced = values?.length === remaining.length;
      const decode = lazily(async () =>
        chunks ? parquet.decode(rowGroup, position, chunks) : batch?.columns[position],
      );
      if (chunks && copyable && deleted.length === 0) {
        const stays =
          !values ||
          (this.#changed.has(position) && !isReplaced
            ? areIdentical(take((await decode()) as Column, updated), values)
            : parquet.has(rowGroup, position, chunks, updated, values));
        if (stays) return parquet.copies(rowGroup, position, chunks, indexes);
        if (!isNested(layout.type)) this.#changed.add(position);
      }
      if (isReplaced) return encode(position, values);
      const before = await decode();
      const old = before ? cast(before, layout.type) : constant(layout.type, null, length);
      return encode(position, take(values ? patch(old, updated, values) : old, remaining));
    });
  }

  #open(): StagedWriter {
    const layouts = this.#outputs.map(({ layout }) => layout);
    this.#writer ??= new StagedWriter(this.#context, this.#folder, layouts);
    return this.#writer;
  }

  async #close(): Promise<void> {
    const { parquet, location } = this.#reader;
    const writer = this.#open();
    const changed = this.#outputs.some(({ copyable }) => !copyable);
    this.#files.push(
      await writer.stage(keptProperties(location, parquet, writer.layouts, changed, this.#folder.provisional)),
    );
    this.#writer = undefined;
  }
}

/** Refuses a file that has anything which its replacement would lose. */
function checkRewritable(location: string, parquet: ParquetReader): void {
  if (parquet.footer.encryption) {
    throw unsupported(`${location} cannot be rewritten, as it is encrypted; change it with the tool that has its keys`);
  }
  const unknown = unknownColumnOf(parquet);
  if (unknown !== undefined) {
    throw unsupported(`${location} cannot be rewritten, as its column ${quote(unknown)} is of an unknown type`);
  }
}

/** Whether we laid a row group out for lookups, which its replacement should serve as well. */
function hasSmallPages({ footer }: ParquetReader, rowGroup: number, indexes: readonly ChunkIndexes[]): boolean {
  const { chunks } = footer.rowGroups[rowGroup];
  const isFine = ({ firstRows = [] }: ChunkIndexes, leaf: number): boolean =>
    firstRows.length > 2 && chunks[leaf].metadata.uncompressedSize <= 2 * SMALL_PAGE_BYTES * firstRows.length;
  return footer.createdBy === WRITER && indexes.some(isFine);
}

function remainingRows(length: number, deleted: Int32Array): Int32Array {
  const flags = new Uint8Array(length);
  setRows(flags, deleted, 1);
  return rowsOtherThan(flags, 1);
}

/** Whether a file's column can take values of the folder's type as it is. */
function holds(layout: ColumnLayout, values: Column, wide: DataType): boolean {
  return (isUntyped(layout) || fits(values, wide, layout.type)) && !needsType(layout, values);
}

/** Whether values of the folder's type survive a file's type unchanged. */
function fits(values: Column, wide: DataType, narrow: DataType): boolean {
  try {
    const narrowed = cast(values, narrow);
    if (typeName(loosen(wide)) === typeName(loosen(narrow))) return true;
    return !isNested(narrow) && areIdentical(cast(narrowed, values.type), values);
  } catch (error) {
    if (hasKind(error, 'invalid')) return false;
    throw error;
  }
}
