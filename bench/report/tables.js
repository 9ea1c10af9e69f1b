// Results as Markdown.
import { secondsOf, standingsOf } from './results.js';
import { WORKLOADS } from '../workloads.js';

const HEADLINES = ['upsert', 'column-merge', 'bucket-join'];

/** The columns whose indexes are in `numeric` are aligned to the right. */
export function markdownTable(rows, numeric = []) {
  const widths = rows[0].map((_, i) => Math.max(...rows.map((row) => row[i].length)));
  const pad = (cell, i) => (numeric.includes(i) ? cell.padStart(widths[i]) : cell.padEnd(widths[i]));
  const rule = widths.map((width, i) => (numeric.includes(i) ? ':' : '').padStart(width, '-'));
  return [rows[0], rule, ...rows.slice(1)].map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n');
}

export function resultsTable(workloads) {
  const rows = Object.entries(workloads).flatMap(([name, workload]) => {
    const standings = standingsOf(workload);
    return standings.map(({ label, ours, wall, cpu, peakMb, writtenMb }) => [
      ours ? `\`${name}\`` : '',
      label,
      secondsOf(wall),
      ours ? '' : (standings[0].wall / wall).toFixed(2),
      cpu === null ? '' : secondsOf(cpu),
      peakMb === null ? '' : `${peakMb.toFixed(0)} MB`,
      `${writtenMb.toFixed(writtenMb < 1 ? 2 : 1)} MB`,
    ]);
  });
  const header = ['Workload', 'Tool', 'Wall', 'Ours ÷ theirs', 'CPU', 'Peak memory', 'Written'];
  return markdownTable([header, ...rows], [2, 3, 4, 5, 6]);
}

export function headlineTable(workloads) {
  const rows = HEADLINES.map((name) => {
    const [ours, ...peers] = standingsOf(workloads[name]);
    const theirs = peers.map(({ label, wall }) => `${label} ${secondsOf(wall)}`);
    return [WORKLOADS[name].title, secondsOf(ours.wall), theirs.join(', ')];
  });
  return markdownTable([['Job', 'lakemerge', 'Peers'], ...rows]);
}

/** When, where and with what the results were measured. */
export function conditionsOf({ runs, machine, workloads }) {
  const distinct = (values) => [...new Set(values)].join(', ');
  const measured = Object.values(workloads);
  const peers = measured.flatMap(standingsOf).filter(({ ours }) => !ours);
  return [
    `- Measured: ${distinct(measured.map(({ date }) => date))}, ${runs === 1 ? 'one run' : `median of ${runs} runs`}.`,
    `- Machine: ${machine.cores} cores of ${machine.cpu}, ${machine.memoryGb} GB, Node ${machine.node}.`,
    `- Peers: ${distinct(peers.map(({ label, version }) => label.replace(/^\S+/, `$& ${version}`))) || 'none'}.`,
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
