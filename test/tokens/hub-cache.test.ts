import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { translateAliases } from "../../src/config/sgl-router.ts";
import { findInHubCache } from "../../src/formats/template/hub-cache.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { smallModelFiles, startSmallModel } from "../support/tokens/small-model.ts";

const NAME = "acme/small-1.5B";
const VARIABLES = ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME"];

let cache: string;

beforeEach(() => {
  cache = temporaryFolder();
  for (const variable of VARIABLES) vi.stubEnv(variable, "");
  vi.stubEnv("HF_HUB_CACHE", cache);
  onTestFinished(() => {
    vi.unstubAllEnvs();
  });
});

/** Stores a revision whose template renders the revision's own name. Returns its folder. */
function store(revision: string, { isMain = false, under = "" } = {}): string {
  const model = join(cache, under, "models--acme--small-1.5B");
  const files = Object.entries(smallModelFiles(revision)).map(([name, text]) => [
    join("snapshots", revision, name),
    text,
  ]);

  for (const [path, text] of [...files, ...(isMain ? [["refs/main", revision]] : [])]) {
    mkdirSync(dirname(join(model, path)), { recursive: true });
    writeFileSync(join(model, path), text);
  }
  return join(model, "snapshots", revision);
}

async function promptOf(options) {
  const { hear, engine } = await startSmallModel([], options);
  expect((await hear("Yes.")).status).toBe("completed");
  return engine.promptText;
}

describe("the Hugging Face cache", () => {
  const unset = { tokenizer: undefined };

  it.each(["sglang-grpc", "sglang-generate", "vllm-completions"])(
    "gives the tokenizer of the model that a %s engine was started from",
    async (protocol) => {
      store("older");
      store("newer", { isMain: true });
      expect(await promptOf({ protocol, model: { path: NAME }, upstream: unset })).toBe("newer");
    },
  );

  it.each(["sglang-grpc", "sglang-generate"])(
    "gives the tokenizer that a %s engine was given apart from its model",
    async (protocol) => {
      store("cached");
      const model = { path: "acme/quantized", tokenizerPath: NAME };
      expect(await promptOf({ protocol, model, upstream: unset })).toBe("cached");
    },
  );

  it("gives way to the files that an engine sends", async () => {
    store("cached");
    const model = { path: NAME, files: smallModelFiles("sent") };
    expect(await promptOf({ protocol: "sglang-grpc", model, upstream: unset })).toBe("sent");
  });

  it("leaves a 400 that names the flag when it lacks the model, until the model is there", async () => {
    const options = { protocol: "sglang-grpc", model: { path: NAME }, upstream: unset };
    const { callsign } = await startSmallModel(["Yes."], options);
    const { status, error } = await callsign.attempt({ input: "Hi" });
    expect([status, error.message]).toEqual([400, expect.stringContaining("--tokenizer")]);

    store("cached");
    expect((await callsign.create({ input: "Hi" })).status).toBe("completed");
  });

  it("gives the model that the setting 'tokenizer' names", async () => {
    store("cached");
    expect(await promptOf({ upstream: { tokenizer: NAME } })).toBe("cached");
  });

  it("gives way to the engine's own files under sgl-router's --model-path", () => {
    store("cached");
    const flags = new Map(Object.entries({ "worker-urls": ["grpc://h:1"], "model-path": NAME }));
    expect(translateAliases(flags, () => {}).map(({ value }) => value)).not.toContain(NAME);
  });

  it("does not stand an older revision in for a main one that lacks the tokenizer", () => {
    store("older");
    rmSync(store("newer", { isMain: true }), { recursive: true });
    expect(findInHubCache(NAME)).toBeUndefined();
  });

  it.each([
    ["HUGGINGFACE_HUB_CACHE", ""],
    ["HF_HOME", "hub"],
    ["XDG_CACHE_HOME", "huggingface/hub"],
  ])("is found by %s", (variable, under) => {
    const folder = store("cached", { under });
    vi.stubEnv("HF_HUB_CACHE", "");
    vi.stubEnv(variable, cache);
    expect(findInHubCache(NAME)).toBe(folder);
  });

  it("is not guessed from among several revisions", () => {
    store("one");
    store("other");
    expect(findInHubCache(NAME)).toBeUndefined();
  });

  it("is never left by a name that is a path", () => {
    store("cached");
    expect(findInHubCache("a/b/../models--acme--small-1.5B")).toBeUndefined();
  });
});
