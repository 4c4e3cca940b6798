import { describe, expect, it } from "vitest";
import { parseYaml } from "../../src/config/parse-yaml.ts";
import { load, refusalOf, URL_A, URL_B, upstreamWith } from "./load.ts";

const SAMPLE = `# Le routeur de l'équipe
db: ./données.db
keys:
  - key: team-key
    tenant: team
upstreams:
  - urls: [${URL_A}]
    models:
      nano: Qwen/Qwen3-8B
`;

const utf16 = (text) => Buffer.from(text, "utf16le");

describe("a YAML file", () => {
  it.each([
    ["UTF-8", SAMPLE],
    ["UTF-8 with a byte order mark", `\ufeff${SAMPLE}`],
    ["UTF-16", utf16(`\ufeff${SAMPLE.replaceAll("\n", "\r\n")}`)],
    ["big-endian UTF-16", utf16(`\ufeff${SAMPLE}`).swap16()],
    ["CRLF lines", SAMPLE.replaceAll("\n", "\r\n")],
    ["CR lines", SAMPLE.replaceAll("\n", "\r")],
    ["lines that end in blanks", SAMPLE.replaceAll("\n", " \t\n")],
    ["tabs after its colons", SAMPLE.replaceAll(": ", ":\t")],
    ["a web page's no-break spaces", SAMPLE.replaceAll(" ", "\u00a0")],
    ["a marked document", `---\n${SAMPLE}...\n`],
  ])("is read the same when saved as %s", (_, yaml) => {
    expect(load({ yaml })).toMatchObject({
      db: "./données.db",
      keys: [{ key: "team-key", tenant: "team" }],
      upstreams: [{ urls: [new URL(URL_A)], models: new Map([["nano", "Qwen/Qwen3-8B"]]) }],
    });
  });

  it.each([
    ["UTF-16 without a mark", utf16(SAMPLE)],
    ["big-endian UTF-16 without a mark", utf16(SAMPLE).swap16()],
    ["ASCII in UTF-16 without a mark", utf16("port: 1")],
  ])("is refused, with the cause, when saved as %s", (_, yaml) => {
    expect(() => load({ yaml })).toThrow("UTF-16 with a byte order mark. Save it as UTF-8.");
  });

  it.each([
    "",
    "\n \n",
    "\ufeff",
    "# port: 1\n",
    "---\n",
    "keys:\n# - key: a\nlimits:\nupstreams:",
  ])("gives the defaults when it holds only %j", (yaml) => {
    expect(load({ yaml })).toEqual(load({ yaml: "{}" }));
  });

  it.each([
    ["[a, b]", { a: "a", b: "b" }],
    ["a", { a: "a" }],
    ["{a: b, 4.1: c}", { a: "b", 4.1: "c" }],
  ])("may give an upstream's models as %s", (models, expected) => {
    const [upstream] = load({ yaml: upstreamWith(`models: ${models}`) }).upstreams;
    expect(Object.fromEntries(upstream.models)).toEqual(expected);
  });

  it("may share settings through an anchor, and give a sole URL without a list", () => {
    const yaml = `upstreams:
      - &first { name: a, urls: "${URL_A}", stream_tools: no, models: [a] }
      - { <<: *first, name: b, urls: "${URL_B}", models: [b] }`;

    expect(load({ yaml }).upstreams[1]).toMatchObject({
      name: "b",
      urls: [new URL(URL_B)],
      profile: { stream_tools: false },
    });
  });

  it.each([
    ["tabs for indentation", "limits:\n\tjson_depth: 5", /line 2, column 1: Tabs/],
    ["a setting twice", "port: 1\nport: 2", /line 2, .*unique/],
    ["two documents", "port: 1\n---\nport: 2", /line 2, .*'---'/],
    ["another program's tag", "keys: [{key: !env TEAM_KEY}]", /line 1, .*quotes/],
    ["an alias without an anchor", "port: 1\ndb: *nowhere", /line 2, .*quotes/],
    ["a list", "- port: 1", /expected settings/],
    ["another syntax", "port=1", /expected settings/],
    ["Latin-1 text", Buffer.from(SAMPLE, "latin1"), /Save it as UTF-8/],
  ])("with %s is refused with the cause", (_, yaml, cause) => {
    const message = refusalOf({ yaml });
    expect(message).toMatch(/^callsign\.yaml: /);
    expect(message).toMatch(cause);
  });

  it("that was named but is missing stops the start", () => {
    const message = refusalOf({ flags: { config: "missing.yaml" } });
    expect(message).toBe("missing.yaml: there is no such file.");
  });
});

it("gives the position of a merge that has nothing to merge", () => {
  expect(() => parseYaml(Buffer.from("port: 1\n<<: \n"))).toThrow(/^line 2, column 1: A '<<'/);
});
