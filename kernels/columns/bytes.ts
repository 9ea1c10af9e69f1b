import { addressOf, Bytes, isNull, Words } from '../memory';

/**
 * Moves the two `rows`, which begin as the same row and one that is not NULL, to the least value and the greatest. `bytes`
 * begins with the first row's value, whatever the first offset is.
 */
export function findExtremeBytes(offsets: Words, bytes: Bytes, nulls: Bytes, rows: Words): void {
  const base = addressOf(bytes) - offsets[0];
  let leastLead = leadOf(offsets, base, rows[0]);
  let greatestLead = leastLead;
  for (let row = 0, end = offsets.length - 1; row < end; row++) {
    if (isNull(nulls, row)) continue;
    const lead = leadOf(offsets, base, row);
    if (lead >= greatestLead && compareRows(offsets, base, row, rows[1]) > 0) {
      greatestLead = lead;
      rows[1] = row;
    }
    if (lead <= leastLead && compareRows(offsets, base, row, rows[0]) < 0) {
      leastLead = lead;
      rows[0] = row;
    }
  }
}

/** A value's first four bytes as a number. For most values it lies between those of the extremes, and settles the matter. */
function leadOf(offsets: Words, base: usize, row: i32): u32 {
  const size = min(offsets[row + 1] - offsets[row], 4);
  return bswap(load<u32>(base + offsets[row]) & u32((u64(1) << (8 * size)) - 1));
}

function compareRows(offsets: Words, base: usize, a: i32, b: i32): i32 {
  const aSize = offsets[a + 1] - offsets[a];
  const bSize = offsets[b + 1] - offsets[b];
  const order = memory.compare(base + offsets[a], base + offsets[b], min(aSize, bSize));
  return order === 0 ? aSize - bSize : order;
}
