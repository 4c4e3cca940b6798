import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { parseSettings } from "../../src/config/parse-settings.ts";
import { parseYaml } from "../../src/config/parse-yaml.ts";
import { upstreamUrl } from "../../src/config/upstream-url.ts";
import { formatPath } from "../../src/protocol/parse.ts";
import { mutated, runs, textFrom } from "./arbitraries.ts";

const SECRET = "sk0secret";

const SETTINGS = {
  port: 1,
  retention: "30d",
  cors_origins: ["http://localhost:3000"],
  keys: [{ key: SECRET, tenant: "team", admin: true }],
  tenants: { team: { concurrency: 1 } },
  timeouts: { idle: 5 },
  mcp: { allow: ["http://127.0.0.1:9000/mcp"] },
  upstreams: [
    { name: "a", urls: ["http://127.0.0.1:1"], profile: "vllm", models: { small: "large" } },
    { name: "b", urls: ["http://127.0.0.1:2"], protocol: "responses", models: ["other"] },
  ],
};

/** What a parser throws, if anything. A TypeError or the like is a crash, and no refusal. */
function refusalOf(parse) {
  try {
    parse();
    return undefined;
  } catch (error) {
    expect(error.name, error.stack).toBe("Error");
    return error.message;
  }
}

describe("YAML", () => {
  it("gives back any settings, in any encoding and with any line ends", () => {
    const encode = fc.constantFrom(
      (text) => Buffer.from(text),
      (text) => Buffer.from(`\ufeff${text}`),
      (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
      (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
    );
    const newline = fc.constantFrom("\n", "\r\n", "\r");
    const value = fc.json({ maxDepth: 3 }).map((json) => ({ value: JSON.parse(json) }));

    const property = fc.property(value, encode, newline, (settings, toBytes, ending) => {
      const bytes = toBytes(stringify(settings).replaceAll("\n", ending));
      expect(JSON.stringify(parseYaml(bytes))).toBe(JSON.stringify(settings));
    });
    fc.assert(property, runs(300));
  });

  it("is read, or refused with a position and without its text", () => {
    const marks = [..."[]{},\"'\\#|>!&*%@?\t\n\u00a0", ": ", "- ", "\n  ", "---\n", "${"];
    const text = textFrom([...marks, "key: ", "&a ", "*a ", SECRET, SECRET], 8);

    const property = fc.property(text, (yaml) => {
      const refusal = refusalOf(() => parseYaml(Buffer.from(yaml)));
      if (refusal === undefined) return;
      expect(refusal).toMatch(/^line \d+, column \d+: /);
      expect(refusal).not.toContain(SECRET);
    });
    fc.assert(property, runs(2000));
  });
});

describe("settings with odd parts", () => {
  it("are taken or refused, and crash nothing", () => {
    expect(parseSettings(SETTINGS, formatPath).upstreams).toHaveLength(2);
    const property = fc.property(mutated(SETTINGS), (settings) => {
      expect(refusalOf(() => parseSettings(settings, formatPath))).not.toBe("");
    });
    fc.assert(property, runs(1000));
  });
});

describe("an upstream's URL", () => {
  const start = fc.constantFrom("http://", "https://", "grpc://", "http:", "file://", "");
  const rest = textFrom(
    [..."/:@?#%\\ ,.é", "host", "[::1]", ":80", "/v1", "/openai", "/chat/completions", "/models"],
    6,
  );

  it("is refused, or keeps its scheme, its host and its query", () => {
    const property = fc.property(start, rest, (scheme, tail) => {
      const { data: url, error } = upstreamUrl.safeParse(scheme + tail);
      if (error) return void expect(error.issues[0].message).toMatch(/^expected /);

      const { protocol, host, search } = new URL(scheme + tail);
      expect(url).toMatchObject({ protocol, host, search, username: "", password: "" });
      expect(protocol).toMatch(/^(https?|grpc):$/);
    });
    fc.assert(property, runs(2000));
  });

  it("has one root, with or without /v1, a route or trailing slashes", () => {
    const prefix = textFrom(["/engine", "/a.b", "/é", "/v", "/models"], 3);
    const ending = fc.constantFrom(
      "",
      "/v1",
      "/v1/models",
      "/v1/responses",
      "/v1/chat/completions",
    );

    const property = fc.property(prefix, ending, textFrom(["/"], 3), (path, route, slashes) => {
      const { href } = upstreamUrl.parse(`http://host${path}${route}${slashes}`);
      expect(href).toBe(new URL(`http://host${path}/v1`).href);
    });
    fc.assert(property, runs(300));
  });
});
