import { describe, expect, it } from "vitest";
import { loadConfig, misspeltVariables } from "../../src/config/load-config.ts";
import { load, refusalOf, URL_A, URL_B, upstreamWith, writeConfig } from "./load.ts";

describe("the sources of settings", () => {
  it("give a private, durable server when they are all silent", () => {
    expect(load({})).toMatchObject({
      host: "127.0.0.1",
      port: 30_000,
      db: "./callsign.db",
      keys: [],
      upstreams: [],
      dialect: "openai",
      unanswered_calls: "reject",
      limits: { body_bytes: 32 * 2 ** 20, json_depth: 128, context_items: 50_000 },
    });
  });

  it.each([
    ["port", "CALLSIGN_PORT", "port: 1", (config) => config.port],
    ["db", "CALLSIGN_DB", "db: '1'", (config) => config.db],
    ["api-key", "CALLSIGN_API_KEY", "keys: [{key: '1'}]", ({ keys }) => keys[0].key],
    [
      "limits-json-depth",
      "CALLSIGN_LIMITS_JSON_DEPTH",
      "limits: {json_depth: 1}",
      ({ limits }) => limits.json_depth,
    ],
    [
      "timeouts-idle",
      "CALLSIGN_TIMEOUTS_IDLE",
      `timeouts: {idle: 1}\n${upstreamWith()}`,
      ({ upstreams }) => upstreams[0].timeouts.idle,
    ],
    [
      "upstream-api-key",
      "CALLSIGN_UPSTREAM_API_KEY",
      upstreamWith("api_key: '1'"),
      ({ upstreams }) => upstreams[0].apiKey,
    ],
  ])("rank --%s over %s, and that over the file", (flag, variable, yaml, read) => {
    const values = [
      load({ yaml }),
      load({ yaml, env: { [variable]: "" } }),
      load({ yaml, env: { [variable]: " 2\r" } }),
      load({ yaml, env: { [variable]: "2" }, flags: { [flag]: "3" } }),
    ];
    expect(values.map(read).map(Number)).toEqual([1, 1, 2, 3]);
  });

  it("rank --config over CALLSIGN_CONFIG", () => {
    const env = { CALLSIGN_CONFIG: writeConfig("port: 1") };

    expect(loadConfig(new Map(), env).port).toBe(1);
    expect(load({ yaml: "port: 2", env }).port).toBe(2);
  });

  it("keep the rest of a section when a flag sets one of its settings", () => {
    const yaml = "limits: {append_items: 5}";
    const { limits } = load({ yaml, flags: { "limits-json-depth": "9" } });
    expect(limits).toMatchObject({ append_items: 5, json_depth: 9 });
  });

  it.each([
    ["a flag", { flags: { upstream: [URL_B, URL_A] } }],
    ["a variable", { env: { CALLSIGN_UPSTREAM: `${URL_B}, ${URL_A}` } }],
  ])("never send the file's key to an upstream that %s names", (_, sources) => {
    const { upstreams } = load({ yaml: upstreamWith("api_key: secret"), ...sources });

    expect(upstreams).toMatchObject([{ apiKey: undefined }]);
    expect(upstreams[0].urls.map(String)).toEqual([URL_B, URL_A]);
  });

  it.each([
    ["none", "", "Add --upstream"],
    ["several", `${upstreamWith()}\n  - urls: [${URL_B}]`, "several"],
  ])("refuse an upstream's flag when there are %s", (_, yaml, way) => {
    const message = refusalOf({ yaml, flags: { protocol: "chat" } });
    expect(message).toMatch(new RegExp(`^--protocol .*${way}`));
  });

  it.each([
    ["true", true],
    ["YES", true],
    ["1", true],
    ["false", false],
    ["0", false],
  ])("read the variable '%s' as %s", (text, value) => {
    expect(load({ env: { CALLSIGN_ALLOW_ANONYMOUS: text } }).allow_anonymous).toBe(value);
  });

  it("warn of a misspelt variable, and of no other", () => {
    const env = { CALLSIGN_APIKEY: "secret", CALLSIGN_PORT: "1", CALLSIGN_TEAM_TOKEN: "secret" };
    expect(misspeltVariables(env)).toEqual([
      "CALLSIGN_APIKEY is not a setting, and is ignored. The nearest is CALLSIGN_API_KEY.",
    ]);
  });
});

describe("a variable in the file", () => {
  it.each([
    ["db: ${A}", { A: "a.db" }, { db: "a.db" }],
    ["db: ${A}/${B}.db", { A: "data", B: "b" }, { db: "data/b.db" }],
    ["port: ${A}", { A: "8080" }, { port: 8080 }],
    ['keys: [{key: "${A}"}]', { A: "007\n" }, { keys: [{ key: "007" }] }],
    ["db: ${A}", { A: "$& ${B} #: [", B: "no" }, { db: "$& ${B} #: [" }],
    ["db: $${A}$A", { A: "no" }, { db: "${A}$A" }],
    ["port: 1 # ${UNSET}", {}, { port: 1 }],
  ])("is filled in as plain text: %s with %j", (yaml, env, expected) => {
    expect(load({ yaml, env })).toMatchObject(expected);
  });

  it.each([
    ['keys: [{key: "${A}"}]', {}, /keys\[0\]\.key needs the variable A, which is not set/],
    ['keys: [{key: "${A}"}]', { A: "" }, /keys\[0\]\.key: expected a key/],
    ["db: ${toString}", {}, /needs the variable toString/],
    ["db: ${A:-a.db}", { A: "set" }, /db: .*only a variable's name/],
    ["keys: [{key: ${A}}]", { A: "set" }, /line 1.*in quotes/],
  ])("stops the start for %s with %j", (yaml, env, message) => {
    expect(refusalOf({ yaml, env })).toMatch(message);
  });
});
