import { isDeepStrictEqual } from "node:util";
import { beforeAll, expect, it } from "vitest";
import { parseJson } from "../../../src/base/json.ts";
import { FAMILIES } from "../../../src/formats/families/registry.ts";
import { chunksOf, pairsOf, read } from "../../../test/families/read.ts";
import { CALLS, SAMPLES, TOOLS, WRITERS } from "../../../test/families/samples.ts";
import { callsOf, textOf } from "../../../test/support/items.ts";
import {
  markersOf,
  reasoningOf,
  startFamilyModel,
} from "../../../test/support/tokens/family-models.ts";
import { smallTokenizer } from "../../../test/support/tokens/small-model.ts";
import { ALIASES } from "./aliases.ts";
import { GENERATED_CALLS } from "./generated-calls.ts";
import { runPythonJob } from "./python-job.ts";

interface EngineParsers {
  engine: "vllm" | "sglang";
  python: string;
  /** The engine's reasoning parser for each family that has markers of its own. */
  reasoningParsers: Record<string, string>;
  /** Where the engine's parser gives other calls than were written, by the replies' titles. */
  exceptions: { reason: string; families: string[]; titles: string[] }[];
  /** Families whose parser is in the engine's registry, but cannot run here. */
  unavailable?: string[];
}

const REASONING = "I should look, since a < b.\nOr not?";

function repliesOf(family) {
  const generated = GENERATED_CALLS.map((each) => ({ ...each, text: WRITERS[family](each.calls) }));
  return [...SAMPLES.filter((sample) => sample.family === family), ...generated];
}

const thoughtfulReply = (family) =>
  reasoningOf(family, REASONING) + WRITERS[family](CALLS["one call"]);

/**
 * Has an engine's own parsers read every family's samples and generated calls, and compares them
 * with ours. Its `parse_replies.py` takes `{ tools, groups }`, where a group has a `tokenizer`, a
 * `toolParser` and `replies`, each `{ text, reasoningParser? }`. It returns the names of its
 * `toolParsers`, and for each group's replies `{ reasoning, calls: [[name, JSON text]] }`.
 */
export function describeEngineParsers(options: EngineParsers) {
  const { engine, python, reasoningParsers, exceptions, unavailable = [] } = options;
  const named = FAMILIES.filter(({ engineParsers }) => engineParsers[engine]);
  const families = named.map(({ name }) => name).filter((name) => !unavailable.includes(name));
  let theirs;

  beforeAll(async () => {
    const groups = families.map((family) => {
      const reasoningParser = reasoningParsers[family];
      return {
        tokenizer: smallTokenizer(true, markersOf(family)).file,
        toolParser: named.find(({ name }) => name === family).engineParsers[engine],
        replies: [
          ...repliesOf(family).map(({ text }) => ({ text })),
          ...(reasoningParser ? [{ text: thoughtfulReply(family), reasoningParser }] : []),
        ],
      };
    });
    const tools = TOOLS.map(({ type, ...described }) => ({ type, function: described }));
    theirs = await runPythonJob(python, `${engine}/parse_replies.py`, { tools, groups });
  }, 120_000);

  const resultsOf = (family) =>
    theirs.results[families.indexOf(family)].map(({ reasoning, calls }) => ({
      reasoning,
      calls: calls.map(([name, args]) => [name, parseJson(args) ?? args]),
    }));

  it("include every one that a family names", () => {
    const names = named.map(({ engineParsers }) => engineParsers[engine]);
    expect(theirs.toolParsers).toEqual(expect.arrayContaining([...names, ...ALIASES[engine]]));
  });

  it("account for every alias, with those of the other engine and of routers", () => {
    const aliases = FAMILIES.flatMap((family) => family.aliases ?? []);
    expect(new Set(Object.values(ALIASES).flat())).toEqual(new Set(aliases));
  });

  it.each(families)("read the calls of %s as we do, with the named exceptions", (family) => {
    const results = resultsOf(family);
    const differences = repliesOf(family).flatMap(({ title, text, calls }, at) => {
      expect(pairsOf(read(family, chunksOf(text, 3)).calls), text).toEqual(calls);
      const given = results[at].calls;
      return isDeepStrictEqual(given, calls) ? [] : [{ title, text, given }];
    });

    const known = exceptions.flatMap((each) => (each.families.includes(family) ? each.titles : []));
    expect(differences.filter(({ title }) => !known.includes(title))).toEqual([]);
    // An exception that no longer applies must leave the list.
    expect(new Set(differences.map(({ title }) => title))).toEqual(new Set(known));
  });

  it.each(Object.keys(reasoningParsers))("read the reasoning of %s as we do", async (family) => {
    const { hear } = await startFamilyModel(family);
    const response = await hear(thoughtfulReply(family), { tools: TOOLS });
    const ours = { reasoning: textOf(response, "reasoning"), calls: pairsOf(callsOf(response)) };

    expect(ours).toEqual({ reasoning: REASONING, calls: CALLS["one call"] });
    expect(resultsOf(family).at(-1)).toEqual(ours);
  });
}
