import { addressOf, Bytes, viewAs, Words } from '../memory';
import { openBytes, take } from './cursor';
import { readRuns } from './hybrid';

/**
 * Fills `target` with the entries that some pages of dictionary indexes stand for, and says whether each index that it
 * read has an entry. The pages lie end to end, with their `sizes` in bytes and their `counts` of indexes. `rows` ascend
 * and lie within the pages, and an empty list means all rows. `indexes` has room for the longest page.
 */
export function lookUpPages(
  pages: Bytes,
  sizes: Words,
  counts: Words,
  entries: Words,
  stride: i32,
  rows: Words,
  indexes: Words,
  target: Words,
): bool {
  if (stride === 1) return lookUp(pages, sizes, counts, entries, rows, indexes, target);
  if (stride === 2) return lookUp(pages, sizes, counts, viewAs<i64>(entries), rows, indexes, viewAs<i64>(target));
  return lookUp(pages, sizes, counts, viewAs<v128>(entries), rows, indexes, viewAs<v128>(target));
}

function lookUp<T>(
  pages: Bytes,
  sizes: Words,
  counts: Words,
  entries: StaticArray<T>,
  rows: Words,
  indexes: Words,
  target: StaticArray<T>,
): bool {
  let from = addressOf(pages);
  for (let page = 0, start = 0, done = 0; page < sizes.length; from += sizes[page], start += counts[page++]) {
    const end = rows.length === 0 ? start + counts[page] : countBelow(rows, start + counts[page]);
    if (end === done) continue;
    openBytes(from, sizes[page]);
    if (!readRuns(load<u8>(take(1)), entries.length, addressOf(indexes), counts[page])) return false;
    // This view begins `start` items before the page, so that it goes by the rows of the chunk.
    const byRow = changetype<Words>(addressOf(indexes) - 4 * start);
    if (rows.length === 0) for (; done < end; done++) target[done] = entries[byRow[done]];
    else for (; done < end; done++) target[done] = entries[byRow[rows[done]]];
  }
  return true;
}

function countBelow(ascending: Words, limit: i32): i32 {
  let low = 0;
  for (let high = ascending.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (ascending[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
