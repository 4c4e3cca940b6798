import { writeFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { startPostgres } from "../support/postgres.ts";
import { newFolder } from "../support/process.ts";
import { KEY, startRouter } from "../support/router.ts";

export const DATABASES = ["SQLite", "PostgreSQL"];

/** Runs the built command on a new database of this kind, with OpenAI's SDK as its client. */
export async function startOn(database: string, { engine, embedder, nodeFlags }) {
  const postgres = database === "PostgreSQL" ? await startPostgres("pgvector") : undefined;
  const folder = newFolder();
  const settings = {
    db: (await postgres?.freshDatabase()) ?? join(folder, "callsign.db"),
    upstreams: [
      { name: "engine", urls: [engine.origin] },
      { name: "embedder", urls: [embedder.url], models: [embedder.model] },
    ],
    file_search: { embedding_model: embedder.model },
  };
  const config = join(folder, "callsign.yaml");
  writeFileSync(config, JSON.stringify(settings));
  const router = await startRouter(["--config", config], nodeFlags);

  return {
    router,
    client: new OpenAI({ baseURL: `${router.origin}/v1`, apiKey: KEY, maxRetries: 0 }),
    async stop() {
      await router.stop();
      await postgres?.stop();
    },
  };
}
