import { expect, it } from "vitest";
import { limitsSchema } from "../../src/protocol/limits.ts";
import { parseCreateRequest } from "../../src/protocol/request.ts";
import { beginResponse } from "../../src/protocol/response.ts";
import {
  ALL_EVENTS,
  ALL_FIELDS,
  ITEMS,
  missing,
  namesOf,
  PARTS,
  RESPONSE_FIELDS,
  read,
  TOOLS,
} from "../../test/support/coverage-page.ts";
import { readDeclarations } from "../support/declared-types.ts";
import { describeWith } from "../support/programs.ts";

const resources = (file) =>
  readDeclarations(new URL(`../node_modules/openai-7/resources/${file}.d.ts`, import.meta.url));

const STABLE = ["responses/responses", ""];
const BETA = ["beta/responses/responses", "Beta"];

/** The page has one row for all the events of the audio buffers. */
const collapsed = (type) => type.replace(/^(content_part_buffer)\..*/, "$1.*");
const prefixed = (prefix, names) => names.map((name) => `${prefix}.${name}`);

// test/coverage.test.ts holds the page to Callsign, and this holds it to the newest `openai` package.
describeWith(["clients"], "the coverage page, beside the types of the openai package,", () => {
  it("names the version that it was compared with", () => {
    const { version } = JSON.parse(read("e2e/node_modules/openai-7/package.json"));
    expect(read("docs/coverage.md")).toContain(`\`openai\` ${version}`);
  });

  it.each([
    ["tool", ["Tool"], namesOf(TOOLS)],
    ["item", ["ResponseInputItem", "ResponseOutputItem"], namesOf(ITEMS)],
    ["part", ["ResponseUserInputContent", "ResponseFunctionCallOutputItem"], namesOf(PARTS)],
    ["event", ["ResponseStreamEvent"], ALL_EVENTS],
  ])("has every %s, the beta's included", (_, unions, listed) => {
    for (const [file, prefix] of [STABLE, BETA]) {
      const { typesOf } = resources(file);
      const wanted = unions.flatMap((union) => typesOf(prefix + union));
      expect(wanted.length).toBeGreaterThan(3);
      expect(missing(wanted, listed)).toEqual([]);
    }
  });

  it("has every event of a WebSocket", () => {
    const wanted = ["ResponsesClientEvent", "ResponsesServerEvent"].flatMap(
      resources(STABLE[0]).typesOf,
    );
    expect(wanted).toContain("response.steer.pending");
    expect(missing(wanted.map(collapsed), ALL_EVENTS)).toEqual([]);
  });

  it("has every field of a request", () => {
    const { fieldsOf } = resources(STABLE[0]);
    const wanted = [
      ...fieldsOf("ResponseCreateParamsBase"),
      // `betas` is sent as a header.
      ...missing(resources(BETA[0]).fieldsOf("ResponseCreateParamsBase"), ["betas"]),
      ...prefixed("text", fieldsOf("ResponseTextConfig")),
      ...prefixed("reasoning", resources("shared").fieldsOf("Reasoning")),
    ];
    expect(wanted).toEqual(expect.arrayContaining(["multi_agent", "reasoning.experimental"]));
    expect(missing(wanted, ALL_FIELDS)).toEqual([]);
  });

  it("has every field of a response that Callsign does not fill itself", async () => {
    const own = beginResponse(await parseCreateRequest({ model: "m" }, limitsSchema.parse({})));
    const wanted = resources(STABLE[0]).fieldsOf("Response");
    // The package computes `output_text` from the output.
    const known = [...Object.keys(own), "output_text", ...namesOf(RESPONSE_FIELDS)];
    expect(wanted).toContain("tool_usage");
    expect(missing(wanted, known)).toEqual([]);
  });
});
