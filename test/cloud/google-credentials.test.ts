import { createVerify } from "node:crypto";
import { describe, expect, it, vi } from "vitest";
import { startAnthropicEngine } from "../support/anthropic-engine.ts";
import { errorBody, says } from "../support/anthropic-frames.ts";
import { startCallsign } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { serveCommand } from "../support/command.ts";
import { raw, startEngine, status, toSse } from "../support/engine.ts";
import { says as geminiSays, startGemini } from "../support/gemini-engine.ts";
import {
  PRIVATE_KEY,
  PROJECT_PATH,
  PUBLIC_KEY,
  REFRESH_TOKEN,
  startGoogleAuth,
} from "../support/google-auth.ts";

const HI = { input: "Hi" };
const KINDS = ["service_account", "authorized_user", "external_account"];
const KEY_LINE = PRIVATE_KEY.split("\n")[5];

/** Gives a value of `google_credentials` for a kind of file, or for the metadata server. */
function credentialsOf(google, kind) {
  if (kind !== "metadata") return google.write(google.files[kind]);
  vi.stubEnv("METADATA_SERVER_DETECTION", "assume-present");
  return "default";
}

async function startVertex(google_credentials, { upstream, others = [], ...settings } = {}) {
  const engine = await startAnthropicEngine([says()]);
  const urls = [`${engine.url}${PROJECT_PATH}/publishers/anthropic`];
  const vertex = { name: "vertex", urls, google_credentials, models: ["test-model"], ...upstream };
  const callsign = await startCallsign({ upstreams: [vertex, ...others], ...settings });
  const sent = (name) =>
    engine.requests.filter(({ body }) => body).map(({ headers }) => headers[name]);
  return { engine, callsign, sent };
}

describe.each([...KINDS, "metadata"])("Google's credentials from %s", (kind) => {
  it("give one token to many requests", async () => {
    const google = await startGoogleAuth();
    const { callsign, sent } = await startVertex(credentialsOf(google, kind));
    await Promise.all([callsign.create(HI), callsign.create(HI)]);
    await callsign.create(HI);

    expect(google.tokens).toHaveLength(1);
    expect(sent("authorization")).toEqual(Array(3).fill(`Bearer ${google.tokens[0]}`));
  });

  it("renew a token that is about to expire", async () => {
    const google = Object.assign(await startGoogleAuth(), { expiresIn: 60 });
    const { callsign, sent } = await startVertex(credentialsOf(google, kind));
    await callsign.create(HI);
    await callsign.create(HI);

    const [first, second] = sent("authorization").map((each) => each.replace("Bearer ", ""));
    expect(google.tokens.indexOf(first)).toBeGreaterThanOrEqual(0);
    expect(google.tokens.indexOf(second)).toBeGreaterThan(google.tokens.indexOf(first));
  });

  it.each([
    [
      "refuses",
      status(400, { error: "invalid_grant" }),
      502,
      /Google: it answered 400: .*invalid_grant/,
    ],
    ["answers without a token", status(200, {}), 502, /from Google: .*no token/],
    ["hangs", () => {}, 504, /from Google within 0.5 s/],
  ])("name the cause if the service %s, and recover", async (_, intercept, code, cause) => {
    const google = Object.assign(await startGoogleAuth(), { intercept });
    const upstream = { timeouts: { connect: 0.5 } };
    const { callsign, sent } = await startVertex(credentialsOf(google, kind), { upstream });
    const failed = await callsign.attempt(HI);

    expect([failed.status, sent("authorization")]).toEqual([code, []]);
    expect(failed.error.message).toMatch(cause);

    google.intercept = undefined;
    await vi.waitFor(() => callsign.create(HI), 10_000);
  });
});

