import { parseJsonObject } from "../../base/json.ts";
import { numberOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ProbeReply } from "./endpoint.ts";
import { GREETING, PADDING } from "./prompts.ts";
import { describeRefusal, isSuccess, lacksRoute } from "./refusals.ts";
import { conclusive, inconclusive, type ProbeSession, type Verdict } from "./session.ts";

/** Has a short and a long prompt counted. `field` is where a reply of `ask` holds its count. */
export async function probeCounting(
  session: ProbeSession,
  field: string,
  ask: (prompt: string) => Promise<ProbeReply>,
): Promise<Verdict> {
  const counts: number[] = [];

  for (const prompt of [GREETING, `${GREETING} ${PADDING}`]) {
    const reply = await ask(prompt);
    session.expectReply(reply);
    if (lacksRoute(reply)) return inconclusive("the server lacks this optional route");

    const count = numberOf(parseJsonObject(reply.text)?.[field]);
    if (!isSuccess(reply) || count === undefined) {
      const got = isSuccess(reply) ? show(reply.text) : describeRefusal(reply);
      throw session.abort("tokens-counted", `expected ${field}, got ${got}`, "no count came");
    }
    counts.push(count);
  }

  const [short = 0, long = 0] = counts;
  const detail = `${short} for a short prompt, and ${long} for a long one`;
  if (long <= short) session.report("tokens-counted", `it counts ${detail}`);
  return conclusive(detail);
}
