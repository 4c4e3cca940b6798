import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { gcpMetadata } from "google-auth-library";
import { expect, onTestFinished, vi } from "vitest";
import { temporaryFolder } from "./callsign.ts";

export const PROJECT_PATH = "/v1/projects/p/locations/global";

export const { privateKey: PRIVATE_KEY, publicKey: PUBLIC_KEY } = generateKeyPairSync("rsa", {
  modulusLength: 2048,
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
  publicKeyEncoding: { type: "spki", format: "pem" },
});

export const REFRESH_TOKEN = "1//refresh-secret";

/** The variables that would lead Google's library to other credentials, or past the mock. */
const UNSET = [
  ...["GOOGLE_APPLICATION_CREDENTIALS", "google_application_credentials"],
  ...["GCE_METADATA_IP", "GOOGLE_CLOUD_QUOTA_PROJECT"],
];

/**
 * A mock of Google's token service and of a metadata server, for the length of one test. It points
 * the library at itself and at an empty home. It is also the proxy for every host but loopback, and
 * fails the test if it is asked for one.
 */
export async function startGoogleAuth() {
  const home = temporaryFolder();
  const otherHosts = [];
  const mock = {
    /** Each request for a token, with its form's fields. */
    requests: [],
    tokens: [],
    expiresIn: 3600,
    /** If set, this is given the raw response and the form, and no token is issued. */
    intercept: undefined,
  };

  const server = createServer(async (request, response) => {
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    mock.requests.push({ url: request.url, form });
    response.setHeader("metadata-flavor", "Google");
    if (mock.intercept) return mock.intercept(response, form);

    const token = `ya29.${crypto.randomUUID()}`;
    mock.tokens.push(token);
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ access_token: token, expires_in: mock.expiresIn }));
  });
  server.on("connect", (request, socket) => {
    otherHosts.push(request.url);
    socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const host = `127.0.0.1:${server.address().port}`;
  const tokenUrl = `http://${host}/token`;
  const env = {
    HOME: home,
    CLOUDSDK_CONFIG: home,
    GCE_METADATA_HOST: host,
    METADATA_SERVER_DETECTION: "none",
    HTTPS_PROXY: `http://${host}`,
    NO_PROXY: "127.0.0.1",
  };
  for (const name of UNSET) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  // The tests themselves may run on a machine of Google's.
  gcpMetadata.setGCPResidency(false);

  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.closeAllConnections();
    server.close();
    expect(otherHosts, "the hosts that Google's library asked for").toEqual([]);
  });

  function write(content, name = "key.json") {
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(join(home, name), isRaw ? content : JSON.stringify(content, undefined, 2));
    return join(home, name);
  }

  const files = {
    service_account: {
      type: "service_account",
      client_email: "router@p.example",
      private_key: PRIVATE_KEY,
      token_uri: tokenUrl,
    },
    authorized_user: {
      type: "authorized_user",
      client_id: "client",
      client_secret: "client-secret",
      refresh_token: REFRESH_TOKEN,
      token_uri: tokenUrl,
    },
    external_account: {
      type: "external_account",
      audience: "//iam.example/pool",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: tokenUrl,
      credential_source: { file: write("federated", "subject.txt") },
    },
  };
  return Object.assign(mock, { env, files, write });
}