describe("Google's credentials", () => {
  it("sign a service account's request for the scope of Google Cloud", async () => {
    const google = await startGoogleAuth();
    const { callsign } = await startVertex(credentialsOf(google, "service_account"));
    await callsign.create(HI);

    const [head, claims, signature] = google.requests[0].form.assertion.split(".");
    const verifier = createVerify("RSA-SHA256").update(`${head}.${claims}`);
    expect(verifier.verify(PUBLIC_KEY, signature, "base64url")).toBe(true);
    expect(JSON.parse(Buffer.from(claims, "base64url"))).toMatchObject({
      iss: "router@p.example",
      scope: "https://www.googleapis.com/auth/cloud-platform",
    });
  });

  it.each([
    [
      "GOOGLE_APPLICATION_CREDENTIALS",
      (google) =>
        vi.stubEnv("GOOGLE_APPLICATION_CREDENTIALS", google.write(google.files.service_account)),
    ],
    [
      "gcloud's own file",
      (google) =>
        google.write(google.files.external_account, "application_default_credentials.json"),
    ],
  ])("are found by default in %s", async (_, place) => {
    const google = await startGoogleAuth();
    place(google);
    const { callsign, sent } = await startVertex("default");
    await callsign.create(HI);

    expect(sent("authorization")).toEqual([`Bearer ${google.tokens[0]}`]);
  });

  it.each([
    ["the file", undefined, {}, "from-file"],
    ["the variable", "from-variable", {}, "from-variable"],
    ["the headers", "from-variable", { "X-Goog-User-Project": "from-headers" }, "from-headers"],
  ])("send the quota project of %s", async (_, variable, headers, project) => {
    const google = await startGoogleAuth();
    vi.stubEnv("GOOGLE_CLOUD_QUOTA_PROJECT", variable);
    const file = google.write({ ...google.files.authorized_user, quota_project_id: "from-file" });
    const { callsign, sent } = await startVertex(file, { upstream: { headers } });
    await callsign.create(HI);

    expect(sent("x-goog-user-project")).toEqual([project]);
  });

  it.each([
    ["fails", status(503, "Down")],
    ["hangs", () => {}],
  ])("fail over to another upstream if the service %s", async (_, intercept) => {
    const google = Object.assign(await startGoogleAuth(), { intercept });
    const fallback = await startEngine(textReply());
    const { callsign } = await startVertex(credentialsOf(google, "service_account"), {
      upstream: { timeouts: { connect: 0.5 } },
      others: [{ name: "local", urls: [fallback.url], models: ["test-model"] }],
    });

    expect((await callsign.create(HI)).status).toBe("completed");
    expect(google.requests).not.toEqual([]);
  });

  it("are named when the upstream refuses their token", async () => {
    const google = await startGoogleAuth();
    const { callsign, engine } = await startVertex(credentialsOf(google, "authorized_user"));
    engine.answer(status(401, errorBody("authentication_error", "No")));

    expect((await callsign.attempt(HI)).error.message).toContain("google_credentials");
  });

  it("serve Gemini too", async () => {
    const google = await startGoogleAuth();
    const { callsign, engine } = await startGemini([geminiSays()], {
      engine: { isVertex: true },
      upstream: { google_credentials: credentialsOf(google, "service_account") },
    });
    await callsign.create(HI);

    expect(engine.requests[0].headers.authorization).toBe(`Bearer ${google.tokens[0]}`);
  });

  it("work in the built command, from its flags alone", async () => {
    const google = await startGoogleAuth();
    const engine = await startAnthropicEngine([says()]);
    const url = `${engine.url}${PROJECT_PATH}/publishers/anthropic`;
    const file = credentialsOf(google, "service_account");
    const callsign = await serveCommand(["--upstream", url, "--google-credentials", file], {
      env: google.env,
    });
    await callsign.create(HI);

    expect(engine.requests.at(-1).headers.authorization).toBe(`Bearer ${google.tokens[0]}`);
  });
});

