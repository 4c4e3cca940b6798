import { describe, expect, it } from "vitest";
import { headersOf } from "../../src/backends/upstream.ts";
import { load, refusalOf } from "./load.ts";

// These tests only parse settings. None connects to a host that it names.
const ANTHROPIC = "https://api.anthropic.com";
const GEMINI = "https://generativelanguage.googleapis.com";
const MANTLE = "https://bedrock-mantle.us-east-1.api.aws";
const RUNTIME = "https://bedrock-runtime.us-east-1.amazonaws.com";
const VERTEX = "https://us-east5-aiplatform.googleapis.com";
const PLACE = "/projects/p/locations/us-east5";
const PROJECT = `${VERTEX}/v1${PLACE}`;
const CLAUDE = `${PROJECT}/publishers/anthropic`;
const GOOGLE = `${PROJECT}/publishers/google`;
const GLOBAL = "https://aiplatform.googleapis.com/v1beta1/projects/p/locations/global";
const EUROPE = "https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu";
const PROXY = "http://127.0.0.1:8000";

const flagsFor = (url, protocol) => ({ upstream: [url], protocol, "upstream-api-key": "k" });
const fileOf = (upstream) => ({ yaml: JSON.stringify({ upstreams: [upstream] }) });

function read(url, given) {
  const [{ protocol, profileName, urls }] = load({ flags: flagsFor(url, given) }).upstreams;
  return [protocol, profileName, urls[0].href];
}

