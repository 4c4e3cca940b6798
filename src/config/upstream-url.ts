import * as z from "zod";
import { PROTOCOLS, type Protocol } from "../backends/registry.ts";
import { isProviderProtocol, providerRoot } from "./provider-url.ts";

/** Matches a path that already reaches the API, by a version or by a provider's `/openai`. */
const API_ROOT = /\/(v\d+\w*|openai)(\/|$)/;

/**
 * Matches a route at the end of a URL. `/completions` and `/models` count only after a version,
 * because otherwise they could be a proxy's prefix.
 */
const ROUTE = /\/(chat\/completions|responses)$|(?<=\/v\d+)\/(completions|models)$/;

/** Parses an engine's address as people write it, and leaves its path as it is. */
export const writtenUrl = z.string().transform((text, context) => {
  const refuse = (message: string) => {
    context.addIssue({ code: "custom", message, input: text });
    return z.NEVER;
  };

  if (/\S[,\s]+(http|grpc)s?:\/\//.test(text))
    return refuse("expected one URL. Give each separately");

  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^(http|grpc)s?:$/.test(url.protocol) || !url.host) {
    return refuse("expected a URL such as http://127.0.0.1:8000/v1");
  }
  if (url.username || url.password) {
    return refuse("expected a URL without credentials, which belong in api_key");
  }
  return url;
});

/** Parses an engine's address, and returns the root of its OpenAI-compatible API. */
export const upstreamUrl = writtenUrl.transform(openAiRoot);

function openAiRoot(written: URL): URL {
  const url = new URL(written);
  const path = url.pathname.replace(/\/+$/, "");
  const root = path.replace(ROUTE, "");
  // A URL that names the route itself leaves no doubt about where the root is.
  url.pathname = root !== path || API_ROOT.test(root) ? root : `${root}/v1`;
  return url;
}

export function isGrpc({ protocol }: URL): boolean {
  return protocol.startsWith("grpc");
}

/** Returns the URL that a protocol's routes are relative to. gRPC has no paths at all. */
export function rootFor(protocol: Protocol, written: URL): URL {
  if (isProviderProtocol(protocol)) return providerRoot(protocol, written);

  const { routes } = PROTOCOLS[protocol];
  const root = openAiRoot(written);
  if (routes === "grpc") root.pathname = "";
  if (routes === "beside_v1") {
    root.pathname = root.pathname.replace(/(\/generate|\/completions?)?\/v1$/, "");
  }
  return root;
}
