// Results as an SVG of one bar chart for each workload.

import { WORKLOADS } from '../workloads.js';
import { secondsOf, standingsOf } from './results.js';

const [MARGIN, HEADER, COLUMNS, PANEL, GAP] = [24, 70, 2, 380, 24];
const [TITLE, ROW, BAR, LABEL, VALUE] = [24, 21, 14, 142, 52];

/** The chart brings its own background, so it is legible where a page's theme is not the system's. */
const STYLE = `
  text { font-family: system-ui, "Segoe UI", Helvetica, Arial, sans-serif; font-size: 13px; fill: #57606a }
  .strong { font-weight: 600; fill: #1f2328 }
  .card { fill: #ffffff; stroke: #d0d7de }
  .ours { fill: #0969da }
  .peer { fill: #afb8c1 }
  @media (prefers-color-scheme: dark) {
    text { fill: #9da7b1 }
    .strong { fill: #e6edf3 }
    .card { fill: #0d1117; stroke: #30363d }
    .ours { fill: #4493f8 }
    .peer { fill: #545d68 }
  }
`;

const textAt = (x, y, content, strong) => `<text x="${x}" y="${y}"${strong ? ' class="strong"' : ''}>${content}</text>`;

function panelOf({ title, standings }) {
  const slowest = Math.max(...standings.map(({ wall }) => wall));
  const bars = standings.flatMap(({ label, ours, wall }, i) => {
    const top = TITLE + i * ROW;
    const length = Math.max(1, Math.round(((PANEL - LABEL - VALUE) * wall) / slowest));
    return [
      textAt(0, top + 12, label, ours),
      `<rect x="${LABEL}" y="${top}" width="${length}" height="${BAR}" rx="2" class="${ours ? 'ours' : 'peer'}"/>`,
      textAt(LABEL + length + 6, top + 12, secondsOf(wall), ours),
    ];
  });
  return [textAt(0, 13, title, true), ...bars].join('\n');
}

export function chartOf({ machine, workloads }) {
  const panels = Object.entries(workloads).map(([name, workload]) => ({
    title: WORKLOADS[name].title,
    standings: standingsOf(workload),
  }));
  const groups = [];
  let top = HEADER;
  for (let first = 0; first < panels.length; first += COLUMNS) {
    const line = panels.slice(first, first + COLUMNS);
    for (const [column, panel] of line.entries()) {
      groups.push(`<g transform="translate(${MARGIN + column * (PANEL + GAP)} ${top})">\n${panelOf(panel)}\n</g>`);
    }
    top += TITLE + ROW * Math.max(...line.map(({ standings }) => standings.length)) + 16;
  }
  const width = 2 * MARGIN + COLUMNS * (PANEL + GAP) - GAP;
  const heading = `Wall time on TPC-H's 6 million line items, with ${machine.cores} cores`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${top}" viewBox="0 0 ${width} ${top}" role="img">`,
    `<title>${heading}</title>`,
    `<style>${STYLE}</style>`,
    `<rect x="0.5" y="0.5" width="${width - 1}" height="${top - 1}" rx="6" class="card"/>`,
    `<text x="${MARGIN}" y="31" class="strong" style="font-size: 16px">${heading}</text>`,
    textAt(MARGIN, 50, 'Shorter is better. Each workload has its own scale.'),
    ...groups,
    '</svg>\n',
  ].join('\n');
}
