import { type AuthClient, GoogleAuth, gaxios } from "google-auth-library";
import type { KeyFile } from "./key-file.ts";

const SCOPE = "https://www.googleapis.com/auth/cloud-platform";

const GOOGLE_TOKEN_URL = "https://oauth2.googleapis.com/token";

/** Sends token requests to a key file's `token_uri`, which Google's library for Node ignores. */
class TokenTransporter extends gaxios.Gaxios {
  readonly #tokenUrl: string;

  constructor(file: KeyFile | undefined, timeout: number) {
    super({ timeout });
    this.#tokenUrl = typeof file?.token_uri === "string" ? file.token_uri : GOOGLE_TOKEN_URL;
  }

  override request<Data>(options: gaxios.GaxiosOptions = {}): gaxios.GaxiosPromise<Data> {
    const url = String(options.url) === GOOGLE_TOKEN_URL ? this.#tokenUrl : options.url;
    return super.request({ ...options, url });
  }
}

/**
 * Makes the library's client, which caches and renews tokens. Without a file, the library looks for
 * gcloud's own file, and then for a metadata server.
 */
export function openGoogleClient(
  file: KeyFile | undefined,
  timeoutMs: number,
): Promise<AuthClient> {
  return new GoogleAuth({
    credentials: file,
    scopes: SCOPE,
    // The upstream's URL names the project. Without one here, the library would run gcloud to ask.
    projectId: "unused",
    clientOptions: { transporter: new TokenTransporter(file, timeoutMs) },
  }).getClient();
}
