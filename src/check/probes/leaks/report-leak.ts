import { detectFamily } from "../../../formats/families/registry.ts";
import { show } from "../../report/describe.ts";
import type { ProbeAborted, ProbeSession } from "../session.ts";
import type { Leak } from "./find-leak.ts";
import { adviseFlags } from "./parser-flags.ts";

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
