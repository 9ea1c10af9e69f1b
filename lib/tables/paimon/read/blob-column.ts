import { bytesColumn, type Column, checkSpan } from '../../../columns/column.ts';
import { rowsWhere } from '../../../columns/take.ts';
import { mapConcurrently } from '../../../core/collections.ts';
import type { DataType } from '../../../core/types.ts';
import { BlobReader, UNCHANGED_BLOB } from '../../../files/blob.ts';
import type { Store } from '../../../storage/store.ts';
import type { StoredFile } from './file-reader.ts';
import { explainMissing } from './missing-file.ts';

const CONCURRENT_FILES = 4;

/** One BLOB column of a row range. Each row's value is in the newest file that covers the row and does not defer. */
export class BlobColumn {
  /** The size of each row's value, negative for NULL. */
  readonly sizes: Float64Array;
  /** Each row's position in `#parts`. */
  readonly #owners: Int32Array;
  readonly #parts: { reader: BlobReader; start: number }[] = [];

  /** `files` are newest first. One whose rows have all been replaced is not opened. */
  static async open(store: Store, files: readonly StoredFile[], anchor: StoredFile): Promise<BlobColumn> {
    const column = new BlobColumn(anchor.rowCount);
    const { sizes } = column;
    for (const file of files) {
      const start = (file.firstRowId ?? 0) - (anchor.firstRowId ?? 0);
      if (!sizes.subarray(start, start + file.rowCount).includes(UNCHANGED_BLOB)) continue;
      const reader = await explainMissing(store, file, BlobReader.open(store, file));
      for (let row = 0; row < file.rowCount; row++) {
        if (sizes[start + row] !== UNCHANGED_BLOB) continue;
        sizes[start + row] = reader.sizes[row];
        column.#owners[start + row] = column.#parts.length;
      }
      column.#parts.push({ reader, start });
    }
    return column;
  }

  private constructor(rowCount: number) {
    this.sizes = new Float64Array(rowCount).fill(UNCHANGED_BLOB);
    this.#owners = new Int32Array(rowCount);
  }

  async read(start: number, end: number, type: DataType): Promise<Column> {
    const sizes = this.sizes.subarray(start, end);
    const owners = this.#owners.subarray(start, end);
    const offsets = new Int32Array(sizes.length + 1);
    const nulls = new Uint8Array(sizes.length);
    const used = new Set<number>();
    let total = 0;
    for (let row = 0; row < sizes.length; row++) {
      if (sizes[row] < 0) nulls[row] = 1;
      else {
        total += sizes[row];
        used.add(owners[row]);
      }
      offsets[row + 1] = total;
    }
    checkSpan(total);
    const bytes = new Uint8Array(total);
    await mapConcurrently([...used], CONCURRENT_FILES, (owner) => {
      const part = this.#parts[owner];
      const shift = start - part.start;
      const rows = rowsWhere(sizes.length, (row) => owners[row] === owner && !nulls[row]).map((row) => row + shift);
      return part.reader.read(rows, (row, value) => bytes.set(value, offsets[row - shift]));
    });
    return bytesColumn(type, offsets, bytes, nulls.includes(1) ? nulls : undefined);
  }
}
