import type { ApiOptions } from "../http/worker-client.ts";
import type { Upstream } from "../upstream.ts";

/**
 * Returns the `authorize` that an upstream's workers share, if it has `google_credentials`. Only
 * then is Google's library loaded. It rejects if the credentials cannot be found or read.
 */
export async function authorizerFor(upstream: Upstream): Promise<ApiOptions["authorize"]> {
  const source = upstream.settings.google_credentials;
  if (typeof source !== "string") return undefined;

  const { GoogleCredentials } = await import("./google-credentials.ts");
  const credentials = await GoogleCredentials.open(upstream, source);
  return (errors) => credentials.headers(errors);
}
