import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/**
 * Matches a model's name on Hugging Face. An engine reports the name, so it must not be able to
 * point outside the cache.
 */
const HUB_NAME = /^(\w[\w.-]*\/)?\w[\w.-]*$/;

/** Returns the folder of a model's tokenizer in the local Hugging Face cache, if it is there. */
export function findInHubCache(name: string): string | undefined {
  if (!HUB_NAME.test(name)) return undefined;

  const model = join(cacheFolder(), `models--${name.replace("/", "--")}`);
  const snapshots = join(model, "snapshots");
  if (!existsSync(snapshots)) return undefined;

  const revisions = readdirSync(snapshots).filter((revision) =>
    existsSync(join(snapshots, revision, "tokenizer.json")),
  );
  const mainFile = join(model, "refs", "main");
  const main = existsSync(mainFile) ? readFileSync(mainFile, "utf8").trim() : undefined;

  // A model that was downloaded at a fixed revision has no `main`. Its revision is used only if
  // there is no other.
  const isOnlyOne = main === undefined && revisions.length === 1;
  const revision = revisions.find((each) => isOnlyOne || each === main);
  return revision && join(snapshots, revision);
}

function cacheFolder(): string {
  const { HF_HUB_CACHE, HUGGINGFACE_HUB_CACHE, HF_HOME, XDG_CACHE_HOME } = process.env;
  const home = HF_HOME || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "huggingface");
  return HF_HUB_CACHE || HUGGINGFACE_HUB_CACHE || join(home, "hub");
}
