import { readFileSync } from "node:fs";

// The tables of docs/coverage.md, for the tests that hold that page to the truth.

export const ROOT = new URL("../../", import.meta.url);
export const read = (path) => readFileSync(new URL(path, ROOT), "utf8");
export const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

/** One entry for each name in a table's first column. `a.{b,c}` is two names. */
function tableOf(heading) {
  const section = read("docs/coverage.md").split(`# ${heading}\n`)[1].split("\n#")[0];
  return matches(section, /^\| (`.*)/gm).flatMap((row) => {
    const [first, ...cells] = row.split("|").map((cell) => cell.trim());
    const [listed, variant] = first.split(" with ");
    const names = matches(listed, /`([^`]+)`/g).flatMap((name) => {
      const [, stem, endings] = /^(.*\.)\{(.*)\}$/.exec(name) ?? [];
      return stem ? endings.split(",").map((ending) => stem + ending) : name;
    });
    return names.map((name) => ({ name, variant, cells, mark: cells[0] }));
  });
}

export const [ROUTES, FIELDS, TOOLS, EVENTS] = ["Routes", "Fields", "Tools", "Events"].map(tableOf);
export const [ITEMS, PARTS] = ["Items", "Content parts"].map(tableOf);
export const RESPONSE_FIELDS = tableOf("Fields of a response");
export const RELAYED = tableOf("From a `responses` upstream only");
export const MESSAGES = tableOf("From a WebSocket's client");
export const namesOf = (...tables) => tables.flat().map(({ name }) => name);
export const ALL_FIELDS = namesOf(FIELDS).flatMap((name) => [name, name.split(".")[0]]);
export const ALL_EVENTS = namesOf(EVENTS, RELAYED, MESSAGES);
export const missing = (wanted, listed) => wanted.filter((name) => !listed.includes(name));
