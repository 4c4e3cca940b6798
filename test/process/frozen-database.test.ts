import { expect, it } from "vitest";
import { startNetwork } from "../store/replicas.ts";
import { say } from "../support/chat-frames.ts";
import { serveCommand } from "../support/command.ts";
import { held, startEngine } from "../support/engine.ts";
import { describeWithPostgres } from "../support/postgres.ts";

describeWithPostgres("SIGTERM while the database does not answer", (server) => {
  it("ends the process, and says why the stop was not clean", async () => {
    const network = await startNetwork(await server.freshDatabase());
    const engine = await startEngine(held([say("Half")]));
    const flags = ["--db", network.url, "--upstream", engine.url, "--timeouts-drain", "0.1"];
    const callsign = await serveCommand(flags);
    await callsign.create({ input: "Hi", background: true });

    network.state = "silent";
    callsign.signal("SIGTERM");
    const { code, stdout } = await callsign.ended;
    expect([code, stdout]).toEqual([1, expect.stringContaining("the database does not answer")]);
  });
});
