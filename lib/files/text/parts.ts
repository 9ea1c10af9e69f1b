import { mapConcurrently, range } from '../../core/collections.ts';
import { KiB } from '../../core/units.ts';
import type { Input } from './bytes/input.ts';
import type { Scanner } from './scanner.ts';
import type { TextPart } from './survey.ts';

/** A speculative cut is sought in this much text. */
const PROBE_BYTES = 64 * KiB;
const CONCURRENT_PROBES = 32;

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

  /**
   * Cuts the rest of the file unread, at line ends that `lead` follows, and says whether it found those. Such a cut may
   * fall inside a row, and its line is not known.
   */
  async speculate(input: Input, lead = ''): Promise<boolean> {
    if (!this.isActive) return true;
    const { start: passed, line } = this.#scanner.resumePoint();
    const places = range(Math.round(this.#size / this.#partBytes)).map((part) => Math.ceil(part * this.#partBytes));
    const ahead = places.filter((place) => place > passed);
    const cuts = await mapConcurrently(ahead, CONCURRENT_PROBES, async (place) => {
      const found = (await input.read(place - 1, Math.min(place + PROBE_BYTES, this.#size))).indexOf(`\n${lead}`);
      return found < 0 ? undefined : place + found;
    });
    if (!cuts.every((cut) => cut !== undefined)) return false;
    for (const start of new Set(cuts)) if (start < this.#size) this.#starts.push({ start, line });
    return true;
  }

  parts(): TextPart[] | undefined {
    if (!this.isActive || this.#starts.length === 0) return undefined;
    const starts = [{ start: this.#scanner.markBytes, line: 1 }, ...this.#starts];
    return starts.map((part, i) => ({ ...part, end: starts[i + 1]?.start ?? this.#size }));
  }
}
