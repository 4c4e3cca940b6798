import {
  ANTHROPIC_HOST,
  BEDROCK_MANTLE_HOST,
  BEDROCK_RUNTIME_HOST,
  GEMINI_HOST,
  VERTEX_HOST,
} from "../backends/cloud/hosts.ts";
import type { Protocol } from "../backends/registry.ts";
import { isVertex } from "../backends/upstream.ts";

/** The protocols whose URLs do not follow OpenAI's layout, each with its publisher on Vertex. */
const PUBLISHERS = { anthropic: "anthropic", gemini: "google" } as const;

export type ProviderProtocol = keyof typeof PUBLISHERS;

const PROVIDER_PROTOCOLS: ProviderProtocol[] = ["anthropic", "gemini"];

/** Matches a path in one of OpenAI's APIs, which the providers' hosts serve as well. */
const OPENAI_PATH = /\/openai(\/|$)|\/endpoints\/|\/(chat\/completions|responses)$/;

/** Matches a path that can only be in such an API. `/openai` elsewhere may be a proxy's prefix. */
const OPENAI_ENDING = /\/(openai(\/v1)?|endpoints\/[^/]+|chat\/completions|responses)$/;

const MESSAGES_ROUTE = /\/messages(\/count_tokens)?$/;
const GEMINI_ROUTE = /\/models\/[^/]+(:|%3A)(generateContent|streamGenerateContent|countTokens)$/i;
const MODELS_ROUTE = /(?<=\/v\d+\w*)\/models(\/[^/]+)?$/;
const VERSION = /\/v\d+\w*(\/|$)/;

/** Splits a path on Vertex into what precedes the project, the project, and the publisher. */
const VERTEX_PATH = /^(.*?)(\/projects\/[^/]+\/locations\/[^/]+)(?:\/publishers\/([^/]+))?/;

const VERTEX_FORM = "/v1/projects/PROJECT/locations/LOCATION/publishers/";

const pathOf = ({ pathname }: URL) => pathname.replace(/\/+$/, "");
const publisherOf = (url: URL) => VERTEX_PATH.exec(url.pathname)?.[3];

export function isProviderProtocol(name: unknown): name is ProviderProtocol {
  return PROVIDER_PROTOCOLS.some((each) => each === name);
}

/** Returns the provider's protocol that a URL shows by its host or its route, if any. */
export function protocolShownBy(url: URL): ProviderProtocol | undefined {
  const { hostname } = url;
  const path = pathOf(url);
  if (OPENAI_PATH.test(path)) return undefined;
  if (isVertex(url))
    return PROVIDER_PROTOCOLS.find((each) => PUBLISHERS[each] === publisherOf(url));

  if (GEMINI_HOST.test(hostname) || GEMINI_ROUTE.test(path)) return "gemini";
  // Anthropic gives `/v1` as the base URL for OpenAI's SDKs, and the bare host for its own.
  if (ANTHROPIC_HOST.test(hostname) && path === "/v1") return undefined;
  if (ANTHROPIC_HOST.test(hostname) || MESSAGES_ROUTE.test(path)) return "anthropic";

  const isBedrock = BEDROCK_MANTLE_HOST.test(hostname) || BEDROCK_RUNTIME_HOST.test(hostname);
  return isBedrock && /^\/(anthropic|model)(\/|$)/.test(path) ? "anthropic" : undefined;
}

/** Returns the URL that the routes of Anthropic's or Gemini's API are relative to. */
export function providerRoot(protocol: ProviderProtocol, url: URL): URL {
  const root = new URL(url);
  root.pathname = isVertex(url) ? vertexRootPath(protocol, url) : rootPath(protocol, url);
  // This comes with a URL that was copied from a streamed request, and would break the others.
  if (root.searchParams.get("alt") === "sse") root.searchParams.delete("alt");
  return root;
}

function vertexRootPath(protocol: ProviderProtocol, url: URL): string {
  const [, prefix = "", project] = VERTEX_PATH.exec(url.pathname) ?? [];
  const version = prefix === "" ? "/v1" : "";
  return `${prefix}${version}${project}/publishers/${PUBLISHERS[protocol]}`;
}

function rootPath(protocol: ProviderProtocol, url: URL): string {
  if (protocol === "anthropic" && BEDROCK_MANTLE_HOST.test(url.hostname)) return "/anthropic/v1";

  const path = pathOf(url);
  const root = path
    .replace(protocol === "anthropic" ? MESSAGES_ROUTE : GEMINI_ROUTE, "")
    .replace(MODELS_ROUTE, "");
  // On another host, a URL that names the route itself leaves no doubt about where the root is.
  const isKnownHost = ANTHROPIC_HOST.test(url.hostname) || GEMINI_HOST.test(url.hostname);
  if (VERSION.test(root) || (root !== path && !isKnownHost)) return root;
  return `${root}/${protocol === "anthropic" ? "v1" : "v1beta"}`;
}

/** Explains why a URL cannot work. `given` is the protocol that was set, if one was. */
export function findUrlProblem(url: URL, given: Protocol | undefined): string | undefined {
  const shown = protocolShownBy(url);
  const protocol = given ?? shown;
  const isOnVertex = VERTEX_HOST.test(url.hostname);

  if (protocol === undefined) {
    if (!isOnVertex || OPENAI_PATH.test(pathOf(url))) return undefined;
    return `a URL on Vertex must end in ${VERTEX_FORM}anthropic or …/publishers/google`;
  }
  if (!isProviderProtocol(protocol)) return undefined;

  if (OPENAI_ENDING.test(pathOf(url))) {
    return `this is a URL of OpenAI's API, which the protocol ${protocol} does not use. Shorten it to the provider's root, or use the protocol chat`;
  }
  if (BEDROCK_RUNTIME_HOST.test(url.hostname)) {
    return "Bedrock's runtime host is not supported, as Callsign does not read its binary event streams. Use Bedrock Mantle: https://bedrock-mantle.REGION.api.aws/anthropic";
  }
  if (isOnVertex && !isVertex(url)) {
    return `a URL on Vertex must name its project, as in ${VERTEX_FORM}${PUBLISHERS[protocol]}`;
  }
  if ((publisherOf(url) ?? PUBLISHERS[protocol]) !== PUBLISHERS[protocol]) {
    return `on Vertex, the protocol ${protocol} needs the publisher ${PUBLISHERS[protocol]}`;
  }
  if (shown && shown !== protocol) return `this URL is for the protocol ${shown}, not ${protocol}`;
  return undefined;
}
