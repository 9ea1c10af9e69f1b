// Results as Markdown.

import { WORKLOADS } from '../workloads.js';
import { secondsOf, standingsOf } from './results.js';

const HEADLINES = ['upsert', 'iceberg-upsert', 'json-upsert', 'column-merge', 'bucket-join'];

/** The columns whose indexes are in `numeric` are aligned to the right. */
export function markdownTable(rows, numeric = []) {
  const widths = rows[0].map((_, i) => Math.max(...rows.map((row) => row[i].length)));
  const pad = (cell, i) => (numeric.includes(i) ? cell.padStart(widths[i]) : cell.padEnd(widths[i]));
  const rule = widths.map((width, i) => (numeric.includes(i) ? ':' : '').padStart(width, '-'));
  return [rows[0], rule, ...rows.slice(1)].map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n');
}

export function resultsTable(workloads) {
  const rows = Object.entries(workloads).flatMap(([name, tools]) => {
    const standings = standingsOf(tools);
    const ourWall = standings.find(({ ours }) => ours)?.wall;
    return standings.map(({ label, ours, node, runs, wall, start, cpu, peakMb, writtenMb }, i) => [
      i === 0 ? `\`${name}\`` : '',
      ours ? `${label}, Node ${Number.parseInt(node, 10)}` : label,
      String(runs),
      secondsOf(wall),
      start === undefined ? '' : secondsOf(start),
      ours || ourWall === undefined ? '' : (ourWall / wall).toFixed(2),
      cpu === null ? '' : secondsOf(cpu),
      peakMb === null ? '' : `${peakMb.toFixed(0)} MB`,
      `${writtenMb.toFixed(writtenMb < 1 ? 2 : 1)} MB`,
    ]);
  });
  const header = ['Workload', 'Tool', 'Runs', 'Wall', 'Its start', 'Ours ÷ theirs', 'CPU', 'Peak memory', 'Written'];
  return markdownTable([header, ...rows], [2, 3, 4, 5, 6, 7, 8]);
}

const distinct = (values) => [...new Set(values)].join(', ');

/** The versions of Node that lakemerge ran on. */
export const nodesOf = (workloads) => distinct(Object.values(workloads).map(({ lakemerge }) => lakemerge.node));

export function headlineTable(workloads) {
  const rows = HEADLINES.map((name) => {
    const [ours, ...peers] = standingsOf(workloads[name]);
    const theirs = peers.map(({ label, wall }) => `${label} ${secondsOf(wall)}`);
    return [WORKLOADS[name].title, secondsOf(ours.wall), theirs.join(', ')];
  });
  return markdownTable([['Job', `lakemerge, Node ${nodesOf(workloads)}`, 'Peers'], ...rows]);
}

/** When, where and with what the results were measured. */
export function conditionsOf({ machine, workloads }) {
  const tools = Object.values(workloads).flatMap(standingsOf);
  const peers = tools.filter(({ ours }) => !ours);
  const versions = peers.map(({ label, version }) => label.replace(/ \(.*/, '').replace(/^\S+/, `$& ${version}`));
  return [
    `- Measured: ${distinct(tools.map(({ date }) => date))}. Each figure is the median of its runs.`,
    `- Machine: ${machine.cores} cores of ${machine.cpu}, ${machine.memoryGb} GB, Node ${nodesOf(workloads)}.`,
    `- Peers: ${distinct(versions) || 'none'}.`,
  ].join('\n');
}

/** Replaces what stands between the page's marker of an npm script and the end marker after it. */
export function withReport(page, report, script = 'bench:report') {
  const [opening, closing] = [`<!-- npm run ${script} -->`, '<!-- end of report -->'];
  const start = page.indexOf(opening);
  const end = page.indexOf(closing, start);
  if (start < 0 || end < 0) throw new Error(`The page needs ${opening} and then ${closing}.`);
  return `${page.slice(0, start)}${opening}\n\n${report}\n\n${page.slice(end)}`;
}
