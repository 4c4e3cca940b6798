import { detectFamily } from "../../../formats/families/registry.ts";
import { show } from "../../report/describe.ts";
import type { ProbeReply } from "../endpoint.ts";
import { identifyEngine } from "../identify-engine.ts";
import type { ProbeAborted, ProbeSession } from "../session.ts";
import { findLeak, type Leak } from "./find-leak.ts";
import { adviseFlags } from "./parser-flags.ts";

/** Aborts the probe if a reply without calls has one in its content or its reasoning. */
export async function expectNoLeak(
  session: ProbeSession,
  reply: ProbeReply,
  content: string,
  reasoning: string,
): Promise<void> {
  const leak = findLeak(content, reasoning);
  if (!leak) return;

  const { endpoint, model } = session;
  // The list of models is not fetched through the session, so that the finding points at the turn.
  const engine = await identifyEngine(reply, model, endpoint);
  throw reportLeak(session, engine?.name ?? endpoint.target.upstream.profileName, leak);
}

/** Reports a leaked call with the flags that stop it, and returns the error that ends the probe. */
export function reportLeak(session: ProbeSession, profile: string, leak: Leak): ProbeAborted {
  const { place, markup, family } = leak;
  const syntax = family ? `, in the ${family.name} syntax` : "";

  return session.abort(
    "calls-parsed",
    `expected a call, got the ${place} ${show(markup)}`,
    `calls are left in the ${place}${syntax}`,
    adviseFlags(profile, { place, family: family ?? familyByName(session) }),
  );
}

/** Reports an engine that refuses tools for want of a parser, as `reportLeak` reports a leak. */
export function reportNoParser(
  session: ProbeSession,
  profile: string,
  refusal: string,
): ProbeAborted {
  return session.abort(
    "calls-parsed",
    `expected calls, got ${refusal}`,
    "the engine has no tool parser on",
    adviseFlags(profile, { family: familyByName(session) }),
  );
}

const familyByName = ({ model }: ProbeSession) => detectFamily([model], "");
