import { afterAll, beforeAll, beforeEach } from "vitest";
import { describeWith } from "../../e2e/support/programs.ts";
import { PostgresServer } from "./postgres-server.ts";

export { connect, PASSWORD, query } from "./postgres-server.ts";

/** Declares a suite with a PostgreSQL server of its own, which is running when each test begins. */
export function describeWithPostgres(name, defineSuite) {
  describeWith(["postgres"], name, ({ postgres }) => {
    const server = new PostgresServer(postgres);
    beforeAll(() => server.create());
    beforeEach(() => server.start());
    afterAll(() => server.remove());
    defineSuite(server);
  });
}
