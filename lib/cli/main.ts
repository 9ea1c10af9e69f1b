#!/usr/bin/env node
import { loadBundle } from './load-bundle.ts';

// A reader such as `head` has seen all that it wants.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});
// This exit code stands if the program never returns.
process.exitCode = 1;

const { bundle } = loadBundle();
void bundle.loadProgram().then(async (runProgram) => {
  bundle.tuneV8();
  process.exitCode = await runProgram(process.argv.slice(2));
});
