import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { newFolder, startProcess } from "../support/process.ts";
import { KEY } from "../support/router.ts";
import { install, OFFLINE, type SetUp } from "./peer.ts";

/** Each of these is otherwise fetched from GitHub. */
const BUNDLED_FILES = {
  LITELLM_LOCAL_MODEL_COST_MAP: "True",
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
  LITELLM_LOCAL_AUTOROUTER_PRESETS: "True",
  LITELLM_LOCAL_BLOG_POSTS: "True",
  LITELLM_LOCAL_POLICY_TEMPLATES: "True",
};

/** LiteLLM's proxy, with a key and no database. */
export async function startLiteLlm({ engine, models }: SetUp) {
  const { command, version } = install("litellm");
  const model_list = models.map((name) => ({
    model_name: name,
    litellm_params: {
      model: `openai/${name}`,
      api_base: `${engine}/v1`,
      api_key: "none",
      use_chat_completions_api: true,
    },
  }));
  const config = join(newFolder(), "config.yaml");
  writeFileSync(config, JSON.stringify({ model_list, general_settings: { master_key: KEY } }));

  const port = await findFreePort();
  const flags = [
    ["--config", config, "--host", "127.0.0.1", "--port", `${port}`],
    ["--keepalive_timeout", "600"],
  ].flat();
  const env = { ...OFFLINE, ...BUNDLED_FILES, LITELLM_TELEMETRY_DISABLED: "true" };
  return { version, ...(await startProcess([command, ...flags], port, env)) };
}
