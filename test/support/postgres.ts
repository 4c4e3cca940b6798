import { afterAll, beforeAll, beforeEach } from "vitest";
import { describeWith } from "../../e2e/support/programs.ts";
import { PostgresServer } from "./postgres-server.ts";

export { connect, PASSWORD, query } from "./postgres-server.ts";

/**
 * Declares a suite with a PostgreSQL server of its own, which is running when each test begins.
 * The program "pgvector" is a PostgreSQL that has that extension.
 */
export function describeWithPostgres(name, defineSuite, program = "postgres") {
  describeWith([program], name, (paths) => {
    const server = new PostgresServer(paths[program]);
    beforeAll(() => server.create());
    beforeEach(() => server.start());
    afterAll(() => server.remove());
    defineSuite(server);
  });
}
