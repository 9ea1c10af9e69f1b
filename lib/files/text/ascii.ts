export const TAB = 0x09;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const PLUS = 0x2b;
export const COMMA = 0x2c;
export const MINUS = 0x2d;
export const POINT = 0x2e;
export const SLASH = 0x2f;
export const ZERO = 0x30;
export const COLON = 0x3a;
export const OPEN_ARRAY = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
/** The bit that makes a letter lower case. */
export const LOWER_CASE = 0x20;

/** A byte times this is a word of four such bytes. */
const EACH_BYTE = 0x01010101;
const HIGH_BITS = -0x7f7f7f80;

export function isDigit(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x39;
}

export function spells(bytes: Uint8Array, start: number, end: number, word: Uint8Array): boolean {
  if (end - start !== word.length) return false;
  for (let i = 0; i < word.length; i++) if (bytes[start + i] !== word[i]) return false;
  return true;
}

/** LF, CRLF and a lone CR each end one line. */
export function countLineEnds(bytes: Uint8Array, start: number, end: number): number {
  let count = 0;
  for (let i = start; i < end; i++) if (bytes[i] === LF || (bytes[i] === CR && bytes[i + 1] !== LF)) count++;
  return count;
}

/*
 * These two searches test four bytes at a time, and need a zero to end the text. Subtracting from each byte of a word
 * sets the high bit of the first ASCII byte that is too small, and an XOR beforehand makes a zero of the byte sought.
 */

/** Finds the next byte that is the ASCII `mark`, or a control character up to CR. */
export function findMarkOrControl(view: DataView, start: number, mark: number): number {
  const marks = Math.imul(mark, EACH_BYTE);
  for (let at = start; ; at += 4) {
    const word = view.getInt32(at, true);
    const found = (((word ^ marks) - EACH_BYTE) | (word - (CR + 1) * EACH_BYTE)) & ~word & HIGH_BITS;
    if (found !== 0) return at + firstByteOf(found);
  }
}

/** Finds the next quote, backslash or control character. */
export function findInString(view: DataView, start: number): number {
  for (let at = start; ; at += 4) {
    const word = view.getInt32(at, true);
    const marks = ((word ^ (QUOTE * EACH_BYTE)) - EACH_BYTE) | ((word ^ (BACKSLASH * EACH_BYTE)) - EACH_BYTE);
    const found = (marks | (word - SPACE * EACH_BYTE)) & ~word & HIGH_BITS;
    if (found !== 0) return at + firstByteOf(found);
  }
}

function firstByteOf(bits: number): number {
  return (31 - Math.clz32(bits & (0 - bits))) >> 3;
}
