import { expect, test } from 'vitest';
import { callKernel, fitsKernel, Room } from '../../lib/core/kernels.ts';

test.each([0, 1, 2 ** 20, 2 ** 22])('a call on %i rows works, in whichever memory it gets', (length) => {
  const source = Int32Array.from({ length }, (_, row) => ~row);
  const rows = Int32Array.from({ length }, (_, row) => length - 1 - row);
  const target = Room.forWords(length);
  callKernel('gatherWords', source, 1, rows, 0, target);
  expect(target.copyOfWords().findIndex((word, row) => word !== source[rows[row]])).toBe(-1);
  expect(fitsKernel(3 * source.byteLength)).toBe(length < 2 ** 22);
});

test('a copy outlasts the next call', () => {
  const rows = Room.forWords(4);
  callKernel('countUp', rows);
  const copy = rows.copyOfWords();
  callKernel('gatherWords', Int32Array.of(7, 7, 7, 7), 1, copy, 0, Room.forWords(4));
  expect([...copy]).toEqual([0, 1, 2, 3]);
});

test("a kernel's error keeps its message, and the next call works", () => {
  const values = Room.forWords(9);
  expect(() => callKernel('decodeBits', Uint8Array.of(255), values)).toThrow('a page ends too soon');
  callKernel('decodeBits', Uint8Array.of(5, 1), values);
  expect([...values.words()]).toEqual([1, 0, 1, 0, 0, 0, 0, 0, 1]);
});

test.each([-4, 0.5, 2 ** 31, Number.NaN])('no array has %d bytes', (size) => {
  expect(() => new Room(size)).toThrow(RangeError);
});
