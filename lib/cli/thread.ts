import { workerData } from 'node:worker_threads';
import type { ThreadData } from '../runners/local/threads.ts';
import { loadBundle } from './load-bundle.ts';

void loadBundle(workerData as ThreadData<unknown>).bundle.startWorker();
