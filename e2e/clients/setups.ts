import { readFileSync } from "node:fs";

const PAGE = readFileSync(new URL("../../docs/clients.md", import.meta.url), "utf8");

/** The part of the manual's page under this second-level heading. */
function sectionOf(heading: string): string {
  const section = PAGE.split(/^## /m).find((part) => part.startsWith(`${heading}\n`));
  if (!section) throw new Error(`The manual has no section "${heading}".`);
  return section;
}

/** The code blocks in this language that the manual offers for copying, in one section or in all. */
export function setupsIn(language: string, heading?: string): string[] {
  const text = heading ? sectionOf(heading) : PAGE;
  const blocks = text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"));
  return [...blocks].map((match) => match[1]);
}

/** The fields that select this API, by the table in one section of the manual. */
export function fieldsFor(api: string, heading: string): Record<string, string> {
  function valuesInRow(label: string) {
    const row = sectionOf(heading).match(new RegExp(`^\\| ${label} \\|.*`, "m"))[0];
    return [...row.matchAll(/`(.*?)`/g)].map((match) => match[1]);
  }
  const values = valuesInRow(api);
  return Object.fromEntries(valuesInRow("API").map((name, column) => [name, values[column]]));
}

/** Points a block at the router of a test. It throws rather than let one run against another. */
export function pointedAt(baseURL: string, setup: string): string {
  const documented = "http://127.0.0.1:30000";
  if (!setup.includes(documented)) throw new Error(`This set-up names no Callsign:\n${setup}`);
  return setup.replaceAll(documented, new URL(baseURL).origin);
}
