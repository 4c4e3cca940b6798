import type { AuthClient } from "google-auth-library";
import { isJsonObject } from "../../base/json.ts";
import { prefixRedactor, REDACTED, secretsToRedact } from "../../base/redact.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";
import type { Upstream } from "../upstream.ts";
import { openGoogleClient } from "./google-client.ts";
import { rememberToken } from "./issued-tokens.ts";
import { type KeyFile, readKeyFile } from "./key-file.ts";
import { DEFAULT_CREDENTIALS } from "./settings.ts";

const QUOTA_HEADER = "x-goog-user-project";

/** Matches what may be a signed assertion or a federated token, which only the library has seen. */
const OPAQUE_TEXT = /[\w.+/=-]{32,}/g;

const NO_DEFAULT =
  "no default credentials were found. Run 'gcloud auth application-default login', or name a key file";

/** The access tokens of one upstream on Vertex. */
export class GoogleCredentials {
  readonly #upstream: Upstream;
  readonly #file: KeyFile | undefined;
  readonly #timeoutMs: number;
  #client: AuthClient | undefined;
  #pending: Promise<Record<string, string>> | undefined;

  private constructor(upstream: Upstream, file: KeyFile | undefined) {
    this.#upstream = upstream;
    this.#file = file;
    this.#timeoutMs = Math.ceil(upstream.timeouts.connect * 1000);
  }

  /** Finds and checks the credentials. It asks for no token, as the service may be down for now. */
  static async open(upstream: Upstream, source: string): Promise<GoogleCredentials> {
    const isDefault = source === DEFAULT_CREDENTIALS;
    const path = isDefault ? process.env.GOOGLE_APPLICATION_CREDENTIALS : source;
    const setting = isDefault && path ? "GOOGLE_APPLICATION_CREDENTIALS" : "google_credentials";

    try {
      const credentials = new GoogleCredentials(
        upstream,
        path ? await readKeyFile(path) : undefined,
      );
      await credentials.#openClient();
      return credentials;
    } catch (error) {
      throw new Error(`Upstream '${upstream.name}': ${setting}: ${reasonOf(error)}.`);
    }
  }

  /** Returns the headers for one request. Requests that come together share one wait for a token. */
  headers(errors: UpstreamErrors): Promise<Record<string, string>> {
    this.#pending ??= this.#headersInTime(errors).finally(() => {
      this.#pending = undefined;
    });
    return this.#pending;
  }

  /** The library has no time-out for a metadata server or for a federated token's exchange. */
  async #headersInTime(errors: UpstreamErrors): Promise<Record<string, string>> {
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), this.#timeoutMs);
    });

    const headers = await Promise.race([this.#fetchHeaders(), deadline])
      .catch((error: unknown) => {
        const reason = this.#redact(reasonOf(error));
        throw errors.noCredentials(`got no access token from Google: ${reason}.`);
      })
      .finally(() => clearTimeout(timer));
    if (headers) return headers;

    // This client would make every later request wait for the same answer.
    this.#client = undefined;
    const seconds = this.#upstream.timeouts.connect;
    throw errors.slow(`got no access token from Google within ${seconds} s (timeouts.connect).`);
  }

  async #fetchHeaders(): Promise<Record<string, string>> {
    const client = this.#client ?? (await this.#openClient());
    const headers = await client.getRequestHeaders();

    // The library puts whatever the service answered after "Bearer", even if that is nothing.
    const [, token] = /^Bearer ([!-~]+)$/i.exec(headers.get("authorization") ?? "") ?? [];
    if (!token || token === "undefined" || token === "null") {
      this.#client = undefined;
      throw new Error("its answer holds no token");
    }
    rememberToken(token);

    const quotaProject =
      this.#upstream.headers[QUOTA_HEADER] ||
      process.env.GOOGLE_CLOUD_QUOTA_PROJECT ||
      headers.get(QUOTA_HEADER);
    return {
      authorization: `Bearer ${token}`,
      ...(quotaProject && { [QUOTA_HEADER]: quotaProject }),
    };
  }

  async #openClient(): Promise<AuthClient> {
    // The library's own time-out comes later than ours, and only closes the abandoned connection.
    this.#client = await openGoogleClient(this.#file, this.#timeoutMs + 100);
    return this.#client;
  }

  /** Redacts a message of the token service, which may quote what it was sent. */
  #redact(message: string): string {
    const secrets = [this.#file?.refresh_token, this.#file?.client_secret];
    const known = secretsToRedact(secrets.filter((each) => typeof each === "string"));
    return prefixRedactor(known)(message).replace(OPAQUE_TEXT, (text) =>
      // A long path is no secret, and may be all that names the cause.
      /[A-Z]/.test(text) && /\d/.test(text) ? REDACTED : text,
    );
  }
}

function reasonOf(error: unknown): string {
  // Node quotes a part of the text that it cannot parse.
  if (error instanceof SyntaxError) return "a file of credentials, or an answer, is not JSON";

  // The library appends an error's description even if there is none.
  const message = messageOf(error).replace(/(: undefined|\.)$/, "");
  if (message.startsWith("Could not load the default credentials")) return NO_DEFAULT;
  const status = isJsonObject(error) ? error.status : undefined;
  return typeof status === "number" ? `it answered ${status}: ${message}` : message;
}
