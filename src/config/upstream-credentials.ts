import { VERTEX_HOST } from "../backends/cloud/hosts.ts";
import { isVertex } from "../backends/upstream.ts";

interface CredentialSettings {
  urls: URL[];
  api_key?: string;
  forward_key: boolean;
  headers: Record<string, string>;
  query: Record<string, string>;
}

const KEY_HEADER = /^(authorization|x-goog-api-key)$/i;

/** Explains why an upstream cannot have the `google_credentials` that it has. */
export function findGoogleCredentialsProblem(settings: CredentialSettings): string | undefined {
  if (!settings.urls.every(isVertex)) {
    return "these are only for a URL on Vertex, which has /projects/PROJECT/locations/LOCATION";
  }
  if (settings.urls.some((url) => hasKey(settings, url))) {
    return "this upstream also has a key, or forwards its clients' keys. Keep only one of the two";
  }
  return undefined;
}

/** Whether Vertex would get no key. A proxy in front of it may add credentials of its own. */
export function lacksVertexKey(settings: CredentialSettings): boolean {
  return settings.urls.some((url) => VERTEX_HOST.test(url.hostname) && !hasKey(settings, url));
}

function hasKey({ api_key, forward_key, headers, query }: CredentialSettings, url: URL): boolean {
  return (
    api_key !== undefined ||
    forward_key ||
    Object.keys(headers).some((name) => KEY_HEADER.test(name)) ||
    "key" in query ||
    url.searchParams.has("key")
  );
}
