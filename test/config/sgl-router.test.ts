import { describe, expect, it } from "vitest";
import { loadConfig } from "../../src/config/load-config.ts";
import { runCommand } from "../support/command.ts";
import { load, refusalOf, URL_A, URL_B, writeConfig } from "./load.ts";

const HTTP = { "worker-urls": [URL_A, URL_B] };
const GRPC = { "worker-urls": ["grpc://127.0.0.1:9000"] };
const POSTGRES = "postgres://me@127.0.0.1/db";

describe("sgl-router's flags", () => {
  it.each([
    [
      { ...HTTP, policy: "power_of_two" },
      {
        upstreams: [
          {
            protocol: "chat",
            policy: "power_of_two",
            urls: [URL_A, URL_B].map((url) => new URL(url)),
          },
        ],
      },
    ],
    [GRPC, { upstreams: [{ protocol: "sglang-grpc", policy: "cache_aware" }] }],
    [{ ...HTTP, backend: "openai" }, { upstreams: [{ protocol: "responses", forwardsKey: true }] }],
    [
      { ...HTTP, backend: "openai", "api-key": "k" },
      { keys: [{ key: "k", admin: true }], upstreams: [{ apiKey: "k", forwardsKey: false }] },
    ],
    [{ ...HTTP, "api-key": "k", "upstream-api-key": "own" }, { upstreams: [{ apiKey: "own" }] }],
    [
      { ...HTTP, backend: "openai", "tenant-api-key": ["a:k"] },
      { upstreams: [{ apiKey: undefined, forwardsKey: false }] },
    ],
    [
      { "api-key": "k", "tenant-api-key": ["a:x:y", "b:z"] },
      {
        keys: [{ key: "k" }, { tenant: "a", key: "x:y", admin: false }, { tenant: "b", key: "z" }],
      },
    ],
    [{ "history-backend": "memory" }, { db: ":memory:", store_responses: true }],
    [{ "history-backend": "none" }, { db: ":memory:", store_responses: false }],
    [{ "history-backend": "postgres", "postgres-db-url": POSTGRES }, { db: POSTGRES }],
    [
      { ...GRPC, "tool-call-parser": "qwen", "chat-template": "t.jinja" },
      { upstreams: [{ settings: { tool_parser: "hermes", chat_template: "t.jinja" } }] },
    ],
    [
      { ...GRPC, "tool-call-parser": "gpt-oss" },
      { upstreams: [{ settings: { format: "harmony" } }] },
    ],
    [
      { ...GRPC, "reasoning-parser": "deepseek_r1" },
      { upstreams: [{ profile: { think_tags: "inside" } }] },
    ],
    [
      { ...GRPC, "model-path": "/", "tokenizer-path": "." },
      { upstreams: [{ settings: { tokenizer: "." } }] },
    ],
    [
      { "prometheus-port": "29000", "max-payload-size": "1000" },
      { metrics_port: 29_000, limits: { body_bytes: 1000 } },
    ],
    [
      { ...HTTP, "request-timeout-secs": "1800" },
      { upstreams: [{ timeouts: { first_byte: 1800, idle: 1800 } }] },
    ],
  ])("%j are translated", (flags, expected) => {
    expect(load({ flags })).toMatchObject(expected);
  });

  it("outrank variables, as all flags do", () => {
    expect(load({ flags: { "history-backend": "memory" }, env: { CALLSIGN_DB: "x.db" } }).db).toBe(
      ":memory:",
    );
  });

  it.each([
    [
      { ...HTTP, "model-path": "/", "tool-call-parser": "unheard-of" },
      [/--model-path is ignored/, /--tool-call-parser is ignored/],
    ],
    [{ ...GRPC, "model-path": "Qwen/Qwen3-8B" }, [/no folder here.*engine's own/]],
  ])("%j are of no use, and are reported as such", (flags, expected) => {
    const notes = [];
    const config = loadConfig(
      new Map(Object.entries({ config: writeConfig(""), ...flags })),
      {},
      (note) => notes.push(note),
    );
    expect(notes).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
    expect(config.upstreams[0].settings).toEqual({});
  });

  it.each([
    [
      { "history-backend": "oracle" },
      /^--history-backend: Callsign does not have 'oracle'. It has memory, none, postgres/,
    ],
    [{ "history-backend": "memory", "postgres-db-url": POSTGRES }, /Name one database/],
    [{ db: "x.db", "postgres-db-url": POSTGRES }, /Name one database/],
    [{ "history-backend": "postgres" }, /needs --postgres-db-url/],
    [{ ...HTTP, backend: "trtllm" }, /^--backend: Callsign does not have 'trtllm'/],
    [{ ...HTTP, policy: "bucket" }, /^--policy: .*'cache_aware'/],
    [{ ...GRPC, "tool-call-parser": "inkling" }, /^--tool-call-parser: Callsign does not have/],
    [{ "tenant-api-key": ["hunter2"] }, /^--tenant-api-key: expected tenant:key\.$/],
    [{ "tenant-api-key": ["a:hunter 2"] }, /^--tenant-api-key: expected a key[^2]*$/],
    [{ "api-key": "k", "tenant-api-key": ["a:"] }, /^--tenant-api-key: /],
    [{ "api-key": "a b", "tenant-api-key": ["a:k"] }, /^--api-key: /],
    [{ "worker-urls": ["nowhere"] }, /^--worker-urls: expected a URL/],
    [{ "request-timeout-secs": "soon" }, /^--request-timeout-secs: /],
  ])("%j are refused under their own names", (flags, message) => {
    expect(refusalOf({ flags })).toMatch(message);
  });

  it.each([
    ["--pd-disaggregation", "does not split prefill"],
    ["--retry-max-retries=3", "--failover-"],
    ["--oracle-password=hunter2", "PostgreSQL"],
  ])("include %s, which Callsign says that it lacks", async (flag, advice) => {
    const { code, stderr } = await runCommand(["launch", "--worker-urls", URL_A, flag]).ended;
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining("a flag of sgl-router that Callsign does not have"),
    ]);
    expect(stderr).toContain(advice);
    expect(stderr).not.toContain("hunter2");
  });
});
