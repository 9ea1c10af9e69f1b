import { resolve } from 'node:path';
import { invalid, quote } from '../core/errors.ts';
import { below, isOnS3 } from '../storage/store.ts';
import type { Job } from './job.ts';

/** Where a path of the spec points, with no slash at its end. */
export function locate({ directory }: Pick<Job, 'directory'>, path: string): string {
  if (isOnS3(path)) return path.replace(/(?<=[^/])\/+$/, '');
  if (/^[a-z][a-z0-9+.-]+:\/\//i.test(path)) throw invalid(`${quote(path)} is neither a local path nor at s3://`);
  if (path.includes('\0')) throw invalid(`${quote(path)} is not a path`);
  if (directory === undefined) throw invalid(`${quote(path)} is not at s3://, and this job cannot reach a local disk`);
  return resolve(directory, path);
}

/** Where a job's journal has the record of a step. */
export function stepLocation({ scratch }: Pick<Job, 'scratch'>, step: number): string {
  return below(scratch, `step-${step}.json`);
}

export function isStep({ scratch }: Pick<Job, 'scratch'>, location: string): boolean {
  return location.startsWith(below(scratch, 'step-'));
}
