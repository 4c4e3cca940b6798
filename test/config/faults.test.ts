import { describe, expect, it } from "vitest";
import { parseSettings } from "../../src/config/parse-settings.ts";
import { formatPath } from "../../src/protocol/parse.ts";
import { refusalOf, URL_A, URL_B, upstreamWith } from "./load.ts";

describe("an unknown setting", () => {
  it.each([
    ["prot: 1", "prot", "port"],
    ["Port: 1", "Port", "port"],
    ["log-level: info", "log-level", "log_level"],
    ["upstream: []", "upstream", "upstreams"],
    ["limits: {body_byte: 1}", "limits.body_byte", "body_bytes"],
    ["keys: [{key: a, tennant: b}]", "keys[0].tennant", "tenant"],
    [`upstreams: [{url: "${URL_A}"}]`, "upstreams[0].url", "urls"],
    [upstreamWith("apiKey: a"), "upstreams[0].apiKey", "api_key"],
    [upstreamWith("streamtools:"), "upstreams[0].streamtools", "stream_tools"],
  ])("in %j is named with its path and the nearest right name", (yaml, path, nearest) => {
    expect(refusalOf({ yaml })).toBe(
      `callsign.yaml: ${path}: unknown setting. The nearest is '${nearest}'.`,
    );
  });

  it("gets no suggestion when nothing is near", () => {
    expect(refusalOf({ yaml: "colour: red" })).toBe("callsign.yaml: colour: unknown setting.");
  });
});

describe("a bad value", () => {
  const second = (fields) => `\n  - {urls: ["${URL_B}"], ${fields}}`;

  it.each([
    ["port: 70000", /port: expected at most 65535, but got 70000/],
    ["port: 80.5", /port: expected integer/],
    ["dialect: openia", /dialect: .*'openia'.*nearest is 'openai'/],
    ["dialect: {toString: 1}", /dialect: .*an object/],
    ["allow_anonymous: maybe", /allow_anonymous: expected boolean/],
    ["limits: {body_bytes: 32MB}", /limits.body_bytes: .*'32MB'/],
    ["timeouts: {idle: 0}", /timeouts.idle: expected more than 0/],
    ["keys: [{key: 12345}]", /keys\[0\].key: .*in quotes/],
    ["keys: [{tenant: a}]", /keys\[0\].key: this setting is required/],
    ["keys: [{key: a}, {key: a}]", /keys\[1\].key: .*twice/],
    ["keys: [{key: a, tenant: }]", /keys\[0\].tenant: .*no value/],
    ["db:", /db: .*no value/],
    ["upstreams: [{name: a}]", /upstreams\[0\].urls: this setting is required/],
    [upstreamWith("models: {a: b, c: }"), /models.c: .*no value/],
    [upstreamWith("models: []"), /models: expected at least one model/],
    [upstreamWith() + second("models: [a]"), /upstreams\[1\].name: another/],
    ["upstreams: [{urls: [http://h:1, http://h:1/v1]}]", /urls\[1\]: this worker is listed twice/],
    [`keys: [{key: a}]\n${upstreamWith("forward_key: true")}`, /forward_key: clients bring/],
    ["tenants: {tema: {concurrency: 1}}", /tenants.tema: no key belongs/],
    ["retention: 30", /retention: .*such as 30d/],
    ["cors_origins: [app.example.com]", /cors_origins\[0\]: expected an origin/],
    ["allowed_hosts: ['box:30000']", /allowed_hosts\[0\]: .*without a port/],
  ])("in %j stops the start", (yaml, message) => {
    expect(refusalOf({ yaml })).toMatch(message);
  });

  it.each([
    [{ flags: { port: "http" } }, /^--port: .*'http'/],
    [{ flags: { port: "" } }, /^--port: /],
    [{ env: { CALLSIGN_LOG_LEVEL: "INFO" } }, /^CALLSIGN_LOG_LEVEL: .*nearest is 'info'/],
    [{ flags: { upstream: [URL_A, "nowhere"] } }, /^--upstream: expected a URL/],
    [{ flags: { upstream: [URL_A], protocol: "chatt" } }, /^--protocol: .*'chat'/],
    [{ flags: { "api-key": "" } }, /^--api-key: /],
    [{ flags: { port: "1" }, yaml: "dialect: x" }, /^callsign.yaml: dialect: /],
  ])("from %j is blamed on its source", (sources, message) => {
    expect(refusalOf(sources)).toMatch(message);
  });
});

describe("a secret", () => {
  it.each([
    "keys: hunter2",
    "keys: [hunter2]",
    "keys: {hunter2: team}",
    "keys: [{hunter2: team}]",
    "keys: [{hunter2}]",
    "keys: [{key:hunter2}]",
    "keys: [{key: hunter2 x}]",
    "keys: [{key: hunter2}, {key: hunter2}]",
    "keys: [{key: a, admin: hunter2}]",
    'keys: [{hunter2: "${UNSET}"}]',
    'keys: [{key: "${KEY:-hunter2}"}]',
    "db: mysql://me:hunter2@127.0.0.1/db",
    "upstreams: http://me:hunter2@127.0.0.1",
    "upstreams: [{urls: ['http://me:hunter2@127.0.0.1']}]",
    "upstreams: [{urls: ['127.0.0.1?key=hunter2']}]",
    upstreamWith("api_key: Bearer hunter2"),
    upstreamWith("apikey: hunter2"),
    upstreamWith('api_key: "hunter2'),
    upstreamWith("api_key: *hunter2"),
    upstreamWith("api_key: !hunter2"),
    upstreamWith("api_key: !a!hunter2"),
    upstreamWith("api_key: |hunter2"),
    upstreamWith('api_key: "\\Uhunter2"'),
    upstreamWith("api_key: hunter2: x"),
  ])("in %j is never shown", (yaml) => {
    expect(refusalOf({ yaml })).not.toContain("hunter2");
  });

  it.each([
    { flags: { "api-key": "hunter2 x" } },
    { flags: { upstream: ["hunter2"] } },
    { flags: { upstream: [URL_A] }, env: { CALLSIGN_UPSTREAM_API_KEY: "hunter2é" } },
  ])("in %j is never shown", (sources) => {
    expect(refusalOf(sources)).not.toContain("hunter2");
  });
});

describe("a server without keys", () => {
  const hostOf = (settings) => parseSettings(settings, formatPath).host;

  it.each(["127.0.0.1", "127.8.8.8", "::1", "localhost"])("may listen on %s", (host) => {
    expect(hostOf({ host })).toBe(host);
  });

  it.each(["0.0.0.0", "::", "0", "192.0.2.1", "127.0.0.1.example", "localhost.example"])(
    "may listen on %s only when told to let everyone in",
    (host) => {
      expect(() => hostOf({ host })).toThrow(/^host: .*--api-key.*--allow-anonymous/);
      expect(() => hostOf({ host, keys: null })).toThrow(/^host: /);
      expect(hostOf({ host, allow_anonymous: true })).toBe(host);
      expect(hostOf({ host, keys: [{ key: "a" }] })).toBe(host);
    },
  );
});
