import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { startAnthropicEngine } from "../support/anthropic-engine.ts";
import { errorBody, eventsOf, messageOf, text, toolUse } from "../support/anthropic-frames.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { raw, startEngine, status, toSse } from "../support/engine.ts";
import { PROJECT_PATH, startGoogleAuth } from "../support/google-auth.ts";
import { checkServer } from "./run-check.ts";

const CLAUDE = `${PROJECT_PATH}/publishers/anthropic`;

function answer(response, { tools, messages, max_tokens, stream }) {
  const isCalling = tools && typeof messages.at(-1).content === "string";
  const usage = { input_tokens: JSON.stringify(messages).length, output_tokens: 16 };
  const message =
    max_tokens < 30
      ? messageOf([text("It")], { usage, stop_reason: "max_tokens" })
      : messageOf([isCalling ? toolUse("get_weather", { city: "Paris" }) : text("Hi")], { usage });
  (stream ? raw(toSse(eventsOf(message))) : status(200, message))(response);
}

/** The strict mock expects `messages`, so a server in front of it refuses a request without them. */
async function startServer() {
  const strict = await startAnthropicEngine([answer]);
  return startEngine(async (response, body) => {
    if (!body.messages) {
      return status(400, errorBody("invalid_request_error", "messages: Field required"))(response);
    }
    const { url, method } = response.req;
    const { "content-length": _, ...headers } = response.req.headers;
    const reply = await fetch(strict.url + url, { method, headers, body: JSON.stringify(body) });
    const type = { "content-type": reply.headers.get("content-type") };
    status(reply.status, await reply.text(), type)(response);
  });
}

/** Anthropic refuses a system message among the others for most models, and so does the mock. */
function expectSound({ code, findings, results }) {
  const { "system message": _, ...others } = results;
  expect([code, findings]).toEqual([0, []]);
  expect(Object.values(others)).toEqual(Array(7).fill("passed"));
}

describe("probing an anthropic upstream", () => {
  it.each([
    ["--protocol", "", "anthropic"],
    ["its route", "/v1/messages", undefined],
  ])("that is known by %s sends the key as the router does", async (_, path, protocol) => {
    const engine = await startServer();
    expectSound(await checkServer(engine.url + path, { protocol, apiKey: "sk-ant-secret" }));

    expect(engine.requests[0].headers["x-api-key"]).toBe("sk-ant-secret");
    expect(engine.requests[0].headers).not.toHaveProperty("authorization");
  });

  it("uses Vertex's routes and Google's credentials, whatever CALLSIGN_API_KEY holds", async () => {
    const google = await startGoogleAuth();
    const engine = await startServer();
    const googleCredentials = google.write(google.files.service_account);
    const env = { CALLSIGN_API_KEY: "for-another-server" };
    expectSound(await checkServer(engine.url + CLAUDE, { googleCredentials }, { env }));

    expect(engine.requests[0]).toMatchObject({
      url: `${CLAUDE}/models/m:streamRawPredict`,
      headers: { authorization: `Bearer ${google.tokens[0]}` },
    });
  });

  it("neither prints nor saves a token that the server quotes", async () => {
    const google = await startGoogleAuth();
    const engine = await startAnthropicEngine([
      (response) => status(400, errorBody("x", response.req.headers.authorization))(response),
    ]);
    const [googleCredentials, save] = [
      google.write(google.files.authorized_user),
      temporaryFolder(),
    ];
    const { error } = await checkServer(engine.url + CLAUDE, { googleCredentials, save });
    const saved = readdirSync(save).map((name) => readFileSync(join(save, name), "utf8"));

    expect(error).toContain("Bearer [redacted]");
    expect(saved.join()).toContain("Bearer [redacted]");
  });

  it.each([
    ["the token service refuses", CLAUDE, {}, /no access token.*invalid_grant/],
    ["the file is missing", CLAUDE, { googleCredentials: "absent.json" }, /no file absent/],
    ["there is a key too", CLAUDE, { apiKey: "k" }, /--google-credentials: .*only one/],
    ["the URL is not Vertex's", "/v1/messages", {}, /only for a URL on Vertex/],
    ["the protocol is another", "", {}, /for the protocols anthropic and gemini/],
    ["no model is named", CLAUDE, { model: undefined, googleCredentials: undefined }, /not list/],
    ["the URL is for chat", "/v1/chat/completions", { protocol: "anthropic" }, /OpenAI's API/],
  ])("checks nothing if %s", async (_, path, options, cause) => {
    const google = await startGoogleAuth();
    google.intercept = status(400, { error: "invalid_grant" });
    const engine = await startServer();
    const googleCredentials = google.write(google.files.authorized_user);
    const { code, error } = await checkServer(engine.url + path, { googleCredentials, ...options });

    expect([code, engine.requests]).toEqual([2, []]);
    expect(error).toMatch(cause);
  });
});
