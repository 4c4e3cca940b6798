import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { newFolder, startProcess } from "../support/process.ts";
import { install, OFFLINE, type SetUp } from "./peer.ts";

const provider = (id: string, type: string, config = {}) => [
  { provider_id: id, provider_type: type, config },
];
const table = (name: string) => ({ table_name: name, backend: "sql_default" });

/** The part of its starter distribution that Responses needs, on SQLite as there. */
function configOf({ engine, isLlamaCpp }: SetUp, folder: string, port: number) {
  const type = isLlamaCpp ? "remote::llama-cpp-server" : "remote::vllm";
  return {
    version: 2,
    distro_name: "benchmark",
    apis: ["inference", "responses", "files", "tool_runtime", "vector_io"],
    providers: {
      inference: provider("engine", type, { base_url: `${engine}/v1` }),
      responses: provider("builtin", "inline::builtin", {
        persistence: { responses: table("responses") },
        // Without this it may download tiktoken's vocabularies.
        compaction_config: { model_tokenizer_mappings: {} },
      }),
      files: provider("files", "inline::localfs", {
        storage_dir: join(folder, "files"),
        metadata_store: table("files"),
      }),
      tool_runtime: provider("mcp", "remote::model-context-protocol"),
      vector_io: [],
    },
    storage: {
      backends: {
        kv_default: { type: "kv_sqlite", db_path: join(folder, "kv.db") },
        sql_default: { type: "sql_sqlite", db_path: join(folder, "sql.db") },
      },
      stores: {
        metadata: { namespace: "registry", backend: "kv_default" },
        // Its log of Chat Completions would store each turn a second time.
        inference: { ...table("inference"), enabled: false },
        conversations: table("conversations"),
        prompts: table("prompts"),
        connectors: table("connectors"),
      },
    },
    server: { host: "127.0.0.1", port, insecure: true },
  };
}

/** The successor of Llama Stack. It checks no key. */
export async function startOgx(setUp: SetUp) {
  const { command, version } = install("ogx");
  const [port, folder] = [await findFreePort(), newFolder()];
  const config = join(folder, "config.yaml");
  writeFileSync(config, JSON.stringify(configOf(setUp, folder, port)));

  return {
    version,
    select: (model: string) => ({ model: `engine/${model}` }),
    ...(await startProcess([command, "stack", "run", config], port, OFFLINE)),
  };
}
