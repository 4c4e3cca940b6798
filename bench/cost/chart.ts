import { figure, median } from "../support/figures.ts";
import { markOf } from "./side-by-side.ts";

const COLOURS = {
  Callsign: "#2457d6",
  smg: "#c23b3b",
  "agentic-api": "#1f8a5b",
  nginx: "#8a93a0",
  LiteLLM: "#d08a1d",
  ogx: "#8447b8",
};
const WORKLOADS = ["short", "paced", "chain-100", "chain"];
const [WIDTH, LEFT, RIGHT, LINE, GAP] = [720, 100, 60, 13, 9];
const TICKS = [0.01, 0.1, 1, 10, 100, 1000];

const xOf = (ms: number) =>
  Math.round(LEFT + (Math.log10(ms / TICKS[0]) / (TICKS.length - 1)) * (WIDTH - LEFT - RIGHT));
const text = (x, y, content, more = "") => `<text x="${x}" y="${y}"${more}>${content}</text>`;

function dotOf(name: string, result, y: number): string[] {
  const ms = median(result.own);
  const [x, label] = [xOf(ms), `${name} ${figure(ms)}${markOf(result)}`];
  return [
    `<circle cx="${x}" cy="${y - 4}" r="5" fill="${COLOURS[name]}"/>`,
    ms > 100 ? text(x - 9, y, label, ' text-anchor="end"') : text(x + 9, y, label),
  ];
}

/** Dots on a logarithmic scale, where the lengths of bars would mislead. */
export function drawChart(setUps): string {
  const title = "CPU time per request, in ms, on a logarithmic scale";
  const shapes = [text(12, 24, title, ' font-size="14" font-weight="bold"')];
  let y = 32;

  for (const { title: heading, costs } of setUps) {
    shapes.push(text(12, y + 2 * GAP, heading, ' font-size="12" font-weight="bold"'));
    const [top, dots] = [y + 3 * GAP, []];
    y = top + LINE;

    for (const { workload, ...results } of costs) {
      if (!WORKLOADS.includes(workload)) continue;
      dots.push(text(12, y, workload));
      for (const [name, result] of Object.entries(results)) {
        if (result.failure) continue;
        dots.push(...dotOf(name, result, y));
        y += LINE;
      }
      y += GAP;
    }
    const grid = TICKS.flatMap((ms) => [
      `<path d="M${xOf(ms)} ${top}V${y - LINE}" stroke="#dde1e7"/>`,
      text(xOf(ms), y, ms, ' text-anchor="middle" fill="#667080"'),
    ]);
    shapes.push(...grid, ...dots);
    y += GAP;
  }

  if (shapes.some((shape) => shape.includes("†"))) {
    y += LINE;
    shapes.push(text(12, y, "† It left out part of the history."));
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + LINE}" font-family="sans-serif" font-size="11" fill="#1a1f28">`,
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...shapes,
    "</svg>\n",
  ].join("\n");
}
