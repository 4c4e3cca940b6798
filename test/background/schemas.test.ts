import { it } from "vitest";
import { say, textReply } from "../support/chat-frames.ts";
import { describeWithCorpus } from "../support/corpus.ts";
import { held, startEngine } from "../support/engine.ts";
import { DIALECTS, expectValidEvents, expectValidResponse } from "../support/schemas.ts";
import { idOf, startReplica } from "./replicas.ts";

describeWithCorpus.each(DIALECTS)("background responses in the dialect %s", (dialect) => {
  it("fit the specification when queued, completed and cancelled", async () => {
    const engine = await startEngine(textReply(), held([say("Sun")]));
    const callsign = await startReplica(":memory:", engine, { dialect });
    const queued = await callsign.start();
    expectValidResponse(dialect, queued);
    expectValidEvents(dialect, (await callsign.replay(queued.id)).events);

    const stream = await callsign.begin();
    await stream.until("response.output_text.delta");
    expectValidResponse(dialect, await callsign.cancel(idOf(stream)));
    await stream.end();
    expectValidEvents(dialect, stream.events);
  });
});
