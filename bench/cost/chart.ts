import { figure } from "../support/figures.ts";

const COLOURS = { nginx: "#8a93a0", Callsign: "#2457d6", LiteLLM: "#d08a1d" };
const [WIDTH, LEFT, TOP, BAR, GROUP] = [720, 100, 56, 13, 56];
const TICKS = [0.01, 0.1, 1, 10, 100, 1000];

const xOf = (ms: number) =>
  Math.round(LEFT + (Math.log10(ms / TICKS[0]) / 5) * (WIDTH - LEFT - 40));
const text = (x, y, content, more = "") => `<text x="${x}" y="${y}"${more}>${content}</text>`;

/** Dots on a logarithmic scale, where the lengths of bars would mislead. */
export function drawChart(workloads: string[], costs: Record<string, number[]>): string {
  const bottom = TOP + workloads.length * GROUP;
  const grid = TICKS.flatMap((ms) => [
    `<path d="M${xOf(ms)} ${TOP - 12}V${bottom - 8}" stroke="#dde1e7"/>`,
    text(xOf(ms), bottom + 8, `${ms} ms`, ' text-anchor="middle"'),
  ]);
  const dots = workloads.flatMap((workload, row) => [
    text(12, TOP + row * GROUP + BAR + 4, workload, ' font-weight="bold"'),
    ...Object.entries(COLOURS).flatMap(([name, colour], at) => {
      const [x, y] = [xOf(costs[name][row]), TOP + row * GROUP + at * BAR];
      const label = `${name} ${figure(costs[name][row])}`;
      const side =
        name === "LiteLLM" ? [x - 9, y + 4, label, ' text-anchor="end"'] : [x + 9, y + 4, label];
      return [`<circle cx="${x}" cy="${y}" r="5" fill="${colour}"/>`, text(...side)];
    }),
  ]);

  const title = "CPU time per request, on a logarithmic scale";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 24}" font-family="sans-serif" font-size="11" fill="#1a1f28">`,
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(12, 24, title, ' font-size="14" font-weight="bold"'),
    ...grid,
    ...dots,
    "</svg>\n",
  ].join("\n");
}