describe("a secret", () => {
  const quoting = (response) => `Bad header: ${response.req.headers.authorization}`;
  const refusal = (response) => status(403, errorBody("permission_error", quoting(response)));
  const failure = (response) => raw(toSse([errorBody("api_error", quoting(response))]));

  /** Returns all that a failed turn leaves: its answer, the log, the workers' state and its trace. */
  async function remainsOf(callsign, input = "Hi") {
    const { text } = await callsign.attempt({ input });
    const workers = JSON.stringify(await callsign.get("/console/api/workers"));
    const { id } = await vi.waitUntil(
      async () => (await callsign.get("/console/api/traces")).rows[0],
      10_000,
    );
    const trace = (await callsign.request("GET", `/console/api/traces/${id}`)).text;
    return { text, trace, all: [text, JSON.stringify(callsign.logs), workers, trace].join() };
  }

  it.each([
    ["a refusal", refusal, "Hi"],
    ["a stream", failure, "Hi"],
    ["the refusal of a request too long for its trace", refusal, "word ".repeat(20_000)],
  ])("is redacted where the upstream quotes its token in %s", async (_, answer, input) => {
    const google = Object.assign(await startGoogleAuth(), { expiresIn: 60 });
    const { callsign, engine } = await startVertex(credentialsOf(google, "service_account"), {
      traces: { capture: "all", turn_bytes: 100_000 },
    });
    engine.answer((response) => answer(response)(response));
    const { text, trace, all } = await remainsOf(callsign, input);

    expect(text).toContain("Bad header: Bearer [redacted]");
    expect(trace).toContain("Bad header: Bearer [redacted]");
    expect(all).not.toContain("ya29.");
  });

  it.each([
    ["service_account", "assertion"],
    ["authorized_user", "refresh_token"],
    ["authorized_user", "client_secret"],
  ])("is redacted where the token service quotes the %s's %s", async (kind, field) => {
    const google = await startGoogleAuth();
    google.intercept = (response, form) =>
      status(400, { error: `invalid_grant ${form[field]}` })(response);
    const { callsign } = await startVertex(credentialsOf(google, kind), {
      traces: { capture: "all" },
    });
    const { text } = await callsign.attempt(HI);

    expect(text).toContain("invalid_grant [redacted]");
    expect(text + JSON.stringify(callsign.logs)).not.toContain(
      google.requests[0].form[field].slice(-12),
    );
  });
});

describe("a file of credentials", () => {
  const account = ({ files }) => files.service_account;

  it.each([
    ["with a byte order mark", (json) => `\ufeff${json}`],
    ["in UTF-16 with Windows' line ends", (json) => Buffer.from(`\ufeff${json}\r\n`, "utf16le")],
  ])("is read %s", async (_, save) => {
    const google = await startGoogleAuth();
    const { callsign } = await startVertex(google.write(save(JSON.stringify(account(google)))));

    expect((await callsign.create(HI)).status).toBe("completed");
  });

  it.each([
    ["is empty", () => "", "not a JSON object"],
    ["is cut", (google) => JSON.stringify(account(google)).slice(0, 900), "not a JSON object"],
    ["is a bare key", () => PRIVATE_KEY, "not a JSON object"],
    ["is binary", () => Buffer.from([0x30, 0x82, 0x09, 0xff]), "neither UTF-8"],
    ["is an OAuth client's", () => ({ installed: { client_secret: REFRESH_TOKEN } }), "no 'type'"],
    ["lacks a field", (google) => ({ ...account(google), client_email: "" }), "'client_email'"],
    [
      "has a damaged key",
      (google) => ({ ...account(google), private_key: PRIVATE_KEY.replaceAll("\n", "\\n") }),
      "'private_key'",
    ],
  ])("that %s stops the start, and is not quoted", async (_, content, cause) => {
    const google = await startGoogleAuth();
    const file = google.write(content(google));
    const { message } = await startVertex(file).catch((error) => error);

    expect(message).toContain(`Upstream 'vertex': google_credentials: ${file} `);
    expect(message).toContain(cause);
    for (const secret of [KEY_LINE, REFRESH_TOKEN]) expect(message).not.toContain(secret);
  });

  it.each([
    ["is missing", () => "absent.json", "there is no file absent.json"],
    ["is a folder", ({ env }) => env.HOME, "cannot be read (EISDIR)"],
    ["is nowhere by default", () => "default", "no default credentials were found"],
    [
      "the variable names is missing",
      () => vi.stubEnv("GOOGLE_APPLICATION_CREDENTIALS", "absent.json") && "default",
      "GOOGLE_APPLICATION_CREDENTIALS: there is no file absent.json",
    ],
    [
      "gcloud wrote is broken",
      ({ write }) => write(REFRESH_TOKEN, "application_default_credentials.json") && "default",
      "is not JSON",
    ],
  ])("that %s stops the start", async (_, source, cause) => {
    await expect(startVertex(source(await startGoogleAuth()))).rejects.toThrow(cause);
  });
});
