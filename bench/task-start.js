// What a task's cold start costs in CPU time, as a multiple of bare Node's. Run it on Node 24, after a build:
//
//   node bench/task-start.js [RUNS]
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { promisify } from 'node:util';

const runs = Number(process.argv[2] ?? 15);
const task = JSON.stringify(new URL('../dist/lambda/task.mjs', import.meta.url));
const input = { job: 'j', step: 1, pointer: { stage: 's3://b/w/stage', ranges: [{ start: 0, end: 1 }] } };

const SCRIPTS = {
  'bare Node': '',
  'the bundle loaded': `await import(${task});`,
  'its first S3 call answered': `await (await import(${task})).handler(${JSON.stringify(input)}).catch((error) => {
    if (error.name !== 'not-found') throw error;
  });`,
};

/** The job is running, and its stage is missing, so the task ends with its first S3 call. */
const server = createServer(({ method }, response) => {
  if (method === 'POST') response.end('{"Item":{"version":{"N":"1"},"state":{"S":"running"},"step":{"N":"1"}}}');
  else response.writeHead(404).end('<Error><Code>NoSuchKey</Code></Error>');
});
await once(server.listen(0, '127.0.0.1'), 'listening');

const env = {
  AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}`,
  AWS_REGION: 'us-east-1',
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_EC2_METADATA_DISABLED: 'true',
  LAKEMERGE_SETTINGS: JSON.stringify({
    version: 1,
    warehouse: 's3://b/w',
    jobTable: 'j',
    workers: 1,
    readable: [],
    writable: [],
  }),
};

async function cpuMillis(script) {
  const timed = `${script} const { user, system } = process.cpuUsage(); console.log((user + system) / 1000);`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', timed], { env });
  return Number(stdout);
}

const samples = Object.keys(SCRIPTS).map(() => []);
for (let run = 0; run < runs; run++) {
  for (const [i, script] of Object.values(SCRIPTS).entries()) samples[i].push(await cpuMillis(script));
}
server.close();

const medians = samples.map((times) => times.sort((a, b) => a - b)[runs >> 1]);
for (const [i, name] of Object.keys(SCRIPTS).entries()) {
  console.log(`${name}: ${medians[i].toFixed(0)} ms, ${(medians[i] / medians[0]).toFixed(1)}x`);
}
