import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadConfig } from "../../src/config/load-config.ts";
import { temporaryFolder } from "../support/callsign.ts";

export function writeConfig(content) {
  const file = join(temporaryFolder(), "callsign.yaml");
  writeFileSync(file, content);
  return file;
}

/** The configuration from a file of this content, these variables and these flags. */
export function load({ yaml = "", env = {}, flags = {} }) {
  return loadConfig(new Map(Object.entries({ config: writeConfig(yaml), ...flags })), env);
}

/** The message that stops the start, without the file's folder. */
export function refusalOf(sources) {
  try {
    load(sources);
  } catch (error) {
    return error.message.replace(/^.*?(?=callsign\.yaml)/, "");
  }
  throw new Error("The configuration was accepted.");
}

export const URL_A = "http://127.0.0.1:8001/v1";
export const URL_B = "http://127.0.0.1:8002/v1";

/** A file with one upstream, which has these lines as well. */
export const upstreamWith = (...lines) =>
  [`upstreams:\n  - urls: [${URL_A}]`, ...lines].join("\n    ");
