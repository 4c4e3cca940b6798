import { readFileSync } from "node:fs";
import { explainMissing, findProgram } from "../../e2e/support/find-program.ts";
import { PostgresServer, query } from "../../test/support/postgres-server.ts";
import { cpuMsOfTree } from "./proc.ts";

/** A PostgreSQL of the benchmark's own, which does not sync its files. */
export async function startPostgres(build: "postgres" | "pgvector" = "postgres") {
  const program = findProgram(build);
  if (!program) throw new Error(explainMissing(build));
  const server = new PostgresServer(program);
  await server.create();

  const [{ data_directory }] = await query(server.url(), "show data_directory");
  const pid = Number.parseInt(readFileSync(`${data_directory}/postmaster.pid`, "utf8"), 10);
  const quit = () => process.kill(pid, "SIGQUIT");
  process.once("exit", quit);

  return {
    freshDatabase: () => server.freshDatabase(),
    cpuMs: () => cpuMsOfTree(pid),
    async stop() {
      process.off("exit", quit);
      await server.remove();
    },
  };
}
