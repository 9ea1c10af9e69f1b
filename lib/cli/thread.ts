import { loadBundle } from './load-bundle.ts';

void loadBundle().bundle.startWorker();
