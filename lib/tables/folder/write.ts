import { cast } from '../../columns/cast.ts';
import type { Batch, Column } from '../../columns/column.ts';
import { rebatch } from '../../columns/concat.ts';
import type { Clock } from '../../core/clock.ts';
import { hasKind, LakeError, quote, unsupported } from '../../core/errors.ts';
import { fieldNamed } from '../../core/names.ts';
import { MiB } from '../../core/units.ts';
import type { Chunk } from '../../files/parquet/chunk.ts';
import { ChunkWriter } from '../../files/parquet/chunk-writer.ts';
import { checkValues, needsType } from '../../files/parquet/constraints.ts';
import { describeColumns } from '../../files/parquet/embedded/index.ts';
import { type ChunkAids, lookupAidsFor } from '../../files/parquet/indexes/keys.ts';
import { type ColumnLayout, encodeAs, hasUntypedPart } from '../../files/parquet/layout.ts';
import type { Property } from '../../files/parquet/metadata.ts';
import { ROW_GROUP } from '../../files/parquet/writer.ts';
import { below, type Store } from '../../storage/store.ts';
import { type FolderSchema, notedFields } from './folder.ts';
import { stagedPath } from './journal.ts';
import { checkInPartition } from './places.ts';
import { type FileNote, noteProperty, toProperties } from './properties.ts';
import type { FolderLayout, FolderStyle } from './style.ts';

/** New files are kept small, since a change to one row rewrites its whole file (copy-on-write). */
export const FILE_BYTES = 128 * MiB;

export interface StagingContext {
  store: Store;
  clock: Clock;
  limits: { memory: number };
}

/** A folder, and how its new files are written. */
export type WritableFolder = FolderSchema & FolderStyle & Pick<FileNote, 'provisional'>;

export interface StagedFile {
  staged: string;
  rows: number;
  size: number;
  /** The columns that have a type in this file, and none in the folder's old files. */
  typed: number[];
}

/** A file that is being written where no reader looks. */
export class StagedWriter extends ChunkWriter {
  readonly layouts: readonly ColumnLayout[];
  readonly #staged: string;
  readonly #typed: number[];

  constructor({ store, clock }: StagingContext, folder: WritableFolder, layouts: readonly ColumnLayout[]) {
    const staged = stagedPath(clock.uuid());
    const columns = layouts.map(({ elements }) => elements);
    super(store.upload(below(folder.location, staged)), columns);
    this.layouts = layouts;
    this.#staged = staged;
    this.#typed = folder.layouts.flatMap((model, field) => {
      const own = model?.untyped && fieldNamed(model.name, layouts);
      return own && !hasUntypedPart(own) ? [field] : [];
    });
  }

  async stage(properties: Property[]): Promise<StagedFile> {
    await this.finish(properties);
    return { staged: this.#staged, rows: this.rowCount, size: this.size, typed: this.#typed };
  }
}

/** Stages whole rows of one partition. No rows make no file. */
export async function stageRows(
  context: StagingContext,
  folder: WritableFolder,
  rows: AsyncIterable<Batch>,
): Promise<StagedFile[]> {
  const limits = { ...ROW_GROUP, bytes: Math.min(ROW_GROUP.bytes, Math.max(context.limits.memory / 2, MiB)) };
  const files: StagedFile[] = [];
  const typed = storedLayouts(folder);
  let layouts = typed.map((layout) => layout.untyped ?? layout);
  let writer: StagedWriter | undefined;
  try {
    for await (const batch of rebatch(rows, limits)) {
      if (folder.refusal) throw unsupported(folder.refusal);
      const columns = batch.columns.filter((_, position) => folder.layouts[position]);
      layouts = layouts.map((layout, i) => (layout !== typed[i] && needsType(layout, columns[i]) ? typed[i] : layout));
      if (writer && (writer.size >= FILE_BYTES || writer.layouts.some((layout, i) => layout !== layouts[i]))) {
        files.push(await stageNew(folder, writer));
        writer = undefined;
      }
      writer ??= new StagedWriter(context, folder, layouts);
      const aids = lookupAidsFor(columns);
      await writer.writeRowGroup(batch.length, (i) =>
        encodeInLayout(folder.location, layouts[i], newValues(folder.location, layouts[i], columns[i]), aids[i]),
      );
    }
    return writer ? [...files, await stageNew(folder, writer)] : files;
  } catch (error) {
    await writer?.abort();
    throw error;
  }
}

/** A folder has its columns only from its files, so one with no rows needs a file too. */
export function stageEmptyFile(context: StagingContext, folder: WritableFolder): Promise<StagedFile> {
  return stageNew(folder, new StagedWriter(context, folder, storedLayouts(folder)));
}

/** Gives a job's values the layout's type, and refuses those that the column cannot hold. Errors name `file`. */
export function newValues(folder: string, layout: ColumnLayout, column: Column, file = folder): Column {
  try {
    const values = cast(column, layout.type);
    checkValues(layout, values);
    checkInPartition(folder, layout, values);
    return values;
  } catch (error) {
    throw inColumn(file, layout, error);
  }
}

export async function encodeInLayout(
  location: string,
  layout: ColumnLayout,
  column: Column,
  aids: ChunkAids,
): Promise<Chunk[]> {
  try {
    return await encodeAs(layout, column, aids);
  } catch (error) {
    throw inColumn(location, layout, error);
  }
}

function inColumn(file: string, { name: column }: ColumnLayout, error: unknown): unknown {
  if (!hasKind(error, 'invalid', 'unsupported')) return error;
  return new LakeError(error.kind, `${file}, column ${quote(column)}: ${error.message}`, { file, column });
}

function storedLayouts({ layouts }: WritableFolder): FolderLayout[] {
  return layouts.filter((layout) => layout !== null);
}

function stageNew(folder: WritableFolder, writer: StagedWriter): Promise<StagedFile> {
  const described = describeColumns(toProperties(folder.conventions), writer.layouts);
  return writer.stage([
    ...described,
    noteProperty({ version: 1, partitionFields: notedFields(folder), provisional: folder.provisional }),
  ]);
}
