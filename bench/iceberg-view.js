// What the Iceberg view adds to the benchmark's upsert. Run it after a build:
//
//   node bench/iceberg-view.js [RUNS]
import { DEFAULT_CACHE as cache } from './cache.js';
import { makeData } from './data.js';
import { lakemergeOn, submit } from './lakemerge.js';
import { measure, requireGnuTime } from './measure.js';
import { median, secondsOf } from './report/results.js';
import { trial } from './trial.js';
import { specsOf } from './workloads.js';

const runs = Number(process.argv[2] ?? 7);
const workload = 'upsert';

requireGnuTime();
const data = await makeData({ cache, workloads: [workload] });
const plain = await lakemergeOn(workload, data);
const viewed = {
  ...plain,
  tables: `${plain.tables}-iceberg`,
  async prepare(folder) {
    await plain.prepare(folder);
    await submit({ op: 'alter', table: specsOf(workload, { data }).job.target, iceberg: true }, folder);
  },
};
const walls = [[], []];
for (let run = 0; run < runs; run++) {
  for (const [i, contender] of [plain, viewed].entries()) {
    walls[i].push((await trial(contender, { workload, data, cache, measure, check: run === 0 })).wall);
  }
}
const [without, withView] = walls.map(median).map(secondsOf);
console.log(`${without} without the view, and ${withView} with it`);
