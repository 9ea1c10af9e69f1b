import { ADD, BLOCK_ROWS, CONSTANT, LOAD, MULTIPLY, STEP_WORDS, STORE, SUBTRACT, SUM } from '../../kernels/shared.ts';
import { type Column, strideOf, wordsOf } from '../columns/column.ts';
import { valueAt } from '../columns/values.ts';
import { callKernel, Room } from '../core/kernels.ts';
import { type DataType, rangeOf, scaleOf } from '../core/types.ts';
import { bigPowerOfTen } from './exact.ts';

/** No step's values may have more bits than this beside their sign. */
const MAX_BITS = 62;
const OPERATIONS = { '+': ADD, '-': SUBTRACT, '*': MULTIPLY };

export type FormulaOperator = keyof typeof OPERATIONS;

/** The stored integers of an exact type: those of a step, or one for all rows. */
export interface Term {
  type: DataType;
  value: number | bigint;
}

export function isFormulaOperator(name: string): name is FormulaOperator {
  return Object.hasOwn(OPERATIONS, name);
}

/**
 * Sums, differences and products of exact numbers, as a kernel computes them in 64 bits. It gives no result unless every
 * term is well within those bits and its own type, so the caller needs a slower route as well. It knows nothing of NULL.
 */
export class Formula {
  readonly #rowCount: number;
  readonly #steps: number[] = [];
  /** The number of each step, by its words, so that a term is computed once. */
  readonly #numbers = new Map<string, number>();
  /** The word at which each column begins, once they lie end to end. */
  readonly #starts = new Map<Int32Array, number>();
  #wordCount = 0;

  constructor(rowCount: number) {
    this.#rowCount = rowCount;
  }

  /** A column of one row stands for all rows. */
  load(column: Column): Term {
    const { type, length } = column;
    if (length === 1) return { type, value: BigInt((valueAt(column, 0) ?? 0) as number | bigint) };
    const words = wordsOf(column);
    const start = this.#starts.get(words) ?? this.#wordCount;
    if (start === this.#wordCount) this.#wordCount += words.length;
    this.#starts.set(words, start);
    return { type, value: this.#step(LOAD, start, strideOf(type)) };
  }

  apply(operator: FormulaOperator, left: Term, right: Term, type: DataType): Term {
    const [a, b] = [left, right].map((term) =>
      this.#stepOf(term, operator === '*' ? 0 : scaleOf(type) - scaleOf(term.type)),
    );
    const bits = Math.min(rangeOf(type)[1].toString(2).length - 1, MAX_BITS);
    return { type, value: this.#step(OPERATIONS[operator], a, b, bits) };
  }

  /** Computes a term's words for every row. */
  values(term: Term): Int32Array | undefined {
    this.#step(STORE, this.#stepOf(term), strideOf(term.type));
    return this.#run(undefined, 0, Room.forWords(this.#rowCount * strideOf(term.type)));
  }

  /** Adds up each term over the rows of each group, and gives the words of those 64-bit sums. */
  sums(terms: readonly Term[], groups: Int32Array, groupCount: number): Int32Array[] | undefined {
    const bits = MAX_BITS - Math.ceil(Math.log2(this.#rowCount));
    for (const [i, term] of terms.entries()) this.#step(SUM, this.#stepOf(term), i * groupCount, bits);
    const words = this.#run(groups, groupCount, Room.holding(new BigInt64Array(terms.length * groupCount)));
    return words && terms.map((_, i) => words.subarray(2 * i * groupCount, 2 * (i + 1) * groupCount));
  }

  /** The step that has a term's values, multiplied by a power of ten. */
  #stepOf({ value }: Term, shift = 0): number {
    if (typeof value === 'bigint') return this.#constant(value * bigPowerOfTen(shift));
    return shift === 0 ? value : this.#step(MULTIPLY, value, this.#constant(bigPowerOfTen(shift)));
  }

  #constant(value: bigint): number {
    const [low, high] = new Int32Array(BigInt64Array.of(value).buffer);
    // A step that may have no bits at all fails the run.
    return this.#step(CONSTANT, low, high, BigInt.asIntN(64, value) === value ? MAX_BITS : -1);
  }

  #step(kind: number, a: number, b: number, bits = MAX_BITS): number {
    const words = [kind, a, b, bits];
    const number = this.#numbers.get(words.join()) ?? this.#steps.push(...words) / STEP_WORDS - 1;
    this.#numbers.set(words.join(), number);
    return number;
  }

  #run(groups: Int32Array | undefined, groupCount: number, results: Room): Int32Array | undefined {
    const steps = Int32Array.from(this.#steps);
    const columns = Room.joining([...this.#starts.keys()]);
    const [blocks, sizes] = [2 * BLOCK_ROWS, 1].map((words) => Room.forWords(words * this.#numbers.size));
    const fits = callKernel('runFormula', steps, columns, groups, groupCount, this.#rowCount, blocks, sizes, results);
    return fits ? results.copyOfWords() : undefined;
  }
}
