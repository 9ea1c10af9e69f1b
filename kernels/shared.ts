/** The numbers on which the kernels and `lib/` must agree. Both compile this file. */

/** A Parquet dictionary pays where each entry stands for at least this many values. */
export const MIN_REPEATS = 4;

/**
 * The steps of a formula, which `lib/expr/formula.ts` writes and `columns/formula.ts` runs. A step is four words: its
 * kind, two arguments, and the most bits that its values may have beside their sign. Later steps refer to its values by
 * its number.
 */
export const STEP_WORDS = 4;
/** The rows that go through all steps together. */
export const BLOCK_ROWS = 512;

/** Reads a column, given the word at which it begins and its stride. */
export const LOAD = 0;
/** Repeats a number, given as its low and its high word. */
export const CONSTANT = 1;
export const ADD = 2;
export const SUBTRACT = 3;
export const MULTIPLY = 4;
/** Writes a step's values as the results, given that step and their stride. */
export const STORE = 5;
/** Adds a step's values up for each group, given that step and the position of the first group's sum among the results. */
export const SUM = 6;