describe("a provider's URL", () => {
  it.each([
    ...["", "/", "/v1/messages", "/messages", "/v1/models"].map((path) => [
      ANTHROPIC + path,
      ["anthropic", "anthropic", `${ANTHROPIC}/v1`],
    ]),
    [`${ANTHROPIC}/v1/messages/count_tokens`, ["anthropic", "anthropic", `${ANTHROPIC}/v1`]],
    ["HTTPS://API.Anthropic.com:443 ", ["anthropic", "anthropic", `${ANTHROPIC}/v1`]],
    ...["/anthropic", "/anthropic/v1/", "/anthropic/v1/messages", "/v1/messages"].map((path) => [
      MANTLE + path,
      ["anthropic", "bedrock", `${MANTLE}/anthropic/v1`],
    ]),
    [`${PROXY}/v1/messages`, ["anthropic", "default", `${PROXY}/v1`]],
    [`${PROXY}/claude/messages`, ["anthropic", "default", `${PROXY}/claude`]],
    ...["", "/v1beta", "/v1beta/models/", "/v1beta/models/g", "/models/g:generateContent"].map(
      (path) => [GEMINI + path, ["gemini", "gemini", `${GEMINI}/v1beta`]],
    ),
    [`${GEMINI}/v1/models/g%3AcountTokens`, ["gemini", "gemini", `${GEMINI}/v1`]],
    [
      `${GEMINI}/v1beta/models/g:streamGenerateContent?alt=sse&key=abc`,
      ["gemini", "gemini", `${GEMINI}/v1beta?key=abc`],
    ],
    [`${PROXY}/v1beta/models/g:generateContent`, ["gemini", "default", `${PROXY}/v1beta`]],
    ...["", "/", "/models", "/models/claude@1:streamRawPredict"].map((path) => [
      CLAUDE + path,
      ["anthropic", "vertex", CLAUDE],
    ]),
    [`${VERTEX}${PLACE}/publishers/anthropic`, ["anthropic", "vertex", CLAUDE]],
    [`${GOOGLE}/models/g:generateContent`, ["gemini", "vertex", GOOGLE]],
    [`${GLOBAL}/publishers/google`, ["gemini", "vertex", `${GLOBAL}/publishers/google`]],
    [`${EUROPE}/publishers/anthropic`, ["anthropic", "vertex", `${EUROPE}/publishers/anthropic`]],
    [
      `${PROXY}/v1${PLACE}/publishers/anthropic`,
      ["anthropic", "vertex", `${PROXY}/v1${PLACE}/publishers/anthropic`],
    ],
  ])("%s shows its protocol, its profile and its root", (url, expected) => {
    expect(read(url)).toEqual(expected);
  });

  it.each([
    [PROXY, "anthropic", `${PROXY}/v1`],
    [`${PROXY}/anthropic`, "anthropic", `${PROXY}/anthropic/v1`],
    [`${PROXY}/openai/team/v1`, "anthropic", `${PROXY}/openai/team/v1`],
    [MANTLE, "anthropic", `${MANTLE}/anthropic/v1`],
    [`${MANTLE}/v1`, "anthropic", `${MANTLE}/anthropic/v1`],
    [PROJECT, "anthropic", CLAUDE],
    [`${PROJECT}/`, "gemini", GOOGLE],
    [PROXY, "gemini", `${PROXY}/v1beta`],
    [`${PROXY}/gemini/v1`, "gemini", `${PROXY}/gemini/v1`],
  ])("%s with the protocol %s leads to %s", (url, protocol, root) => {
    expect(read(url, protocol)).toEqual([protocol, expect.any(String), root]);
  });

  it.each([
    [`${GEMINI}/v1beta/openai/`, "gemini", `${GEMINI}/v1beta/openai`],
    [`${GEMINI}/v1beta/chat/completions`, "gemini", `${GEMINI}/v1beta`],
    [`${PROJECT}/endpoints/openapi`, "gemini", `${PROJECT}/endpoints/openapi`],
    [`${PROJECT}/endpoints/123/chat/completions`, "gemini", `${PROJECT}/endpoints/123`],
    [`${EUROPE}/endpoints/openapi`, "default", `${EUROPE}/endpoints/openapi`],
    [`${ANTHROPIC}/v1`, "default", `${ANTHROPIC}/v1`],
    [`${ANTHROPIC}/v1/`, "default", `${ANTHROPIC}/v1`],
    [`${ANTHROPIC}/v1/chat/completions`, "default", `${ANTHROPIC}/v1`],
    [MANTLE, "default", `${MANTLE}/v1`],
    [`${MANTLE}/v1`, "default", `${MANTLE}/v1`],
    [`${MANTLE}/openai/v1`, "default", `${MANTLE}/openai/v1`],
    [`${RUNTIME}/openai/v1`, "default", `${RUNTIME}/openai/v1`],
    [`${PROXY}/anthropic`, "default", `${PROXY}/anthropic/v1`],
    [`${PROXY}/v1${PLACE}`, "default", `${PROXY}/v1${PLACE}`],
  ])("%s is still for chat, with the profile %s, and needs no key", (url, profile, root) => {
    const [{ protocol, profileName, urls }] = load({ flags: { upstream: [url] } }).upstreams;

    expect([protocol, profileName, urls[0].href]).toEqual(["chat", profile, root]);
  });

  it("does not outrank a protocol that is set", () => {
    expect(read(ANTHROPIC, "chat")).toEqual(["chat", "default", `${ANTHROPIC}/v1`]);
    expect(read(`${GEMINI}/v1beta`, "chat")).toEqual(["chat", "gemini", `${GEMINI}/v1beta`]);
  });

  it.each([
    [RUNTIME, "anthropic", /runtime host.*bedrock-mantle/],
    [`${RUNTIME}/model/claude/invoke-with-response-stream`, undefined, /runtime host.*Mantle/],
    [VERTEX, undefined, /must end in .*PROJECT/],
    [PROJECT, undefined, /publishers\/anthropic or …\/publishers\/google/],
    [`${PROJECT}/publishers/mistralai`, undefined, /must end in/],
    [`${VERTEX}/v1/publishers/google`, "gemini", /must name its project/],
    [CLAUDE, "gemini", /needs the publisher google/],
    [`${GEMINI}/v1beta/openai`, "gemini", /OpenAI's API.*protocol chat/],
    [`${PROXY}/v1/chat/completions`, "anthropic", /OpenAI's API/],
    [`${GEMINI}?key=private`, "anthropic", /for the protocol gemini, not anthropic/],
  ])("%s with the protocol %s is refused with the cause", (url, protocol, cause) => {
    const message = refusalOf({ flags: flagsFor(url, protocol) });

    expect(message).toMatch(/^--upstream: /);
    expect(message).toMatch(cause);
    expect(message).not.toContain("private");
  });

  it.each([
    [[ANTHROPIC, PROXY], "not all for one protocol"],
    [[ANTHROPIC, `${ANTHROPIC}/v1/messages`], "listed twice"],
  ])("is refused among %j", (urls, cause) => {
    expect(refusalOf(fileOf({ urls }))).toContain(cause);
  });
});

describe("a provider's credentials", () => {
  it.each([
    [ANTHROPIC, { "x-api-key": "k" }],
    [`${MANTLE}/anthropic`, { authorization: "Bearer k" }],
    [GEMINI, { "x-goog-api-key": "k" }],
    [GOOGLE, { "x-goog-api-key": "k" }],
    [CLAUDE, { authorization: "Bearer k" }],
    [`${GEMINI}/v1beta/openai`, { authorization: "Bearer k" }],
  ])("for %s are sent as %j", (url, headers) => {
    expect(headersOf(load({ flags: flagsFor(url) }).upstreams[0])).toEqual(headers);
  });

  it.each([
    ["flags", { flags: { upstream: [CLAUDE], "google-credentials": "default" } }],
    ["variables", { env: { CALLSIGN_UPSTREAM: GOOGLE, CALLSIGN_GOOGLE_CREDENTIALS: "default" } }],
    ["the file", fileOf({ urls: [GOOGLE], google_credentials: "default" })],
  ])("for Vertex can come from %s", (_, sources) => {
    expect(load(sources).upstreams[0].settings).toEqual({ google_credentials: "default" });
  });

  it.each([
    { urls: [`${GOOGLE}?key=k`] },
    { urls: [GOOGLE], query: { key: "k" } },
    { urls: [CLAUDE], headers: { Authorization: "Bearer k" } },
    { urls: [CLAUDE], forward_key: true },
    { urls: [`${PROXY}/v1${PLACE}/publishers/google`] },
  ])("are not missed in %j", (upstream) => {
    expect(load(fileOf(upstream)).upstreams[0].profileName).toBe("vertex");
  });

  it.each([
    [{ urls: [CLAUDE] }, /Vertex needs credentials.*--google-credentials/],
    [{ urls: [ANTHROPIC], google_credentials: "default" }, /only for a URL on Vertex/],
    [{ urls: [PROXY], google_credentials: "default" }, /needs one of the protocols anthropic/],
    [{ urls: [GOOGLE], google_credentials: "default", api_key: "k" }, /Keep only one/],
    [{ urls: [GOOGLE], google_credentials: "default", forward_key: true }, /Keep only one/],
    [{ urls: [GOOGLE], google_credentials: '{"private_key": "hidden"}' }, /not a key itself/],
    [{ urls: [GOOGLE], google_credentials: { private_key: "hidden" } }, /expected string/],
    [{ urls: [GOOGLE], google_credentials: "ya29.hidden" }, /not a key itself/],
  ])("are refused in %j", (upstream, cause) => {
    const message = refusalOf(fileOf(upstream));

    expect(message).toMatch(cause);
    expect(message).not.toContain("hidden");
  });
});
