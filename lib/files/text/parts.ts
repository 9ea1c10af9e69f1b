import type { Scanner } from './scanner.ts';
import type { TextPart } from './survey.ts';

/**
 * Divides a file between the rows that a scanner passes. The scanner has read everything before each cut, so a cut
 * never falls inside a quoted field or a value, and its line is known.
 */
export class Cutter {
  readonly #scanner: Scanner;
  readonly #size: number;
  readonly #partBytes: number;
  readonly #starts: Omit<TextPart, 'end'>[] = [];
  #next: number;

  constructor(scanner: Scanner, size: number, partBytes = Infinity) {
    this.#scanner = scanner;
    this.#size = size;
    // All parts get one size, so that the last is no remnant.
    this.#partBytes = this.#next = size / Math.ceil(size / Math.max(partBytes, 1));
  }

  /** Whether the file is large enough to divide, and, as far as it has been read, can be divided. */
  get isActive(): boolean {
    return this.#partBytes < this.#size && this.#scanner.isVerbatim;
  }

  /** How much text lies before the next cut. */
  get room(): number {
    return this.isActive ? Math.max(this.#next - this.#scanner.offset, 1) : Infinity;
  }

  /** Call after each row or grid, to the end of the file while `isActive`. */
  noteRow(): void {
    const scanner = this.#scanner;
    if (scanner.offset < this.#next || scanner.offset >= this.#size || !scanner.isVerbatim) return;
    this.#starts.push(scanner.resumePoint());
    this.#next = (Math.floor(scanner.offset / this.#partBytes) + 1) * this.#partBytes;
  }

  parts(): TextPart[] | undefined {
    if (!this.isActive || this.#starts.length === 0) return undefined;
    const starts = [{ start: this.#scanner.markBytes, line: 1 }, ...this.#starts];
    return starts.map((part, i) => ({ ...part, end: starts[i + 1]?.start ?? this.#size }));
  }
}
