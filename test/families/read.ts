import { TagFinder } from "../../src/base/tag-finder.ts";
import { openCallScanner } from "../../src/formats/families/call-scanner.ts";
import { AnswerOutput } from "../../src/formats/families/readers/call-reader.ts";
import { familyNamed } from "../../src/formats/families/registry.ts";
import { TOOLS } from "./samples.ts";

export function chunksOf(text, size) {
  const count = Math.ceil(text.length / size);
  return Array.from({ length: count }, (_, at) => text.slice(at * size, (at + 1) * size));
}

export const pairsOf = (calls) => calls.map((call) => [call.name, JSON.parse(call.arguments)]);

export const openScanner = (options = {}) =>
  openCallScanner({
    findTool: (name) => TOOLS.find((tool) => tool.name === name.toLowerCase()),
    toolNames: TOOLS.map(({ name }) => name),
    takesBareCalls: true,
    ...options,
  });

/** Gives the chunks to a scanner. `released` is all that it returned before the end. */
export function scan(chunks, options) {
  const scanner = openScanner(options);
  const released = chunks.map((chunk) => scanner.write(chunk)).join("");
  return { released, ...scanner.end() };
}

/** Gives the chunks to a family's reader, as a token-level reply does. Returns the closed calls. */
export function read(family, chunks, { wasCut = false } = {}) {
  const result = { text: "", calls: [] };
  const output = {
    writeText(text) {
      result.text += text;
    },
    openCall(name) {
      const pieces = [];
      return {
        write: (text) => pieces.push(text),
        close: () => result.calls.push({ name, arguments: pieces.join("") }),
      };
    },
  };

  const { calls } = familyNamed(family);
  const reader = calls.openReader(new AnswerOutput(output, TOOLS));
  const finder = new TagFinder(calls.tags, {
    text: (text) => reader.text(text),
    tag: (tag) => reader.tag(tag, false),
  });
  for (const chunk of chunks) finder.write(chunk);
  if (!wasCut) finder.flush();
  reader.end(wasCut);
  return result;
}
